import json
from itertools import pairwise
from pathlib import Path

import pytest

STREAM = """\
__kernel void invert(__global const int *restrict in, __global int *restrict out, int n)
{
    for (int i = 0; i < n; i++)
        out[i] = ~in[i];
}
"""
HEAVY = """\
__kernel void wave(__global const double *restrict in, __global double *restrict out)
{
    #pragma unroll 64
    for (int i = 0; i < 65536; i++)
        out[i] = pow(sin(in[i]), cos(in[i])) / exp(in[i]);
}
"""
ITEMS = """\
__kernel void blend(__global const float *restrict a, __global float *restrict out)
{
    out[get_global_id(0)] = 0.5f * a[get_global_id(0)];
}
"""
WIDE = """\
#define WIDTH 1  // lanes
__kernel void invert(__global const int *restrict in, __global int *restrict out)
{
    #pragma unroll WIDTH
    for (int i = 0; i < 65536; i++)
        out[i] = ~in[i];
}
"""


def read(name="k.cl"):
    return Path(name).read_text()


def tuned(loopsight, source, *words, name="k.cl"):
    result = loopsight("tune", name, "--format", "json", *words, files={name: source})
    assert result.status == 0, result.err
    return json.loads(result.out)["kernels"]


def test_the_front_trades_area_for_time(loopsight):
    (kernel,) = tuned(loopsight, STREAM, "--param", "n=1000000")
    assert len(kernel["front"]) > 2 and kernel["best"] in kernel["front"] and kernel["chosen"] is None
    for smaller, faster in pairwise(kernel["front"]):
        assert smaller["seconds"] > faster["seconds"] and smaller["area"]["alut"] < faster["area"]["alut"]
    assert read() == STREAM


def test_the_applied_choice_takes_the_promised_time_and_cannot_be_bettered(loopsight):
    (kernel,) = tuned(loopsight, STREAM, "--param", "n=1000000", "--apply")
    report = json.loads(loopsight("report", "k.cl", "--param", "n=1000000", "--format", "json").out)
    assert report["kernels"][0]["seconds"] == pytest.approx(kernel["best"]["seconds"], rel=0.01)
    assert "Nothing beats the kernel as it is" in loopsight("tune", "k.cl", "--param", "n=1000000").out


@pytest.mark.parametrize(("source", "mark"), [(STREAM, ["now", "1"]), (HEAVY, ["now"])])
def test_the_kernel_as_it_is_has_one_row_and_is_a_choice_only_if_it_fits(loopsight, source, mark):
    lines = loopsight("tune", "k.cl", files={"k.cl": source}).out.splitlines()
    (row,) = (line.split() for line in lines if line.endswith("  as it is"))
    assert row[: len(mark)] == mark and row[len(mark) :][:3].count("1x") == 1


def test_unknown_sizes_give_ratios_and_no_times(loopsight):
    (kernel,) = tuned(loopsight, STREAM)
    assert kernel["best"]["seconds"] is None and kernel["best"]["speedup"] > 4
    assert "give them with --param" in loopsight("tune", "k.cl").out


def test_it_finds_the_factor_that_fits(loopsight):
    (kernel,) = tuned(loopsight, HEAVY, "--apply")
    assert not kernel["current"]["fits"] and kernel["best"]["fits"]
    assert json.loads(loopsight("report", "k.cl", "--format", "json").out)["fits"]


def test_choice_takes_another_row(loopsight):
    (kernel,) = tuned(loopsight, STREAM, "--apply", "--choice", "2")
    assert kernel["front"][1]["changes"] == ["unroll 2 at line 3"]
    assert read() == STREAM.replace("    for", "    #pragma unroll 2\n    for")


def test_diff_leaves_the_file(loopsight):
    result = loopsight("tune", "k.cl", "--diff", files={"k.cl": STREAM})
    assert result.out.startswith("--- k.cl\n") and "+    #pragma unroll " in result.out
    assert read() == STREAM


def test_simd_says_what_the_host_must_do(loopsight):
    (kernel,) = tuned(loopsight, ITEMS, "--apply")
    assert "num_simd_work_items" in read() and "reqd_work_group_size(64, 1, 1)" in read()
    assert "local size of 64" in kernel["chosen"]["host"]


def test_sycl(loopsight):
    source = """\
    #include <sycl/sycl.hpp>
    void invert(sycl::queue &q, const int *in, int *out, int n) {
      q.single_task<class Invert>([=]() [[intel::kernel_args_restrict]] {
        for (int i = 0; i < n; i++) out[i] = ~in[i];
      });
    }
    """
    tuned(loopsight, source, "--apply", "--choice", "3", name="k.cpp")
    assert "    #pragma unroll 4\n    for" in read("k.cpp")


@pytest.mark.parametrize("guard", [("", ""), ("#ifndef WIDTH\n", "#endif\n")])
def test_a_macro_is_changed_where_it_is_defined(loopsight, guard):
    source = guard[0] + WIDE.replace("lanes\n", f"lanes\n{guard[1]}")
    tuned(loopsight, source, "--vary", "WIDTH=1,2,4", "--apply")
    assert read() == source.replace("WIDTH 1", "WIDTH 4")


def test_a_macro_of_the_command_line_is_left_to_the_build(loopsight):
    source = WIDE.partition("\n")[2]
    (kernel,) = tuned(loopsight, source, "-DWIDTH=1", "--vary", "WIDTH=2,4", "--apply")
    assert read() == source
    assert "`-DWIDTH=4`" in kernel["chosen"]["host"]


def test_a_value_that_the_code_rejects_is_passed_over(loopsight):
    source = WIDE.replace("lanes\n", 'lanes\n#if WIDTH > 2\n#error "too wide"\n#endif\n')
    (kernel,) = tuned(loopsight, source, "--vary", "WIDTH=1,2,4")
    assert kernel["best"]["changes"] == ["WIDTH=2"]


def test_each_kernel_is_tuned(loopsight):
    kernels = tuned(loopsight, STREAM + ITEMS, "--apply")
    assert [each["name"] for each in kernels if each["chosen"]] == ["invert", "blend"]
    assert "#pragma unroll" in read() and "num_simd_work_items" in read()


@pytest.mark.parametrize(
    ("source", "words", "message"),
    [
        (STREAM, ["--kernel", "other"], "there is no kernel 'other', only invert"),
        (STREAM, ["--choice", "99"], "there is no choice 99"),
        (STREAM, ["--vary", "DEPTH=1,2"], "does not use `DEPTH`"),
        (WIDE, ["--vary", "WIDTH=" + ",".join(map(str, range(1, 2000)))], "1,999 combinations"),
        (STREAM + ITEMS, ["--choice", "1"], "need --kernel"),
        (STREAM.replace("~in[i]", "@"), [], "could not be read"),
        ("int twice(int x) { return 2 * x; }", [], "no kernel"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 50 else "",
)
def test_refusals(loopsight, source, words, message):
    result = loopsight("tune", "k.cl", "--apply", *words, files={"k.cl": source})
    assert (result.status, read()) == (2, source)
    assert message in result.err
