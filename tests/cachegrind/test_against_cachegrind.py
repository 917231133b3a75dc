"""The traffic model against a real cache simulator. `.ci/cachegrind` installs what this needs."""

import runpy
from pathlib import Path

BENCHMARK = Path(__file__).parents[2] / "benchmarks" / "cache_traffic.py"


def test_three_nests_in_four_are_within_half_again():
    benchmark = runpy.run_path(str(BENCHMARK))
    rows = benchmark["compare"]()
    assert len(rows) >= 15
    assert 4 * sum(row.agrees for row in rows) >= 3 * len(rows), benchmark["table"](rows)
