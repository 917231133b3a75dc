"""Cycles of loop nests and NDRanges, against counts worked out by hand."""

import pytest
from pytest import approx

from loopsight.timing.results import Change
from timed_designs import analyse, kernel, timed

SUM_ROWS = "for (int i = 0; i < n; i++) { double s = 0; for (int j = 0; j < m; j++) s += %s; c[i] = s; }"
ADD = "int i = get_global_id(0); c[i] = a[i] + b[i];"
GROUPS_OF_64 = "__attribute__((reqd_work_group_size(64, 1, 1)))"


def test_the_summary_gives_time_place_limit_and_advice():
    body = "#pragma unroll 16\nfor (int i = 0; i < n; i++) c[i] = a[i] + b[i];"
    assert timed(body, params={"n": 1 << 26}, board="385a", clock=240).summary == (
        "about 39 ms at 240 MHz; 100% of it in the loop at line 3; limited by DDR at 21 of 34 GB/s; "
        "more unrolling will not help"
    )


def test_a_loop_takes_its_ii_for_each_iteration():
    timing = timed("double s = 0; for (int i = 0; i < n; i++) s += a[i]; *c = s;", params={"n": 10**6})
    ii = timing.loops[0].loop.ii
    assert ii > 1
    assert timing.cycles == approx(ii * 10**6, rel=0.001)
    assert (timing.limiter.kind, timing.limiter.text) == ("ii", f"II {ii}, a dependency through `s`")


def test_a_short_loop_is_mostly_fill_and_drain():
    timing = timed("for (int i = 0; i < n; i++) c[i] = sin(exp(a[i]));", params={"n": 4})
    assert timing.cycles >= 4 + timing.loops[0].loop.latency - 1 > 20
    assert timing.limiter.kind == "launch"


def test_a_triangle_takes_half_of_its_square():
    body = "for (int i = 0; i < n; i++) for (int j = 0; j < i; j++) c[i * n + j] = a[j];"
    timing = timed(body, params={"n": 4096})
    assert timing.cycles == approx(4096**2 / 2, rel=0.02)
    assert all(unit.efficiency > 0.9 for unit in timing.units)
    assert timed(body).formula == "n^2 / 2"
    assert "on average" not in timed(body).loops[1].trips_text


def test_a_loop_that_doubles_runs_a_logarithm_of_times():
    body = "for (int s = 1; s < n; s *= 2) for (int i = 0; i < n; i++) c[i] = a[i] + s;"
    assert timed(body, params={"n": 1 << 16}).cycles == approx(16 << 16, rel=0.01)


def test_speculated_iterations_are_paid_at_each_start():
    body = """for (int i = 0; i < n; i++) {
        #pragma speculated_iterations %d
        for (int j = 0; j < m; j++) c[i * m + j] = j;
    }"""
    none, six = (timed(body % count, params={"n": 10**5, "m": 4}) for count in (0, 6))
    assert six.cycles - none.cycles == approx(6 * 10**5, rel=0.02)
    assert "starting an inner loop" in six.limiter.text


def test_a_serial_region_drains_for_each_outer_iteration():
    body = """float s = 1;
        for (int i = 0; i < n; i++) { for (int j = 0; j < m; j++) s += exp(a[j]); s *= b[i]; }
        *c = s;"""
    timing = timed(body, params={"n": 1000, "m": 4})
    assert timing.loops[0].cycles_per_iteration > 4 * timing.loops[1].loop.ii + 15
    assert "serial region on `s`" in timing.limiter.text


def test_interleaving_hides_the_ii_of_an_inner_loop():
    sizes = {"n": 1000, "m": 1000}
    assert timed(SUM_ROWS % "j", params=sizes).cycles == approx(10**6, rel=0.1)
    alone = timed(SUM_ROWS % "j", params={"n": 1, "m": 10**6})
    assert alone.cycles == approx(10**6 * alone.loops[1].loop.ii, rel=0.1)


def test_interleaved_rows_no_longer_stream():
    timing = timed(SUM_ROWS % "a[i * m + j]", params={"n": 1000, "m": 1000})
    assert 1.9e6 < timing.cycles < 3e6
    assert "interleaved outer iterations" in timing.limiter.text
    assert timing.saving(Change({timing.loops[1].loop: 1})) > 0.45


def test_interleaving_is_not_trusted_to_hide_a_ddr_round_trip():
    body = "for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) c[i * 64 + (ix[j] & 63)] += a[j];"
    assert timed(body, params={"n": 1000, "m": 1000}).cycles > 50e6


def test_a_change_is_priced_in_every_unrolled_copy():
    inner = "double s = 0; for (int j = 0; j < n; j++) s += j + m * i; c[i] = s;"
    timing = timed(
        f"for (int r = 0; r < m; r++) {{\n#pragma unroll\nfor (int i = 0; i < 2; i++) {{ {inner} }} }}",
        params={"n": 10**5, "m": 1},
    )
    assert timing.saving(Change({timing.loops[1].loop: 1})) > 0.7


@pytest.mark.parametrize(
    ("attributes", "lanes"),
    [
        ("", 1),
        (f"{GROUPS_OF_64} __attribute__((num_simd_work_items(2)))", 2),
        ("__attribute__((num_compute_units(2)))", 2),
    ],
)
def test_an_ndrange_starts_a_work_item_a_cycle_in_each_lane(attributes, lanes):
    timing = timed(ADD, attributes, global_size=(1 << 22,))
    assert timing.cycles == approx((1 << 22) / lanes, rel=0.03)
    assert [unit.efficiency for unit in timing.units] == [1, 1, 1]
    assert [transfer.bytes for transfer in timing.transfers] == [4 << 22] * 3


def test_a_barrier_holds_a_work_group_that_has_no_spare_copy():
    body = (
        "local float t[64]; int l = get_local_id(0), g = get_global_id(0); t[l] = a[g]; %s c[g] = t[63 - l];"
    )
    free, held = (
        timed(body % between, GROUPS_OF_64, global_size=(1 << 20,))
        for between in ("", "barrier(CLK_LOCAL_MEM_FENCE);")
    )
    assert free.cycles <= held.cycles < 4 << 20


@pytest.mark.parametrize(("items", "is_starved"), [(1, True), (8, True), (1024, False)])
def test_few_work_items_cannot_fill_a_loop(items, is_starved):
    body = "int i = get_global_id(0); float s = 0; for (int j = 0; j < m; j++) s += a[j * n + i]; c[i] = s;"
    timing = timed(body, global_size=(items,), params={"m": 10**5, "n": items})
    assert ("too few work-items" in timing.limiter.text) == is_starved
    assert (timing.cycles > 4 * items * 10**5) == is_starved


def test_a_bounds_check_holds_where_the_work_group_size_is_not_stated():
    body = (
        "int y = get_group_id(1) * 64 + get_local_id(1), x = get_global_id(0); if (y < m) c[y * n + x] = 1;"
    )
    timing = timed(body, global_size=(1024, 1024), params={"n": 1024, "m": 1024})
    assert timing.units[0].bytes == 4 << 20
    assert any("set `local-size`" in text for text in timing.assumptions)


def test_the_clock_has_a_range_unless_it_is_given():
    body = "for (int i = 0; i < 1000000; i++) c[i] = i;"
    guessed, given = timed(body), timed(body, clock=300)
    assert guessed.clock.low < guessed.clock.mhz < guessed.clock.high
    assert guessed.low < guessed.seconds < guessed.high
    assert given.low == given.seconds == given.high == approx(1 / 300, rel=0.01)


def test_findings_are_ranked_by_time_and_demoted_where_it_is_little():
    def sum_of(name, trips):
        return f"double {name} = 0; for (int i = 0; i < {trips}; i++) {name} += a[i];\n"

    source = kernel(sum_of("x", 100) + sum_of("y", 300000) + sum_of("z", 900000) + "*c = x + y + z;")
    findings = [own for own in analyse(source).findings if own.code == "data-dependency"]
    assert [(own.location.line, own.severity) for own in findings] == [
        (4, "warning"),
        (3, "warning"),
        (2, "hint"),
    ]
    assert findings[0].seconds == approx(3 * findings[1].seconds, rel=0.01)


def test_a_short_slow_loop_is_limited_by_its_ii_and_not_by_its_start():
    nest = "for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) c[ix[i * m + j]] += a[j];"
    assert timed(nest, params={"n": 10**5, "m": 2}).limiter.kind == "ii"


def test_simd_is_lost_where_only_some_work_items_run_a_loop():
    attributes = "__attribute__((reqd_work_group_size(64, 1, 1), num_simd_work_items(4)))"
    body = "int g = get_global_id(0); float s = 0; %s for (int i = 0; i < m; i++) %s s += a[i]; c[g] = s;"
    around, inside = (timed(body % tests, attributes) for tests in (("if (g < n)", ""), ("", "if (g < n)")))
    assert (around.estimate.simd, inside.estimate.simd) == (1, 4)


@pytest.mark.parametrize("test", ["j < (ix[i] & 3)", "j < ix[i] && j < 3", "j < m && j < 3"])
def test_assumed_trips_keep_within_what_the_test_allows(test):
    timing = timed(
        f"for (int i = 0; i < 1000; i++) for (int j = 0; {test}; j++) c[i * 3 + j] = 1;", clock=100
    )
    assert timing.nominal_seconds < 1000 * 10 / 100e6
