"""`std::plus` and its kin, and their identities."""

import math

from loopsight.ir.arithmetic import wrap
from loopsight.ir.builtins import limits
from loopsight.ir.expressions import Builtin, Constant, Expression
from loopsight.ir.types import Scalar, Type, Vector
from loopsight.lowering.core import operators
from loopsight.lowering.core.conversions import common_type, convert, element_of
from loopsight.lowering.core.entities import Entity, LibraryName
from loopsight.source.positions import Span

_WRITTEN = """plus + minus - multiplies * divides / modulus % bit_and & bit_or | bit_xor ^ logical_and &&
logical_or || less < greater > less_equal <= greater_equal >= equal_to == not_equal_to !=
minimum min maximum max"""
SYMBOLS = dict(zip(_WRITTEN.split()[::2], _WRITTEN.split()[1::2], strict=True))


def applied(symbol: str, left: Expression, right: Expression, span: Span) -> Expression:
    if symbol not in ("min", "max"):
        return operators.binary(symbol, left, right, span)
    of = left.type if left.type == right.type else common_type(left.type, right.type, span)
    return Builtin(of, span, symbol, (convert(left, of), convert(right, of)))


def identity(symbol: str, of: Type, span: Span) -> Expression | None:
    if not isinstance(of, Scalar | Vector):
        return None
    lane = element_of(of)
    least, most = (-math.inf, math.inf) if lane.kind == "float" else limits(lane)
    known = {"*": 1, "&&": 1, "&": wrap(-1, lane), "min": most, "max": least}
    known |= dict.fromkeys(["+", "|", "^", "||"], 0)
    if symbol not in known:
        return None
    return convert(Constant(lane, span, float(known[symbol]) if lane.kind == "float" else known[symbol]), of)


def known_identity(operation: Entity, of: Type, span: Span) -> Expression | None:
    """Of a function object; only the library's have one."""
    symbol = SYMBOLS.get(operation.name, "") if isinstance(operation, LibraryName) else ""
    return identity(symbol, of, span)
