"""Lowers source text, and runs or searches the IR."""

from textwrap import dedent

from loopsight.ir.expressions import Call
from loopsight.ir.walk import walk
from loopsight.lowering.core.constants import fold
from loopsight.lowering.core.scope import TranslationUnit
from loopsight.lowering.design import lower_design
from loopsight.lowering.libraries.opencl.opencl_library import OpenCL
from loopsight.settings.schema import Settings
from support import reader

SYCL = "#include <sycl/sycl.hpp>\nusing namespace sycl;\n"


def lowered(source, name="k.cl", cache=None, headers=(), **settings):
    files = {name: dedent(source), **dict(headers)}
    return lower_design([name], Settings(**settings), reader(files), cache=cache)


def messages(design):
    return [gap.message for gap in design.gaps]


def whole(source, name="k.cl", **settings):
    """A design that must be read completely."""
    design = lowered(source, name, **settings)
    assert not design.gaps, messages(design)
    assert design.kernels
    assert all(kernel.complete for kernel in design.kernels)
    return design


def opencl_kernel(source, **settings):
    (kernel,) = whole(source, **settings).kernels
    return kernel


def sycl_kernel(source, **settings):
    (kernel,) = whole(SYCL + dedent(source), "k.cpp", **settings).kernels
    return kernel


def nodes(kernel, kind):
    return [node for node in walk(kernel.body, into_calls=True) if isinstance(node, kind)]


def opencl_result(declarations, body):
    """What a helper with this body returns when a kernel calls it."""
    launch = "kernel void k(global long *out) { *out = probe(); }"
    return _run(opencl_kernel(f"{declarations}\nlong probe() {{\n{body}\n}}\n{launch}"))


def sycl_result(declarations, body):
    launch = "void run(queue &q, long *out) { q.single_task([=] { *out = probe(); }); }"
    return _run(sycl_kernel(f"{declarations}\nlong probe() {{\n{body}\n}}\n{launch}"))


def _run(kernel):
    unit = TranslationUnit("cpp", "", OpenCL(), lambda: None)
    variables = [node.variable for node in nodes(kernel, object) if hasattr(node, "variable")]
    unit.constants = {variable: variable.initial for variable in variables if variable.initial}
    return fold(nodes(kernel, Call)[0], unit)
