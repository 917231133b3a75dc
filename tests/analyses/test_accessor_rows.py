"""The subscripts of an accessor stay within their rows; a pointer into its memory need not."""

import pytest

from support import analyse_text

KERNEL = """#include <sycl/sycl.hpp>
void f(sycl::queue &q, sycl::buffer<int, RANK> &cells, int n, int m) {
  q.submit([&](sycl::handler &h) {
    sycl::accessor a(cells, h);
    h.single_task([=]() {
      for (int i = 1; i < n; i++) for (int j = 0; j < m; j++) for (int k = 0; k < m; k++) BODY;
    });
  });
}"""


@pytest.mark.parametrize(
    ("rank", "body", "carries"),
    [
        (2, "a[i][j] += k", False),
        (3, "a[i][j][k] += 1", False),
        (3, "a[j][i][k] += 1", False),
        (2, "a[i][j] += a[i - 1][k]", True),
        (3, "a[j][i][k] += a[j][i - 1][k]", True),
        (2, "(&a[i][0])[j] += k", True),
        (2, "a[i][0] += a.get_pointer()[i * a.get_range()[1] + j]", True),
    ],
)
def test_whether_the_outer_loop_carries_a_dependence(rank, body, carries):
    (kernel,) = analyse_text(
        KERNEL.replace("RANK", str(rank)).replace("BODY", body), "k.cpp"
    ).estimate.kernels
    assert kernel.kernel.complete
    assert bool(kernel.facts.dependences(kernel.graph.top.loops[0])) == carries
