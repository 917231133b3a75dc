"""The text of ported loops, and the loops that are refused. tests/execution runs the results."""

from textwrap import dedent

import pytest

from loopsight.fixes.fix import apply_edits
from loopsight.offload.actions import offload_at
from loopsight.offload.advise import OffloadOptions
from loopsight.settings.schema import Settings
from support import analyse_text, reader

SCALE = """\
// Scales a matrix.
#define COLUMNS 500
void scale(float *out, const float *in, int rows, float by) {
  int j;
  #pragma omp parallel for private(j)
  for (int i = 0; i < rows; i++)  // each row
    for (j = 1; j < COLUMNS; j++) {
      /* the first column stays */
      out[i * COLUMNS + j] = by * in[j];
    }
}
"""
PARALLEL = """\
#include <sycl/sycl.hpp>

// Scales a matrix.
#define COLUMNS 500
void scale(float *out, const float *in, int rows, float by) {
  int j;
  if (rows > 0 && COLUMNS > 1) {
    static sycl::queue queue;
    sycl::buffer out_buffer(out, sycl::range<1>(std::int64_t(COLUMNS) * rows));
    sycl::buffer in_buffer(in, sycl::range<1>(COLUMNS));
    queue.submit([&](sycl::handler &handler) {
      sycl::accessor out(out_buffer, handler, sycl::read_write);
      sycl::accessor in(in_buffer, handler, sycl::read_only);
      handler.parallel_for(sycl::range<2>(rows, COLUMNS - 1), [=](sycl::id<2> index) {
        // each row
        const int i = index[0];
        const int j = 1 + index[1];
        /* the first column stays */
        out[i * COLUMNS + j] = by * in[j];
      });
    });
  } // The buffers copy their results back here.
}
"""


def offer(source, line, target="gen9_gt2"):
    return offload_at("p.cpp", line, Settings(), reader({"p.cpp": source}), OffloadOptions(targets=(target,)))


def ported(source, line, target="gen9_gt2"):
    return apply_edits({"p.cpp": source}, offer(source, line, target).ports[0].edits)["p.cpp"]


def test_macros_comments_and_indentation_are_kept():
    assert ported(SCALE, 9) == PARALLEL


def test_line_ends_and_a_byte_order_mark_are_kept():
    assert ported("\ufeff" + SCALE.replace("\n", "\r\n"), 6) == "\ufeff" + PARALLEL.replace("\n", "\r\n")


def test_new_names_do_not_clash():
    text = ported(SCALE.replace("by", "queue").replace("rows", "out_buffer"), 6)
    assert "sycl::queue device_queue;" in text
    assert "sycl::buffer out_buffer2(" in text


def test_the_fpga_port_is_a_kernel_that_we_read_in_full():
    analysis = analyse_text(ported(SCALE, 6, "arria10"), "p.cpp")
    (kernel,) = analysis.estimate.kernels
    assert kernel.kernel.complete
    assert [(loop.ii, loop.unroll > 1) for loop in kernel.loops] == [(1, False), (1, True)]


def test_a_line_outside_every_loop_has_no_offer():
    assert offer(SCALE, 4) is None


def test_independence_that_rests_on_a_callers_values_is_tested_at_run_time():
    source = """\
        void f(float *a, int n, int gap) {
            for (int i = 0; i < n; i++) a[i + gap] = a[i];
        }
        int main() { f(new float[200], 100, 100); }"""
    text = ported(dedent(source), 2)
    assert "if (n > 0 && gap >= n) {" in text
    assert "else {\n        for (int i = 0; i < n; i++) a[i + gap] = a[i];" in text


@pytest.mark.parametrize(
    ("loop", "reason"),
    [
        ("for (int i = 1; i < n; i++) a[i] = a[i - 1];", "depends on"),
        ("for (int i = 0; i < n; i++) a[i] = rand();", "`rand`"),
        ("for (int i = 0; i < n; i++) a[i] = b[at[i]];", "length of `b`"),
        ("for (int i = 0; i < n; i++) a[i] = i + 1 < n ? b[i + 1] : 0;", "length of `b`"),
        ("for (int i = 0; i < n; i++) a[i] = b[i - 1];", "length of `b`"),
        ("for (int i = 0; i < n; i++) rows[i][0] = 1;", "allocated apart"),
        ("for (int i = 0; i < n; i++) *a++ = 1;", "`a` moves"),
        ("int k = 0; for (int i = 0; i < n; i++) a[k++] = 1;", "`k` passes"),
        ("int i; for (i = 0; i < n; i++) a[i] = 1; at[0] = i;", "`i` passes"),
        ("for (int i = 0; i < n; i++) a[i] = scaled(b[i]);", "`scaled` uses `gain`"),
        ("int i = 0; while (i < n) a[i++] = 1;", "form `for"),
        ("EACH(i) a[i] = 1;", "macro"),
        ("for (int i = 0; i < n; i++) { a[i] = b[at[i]]; a[i] = b[i]; }", "length of `b`"),
        (
            "float t[99]; for (int i = 0; i < 99; i++) t[i] = sizeof t; a[0] = t[n];",
            "size or the type of `t`",
        ),
        ("for (unsigned char i = 0; i < n; i++) a[i] = 1;", "`i`"),
        ("for (int i = 0; i < n; i++) { static const int k = n; a[i] = k; }", "`k`"),
        ("for (int i = 0; i < n; i++) a[i] = *(float *)(at + i);", "casts a pointer"),
        ("int i = 1; for (i = i + 1; i < n; i++) a[i] = 1;", "form `for"),
        ("for (int i = 0; i < n; i++) if (at[i]) a[i] = b[i - 1];", "length of `b`"),
    ],
)
def test_refusals_name_their_cause(loop, reason):
    source = f"""\
        #define EACH(i) for (int i = 0; i < n; i++)
        float gain; float scaled(float x) {{ return gain * x; }}
        void f(float *a, float *b, int *at, float **rows, int n) {{
            {loop}
        }}"""
    found = offer(dedent(source), 4)
    assert found.ports == ()
    assert reason in found.refusal


def body(loop, above="", below=""):
    return f"{above}\nvoid f(float *a, const float *b, int n, int m) {{\n  {loop}\n{below}\n}}\n"


@pytest.mark.parametrize(
    ("loop", "written"),
    [
        ("for (int i = 0; i < n; i++) a[i] = b[i * m];", "if (n > 0 && m >= 0) {"),
        ("for (int i = 0; i < n; i++) a[i] = b[i] * sizeof a;", "auto *a = &a_data[0];"),
        (
            "for (int i = 0; i < n; i++) for (int k = 0; k < m; k++) a[i] += b[i + k];",
            "m > 0 ? m + n - 1 : 0",
        ),
        (
            "float t[99]; for (short i = n % 9; i < 99; i++) t[i] = 1; a[0] = t[m];",
            "static_cast<short>(n % 9)",
        ),
    ],
)
def test_what_a_port_must_write(loop, written):
    assert written in ported(body(loop), 3)


@pytest.mark.parametrize(
    ("between", "is_known"),
    [("", True), ("m++;", False), ("if (n) p = a;", False), ("for (int t = 0; t < 9; t++, m--)", False)],
)
def test_an_allocation_gives_the_length_while_nothing_changes_it(between, is_known):
    start = f"float *p; m = 2 * n; p = (float *)malloc(m * sizeof *p); {between}\n"
    found = offer(body(start + "for (int i = 0; i < n; i++) a[i] = p[(int)b[i]];", below="m = 0;"), 4)
    assert [("(m * sizeof *p) / sizeof *p" in each.edits[-1].text) for each in found.ports] == [
        True
    ] * is_known


def test_a_length_that_the_loop_may_stop_short_of_is_said():
    (port,) = offer(body("for (int i = 0; i < n; i++) if (b[i] > 0) a[i] = 1;"), 3).ports
    assert any("`a` must have at least `n` elements" in note for note in port.notes)


def test_rows_are_apart_whatever_their_length():
    source = "#ifndef N\n#define N 300\n#endif\nfloat g[N][N];\nvoid f(int n) {\n"
    text = ported(source + "for (int i = 0; i < N; i++) for (int j = 0; j < N; j++) g[i][j] += n; }", 6)
    assert "parallel_for(sycl::range<2>(N, N)" in text
    assert "#error" not in text
    assert "else" not in text


@pytest.mark.parametrize(
    ("above", "below", "reason"),
    [
        ("#ifdef BACK\n#define AT(i) (i / 2)\n#else\n#define AT(i) i\n#endif", "", "with `-DBACK`"),
        ("#define AT(i) i\n\n\n\n", "#ifdef SHOW\na[0] = i;\n#endif", "with `-DSHOW`, the value of `i`"),
        ("#define AT(i) i\n\n\n\n", "}\nvoid g(float *p) { f(p, p + 9999, 9999, 0);", "may lie in one array"),
    ],
)
def test_other_builds_and_callers_count(above, below, reason):
    found = offer(body("int i; for (i = 0; i < n; i++) a[AT(i)] = b[i];", above, below), 7)
    assert reason in found.refusal


def test_a_pragma_for_the_host_goes_with_its_ifdef():
    loop = "\n#ifdef _OPENMP\n#pragma omp parallel for\n#endif\n  for (int i = 0; i < n; i++) a[i] = b[i];"
    assert "#if" not in ported(body(loop), 7)


def test_a_macro_of_the_build_that_would_break_the_sycl_header_is_named():
    files, options = reader({"p.cpp": SCALE}), OffloadOptions(targets=("gen9_gt2",))
    (port,) = offload_at("p.cpp", 6, Settings(defines=(("N", "8"), ("DEPTH", "2"))), files, options).ports
    assert "Define `N` in the file" in " ".join(port.notes)
