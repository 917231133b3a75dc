"""The user's files, with figures and findings on their lines."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from loopsight.analysis import Analysis
from loopsight.output.assumptions import shown_path
from loopsight.output.html.blocks import LineNote, Listing, Section
from loopsight.source.figures import bandwidth, count, duration, percent
from loopsight.source.positions import Span
from loopsight.timing.results import KernelTiming
from loopsight.vendor import restated
from loopsight.vendor.names import base_name
from loopsight.vendor.profile.lines import by_place
from loopsight.vendor.profile.model import Profile
from loopsight.vendor.wording import describe_loop, describe_memory

Placed = tuple[str, int, LineNote]
"""A path, a line, and what to show there."""

_MOST_ON_A_LINE = 5


def source(texts: Mapping[str, str], placed: Iterable[Placed]) -> Section:
    by_file: defaultdict[str, defaultdict[int, list[LineNote]]] = defaultdict(lambda: defaultdict(list))
    for path, line, annotation in dict.fromkeys(placed):
        by_file[path][line].append(annotation)
    listings = [
        Listing(shown_path(path), text, {line: _few(notes) for line, notes in by_file[path].items()})
        for path, text in texts.items()
    ]
    return Section("Source", [*sorted(listings, key=lambda listing: not listing.annotations)])


def _few(notes: list[LineNote]) -> list[LineNote]:
    if len(notes) <= _MOST_ON_A_LINE:
        return notes
    shown, rest = notes[: _MOST_ON_A_LINE - 1], notes[_MOST_ON_A_LINE - 1 :]
    return [*shown, LineNote(f"{len(rest)} more", "hint", "\n".join(f"{n.kind}: {n.text}" for n in rest))]


def measured(profile: Profile, paths: Iterable[str]) -> Iterator[Placed]:
    by_name = {base_name(path): path for path in paths}
    for place, line in by_place(profile).items():
        if place.file in by_name:
            yield by_name[place.file], place.line, LineNote(line.hint, "measured", "\n".join(line.details))


def predicted(analysis: Analysis) -> Iterator[Placed]:
    for finding in analysis.findings:
        note = LineNote(finding.code, finding.severity, f"{finding.message}\n{finding.remedy}")
        yield finding.location.path, finding.location.line, note
    for timing in analysis.timing.kernels:
        for span, text, detail in _figures(analysis, timing):
            location = analysis.design.sources.locate(span)
            yield location.path, location.line, LineNote(text, "predicted", f"predicted: {detail or text}")


def _figures(analysis: Analysis, timing: KernelTiming) -> Iterator[tuple[Span, str, str]]:
    sources, estimate = analysis.design.sources, timing.estimate
    time = f"{timing.formula} cycles" if timing.seconds is None else f"about {duration(timing.seconds)}"
    yield estimate.kernel.name_span, time, timing.summary
    for loop in estimate.loops:
        parts = [describe_loop(restated.loop(sources, loop))]
        parts += [f"x{count(loop.unroll)}"] * (loop.unroll > 1)
        parts += [f"{percent(spent.share)} of the time"] if (spent := timing.of_loop(loop)) else []
        yield loop.source.header, ", ".join(parts), ""
    for traffic in timing.units:
        unit = traffic.unit
        if not unit.region.source and estimate.kernel.kind == "single-task":
            continue  # it runs once, so it has no rate to speak of
        waste = f", {percent(traffic.efficiency)} efficient" if traffic.efficiency < 0.95 else ""
        yield (
            unit.span,
            f"{unit.op} {unit.memory.name}: {bandwidth(traffic.bytes_per_second)}{waste}",
            traffic.note,
        )
    for memory in estimate.memories:
        if variable := memory.memory.variable:
            layout = describe_memory(restated.memory(sources, memory))
            yield variable.span, f"{variable.name}: {count(memory.area.ram, 'RAM')}, {layout}", ""
