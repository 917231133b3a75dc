"""Reductions, groups and tasks: what they mean, what they cost, and that no rewrite reaches into them."""

import pytest

from loopsight.fixes.offers import fixes_for
from loopsight.ir import expressions as ex
from loopsight.ir.statements import Declare, If, Loop
from loopsight.ir.walk import walk
from lowering.reading import SYCL, nodes, sycl_kernel, whole
from support import analyse_text

TASKS = "using ext::intel::experimental::task_sequence;\n"


def program(host, before=""):
    return f"{before}\nvoid run(queue &q, float *p, float *out, int n) {{\n{host}\n}}"


def in_group(body, attributes=""):
    launch = f"q.parallel_for(nd_range<1>(4096, 64), [=](nd_item<1> it) {attributes} {{"
    return program(
        f"{launch} auto g = it.get_group(); auto sg = it.get_sub_group(); float x = p[0]; {body} }});"
    )


def analysed(source):
    analysis = analyse_text(SYCL + source, "k.cpp")
    assert analysis.complete, analysis.gaps
    return analysis


def waits(kernel):
    return [each.kind for each in nodes(kernel, ex.Synchronise)]


@pytest.mark.parametrize(
    ("call", "barriers"),
    [
        ("reduce_over_group(g, x, plus<>())", 2),
        ("reduce_over_group(g, x, 1.f, maximum<float>())", 2),
        ("inclusive_scan_over_group(g, x, plus<>(), 1.f)", 2),
        ("exclusive_scan_over_group(g, x, multiplies<>())", 2),
        ("group_broadcast(g, x, 3)", 2),
        ("any_of_group(g, x > 0)", 2),
        ("none_of_group(g, x, [](float v) { return v > 0; })", 2),
        ("joint_reduce(g, p, p + n, plus<>())", 2),
        ("joint_all_of(g, p, p + n, [](float v) { return v > 0; })", 2),
        ("*joint_exclusive_scan(g, p, p + n, out, plus<>())", 4),
    ],
)
def test_a_group_algorithm_synchronises(call, barriers):
    assert waits(sycl_kernel(in_group(f"*out = {call};"))) == ["barrier"] * barriers


def test_a_group_algorithm_that_only_some_reach_is_a_divergent_barrier():
    analysis = analysed(in_group("if (it.get_local_id(0) < 8) *out = reduce_over_group(g, x, plus<>());"))
    assert [each.code for each in analysis.findings].count("divergent-barrier") == 1


@pytest.mark.parametrize(
    "call", ["reduce_over_group(sg, x, plus<>())", "shift_group_left(sg, x, 2)", "sg.shuffle_xor(x, 1)"]
)
def test_a_sub_group_does_not_hold_up_its_group(call):
    kernel = sycl_kernel(in_group(f"out[sg.get_local_linear_id()] = {call};"))
    assert set(waits(kernel)) == {"fence"}
    (size,) = (each.given for each in kernel.parameters if each.variable.name == "sub_group_size")
    assert (size.number, size.certain) == (1, False)


def test_a_required_sub_group_size_is_a_constant():
    source = in_group("*out = reduce_over_group(sg, x, plus<>());", "[[sycl::reqd_sub_group_size(16)]]")
    assert [loop.condition.right.value for loop in nodes(sycl_kernel(source), Loop)] == [16]


def test_a_reduction_is_a_recurrence_and_one_update_for_each_group():
    kernel = sycl_kernel(
        program("""buffer<int> most{range<1>(1)};
        q.submit([&](handler &h) {
          h.parallel_for(range<1>(4096), reduction(out, plus<>()), reduction(most, h, maximum<>()),
            [=](id<1> i, auto &sum, auto &top) { if (n < 0) return; sum += p[i]; top.combine(n); }); });""")
    )
    assert [each.operation for each in nodes(kernel, ex.Atomic)] == ["add", "max"]
    guarded = [each for test in nodes(kernel, If) for each in walk(test) if isinstance(each, ex.Atomic)]
    assert len(guarded) == 2
    assert len(nodes(kernel, Loop)) == 2
    assert {each.variable.name for each in kernel.parameters} == {"n", "p", "out", "most"}


def test_a_reduction_into_a_span_has_a_total_for_each_element():
    source = program("""q.parallel_for(range<1>(4096), reduction(span<float, 8>(out, 8), 0.f, plus<>()),
        [=](id<1> i, auto &bins) { bins[i % 8] += p[i]; });""")
    (bins,) = (each.variable for each in nodes(sycl_kernel(source), Declare) if each.variable.name == "bins")
    assert bins.type.length == 8


HIERARCHICAL = program("""q.submit([&](handler &h) {
  h.parallel_for_work_group(range<1>(32), range<1>(64), [=](group<1> g) {
    float tile[64];
    int start = g.get_group_id(0) * 64;
    private_memory<float> own(g);
    g.parallel_for_work_item([&](h_item<1> it) { own(it) = tile[it.get_local_id(0)] = p[start]; });
    g.parallel_for_work_item(range<1>(128), [&](h_item<1> it) { p[start + it.get_local_id(0)] = own(it); });
    out[start] = tile[0];
  }); });""")


def test_hierarchical_parallelism_is_an_ndrange_with_local_memory():
    kernel = sycl_kernel(HIERARCHICAL)
    assert (kernel.kind, kernel.global_size, kernel.local_size) == ("ndrange", (2048,), (64,))
    assert [each.variable.name for each in nodes(kernel, Declare) if each.variable.space == "local"] == [
        "tile"
    ]
    assert waits(kernel) == ["barrier"] * 3
    assert (len(nodes(kernel, If)), len(nodes(kernel, Loop))) == (1, 1)


def test_an_accessor_without_dimensions_is_its_element():
    kernel = sycl_kernel(
        program(
            """q.submit([&](handler &h) { local_accessor<P, 0> one(h);
            h.parallel_for(nd_range<1>(64, 8), [=](nd_item<1>) { P &own = one; own.x = n; }); });""",
            "struct P { int x; };",
        )
    )
    assert [each.variable.type.size for each in nodes(kernel, Declare) if each.variable.space == "local"] == [
        4
    ]


def test_an_algorithm_has_the_trips_and_the_stall_of_its_loop():
    source = program("q.single_task([=] { *out = std::accumulate(p, p + 4096, 0.0); });")
    analysis = analysed(source)
    (finding,) = (each for each in analysis.findings if each.code == "data-dependency")
    assert (SYCL + source)[finding.location.start :].startswith("std::accumulate")
    assert analysis.estimate.kernels[0].loops[0].ii > 1
    assert not fixes_for(analysis, finding).fixes


WORK = "template <int> int work(int n) { int s = 0; for (int i = 0; i < n; i++) s ^= i * s + 1; return s; }\n"


def with_tasks(body):
    return program(f"q.single_task<class K>([=] {{ {body} }});", TASKS + WORK)


def seconds(body):
    return analysed(with_tasks(body)).timing.seconds


def test_tasks_overlap_and_one_task_does_not_overlap_itself():
    two = "task_sequence<work<0>> a; task_sequence<work<0>> b;"
    once = seconds("*out = work<0>(10000000);")
    assert seconds(f"{two} a.async(10000000); b.async(10000000); *out = a.get() + b.get();") < 1.05 * once
    assert seconds(f"{two} a.async(10000000); b.async(10000000);") == pytest.approx(once, rel=0.05)
    waiting = f"{two} a.async(10000000); *out = a.get(); b.async(10000000); *p = b.get();"
    assert seconds(waiting) == pytest.approx(2 * once, rel=0.05)
    looping = (
        "task_sequence<work<0>> a; for (int i = 1; i < 4; i++) { a.async(i * 10000000); p[i] = a.get(); }"
    )
    assert seconds(looping) == pytest.approx(6 * once, rel=0.05)
    mixed = "task_sequence<work<0>> a; a.async(10000000);"
    mixed += "for (int i = 0; i < 3; i++) { a.get(); a.async(10000000); }"
    assert seconds(mixed + "*out = a.get();") == pytest.approx(4 * once, rel=0.05)


def test_each_task_sequence_is_built_once():
    design = whole(
        SYCL + with_tasks("task_sequence<work<0>> a; a.async(n); a.async(*p); *out = a.get() + a.get();"),
        "k.cpp",
    )
    assert sorted(each.name for each in design.kernels) == ["K", "K::a"]
    assert sorted(len(nodes(each, ex.Call)) for each in design.kernels) == [0, 1]


def test_a_name_too_long_for_a_line_is_shortened():
    before = "template <int> struct AnIdentifierOfAPipe; template <class, class, class> class K;"
    before += "template <int N> using Id = AnIdentifierOfAPipe<N>; template <class> struct Wrapped;"
    launch = "q.single_task<K<float, Wrapped<Wrapped<Wrapped<Wrapped<Id<{0}>>>>>, Wrapped<Wrapped<Id<{0}>>>>>"
    host = "".join(launch.format(at) + "([=] { out[0] = 1; });" for at in range(2))
    design = whole(SYCL + program(host, before), "k.cpp")
    assert [kernel.name for kernel in design.kernels] == ["K<float, ...>", "K<float, ...>#2"]


def test_a_multi_ptr_to_an_array_points_at_all_of_it():
    made = "ext::oneapi::group_local_memory_for_overwrite<float[64]>(g)"
    held = f"multi_ptr<float[64], access::address_space::local_space> held = {made};"
    analysed(in_group(f"{held} auto &tile = *held; tile[it.get_local_id(0)] = x; out[0] = tile[3];"))


@pytest.mark.parametrize("member", ["const nd_item<1> &item", "nd_item<1> item"])
def test_a_class_keeps_its_work_item(member):
    before = f"struct Block {{ {member}; Block(const nd_item<1> &item) : item(item) {{}}"
    before += "int place() { group_barrier(item.get_group()); return item.get_local_id(0); } };"
    kernel = sycl_kernel(before + in_group("out[Block(it).place()] = x;"))
    assert nodes(kernel, ex.Synchronise)


@pytest.mark.parametrize(
    ("before", "within", "pipes"),
    [
        ("", "using P = ext::intel::pipe<class Id, int>;", 2),
        ("", "typedef ext::intel::pipe<class Id, int> P;", 2),
        ("", "class Id; using P = ext::intel::pipe<Id, int>;", 2),
        ("class Id;", "using P = ext::intel::pipe<class Id, int>;", 1),
    ],
)
def test_a_pipe_that_a_function_template_names_is_its_instantiations_own(before, within, pipes):
    engine = f"""{before} template <int N> void engine(queue &q, float *out) {{ {within}
        q.single_task([=] {{ P::write(N); }});
        q.single_task([=] {{ *out = P::read(); }});
    }}"""
    analysis = analyse_text(SYCL + program("engine<0>(q, p); engine<1>(q, out);", engine), "k.cpp")
    assert len(analysis.design.channels) == pipes
    assert any(each.code == "channel-call-sites" for each in analysis.findings) == (pipes == 1)
