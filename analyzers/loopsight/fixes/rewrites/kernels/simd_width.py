"""Choose a SIMD width, and the work-group size that it needs.

The width is the smallest that comes within 3% of the best time, and divides the work-group. A kernel with no
required size gets the one that it is launched with. If its result cannot depend on the size, it gets 64, or
less where that does not divide the global size.

```diff
+__attribute__((reqd_work_group_size(64, 1, 1)))
+__attribute__((num_simd_work_items(8)))
 __kernel void blend(__global const float *restrict a, __global const float *restrict b,
                     __global float *restrict out)
 {
     const size_t i = get_global_id(0);
     out[i] = 0.5f * (a[i] + b[i]);
 }
```

```diff
 void square(sycl::queue &q, const float *in, float *out) {
-  q.parallel_for<class Square>(sycl::nd_range<1>(32768, 32), [=](sycl::nd_item<1> item) {
+  q.parallel_for<class Square>(sycl::nd_range<1>(32768, 32), [=](sycl::nd_item<1> item)
+      [[sycl::reqd_work_group_size(32)]]
+      [[intel::num_simd_work_items(8)]] {
     const size_t i = item.get_global_id(0);
     out[i] = in[i] * in[i];
   });
 }
```
"""

from collections.abc import Iterator
from dataclasses import replace

from loopsight.fixes.draft import Draft
from loopsight.fixes.site import Site
from loopsight.fixes.tuning.apply import draft_of
from loopsight.fixes.tuning.knobs import simd_widths
from loopsight.fixes.tuning.points import Choice, Evaluator, by_merit
from loopsight.ir.declarations import Directive
from loopsight.timing.results import MemoryBound

CODES = ("invalid-attribute", "bandwidth-bound")
ON = "kernel"


def propose(site: Site) -> Iterator[Draft]:
    is_invalid = isinstance(site.subject, Directive)
    if isinstance(site.subject, Directive) and site.subject.name != "num_simd_work_items":
        return
    if site.kernel.kind != "ndrange" or (isinstance(site.subject, MemoryBound) and site.estimate.simd == 1):
        return
    evaluator = Evaluator(site.analysis, site.estimate, site.checkpoint)
    widths = {
        evaluator.point(Choice(simd=width)).label: width
        for width in simd_widths(site.analysis, site.estimate)
    }
    for point in by_merit(each for each in evaluator.points.values() if each.label in widths)[:2]:
        width = widths[point.label]
        if is_invalid or width != site.estimate.simd:
            draft = draft_of(site, Choice(simd=width), f"Use SIMD {width}")
            yield replace(draft, mends="the compiler accepts it" if is_invalid else None)
