"""SYCL's launches, memory, pipes and attributes, and what the host tells a kernel."""

import pytest

from loopsight.ir import expressions as ex
from loopsight.ir.statements import Declare, Loop
from loopsight.ir.types import FLOAT, INT, Array
from loopsight.lowering.core.type_names import describe
from lowering.reading import SYCL, lowered, messages, nodes, sycl_kernel, whole


def hosted(host, before="", **settings):
    return sycl_kernel(f"{before}\nvoid run(queue &q, float *p, int n) {{\n{host}\n}}", **settings)


def in_task(body, before="", **settings):
    return hosted(f"q.single_task([=] {{\n{body}\n}});", before, **settings)


def submitted(accessor, body):
    return hosted(f"""
        std::vector<float> data(64);
        buffer flat(data);
        buffer<float, 2> grid{{range<2>(4, 16)}};
        q.submit([&](handler &h) {{ {accessor}; h.single_task([=] {{ {body} }}); }}).wait();""")


def directives(node):
    return [(each.name, *each.arguments) for each in node.directives]


FUNCTORS = """
struct Task { float *to; void operator()() const { *to = 1; } };
template <int N> class Wide { float *to; public: Wide(float *t) : to(t) {}
  void operator()(id<1> i) const { to[i] = N; } };
void helper(float *to) { *to = 1; }
"""


@pytest.mark.parametrize(
    ("launch", "name", "global_size", "local_size"),
    [
        ("q.single_task<class K>([=]() { *p = 1; });", "K", (), ()),
        (
            "auto e = q.submit([&](auto &h) { h.template single_task<class K>([=] { helper(p); }); });",
            "K",
            (),
            (),
        ),
        (
            "auto body = [=] { *p = 1; }; try { q.single_task(body); } catch (exception &e) {}",
            "run_kernel",
            (),
            (),
        ),
        ("q.single_task(Task{p});", "Task", (), ()),
        ("Task t; t.to = p; event e; q.single_task(e, t).wait();", "Task", (), ()),
        ("std::vector<event> all; all.push_back(q.single_task(Task{p}));", "Task", (), ()),
        ("event e[2]; if (n) e[0] = q.single_task(Task{p});", "Task", (), ()),
        ("std::map<int, std::function<void()>> m = {{1, [&] { q.single_task(Task{p}); }}};", "Task", (), ()),
        ("auto *other = new queue(); other->single_task(Task{p});", "Task", (), ()),
        ("q.parallel_for(range(64), Wide<4>(p));", "Wide<4>", (64,), ()),
        ("q.parallel_for<class K>(64, [=](auto i) { p[i] = 1; });", "K", (64,), ()),
        (
            "q.parallel_for<class K>(range<2>{4, 8}, [=](item<2> i) { p[i.get_linear_id()] = 1; });",
            "K",
            (8, 4),
            (),
        ),
        ("q.parallel_for<class K>({4, 8}, [=](id<2> i) { p[i[1]] = 1; });", "K", (8, 4), ()),
        (
            "nd_range<2> all({4, n}, {2, 8});"
            "q.parallel_for<class K>(all, [=](nd_item<2> i) { p[i.get_global_id(1)] = 1; });",
            "K",
            (None, 4),
            (8, 2),
        ),
        (
            "q.parallel_for<class K>(nd_range<3>(range<3>(1, 1, 4) * range<3>(1, 1, 8), range<3>(1, 1, 8)),"
            "[=](nd_item<3> i) { p[i.get_group(2)] = 1; });",
            "K",
            (32, 1, 1),
            (8, 1, 1),
        ),
    ],
)
def test_launch(launch, name, global_size, local_size):
    kernel = hosted(launch, FUNCTORS)
    assert (kernel.name, kernel.global_size, kernel.local_size) == (name, global_size, local_size)
    assert kernel.kind == ("ndrange" if global_size else "single-task")
    assert [each.variable.type.space for each in kernel.parameters] == ["global"]


def test_the_last_dimension_varies_fastest():
    kernel = hosted("""
        q.parallel_for(nd_range<3>({8, 8, 8}, {1, 2, 4}),
          [=](nd_item<3> i) [[sycl::reqd_work_group_size(1, 2, 4)]] {
          p[i.get_local_id(2)] = i.get_group().get_group_id(0);
        });""")
    assert [(each.query, each.dimension) for each in nodes(kernel, ex.WorkItem)] == [
        ("local_id", 0),
        ("group_id", 2),
    ]
    assert directives(kernel) == [("reqd_work_group_size", 4, 2, 1)]


@pytest.mark.parametrize(
    ("accessor", "use", "const", "restrict"),
    [
        ("accessor a(flat, h)", "a[1]", False, False),
        ("accessor a{flat, h, read_only}", "a[1]", True, False),
        ("accessor a(flat, h, write_only, no_init)", "a[1]", False, False),
        ("auto a = flat.get_access<access::mode::read>(h)", "a[1]", True, False),
        ("auto a = flat.template get_access<access::mode::discard_write>(h)", "a[id<1>(1)]", False, False),
        (
            "accessor<float, 1, access::mode::read, access::target::global_buffer> a(flat, h)",
            "*a.get_pointer()",
            True,
            False,
        ),
        (
            "accessor a(flat, h, read_write, ext::oneapi::accessor_property_list{ext::oneapi::no_alias})",
            "a[1]",
            False,
            True,
        ),
        ("accessor a(grid, h)", "a[1][2]", False, False),
        ("accessor a(grid, h)", "a[{1, 2}]", False, False),
        ("accessor a(grid, h)", "a[id<2>(1, 2)]", False, False),
        ("accessor a(flat, h)", "a.get_multi_ptr<access::decorated::no>()[a.size() - 1]", False, False),
    ],
)
def test_accessor(accessor, use, const, restrict):
    first = submitted(accessor, f"float x = {use};").parameters[0]
    of = first.variable.type
    assert (first.variable.name, first.elements, of.pointee, of.const, of.restrict) == (
        "a",
        64,
        FLOAT,
        const,
        restrict,
    )


@pytest.mark.parametrize(
    "accessor",
    [
        "local_accessor<float, 2> a(range<2>(4, 8), h)",
        "local_accessor<float, 2> a({4, 8}, h)",
        "accessor<float, 2, access::mode::read_write, access::target::local> a(range<2>{4, 8}, h)",
    ],
)
def test_local_accessor(accessor):
    (declared,) = nodes(submitted(accessor, "a[1][2] = 0;"), Declare)
    assert (declared.variable.space, declared.variable.type) == ("local", Array(Array(FLOAT, 8), 4))


def test_group_local_memory():
    kernel = hosted("""
        q.parallel_for(nd_range<1>(64, 8), [=](nd_item<1> i) {
          auto &tile = *ext::oneapi::group_local_memory_for_overwrite<int[8]>(i.get_group());
          tile[i.get_local_id(0)] = 1;
        });""")
    local = [each.variable for each in nodes(kernel, Declare) if each.variable.space == "local"]
    assert [(each.name, each.type) for each in local] == [("tile", Array(INT, 8))]


@pytest.mark.parametrize(
    "declaration",
    [
        "device_ptr<float> d(p)",
        "ext::intel::host_ptr<float> d{p}",
        "auto d = global_ptr<float>(p)",
        "device_ptr d(p)",
        "multi_ptr<float, access::address_space::global_space> d = p",
        "float *d = device_ptr<float>(p).get()",
    ],
)
def test_pointer_classes(declaration):
    (store,) = nodes(in_task(f"{declaration}; d[1] = 0;"), ex.Assign)
    assert store.target.type == FLOAT


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("v.x() + v[1]", "float"),
        ("v.swizzle<0, 1>()", "float2"),
        ("v.convert<int>()", "int4"),
        ("float4{1, 2, 3, 4} * 2.f", "float4"),
        ("sycl::sqrt(v)", "float4"),
        ("sycl::native::exp(*p) + std::fabs(*p) + sqrtf(2)", "float"),
        ("cl::sycl::pow(*p, 2.0)", "double"),
        ("sycl::bit_cast<unsigned>(*p)", "unsigned int"),
        ("*reinterpret_cast<int *>(p)", "int"),
        ("ac_int<5, false>(1) + ac_int<7, true>(1)", "int8_t"),
        ("ac_int<5, false>(1) * ac_int<7, false>(1)", "uint12_t"),
        ("sqrt_fixed(ac_fixed<9, 2, true>(1)).to_double()", "double"),
        ("ihc::ihc_sqrt(ihc::ap_float<8, 23>(*p))", "float"),
        ("ihc::FPsingle(*p)", "float"),
        ("(z * z).real()", "float"),
        ("z == 0", "bool"),
        ("std::abs(z) + std::norm(z) + std::conj(z).imag() + std::real(z)", "float"),
        ("half(*p)", "half"),
        ("ext::intel::fpga_reg(v)", "float4"),
    ],
)
def test_type_of(expression, expected):
    last = in_task(f"float4 v(1.f); std::complex<float> z(1, 2); auto x = {expression};").body.statements[-1]
    assert describe(last.variable.type).replace("char", "int8_t") == expected


@pytest.mark.parametrize(
    ("statement", "kind"),
    [
        ("atomic_ref<float, memory_order::relaxed, memory_scope::device> a(*p); a += 1;", ex.Atomic),
        ("sycl::atomic<float>(global_ptr<float>(p)).fetch_add(1);", ex.Atomic),
        ("atomic_fetch_add(sycl::atomic<float>(global_ptr<float>(p)), 1);", ex.Atomic),
        ("i.barrier(access::fence_space::local_space);", ex.Synchronise),
        ("group_barrier(i.get_group());", ex.Synchronise),
        ("atomic_fence(memory_order::seq_cst, memory_scope::device);", ex.Synchronise),
        (
            "float l[4]; auto e = i.async_work_group_copy(local_ptr<float>(l), "
            "global_ptr<float>(p), 4); i.wait_for(e);",
            ex.GroupCopy,
        ),
        ('static const char format[] = "%f"; ext::oneapi::experimental::printf(format, *p);', ex.Print),
        ("float a[4]; memcpy(a, p, sizeof a);", ex.Assign),
        ("float a[4]; std::memset(a, 0, sizeof(a));", ex.Assign),
    ],
)
def test_library(statement, kind):
    kernel = hosted(f"q.parallel_for(nd_range<1>(64, 8), [=](nd_item<1> i) {{ {statement} }});")
    assert len(nodes(kernel, kind)) == 1


def test_stream():
    assert nodes(submitted("stream out(1024, 256, h)", 'out << "x" << 1 << endl;'), ex.Print)


@pytest.mark.parametrize("namespace", ["intel", "INTEL", "ext::intel", "ext::intel::experimental"])
def test_requested_units(namespace):
    kernel = in_task(
        "Plain::store(p, Cached::load(p + 1) + Ahead::load(device_ptr<float>(p)));",
        f"""namespace x = {namespace};
        using Plain = x::lsu<>;
        using Cached = x::lsu<x::burst_coalesce<true>, x::cache<256>, x::statically_coalesce<false>>;
        using Ahead = x::lsu<x::prefetch<true>>;""",
    )
    assert [each.request for each in nodes(kernel, ex.Dereference)] == [
        ex.UnitRequest("pipelined"),
        ex.UnitRequest("burst-coalesced", 256, coalesce=False),
        ex.UnitRequest("prefetching"),
    ]


@pytest.mark.parametrize(
    "pipe", ["pipe", "INTEL::pipe", "ext::intel::pipe", "ext::intel::experimental::pipe"]
)
def test_pipes(pipe):
    design = whole(
        f"""{SYCL}
        using Link = {pipe}<class LinkId, int, 2 * 4>;
        template <class To> void source(queue &q) {{ q.single_task([=] {{ bool ok; To::write(1);
          To::write(2, ok); }}); }}
        void run(queue &q) {{ source<Link>(q); q.single_task([=] {{ bool ok; Link::read(ok); }}); }}""",
        "k.cpp",
    )
    assert [(each.name, each.depth, each.external) for each in design.channels] == [("Link", 8, False)]
    assert [each.blocking for each in nodes(design.kernels[0], ex.ChannelWrite)] == [True, False]
    assert nodes(design.kernels[1], ex.ChannelRead)[0].success


@pytest.mark.parametrize(
    ("written", "compiler", "expected"),
    [
        ("#pragma unroll kWidth", None, [("unroll", 4)]),
        ("[[intel::initiation_interval(kWidth / 2)]]", None, [("ii", 2)]),
        (
            "[[intel::ivdep(p, kWidth), intel::max_concurrency(1)]]",
            None,
            [("ivdep", 4), ("max_concurrency", 1)],
        ),
        (
            "[[intel::ivdep(kWidth, p)]] [[intel::loop_coalesce(2)]]",
            None,
            [("ivdep", 4), ("loop_coalesce", 2)],
        ),
        ("[[intelfpga::ii(2)]]", None, [("ii", 2)]),
        ("[[intelfpga::ii(2)]]", "2023.1", []),
        ("[[intelfpga::initiation_interval(1)]]", None, []),
        ("#pragma ivdep", None, []),
    ],
)
def test_loop_directives(written, compiler, expected):
    kernel = sycl_kernel(
        f"constexpr int kWidth = 4; void run(queue &q, int *p) {{ "
        f"q.single_task([=] {{\n{written}\nfor (;;) ++*p; }}); }}",
        compiler=compiler or "2021.4",
    )
    assert directives(nodes(kernel, Loop)[0]) == expected


def test_an_ignored_attribute_names_its_successor():
    source = "void run(queue &q) { q.single_task([=] { [[intelfpga::initiation_interval(1)]] for (;;); }); }"
    (spelling,) = lowered(SYCL + source, "k.cpp").spellings
    assert (spelling.current, spelling.ignored) == ("intel::initiation_interval", True)


def test_kernel_and_memory_attributes():
    kernel = hosted("""
        q.single_task([=]() [[intel::kernel_args_restrict, intel::no_global_work_offset]] {
          [[intel::fpga_memory("MLAB"), intel::numbanks(2)]] float a[8];
          [[intel::fpga_register]] float b[2];
          *p = a[0] + b[0];
        });""")
    assert directives(kernel) == [("kernel_args_restrict",), ("uses_global_work_offset", 0)]
    assert kernel.parameters[0].variable.type.restrict
    assert [directives(each.variable) for each in nodes(kernel, Declare)] == [
        [("memory", "MLAB"), ("numbanks", 2)],
        [("register",)],
    ]


TEMPLATE = f"""{SYCL}
template <int N> class Name;
template <class T, int N> void work(queue &q, T *p) {{
  q.single_task<Name<N>>([=] {{
    #pragma unroll N
    for (int i = 0; i < 64; i++) p[i] = 0;
  }});
}}"""


def test_one_kernel_for_each_instantiation():
    design = whole(
        TEMPLATE + "void run(queue &q, int *p) { work<int, 2>(q, p); work<int, 8>(q, p); }", "k.cpp"
    )
    unrolls = [(each.name, directives(nodes(each, Loop)[0])) for each in design.kernels]
    assert unrolls == [("Name<2>", [("unroll", 2)]), ("Name<8>", [("unroll", 8)])]


def test_instantiations_made_by_an_unrolled_host_loop():
    design = whole(
        TEMPLATE
        + """
        template <int... Is, class F> void each(std::integer_sequence<int, Is...>, F &&f) {
          (f(std::integral_constant<int, Is>{}), ...);
        }
        void run(queue &q, int *p, int wanted) {
          each(std::integer_sequence<int, 1, 2>{}, [&](auto n) { if (n == wanted) work<int, n>(q, p); });
        }""",
        "k.cpp",
    )
    assert [each.name for each in design.kernels] == ["Name<1>", "Name<2>"]


def test_explicit_instantiation():
    design = whole(TEMPLATE + "template void work<float, 4>(queue &, float *);", "k.cpp")
    assert [each.name for each in design.kernels] == ["Name<4>"]


def test_a_template_that_nothing_instantiates():
    design = lowered(TEMPLATE, "k.cpp")
    assert len(nodes(design.kernels[0], Loop)) == 1
    assert messages(design) == ["nothing here instantiates `work`, so its template arguments are not known"]


def test_host_code_is_never_incomplete():
    design = whole(
        f"""{SYCL}
        #include "options.hpp"
        int main(int argc, char **argv) {{
          Options options = parse(argc, argv);
          for (auto &[key, value] : options.all()) std::cout << key << value;
          asm volatile("" ::: "memory");
          queue(pick(options)).single_task([=] {{ }});
        }}""",
        "k.cpp",
    )
    assert len(design.kernels) == 1


def test_an_accessor_that_no_caller_gives_keeps_its_name():
    kernel = sycl_kernel(
        "void run(handler &h, accessor<int, 1> counts) { h.single_task([=] { counts[0]++; }); }"
    )
    assert [each.variable.name for each in kernel.parameters] == ["counts"]


def test_a_table_of_launching_functions():
    design = whole(
        TEMPLATE
        + """
        template <int... Ns> void run(queue &q, int *p) {
          std::map<int, std::function<void()>> table = {{Ns, [&] { work<int, Ns>(q, p); }}...};
        }
        int main() { queue q; run<1, 2>(q, nullptr); }""",
        "k.cpp",
    )
    assert [each.name for each in design.kernels] == ["Name<1>", "Name<2>"]
