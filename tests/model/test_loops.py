import pytest

from support import analyse_text, estimate_kernel

ARGUMENTS = (
    "__global const {0} *restrict in, __global {0} *restrict out, __global const int *restrict at, int n"
)


def loops(body, type="float", **settings):
    kernel = estimate_kernel(f"__kernel void k({ARGUMENTS.format(type)}) {{\n{body}\n}}", **settings)
    return [loop for loop in kernel.loops if loop.region]


def summed(update, start="0", type="float", pragma="", **settings):
    body = f"{type} s = {start};\n{pragma}\nfor (int i = 0; i < n; i++) {{ {update} }} *out = s;"
    return loops(body, type, **settings)[0]


@pytest.mark.parametrize(
    ("update", "start", "type", "ii"),
    [
        ("s += in[i];", "0", "float", 1),
        ("s += in[i] * in[i + 1];", "0", "float", 1),
        ("float v = in[i]; s = at[i] ? v : s + v;", "0", "float", 1),
        ("s += in[i];", "in[0]", "float", 3),
        ("s += in[i] * in[i + 1];", "in[0]", "float", 4),
        ("if (at[i]) s += in[i];", "0", "float", 3),
        ("s *= in[i];", "1", "float", 3),
        ("s += in[i];", "0", "double", 10),
        ("s = max(s + in[i], 0);", "0", "int", 1),
    ],
)
def test_the_ii_of_a_reduction(update, start, type, ii):
    assert summed(update, start, type).ii == ii


def test_a_recurrence_names_its_variable_and_its_steps_add_up():
    (recurrence,) = summed("s = sqrt(s) * in[i];").recurrences
    assert (recurrence.name, recurrence.ii) == ("s", 18)
    assert [(step.operation, step.cycles) for step in recurrence.steps] == [
        ("float sqrt", 15),
        ("float multiply", 3),
    ]


def test_unrolled_float_adds_chain_unless_they_may_be_reordered():
    body = "float s = 0;\n#pragma unroll 4\nfor (int i = 0; i < 400; i++) s += in[i]; *out = s;"
    assert loops(body)[0].ii == 12
    assert loops(body, flags=("-fp-relaxed",))[0].ii == 1


@pytest.mark.parametrize(("slots", "ii"), [(2, 5), (5, 2), (10, 1), (5000, 1)])
def test_a_shift_register_divides_the_latency_by_its_length(slots, ii):
    body = f"""double part[{slots + 1}] = {{0}};
        for (int i = 0; i < n; i++) {{
            part[{slots}] = part[0] + in[i];
            #pragma unroll
            for (int k = 0; k < {slots}; k++) part[k] = part[k + 1];
        }}
        *out = part[0];"""
    assert loops(body, "double")[0].ii == ii


@pytest.mark.parametrize(("type", "ii"), [("int", 2), ("float", 5)])
def test_an_update_on_chip(type, ii):
    body = f"{type} bins[1024]; for (int i = 0; i < n; i++) bins[at[i]] += in[i]; *out = bins[n];"
    (loop,) = loops(body, type)
    assert (loop.ii, loop.cause) == (ii, "memory-dependency")


def test_a_double_buffer_that_is_written_and_then_read_keeps_ii_1():
    body = "float held[1024]; for (int i = 0; i < n; i++) { held[at[i]] = in[i]; out[i] = held[i % 77]; }"
    assert loops(body)[0].ii == 1


def test_a_dependency_through_ddr_takes_both_latencies():
    kernel = estimate_kernel(
        "__kernel void k(__global int *a, __global int *b, int n) { while (n--) a[n] = b[n]; }"
    )
    assert kernel.loops[0].ii == sum(unit.latency for unit in kernel.units) + 1


@pytest.mark.parametrize(
    ("pragma", "slow"), [("", True), ("ivdep", False), ("ivdep array(at)", True), ("ivdep array(out)", False)]
)
def test_ivdep_covers_the_array_that_it_names(pragma, slow):
    assert (loops(f"#pragma {pragma}\nfor (int i = 0; i < n; i++) out[at[i]] += in[i];")[0].ii > 100) == slow


def test_safelen_divides_the_ii():
    plain, waived = (
        loops(f"{p}\nfor (int i = 0; i < n; i++) out[at[i]] += 1;")[0].ii
        for p in ("", "#pragma ivdep safelen(8)")
    )
    assert waived == -(-plain // 8)


def test_old_compilers_give_up_on_an_address_from_an_outer_loop():
    nest = (
        "for (int r = 0; r < n; r++) { int row = at[r]; for (int i = 0; i < n; i++) out[row + i] += in[i]; }"
    )
    old, new = (loops(nest, compiler=compiler)[1] for compiler in ("17.1", "21.1"))
    assert {d.certainty for d in old.dependences} == {"disproved"}
    assert (old.ii > 100, new.ii) == (True, 1)


@pytest.mark.parametrize(("speculated", "ii"), [(0, 25), (10, 3), (30, 1)])
def test_speculation_hides_a_slow_exit_test(speculated, ii):
    body = (
        f"int m = 0;\n#pragma speculated_iterations {speculated}\nwhile (log10((float)m) < n) m++; *out = m;"
    )
    assert loops(body)[0].ii == ii


def test_inner_loops_on_different_branches_stop_the_outer_pipeline():
    inner = "for (int i = 0; i < n; i++) out[i] = {};"
    outer = loops(f"for (int r = 0; r < n; r++) if (at[r]) {inner.format('i')} else {inner.format('in[i]')}")[
        0
    ]
    assert (outer.status, outer.cause, len(outer.blockers)) == ("not-pipelined", "divergent-inner-loops", 2)


def test_an_exit_that_waits_for_an_inner_loop_stops_the_pipeline():
    outer = loops("int s = 0; while (s < n) for (int i = 0; i < n; i++) s += at[i]; *out = s;")[0]
    assert (outer.status, outer.cause) == ("not-pipelined", "exit-condition")


def test_uneven_inner_loops_stop_only_old_compilers():
    nest = "int s = 0; for (int r = 0; r < n; r++) for (int i = 0; i < r; i++) s += at[i]; *out = s;"
    assert [loops(nest, compiler=c)[0].cause for c in ("17.1", "21.1")] == ["out-of-order-inner-loop", None]


def test_a_sum_through_an_inner_loop_is_a_serial_region_but_a_counter_is_not():
    nest = "int s = 0; for (int r = 0; r < n; r++) {{ for (int i = 0; i < n; i++) s += {}; out[r] = s++; }}"
    assert [region.name for region in loops(nest.format("at[i]"))[0].serial_regions] == ["s"]
    assert loops(nest.format("2"))[0].serial_regions == ()


def test_coalescing_merges_as_many_levels_as_asked():
    nest = (
        "for (int r = 0; r < n; r++) for (int c = 0; c < n; c++) for (int i = 0; i < n; i++) out[i] = r + c;"
    )
    assert [loop.status for loop in loops(f"#pragma loop_coalesce 2\n{nest}")] == [
        "pipelined",
        "coalesced",
        "pipelined",
    ]


def test_a_loop_without_a_result_is_not_built():
    assert loops("float s = 0; for (int i = 0; i < n; i++) s += in[i];") == []


def nest(before, inside):
    return loops(f"{before} for (int r = 0; r < n; r++) {{\n{inside}\n}}")


def test_a_sum_that_an_outer_loop_only_hands_on_is_still_an_accumulator():
    add = "for (int i = 0; i < 64; i++) s += in[r * 64 + i];"
    outer, inner = loops(f"float s = 0; for (int r = 0; r < n; r++) {add} *out = s;")
    assert (inner.ii, outer.serial_regions) == (1, ())
    outer, inner = loops(f"float s = 0; for (int r = 0; r < n; r++) {{ {add} s *= in[r]; }} *out = s;")
    assert (inner.ii, [serial.name for serial in outer.serial_regions]) == (3, ["s"])


@pytest.mark.parametrize(("filled", "serial"), [("256", []), ("at[0]", ["line"])])
def test_an_array_that_each_iteration_refills_need_not_be_waited_for(filled, serial):
    fill = f"for (int c = 0; c < {filled}; c++) line[c] = in[r * 256 + c];"
    drain = "for (int c = 0; c < 256; c++) out[r * 256 + c] = line[255 - c];"
    assert [found.name for found in nest("float line[256];", fill + drain)[0].serial_regions] == serial


def test_the_compiler_does_not_see_that_a_triangle_keeps_accesses_apart():
    inner = nest("", "for (int c = r + 1; c < n; c++) out[c] += out[r];")[1]
    assert inner.cause == "memory-dependency"
    assert {dependence.certainty for dependence in inner.dependences} == {"disproved"}


def test_an_unroll_needs_no_guards_where_its_factor_visibly_divides_the_count():
    body = "float s = 0;\n#pragma unroll 4\nfor (int i = 0; i < {}; i++) s += in[i]; *out = s;"
    assert [loops(body.format(n), flags=("-fp-relaxed",))[0].ii > 1 for n in ("4 * n", "n")] == [False, True]


@pytest.mark.parametrize(("state", "flags", "ii"), [("on", (), 1), ("off", ("-fp-relaxed",), 12)])
def test_a_pragma_outranks_the_flag_that_lets_sums_be_reordered(state, flags, ii):
    loop = "#pragma unroll 4\nfor (int i = 0; i < 400; i++) s += in[i];"
    body = f"float s = 0; {{\n#pragma clang fp reassociate({state})\n{loop} }} *out = s;"
    assert loops(body, flags=flags)[0].ii == ii


@pytest.mark.parametrize(
    ("clause", "index", "status"),
    [
        ("", "i", "fused"),
        ("", "i - 1", "fused"),
        ("", "i + 1", "pipelined"),
        ("independent", "i + 1", "fused"),
    ],
)
def test_loops_are_fused_unless_the_second_would_run_ahead(clause, index, status):
    first = "for (int i = 1; i < n; i++) t[i] = in[i];"
    second = f"for (int i = 1; i < n; i++) out[i] = t[{index}];"
    assert loops(f"float t[999];\n#pragma loop_fuse {clause}\n{{ {first} {second} }}")[1].status == status


def test_a_requested_ii_squeezes_logic_but_not_pipeline_stages():
    update = "s = s * at[i]; s = (s + 3) ^ n; s = (s + n) ^ 5; s = s + at[i + 1];"
    free, forced, hopeless = (summed(update, "1", "int", p) for p in ("", "#pragma ii 3", "#pragma ii 1"))
    assert (free.ii, free.least_ii, free.clock_mhz) == (5, 3, None)
    assert forced.ii == 3
    assert forced.clock_mhz < 200
    assert hopeless.ii == 5


def test_merged_accesses_that_depend_on_each_other_make_no_endless_cycle():
    update = "for (int j = r + 1; j < 512; j++) out[at[0] * 512 + j] -= out[r] * out[r * 512 + j];"
    assert nest("", f"#pragma unroll 4\n{update}")[1].cause == "memory-dependency"


def test_a_narrowed_index_wraps():
    (loop,) = loops("for (int i = 0; i < n; i++) out[(uchar)i] += 1;")
    assert loop.dependences


def test_unsigned_subtraction_is_no_huge_addition():
    (loop,) = loops("uint m = (uint)n * 3 - 1; for (uint i = 0; i < m; i++) out[i] = 0;")
    assert loop.trips.distance.offset == -1


@pytest.mark.parametrize(
    "loop",
    [
        "#pragma unroll 8\nfor (int i = 0; i < n; i++) part[i & 7] += in[i];",
        "#pragma unroll 8\nfor (int i = 0; i < n; i++) part[i % 8] += in[i];",
        "int i = 0;\n#pragma unroll 4\nwhile (i < n) { part[i % 4] += in[i]; i++; }",
        "int k = 0;\n#pragma unroll 8\nfor (int i = n; i > 0; i--) part[k++ & 7] += in[i];",
        "#pragma unroll 16\nfor (size_t i = 32; i < n; i++) { int lane = i % 4; part[lane] ^= in[i]; }",
        "for (int i = 0; i < n; i += 8) {\n#pragma unroll\n"
        "for (int j = 0; j < 8; j++) part[(i + j) & 7] += in[j + i]; }",
    ],
)
def test_a_counter_modulo_its_lanes_is_a_constant(loop):
    body = f"int part[8] = {{0}};\n{loop} *out = part[0] + part[3];"
    kernel = estimate_kernel(f"__kernel void k({ARGUMENTS.format('int')}) {{\n{body}\n}}")
    assert (kernel.loops[0].ii, kernel.graph.dynamic_registers) == (1, [])


@pytest.mark.parametrize("header", ["int i = n; i < 99; i++", "int i = -8; i < n; i++"])
def test_a_remainder_is_no_constant_where_the_start_is_unknown_or_negative(header):
    body = (
        f"int part[8] = {{0}};\n#pragma unroll 8\nfor ({header}) part[abs(i % 8)] += in[i]; *out = part[1];"
    )
    assert estimate_kernel(
        f"__kernel void k({ARGUMENTS.format('int')}) {{\n{body}\n}}"
    ).graph.dynamic_registers


@pytest.mark.parametrize(("header", "selects"), [("0; i < n; i += 32", 1), ("n; i < 999; i += 32", 32)])
def test_only_one_lane_can_meet_a_constant_if_the_counter_is_a_multiple_of_the_lanes(header, selects):
    body = f"""float third = 0;
        for (int i = {header}) {{
            #pragma unroll
            for (int lane = 0; lane < 32; lane++) {{
                float v = out[i + lane] = 2 * in[i + lane];
                if (i + lane == 2) third = v;
            }}
        }}
        out[-1] = third;"""
    (loop,) = loops(body)
    assert sum(node.op == "select" for node in loop.region.nodes) == selects
    assert (loop.ii == 1 and loop.clock_mhz is None) is (selects == 1)


def test_a_step_that_differs_between_calls_is_not_assumed():
    source = """int sum(global const int *in, int n, int step) {
        int part[4] = {0};
        for (int i = 0; i < n; i += step) part[i & 3] += in[i];
        return part[0] + part[1];
    }
    kernel void k(global const int *restrict in, global int *restrict out, int n) {
        out[0] = sum(in, n, 4);
        out[1] = sum(in, n, 1);
    }"""
    graph = estimate_kernel(source).graph
    assert graph.top.loops[1] in {use.node.region for use in graph.dynamic_registers}


def test_an_innermost_loop_gets_the_private_copies_that_keep_it_flowing():
    body = """for (int i = 0; i < 100000; i++) {
        float t[32];
        #pragma unroll
        for (int j = 0; j < 32; j++) t[j] = i + j;
        out[i] = t[at[i]];
    }"""
    analysis = analyse_text(f"__kernel void k({ARGUMENTS.format('float')}) {{\n{body}\n}}")
    assert analysis.estimate.kernels[0].memories[0].copies > 1
    assert analysis.timing.kernels[0].cycles < 110_000


@pytest.mark.parametrize("release", ["18.1", "22.4"])
def test_each_simd_lane_gets_the_bank_of_its_row(release):
    source = """__attribute__((reqd_work_group_size(32, 32, 1), num_simd_work_items(8)))
    kernel void k(global const float *restrict in, global float *restrict out) {
        local float t[32][32];
        int x = get_local_id(0), y = get_local_id(1);
        t[x][y] = in[y * 32 + x];
        barrier(CLK_LOCAL_MEM_FENCE);
        float s = 0;
        #pragma unroll
        for (int j = 0; j < 32; j++) s += t[x][j];
        out[y * 32 + x] = s;
    }"""
    assert estimate_kernel(source, compiler=release).memories[0].stall_free
