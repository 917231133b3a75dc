import pytest

from loopsight.ir.counted_loops import counted_loop
from loopsight.ir.queries import unconverted
from loopsight.ir.statements import Loop
from loopsight.ir.walk import walk
from support import estimate_kernel


def read(header, body="a[0] += 1;"):
    text = "void skip(int *p) { *p += 1; }\n"
    text += f"kernel void k(global int *a, int n) {{ for ({header}) {{ {body} }} }}"
    return counted_loop(next(n for n in walk(estimate_kernel(text).kernel.body) if isinstance(n, Loop)))


@pytest.mark.parametrize(
    ("header", "trips"),
    [
        ("int i = 0; i < 10; i++", 10),
        ("int i = 0; 10 > i; ++i", 10),
        ("int i = 0; i != 10; i = 2 + i", 5),
        ("int i = 0; !(i >= 10); i += 3", 4),
        ("int i = 1; i <= 10; i = i + 1", 10),
        ("int i = 10; 0 <= i; i -= 2", 6),
        ("uint i = 10; i > 0; i += -1", 10),
        ("int i = 10; i; i--", 10),
        ("int i = 0, j = 9; i < 10; i++, j--", 10),
        ("int i = 10; i < 10; i++", 0),
        ("int i = 0; i != 9; i += 2", None),
        ("uchar i = 250; i != 4; i++", None),
        ("uchar i = 0; i < 255; i += 7", None),
        ("uint i = 10; i >= 0; i--", None),
        ("int i = -1; i < 10u; i++", None),
    ],
)
def test_trips(header, trips):
    count = read(header)
    assert count.trips(*(unconverted(end).value for end in (count.first, count.bound, count.step))) == trips


@pytest.mark.parametrize(
    ("header", "body"),
    [
        ("int i = 0; i < n; i++", "i += a[i];"),
        ("int i = 0; i < n; i++", "skip(&i);"),
        ("int i = 0; i < n; i++", "n--;"),
        ("int i = 0; i < n; i++, n--", ""),
        ("int i = 0; i < n; i += i", ""),
        ("int i = 0; (uchar)i < n; i++", ""),
        ("int i = 0; i < n; i = (uchar)(i + 1)", ""),
        ("int i = 0; i < 2.5f; i++", ""),
        ("int i = 1; i < n; i *= 2", ""),
    ],
)
def test_what_does_not_count(header, body):
    assert not read(header, body)
