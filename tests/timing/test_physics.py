"""Figures obey physics: generated kernels against bounds that owe nothing to the model."""

import os

import pytest

from generated_kernels import dependent_nest, streams
from loopsight.offload.advise import advise_offload
from loopsight.settings.schema import Settings
from loopsight.targets.resources import RESOURCES, total
from support import analyse_text, reader
from timed_designs import timed

SEEDS = range(int(os.environ.get("LOOPSIGHT_SEEDS", 40)))
ROUNDING = 1.001
SAMPLING = 1.03


def assert_parts_add_up(analysis):
    design, (timing,) = analysis.estimate, analysis.timing.kernels
    kernel = timing.estimate
    rows = total(item.area for item in kernel.items) * kernel.compute_units
    whole = total([rows, design.board, design.interconnect, design.channels])
    for name in RESOURCES:
        assert getattr(whole, name) == pytest.approx(getattr(design.total, name))
        assert getattr(design.low, name) <= getattr(design.total, name) <= getattr(design.high, name)
    assert timing.low / ROUNDING <= timing.seconds <= timing.high * ROUNDING
    seconds = {each.loop.region: each.seconds for each in timing.loops}
    assert all(own <= seconds.get(loop.parent, timing.seconds) * ROUNDING for loop, own in seconds.items())
    if kernel.kernel.kind == "single-task":
        assert sum(each.share for each in timing.loops if each.loop.region.depth == 1) <= ROUNDING
    for recurrence in (each for loop in kernel.loops for each in loop.recurrences):
        assert sum(step.cycles for step in recurrence.steps) == pytest.approx(recurrence.cycles)


@pytest.mark.parametrize("seed", SEEDS)
def test_no_time_is_below_the_executed_recurrence(seed):
    nest, n = dependent_nest(seed)
    analysis = analyse_text(
        nest.source, params=(("n", n),), compiler=("22.4", "22.4", "22.4", "18.1")[seed % 4]
    )
    assert analysis.timing.kernels[0].cycles >= nest.critical_path(n), nest.source
    assert_parts_add_up(analysis)


@pytest.mark.parametrize("seed", SEEDS)
def test_ddr_delivers_no_more_than_its_peak(seed):
    source, settings, touched = streams(seed)
    analysis = analyse_text(source, **settings)
    (timing,), peak = analysis.timing.kernels, analysis.timing.peak_bytes_per_second
    assert timing.low >= touched / peak, source
    assert sum(unit.bytes for unit in timing.units) * SAMPLING >= touched, source
    assert max(timing.bytes_per_second, sum(unit.bytes_per_second for unit in timing.units)) <= peak, source
    assert_parts_add_up(analysis)


ROWS = "for (int r = 0; r < n; r++)"
COLUMNS = "for (int j = 0; j < m; j++)"
# Each takes at least one division, of 14 cycles, for so many of its n * m iterations.
CHAINS = {
    "through both loops": (1, f"{ROWS} {COLUMNS} p = p / a[r * m + j];"),
    "with a step between": (1, f"{ROWS} {{ {COLUMNS} p = p / a[r * m + j]; p += b[r]; }}"),
    "through an array of the iteration": (
        1,
        f"{ROWS} {{ float t[64]; float q = p; {COLUMNS} {{ q /= a[j]; t[j] = q; }} p = t[ix[r]]; }}",
    ),
    "through a swap": (0.5, f"float q = 2; {ROWS} {{ float s = q; {COLUMNS} s /= a[j]; q = p; p = s; }}"),
    "through the row before": (1, f"{ROWS} {COLUMNS} c[r * m + j + 1] = c[r * m + j] / a[j];"),
    "through a trip count": (
        1,
        f"{ROWS} {{ float q = a[r]; int j = 0;\n// loopsight: trips=32\n"
        "do { q /= b[j]; j++; } while (q > p);\np = j; }",
    ),
}


@pytest.mark.parametrize("pragma", ["", "loop_coalesce", "unroll 2", "max_concurrency 16"])
@pytest.mark.parametrize("chain", CHAINS)
def test_no_directive_removes_a_true_dependency(chain, pragma):
    share, nest = CHAINS[chain]
    nest = nest.replace(ROWS, f"\n#pragma {pragma}\n{ROWS}") if pragma else nest
    timing = timed(f"float p = 1; {nest} c[0] = p;", params={"n": 1000, "m": 32})
    assert timing.cycles >= 14 * 1000 * 32 * share


def test_independent_rows_still_interleave_and_coalesce():
    body = f"{ROWS} {{ float p = 1; {COLUMNS} p = p / a[j]; c[r] = p; }}"
    assert timed(body, params={"n": 1000, "m": 32}).cycles < 3 * 1000 * 32
    body = f"int s = 0;\n#pragma loop_coalesce\n{ROWS} {{ {COLUMNS} s += ix[r * m + j]; s ^= r; }} c[0] = s;"
    assert timed(body, params={"n": 10_000, "m": 4}).cycles < 1.1 * 10_000 * 4


def test_a_fused_loop_keeps_its_own_ii():
    loops = "for (int i = 0; i < m; i++) c[i] = 0; for (int i = 0; i < n; i++) p /= a[i];"
    timing = timed(f"float p = 1;\n#pragma loop_fuse\n{{ {loops} }} c[m] = p;", params={"n": 9999, "m": 9})
    assert [each.loop.status for each in timing.loops] == ["pipelined", "fused"]
    assert timing.cycles >= 14 * 9999


@pytest.mark.parametrize("lanes", [8, 512])
@pytest.mark.parametrize(
    "step", ["p /= a[i];", "c[i + 1] = c[i] / a[i];", "t[(i + 1) & 1023] = t[i & 1023] / a[i];"]
)
def test_unrolling_keeps_a_chain_whole(lanes, step):
    loop = f"#pragma unroll {lanes}\nfor (int i = 0; i < n; i++) {step}"
    timing = timed(f"float p = 1, t[1024];\n{loop} c[0] = p + t[m];", params={"n": 1 << 16, "m": 1})
    assert timing.cycles * SAMPLING >= 14 << 16


def test_a_compute_unit_takes_whole_work_groups():
    attributes = "__attribute__((reqd_work_group_size(4096, 1, 1), num_compute_units(8)))"
    one, eight = (timed("c[get_global_id(0)] = 1;", attributes, global_size=(n,)) for n in (4096, 8 * 4096))
    assert 4096 <= one.cycles <= eight.cycles < 2 * 4096


def test_no_clock_is_beyond_the_device():
    clock = timed("c[0] = 1;", flags=("-clock=2000",)).clock
    assert clock.low < 345 < clock.mhz <= clock.high < 500


@pytest.mark.parametrize("seed", SEEDS[::4])
def test_no_rate_is_above_its_roof(seed):
    nest, n = dependent_nest(seed)
    for source, settings in (streams(seed)[:2], (nest.source, {"params": (("n", n),)})):
        report = advise_offload("k.cl", Settings(**settings), reader({"k.cl": source}))
        runs = [verdict.run for each in report.candidates for verdict in each.verdicts if verdict.run]
        assert runs
        for chart in (run.roofline for run in runs if run.roofline):
            assert all(point.share <= ROUNDING for point in chart.points), (chart, source)
            assert chart.rate <= max(roof.rate for roof in chart.compute_roofs), (chart, source)
            assert all(
                chart.rate <= roof.rate * ROUNDING for roof in chart.compute_roofs if roof.name == "pipeline"
            )


def test_a_constant_table_that_data_indexes_is_taken_to_fit():
    source = """kernel void k(constant int *t, global const int *restrict x, global int *restrict y) {
        for (int i = 0; i < 1 << 20; i++) y[i] = t[x[i]];
    }"""
    assert analyse_text(source).timing.kernels[0].cycles < 1.1 * (1 << 20)


def test_the_constant_cache_holds_only_what_fits():
    source = """kernel void k(constant int16 *x, global int *y) {
        for (int i = 0; i < 1 << 20; i++) y[i] = x[i].s0 + x[i].sf;
    }"""
    analysis = analyse_text(source, flags=("-clock=400",))
    assert analysis.timing.seconds >= (64 << 20) / analysis.timing.peak_bytes_per_second


@pytest.mark.parametrize(("n", "trips"), [(8, 8), (30, 21)])
def test_the_first_exit_test_to_fail_ends_a_loop(n, trips):
    timing = timed("for (int i = n; i-- > 0;) { c[i] = 0; if (i == 9) break; }", params={"n": n})
    assert timing.loops[0].trips == trips
