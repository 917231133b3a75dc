"""Successive accesses to global memory skip over data, so most of what DDR moves is thrown away.

DDR moves 64 bytes at a time, and is fastest in long bursts. A `float` read from every row of a
matrix uses 4 of those bytes and starts a new burst each time. Unrolling makes it worse:
accesses that are not neighbours cannot share a unit.

Let the innermost loop, or dimension 0 of an NDRange, run along the last index. Where both
orders are needed, as in a transpose, copy a tile on chip in order and read it there. Keep a
field that is read alone in an array of its own.

See "Contiguous Memory Accesses" in Intel's Best Practices Guide.

## Example

```opencl
kernel void negate(global const float *restrict in, global float *restrict out) {
    for (int x = 0; x < 1024; x++)
        for (int y = 0; y < 1024; y++)
            out[y * 1024 + x] = -in[y * 1024 + x];
}
```

## Instead

```opencl
kernel void negate(global const float *restrict in, global float *restrict out) {
    for (int y = 0; y < 1024; y++)
        for (int x = 0; x < 1024; x++)
            out[y * 1024 + x] = -in[y * 1024 + x];
}
```
"""

from collections.abc import Iterator

from loopsight.analyses.describe import describe
from loopsight.analyses.polynomial import Polynomial
from loopsight.ir.statements import Loop
from loopsight.ir.types import Struct
from loopsight.model.estimates import KernelEstimate, Unit
from loopsight.rules.finding import Problem
from loopsight.rules.support.context import Context
from loopsight.rules.support.flow import is_work_item_id
from loopsight.rules.support.units import busy_units, efficiency_text, step_name
from loopsight.rules.support.wording import access_text
from loopsight.source.figures import count
from loopsight.timing.results import Change


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    for units in busy_units(kernel, "strided"):
        skipping = [unit for unit in units if _leaves_gaps(unit, units)]
        if not skipping or not (stride := skipping[0].pattern.stride):
            continue
        first = skipping[0]
        yield Problem(
            "warning",
            first.span,
            f"{access_text(context, first.accesses[0])} moves by {_stride_text(first, stride)} from one "
            f"{step_name(kernel, first)} to the next{efficiency_text(context, kernel, first)}",
            _remedy(context, first, stride, step_name(kernel, first)),
            [(unit.span, "strided too") for unit in skipping if unit.span != first.span],
            first,
            cure=Change(ideal_units=frozenset(skipping)),
            topic=("ddr", first.region),
        )


def _leaves_gaps(unit: Unit, neighbours: list[Unit]) -> bool:
    """Units that between them use most of each stride waste nothing."""
    stride = unit.pattern.stride.constant if unit.pattern.stride else None
    if stride is None:
        return True
    alike = [
        u for u in neighbours if u.op == unit.op and u.pattern.address.varying == unit.pattern.address.varying
    ]
    near = [u for u in alike if abs(u.pattern.address.offset - unit.pattern.address.offset) < abs(stride)]
    return 2 * sum(u.used_bytes * u.count for u in near) <= abs(stride)


def _stride_text(unit: Unit, stride: Polynomial) -> str:
    if stride.constant is not None:
        return count(abs(stride.constant), "byte")
    size = unit.memory.type.size
    if stride.divisor % size:
        return f"`{describe(stride)}` bytes"
    return (
        f"`{describe(Polynomial({term: factor // size for term, factor in stride.terms.items()}))}` elements"
    )


def _remedy(context: Context, unit: Unit, stride: Polynomial, step: str) -> str:
    name, element = unit.memory.name, unit.memory.type
    if isinstance(element, Struct) and stride.constant == element.size:
        return f"keep the fields that this loop uses in an array apart from the rest of `{element.name}`"
    if step == "iteration" and (outer := _contiguous_loop(unit)):
        cure = f"make the loop at line {context.line(outer.header)} the innermost"
    elif step == "work-item" and any(is_work_item_id(s) and s.value for s in unit.pattern.address.symbols):
        cure = f"let the {'last' if context.is_sycl else 'first'} dimension's id be the last index"
    else:
        cure = f"lay `{name}` out in the order in which it is used"
    return f"{cure}, or move it through an on-chip tile; unrolling will not help"


def _contiguous_loop(unit: Unit) -> Loop | None:
    """An enclosing loop along which the access does move to its neighbour."""
    region = unit.region.parent
    while region and region.source:
        step = unit.pattern.address.split(region.iteration)[0].constant
        if step and abs(step) <= max(unit.used_bytes, unit.memory.type.size):
            return region.source
        region = region.parent
    return None
