"""Findings, refusals and mistakes in the settings, as diagnostics."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from loopsight.ir.design import Gap
from loopsight.output.wording import link
from loopsight.rules.finding import Finding
from loopsight.rules.registry import all_rules
from loopsight.source.files import printable
from loopsight.source.positions import Location
from loopsight_lsp.designs import Outcome

if TYPE_CHECKING:
    from loopsight_lsp.server import Server

SOURCE = "loopsight"
_SEVERITIES = {"error": 1, "warning": 2, "info": 3, "hint": 4}
# Problem lists and inline views do not wrap, so a long line is broken after a clause, outside any code.
_FIRST_CLAUSE = re.compile(r"^(?=.{110})((?:[^`\n]|`[^`\n]*`){20,}?[:;]) ", re.MULTILINE)


Diagnostic = dict[str, Any]
"""As it is sent. A file may have thousands, and they are sent at every keystroke."""


def diagnostics_of(outcome: Outcome, server: Server) -> dict[str, list[Diagnostic]]:
    """By path."""
    found: dict[str, list[Diagnostic]] = {}
    writer = DiagnosticWriter(outcome.texts, server)
    for finding in outcome.analysis.findings if outcome.analysis else ():
        found.setdefault(finding.location.path, []).append(writer.of(finding))
    if outcome.refusal:
        found[outcome.source] = [_on_line(1, outcome.refusal) | writer.code("incomplete-analysis")]
    if outcome.analysis or outcome.refusal:
        for mistake in outcome.resolved.mistakes:
            if mistake.path:
                found.setdefault(mistake.path, []).append(_on_line(mistake.line or 1, mistake.message))
    return found


class DiagnosticWriter:
    def __init__(self, texts: Mapping[str, str], server: Server) -> None:
        self._texts, self._server = texts, server
        self._has_related = server.supports("text_document.publish_diagnostics.related_information")
        self._has_links = server.supports("text_document.publish_diagnostics.code_description_support")

    def of(self, finding: Finding) -> Diagnostic:
        diagnostic: Diagnostic = {
            "range": self._range(finding.location),
            "message": _message(finding.message, _remedy(finding)),
            "severity": _SEVERITIES[finding.severity],
            "source": SOURCE,
            **self.code(finding.code),
        }
        if not self._has_related:
            for note in finding.notes:
                diagnostic["message"] += printable(
                    f"\n{link(note.location, finding.location.path).text}: {note.text}"
                )
        elif finding.notes:
            diagnostic["relatedInformation"] = [
                {
                    "location": {
                        "uri": self._server.uri_of(note.location.path),
                        "range": self._range(note.location),
                    },
                    "message": printable(note.text),
                }
                for note in finding.notes
            ]
        return diagnostic

    def code(self, code: str) -> Diagnostic:
        page = _page_link(code, self._server.scratch, self._server.has_extension) if self._has_links else None
        return {"code": code, "codeDescription": {"href": page}} if page else {"code": code}

    def _range(self, at: Location) -> dict[str, Any]:
        start, end = self._server.codec.columns(self._texts.get(at.path, ""), at)
        return {
            "start": {"line": at.line - 1, "character": start},
            "end": {"line": at.end_line - 1, "character": end},
        }


def _remedy(finding: Finding) -> str:
    """Where a quick fix supplies what is missing, that is the way to name."""
    match finding.subject:
        case Gap(macros=(_, *_)):
            return "if this rests on a macro that your build gives, a quick fix can supply it"
        case Gap(header=str()):
            return "a quick fix can add the folder that holds it, or go on without it"
    return finding.remedy


@lru_cache(maxsize=4096)
def _message(message: str, remedy: str) -> str:
    return printable(_FIRST_CLAUSE.sub("\\1\n", f"{message}\nhelp: {remedy}" if remedy else message))


def _on_line(line: int, message: str) -> Diagnostic:
    whole_line = {"start": {"line": line - 1, "character": 0}, "end": {"line": line, "character": 0}}
    return {
        "range": whole_line,
        "message": printable(message),
        "severity": _SEVERITIES["warning"],
        "source": SOURCE,
    }


@cache
def _page_link(code: str, folder: Path, has_extension: bool) -> str | None:
    """To a copy of the page that `loopsight explain` prints, which needs no network."""
    page = folder / f"{code}.md"
    try:
        page.write_text(f"# {code}\n\n{all_rules()[code].markdown}\n", encoding="utf-8")
    except (OSError, KeyError):
        return None
    # VS Code would open the file as text; the extension's command renders it.
    return (
        f"command:loopsight.showRule?{quote(json.dumps([page.as_uri()]))}" if has_extension else page.as_uri()
    )
