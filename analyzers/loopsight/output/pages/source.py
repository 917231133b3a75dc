"""The user's files, with figures and findings on their lines."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from loopsight.analysis import Analysis
from loopsight.output import wording
from loopsight.output.document import Block, LineNote, Listing
from loopsight.output.hover.labels import SEPARATOR, loop_label
from loopsight.source.figures import bandwidth, count, percent
from loopsight.source.positions import Span
from loopsight.timing.results import KernelTiming
from loopsight.vendor.names import base_name
from loopsight.vendor.profile.lines import by_place
from loopsight.vendor.profile.model import Profile

Placed = tuple[str, int, LineNote]
"""A path, a line, and what to show there."""

_MOST_ON_A_LINE = 5


def source(texts: Mapping[str, str], placed: Iterable[Placed]) -> list[Block]:
    by_file: defaultdict[str, defaultdict[int, list[LineNote]]] = defaultdict(lambda: defaultdict(list))
    for path, line, annotation in dict.fromkeys(placed):
        by_file[path][line].append(annotation)
    listings = [
        Listing(path, text, {line: _few(notes) for line, notes in by_file[path].items()})
        for path, text in texts.items()
    ]
    return [*sorted(listings, key=lambda listing: not listing.annotations)]


def _few(notes: list[LineNote]) -> list[LineNote]:
    if len(notes) <= _MOST_ON_A_LINE:
        return notes
    shown, rest = notes[: _MOST_ON_A_LINE - 1], notes[_MOST_ON_A_LINE - 1 :]
    return [*shown, LineNote(f"{len(rest)} more", "hint", "\n".join(f"{n.kind}: {n.text}" for n in rest))]


def measured(profile: Profile, paths: Iterable[str]) -> Iterator[Placed]:
    by_name = {base_name(path): path for path in paths}
    for place, line in by_place(profile).items():
        if place.file in by_name:
            yield by_name[place.file], place.line, LineNote(line.hint(), "measured", "\n".join(line.details))


def predicted(analysis: Analysis) -> Iterator[Placed]:
    for finding in analysis.findings:
        note = LineNote(finding.code, finding.severity, f"{finding.message}\n{finding.remedy}")
        yield finding.location.path, finding.location.line, note
    for timing in analysis.timing.kernels:
        for span, text, detail in _figures(timing):
            location = analysis.design.sources.locate(span)
            yield location.path, location.line, LineNote(text, "predicted", f"predicted: {detail or text}")


def _figures(timing: KernelTiming) -> Iterator[tuple[Span, str, str]]:
    estimate = timing.estimate
    yield estimate.kernel.name_span, wording.kernel_time(timing), timing.summary
    for loop in estimate.loops:
        causes = wording.loop_causes(loop).replace("`", "")
        yield loop.source.header, SEPARATOR.join(filter(None, [loop_label(loop, timing), causes])), ""
    for traffic in timing.units:
        if not wording.is_one_off(unit := traffic.unit, timing):
            waste = f", {percent(traffic.efficiency)} efficient" if traffic.efficiency < 0.95 else ""
            yield (
                unit.span,
                f"{unit.op} {unit.memory.name}: {bandwidth(traffic.bytes_per_second)}{waste}",
                traffic.note,
            )
    for memory in estimate.memories:
        if variable := memory.memory.variable:
            layout = count(memory.area.ram, "RAM"), count(memory.banks, "bank"), wording.arbitration(memory)
            yield variable.span, f"{variable.name}: {', '.join(layout)}", ""
