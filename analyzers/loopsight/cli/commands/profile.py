"""Show a run that the vendor's dynamic profiler or `perf` measured, and what to conclude from it.

With the kernels' source, our predictions stand beside the measurements.
"""

import argparse
import json
import sys
from dataclasses import replace
from pathlib import Path

from loopsight.analysis import analyse
from loopsight.cli.options import add_settings_options, resolve_settings
from loopsight.errors import RefusedInput
from loopsight.output.pages.profile import profile_text
from loopsight.output.profile_json import profile_json
from loopsight.output.terminal import Terminal
from loopsight.output.text import to_text
from loopsight.source.figures import listing
from loopsight.source.files import printable
from loopsight.vendor.profile.cpu.study import study_host
from loopsight.vendor.profile.read import is_profile, is_recording, read_profile, read_recording
from loopsight.vendor.profile.run import MeasuredRun
from loopsight.vendor.profile.study import study
from loopsight.vendor.profile.trace import chrome_trace


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "profile",
        metavar="PROFILE",
        help="profile.json, profile.mon, their folder, or what `perf script` printed.",
    )
    parser.add_argument(
        "files",
        nargs="*",
        metavar="FILE",
        help="The profile of the run's other side, and the source that was compiled, as one design.",
    )
    parser.add_argument(
        "--format",
        choices=("text", "json", "html", "trace"),
        default="text",
        help="trace is the timeline as a Chrome trace, for Perfetto.",
    )
    parser.add_argument(
        "--all", action="store_true", help="In text, list every kernel, access, queue and function."
    )
    add_settings_options(parser)


def _sorted_out(first: str, others: list[str]) -> tuple[str | None, str | None, list[str]]:
    """The device's profile, the host's recording and the sources. The first file is never a source."""
    named = [first, *others]
    recordings = [name for name in named if is_recording(Path(name))]
    profiles = [
        name for name in named if name not in recordings and (name == first or is_profile(Path(name)))
    ]
    if same := next((names for names in (recordings, profiles) if names[1:]), None):
        raise RefusedInput(f"{listing(same)} measure the same side of a run; give one of them")
    sources = [name for name in others if name not in recordings + profiles]
    return next(iter(profiles), None), next(iter(recordings), None), sources


def run(arguments: argparse.Namespace) -> int:
    path, recording, sources = _sorted_out(arguments.profile, arguments.files)
    profile = None if path is None else read_profile(Path(path))
    host = study_host(recording, read_recording(Path(recording)), profile) if recording else None
    if arguments.format == "trace":
        if host and host.misalignment:
            print(f"note: the trace has no CPU lane: {host.misalignment}", file=sys.stderr)
        print(json.dumps(chrome_trace(profile, host)))
        return 0
    analysis = None
    if sources:
        settings = resolve_settings(arguments, sources[0]).settings
        analysis = analyse(sources, replace(settings, clock=(profile and profile.clock) or settings.clock))
    found = MeasuredRun(study(path, profile, analysis) if path and profile else None, host, analysis)
    if arguments.format == "html":
        from loopsight.output.html.pages import profile_page

        sys.stdout.buffer.write(printable(profile_page(found)).encode())
    elif arguments.format == "json":
        print(json.dumps(profile_json(found), indent=2))
    else:
        print(to_text(profile_text(found, everything=arguments.all), Terminal.of(sys.stdout)))
    return 0
