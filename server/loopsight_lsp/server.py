"""The server's shared state, and the frame around every request."""

from __future__ import annotations

import logging
from collections.abc import Awaitable, Callable, Sequence
from functools import wraps
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any, ParamSpec, TypeVar
from urllib.parse import unquote

import msgspec
from lsprotocol import types as lsp
from pygls.capabilities import get_capability  # type: ignore[attr-defined]
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.protocol import LanguageServerProtocol

from loopsight.analysis import Analysis
from loopsight.errors import Cancelled, RefusedInput
from loopsight.output.version import product_version
from loopsight.source.files import normal_path, printable
from loopsight_lsp.designs import Outcome
from loopsight_lsp.positions import Codec, file_uri, path_of
from loopsight_lsp.publishing import Publisher
from loopsight_lsp.session import Document, Session

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")
_SUFFIXES = {"opencl": ".cl", "c": ".c"}
_NO_KERNELS = "this file has no kernels, and launches none that were found; open a .cl file or a SYCL source"
_log = logging.getLogger(__name__)


class Declined(JsonRpcException):
    """An answer that is no fault of the server's, and so is not logged."""


class Protocol(LanguageServerProtocol):
    _has_begun = False

    def handle_message(self, message: Any) -> None:
        """pygls serves requests before `initialize`, and leaves those after `shutdown` unanswered."""
        method = getattr(message, "method", lsp.EXIT)  # an answer of the client's always passes
        if method == lsp.EXIT or (not self._shutdown and self._has_begun != (method == lsp.INITIALIZE)):
            self._has_begun |= method == lsp.INITIALIZE
            super().handle_message(message)
        elif hasattr(message, "id"):
            code = lsp.ErrorCodes.InvalidRequest if self._has_begun else lsp.ErrorCodes.ServerNotInitialized
            state = (
                "shut down" if self._shutdown else "initialized" if self._has_begun else "not initialized yet"
            )
            self._send_response(message.id, error=lsp.ResponseError(code, f"the server is {state}"))

    def notify_in_json(self, method: str, params: dict[str, Any]) -> None:
        """Converting lsprotocol's objects takes ten times as long as writing the message."""
        body = msgspec.json.encode({"jsonrpc": self.VERSION, "method": method, "params": params})
        if self.writer:
            self.writer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))

    def structure(self, data: dict[str, Any], kind: type[Result]) -> Result:
        return self._converter.structure(data, kind)

    def structure_message(self, data: dict[str, Any]) -> Any:
        """pygls leaves a malformed request unanswered, and its sender waiting."""
        try:
            return super().structure_message(data)
        except JsonRpcException as error:
            if "method" in data and isinstance(data.get("id"), int | str):
                self._send_response(data["id"], error=error.to_response_error())
            raise


class Server(LanguageServer):
    protocol: Protocol

    def __init__(self) -> None:
        super().__init__("loopsight", product_version(), lsp.TextDocumentSyncKind.Full, protocol_cls=Protocol)
        self._scratch = TemporaryDirectory(prefix="loopsight-", ignore_cleanup_errors=True)
        self.scratch = Path(self._scratch.name)
        """For pages that the editor is sent a link to."""
        self.publisher = Publisher(self)
        self.session = Session(self.publisher.publish, self.publisher.show_wait)
        self.codec = Codec()
        self.given_settings: object = None
        self.was_shut_down = False
        self._untitled: dict[str, str] = {}
        """For each buffer that was never saved, the path that it is analysed under."""
        self.commanded: dict[str, tuple[lsp.CodeAction, Outcome]] = {}
        """The fixes last offered to a client that takes only commands, by title."""
        logging.getLogger("pygls.protocol.json_rpc").addFilter(_is_a_fault)

    def close(self) -> None:
        self.session.stop()
        self._scratch.cleanup()

    def report_server_error(self, error: Exception, source: object) -> None:
        """To the log: pygls would open a message box for each."""
        if not isinstance(error, Declined):
            _log.error("%r", error)

    def supports(self, capability: str) -> Any:
        return get_capability(self.client_capabilities, capability)

    @property
    def has_extension(self) -> bool:
        """Whether the client is our VS Code extension, or another that knows the `loopsight/` messages."""
        experimental = self.client_capabilities.experimental
        return isinstance(experimental, dict) and bool(experimental.get("loopsight"))

    def document(self, uri: str) -> Document | None:
        return self.session.documents.get(self._untitled.get(uri) or path_of(uri) or "")

    @property
    def folders(self) -> list[Path]:
        uris = [folder.uri for folder in self.workspace.folders.values()] or [self.workspace.root_uri or ""]
        return [Path(path) for uri in uris if (path := path_of(uri))]

    def admit(self, uri: str, language: str) -> str | None:
        """The path for a document that is opened. An untitled one lies in the first workspace folder."""
        if not uri.startswith("untitled:"):
            return path_of(uri)
        name = PurePosixPath(unquote(uri.removeprefix("untitled:"))).stem
        folder = next(iter(self.folders), self.scratch)
        self._untitled[uri] = normal_path(folder / f"{name} (unsaved){_SUFFIXES.get(language, '.cpp')}")
        return self._untitled[uri]

    def is_untitled(self, path: str) -> bool:
        return path in self._untitled.values()

    def uri_of(self, path: str) -> str:
        return next((uri for uri, taken in self._untitled.items() if taken == path), None) or file_uri(path)

    async def analysed(self, uri: str) -> tuple[Document, Outcome] | None:
        """The document with the outcome for its present text; None if it is not open."""
        document = self.document(uri)
        outcome = await self.session.outcome(document) if document else None
        return (document, outcome) if document and outcome else None

    async def opened(self, uri: str) -> tuple[Document, Outcome]:
        if not (found := await self.analysed(uri)):
            raise RefusedInput("open the file first")
        return found

    async def with_kernels(self, uri: str) -> tuple[Document, Outcome, Analysis]:
        found = await self.analysed(uri)
        if not found or not (analysis := found[1].analysis):
            raise RefusedInput((found and found[1].refusal) or _NO_KERNELS)
        return *found, analysis

    async def show(self, file: Path, *, external: bool = False) -> bool:
        """Whether the editor could open it."""
        if not self.supports("window.show_document.support"):
            return False
        asked = lsp.ShowDocumentParams(file.as_uri(), external=external, take_focus=True)
        return (await self.window_show_document_async(asked)).success

    async def confirm(self, message: str, action: str, kind: lsp.MessageType) -> bool:
        asked = lsp.ShowMessageRequestParams(kind, _inert(message), [lsp.MessageActionItem(action)])
        return bool(await self.window_show_message_request_async(asked))

    def tell(self, message: str, kind: lsp.MessageType = lsp.MessageType.Info) -> None:
        self.window_show_message(lsp.ShowMessageParams(kind, _inert(message)))

    async def choose(self, question: str, answers: Sequence[str]) -> int | None:
        """The index of the user's answer, or None if they give none."""
        if self.has_extension:  # VS Code's message boxes cut long answers short
            chosen = await self.protocol.send_request_async(
                "loopsight/choose", {"question": question, "answers": answers}
            )
        else:
            items = [lsp.MessageActionItem(answer) for answer in answers]
            asked = lsp.ShowMessageRequestParams(lsp.MessageType.Info, _inert(question), items)
            chosen = getattr(await self.window_show_message_request_async(asked), "title", None)
        return answers.index(chosen) if chosen in answers else None


def request(handler: Callable[Parameters, Awaitable[Result]]) -> Callable[Parameters, Awaitable[Result]]:
    """Gives the ways in which work ends early their protocol errors."""

    @wraps(handler)
    async def answer(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        try:
            return await handler(*arguments, **keywords)
        except Cancelled:
            raise Declined("the text has changed since", lsp.LSPErrorCodes.ContentModified) from None
        except (RefusedInput, OSError) as refusal:
            raise Declined(_inert(str(refusal)), lsp.LSPErrorCodes.RequestFailed) from None

    return answer


def _inert(message: str) -> str:
    """VS Code turns `[text](target)` in a message into a link, which may run a command."""
    return printable(message).replace("](", "] (")


def _is_a_fault(record: logging.LogRecord) -> bool:
    declined = record.exc_info and isinstance(record.exc_info[1], Declined)
    return not declined and not str(record.msg).startswith("Cancel notification for unknown")
