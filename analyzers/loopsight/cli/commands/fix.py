"""Apply the safe fixes to a file, in place.

Each fix is analysed again before it is applied, and is listed with its gain and price.
"""

import argparse
import sys
from collections.abc import Collection, Iterator

from loopsight.analysis import Analysis, analyse
from loopsight.cli.main import REFUSED, complain, describe_refusal
from loopsight.cli.options import add_settings_options, resolve_settings
from loopsight.errors import RefusedInput
from loopsight.fixes.files import unified_diff, write_changes
from loopsight.fixes.fix import Fix, Refusal, apply_edits, lines_of
from loopsight.fixes.fix_all import AppliedFixes, fix_all, fix_line
from loopsight.fixes.registry import all_rewrites
from loopsight.output.terminal import Terminal
from loopsight.rules.registry import all_rules
from loopsight.source.figures import count, listing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="Each is a design of its own.")
    parser.add_argument(
        "--unsafe",
        action="store_true",
        help="Also apply fixes that assume something, need the host to change, or edit an included file.",
    )
    parser.add_argument(
        "--select",
        action="append",
        default=[],
        metavar="CODE",
        help="Only the fixes for this finding, or by this rewrite. May be repeated.",
    )
    parser.add_argument(
        "--line",
        type=int,
        metavar="N",
        help="Only the best fix for this line, which may be a refactoring that no finding asks for.",
    )
    parser.add_argument("--diff", action="store_true", help="Print the changes instead of making them.")
    add_settings_options(parser)


def run(arguments: argparse.Namespace) -> int:
    select, status = _selection(arguments.select), 0
    for path in arguments.files:
        try:
            _fix(path, arguments, select)
        except BrokenPipeError:
            raise
        except (RefusedInput, OSError) as error:
            complain(describe_refusal(error))
            status = REFUSED
    return status


def _fix(path: str, arguments: argparse.Namespace, select: Collection[str]) -> None:
    analysis = analyse([path], resolve_settings(arguments, path).settings)
    outcome = _outcome(analysis, arguments, select)
    before = analysis.design.sources.texts
    after = apply_edits(before, outcome.edits)
    if arguments.diff:
        sys.stdout.buffer.write(unified_diff(before, after))
        sys.stdout.flush()
    else:
        write_changes(before, after)
    stream, is_asked = sys.stderr if arguments.diff else sys.stdout, bool(select or arguments.line)
    print(*_account(path, outcome, Terminal.of(stream), arguments.diff, is_asked), sep="\n", file=stream)


def _selection(words: list[str]) -> list[str]:
    names = [name.strip() for word in words for name in word.split(",")]
    for name in names:
        if name not in all_rules() and name not in all_rewrites():
            known = ", ".join(all_rewrites())
            raise RefusedInput(f"'{name}' is neither the code of a finding nor one of the rewrites: {known}")
    return names


def _outcome(analysis: Analysis, arguments: argparse.Namespace, select: Collection[str]) -> AppliedFixes:
    paths = analysis.design.sources.texts.keys() if arguments.unsafe else None
    if arguments.line is None:
        return fix_all(analysis, unsafe=arguments.unsafe, select=select, paths=paths)
    if not 1 <= arguments.line <= len(lines_of(analysis.design.sources.texts[analysis.paths[0]])):
        raise RefusedInput(f"{analysis.paths[0]} has no line {arguments.line}")
    return fix_line(analysis, arguments.line, unsafe=arguments.unsafe, select=select, paths=paths)


def _account(
    path: str, outcome: AppliedFixes, terminal: Terminal, is_preview: bool, is_asked: bool
) -> Iterator[str]:
    for fix in outcome.applied:
        yield from _describe("would fix" if is_preview else "fixed", fix, outcome, terminal)
    for fix in outcome.withheld:
        yield from _describe("with --unsafe", fix, outcome, terminal)
    for refusal in dict.fromkeys(outcome.refusals):
        if is_asked or (refusal.finding and refusal.finding.severity in ("error", "warning")):
            yield from terminal.paragraph(
                "not offered: ", f"{_subject(refusal)}: {refusal.reason}", "faint", 4
            )
    left = sum(finding.severity in ("error", "warning") for finding in outcome.analysis.findings)
    parts = [f"{count(len(outcome.applied), 'fix', 'fixes')} {'to apply' if is_preview else 'applied'}"]
    parts += [f"{len(outcome.withheld)} more with --unsafe"] if outcome.withheld else []
    yield from terminal.paragraph(
        "", f"{path}: {', '.join(parts)}; {count(left, 'warning or error', 'warnings or errors')} left."
    )


def _describe(label: str, fix: Fix, outcome: AppliedFixes, terminal: Terminal) -> Iterator[str]:
    yield from terminal.paragraph(f"{label}: ", f"{_subject(fix)}: {fix.effect}", indent=4)
    if included := sorted({edit.path for edit in fix.edits} - set(outcome.analysis.paths)):
        yield from terminal.paragraph("    edits: ", listing(included), "warning")
    if fix.assumption:
        yield from terminal.paragraph("    assumes: ", fix.assumption, "warning")
    if fix.host:
        yield from terminal.paragraph("    the host must: ", fix.host, "warning")


def _subject(offer: Fix | Refusal) -> str:
    finding = offer.finding
    return offer.action + (f" [{finding.code}, line {finding.location.line}]" if finding else "")
