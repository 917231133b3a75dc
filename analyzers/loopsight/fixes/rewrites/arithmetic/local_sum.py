"""Give the inner loop a sum of its own.

While an inner loop and the loop around it both change a variable, only one outer iteration can be inside.
With a local sum that is merged afterwards, they overlap.

```diff
 __kernel void checksum(__global const uint *restrict word, __global uint *restrict result, int packets)
 {
     uint sum = 0;
     for (int p = 0; p < packets; p++) {
+        uint sum_local = 0;
         for (int w = 0; w < 48; w++)
-            sum += word[p * 48 + w];
+            sum_local += word[p * 48 + w];
+        sum += sum_local;
         sum ^= p;
         result[p] = sum;
     }
 }
```

```diff
 void volume(sycl::queue &q, const int *depth, int *result, int rows) {
   q.single_task<class Volume>([=]() [[intel::kernel_args_restrict]] {
     int sum = 0;
     for (int y = 0; y < rows; y++) {
-      for (int x = 0; x < 40; x++) sum += depth[y * 40 + x];
+      int sum_local = 0;
+      for (int x = 0; x < 40; x++) sum_local += depth[y * 40 + x];
+      sum += sum_local;
       sum -= y;
     }
     *result = sum;
   });
 }
```
"""

from collections.abc import Iterator

from loopsight.fixes.draft import Draft
from loopsight.fixes.editing.patch import Patch
from loopsight.fixes.editing.regrouping import draft_of, names_of, regroup_into
from loopsight.fixes.legality.reductions import reductions_of
from loopsight.fixes.site import Site

CODES = ("serial-region",)


def propose(site: Site) -> Iterator[Draft]:
    serials = [each for each in site.loop.serial_regions if each.dependence is None]
    inner = dict.fromkeys(region.source for each in serials for region in each.loops if region.source)
    patch, everything = Patch(site), []
    for loop in inner:
        if not any(outer in inner for outer in site.code.loops_around(loop)):
            reductions = reductions_of(site, loop, [each.span for each in serials])
            regroup_into(patch, loop, reductions, total=True)
            everything += reductions
    if everything:
        yield draft_of(patch, f"Sum {names_of(everything)} locally in the inner loop", everything)
