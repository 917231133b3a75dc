"""Findings as SARIF 2.1.0, which code-scanning services read."""

import hashlib
import textwrap
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

from loopsight.output.assumptions import shown_path
from loopsight.output.report_json import Json
from loopsight.output.version import product_version
from loopsight.rules.finding import Finding
from loopsight.rules.registry import Rule, all_rules
from loopsight.source.files import encode
from loopsight.source.lines import LineIndex
from loopsight.source.positions import Location

_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LONGEST_DESCRIPTION = 1024  # GitHub's limit
_LEVELS = {"error": "error", "warning": "warning", "info": "note", "hint": "note"}


def sarif_log(findings: Sequence[Finding], refusals: Sequence[str], texts: Mapping[str, str]) -> Json:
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
        "results": list(map(_result, findings, _fingerprints(findings, texts))),
    }
    return {"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}


def _rule(rule: Rule) -> Json:
    opening = " ".join(" ".join(rule.page.split("\n\n")[:2]).split())
    return {
        "id": rule.code,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": textwrap.shorten(opening, _LONGEST_DESCRIPTION)},
        "help": {"text": rule.page, "markdown": rule.page},
    }


def _fingerprints(findings: Sequence[Finding], texts: Mapping[str, str]) -> Iterator[str]:
    """An alert stays the same while its line does, wherever that moves and whatever its figures become."""
    lines = {path: LineIndex(text) for path, text in texts.items()}
    keys: dict[int, tuple[str, int]] = {}
    seen: Counter[tuple[str, str]] = Counter()
    for index, finding in sorted(enumerate(findings), key=lambda pair: pair[1].location):
        at = finding.location
        line = "".join(lines[at.path].line(at.line).split())
        digest = hashlib.sha256(encode(f"{finding.code} {finding.kernel} {line}")).hexdigest()[:16]
        seen[at.path, digest] += 1
        keys[index] = digest, seen[at.path, digest]
    return ("{}:{}".format(*keys[index]) for index in range(len(findings)))


def _result(finding: Finding, fingerprint: str) -> Json:
    text = f"{finding.message}\nhelp: {finding.remedy}" if finding.remedy else finding.message
    return {
        "ruleId": finding.code,
        "level": _LEVELS[finding.severity],
        "message": {"text": _literal(text)},
        "locations": [_location(finding.location)],
        "partialFingerprints": {"primaryLocationLineHash": fingerprint},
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
