"""Keep partial sums in a shift register.

Each iteration adds to another partial sum, and comes back to the first one only when its addition has
finished; so their number follows from the latency. Products, `min` and `max`, conditional updates and small
arrays of sums are handled alike.

```diff
 typedef double real_t;
 __kernel void energy(__global const real_t *restrict speed, __global real_t *restrict result, int n)
 {
     real_t sum = 0;
+    real_t sum_parts[11];
+    #pragma unroll
+    for (int k = 0; k < 10; k++)
+        sum_parts[k] = 0;
     for (int i = 0; i < n; i++) {
-        sum += speed[i] * speed[i];
+        #pragma unroll
+        for (int k = 10; k > 0; k--)
+            sum_parts[k] = sum_parts[k - 1];
+        sum_parts[0] = sum_parts[10];
+        sum_parts[0] += speed[i] * speed[i];
     }
+    #pragma unroll
+    for (int k = 0; k < 10; k++)
+        sum += sum_parts[k];
     *result = sum;
 }
```

```diff
 void survival(sycl::queue &q, const float *risk, float *result, int n) {
   q.single_task<class Survival>([=]() [[intel::kernel_args_restrict]] {
     float odds = 1.0f;
-    for (int i = 0; i < n; i++) odds *= 1.0f - 0.01f * risk[i];
+    float odds_parts[4];
+    #pragma unroll
+    for (int k = 0; k < 3; k++)
+      odds_parts[k] = 1.0f;
+    for (int i = 0; i < n; i++) {
+      #pragma unroll
+      for (int k = 3; k > 0; k--)
+        odds_parts[k] = odds_parts[k - 1];
+      odds_parts[0] = odds_parts[3];
+      odds_parts[0] *= 1.0f - 0.01f * risk[i];
+    }
+    #pragma unroll
+    for (int k = 0; k < 3; k++)
+      odds *= odds_parts[k];
     *result = odds;
   });
 }
```
"""

from collections.abc import Iterator

from loopsight.fixes.draft import Draft
from loopsight.fixes.editing.regrouping import names_of, regroup, slot_counts, slow_reductions
from loopsight.fixes.site import Site

CODES = ("data-dependency",)


def propose(site: Site) -> Iterator[Draft]:
    reductions = slow_reductions(site)
    kind = "sums" if all(each.operator == "add" for each in reductions) else "results"
    for slots in slot_counts(site, one_step=False) if reductions else ():
        action = f"Keep {slots} partial {kind} of {names_of(reductions)}"
        yield regroup(site, action, reductions, slots=slots)
