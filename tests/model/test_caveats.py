"""A known miss of the model is said of the kernels that it may affect, and of no other."""

import pytest

from support import estimate_kernel

_HEAD = "kernel void k(global const float *restrict in, global float *restrict out, int n)"


def _assumed(body, **settings):
    return " ".join(estimate_kernel(f"{_HEAD} {{ {body} }}", **settings).assumptions)


def test_a_plain_kernel_has_none():
    assert not _assumed("for (int i = 0; i < n; i++) out[i] = 2 * in[i];")


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("float s = 1; for (int i = 0; i < n; i++) s /= in[i]; *out = s;", "long dependency chains"),
        ("int i = get_global_id(0); out[i] = in[2 * i] + in[2 * i + 1];", "may prefetch"),
        (
            "struct { float a[4096]; int used; } s; for (int i = 0; i < n; i++) s.a[i] = in[i];"
            "s.used = n; *out = ((float *)&s)[s.used / 2];",
            "one RAM as a whole",
        ),
        (
            "float x = *in;\n#pragma unroll\nfor (int i = 0; i < 80; i++) x = __fpga_reg(x); *out = x;",
            "systolic",
        ),
    ],
)
def test_it_is_said(body, words):
    assert words in _assumed(body)


def test_those_of_an_old_release_are_said_only_for_it():
    stores = " ".join(f"t[(n + i * {k}) & 255] = i;" for k in range(1, 7))
    body = f"int t[256]; for (int i = 0; i < n; i++) {{ {stores} out[i] = t[i & 255]; }}"
    assert "aoc 16.1" in _assumed(body, compiler="16.1")
    assert "aoc 16.1" not in _assumed(body)
