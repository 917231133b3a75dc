"""Spare a short inner loop the cycles that each start loses.

A loop with a small constant count is unrolled. Another gets speculation turned off, and a constant upper
bound if one can be proven.

```diff
 __kernel void expand(__global const uchar *restrict times, __global int *restrict out, int n)
 {
     for (int i = 0; i < n; i++) {
         const int count = times[i] & 3;
-        for (int j = 0; j < count; j++)
+        #pragma speculated_iterations 0
+        for (int j = 0; j < count && j < 3; j++)
             out[i * 3 + j] = i;
     }
 }
```

```diff
 void pairs(sycl::queue &q, const int *in, int *out, int n) {
   q.single_task<class Pairs>([=]() [[intel::kernel_args_restrict]] {
     for (int i = 0; i < n; i++) {
+      #pragma unroll
       for (int j = 0; j < 2; j++) out[2 * i + j] = in[2 * i + j] + j;
     }
   });
 }
```
"""

from collections.abc import Iterator

from loopsight.fixes.draft import Draft
from loopsight.fixes.editing import directives
from loopsight.fixes.editing.patch import Patch
from loopsight.fixes.site import Site
from loopsight.ir import expressions as ir
from loopsight.ir.statements import Loop
from loopsight.ir.walk import walk
from loopsight.rules.thresholds import SHORT_LOOP

CODES = ("short-inner-loop",)
_LARGEST_BOUND = 1 << 16


def propose(site: Site) -> Iterator[Draft]:
    loop, trips = site.loop.source, site.code.trips(site.loop.source)
    inside = walk(loop.body, into_calls=True)
    if (
        trips
        and trips <= SHORT_LOOP
        and not any(isinstance(n, Loop | ir.ChannelRead | ir.ChannelWrite) for n in inside)
    ):
        patch = Patch(site)
        directives.set_unroll(patch, loop, trips, full=True)
        yield Draft("Unroll fully", patch.edits(), basis="hardware")
    patch, steps = Patch(site), []
    if site.loop.speculated and site.analysis.estimate.target.compiler.sets_speculation:
        directives.set_on_loop(patch, loop, "speculated_iterations", 0)
        steps.append("turn speculation off")
    bound = _add_bound(patch, loop) if site.loop.start_cycles else None
    if bound is not None:
        steps.append(f"bound the loop by {bound}")
    if steps:
        yield Draft(" and ".join(steps).capitalize(), patch.edits(), basis="values" if bound else "hardware")


def _add_bound(patch: Patch, loop: Loop) -> int | None:
    site = patch.site
    count = site.code.counted(loop)
    if not (count and loop.condition and count.comparison in ("lt", "le")):
        return None
    (least, most), counter = site.code.range_of(count.bound), count.counter.name
    starts_in_range = count.first is not None and site.code.range_of(count.first)[0] >= 0
    if not (starts_in_range and least >= 0 and 0 < most < _LARGEST_BOUND):
        return None
    place = site.place(loop.condition.span)
    patch.splice(
        place.path, place.end, place.end, f" && {counter} {'<=' if count.is_inclusive else '<'} {most}"
    )
    return most
