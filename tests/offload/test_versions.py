"""The better versions of a kernel: by `optimize` for the FPGA, and by cache blocking for the GPU."""

from textwrap import dedent

import pytest

from loopsight.fixes.fix import apply_edits
from loopsight.offload.actions import offload_at
from loopsight.offload.advise import OffloadOptions, advise_offload
from loopsight.settings.schema import Settings
from support import analyse_text, reader

GEMM = """\
#ifndef N
#define N 1000
#endif
void gemm(int n, float c[][N], float a[][N], float b[][N]) {
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < n; j++) c[i][j] *= 2;
        for (int k = 0; k < n; k++)
            for (int j = 0; j < n; j++) c[i][j] += a[i][k] * b[k][j];
    }
}
"""
SIZED = Settings(params=(("n", 1000),))


def offer(source, line, target, rewrite="port"):
    options = OffloadOptions(targets=(target,))
    return offload_at("p.cpp", line, SIZED, reader({"p.cpp": source}), options, rewrites=[rewrite])


def text_of(source, found):
    return apply_edits({"p.cpp": source}, found.ports[0].edits)["p.cpp"]


def test_the_fpga_is_judged_by_the_version_that_the_port_writes():
    found = offer(GEMM, 5, "arria10")
    (verdict,), text = found.candidate.verdicts, text_of(GEMM, found)
    assert verdict.offload
    assert any("on chip" in each for each in verdict.steps)
    (timing,) = analyse_text(text, "p.cpp", params=SIZED.params).timing.kernels
    assert timing.seconds == pytest.approx(verdict.run.seconds - verdict.run.overhead_seconds, rel=0.02)
    assert "n <= 1024) {" in text
    assert text.partition("else {")[2].split()[:-2] == GEMM.partition(") {")[2].split()[:-1]
    assert "#error" not in text


@pytest.mark.parametrize(
    ("inner", "dimensions"),
    [
        ("for (int k = 0; k < n; k++) { float r = a[i][k]; for (int j = 0; j < n; j++) c[i][j] += r; }", 2),
        ("for (int k = 0; k < n; k++) for (int j = 1; j < n; j++) c[i][j] += c[i][j - 1];", 1),
        ("for (int k = 0; k < n; k++) for (int j = 0; j < n; j++) c[i][j + k] += c[i][j + k] * k;", 1),
        ("for (int k = 0; k < n; k++) { float r = c[i][k]; for (int j = 0; j < n; j++) c[i][j] += r; }", 1),
        ("for (int k = 0; k < n; k++) for (int j = k; j < n; j++) c[i][j] += a[i][k];", 1),
        (
            "float t; for (int j = 0; j < n; j++) t = a[i][j];"
            " for (int k = 0; k < n; k++) for (int j = 0; j < n; j++) c[i][j] += t * b[k][j];",
            1,
        ),
    ],
)
def test_an_inner_loop_joins_the_range_only_if_no_order_changes(inner, dimensions):
    source = f"""float a[2000][2000], b[2000][2000], c[2000][2000];
        void f(int n) {{
            for (int i = 0; i < n; i++) {{
                {inner}
            }}
        }}"""
    assert f"parallel_for(sycl::range<{dimensions}>" in text_of(source, offer(source, 3, "gen9_gt2"))


def test_the_blocking_that_the_roofline_advises_is_a_rewrite():
    source = GEMM.replace("float", "double")
    found = offer(source, 5, "gen9_gt2", "block")
    (verdict,) = found.candidate.verdicts
    assert f"constexpr int TILE = {verdict.run.roofline.tile};" in text_of(source, found)
    assert verdict.blocked.seconds < verdict.run.seconds / 1.5


def test_a_nest_that_gains_only_when_blocked_is_ported_so():
    found = offer(GEMM, 5, "gen9_gt2")
    assert found.candidate.verdicts[0].offload
    assert "local_accessor" in text_of(GEMM, found)


def kernel(body, launch="sycl::range<2>(1000, 1000), [=](sycl::id<2> at)"):
    return dedent(f"""\
        #include <sycl/sycl.hpp>
        void f(sycl::queue &q, float *a, float *b, float *c, int *length) {{
          q.submit([&](sycl::handler &h) {{
            h.parallel_for({launch} {{
              const int i = at[0], j = at[1];
              {body}
            }});
          }});
        }}
        """)


PRODUCT = "for (int k = 0; k < 1000; k++) c[i * 1000 + j] += a[i * 1000 + k] * b[j * 1000 + k];"


def test_a_kernel_of_the_users_is_blocked_in_place():
    found = offer(kernel(PRODUCT), 6, "gen9_gt2", "block")
    text = text_of(kernel(PRODUCT), found)
    assert "c_value += a_tile[row][k - k_first] * b_tile[k - k_first][column];" in text
    assert "overlaps `a` or `b`" in found.ports[0].notes[0]
    report = advise_offload("p.cpp", SIZED, reader({"p.cpp": text}), OffloadOptions(targets=("gen9_gt2",)))
    promised = found.candidate.verdicts[0].blocked
    assert report.candidates[0].verdicts[0].run.seconds == pytest.approx(promised.seconds, rel=0.05)


@pytest.mark.parametrize(
    ("body", "kept"),
    [
        (PRODUCT + " a[i * 1000 + j] = 0;", "a[i * 1000 + k] * b_tile"),
        (
            PRODUCT.replace("a[i * 1000 + k]", "(k ? a[i * 1000 + k - 1] : 0)"),
            "a[i * 1000 + k - 1] : 0) * b_tile",
        ),
    ],
)
def test_what_is_written_or_not_always_read_gets_no_tile(body, kept):
    assert kept in text_of(kernel(body), offer(kernel(body), 6, "gen9_gt2", "block"))


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (f"if (i > j) return; {PRODUCT}", "miss the barriers"),
        (PRODUCT.replace("k < 1000", "k < i"), "no loop in which"),
        (PRODUCT.replace("c[i", "if (a[k] < 0) break; else c[i"), "no loop in which"),
        (f"int *p; p = length; int first = p[i]; {PRODUCT} c[i * 1000 + j] += first;", "beyond the edge"),
    ],
)
def test_a_group_that_would_not_stay_together_is_not_blocked(body, reason):
    found = offer(kernel(body), 6, "gen9_gt2", "block")
    assert (found.ports, reason in found.refusal) == ((), True), found.refusal


@pytest.mark.parametrize(
    ("targets", "board", "name"),
    [((), "a10gx", "arria10"), ((), "s10gx", "stratix10"), (("agilex7",), "a10gx", "agilex7")],
)
def test_the_fpga_is_the_boards_unless_another_is_named(targets, board, name):
    files = reader({"p.cpp": "void f(float *a) { for (int i = 0; i < 999; i++) a[i] *= 2; }"})
    (found,) = advise_offload(
        "p.cpp", Settings(board=board), files, OffloadOptions(targets=targets)
    ).candidates
    assert [each.run.roofline.machine for each in found.verdicts if each.target == name] == [name]
