"""Kernels as a beginner writes them, and every version that the recipes of `optimize` make of them.

The execution harness passes sizes up to 100, other ones to each further integer argument, and integers below
256.
"""

from contextlib import suppress
from dataclasses import dataclass

from fixing import analysed
from loopsight.fixes.draft import Refuse
from loopsight.fixes.optimizing.recipes import CHEAPER_FUNCTIONS, Cook
from loopsight.fixes.optimizing.version import Bench, Version
from loopsight.ir.queries import is_integer

LARGEST = 100
COVERS = "// loopsight: global_size=112,112\n"


@dataclass(frozen=True)
class Naive:
    source: str
    step: str
    """Words of a step that some recipe must take."""


def opencl(signature, body, step, before=""):
    return Naive(f"{before}__kernel void k({signature})\n{{{body}}}\n", step)


def sycl(signature, launch, step, before=""):
    return Naive(f"{before}void run(sycl::queue &q, {signature}) {{{launch}}}\n", step)


FLOATS = "__global const float *in, __global float *out"
INTS = "__global const int *in, __global int *out"
KERNELS = {
    "filter": opencl(
        f"{FLOATS}, __global const float *h, int n",
        """
    for (int i = 0; i < n; i++) {
        out[i] = 0.0f;
        for (int k = 0; k < TAPS; k++)
            if (i - k >= 0)
                out[i] += h[k] * in[i - k];
    }
""",
        "from a shift register",
        "#define TAPS 11\n",
    ),
    "clamped-image": opencl(
        f"{FLOATS}, int w, int h",
        """
    const int x = get_global_id(0), y = get_global_id(1);
    if (x >= w || y >= h)
        return;
    float sum = 0.0f;
    for (int dy = -R; dy <= R; dy++)
        for (int dx = -1; dx <= R; dx++)
            sum += at(in, x + dx, y + dy, w, h) * (3 * dy + dx + 9);
    out[y * w + x] = sum;
""",
        "from line buffers",
        COVERS
        + """#define R 2
float at(__global const float *image, int x, int y, int w, int h)
{
    if (x < 0) x = 0;
    if (x >= w) x = w - 1;
    return image[clamp(y, 0, h - 1) * w + x];
}
""",
    ),
    "border-of-zeros": opencl(
        f"{INTS}, uint w, uint h",
        """
    size_t x = get_global_id(0);
    size_t y = get_global_id(1);
    if (x < w && y < h) {
        if (x == 0 || y == 0 || x == w - 1 || y == h - 1) {
            out[y * w + x] = 0;
            return;
        }
        out[y * w + x] = MAX(P(x - 1, y - 1), P(x + 1, y)) - 2 * P(x, y + 1);
    }
""",
        "Store `out` once",
        COVERS + "#define P(x, y) in[(y) * w + (x)]\n#define MAX(a, b) ((a) > (b) ? (a) : (b))\n",
    ),
    "volume-with-chosen-indices": opencl(
        f"{INTS}, int nx, int ny, int nz",
        """
    int x, y, z, c;
    for (z = 0; z < nz; z++)
        for (y = 0; y < ny; y++)
            for (x = 0; x < nx; x++) {
                c = x + y * nx + z * nx * ny;
                int west = x == 0 ? c : c - 1;
                int south = y == ny - 1 ? c : c + nx;
                int below = z == 0 ? c : c - nx * ny;
                int top = z == nz - 1 ? c : c + nx * ny;
                out[c] += in[c] + 2 * in[west] + 3 * in[south] + 5 * in[below] + 7 * in[top];
            }
""",
        "line and plane buffers",
    ),
    "two-inputs-inside": opencl(
        f"{INTS}, __global const int *mask, int w, int h",
        """
    for (int y = 2; y < h - 1; y++) {
        const int row = y * (w + 3);
        for (int x = 1; x <= w; x++)
            out[row + x] = in[row + x - 1] - in[row + x + 2]
                + mask[row + x - 2 * (w + 3)] * mask[row + w + 3 + x];
    }
""",
        "`in` and `mask` from line buffers",
    ),
    "rows-in-place": opencl(
        f"{INTS}, int rows, int cols",
        """
    for (int r = 1; r < rows; r++)
        for (int c = 0; c < cols; c++) {
            int best = out[(r - 1) * cols + c];
            if (c > 0) best = min(best, out[(r - 1) * cols + c - 1]);
            if (c < cols - 1) best = min(best, out[(r - 1) * cols + c + 1]);
            out[r * cols + c] = in[r * cols + c] + best;
        }
""",
        "from a shift register",
    ),
    "product": opencl(
        f"{FLOATS}, __global const float *b, int m, int n, int p",
        """
    int col = get_global_id(0);
    int row = get_global_id(1);
    if (row < m && col < n) {
        out[row * n + col] *= 0.5f;
        for (int k = 0; k < p; k++)
            out[row * n + col] += in[row * p + k] * b[k * n + col];
    }
""",
        "Copy `b` on chip",
        COVERS,
    ),
    "nearest": opencl(
        f"{INTS}, __global const int *centres, int n, int m",
        """
    for (int p = 0; p < n; p++) {
        int best = INT_MAX, which = -1;
        const int own = in[p] + p;
        for (int c = 0; c < m; c++) {
            if (c == p) continue;
            int distance = 0;
            for (int d = 0; d < 3; d++)
                distance += abs(own - centres[3 * c + d]) / 64;
            if (distance < best) {
                best = distance;
                which = c;
            }
        }
        out[p] = which;
    }
""",
        "a block of `p`",
    ),
    "pull": opencl(
        "__global const float4 *in, __global float *out, float unit, int n",
        """
    int i = get_global_id(0);
    if (i >= n) return;
    float total = 0.0f;
    for (int j = 0; j < n; j++) {
        float d = in[j].x - in[i].y;
        float far = sqrt(d * d + 0.5f);
        total += in[j].w / (far * far) + pow(d, 2.0f) / unit;
    }
    out[i] = total;
""",
        "`rsqrt`",
    ),
    "table": opencl(
        f"{INTS}, __global const int *a, __global const int *b, int n, int m",
        """
    for (int i = 1; i <= n; i++)
        for (int j = 1; j <= m; j++) {
            const int at = i * (m + 1) + j;
            out[at] = max(out[at - m - 2] + (a[i - 1] == b[j - 1] ? in[at] : -9),
                          max(out[at - 1], out[at - m - 1]) - 40);
        }
""",
        "wavefront",
    ),
    "table-with-its-borders": opencl(
        f"{INTS}, int n, int m",
        """
    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++) {
            if (i == 0) out[j] = j;
            else if (j == 0) out[i * m] = i;
            else if (in[i - 1] == in[j + 99]) out[i * m + j] = out[(i - 1) * m + j - 1];
            else out[i * m + j] = 1 + min(out[(i - 1) * m + j], out[i * m + j - 1]);
        }
""",
        "wavefront",
    ),
    "bins": opencl(
        f"{INTS}, int w, int h",
        """
    int x = get_global_id(0), y = get_global_id(1);
    if (x < w && y < h && in[y * w + x] != 1)
        atomic_add(out + (in[y * w + x] & 63), 2);
""",
        "bins for each lane",
        COVERS,
    ),
    "lookup": opencl(
        "__global const uchar *in, __global int *out, __global const int *table, int n",
        """
    for (int i = 3; i <= n; i += 2)
        out[i] = table[in[i]] - table[in[i] / 2];
""",
        "Look `table` up",
    ),
    "running-total": opencl(
        f"{INTS}, int n", "\n    for (int i = 1; i < n; i++) out[i] = out[i - 1] + in[i];\n", "Carry `out`"
    ),
    "two-back": opencl(
        f"{INTS}, int n",
        "\n    for (int i = 0; i < n; i++)\n        out[i] = in[i] ^ (i >= 2 ? out[i - 2] / 2 : 5);\n",
        "Carry `out`",
    ),
    "statistics": opencl(
        f"{FLOATS}, uint n",
        """
    float low = in[0], high = 0.75f, sum = 1.0f;
    for (uint i = 0; i < n; ++i) {
        if (in[i] < low) low = in[i];
        high = fmax(high, in[i]);
        sum += in[i];
    }
    out[0] = low; out[1] = high; out[2] = sum;
""",
        "several iterations",
    ),
    "taps-at-run-time": opencl(
        f"{INTS}, int n, int m",
        """
    for (int i = 0; i < n; i++) {
        int sum = 0;
        for (int k = 0; k < m; k++)
            sum += in[i + k] * (k + 1);
        out[i] = sum;
    }
""",
        "up to a maximum",
    ),
    "tree": opencl(
        f"{INTS}, int n",
        """
    __local int sums[G], tops[G];
    const int l = get_local_id(0), i = get_group_id(0) * G + l;
    sums[l] = i < n ? in[i] : 0;
    if (i < n) tops[l] = in[i]; else tops[l] = -1;
    for (int s = G / 2; s > 0; s >>= 1) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l < s) {
            sums[l] += sums[l + s];
            if (tops[l + s] > tops[l]) tops[l] = tops[l + s];
        }
    }
    if (l == 0)
        out[get_group_id(0)] = sums[0] * tops[0];
""",
        "a plain loop for the reduction tree",
        "#define G 8\n__attribute__((reqd_work_group_size(G, 1, 1)))\n",
    ),
    "scan-in-a-group": opencl(
        f"{INTS}, int n",
        """
    __local int line[8];
    int l = get_local_id(0), g = get_global_id(0);
    const int own = g < n ? in[g] : 0;
    line[l] = own;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int s = 1; s < 8; s *= 2) {
        int before = l >= s ? line[l - s] : 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        line[l] += before;
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (g < n)
        out[g] = line[l] - own;
""",
        "split at its barriers",
        "__attribute__((reqd_work_group_size(8, 1, 1)))\n",
    ),
    "column-sums": opencl(
        f"{INTS}, int h, int w",
        """
    for (int y = 0; y < h; y++) for (int x = 0; x + 1 < w; x++)
        out[x + 1] += in[y * w + x] * y;
""",
        "that updates it again",
    ),
    "product-by-rows": opencl(
        f"{INTS}, __global const int *b, int m, int n, int p",
        """
    for (int i = 0; i < m; i++)
        for (int k = 0; k < p; k++)
            for (int j = 0; j < n; j++)
                out[i * n + j] += in[i * p + k] * b[k * n + j];
""",
        "Swap the loops",
    ),
    "knapsack": opencl(
        f"{INTS}, int n, int m",
        """
    for (int i = 1; i <= n; i++)
        for (int c = 0; c <= m; c++) {
            const int weight = in[i] & 7;
            int best = out[(i - 1) * (m + 1) + c];
            if (weight <= c)
                best = max(best, out[(i - 1) * (m + 1) + c - weight] + in[n + i]);
            out[i * (m + 1) + c] = best;
        }
""",
        "a copy of the row",
    ),
    "sycl-gathered-rows": sycl(
        "const int *in, int *out, int h, int w",
        """
  q.single_task<class Rows>([=]() {
    for (int y = 0; y < h; y++)
      for (int x = 0; x < w; x++) out[x] += in[y * w + in[x] % w];
  });
""",
        "a copy of the row",
    ),
    "copied-table": opencl(
        f"{INTS}, __global const int *weights, int n",
        """
    __local int table[16];
    const int i = get_global_id(0);
    event_t copied = async_work_group_copy(table, weights + get_group_id(0), 16, 0);
#ifdef NEGATED
    int sum = -in[i];
#else
    int sum = in[i];
#endif
    wait_group_events(1, &copied);
    int k = 0;
    do {
        sum += table[(k + i) & 15];
    } while (++k < 5);
    int j = 1;
    while (j < n) {
        sum ^= in[j];
        j += 2;
    }
    if (i < n)
        out[i] = sum;
""",
        "split at its barriers",
        "// loopsight: global_size=104\n__attribute__((reqd_work_group_size(8, 1, 1)))\n",
    ),
    "sycl-chosen-group": sycl(
        "const int *in, int *out, int n, int m",
        """
  const size_t members = m % 5 + 1, entries = m + 1;
  q.submit([&](sycl::handler &h) {
    sycl::local_accessor<int, 1> own(members, h);
    sycl::local_accessor<int, 1> table(sycl::range<1>(entries), h);
    h.parallel_for<class Chosen>(sycl::nd_range<1>((n + 1) * members, members), [=](sycl::nd_item<1> item) {
      sycl::device_event copied =
          item.async_work_group_copy(table.get_pointer(), sycl::global_ptr<int>((int *)in), entries);
      const int l = item.get_local_id(0), value = in[item.get_global_id(0)];
      own[l] = value;
      item.wait_for(copied);
      item.barrier();
      out[item.get_global_id(0)] = value * own[item.get_local_range(0) - 1 - l] + table[value % entries];
    });
  });
""",
        "split at its barriers",
    ),
    "sycl-image": sycl(
        "const int *in, int *out, int w, int h",
        """
  if (w == 0 || h == 0) return;  // The emulator refuses an empty range.
  q.parallel_for<class Image>(sycl::range<2>(h, w), [=](sycl::id<2> at) {
    const int y = at[0], x = at[1];
    const int north = y > 0 ? in[(y - 1) * w + x] : 0;
    out[y * w + x] = north + 3 * in[y * w + sycl::min(x + 1, w - 1)] - in[y * w + x];
  });
""",
        "from line buffers",
    ),
    "sycl-product": sycl(
        "const float *a, const float *b, float *c, int m, int n, int p",
        """
  q.single_task<class Product>([=]() {
    for (int i = 0; i < m; i++)
      for (int j = 0; j < n; j++) {
        c[i * n + j] = 0.0f;
        for (int k = 0; k < p; k++) c[i * n + j] += a[i * p + k] * b[k * n + j];
      }
  });
""",
        "Copy `b` on chip",
    ),
    "sycl-table": sycl(
        "const int *in, int *out, int n, int m",
        """
  q.single_task<class Table>([=]() {
    for (int i = 1; i < n; i++)
      for (int j = 1; j < m; j++)
        out[i * m + j] = in[i * m + j] + sycl::min(out[i * m + j - 1], out[(i - 1) * m + j]);
  });
""",
        "wavefront",
    ),
    "sycl-bins": sycl(
        "const int *in, int *out, const int *weights, int n",
        """
  if (n == 0) return;
  q.parallel_for<class Bins>(sycl::range<1>(n), [=](sycl::id<1> i) {
    sycl::atomic_ref<int, sycl::memory_order::relaxed, sycl::memory_scope::device>(out[in[i] & 31])
        .fetch_add(weights[(in[i] >> 5) & 7]);
  });
""",
        "bins for each lane",
    ),
    "sycl-tree": sycl(
        "const float *in, float *out, int n",
        """
  q.submit([&](sycl::handler &h) {
    sycl::local_accessor<float, 1> sums(sycl::range<1>(kGroup), h);
    h.parallel_for<class Tree>(sycl::nd_range<1>((n / kGroup + 1) * kGroup, kGroup),
                               [=](sycl::nd_item<1> item) {
      const int l = item.get_local_id(0), i = item.get_global_id(0);
      sums[l] = i < n ? in[i] : 0.0f;
      for (int s = kGroup / 2; s > 0; s /= 2) {
        sycl::group_barrier(item.get_group());
        if (l < s) sums[l] += sums[l + s];
      }
      if (l == 0) out[item.get_group(0)] = sums[0];
    });
  });
""",
        "a plain loop for the reduction tree",
        "constexpr int kGroup = 8;\n",
    ),
    "sycl-running-total": sycl(
        "const int *in, int *out, int n",
        """
  q.single_task<class Total>([=]() {
    for (int i = 1; i < n; i++) out[i] = out[i - 1] + in[i];
  });
""",
        "Carry `out`",
    ),
}


def start_of(source, **settings):
    """The source's one kernel, with every size stated as the largest that the harness passes."""
    (kernel,) = analysed(source).design.kernels
    sizes = {each.variable.name: LARGEST for each in kernel.parameters if is_integer(each.variable.type)}
    analysis = analysed(source, **{"params": tuple(sizes.items())} | settings)
    return Version(Bench(kernel.name, lambda: None, lambda: None), analysis)


def versions_of(source, cook=None, **settings):
    """As it is prepared, with cheaper functions, and after each recipe that applies."""
    cook = cook or Cook()
    if prepared := cook.prepared(start_of(source, **settings)):
        yield prepared
        if cheaper := cook.move(prepared, CHEAPER_FUNCTIONS):
            yield cheaper
        for _, version in cook.results(prepared):
            yield version


def with_other_factors(version):
    """Each factor at its least, and then at its second least, as the code must be right for all."""
    for place in (0, 1) if version.values else ():
        with suppress(Refuse):
            yield version.with_values(
                {each: each.values[min(place, len(each.values) - 1)] for each in version.values}
            )


def text_of(version):
    return version.texts[version.analysis.paths[0]]


def actions_of(version):
    return [each.step.action for each in version.history]
