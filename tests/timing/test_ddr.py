"""DDR as boards show it. The rates are those of FPGAMemBench and STREAM on the 385A."""

import pytest
from pytest import approx

from timed_designs import timed

N = 1 << 26


def stream(statement, width, **settings):
    body = f"#pragma unroll {width}\nfor (int i = 0; i < n; i++) {statement};"
    return timed(body, **{"params": {"n": N}, "board": "385a", "clock": 266.67} | settings)


@pytest.mark.parametrize(
    ("statement", "width", "banks", "measured"),
    [
        ("c[i] = a[i]", 4, {}, 8.39),
        ("c[i] = a[i]", 16, {}, 23.18),
        ("c[i] = a[i]", 16, {"a": 1, "c": 2}, 32.58),
        ("c[i] = a[i]", 32, {"a": 1, "c": 2}, 32.58),
        ("c[i] = a[i]", 16, {"a": 1, "c": 1}, 15.55),
        ("c[i] = a[i] + b[i]", 16, {}, 20.78),
        ("c[i] = a[i] + b[i]", 16, {"a": 1, "b": 2, "c": 2}, 23.36),
        ("c[i + 1] = a[i + 1]", 4, {"a": 1, "c": 2}, 6.82),
        ("c[i + 1] = a[i + 1]", 16, {"a": 1, "c": 2}, 17.04),
    ],
)
def test_streams_reach_the_measured_rates(statement, width, banks, measured):
    assert stream(statement, width, banks=banks).bytes_per_second == approx(measured * 1e9, rel=0.1)


def test_each_access_has_its_bank_bandwidth_and_efficiency():
    load, store = stream("c[i] = a[4 * i]", 1, banks={"a": 2, "c": 1}).units
    assert (load.bank, load.efficiency, load.note) == (2, 0.25, "DDR moves 16 bytes for each 4 used")
    assert (store.bank, store.efficiency) == (1, 1)
    assert store.bytes_per_second == approx(4 * 266.67e6, rel=0.02)


@pytest.mark.parametrize("address", ["i * 4096", "ix[i]"])
def test_scattered_words_cost_two_cycles_or_more(address):
    timing = stream(f"c[i] = a[{address}]", 1, params={"n": 10**5})
    assert 2 <= round(timing.cycles_per_iteration, 1) < 3
    assert timing.limiter.advice == "the load of `a` at line 3 uses 6% of what it moves"


def test_misalignment_is_named():
    assert (
        stream("c[i] = a[i + 1]", 16, banks={"a": 1, "c": 2}).limiter.text
        == "the load of `a`, which is misaligned"
    )


def test_a_sliding_window_loses_a_cycle_only_where_it_straddles_two_words():
    timing = stream("c[i] = a[i] + a[i + 1] + a[i + 2]", 1)
    assert 1 <= timing.cycles_per_iteration <= 1.13


def test_a_round_trip_runs_well_below_the_reported_ii():
    timing = stream("c[ix[i]] += a[i]", 1, params={"n": 10**6}, board="pac_a10", clock=273)
    assert timing.cycles_per_iteration == approx(93, rel=0.1)
    assert timing.loops[0].loop.ii > 2 * timing.cycles_per_iteration
    assert "DDR round trip through `c`" in timing.limiter.text


def test_a_faster_clock_does_not_speed_up_ddr():
    slow, fast = (stream("c[i] = a[i]", 32, banks={"a": 1, "c": 2}, clock=mhz).seconds for mhz in (270, 340))
    assert fast == approx(slow, rel=0.01)


def test_buffers_cross_pcie_at_its_measured_rate():
    transfers = stream("c[i] += a[i]", 1).transfers
    assert {(own.name, own.direction) for own in transfers} == {
        ("a", "to-device"),
        ("c", "to-device"),
        ("c", "from-device"),
    }
    assert [own.seconds for own in transfers] == approx([4 * N / 6.4e9] * 3, rel=0.01)
