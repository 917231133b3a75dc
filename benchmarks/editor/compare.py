"""Times each side of a comparison in one run, and prints the first table of docs/editors.md.

python benchmarks/editor/compare.py [--before CHECKOUT] [--samples HLS_SAMPLES] [--pipecnn PIPECNN]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from client import LOOPSIGHT, Client
from run import add_clangd_option, require_analysed, start_clangd
from sources import Source

from loopsight.source.files import read_file

QRD = {"ROWS_COMPONENT": 128, "COLS_COMPONENT": 128, "COMPLEX": 1, "FIXED_ITERATIONS": 64, "FPGA_HARDWARE": 1}
QRD_EDITS = {
    "an edit in `main`": (
        "ReferenceDesigns/qrd/src/qrd_demo.cpp",
        "kRandomSeed = 1138",
        "kRandomSeed = 1138{}",
    ),
    "an edit in the function that launches": ("ReferenceDesigns/qrd/src/qrd.hpp", "/ 1.0e9", "/ 1.0{}e9"),
    "an edit in a comment of the kernel": ("include/streaming_qrd.hpp", "// end of s", "// end of s {}"),
}
LOOPS = {
    "a proven `ivdep`": "for (int i = 0; i < n; i++)\n    out[i + n] = out[i] + a[i + @];\n",
    "an accumulator": "float s@ = 1;\nfor (int i = 0; i < n; i++)\n    s@ += a[i + @];\nout[@] = s@;\n",
}
RESTING = {"diagnostics": [], "triggerKind": 2}


def row(measure, ours, theirs, unit="ms", *, faster=False):
    ratio = f"{theirs / ours:.1f}x faster" if faster else f"{ours / theirs:.2f}x"
    print(f"| {measure} | {ours:,.1f} {unit} | {theirs:,.1f} {unit} | {ratio} |", flush=True)


def environment(checkout):
    folders = os.pathsep.join(str(checkout.resolve() / each) for each in ("analyzers", "server"))
    return os.environ | {"PYTHONPATH": folders}


def edits_in_turn(pairs, edits):
    """The median for each pair of a client and its source."""
    for client, source in pairs:
        client.open(source.path, source.text)
        require_analysed(client, "")
    times = [[client.change(source.path, source.edit()) for client, source in pairs] for _ in range(edits)]
    for client, source in pairs:
        client.close(source.path)
    return map(median, zip(*times, strict=True))


def against_clangd(ours, clangd, folder, edits):
    for template, what, sizes in (
        ("heat.cl", "kernels of 100 lines", (1, 10, 50)),
        ("small.cl", "small kernels with many findings", (10, 100, 500)),
    ):
        for copies in sizes:
            pairs = [(client, Source(folder, template, copies)) for client in (ours, clangd)]
            lines = pairs[0][1].text.count("\n")
            row(f"An edit in {lines:,} lines of {what}, against clangd", *edits_in_turn(pairs, edits))


def sycl_against_opencl(ours, folder, edits):
    for template, where in (
        ("small.cpp", "each in its own function"),
        ("together.cpp", "all in one function"),
    ):
        pairs = [(ours, Source(folder, name, 20)) for name in (template, "small.cl")]
        row(f"An edit among 20 SYCL kernels, {where}, against OpenCL", *edits_in_turn(pairs, edits))


def qrd_times(samples, env):
    settings = {"defines": [f"{name}={value}" for name, value in QRD.items()], "include-dirs": ["include"]}
    main, times = samples / "ReferenceDesigns/qrd/src/qrd_demo.cpp", []
    with Client(LOOPSIGHT, samples, settings=settings, env=env) as client:
        times.append(client.open(main, read_file(str(main))))
        for name, old, new in QRD_EDITS.values():
            path, text = samples / name, read_file(str(samples / name))
            assert old in text, f"{name} is not the version that this script knows"
            if path != main:
                client.open(path, text)
            times.append(
                median(client.change(path, text.replace(old, new.format("0" * n))) for n in (1, 2, 3))
            )
        client.request("textDocument/codeLens", {"textDocument": {"uri": (main.parent / "qrd.hpp").as_uri()}})
        assert len(client.answer) == 4, "its four kernels were not found"
    return times


def qrd(samples, before):
    names = ["first analysis", *QRD_EDITS]
    for name, *times in zip(names, qrd_times(samples, None), qrd_times(samples, before), strict=True):
        row(f"qrd, {name}, against the earlier version", *times, faster=True)


def resting_cursor(pipecnn):
    """The cursor stops at the start of every line's code, each time just after an edit or another stop."""
    path = pipecnn / "project_intel/device/conv_pipe.cl"
    text, old = read_file(str(path)), "uint item_loop_cnt = 0"
    with Client(LOOPSIGHT, path.parent, settings={"include-dirs": ["RTL"]}) as client:
        client.open(path, text)
        assert len(client.answer) > 5, "its findings are missing"
        assert old in text, "it is not the version that this script knows"
        edit = median(client.change(path, text.replace(old, f"{old} * {n}")) for n in range(2, 9))
        times = []
        for number, line in enumerate(text.splitlines()):
            at = {"line": number, "character": len(line) - len(line.lstrip())}
            asked = {
                "textDocument": {"uri": path.as_uri()},
                "range": {"start": at, "end": at},
                "context": RESTING,
            }
            times.append(client.request("textDocument/codeAction", asked))
    row("The slowest code actions for a resting cursor in PipeCNN, against an edit", max(times), edit)


def timed(words, env=None):
    """A command's seconds, and what it prints."""
    start = time.perf_counter()
    done = subprocess.run(
        [LOOPSIGHT[0], *map(str, words)], env=env, capture_output=True, text=True, check=True
    )
    return time.perf_counter() - start, done


def fix_many_loops(folder):
    head = "kernel void many(global const float *restrict a, global float *restrict out, int n) {\n"
    for name, loop in LOOPS.items():
        seconds = []
        for loops in (40, 4):
            path = folder / f"loops{loops}.cl"
            path.write_text(head + "".join(loop.replace("@", str(at)) for at in range(loops)) + "}\n")
            runs = [timed(["fix", "--unsafe", "--diff", path]) for _ in range(3)]
            assert f" {loops} fixes to apply" in runs[0][1].stderr, runs[0][1].stderr
            seconds.append(median(each[0] for each in runs))
        row(f"`fix` on 40 loops that each get {name}, against 4", *seconds, "s")


def tune_points(before):
    """The time of a `report` is taken off, which leaves out the start and the first analysis."""
    given = [Path(__file__).parents[1] / "tune_speed.cl", "--param", "frames=1000", "--format", "json"]
    for where, cores in (
        ("one core", {min(os.sched_getaffinity(0))}),
        ("all cores", os.sched_getaffinity(0)),
    ):
        everywhere, times = os.sched_getaffinity(0), []
        os.sched_setaffinity(0, cores)
        for env in (None, before):
            runs = [(timed(["tune", *given], env), timed(["report", *given], env)) for _ in range(3)]
            points = sum(each["estimated"] for each in json.loads(runs[0][0][1].stdout)["kernels"])
            times.append(median(tune[0] - report[0] for tune, report in runs) / points * 1e3)
        os.sched_setaffinity(0, everywhere)
        row(f"A point of `tune` on {where}, against the earlier version", *times, faster=True)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add_clangd_option(parser)
    parser.add_argument("--edits", type=int, default=60, help="for each size of file")
    parser.add_argument("--before", type=Path, help="a checkout of an earlier loopsight, for qrd and `tune`")
    parser.add_argument("--samples", type=Path, help="a checkout of altera-fpga/hls-samples, for qrd")
    parser.add_argument("--pipecnn", type=Path, help="a checkout of doonny/PipeCNN")
    parser.add_argument("--only", choices=("clangd", "sycl", "qrd", "cursor", "fix", "tune"), nargs="+")
    arguments = parser.parse_args()
    before = arguments.before and environment(arguments.before)

    def wants(part, *needed):
        if arguments.only and part not in arguments.only:
            return False
        if not all(needed):
            print(f"{part} is left out, for want of a checkout; see --help", file=sys.stderr)
        return all(needed)

    print("| Measure | Time | Other side | Ratio |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as name, Client(LOOPSIGHT, folder := Path(name)) as ours:
        if wants("clangd"):
            with start_clangd(arguments.clangd, folder) as clangd:
                against_clangd(ours, clangd, folder, arguments.edits)
        if wants("sycl"):
            sycl_against_opencl(ours, folder, arguments.edits)
        if wants("qrd", arguments.samples, before):
            qrd(arguments.samples.resolve(), before)
        if wants("cursor", arguments.pipecnn):
            resting_cursor(arguments.pipecnn.resolve())
        if wants("fix"):
            fix_many_loops(folder)
        if wants("tune", before):
            tune_points(before)


if __name__ == "__main__":
    main()
