"""Program slicing by name, on the text as it was typed: every arm of every `#if` counts.

No parser reads all arms at once, so this goes by words, and errs towards finding a connection.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from loopsight.preprocessor.macros import parse_definition
from loopsight.preprocessor.scanning import DirectiveLine, scan
from loopsight.preprocessor.tokens import NAME, NUMBER, QUOTED
from loopsight.syntax.annotations import lift_annotations
from loopsight.syntax.chunks import split_chunks

Stretch = tuple[str, int, int]
"""A file, and a range of it."""

_WORD = re.compile(rf"{QUOTED}|{NUMBER}|({NAME})")
_NAMESPACE = re.compile(r'\bnamespace\b[\w\s:]*\{|\bextern\s*"[^"]*"\s*\{')
_DECLARED = re.compile(rf"({NAME})\s*(?:[(;=,\[{{}}<]|:(?!:)|$)")
_NUMERIC = re.compile(r"define\s+\w+(?:\s+\d+)?")
_NOT_NAMES = {"template", "operator", "public", "private", "protected", "enum", "struct", "union", "const"}
_PAIRS = {"(": ")", "{": "}"}


def words_in(text: str) -> set[str]:
    return set(_WORD.findall(text)) - {""}


@dataclass(eq=False, slots=True)
class Arm:
    line: DirectiveLine
    end: int
    lines: list[DirectiveLine] = field(default_factory=list)
    """The directives that it holds itself, and not in an inner `#if`."""

    @property
    def is_error(self) -> bool:
        return any(line.name == "error" for line in self.lines)


@dataclass(eq=False, slots=True)
class IfGroup:
    """From an `#if` to its `#endif`."""

    path: str
    outer: IfGroup | None
    arms: list[Arm]
    defaults: frozenset[str] = frozenset()
    """What it defines unless the command line has: `N` for `#ifndef N`, `#define N 64`."""
    only_defaults: bool = False
    only_numbers: bool = False
    """Whether all that it does is to define macros as whole numbers, or as nothing."""

    @property
    def stretch(self) -> Stretch:
        return self.path, self.arms[0].line.start, self.arms[-1].end

    @property
    def tested(self) -> set[str]:
        """The words of its own conditions, and of those around it."""
        own = set() if self.only_defaults else words_in(" ".join(arm.line.argument for arm in self.arms))
        return (own | (self.outer.tested if self.outer else set())) - {"defined"}


@dataclass(eq=False, frozen=True, slots=True)
class TopLevel:
    """A declaration outside any function, or a `#define` or `#undef`."""

    stretch: Stretch
    code: str
    declares: frozenset[str]
    uses: frozenset[str]
    is_macro: bool = False
    within: IfGroup | None = None
    """For a macro, the innermost `#if` around it."""


class Outline:
    def __init__(self, texts: Mapping[str, str]) -> None:
        files = [_outline(path, text) for path, text in texts.items()]
        self.groups = [group for groups, _ in files for group in groups]
        self.items = [item for _, items in files for item in items]
        self.declarers: defaultdict[str, list[TopLevel]] = defaultdict(list)
        for item in self.items:
            for name in item.declares:
                self.declarers[name].append(item)

    def at(self, stretches: Iterable[Stretch]) -> set[TopLevel]:
        return {item for each in stretches for item in self.items if overlap(item.stretch, each)}

    def needed_by(self, words: Iterable[str]) -> set[TopLevel]:
        """The backward slice: what declares these words, and so on."""
        found: set[TopLevel] = set()
        pending, seen = list(words), set(words)
        while pending:
            for item in self.declarers.get(pending.pop(), ()):
                found.add(item)
                fresh = item.uses - seen
                if item.is_macro and "##" in item.code:
                    fresh |= {name for name in self.declarers.keys() - seen if _may_paste(item, name)}
                seen |= fresh
                pending += fresh
        return found

    def users_of(self, items: Iterable[TopLevel]) -> set[TopLevel]:
        """The forward slice: these, what names them, and so on."""
        found = set(items)
        while True:
            names = {name for item in found for name in item.declares}
            if not (fresh := {item for item in self.items if item.uses & names} - found):
                return found
            found |= fresh


def overlap(one: Stretch, other: Stretch) -> bool:
    return one[0] == other[0] and one[1] <= other[2] and other[1] <= one[2]


def _may_paste(macro: TopLevel, name: str) -> bool:
    """Whether `##` may form this name. With parameters on both sides it may form any."""
    parsed = parse_definition(macro.code)
    pairs = re.findall(r"(\w+)\s*##\s*(?=(\w+))", macro.code)
    parameters = set(parsed.parameters or ()) if parsed else set()
    return any(all(part in name for part in set(pair) - parameters) for pair in pairs)


@lru_cache(maxsize=64)
def _outline(path: str, text: str) -> tuple[list[IfGroup], list[TopLevel]]:
    scanned = scan(path, text)
    groups: list[IfGroup] = []
    items: list[TopLevel] = []
    code, group = list(scanned.text), None
    guard = _include_guard(scanned.text, scanned.directives)
    for line in scanned.directives:
        if line.name != "pragma":
            code[line.start : line.end] = " " * (line.end - line.start)
        if line in guard:
            continue
        if line.name.startswith("if"):
            groups.append(group := IfGroup(path, group, [Arm(line, len(text))]))
        elif group and line.name.startswith(("el", "endif")):
            group.arms[-1].end = line.start
            if line.name == "endif":
                group = group.outer
            else:
                group.arms.append(Arm(line, len(text)))
        elif group:
            group.arms[-1].lines.append(line)
        if line.name in ("define", "undef") and (macro := parse_definition(line.argument)):
            uses = frozenset(words_in(line.argument[macro.body_start :]) - set(macro.parameters or ()))
            stretch = path, line.start, line.end
            items.append(TopLevel(stretch, line.argument, frozenset([macro.name]), uses, True, group))
    plain = _NAMESPACE.sub(lambda opening: " " * len(opening[0]), "".join(code))
    for each in groups:
        _find_defaults(each, plain, is_leaf=all(other.outer is not each for other in groups))
    is_balanced = plain.count("{") <= plain.count("}")
    for start, end in split_chunks(plain, opencl=True):
        part = plain[start:end]
        heads = "".join(_outside_functions(lift_annotations(part)[0])) if is_balanced else part
        declares = frozenset(_DECLARED.findall(heads)) - _NOT_NAMES
        items.append(TopLevel((path, start, end), part, declares, frozenset(words_in(part))))
    return groups, items


def _include_guard(text: str, lines: list[DirectiveLine]) -> tuple[DirectiveLine, ...]:
    lines = [line for line in lines if line.argument != "once"]
    if len(lines) < 3 or lines[1].name != "define" or lines[-1].name != "endif":
        return ()
    (first, second, *_, last), depth = lines, 0
    for line in lines[:-1]:
        depth += line.name.startswith("if") - (line.name == "endif")
        if depth == 0 or (depth == 1 and line.name.startswith("el")):
            return ()
    name, *body = second.argument.split() or [""]
    is_marker = not body or (body == ["1"] and re.search(r"_H(?:PP)?_*$|INCLUDED", name))
    is_guard = is_marker and _absent(first) == {name} and text[second.end : last.start].strip()
    return (first, second, last) if is_guard else ()


def _absent(line: DirectiveLine) -> set[str]:
    """The macros of which this line asks whether they are undefined."""
    return (
        words_in(line.argument)
        if line.name == "ifndef"
        else set(re.findall(r"!\s*defined\W+(\w+)", line.argument))
    )


def _find_defaults(group: IfGroup, code: str, *, is_leaf: bool) -> None:
    first, (_, start, end) = group.arms[0], group.stretch
    defined = (
        parse_definition(line.argument) for arm in group.arms for line in arm.lines if line.name == "define"
    )
    names = {macro.name for macro in defined if macro}
    group.defaults = frozenset(names & words_in(first.line.argument))
    is_bare = all(line.name in ("define", "warning") for arm in group.arms for line in arm.lines)
    lines = (f"{line.name} {line.argument}".strip() for arm in group.arms for line in arm.lines)
    group.only_numbers = all(map(_NUMERIC.fullmatch, lines)) and not code[start:end].strip()
    group.only_defaults = (
        names == group.defaults != set() and is_bare and is_leaf and not code[start:end].strip()
    )


def _outside_functions(code: str) -> Iterator[str]:
    """The text without what stands in parentheses, or in the braces of a function."""
    done = depth = 0
    hidden, previous = "", ""
    for match in re.finditer(r"[(){};]", code):
        mark = match[0]
        if depth:
            depth += (mark == hidden) - (mark == _PAIRS[hidden])
            done = match.start()
        elif mark == "(" or (mark == "{" and previous == ")" and "=" not in code[done : match.start()]):
            yield code[done : match.end()]
            hidden, depth, done = mark, 1, match.end()
        previous = mark
    yield "" if depth else code[done:]
