"""An editor, made of pytest-lsp's client and a real server process on standard input and output."""

import asyncio
import json
import shutil
import sysconfig
from textwrap import dedent

from lsprotocol import types as lsp
from pygls import uris
from pytest_lsp import client_capabilities, make_test_lsp_client

from loopsight.source.lines import LineIndex

PATIENCE = 20
SERVER = [shutil.which("loopsight", path=sysconfig.get_path("scripts")), "server"]

# These stay at one element a cycle, so that each has one finding or none.
_SMALL = "// loopsight: ignore[unused-parallelism]"
ADD = f"""\
kernel void add(global const int *restrict a, global int *restrict b) {{ {_SMALL}
    for (int i = 0; i < 1048576; i++)
        b[i] = a[i] + 1;
}}
"""
SYCL_SUM = """\
#include <sycl/sycl.hpp>
void total(sycl::queue &q, const double *in, double *out) {
    q.single_task<class Total>([=]() [[intel::kernel_args_restrict]] {
        double sum = 0;
        for (int i = 0; i < 1048576; i++)
            sum += in[i];
        *out = sum;
    });
}
"""
SUM = f"""\
kernel void total(global const double *restrict a, global double *restrict out) {{ {_SMALL}
    double sum = 0;
    for (int i = 0; i < 1048576; i++)
        sum += a[i];
    *out = sum;
}}
"""
ALIASED = ADD.replace("restrict ", "")


class Editor:
    def __init__(self, root, capabilities="neovim@v0.11.0", encoding="utf-16", options=None):
        self.root = self.folder = root
        self.texts, self.versions, self.published, self.questions = {}, {}, [], []
        self.refreshes = 0
        self.answer = lambda titles: titles[0]
        self._codec, self._width = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2)}[encoding]
        self._runner = asyncio.Runner()
        self.client = make_test_lsp_client()
        self._listen()
        if isinstance(capabilities, str):
            capabilities = client_capabilities(capabilities)
        capabilities.general = lsp.GeneralClientCapabilities(position_encodings=[encoding])
        folders = [lsp.WorkspaceFolder(root.as_uri(), "project")]
        self.run(self.client.start_io(*SERVER))
        hello = lsp.InitializeParams(capabilities, workspace_folders=folders, initialization_options=options)
        self.run(self.client.initialize_session(hello))

    def _listen(self):
        # lsprotocol would take an action that has a command for a bare command.
        converter = self.client.protocol._converter
        converter.register_structure_hook(
            lsp.Command | lsp.CodeAction, lambda data, _: converter.structure(data, lsp.CodeAction)
        )
        features = self.client.protocol.fm.features
        record = features[lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS]

        def refresh(_):
            self.refreshes += 1

        def ask(params):
            self.questions.append(params)
            title = self.answer([action.title for action in params.actions])
            return title and lsp.MessageActionItem(title)

        features[lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS] = lambda p: (self.published.append(p), record(p))
        features[lsp.WORKSPACE_INLAY_HINT_REFRESH] = features[lsp.WORKSPACE_CODE_LENS_REFRESH] = refresh
        features[lsp.WINDOW_SHOW_MESSAGE_REQUEST] = ask
        features[lsp.WORKSPACE_APPLY_EDIT] = lambda p: lsp.ApplyWorkspaceEditResult(self.apply(p.edit))

    def run(self, awaitable):
        async def wait():
            return await asyncio.wait_for(awaitable, PATIENCE)

        return self._runner.run(wait())

    def until(self, condition):
        async def poll():
            while not condition():
                await asyncio.sleep(0.01)

        self.run(poll())

    def wait(self, future):
        self.until(future.done)
        return future.result()

    def request(self, method, params):
        async def ask():
            return await self.client.protocol.send_request_async(method, params)

        return self.run(ask())

    def send_raw(self, body):
        body = body if isinstance(body, bytes) else json.dumps({"jsonrpc": "2.0", **body}).encode()
        self.client.protocol.writer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))

    def quit(self):
        self.run(self.client.shutdown_session())
        self.run(self.client.stop())
        self._runner.close()
        return self.client._server.returncode

    def move_to(self, folder):
        """Swaps the workspace folder for a new one, and forgets what the server said before."""
        folder.mkdir()
        added, removed = ([lsp.WorkspaceFolder(each.as_uri(), "project")] for each in (folder, self.folder))
        moved = lsp.DidChangeWorkspaceFoldersParams(lsp.WorkspaceFoldersChangeEvent(added, removed))
        self.client.workspace_did_change_workspace_folders(moved)
        self.folder = folder
        self.configure()
        for record in (self.published, self.questions, self.client.messages, self.client.progress_reports):
            record.clear()

    def uri(self, name):
        return uris.from_fs_path(str(self.folder / name))

    def document(self, name):
        return lsp.TextDocumentIdentifier(self.uri(name))

    def save(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(dedent(text), encoding="utf-8", newline="")

    def open(self, name, text=None):
        text = (self.folder / name).read_text(encoding="utf-8") if text is None else dedent(text)
        self.texts[name], self.versions[name] = text, 1
        item = lsp.TextDocumentItem(self.uri(name), "opencl" if name.endswith(".cl") else "cpp", 1, text)
        self.client.text_document_did_open(lsp.DidOpenTextDocumentParams(item))

    def change(self, name, text):
        self.texts[name] = text
        self.versions[name] += 1
        changed = lsp.VersionedTextDocumentIdentifier(self.versions[name], self.uri(name))
        whole = [lsp.TextDocumentContentChangeWholeDocument(text)]
        self.client.text_document_did_change(lsp.DidChangeTextDocumentParams(changed, whole))

    def replace(self, name, old, new):
        assert old in self.texts[name]
        self.change(name, self.texts[name].replace(old, new))

    def close(self, name):
        del self.texts[name], self.versions[name]
        self.client.text_document_did_close(lsp.DidCloseTextDocumentParams(self.document(name)))

    def configure(self, **settings):
        self.client.set_configuration(settings, section="loopsight")
        self.client.workspace_did_change_configuration(
            lsp.DidChangeConfigurationParams({"loopsight": settings})
        )
        # By the second answer, the server's question about the settings has been asked and answered.
        for _ in range(2):
            self.lenses("none.cl")

    def position(self, name, words):
        """Of the first character of `words`."""
        lines = LineIndex(self.texts[name])
        line, column = lines.position(lines.text.index(words))
        return lsp.Position(line - 1, len(lines.line(line)[: column - 1].encode(self._codec)) // self._width)

    def offset(self, name, position):
        lines = LineIndex(self.texts[name])
        line = lines.line(position.line + 1) if position.line < len(lines) else ""
        before = line.encode(self._codec)[: position.character * self._width].decode(self._codec)
        return lines.offset(position.line + 1, len(before) + 1)

    def text_at(self, name, range_):
        return self.texts[name][self.offset(name, range_.start) : self.offset(name, range_.end)]

    def diagnostics(self, name):
        """A request about a document is answered only after its diagnostics have been sent."""
        self.lenses(name)
        return self.shown(name)

    def shown(self, name):
        return list(self.client.diagnostics.get(self.uri(name), ()))

    def codes(self, name):
        return [diagnostic.code for diagnostic in self.diagnostics(name)]

    def lenses(self, name):
        return self.request(lsp.TEXT_DOCUMENT_CODE_LENS, lsp.CodeLensParams(self.document(name)))

    def hints(self, name):
        """By line, from 1."""
        everything = lsp.Range(lsp.Position(0, 0), lsp.Position(100_000, 0))
        hints = self.request(
            lsp.TEXT_DOCUMENT_INLAY_HINT, lsp.InlayHintParams(self.document(name), everything)
        )
        return [(hint.position.line + 1, hint.label) for hint in hints]

    def hover(self, name, words):
        hover = self.request(
            lsp.TEXT_DOCUMENT_HOVER, lsp.HoverParams(self.document(name), self.position(name, words))
        )
        return hover and hover.contents.value

    def actions(self, name, words, only=None, automatic=False):
        at = self.position(name, words)
        context = lsp.CodeActionContext([], only, lsp.CodeActionTriggerKind.Automatic if automatic else None)
        params = lsp.CodeActionParams(self.document(name), lsp.Range(at, at), context)
        return self.request(lsp.TEXT_DOCUMENT_CODE_ACTION, params)

    def act(self, name, words, title):
        action = next(each for each in self.actions(name, words) if title in each.title and not each.disabled)
        if action.edit:
            assert self.apply(action.edit)
        if action.command:
            self.execute(action.command)
        return action

    def execute(self, command):
        return self.request(
            lsp.WORKSPACE_EXECUTE_COMMAND, lsp.ExecuteCommandParams(command.command, command.arguments)
        )

    def apply(self, edit):
        """Refuses an edit for another version, as editors do."""
        names = {self.uri(name): name for name in self.texts}
        changes = [(uri, None, edits) for uri, edits in (edit.changes or {}).items()]
        changes += [
            (c.text_document.uri, c.text_document.version, c.edits) for c in edit.document_changes or ()
        ]
        if any(version not in (None, self.versions[names[uri]]) for uri, version, _ in changes):
            return False
        for uri, _, edits in changes:
            name, text = names[uri], self.texts[names[uri]]
            for each in reversed(edits):
                start, end = self.offset(name, each.range.start), self.offset(name, each.range.end)
                text = text[:start] + each.new_text + text[end:]
            self.change(name, text)
        return True
