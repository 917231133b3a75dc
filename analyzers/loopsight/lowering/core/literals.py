"""Numbers and characters, with the types that C gives them."""

import ast
import re
from functools import lru_cache

from loopsight.ir.arithmetic import wrap
from loopsight.ir.expressions import Constant
from loopsight.ir.types import DOUBLE, FLOAT, HALF, INT, LONG, UINT, ULONG, Scalar
from loopsight.lowering.core.entities import unsupported
from loopsight.syntax.tree import Node

CHAR = Scalar("int", 8)
_INTEGER = re.compile(r"([-+]?)\s*(0x[0-9a-f]+|0b[01]+|0[0-7]*|[1-9]\d{0,30})([ulz]*)")
_FLOAT = re.compile(r"([-+]?(?:0x[0-9a-f.]+p[-+]?\d+|[\d.]+(?:e[-+]?\d+)?))([fhld]?)")
_FLOAT_TYPES = {"f": FLOAT, "h": HALF, "l": DOUBLE, "d": DOUBLE}


def number(node: Node, unsuffixed: Scalar) -> Constant:
    found = _number(node.text, unsuffixed)
    if found is None:
        raise unsupported(node)
    return Constant(found[0], node.span, found[1])


@lru_cache(maxsize=1024)
def _number(written: str, unsuffixed: Scalar) -> tuple[Scalar, int | float] | None:
    text = written.lower().replace("'", "")
    if match := _INTEGER.fullmatch(text):
        sign, digits, suffix = match.groups()
        value = int(digits, 8 if digits[0] == "0" and digits.isdigit() else 0)
        of = _integer_type(value, suffix, decimal=digits[0] != "0")
        return of, wrap(-value if sign == "-" else value, of)
    if match := _FLOAT.fullmatch(text):
        try:
            real = float.fromhex(match[1]) if "x" in text else float(match[1])
        except (ValueError, OverflowError):
            return None
        return _FLOAT_TYPES.get(match[2], unsuffixed), real
    return None


def _integer_type(value: int, suffix: str, *, decimal: bool) -> Scalar:
    for candidate in (LONG, ULONG) if suffix.strip("u") else (INT, UINT, LONG, ULONG):
        allowed = "u" not in suffix if candidate.kind == "int" else "u" in suffix or not decimal
        if allowed and wrap(value, candidate) == value:
            return candidate
    return ULONG


def character(node: Node) -> Constant:
    body = node.text[node.text.find("'") + 1 : -1]
    if re.fullmatch(r"""\\(?:[abfnrtv\\'"]|[0-3]?[0-7]{1,2}|x[0-9a-fA-F]{2})""", body):
        body = ast.literal_eval(f"'{body}'")
    if not body:
        raise unsupported(node)
    return Constant(CHAR, node.span, wrap(ord(body[-1]), CHAR))
