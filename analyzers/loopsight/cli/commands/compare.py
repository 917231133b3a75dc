"""Show our estimate beside a report of the vendor's compiler, disagreements first.

The source that the report embeds is analysed with the flags that it records. Options override them.
"""

import argparse
import json
import sys
from dataclasses import replace
from pathlib import Path

from loopsight.analysis import Analysis, analyse
from loopsight.cli.options import add_settings_options, resolve_settings
from loopsight.output.assumptions import Assumption, assumptions
from loopsight.output.compare_json import compare_json
from loopsight.output.pages.compare import compare_text
from loopsight.output.terminal import Terminal
from loopsight.output.text import to_text
from loopsight.settings.layers import combine
from loopsight.settings.resolve import Resolved
from loopsight.vendor.compare import compare
from loopsight.vendor.embedded import EmbeddedFiles, recorded_settings
from loopsight.vendor.report.model import Report
from loopsight.vendor.report.read import read_report


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "report",
        metavar="REPORT",
        help="A project or reports folder, report.html, an .aoco of 16.1, or acl_quartus_report.txt.",
    )
    parser.add_argument(
        "files", nargs="*", metavar="FILE", help="Source to analyse instead of the embedded one."
    )
    parser.add_argument("--format", choices=("text", "json"), default="text")
    parser.add_argument("--disagreements", action="store_true", help="Leave out the rows that agree.")
    add_settings_options(parser)


def run(arguments: argparse.Namespace) -> int:
    report = read_report(Path(arguments.report))
    resolved = _with_recorded(resolve_settings(arguments, [*arguments.files, arguments.report][0]), report)
    analysis = _analyse(arguments.files, report, resolved)
    assumed: list[Assumption] = assumptions(analysis, resolved) if analysis else []
    comparison = compare(report, analysis)
    shown = [row for row in comparison.rows if row.agrees is False or not arguments.disagreements]
    if arguments.format == "json":
        print(json.dumps(compare_json(comparison, shown, assumed), indent=2))
    else:
        print(to_text(compare_text(comparison, shown, assumed), Terminal.of(sys.stdout)))
    return 0


def _with_recorded(resolved: Resolved, report: Report) -> Resolved:
    """The project's settings count only where the report has no command line of its own."""
    options = [entry for entry in resolved.entries if entry.origin == "the command line"]
    project = [] if report.build.command else [entry for entry in resolved.entries if entry not in options]
    entries = (*project, *recorded_settings(report), *options)
    return replace(resolved, settings=combine(entries), entries=entries)


def _analyse(files: list[str], report: Report, resolved: Resolved) -> Analysis | None:
    settings, embedded = resolved.settings, EmbeddedFiles(report)
    if files:
        return analyse(files, settings)
    if not embedded.inputs:
        return None
    read = embedded.reader(settings.include_dirs)
    return analyse(
        embedded.inputs, replace(settings, include_dirs=embedded.folders + settings.include_dirs), read
    )
