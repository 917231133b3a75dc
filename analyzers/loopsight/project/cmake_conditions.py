"""The conditions of CMake's `if`."""

import operator
import re
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase

from loopsight.project.build import UNKNOWN

_FALSE = re.compile(rf"|0|OFF|NO|FALSE|N|IGNORE|(?:.*-)?NOTFOUND|{UNKNOWN}", re.IGNORECASE)
_TRUE = re.compile(r"ON|YES|TRUE|Y|[1-9]\d*", re.IGNORECASE)
_NUMERIC: dict[str, Callable[[int, int], bool]] = {
    "EQUAL": operator.eq,
    "LESS": operator.lt,
    "GREATER": operator.gt,
    "LESS_EQUAL": operator.le,
    "GREATER_EQUAL": operator.ge,
}
_MOST_WORDS = 200


def is_true(value: str) -> bool:
    return not _FALSE.fullmatch(value)


def holds(words: list[str], variables: Mapping[str, str]) -> bool:
    """A test that needs the machine, such as `EXISTS`, is false."""
    words = words[:_MOST_WORDS]
    while ")" in words and "(" in words[: (closing := words.index(")"))]:
        opening = max(index for index in range(closing) if words[index] == "(")
        words[opening : closing + 1] = [str(int(holds(words[opening + 1 : closing], variables)))]
    # CMake gives AND and OR equal precedence, from left to right.
    joins = [index for index, word in enumerate(words) if word in ("AND", "OR")]
    if joins:
        sides = holds(words[: joins[-1]], variables), holds(words[joins[-1] + 1 :], variables)
        return all(sides) if words[joins[-1]] == "AND" else any(sides)
    match words:
        case ["NOT", *rest]:
            return not holds(rest, variables)
        case ["DEFINED", name]:
            return name in variables
        case [word]:
            return bool(_TRUE.fullmatch(word)) or is_true(variables.get(word, ""))
        case [left, test, right]:
            return _compare(variables.get(left, left), test, variables.get(right, right))
    return False


def _compare(left: str, test: str, right: str) -> bool:
    if test == "MATCHES":
        return any(_matches(left, choice) for choice in right.replace("(", "").replace(")", "").split("|"))
    if test in _NUMERIC and re.fullmatch(r"-?\d{1,18} -?\d{1,18}", f"{left} {right}"):
        return _NUMERIC[test](int(left), int(right))
    return test == "STREQUAL" and left == right


def _matches(text: str, expression: str) -> bool:
    """Build files use plain expressions. Read as a wildcard, a hostile one cannot run for ever."""
    pattern = f"*{expression}*".replace(".*", "*").replace(".", "?").replace("*^", "").replace("$*", "")
    return fnmatchcase(text, pattern)
