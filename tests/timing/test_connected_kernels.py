"""The time of kernels that run together, and what is said of their channels."""

import pytest
from pytest import approx

from loopsight.timing.channels.replay import Replay
from timed_designs import BURSTS, EVERY_FOURTH, READ_ALL, WRITE_ALL, analyse, pair, through_stages

MILLION = {"n": 10**6}
SLOW_SUM = "double s = 0; for (int i = 0; i < n; i++) s += read_channel_intel(c); *out = s;"


def test_connected_kernels_overlap():
    timing = analyse(pair(), params=MILLION).timing
    assert [own.cycles for own in timing.kernels] == approx([10**6] * 2, rel=0.01)
    assert timing.seconds == approx(timing.kernels[0].seconds)


def test_other_kernels_run_in_turn():
    alone = "kernel void fill(global int *restrict o, int n) { for (int i = 0; i < n; i++) o[i] = i; }"
    timing = analyse(pair() + alone, params=MILLION).timing
    assert timing.seconds == approx(2 * timing.kernels[0].seconds, rel=0.01)


@pytest.mark.parametrize("params", [MILLION, {}])
def test_a_writer_takes_as_long_as_its_slow_reader(params):
    source, sink = analyse(pair(reader=SLOW_SUM, element="double"), params=params).timing.kernels
    assert source.formula == sink.formula
    assert source.cycles_per_iteration == approx(sink.cycles_per_iteration, rel=0.02)
    assert source.limiter.text.startswith("the kernel `sink`, which is limited by II")


def test_ends_have_their_rates_and_bursts():
    (channel,) = analyse(pair(BURSTS, EVERY_FOURTH), params={"n": 1 << 20}).timing.channels
    ends = [(end.tokens, round(end.rate, 2), end.pattern) for end in (*channel.writers, *channel.readers)]
    assert ends == [(1 << 18, 0.25, "256 in a row every 1,024 cycles"), (1 << 18, 0.25, "one every 4 cycles")]


def test_stalls_at_both_ends_are_put_down_to_ddr():
    timing = analyse(pair(element="int16", depth=16), params=MILLION).timing
    assert timing.kernels[0].limiter.text.startswith("DDR, which the connected kernels share")
    assert timing.channels[0].verdict == "balanced"
    assert "DDR" in timing.channels[0].summary


def test_a_channel_passes_one_token_a_cycle():
    timing = analyse(pair("\n#pragma unroll 4\n" + WRITE_ALL), params=MILLION).timing
    source, sink = timing.kernels
    assert source.cycles == approx(10**6, rel=0.01)
    assert "wider token" in source.limiter.advice
    assert "unrolling" not in sink.limiter.advice
    assert (timing.channels[0].verdict, timing.channels[0].needed_depth) == ("balanced", 0)


@pytest.mark.parametrize("loop", ["while (1)", ""])
def test_autorun_copies_do_the_work_that_reaches_them(loop):
    source = through_stages(f"{loop} write_channel_intel(c[id + 1], 2 * read_channel_intel(c[id]));")
    timing = analyse(source, params=MILLION).timing
    assert [own.cycles for own in timing.kernels] == approx([10**6] * 3, rel=0.01)
    assert timing.kernels[1].limiter.kind == "pipeline"


@pytest.mark.parametrize(
    ("writer", "reader", "why"),
    [
        (
            "for (int i = 0; i < n; i++) if (in[i] > 0) write_channel_intel(c, i);",
            READ_ALL,
            "depends on data",
        ),
        (
            WRITE_ALL,
            "bool ok; for (int i = 0; i < n; i++) out[i] = read_channel_nb_intel(c, &ok);",
            "does not block",
        ),
    ],
)
def test_nothing_is_claimed_of_traffic_that_the_code_does_not_fix(writer, reader, why):
    analysis = analyse(pair(writer, reader), params=MILLION)
    (channel,) = analysis.timing.channels
    assert (channel.verdict, channel.needed_depth) == ("unknown", None)
    assert why in channel.summary
    assert not [own for own in analysis.findings if own.code.startswith("channel-")]


def test_no_rate_is_made_of_assumed_values():
    reader = """for (int i = 0; i < n; i++) {
        int v = read_channel_intel(c);
        for (int j = 0; j < m; j++) v ^= ix[j];
        out[i] = v;
    }"""
    timing = analyse(pair(reader=reader)).timing
    assert timing.channels[0].summary.startswith("with a large `m`, `source` could write `c` faster than")
    assert timing.channels[0].readers[0].rate is None
    assert timing.kernels[0].summary.startswith("at least n cycles")


def test_a_kernel_that_hangs_says_so():
    timing = analyse(pair(reader=READ_ALL.replace("<", "<=")), params=MILLION).timing
    assert timing.kernels[1].limiter.text == "a hang at `c`"
    assert timing.kernels[1].summary.startswith("never ends")


def test_a_billion_tokens_take_no_more_work_than_a_few_thousand(monkeypatch):
    replayed, start = [], Replay.__init__

    def counting(self, traces, links, tokens, **options):
        replayed[-1] += sum(map(len, tokens))
        start(self, traces, links, tokens, **options)

    monkeypatch.setattr(Replay, "__init__", counting)
    for n in (1 << 14, 1 << 30):
        replayed.append(0)
        assert analyse(pair(BURSTS, EVERY_FOURTH), params={"n": n}).timing.channels[0].needed_depth == 192
    assert replayed[1] <= replayed[0]
