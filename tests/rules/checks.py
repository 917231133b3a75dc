"""Short ways to write a kernel and to see what a rule says of it."""

from support import FLOOR_CODES, analyse_text

BUFFERS = "global const {0} *restrict in, global const int *restrict index, global {0} *restrict out, int n"


def kernel(body, element="float", *, before="", arguments=None):
    """A kernel with the buffers `in`, `index` and `out`, and a size `n`."""
    return f"{before}\nkernel void k({arguments or BUFFERS.format(element)}) {{\n{body}\n}}\n"


def sycl_kernel(body, *, before="", attributes="[[intel::kernel_args_restrict]]"):
    return (
        f"#include <sycl/sycl.hpp>\n{before}\n"
        "void run(sycl::queue &q, const float *in, float *out, int n) {\n"
        f"q.single_task<class K>([=]() {attributes} {{\n{body}\n}});\n}}\n"
    )


def analyse(source, **settings):
    return analyse_text(source, "k.cpp" if "sycl::" in source else "k.cl", **settings)


def found(code, source, **settings):
    analysis = analyse(source, **settings)
    assert analysis.estimate.kernels
    assert not analysis.design.gaps
    return [finding for finding in analysis.findings if finding.code == code]


def only(code, source, **settings):
    (finding,) = found(code, source, **settings)
    return finding


def warnings(source, **settings):
    findings = analyse(source, **{"ignore": FLOOR_CODES} | settings).findings
    return [finding.code for finding in findings if finding.severity in ("warning", "error")]
