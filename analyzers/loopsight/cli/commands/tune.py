"""Find the unroll factors, SIMD width and compute units that are fastest and still fit.

It shows, for each kernel, the choices that no other beats in both time and area.
"""

import argparse
import json
import sys
from collections.abc import Iterator

from tqdm import tqdm

from loopsight.analysis import Analysis, Cache, analyse
from loopsight.cli.options import add_settings_options, resolve_settings
from loopsight.cores import available_cores
from loopsight.errors import RefusedInput
from loopsight.fixes.files import unified_diff, write_changes
from loopsight.fixes.fix import Fix, Refusal, apply_edits
from loopsight.fixes.trial import reanalyse
from loopsight.fixes.tuning.apply import fix_of
from loopsight.fixes.tuning.points import Point
from loopsight.fixes.tuning.search import Tuning, tune
from loopsight.output.report_json import SCHEMA_VERSION
from loopsight.output.terminal import Terminal
from loopsight.source.figures import count, duration, factor, listing, number, percent
from loopsight.targets.resources import RESOURCES

_NOT_CURED_BY_FACTORS = {"missing-restrict", "data-dependency", "memory-dependency", "pointer-in-struct"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("--kernel", metavar="NAME", help="Only this kernel.")
    parser.add_argument(
        "--vary",
        action="append",
        default=[],
        type=_values,
        metavar="MACRO=A,B,C",
        help="Also try these values of a macro. May be repeated.",
    )
    parser.add_argument("--apply", action="store_true", help="Write the best choice into the file.")
    parser.add_argument("--diff", action="store_true", help="Print the changes that --apply would make.")
    parser.add_argument("--choice", type=int, metavar="N", help="Take this row of the table, not the best.")
    parser.add_argument("--format", choices=("text", "json"), default="text")
    add_settings_options(parser)


def _values(word: str) -> tuple[str, list[str]]:
    name, _, values = word.partition("=")
    if not name.isidentifier() or not all(values.split(",")):
        raise argparse.ArgumentTypeError(f"'{word}' is not of the form VEC=4,8,16")
    return name, values.split(",")


def run(arguments: argparse.Namespace) -> int:
    analysis = analyse([arguments.file], resolve_settings(arguments, arguments.file).settings)
    before, stream = analysis.design.sources.texts, sys.stderr if arguments.diff else sys.stdout
    results = []
    for name in _kernels(analysis, arguments):
        tuning = _search(analysis, name, dict(arguments.vary))
        fix = _chosen(analysis, tuning, arguments.choice) if arguments.apply or arguments.diff else None
        if arguments.format == "text":
            print(*_text(name, tuning, fix, Terminal.of(stream)), "", sep="\n", file=stream)
        results.append(_json(name, tuning, fix))
        if fix:
            # The next kernel has only the room that this one leaves.
            texts = apply_edits(analysis.design.sources.texts, fix.edits)
            analysis = reanalyse(analysis, texts, analysis.settings, Cache(), lambda: None)
    if arguments.format == "json":
        print(json.dumps({"schema": SCHEMA_VERSION, "kernels": results}, indent=2), file=stream)
    if arguments.diff:
        sys.stdout.buffer.write(unified_diff(before, analysis.design.sources.texts))
    else:
        write_changes(before, analysis.design.sources.texts)
    return 0


def _kernels(analysis: Analysis, arguments: argparse.Namespace) -> list[str]:
    names = [arguments.kernel] if arguments.kernel else [kernel.name for kernel in analysis.design.kernels]
    if not names:
        raise RefusedInput(f"{arguments.file} has no kernels")
    if len(names) > 1 and (arguments.choice is not None or arguments.vary):
        raise RefusedInput(f"--choice and --vary need --kernel, with one of {listing(names, 'or')}")
    return names


def _search(analysis: Analysis, name: str, macros: dict[str, list[str]]) -> Tuning:
    shape = "{desc}: {percentage:3.0f}% {bar} {elapsed}"
    tqdm.monitor_interval = 0  # With no second thread, the workers can start as copies of this process.
    with tqdm(desc=name, total=1, bar_format=shape, delay=0.5, leave=False, disable=None) as bar:

        def progress(done: int, total: int) -> None:
            bar.total = total
            bar.update(done - bar.n)

        return tune(analysis, name, macros=macros, progress=progress, cores=available_cores())


def _chosen(analysis: Analysis, tuning: Tuning, row: int | None) -> Fix | None:
    if row is not None and not 1 <= row <= len(tuning.front):
        raise RefusedInput(f"there is no choice {row}; the table has {count(len(tuning.front), 'row')}")
    point = tuning.front[row - 1] if row else tuning.best
    if point is None or not point.changes:
        return None
    fix = fix_of(analysis, point)
    if isinstance(fix, Refusal):
        raise RefusedInput(f"cannot use {point.label}: {fix.reason}")
    return fix


def _text(name: str, tuning: Tuning, fix: Fix | None, terminal: Terminal) -> Iterator[str]:
    yield (
        terminal.paint(f"kernel {name}", "bold")
        + f": {count(tuning.covered, 'choice')} of factors, {tuning.tried} of them estimated in full"
    )
    is_timed = tuning.current.evaluator.is_bound

    def row(mark: str, point: Point) -> list[str]:
        area = (number(getattr(point.area, resource)) for resource in ("alut", "ram", "dsp"))
        time = duration(point.seconds) if is_timed else ""
        return [mark, time, factor(point.speedup), *area, percent(point.share), point.label]

    rows = [["", "time", "speed", "ALUT", "RAM", "DSP", "device", "choice"]]
    if all(point.changes for point in tuning.front):
        rows.append(row("now", tuning.current))
    for at, point in enumerate(tuning.front, 1):
        mark = "best " if point is tuning.best else "" if point.changes else "now "
        rows.append(row(f"{mark}{at}", point))
    yield from terminal.table(rows, right=range(7))
    if not is_timed:
        yield from terminal.paragraph(
            "  assumed: ", "large sizes; give them with --param or --global-size to see times"
        )
    held = {
        each.code
        for each in tuning.current.evaluator.analysis.findings
        if each.kernel == name and each.severity == "warning"
    }
    if held := held & _NOT_CURED_BY_FACTORS:
        yield from terminal.paragraph(
            "  note: ", f"tuning seldom cures {listing(sorted(held))}; `loopsight fix` may gain more"
        )
    if fix:
        yield from terminal.paragraph("  chosen: ", f"{fix.action}: {fix.effect}")
        yield from terminal.paragraph("  assumes: ", fix.assumption, "warning") if fix.assumption else ()
        yield from terminal.paragraph("  the host must: ", fix.host, "warning") if fix.host else ()
    elif not tuning.front:
        yield "  No choice fits; `loopsight check` names what takes the room."
    else:
        yield "  --apply writes the best choice." if tuning.best else "  Nothing beats the kernel as it is."


def _json(name: str, tuning: Tuning, fix: Fix | None) -> dict[str, object]:
    def entry(point: Point) -> dict[str, object]:
        return {
            "changes": point.changes,
            "seconds": point.seconds if point.evaluator.is_bound else None,
            "speedup": point.speedup,
            "area": {key: round(getattr(point.area, key)) for key in RESOURCES},
            "share": point.share,
            "fits": None if point.evaluator.target.board.stands_in_for else point.fits,
        }

    return {
        "name": name,
        "points": tuning.covered,
        "estimated": tuning.tried,
        "current": entry(tuning.current),
        "front": list(map(entry, tuning.front)),
        "best": entry(tuning.best) if tuning.best else None,
        "chosen": {"title": fix.title, "host": fix.host} if fix else None,
    }
