"""Follows a Makefile's rules from each goal to the compiler's commands."""

import os.path
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from loopsight.project.build import Evaluation
from loopsight.project.make.expansion import MakeVariable, Variables, stem_of
from loopsight.project.make.reader import Makefile, MakeRule
from loopsight.source.kinds import CPP_SUFFIXES, OPENCL_SUFFIXES

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_LONGEST_CHAIN = 3


def evaluate_makefile(path: Path, run: Evaluation) -> None:
    """The default goal first, then the other targets, then all that a pattern rule can make of a source."""
    given = {name: MakeVariable(value, True, "command line") for name, value in run.variables.items()}
    _Maker(run, path.parent, path.name, given, 0).make_everything()


class _Maker:
    def __init__(
        self, run: Evaluation, folder: Path, name: str, given: Mapping[str, MakeVariable], depth: int
    ) -> None:
        self._run, self._folder, self._depth = run, folder, depth
        self._file = Makefile(run, folder, given)
        self._file.include(name)
        self._patterns = [rule for rule in self._file.rules if "%" in rule.target and rule.recipe]
        self._rules: dict[str, list[MakeRule]] = defaultdict(list)
        for rule in self._file.rules:
            if "%" not in rule.target and not re.fullmatch(r"\.[A-Z_]+", rule.target):
                self._rules[rule.target].append(rule)
        self._reached: set[str] = set()

    def make_everything(self) -> None:
        needed = {name for rules in self._rules.values() for rule in rules for name in rule.prerequisites}
        self.make([])
        self._run.by_default = len(self._run.invocations)
        self.make([target for target in self._rules if target not in needed])
        self._run.by_goals = len(self._run.invocations)
        for rule in self._patterns:
            for pattern in rule.prerequisites[:1]:
                if Path(pattern).suffix in OPENCL_SUFFIXES | CPP_SUFFIXES:
                    folders = ("", *(f"{each}/" for each in self._search_path))
                    wanted = [folder + pattern for folder in folders]
                    stems = [
                        stem_of(each, name)
                        for each in wanted
                        for name in self._run.matching(each.replace("%", "*"), self._folder)
                    ]
                    self._make_onward([rule.target.replace("%", stem) for stem in stems if stem])

    def make(self, goals: Sequence[str]) -> None:
        """Each by a run of its own, as a target takes variables from the first that needs it."""
        default = self._file.expander.value(".DEFAULT_GOAL", self._file.variables).split()
        for goal in goals or default or list(self._rules)[:1]:
            self._make(goal, goal, self._file.variables, set(), self._depth)

    def _make_onward(self, targets: list[str]) -> None:
        """With what the pattern rules link them into."""
        for _ in range(_LONGEST_CHAIN):
            if not (targets := [target for target in targets if target not in self._reached]):
                return
            self.make(targets)
            pairs = (
                (rule, name) for rule in self._patterns for name in rule.prerequisites[:1] if "%" in name
            )
            targets = [
                r.target.replace("%", s) for r, name in pairs for t in targets if (s := stem_of(name, t))
            ]

    @property
    def _search_path(self) -> list[str]:
        listed = self._file.expander.value("VPATH", self._file.variables)
        return [*self._file.search_path, *listed.replace(":", " ").split()]

    def _make(self, target: str, goal: str, variables: Variables, done: set[str], depth: int) -> None:
        self._run.spend(steps=1 + len(self._file.for_targets) // 20, depth=depth)
        if target in done:
            return
        done.add(target)
        self._reached.add(target)
        variables = variables.new_child()
        for pattern, assignment in sorted(self._file.for_targets, key=lambda pair: "%" not in pair[0]):
            if stem_of(pattern, target) is not None:
                self._file.assign(assignment, variables)
        explicit = [self._expanded_again(rule, variables) for rule in self._rules.get(target, [])]
        rules = sorted(explicit, key=lambda rule: bool(rule.recipe))[::-1]
        if not (rules and rules[0].recipe) and (implied := self._implied(target, _LONGEST_CHAIN)):
            rules.insert(0, implied)
        needs = list(dict.fromkeys(name for rule in rules[:1] + rules[:0:-1] for name in rule.prerequisites))
        for name in [*needs, *(name for rule in rules for name in rule.order_only)]:
            self._make(name, goal, variables, done, depth + 1)
        if rules and rules[0].recipe:
            needs = [self._found(name) or name for name in needs]
            self._follow(rules[0].recipe, goal, variables.new_child(_automatic(rules[0], needs)), depth)

    def _expanded_again(self, rule: MakeRule, variables: Variables) -> MakeRule:
        """Prerequisites that still have references, as under `.SECONDEXPANSION`."""
        if "$" not in (text := " ".join(rule.prerequisites)):
            return rule
        own = variables.new_child(_automatic(rule, []))
        return replace(rule, prerequisites=self._file.expander.expand(text, own).split())

    def _found(self, name: str) -> str | None:
        paths = (name, *(f"{folder}/{name}" for folder in self._search_path))
        return next((path for path in paths if os.path.lexists(self._folder / path)), None)

    def _implied(self, target: str, chain: int) -> MakeRule | None:
        """The pattern rule with the shortest stem whose prerequisites exist or can be made."""
        self._run.spend(steps=len(self._patterns))
        found = []
        for rule in self._patterns if chain else ():
            folder = "" if "/" in rule.target else target[: target.rfind("/") + 1]
            if stem := stem_of(rule.target, target.removeprefix(folder)):
                needs = [
                    folder + name.replace("%", stem, 1) if "%" in name else name
                    for name in rule.prerequisites
                ]
                made = self._expanded_again(
                    MakeRule(target, needs, rule.recipe, folder + stem), self._file.variables
                )
                needs = made.prerequisites
                if all(
                    each in self._rules or self._found(each) or self._implied(each, chain - 1)
                    for each in needs
                ):
                    found.append(made)
        return min(found, key=lambda rule: len(rule.stem), default=None)

    def _follow(self, recipe: list[str], goal: str, variables: Variables, depth: int) -> None:
        for line in (
            each for text in recipe for each in self._file.expander.expand(text, variables).split("\n")
        ):
            for words, folder in self._run.shell_commands(line.lstrip("@+- \t"), self._folder):
                if words[0] == "make":
                    self._make_again(words[1:], folder, variables, depth)
                else:
                    self._run.note_command(words, folder, goal)

    def _make_again(self, words: list[str], folder: Path, variables: Variables, depth: int) -> None:
        values = {name: self._file.expander.value(name, variables) for name in self._file.exported}
        given = {name: MakeVariable(value, origin="environment") for name, value in values.items()}
        given |= {name: each for name, each in variables.items() if each.origin == "command line"}
        names, goals, rest = list(MAKEFILES), [], iter(words)
        for word in rest:
            if option := re.fullmatch(r"(-C|--directory=|-f|--file=)(.*)", word):
                value = option[2] or next(rest, "")
                folder, names = (folder, [value]) if "f" in option[1] else (folder / value, names)
            elif word[:1] != "-" and "=" in word:
                given[word.partition("=")[0]] = MakeVariable(word.partition("=")[2], True, "command line")
            elif word[:1] != "-" and not word.isdigit():
                goals.append(word)
        for name in [name for name in names if os.path.lexists(folder / name)][:1]:
            _Maker(self._run, folder, name, given, depth + 1).make(goals)


def _automatic(rule: MakeRule, needs: list[str]) -> dict[str, MakeVariable]:
    values = {"@": rule.target, "<": "".join(needs[:1]), "*": rule.stem} | dict.fromkeys(
        "^+?", " ".join(needs)
    )
    own = {sign: MakeVariable(value) for sign, value in values.items()}
    own |= {f"{sign}F": MakeVariable(f"$(notdir ${sign})", True) for sign in values}
    return own | {f"{sign}D": MakeVariable(f"$(patsubst %/,%,$(dir ${sign}))", True) for sign in values}
