"""The whole hover for a position: the answer, any evidence, each way in which that code is built."""

from collections.abc import Callable, Iterator, Sequence

from loopsight.analysis import Analysis, Cache
from loopsight.ir.declarations import Directive, Variable
from loopsight.ir.design import Parameter
from loopsight.model.estimates import KernelEstimate, LoopEstimate, Lsu, MemoryEstimate
from loopsight.output.assumptions import assumptions
from loopsight.output.document import Block, Divider, Items, Section, Strong, paragraph
from loopsight.output.hover.channels import describe_channel
from loopsight.output.hover.context import HoverContext
from loopsight.output.hover.directives import describe_directive
from loopsight.output.hover.evidence import evidence
from loopsight.output.hover.kernels import describe_kernel
from loopsight.output.hover.labels import slowness
from loopsight.output.hover.loops import describe_loop
from loopsight.output.hover.memories import (
    describe_buffer,
    describe_memory,
    describe_registers,
    describe_unit,
)
from loopsight.output.hover.places import HoverTarget
from loopsight.rules.finding import Finding
from loopsight.settings.resolve import Resolved
from loopsight.source.figures import count, listing
from loopsight.timing.results import ChannelTiming

_FULL_SECTIONS = 4
_NAMED_KERNELS = 4


def hover_page(
    analysis: Analysis,
    resolved: Resolved,
    places: Sequence[HoverTarget],
    *,
    profiled_text: str | None = None,
    cache: Cache | None = None,
    checkpoint: Callable[[], None] = lambda: None,
    above: Sequence[Finding] = (),
) -> list[Block]:
    """`places` is what `places_at` found. Only a directive's page uses the `cache`.

    The page does not repeat the findings that the editor shows `above` it.
    """
    context = HoverContext(
        analysis, places[0].location.path, profiled_text, cache or Cache(), checkpoint, above
    )
    builders: dict[Section, list[str]] = {}
    for place in sorted(places, key=_slowness, reverse=True):
        checkpoint()
        names = builders.setdefault(_describe(context, place), [])
        if place.kernel and not isinstance(place.subject, KernelEstimate):
            names.append(place.kernel.estimate.kernel.name)
    if isinstance(places[0].subject, KernelEstimate):
        basis = "; ".join(map(str, assumptions(analysis, resolved)))
    else:
        target = analysis.estimate.target
        basis = f"{target.board.name} and compiler {target.compiler}"
    heading, *rest = _sections(builders)
    return [heading, *evidence(context, places), *rest, paragraph(f"Estimated for {basis}.")]


def _slowness(place: HoverTarget) -> tuple[float, ...]:
    if place.kernel and isinstance(place.subject, LoopEstimate):
        return slowness(place.subject, place.kernel)
    return (place.kernel.nominal_seconds if place.kernel else 0,)


def _describe(context: HoverContext, place: HoverTarget) -> Section:
    subject, kernel = place.subject, place.kernel
    if isinstance(subject, ChannelTiming):
        return describe_channel(context, subject)
    assert kernel is not None
    match subject:
        case KernelEstimate():
            return describe_kernel(context, kernel)
        case LoopEstimate():
            return describe_loop(context, subject, kernel)
        case Lsu():
            return describe_unit(context, subject, kernel)
        case Parameter():
            return describe_buffer(context, subject, kernel)
        case MemoryEstimate():
            return describe_memory(context, subject, kernel)
        case Variable():
            return describe_registers(context, subject, kernel)
        case Directive():
            return describe_directive(context, subject, kernel)


def _sections(builders: dict[Section, list[str]]) -> Iterator[Block]:
    """Instantiations that come out alike share a section; past the first few, each keeps only its heading."""
    several_kernels = len({name for names in builders.values() for name in names}) > 1
    headings = [
        (
            Strong(section.title),
            _within(names, several_kernels),
            f": {section.summary}" if section.summary else "",
        )
        for section, names in builders.items()
    ]
    for index, section in enumerate(list(builders)[:_FULL_SECTIONS]):
        if index:
            yield Divider()
        yield paragraph(*headings[index])
        yield from section.blocks
    if rest := headings[_FULL_SECTIONS:]:
        yield from (Divider(), Items(tuple(rest)))


def _within(names: list[str], several_kernels: bool) -> str:
    distinct = [f"`{name}`" for name in dict.fromkeys(names)]
    if not several_kernels or not distinct:
        return f" (built {count(len(names))} times)" if len(names) > 1 else ""
    if len(distinct) > _NAMED_KERNELS:
        distinct[_NAMED_KERNELS - 1 :] = [f"{len(distinct) - _NAMED_KERNELS + 1} more"]
    return f" in {listing(distinct)}"
