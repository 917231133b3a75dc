"""Add up the unrolled terms first.

Unrolling a sum by 8 puts 8 additions between one iteration and the next. Gathered in a temporary, they are
off that path and only one is left. A loop that is unrolled in part becomes a loop over blocks around a fully
unrolled one.

```diff
 __kernel void dot(__global const float *restrict a, __global const float *restrict b,
                   __global float *restrict result, int n)
 {
     float sum = 0.0f;
-    #pragma unroll 8
-    for (int i = 0; i < n; i++) {
-        sum += a[i] * b[i];
+    for (int i_block = 0; i_block < n; i_block += 8) {
+        float sum_block = 0.0f;
+        #pragma unroll
+        for (int k = 0; k < 8; k++) {
+            const int i = i_block + k;
+            if (i < n) {
+                sum_block += a[i] * b[i];
+            }
+        }
+        sum += sum_block;
     }
     *result = sum;
 }
```

```diff
 void mass(sycl::queue &q, const double *cell, double *result, int rows) {
   q.single_task<class Mass>([=]() [[intel::kernel_args_restrict]] {
 #pragma clang fp reassociate(off)
     double sum = 0.0;
+    double sum_parts[12];
+#pragma unroll
+    for (int k = 0; k < 11; k++)
+      sum_parts[k] = 0.0;
     for (int row = 0; row < rows; row++) {
+      double sum_term = 0.0;
 #pragma unroll
-      for (int lane = 0; lane < 4; lane++) sum += cell[4 * row + lane];
+      for (int lane = 0; lane < 4; lane++) sum_term += cell[4 * row + lane];
+#pragma unroll
+      for (int k = 11; k > 0; k--)
+        sum_parts[k] = sum_parts[k - 1];
+      sum_parts[0] = sum_parts[11];
+      sum_parts[0] += sum_term;
     }
+#pragma unroll
+    for (int k = 0; k < 11; k++)
+      sum += sum_parts[k];
     *result = sum;
   });
 }
```
"""

from collections.abc import Iterator

from loopsight.fixes.draft import Draft
from loopsight.fixes.editing.regrouping import has_lanes, names_of, regroup, slot_counts, slow_reductions
from loopsight.fixes.site import Site

CODES = ("data-dependency",)


def propose(site: Site) -> Iterator[Draft]:
    reductions = slow_reductions(site)
    if not has_lanes(site, reductions):
        return
    action = f"Add up the unrolled terms of {names_of(reductions)} first"
    yield regroup(site, action, reductions, term=True)
    yield regroup(site, action, reductions, term=True, total=True)
    for slots in slot_counts(site, one_step=True):
        yield regroup(site, f"{action}, into {slots} partial results", reductions, term=True, slots=slots)
