"""Numbers, characters and strings."""

import re

from loopsight.checking import c_types as ct
from loopsight.checking.c_types import INT, SOME_INTEGER, UNKNOWN, CType
from loopsight.checking.operators import converted
from loopsight.checking.parser import Parser, Value

_INTEGER = re.compile(r"(0x[0-9a-f]+|0b[01]+|0[0-7]*|[1-9]\d*)(u?l{0,2}|l{1,2}u)")
_FLOAT = re.compile(
    r"(?:(?:\d*\.\d+|\d+\.)(?:e[-+]?\d+)?|\d+e[-+]?\d+|0x[0-9a-f]*\.?[0-9a-f]*p[-+]?\d+)(\w*)"
)
_EXTENDED = re.compile(r"[\d.].*?(?:[ij][flu]*|[fl][ij]|wbu?|[dlq]|f16|f128)")
_SUFFIXES = {"f": "float", "h": "half"}


def number(p: Parser) -> Value:
    first, text, of, value = p.at, p.take().lower(), UNKNOWN, None
    if integer := _INTEGER.fullmatch(text):
        digits, suffix = integer.groups()
        value = int(digits[:99], 8 if digits[0] == "0" and digits.isdigit() else 0)
        names = [name for name in ("int", "uint", "long", "ulong") if "l" not in suffix or "long" in name]
        names = [
            name
            for name in names
            if ("u" in suffix or digits[0] == "0" if name[0] == "u" else "u" not in suffix)
        ]
        fitting = (each for each in map(ct.scalar, names) if converted(value, each) == value)
        of = SOME_INTEGER if "ll" in suffix else next(fitting, SOME_INTEGER)
    elif (real := _FLOAT.fullmatch(text)) and real[1] in ("", *_SUFFIXES):
        of = ct.scalar(_SUFFIXES.get(real[1], "float" if p.language.float_literals else "double"))
    elif not _EXTENDED.fullmatch(text):
        remedy = f"write `{text[:-1]}.0f`" if text[:-1].isdigit() and text[-1] == "f" else ""
        p.refuse(first, f"{p.quote(first)} is not a number", remedy)
    return Value(of, first, p.at, number=value)


def quoted(p: Parser) -> Value:
    first = p.at
    if (text := p.take())[-1] == "'":
        return Value(INT, first, p.at, number=ord(text[1]) if len(text) == 3 else None)
    # A macro that is missing may stand for one of the strings.
    while (len(p.word) > 1 and p.word[-1] == '"') or (p.word.isupper() and not p.find(p.word)):
        if p.take()[-1] != '"':
            p.undeclared(p.at - 1, "value")
    return Value(CType("array", inner=ct.scalar("char")).qualified(space="constant"), first, p.at, True)
