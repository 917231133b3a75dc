"""CMake's variables, and the arguments that refer to them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from loopsight.project.build import UNKNOWN, Evaluation

_REFERENCE = re.compile(r"\\.|\$(?:ENV|CACHE)?\{|\}", re.DOTALL)
_ESCAPES = {"\\n": "\n", "\\t": "\t", "\\r": "\r", "\\;": "\\;", "\\\n": ""}
_FALSE = re.compile(r"|0|OFF|NO|FALSE|N|IGNORE|(?:.*-)?NOTFOUND", re.IGNORECASE)
_FROM_THE_MACHINE = re.compile(
    r"CMAKE_(?:\w+_COMPILER_(?:ID|VERSION)|(?:HOST_)?SYSTEM_PROCESSOR|(?:\w+_)?VERSION)"
)
_LONGEST_PATTERN = 200


class Quoted(str):
    """An argument that `if` does not take for a keyword or a variable's name."""


@dataclass
class CMakeScope:
    run: Evaluation
    cache: dict[str, str]
    variables: dict[str, str] = field(default_factory=dict)
    parent: CMakeScope | None = None

    def child(self) -> CMakeScope:
        self.run.spend(steps=len(self.variables) // 100)
        return CMakeScope(self.run, self.cache, dict(self.variables), self)

    def get(self, name: str) -> str | None:
        if UNKNOWN.search(name) or (_FROM_THE_MACHINE.fullmatch(name) and name not in self.variables):
            return self.run.unknown(f"${{{name}}}")
        value = self.variables.get(name, self.cache.get(name))
        if value is None and f"{name.partition('_')[0]}_FOUND" in self.variables and "_" in name:
            return self.run.unknown(f"${{{name}}}")  # one that `find_package` may have set
        return value

    def items(self, name: str) -> list[str]:
        return value.split(";") if (value := self.get(name)) else []

    def is_true(self, value: str) -> bool:
        return self.run.assume(value) if UNKNOWN.search(value) else not _FALSE.fullmatch(value)

    def arguments(self, words: Iterable[str]) -> list[str]:
        found: list[str] = []
        for word in words:
            if bracket := re.fullmatch(r"\[(=*)\[\n?(.*)\]\1\]", word, re.DOTALL):
                found.append(Quoted(bracket[2]))
            elif word[0] == '"' == word[-1]:
                found.append(Quoted(self._expand(word[1:-1])))
            else:
                found += (
                    each.replace("\\;", ";") for each in re.split(r"(?<!\\);", self._expand(word)) if each
                )
        self.run.spend(steps=len(found))
        return found

    def regex(self, pattern: str, text: str) -> re.Pattern[str] | None:
        """None for one that might take too long on this text, or that is not known."""
        repeats = len(re.findall(r"(?<!\\)[*+]", pattern)) + len(re.findall(r"(?<!\\)[?|]", pattern)) / 6
        nests = re.search(r"\)[*+]|\{\d|\(\?|\\\d", pattern)
        if nests or len(pattern) > _LONGEST_PATTERN or UNKNOWN.search(pattern + text):
            return None
        if (cost := (len(text) + 8) ** min(repeats + 1, 9) / 6) > 1e8:
            return None
        self.run.spend(steps=int(cost / 1e4))
        try:
            return re.compile(pattern.replace("[[", r"[\["), re.DOTALL)
        except re.error:
            return None

    def _expand(self, text: str) -> str:
        """References nest, and what one gives is not read again."""
        opened, kinds, at = [""], [], 0
        for found in _REFERENCE.finditer(text):
            opened[-1] += text[at : found.start()]
            at, sign = found.end(), found[0]
            if sign[0] == "$":
                opened.append("")
                kinds.append(sign)
            elif sign == "}" and kinds:
                name, kind = opened.pop(), kinds.pop()
                value = None if kind == "$ENV{" else self.get(name)
                if value is None and (kind == "$ENV{" or re.search(r"-D\w+=$", opened[-1][-80:])):
                    value = self.run.unknown(f"{kind}{name}}}")
                self.run.spend(value or "")
                opened[-1] += value or ""
            else:
                opened[-1] += _ESCAPES.get(sign, sign[-1])
        return "".join(opened) + text[at:]
