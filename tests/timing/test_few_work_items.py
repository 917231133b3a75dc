"""A loop that only a few of a launch's work-items enter."""

import numpy as np
import pytest
from pytest import approx

from support import analyse_text

N = 10**6
LOOP = "for (int i = 0; i < n; i++) out[i] = 2 * in[i];"
FOR_ONE = [
    "get_global_id(0) == 0",
    "!get_global_id(0)",
    "get_global_id(0) < 1",
    "get_global_id(0) == get_global_size(0) - 1",
    "get_local_id(0) == 0 && get_group_id(0) == 0",
    "get_group_id(0) * get_local_size(0) + get_local_id(0) == 0",
]


def analysed(body, size=(), **settings):
    source = f"kernel void k(global const int *restrict in, global int *restrict out, int n) {{ {body} }}"
    return analyse_text(source, **{"global_size": size, "params": (("n", N),)} | settings)


@pytest.mark.parametrize("items", [256, 4096, 1 << 20])
@pytest.mark.parametrize("test", FOR_ONE)
def test_idle_work_items_change_neither_time_nor_floor_nor_advice(test, items):
    alone, among = (analysed(f"if ({test}) {LOOP}", (size,)) for size in (1, items))
    (expected,), (kernel,) = alone.timing.kernels, among.timing.kernels
    assert kernel.loops[0].iterations == approx(N)
    assert kernel.seconds == approx(expected.seconds, rel=0.02)
    assert kernel.floor_seconds == approx(8 * N / (64 * 240e6), rel=0.02)
    assert [each.code for each in among.findings if each.severity == "warning"] == ["single-task-candidate"]
    assert "data-reuse" not in [each.code for each in among.findings]


@pytest.mark.parametrize("test", FOR_ONE)
def test_the_formula_does_not_grow_with_the_launch(test):
    (kernel,) = analysed(f"if ({test}) {LOOP}", params=()).timing.kernels
    assert kernel.formula.endswith(" * n")
    assert "global_size" not in kernel.formula


@pytest.mark.parametrize(
    ("around", "starts"),
    [
        ("if (get_global_id(0) < 3)", 3 * 512),
        ("if (get_global_id(1) == 77)", 2048),
        ("if (get_global_id(0) == 5 && get_global_id(1) == 500)", 1),
        ("if (get_global_id(0) == 2048)", 0),
        ("if (get_local_id(0) == 0 && get_local_id(1) == 15)", 128 * 32),
        ("for (int r = 0; r < 999; r++) if (get_global_id(0) == r)", 999 * 512),
        ("if (get_global_id(0) == 0) for (int r = 0; r < 999; r++) if (get_global_id(0) < 2)", 999 * 512),
    ],
)
def test_the_starts_in_a_grid(around, starts):
    (kernel,) = analysed(f"{around} {LOOP}", (2048, 512), local_size=(16, 16)).timing.kernels
    assert kernel.loops[-1].iterations == approx(starts * N)


@pytest.mark.parametrize("size", [(1 << 20, 1, 1), (2048, 512, 1), (208, 96, 80)])
@pytest.mark.parametrize(
    ("test", "error"),
    [
        ("x > w - 3", 0),
        ("w - x <= 2", 0),
        ("2 * x < 7", 0),
        ("(x == 0) | (x == w - 1)", 0),
        ("(x == 0) | (x == w - 1) | (y == 70) | (z == 33)", 0),
        ("(x > w / 2) & (x < w / 2 + 3)", 0),
        ("(z * h + y) * w + x == 777777", 0),
        ("(z * h + y) * w + x >= w * h * d - 2", 0),
        ("x + y == 3", 0),
        ("x % 100 == 0", 0.25),
        ("x == y", 0.25),
    ],
)
def test_the_starts_equal_a_count_of_the_work_items_that_pass(test, error, size):
    names = dict(zip("xyzwhd", (*np.indices(size), *size), strict=True))
    passing = np.count_nonzero(eval(test.replace("/", "//"), {}, names))
    queries = (f"get_global_{what}({at})" for what in ("id", "size") for at in range(3))
    declared = ", ".join(f"{name} = {query}" for name, query in zip(names, queries, strict=True))
    (kernel,) = analysed(f"int {declared}; if ({test.replace('|', '||')}) {LOOP}", size).timing.kernels
    assert kernel.loops[0].iterations == approx(passing * N, rel=error or 1e-6)


def test_a_loop_for_the_border_takes_as_long_as_it_does_in_a_launch_of_the_border_alone():
    body = f"int x = get_global_id(0); if (x > 0 && x < get_global_size(0) - 1) return; {LOOP}"
    (alone,), (among,) = (analysed(body, (size,)).timing.kernels for size in (2, 1 << 20))
    assert among.seconds == approx(alone.seconds, rel=0.02)


@pytest.mark.parametrize(
    ("test", "items", "is_assumed"),
    [
        ("x * x == 2", 1 << 20, True),
        ("x * x == 2", 64, False),
        ("n < 0", 1 << 20, False),
        ("x > n", 1 << 20, False),
    ],
)
def test_a_loop_that_only_a_sample_shows_not_to_run_is_an_assumption(test, items, is_assumed):
    (kernel,) = analysed(f"int x = get_global_id(0); if ({test}) {LOOP}", (items,)).timing.kernels
    assert any("the loop at line 1 never runs" in each for each in kernel.assumptions) == is_assumed


def test_a_loop_that_takes_no_time_is_not_to_be_unrolled():
    body = f"int x = get_global_id(0); out[x] = in[x]; if (x == n * 2) {LOOP}"
    (finding,) = (each for each in analysed(body, (1 << 20,)).findings if each.code == "unused-parallelism")
    assert "SIMD" in finding.remedy


def test_the_warning_has_the_pace_that_the_time_has():
    analysis = analysed(f"if (get_global_id(0) == 0) {LOOP}", (4096,))
    (kernel,) = analysis.timing.kernels
    assert f"about every {kernel.cycles / N:.0f} cycles" in analysis.findings[0].message


def test_a_loop_that_stands_empty_is_not_to_be_unrolled():
    body = "int g = get_group_id(0); in += g * n; out += g * n; if (get_local_id(0) == 0)"
    findings = analysed(f"{body} {LOOP}", (1024,), local_size=(256,)).findings
    (finding,) = (each for each in findings if each.code == "unused-parallelism")
    assert "more work-items" in finding.remedy
