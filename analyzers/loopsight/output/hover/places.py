"""Where in the user's files each kernel, loop, access, array, channel and directive is."""

from collections.abc import Iterator
from typing import NamedTuple

from loopsight.analysis import Analysis
from loopsight.dataflow.graph import ChannelCall
from loopsight.ir.declarations import Directive, Variable
from loopsight.ir.design import Parameter
from loopsight.ir.types import Pointer
from loopsight.model.estimates import KernelEstimate, LoopEstimate, Lsu, MemoryEstimate
from loopsight.source.positions import Location, Span
from loopsight.timing.results import ChannelTiming, KernelTiming

Subject = (
    KernelEstimate | LoopEstimate | Lsu | MemoryEstimate | Variable | Parameter | Directive | ChannelTiming
)
"""A `Variable` is an array in registers, and a `Parameter` a buffer."""


class HoverTarget(NamedTuple):
    location: Location
    subject: Subject
    kernel: KernelTiming | None
    """None for a channel, which belongs to the design."""


def places_at(analysis: Analysis, path: str, line: int, offset: int) -> list[HoverTarget]:
    """The innermost: several where code is built more than once, or comes from one macro call."""
    near = [*places_on(analysis, path, range(line, line + 1)), *_channel_places(analysis, path)]
    around = [place for place in near if place.location.start <= offset < place.location.end]
    least = min((place.location.end - place.location.start for place in around), default=0)
    return [place for place in around if place.location.end - place.location.start == least]


def places_on(analysis: Analysis, path: str, lines: range) -> Iterator[HoverTarget]:
    """All that kernels have on these lines, which count from 1."""

    def is_near(location: Location) -> bool:
        return location.path == path and location.line < lines.stop and location.end_line >= lines.start

    locate = analysis.design.sources.locate
    for kernel in analysis.timing.kernels:
        whole = kernel.estimate.kernel.span
        # Locating is the slow part. Of a kernel elsewhere in the file, only the helpers can be here.
        is_elsewhere = (at := locate(whole)).path == path and not is_near(at)
        for span, subject in _subjects(kernel.estimate):
            if is_elsewhere and span.chunk == whole.chunk and whole.start <= span.start < whole.end:
                continue
            if is_near(location := locate(span)):
                yield HoverTarget(location, subject, kernel)


def calls_of(channel: ChannelTiming) -> list[ChannelCall]:
    return [call for end in (*channel.writers, *channel.readers) for call in end.calls]


def _channel_places(analysis: Analysis, path: str) -> Iterator[HoverTarget]:
    for channel in analysis.timing.channels:
        for span in dict.fromkeys([channel.channel.span, *(call.span for call in calls_of(channel))]):
            if (location := analysis.design.sources.locate(span)).path == path:
                yield HoverTarget(location, channel, None)


def _subjects(estimate: KernelEstimate) -> Iterator[tuple[Span, Subject]]:
    kernel = estimate.kernel
    yield kernel.name_span, estimate
    directives = list(kernel.directives)
    for parameter in kernel.parameters:
        if isinstance(parameter.variable.type, Pointer):
            yield parameter.variable.span, parameter
    for loop in estimate.loops:
        yield loop.source.header, loop
        directives += loop.source.directives
    for unit in estimate.units:
        for span in {access.span for access in unit.accesses}:
            yield span, unit
    for memory in estimate.memories:
        if variable := memory.memory.variable:
            yield variable.span, memory
            directives += variable.directives
    for variable in estimate.graph.registers:
        yield variable.span, variable
        directives += variable.directives
    for directive in dict.fromkeys(directives):
        yield directive.span, directive
