"""An operation in a loop or NDRange takes much logic, and there may be a cheaper way to write it.

Every operation in a kernel is hardware of its own, once for each unrolled copy. An integer `%`
by a run-time value takes about 3,000 ALUTs, where an add takes 32. Dividing by a constant power
of two is free.

What to write in place of:

- `/` or `%` of a loop counter: a second counter that wraps.
- other integer `/` or `%`: a power of two as the divisor; a narrower or unsigned type.
- float `/` by a value that the loop does not change: multiply by its reciprocal.
- `pow` with a small whole exponent: multiply.
- `double` functions, and many copies of any function: `float`; a table; less unrolling.
- an atomic on global memory: combine values privately, and update once.

A kernel's three largest are reported. It is a warning only where the copies take a good part of
the device. See "Avoid Expensive Functions" in Intel's Best Practices Guide.

## Example

```opencl
kernel void columns(global int *restrict out, int width, int n) {
    for (int i = 0; i < n; i++)
        out[i] = i % width;
}
```

## Instead

```opencl
kernel void columns(global int *restrict out, int width, int n) {
    int column = 0;
    for (int i = 0; i < n; i++) {
        out[i] = column;
        column = column + 1 == width ? 0 : column + 1;
    }
}
```
"""

from collections.abc import Iterator
from dataclasses import dataclass

from loopsight.analyses.reductions import chain_of
from loopsight.analyses.traversal import sources
from loopsight.dataflow.graph import Effect, Node, Phi, Region
from loopsight.dataflow.operations import integer
from loopsight.ir.types import DOUBLE
from loopsight.model.estimates import AreaItem, KernelEstimate
from loopsight.rules.area import crowds_device, device_share
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem
from loopsight.rules.loops import repeats
from loopsight.rules.lsus import along_items
from loopsight.rules.memo import per_kernel
from loopsight.rules.messages import area_text
from loopsight.source.positions import Span
from loopsight.targets.resources import Area, total

_FUNCTIONS = {
    *("div", "rem", "fmod", "sqrt", "rsqrt", "cbrt", "hypot", "pow", "powr", "pown", "exp", "exp2", "exp10"),
    *("log", "log2", "log10", "sin", "cos", "tan", "asin", "acos", "atan", "atan2"),
    *("sinh", "cosh", "tanh", "erf"),
}
_NOTICEABLE_ALUTS = 500
_HEAVY_ALUTS = 2000
"""A float function has no plain substitute, so each copy must take this much to be worth a word."""
_MOST_PER_KERNEL = 3


@dataclass(frozen=True, slots=True)
class _Operation:
    """All copies of one operation in the source."""

    node: Node
    what: str
    copies: int
    area: Area
    rewrite: str | None
    """A cheaper way to the same result."""


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    notable = [operation for operation in _operations(kernel) if _is_notable(context, operation)]
    notable.sort(key=lambda operation: -device_share(context, operation.area))
    for rank, operation in enumerate(notable[:_MOST_PER_KERNEL]):
        is_costly = rank == 0 and operation.rewrite and crowds_device(context, operation.area)
        subject = f"{operation.copies:,} copies of this" if operation.copies > 1 else "this"
        yield Problem(
            "warning" if is_costly else "info",
            operation.node.span,
            f"{subject} {operation.what} take{'' if operation.copies > 1 else 's'} "
            f"{area_text(context, operation.area)}",
            operation.rewrite or _general_remedy(operation.node),
            subject=operation.node,
            once=True,
        )
    for unit in kernel.units:
        is_own = unit.op == "atomic" and not unit.span.is_implied
        if is_own and unit.memory.space == "global" and repeats(kernel, unit.region):
            message = (
                f"each atomic on `{unit.memory.name}` is a round trip to DDR, through a unit of "
                f"{area_text(context, unit.area)}"
            )
            remedy = "combine the values in a private variable or on chip, and update global memory once"
            yield Problem("info", unit.span, message, remedy, subject=unit.accesses[0])


def _is_notable(context: Context, operation: _Operation) -> bool:
    area, type = operation.area, operation.node.type
    if operation.rewrite or type.kind != "float" or type == DOUBLE:
        return area.alut >= _NOTICEABLE_ALUTS or area.dsp >= 2
    return area.alut >= _HEAVY_ALUTS * operation.copies or crowds_device(context, area)


@per_kernel
def _operations(kernel: KernelEstimate) -> list[_Operation]:
    by_place: dict[tuple[Span, str], list[tuple[Node, AreaItem]]] = {}
    for item in kernel.items:
        if (node := item.node) and node.op in _FUNCTIONS and repeats(kernel, node.region):
            by_place.setdefault((item.span, node.op), []).append((node, item))
    operations = []
    for copies in by_place.values():
        node, item = copies[0]
        lanes = kernel.simd if node in along_items(kernel) else 1
        count = round(sum(node.weight for node, _ in copies)) * lanes * kernel.compute_units
        area = total(item.area for _, item in copies) * kernel.compute_units
        operations.append(_Operation(node, item.what, count, area, _rewrite(node)))
    return operations


def _rewrite(node: Node) -> str | None:
    last = node.args[-1]
    if node.op.startswith("pow") and last.op == "constant" and last.value in (2, 3, 4):
        return f"multiply {int(last.value or 0)} factors instead"
    if node.op not in ("div", "rem") or not _is_fixed(last, node):
        return None
    if node.type.kind == "float":
        return "compute the reciprocal once, and multiply by that (changes rounding)"
    if abs(integer(last) or 0).bit_count() == 1:
        return "make the dividend unsigned: only its sign needs logic"
    if node.region.source and _only_counts(node.args[0], node.region):
        return "keep a second counter that wraps at the divisor, or make the divisor a constant power of two"
    return None


def _only_counts(value: Node, loop: Region) -> bool:
    """Whether all that makes it change within the loop is counters."""
    return not any(
        isinstance(origin, Effect) or (isinstance(origin, Phi) and not _is_counter(origin))
        for origin in sources([value], loop)
        if origin.region is loop
    )


def _is_counter(phi: Phi) -> bool:
    return all(node.op in ("add", "sub", "convert") for node in chain_of(phi).updates)


def _is_fixed(value: Node, user: Node) -> bool:
    return value.op in ("constant", "argument") or value.region is not user.region


def _general_remedy(node: Node) -> str:
    if node.type.kind != "float":
        narrow = "use the narrowest unsigned type that holds the values"
        return (
            f"make the divisor a constant power of two, or {narrow}"
            if _is_fixed(node.args[-1], node)
            else narrow
        )
    if node.type == DOUBLE:
        return "use `float` if its precision is enough"
    return "unroll less, compute it once for several lanes, or look the result up in a table"
