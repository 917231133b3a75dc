"""The sections that show which loops gain on an accelerator."""

from collections.abc import Iterator

from loopsight.offload.results import Candidate, OffloadReport, ProgramGain
from loopsight.output.html.blocks import (
    Block,
    Card,
    Cards,
    Chart,
    Gallery,
    LineNote,
    Remark,
    Section,
    Tile,
    Tiles,
)
from loopsight.output.html.charts.roofline import roofline_chart
from loopsight.output.html.charts.timeline import Bar, timeline_chart
from loopsight.output.html.estimate_sections import MOST_ROOFLINES, place_of
from loopsight.output.html.source_sections import Placed
from loopsight.output.tables import Basis, Column, Row, Table, columns
from loopsight.source.figures import count, duration, factor
from loopsight.vendor.names import NOWHERE

_MOST_TIMED = 4
_TAXES = ("PCIe transfers", "launch overhead")


def summary(report: OffloadReport) -> Section:
    blocks: list[Block] = [Remark(f"{place_of(gap.location)}: {gap.message}") for gap in report.gaps]
    if not report.candidates:
        return Section("Summary", [Remark("No loop nests were found."), *blocks])
    tiles = [_tile(gain) for gain in sorted(report.programs, key=lambda gain: gain.seconds)]
    cards = Cards("What to do first", "predicted", [_card(candidate) for candidate in report.candidates])
    assumed = dict.fromkeys(text for candidate in report.candidates for text in candidate.assumptions)
    if not report.sized:
        blocks.append(
            Remark("Some trip counts are assumed, so their times are only examples: give `--param`.")
        )
    if assumed:
        blocks.append(Remark(f"Assumed: {'; '.join(assumed)}."))
    return Section("Summary", [Tiles(tiles), cards, *blocks])


def _tile(gain: ProgramGain) -> Tile:
    label = f"Whole program on {gain.target}"
    if not gain.nests:
        return Tile(label, "No gain", "no nest is worth moving", "predicted")
    change = f"{duration(gain.host_seconds)} to {duration(gain.seconds)}, {count(gain.nests, 'nest')} moved"
    return Tile(label, f"{factor(gain.speedup)} faster", change, "predicted")


def _card(candidate: Candidate) -> Card:
    best, *others = candidate.verdicts
    roofline = best.run.roofline if best.run and (best.offload or candidate.is_kernel) else None
    staying = "no gain over the host" if candidate.is_kernel else "keep on the host"
    differing = [each for each in others if each.reason != best.reason]
    return Card(
        f"offload to {best.target}" if best.offload else staying,
        "good" if best.offload else "hint",
        f"{best.target}: {best.reason}" if differing else best.reason,
        " ".join(roofline.advice) if roofline else "",
        place_of(candidate.location),
        f"in {candidate.function}",
        tuple((NOWHERE, f"{each.target}: {each.reason}") for each in differing)
        + ((NOWHERE, candidate.why),) * best.offload,
    )


def _host_basis(candidate: Candidate) -> Basis:
    return "measured" if candidate.measured else "predicted"


def loops(report: OffloadReport) -> Section:
    rows = []
    for candidate in report.candidates:
        host = duration(candidate.host_seconds)
        times = ("", host) if candidate.measured else (host, "")
        first = (place_of(candidate.location), candidate.independence, *times)
        for index, verdict in enumerate(candidate.verdicts):
            cells = (
                verdict.target,
                duration(verdict.run.seconds) if verdict.run else "",
                factor(verdict.speedup) if verdict.speedup else "",
                f"{'yes' if verdict.offload else 'no'}: {verdict.reason}",
            )
            rows.append(Row((*(("",) * len(first) if index else first), *cells)))
    heading = (
        *columns("nest", "iterations", ">host"),
        Column("host, measured", True, "measured"),
        *columns("target", ">time", ">speed-up", "offload"),
    )
    return Section("Loops", [Table("Each nest on each target", "predicted", heading, rows)])


def times(report: OffloadReport) -> Section:
    return Section("Timeline", [Gallery([_times(report, each) for each in report.candidates[:_MOST_TIMED]])])


def _times(report: OffloadReport, candidate: Candidate) -> Chart:
    basis, marked = _host_basis(candidate), ", predicted" if candidate.measured else ""
    rows, bars = (
        [report.host],
        [
            Bar(
                0,
                "host, measured" if candidate.measured else "host",
                report.host,
                0,
                candidate.host_seconds,
                basis,
            )
        ],
    )
    for verdict in candidate.verdicts:
        if run := verdict.run:
            taxes = sum(seconds for name, seconds in run.terms if name in _TAXES)
            bars += [
                Bar(
                    len(rows),
                    "kernel" + marked,
                    f"limited by {run.limiter}",
                    taxes,
                    run.seconds - taxes,
                    "predicted",
                ),
                Bar(len(rows), "transfers, launch" + marked, verdict.target, 0, taxes, "predicted"),
            ]
            rows.append(verdict.target)
    title = f"{place_of(candidate.location)} in {candidate.function}"
    return Chart(title, None if candidate.measured else "predicted", timeline_chart(rows, bars))


def rooflines(report: OffloadReport) -> Section:
    runs = (verdict.run for candidate in report.candidates for verdict in candidate.verdicts)
    found = [run.roofline for run in runs if run and run.roofline]
    blocks: list[Block] = [Gallery([roofline_chart(roofline) for roofline in found[:MOST_ROOFLINES]])]
    if len(found) > MOST_ROOFLINES:
        blocks.append(
            Remark(f"These are the first {MOST_ROOFLINES} of {len(found)}; `--format json` has all.")
        )
    return Section("Roofline", blocks)


def annotations(report: OffloadReport) -> Iterator[Placed]:
    for candidate in report.candidates:
        where, basis = (candidate.location.path, candidate.location.line), _host_basis(candidate)
        host = f"{'measured: ' * candidate.measured}host {duration(candidate.host_seconds)}"
        yield *where, LineNote(host, basis, f"{basis}; {candidate.why}")
        for verdict in candidate.verdicts:
            gain = f"{factor(verdict.speedup)} faster" if verdict.offload and verdict.speedup else "no"
            yield *where, LineNote(f"{verdict.target}: {gain}", "predicted", verdict.reason)
