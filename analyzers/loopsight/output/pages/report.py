"""The whole estimate: kernel by kernel in a terminal, and topic by topic on a page."""

from collections.abc import Iterator, Sequence

from loopsight.analysis import Analysis
from loopsight.output import wording
from loopsight.output.assumptions import Assumption, shown_path
from loopsight.output.document import Block, Row, Section, Tile, Tiles, assumed, paragraph, table
from loopsight.output.excerpts import place
from loopsight.output.findings import finding_cards, label, tally
from loopsight.output.pages.estimate import KernelTables, channel_table, part_table
from loopsight.output.pages.program import predicted_tasks, program_section, program_tiles, shown_program
from loopsight.source.figures import duration, listing, resource_name
from loopsight.timing.results import KernelTiming

_LIMITERS = {"ii": "Loop II", "ddr": "DDR", "local-memory": "On-chip memory"}


def report_text(analysis: Analysis, given: Sequence[Assumption]) -> Iterator[Block]:
    kernels = analysis.timing.kernels
    own = [wording.kernel_assumptions(kernel) for kernel in kernels]
    shared = [text for texts in own[:1] for text in texts if all(text in each for each in own)]
    for kernel, texts in zip(kernels, own, strict=True):
        yield _kernel(analysis, kernel, [text for text in texts if text not in shared])
    yield channel_table(analysis)
    program = shown_program(analysis)
    if program:
        yield program_section(program)
        shared = [text for text in shared if text not in program.assumptions]
    yield finding_cards(each for each in analysis.findings if each.severity != "hint")
    for hint in (each for each in analysis.findings if each.severity == "hint"):
        yield paragraph(f"{place(hint.location)}: {hint.message}", label=label(hint), tone="hint")
    if kernels:
        yield part_table(analysis)
    yield assumed([*map(str, given), *shared])
    yield from map(paragraph, _conclusion(analysis))


def _kernel(analysis: Analysis, timing: KernelTiming, assumptions: Sequence[str]) -> Section:
    kernel, tables = timing.estimate.kernel, KernelTables(analysis, timing)
    home = analysis.design.sources.locate(kernel.name_span)
    traits = [f"{shown_path(home.path)}:{home.line}", *wording.kernel_traits(timing.estimate)]
    traits += ["read only in part"] * (not kernel.complete)
    blocks: list[Block] = [
        *map(paragraph, [*timing.clauses, *wording.floor_clauses(timing)]),
        assumed(assumptions),
    ]
    blocks += [tables.loops(), tables.accesses(), tables.memories()]
    return Section(f"kernel {kernel.name}", blocks, ", ".join(traits))


def _conclusion(analysis: Analysis) -> Iterator[str]:
    timing, device = analysis.timing, analysis.estimate.target.device.name
    about = "about" if analysis.complete else "at least"
    program = shown_program(analysis)
    if program and program.seconds:
        yield f"The whole program takes {about} {duration(program.seconds)}, without what the host computes."
    elif timing.seconds and len(timing.kernels) > 1:
        yield f"One run of every kernel takes {about} {duration(timing.seconds)}."
    if timing.transfer_seconds and not (program and program.copies):
        yield f"Copying the buffers over PCIe takes {about} {duration(timing.transfer_seconds)}."
    fit = f"{wording.fit_verdict(analysis)} the {device}." if timing.kernels else "No kernels were found."
    yield (
        f"{fit} {wording.sentence(tally(analysis.findings))}"
        if analysis.findings or analysis.complete
        else fit
    )


def summary(analysis: Analysis) -> list[Block]:
    """The top of the page."""
    kernels, cards = analysis.timing.kernels, finding_cards(analysis.findings)
    if not kernels:
        return [paragraph("No kernels were found."), cards]
    # Of kernels that wait for one another, the one that sets the pace.
    slowest = max(kernels, key=lambda each: (each.limiter.kind != "channel", each.nominal_seconds))
    kind, where = slowest.limiter.kind, f"in `{slowest.estimate.kernel.name}`: " * (len(kernels) > 1)
    limit = Tile("Limited by", _LIMITERS.get(kind, kind.capitalize()), where + slowest.limiter.text)
    rows = [
        Row((kernel.name, wording.link(analysis.design.sources.locate(kernel.name_span)), timing.summary))
        for timing in kernels
        for kernel in [timing.estimate.kernel]
    ]
    program = shown_program(analysis)
    return [
        *([program_tiles(program)] if program else []),
        Tiles([_time_tile(analysis, slowest), limit, _area_tile(analysis)]),
        cards if cards.cards or not analysis.complete else paragraph("No findings."),
        *([predicted_tasks(program)] if program else []),
        table(("kernel", "where", "estimate"), rows, "Kernels"),
    ]


def _time_tile(analysis: Analysis, slowest: KernelTiming) -> Tile:
    timing, has_program = analysis.timing, bool(shown_program(analysis))
    title = "One run of each kernel" if has_program else "Run time"
    if any(kernel.limiter.kind == "hang" for kernel in timing.kernels):
        return Tile(title, "Hangs", "the other times are for the design once it is mended")
    if timing.seconds is None:
        unbound = dict.fromkeys(f"`{name}`" for kernel in timing.kernels for name in kernel.unbound)
        detail = f"of `{slowest.estimate.kernel.name}`; a time needs {listing(list(unbound))}"
        return Tile(title, wording.kernel_time(slowest), detail)
    at_least = "" if analysis.complete else "at least "
    transfers = (
        f", and {duration(timing.transfer_seconds)} for PCIe"
        if timing.transfer_seconds and not has_program
        else ""
    )
    return Tile(
        title, at_least + duration(timing.seconds), f"at an fMAX of {timing.clock.mhz:.0f} MHz{transfers}"
    )


def _area_tile(analysis: Analysis) -> Tile:
    estimate = analysis.estimate
    resource, _ = estimate.total.scarcest(estimate.target.capacity)
    detail = f"{wording.device_share(analysis)}, board included; {resource_name(resource)} run out first"
    verdict = "No verdict" if analysis.fits is None else wording.fit_verdict(analysis)
    return Tile("Area", verdict, detail, is_problem=analysis.fits is False)
