import pytest

from editors.tools import ALIASED

SYCL = """\
#include <sycl/sycl.hpp>
void total(sycl::queue &q, const double *in, double *out) {
    q.single_task<class Total>([=]() [[intel::kernel_args_restrict]] {
        double sum = 0;
        for (int i = 0; i < 1048576; i++)
            sum += in[i];
        *out = sum;
    });
}
"""


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "project"
    folder.mkdir()
    (folder / "k.cl").write_text(ALIASED)
    (folder / "total.cpp").write_text(SYCL)
    return folder
