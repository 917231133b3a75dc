"""Kernels written for these tests, held to the figures that vendor reports give for like ones.

Each case names the report in benchmarks/vendor_designs.toml that its figures come from.
"""

import pytest
from pytest import approx

from support import analyse_text, estimate_kernel

PRODUCT = """kernel void k(int n, global float *a, global float *b, global float *c) {
    for (int row = 0; row < n; row++)
        for (int column = 0; column < n; column++) {
            float sum = 0;
            for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
            c[row * n + column] = sum;
        }
}"""
SCALE = """kernel void k(global float16 *restrict x, global float16 *restrict y, float by, int n) {
    for (int i = 0; i < n; i++) y[i] = x[i] * by;
}"""
CURVE = """kernel void k(constant float *restrict x, global float *restrict y) {
    float t = x[get_global_id(0)];
    y[get_global_id(0)] = 0.3f + t + 7.1f * sin(5 * t) + 2.9f * exp(-t * t);
}"""
ARGUMENTS = "global const int *restrict x, global int *restrict y, int n"


def kernel(body, attributes="", **settings):
    return estimate_kernel(f"{attributes} kernel void k({ARGUMENTS}) {{\n{body}\n}}", **settings)


def test_the_area_of_a_nest_on_an_arria_10():
    """JoeRock1298-03c48a4b"""
    area = estimate_kernel(PRODUCT, compiler="21.1").area
    assert (area.alut, area.ff, area.ram, area.mlab) == approx((3740, 10173, 35, 67), rel=0.1)


def test_the_area_of_a_wide_stream_on_a_stratix_10():
    """kenter-874ec812"""
    area = estimate_kernel(SCALE, board="p520_max_sg280l", compiler="18.1").area
    assert (area.alut, area.ff, area.dsp) == approx((3846, 9482, 16), rel=0.1)


def test_the_area_of_soft_floating_point_in_aoc_16_1():
    """SamyuelDanyo-c5e6a612"""
    area = estimate_kernel(CURVE, board="c5soc", compiler="16.1").area
    assert (area.alut, area.ff, area.ram) == approx((7442, 9822, 28), rel=0.1)


def test_a_kernel_without_ids_has_no_dispatch_logic():
    """OxfordSKA-484a649a"""
    plain, task = (
        kernel("*y = n;", attributes, compiler="17.1").area
        for attributes in ("", "__attribute__((max_global_work_dim(0)))")
    )
    assert (plain.alut - task.alut, plain.ff - task.ff) == approx((1574, 1505))


@pytest.mark.parametrize(("compiler", "modifiers"), [("16.1", ("non-aligned",)), ("19.4", ())])
def test_printf_has_a_store_unit(compiler, modifiers):
    """esa-tu-darmsta-7d465e9c, ACANETS-7930f6a6"""
    (unit,) = kernel('printf("%d", n);', compiler=compiler).print_units
    assert (unit.width_bits, unit.modifiers) == (256, modifiers)


def test_a_dependency_after_an_inner_loop_is_not_in_the_reported_ii():
    """JSL0328-9480123d, mrjambert-matrix-multi-st-v2"""
    body = """for (int i = 0; i < n; i++) {
        int sum = 0;
        for (int j = 0; j < n; j++) sum += x[j];
        y[x[i]] += sum;
    }"""
    outer = kernel(body).loops[0]
    assert outer.reported_ii == 1 and outer.ii > 100


@pytest.mark.parametrize(
    ("counter", "settings", "ii"),
    [
        ("int", {"compiler": "16.1"}, 1),
        ("ushort", {"compiler": "16.1"}, 2),  # esa-tu-darmsta-5c6e7f63
        ("int", {"compiler": "2023.1"}, 1),
        ("int", {"compiler": "2023.1", "flags": ("-clock=360",)}, 2),  # ronghongbo-6b87d2a9
    ],
)
def test_an_outer_loop_gets_ii_2_where_that_is_free(counter, settings, ii):
    body = f"for ({counter} i = 0; i < n; i++) for (int j = 0; j < 64; j++) y[i * 64 + j] = j;"
    outer = kernel(body, **settings).loops[0]
    assert (outer.reported_ii, outer.ii) == (ii, 1)


def update(statement, pragma=""):
    source = f"""kernel void k({ARGUMENTS}) {{
        int t[1024], u[1024];
        for (int i = 0; i < 1024; i++) t[i] = u[i] = x[i];
        {pragma}
        for (int i = 0; i < n; i++) {{ int at = x[i]; {statement} }}
        for (int i = 0; i < 1024; i++) y[i] = t[i] + u[i];
    }}"""
    analysis = analyse_text(source)
    return analysis.estimate.kernels[0].loops[1].ii, analysis.timing.clock.mhz


def test_logic_in_an_on_chip_update_does_not_raise_its_ii():
    """robertszafa-histogram_bram, robertszafa-2251a6e9"""
    assert update("t[at]++;") == (2, 240)
    assert update("if (t[at] + u[at] + at <= n) t[at] = u[at] = 0;")[0] == 2


def test_an_on_chip_update_forced_to_ii_1_runs_far_below_the_target():
    ii, mhz = update("t[at]++;", "#pragma ii 1")
    assert ii == 1 and 147 <= mhz <= 200


@pytest.mark.parametrize(
    ("index", "modifiers"),
    [("get_global_id(0) * 169 + k", ()), ("k", ("cached",))],  # JoeRock1298-b357a44f
)
def test_work_items_get_a_cache_for_what_they_share(index, modifiers):
    body = f"int sum = 0; for (int k = 0; k < 169; k++) sum += x[{index}]; y[get_global_id(0)] = sum;"
    assert kernel(body).units[0].modifiers == modifiers


def test_only_a_row_of_work_items_is_prefetched():
    """Vaishnavi3900-1612edd1, cdaniels-matrix-multi"""
    indices = ("get_global_id(0)", "get_global_id(1) * n + get_global_id(0)")
    assert [kernel(f"y[{i}] = x[{i}];").units[0].style for i in indices] == ["prefetching", "burst-coalesced"]


@pytest.mark.parametrize(("board", "copies"), [("a10gx", 5), ("s10gx", 8)])
def test_each_loop_that_uses_a_small_array_adds_a_copy(board, copies):
    """namanmody-UML-d780a298, pc2-417a551b"""
    nest = "for (int i = 0; i < 32; i++) for (int j = 0; j < 32; j++)"
    body = f"""for (int r = 0; r < n; r++) {{
        int t[32][32];
        {nest} t[i][j] = x[r + i * 32 + j];
        {nest} y[r * 1024 + i * 32 + j] = t[j][i];
    }}"""
    assert kernel(body, board=board).memories[0].copies == copies


@pytest.mark.parametrize(("search", "copies"), [("", 3), ("while (x[at] < n) at++;" * 3, 8)])
def test_loops_keep_more_work_groups_in_flight(search, copies):
    """pc2-2e875ff2, mkarpenkospb-31cd6502"""
    body = f"""local int t[256]; int id = get_local_id(0), at = id; {search}
        t[id] = at; barrier(CLK_LOCAL_MEM_FENCE); y[get_global_id(0)] = t[255 - id];"""
    assert kernel(body).memories[0].copies == copies


@pytest.mark.parametrize(
    "statement",
    [
        "typedef union { int2 all; int s[2]; } pair; pair p = (pair)(int2){n, n}; y[0] = p.s[1];",
        "typedef int word; word kernel; y[0] = n;",
    ],
)
def test_spellings_of_reported_designs_are_read(statement):
    """haoxiaochen-ea7e8706, fingersnail-a38122f9"""
    assert analyse_text(f"kernel void k({ARGUMENTS}) {{ {statement} }}").complete
