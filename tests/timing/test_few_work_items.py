"""A loop that only a few of a launch's work-items enter."""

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


def test_the_warning_has_the_pace_that_the_time_has():
    analysis = analysed(f"if (get_global_id(0) == 0) {LOOP}", (4096,))
    (kernel,) = analysis.timing.kernels
    assert f"about every {kernel.cycles / N:.0f} cycles" in analysis.findings[0].message


def test_a_loop_that_stands_empty_is_not_to_be_unrolled():
    body = "int g = get_group_id(0); in += g * n; out += g * n; if (get_local_id(0) == 0)"
    findings = analysed(f"{body} {LOOP}", (1024,), local_size=(256,)).findings
    (finding,) = (each for each in findings if each.code == "unused-parallelism")
    assert "more work-items" in finding.remedy
