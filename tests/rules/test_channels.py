"""Each channel rule where it fires, and on look-alikes where it must not."""

import pytest

from timed_designs import (
    BURSTS,
    CHANNELS,
    EVERY_FOURTH,
    FENCE,
    READ_ALL,
    WRITE_ALL,
    analyse,
    pair,
    through_stages,
)

SIZE = {"n": 1 << 20}
CONSTANTS = "for (int i = 0; i < n; i++) write_channel_intel(c, 1);"
SUM = "%s s = 0; for (int i = 0; i < n; i++) s += read_channel_intel(c); *out = s;"
PASS_ON = "while (1) write_channel_intel(c[%s], read_channel_intel(c[id]));"
DIFFERENCES = """float last = 0; int seen = 0;
    while (1) {
        float x = read_channel_intel(c[id]);
        if (seen) write_channel_intel(c[id + 1], x - last);
        last = x; seen = 1;
    }"""


def said(source, name="k.cl", **settings):
    findings = analyse(source, name, **{"params": SIZE} | settings).findings
    return [finding for finding in findings if finding.code.startswith("channel-")]


def only(severity, code, source, name="k.cl", **settings):
    (finding,) = said(source, name, **settings)
    assert (finding.severity, finding.code) == (severity, code)
    return finding


def crossed(depth, fence):
    """`x` is written first and read last."""
    return f"""{CHANNELS}channel int x __attribute__((depth({depth}))), y;
        kernel void source(int n) {{
            for (int i = 0; i < n; i++) {{ write_channel_intel(x, i); {fence} write_channel_intel(y, i); }}
        }}
        kernel void sink(global int *restrict out, int n) {{
            for (int i = 0; i < n; i++) {{
                int v = read_channel_intel(y); {fence} out[i] = v - read_channel_intel(x);
            }}
        }}"""


def total_first(tokens, depth):
    """The reader wants the total, which is written last, before the values."""
    return f"""{CHANNELS}channel int values __attribute__((depth({depth}))), total;
        kernel void source(global const int *restrict in) {{
            int s = 0;
            #pragma unroll 1
            for (int i = 0; i < {tokens}; i++) {{ s += in[i]; write_channel_intel(values, in[i]); }}
            write_channel_intel(total, s);
        }}
        kernel void sink(global int *restrict out) {{
            int s = read_channel_intel(total);
            #pragma unroll 1
            for (int i = 0; i < {tokens}; i++) out[i] = read_channel_intel(values) - s;
        }}"""


def bypass(delay, depth):
    """One path holds `delay` tokens back, and the other runs beside it."""
    return f"""{CHANNELS}channel int raw, late, direct __attribute__((depth({depth})));
        kernel void split(int n) {{
            for (int i = 0; i < n; i++) {{ write_channel_intel(raw, i); write_channel_intel(direct, i); }}
        }}
        kernel void filter(int n) {{
            int v = 0;
            for (int i = 0; i < n + {delay}; i++) {{
                if (i < n) v += read_channel_intel(raw);
                if (i >= {delay}) write_channel_intel(late, v);
            }}
        }}
        kernel void join(global int *restrict out, int n) {{
            for (int i = 0; i < n; i++) out[i] = read_channel_intel(late) + read_channel_intel(direct);
        }}"""


def round_trip(body):
    return f"""{CHANNELS}channel int ask, answer;
        kernel void client(global int *restrict out, int n) {{
            int v = 0;
            for (int i = 0; i < n; i++) {{ {body} }}
            *out = v;
        }}
        kernel void server(int n) {{
            for (int i = 0; i < n; i++) write_channel_intel(answer, read_channel_intel(ask) + 1);
        }}"""


def sycl_pair(reads, second_writer=""):
    return f"""#include <sycl/sycl.hpp>
        using Pipe = sycl::ext::intel::pipe<class Id, int, 4>;
        void run(sycl::queue &q, int *out) {{
            q.single_task<class Source>([=]() {{ for (int i = 0; i < 1000; i++) Pipe::write(i); }});
            q.single_task<class Other>([=]() {{ {second_writer} }});
            q.single_task<class Sink>([=]() {{ for (int i = 0; i < {reads}; i++) out[i] = Pipe::read(); }});
        }}"""


class TestDepth:
    def test_bursts_get_the_least_depth_and_its_price(self):
        finding = only("warning", "channel-depth", pair(BURSTS, EVERY_FOURTH, 8))
        assert finding.message.startswith("at depth 8 (built as 32), `c` makes the run 1.5x as long")
        assert finding.remedy == "set its depth to 192, the least that ends the stalls; that takes 1 RAM"

    def test_short_bursts_are_priced_in_registers(self):
        writer = BURSTS.replace("1024 < 256", "16 < 4")
        assert only("warning", "channel-depth", pair(writer, EVERY_FOURTH)).remedy.endswith("FFs")

    @pytest.mark.parametrize("depth", [192, 512])
    def test_enough_depth_is_quiet(self, depth):
        assert not said(pair(BURSTS, EVERY_FOURTH, depth))

    def test_depth_that_the_compiler_rounds_up_to_enough_is_quiet(self):
        source = pair(BURSTS, EVERY_FOURTH, 33)
        (channel,) = analyse(source, params=SIZE).timing.channels
        assert (channel.channel.depth, channel.built_depth, channel.needed_depth) == (33, 512, 192)
        assert "only as the compiler rounds up" in channel.summary
        assert not said(source)

    def test_bursts_in_step_need_no_depth(self):
        assert not said(pair(BURSTS, EVERY_FOURTH.replace("i % 4 == 0", "i % 1024 < 256")))

    def test_wasted_depth_is_priced(self):
        finding = only("warning", "channel-depth", pair(depth=65536))
        assert finding.remedy == "set its depth to 16, which saves 103 RAMs"

    def test_depth_that_prevents_a_hang_is_not_waste(self):
        assert not said(total_first(60000, 65536))


class TestRateMismatch:
    @pytest.mark.parametrize("depth", [0, 512])
    def test_no_depth_helps_a_writer_of_constants_whose_reader_is_slow(self, depth):
        finding = only("warning", "channel-rate-mismatch", pair(CONSTANTS, SUM % "double", depth, "double"))
        assert "whatever the depth; `sink` spends its time at line 4, limited by II" in finding.message
        assert finding.subject.needed_depth is None

    def test_a_reader_that_keeps_up_is_quiet(self):
        assert not said(pair(CONSTANTS, SUM % "long", element="long"))

    def test_no_depth_helps_a_reader_whose_writer_is_slow(self):
        writer = "double s = 0; for (int i = 0; i < n; i++) write_channel_intel(c, s += in[i]);"
        finding = only("warning", "channel-rate-mismatch", pair(writer, element="double"))
        assert "`source` spends its time at line 3" in finding.message

    def test_the_memory_access_is_named_where_it_sets_the_pace(self):
        finding = only(
            "info", "channel-rate-mismatch", pair(CONSTANTS, READ_ALL.replace("out[i]", "out[ix[i]]"))
        )
        assert "`sink` waits for memory at line 4" in finding.message
        assert "the store of `out`" in finding.remedy

    def test_a_slow_stage_of_an_array_is_named_once(self):
        body = "double s = 0; while (1) write_channel_intel(c[id + 1], s += read_channel_intel(c[id]));"
        assert (
            "`stage` spends its time"
            in only("warning", "channel-rate-mismatch", through_stages(body)).message
        )

    def test_a_single_word_of_settings_sets_no_pace(self):
        reader = "int v = read_channel_intel(c); for (int i = 0; i < n; i++) out[i] = v;"
        assert not said(pair("write_channel_intel(c, n);", reader))


class TestDeadlock:
    def test_a_read_too_many(self):
        finding = only("error", "channel-deadlock", pair(reader=READ_ALL.replace("<", "<=")))
        assert "reads 1,048,577, so `sink` waits for ever" in finding.message

    def test_unbound_counts_of_one_name_are_a_warning(self):
        only("warning", "channel-deadlock", pair(reader=READ_ALL.replace("<", "<=")), params={})

    def test_unbound_counts_of_different_names_are_not_compared(self):
        assert not said(pair(reader=READ_ALL.replace("< n", "<= m")), params={})

    def test_counts_that_a_second_launch_would_even_are_a_warning(self):
        assert (
            "2 times"
            in only("warning", "channel-deadlock", pair(reader=READ_ALL.replace("< n", "< 2 * n"))).message
        )

    def test_spare_writes_hang_only_past_the_built_depth(self):
        assert not said(pair(WRITE_ALL.replace("< n", "< n + 32"), depth=8))
        finding = only("error", "channel-deadlock", pair(WRITE_ALL.replace("< n", "< n + 33"), depth=8))
        assert "depth 8 (built as 32)" in finding.message

    def test_one_global_size_for_two_ndranges_proves_nothing(self):
        writer = "for (int j = 0; j < 2; j++) write_channel_intel(c, get_global_id(0));"
        reader = "for (int j = 0; j < 3; j++) out[3 * get_global_id(0) + j] = read_channel_intel(c);"
        assert "channel-deadlock" not in [own.code for own in said(pair(writer, reader), global_size=(3000,))]

    def test_sycl_pipes_with_unequal_counts(self):
        only("error", "channel-deadlock", sycl_pair(1001), "k.cpp")
        assert not said(sycl_pair(1000), "k.cpp")

    @pytest.mark.parametrize("n", [1000, 10**9])
    def test_counts_are_followed_through_endless_kernels(self, n):
        finding = only("warning", "channel-deadlock", through_stages(DIFFERENCES), params={"n": n})
        assert f"`stage` makes {n - 4:,} for `c[4]`" in finding.message
        assert not said(through_stages(DIFFERENCES, reads="n - 4"), params={"n": n})

    def test_each_waits_for_the_other_to_begin(self):
        source = round_trip("v = read_channel_intel(answer); write_channel_intel(ask, v);")
        assert only("error", "channel-deadlock", source).remedy.endswith("no depth helps")

    def test_a_round_trip_in_the_right_order_is_quiet(self):
        assert not said(round_trip(f"write_channel_intel(ask, v); {FENCE} v = read_channel_intel(answer);"))

    def test_fenced_calls_in_opposite_orders(self):
        assert "depth of at least 1" in only("error", "channel-deadlock", crossed(0, FENCE)).remedy

    @pytest.mark.parametrize(("depth", "fence"), [(1, FENCE), (0, "")])
    def test_opposite_orders_with_room_or_without_a_fence_are_quiet(self, depth, fence):
        assert not said(crossed(depth, fence))

    def test_capacity_is_judged_at_the_built_depth(self):
        assert not said(total_first(32, 8))
        finding = only("error", "channel-deadlock", total_first(33, 8))
        assert "`values`, which is full at depth 8 (built as 32)" in finding.message
        assert finding.subject.needed_depth == 33

    def test_a_shallow_bypass_beside_a_long_delay(self):
        finding = only("error", "channel-deadlock", bypass(2000, 4))
        assert finding.subject.channel.name == "direct"
        assert finding.subject.needed_depth == pytest.approx(2000, abs=8)
        assert not said(bypass(2000, 2048))

    def test_a_delay_that_the_pipelines_may_take_up_is_no_error(self):
        assert not said(bypass(8, 4))
        assert "unless the compiler adds depth" in only("info", "channel-deadlock", bypass(30, 4)).message


class TestCallSites:
    def test_two_writers(self):
        second = "kernel void other() { write_channel_intel(c, 1); }"
        assert (
            "written by `source` and `other`" in only("error", "channel-call-sites", pair() + second).message
        )

    def test_two_readers_through_a_helper(self):
        source = f"""{CHANNELS}channel int c;
            int next() {{ return read_channel_intel(c); }}
            kernel void source() {{ write_channel_intel(c, 1); }}
            kernel void left(global int *out) {{ *out = next(); }}
            kernel void right(global int *out) {{ *out = next(); }}"""
        assert "read by `left` and `right`" in only("error", "channel-call-sites", source).message

    def test_two_sycl_writers(self):
        only("error", "channel-call-sites", sycl_pair(1001, "Pipe::write(0);"), "k.cpp")

    def test_two_sites_in_one_kernel_are_legal(self):
        twice = "for (int i = 0; i < n / 2; i++) { write_channel_intel(c, i); write_channel_intel(c, -i); }"
        assert not said(pair(twice))

    def test_compute_units_that_share_an_element(self):
        assert (
            "all 4 compute units"
            in only("error", "channel-call-sites", through_stages(PASS_ON % "4")).message
        )

    def test_compute_units_with_an_element_each_are_quiet(self):
        assert not said(through_stages(PASS_ON % "id + 1"))

    def test_an_index_at_run_time_is_refused_by_old_releases_only(self):
        source = f"{CHANNELS}channel int c[2];\nkernel void k(int n) {{ write_channel_intel(c[n & 1], n); }}"
        only("error", "channel-dynamic-index", source, compiler="18.1")
        only("info", "channel-dynamic-index", source, compiler="21.3")
