"""The arithmetic of `#if`, on tokens whose macros are already expanded."""

import operator
import re
from collections.abc import Callable
from typing import NamedTuple

from loopsight.limits import MAX_MACRO_NESTING
from loopsight.preprocessor.tokens import is_name

_BITS = 64
_INTEGER = re.compile(r"(?:0x([\da-f]{1,32})|0b([01]{1,64})|(0[0-7]{0,32})|([1-9]\d{0,32}))([ulz]*)")
_CHARACTER = re.compile(r"\w*'(?:\\x([\da-fA-F]+)|\\([0-7]+)|\\(.)|(.))'")
_ESCAPES = {"a": 7, "b": 8, "t": 9, "n": 10, "v": 11, "f": 12, "r": 13}
_WORDS = {"and": "&&", "or": "||", "not": "!", "not_eq": "!=", "bitand": "&", "bitor": "|", "xor": "^"}
_WORDS |= {"compl": "~", "true": "1", "false": "0"}
_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {symbol: level for level, symbols in enumerate(_LEVELS) for symbol in symbols.split()}
_COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
}


def _quotient(left: int, right: int) -> int:
    return abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)


_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "|": operator.or_,
    "^": operator.xor,
    "&": operator.and_,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _quotient,
    "%": lambda left, right: left - right * _quotient(left, right),
}


class BadCondition(Exception):
    pass


class ConditionValue(NamedTuple):
    number: int
    undefined: tuple[str, ...] = ()  # names that counted as 0
    mistake: str | None = None


class _Value(NamedTuple):
    number: int
    unsigned: bool = False


def evaluate(words: list[str]) -> ConditionValue:
    parser = _Parser(words)
    try:
        value = parser.conditional(live=True)
        parser.expect(None)
    except BadCondition as error:
        return ConditionValue(0, tuple(parser.undefined), str(error))
    return ConditionValue(value.number, tuple(parser.undefined))


class _Parser:
    """Evaluates as it parses. `live` is false in an operand that short-circuiting skips."""

    def __init__(self, words: list[str]) -> None:
        self.undefined: list[str] = []
        self._rest = [_WORDS.get(word, word) for word in reversed(words)]
        self._depth = 0

    def expect(self, wanted: str | None) -> None:
        found = self._rest.pop() if self._rest else None
        if found != wanted:
            raise BadCondition(f"`{found}` is unexpected" if found else f"`{wanted}` is missing")

    def _accept(self, word: str) -> bool:
        return self._rest[-1:] == [word] and bool(self._rest.pop())

    def conditional(self, live: bool) -> _Value:
        self._descend()
        value = self._binary(0, live)
        if self._accept("?"):
            then = self.conditional(live and value.number != 0)
            self.expect(":")
            otherwise = self.conditional(live and value.number == 0)
            value = _wrap((then if value.number else otherwise).number, then.unsigned or otherwise.unsigned)
        self._depth -= 1
        return value

    def _descend(self) -> None:
        self._depth += 1
        if self._depth > MAX_MACRO_NESTING:
            raise BadCondition(f"it nests more than {MAX_MACRO_NESTING} deep")

    def _binary(self, lowest: int, live: bool) -> _Value:
        self._descend()
        left = self._unary(live)
        while self._rest and (level := _PRECEDENCE.get(self._rest[-1], -1)) >= lowest:
            symbol = self._rest.pop()
            decided = symbol == ("||" if left.number else "&&")
            right = self._binary(level + 1, live and not decided)
            left = _apply(symbol, left, right) if live else _Value(0, left.unsigned or right.unsigned)
        self._depth -= 1
        return left

    def _unary(self, live: bool) -> _Value:
        signs = []
        while self._rest and self._rest[-1] in ("+", "-", "~", "!"):
            signs.append(self._rest.pop())
        value = self._primary(live)
        for sign in reversed(signs):
            number = value.number
            result = {"+": number, "-": -number, "~": ~number, "!": int(not number)}[sign]
            value = _wrap(result, value.unsigned and sign != "!")
        return value

    def _primary(self, live: bool) -> _Value:
        if not self._rest:
            raise BadCondition("a value is missing")
        word = self._rest.pop()
        if word == "(":
            value = self.conditional(live)
            self.expect(")")
            return value
        if not is_name(word):
            return _literal(word)
        if live and not word.startswith("__"):
            self.undefined.append(word)
        depth = int(self._accept("("))  # such as `__has_builtin(x)`
        while depth and self._rest:
            depth += {"(": 1, ")": -1}.get(self._rest.pop(), 0)
        return _Value(0)


def _literal(word: str) -> _Value:
    if match := _INTEGER.fullmatch(word.lower().replace("'", "")):
        digits, base = next(pair for pair in zip(match.groups(), (16, 2, 8, 10), strict=False) if pair[0])
        if word[0].isdigit():
            number = int(digits, base)
            return _wrap(number, "u" in match[5] or number >> (_BITS - 1) > 0)
    if match := _CHARACTER.fullmatch(word):
        hexadecimal, octal, escaped, plain = match.groups()
        if hexadecimal or octal:
            return _Value(int(hexadecimal, 16) if hexadecimal else int(octal, 8))
        return _Value(_ESCAPES.get(escaped, ord(escaped or plain)))
    raise BadCondition(f"`{word}` is not an integer")


def _apply(symbol: str, left: _Value, right: _Value) -> _Value:
    if symbol in ("&&", "||"):
        return _Value(int((all if symbol == "&&" else any)((left.number, right.number))))
    if symbol in ("<<", ">>"):
        count = min(abs(right.number), _BITS)
        leftwards = (symbol == "<<") == (right.number >= 0)
        return _wrap(left.number << count if leftwards else left.number >> count, left.unsigned)
    unsigned = left.unsigned or right.unsigned
    first, second = _wrap(left.number, unsigned).number, _wrap(right.number, unsigned).number
    if symbol in _COMPARISONS:
        return _Value(int(_COMPARISONS[symbol](first, second)))
    if symbol in ("/", "%") and second == 0:
        raise BadCondition("it divides by zero")
    return _wrap(_ARITHMETIC[symbol](first, second), unsigned)


def _wrap(number: int, unsigned: bool) -> _Value:
    bias = 0 if unsigned else 1 << (_BITS - 1)
    return _Value((number + bias) % (1 << _BITS) - bias, unsigned)
