"""Writes rewrites.md and restructuring.md from docstrings, and walkthrough.md by running its commands.

A test fails when one is out of date.
"""

import contextlib
import difflib
import importlib
import io
import json
import os
import pkgutil
import re
import shlex
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from loopsight.cli.main import main
from loopsight.fixes.registry import Rewrite, all_rewrites
from loopsight.fixes.restructuring import steps
from loopsight.source.figures import duration, factor, number

DOCS = Path(__file__).resolve().parent
EXAMPLE = DOCS.parent / "examples" / "noise_gate.cl"
SIZE = "--param n=16777216"
STENCIL = DOCS.parent / "examples" / "diffuse.cl"
STENCIL_SIZE = "--param w=4096 --param h=2048 --global-size 4096,2048"

RESTRUCTURING = """\
<!-- Written by docs/write_fixes.py from the steps' docstrings. -->

# The steps of `optimize`

Each is a loop transformation, for OpenCL and SYCL, that rewrites the result of the previous step.
[optimize.md](optimize.md) says how they are searched.
"""

REWRITES = """\
<!-- Written by docs/write_fixes.py from the rewrites' docstrings. -->

# Rewrites

Each example, one in OpenCL and one in SYCL, is a test and is run on the emulator. [fixes.md](fixes.md) says
how to ask for a rewrite.

| Rewrite | What it does | Answers | Also offered on |
|---|---|---|---|
"""

WALKTHROUGH = f"""\
<!-- Written by docs/write_fixes.py, which runs the commands. -->

# From naive to tuned

This is [examples/{EXAMPLE.name}](../examples/{EXAMPLE.name}), as one would write it for a CPU. Each step is
one command on a copy of it, or one code action in the editor. `loopsight fix --unsafe` applies the first four
fixes in one run. All figures are estimates, for 16 million samples on the default board. II is the
initiation interval: the cycles from the start of one iteration to the start of the next. The table gives the
kernel's own area. The price of a fix also counts the interconnect, so the two can differ.
"""


class Step(NamedTuple):
    title: str
    why: str
    command: str


STEPS = (
    Step(
        "Promise that the buffers do not overlap",
        "Each store might change what the next iteration loads, so the loop waits for it. Only you know\n"
        "that the buffers are apart, which is why the fix needs `--unsafe`.",
        "fix --unsafe --select missing-restrict",
    ),
    Step(
        "Keep the sum out of global memory",
        "`*energy` still makes a round trip to DDR in every iteration. This fix assumes nothing.",
        "fix --select memory-dependency",
    ),
    Step(
        "Stay in single precision",
        "`0.5` is a `double`, and so is all the arithmetic that it touches.",
        "fix --unsafe --select double-promotion",
    ),
    Step(
        "Let a DSP block keep the sum",
        "A DSP block adds a term every cycle, but only to a sum that is updated in every iteration.",
        "fix --unsafe --select data-dependency",
    ),
    Step(
        "Unroll until memory is the limit",
        "The loop now takes a sample a cycle. `tune` finds how many it can usefully take.",
        "tune --apply",
    ),
)


class Stage(NamedTuple):
    """The kernel after a command."""

    output: str
    source: str
    report: dict


def replay() -> list[Stage]:
    """The example as it is, and after each step."""
    plain = mock.patch.dict(os.environ, NO_COLOR="1")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), plain:
        copy = Path(shutil.copy(EXAMPLE, folder))
        stages = []
        for step in (None, *STEPS):
            output = _run(step.command) if step else ""
            stages.append(Stage(output, copy.read_text("utf-8"), json.loads(_run("report --format json"))))
        return stages


def _typed(command: str) -> str:
    return f"loopsight {command} {SIZE} {EXAMPLE.name}"


def _run(command: str) -> str:
    with contextlib.redirect_stdout(io.StringIO()) as output:
        if main(shlex.split(_typed(command))[1:]):
            raise RuntimeError(f"`{_typed(command)}` failed")
    return output.getvalue()


def render_walkthrough() -> str:
    stages = replay()
    parts = [WALKTHROUGH, f"```c\n{stages[0].source}```\n", _table(stages)]
    for at, (step, before, after) in enumerate(zip(STEPS, stages, stages[1:], strict=False), 1):
        _, _, *changes = difflib.unified_diff(before.source.split("\n"), after.source.split("\n"), n=1)
        diff = "\n".join(line for line in changes if line.strip() and not line.startswith("@@"))
        parts += [
            f"## {at}. {step.title}\n\n{step.why}\n",
            f"```console\n$ {_typed(step.command)}\n{after.output.rstrip()}\n```\n",
            f"```diff\n{diff}\n```\n",
        ]
    return "\n".join([*parts, *_restructured()])


def _restructured() -> list[str]:
    plain = mock.patch.dict(os.environ, NO_COLOR="1")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), plain:
        copy, said = Path(shutil.copy(STENCIL, folder)), []
        for command in ("check", "optimize --apply"):
            typed = f"loopsight {command} {STENCIL_SIZE} {STENCIL.name}"
            with contextlib.redirect_stdout(io.StringIO()) as output:
                main(shlex.split(typed)[1:])
            said.append(f"```console\n$ {typed}\n{output.getvalue().rstrip()}\n```\n")
        return [
            "## Restructure with one command\n",
            f"[examples/{STENCIL.name}](../examples/{STENCIL.name}) never stalls.\nIts structure "
            "holds it back, which is work for [`optimize`](optimize.md).\n",
            f"```c\n{STENCIL.read_text('utf-8')}```\n",
            *said,
            f"```c\n{copy.read_text('utf-8')}```\n",
        ]


def render_restructuring() -> str:
    modules = (
        importlib.import_module(f"{steps.__name__}.{each.name}")
        for each in pkgutil.iter_modules(steps.__path__)
    )
    pages = (each.__doc__.strip().partition("\n") for each in modules)
    return RESTRUCTURING + "".join(f"\n## {title.removesuffix('.')}\n{rest}\n" for title, _, rest in pages)


def _table(stages: list[Stage]) -> str:
    rows = ["| After | II | Time | Speed | ALUT | RAM | DSP |", "|---|--:|--:|--:|--:|--:|--:|"]
    titles = ["Nothing", *(f"{at}. {step.title}" for at, step in enumerate(STEPS, 1))]
    for title, stage in zip(titles, stages, strict=True):
        (kernel,), (first,) = stage.report["kernels"], stages[0].report["kernels"]
        ii = max(loop["ii"] or 1 for loop in kernel["loops"])
        times = duration(kernel["seconds"]), factor(first["seconds"] / kernel["seconds"])
        area = (number(kernel["area"][resource]) for resource in ("alut", "ram", "dsp"))
        rows.append(f"| {' | '.join([title, str(ii), *times, *area])} |")
    return "\n".join([*rows, ""])


def render_rewrites() -> str:
    rewrites = all_rewrites().values()
    return REWRITES + "".join(map(_row, rewrites)) + "".join(map(_section, rewrites))


def _row(rewrite: Rewrite) -> str:
    codes = ", ".join(f"[{code}](rules.md#{code})" for code in rewrite.codes)
    place = f"a {rewrite.on}" if rewrite.on else ""
    return f"| [{rewrite.name}](#{rewrite.name}) | {rewrite.summary} | {codes} | {place} |\n"


def _section(rewrite: Rewrite) -> str:
    page = re.sub(r"(?m)^```diff (\w+)=(\S+)", r"With `--\1 \2`:\n\n```diff", rewrite.page)
    return f"\n## {rewrite.name}\n\n{page}\n"


PAGES = {
    DOCS / "restructuring.md": render_restructuring,
    DOCS / "rewrites.md": render_rewrites,
    DOCS / "walkthrough.md": render_walkthrough,
}

if __name__ == "__main__":
    for path, render in PAGES.items():
        path.write_text(render(), encoding="utf-8")
