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

from loopsight.analyses.reductions import chain_of
from loopsight.dataflow.graph import Node
from loopsight.fixes.draft import Draft
from loopsight.fixes.editing.regrouping import has_lanes, names_of, regroup, slow_reductions
from loopsight.fixes.legality.reductions import WrittenReduction, start_values
from loopsight.fixes.site import Site
from loopsight.ir import expressions as ir
from loopsight.ir.types import FLOAT

CODES = ("data-dependency",)
_ROUNDED = (
    "constant",
    "argument",
    "part",
    "add",
    "sub",
    "div",
    "sqrt",
    "fabs",
    "fmin",
    "fmax",
    "floor",
    "ceil",
)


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
    yield (
        replace(draft, assumption=None, basis="values")
        if all(_is_exact(site, each) for each in reductions)
        else draft
    )
    yield regroup(site, action, reductions, term=True, total=True)


def _is_exact(site: Site, reduction: WrittenReduction) -> bool:
    """Whether an iteration adds one term at most, which the compiler cannot have fused with the addition.

    Adding zero then changes nothing but a sum of -0.0, and only a start of -0.0 leads to that.
    """
    copies = site.copies(site.loop.source)
    if None in start_values(site.code, reduction) or any(
        each.source is not site.loop.source for each in copies
    ):
        return False
    # A `double` term, or the product in an `fma`, is not rounded before it is added.
    if not all(isinstance(each.value, ir.Binary) for each in reduction.updates):
        return False
    phis = (phi for each in copies if each.region for phi in each.region.phis)
    chains = [chain_of(phi) for phi in phis if phi.variable is reduction.variable]
    return all(
        update.op in ("add", "sub")
        and chain.phi in update.args
        and not any(map(_may_fuse, set(update.args) - {chain.phi}))
        for chain in chains
        for update in chain.updates
    )


def _may_fuse(term: Node) -> bool:
    if term.op in ("select", "neg", "convert"):
        return any(_may_fuse(each) for each in term.args if each.type.kind == "float")
    return term.op not in _ROUNDED
