"""An address in global memory comes from data or a hash, so each access is a DDR request of its own.

Such accesses cannot be merged into bursts: each moves a whole word of DDR, 64 bytes on an Arria 10
board, to use a few bytes of it.
The compiler adds a cache to such a load, at about 40 RAM blocks, which helps only if addresses
repeat soon.

Copy a small table on chip before the loop. For a large one, sort or block the indices on the
host. Where neither is possible this is the price of the algorithm, so it is a warning only for
a table that is known to fit on chip.

See "Load-Store Unit Modifiers" in Intel's Best Practices Guide.

## Example

```opencl
kernel void recolour(global const uchar *restrict in,
                     global const int *restrict palette,
                     global int *restrict out,
                     int n) {
    for (int i = 0; i < n; i++)
        out[i] = palette[in[i]];
}
```

## Instead

```opencl
kernel void recolour(global const uchar *restrict in,
                     global const int *restrict palette,
                     global int *restrict out,
                     int n) {
    int colours[256];
    for (int c = 0; c < 256; c++)
        colours[c] = palette[c];
    for (int i = 0; i < n; i++)
        out[i] = colours[in[i]];
}
```
"""

from collections.abc import Iterator

from loopsight.analyses.flow import first_origin
from loopsight.analyses.reductions import chain_of
from loopsight.analyses.traversal import sources
from loopsight.dataflow.graph import Access, ChannelCall, Node, Phi
from loopsight.model.estimates import KernelEstimate, Lsu
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem
from loopsight.rules.lsus import busy_units, efficiency_text
from loopsight.rules.messages import access_text
from loopsight.rules.thresholds import TIME_SHARE
from loopsight.source.figures import size
from loopsight.timing.results import Change

_FITS_ON_CHIP = 512 * 1024
"""Bytes: about a tenth of the device's RAM."""
_SCATTERED = 0.25
"""Of the bytes moved: an irregular address that uses less is as good as random."""


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    timing = context.timing_of(kernel)
    scattered = {own.unit for own in timing.units if own.efficiency < _SCATTERED}
    hashed = [
        group
        for group in busy_units(kernel, "irregular")
        if _is_hashed(group[0]) or (len(group) == group[0].count == 1 and group[0] in scattered)
    ]
    groups = busy_units(kernel, "random") + hashed
    yield from _lone_words(context, kernel, {unit for group in groups for unit in group})
    for group in groups:
        if not (units := [unit for unit in group if not _walks_a_row(unit)]):
            continue
        first = units[0]
        reach = _reach(kernel, first)
        is_small = reach <= _FITS_ON_CHIP and first.op == "load"
        source = first_origin((node for node, _ in first.accesses[0].terms), _is_read)
        remedy = (
            f"it spans only {size(reach)}: work on a copy of `{first.memory.name}` on chip"
            if is_small
            else f"if `{first.memory.name}` is small, work on a copy on chip; if not, sort the indices"
        )
        yield Problem(
            "warning" if is_small else "info",
            first.span,
            f"the address of {access_text(context, first.accesses[0])} "
            f"{'is scrambled' if group in hashed else 'comes from data'} and cannot be part of a burst"
            + efficiency_text(context, kernel, first),
            f"{remedy}; unrolling will not help",
            [(source.span, "the index is read here")] if source else [],
            first,
            what_if=Change(ideal_units=frozenset(units)),
            topic=("ddr", first.region) if is_small else None,
            once=True,
        )


def _lone_words(context: Context, kernel: KernelEstimate, named: set[Lsu]) -> Iterator[Problem]:
    """Accesses outside the innermost loops, or at one address, where they are what DDR is busy with."""
    for bound in context.timing_of(kernel).memory_bounds:
        unit, kind = bound.units[0].unit, bound.units[0].unit.pattern.kind
        is_lone = kind in ("invariant", "irregular", "random") and unit.op != "atomic" and unit not in named
        repeats = unit.region.parent is not None or kernel.kernel.kind == "ndrange"
        if is_lone and repeats and bound.units[0].efficiency < _SCATTERED and bound.share >= TIME_SHARE:
            name = unit.memory.name
            yield Problem(
                "info",
                unit.span,
                f"each {unit.op} of {access_text(context, unit.accesses[0])} goes to DDR by itself"
                f"{efficiency_text(context, kernel, unit)}, and the kernel waits for that",
                f"keep the element in a private variable or on chip, and use `{name}` once"
                if kind == "invariant"
                else f"if `{name}` is small, work on a copy on chip; if not, use it in order",
                subject=unit,
                share=bound.share,
            )


def _walks_a_row(unit: Lsu) -> bool:
    """In an NDRange, data may choose no more than where each work-item starts to read in order."""
    step, start = unit.pattern.address.split(unit.region.iteration)
    return step.constant == unit.used_bytes and all(s.region is not unit.region for s in start.symbols)


def _is_hashed(unit: Lsu) -> bool:
    """Whether a generator of random numbers makes the address: a value that is shifted or multiplied on."""
    carried = (n for n in sources(unit.pattern.address.symbols, unit.region) if isinstance(n, Phi))
    chains = ({node.op for node in chain_of(phi).nodes} for phi in carried if phi.region is unit.region)
    return any({"shl", "xor"} <= steps or {"mul", "add"} <= steps for steps in chains)


def _is_read(node: Node) -> bool:
    return isinstance(node, Access | ChannelCall)


def _reach(kernel: KernelEstimate, unit: Lsu) -> int:
    """The bytes that the address can range over."""
    reach = unit.used_bytes
    for node, scale in unit.accesses[0].terms:
        low, high = kernel.facts.ranges.of(node)
        reach += (high - low) * abs(scale)
    return reach
