"""Estimate which C or C++ loops gain on an accelerator, and place kernels on a roofline."""

import argparse
import json
import math
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import get_args

from tqdm import tqdm

from loopsight.cli.options import add_settings_options, resolve_settings
from loopsight.errors import RefusedInput
from loopsight.fixes.files import unified_diff, write_changes
from loopsight.fixes.fix import apply_edits
from loopsight.offload.actions import Rewrite, offload_at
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
        help=f"An accelerator: {', '.join(built_in('target'))}, another family of FPGAs or a machine file."
        " Default: the GPU, and the FPGA of --board.",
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
    rewrite = parser.add_mutually_exclusive_group()
    rewrite.add_argument(
        "--port",
        type=int,
        metavar="LINE",
        help="Rewrite the nest or region at LINE in SYCL, for its best target.",
    )
    rewrite.add_argument(
        "--block",
        type=int,
        metavar="LINE",
        help="Rewrite the nest or SYCL kernel at LINE with the cache blocking that its GPU roofline advises.",
    )
    parser.add_argument(
        "--diff", action="store_true", help="With --port or --block, print the change instead of making it."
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
    for rewrite in get_args(Rewrite):
        if (line := getattr(arguments, rewrite)) is not None:
            return _rewrite(arguments.file, line, rewrite, settings, options, preview=arguments.diff)
    if arguments.diff:
        raise RefusedInput("--diff needs --port LINE or --block LINE")
    with _progress() as on_estimate:
        report = advise_offload(arguments.file, settings, options=options, on_estimate=on_estimate)
    if arguments.format == "html":
        from loopsight.output.html.pages import offload_page

        sys.stdout.buffer.write(printable(offload_page(report)).encode())
    elif arguments.format == "json":
        print(json.dumps(offload_json(report), indent=2))
    else:
        print(to_text(offload_text(report, everything=arguments.all), Terminal.of(sys.stdout)))
    return 0


@contextmanager
def _progress() -> Iterator[Callable[[], None]]:
    with tqdm(bar_format="optimizing: {n} versions, {elapsed}", delay=0.5, leave=False, disable=None) as bar:

        def on_estimate() -> None:
            bar.update()

        yield on_estimate


def _rewrite(
    path: str, line: int, rewrite: Rewrite, settings: Settings, options: OffloadOptions, *, preview: bool
) -> int:
    read = cache(read_file)  # The edits must meet the very text that was analysed.
    with _progress() as on_estimate:
        offer = offload_at(path, line, settings, read, options, rewrites=[rewrite], on_estimate=on_estimate)
    if offer is None:
        raise RefusedInput(f"{path}:{line} is not in a host loop" + " or a kernel" * (rewrite == "block"))
    if not offer.ports:
        what = f"{'kernel' if offer.candidate.is_kernel else 'nest'} at line {offer.candidate.location.line}"
        raise RefusedInput(f"the {what} cannot be {rewrite}ed: {offer.refusal}")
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
