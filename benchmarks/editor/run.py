"""Times hints, hovers and first analyses, measures memory, and prints the second table of docs/editors.md."""

import argparse
import itertools
import os
import shutil
import sys
import tempfile
from pathlib import Path
from statistics import median, quantiles

from client import LOOPSIGHT, Client
from sources import Source

KERNEL = Path(__file__).with_name("heat.cl").read_text(encoding="utf-8")
LINES = KERNEL.count("\n")
TOOLS = Path(os.environ.get("LOOPSIGHT_TOOLS", Path.home() / ".cache/loopsight-tools"))
SCREEN_LINES = 60


def add_clangd_option(parser):
    parser.add_argument("--clangd", default=shutil.which("clangd", path=TOOLS / "clangd/bin") or "clangd")


def start_clangd(program, folder):
    (folder / ".clang-tidy").write_text("Checks: '-*,altera-*'\n")
    (folder / "compile_flags.txt").write_text("-xcl\n-cl-std=CL1.2\n--target=spir64\n-ferror-limit=0\n")
    return Client([program, "--clang-tidy", "--background-index=false"], folder)


def require_analysed(client, expected_code):
    codes = {each.get("code", "") for each in client.answer}
    if not any(code.startswith(expected_code) for code in codes) or "incomplete-analysis" in codes:
        sys.exit(f"the server did not analyse the kernels: {client.answer[:3]}")


def first_analysis(clients, folder, copies, times):
    """The median for each client, each time on text that it has not seen."""
    taken = [[] for _ in clients]
    for _ in range(times):
        source = Source(folder, "heat.cl", copies)
        for client, own in zip(clients, taken, strict=True):
            own.append(client.open(source.path, source.text))
            client.close(source.path)
    return [median(own) for own in taken]


def keystrokes(ours, folder, copies, edits):
    """Times of edits, and of the first hints and hover after each."""
    source = Source(folder, "heat.cl", copies)
    ours.open(source.path, source.text)
    require_analysed(ours, "")
    document = {"textDocument": {"uri": source.path.as_uri()}}
    loop_line = KERNEL[: KERNEL.index("for (int front")].count("\n")
    samples = []
    for _ in range(edits):
        text = source.edit()
        loop = {"line": source.edited * LINES + loop_line, "character": 5}
        screen = {"start": loop, "end": {"line": loop["line"] + SCREEN_LINES, "character": 0}}
        edit = ours.change(source.path, text)
        hints = ours.request("textDocument/inlayHint", document | {"range": screen})
        assert ours.answer
        hover = ours.request("textDocument/hover", document | {"position": loop})
        assert ours.answer
        samples.append((edit, hints, hover))
    ours.close(source.path)
    return list(zip(*samples, strict=True))


def memory(folder, edits):
    """After each fifth of the edits, in 20 open files of 100 to 1,000 lines."""
    with Client(LOOPSIGHT, folder) as ours:
        sources = [Source(folder, "heat.cl", copies) for copies in (1, 2, 3, 4, 10) * 4]
        for source in sources:
            ours.open(source.path, source.text)
        readings = []
        for done, source in enumerate(itertools.islice(itertools.cycle(sources), edits), 1):
            ours.change(source.path, source.edit())
            if done % (edits // 5) == 0:
                readings.append(ours.megabytes())
        return readings


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add_clangd_option(parser)
    parser.add_argument("--edits", type=int, default=100, help="for each size of file")
    parser.add_argument("--memory-edits", type=int, default=5000, help="0 leaves the memory test out")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with Client(LOOPSIGHT, folder) as ours, start_clangd(arguments.clangd, folder) as clangd:
            first_analysis((ours, clangd), folder, 1, 1)  # loads what either server loads lazily
            sizes = (1, 10, 50)
            first = [first_analysis((ours, clangd), folder, copies, 5) for copies in sizes]
            runs = [keystrokes(ours, folder, copies, arguments.edits) for copies in sizes]
        print_table([copies * LINES for copies in sizes], first, runs)
        if arguments.memory_edits:
            readings = ", ".join(f"{each:.0f}" for each in memory(folder, arguments.memory_edits))
            edits = f"{arguments.memory_edits:,} edits in 20 open files"
            print(f"\nMemory after each fifth of {edits}: {readings} MB.")


def print_table(lines, first, runs):
    edits, hints, hovers = zip(*runs, strict=True)
    rows = {
        "Edit to diagnostics, 95th percentile": [f"{quantiles(each, n=20)[-1]:.1f} ms" for each in edits],
        f"Hints for {SCREEN_LINES} lines, median": [f"{median(each):.1f} ms" for each in hints],
        "Hover on a loop, median": [f"{median(each):.1f} ms" for each in hovers],
        "First analysis": [f"{each:,.0f} ms" for each, _ in first],
        "clangd, first analysis": [f"{each:,.0f} ms" for _, each in first],
    }
    print(f"| Lines | {' | '.join(f'{each:,}' for each in lines)} |\n|---|{'--:|' * len(lines)}")
    for name, cells in rows.items():
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
