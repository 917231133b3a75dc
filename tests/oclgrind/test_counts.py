"""Trips, operations and bytes agree with an execution."""

import os
import re

import pytest

from generated_kernels import MARKERS, counted_nest
from loopsight.timing.bindings import bind
from loopsight.timing.counts import Counts
from oclgrind_runs import run
from support import analyse_text

SAMPLING = 0.1


@pytest.mark.parametrize("seed", range(int(os.environ.get("LOOPSIGHT_SEEDS", 100))))
def test_counts_agree(seed, tmp_path):
    source, n, items = counted_nest(seed)
    arguments = ["<size=16384 fill=1 float>"] * 6 + [f"<size=4 int> {n}"]
    options = "--inst-counts", "--build-options", "-cl-opt-disable"
    printed = run(tmp_path, source, (items,), (1,), arguments, *options)
    assert "Instructions executed" in printed

    def executed(pattern):
        return sum(map(int, re.findall(rf"([\d]+) - {pattern}", printed.replace(",", ""))))

    analysis = analyse_text(source, params=(("n", n),), global_size=(items,))
    (timing,) = analysis.timing.kernels
    kernel = timing.estimate
    counts = Counts(kernel.facts, bind(kernel.graph, analysis.settings, analysis.design.sources))
    for level, marker in enumerate(MARKERS):
        calls = executed(f"call _Z3{marker}f")
        moved = [unit.bytes for unit in timing.units if unit.unit.memory.name in (f"x{level}", f"y{level}")]
        assert sum(moved) == pytest.approx(8 * calls, rel=SAMPLING), source
        # Hardware computes in every lane of every iteration; only a guard or a remainder leaves some unused.
        issued = sum(counts.of[node.region].iterations for node in kernel.graph.nodes() if node.op == marker)
        assert issued * (1 + SAMPLING) >= calls, source
        if not re.search("unroll|continue|break", source):
            assert issued == pytest.approx(calls, rel=SAMPLING), source
    moved = sum(unit.bytes for unit in timing.units)
    assert moved == pytest.approx(4 * executed("(?:load|store) global"), rel=SAMPLING), source
