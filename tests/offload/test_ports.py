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
