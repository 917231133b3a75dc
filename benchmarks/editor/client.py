"""The least that can drive a language server, so that the client adds nothing to the times."""

import itertools
import json
import shutil
import subprocess
import sysconfig
import time
from pathlib import Path

LOOPSIGHT = [shutil.which("loopsight", path=sysconfig.get_path("scripts")), "server"]
CAPABILITIES = {
    "textDocument": {
        "publishDiagnostics": {"versionSupport": True, "relatedInformation": True},
        "hover": {"contentFormat": ["markdown"]},
    }
}


class Client:
    """Each action returns the milliseconds from sending it to having the answer."""

    def __init__(self, command, root, log=subprocess.DEVNULL, settings=None, env=None):
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, env=env)
        self._numbers = itertools.count(1)
        self.answer = None
        hello = {"rootUri": root.as_uri(), "capabilities": CAPABILITIES, "initializationOptions": settings}
        self.request("initialize", {"processId": None, **hello})
        self._send("initialized", {})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.request("shutdown", None)
        self._send("exit", None)
        self._process.communicate()

    def open(self, path, text):
        item = {"uri": path.as_uri(), "languageId": "opencl", "version": next(self._numbers), "text": text}
        return self._until_diagnostics("textDocument/didOpen", {"textDocument": item})

    def change(self, path, text):
        item = {"uri": path.as_uri(), "version": next(self._numbers)}
        # Without `wantDiagnostics`, clangd would first wait to see whether more edits come.
        params = {"textDocument": item, "contentChanges": [{"text": text}], "wantDiagnostics": True}
        return self._until_diagnostics("textDocument/didChange", params)

    def close(self, path):
        self._send("textDocument/didClose", {"textDocument": {"uri": path.as_uri()}})

    def request(self, method, params):
        number, started = next(self._numbers), time.perf_counter()
        self._send(method, params, id=number)
        while (message := self._receive()).get("id") != number or "method" in message:
            pass
        self.answer = message.get("result")
        return (time.perf_counter() - started) * 1e3

    def megabytes(self):
        """Resident memory, on Linux."""
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(status.partition("VmRSS:")[2].split()[0]) * 1024 / 1e6

    def _until_diagnostics(self, method, params):
        version, started = params["textDocument"]["version"], time.perf_counter()
        self._send(method, params)
        while (said := self._receive().get("params") or {}).get("version") != version:
            pass
        self.answer = said["diagnostics"]
        return (time.perf_counter() - started) * 1e3

    def _send(self, method, params, **more):
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        self._process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self._process.stdin.flush()

    def _receive(self):
        length = int(self._process.stdout.readline().partition(b":")[2])
        while self._process.stdout.readline().strip():
            pass
        return json.loads(self._process.stdout.read(length))
