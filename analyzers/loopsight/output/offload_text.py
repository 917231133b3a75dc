"""The offload estimate in a terminal: the outcome, each nest that gains, and why the others do not."""

from collections.abc import Iterable, Iterator

from loopsight.offload.results import Candidate, MachineRun, OffloadReport, ProgramGain, Roofline, Verdict
from loopsight.output.assumptions import shown_path
from loopsight.output.terminal import Terminal
from loopsight.source import figures


def offload_text(report: OffloadReport, terminal: Terminal, *, everything: bool = False) -> str:
    """Nests that stay on the host get their reasons alone, unless `everything` is asked for."""
    blocks = [
        [line for gain in report.programs for line in terminal.paragraph("", _gain(gain, report), indent=2)]
    ]
    staying: list[str] = []
    for candidate in report.candidates:
        if everything or candidate.is_kernel or candidate.verdicts[0].offload:
            blocks += _in_full(candidate, report, terminal)
        else:
            staying += _in_short(candidate, terminal)
    blocks.append([terminal.paint("Not worth offloading", "bold"), *staying] if staying else [])
    blocks.append(
        [
            line
            for gap in report.gaps
            for line in terminal.paragraph(
                f"{shown_path(gap.location.path)}:{gap.location.line} incomplete: ", gap.message, "info", 2
            )
        ]
    )
    closing = (
        "All figures are predicted, unless marked as measured."
        if report.candidates
        else "No loops were found."
    )
    return "\n\n".join("\n".join(block) for block in (*blocks, [closing]) if block)


def candidate_summary(candidate: Candidate) -> str:
    start = (
        f"The nest at line {candidate.location.line} takes the host {_host_time(candidate)}; {candidate.why}."
    )
    verdicts = (
        f"{each.target}: {'offload' if each.offload else 'no'}, {each.reason}." for each in candidate.verdicts
    )
    return " ".join((start, *verdicts))


def roofline_lines(roofline: Roofline) -> list[str]:
    return [_position(roofline), *roofline.advice]


def _position(roofline: Roofline) -> str:
    unit = roofline.unit
    roofs = [
        f"{figures.percent(roofline.rate / roof.rate)} of {roof.name}" for roof in roofline.compute_roofs
    ]
    points = [
        f"{point.level} {figures.number(point.intensity)} {unit}/B, {figures.percent(point.share)} of roof"
        for point in roofline.points
    ]
    return "; ".join([f"{figures.rate(roofline.rate, unit + '/s')} ({', '.join(roofs)})", *points]) + "."


def _gain(gain: ProgramGain, report: OffloadReport) -> str:
    if not gain.nests:
        return f"{gain.target}: no nest is worth offloading."
    nests, speedup = figures.count(gain.nests, "nest"), figures.factor(gain.speedup)
    outcome = f"{gain.target}: offloading {nests} makes the program {speedup} faster"
    if not report.sized:
        return f"{outcome}, at the assumed sizes."
    before, after = figures.duration(gain.host_seconds), figures.duration(gain.seconds)
    return f"{outcome}, from {before} on the {report.host} to {after}."


def _label(candidate: Candidate) -> str:
    where = f"{shown_path(candidate.location.path)}:{candidate.location.line}"
    return f"{where} {'kernel' if candidate.is_kernel else 'in'} {candidate.function}"


def _host_time(candidate: Candidate) -> str:
    mark = " (measured)" if candidate.measured else "" if candidate.sized else " (assumed size)"
    return figures.duration(candidate.host_seconds) + mark


def _in_short(candidate: Candidate, terminal: Terminal) -> Iterator[str]:
    yield from terminal.paragraph("  ", f"{_label(candidate)}, {_host_time(candidate)}", indent=4)
    targets: dict[str, list[str]] = {}
    for verdict in candidate.verdicts:
        targets.setdefault(verdict.reason, []).append(verdict.target)
    for reason, names in targets.items():
        yield from terminal.paragraph(f"    {', '.join(names)}: ", reason, "faint", 6)


def _in_full(candidate: Candidate, report: OffloadReport, terminal: Terminal) -> Iterator[list[str]]:
    operations = [(candidate.float_operations, "FLOP"), (candidate.integer_operations, "op")]
    work = [
        figures.rate(count, unit) + " on integers" * (unit == "op") for count, unit in operations if count
    ]
    runs = [f"in {figures.count(candidate.executions, 'run')}"] if candidate.executions >= 1.5 else []
    facts = "; ".join(filter(None, (candidate.why, " ".join([figures.listing(work), *runs]))))
    heading = terminal.paragraph(f"{_label(candidate)}: ", facts, indent=2)
    if candidate.assumptions:
        heading += terminal.paragraph("  assumed: ", "; ".join(candidate.assumptions), "faint")
    host = candidate.host
    rows = [("on", "time", "speed-up", "traffic"), (report.host, _host_time(candidate), "", _traffic(host))]
    rows += [
        (each.target, figures.duration(each.run.seconds), figures.factor(each.speedup), _traffic(each.run))
        for each in candidate.verdicts
        if each.run and each.speedup is not None
    ]
    yield heading + terminal.table(rows, right={1, 2})
    for verdict in candidate.verdicts:
        yield list(_verdict(verdict, terminal))


def _traffic(run: MachineRun) -> str:
    return ", ".join(f"{level} {figures.size(total)}" for level, total in run.traffic if total)


def _verdict(verdict: Verdict, terminal: Terminal) -> Iterable[str]:
    label = f"  {'offload to' if verdict.offload else 'not for'} {verdict.target}: "
    yield from terminal.paragraph(label, verdict.reason, "info" if verdict.offload else "faint", 4)
    if verdict.run and verdict.run.roofline:
        position, *advice = roofline_lines(verdict.run.roofline)
        yield from terminal.paragraph("    roofline: ", position, "faint", 6)
        yield from terminal.paragraph("    advice: ", " ".join(advice), "faint", 6)
