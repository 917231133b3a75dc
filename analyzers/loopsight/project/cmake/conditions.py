"""The conditions of CMake's `if` and `while`."""

import operator
import os.path
import re
from collections.abc import Callable, Container, Mapping
from typing import Any

from loopsight.project.build import UNKNOWN
from loopsight.project.cmake.scope import CMakeScope, Quoted

_ORDERS: dict[str, Callable[[Any, Any], bool]] = {
    "EQUAL": operator.eq,
    "LESS": operator.lt,
    "GREATER": operator.gt,
    "LESS_EQUAL": operator.le,
    "GREATER_EQUAL": operator.ge,
}
_NUMBER = re.compile(r"[-+]?\d{1,18}(?:\.\d*)?")
_MOST_WORDS = 200


def holds(words: list[str], scope: CMakeScope, known: Mapping[str, Container[str]]) -> bool:
    """`known` has the names that exist, for the tests `TARGET` and `COMMAND`."""

    def places(*keywords: str) -> list[int]:
        return [at for at, word in enumerate(words) if word in keywords and not isinstance(word, Quoted)]

    words = words[:_MOST_WORDS]
    while (closing := places(")")) and (opening := [at for at in places("(") if at < closing[0]]):
        words[opening[-1] : closing[0] + 1] = [
            str(int(holds(words[opening[-1] + 1 : closing[0]], scope, known)))
        ]
    if joins := places("AND", "OR"):  # of equal precedence, from left to right
        left, is_or = holds(words[: joins[-1]], scope, known), words[joins[-1]] == "OR"
        return left if left == is_or else holds(words[joins[-1] + 1 :], scope, known)
    match words:
        case ["NOT", *rest]:
            return not holds(rest, scope, known)
        case []:
            return False
        case [word] if _NUMBER.fullmatch(word):
            return float(word) != 0
        case [word] if not UNKNOWN.search(word):
            is_constant = word.upper() in ("ON", "YES", "TRUE", "Y")
            return is_constant or (not isinstance(word, Quoted) and scope.is_true(scope.get(word) or ""))
        case [left_word, test, right] if (found := _compare(left_word, test, right, scope)) is not None:
            return found
        case [_, name] if UNKNOWN.search(name) or name.startswith("ENV{"):
            pass
        case ["DEFINED", name]:
            return scope.get(name.removeprefix("CACHE{").removesuffix("}")) is not None
        case [test, name] if test in known:
            return (name.lower() if test == "COMMAND" else name) in known[test]
        case ["EXISTS" | "IS_DIRECTORY" as test, path]:
            return (os.path.exists if test == "EXISTS" else os.path.isdir)(path)
    return scope.run.assume(f"if({' '.join(_value(word, scope) for word in words)})")


def _value(word: str, scope: CMakeScope) -> str:
    return (
        word
        if isinstance(word, Quoted) or UNKNOWN.search(word) or (value := scope.get(word)) is None
        else value
    )


def _compare(left: str, test: str, written: str, scope: CMakeScope) -> bool | None:
    left, right = _value(left, scope), _value(written, scope)
    if test == "MATCHES":
        if not (pattern := scope.regex(written, left)):
            return None
        found = pattern.search(left)
        groups = (found[0], *found.groups("")) if found else ()
        scope.variables |= {f"CMAKE_MATCH_{at}": text for at, text in enumerate(groups)}
        return bool(found)
    if UNKNOWN.search(left + right):
        return None
    if test == "IN_LIST":
        return left in scope.items(written)
    if test in _ORDERS:
        return bool(_NUMBER.fullmatch(left) and _NUMBER.fullmatch(right)) and _ORDERS[test](
            float(left), float(right)
        )
    if order := _ORDERS.get(test.removeprefix("STR")):
        return order(left, right)
    order = _ORDERS.get(test.removeprefix("VERSION_"))
    return order(_version(left), _version(right)) if order else None


def _version(text: str) -> list[int]:
    return [*map(int, re.findall(r"\d{1,9}", text)), 0, 0, 0, 0][:4]
