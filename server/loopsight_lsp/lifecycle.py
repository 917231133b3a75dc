"""Start and end, documents coming and going, and the editor's settings."""

import os
import time
from pathlib import Path
from threading import Thread

import psutil
from lsprotocol import types as lsp

from loopsight.source.files import printable
from loopsight_lsp.options import WorkspaceOptions, parse_options
from loopsight_lsp.positions import Codec, file_uri, path_of
from loopsight_lsp.server import Server
from loopsight_lsp.session import Document

_SECTION = "loopsight"
_POLL_SECONDS = 1


def register(server: Server) -> None:
    server.feature(lsp.INITIALIZE)(initialize)
    server.feature(lsp.INITIALIZED)(fetch_settings)
    server.feature(lsp.SHUTDOWN)(shut_down)
    server.feature(lsp.TEXT_DOCUMENT_DID_OPEN)(did_open)
    server.feature(lsp.TEXT_DOCUMENT_DID_CHANGE)(did_change)
    server.feature(lsp.TEXT_DOCUMENT_DID_CLOSE)(did_close)
    server.feature(lsp.WORKSPACE_DID_CHANGE_CONFIGURATION)(did_change_settings)
    server.feature(lsp.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS)(fetch_settings)


def initialize(ls: Server, params: lsp.InitializeParams) -> None:
    ls.codec = Codec(ls.workspace.position_encoding or lsp.PositionEncodingKind.Utf16)
    ls.given_settings = params.initialization_options
    _configure(ls, {})
    ls.session.start()
    end_with(ls, params.process_id)
    if not ls.supports("text_document.code_action.code_action_literal_support"):
        del ls.protocol.fm.feature_options[lsp.TEXT_DOCUMENT_CODE_ACTION]  # a plain `true`, with no kinds


def end_with(ls: Server, process: int | None) -> None:
    """An editor that crashes may leave the pipes open. One that is not seen at all is outside a container."""

    def watch(process: int) -> None:
        while psutil.pid_exists(process):
            time.sleep(_POLL_SECONDS)
        ls.close()
        os._exit(1)  # the thread that reads the input cannot be woken

    if process and psutil.pid_exists(process):
        Thread(target=watch, args=[process], daemon=True).start()


def shut_down(ls: Server, _params: None) -> None:
    ls.was_shut_down = True


def did_open(ls: Server, params: lsp.DidOpenTextDocumentParams) -> None:
    opened = params.text_document
    if path := ls.admit(opened.uri, opened.language_id):
        ls.session.open(Document(opened.uri, path, printable(opened.text), opened.version))


def did_change(ls: Server, params: lsp.DidChangeTextDocumentParams) -> None:
    changed = params.text_document
    if document := ls.document(changed.uri):
        text = ls.workspace.get_text_document(changed.uri).source
        ls.session.change(document, printable(text), changed.version)


def did_close(ls: Server, params: lsp.DidCloseTextDocumentParams) -> None:
    if document := ls.document(params.text_document.uri):
        ls.session.close(document.path)
        ls.publisher.withdraw(document)


async def did_change_settings(ls: Server, params: lsp.DidChangeConfigurationParams) -> None:
    if isinstance(params.settings, dict) and _SECTION in params.settings:
        ls.given_settings = params.settings[_SECTION]
    await fetch_settings(ls, params)


async def fetch_settings(ls: Server, _params: object) -> None:
    fetched: dict[Path | None, object] = {}
    if ls.supports("workspace.configuration"):
        scopes = [None, *ls.folders]
        items = [lsp.ConfigurationItem(file_uri(str(scope)) if scope else None, _SECTION) for scope in scopes]
        sections = await ls.workspace_configuration_async(lsp.ConfigurationParams(items))
        fetched = dict(zip(scopes, sections or (), strict=False))
    _configure(ls, fetched)


def _configure(ls: Server, fetched: dict[Path | None, object]) -> None:
    """Editors send settings when they start or when one changes, or wait to be asked; the answer wins."""
    named = {each.name: Path(path) for each in ls.workspace.folders.values() if (path := path_of(each.uri))}
    # A file outside the workspace gets the window's settings, whose paths start at its first folder.
    default = parse_options(fetched.get(None) or ls.given_settings, next(iter(ls.folders), None), named)
    by_folder = (parse_options(fetched.get(each) or ls.given_settings, each, named) for each in ls.folders)
    ls.session.configure(WorkspaceOptions(default, tuple(by_folder)))
