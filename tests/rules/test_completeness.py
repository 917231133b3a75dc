"""Whatever is missing or binds nothing is a warning, and leaves the analysis incomplete."""

import pytest

from loopsight.analysis import analyse as analyse_files
from loopsight.settings.schema import Settings
from rules.checks import analyse, kernel, sycl_kernel
from support import analyse_text, reader

_LOOP = "for (int i = 0; i < n; i++) out[i] = in[i];"
_HOST = "#include <sycl/sycl.hpp>\n{}\nvoid run(sycl::queue &q, int *x) {{ {} }}"
_PLANE = "out[get_global_id(1) * n + get_global_id(0)] = 1;"


def _warnings(analysis):
    return [
        f"{f.message}; {f.remedy}"
        for f in analysis.findings
        if (f.code, f.severity) == ("incomplete-analysis", "warning")
    ]


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (kernel(f"#pragma unroll VEC\n{_LOOP}"), "-DVEC"),
        (kernel(f"#pragma unroll 2 * lanes\n{_LOOP}"), "-Dlanes"),
        (sycl_kernel(f"[[intel::initiation_interval(kII)]] {_LOOP}"), "-DkII"),
        (kernel("int t[64] __attribute__((numbanks(BANKS))); t[n] = 1;"), "-DBANKS"),
        (
            sycl_kernel("*out = kMhz;", before="#ifdef A10\nconstexpr int kMhz = 240;\n#endif"),
            "depends on `A10`",
        ),
        (kernel("*out = W;", before="#if WIDE\n#define W 8\n#endif"), "depends on `WIDE`"),
        (kernel(_LOOP, before='#include "sizes.h"'), "sizes.h"),
        (kernel(_LOOP, before="// loopsight: m=4096"), "`m` in this comment binds nothing"),
        (kernel(_LOOP, before="// loopsight: N=4096"), "did you mean `n`"),
        (kernel(_LOOP, before="// loopsight: n=2^20"), "`n=2^20`"),
        (kernel(_LOOP, before="// loopsight: n=4k"), "`n=4k`"),
        (kernel(_LOOP, before="// loopsight: n: 4096"), "not understood"),
        (kernel(_LOOP, before="// Loopsight n=4096"), "not read"),
        (kernel(_LOOP, before="/*\n * loopsight: n=4096\n */"), "not read"),
        (kernel(_LOOP, before="// loopsight: in=4096"), "is a buffer"),
        (kernel(_LOOP, before="// loopsight: trips=12"), "beside no loop"),
        (kernel(_LOOP, before="// loopsight: global_size=64"), "single task"),
        (kernel(_PLANE, before="// loopsight: global-size=64,64"), "did you mean `global_size`"),
        (kernel(_PLANE, before="// loopsight: global_size=64x64"), "`global_size=64x64`"),
        (kernel(_PLANE, before="// loopsight: global_size=4096"), "works in 2 dimensions"),
        (_HOST.format("", "q.parallel_fro(8, [=](sycl::id<1> i) { x[i] = 1; });"), "`parallel_fro`"),
        (_HOST.format("", "q.submit([&](auto &h) { h.SingleTask([=] { *x = 1; }); });"), "`SingleTask`"),
        (_HOST.format("", "q.run([=] { *x = 1; });"), "no `run`"),
        (_HOST.format("", "q.single_task(properties{work_group_size<WG>}, [=] { *x = 1; });"), "-DWG"),
        (_HOST.format("", "launch<class K>(q, [=] { *x = 1; });"), "`launch` seems to launch"),
        (_HOST.format("template <class F> void go(sycl::queue &, F);", "go(q, [=] { *x = 1; });"), "`go`"),
        (_HOST.format('#include "kernels.hpp"', "run_filter(q, x);"), "`run_filter` is given a queue"),
    ],
)
def test_it_is_named(source, words):
    analysis = analyse(source)
    assert not analysis.complete
    assert any(words in message for message in _warnings(analysis))


@pytest.mark.parametrize(
    "source",
    [
        kernel(_LOOP, before="// loopsight: n=1<<20 (a typical frame)"),
        _HOST.format(
            "", "std::array<std::vector<sycl::event>, 2> e; e[0][1] = q.single_task([=] { *x = 1; });"
        ),
        kernel(_LOOP, before="// loopsight finds II 1 here"),
        kernel(f"// loopsight: trips=12 ignore[random-access]\n#pragma ivdep\n{_LOOP}"),
        kernel(_PLANE, before="/* loopsight: global_size=64,64 local_size=8,8 n=64 */"),
        kernel("out[get_global_linear_id()] = 1;", before="// loopsight: global_size=4096"),
        _HOST.format(
            "template <class F> void go(sycl::queue &q, F f) { q.single_task(f); }",
            "go(q, [=] { *x = 1; }); q.submit([&](sycl::handler &h) { h.host_task([=] {}); });",
        ),
        _HOST.format(
            "", "auto go = [](sycl::queue &to, auto f) { to.single_task(f); }; go(q, [=] { *x = 1; });"
        ),
        _HOST.format(
            '#include "timer.hpp"',
            "x = malloc_shared<int>(1, q); q.single_task([=] { *x = 1; }); free(x, q);",
        ),
    ],
)
def test_all_is_understood(source):
    assert analyse(source).complete


def test_a_template_in_a_header_that_nothing_instantiates_is_named():
    header = "template <int N> void run(sycl::queue &q, int *x) { q.single_task([=] { *x = N; }); }"
    files = {"k.cpp": '#include <sycl/sycl.hpp>\n#include "k.hpp"\nint main() {}', "k.hpp": header}
    (gap,) = analyse_files(["k.cpp"], Settings(), reader(files)).gaps
    assert "nothing here instantiates it" in gap.message


def test_a_header_kernel_whose_call_cannot_be_followed_is_named_by_the_cause():
    header = "template <int N> void fill(sycl::queue &q, int *x) { q.single_task([=] { *x = N; }); }"
    host = _HOST.format('#include "k.hpp"', "fill<ROWS + 1>(q, x); q.single_task([=] { *x = 0; });")
    (gap,) = analyse_files(["k.cpp"], Settings(), reader({"k.cpp": host, "k.hpp": header})).gaps
    assert ("-DROWS" in gap.remedy, gap.macros) == (True, ("ROWS",))


@pytest.mark.parametrize(
    ("before", "macros"),
    [
        ("#ifndef SIZE\n#error give a size\n#endif\n#ifdef OTHER\n#error other\n#endif", ("SIZE",)),
        ("#if 4 COMPARE 2\n#endif", ("COMPARE",)),
        ("#include SIZES", ("SIZES",)),
        ("#ifdef WIDE\n#define LANES 4\n#endif\nconstant int lanes = LANES;", ("WIDE",)),
    ],
)
def test_a_gap_names_the_macros_that_may_close_it(before, macros):
    assert [gap.macros for gap in analyse(kernel(_LOOP, before=before)).gaps] == [macros]


def test_a_missing_header_is_named_with_its_remedy():
    (gap,) = analyse(kernel(_LOOP, before='#include "inc/sizes.h"')).gaps
    assert (gap.header, "-I" in gap.remedy, "include-dirs" in gap.remedy) == ("inc/sizes.h", True, True)


def test_a_built_in_that_is_not_modelled_is_not_taken_for_a_macro():
    body = "const sampler_t s = CLK_FILTER_NEAREST; *o = read_imagef(image, s, (int2)(0, 0));"
    gaps = analyse(f"kernel void k(read_only image2d_t image, global float4 *o) {{ {body} }}").gaps
    assert {(gap.message.partition(" ")[2], gap.macros) for gap in gaps} == {
        ("is a part of OpenCL that is not modelled", ())
    }


def test_a_projects_param_may_be_for_another_design_unless_it_is_a_slip():
    assert analyse(kernel(_LOOP), params=(("rows", 8),)).complete
    assert "the value given for `N`" in _warnings(analyse(kernel(_LOOP), params=(("N", 8),)))[0]


def test_nothing_is_concluded_from_a_missing_value():
    lagging = "for (int i = 8; i < n; i++) out[i] += out[i - 8];"
    source = kernel(f"#pragma ivdep safelen(LAG)\n{lagging}")
    assert [finding.code for finding in analyse(source).findings] == ["incomplete-analysis"]
    assert "unsafe-ivdep" in [finding.code for finding in analyse(source, defines=(("LAG", "9"),)).findings]


def _memory(declaration):
    body = f"{declaration} for (int i = 0; i < 256; i++) t[i] = in[i]; *out = t[n];"
    before = (
        "using namespace sycl::ext::intel::experimental; using sycl::ext::oneapi::experimental::properties;"
    )
    return analyse(sycl_kernel(body, before=before))


def test_memory_properties_are_the_attributes_that_say_the_same():
    assert not _memory("using T = fpga_datapath<float[256]>; T t;").estimate.kernels[0].memories
    given = _memory(
        "fpga_mem<float[256], decltype(properties(num_banks<4>, word_size<2>, clock_2x_true))> t;"
    )
    (memory,) = given.estimate.kernels[0].memories
    assert (memory.banks, memory.width_bits, memory.double_pumped) == (4, 64, True)
    assert "not-modelled" not in [finding.code for finding in given.findings]


def test_other_properties_are_named():
    analysis = _memory("fpga_mem<float[256], decltype(properties{num_banks<4>, novel<1, 2>})> t;")
    (finding,) = (each for each in analysis.findings if each.code == "not-modelled")
    assert finding.message.startswith("`novel` is not modelled")


def test_a_caller_that_cannot_be_read_may_hide_an_instantiation():
    source = """#include <sycl/sycl.hpp>
template <int K> struct Scale { float *p; void operator()() const { *p *= K; } };
template <int K> void launch(sycl::queue &q, float *p) { q.single_task(Scale<K>{p}); }
template <typename T, auto Order = (1 <=> 2)> struct Runner {
  void go(sycl::queue &q, T *p) { launch<2>(q, p); }
};
void run(sycl::queue &q, float *p) { launch<1>(q, p); Runner<float>().go(q, p); }
"""
    analysis = analyse_text(source, "k.cpp")
    assert not analysis.complete
    assert "instantiations of `launch` may be left out" in analysis.design.gaps[0].message


@pytest.mark.parametrize(
    ("between", "severities"),
    [
        ("", ["error"]),
        ("} for (int r = 0; r < 3; r++) {", []),
        ("} for (int r = 0; r < 4; r++) {", ["error"]),
        ("} for (int r = 0; r < *p; r++) {", ["info"]),
    ],
)
def test_counts_are_compared_over_all_launches(between, severities):
    source = f"""#include <sycl/sycl.hpp>
using Line = sycl::ext::intel::pipe<class LineId, int, 8>;
void run(sycl::queue &q, int *p) {{
  for (int r = 0; r < 2; r++) {{
    q.single_task<class Drain>([=]() {{ for (int i = 0; i < 300; i++) p[i] = Line::read(); }});
  {between}
    q.single_task<class Fill>([=]() {{ for (int i = 0; i < 200; i++) Line::write(i); }});
  }}
}}"""
    findings = analyse_text(source, "k.cpp").findings
    assert [each.severity for each in findings if each.code == "channel-deadlock"] == severities


def test_an_assumed_size_is_not_given_as_a_count_of_reads():
    body = "for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) b[i * n + j] = a[j];"
    source = f"kernel void k(global const float *restrict a, global float *restrict b, int n) {{ {body} }}"
    texts = [
        analyse(source, params=given).timing.kernels[0].floor().reread.text for given in ((), (("n", 512),))
    ]
    assert texts == ["each element of `a` is read many times", "each element of `a` is read 512 times"]
