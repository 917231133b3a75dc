"""Counts stay symbolic until something binds them."""

import pytest
from pytest import approx

from fixing import analysed
from loopsight.timing.evaluation.nominal import NOMINAL
from timed_designs import timed

COPY = "for (int i = 0; i < n; i++) c[i] = a[i];"


def test_unbound_counts_give_a_formula_and_the_cost_of_an_iteration():
    timing = timed("for (int i = 0; i < n; i++) for (int j = 0; j < m; j++) c[i * m + j] = a[j];", clock=250)
    assert (timing.seconds, timing.cycles, timing.unbound) == (None, None, ("m", "n"))
    assert timing.summary.startswith("about m * n cycles, 4 ns for each iteration at 250 MHz")


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("// loopsight: n=4096", 4096),
        ("/* loopsight: m = 2, n = 4096*/", 4096),
        ("// loopsight: n=4096 (one row)", 4096),
        ("// loopsight: n=4096 - one row.", 4096),
        ("// loopsight: n=4096.", 4096),
        ("// loopsight: n=0x1000", 4096),
        ("// loopsight: n=1<<20", 1 << 20),
        ("// loopsight: n=1920 * 1080, m=1", 1920 * 1080),
        ("// loopsight: n=1,000,000", 10**6),
        ("// loopsight: n=1_000_000,m=3", 10**6),
        ("// loopsight: n=2.5e6", 2_500_000),
    ],
)
def test_a_comment_binds_a_count(text, value):
    assert timed(f"{text}\n{COPY}").loops[0].trips == value


@pytest.mark.parametrize(
    "value",
    ["2^20", "2**20", "4k", "4096/2", "1024 + 2", "1,5", "1024*ROWS", "1024 * ROWS", "1<<999", "1e99", ""],
)
def test_a_value_that_cannot_be_read_whole_binds_nothing(value):
    assert timed(f"// loopsight: n={value}\n{COPY}").unbound == ("n",)


def test_a_setting_outranks_a_comment():
    assert timed(f"// loopsight: n=10\n{COPY}", params={"n": 500}).loops[0].trips == 500


def test_a_comment_gives_the_size_of_an_ndrange():
    body = "c[get_global_id(0)] = 1;"
    assert timed(body).formula == "global_size"
    assert timed(f"// loopsight: global_size=1<<20\n{body}").cycles == approx(1 << 20, rel=0.01)


def test_a_comment_gives_the_trips_of_a_loop_that_data_ends():
    body = "for (int i = 0; i < 1000; i++)\nfor (int j = ix[i]; j < ix[i + 1]; j++) %s\nc[j] = i;"
    assert timed(body % "").unbound == ("trips(line 3)",)
    assert timed(body % "// loopsight: trips=500").loops[1].iterations == 500_000


def test_a_count_that_is_a_quotient_has_no_needless_brackets():
    assert timed("for (int i = 0; i < n / 3; i++) c[i] = i;").loops[0].trips_text == "n / 3"


FLAT = "c[get_global_id(0)] = get_local_id(0);"
PLANE = "c[get_global_id(1) * n + get_global_id(0)] = get_local_id(0);"


@pytest.mark.parametrize(
    ("text", "body", "items"),
    [
        ("global_size=256,256", PLANE, 256 * 256),
        ("global_size=1920, 1080 local_size=16,8 n=1920", PLANE, 1920 * 1080),
        ("global_size=1<<10,2*64, n=4", PLANE, 1024 * 128),
        ("global_size=100,100 local_size=16,16", PLANE, 112 * 112),
        ("global_size=65,536", FLAT, 65536),
        ("global_size=1,048,576", PLANE, 1048576),
        ("global_size=4096,2", FLAT, 8192),
        ("global_size=64,64,4,4", PLANE, None),
        ("global_size=64,0", PLANE, None),
        ("global_size=64,2^6", PLANE, None),
    ],
)
def test_a_comment_gives_sizes_in_several_dimensions(text, body, items):
    assert timed(f"// loopsight: {text}\n{body}").work_items == items


def test_a_local_size_is_assumed_until_it_is_stated():
    def is_assumed(timing):
        return any("work-groups of" in line for line in timing.assumptions)

    assert is_assumed(timed(FLAT))
    assert not is_assumed(timed(FLAT, local_size=(64,)))
    assert not is_assumed(timed(f"// loopsight: local_size=64\n{FLAT}"))


def test_a_local_size_that_the_host_chooses_is_assumed_too():
    def seconds(size):
        launch = f"""
            void run(sycl::queue &q, int *out, int chosen) {{
                q.parallel_for(sycl::nd_range<1>(1 << 20, {size}), [=](sycl::nd_item<1> item) {{
                    item.barrier();
                    out[item.get_global_id(0)] = item.get_local_id(0);
                }});
            }}"""
        return analysed(launch).timing.kernels[0].nominal_seconds

    assert seconds("chosen") == approx(seconds(NOMINAL.work_group))
