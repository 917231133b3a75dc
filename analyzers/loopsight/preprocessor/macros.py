"""Macro definitions, and the table of those in force."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

from loopsight.preprocessor.tokens import NAME, Token, split

_HEAD = re.compile(rf"({NAME})(?:\(([\w$\s,.]*+)\)|(?!\())")
BUILT_IN = ("__LINE__", "__FILE__", "__COUNTER__", "_Pragma(text)")


@dataclass(frozen=True)
class Macro:
    definition: str  # all that follows `#define`
    name: str
    parameters: tuple[str, ...] | None
    variadic: bool
    body_start: int

    @cached_property
    def body(self) -> list[Token]:
        return split(self.definition, self.body_start)


@lru_cache(maxsize=4096)
def parse_definition(definition: str) -> Macro | None:
    head = _HEAD.match(definition)
    if head is None:
        return None
    if head[2] is None:
        return Macro(definition, head[1], None, False, head.end())
    names = [name.strip() for name in head[2].split(",")] if head[2].strip() else []
    variadic = bool(names) and names[-1].endswith("...")
    if variadic:
        names[-1] = names[-1].removesuffix("...").strip() or "__VA_ARGS__"
    return Macro(definition, head[1], tuple(names), variadic, head.end())


class MacroTable:
    """`state` is equal for equal histories of changes, so it can key cached expansions."""

    def __init__(self) -> None:
        self.by_name = {macro.name: macro for text in BUILT_IN if (macro := parse_definition(text))}
        self.state = 0
        self._pushed: dict[str, list[Macro | None]] = {}

    def define(self, macro: Macro) -> None:
        self.by_name[macro.name] = macro
        self.state = hash((self.state, macro.definition))

    def undefine(self, name: str) -> None:
        self.by_name.pop(name, None)
        self.state = hash((self.state, name, None))

    def push(self, name: str) -> None:
        self._pushed.setdefault(name, []).append(self.by_name.get(name))

    def pop(self, name: str) -> None:
        if not self._pushed.get(name):
            return
        if macro := self._pushed[name].pop():
            self.define(macro)
        else:
            self.undefine(name)
