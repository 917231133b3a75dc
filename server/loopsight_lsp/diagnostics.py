"""Findings, refusals and mistakes in the settings, as diagnostics."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from lsprotocol import types as lsp

from loopsight.output.wording import link
from loopsight.rules.finding import Finding
from loopsight.rules.registry import all_rules
from loopsight.source.files import printable
from loopsight.source.positions import Location
from loopsight_lsp.designs import Outcome
from loopsight_lsp.positions import uri_of

if TYPE_CHECKING:
    from loopsight_lsp.server import Server

SOURCE = "loopsight"
_SEVERITIES = {
    "error": lsp.DiagnosticSeverity.Error,
    "warning": lsp.DiagnosticSeverity.Warning,
    "info": lsp.DiagnosticSeverity.Information,
    "hint": lsp.DiagnosticSeverity.Hint,
}
# Problem lists and inline views do not wrap, so a long line is broken after a clause, outside any code.
_FIRST_CLAUSE = re.compile(r"^(?=.{110})((?:[^`\n]|`[^`\n]*`){20,}?[:;]) ", re.MULTILINE)


def diagnostics_of(outcome: Outcome, server: Server) -> dict[str, list[lsp.Diagnostic]]:
    """By path."""
    found: dict[str, list[lsp.Diagnostic]] = {}
    texts = outcome.texts
    for finding in outcome.analysis.findings if outcome.analysis else ():
        found.setdefault(finding.location.path, []).append(to_diagnostic(finding, texts, server))
    if outcome.refusal:
        refusal = _on_line(1, outcome.refusal)
        refusal.code = "incomplete-analysis"
        refusal.code_description = _rule_link(refusal.code, server)
        found[outcome.source] = [refusal]
    if outcome.analysis or outcome.refusal:
        for mistake in outcome.resolved.mistakes:
            if mistake.path:
                found.setdefault(mistake.path, []).append(_on_line(mistake.line or 1, mistake.message))
    return found


def to_diagnostic(finding: Finding, texts: Mapping[str, str], server: Server) -> lsp.Diagnostic:
    def range_of(location: Location) -> lsp.Range:
        return server.codec.range(texts.get(location.path, ""), location)

    related = [
        lsp.DiagnosticRelatedInformation(
            lsp.Location(uri_of(note.location.path), range_of(note.location)), printable(note.text)
        )
        for note in finding.notes
    ]
    message = f"{finding.message}\nhelp: {finding.remedy}" if finding.remedy else finding.message
    message = _FIRST_CLAUSE.sub("\\1\n", message)
    if not server.supports("text_document.publish_diagnostics.related_information"):
        message += "".join(
            f"\n{link(note.location, finding.location.path).text}: {note.text}" for note in finding.notes
        )
        related = []
    return lsp.Diagnostic(
        range=range_of(finding.location),
        message=printable(message),
        severity=_SEVERITIES[finding.severity],
        code=finding.code,
        code_description=_rule_link(finding.code, server),
        source=SOURCE,
        related_information=related or None,
    )


def _on_line(line: int, message: str) -> lsp.Diagnostic:
    whole_line = lsp.Range(lsp.Position(line - 1, 0), lsp.Position(line, 0))
    return lsp.Diagnostic(whole_line, printable(message), lsp.DiagnosticSeverity.Warning, source=SOURCE)


def _rule_link(code: str, server: Server) -> lsp.CodeDescription | None:
    is_wanted = server.supports("text_document.publish_diagnostics.code_description_support")
    return _page_link(code, server.scratch) if is_wanted else None


@cache
def _page_link(code: str, folder: Path) -> lsp.CodeDescription | None:
    """To a copy of the page that `loopsight explain` prints, which needs no network."""
    page = folder / f"{code}.md"
    try:
        page.write_text(f"# {code}\n\n{all_rules()[code].page}\n", encoding="utf-8")
    except (OSError, KeyError):
        return None
    return lsp.CodeDescription(page.as_uri())
