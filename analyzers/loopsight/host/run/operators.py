"""The operators whose results one run can tell and all paths cannot: on pointers, aggregates and counters."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from loopsight.host.evaluation import combined
from loopsight.host.run import progressions
from loopsight.host.run.memory import NOWHERE, NULL, parts_of
from loopsight.host.run.progressions import Residue
from loopsight.host.values import Known, Place, Value
from loopsight.ir import expressions as e
from loopsight.ir.types import FLOAT, LONG, Pointer, Scalar, Struct, Type, Vector

_Computed = Callable[[e.Expression, list[Value]], Value]


def computed(expression: e.Expression, operands: list[Value], otherwise: _Computed) -> Value:
    match expression, operands:
        case e.Binary(left=e.Expression(type=Pointer(pointee=pointee))), [left, right]:
            if (
                isinstance(pointee, Struct)
                and pointee.name.startswith("__valid")
                and right == NULL
                and left != NULL
            ):
                return Known(int(expression.operator == "ne"))
            return _of_pointers(expression.operator, left, right)
        case e.Binary(operator=operator, left=e.Expression(type=Scalar() as of)), [left, right]:
            return binary(operator, left, right, of)
        case e.Convert(type=Scalar() as to), [Known(sampled=True) as operand]:
            return progressions.converted(operand, to)
        case e.Convert(type=Vector(lanes=lanes)), [Known() as operand]:
            return dict.fromkeys(map(str, range(lanes)), operand)
        case e.Convert(type=Vector(element=Scalar(kind="int" | "uint"))), [dict() as whole]:
            return dict(whole)
        case e.Unary(operator="not"), [Residue(equals=int()) as test]:
            return replace(test, is_negated=not test.is_negated)
        case e.Builtin(name="min" | "max" as name, type=Scalar() as of), [Known() as a, Known() as b] if (
            a.sampled or b.sampled
        ):
            is_less = binary("lt", a, b, of)
            return is_less and (a if bool(is_less.number) == (name == "min") else b)
        case e.Swizzle(lanes=[lane]), [dict() as whole]:
            return whole.get(str(lane))
        case e.Compose(parts=parts), _:
            given = {(at, part.type): value for (at, part), value in zip(parts, operands, strict=True)}
            return _composed(expression.type, 0, given)
    result = otherwise(expression, operands)
    is_passed_on = isinstance(expression, e.Comma)
    return None if isinstance(result, Known) and result.sampled and not is_passed_on else result


def rounded(value: Value, of: Type) -> Value:
    """To single precision, on which the trips of a loop may turn."""
    if of != FLOAT or not isinstance(value, Known):
        return value
    with np.errstate(over="ignore"):
        return replace(value, number=float(np.float32(value.number)))


def binary(operator: str, left: Value, right: Value, of: Scalar = LONG) -> Known | None:
    if isinstance(left, Known) and isinstance(right, Known) and (left.sampled or right.sampled):
        return progressions.binary(operator, left, right, of)
    return combined(operator, left, right, of)


def _of_pointers(operator: str, left: Value, right: Value) -> Value:
    match left, right:
        case Known(), Known():
            return binary(operator, left, right)
        case Place(others=others), Place() if left.root == right.root and not (others or right.others):
            return combined(operator, left.shift, right.shift, LONG)
        case (Place() as place, Known(number=0)) | (Known(number=0), Place() as place):
            return Known(int(operator == "ne")) if NOWHERE not in place.others else None
    return None


def _composed(of: Type, offset: int, given: dict[tuple[int, Type], Value]) -> Value:
    """What is left out is zero."""
    if (offset, of) in given:
        return given[offset, of]
    if isinstance(of, Scalar | Pointer):
        over = [(at, type, value) for (at, type), value in given.items() if at <= offset < at + type.size]
        if not over:
            return NULL
        at, type, value = over[0]
        return value if (at, type.size) == (offset, of.size) and not isinstance(value, dict) else None
    return {key: _composed(part, offset + at, given) for key, _, at, part in parts_of(of)}
