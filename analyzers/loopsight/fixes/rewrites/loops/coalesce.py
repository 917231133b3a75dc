"""Merge a nest into one loop.

The merged loop does not drain between runs of the inner one, and needs less control logic.

```diff
 __kernel void spread(__global const int *restrict in, __global int *restrict out, int rows)
 {
+    #pragma loop_coalesce 2
     for (int y = 0; y < rows; y++) {
         #pragma unroll 1
         for (int x = 0; x < 6; x++)
             out[y * 6 + x] = in[y * 6 + x] + x;
     }
 }
```

```diff
 void shade(sycl::queue &q, int *out, int rows) {
   q.single_task<class Shade>([=]() {
+    [[intel::loop_coalesce(2)]]
     for (int y = 0; y < rows; y++) {
 #pragma unroll 1
       for (int x = 0; x < 5; x++) out[y * 5 + x] = x ^ y;
     }
   });
 }
```
"""

from collections.abc import Iterator

from loopsight.fixes.draft import Draft, Refuse
from loopsight.fixes.editing import directives
from loopsight.fixes.editing.patch import Patch
from loopsight.fixes.site import Site
from loopsight.ir.declarations import find_directive

CODES = ("serial-region", "loop-not-pipelined", "short-inner-loop")
ON = "loop"


def propose(site: Site) -> Iterator[Draft]:
    region = site.loop.region
    if region and site.finding and site.finding.code == "short-inner-loop":
        region = region.parent
    if not (region and (loop := region.source)) or site.kernel.kind != "single-task":
        return
    if find_directive(loop.directives, "loop_coalesce"):
        return
    nest = [region]
    while len(nest[-1].loops) == 1:
        nest += nest[-1].loops
    if len(nest) == 1 or site.loop.status == "coalesced":
        return
    if any(each.source and find_directive(each.source.directives, "ivdep") for each in nest):
        raise Refuse("an `ivdep` in the nest would not pass to the merged loop")
    for levels in range(len(nest), 1, -1):
        patch = Patch(site)
        directives.add_to_loop(patch, loop, directives.spelt(site, "loop_coalesce", levels))
        yield Draft(f"Coalesce {levels} loops", patch.edits(), basis="hardware")
