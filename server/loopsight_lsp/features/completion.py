"""Completes and recognises Intel's pragmas and attributes, as the file's dialect spells them."""

import re
from collections.abc import Iterator

from lsprotocol import types as lsp

from loopsight.ir.design import Dialect
from loopsight.lowering.vendor_directives import DIRECTIVES, VendorDirective
from loopsight.source.kinds import OPENCL_SUFFIXES
from loopsight_lsp.includers import suffix_of
from loopsight_lsp.server import Server
from loopsight_lsp.session import Document

_LOOK_BACK = 300
_NAME = re.compile(r"[\w:]+")
_PRAGMA = re.compile(r"(?:^|[\r\n])[ \t]*#[ \t]*pragma[ \t]+(\w*)\Z")
_EARLIER_ATTRIBUTES = r"(?:\s*[\w:]+\s*(?:\([^()]*\))?\s*,)*\s*"
_ATTRIBUTE = {
    "opencl": re.compile(rf"__attribute__\s*\(\({_EARLIER_ATTRIBUTES}(\w*)\Z"),
    "sycl": re.compile(rf"\[\[{_EARLIER_ATTRIBUTES}([\w:]*)\Z"),
}


def register(server: Server) -> None:
    server.feature(
        lsp.TEXT_DOCUMENT_COMPLETION, lsp.CompletionOptions(trigger_characters=[" ", "(", "[", ":"])
    )(complete)


def complete(ls: Server, params: lsp.CompletionParams) -> list[lsp.CompletionItem]:
    """Needs no analysis of the present text, so it never waits for one."""
    document = ls.document(params.text_document.uri)
    if not document or not (dialect := _dialect(document)):
        return []
    offset = ls.codec.offset(document.text, params.position)
    if not (typed := _name_before(document.text, offset, dialect)):
        return []
    pragma = typed.re is _PRAGMA
    replaced = lsp.Range(ls.codec.position(document.text, offset - len(typed[1])), params.position)
    snippets = bool(ls.supports("text_document.completion.completion_item.snippet_support"))
    return [
        lsp.CompletionItem(
            label=name,
            kind=lsp.CompletionItemKind.Keyword,
            detail=directive.spelt(dialect, *_placeholders(directive, dialect)),
            documentation=directive.help,
            insert_text_format=lsp.InsertTextFormat.Snippet if snippets else None,
            text_edit=lsp.TextEdit(
                replaced, _snippet(name, directive, dialect, pragma) if snippets else name
            ),
        )
        for name, directive in _spellings(dialect, pragma)
    ]


def directive_at(document: Document, offset: int) -> VendorDirective | None:
    """The one whose name is at this offset, by the look of the text alone."""
    dialect, rest = _dialect(document), _NAME.match(document.text, offset)
    if not dialect or not rest or not (typed := _name_before(document.text, rest.end(), dialect)):
        return None
    return dict(_spellings(dialect, typed.re is _PRAGMA)).get(typed[1])


def _name_before(text: str, offset: int, dialect: Dialect) -> re.Match[str] | None:
    before = text[max(offset - _LOOK_BACK, 0) : offset]
    return _PRAGMA.search(before) or _ATTRIBUTE[dialect].search(before)


def _dialect(document: Document) -> Dialect | None:
    """None for host code, which is left to its own language server."""
    outcome = document.outcome
    if suffix_of(outcome.source if outcome else document.path) in OPENCL_SUFFIXES:
        return "opencl"
    return "sycl" if (outcome and outcome.analysis) or "sycl" in document.text else None


def _spellings(dialect: Dialect, pragma: bool) -> Iterator[tuple[str, VendorDirective]]:
    for directive in DIRECTIVES.values():
        form = directive.opencl if dialect == "opencl" else directive.sycl
        if form and directive.offered and (form == "pragma") == pragma:
            yield directive.name if form in ("pragma", "attribute") else form, directive


def _placeholders(directive: VendorDirective, dialect: Dialect) -> list[str]:
    """OpenCL's `ivdep` and `loop_fuse` name their argument, which they seldom have."""
    named = dialect == "opencl" and directive.opencl == "pragma" and directive.arguments != "N"
    return [] if named or not directive.arguments else directive.arguments.split(", ")


def _snippet(name: str, directive: VendorDirective, dialect: Dialect, pragma: bool) -> str:
    stops = [f"${{{index}:{text}}}" for index, text in enumerate(_placeholders(directive, dialect), 1)]
    if not stops:
        return name
    return " ".join([name, *stops]) if pragma else f"{name}({', '.join(stops)})"
