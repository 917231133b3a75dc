"""Regions keep their arrays on the device. tests/execution runs their ports."""

from importlib import resources
from textwrap import dedent

import pytest

from loopsight.fixes.fix import apply_edits
from loopsight.offload.actions import offload_at
from loopsight.offload.advise import OffloadOptions, advise_offload
from loopsight.settings.schema import Settings
from support import reader

N, STEPS = 1 << 20, 200
ARRAY_BYTES = 4 * N
SWEEP = "for (int i = 1; i < n - 1; i++) {} = std::tanh({}[i - 1] + {}[i + 1]);"
THERE, BACK = SWEEP.format("b[i]", "a", "a"), SWEEP.format("a[i]", "b", "b")


@pytest.fixture(scope="module")
def card(tmp_path_factory):
    """A GPU behind PCIe, which needs no search."""
    built_in = resources.files("loopsight.offload").joinpath("data/targets/gen9_gt2.toml").read_text()
    (path := tmp_path_factory.mktemp("machines") / "card.toml").write_text(
        "link_bytes_per_second = 2e9\n" + built_in
    )
    return str(path)


def program(body, above=""):
    """The time loop is on line 3."""
    return f"""#include <cmath>
        {above} void f(float *a, float *b, int n) {{
        for (int t = 0; t < {STEPS}; t++) {{
        {body}
        }} }}
        int main() {{ f(new float[{N}], new float[{N}], {N}); }}"""


def verdicts(source, target, **settings):
    report = advise_offload(
        "p.cpp", Settings(**settings), reader({"p.cpp": source}), OffloadOptions(targets=(target,))
    )
    return {(each.location.line, each.kind): each.verdicts[0] for each in reversed(report.candidates)}


def offer(source, line=3, target="gen9_gt2"):
    return offload_at("p.cpp", line, Settings(), reader({"p.cpp": source}), OffloadOptions(targets=(target,)))


def ported(source, line=3, target="gen9_gt2"):
    found = offer(source, line, target)
    assert found.ports, found.refusal
    return apply_edits({"p.cpp": source}, found.ports[0].edits)["p.cpp"]


@pytest.mark.parametrize("target", ["arria10", None])
def test_a_time_loop_copies_its_arrays_once_each_way(target, card):
    found = verdicts(program(f"{THERE}\n{BACK}"), target or card)
    region = found[3, "loop"]
    assert (region.offload, region.kernels, set(region.resident)) == (True, (4, 5), {"a", "b"})
    assert region.transfer_bytes == pytest.approx(4 * ARRAY_BYTES, rel=0.01)
    assert [(found[line, "loop"].moves_with, found[line, "loop"].transfer_bytes) for line in (4, 5)] == [
        (3, 0)
    ] * 2


@pytest.mark.parametrize(
    ("between", "copies"),
    [
        ('if (t % 50 == 0) printf("%f", a[7]);', STEPS / 50),
        ('printf("%f %f", a[7], a[9]);', STEPS),
        ('for (int i = 0; i < 9; i++) printf("%f", a[i]);', STEPS),
        ("a[0] = t;", 2 * STEPS),
        ('printf("%d", t);', 0),
        ("std::swap(a, b);", 0),
    ],
)
def test_host_code_that_uses_an_array_pays_for_it(between, copies, card):
    region = verdicts(program(f"{THERE}\n{BACK}\n{between}"), card)[3, "loop"]
    assert region.transfer_bytes / ARRAY_BYTES == pytest.approx(4 + copies, rel=0.03)


def test_nests_in_a_row_move_together_if_that_saves_their_copies(card):
    loops = [f"for (int i = 0; i < {20 * N}; i++) a[i] = std::tanh(a[i] + {each});" for each in range(3)]
    source = "#include <cmath>\nvoid f(float *a) {\n" + "\n".join(loops) + "\n}"
    sequence = verdicts(source, card)[3, "sequence"]
    assert (sequence.offload, sequence.kernels) == (True, (3, 4, 5))
    assert ported(source, 3, card).count("sycl::buffer") == 1
    assert (3, "sequence") not in verdicts(source, "gen9_gt2")


def test_the_buffers_of_a_port_outlive_the_time_loop():
    text = ported(program(f"{THERE}\n{BACK}"))
    before, inside = text.split("for (int t")
    assert (before.count("sycl::buffer"), inside.count("sycl::buffer"), inside.count("submit")) == (2, 0, 2)


@pytest.mark.parametrize(
    ("above", "swap"),
    [
        ("", "std::swap(a, b);"),
        ("", "float *old = a; a = b; b = old;"),
        ("void turn(float **x, float **y) { float *z = *x; *x = *y; *y = z; }", "turn(&a, &b);"),
    ],
)
def test_buffers_change_places_with_their_arrays(above, swap):
    text = ported(program(f"{THERE}\n{swap}", above))
    assert text.partition(swap)[2].split()[:2] == ["std::swap(a_buffer,", "b_buffer);"]


@pytest.mark.parametrize("kind", ["float *", "std::vector<float> "])
def test_a_swap_under_a_test_keeps_the_buffers_under_it(kind):
    source = f"""#include <cmath>
        void f({kind}a, {kind}b, int n) {{
        for (int t = 0; t < 99; t++) {{
        {THERE}
        if (t % 3) std::swap(a, b);
        }} }}"""
    assert "if(t%3){std::swap(a,b);std::swap(a_buffer,b_buffer);}" in "".join(ported(source).split())


@pytest.mark.parametrize(
    ("above", "body", "reason"),
    [
        ("", f"{THERE}\na++;", "`a` moves"),
        ("", f"{THERE}\nfloat first = b[1]; a[0] = first;", "`first` starts from what is on the device"),
        ("float *p;", f"p = b + 1;\n{SWEEP.format('p[i]', 'a', 'a')}\n{BACK}", "may keep a pointer"),
        (
            "void go(float *x, float *y, int n) { for (int i = 0; i < n; i++) x[i] = std::tanh(y[i]); }",
            "go(a, a, n);",
            "two names for one buffer",
        ),
        ("", f"if (b[1] < 9) {THERE}", "needs what is on the device"),
        ("void save(float *);", f"{THERE}\nsave(b);", "length of `b`"),
        (
            f"struct S {{ static void go(float *a, float *b, int n) {{ {THERE} }} }};",
            "S::go(a, b, n);",
            "does not simply pass",
        ),
        (f"void go(float *a, float *b, int n) {{ {THERE} }}", "go(a + t, b, n - t);", "does not simply pass"),
    ],
)
def test_what_the_host_could_not_see_on_the_device_is_refused(above, body, reason):
    found = offer(program(body, above))
    assert (found.ports, reason in found.refusal) == ((), True), found.refusal


def test_swapping_its_pointers_does_not_slow_the_host():
    body = "for (int i = 0; i < n; i++) b[i] = a[i] / (1 + a[i]);\nstd::swap(a, b);"
    outer, inner = advise_offload("p.cpp", Settings(), reader({"p.cpp": program(body)})).candidates
    assert outer.host_seconds == pytest.approx(inner.host_seconds, rel=0.05)


def test_a_triangle_is_timed_over_all_its_rows():
    """The middle row alone would give three quarters."""
    source = """\
        static float g[600][600];
        void f() { for (int t = 1; t < 600; t++)
            for (int i = 0; i < t; i++) for (int j = 0; j < t; j++) g[i][j] *= g[t][t]; }"""
    options = OffloadOptions(targets=("gen9_gt2",))
    report = advise_offload("p.cpp", Settings(), reader({"p.cpp": dedent(source)}), options)
    inner = next(each for each in report.candidates if each.location.line == 3)
    assert inner.float_operations == pytest.approx(sum(t * t for t in range(600)), rel=0.02)


def test_a_triangle_crosses_as_the_rectangle_around_it(card):
    source = """void f(float a[][2000], float *x) {
        for (int i = 0; i < 2000; i++) for (int k = i; k < 2000; k++) x[i] += a[k][i]; }"""
    assert verdicts(source, card)[2, "loop"].transfer_bytes == pytest.approx(4 * 2000**2, rel=0.1)


@pytest.mark.parametrize("bound", ["n * n", "256 * n", "n << 10", "2 * n * n - 1"])
def test_an_assumed_size_lets_no_bound_overflow(bound):
    source = f"void f(int n, float *a) {{ for (int i = 0; i < ({bound}); i++) a[i] *= 3; }}"
    options = OffloadOptions(targets=("gen9_gt2",))
    (nest,) = advise_offload("p.c", Settings(), reader({"p.c": source}), options).candidates
    assert 1 << 22 <= nest.float_operations <= 1 << 25
