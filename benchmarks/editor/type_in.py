"""Types real kernels into the server, one character at a time, and counts what went wrong.

Each file is typed from nothing, and then each line is typed again between its neighbours. Now and then the
server is also asked for hints, a hover and code actions. The last diagnostics must equal the first.
"""

import argparse
import sys
import tempfile
from pathlib import Path
from statistics import median

from client import LOOPSIGHT, Client

from loopsight.source.files import read_file


def keystrokes(text):
    """Each text that the editor holds, with the length of the part before the cursor."""
    for length in range(1, len(text) + 1):
        yield text[:length], length
    start = 0
    for line in text.splitlines(keepends=True):
        rest = text[start + len(line.rstrip()) :]
        for length in range(start + len(line) - len(line.lstrip()), len(text) - len(rest) + 1):
            yield text[:length] + rest, length
        start += len(line)


def look_around(client, path, line):
    document = {"textDocument": {"uri": path.as_uri()}}
    start, end = ({"line": each, "character": 8} for each in (max(line - 1, 0), line))
    lines = document | {"range": {"start": start, "end": end}}
    client.request("textDocument/inlayHint", lines)
    client.request("textDocument/codeLens", document)
    client.request("textDocument/documentSymbol", document)
    client.request("textDocument/hover", document | {"position": start})
    client.request("textDocument/codeAction", lines | {"context": {"diagnostics": []}})


def type_in(path, every, log):
    """The keystrokes' times, how many showed an error that the file lacks, and whether the end is stale."""
    text, times, false_errors = read_file(str(path)), [], 0
    with Client(LOOPSIGHT, path.parent, log=log) as client:
        client.open(path, text)
        fresh = client.answer
        for typed, cursor in list(keystrokes(text))[::every]:
            times.append(client.change(path, typed))
            if new := errors(client.answer) - errors(fresh):
                false_errors += 1
                print(f"{path}: {', '.join(new)} after {typed[:cursor][-50:]!r}", file=sys.stderr)
            if len(times) % 10 == 0:
                look_around(client, path, typed.count("\n", 0, cursor))
        client.change(path, text)
        return times, false_errors, client.answer != fresh


def errors(diagnostics):
    return {each["code"] for each in diagnostics if each["severity"] == 1}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--every", type=int, default=1, metavar="N", help="send only every Nth keystroke")
    arguments = parser.parse_args()
    print("| File | Keystrokes | Median | Slowest | Faults | Passing errors | Stale |")
    print("|---|--:|--:|--:|--:|--:|---|")
    for path in arguments.files:
        with tempfile.TemporaryFile("w+") as log:
            times, false_errors, is_stale = type_in(path.resolve(), arguments.every, log)
            log.seek(0)
            said = log.read()
        faults = said.count("Traceback")
        speed = f"{len(times):,} | {median(times):.0f} ms | {max(times):,.0f} ms"
        trouble = f"{faults} | {false_errors} | {'yes' if is_stale else 'no'}"
        print(f"| {path.name} | {speed} | {trouble} |", flush=True)
        if faults:
            print(said[said.index("Traceback") :].partition(" ERROR ")[0], file=sys.stderr)


if __name__ == "__main__":
    main()
