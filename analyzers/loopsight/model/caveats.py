"""Where the model is known to differ from the vendor's reports: said of each kernel that it may affect.

The cases and their figures are those under "What is known to be wrong" in docs/accuracy.md.
"""

from collections import Counter
from collections.abc import Iterator

from loopsight.ir.types import Array, Struct
from loopsight.model.estimates import KernelEstimate
from loopsight.targets.target import Target

_LAST_OLD_RELEASE = (16, 1)
_LONG_CHAIN = 6
_MANY_SELECTS = 2000
_MANY_REGISTERED_LINKS = 64


def caveats(kernel: KernelEstimate, target: Target) -> Iterator[str]:
    operations = [node.op for node in kernel.graph.nodes()]
    if not (family := target.device.family).timed:
        yield f"DDR behaves as on Arria 10 boards: no {family.name} board has confirmed these times"
    if target.compiler.back_end <= _LAST_OLD_RELEASE and not all(each.stall_free for each in kernel.memories):
        yield "arbitrated memories are banked as in later releases; aoc 16.1 may differ"
    slow = [loop for loop in kernel.loops if loop.recurrences and (loop.ii or 1) > 1]
    if any((loop.ii or 1) >= _LONG_CHAIN for loop in slow):
        yield "typical latencies on long dependency chains; the compiler's II has been up to 1.8 times ours"
    if any(loop.serial_regions for loop in kernel.loops):
        yield "serial regions as the code implies; about one in six differs in the vendor's reports"
    if kernel.kernel.kind == "ndrange":
        if any(loop.source.span.is_implied for loop in kernel.loops) and "barrier" in operations:
            yield "a group's first work-item combines the values in order; no report shows what is built"
        loads = Counter(each.memory for each in kernel.units if each.op == "load" for _ in each.accesses)
        if any(number > 1 and memory.space == "global" for memory, number in loads.items()):
            yield "the LSU styles shown for neighbouring loads; the compiler may prefetch others than these"
    if any("non-aligned" in unit.modifiers for unit in kernel.units):
        yield "the compiler sees the same alignments in computed addresses as loopsight does"
    yield from _of_memories(kernel, {each.name for loop in slow for each in loop.recurrences})
    if operations.count("select") > _MANY_SELECTS:
        yield "each conditional register update has logic of its own, so ALUTs are probably far too high"
    if operations.count("fpga_reg") > _MANY_REGISTERED_LINKS:
        yield "a systolic array costs what other logic does; their area has had twice the usual error"


def _of_memories(kernel: KernelEstimate, carriers: set[str]) -> Iterator[str]:
    for laid in kernel.memories:
        name, of = laid.memory.name, laid.memory.type
        element = of.element if isinstance(of, Array) else of
        if isinstance(of, Array) and laid.memory.variable and not laid.memory.variable.type.size:
            yield f"`{name}`, whose length is not known, has the default size of {of.size:,} bytes"
        elif isinstance(of, Struct) and len(of.fields) > 1:
            yield f"`{name}` goes into one RAM as a whole, though the compiler may split its fields"
        elif name in carriers and isinstance(element, Array | Struct) and element.size * 8 <= laid.width_bits:
            yield f"the parts of a word of `{name}` depend on one another; the compiler may see better"
