"""Show a run that the vendor's dynamic profiler measured, and what to conclude from it.

With the kernels' source, our predictions stand beside the measurements.
"""

import argparse
import json
import sys
from dataclasses import replace
from pathlib import Path

from loopsight.analysis import analyse
from loopsight.cli.options import add_settings_options, resolve_settings
from loopsight.output.pages.profile import profile_text
from loopsight.output.profile_json import profile_json
from loopsight.output.terminal import Terminal
from loopsight.output.text import to_text
from loopsight.source.files import printable
from loopsight.vendor.profile.read import read_profile
from loopsight.vendor.profile.study import study
from loopsight.vendor.profile.trace import chrome_trace


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("profile", metavar="PROFILE", help="profile.json, profile.mon, or their folder.")
    parser.add_argument(
        "files", nargs="*", metavar="FILE", help="The source that was compiled, as one design."
    )
    parser.add_argument(
        "--format",
        choices=("text", "json", "html", "trace"),
        default="text",
        help="trace is the timeline as a Chrome trace, for Perfetto.",
    )
    parser.add_argument("--all", action="store_true", help="In text, list every kernel, access and queue.")
    add_settings_options(parser)


def run(arguments: argparse.Namespace) -> int:
    profile = read_profile(Path(arguments.profile))
    if arguments.format == "trace":
        print(json.dumps(chrome_trace(profile)))
        return 0
    analysis = None
    if arguments.files:
        settings = resolve_settings(arguments, arguments.files[0]).settings
        analysis = analyse(arguments.files, replace(settings, clock=profile.clock or settings.clock))
    found = study(arguments.profile, profile, analysis)
    if arguments.format == "html":
        from loopsight.output.html.pages import profile_page

        sys.stdout.buffer.write(printable(profile_page(found)).encode())
    elif arguments.format == "json":
        print(json.dumps(profile_json(found), indent=2))
    else:
        print(to_text(profile_text(found, everything=arguments.all), Terminal.of(sys.stdout)))
    return 0
