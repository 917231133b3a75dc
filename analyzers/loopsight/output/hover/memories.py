"""The pages on an access, a buffer and an on-chip array."""

from collections.abc import Iterator

from loopsight.analyses.describe import describe
from loopsight.ir.declarations import Variable
from loopsight.ir.design import Parameter
from loopsight.model.estimates import Lsu, MemoryEstimate
from loopsight.output.document import Block, Line, Section, paragraph
from loopsight.output.hover.context import HoverContext, listed
from loopsight.output.hover.labels import SEPARATOR, unit_kind
from loopsight.output.wording import arbitration, is_one_off, lsu_style, sentence
from loopsight.source.figures import bandwidth, count, cycles, duration, percent, size
from loopsight.timing.results import KernelTiming, UnitTiming

_ACTIONS = {"load": "load from", "store": "store to", "atomic": "atomic on"}
_PATTERNS = {
    "invariant": "The address does not change",
    "contiguous": "Each address follows the one before",
    "strided": "The address moves by a fixed stride",
    "irregular": "The address moves with no fixed stride",
    "random": "The address depends on data",
}


def describe_unit(context: HoverContext, unit: Lsu, kernel: KernelTiming) -> Section:
    timing = kernel.of_unit(unit)
    verdict = [f"{lsu_style(unit)} LSU", count(unit.width_bits, "bit")]
    pattern = _pattern(unit)
    blocks: list[Block] = [paragraph(pattern)] if pattern else []
    if unit.reason:
        blocks.append(paragraph(f"Why this LSU: {unit.reason}."))
    if timing:
        verdict.append(_efficiency(timing, kernel))
        if not is_one_off(unit, kernel):
            blocks.append(paragraph(_traffic(context, timing)))
    for memory in kernel.estimate.memories:
        if memory.memory is unit.memory and memory.memory.variable:
            declared = context.line(memory.memory.variable.span)
            blocks.append(paragraph("The array, at ", declared, f": {_layout(memory)}. {_ports(memory)}"))
    blocks.append(paragraph(f"Latency: {count(unit.latency, 'cycle')}. Area: {context.area(unit.area)}."))
    return Section(f"{_ACTIONS[unit.op]} `{unit.memory.name}`", tuple(blocks), SEPARATOR.join(verdict))


def describe_buffer(context: HoverContext, parameter: Parameter, kernel: KernelTiming) -> Section:
    variable = parameter.variable
    units = [unit for unit in kernel.estimate.units if unit.memory.variable is variable]
    blocks = listed("Accesses:", (_access(context, unit, kernel) for unit in units))
    for transfer in kernel.transfers:
        if transfer.name == variable.name and transfer.bytes is not None and transfer.seconds is not None:
            direction = transfer.direction.replace("-", " the ")
            blocks.append(
                paragraph(f"PCIe: {size(transfer.bytes)} {direction} in {duration(transfer.seconds)}.")
            )
    verdict = count(sum(unit.count for unit in units), "LSU")
    return Section(f"buffer `{variable.name}`", tuple(blocks), verdict)


def describe_memory(context: HoverContext, memory: MemoryEstimate, kernel: KernelTiming) -> Section:
    built = memory.depth * memory.width_bits / 8 * memory.banks * memory.replicates * memory.copies
    blocks: list[Block] = [
        paragraph(f"{size(memory.bytes)} asked for; {size(built)} built: {_layout(memory)}."),
        paragraph(_ports(memory)),
        *listed("Accesses:", (_access(context, unit, kernel) for unit in memory.units)),
        paragraph(f"Area: {context.area(memory.area)}."),
    ]
    verdict = ["on-chip RAM", count(memory.banks, "bank"), arbitration(memory)]
    return Section(f"array `{memory.memory.name}`", tuple(blocks), SEPARATOR.join(verdict))


def describe_registers(context: HoverContext, variable: Variable, kernel: KernelTiming) -> Section:
    dynamic = [each for each in kernel.estimate.graph.dynamic_registers if each.variable is variable]
    blocks = listed(
        "Each index that is known only at run time needs a multiplexer:",
        ((context.line(each.node.span), f": {count(each.elements)} ways") for each in dynamic),
    ) or [
        paragraph("Every index is a constant once loops are unrolled, so all elements can be used at once.")
    ]
    return Section(
        f"array `{variable.name}`", tuple(blocks), f"registers{SEPARATOR}{size(variable.type.size)}"
    )


def _pattern(unit: Lsu) -> str:
    pattern = unit.pattern
    stride = f" of `{describe(pattern.stride)}` bytes" if pattern.kind == "strided" and pattern.stride else ""
    stays = pattern.kind == "invariant" and unit.region.parent is None
    return " ".join([*([] if stays else [f"{_PATTERNS[pattern.kind]}{stride}."]), *_merging(unit)])


def _merging(unit: Lsu) -> Iterator[str]:
    if len(unit.accesses) > 1:
        yield f"{count(len(unit.accesses))} accesses are coalesced into one of {size(unit.used_bytes)}."
    if unit.count > 1:
        yield f"The LSU is built {count(unit.count)} times."


def _traffic(context: HoverContext, timing: UnitTiming) -> str:
    peak = bandwidth(context.analysis.timing.peak_bytes_per_second)
    total = "" if timing.bytes is None else f", {size(timing.bytes)} in all"
    bank = "" if timing.bank is None else f", in bank {timing.bank}"
    why = f" {sentence(timing.note)}" if timing.note else ""
    return f"Bandwidth: {bandwidth(timing.bytes_per_second)} of the board's {peak}{total}{bank}.{why}"


def _efficiency(timing: UnitTiming, kernel: KernelTiming) -> str:
    return "once a run" if is_one_off(timing.unit, kernel) else f"{percent(timing.efficiency)} efficient"


def _access(context: HoverContext, unit: Lsu, kernel: KernelTiming) -> Line:
    timing = kernel.of_unit(unit)
    kind = f", {unit_kind(unit)}, {_efficiency(timing, kernel)}" if timing else ""
    return (context.line(unit.span), f": {unit.op} of {count(unit.width_bits, 'bit')}{kind}")


def _layout(memory: MemoryEstimate) -> str:
    factors = [
        count(memory.banks, "bank"),
        count(memory.replicates, "replicate"),
        count(memory.copies, "private copy", "private copies"),
        f"{count(memory.depth, 'word')} of {count(memory.width_bits, 'bit')}",
    ]
    return " x ".join(factors) + (", double-pumped" if memory.double_pumped else "")


def _ports(memory: MemoryEstimate) -> str:
    wanted = f"The busiest bank serves {count(memory.reads, 'read')} and {count(memory.writes, 'write')}"
    if memory.stall_free:
        return f"{wanted}, each through a port of its own."
    return f"{wanted}, which share ports: an iteration takes up to {cycles(memory.stall_cycles)}."
