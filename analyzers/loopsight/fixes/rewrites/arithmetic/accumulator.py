"""Give a `float` sum the form of an accumulator.

A DSP block adds one term a cycle to a sum that starts at zero and is updated exactly once in every
iteration. So a condition moves to the term, and any other start value is added after the loop.

```diff
 __kernel void surplus(__global const float *restrict flow, __global float *restrict result, int n)
 {
     float total = 0.0f;
     for (int i = 0; i < n; i++) {
+        float total_term = 0.0f;
         if (flow[i] > 0.5f)
-            total += flow[i];
+            total_term = flow[i];
+        total += total_term;
     }
     *result = total;
 }
```

```diff
 void balance(sycl::queue &q, const float *flow, float *result, float opening, int n) {
   q.single_task<class Balance>([=]() [[intel::kernel_args_restrict]] {
     float total = opening;
+    float total_local = 0.0f;
     for (int i = 0; i < n; i++) {
-      total += flow[i];
+      total_local += flow[i];
     }
+    total += total_local;
     *result = total;
   });
 }
```
"""

from collections.abc import Iterator
from dataclasses import replace

from loopsight.fixes.draft import Draft
from loopsight.fixes.editing.regrouping import has_lanes, names_of, regroup, slow_reductions
from loopsight.fixes.legality.reductions import Reduction
from loopsight.fixes.site import Site
from loopsight.ir import expressions as ir
from loopsight.ir.queries import bare
from loopsight.ir.types import FLOAT

CODES = ("data-dependency",)


def propose(site: Site) -> Iterator[Draft]:
    reductions, loop = slow_reductions(site), site.loop.source
    kinds = {(each.operator, getattr(each.element, "element", each.element)) for each in reductions}
    if kinds != {("add", FLOAT)} or has_lanes(site, reductions):
        return
    action = f"Make {names_of(reductions)} {'an accumulator' if len(reductions) == 1 else 'accumulators'}"
    updates = [update for each in reductions for update in each.updates]
    if len(updates) == len(reductions) and all(
        loop.body in list(site.code.around(each))[:2] for each in updates
    ):
        yield regroup(site, action, reductions, total=True)
        return
    draft = regroup(site, action, reductions, term=True)
    yield replace(draft, assumption=None) if all(map(_keeps_order, reductions)) else draft
    yield regroup(site, action, reductions, term=True, total=True)


def _keeps_order(reduction: Reduction) -> bool:
    """Adding zero changes nothing; but a product may have been fused with the addition."""
    match reduction.updates:
        case [ir.Assign(value=ir.Binary(left=ir.Current(), right=term))]:
            return not isinstance(bare(term), ir.Binary | ir.Name | ir.Unary | ir.Call)
    return False
