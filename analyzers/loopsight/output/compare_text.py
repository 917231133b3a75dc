"""A comparison in a terminal: the disagreements, the agreements, the fitted results, and the count."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice

from loopsight.output.assumptions import Assumption, sentence
from loopsight.output.terminal import Terminal
from loopsight.vendor.compare import SUBJECTS, ComparedRow, Comparison

_PLURALS = {"kernel": "kernels", "loop": "loops", "access": "load-store units", "memory": "on-chip memories"}
_PLURALS |= {"area": "area figures", "fitted": "clocks"}
_GROUPS = (
    (False, "Disagree", "warning"),
    (True, "Agree", "bold"),
    (None, "After place and route (our figures count all that the board reserves, used or not)", "bold"),
)


def compare_text(
    comparison: Comparison, rows: Sequence[ComparedRow], assumed: Sequence[Assumption], terminal: Terminal
) -> str:
    report = comparison.report
    facts = (
        [report.build.compiler, report.build.family, report.build.board] if report.kernels else ["Quartus"]
    )
    heading = terminal.paragraph("report: ", ", ".join(filter(None, facts)))
    heading += terminal.paragraph("assumed: ", sentence(assumed), "faint") if assumed else []
    heading += [line for note in comparison.notes for line in terminal.paragraph("note: ", note, "info")]
    blocks = [heading]
    for verdict, title, style in _GROUPS:
        if group := [row for row in rows if row.agrees is verdict]:
            blocks.append([terminal.paint(title, style), *_by_kernel(group, terminal)])
    tallies = {_PLURALS[subject]: comparison.tally(subject) for subject in SUBJECTS}
    if parts := [f"{agree:,} of {judged:,} {name}" for name, (agree, judged) in tallies.items() if judged]:
        blocks.append(terminal.paragraph("agreed: ", ", ".join(parts)))
    return "\n\n".join("\n".join(block) for block in blocks)


def _by_kernel(rows: Sequence[ComparedRow], terminal: Terminal) -> Iterator[str]:
    """One table, so that columns line up, with each kernel's name above its rows."""
    groups = defaultdict(list)
    for row in rows:
        groups[row.kernel].append(row)
    homes = {kernel: group[0].place.file for kernel, group in groups.items()}
    cells = [_cells(row, homes[kernel]) for kernel, group in groups.items() for row in group]
    lines = iter(terminal.table([("", "", "vendor", "loopsight"), *cells], indent="    "))
    yield next(lines)
    for kernel, group in groups.items():
        name = f"{kernel} in {homes[kernel]}" if homes[kernel] else kernel
        yield terminal.paint(f"  {name or 'whole design'}", "bold")
        yield from islice(lines, len(group))


def _cells(row: ComparedRow, home: str) -> tuple[str, ...]:
    what = f"{row.what} x{row.count:,}" if row.count > 1 else row.what
    absent = "" if row.agrees is None else "none"
    return (row.place.short(home), what, *(side.text if side else absent for side in (row.vendor, row.ours)))
