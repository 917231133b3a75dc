"""Reads a Makefile's lines into variables and rules."""

import re
from collections import ChainMap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from loopsight.project.build import UNKNOWN, Evaluation
from loopsight.project.make.expansion import (
    MakeExpander,
    MakeVariable,
    Variables,
    outside_references,
    split_arguments,
    stem_of,
)

_CONDITION = re.compile(r"(else\s+)?(ifn?eq|ifn?def)\b\s*(.*)", re.DOTALL)
_MODIFIERS = re.compile(r"(?:(?:export|override|private)\s+(?![?+:!]*=))*")
_DEFINE = re.compile(r"define\s+(?![?+:!]*=)(.*?)\s*([?+!]?=|:+=)?")
_BUILT_IN = {"MAKE": "make", "CC": "cc", "CXX": "g++", "RM": "rm -f"}


class MakeAssignment(NamedTuple):
    name: str
    operator: str
    value: str
    overrides: bool = False


@dataclass
class MakeRule:
    target: str
    prerequisites: list[str]
    recipe: list[str]
    stem: str = ""
    order_only: list[str] = field(default_factory=list)


class Makefile:
    def __init__(self, run: Evaluation, folder: Path, given: Mapping[str, MakeVariable]) -> None:
        self.run, self.folder = run, folder
        own = {name: MakeVariable(value, origin="default") for name, value in _BUILT_IN.items()}
        own |= dict.fromkeys(("CURDIR", "PWD"), MakeVariable(str(folder)))
        self.variables: Variables = ChainMap(own | dict(given))
        self.rules: list[MakeRule] = []
        self.for_targets: list[tuple[str, MakeAssignment]] = []
        self.exported: set[str] = set()
        self.search_path: list[str] = []
        self.expander = MakeExpander(run, folder, self._parse)
        self._recipe: list[str] | None = None
        self._depth = 0

    def include(self, name: str) -> None:
        if (text := self.run.read(self.folder / name)) is not None:
            self.assign(MakeAssignment("MAKEFILE_LIST", "+=", name), self.variables)
            self._parse(text)

    def assign(self, assignment: MakeAssignment, variables: Variables) -> None:
        name, operator, value, overrides = assignment
        old = variables.get(name)
        if old and (operator == "?=" or (old.origin in ("command line", "override") and not overrides)):
            return
        is_recursive = old.is_recursive if old and operator == "+=" else operator in ("=", "?=", "+=")
        if not is_recursive:
            value = self.expander.expand(f"$(shell {value})" if operator == "!=" else value, variables)
        if old and old.value and operator == "+=":
            value = f"{old.value} {value}"
        self.run.spend(value)
        variables[name] = MakeVariable(value, is_recursive, "override" if overrides else "file")

    def _expand(self, text: str) -> str:
        return self.expander.expand(text, self.variables)

    def _parse(self, text: str) -> None:
        self._depth += 1
        arms: list[bool | None] = []  # for each open condition: taken, not yet, or None once past
        lines = iter(re.sub(r"[ \t]*\\\n[ \t]*", " ", text).split("\n"))
        for line in lines:
            self.run.spend(line, depth=self._depth)
            if line.startswith("\t") and self._recipe is not None:
                self._recipe += [line] if all(arms) else []
                continue
            text = re.split(r"(?<!\\)#", line, maxsplit=1)[0].replace("\\#", "#").lstrip()
            condition = _CONDITION.fullmatch(text.rstrip())
            if condition and not condition[1]:
                arms.append(self._holds(condition[2], condition[3]) if all(arms) else None)
            elif (condition or text.rstrip() == "else") and arms:
                is_open = arms[-1] is False
                arms[-1] = (not condition or self._holds(condition[2], condition[3])) if is_open else None
            elif text.rstrip() == "endif":
                del arms[-1:]
            elif define := _DEFINE.fullmatch(_MODIFIERS.sub("", text, count=1).rstrip()):
                body = "\n".join(_until_endef(lines))
                if all(arms):
                    self.assign(
                        MakeAssignment(self._expand(define[1]), define[2] or "=", body), self.variables
                    )
            elif text and all(arms):
                self._recipe = None
                self._statement(text, line)
        self._depth -= 1

    def _holds(self, test: str, operands: str) -> bool:
        if test.endswith("def"):
            name = self._expand(operands).strip()
            value = self.variables.get(name, MakeVariable("")).value
            self.run.parameters.setdefault(name, value)
            return self.expander.holds(value) == (test == "ifdef")
        if quoted := re.fullmatch(r"""(["'])(.*?)\1\s*(["'])(.*)\3""", operands):
            sides = [quoted[2], quoted[4]]
        else:
            sides = [side.strip() for side in [*split_arguments(operands[1:-1], 2), ""][:2]]
        left, right = map(self._expand, sides)
        if left != right and UNKNOWN.search(left + right):
            return self.run.assume(f"ifeq ({left},{right})") == (test == "ifeq")
        return (left == right) == (test == "ifeq")

    def _statement(self, text: str, line: str) -> None:
        word, rest = [*text.split(maxsplit=1), ""][:2]
        if assignment := self._assignment(text):
            self.assign(assignment, self.variables)
            self.exported |= {assignment.name} if word == "export" else set()
        elif word in ("include", "-include", "sinclude"):
            for pattern in self._expand(rest).split():
                found = self.run.matching(pattern, self.folder)
                for name in found:
                    self.include(name)
                if not found and word == "include" and not pattern.endswith(".d"):
                    self.run.unread.append(f"it includes {self.run.explained(pattern)}, which is missing")
        elif word == "export":
            self.exported |= set(self._expand(rest).split() or self.variables)
        elif word == "undefine":
            self.variables.pop(self._expand(rest).strip(), None)
        elif word == "vpath":
            self.search_path += self._expand(rest).replace(":", " ").split()[1:]
        elif (colon := next(outside_references(text, ":"), None)) is not None:
            self._rule(
                self._expand(text[:colon].removesuffix("&")).split(), text[colon + 1 :].removeprefix(":")
            )
        elif (expanded := self._expand(line.partition("#")[0])).strip() and expanded != line.partition("#")[
            0
        ]:
            self._parse(expanded.replace("$", "$$"))

    def _assignment(self, text: str) -> MakeAssignment | None:
        modifiers = text[: len(text) - len(text := _MODIFIERS.sub("", text, count=1))]
        at = next(outside_references(text, ":=;"), len(text))
        if not (operator := re.match(r":*=", text[at:])):
            return None
        start = at - (operator[0] == "=" and text[:at].endswith(("?", "+", "!")))
        name, end = self._expand(text[:start]).strip(), at + len(operator[0])
        return MakeAssignment(name, text[start:end], text[end:].lstrip(), "override" in modifiers)

    def _rule(self, targets: list[str], rest: str) -> None:
        if assignment := self._assignment(rest.lstrip()):
            if ":" in assignment.operator:
                assignment = assignment._replace(value=self._expand(assignment.value).replace("$", "$$"))
            self.for_targets += [(target, assignment) for target in targets]
            return
        end = next(outside_references(rest, ";"), len(rest))
        self._recipe = [rest[end + 1 :]] if rest[end:] else []
        pattern, _, needs = self._expand(rest[:end]).rpartition(":")
        for target in targets:
            self.run.spend(needs)
            stem = (stem_of(pattern.strip(), target) or "") if pattern else ""
            normal, _, ordered = (needs.replace("%", stem) if pattern else needs).partition("|")
            if suffixes := re.fullmatch(r"(\.[a-z]+)(\.[a-z]+)", target):
                target, normal = f"%{suffixes[2]}", f"%{suffixes[1]}"
            self.rules.append(MakeRule(target, normal.split(), self._recipe, stem, ordered.split()))


def _until_endef(lines: Iterator[str]) -> Iterator[str]:
    depth = 1
    for line in lines:
        word = line.split()[:1]
        if not (depth := depth + (word == ["define"]) - (word == ["endef"])):
            return
        yield line
