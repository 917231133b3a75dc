"""From a range of the output back to what was typed."""

import pytest

from loopsight.preprocessor.preprocess import preprocess
from support import reader

MACROS = """\
#define N 16
#define SUM 1 + 2
#define ONCE(x) (x)
#define TWICE(x) x * x
#define BOTH(x, y) x y
#define NAMED(x) f(x, #x)
#define LOOP(i) for (int i = 0; i < 8; i++)
#define UNROLL(n) _Pragma(#n)
"""


def typed(lookup, code, output):
    """What `lookup` gives for the first `output` in the expansion of `code`."""
    expanded = preprocess(["k.cl"], reader({"k.cl": MACROS + code}))
    start = expanded.text.index(output)
    location = getattr(expanded, lookup)(start, start + len(output))
    return location and expanded.texts[location.path][location.start : location.end]


@pytest.mark.parametrize(
    ("code", "output", "expected"),
    [
        ("a[N] = b;", "b", "b"),
        ("a[N] = b;", "16", "N"),
        ("a[N] = b;", "a[16] = b", "a[N] = b"),
        ("x = SUM * 3;", "1 + 2 * 3", "SUM * 3"),
        ("x = SUM * 3;", "2 * 3", None),
        ("x = SUM;", "1", None),
        ("x = ONCE(a + N);", "a + 16", "a + N"),
        ("x = ONCE(a + N);", "16", "N"),
        ("x = ONCE(a + N);", "(a + 16)", "ONCE(a + N)"),
        ("x = ONCE(a + N);", "(a", None),
        ("x = ONCE(ONCE(a) + 1);", "(a) + 1", "ONCE(a) + 1"),
        ("x = ONCE(SUM);", "2", None),
        ("x = TWICE(a);", "a", None),
        ("x = ONCE(TWICE(a));", "a * a", "TWICE(a)"),
        ("ONCE(BOTH(a, b) c)", "b c", None),
        ("NAMED(a)", "a", None),
        ("-BOTH(-, b) + c", "c", "c"),
        ("a /* b */ + \\\n c", "c", "c"),
        ("#pragma unroll N\nfor (;;);", "#pragma unroll 16", "#pragma unroll N"),
        ("UNROLL(unroll N) for (;;);", "#pragma unroll 16", "UNROLL(unroll N)"),
        ("ONCE(a\n#if 0\nb\n#endif\n+ c) d", "c", "c"),
    ],
)
def test_editable(code, output, expected):
    assert typed("editable", code, output) == expected


@pytest.mark.parametrize(
    ("code", "output", "expected"),
    [
        ("LOOP(k) a[k] = 0;", "for (int k = 0; k < 8; k++)", "LOOP(k)"),
        ("x = TWICE(a[i]);", "a[i]", "a[i]"),
        ("x = SUM * 3;", "2 * 3", "SUM * 3"),
    ],
)
def test_display(code, output, expected):
    assert typed("display", code, output) == expected


def test_spelling_leads_into_the_definition_in_force():
    files = {"k.cl": '#include "h.h"\nx = HALF;\n#define HALF 0.5\n', "h.h": "\n#define HALF 0.5\n"}
    expanded = preprocess(["k.cl"], reader(files))
    start = expanded.text.index("0.5")
    location = expanded.spelling(start, start + 3)
    assert (location.path, location.line, location.column, location.end_column) == ("h.h", 2, 14, 17)


def test_a_range_is_editable_only_if_it_holds_whole_conditionals():
    source = "a\n#if 1\nb\n#endif\nc"
    expanded = preprocess(["k.cl"], reader({"k.cl": source}))
    a, b, c = map(expanded.text.index, "abc")
    assert expanded.editable(a, b + 1) is None
    assert expanded.editable(a, c + 1).end == len(source)


def test_a_range_that_ends_in_a_header_is_shown_where_it_starts():
    expanded = preprocess(["k.cl"], reader({"k.cl": 'a\n#include "h.h"', "h.h": "b"}))
    whole = 0, expanded.text.index("b") + 1
    assert expanded.editable(*whole) is None
    assert expanded.display(*whole).path == "k.cl"
