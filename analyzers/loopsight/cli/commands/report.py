"""Show the whole estimate: time, loops, memory, channels and area.

Several files are one design, as they are for aoc.
"""

import argparse
import json
import sys

from loopsight.analysis import analyse
from loopsight.cli.main import complain
from loopsight.cli.options import add_settings_options, resolve_settings
from loopsight.output.assumptions import assumptions
from loopsight.output.pages.report import report_text
from loopsight.output.report_json import report_json
from loopsight.output.terminal import Terminal
from loopsight.output.text import to_text
from loopsight.source.files import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="The first one chooses the settings.")
    parser.add_argument("--format", choices=("text", "json", "html"), default="text")
    add_settings_options(parser)


def run(arguments: argparse.Namespace) -> int:
    resolved = resolve_settings(arguments, arguments.files[0])
    analysis = analyse(arguments.files, resolved.settings, must_bind=resolved.own_names)
    if not analysis.design.kernels:
        complain(f"no kernel was found in {', '.join(arguments.files)}")
    assumed = assumptions(analysis, resolved)
    if arguments.format == "html":
        from loopsight.output.html.pages import report_page

        sys.stdout.buffer.write(printable(report_page(analysis)).encode())
    elif arguments.format == "json":
        print(json.dumps(report_json(analysis, assumed), indent=2))
    else:
        print(to_text(report_text(analysis, assumed), Terminal.of(sys.stdout), analysis.design.sources.texts))
    return 0
