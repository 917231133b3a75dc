"""Shadow execution: whether `double` arithmetic on narrower values may be done in `float`.

An expression is computed in both precisions on sample inputs. It may hold only operations that are listed
here, and whose spelling takes either type.
"""

import math
from collections.abc import Callable, Hashable, Iterator

import numpy as np
from numpy.typing import NDArray

from loopsight.fixes.draft import Refuse
from loopsight.fixes.site import Site
from loopsight.ir import expressions as ir
from loopsight.ir.expressions import Expression
from loopsight.ir.queries import form, is_integer, unconverted
from loopsight.ir.types import DOUBLE, Scalar, Type, Vector
from loopsight.ir.walk import Node, children, walk

_Samples = NDArray[np.float64]
_NUMPY_NAMES = {
    **{
        name: name
        for name in ("add", "sqrt", "cbrt", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p")
    },
    **{name: name for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "hypot", "fabs", "copysign")},
    **{
        name: name
        for name in ("fmin", "fmax", "degrees", "radians", "floor", "ceil", "trunc", "rint", "fmod")
    },
    **{f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")},
    "sub": "subtract",
    "mul": "multiply",
    "div": "divide",
    "neg": "negative",
    "abs": "fabs",
    "min": "fmin",
    "max": "fmax",
    "clamp": "clip",
    "pow": "power",
    "powr": "power",
    "round": "rint",
}
_OPERATIONS: dict[str, Callable[..., _Samples]] = {
    **{name: getattr(np, theirs) for name, theirs in _NUMPY_NAMES.items()},
    **dict.fromkeys(("mad", "fma"), lambda a, b, c: a * b + c),
    "mix": lambda a, b, share: a + (b - a) * share,
    "rsqrt": lambda a: 1 / np.sqrt(a),
    "erf": np.vectorize(math.erf),
    "erfc": np.vectorize(math.erfc),
    "exp10": lambda a: 10**a,
}
STEPWISE = ("floor", "ceil", "trunc", "rint", "round", "fmod")
"""A last digit can move their results by a whole step."""

_SAMPLES = 128
# Digits are judged on inputs of ordinary size, and the range on larger and smaller ones as well.
_ORDINARY, _EXTREME = (1.0, 10.0, -1.0), (1e-6, 1e6)
# About 100 units in the last place, for all but a tenth of the samples: a sum that is nearly zero loses more.
_MOST_ERROR, _MOST_OUTLIERS = 1e-5, 0.1
_EXACT_INTEGERS = 1 << 24
_FLOAT = np.finfo(np.float32)


def lane_of(of: Type) -> Type:
    return of.element if isinstance(of, Vector) else of


def require_float_suffices(site: Site, expression: Expression) -> Iterator[str]:
    """Yields what must be assumed of its inputs."""
    for node in walk(expression):
        operands = [each for each in children(node) if isinstance(each, Expression) and each.type == DOUBLE]
        if isinstance(node, ir.Builtin) and site.is_sycl and any(map(_integer_in, operands)):
            raise Refuse(f"`{node.name}` of an integer is a `double` in C++, whatever its other operands are")
        if any(_is_wide(site, part) for each in operands for part in walk(each)):
            if _keeps_low_digits(node, operands):
                raise Refuse("it needs the last digits of an integer that a `float` cannot hold")
            yield "its integers are below 2^24"
    for scale in (*_ORDINARY, *_EXTREME):
        run = _Run(scale)
        with np.errstate(all="ignore"):
            wide, narrow = run.value(expression)
            is_wrong = _is_normal(wide) & ~(np.abs(narrow - wide) <= _MOST_ERROR * np.abs(wide))
        if np.mean(is_wrong & run.leaves_range) > _MOST_OUTLIERS:
            raise Refuse("a value on the way may be beyond the range of a `float`")
        if scale in _ORDINARY and np.mean(is_wrong) > _MOST_OUTLIERS:
            raise Refuse("its terms cancel, so it needs the digits of a `double`")


def _integer_in(node: Node) -> Expression | None:
    is_widened = isinstance(node, ir.Convert) and node.type == DOUBLE and is_integer(node.operand.type)
    return node.operand if isinstance(node, ir.Convert) and is_widened else None


def _is_wide(site: Site, node: Node) -> bool:
    integer = _integer_in(node)
    return integer is not None and max(map(abs, site.code.range_of(integer))) > _EXACT_INTEGERS


def _keeps_low_digits(node: Node, operands: list[Expression]) -> bool:
    """As a remainder does, or the difference from a large constant."""
    constants = (each.value for each in map(unconverted, operands) if isinstance(each, ir.Constant))
    is_sum = isinstance(node, ir.Binary) and node.operator in ("add", "sub")
    is_remainder = isinstance(node, ir.Builtin) and node.name == "fmod"
    return is_remainder or (is_sum and any(abs(each) >= _EXACT_INTEGERS for each in constants))


def _is_normal(values: _Samples) -> NDArray[np.bool_]:
    return (np.abs(values) >= _FLOAT.tiny) & (np.abs(values) <= _FLOAT.max)


def _rounded(values: _Samples) -> _Samples:
    return values.astype(np.float32).astype(np.float64)


class _Run:
    def __init__(self, scale: float) -> None:
        self._scale, self._random = scale, np.random.default_rng(0)
        self._inputs: dict[Hashable, _Samples] = {}
        self.leaves_range = np.zeros(_SAMPLES, np.bool_)

    def value(self, node: Expression) -> tuple[_Samples, _Samples]:
        """As it is, and as it would be."""
        match node:
            case ir.Constant(value=value):
                wide = narrow = np.full(_SAMPLES, float(value))
            case ir.Convert(operand=operand) if lane_of(operand.type) == DOUBLE:
                return self.value(operand)
            case ir.Convert(operand=operand):
                wide = narrow = self._input(operand)
            case ir.Conditional(then=then, otherwise=otherwise):
                picks = self._random.random(_SAMPLES) < 0.5
                arms = zip(self.value(then), self.value(otherwise), strict=True)
                wide, narrow = (np.where(picks, *pair) for pair in arms)
            case ir.Unary(operator=operator, operand=operand):
                wide, narrow = self._apply(operator, operand)
            case ir.Binary(operator=operator, left=left, right=right):
                wide, narrow = self._apply(operator, left, right)
            case ir.Builtin(name=name, arguments=arguments):
                wide, narrow = self._apply(name, *arguments)
            case _:
                raise Refuse("part of it is a `double` in its own right")
        self.leaves_range |= np.isfinite(wide) & (wide != 0) & ~_is_normal(wide)
        return wide, _rounded(narrow)

    def _apply(self, name: str, *operands: Expression) -> list[_Samples]:
        if name not in _OPERATIONS or any(lane_of(each.type) != DOUBLE for each in operands):
            raise Refuse(f"`{name}` may mean something else with `float` operands")
        return [_OPERATIONS[name](*values) for values in zip(*map(self.value, operands), strict=True)]

    def _input(self, leaf: Expression) -> _Samples:
        kind = lane_of(leaf.type)
        if isinstance(constant := unconverted(leaf), ir.Constant):
            return np.full(_SAMPLES, float(constant.value))
        drawn = self._random.uniform(0.1, 1, _SAMPLES)
        is_float = isinstance(kind, Scalar) and kind.kind == "float"
        fresh = _rounded(drawn * self._scale) if is_float else np.ceil(drawn * 10 * abs(self._scale))
        return self._inputs.setdefault(form(leaf), fresh)
