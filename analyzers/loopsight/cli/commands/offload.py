"""Estimate which C or C++ loops gain on an accelerator, and place kernels on a roofline."""

import argparse
import json
import math
import sys
from functools import cache

from loopsight.cli.options import add_settings_options, resolve_settings
from loopsight.errors import RefusedInput
from loopsight.fixes.files import unified_diff, write_changes
from loopsight.fixes.fix import apply_edits
from loopsight.offload.actions import offload_at
from loopsight.offload.advise import OffloadOptions, advise_offload
from loopsight.offload.machines import built_in
from loopsight.output.offload_json import offload_json
from loopsight.output.pages.offload import offload_text
from loopsight.output.terminal import Terminal
from loopsight.output.text import to_text
from loopsight.settings.schema import Settings
from loopsight.source.files import printable, read_file


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("--format", choices=("text", "json", "html"), default="text")
    parser.add_argument(
        "--target",
        action="append",
        metavar="NAME|FILE",
        help=f"An accelerator: {', '.join(built_in('target'))} or a machine file. Default: all.",
    )
    parser.add_argument(
        "--host",
        default=OffloadOptions().host,
        metavar="NAME|FILE",
        help="The processor that runs the loops now, or a machine file. Default: %(default)s.",
    )
    parser.add_argument(
        "--host-seconds",
        action="append",
        type=_measurement,
        metavar="[LINE=]SECONDS",
        help="The measured time of the nest at LINE, or else of the longest nest.",
    )
    parser.add_argument(
        "--program-seconds", type=_seconds, metavar="SECONDS", help="The measured time of the whole program."
    )
    parser.add_argument("--all", action="store_true", help="Show the figures of nests that do not gain, too.")
    parser.add_argument(
        "--port",
        type=int,
        metavar="LINE",
        help="Rewrite the nest at LINE as a SYCL kernel, for its best target.",
    )
    parser.add_argument(
        "--diff", action="store_true", help="With --port, print the change instead of making it."
    )
    add_settings_options(parser, but="--host")


def _seconds(text: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 1e-9 <= seconds <= 1e12:
        raise argparse.ArgumentTypeError(f"'{text}' is not a number of seconds above zero")
    return seconds


def _measurement(text: str) -> tuple[int | None, float]:
    line, separator, seconds = text.rpartition("=")
    if separator and not line.isdecimal():
        raise argparse.ArgumentTypeError(f"'{line}' is not a line number")
    return int(line) if line else None, _seconds(seconds)


def run(arguments: argparse.Namespace) -> int:
    settings = resolve_settings(arguments, arguments.file).settings
    options = OffloadOptions(
        arguments.host,
        tuple(arguments.target or ()),
        tuple(arguments.host_seconds or ()),
        arguments.program_seconds,
    )
    if arguments.port is not None:
        return _port(arguments.file, arguments.port, settings, options, preview=arguments.diff)
    if arguments.diff:
        raise RefusedInput("--diff needs --port LINE")
    report = advise_offload(arguments.file, settings, options=options)
    if arguments.format == "html":
        from loopsight.output.html.pages import offload_page

        sys.stdout.buffer.write(printable(offload_page(report)).encode())
    elif arguments.format == "json":
        print(json.dumps(offload_json(report), indent=2))
    else:
        print(to_text(offload_text(report, everything=arguments.all), Terminal.of(sys.stdout)))
    return 0


def _port(path: str, line: int, settings: Settings, options: OffloadOptions, *, preview: bool) -> int:
    read = cache(read_file)  # The edits must meet the very text that was analysed.
    offer = offload_at(path, line, settings, read, options)
    if offer is None:
        raise RefusedInput(f"{path}:{line} is not in a host loop")
    if not offer.ports:
        raise RefusedInput(
            f"the nest at line {offer.candidate.location.line} cannot be ported: {offer.refusal}"
        )
    port, before = offer.ports[0], {path: read(path)}
    after = apply_edits(before, port.edits)
    if preview:
        sys.stdout.buffer.write(unified_diff(before, after))
        sys.stdout.flush()
    else:
        write_changes(before, after)
    stream = sys.stderr if preview else sys.stdout
    lines = Terminal.of(stream).paragraph("", " ".join((f"{port.title}.", *port.notes)), indent=2)
    print(*lines, sep="\n", file=stream)
    return 0
