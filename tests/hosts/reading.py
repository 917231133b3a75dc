"""Host programs around one small kernel, and what the report says of them."""

from collections import Counter
from textwrap import dedent

from loopsight.analysis import analyse
from loopsight.output.report_json import report_json
from loopsight.settings.schema import Settings
from support import analyse_text, reader

KERNELS = """
kernel void first(global float *restrict x, int n) { for (int i = 0; i < n; i++) x[i] *= 2; }
kernel void second(global const float *restrict x, global float *restrict y) {
    y[get_global_id(0)] = x[get_global_id(0)];
}
"""
SET_UP = """
    cl_int status;
    cl_context context = clCreateContext(0, 1, 0, 0, 0, &status);
    cl_program program = clCreateProgramWithBinary(context, 1, 0, 0, 0, 0, &status);
    cl_command_queue q = clCreateCommandQueue(context, 0, 0, &status);
    cl_kernel first = clCreateKernel(program, "first", &status);
    cl_kernel second = clCreateKernel(program, "second", 0);
    cl_mem a = clCreateBuffer(context, CL_MEM_READ_WRITE, 1 << 24, 0, &status);
    cl_mem b = clCreateBuffer(context, CL_MEM_READ_WRITE, 1 << 24, 0, &status);
    float *x = (float *)malloc(1 << 30), *y = (float *)malloc(1 << 30);
    clSetKernelArg(first, 0, sizeof(cl_mem), &a);
"""
MACROS = """
#define FIRST(value) do { int n_ = value; clSetKernelArg(first, 1, sizeof(int), &n_); \\
    clEnqueueTask(q, first, 0, 0, 0); } while (0)
#define SECOND(items) do { size_t size_ = items; clSetKernelArg(second, 0, sizeof(cl_mem), &a); \\
    clSetKernelArg(second, 1, sizeof(cl_mem), &b); \\
    clEnqueueNDRangeKernel(q, second, 1, 0, &size_, 0, 0, 0, 0); } while (0)
#define IN(buffer, host, bytes) clEnqueueWriteBuffer(q, buffer, CL_TRUE, 0, bytes, host, 0, 0, 0)
#define OUT(buffer, host, bytes) clEnqueueReadBuffer(q, buffer, CL_TRUE, 0, bytes, host, 0, 0, 0)
"""


def host_text(body, before=""):
    return (
        f"{MACROS}{dedent(before)}\nint main(int argc, char **argv) {{{SET_UP}{dedent(body)}\nreturn 0; }}\n"
    )


def with_host(text, kernels=KERNELS, name="main.cpp", **settings):
    return analyse(["k.cl"], Settings(host_files=(name,), **settings), reader({"k.cl": kernels, name: text}))


def opencl(body, before="", **settings):
    return with_host(host_text(body, before), **settings)


def sycl(body, before="", **settings):
    head = "#include <sycl/sycl.hpp>\nusing namespace sycl;\n"
    source = f"{head}{dedent(before)}\nint main(int argc, char **argv) {{\n{dedent(body)}\n}}\n"
    return analyse_text(source, "k.cpp", **settings)


def program(analysis):
    return report_json(analysis, [])["program"]


def totals(analysis):
    """Launches by kernel and bytes by direction. Each is None unless all of it is known."""
    found, run = Counter(), program(analysis)
    terms = [(row["kernel"], row["count"], 1) for row in run["launches"]]
    for key, count, each in terms + [
        (row["direction"], row["count"], row["bytes"]) for row in run["transfers"]
    ]:
        found[key] = None if None in (found[key], count, each) else found[key] + count * each
    return dict(found)


def values(analysis, name="n"):
    return {row["arguments"][name] for row in program(analysis)["launches"] if name in row["arguments"]}


def findings(analysis, code):
    return [each for each in analysis.findings if each.code == code]
