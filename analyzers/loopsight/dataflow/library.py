"""Built-in functions, lane by lane. Those that are plain arithmetic are written out as such."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import get_args

from loopsight.dataflow import storage
from loopsight.dataflow.builder import Builder
from loopsight.dataflow.graph import LibraryFunction, Memory, Node, Op
from loopsight.dataflow.operations import number
from loopsight.dataflow.values import Address, Value, as_aggregate, from_aggregate, leaves
from loopsight.ir import builtins
from loopsight.ir.types import BOOL, INT, Scalar, Type
from loopsight.source.positions import Span

_FUNCTIONS: dict[str, Op] = {name: name for name in get_args(LibraryFunction)}


def _lanes(b: Builder, value: Value, span: Span) -> list[Node]:
    return [b.registers.as_node(leaf, span) for _, leaf in sorted(as_aggregate(value).items())]


def each_lane(b: Builder, type: Type, operands: Sequence[Value], operation: Callable[..., Node]) -> Value:
    """A scalar operand serves every lane."""
    columns = [_lanes(b, operand, b.graph.kernel.name_span) or [b.ops.undefined(INT)] for operand in operands]
    places = enumerate(leaves(type))
    return from_aggregate({at: operation(*(c[i % len(c)] for c in columns)) for i, (at, _) in places}, type)


def call(b: Builder, name: str, type: Type, operands: Sequence[Value], span: Span) -> Value:
    name = name.removeprefix("native_").removeprefix("half_").removeprefix("fast_")
    if name == "fpga_reg" and operands and isinstance(operands[0], Address):
        return operands[0]
    inputs = [operand for operand in operands if not isinstance(operand, Address)]
    columns = [_lanes(b, operand, span) for operand in inputs]
    if columns and all(columns) and (whole := _across_lanes(b, name, columns, span)):
        return _spread(b, whole, type, span)
    types = iter([leaf if isinstance(leaf, Scalar) else INT for _, leaf in leaves(type)])
    result = each_lane(b, type, inputs, lambda *args: _scalar(b, name, next(types), args, span))
    for output in operands:
        if isinstance(output, Address):
            _write_second_result(b, name, output, type, inputs, span)
    return result


def _write_second_result(
    b: Builder, name: str, output: Address, type: Type, inputs: Sequence[Value], span: Span
) -> None:
    """`sincos`, `modf` and their kin give a further result through a pointer."""
    if name == "prefetch" or not inputs or all(isinstance(m, Memory) and m.read_only for m in output.bases):
        return
    storage.write(
        b, output, type, call(b, "cos" if name == "sincos" else "trunc", type, inputs[:1], span), span
    )


def _spread(b: Builder, lanes: list[Node], type: Type, span: Span) -> Value:
    parts = as_aggregate({})
    for i, (at, leaf) in enumerate(leaves(type)):
        lane = lanes[min(i, len(lanes) - 1)]
        parts[at] = b.ops.convert(lane, leaf, span) if isinstance(leaf, Scalar) else Address(())
    return from_aggregate(parts, type)


def _across_lanes(b: Builder, name: str, columns: list[list[Node]], span: Span) -> list[Node] | None:
    def op(operator: Op) -> Callable[[Node, Node], Node]:
        return lambda x, y: b.ops.binary(operator, x, y, span)

    def dot(x: list[Node], y: list[Node]) -> Node:
        return reduce(op("add"), map(op("mul"), x, y))

    match name, columns:
        case "dot", [x, y]:
            return [dot(x, y)]
        case "length", [x]:
            return [_scalar(b, "sqrt", x[0].type, (dot(x, x),), span)]
        case "distance", [x, y]:
            return _across_lanes(b, "length", [list(map(op("sub"), x, y))], span)
        case "normalize", [x]:
            scale = _scalar(b, "rsqrt", x[0].type, (dot(x, x),), span)
            return [op("mul")(lane, scale) for lane in x]
        case "cross", [x, y] if min(len(x), len(y)) >= 3:
            pairs = ((1, 2), (2, 0), (0, 1))
            crossed = [op("sub")(op("mul")(x[i], y[j]), op("mul")(x[j], y[i])) for i, j in pairs]
            return [*crossed, b.ops.constant(0, x[0].type)]
        case "any" | "all", [x]:
            flags = [b.ops.convert(lane, BOOL, span) for lane in x]
            return [reduce(b.ops.either if name == "any" else b.ops.both, flags)]
    return None


def _scalar(b: Builder, name: str, type: Scalar, args: tuple[Node, ...], span: Span) -> Node:
    ops = b.ops
    match name, args:
        case "mad" | "fma" | "mad24", (x, y, z):
            return ops.binary("add", ops.binary("mul", x, y, span), z, span)
        case "divide" | "mul24", (x, y):
            return ops.binary("div" if name == "divide" else "mul", x, y, span)
        case "recip", (x,):
            return ops.binary("div", ops.constant(1, type), x, span)
        case "min" | "max", (x, y) if type.kind == "float":
            name = f"f{name}"
        case "min" | "max", (x, y):
            return ops.select(ops.binary("lt" if name == "min" else "gt", x, y, span), x, y, span)
        case "clamp", (x, low, high):
            return _scalar(b, "min", type, (_scalar(b, "max", type, (x, low), span), high), span)
        case "select", (x, y, condition):
            return ops.select(ops.convert(condition, BOOL, span), y, x, span)
        case "mix", (x, y, share):
            return ops.binary("add", ops.binary("mul", ops.binary("sub", y, x, span), share, span), x, span)
        case "pow" | "pown" | "powr", (x, y) if number(y) == 2:
            return ops.binary("mul", x, x, span)
        case "convert_sat", (x,):
            return _saturated(b, x, type, span)
        case "work_dim" | "global_offset", _ if b.graph.kernel.kind == "single-task":
            return ops.constant(int(name == "work_dim"), type)
        case "sincos", _:
            name = "sin"
    values = [value for arg in args if (value := number(arg)) is not None]
    is_constant = args and len(values) == len(args)
    if is_constant and (folded := builtins.evaluate(name, values, args[0].type, type)) is not None:
        return ops.constant(folded, type)
    if name not in _FUNCTIONS:
        return ops.make("builtin", type, args, span, value=name)
    # Each register that the user asks for is built, so two on one value are not shared.
    return ops.make(_FUNCTIONS[name], type, args, span, value=ops.count if name == "fpga_reg" else None)


def _saturated(b: Builder, value: Node, to: Scalar, span: Span) -> Node:
    """A conversion, and a comparison with each limit that the value can pass."""
    result, (least, most) = b.ops.convert(value, to, span), builtins.limits(to)
    low, high = (-math.inf, math.inf) if value.type.kind == "float" else builtins.limits(value.type)
    tests: list[tuple[Op, int, bool]] = [("le", least, low < least), ("ge", most, high > most)]
    for comparison, limit, may_pass in tests:
        if may_pass:
            passes = b.ops.binary(comparison, value, b.ops.constant(limit, value.type), span)
            result = b.ops.select(passes, b.ops.constant(limit, to), result, span)
    return result
