"""List the findings in files and folders.

Each file is a design of its own. The exit status is 1 if there is a warning or an error.
"""

import argparse
import json
import sys
from dataclasses import replace
from pathlib import Path

from loopsight.cli.checking import CheckedFile, Job, check_all
from loopsight.cli.main import REFUSED, complain
from loopsight.cli.options import add_settings_options, resolve_settings
from loopsight.output.document import assumed
from loopsight.output.findings import concise, finding_cards, tally
from loopsight.output.report_json import SCHEMA_VERSION, finding_json
from loopsight.output.terminal import Terminal
from loopsight.output.text import to_text
from loopsight.project.walking import is_source, walk
from loopsight.rules.finding import SEVERITIES, Finding
from loopsight.source import figures


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="By default, the working folder.")
    parser.add_argument("--format", choices=("text", "concise", "json", "sarif"), default="text")
    parser.add_argument(
        "--min-severity",
        choices=SEVERITIES,
        help="Leave out lesser findings. By default only JSON has the hints.",
    )
    add_settings_options(parser)


def run(arguments: argparse.Namespace) -> int:
    outcomes = check_all(_jobs(arguments))
    found = _distinct(outcomes)
    least = arguments.min_severity or ("hint" if arguments.format == "json" else "info")
    findings = [each for each in found if SEVERITIES.index(each.severity) <= SEVERITIES.index(least)]
    refusals = list(dict.fromkeys(outcome.refusal for outcome in outcomes if outcome.refusal))
    for message in [*(f"skipped: {each.skipped}" for each in outcomes if each.skipped), *refusals]:
        complain(message)
    if arguments.format == "sarif":
        from loopsight.output.sarif import sarif_log

        print(json.dumps(sarif_log(findings, refusals, _texts(outcomes)), indent=2))
    elif arguments.format == "json":
        print(json.dumps(_json(findings, outcomes), indent=2))
    elif len(refusals) < len(outcomes) or not outcomes:
        unshown_hints = 0 if arguments.min_severity else len(found) - len(findings)
        _print_text(findings, outcomes, arguments.format == "concise", unshown_hints)
    return REFUSED if refusals else int(any(finding.severity in ("error", "warning") for finding in findings))


def _jobs(arguments: argparse.Namespace) -> list[Job]:
    named: dict[str, bool] = {}
    for path in arguments.paths or ["."]:
        if Path(path).is_dir():
            for found in filter(is_source, walk(Path(path))):
                named.setdefault(str(found), False)
        else:
            named[path] = True
    return [Job(path, resolve_settings(arguments, path), is_named) for path, is_named in named.items()]


def _distinct(outcomes: list[CheckedFile]) -> list[Finding]:
    """A header that several designs share gives each of its findings once."""
    by_content: dict[object, Finding] = {}
    for finding in (finding for outcome in outcomes for finding in outcome.findings):
        location = replace(finding.location, path=str(Path(finding.location.path).resolve()))
        by_content.setdefault((finding.code, location, finding.message), finding)
    return list(by_content.values())


def _texts(outcomes: list[CheckedFile]) -> dict[str, str]:
    return {path: text for outcome in outcomes for path, text in outcome.texts.items()}


def _json(findings: list[Finding], outcomes: list[CheckedFile]) -> dict[str, object]:
    files = [
        {
            "file": outcome.path,
            "kernels": outcome.kernels,
            "complete": outcome.complete,
            "refusal": outcome.refusal or outcome.skipped,
            "assumptions": [assumption._asdict() for assumption in outcome.assumptions],
        }
        for outcome in outcomes
        if outcome.assumptions or outcome.refusal or outcome.skipped
    ]
    return {"schema": SCHEMA_VERSION, "findings": list(map(finding_json, findings)), "files": files}


def _print_text(
    findings: list[Finding], outcomes: list[CheckedFile], one_line_each: bool, unshown_hints: int
) -> None:
    terminal = Terminal.of(sys.stdout)
    designs = [outcome for outcome in outcomes if outcome.kernels]
    if one_line_each:
        print("".join(f"{concise(finding, terminal)}\n" for finding in findings), end="")
    elif findings or designs:
        print(
            to_text(
                [finding_cards(findings), assumed(_shared_assumptions(designs))], terminal, _texts(outcomes)
            )
        )
    kernels = figures.count(sum(design.kernels for design in designs), "kernel")
    complete = all(each.complete for each in outcomes if each.kernels or each.findings or each.refusal)
    checked = f"Checked {kernels} in {figures.count(len(designs), 'file')}"
    checked += "" if complete else ", but only in part"
    checked = checked if designs else "No kernels were found"
    verdict = f": {tally(findings)}" if findings or (designs and complete) else ""
    hints = f" `--min-severity hint` shows {figures.count(unshown_hints, 'hint')}." if unshown_hints else ""
    print(terminal.paint(f"{checked}{verdict}.", "bold") + hints)
    if findings and not one_line_each:
        print(
            "`loopsight explain CODE` says more about a finding; `loopsight fix --diff FILE` shows the fixes."
        )


def _shared_assumptions(designs: list[CheckedFile]) -> list[str]:
    own = [list(map(str, design.assumptions)) for design in designs]
    shared = [text for texts in own[:1] for text in texts if all(text in each for each in own)]
    differs = any(len(texts) > len(shared) for texts in own)
    return shared + ["the rest differs by file: see `loopsight settings FILE`"] * differs
