"""A comparison in a terminal: the disagreements, the agreements, the fitted results, and the count."""

from collections.abc import Iterator, Sequence

from loopsight.output.assumptions import Assumption, sentence
from loopsight.output.terminal import Terminal
from loopsight.vendor.compare import SUBJECTS, Comparison, Row

_PLURALS = {"kernel": "kernels", "loop": "loops", "access": "load-store units", "memory": "on-chip memories"}
_PLURALS |= {"area": "area figures", "fitted": "clocks"}
_GROUPS = (
    (False, "Disagree", "warning"),
    (True, "Agree", "bold"),
    (None, "After place and route, which estimates only approximate", "bold"),
)


def compare_text(
    comparison: Comparison, rows: Sequence[Row], assumed: Sequence[Assumption], terminal: Terminal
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
            table = [("kernel", "where", "what", "vendor", "loopsight"), *_cells(group)]
            blocks.append([terminal.paint(title, style), *terminal.table(table)])
    tallies = {_PLURALS[subject]: comparison.tally(subject) for subject in SUBJECTS}
    if parts := [f"{agree:,} of {judged:,} {name}" for name, (agree, judged) in tallies.items() if judged]:
        blocks.append(terminal.paragraph("agreed: ", ", ".join(parts)))
    return "\n\n".join("\n".join(block) for block in blocks)


def _cells(rows: Sequence[Row]) -> Iterator[tuple[str, ...]]:
    files = {row.place.file for row in rows if row.place.line}
    home = files.pop() if len(files) == 1 else None
    for row in rows:
        what = f"{row.what} x{row.count:,}" if row.count > 1 else row.what
        absent = "" if row.agrees is None else "none"
        sides = (side.text if side else absent for side in (row.vendor, row.ours))
        yield (row.kernel or "(design)", row.place.short(home), what, *sides)
