"""Chunks, annotations, and the repairs to what the grammar misreads."""

import pytest

from loopsight.syntax.annotations import lift_annotations
from loopsight.syntax.chunks import split_chunks
from loopsight.syntax.parse import parse_chunk


def chunks(text, opencl=True):
    return [text[start:end] for start, end in split_chunks(text, opencl=opencl)]


def found(text, kind, opencl=True):
    return [node.text for node in parse_chunk(0, text, opencl=opencl).descendants() if node.kind == kind]


@pytest.mark.parametrize(
    "parts",
    [
        ["int a;", "void f() { a; }", "int b[] = {1};"],
        ["typedef struct { int a; } __attribute__((packed)) t;", "struct s { int a; } one;"],
        ["void f() { g(\"}\", '{'); }", "int a;"],
        ["#pragma x {\nint a;", "int b;"],
        ["kernel void unclosed() { for (;;) { a; }", "kernel void next() { }"],
    ],
)
def test_chunks(parts):
    assert chunks("\n".join(parts)) == parts


@pytest.mark.parametrize("rest", ["<< 26", "* 2", "- 1", ".x", "[0]", "== 1", "? 1 : 2"])
def test_an_expression_goes_on_after_its_braces(rest):
    parts = [f"constexpr auto n = T{{1}} {rest};", "void f() { }", "[[nodiscard]] int g() { }", "::T t;"]
    assert chunks(" ".join(parts), opencl=False) == parts


def test_a_lambda_does_not_end_its_declaration():
    parts = ["auto f = [] { return 1; }();", "namespace n { int a; }"]
    assert chunks(" ".join(parts), opencl=False) == parts


def test_annotations_leave_offsets_as_they_were():
    text = '#pragma unroll 2\n[[using intel: ii(1), ivdep(a, f(2, 3))]] for (;;) g("[[x]]", a[b[0]]);'
    code, annotations = lift_annotations(text)
    assert code == " " * 16 + "\n" + 'for (;;) g("[[x]]", a[b[0]]);'.rjust(len(text) - 17)
    assert [(each.name, [text[a:b] for a, b in each.arguments]) for each in annotations] == [
        ("unroll", ["2"]),
        ("intel::ii", ["1"]),
        ("intel::ivdep", ["a", "f(2, 3)"]),
    ]
    assert {each.anchor for each in annotations} == {text.index("for")}


@pytest.mark.parametrize("opencl", [True, False])
@pytest.mark.parametrize(
    "statement",
    [
        "x = (a = 1, (b += 2, c));",
        "x = (word)(uint8_t)y + (word)(unsigned int)-y + (word)(word)(word)3;",
        "typeof(a[0]) b = 1;",
        "int *const __restrict p = 0;",
        "for (int i = 0; i<n>>1; i++) g(i<n, n>i + 1);",
        "if (n<i||x>(y)) x++;",
    ],
)
def test_sound_code_parses(statement, opencl):
    root = parse_chunk(0, f"void f(int i, int n) {{ {statement} }}", opencl=opencl)
    assert not root.broken
    assert "template_function" not in {node.kind for node in root.descendants()}


def test_a_template_may_share_a_name_with_a_variable():
    assert found("void f(int id) { g(id<1>(2), vec<id<2>>()); }", "template_argument_list", opencl=False) == [
        "<1>",
        "<id<2>>",
        "<2>",
    ]


@pytest.mark.parametrize(
    "typed", ["a[i] = b *", "a[", "if (a[i] <", "float", "g(a[i];", "for (int j = 0;  j"]
)
def test_the_line_being_typed_is_the_only_error(typed):
    text = f"void f() {{\n  for (;;) {{\n    g();\n    {typed}\n  }}\n  while (1) g();\n}}"
    assert found(text, "ERROR") == [typed]
    assert len(found(text, "for_statement") + found(text, "while_statement")) == 2


def test_braces_left_open_are_closed():
    assert len(found("void f() { for (;;) { while (1) { g(", "for_statement")) == 1
