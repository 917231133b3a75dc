"""A slice of the long run of benchmarks/rewrites_against_execution.py, and slips that it must catch."""

# ruff: noqa: E501

import pytest

from adversary.kernels import KernelProgram
from adversary.programs import Program
from adversary.trials import Trial, restructured, try_seeds

KERNEL = """#ifndef GAP
#define GAP 64
#endif
void run(const int *keys, const int *weights, int *cells, int *out, const float *xs, float *ys, int n, int m) {
    int copy[64];
    for (int i = 0; i < GAP; i++) out[i] = keys[i];
    for (int i = 0; i < n; i++) cells[i + GAP] += cells[i];
}"""
LAST_LOOP = "    for (int i = 0; i < n;"
LOOP = """int main(int, char **) {
    int *a = (int *)calloc(9, 4);
    for (int i = 1; i < 9; i++) a[i] = a[i - 1] + 1;
    return printf("%d\\n", a[8]);
}"""
RACE = """{ sycl::buffer b(a, sycl::range<1>(9)); sycl::queue().submit([&](sycl::handler &h) {
    sycl::accessor a(b, h, sycl::read_write);
    h.parallel_for(sycl::range<1>(8), [=](sycl::id<1> i) { a[i[0] + 1] = a[i[0]] + 1; }); }); } //"""


def test_no_result_changes(tmp_path):
    counts, faults = try_seeds(range(17), tmp_path)
    assert not faults, "\n".join(faults)
    assert counts["rewritten"] > counts["programs"] / 2


def test_no_recipe_changes_a_result(tmp_path):
    counts, faults = try_seeds(range(124, 138), tmp_path, restructured)
    assert not faults, "\n".join(faults)
    assert counts["rewritten"] > counts["programs"] / 3


@pytest.fixture(scope="module")
def caught(tmp_path_factory):
    kernel = KernelProgram("k.cl", KERNEL, [(), (("GAP", "3"),), (("GAP", "90"),)], [(60, 0)])
    slips = [
        KERNEL.replace(LAST_LOOP, f"#pragma ivdep safelen(3)\n{LAST_LOOP}"),
        KERNEL.replace(LAST_LOOP, f"#pragma ivdep safelen(4) array(cells)\n{LAST_LOOP}"),
        KERNEL.replace(LAST_LOOP, f"[[intel::ivdep]]\n{LAST_LOOP}"),
        KERNEL.replace("out[i] = keys[i]", "out[i] = copy[i] = keys[i]"),
    ]
    trials = [Trial(at, kernel, text) for at, text in enumerate(slips)]
    trials.append(Trial(len(slips), Program("p.cpp", LOOP, [()], [()]), LOOP.replace("for (", RACE)))
    _, faults = try_seeds(range(len(trials)), tmp_path_factory.mktemp("slips"), trials.__getitem__)
    return {int(fault.split()[1].strip(",")): fault.partition("\n")[0] for fault in faults}


def test_a_true_ivdep_passes(caught):
    assert 0 not in caught


@pytest.mark.parametrize(
    ("slip", "sign"), [(1, "'GAP': '3'"), (2, "ivdep is untrue"), (3, "'GAP': '90'"), (4, "for '8")]
)
def test_a_slip_is_caught(caught, slip, sign):
    assert sign in caught[slip]
