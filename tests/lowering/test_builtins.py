"""Built-in functions and predefined macros. tests/execution/test_builtins.py holds both to the vendor's."""

import pytest

from builtin_calls import CALLS
from lowering.reading import opencl_result
from support import analyse_text, estimate_kernel


def _trips(bound, before="", name="k.cl", **settings):
    loop = f"for (long i = 0; i < {bound}; i++) out[i] = 1;"
    kernel = f"kernel void k(global int *out, int n) {{ {loop} }}"
    if name.endswith("cpp"):
        kernel = f"void run(sycl::queue &q, int *out) {{ q.single_task([=] {{ {loop} }}); }}"
    analysis = analyse_text(f"{before}\n{kernel}", name, **settings)
    assert analysis.complete
    return analysis.timing.kernels[0].loops[0].trips


@pytest.mark.parametrize(("call", "value"), CALLS.items())
def test_the_evaluators_agree_with_the_emulator(call, value):
    assert _trips(f"(long)({call}) - ({value}L) + 100") == 100
    assert "4_sat" in call or opencl_result("", f"return {call};") == value


def test_saturation_and_rounding_of_run_time_values():
    assert _trips("convert_uchar_sat(n)", params=(("n", 300),)) == 255
    assert _trips("convert_int_rtp(n * 0.25f)", params=(("n", 301),)) == 76
    vector = "sycl::float2(40.6f).convert<int, sycl::rounding_mode::rte>().x()"
    assert _trips(vector, name="k.cpp") == 41


@pytest.mark.parametrize(
    ("name", "condition"),
    [
        (
            "k.cl",
            "defined M_PI && defined NULL && defined cl_khr_fp16 && defined(FLT_MAX) && cl_intel_channels",
        ),
        ("k.cl", "!defined INT32_MAX && !defined RAND_MAX && !defined SIZE_MAX && !defined __cplusplus"),
        (
            "k.cpp",
            "defined __SPIR__ && defined M_PI && !defined M_PI_F && __SYCL_COMPILER_VERSION > 20240711",
        ),
    ],
)
def test_conditions_on_predefined_macros(name, condition):
    assert _trips("N", f"#if {condition}\n#define N 64\n#else\n#define N 32\n#endif", name) == 64


def test_the_host_computes_sizes_with_the_same_table():
    source = """void run(sycl::queue &q, int *out) {
        int n = std::sqrt(1600.0), m = std::clamp(n, 1, 30);
        q.single_task([=] { for (int i = 0; i < n + m; i++) out[i] = 1; });
    }"""
    assert analyse_text(source, "k.cpp").timing.kernels[0].loops[0].trips == 70


def test_the_shape_of_the_launch_is_known_only_at_run_time():
    source = """kernel void k(global float *restrict x) {
        size_t i = get_global_id(1) * 64 + get_global_id(0);
        for (int j = 0; j < 100 * get_work_dim(); j++) x[i] += j;
        if (get_global_offset(0)) x[i] = sqrt(x[i]);
    }"""
    assert any(node.op == "sqrt" for node in estimate_kernel(source).graph.nodes())
    assert analyse_text(source).timing.kernels[0].loops[0].trips == 200
    assert analyse_text(source, global_size=(8, 8, 8)).timing.kernels[0].loops[0].trips == 300
