"""Which loop nests gain on an accelerator, and why the others do not."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from loopsight.offload.results import Candidate, MachineRun, OffloadReport, ProgramGain, Verdict
from loopsight.output.assumptions import shown_path
from loopsight.output.document import (
    Bar,
    Basis,
    Block,
    Card,
    Cards,
    Chart,
    Gallery,
    LineNote,
    Row,
    Section,
    Strong,
    Table,
    Tile,
    Tiles,
    Timeline,
    assumed,
    paragraph,
    table,
)
from loopsight.output.pages.estimate import roofline_position, rooflines
from loopsight.output.pages.source import Placed, source
from loopsight.output.wording import link, sentence
from loopsight.source.figures import count, duration, factor, listing, rate, size

if TYPE_CHECKING:
    from loopsight.offload.actions import LoopOffer

_MOST_TIMED = 4
_NO_LOOPS = "No loops were found."


def offload_text(report: OffloadReport, *, everything: bool = False) -> Iterator[Block]:
    """Nests that stay on the host get their reasons alone, unless `everything` is asked for."""
    yield from (paragraph(f"{gain.target}: {_gain(gain, report)}.") for gain in report.programs)
    staying = []
    for candidate in report.candidates:
        if everything or candidate.is_kernel or _moves(candidate.verdicts[0]):
            yield _in_full(candidate, report)
        else:
            staying.append(_in_short(candidate))
    yield Section("Not worth offloading", staying)
    yield from _gaps(report)
    if not report.sized:
        yield paragraph("Some sizes were assumed. Give the real ones with `--param NAME=VALUE`.")
    yield paragraph(
        "All figures are predicted, unless marked as measured." if report.candidates else _NO_LOOPS
    )


def offload_sections(report: OffloadReport) -> list[Section]:
    candidates = report.candidates
    gains = sorted(report.programs, key=lambda gain: gain.seconds)
    summary = [Tiles([_tile(gain, report) for gain in gains]) if candidates else paragraph(_NO_LOOPS)]
    unsized = ["some trip counts, so their times are only examples"] * (not report.sized)
    basis = assumed([*unsized, *(text for candidate in candidates for text in candidate.assumptions)])
    runs = [verdict.run for candidate in candidates for verdict in candidate.verdicts if verdict.run]
    return [
        Section("Summary", [*summary, Cards(list(map(_card, candidates))), *_gaps(report), basis]),
        Section("Source", source(report.texts, _annotations(report))),
        Section("Loops", [_times(each, report.host, _label(each)) for each in candidates]),
        Section("Roofline", rooflines([run.roofline for run in runs if run.roofline])),
        Section("Timeline", [Gallery([_chart(each, report) for each in candidates[:_MOST_TIMED]])]),
    ]


def candidate_summary(candidate: Candidate) -> str:
    def gain(verdict: Verdict) -> str:
        return (
            f"about {factor(verdict.speedup)} faster"
            if verdict.offload and verdict.speedup
            else "not worth it"
        )

    verdicts = (f"{each.target}: {gain(each)}" for each in candidate.verdicts)
    return f"The host takes {_host_time(candidate)}; {'; '.join(verdicts)}."


def offer_blocks(offer: LoopOffer) -> list[Block]:
    """One nest in full, for an editor."""
    candidate = offer.candidate
    cards = [
        Card(
            f"offload to {each.target}" if each.offload else f"not for {each.target}",
            "good" if each.offload else "hint",
            each.reason,
            notes=tuple(
                (None, f"{label}: {text}") for label, text in _how(candidate, each) if label != "blocking"
            ),
        )
        for each in candidate.verdicts
    ]
    refusal = [paragraph(offer.refusal, label="no rewrite")] if offer.refusal else []
    return [
        paragraph(Strong(candidate_summary(candidate))),
        paragraph(sentence(candidate.why)),
        assumed(candidate.assumptions),
        *refusal,
        Cards(cards, "Verdicts"),
        _times(candidate, offer.host, "Times"),
        paragraph("No offload time has been checked on a board or a GPU."),
        *[paragraph("Choose a rewrite to see its changes. Nothing is changed until you apply them.")]
        * bool(offer.ports),
    ]


def _moves(verdict: Verdict) -> bool:
    return verdict.offload or verdict.moves_with is not None


def _gain(gain: ProgramGain, report: OffloadReport) -> str:
    if not gain.nests:
        return "no nest is worth offloading"
    outcome = f"offloading {count(gain.nests, 'nest')} makes the program {factor(gain.speedup)} faster"
    if not report.sized:
        return f"{outcome}, at the assumed sizes"
    return f"{outcome}, from {duration(gain.host_seconds)} on the {report.host} to {duration(gain.seconds)}"


def _tile(gain: ProgramGain, report: OffloadReport) -> Tile:
    value = f"{factor(gain.speedup)} faster" if gain.nests else "No gain"
    return Tile(f"Whole program on {gain.target}", value, _gain(gain, report))


def _gaps(report: OffloadReport) -> list[Block]:
    return [
        paragraph(link(gap.location), f": {gap.message}", label="incomplete", tone="info")
        for gap in report.gaps
    ]


def _label(candidate: Candidate) -> str:
    where = f"{shown_path(candidate.location.path)}:{candidate.location.line}"
    where += f"-{candidate.location.end_line}" if candidate.kind == "sequence" else ""
    return f"{where} {'kernel' if candidate.is_kernel else 'in'} {candidate.function}"


def _host_basis(candidate: Candidate) -> Basis:
    return "measured" if candidate.measured else "predicted"


def _host_time(candidate: Candidate) -> str:
    mark = " (measured)" if candidate.measured else "" if candidate.sized else " (assumed size)"
    return duration(candidate.host_seconds) + mark


def _in_short(candidate: Candidate) -> Section:
    targets = defaultdict(list)
    for verdict in candidate.verdicts:
        targets[verdict.reason].append(verdict.target)
    reasons = [paragraph(reason, label=", ".join(names), tone="faint") for reason, names in targets.items()]
    return Section(_label(candidate), reasons, _host_time(candidate))


def _in_full(candidate: Candidate, report: OffloadReport) -> Section:
    operations = [(candidate.float_operations, "FLOP"), (candidate.integer_operations, "op")]
    work = [rate(amount, unit) + " on integers" * (unit == "op") for amount, unit in operations if amount]
    runs = [f"in {count(candidate.executions, 'run')}"] if candidate.executions >= 1.5 else []
    blocks: list[Block] = [assumed(candidate.assumptions), _times(candidate, report.host)]
    for verdict in candidate.verdicts:
        roofline = verdict.run and verdict.run.roofline
        said = (
            [("roofline", roofline_position(roofline)), ("advice", " ".join(roofline.advice))]
            if roofline
            else []
        )
        details = [
            paragraph(text, label=label, tone="faint") for label, text in (*said, *_how(candidate, verdict))
        ]
        way = "offload to" if verdict.offload else "on" if verdict.moves_with else "not for"
        blocks.append(Section(f"{way} {verdict.target}", details, verdict.reason))
    return Section(
        _label(candidate), blocks, "; ".join(filter(None, (candidate.why, " ".join([listing(work), *runs]))))
    )


def _how(candidate: Candidate, verdict: Verdict) -> Iterator[tuple[str, str]]:
    """What was judged, and how to get it, each with a label."""
    line, blocked = candidate.location.line, verdict.blocked
    if verdict.kernels:
        lines = listing([str(each) for each in verdict.kernels])
        crossing = f"; {size(verdict.transfer_bytes)} cross PCIe in all" if verdict.transfer_bytes else ""
        yield "kernels", f"from line{'s' * (len(verdict.kernels) > 1)} {lines}{crossing}"
    if verdict.steps and not verdict.kernels:
        yield "version", "; ".join(each[0].lower() + each[1:] for each in verdict.steps)
    if isinstance(blocked, MachineRun):
        outcome = f"{duration(blocked.seconds)}, limited by {blocked.limiter}"
        yield "blocking", f"`--block {line}` writes the cache blocking: {outcome}"
    elif blocked:
        yield "blocking", f"no cache blocking is offered, as {blocked}"
    if verdict.refusal:
        yield "no port", verdict.refusal


def _times(candidate: Candidate, processor: str, title: str = "") -> Table:
    def traffic(run: MachineRun) -> str:
        return ", ".join(f"{level} {size(total)}" for level, total in run.traffic if total)

    host = (processor, _host_time(candidate), "", traffic(candidate.host))
    rows = [Row(host, "measured" if candidate.measured else None)]
    rows += [
        Row((each.target, duration(each.run.seconds), factor(each.speedup), traffic(each.run)))
        for each in candidate.verdicts
        if each.run and each.speedup is not None
    ]
    return table(("on", ">time", ">speed-up", "traffic"), rows, title)


def _card(candidate: Candidate) -> Card:
    best, *others = candidate.verdicts
    roofline = best.run.roofline if best.run and (_moves(best) or candidate.is_kernel) else None
    staying = "no gain over the host" if candidate.is_kernel else "keep on the host"
    staying = "moves with its region" if best.moves_with else staying
    differing = [f"{each.target}: {each.reason}" for each in others if each.reason != best.reason]
    how = [f"{label}: {text}" for label, text in _how(candidate, best)]
    for other in others:
        how += [f"{other.target}: {text}" for label, text in _how(candidate, other) if label == "blocking"]
    return Card(
        f"offload to {best.target}" if best.offload else staying,
        "good" if best.offload else "hint",
        f"{best.target}: {best.reason}" if differing else best.reason,
        " ".join(roofline.advice) if roofline else "",
        candidate.location,
        f"in {candidate.function}",
        tuple((None, text) for text in differing + [candidate.why, *how] * best.offload),
    )


def _chart(candidate: Candidate, report: OffloadReport) -> Chart:
    host, marked = ("host, measured", ", predicted") if candidate.measured else ("host", "")
    rows, bars = [report.host], [Bar(0, host, report.host, 0, candidate.host_seconds, _host_basis(candidate))]
    for verdict in candidate.verdicts:
        if run := verdict.run:
            row, overhead = len(rows), run.overhead_seconds
            bars.append(
                Bar(row, "kernel" + marked, f"limited by {run.limiter}", overhead, run.seconds - overhead)
            )
            bars.append(Bar(row, "transfers, launch" + marked, verdict.target, 0, overhead))
            rows.append(verdict.target)
    return Chart(_label(candidate), Timeline(rows, bars), basis=None if candidate.measured else "predicted")


def _annotations(report: OffloadReport) -> Iterator[Placed]:
    for candidate in report.candidates:
        where, basis = (candidate.location.path, candidate.location.line), _host_basis(candidate)
        host = f"{'measured: ' * candidate.measured}host {duration(candidate.host_seconds)}"
        yield *where, LineNote(host, basis, f"{basis}; {candidate.why}")
        for verdict in candidate.verdicts:
            gain = f"{factor(verdict.speedup)} faster" if verdict.offload and verdict.speedup else "no"
            gain = f"with line {verdict.moves_with}" if verdict.moves_with else gain
            yield *where, LineNote(f"{verdict.target}: {gain}", "predicted", verdict.reason)
