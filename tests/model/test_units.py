import pytest

from support import estimate_kernel

ARGUMENTS = (
    "__global const int *restrict in, __global const int *restrict at, __global int *restrict out, int n"
)


def units(body, attributes="", name="in", **settings):
    kernel = estimate_kernel(f"{attributes} __kernel void k({ARGUMENTS}) {{\n{body}\n}}", **settings)
    own = (unit for unit in kernel.built_units if unit.memory.name == name)
    return [(" ".join([unit.style, *unit.modifiers]), unit.width_bits, unit.count) for unit in own]


def lanes(index, count):
    inner = f"for (int k = 0; k < {count}; k++) out[i * {count} + k] = in[{index}];"
    return f"for (int i = 0; i < n; i++) {{\n#pragma unroll\n{inner} }}"


@pytest.mark.parametrize(
    ("value", "compiler", "style"),
    [
        ("in[i]", "21.1", "prefetching"),
        ("in[2 * i]", "21.1", "burst-coalesced"),
        ("in[at[i]]", "21.1", "burst-coalesced"),
        ("in[at[i]]", "17.1", "burst-coalesced cached"),
        ("at[i] ? in[i] : 0", "21.1", "prefetching"),
        ("at[i] ? in[i] : 0", "17.1", "semi-streaming cached"),
        ("in[0]", "16.1", "simple"),
    ],
)
def test_the_style_of_a_load(value, compiler, style):
    assert units(f"for (int i = 0; i < n; i++) out[i] = {value};", compiler=compiler) == [(style, 32, 1)]


def test_a_short_table_that_an_outer_loop_rereads_is_cached():
    nest = "for (int r = 0; r < n; r++) for (int i = 0; i < 16; i++) out[r * 16 + i] = in[i];"
    assert units(nest) == [("burst-coalesced cached", 32, 1)]


def test_unrolled_neighbours_become_one_unit():
    assert units(lanes("i * 16 + k", 16)) == [("burst-coalesced", 512, 1)]
    assert units(lanes("i * 3 + k", 3)) == [("burst-coalesced non-aligned", 128, 1)]
    assert units(lanes("i * 8 + 2 * k", 4)) == [("burst-coalesced", 32, 1)] * 4


def test_a_store_that_may_alias_keeps_unrolled_loads_apart():
    source = """__kernel void k(__global int *a, __global int *b) {
        #pragma unroll
        for (int i = 0; i < 4; i++) a[i] = b[i]; }"""
    assert len(estimate_kernel(source).units) == 8


def test_simd_widens_contiguous_accesses_and_copies_the_rest():
    simd = "__attribute__((reqd_work_group_size(64, 1, 1), num_simd_work_items(4)))"
    body = "out[get_global_id(0)] = in[at[get_global_id(0)]];"
    assert units(body, simd, "out") == [("burst-coalesced", 128, 1)]
    assert units(body, simd) == [("burst-coalesced cached", 32, 4)]


def test_exclusive_branches_share_a_unit():
    assert (
        len(units("for (int i = 0; i < n; i++) if (at[i]) out[i] = 1; else out[2 * i] = in[i];", name="out"))
        == 1
    )


def test_a_value_that_was_just_read_or_written_is_not_loaded_again():
    assert len(units("for (int i = 0; i < n; i++) { out[i] = in[i]; out[i] += in[i]; }", name="out")) == 1


def memory(declaration, statement, unroll=4):
    body = f"""{declaration};
        for (int i = 0; i < n; i++) {{
            #pragma unroll
            for (int k = 0; k < {unroll}; k++) {{ {statement} }}
        }}"""
    (found,) = estimate_kernel(f"__kernel void k({ARGUMENTS}) {{ {body} }}").memories
    return found.banks, found.replicates, found.double_pumped, found.stall_free


def test_reads_at_unrelated_addresses_get_replicates():
    reads = "if (k == 0) t[i] = i; out[i * 6 + k] = t[at[i * 6 + k]];"
    assert memory("int t[4096]", reads, 6) == (1, 2, True, True)
    assert memory("int __attribute__((singlepump)) t[4096]", reads, 6) == (1, 6, False, True)


def test_a_constant_last_index_gets_a_bank_for_each_lane():
    assert memory("int t[512][8]", "out[i * 8 + k] = t[at[i * 8 + k]][k]++;", 8) == (8, 1, False, True)


def test_a_constant_first_index_gets_a_bank_for_each_row():
    assert memory("int t[8][512]", "out[i * 8 + k] = t[k][at[i * 8 + k]]++;", 8) == (8, 1, False, True)


def test_a_bank_for_each_load_is_better_than_a_second_clock():
    source = f"""kernel void k({ARGUMENTS}) {{
        int4 lines[2048][4];
        for (int i = 0; i < n; i++) {{
            int x = at[i];
            int4 first = lines[x][0], third = lines[x][2];
            lines[x][0] = third; lines[x][1] = i; lines[x][2] = in[i]; lines[x][3] = n;
            vstore4(first, i, out);
        }}
    }}"""
    (lines,) = estimate_kernel(source).memories
    assert (lines.stall_free, lines.double_pumped, lines.replicates) == (True, False, 1)


def test_too_many_writes_are_arbitrated():
    assert memory("int t[4096]", "t[at[i * 4 + k]] = i; out[i] = t[i];") == (2, 1, True, False)


@pytest.mark.parametrize(("pragma", "copies"), [("", 3), ("#pragma max_concurrency 1", 1)])
def test_an_array_inside_a_pipelined_loop_is_copied(pragma, copies):
    body = f"""{pragma}
        for (int r = 0; r < n; r++) {{
            int t[1024];
            for (int i = 0; i < 1024; i++) t[i] = in[r + i];
            for (int i = 0; i < 1024; i++) out[r * 1024 + i] = t[1023 - i];
        }}"""
    (found,) = estimate_kernel(f"__kernel void k({ARGUMENTS}) {{\n{body} }}").memories
    assert (found.copies, found.area.ram) == (copies, 2 * copies)


@pytest.mark.parametrize(("steps", "copies"), [("4", 4), ("n", 2)])
def test_barriers_in_a_loop_of_unknown_length_keep_few_groups_in_flight(steps, copies):
    body = f"""__local int t[256]; int id = get_local_id(0);
        t[id] = in[id]; barrier(CLK_LOCAL_MEM_FENCE);
        for (int s = 0; s < {steps}; s++) {{
            int next = t[id ^ 1]; barrier(CLK_LOCAL_MEM_FENCE);
            t[id] = next + s; barrier(CLK_LOCAL_MEM_FENCE);
        }}
        out[id] = t[255 - id];"""
    (found,) = estimate_kernel(f"__kernel void k({ARGUMENTS}) {{ {body} }}").memories
    assert found.copies == copies


def test_a_constant_buffer_is_read_through_the_shared_cache():
    source = (
        "kernel void k(constant int *c, global int *o) { o[get_global_id(0)] = c[get_global_id(0) & 7]; }"
    )
    assert [unit.style for unit in estimate_kernel(source).units if unit.op == "load"] == ["constant"]


@pytest.mark.parametrize(("length", "in_ram"), [(16, False), (17, True)])
def test_a_small_array_stays_in_registers(length, in_ram):
    kernel = estimate_kernel(f"__kernel void k({ARGUMENTS}) {{ int t[{length}]; t[n] = n; *out = t[*at]; }}")
    assert (bool(kernel.memories), bool(kernel.graph.dynamic_registers)) == (in_ram, not in_ram)


def test_a_run_time_column_reaches_only_its_own_row():
    body = "int __attribute__((register)) t[16][4] = {0}; t[n][1] = 1; *out = t[3][*at];"
    uses = estimate_kernel(f"__kernel void k({ARGUMENTS}) {{ {body} }}").graph.dynamic_registers
    assert [use.elements for use in uses if not use.is_write] == [4]
