"""An on-chip array has more accesses than ports, so they take turns and stall the pipeline.

A RAM block has two ports, or four when double-pumped. The compiler serves more reads with more
copies, but every copy needs every write. It can also split the array into banks, if it can see
which bank each access uses. When neither gives each access a port, it adds an arbiter: accesses
that collide wait, and latency and area rise.

Write to the array from fewer places. Let unrolled or SIMD accesses differ by a constant in the
last index, so that they merge or fall into separate banks. Check `numbanks`, `bankwidth`,
`singlepump` and `max_replicates`.

Where the copies that avoid arbitration take a quarter of the device, an info says so.

See "Kernel Memory" in Intel's oneAPI FPGA Optimization Guide.

## Example

```opencl
__attribute__((reqd_work_group_size(512, 1, 1), num_simd_work_items(8)))
kernel void permute(global const float *restrict in,
                    global const int *restrict to,
                    global float *restrict out) {
    local float tile[512];
    tile[to[get_global_id(0)]] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = tile[get_local_id(0)];
}
```

## Instead

```opencl
__attribute__((reqd_work_group_size(512, 1, 1), num_simd_work_items(8)))
kernel void permute(global const float *restrict in,
                    global const int *restrict from,
                    global float *restrict out) {
    local float tile[512];
    tile[get_local_id(0)] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = tile[from[get_global_id(0)]];
}
```
"""

from collections import Counter
from collections.abc import Iterator

from loopsight.model.estimates import KernelEstimate, MemoryEstimate
from loopsight.rules.area import device_share
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem
from loopsight.rules.messages import area_text, names
from loopsight.source.figures import count, cycles
from loopsight.source.positions import Span
from loopsight.timing.results import Change

_LIMITING = ("singlepump", "max_replicates", "numbanks", "bankwidth", "bank_bits", "simple_dual_port")
_MOST_NOTES = 6
_COSTLY_REPLICATION = 0.25
"""The share of the device from which replicates are worth a word."""


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    for memory in kernel.memories:
        if memory.stall_free:
            yield from _replication(context, kernel, memory)
            continue
        variable = memory.memory.variable
        ports = 4 if memory.double_pumped else 2
        stall = f"an iteration takes about {cycles(memory.stall_cycles)}" if memory.stall_cycles > 1 else ""
        yield Problem(
            "warning",
            variable.span if variable else memory.units[0].span,
            f"accesses to `{memory.memory.name}` are arbitrated: {count(memory.writes, 'write')} and "
            f"{count(memory.reads, 'read')} share {'a bank with ' if memory.banks > 1 else ''}"
            f"{count(ports, 'port')}, "
            f"so {stall or 'they can stall'}",
            _remedy(kernel, memory, ports),
            _notes(memory),
            memory,
            what_if=Change(ideal_units=frozenset(memory.units)),
            needs_whole_kernel=True,
        )


def _replication(context: Context, kernel: KernelEstimate, memory: MemoryEstimate) -> Iterator[Problem]:
    """Arbitration that is avoided only at a high price."""
    extra = memory.area * (kernel.compute_units * (1 - 1 / memory.replicates))
    if (variable := memory.memory.variable) and device_share(context, extra) >= _COSTLY_REPLICATION:
        yield Problem(
            "info",
            variable.span,
            f"to spare {count(memory.writes, 'write')} and {count(memory.reads, 'read')} arbitration, "
            f"`{variable.name}` is built {memory.replicates} times, which adds {area_text(context, extra)}",
            "read and write it from fewer places, or accept stalls with `max_replicates`",
            _notes(memory),
            memory,
        )


def _notes(memory: MemoryEstimate) -> list[tuple[Span, str]]:
    sites: Counter[tuple[Span, str]] = Counter()
    for unit in sorted(memory.units, key=lambda unit: unit.op == "load"):
        sites[unit.span, "read" if unit.op == "load" else "write"] += unit.count
    return [(span, count(copies, kind)) for (span, kind), copies in sites.most_common(_MOST_NOTES)]


def _remedy(kernel: KernelEstimate, memory: MemoryEstimate, ports: int) -> str:
    variable = memory.memory.variable
    limits = [d.name for d in variable.directives if d.name in _LIMITING] if variable else []
    writes = [unit for unit in memory.units if unit.op != "load"]
    lanes = sum(unit.count for unit in writes) > len({unit.span for unit in writes})
    if limits:
        return f"remove or change {names(limits)}, so that each access can have a port of its own"
    if not lanes:
        return f"write to it from at most {ports - 1} places, by merging stores or splitting the array"
    width = "the SIMD width" if kernel.simd > 1 else "the unroll factor"
    if any(unit.pattern.kind == "random" for unit in writes):
        return (
            f"give each lane an array of its own, write in order and read by the computed index, "
            f"or lower {width}; more banks will not help while the index comes from data"
        )
    return f"make the lanes differ in the last index, so that each has its own bank, or lower {width}"
