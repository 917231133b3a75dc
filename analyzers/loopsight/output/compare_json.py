"""A comparison as JSON. Scripts rely on these fields: add to them, but never rename or remove one."""

from collections.abc import Sequence

from loopsight.output.assumptions import Assumption
from loopsight.output.report_json import SCHEMA_VERSION, Json
from loopsight.vendor.compare import SUBJECTS, ComparedRow, Comparison


def compare_json(comparison: Comparison, rows: Sequence[ComparedRow], assumed: Sequence[Assumption]) -> Json:
    build = comparison.report.build
    return {
        "schema": SCHEMA_VERSION,
        "report": {
            "compiler": build.release,
            "family": build.family,
            "board": build.board,
            "command": build.command,
        },
        "tally": {
            name: dict(zip(("agree", "compared"), comparison.tally(name), strict=True)) for name in SUBJECTS
        },
        "rows": [_row(row) for row in rows],
        "notes": list(comparison.notes),
        "assumptions": [assumption._asdict() for assumption in assumed],
    }


def _row(row: ComparedRow) -> Json:
    return {
        "subject": row.subject,
        "kernel": row.kernel,
        "what": row.what,
        "file": row.place.file or None,
        "line": row.place.line or None,
        "count": row.count,
        "agrees": row.agrees,
        "vendor": row.vendor and row.vendor.figures,
        "loopsight": row.ours and row.ours.figures,
    }
