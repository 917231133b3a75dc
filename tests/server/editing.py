"""Two designs that share a header, and random edits to them: some break the text, some change figures."""

HEADER = """\
#define WIDTH 4
typedef double real;
typedef struct { real gain; int step; } Setup;
real blend(real x, real y) { return x * 0.5f + y; }
"""
DESIGN = """\
#include "shared.h"
channel real items __attribute__((depth(8)));
kernel void producer(global const real *a, global real *copy, Setup setup, int count) {
    #pragma unroll WIDTH
    for (int i = 0; i < 4096; i++)
        copy[i] = a[i * setup.step];
    for (int i = 0; i < 4096; i++)
        write_channel_intel(items, a[i]);
}
kernel void consumer(global real *restrict out) {
    real sum = 0;
    for (int i = 0; i < 4096; i++)
        sum = blend(sum, read_channel_intel(items));
    *out = sum;
}
"""
SYCL = """\
#include <sycl/sycl.hpp>
#include "shared.h"
template <int N> class Sum;
template <int N> void run(sycl::queue &q, real *a, real *out, int count = 9) {
    q.single_task<Sum<N>>([=]() {
        real sum = 0;
        #pragma unroll WIDTH
        for (int i = 0; i < 4096 * N; i++)
            sum = blend(sum, a[i]);
        *out = sum;
    });
}
int main() {
    sycl::queue q;
    constexpr int size = 4;
    run<size>(q, sycl::malloc_device<real>(4096 * 4, q), sycl::malloc_device<real>(1, q));
}
"""
SWAPS = [
    ("double", "int"),
    ("WIDTH 4", "WIDTH 2"),
    ("4096", "1000"),
    ("< 4096", "< count"),
    ("kernel void", "// loopsight: count=77\nkernel void"),
    ("x * 0.5f", "x / y"),
    ("depth(8)", "depth(600)"),
    ("*a,", "*restrict a,"),
    ("int step", "char step"),
    ("i++)", "i += 2)"),
    ("size = 4", "size = 3"),
    ("write_channel_intel", "write_channel_altera"),
    ("sum = 0;", "sum = 0; // loopsight: ignore-file[data-dependency]"),
]
LAUNCHES = """\
#include <sycl/sycl.hpp>
using namespace sycl;
void run(queue &q, float *a, float *out, buffer<double> &sums) {
    const int n = 4096, m = 4096;
    q.single_task<class First>([=]() {
        for (int i = 0; i < n; i++)
            out[i] = a[16 * i] * 0.1;
    });
    int pause = 1;
    q.submit([&](handler &h) {
        accessor total{sums, h};
        h.single_task<class Second>([=]() {
            double sum = 0;
            for (int i = 0; i < n; i++)
                sum += a[i * n] * pause;
            total[0] = sum;
        });
    }).wait();
}
"""
LAUNCH_SWAPS = [
    ("a[16 * i]", "a[16 * i + 1] + a[i]"),
    ("a[i * n]", "a[i * m]"),
    ("n = 4096", "n = 1024"),
    ("pause = 1;", "pause = 3;"),
    ("    int pause", "    q.wait();\n    int pause"),
    ("* 0.1;", f"* 0.1{' + 1' * 70};"),
    ("double sum", "float  sum"),
    ("class Second", "class Latter"),
    ("});\n    ", "})\n    "),
]
TEMPLATES = """\
#include <sycl/sycl.hpp>
#include <sycl/ext/intel/ac_types/ac_fixed.hpp>
constexpr int lanes() { return 2; }
template <class T, class Tag> struct Pair {
    T first, second;
    T &get(int at) { if (at) return second; return first; }
    T one() { return T(Tag(1.25)); }
};
const float table[2] = {1, 2};
template <class T> T square(T x) { return x * x; }
template <class T, int N> T norm(T a, T b) {
    T sum = a;
    #pragma unroll lanes()
    for (int i = 0; i < N - 1; i++)
        sum += square(b) / a;
    return sum;
}
float counted(int at) { return table[at & 1]; }
template <class T> float own(T given) { return given.value * T::gain(); }
int main() {
    using Number = ac_fixed<16, 4, true>;
    using Tag = ac_fixed<16, 5, true>;
    constexpr int size = 8;
    struct Local { float value; static float gain() { return 3; } };
    sycl::queue q;
    float *out = sycl::malloc_device<float>(4096, q);
    q.single_task<class K>([=]() {
        Pair<float, Tag> pair{1, 2};
        Number x = 1;
        for (int i = 0; i < 4096; i++) {
            x = norm<Number, size>(x, i);
            pair.get(i & 1) += pair.one() * counted(i) + own(Local{out[i]});
        }
        *out = pair.first + x.to_double();
    });
}
"""
TEMPLATE_SWAPS = [
    ("<16, 4,", "<16, 9,"),
    ("<16, 5,", "<16, 15,"),
    ("size = 8", "size = 5"),
    ("return 2;", "return 4;"),
    ("x * x;", "x * x + x;"),
    ("T first, second;", "T second, first;"),
    ("{1, 2};\ntemplate", "{1, 7};\ntemplate"),
    ("float value;", "double value;"),
    ("return 3;", "return 1;"),
    ("    sycl::queue q;", "    int unused;\n    sycl::queue q;"),
    ("i < 4096", "i < 1000"),
    ("float counted", "float square(float x, int) { return x; }\nfloat counted"),
]
PIPELINE = """\
#include <sycl/sycl.hpp>
using namespace sycl;
namespace slow { float step(float x) { return x / 3; } }
namespace fast { float step(float x) { return x + 1; } }
float inner(float x) { return x * x; }
float outer(float x) { return inner(x) + 2; }
template <class In, int N> struct Sink {
    float *out;
    int rounds;
    void operator()() const {
        for (int i = 0; i < N * rounds; i++) out[i] = outer(In::read());
    }
};
int main() {
    using namespace slow;
    using Item = float;
    using Between = ext::intel::experimental::pipe<class BetweenId, Item, 4>;
    using Extra = ext::intel::experimental::pipe<class ExtraId, int, 2>;
    constexpr int width = 8;
    queue q;
    int rows = 100, gain = 1;
    float *out = malloc_device<float>(4096, q);
    buffer<float, 2> grid(range<2>(rows, width));
    q.submit([&](handler &h) {
        accessor in(grid, h, read_only);
        h.single_task<class Source>([=]() {
            for (int y = 0; y < rows; y++)
                for (int x = 0; x < width; x++) Between::write(step(in[y][x]) * gain);
            Extra::write(1);
        });
    });
    q.single_task(Sink<Between, 8>{out, rows});
    q.parallel_for<class Last>(range<1>(64), [=](auto at) { out[at] = 0; });
}
"""
PIPELINE_SWAPS = [
    ("rows = 100", "rows = 999"),
    ("int rows", "long rows"),
    ("width = 8", "width = 2"),
    ("using namespace slow", "using namespace fast"),
    ("Item = float", "Item = short"),
    ("Item, 4>", "Item, 9>"),
    ("return x * x;", "return x * x * x;"),
    ("return x / 3;", "return x - 3;"),
    ("Between, 8>", "Between, 3>"),
    ("read_only", "read_write"),
    ("out[at] = 0;", "out[at] = Extra::read();"),
    ("range<1>(64)", "range<1>(32)"),
    ("    queue q;", "    int unused;\n    queue q;"),
]
NEIGHBOURS = """\
#define STRIDE 16
#define ALIKE 16
#define GAIN 0.1
kernel void first(global const float *restrict a, global float *restrict b, int n) {
    int x = n;
    #pragma unroll 1
    for (int i = 0; i < 1048576; i++) {
        x = x + n;
        b[i] = a[i] + x;
    }
}
kernel void second(global const float *a, global float *b, int n) {
    for (int i = 0; i < 1048576; i++)
        b[i] = a[STRIDE * i] * GAIN + n / (i + 1);
}
kernel void third(global const float *restrict a, global float *restrict b) {
    local float tile[64];
    int i = get_local_id(0);
    tile[i] = a[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    b[get_global_id(0)] = tile[63 - i] * tile[i];
}
"""
NEIGHBOURLY_SWAPS = [
    ("unroll 1\n", "unroll 2048\n"),
    ("x = x + n;", "x = (((x + n) ^ i) + (x >> 3) ^ n) + (x >> 1) - (x & i);"),
    ("a[i] + x;", "pow((double)a[i], x);"),
    ("int x = n;", "int x = unknown(n);"),
    ("int x =", "int  x ="),
    ("void first", "void\nfirst"),
    ("#define GAIN", "\n#define GAIN"),
    ("a[STRIDE", "a[ALIKE"),
    ("kernel void third", "// loopsight: local_size=128\nkernel void third"),
    ("kernel void second", "// loopsight: local_size=256 n=5\nkernel void second"),
    ("STRIDE 16\n", "STRIDE 16 // loopsight: limit of n\n"),
]


def edited(text, original, chance):
    lines = text.splitlines(keepends=True) or [""]
    at, line = chance.randrange(len(text) + 1), chance.randrange(len(lines))
    match chance.randrange(10):
        case 0:
            return text[:at] + text[at + 1 :]
        case 1:
            return text[:at] + chance.choice("{}();*x1 \n/") + text[at:]
        case 2:
            return "".join([*lines[:line], chance.choice(["\n", "// é\n", lines[line]]), *lines[line:]])
        case 3 | 4:
            return original
    old, new = chance.choice([swap for swap in SWAPS if swap[0] in original])
    return text.replace(new, old, 1) if new in text else text.replace(old, new, 1)
