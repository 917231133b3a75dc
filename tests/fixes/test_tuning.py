"""What `tune` may require of a launch, and what it pays for speed."""

import threading

import pytest

from fixing import SYCL_HEADERS, analysed, applied
from loopsight.fixes.offers import fixes_for
from loopsight.fixes.tuning import points, workers
from loopsight.fixes.tuning.apply import fix_of
from loopsight.fixes.tuning.search import tune
from loopsight.ir.declarations import find_directive
from traps import opencl

SCALE = "__kernel void run(__global float *restrict a) { a[get_global_id(0)] *= 2.0f; }"


def best_fix(source, **settings):
    analysis = analysed(source, **settings)
    best = tune(analysis, analysis.design.kernels[0].name).best
    fix = best and fix_of(analysis, best)
    return best, fix, fix and applied(analysis, fix)


@pytest.mark.parametrize("size", [1000, 100_002, 3 * 4096, 1 << 20, 99_999])
def test_a_required_group_divides_the_global_size(size):
    _, fix, text = best_fix(SCALE, global_size=(size,))
    required = text and find_directive(analysed(text).design.kernels[0].directives, "reqd_work_group_size")
    assert bool(required) == (size % 2 == 0)
    if required:
        assert size % required.number == 0 and f"local size of {required.number}" in fix.host


def test_a_stated_local_size_is_the_one_required():
    _, fix, text = best_fix(SCALE, global_size=(96_000,), local_size=(48,))
    assert "reqd_work_group_size(48, 1, 1)" in text and "always launch" in fix.host


@pytest.mark.parametrize(
    ("host", "is_safe"), [("constexpr int group = 32;", True), ("int group = 32; parse(group);", False)]
)
def test_only_a_constant_local_range_asks_nothing_of_the_host(host, is_safe):
    _, fix, text = best_fix(f"""{SYCL_HEADERS}
        void parse(int &value);
        void run(sycl::queue &q, float *a) {{
          {host}
          q.parallel_for<class Run>(sycl::nd_range<1>(1 << 20, group), [=](sycl::nd_item<1> item) {{
            a[item.get_global_id(0)] *= 2.0f;
          }});
        }}""")
    assert fix.safe == is_safe and ("reqd_work_group_size(group)" in text) == is_safe


def test_half_the_device_must_buy_a_quarter():
    source = """
        __kernel void run(__global const int *start, __global const int *column, __global const float *x,
                          __global float *y) {
            const int row = get_global_id(0);
            float sum = 0;
            // loopsight: trips=64
            for (int j = start[row]; j < start[row + 1]; j++) sum += x[column[j]];
            y[row] = sum;
        }"""
    best = tune(analysed(source, global_size=(65536,)), "run").best
    assert best is None or best.share <= 0.5 or best.speedup >= 1.25


LOOPS = {
    "a sum": "float s = 0;\nfor (int i = 0; i < n; i++) s += xs[i] * xs[i];\nys[0] = s;",
    "a map": "for (int i = 0; i < n; i++) ys[i] = 2.0f * xs[i];",
    "a nest": "for (int y = 0; y < m; y++)\nfor (int x = 0; x < 64; x++) out[y * 64 + x] = keys[y * 64 + x];",
}


@pytest.mark.parametrize("name", LOOPS)
def test_the_table_promises_what_applying_it_gives(name):
    best, fix, _ = best_fix(opencl(f"\n{LOOPS[name]}\n"), params=(("n", 1 << 20), ("m", 1 << 14)))
    assert fix.speedup == pytest.approx(best.speedup, rel=0.1)


STALLS = {
    "a product": "float p = 1;\nfor (int i = 0; i < n; i++) p *= xs[i];\nys[0] = p;",
    "an element": "out[0] = 0;\nfor (int i = 0; i < n; i++) out[0] += keys[i];",
    "a histogram": "for (int i = 0; i < n; i++) out[keys[i] & 255]++;",
    "two halves": "for (int i = 0; i < n; i++) cells[n + i] = cells[i] + 1;",
    "columns": "for (int x = 0; x < n; x++)\nfor (int y = 0; y < m; y++) out[y * n + x] = keys[y * n + x];",
}


@pytest.mark.parametrize("name", STALLS)
def test_a_fix_gains_what_its_warning_says_is_lost(name):
    analysis = analysed(opencl(f"\n{STALLS[name]}\n"), params=(("n", 1 << 16), ("m", 1024)))
    finding = analysis.findings[0]
    fix = fixes_for(analysis, finding).fixes[0]
    promised = 1 / (1 - finding.share)
    # A copy on chip also spares DDR, and a swap mends the other access too.
    assert 0.9 * promised <= fix.speedup <= promised * (2.5 if name in ("a histogram", "columns") else 1.1)


@pytest.mark.parametrize("threads", [1, 2], ids=["forked", "spawned"])
def test_other_processes_estimate_points_and_change_no_result(monkeypatch, threads):
    analysis = analysed("""
        #define GAIN 3
        kernel void run(global const int *restrict a, global int *restrict b, global int *restrict c) {
            for (int i = 0; i < 4096; i++) b[i] = a[i] * GAIN;
            for (int i = 0; i < 1024; i++) c[i] = a[i] + 1;
        }""")

    def outcome(cores):
        tuning = tune(analysis, "run", macros={"GAIN": ["3", "77"]}, cores=cores)
        rows = [(each.label, each.seconds, each.speedup, each.area) for each in (*tuning.front, tuning.best)]
        return rows, tuning.tried

    alone, here, real = outcome(1), [], points.estimate_kernel
    monkeypatch.setattr(points, "estimate_kernel", lambda *given: here.append(given) or real(*given))
    monkeypatch.setattr(threading, "active_count", lambda: threads)
    for name in ("_FORK_SECONDS", "_SPAWN_SECONDS"):
        monkeypatch.setattr(workers, name, 0)
    assert outcome(2) == alone
    assert len(here) < alone[1] / 4
