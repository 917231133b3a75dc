"""Kernels on which a careless rewrite would give a wrong program.

tests/fixes checks that each is refused for the right reason, or rewritten in the right way. tests/execution
runs all that is offered on them.
"""
# ruff: noqa: E501

from textwrap import dedent, indent
from typing import NamedTuple

from fixing import SYCL_HEADERS


class Trap(NamedTuple):
    rewrite: str
    source: str
    expected: str
    """Part of the reason for the refusal, or of the rewritten text."""


def opencl(body, above=""):
    kinds = {"keys": "const int", "cells": "int", "out": "int", "xs": "const float", "ys": "float"}
    pointers = "".join(f"__global {kind} *restrict {name}, " for name, kind in kinds.items())
    return f"{dedent(above)}\n__kernel void run({pointers}int n, int m)\n{{{indent(dedent(body), '    ')}}}\n"


def sycl(body, above="", launch="single_task<class Run>([=]()", host=""):
    return (
        f"{SYCL_HEADERS}{dedent(above)}\n"
        "void run(sycl::queue &q, const int *keys, int *cells, int *out, const float *xs, float *ys, int n, int m) {\n"
        f"{host}  q.{launch} [[intel::kernel_args_restrict]] {{{indent(dedent(body), '    ')}  }});\n}}\n"
    )


def each_item(ranges, item, body, above="", host=""):
    """A few work-items with a long recurrence each, which gain from becoming a single task."""
    work = "int level = 0;\nfor (int t = 0; t < n; t++) out[me * 100 + t] = level += keys[me * 100 + t];\n"
    return sycl(dedent(body) + work, above, f"parallel_for<class Run>({ranges}, [=]({item})", host)


def item_of_opencl(body, above=""):
    work = (
        "int level = 0;\nfor (int t = 0; t < (me & 31); t++) out[me * 32 + t] = level += keys[me * 32 + t];\n"
    )
    return opencl(dedent(body) + work, above)


def product(loop, above=""):
    return opencl(f"\nfloat p = 1.0f;{dedent(loop)}ys[0] = p;\n", above)


def tally(update):
    return opencl(
        "\nint table[256], bin = 7;\nfor (int b = 0; b < 256; b++) table[b] = b;\n"
        f"for (int i = 0; i < n; i++) {{{indent(dedent(update), '    ')}}}\n"
        "for (int b = 0; b < 256; b++) out[b] = table[b] + bin;\n"
    )


def with_grid(body, above=""):
    return (
        f"typedef struct {{ int rows; __global int *data; }} grid_t;\n{dedent(above)}\n"
        f"__kernel void run(__global grid_t *restrict grid, __global int *restrict out, int n)\n"
        f"{{{indent(dedent(body), '    ')}}}\n"
    )


# fmt: off
REFUSED = {
    "sum is read in the loop": Trap("partial-sums", product("""
        for (int i = 0; i < n; i++) { p *= xs[i]; ys[i + 1] = p; }
        """), "running value of `p`"),
    "sum ends the loop": Trap("partial-sums", product("""
        for (int i = 0; i < n && p > 0.01f; i++) p *= xs[i];
        """), "running value of `p`"),
    "sum is read through a pointer": Trap("partial-sums", product("""
        float *view = &p;
        for (int i = 0; i < n; i++) { p *= xs[i]; ys[i + 1] = *view; }
        """), "through a pointer"),
    "sum is read by a lambda": Trap("partial-sums", sycl("""
        float p = 1.0f;
        auto show = [&](int i) { ys[i] = p; };
        for (int i = 0; i < n; i++) { p *= xs[i]; show(i); }
        """), "`p`"),
    "loop returns": Trap("partial-sums", product("""
        for (int i = 0; i < n; i++) { if (keys[i] > 250) return; p *= xs[i]; }
        """), "returns from within the loop"),
    "update is in a macro": Trap("partial-sums", product("""
        for (int i = 0; i < n; i++) SCALE(xs[i]);
        """, "#define SCALE(x) p *= (x)"), "inside a macro"),
    "loop is in a macro": Trap("partial-sums", product("""
        EACH(i) p *= xs[i];
        """, "#define EACH(i) ys[1] = 0; for (int i = 0; i < n; i++)"), "inside a macro"),
    "sum is named in code that is left out": Trap("partial-sums", product("""
        for (int i = 0; i < n; i++) {
            p *= xs[i];
        #ifdef TRACE
            ys[i + 1] = p;
        #endif
        }
        """), "with `-D"),
    "header is one of two": Trap("partial-sums", product("""
        #ifndef SHORT
        for (int i = 0; i < n; i++) {
        #else
        for (int i = 0; i < m; i++) {
        #endif
            p *= xs[i];
        }
        """), "`#if`"),
    "iteration ends early in code that is left out": Trap("accumulator", opencl("""
        float sum = 0.0f;
        for (int i = 0; i < n; i++) {
            if (keys[i] & 1) sum += xs[i];
        #ifdef SPARSE
            if (keys[i] > 9) continue;
        #endif
            out[i] = i;
        }
        ys[0] = sum;
        """), "with `-D"),
    "unrolled loop breaks": Trap("unrolled-terms", product("""
        #pragma unroll 4
        for (int i = 0; i < n; i++) { if (i == m) break; p *= xs[i]; }
        """), "ends an iteration early"),
    "lane of a vector is compared": Trap("partial-sums", opencl("""
        double2 top = 0;
        for (int i = 0; i < n; i++) { const double x = xs[i]; if (x > top.x) top.x = x; }
        ys[0] = top.x;
        """), "compared one by one"),
    "element is read by another name": Trap("private-variable", opencl("""
        __global int *view = out;
        for (int i = 0; i < n; i++) { out[0] = out[0] * 3 + keys[i]; cells[i] = view[0]; }
        """), "another pointer"),
    "element is read by its buffer's name": Trap("private-variable", opencl("""
        __global int *row = out + 4;
        for (int i = 0; i < n; i++) { row[0] = row[0] * 3 + keys[i]; cells[i] = out[4]; }
        """), "another pointer"),
    "element is read by a lambda": Trap("private-variable", sycl("""
        auto show = [&](int i) { cells[i] = out[0]; };
        for (int i = 0; i < n; i++) { out[0] = out[0] * 3 + keys[i]; show(i); }
        """), "in a function"),
    "elements may coincide": Trap("private-variable", opencl("""
        for (int i = 0; i < n; i++) { out[m] += keys[i]; out[2] ^= out[m]; }
        """), "may be the same element"),
    "element is left by a return in code that is left out": Trap("private-variable", opencl("""
        for (int i = 0; i < n; i++) {
            out[0] = out[0] * 3 + keys[i];
        #if CHECKED
            if (keys[i] > 200) return;
        #endif
        }
        """), "with `-D"),
    "copy is bypassed by another name": Trap("on-chip-array", opencl("""
        __global int *view = out;
        for (int i = 0; i < n; i++) { const int b = keys[i] & 63; out[b] += i; cells[i] = view[b]; }
        """), "another pointer"),
    "index has no bound": Trap("on-chip-array", opencl("""
        for (int i = 0; i < n; i++) out[keys[i]] += i;
        """), "nothing bounds the index"),
    "index changes after it is bounded": Trap("on-chip-array", opencl("""
        for (int i = 0; i < n; i++) { int b = keys[i] & 63; b += m; out[b] += i; }
        """), "nothing bounds the index"),
    "index is declared with the old value": Trap("forwarding-cache", tally("""
        const int bin = keys[i] & 255, old = table[bin];
        table[bin] = old * 3 + i;
        """), "may change during the update"),
    "index has a side effect": Trap("forwarding-cache", tally("""
        table[(bin += keys[i]) & 255] += i;
        """), "may change during the update"),
    "index changes through a pointer": Trap("forwarding-cache", tally("""
        int *at = &bin;
        bin = keys[i] & 255;
        const int old = table[bin];
        *at ^= 1;
        table[bin] = old + i;
        """), "may change during the update"),
    "update is left half done": Trap("forwarding-cache", tally("""
        bin = keys[i] & 255;
        table[bin] += 1;
        if (i & 1) continue;
        table[bin] *= 3;
        """), "half done"),
    "inner counter would hide the outer bound": Trap("interchange", opencl("""
        const int y = n;
        for (int x = 0; x < y; x++)
            for (int y = 0; y < m; y++) out[y * 128 + x] = keys[y * 128 + x];
        """), "`y`"),
    "state is changed through a pointer": Trap("interchange", opencl("""
        int state = 1;
        int *at = &state;
        for (int x = 0; x < 128; x++)
            for (int y = 0; y < m; y++) *at = *at ^ (*at >> 1) ^ keys[y * 128 + x];
        out[0] = state;
        """), "order"),
    "state is captured by the nest's lambda": Trap("interchange", sycl("""
        int state = 1;
        auto mix = [&]() {
          for (int x = 0; x < 128; x++)
            for (int y = 0; y < m; y++) state = state ^ (state >> 1) ^ keys[y * 128 + x];
        };
        mix();
        out[0] = state;
        """), "`state`"),
    "last value is kept": Trap("interchange", opencl("""
        int last = 0;
        for (int x = 0; x < 128; x++)
            for (int y = 0; y < m; y++) if (keys[y * 128 + x] > 200) last = x + y;
        out[0] = last;
        """), "`last` depends on the order"),
    "last store wins": Trap("interchange", opencl("""
        for (int x = 0; x < 128; x++)
            for (int y = 0; y < m; y++) out[x + y] = keys[y * 128 + x];
        """), "`out` ends up holding"),
    "diagonal dependence": Trap("interchange", opencl("""
        for (int x = 1; x < 128; x++)
            for (int y = 0; y < m; y++) cells[y * 128 + x] = cells[(y + 1) * 128 + x - 1] + 1;
        """), "`cells` ends up holding"),
    "counter is read after the nest": Trap("interchange", opencl("""
        int x = 0, y = 0;
        for (x = 0; x < 128; x++)
            for (y = 0; y < m; y++) out[y * 128 + x] = keys[y * 128 + x];
        for (x = x - 1; x >= 0; x--) cells[x] = 1;
        """), "last value of `x`"),
    "counter is read after a break": Trap("interchange", opencl("""
        int x = 0;
        for (int t = 0; t < 3; t++) {
            if (n) {
                for (x = 0; x < 128; x++)
                    for (int y = 0; y < m; y++) out[y * 128 + x] = keys[y * 128 + x];
                if (keys[t]) break;
            }
            x = 1;
        }
        cells[0] = x;
        """), "last value of `x`"),
    "temporary is read after the nest": Trap("interchange", opencl("""
        int t = 0;
        for (int x = 0; x < 128; x++)
            for (int y = 0; y < m; y++) { if (keys[y * 128 + x] & 1) continue; t = x - y; out[y * 128 + x] = t; }
        cells[0] = t;
        """), "`t` depends on the order"),
    "bound is in memory that the nest writes": Trap("interchange", opencl("""
        for (int x = 0; x < 128; x++)
            for (int y = 0; y < out[0]; y++) out[y * 128 + x] = keys[y * 128 + x] & 7;
        """), "reads memory that the loop may write"),
    "counter is changed through a pointer": Trap("interchange", opencl("""
        int x, *at = &x;
        for (x = 0; x < 128; x++)
            for (int y = 0; y < m; y++) { out[y * 128 + x] = keys[y * 128 + x]; *at += keys[y] == 1 && x < 128; }
        """), "through a pointer"),
    "nest is left by a goto": Trap("interchange", opencl("""
        for (int x = 0; x < 128; x++)
            for (int y = 0; y < m; y++) { out[y * 128 + x] = keys[y * 128 + x]; if (x + y == n) goto done; }
        done: cells[0] = 1;
        """), "holds more than the inner loop"),
    "nest reads a volatile buffer": Trap("interchange", opencl("""
        volatile __global const int *port = keys;
        for (int x = 0; x < 128; x++)
            for (int y = 0; y < m; y++) out[y * 128 + x] = port[y * 128 + x];
        """), "volatile"),
    "narrow index wraps onto other rows": Trap("interchange", opencl("""
        for (int x = 0; x < 128; x++)
            for (int y = 0; y < m; y++) out[(uchar)(y * 127 + x)] = keys[y * 128 + x];
        """), "`out` ends up holding"),
    "declaration reads what the inner loop writes": Trap("interchange", opencl("""
        for (int x = 0; x < 128; x++) {
            const int top = out[x];
            for (int y = 0; y < m; y++) out[y * 128 + x] = keys[y * 128 + x] + top;
        }
        """), "`top` cannot move"),
    "fixed-point sum saturates": Trap("interchange", sycl("""
        ac_fixed<12, 12, true, AC_TRN, AC_SAT> sum = 0;
        for (int x = 0; x < 128; x++)
            for (int y = 0; y < m; y++) sum += keys[y * 128 + x] - 64;
        out[0] = sum.to_int();
        """, "#include <sycl/ext/intel/ac_types/ac_fixed.hpp>"), "`sum` depends on the order of the iterations"),
    "sum starts at minus zero": Trap("accumulator", opencl("""
        float sum = -0.0f;
        for (int i = 0; i < n; i++) if (xs[i] > 2) sum += xs[i];
        ys[0] = 1 / sum;
        """), "starts at -0.0"),
    "sum is left by a goto": Trap("partial-sums", product("""
        for (int i = 0; i < n; i++) { p *= xs[i]; if (keys[i] > 200) goto done; }
        out[0] = 1;
        done:
        """), "`goto`"),
    "unrolled loop tests for inequality": Trap("unrolled-terms", product("""
        #pragma unroll 4
        for (int i = 0; i != n; i++) p *= xs[i];
        """), "step over the bound"),
    "literals round to a whole number": Trap("float-literals", opencl("""
        for (int i = 0; i < n; i++) ys[i] = (xs[i] * 100.0 + 6755399441055744.0) - 6755399441055744.0;
        """), "terms cancel"),
    "literal is nearly one": Trap("float-literals", opencl("""
        for (int i = 0; i < n; i++) ys[i] = xs[i] * 1.00000001 - xs[i];
        """), "terms cancel"),
    "product passes through a tiny value": Trap("float-literals", opencl("""
        for (int i = 0; i < n; i++) ys[i] = xs[i] * 1e-30 * 1e-20 * 1e30 * 1e20;
        """), "beyond the range"),
    "mask is as wide as a double": Trap("float-literals", opencl("""
        for (int i = 0; i < n; i++) ys[i] = select(xs[i] * 2.1, 0.0, (long)(i & 1));
        """), "`select`"),
    "result is an index": Trap("float-literals", opencl("""
        for (int i = 0; i < n; i++) out[i] = keys[(int)(i * 0.7)];
        """), "becomes an integer"),
    "integer is compared with an epoch": Trap("float-literals", opencl("""
        for (int i = 0; i < n; i++) ys[i] = (keys[i] + 2000000000) * 1.0 - 2000000000.0;
        """), "last digits of an integer"),
    "state is changed through a chosen pointer": Trap("interchange", opencl("""
        int a = 1, b = 2;
        int *at = n & 1 ? &a : &b;
        for (int x = 0; x < 128; x++)
            for (int y = 0; y < m; y++) *at = *at * 3 + keys[y * 128 + x];
        out[0] = a - b;
        """), "order"),
    "lambda stands between the loops": Trap("interchange", sycl("""
        for (int x = 0; x < 128; x++) {
          auto copy = [&](int y) { out[y * 128 + x] = keys[y * 128 + x]; };
          for (int y = 0; y < m; y++) copy(y);
        }
        """), "holds more than the inner loop"),
    "no float equals the literal": Trap("float-literals", opencl("""
        for (int i = 0; i < n; i++) out[i] = xs[i] == 0.1;
        """), "the test would change"),
    "index overflows on purpose": Trap("ivdep", opencl("""
        for (uint i = 0; i < n; i++) out[(i << 31) >> 31] = out[(i + 1 << 31) >> 31] * 3 + keys[i];
        """), "cannot be proven"),
    "unsigned offset may subtract": Trap("ivdep", opencl("""
        const uint back = keys[0] - 400;
        for (uint i = 400; i < 500; i++) out[i + 100 + back] = out[i] * 3;
        """), "cannot be proven"),
    "limit may be none": Trap("ivdep", opencl("""
        for (int i = 8; i != 7 - n; i++) { out[i + 7 - n + 100] = out[i + 108] + 1; if (i > 200) break; }
        """), "cannot be proven"),
    "element is left by a goto": Trap("private-variable", opencl("""
        out[0] = 0;
        for (int i = 0; i < n; i++) { out[0] += keys[i]; if (keys[i] > 90) goto done; }
        cells[0] = 1;
        done: cells[1] = 2;
        """), "`goto`"),
    "elements are members of an anonymous union": Trap("private-variable", opencl("""
        __global pair_t *pair = (__global pair_t *)out;
        for (int i = 0; i < n; i++) { pair->whole += keys[i]; pair->low ^= i; }
        """, "typedef struct { union { int whole; short low; }; int rest; } pair_t;"), "may be the same element"),
    "halves overlap": Trap("ivdep", opencl("""
        for (int i = 0; i < n; i++) cells[m + i] = cells[i] + 1;
        """), "cannot be proven"),
    "dependence is in code that is left out": Trap("ivdep", opencl("""
        for (int i = 0; i < n; i++) {
            cells[n + i] = cells[i] + 1;
        #ifdef SMOOTH
            cells[i + 1] += cells[i];
        #endif
        }
        """), "with `-D"),
    "work-items wait": Trap("single-task", item_of_opencl("""
        const int me = get_global_id(0);
        barrier(CLK_GLOBAL_MEM_FENCE);
        """), "wait for each other"),
    "work-items wait in a function": Trap("single-task", item_of_opencl("""
        const int me = get_global_id(0);
        meet();
        """, "void meet(void) { barrier(CLK_GLOBAL_MEM_FENCE); }"), "wait for each other"),
    "work-items wait in SYCL": Trap("single-task", each_item("sycl::nd_range<1>(4, 2)", "sycl::nd_item<1> item", """
        const int me = item.get_global_id(0);
        sycl::group_barrier(item.get_group());
        """), "wait for each other"),
    "work-items wait in code that is left out": Trap("single-task", item_of_opencl("""
        const int me = get_global_id(0);
        #ifdef STAGED
        barrier(CLK_GLOBAL_MEM_FENCE);
        #endif
        """), "with `-D"),
    "work-item returns a call": Trap("single-task", item_of_opencl("""
        const int me = get_global_id(0);
        if (me == 1) return mark(cells);
        """, "void mark(__global int *at) { *at = -1; }"), "returns"),
    "id is asked in a function": Trap("single-task", item_of_opencl("""
        const int me = who();
        """, "int who(void) { return get_global_id(0); }"), "outside the kernel's own body"),
    "item is handed on": Trap("single-task", each_item("sycl::range<1>(4)", "sycl::item<1> item", """
        const auto same = item;
        const int me = same[0];
        """), "`item`"),
    "launch has an offset": Trap("single-task", SYCL_HEADERS + """
void run(sycl::queue &q, const int *keys, int *out, int n) {
  q.submit([&](sycl::handler &h) {
    h.parallel_for<class Run>(sycl::range<1>(2), sycl::id<1>(1), [=](sycl::id<1> me) [[intel::kernel_args_restrict]] {
      int level = 0;
      for (int t = 0; t < n; t++) out[me * 100 + t] = level += keys[me * 100 + t];
    });
  });
}
""", "offset"),
    "pointer is changed under another name": Trap("pointer-argument", with_grid("""
        __global grid_t *same = grid;
        for (int i = 0; i < n; i++) { out[i] = grid->data[0]; same->data++; }
        """), "may change `grid->data`"),
    "pointer is changed by a function": Trap("pointer-argument", with_grid("""
        for (int i = 0; i < n; i++) { out[i] = grid->data[0]; advance(&grid->data); }
        """, "void advance(__global int *__global *at) { ++*at; }"), "may change `grid->data`"),
    "literal is too small for a float": Trap("float-literals", opencl("""
        for (int i = 0; i < n; i++) ys[i] = xs[i] * 1e-40 * xs[i + 1];
        """), "beyond the range"),
    "literal also serves doubles": Trap("float-literals", SYCL_HEADERS + """
template <class T> struct Scale {
  const T *xs; T *ys;
  void operator()() const { for (int i = 0; i < 64; i++) ys[i] = xs[i] * 0.1 + 0.3; }
};
void run(sycl::queue &q, const float *xs, float *ys, const double *us, double *vs) {
  q.single_task(Scale<float>{xs, ys});
  q.single_task(Scale<double>{us, vs});
}
""", "also instantiated for `double`"),
    "instantiations have other work-groups": Trap("simd-width", SYCL_HEADERS + """
template <int Group> class Square;
template <int Group> void square(sycl::queue &q, const float *xs, float *ys) {
  q.parallel_for<Square<Group>>(sycl::nd_range<1>(32768, 2 * Group), [=](sycl::nd_item<1> item) {
    ys[item.get_global_id(0)] = xs[item.get_global_id(0)] * Group;
  }).wait();
}
void run(sycl::queue &q, const float *xs, float *ys) { square<16>(q, xs, ys); square<32>(q, xs, ys + 32768); }
""", "instantiat"),
}

REWRITTEN = {
    "sum is a macro's argument": Trap("partial-sums", product("""
        for (int i = 0; i < n; i++) SCALE(p, xs[i]);
        """, "#define SCALE(a, x) a = a * (x)"), "SCALE(p_parts[0], xs[i]);"),
    "maximum is a macro": Trap("partial-sums", opencl("""
        double top = 0;
        for (int i = 0; i < n; i++) top = MAX(xs[i], top);
        ys[0] = top;
        """, "#define MAX(a, b) ((a) > (b) ? (a) : (b))"), "top_parts[0] = MAX(xs[i], top_parts[0]);"),
    "bounds are mirrored and count down": Trap("interchange", opencl("""
        for (int x = 127; 0 <= x; x--)
            for (int y = 0; y != 64; y += 2) out[AT(y, x)] = keys[AT(y, x)] + x;
        """, "#define AT(y, x) ((y) * 128 + (x))"), "for (int y = 0; y != 64; y += 2)\n        for (int x = 127;"),
    "inner bound may divide by zero": Trap("interchange", opencl("""
        if (m != 1)
            for (int x = 0; x < n; x++)
                for (int y = 0; y < 4096 / n; y++)
                    out[y * n + x] = keys[y * n + x] + x;
        else out[0] = 1;
        """), "        if (0 < n) {\n            for (int y = 0; y < 4096 / n; y++)\n"),
    "bound and buffer are reached indirectly": Trap("interchange", opencl("""
        struct { __global int *to; } view = {out};
        for (int x = 0; x < min(n, 128); x++)
            for (int y = 0; y < rows(n); y++) view.to[y * 128 + x] = keys[y * 128 + x];
        """, "int rows(int n) { return 400 / (n + 1); }"), "if (0 < min(n, 128)) {"),
    "inner bound may wrap": Trap("interchange", opencl("""
        const ulong size = n;
        for (ulong x = 0; x < size; x++) for (ulong y = 0; y < size - 1; y++) out[y * size + x] = keys[y * size + x];
        """), "if ((ulong)0 < size) {"),
    "temporaries are declared above": Trap("interchange", opencl("""
        int x, y, at;
        for (x = 0; x < 128; x++)
            for (y = 0; y < m; y++) { at = y * 128 + x; out[at] = keys[at]; }
        for (x = 0; x < n; x++) cells[x] = x;
        """), "for (y = 0; y < m; y++)\n        for (x = 0;"),
    "declarations stand between the loops": Trap("interchange", opencl("""
        for (int x = 0; x < 128; x++) {
            const int bias = cells[x], twice = 2 * bias;
            #pragma unroll 2
            for (int y = 0; y < m; y++)
                out[y * 128 + x] = keys[y * 128 + x] + twice;
        }
        """), "x++) {\n            const int bias = cells[x], twice = 2 * bias;\n            out["),
    "flags and a narrow maximum are gathered": Trap("interchange", opencl("""
        uchar top = 0;
        int seen = 0;
        for (int x = 0; x < 128; x++)
            for (int y = 0; y < m; y++) { const uchar v = keys[y * 128 + x]; seen |= v; if (v > top) top = v; }
        out[0] = top, out[1] = seen;
        """), "y++)\n        for (int x"),
    "subscripts are a quotient and a remainder": Trap("ivdep", opencl("""
        int table[32][8];
        for (int s = 0; s < 256; s++) table[s >> 3][s & 7] = keys[s];
        for (int s = 0; s < n; s++) table[s / (m % 5 + 4)][s % (m % 5 + 4)] *= keys[s + 256];
        out[0] = table[n & 31][m & 7];
        """), "#pragma ivdep\n    for (int s = 0; s < n"),
    "odd elements are made from even ones": Trap("ivdep", opencl("""
        for (int i = 1; i < n; i++) if (i % 2 == 1) cells[i] = cells[i - 1] + cells[i + 1];
        """), "#pragma ivdep\n"),
    "another buffer is volatile and may be null": Trap("ivdep", opencl("""
        volatile __global const int *port = keys;
        for (int i = 0; i < n; i++) cells[n + i] = cells[i] + (port ? port[i] : 0);
        """), "#pragma ivdep\n"),
    "columns have no fixed length": Trap("ivdep", opencl("""
        for (int x = 0; x < n; x++)
            for (int y = 1; y < m; y++) cells[y * n + x] += cells[(y - 1) * n + x];
        """), "#pragma ivdep\n    for (int x"),
    "small table is updated beside it": Trap("ivdep", opencl("""
        int seen[4] = {0};
        for (int i = 0; i < n; i++) { cells[n + i] = cells[i] + 1; seen[keys[i] & 3]++; }
        out[0] = seen[m & 3];
        """), "#pragma ivdep array(cells)"),
    "limit lies just below its float": Trap("float-literals", opencl("""
        for (int i = 0; i < n; i++) out[i] = (i & 1 ? 0.1f : xs[i]) > 0.1;
        """), ">= 0.1f"),
    "names are taken": Trap("partial-sums", product("""
        const float k = 0.5f, p_parts = 0.25f;
        for (int i = 0; i < n; i++) p *= xs[i] * k + p_parts + s;
        """, "#define s 0.25f"), "p_parts2[t] = p_parts2[t - 1];"),
    "loop is a branch with no braces": Trap("partial-sums", product("""
        if (m > 7) for (int i = 0; i < n; i++) p *= xs[i]; else p = 5.0f;
        """), "            p_parts[0] *= xs[i];\n        }\n"),
    "several results share their loops": Trap("partial-sums", opencl("""
        double low = xs[0], high = xs[0], sum = 0;
        for (int i = 1; i < n; i++) { const double x = xs[i]; low = fmin(low, x); if (x > high) high = x; sum += x; }
        ys[0] = low, ys[1] = high, ys[2] = sum;
        """), "{\n        low_parts[k] = low;\n        high_parts[k] = high;\n        sum_parts[k] = 0.0;\n    }"),
    "sums are an array and a vector": Trap("partial-sums", opencl("""
        double moment[3] = {1, 2, 3};
        double2 pair = 1;
        for (int i = 0; i < n; i++) {
            #pragma unroll
            for (int p = 0; p < 3; p++) moment[p] += xs[i + p];
            pair.y -= xs[i];
        }
        ys[0] = moment[0], ys[1] = moment[1], ys[2] = moment[2], ys[3] = pair.x, ys[4] = pair.y;
        """), "pair_parts[0].y -= xs[i];"),
    "functor is a template": Trap("unrolled-terms", SYCL_HEADERS + """
template <class T, int kLanes> struct Dot {
  const T *xs; T *ys; int n;
  [[intel::kernel_args_restrict]] void operator()() const {
    T runningTotal{1};
#pragma unroll kLanes
    for (int i = 0; i < n; i++) runningTotal += xs[i] * xs[i + 1];
    *ys = runningTotal;
  }
};
void run(sycl::queue &q, const double *xs, double *ys, int n) { q.single_task(Dot<double, 4>{xs, ys, n}); }
""", "T runningTotalBlock = 0;"),
    "accessor has two dimensions": Trap("private-variable", SYCL_HEADERS + """
void run(sycl::queue &q, const int *keys, int *out, int n) {
  sycl::buffer<int, 2> table(out, sycl::range<2>(8, 8));
  q.submit([&](sycl::handler &h) {
    sycl::accessor cell(table, h, sycl::read_write);
    h.single_task<class Run>([=]() [[intel::kernel_args_restrict]] {
      for (int y = 0; y < 8; y++)
        for (int t = 0; t < n; t++) cell[y][3] = cell[y][3] * 3 + keys[y + t];
    });
  });
}
""", "int cell_value = cell[y][3];"),
    "untrue ivdep shares its brackets": Trap("correct-ivdep", sycl("""
        [[intel::ivdep(cells), intel::speculated_iterations(0)]] for (int i = 8; i < n; i++) cells[i] += cells[i - 8];
        [[intel::speculated_iterations(0), intel::ivdep]] for (int i = 2; i < n; i++) out[i] += out[i - 1] ^ out[i - 2];
        """), "speculated_iterations(0)"),
    "loop is a case": Trap("partial-sums", product("""
        switch (m & 1) {
        case 1:
            for (int i = 0; i < n; i++) p *= xs[i];
            break;
        default: p = 2.0f;
        }
        """), "case 1: {"),
    "loop has a label": Trap("partial-sums", product("""
        scaling: for (int i = 0; i < n; i++) p *= xs[i];
        """), "scaling: for"),
    "loop has a label above it": Trap("partial-sums", product("""
        scaling:
        for (int i = 0; i < n; i++) p *= xs[i];
        """), "scaling:\n    for"),
    "loop skips and breaks": Trap("partial-sums", product("""
        int i = 0;
        do { if (keys[i] == 1) continue; p *= xs[i]; if (keys[i] > 250) break; } while (++i < n);
        """), "p_parts[0] *= xs[i];"),
    "loop follows code in a comment": Trap("partial-sums", product("""
        /* was:

        // p = xs[0];
        */
        for (int i = 0; i < n; i++) p *= xs[i];
        """), "    /* was:\n\n    // p = xs[0];\n    */\n"),
    "loop's pragma is a macro": Trap("partial-sums", product("""
        NO_UNROLL
        for (int i = 0; i < n; i++) p *= xs[i];
        """, '#define NO_UNROLL _Pragma("unroll 1")'), "NO_UNROLL\n    for"),
    "loop's pragma is a macro that is empty here": Trap("partial-sums", product("""
        NO_UNROLL
        for (int i = 0; i < n; i++) p *= xs[i];
        """, "#define NO_UNROLL"), "NO_UNROLL\n    for"),
    "body starts with a pragma of its own": Trap("partial-sums", sycl("""
        float p = 1.0f;
        for (int i = 0; i < n; i++) {
          #pragma clang fp contract(off)
          p *= xs[i] * 0.5f + 0.6f;
        }
        ys[0] = p;
        """), "{\n      #pragma clang fp contract(off)"),
    "block starts with a pragma of its own": Trap("partial-sums", sycl("""
        float p = 1.0f;
        {
          #pragma clang fp contract(off)
          for (int i = 0; i < n; i++) p *= xs[i] * 0.5f + 0.6f;
        }
        ys[0] = p;
        """), "{\n      #pragma clang fp contract(off)"),
    "body declares the counter's name": Trap("unrolled-terms", opencl("""
        float sum = 0.0f;
        #pragma unroll 4
        for (int i = 0; i < 64; i++) { sum += xs[i]; const int i = 3; out[i] = n; }
        ys[0] = sum;
        """), "i_block += 4"),
    "string is continued": Trap("single-task", item_of_opencl("""
        const int me = get_global_id(0);
        if (me < 0) printf("one \\
        two");
        """), 'one \\\n    two'),
    "element is set by a case": Trap("private-variable", opencl("""
        switch (m & 1) {
        case 1:
            out[0] = 5;
            for (int i = 0; i < n; i++) out[0] = out[0] * 3 + keys[i];
            break;
        default: out[1] = 2;
        }
        """), "out[0] = 5;"),
    "work-item changes an argument": Trap("single-task", item_of_opencl("""
        const int me = get_global_id(0);
        keys += me;
        """), "__global const int *keys = keys_start;"),
    "work-item returns from a case": Trap("single-task", item_of_opencl("""
        const int me = get_global_id(0);
        switch (me) { case 1: return; default: cells[me] = 1; }
        """), "case 1: continue;"),
    "group size is a product": Trap("single-task", item_of_opencl("""
        const int me = get_group_id(0) * get_local_size(0) + get_local_id(0);
        """, "#define GROUP 2 * 2\n__attribute__((reqd_work_group_size(GROUP, 1, 1)))"), "global_size / (GROUP)"),
    "group size is a product in SYCL": Trap("single-task", each_item("sycl::nd_range<1>(4, GROUP)", "sycl::nd_item<1> item", """
        const int me = item.get_group(0) * item.get_local_range(0) + item.get_local_id(0);
        """, "#define GROUP 1 * 2"), "const size_t local_size = GROUP;"),
    "id is copied": Trap("single-task", each_item("sycl::range<1>(4)", "const sycl::id<1> &at", """
        const auto same = at;
        const int me = same[0];
        """), "const sycl::id<1> at(global_id);"),
    "id has two dimensions": Trap("single-task", each_item("sycl::range<2>(2, 3)", "sycl::id<2> at", """
        const int me = 3 * at[0] + at.get(1);
        """), "sycl::id<2> at(global_id_y, global_id_x);"),
    "id is taken whole": Trap("single-task", each_item("sycl::range<1>(4)", "auto item", """
        const auto at = item.get_id();
        const int me = at[0] + item.get_range().size();
        cells[item] = item + 1;
        """), "const auto at = sycl::id<1>(global_id);"),
    "id is linear": Trap("single-task", each_item("sycl::nd_range<2>({2, 6}, {1, 3})", "sycl::nd_item<2> item", """
        const int me = item.get_global_linear_id();
        cells[me] = 100 * item.get_group_linear_id() + item.get_local_linear_id() + item.get_global_range().size();
        """), "me = (global_id_y * 6 + global_id_x);"),
    "block is on one line": Trap("unrolled-terms", product("""
        #pragma unroll 4
        for (int i = 0; i < n; i++) { p *= xs[i]; out[i] = i; }
        """), "            if (i < n) {\n                p_block *= xs[i];\n                out[i] = i;\n            }\n"),
    "id is an int": Trap("single-task", each_item("sycl::range<1>(3)", "int me", """
        if (me - 1 < 0) return;
        """), "int me = global_id;"),
    "range has a side effect": Trap("single-task", each_item("sycl::range<1>(few++)", "sycl::item<1> item", """
        const int me = item.get_id(0) + item.get_range(0) - 2;
        """, host="  int few = 2;\n"), "const size_t global_size = few++;"),
    "pointer is a typedef": Trap("restrict", """
typedef __global int *ints_t;
__kernel void run(ints_t keys, ints_t const out, int n) { for (int i = 0; i < n; i++) out[i] = keys[i]; }
""", "(ints_t restrict keys, ints_t const restrict out,"),
    "factor is a macro with a default": Trap("unroll-factor", opencl("""
        #pragma unroll LANES
        for (int i = 0; i < 60000; i++) out[i] = ~keys[i];
        """, "#ifndef LANES\n#define LANES 7\n#endif"), "#pragma unroll LANES"),
    "factor is a macro with another use": Trap("unroll-factor", opencl("""
        #pragma unroll LANES
        for (int i = 0; i < 60000; i++) out[i] = keys[i] + LANES;
        """, "#define LANES 7"), "#define LANES 7"),
    "literal is a macro with another use": Trap("float-literals", opencl("""
        for (int i = 0; i < n; i++) ys[i] = xs[i] * THIRD + 1e-3 * xs[i + 1];
        out[0] = sizeof(THIRD);
        """, "#define THIRD 0.333"), "xs[i] * (float)THIRD + 1e-3f"),
    "group size has a name": Trap("simd-width", sycl("""
        ys[item.get_global_id(0)] = 2 * xs[item.get_global_id(0)];
        """, "constexpr int kGroup = 32;", "parallel_for<class Run>(sycl::nd_range<1>(32768, kGroup), [=](sycl::nd_item<1> item)"),
        "reqd_work_group_size(kGroup)"),
}
# fmt: on
