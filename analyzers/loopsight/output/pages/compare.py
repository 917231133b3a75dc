"""A comparison with the vendor's report: disagreements, agreements, the fitted results, and the count."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from loopsight.output.assumptions import Assumption
from loopsight.output.document import Block, Row, Section, assumed, paragraph, table
from loopsight.vendor.compare import SUBJECTS, ComparedRow, Comparison

_PLURALS = {"kernel": "kernels", "loop": "loops", "access": "LSUs", "memory": "on-chip memories"}
_PLURALS |= {"area": "area figures", "fitted": "clocks"}
_GROUPS = {
    False: "Disagree",
    True: "Agree",
    None: "After place and route (our figures count all that the board reserves, used or not)",
}


def compare_text(
    comparison: Comparison, rows: Sequence[ComparedRow], given: Sequence[Assumption]
) -> Iterator[Block]:
    build = comparison.report.build
    facts = [build.compiler, build.family, build.board] if comparison.report.kernels else ["Quartus"]
    yield paragraph(", ".join(filter(None, facts)), label="report")
    yield assumed(map(str, given))
    yield from (paragraph(note, label="note", tone="info") for note in comparison.notes)
    for verdict, title in _GROUPS.items():
        kernels = defaultdict(list)
        for row in (each for each in rows if each.agrees is verdict):
            kernels[row.kernel].append(row)
        yield Section(title, [_kernel(name, group) for name, group in kernels.items()])
    tallies = {_PLURALS[subject]: comparison.tally(subject) for subject in SUBJECTS}
    if parts := [f"{agree:,} of {judged:,} {name}" for name, (agree, judged) in tallies.items() if judged]:
        yield paragraph(", ".join(parts), label="agreed")


def _kernel(name: str | None, rows: Sequence[ComparedRow]) -> Section:
    def cells(row: ComparedRow) -> Row:
        what = f"{row.what} x{row.count:,}" if row.count > 1 else row.what
        absent = "" if row.agrees is None else "none"
        return Row(
            (row.place.short(home), what, *(side.text if side else absent for side in (row.vendor, row.ours)))
        )

    home = rows[0].place.file
    title = f"{name} in {home}" if home else name or "whole design"
    return Section(title, [table(("", "", "vendor", "loopsight"), map(cells, rows))])
