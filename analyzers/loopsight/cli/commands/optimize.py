"""Restructure kernels into the fastest version that fits, and print each step with its gain.

It searches loop transformations, fixes and tuning together, and names all that the result assumes.
"""

import argparse
import json
import sys

from tqdm import tqdm

from loopsight.analysis import Analysis, Cache, analyse
from loopsight.cli.options import add_settings_options, resolve_settings
from loopsight.errors import RefusedInput
from loopsight.fixes.files import unified_diff, write_changes
from loopsight.fixes.fix import apply_edits
from loopsight.fixes.optimizing.result import Optimized
from loopsight.fixes.optimizing.search import optimize
from loopsight.fixes.trial import reanalyse
from loopsight.output.document import paragraph
from loopsight.output.optimized import optimized_blocks, optimized_json
from loopsight.output.report_json import SCHEMA_VERSION
from loopsight.output.terminal import Terminal
from loopsight.output.text import to_text


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("--kernel", metavar="NAME", help="Only this kernel.")
    parser.add_argument("--apply", action="store_true", help="Write the result into the file.")
    parser.add_argument("--diff", action="store_true", help="Print the changes that --apply would make.")
    parser.add_argument("--format", choices=("text", "json"), default="text")
    add_settings_options(parser)


def run(arguments: argparse.Namespace) -> int:
    analysis = analyse([arguments.file], resolve_settings(arguments, arguments.file).settings)
    before, stream = analysis.design.sources.texts, sys.stderr if arguments.diff else sys.stdout
    names = [arguments.kernel] if arguments.kernel else [kernel.name for kernel in analysis.design.kernels]
    if not names:
        raise RefusedInput(f"{arguments.file} has no kernels")
    unread = [each.name for each in analysis.design.kernels if each.name in names and not each.complete]
    for name in unread if len(unread) < len(names) else ():
        print(
            f"{name} is left as it is, as part of it could not be read; see `loopsight check`",
            file=sys.stderr,
        )
        names.remove(name)
    results = []
    for name in names:
        results.append(result := _search(analysis, name))
        # The next kernel has only the room that this one leaves.
        texts = apply_edits(analysis.design.sources.texts, result.route.edits)
        analysis = reanalyse(analysis, texts, analysis.settings, Cache(), lambda: None)
    if arguments.format == "json":
        document = {"schema": SCHEMA_VERSION, "kernels": list(map(optimized_json, results))}
        print(json.dumps(document, indent=2), file=stream)
    else:
        blocks = [block for each in results for block in optimized_blocks(each)]
        if any(each.route.edits for each in results) and not (arguments.apply or arguments.diff):
            blocks.append(paragraph("`--diff` shows the changes, and `--apply` writes them."))
        print(to_text(blocks, Terminal.of(stream)), file=stream)
    if arguments.diff:
        sys.stdout.buffer.write(unified_diff(before, analysis.design.sources.texts))
    elif arguments.apply:
        write_changes(before, analysis.design.sources.texts)
    return 0


def _search(analysis: Analysis, name: str) -> Optimized:
    with tqdm(
        desc=name, bar_format="{desc}: {n} versions, {elapsed}", delay=0.5, leave=False, disable=None
    ) as bar:

        def on_estimate() -> None:
            bar.update()

        return optimize(analysis, name, on_estimate=on_estimate)
