"""Holds the cache traffic model against Valgrind's cachegrind: `python benchmarks/cache_traffic.py`.

Needs gcc and valgrind. Each function of cache_nests.c is one nest; both sides count the lines it fetches.
"""

import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from loopsight.lowering.design import lower_design
from loopsight.offload.caches.footprint import Geometry
from loopsight.offload.caches.traffic import misses
from loopsight.offload.nests import outermost_nests
from loopsight.settings.schema import Settings

SOURCE = Path(__file__).with_name("cache_nests.c")
LINE = 64
# Cachegrind's name, bytes and ways; then the events that count its misses.
CACHES = {
    "L1": ("D1", 32 * 1024, 8, ("D1mr", "D1mw")),
    "last level": ("LL", 1024 * 1024, 16, ("DLmr", "DLmw")),
}
SCAFFOLDING = ("main", "empty_the_caches")
TOLERANCE = 1.5


class Row(NamedTuple):
    nest: str
    lines: dict[str, tuple[float, int]]
    """By cache: the model's count, and cachegrind's."""

    @property
    def agrees(self) -> bool:
        return all(1 / TOLERANCE <= model / real <= TOLERANCE for model, real in self.lines.values())


def simulated() -> dict[str, dict[str, int]]:
    """Event counts by function."""
    with tempfile.TemporaryDirectory() as folder:
        program, output = Path(folder, "nests"), Path(folder, "counts")
        # -O1 keeps the loops in their written order.
        subprocess.run(["gcc", "-O1", "-fno-inline", SOURCE, "-o", program], check=True)
        shapes = [f"--{name}={size},{ways},{LINE}" for name, size, ways, _ in CACHES.values()]
        tool = ["valgrind", "--tool=cachegrind", "--cache-sim=yes", f"--cachegrind-out-file={output}"]
        subprocess.run([*tool, *shapes, program], check=True, capture_output=True)
        text = output.read_text()
    counts: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
    for line in text.splitlines():
        if line.startswith("events:"):
            events = line.split()[1:]
        elif line.startswith("fn="):
            function = line.removeprefix("fn=")
        elif line[:1].isdigit():
            for event, count in zip(events, line.split()[1:], strict=False):
                counts[function][event] += int(count)
    return counts


def compare() -> list[Row]:
    design = lower_design([str(SOURCE)], Settings(), host_functions=True)
    counts, rows = simulated(), []
    for nest in outermost_nests(design, str(SOURCE), Settings(), lambda: None):
        if (name := nest.work.graph.kernel.name) not in SCAFFOLDING:
            lines = {}
            for cache, (_, size, ways, events) in CACHES.items():
                fetched = misses(nest.work.references, size, Geometry(LINE, size // ways)).fetched
                lines[cache] = (sum(fetched.values()) / LINE, sum(counts[name][event] for event in events))
            rows.append(Row(name, lines))
    return rows


def table(rows: list[Row]) -> str:
    headings = [f"{cache}: model | cachegrind | ratio" for cache in CACHES]
    lines = [f"| Nest | {' | '.join(headings)} |", "|---|" + "--:|" * 3 * len(CACHES)]
    for row in rows:
        cells = [f"{model:,.0f} | {real:,} | {model / real:.2f}" for model, real in row.lines.values()]
        lines.append(f"| {row.nest.replace('_', ' ')} | {' | '.join(cells)} |")
    return "\n".join(lines)


if __name__ == "__main__":
    found = compare()
    print(table(found))
    print(f"\n{sum(row.agrees for row in found)} of {len(found)} are within {TOLERANCE}x in both caches.")
