"""OpenCL's kernels, vectors, built-ins and channels, and Intel's directives."""

import pytest

from loopsight.ir import expressions as ex
from loopsight.ir.statements import Declare, Loop
from loopsight.ir.types import DOUBLE, FLOAT
from loopsight.lowering.core.type_names import describe
from lowering.reading import lowered, nodes, opencl_kernel, whole

ARGUMENTS = "global float *restrict f, global int *restrict n, local float *l, float4 v, uchar8 b, int i"


def with_body(body, before="", **settings):
    return opencl_kernel(f"{before}\nkernel void k({ARGUMENTS}) {{\n{body}\n}}", **settings)


def directives(node):
    return [(each.name, *each.arguments) for each in node.directives]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("v.wzyx * 2", "float4"),
        ("v.hi.x", "float"),
        ("b.s0347", "uchar4"),
        ("v[i]", "float"),
        ("(float8)(v, v.xy, 1, 2)", "float8"),
        ("(float4)(1.0f)", "float4"),
        ("(float2)(1, 2).y", "float"),
        ("(float2){1, 2}", "float2"),
        ("v > 0 ? v : -v", "float4"),
        ("v == v", "int4"),
        ("b << 1", "uchar8"),
        ("convert_int4_sat_rte(v)", "int4"),
        ("as_ulong(b)", "unsigned long"),
        ("vload8(i, f)", "float8"),
        ("vload_half4(i, (global half *)f)", "float4"),
        ("dot(v, v)", "float"),
        ("clamp(v, 0.0f, 1.0f)", "float4"),
        ("native_exp(*f)", "float"),
        ("pow(*f, 2)", "float"),
        ("*f * 2.0", "double"),
        ("mad24(i, i, 1)", "int"),
        ("select(v, v, v > 0)", "float4"),
        ("shuffle(v, (uint2)(0, 1))", "float2"),
        ("sincos(*f, l)", "float"),
        ("remquo(*f, *f, n)", "float"),
        ("lgamma_r(*f, n)", "float"),
        ("nan(0u)", "float"),
        ("isnan(*f)", "int"),
        ("atomic_cmpxchg(n, 0, 1)", "int"),
        ("get_local_size(i)", "unsigned long"),
        ("get_enqueued_local_size(0)", "unsigned long"),
        ("&f[4] - f", "long"),
        ("((global float4 *)f)[i].x", "float"),
        ("*(__global const volatile uint *)n", "unsigned int"),
        ("sizeof(global float *)", "unsigned long"),
    ],
)
def test_type_of(expression, expected):
    (statement,) = with_body(f"{expression};").body.statements[-1:]
    assert describe(statement.expression.type) == expected


@pytest.mark.parametrize(
    ("statement", "kind"),
    [
        ("atomic_add(n, 1);", ex.Atomic),
        ("atom_inc(&n[i]);", ex.Atomic),
        ("atomic_fetch_max_explicit(n, 1, memory_order_relaxed);", ex.Atomic),
        ("atomic_store(n, 1);", ex.Atomic),
        ("barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);", ex.Synchronise),
        ("mem_fence(CLK_CHANNEL_MEM_FENCE);", ex.Synchronise),
        ('printf("%d of %s" "\\n", i, "x");', ex.Print),
        ('printf(i ? "a" : "b");', ex.Print),
        ("event_t e = async_work_group_copy(l, f, 64, 0); wait_group_events(1, &e);", ex.GroupCopy),
        ("*f = __fpga_reg(*f);", ex.Builtin),
        ("vstore4(v, i, f);", ex.Assign),
    ],
)
def test_built_in(statement, kind):
    assert len(nodes(with_body(statement), kind)) == 1


def test_requested_units():
    kernel = with_body(
        "__pipelined_store(f, __burst_coalesced_cached_load(f + 1, 512) + __prefetching_load(f));"
    )
    requests = [(each.request.style, each.request.cache_bytes) for each in nodes(kernel, ex.Dereference)]
    assert requests == [("pipelined", 0), ("burst-coalesced", 512), ("prefetching", 0)]


@pytest.mark.parametrize(("flags", "expected"), [((), DOUBLE), (("-cl-single-precision-constant",), FLOAT)])
def test_literal_without_suffix(flags, expected):
    assert nodes(with_body("*f *= 0.5;", flags=flags), ex.Binary)[0].type == expected


@pytest.mark.parametrize(
    ("head", "body", "kind"),
    [
        ("", "*p = 1;", "single-task"),
        ("", "p[get_global_id(0)] = 1;", "ndrange"),
        ("", "p[id()] = 1;", "ndrange"),
        ("", "barrier(CLK_LOCAL_MEM_FENCE);", "ndrange"),
        ("", "local int l[4]; async_work_group_copy(l, p, 4, 0);", "ndrange"),
        ("__attribute__((reqd_work_group_size(8, 1, 1)))", "*p = 1;", "ndrange"),
        ("__attribute__((reqd_work_group_size(1, 1, 1)))", "*p = 1;", "single-task"),
        ("__attribute__((task))", "*p = 1;", "single-task"),
    ],
)
def test_kind(head, body, kind):
    source = f"int id() {{ return get_local_id(1); }}\n{head} kernel void k(global int *p) {{ {body} }}"
    assert opencl_kernel(source).kind == kind


@pytest.mark.parametrize(
    "head",
    [
        "A __kernel void k(void)",
        "__kernel A void k()",
        "kernel void A k()",
        "kernel void k() A",
        "A void kernel k()",
        "void __kernel A k()",
        "A kernel void k(); A kernel void k()",
    ],
)
def test_attributes_stand_anywhere_in_a_head(head):
    source = f"#define N 2\n#define A __attribute__((autorun, num_compute_units(N, N + 1)))\n{head} {{ }}"
    assert directives(opencl_kernel(source)) == [("autorun",), ("num_compute_units", 2, 3)]


def test_parameters():
    kernel = opencl_kernel("""
        typedef global float *floats;
        kernel void k(__global const float *restrict a, floats __restrict__ b, volatile int global c[],
                      constant int *d, local int *e __attribute__((local_mem_size(64))),
                      global __attribute__((buffer_location("DDR"))) int *const restrict f) {}""")
    types = [each.variable.type for each in kernel.parameters]
    assert [each.space for each in types] == ["global", "global", "global", "constant", "local", "global"]
    assert [each.restrict for each in types] == [True, True, False, False, False, True]
    assert [each.volatile for each in types] == [False, False, True, False, False, False]
    attributes = [directives(each.variable) for each in kernel.parameters]
    assert attributes == [[], [], [], [], [("local_mem_size", 64)], [("buffer_location", "DDR")]]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("#pragma unroll", [("unroll",)]),
        ("#pragma unroll (N * 2) // why", [("unroll", 8)]),
        ('_Pragma("unroll N")', [("unroll", 4)]),
        ("#pragma nounroll", [("unroll", 1)]),
        ("__attribute__((opencl_unroll_hint(N)))", [("unroll", 4)]),
        ("#pragma clang loop unroll_count(N)", [("unroll", 4)]),
        ("#pragma clang loop unroll(full)", [("unroll",)]),
        ("#pragma ii N\n#pragma max_concurrency 1", [("ii", 4), ("max_concurrency", 1)]),
        ("#pragma ivdep safelen(N) array(f)", [("ivdep", 4)]),
        ("#pragma loop_coalesce", [("loop_coalesce",)]),
        ("#pragma speculated_iterations 0", [("speculated_iterations", 0)]),
        ("#pragma max_interleaving 1", [("max_interleaving", 1)]),
        ("#pragma disable_loop_pipelining", [("disable_loop_pipelining",)]),
        ("#pragma nofusion", [("nofusion",)]),
        ("#pragma HLS pipeline", []),
    ],
)
@pytest.mark.parametrize("loop", ["for (;;) i++;", "while (i) i--;", "do i--; while (i);"])
def test_loop_directives(written, expected, loop):
    (found,) = nodes(with_body(f"if (i)\n{written}\n{loop}", "#define N 4"), Loop)
    assert directives(found) == expected


def test_memory_attributes():
    kernel = with_body("""
        local int __attribute__((numbanks(4), bankwidth(8))) a[16], e[16] __attribute__((doublepump));
        int __attribute__((register)) c[4];
        __attribute__((memory("MLAB"), bank_bits(3, 2))) int d[4];""")
    shared = [("numbanks", 4), ("bankwidth", 8)]
    assert [(each.variable.space, directives(each.variable)) for each in nodes(kernel, Declare)] == [
        ("local", shared),
        ("local", [*shared, ("doublepump",)]),
        ("private", [("register",)]),
        ("private", [("memory", "MLAB"), ("bank_bits", 3, 2)]),
    ]


@pytest.mark.parametrize(
    ("declaration", "dimensions", "depth", "external"),
    [
        ("channel int c;", (), 0, False),
        ("channel unsigned int c __attribute__((depth(4 * 2)));", (), 8, False),
        ("channel int __attribute__((depth(8))) c;", (), 8, False),
        ("__attribute__((depth(8))) channel int c;", (), 8, False),
        ('channel int c __attribute__((depth(0))) __attribute__((io("eth0")));', (), 0, True),
        ("channel int b __attribute__((depth(2))), c[2][3] __attribute__((depth(4)));", (2, 3), 4, False),
        ("struct s { int a; }; channel struct s c;", (), 0, False),
        ("channel struct { int a; } c;", (), 0, False),
        ("typedef int t; channel const t c;", (), 0, False),
    ],
)
def test_channel_declarations(declaration, dimensions, depth, external):
    design = whole(f"{declaration}\nkernel void k() {{ read_channel_intel(c{'[0]' * len(dimensions)}); }}")
    channel = design.channels[-1]
    assert (channel.name, channel.dimensions, channel.depth) == ("c", dimensions, depth)
    assert channel.external == external


@pytest.mark.parametrize("vendor", ["intel", "altera"])
def test_channel_calls(vendor):
    kernel = with_body(
        f"""bool ok;
        write_channel_{vendor}(c[get_compute_id(0)], read_channel_{vendor}(c[0]));
        ok = write_channel_nb_{vendor}(c[1], read_channel_nb_{vendor}(c[0], &ok));""",
        f"#pragma OPENCL EXTENSION cl_{vendor}_channels : enable\nchannel int c[2];",
    )
    assert [each.blocking for each in nodes(kernel, ex.ChannelWrite)] == [True, False]
    assert [each.success is None for each in nodes(kernel, ex.ChannelRead)] == [True, False]


def test_channel_given_to_a_helper():
    kernel = with_body(
        "put(c, 1);", "channel int c; void put(channel int to, int x) { write_channel_intel(to, x); }"
    )
    assert [each.channel.name for each in nodes(kernel, ex.ChannelWrite)] == ["c"]


def test_pipes():
    design = whole("""
        kernel void a(write_only pipe int __attribute__((blocking, depth(4))) p) { int x = 1;
          write_pipe(p, &x); }
        kernel void b(read_only pipe int p, global int *out) { while (read_pipe(p, out)); }""")
    assert [(each.name, each.depth) for each in design.channels] == [("p", 4)]
    assert nodes(design.kernels[0], ex.ChannelWrite)[0].blocking
    assert nodes(design.kernels[1], ex.ChannelRead)[0].success


@pytest.mark.parametrize(
    ("call", "compiler", "expected"),
    [
        ("read_channel_altera", None, ("17.0", [False])),
        ("read_channel_altera", "19.1", ("19.1", [True])),
        ("read_channel_intel", None, ("22.4", [])),
    ],
)
def test_spellings_choose_the_compiler(call, compiler, expected):
    design = lowered(f"channel int c; kernel void k() {{ {call}(c); }}", compiler=compiler)
    assert (design.compiler, [each.ignored for each in design.spellings]) == expected


def test_positions_lead_back_through_macros():
    design = whole("""\
        #define EACH(i) for (int i = 0; i < 8; i++)
        kernel void k(global int *p) {
          /* é */ EACH(j) p[j] = 0;
        }""")
    (kernel,) = design.kernels
    loop, store = (design.sources.locate(nodes(kernel, kind)[0].span) for kind in (Loop, ex.Dereference))
    assert [(each.line, each.column) for each in (loop, store)] == [(3, 11), (3, 19)]


@pytest.mark.parametrize(
    ("written", "meant"),
    [("cl_intel_channel", ["cl_intel_channels"]), ("cl_intel_channels", []), ("cl_intel_printf", [])],
)
def test_a_misspelt_extension(written, meant):
    design = lowered(f"#pragma OPENCL EXTENSION {written} : enable\nkernel void k() {{ }}")
    assert [each.current for each in design.spellings] == meant


@pytest.mark.parametrize(
    ("call", "barriers", "loops"),
    [
        ("work_group_reduce_add(p[0])", 2, 1),
        ("work_group_scan_exclusive_max(p[0])", 2, 1),
        ("work_group_any(p[0] > 0)", 2, 1),
        ("work_group_broadcast(p[0], 0, 1)", 2, 0),
    ],
)
def test_work_group_functions_synchronise(call, barriers, loops):
    kernel = opencl_kernel(f"kernel void k(global float *p) {{ p[1] = {call}; }}")
    assert kernel.kind == "ndrange"
    assert (len(nodes(kernel, ex.Synchronise)), len(nodes(kernel, Loop))) == (barriers, loops)


@pytest.mark.parametrize(
    ("call", "operation"),
    [
        (
            "atomic_compare_exchange_weak_explicit(a, &e, 1, memory_order_relaxed, memory_order_relaxed)",
            "cmpxchg",
        ),
        ("atomic_flag_test_and_set(f)", "xchg"),
        ("atomic_fetch_max(a, 2)", "max"),
    ],
)
def test_atomics_of_opencl_2(call, operation):
    head = "kernel void k(global atomic_long *a, global atomic_flag *f)"
    kernel = opencl_kernel(f"{head} {{ long e = 0; atomic_init(a, 0); {call}; }}")
    assert [each.operation for each in nodes(kernel, ex.Atomic)] == [operation]
