"""Kernels whose other builds differ from the one in force, with the `-D` options that show it.

tests/fixes checks what the gate makes of each. tests/execution runs every safe result under those options.
"""
# ruff: noqa: E501

from typing import NamedTuple

from fixing import SYCL_HEADERS
from traps import each_item, opencl, sycl


class Case(NamedTuple):
    rewrite: str
    source: str
    expected: str
    """Part of the rewritten text, of the assumption, or of the reason for the refusal."""
    others: tuple[str, ...] = ()
    defines: tuple[tuple[str, str], ...] = ()


def default(name, value):
    return f"#ifndef {name}\n#define {name} {value}\n#endif\n"


def total(extra="", above="", make=opencl):
    loop = f"for (int i = 0; i < n; i++) {{\n    out[0] += keys[i];\n{extra}\n}}\n"
    return make(f"\nout[0] = 0;\n{loop}", above)


def columns(bound, stride, above, make=opencl):
    nest = f"for (int x = 0; x < {bound}; x++)\n    for (int y = 0; y < n; y++) out[y * {stride} + x] = keys[y * {stride} + x] + x;"
    return make(f"\n{nest}\n", above)


def mirror(read, above):
    return opencl(f"\nfor (int i = 0; i < n; i++) cells[n + i] = cells[i] + {read};\n", above)


def checksum(extra, above, kind="uint"):
    inner = f"for (int w = 0; w < 48; w++) {{ sum += keys[p * 48 + w]; {extra} }}"
    return opencl(
        f"\n{kind} sum = 0;\nfor (int p = 0; p < n; p++) {{\n{inner}\nsum -= p;\nout[p] = sum;\n}}\n", above
    )


def histogram(index, above, first=""):
    return opencl(f"\nfor (int i = 0; i < n; i++) {{ {first} out[{index}] += 1; }}\n", above)


def table(declaration, update, above):
    cells = "for (int a = 0; a < 4; a++) for (int b = 0; b < W; b++)"
    loop = f"for (int i = 0; i < n; i++) {{ {update} }}"
    return opencl(
        f"\n{declaration};\n{cells} t[a][b] = 0;\n{loop}\n{cells} out[a * W + b] = t[a][b];\n", above
    )


def program(host, accessor="sycl::accessor s(seen, h);", above="", end=""):
    return f"""{SYCL_HEADERS}{above}
int main(int argc, char **argv) {{
  sycl::queue q;
  sycl::buffer<int> text{{sycl::range<1>(5000)}};
  {host}
  q.submit([&](sycl::handler &h) {{
    sycl::accessor t(text, h, sycl::read_only);
    {accessor}
    h.single_task<class Count>([=]() [[intel::kernel_args_restrict]] {{
      for (int i = 0; i < 5000; i++) s[t[i]]++;
    }});
  }}){end};
}}
"""


def instantiated(launcher, calls, above=""):
    run = "void run(sycl::queue &q, const int *keys, int *cells, int *out, const float *xs, float *ys, int n, int m)"
    return f"{SYCL_HEADERS}{above}{launcher}\n{run} {{ {calls} }}\n"


def rows(stride):
    nest = f"for (int x = 0; x < N; x++) for (int y = 0; y < n; y++) out[y * {stride} + x] = in[y * {stride} + x] + x;"
    launcher = f"template <int N> void go(sycl::queue &q, const int *in, int *out, int n) {{ q.single_task([=]() [[intel::kernel_args_restrict]] {{ {nest} }}); }}"
    return instantiated(launcher, "go<W>(q, keys, out, n);", W)


ADD = "void add(__global const int *in, __global int *o, int n) { o[0] = 0; for (int i = 0; i < n; i++) o[0] += in[i]; }\n"
HOST_ADD = ADD.replace("__global ", "")
W = default("W", 64)
PROVEN = {
    "an arm that leaves the element alone": Case("private-variable", total("#ifdef DEBUG\ncells[i] = i;\n#endif"), "out_value +=", ("-DDEBUG",)),
    "an arm that reads the element": Case("private-variable", total("#ifdef DEBUG\ncells[i] = out[0];\n#endif"), "cells[i] = out_value;", ("-DDEBUG",)),
    "both arms use the element": Case("private-variable", total("#if LEVEL > 2\nout[0] ^= 5;\n#elif defined(B)\nout[0] -= i;\n#else\ncells[i] = out[0];\n#endif"), "out_value -= i;", ("-DLEVEL=3", "-DB")),
    "an arm that no build takes": Case("private-variable", total("#if 0\nreturn;\n#endif"), "out_value +="),
    "an arm that an error rules out": Case("private-variable", total("#ifdef A\nreturn;\n#endif", "#ifdef A\n#error no\n#endif\n"), "out_value +="),
    "an arm in another function": Case("private-variable", total("", "int f(int a) {\n#ifdef A\nreturn unknown(a);\n#endif\nreturn a; }\n"), "out_value +="),
    "a default that the proof does not need": Case("private-variable", total("cells[i] = i * W;", W), "out_value +=", ("-DW=3",)),
    "a stride and a bound that move together": Case("interchange", columns("W", "W", W), "x < W; x++) out", ("-DW=5", "-DW=70")),
    "the same through an expression": Case("interchange", columns("W", "W", default("W", "(8 * 8)")), "x < W; x++) out", ("-DW=70",)),
    "the same through a constant": Case("interchange", columns("kW", "kW", W + "constexpr int kW = W;", sycl), "x < kW; x++) out", ("-DW=70",)),
    "a plain definition is no option": Case("interchange", columns("W", 64, "#define W 64\n"), "x < W; x++) out"),
    "a value that an error already fixes": Case("interchange", columns("W", 64, W + "#if W != 64\n#error no\n#endif\n"), "x < W; x++) out"),
    "an include guard": Case("interchange", "#ifndef K_H\n#define K_H\n" + columns("W", 64, "#define W 64\n") + "#endif\n", "x < W; x++) out"),
    "a helper whose arms are both harmless": Case("ivdep", mirror("f(i)", "int f(int a) {\n#ifdef A\nreturn -a;\n#else\nreturn a;\n#endif\n}\n"), "ivdep", ("-DA",)),
    "a table of two dimensions": Case("forwarding-cache", table("int t[4][W]", "t[keys[i] & 3][(uint)keys[i + 1] % W]++;", W), "* (W) +", ("-DW=5", "-DW=70")),
    "a table of any type": Case("forwarding-cache", table("T t[4][W]", "t[keys[i] & 3][keys[i + 1] & 7] += 1;", W + default("T", "int")), "T t_value", ("-DT=float", "-DT=uchar")),
    "a buffer's length": Case("on-chip-array", program("sycl::buffer<int> seen{sycl::range<1>(W)};", above=W), "s_copy[W]"),
    "a container's length": Case("on-chip-array", program("std::vector<int> v(W); sycl::buffer<int> seen(v);", above=W), "s_copy[W]"),
    "an accessor to a part": Case("on-chip-array", program("sycl::buffer<int> seen{sycl::range<1>(64)};", "sycl::accessor s(seen, h, sycl::range<1>(32), sycl::id<1>(32));"), "s_copy[32]"),
    "an allocation that the kernel has to itself": Case("on-chip-array", program("int *s = sycl::malloc_shared<int>(W, q);", "", W, ".wait()"), "s_copy[W]"),
    "an arm that needs a number of its own": Case("private-variable", total("#ifdef A\ncells[i] = i * SCALE;\n#endif"), "out_value +="),
    "a template's argument as stride and bound": Case("interchange", rows("N"), "x < N; x++) out", ("-DW=70",)),
    "an index macro": Case("interchange", columns("W", "W", W + "#define AT(y, x) ((y) * W + (x))\n").replace("y * W + x]", "AT(y, x)]"), "x < W; x++) out", ("-DW=70",)),
    "a helper that no other file sees": Case("private-variable", sycl("\nadd(keys, out, n);\n", "static " + HOST_ADD), "o_value"),
    "a helper that suits both its kernels": Case("private-variable", opencl("\nadd(keys, out, n);\n", ADD + "__kernel void two(__global int *restrict a, __global int *restrict b, int n) { add(a, b, n); }"), "o_value"),
    "the sizes of a launch": Case("single-task", each_item("sycl::nd_range<1>(G, L)", "sycl::nd_item<1> it", "const size_t me = it.get_global_id(0); cells[me] = it.get_group(0) + 10 * it.get_group_range(0) + 100 * it.get_local_range(0);\n", default("G", 4) + default("L", 2)), "local_size = L;", ("-DG=4+2", "-DL=1")),
    "an id that only another arm asks for": Case("single-task", each_item("sycl::range<1>(2)", "sycl::item<1> it", "const size_t me = it.get_id(0);\n#ifdef A\ncells[me] = it.get_range(0);\nif (me == 1) return;\n#endif\n"), "continue;", ("-DA",)),
    "lanes that an option counts": Case("private-variable", total("#pragma unroll\nfor (int v = 0; v < V; v++) out[0] ^= keys[i + v];", default("V", 4)), "out_value ^=", ("-DV=3",)),
    "a trace that only prints": Case("forwarding-cache", table("int t[4][W]", 't[1][keys[i] & 7]++;\n#ifdef DEBUG\nprintf("%d", i);\n#endif\n', W), "t_value++"),
}  # fmt: skip
ASSUMED = {
    "a default": Case("interchange", columns("W", 64, W), "`W` is 64"),
    "an option": Case("interchange", columns("W", 64, ""), "`W` is 64", defines=(("W", "64"),)),
    "a default that names a plain macro": Case("interchange", columns("W", "ROW", "#define ROW 64\n" + default("W", "ROW")), "`W` is 64"),
    "two defaults that are equal today": Case("interchange", columns("W", "H", W + default("H", 64)), "`W` is 64"),
    "a macro derived from a default": Case("interchange", columns("HALF", 32, W + "#define HALF (W / 2)\n"), "`W` is 64"),
    "a constant derived from it": Case("interchange", columns("half_w", 32, W + "__constant int half_w = W / 2;\n"), "`W` is 64"),
    "an enumerator that follows it": Case("interchange", columns("NEXT", 65, W + "enum { FIRST = W, NEXT };\n"), "`W` is 64"),
    "a constexpr function": Case("interchange", columns("kW", 64, W + "constexpr int width() { return W; }\nconstexpr int kW = width();", sycl), "`W` is 64"),
    "a class template": Case("interchange", columns("Shape::width", 64, W + "template <int N> struct Of { static constexpr int width = N; };\nusing Shape = Of<W>;", sycl), "`W` is 64"),
    "a size": Case("interchange", columns("(int)sizeof(row_t)", 64, W + "typedef char row_t[W];\n"), "`W` is 64"),
    "a number that switches code off": Case("ivdep", mirror("(BACK ? cells[n + i - 1] : 0)", default("BACK", 0)), "`BACK` is 0"),
    "an if constexpr": Case("private-variable", total("if constexpr (TRACE) return;", default("TRACE", 0), sycl), "`TRACE` is 0"),
    "a hook that may be any code": Case("private-variable", total("HOOK(i);", default("HOOK(i)", "").replace("ifndef HOOK(i)", "ifndef HOOK")), "`HOOK` stays"),
    "a sum that another arm reads": Case("local-sum", checksum("CAP;", "#ifdef A\n#define CAP if (sum > 9) sum = 9\n#else\n#define CAP\n#endif\n"), "`A` is not defined"),
    "a nest that is perfect only here": Case("interchange", columns(64, 64, "").replace("x++)\n", "x++) {\n#ifdef A\ncells[x] = x;\n#endif\n").replace("+ x;\n", "+ x; }\n"), "`A` is not defined"),
    "a type that may round": Case("local-sum", checksum("", default("T", "int"), "T"), "`-DT=float`, other rounding"),
    "an arm that cannot be read": Case("private-variable", total("#ifdef A\nunknown(out);\n#endif"), "`A` is not defined"),
    "a condition too hard to meet": Case("private-variable", total("#if W % 1000 == 777 - W / 3\nreturn;\n#endif", W), "`W` is 64"),
    "a helper that other files can call": Case("private-variable", sycl("\nadd(keys, out, n);\n", HOST_ADD), "only these kernels call `add`"),
    "a helper that the host calls too": Case("private-variable", sycl("\nadd(keys, out, n);\n", "static " + HOST_ADD, host="add(cells, cells + 2, n);\n"), "only these kernels call `add`"),
    "a length that a run can change": Case("on-chip-array", program("int n = 64; if (argc > 1) n = atoi(argv[1]); sycl::buffer<int> seen{sycl::range<1>(n)};"), "64 elements in every run"),
    "a length that is computed": Case("on-chip-array", program("int n = W * 2; int m = n + 1; sycl::buffer<int> seen{sycl::range<1>(m)};", above=W), "`W` is 64"),
    "an allocation that others may write": Case("on-chip-array", program("int *s = sycl::malloc_shared<int>(64, q);", ""), "nothing else writes"),
    "a mask": Case("on-chip-array", histogram("keys[i] & (W - 1)", W), "at least `W` elements"),
    "an index macro": Case("on-chip-array", histogram("BIN(keys[i])", W + "#define BIN(x) ((uint)(x) % W)\n"), "at least `W` elements"),
    "rows and columns": Case("on-chip-array", histogram("y * W + x", W + default("H", 8), "uint y = (uint)keys[i] % H, x = (uint)keys[i + 1] % W;"), "at least `H * W` elements"),
    "a constant of the loop's own": Case("on-chip-array", histogram("(uint)keys[i] % bins", W, "const int bins = W * 2;"), "at least `(W * 2)` elements"),
    "a range that no name gives": Case("on-chip-array", histogram("(uchar)keys[i] >> S", default("S", 2)), "`S` is 2"),
    "a caller that an if constexpr hides": Case("private-variable", sycl("\nadd(keys, out, n);\n", default("TWO", 0) + "static " + HOST_ADD, host="if constexpr (TWO) q.single_task<class Two>([=]() { add(cells, cells + 2, n); });\n"), "`TWO` is 0"),
    "a group size": Case("simd-width", W + "__attribute__((reqd_work_group_size(W, 1, 1)))\n__kernel void run(__global float *restrict a) { a[get_global_id(0)] *= 2; }", "stays a multiple of"),
    "a template's argument": Case("interchange", rows(64), "`W` is 64"),
    "a constant in parentheses": Case("interchange", columns("w", 64, W + "const int w(W);", sycl), "`W` is 64"),
    "a table of constants": Case("interchange", columns("dims[1]", 64, W + "__constant int dims[2] = {3, W};"), "`W` is 64"),
    "a value that an arm takes from an option": Case("interchange", columns("W", 64, "#ifdef WIDTH\n#define W WIDTH\n#else\n#define W 64\n#endif\n"), "`WIDTH` is not defined"),
    "a length within a cast": Case("ivdep", opencl("\n__global row_t *r = (__global row_t *)cells;\nfor (int i = 0; i < n; i++) cells[n * 64 + i] = r[i].v[0] + 1;\n", W + "typedef struct { int v[W]; } row_t;\n"), "`W` is 64"),
    "a typedef's other arm": Case("local-sum", checksum("", "#ifdef F\ntypedef float T;\n#else\ntypedef int T;\n#endif\n", "T"), "with `-DF`, other rounding"),
    "a host call in another arm": Case("private-variable", sycl("\nadd(keys, out, n);\n", "static " + HOST_ADD, host="#ifdef A\nadd(cells, cells, n);\n#endif\n"), "only these kernels call `add`"),
    "either of two options": Case("private-variable", total("#if defined(A) || defined(B)\nunknown(out);\n#endif"), "`A` is not defined and `B` is not defined"),
}  # fmt: skip
REFUSED = {
    "a macro's other arm": Case("private-variable", total("LOG(i);", "#ifdef A\n#define LOG(i) cells[i] = out[0]\n#else\n#define LOG(i)\n#endif\n"), "with `-DA`"),
    "two options that matter only together": Case("private-variable", total("X;", "#ifdef A\n#define X Y\n#else\n#define X\n#endif\n#ifdef B\n#define Y return\n#else\n#define Y\n#endif\n"), "with `-DA` `-DB`"),
    "an option that sets another": Case("private-variable", total("#if MODE == 2\nreturn;\n#endif", "#ifdef A\n#define MODE 2\n#else\n#define MODE 1\n#endif\n"), "with `-DA`"),
    "an option that is given now": Case("private-variable", total("#ifndef A\nreturn;\n#endif"), "without `A`", defines=(("A", "1"),)),
    "a switch in the file": Case("private-variable", total("#if EARLY\nreturn;\n#endif", "#define EARLY 0\n"), "with `-DEARLY`"),
    "a threshold": Case("private-variable", total("#if W > 100\nreturn;\n#endif", W), "with `-DW=101`"),
    "a pasted name": Case("private-variable", total("DO(LOG);", "#define DO(x) x##_IT\n#ifdef A\n#define LOG_IT return\n#else\n#define LOG_IT\n#endif\n"), "with `-DA`"),
    "a helper's other arm": Case("ivdep", mirror("f(cells, n + i)", "int f(__global int *c, int a) {\n#ifdef A\nreturn c[a - 1];\n#endif\nreturn 0; }\n"), "with `-DA`"),
    "another definition of a helper": Case("ivdep", mirror("f(cells, n + i)", "#ifdef A\nint f(__global int *c, int a) { return c[a - 1]; }\n#else\nint f(__global int *c, int a) { return 0; }\n#endif\n"), "with `-DA`"),
    "a size's other arm": Case("interchange", columns("W", 64, "#ifdef BIG\n#define W 128\n#else\n#define W 64\n#endif\n"), "with `-DBIG`"),
    "a second caller": Case("private-variable", opencl("\nadd(keys, out, n);\n", ADD + "#ifdef A\n__kernel void two(__global int *restrict io, int n) { add(io, io + 2, n); }\n#endif\n"), "with `-DA`"),
    "a second call of one trip": Case("private-variable", opencl("\nadd(keys, out, n);\nadd(cells, cells, 1);\n", ADD), "built more than once"),
    "a second kernel's call of one trip": Case("private-variable", opencl("\nadd(keys, out, n);\n", ADD + "__kernel void two(__global int *c) { add(c, c, 1); }"), "`two` runs the same code"),
    "another vendor's compiler": Case("private-variable", total("#ifndef INTELFPGA_CL\nreturn;\n#endif"), "without `INTELFPGA_CL`"),
    "a second instantiation": Case("single-task", instantiated("template <bool WAITS> class K; template <bool WAITS> void go(sycl::queue &q, const int *in, int *out, int n) { q.parallel_for<K<WAITS>>(sycl::nd_range<1>(2, 2), [=](sycl::nd_item<1> it) [[intel::kernel_args_restrict]] { const int me = it.get_global_id(0); int level = 0; for (int t = 0; t < n; t++) out[me * n + t] = level += in[me * n + t]; if constexpr (WAITS) for (;;) return; }); }", "go<false>(q, keys, out, n); go<true>(q, keys, cells, n);"), "returns from within a loop"),
    "a pragma that another build has already": Case("unroll-factor", opencl("\n#ifdef A\n#pragma unroll 2\n#endif\nfor (int i = 0; i < n; i++) out[i] = keys[i];\n"), "with `-DA`, it would cause an error"),
}  # fmt: skip
