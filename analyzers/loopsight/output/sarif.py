"""Findings as SARIF 2.1.0, which code-scanning services read."""

from collections.abc import Sequence
from pathlib import Path
from urllib.parse import quote

from loopsight.output.assumptions import shown_path
from loopsight.output.report_json import Json
from loopsight.output.version import product_version
from loopsight.rules.finding import Finding
from loopsight.rules.registry import Rule, all_rules
from loopsight.source.files import encode
from loopsight.source.positions import Location

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LEVELS = {"error": "error", "warning": "warning", "info": "note", "hint": "note"}


def sarif_log(findings: Sequence[Finding], refusals: Sequence[str]) -> Json:
    driver = {
        "name": "loopsight",
        "version": product_version(),
        "rules": list(map(_rule, all_rules().values())),
    }
    notifications = [{"level": "error", "message": {"text": _literal(message)}} for message in refusals]
    run = {
        "tool": {"driver": driver},
        "invocations": [{"executionSuccessful": not refusals, "toolExecutionNotifications": notifications}],
        "columnKind": "unicodeCodePoints",
        "results": [_result(finding) for finding in findings],
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _rule(rule: Rule) -> Json:
    return {
        "id": rule.code,
        "shortDescription": {"text": rule.summary},
        "help": {"text": rule.page, "markdown": rule.page},
    }


def _result(finding: Finding) -> Json:
    text = f"{finding.message}\nhelp: {finding.remedy}" if finding.remedy else finding.message
    return {
        "ruleId": finding.code,
        "level": _LEVELS[finding.severity],
        "message": {"text": _literal(text)},
        "locations": [_location(finding.location)],
        "relatedLocations": [
            {"id": number, **_location(note.location), "message": {"text": _literal(note.text)}}
            for number, note in enumerate(finding.notes)
        ],
    }


def _location(location: Location) -> Json:
    path = Path(shown_path(location.path))
    uri = path.as_uri() if path.is_absolute() else quote(encode(path.as_posix()))
    region = {
        "startLine": location.line,
        "startColumn": location.column,
        "endLine": location.end_line,
        "endColumn": location.end_column,
    }
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": region}}


def _literal(text: str) -> str:
    """In a SARIF message `[text](target)` is a link, and so `table[i](x)` would be."""
    return text.replace("](", "] (")
