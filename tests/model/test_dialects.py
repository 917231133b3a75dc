"""One kernel, written in OpenCL and in SYCL, gives the same hardware under equal flags."""

import pytest

from support import estimate_kernel

OPENCL = """kernel void k(global const float *restrict in, global const int *restrict at,
    global float *restrict out, int n) {{
{}
}}"""
SYCL = """#include <sycl/sycl.hpp>
void run(sycl::queue &q, const float *in, const int *at, float *out, int n) {{
  q.single_task<class K>([=]() [[intel::kernel_args_restrict]] {{
{}
}}); }}"""
BODIES = {
    "product": "float p = 1; for (int i = 0; i < n; i++) p *= in[i]; *out = p;",
    "unrolled": "#pragma unroll 8\nfor (int i = 0; i < 4096; i++) out[i] = in[i] * in[i] + 1.0f;",
    "scatter": "for (int i = 0; i < n; i++) out[at[i]] += in[i];",
    "tiles": """for (int r = 0; r < n; r++) {
        float tile[256];
        for (int i = 0; i < 256; i++) tile[i] = in[256 * r + i];
        for (int i = 0; i < 256; i++) out[256 * r + i] = tile[at[i]];
    }""",
}


def hardware(kernel):
    return (
        [(loop.status, loop.ii, loop.cause, loop.unroll) for loop in kernel.loops],
        [(unit.memory.name, unit.op, unit.style, unit.modifiers, unit.width_bits) for unit in kernel.units],
        [(memory.banks, memory.replicates, memory.copies) for memory in kernel.memories],
    )


@pytest.mark.parametrize("body", BODIES.values(), ids=BODIES)
def test_same_loops_units_and_memories(body):
    # oneAPI 2021.1 has the back end of aoc 20.3, and no fast math.
    opencl = hardware(estimate_kernel(OPENCL.format(body), compiler="20.3"))
    assert opencl[0] and opencl[1]
    assert hardware(estimate_kernel(SYCL.format(body), "k.cpp", compiler="2021.1")) == opencl
