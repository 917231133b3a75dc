"""The lifecycle of LSP 3.17, and a client that declares next to nothing."""

import json
import subprocess
import sys

import pytest

from server.driver import PATIENCE, SERVER, SUM


class BareClient:
    def __init__(self, *options):
        self.process = subprocess.Popen([*SERVER, *options], stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def send(self, **message):
        body = json.dumps({"jsonrpc": "2.0", **message}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def receive(self, method=None):
        while True:
            length = int(self.process.stdout.readline().split(b":")[1])
            while self.process.stdout.readline().strip():
                pass
            if (message := json.loads(self.process.stdout.read(length))).get("method") == method:
                return message

    def ask(self, method, params=None):
        self.send(id=1, method=method, params=params)
        answer = self.receive()
        return answer["error"]["code"] if "error" in answer else answer["result"]


@pytest.fixture
def start():
    started = []
    yield lambda *options: started.append(BareClient(*options)) or started[-1]
    for client in started:
        client.process.kill()
        client.process.communicate()


def test_a_bare_client_from_start_to_end(start, tmp_path):
    client, document = start(), {"uri": (tmp_path / "k.cl").as_uri()}
    about, hello = {"textDocument": document}, {"capabilities": {"workspace": {"applyEdit": True}}}
    assert client.ask("textDocument/documentSymbol", about) == -32002
    assert client.ask("initialize", hello)["capabilities"]["codeActionProvider"] is True
    assert client.ask("initialize", hello) == -32600

    opened = {**document, "languageId": "opencl", "version": 1, "text": SUM}
    client.send(method="textDocument/didOpen", params={"textDocument": opened})
    finding = client.receive("textDocument/publishDiagnostics")["params"]["diagnostics"][0]
    assert sorted(finding) == ["code", "message", "range", "severity", "source"]
    assert "\nline 4: " in finding["message"]
    assert max(symbol["kind"] for symbol in client.ask("textDocument/documentSymbol", about)) <= 18

    asked = {**about, "range": finding["range"], "context": {"diagnostics": []}}
    commands = client.ask("textDocument/codeAction", asked)
    assert {tuple(sorted(each)) for each in commands} == {("arguments", "command", "title")}
    chosen = {key: commands[0][key] for key in ("command", "arguments")}
    client.send(id=2, method="workspace/executeCommand", params=chosen)
    request = client.receive("workspace/applyEdit")
    assert request["params"]["edit"]["changes"][document["uri"]]
    client.send(id=request["id"], result={"applied": True})
    assert "error" not in client.receive()
    change = {"textDocument": {**document, "version": 2}, "contentChanges": [{"text": "\n" + SUM}]}
    client.send(method="textDocument/didChange", params=change)
    assert client.ask("workspace/executeCommand", chosen) == -32801

    assert client.ask("shutdown") is None
    assert client.ask("textDocument/documentSymbol", about) == -32600
    client.send(method="exit")
    assert client.process.wait(PATIENCE) == 0


@pytest.mark.parametrize("by_option", [True, False])
def test_the_server_ends_with_its_editor(start, by_option):
    with subprocess.Popen(
        [sys.executable, "-c", "import sys; sys.stdin.read()"], stdin=subprocess.PIPE
    ) as editor:
        client = start(*[f"--clientProcessId={editor.pid}"] * by_option)
        client.ask("initialize", {"capabilities": {}, "processId": None if by_option else editor.pid})
    assert client.process.wait(PATIENCE) == 1
