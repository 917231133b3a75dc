"""Plain C and C++, lowered for offload estimates, hides no state."""

import pytest

from loopsight.ir.expressions import Opaque
from loopsight.ir.statements import Declare, Loop
from loopsight.lowering.design import lower_design
from loopsight.settings.schema import Settings
from lowering.reading import messages, nodes
from support import reader


def host_design(source):
    return lower_design(["f.cpp"], Settings(), reader({"f.cpp": source}), host_functions=True)


def last_function(source):
    return next(each for each in host_design(source).functions if each.name == "f")


def test_a_function_may_pass_itself_a_string():
    source = 'void f(int n, const std::string &path) { std::string s = path + "x"; if (n) f(n - 1, s); }'
    assert nodes(last_function(source), Opaque)


def test_a_static_variable_outlives_the_call():
    assert not nodes(last_function("int f() { static int seed = 1; return seed *= 5; }"), Declare)


@pytest.mark.parametrize(
    ("source", "unknown"),
    [
        ("struct B { virtual int g() { return 1; } }; int f(B &b) { return b.g(); }", "g"),
        ("int n; struct C { ~C() { n++; } }; void f() { C c; }", "a destructor"),
        ("int f() { std::atomic<int> c{0}; return c++; }", "atomic"),
        ("void f(std::vector<bool> &v) { v[0] = true; }", "vector"),
    ],
)
def test_what_is_not_modelled_is_opaque(source, unknown):
    assert unknown in [each.what for each in nodes(last_function(source), Opaque)]


def test_openmp_loop():
    (loop,) = nodes(last_function("void f() {\n#pragma omp parallel for private(i)\nfor (;;); }"), Loop)
    assert [each.name for each in loop.directives] == ["omp_parallel", "omp_private"]


def test_an_old_style_definition_is_a_gap():
    (only,) = messages(host_design("void f(a) float *a; { *a = 0; }"))
    assert "K&R" in only
