"""Predicts run times that were measured on Arria 10 boards, from the source and the stated clock.

    python benchmarks/board_timings.py CLONES [--set NAME] [--rows]

CLONES holds a git clone, bare or not, of each repository in board_timings.toml, named `owner+name`.
Prints the tables of docs/accuracy.md.
"""

import argparse
import itertools
import posixpath
import statistics
import subprocess
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from loopsight.analysis import analyse
from loopsight.settings.schema import Settings
from loopsight.source.figures import duration, percent

CLOSE = 1.5
APART = 1.2


@dataclass(frozen=True)
class Row:
    name: str
    family: str
    """Rows of one family are variants of one computation."""
    measured: float
    predicted: float
    scored: bool = True
    """False for the row that the others' ratios are taken to."""

    @property
    def error(self) -> float:
        return abs(self.predicted / self.measured - 1)

    @property
    def is_close(self) -> bool:
        return 1 / CLOSE <= self.predicted / self.measured <= CLOSE


@cache
def read_blob(clone: Path, commit: str, path: str) -> str:
    command = [
        "git",
        "-C",
        str(clone),
        "cat-file",
        "blob",
        f"{commit}:{posixpath.normpath(path).lstrip('/')}",
    ]
    done = subprocess.run(command, capture_output=True, check=False)
    if done.returncode:
        raise FileNotFoundError(path)
    return done.stdout.decode(errors="replace")


def find_clone(clones: Path, repository: str) -> Path:
    clone = clones / repository.replace("/", "+")
    if not clone.is_dir():
        raise SystemExit(f"clone https://github.com/{repository} to {clone}")
    return next((head.parent for head in sorted(clone.glob("*/HEAD"))), clone)


def predict(clones: Path, run: dict[str, Any], banks: dict[str, int]) -> dict[str | None, float | None]:
    """Seconds by kernel, and under None for the whole design."""
    settings = Settings(
        defines=tuple((name, str(value)) for name, value in run.get("defines", {}).items()),
        include_dirs=tuple(f"/{folder}" for folder in run.get("include_dirs", ())),
        board=run["board"],
        compiler=run.get("compiler"),
        flags=tuple(run.get("flags", ())),
        params=tuple(run.get("params", {}).items()),
        banks=tuple(banks.items()),
        clock=run.get("clock"),
    )
    read = partial(read_blob, find_clone(clones, run["repository"]), run["commit"])
    timing = analyse([posixpath.join("/", run.get("folder", ""), run["file"])], settings, read).timing
    return {None: timing.seconds} | {own.estimate.kernel.name: own.seconds for own in timing.kernels}


def rows_of(clones: Path, shared: dict[str, Any], own: dict[str, Any]) -> Iterator[Row]:
    run = shared | own | {key: shared.get(key, {}) | own.get(key, {}) for key in ("defines", "params")}
    kernels = run.get("kernels", [None])
    if "banks_by_kernel" in run:
        pairs = zip(kernels, run["banks_by_kernel"], strict=True)
        seconds = {kernel: predict(clones, run, banks)[kernel] for kernel, banks in pairs}
    else:
        seconds = predict(clones, run, run.get("banks", {}))
    measured = run["measured"]
    if "work" in run:
        measured = [work / rate for work, rate in zip(run["work"], measured, strict=True)]
    predicted = [seconds.get(kernel) or 0 for kernel in kernels]
    scale = 1 if "clock" in run or not predicted[0] else measured[0] / predicted[0]
    for at, kernel in enumerate(kernels):
        family = kernel if "kernels" in shared else run["file"]
        name = f"{run['name']}, `{kernel}`" if kernel else run["name"]
        yield Row(name, family, measured[at], predicted[at] * scale or float("inf"), "clock" in run or at > 0)


def pairs_apart(rows: list[Row]) -> list[tuple[Row, Row]]:
    """Variants whose measured times differ clearly, the faster first."""
    pairs = itertools.permutations(rows, 2)
    return [(a, b) for a, b in pairs if a.family == b.family and b.measured > APART * a.measured]


def summary(name: str, rows: list[Row], pairs: list[tuple[Row, Row]]) -> str:
    scored = [row for row in rows if row.scored]
    cells = [
        name,
        str(len(scored)),
        percent(statistics.median(row.error for row in scored)),
        f"{sum(row.is_close for row in scored)} of {len(scored)}",
        f"{sum(a.predicted < b.predicted for a, b in pairs):,} of {len(pairs):,}" if pairs else "",
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clones", type=Path)
    parser.add_argument("--set", default="", help="only the sets whose name starts with this")
    parser.add_argument(
        "--rows", action="store_true", help="list every row, not just those that are 25%% off"
    )
    arguments = parser.parse_args()
    sets: dict[str, list[Row]] = {}
    for shared in tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))["sets"]:
        if shared["name"].startswith(arguments.set):
            rows = sets.setdefault(shared["name"], [])
            rows += [row for own in shared["runs"] for row in rows_of(arguments.clones, shared, own)]
    pairs = {name: pairs_apart(rows) for name, rows in sets.items()}
    print("| Set | Rows | Median error | Within 1.5x | Variants in order |\n|---|--:|--:|--:|--:|")
    for name, rows in sets.items():
        print(summary(name, rows, pairs[name]))
    print(summary("All", [*itertools.chain(*sets.values())], [*itertools.chain(*pairs.values())]))
    print("\n| Set | Row | Measured | Predicted | Error |\n|---|---|--:|--:|--:|")
    for name, rows in sets.items():
        for row in rows:
            if row.scored and (arguments.rows or row.error > 0.25):
                times = f"{duration(row.measured)} | {duration(row.predicted)}"
                print(f"| {name} | {row.name} | {times} | {row.predicted / row.measured - 1:+.0%} |")
    for name, apart in pairs.items():
        for faster, slower in apart:
            if faster.predicted >= slower.predicted:
                print(f"\nOut of order in {name}: {faster.name} was faster than {slower.name}", end="")
    print()


if __name__ == "__main__":
    main()
