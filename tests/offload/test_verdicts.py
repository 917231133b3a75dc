"""Whole estimates: which nests gain, on what, and why the others do not."""

from importlib import resources
from textwrap import dedent

import pytest

from loopsight.errors import RefusedInput
from loopsight.offload.advise import OffloadOptions, advise_offload
from loopsight.settings.schema import Settings
from support import reader

GPU, FPGA = "gen9_gt2", "arria10"

PRODUCT = """\
    void multiply(int msize, double a[][NUM], double b[][NUM], double c[][NUM]) {
        int i, j, k;
        for (i = 0; i < msize; i++)
            for (j = 0; j < msize; j++)
                for (k = 0; k < msize; k++)
                    c[i][j] = c[i][j] + a[i][k] * b[k][j];
    }
"""
SYCL_PRODUCT = """\
    #include <sycl/sycl.hpp>
    void multiply(sycl::queue &q, double *a, double *b, double *c) {
        sycl::range<2> whole{1024, 1024};
        sycl::buffer<double, 2> a_buffer(a, whole), b_buffer(b, whole), c_buffer(c, whole);
        q.submit([&](sycl::handler &h) {
            sycl::accessor x(a_buffer, h, sycl::read_only);
            sycl::accessor y(b_buffer, h, sycl::read_only);
            sycl::accessor z(c_buffer, h, sycl::read_write);
            h.parallel_for<class Product>(whole, [=](sycl::id<2> at) {
                for (int k = 0; k < 1024; k++) z[at[0]][at[1]] += x[at[0]][k] * y[k][at[1]];
            });
        });
    }
"""


def report_of(source, targets=(GPU,), *, host_seconds=(), program_seconds=None, name="p.cpp", **settings):
    options = OffloadOptions(targets=targets, host_seconds=host_seconds, program_seconds=program_seconds)
    return advise_offload(name, Settings(**settings), reader({name: dedent(source)}), options)


def only(source, target=GPU, **options):
    (candidate,) = report_of(source, (target,), **options).candidates
    return candidate, candidate.verdicts[0]


def in_loop(body, target=GPU, trips=50_000_000):
    return only(
        f"""\
        #include <cmath>
        #include <cstdio>
        float f(float *a, float *b, float *c, int *at, float s) {{
            for (int i = 1; i < {trips}; i++) {{ {body} }}
            return s;
        }}""",
        target,
    )


def product(size, **options):
    return only(PRODUCT, defines=(("NUM", str(size)),), params=(("msize", size),), **options)


@pytest.mark.parametrize("size", [512, 1000, 1024, 2048, 4096])
def test_a_matrix_product_gains_on_the_gpu_and_is_bound_by_cache_bandwidth(size):
    candidate, verdict = product(size)
    assert (verdict.offload, verdict.run.bound) == (True, "l3")
    assert candidate.float_operations == 2 * size**3
    assert "cache blocking with a tile size of 16" in " ".join(verdict.run.roofline.advice)


def test_its_sycl_form_sits_on_the_l3_roof_and_is_told_to_block():
    candidate, verdict = only(SYCL_PRODUCT)
    shares = {point.level: point.share for point in verdict.run.roofline.points}
    assert candidate.is_kernel
    assert shares["L3 + SLM"] > 0.9 > 0.2 > shares["GTI"]
    assert "cache blocking" in " ".join(verdict.run.roofline.advice)


def test_blocking_comes_with_a_caution_where_it_would_reorder_dependent_iterations():
    loops = "for (int i = 1; i < 3999; i++) for (int j = 1; j < 3999; j++)"
    for neighbour, is_cautious in (("m[j - 1][i]", False), ("m[j + 1][i - 1]", True)):
        text = f"float m[4000][4000]; void f() {{ {loops} m[j][i] += {neighbour}; }}"
        outer = min(report_of(text, (FPGA,)).candidates, key=lambda each: each.location.start)
        advice = " ".join(outer.verdicts[0].run.roofline.advice)
        assert ("cache blocking" in advice, "check that it is allowed" in advice) == (True, is_cautious)


def test_a_vector_add_loses_to_its_transfers():
    _, on_fpga = in_loop("c[i] = a[i] + b[i];", FPGA)
    assert (on_fpga.offload, on_fpga.run.bound) == (False, "transfer")
    assert "PCIe transfer of 572 MiB" in on_fpga.reason
    _, on_gpu = in_loop("c[i] = a[i] + b[i];")
    assert (on_gpu.offload, on_gpu.run.bound) == (False, "dram")
    assert "no reuse" in " ".join(on_gpu.run.roofline.advice)


@pytest.mark.parametrize("target", [GPU, FPGA])
def test_a_recurrence_is_turned_down_by_name(target):
    _, verdict = in_loop("a[i] = 0.5f * a[i - 1] + b[i];", target)
    assert (verdict.offload, verdict.run.bound) == (False, "dependency")
    assert "`a[i - 1]`" in verdict.reason


@pytest.mark.parametrize(
    ("body", "independence", "evidence"),
    [
        ("float t = a[i]; b[i] = t * t;", "independent", ""),
        ("a[2 * i] = a[2 * i + 1];", "independent", ""),
        ("b[i] = a[at[i]];", "independent", ""),
        ("s += a[i] * b[i];", "reduction", "sum in `s`"),
        ("if (a[i] > 0) s -= a[i];", "reduction", "sum in `s`"),
        ("for (int k = 0; k < 9; k++) s += a[i + k];", "reduction", "sum in `s`"),
        ("if (a[i] > s) s = a[i];", "reduction", "maximum in `s`"),
        ("s = s < a[i] ? s : a[i];", "reduction", "minimum in `s`"),
        ("s = std::fmax(s, a[i]);", "reduction", "maximum in `s`"),
        ("s = a[i] - s;", "dependent", "`s`"),
        ("s = 0.5f * s + a[i];", "dependent", "`s`"),
        ("s += a[i]; b[i] = s;", "dependent", "`s`"),
        ("if (s < 9) s += a[i];", "dependent", "`s`"),
        ("if (a[i] > s) s = b[i];", "dependent", "`s`"),
        ("if (a[i] > 0) s = a[i];", "dependent", "`s`"),
        ("if (a[i] < 0) break; b[i] = 1;", "dependent", "goes on"),
        ("b[at[i]] += a[i];", "unknown", "ivdep"),
        ('printf("%f", a[i]);', "unknown", "line 4"),
        ("a[i] = rand();", "unknown", "`rand`"),
    ],
)
def test_independence(body, independence, evidence):
    candidate, _ = in_loop(body)
    assert candidate.independence == independence
    assert evidence in candidate.why


def test_ivdep_settles_a_doubt_but_not_a_proof():
    source = (
        "void f(float *a, int *at) {\n#pragma ivdep\nfor (int i = 1; i < 999; i++) a[%s] = a[i - 1] + 1; }"
    )
    assert only(source % "at[i]")[0].independence == "independent"
    assert only(source % "i")[0].independence == "dependent"


def test_heavy_arithmetic_gains_only_if_there_is_enough_of_it():
    body = "c[i] = std::pow(std::sin(a[i]), std::exp(std::cos(a[i]))) + std::log(std::tanh(a[i]));"
    verdicts = [in_loop(body, trips=trips)[1] for trips in (100, 100_000, 10_000_000)]
    assert [(each.offload, each.run.bound) for each in verdicts[::2]] == [
        (False, "launch"),
        (True, "compute"),
    ]
    assert "too short" in verdicts[1].reason


TIME_STEPS = """\
    #include <cmath>
    #include <cstdio>
    static float u[1 << 20];
    void step(float *x, int n) {
        for (int i = 0; i < n; i++) x[i] = std::sin(x[i]);
    }
    int main() {
        for (int t = 0; t < 200; t++) {
            step(u, 1 << 20);
            printf("%f", u[0]);
        }
    }
"""


def test_the_parallel_loop_inside_a_serial_one_is_found_through_a_call():
    report = report_of(TIME_STEPS)
    outer, inner = report.candidates
    assert (inner.location.line, inner.executions) == (5, 200)
    assert (outer.verdicts[0].offload, outer.verdicts[0].kernels) == (True, (5,))
    assert "kernel of the region at line 8" in inner.verdicts[0].reason
    assert report.programs[0].speedup == pytest.approx(inner.verdicts[0].speedup, rel=0.05)


def test_a_measurement_replaces_the_host_estimate():
    candidate, verdict = product(1024, host_seconds=((None, 25.07),))
    assert (candidate.host_seconds, candidate.measured) == (25.07, True)
    assert verdict.speedup == 25.07 / verdict.run.seconds
    assert not product(1024, host_seconds=((3, 0.05),))[1].offload
    with pytest.raises(RefusedInput, match="nests start at 3"):
        product(1024, host_seconds=((4, 1.0),))


def test_the_program_gains_by_amdahls_law():
    report = report_of(PRODUCT, defines=(("NUM", "1024"),), host_seconds=((None, 6.0),), program_seconds=10.0)
    assert report.programs[0].seconds == pytest.approx(4 + report.candidates[0].verdicts[0].run.seconds)


def test_a_machine_file_of_the_users(tmp_path):
    built_in = resources.files("loopsight.offload").joinpath("data/targets/gen9_gt2.toml").read_text()
    discrete = tmp_path / "card.toml"
    discrete.write_text("link_bytes_per_second = 12e9\n" + built_in)
    assert in_loop("c[i] = a[i] + b[i];", str(discrete))[1].run.bound == "transfer"
    discrete.write_text(built_in.replace("execution_units = 24", "execution_units = 0"))
    with pytest.raises(RefusedInput, match="execution_units"):
        in_loop("c[i] = 0;", str(discrete))
    with pytest.raises(RefusedInput, match="give arria10, gen9_gt2"):
        in_loop("c[i] = 0;", "gen99")
