"""Floors against figures worked out by hand, for 64 bytes a cycle and 1,518 DSPs at 240 MHz."""

import pytest

from support import FLOOR_CODES, analyse_text, codes

DDR, DSP, CYCLE = 64 * 240e6, 1518 * 240e6, 1 / 240e6
N = 2048
ARGUMENTS = "global const float *restrict a, global const float *restrict b, global float *restrict c, int n"
SQUARE = "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++)"
DOT = "float s = 0; for (int k = 0; k < n; k++) s += a[i * n + k] * b[k * n + j]; c[i * n + j] = s;"
PRODUCT = f"{SQUARE} {{ {DOT} }}"
SPEED_CODES = set(FLOOR_CODES)


def analysed(body, **settings):
    return analyse_text(f"kernel void k({ARGUMENTS}) {{ {body} }}", **{"params": (("n", N),)} | settings)


@pytest.mark.parametrize(
    ("body", "bound", "seconds"),
    [
        (PRODUCT, "dsp", N**3 / DSP),
        (f"{SQUARE} c[i * n + j] = a[i * n + j] + b[j];", "ddr", 8 * N**2 / DDR),
        (f"{SQUARE} c[i * n + j] += a[j * n + i];", "ddr", 12 * N**2 / DDR),
        (
            f"{SQUARE} c[i * n + j] = a[i * n + j] + a[i * n + j + 1] + a[i * n + n + j];",
            "ddr",
            8 * N**2 / DDR,
        ),
        (
            f"{SQUARE} {{ c[i * n + j] = 0; for (int k = 0; k < 4; k++) c[i * n + j] += b[k + j]; }}",
            "ddr",
            4 * N**2 / DDR,
        ),
        (
            "uint x = n; for (int i = 0; i < n * n; i++) x = (x << 3) ^ (x >> 5); c[0] = x;",
            "dependency",
            N**2 * CYCLE,
        ),
        ("float s = 0; for (int i = 0; i < n * n; i++) c[i] = s += a[i];", "ddr", 8 * N**2 / DDR),
        ("float s = 0; for (int i = 0; i < n * n; i++) s += c[i]; c[0] = s;", "ddr", 4 * N**2 / DDR),
    ],
)
def test_floor(body, bound, seconds):
    (kernel,) = analysed(body).timing.kernels
    assert (kernel.floor().bound, kernel.floor_seconds) == (bound, pytest.approx(seconds, rel=0.03))
    assert kernel.floor().nominal_seconds <= kernel.seconds


def test_work_items_that_share_elements_count_them_once():
    body = "int i = get_global_id(1), j = get_global_id(0); c[i * n + j] = a[i] * b[j];"
    (kernel,) = analysed(body, global_size=(N, N)).timing.kernels
    assert kernel.floor_seconds == pytest.approx(4 * N**2 / DDR, rel=0.03)


def test_the_warning_gives_time_floor_and_cause():
    (finding,) = (each for each in analysed(PRODUCT).findings if each.code in SPEED_CODES)
    assert (finding.code, finding.severity) == ("data-reuse", "warning")
    assert "this board could do it in 24 ms" in finding.message
    assert "is read 2,048 times" in finding.message


def test_the_warning_gives_way_to_a_stall_that_costs_more():
    source = "kernel void k(global int *a, global int *b, int n) { for (int i = 0; i < n; i++) b[i] = a[i]; }"
    severities = {each.code: each.severity for each in analyse_text(source).findings}
    assert (severities["missing-restrict"], severities["unused-parallelism"]) == ("warning", "info")


def test_unbound_sizes_have_no_floor_in_seconds_but_a_warning():
    analysis = analysed(PRODUCT, params=())
    assert analysis.timing.kernels[0].floor_seconds is None
    assert "data-reuse" in codes(analysis)


def test_a_kernel_near_its_floor_or_over_in_microseconds_gets_no_warning():
    loop = "for (int i = 0; i < n; i++) c[i] = 2.0f * a[i];"
    large = {"params": (("n", 1 << 24),)}
    assert "unused-parallelism" in codes(analysed(loop, **large))
    assert SPEED_CODES.isdisjoint(codes(analysed(f"\n#pragma unroll 8\n{loop}", **large)))
    assert SPEED_CODES.isdisjoint(codes(analysed(loop)))


def test_neighbouring_rows_are_the_same_elements_while_their_length_is_unbound():
    body = "int at = get_global_id(1) * n + get_global_id(0); c[at] = a[at - n] + a[at] + a[at + n];"
    (finding,) = (each for each in analysed(body, params=()).findings if each.code in SPEED_CODES)
    assert "about 8x as fast" in finding.message


@pytest.mark.parametrize("count", ["n * m", "n * m * m"])
def test_a_flattened_nest_at_its_floor_is_quiet_while_its_sizes_are_unbound(count):
    source = f"""kernel void k({ARGUMENTS}, int m) {{
        const int steps = m > 0 ? {count} : 0;
        int x = 0, y = 0;
        for (int step = 0; step < steps; step++) {{
            #pragma unroll
            for (int lane = 0; lane < 16; lane++) c[(y * n + x) * 16 + lane] = a[(y * n + x) * 16 + lane];
            y += x == n - 1;
            x = x == n - 1 ? 0 : x + 1;
        }}
    }}"""
    assert not SPEED_CODES & set(codes(analyse_text(source)))


def test_near_the_floor_a_stall_is_no_warning():
    body = """float sums[128][16];
        for (int i = 0; i < n; i++) for (int j = 0; j < 128; j++) {
            #pragma unroll
            for (int lane = 0; lane < 16; lane++)
                c[(i * 128 + j) * 16 + lane] = sums[j][lane] += a[(i * 128 + j) * 16 + lane];
        }"""
    analysis = analysed(body)
    (kernel,) = analysis.timing.kernels
    (stall,) = (each for each in analysis.findings if each.code == "serial-region")
    assert kernel.seconds < 1.5 * kernel.floor_seconds
    assert (stall.severity, stall.share > 0.1) == ("info", True)


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        (DOT, "keep a tile"),
        ("int p = i * n + j; c[p] = a[p] + a[p - 1] + a[p + 1] + a[p - n] + a[p + n];", "line buffers"),
    ],
)
def test_the_advice_suits_the_kind_of_reuse(body, advice):
    analysis = analysed(f"int i = get_global_id(1), j = get_global_id(0); {body}", global_size=(N, N))
    (finding,) = (each for each in analysis.findings if each.code == "data-reuse")
    assert advice in finding.remedy
