"""The kernels, their interconnect and the board's own logic need more than the device has.

The vendor's tools say so only after hours. All kernels of a design count together. The finding
stands at the largest consumer of the scarcest resource, and its notes show the next largest.

Area is an estimate with a range. This is an error only when even its low end is well over the
device, or when the arrays' bits or the `float` products alone do not fit. Otherwise it is a warning.
An on-chip array costs its size times its replicates
(for more read ports) times its private copies (for iterations or work-groups in flight).

## Example

```opencl
kernel void reverse(global const int *restrict in, global int *restrict out) {
    int held[1 << 22];
    for (int i = 0; i < 1 << 22; i++)
        held[i] = in[i];
    for (int i = 0; i < 1 << 22; i++)
        out[i] = held[(1 << 22) - 1 - i];
}
```

## Instead

```opencl
kernel void reverse(global const int *restrict in, global int *restrict out) {
    for (int i = 0; i < 1 << 22; i++)
        out[i] = in[(1 << 22) - 1 - i];
}
```
"""

from collections.abc import Iterator
from dataclasses import dataclass

from loopsight.ir.declarations import find_directive
from loopsight.model.estimates import KernelEstimate, MemoryEstimate
from loopsight.rules.certainty import surely_overflows
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem
from loopsight.rules.messages import amount, directive_text
from loopsight.rules.unrolling import copies_that_fit, culprit, even_factor, unrollings
from loopsight.source.figures import count, listing, number, percent, resource_name, size
from loopsight.source.positions import Span
from loopsight.targets.resources import Area, total

_MOST_NOTES = 4
_KINDS = {
    "unit": "its LSUs: each access gets its own, so merge them or keep data on chip",
    "memory": "its on-chip arrays",
    "state": "the values in flight in its pipelines",
    "control": "the control of its loops",
}
_NOTEWORTHY_SHARE = 0.05


@dataclass(frozen=True, slots=True)
class _Consumer:
    kernel: KernelEstimate | None
    span: Span
    what: str
    area: Area
    remedy: str | None = None
    """A change to it alone that makes the design fit."""


def check_design(context: Context) -> Iterator[Problem]:
    estimate, capacity = context.estimate, context.target.capacity
    if estimate.verdict_on_fit is not False or not estimate.kernels:
        return
    resource, share = estimate.total.scarcest(capacity)
    low, high = (area.shares(capacity)[resource] for area in (estimate.low, estimate.high))
    sure = surely_overflows(context)
    verdict = "does not" if sure else "will probably not" if low > 1 else "may not"
    consumers = sorted(_consumers(context, resource), key=lambda each: -getattr(each.area, resource))
    main = next((consumer for consumer in consumers if consumer.remedy), consumers[0])
    also = [
        f"{percent(used)} of its {resource_name(name)}"
        for name, used in estimate.total.shares(capacity).items()
        if used > 1 and name != resource
    ]
    large = [c for c in consumers if _is_noteworthy(c, main, resource, capacity)]
    spread = f" ({percent(low)} to {percent(high)})" * (percent(low) != percent(high))
    needs = f"{percent(share)} of the device's {resource_name(resource)}{spread}"
    excess = amount(estimate.total - capacity, resource)
    if share <= 1:
        needs = f"{percent(estimate.fill)} of the device's logic, as its MLABs take the place of ALUTs"
        excess = amount(capacity * (estimate.fill - 1), resource)
    yield Problem(
        "error" if sure else "warning",
        main.span,
        f"the design {verdict} fit: it needs {listing([needs, *also])}; "
        f"{main.what} takes {amount(main.area, resource)}",
        main.remedy or f"free at least {excess}{_largest_kind(main, resource)}",
        [(each.span, f"{each.what} takes {amount(each.area, resource)}") for each in large[:_MOST_NOTES]],
        estimate,
        main.kernel,
        needs_whole_kernel=True,
        topic="fit",
    )


def _largest_kind(main: _Consumer, resource: str) -> str:
    """Where no one factor or array is to blame: the kind of hardware that takes most of the kernel."""
    if not main.kernel or main.area is not main.kernel.area:
        return ", here or elsewhere"
    by_kind: dict[str, list[Area]] = {}
    for item in main.kernel.items:
        kind = f"its {item.what} operations" if item.kind == "operator" else _KINDS[item.kind]
        by_kind.setdefault(kind, []).append(item.area * main.kernel.compute_units)
    kind, area = max(((k, total(v)) for k, v in by_kind.items()), key=lambda pair: getattr(pair[1], resource))
    return f"; {amount(area, resource)} go to {kind}"


def _is_noteworthy(other: _Consumer, main: _Consumer, resource: str, capacity: Area) -> bool:
    share, main_share = (each.area.shares(capacity)[resource] for each in (other, main))
    merely_holds_main = other.kernel is main.kernel and 0 <= share - main_share < _NOTEWORTHY_SHARE
    return share >= _NOTEWORTHY_SHARE and not merely_holds_main


def _consumers(context: Context, resource: str) -> Iterator[_Consumer]:
    """All that take a noteworthy share of the resource, and in any case the largest kernel."""

    def used(area: Area) -> float:
        return float(getattr(area, resource) / getattr(context.target.capacity, resource))

    blamed = culprit(context)
    kernels = sorted(context.estimate.kernels, key=lambda kernel: -used(kernel.area))
    for kernel in kernels[:_MOST_NOTES]:
        for memory in kernel.memories:
            if used(memory.area) * kernel.compute_units >= _NOTEWORTHY_SHARE:
                yield _array(context, kernel, memory)
        for unrolling in unrollings(kernel):
            if used(unrolling.area) >= _NOTEWORTHY_SHARE:
                remedy = blamed.remedy if blamed and blamed.unrolling is unrolling else None
                what = f"this loop, unrolled {count(unrolling.factor, 'time')},"
                yield _Consumer(kernel, unrolling.directive.span, what, unrolling.area, remedy)
        yield _whole_kernel(context, kernel)
    for channel in context.timing.channels:
        if used(channel.area) >= _NOTEWORTHY_SHARE:
            what = f"`{channel.channel.name}`, {channel.built_depth:,} deep,"
            fitting = copies_that_fit(context, channel.area, channel.built_depth)
            remedy = f"there is room for a depth of about {number(fitting)}" if fitting else None
            yield _Consumer(None, channel.channel.span, what, channel.area, remedy)


def _whole_kernel(context: Context, kernel: KernelEstimate) -> _Consumer:
    name = f"`{kernel.kernel.name}`"
    for attribute, copies in (
        ("num_compute_units", kernel.compute_units),
        ("num_simd_work_items", kernel.simd),
    ):
        directive = find_directive(kernel.kernel.directives, attribute)
        if directive and copies > 1 and (fitting := copies_that_fit(context, kernel.area, copies)):
            most = fitting if attribute == "num_compute_units" else even_factor(fitting, None)
            what = f"{name}, built {copies} times over,"
            return _Consumer(kernel, directive.span, what, kernel.area, f"lower `{attribute}` to {most}")
    return _Consumer(kernel, kernel.kernel.name_span, name, kernel.area)


def _array(context: Context, kernel: KernelEstimate, memory: MemoryEstimate) -> _Consumer:
    variable, area = memory.memory.variable, memory.area * kernel.compute_units
    factors = {"replicates": memory.replicates, "private copies": memory.copies}
    arithmetic = " x ".join([size(memory.bytes), *(f"{n} {name}" for name, n in factors.items() if n > 1)])
    span = variable.span if variable else kernel.kernel.name_span
    return _Consumer(
        kernel, span, f"`{memory.memory.name}` ({arithmetic})", area, _shrink(context, kernel, memory)
    )


def _shrink(context: Context, kernel: KernelEstimate, memory: MemoryEstimate) -> str | None:
    area = memory.area * kernel.compute_units
    in_loop = kernel.kernel.kind == "single-task"
    if in_loop and (copies := copies_that_fit(context, area, memory.copies)):
        return f"put {directive_text(context, 'max_concurrency', copies)} on the loop that declares it"
    if replicates := copies_that_fit(context, area, memory.replicates):
        return f"read it from fewer places, or allow stalls with `max_replicates({replicates})`"
    if in_loop and (both := copies_that_fit(context, area, memory.replicates * memory.copies)):
        one_copy = directive_text(context, "max_concurrency", 1)
        return f"put {one_copy} on the loop that declares it, and allow stalls with `max_replicates({both})`"
    if room := copies_that_fit(context, area, memory.bytes):
        return f"shrink it to {size(even_factor(room, None))}, or keep it in global memory and work on tiles"
    return None
