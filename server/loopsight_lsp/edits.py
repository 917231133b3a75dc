"""Edits, stamped with the versions that they were made for, so that no editor applies them to other text."""

from collections.abc import Iterable, Mapping

from lsprotocol import types as lsp

from loopsight.errors import Cancelled, RefusedInput
from loopsight.fixes.fix import Edit
from loopsight_lsp.files import Stamp, has_changed
from loopsight_lsp.server import Server


def workspace_edit(
    server: Server, edits: Iterable[Edit], texts: Mapping[str, str], stamps: Mapping[str, Stamp]
) -> lsp.WorkspaceEdit:
    """`texts` are what the edits index. Raises `Cancelled` if a file no longer matches its stamp."""
    by_path: dict[str, list[lsp.TextEdit]] = {}
    for edit in edits:
        start, end = (server.codec.position(texts[edit.path], offset) for offset in (edit.start, edit.end))
        by_path.setdefault(edit.path, []).append(lsp.TextEdit(lsp.Range(start, end), edit.text))
    if has_changed({path: stamps[path] for path in by_path}, server.session.open_texts()):
        raise Cancelled
    changes = [lsp.TextDocumentEdit(_identifier(server, path), each) for path, each in by_path.items()]
    if server.supports("workspace.workspace_edit.document_changes"):
        return lsp.WorkspaceEdit(document_changes=changes)
    return lsp.WorkspaceEdit({_identifier(server, path).uri: each for path, each in by_path.items()})


async def apply(server: Server, title: str, edit: lsp.WorkspaceEdit, notes: Iterable[str]) -> None:
    """Has the editor make the edit, then tells the user what else they must know."""
    if not server.supports("workspace.apply_edit"):
        raise RefusedInput("this editor takes no edits from a server; the command line can make this change")
    answer = await server.workspace_apply_edit_async(lsp.ApplyWorkspaceEditParams(edit, title))
    if not answer.applied:
        server.tell(
            f"The editor did not apply the change: {answer.failure_reason or title}", lsp.MessageType.Warning
        )
    elif message := " ".join(notes):
        server.tell(message)


def _identifier(server: Server, path: str) -> lsp.OptionalVersionedTextDocumentIdentifier:
    if document := server.session.documents.get(path):
        return lsp.OptionalVersionedTextDocumentIdentifier(document.uri, document.version)
    return lsp.OptionalVersionedTextDocumentIdentifier(server.uri_of(path), None)
