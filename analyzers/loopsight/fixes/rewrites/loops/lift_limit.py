"""Remove a directive that keeps iterations from overlapping.

It is offered if the kernel gets faster and the design still fits.

```diff
 __kernel void grow(__global float *restrict mass, int ponds)
 {
     for (int p = 0; p < ponds; p++) {
         float m = p;
-        #pragma max_interleaving 1
         for (int day = 0; day < 365; day++)
             m += sqrt(m);
         mass[p] = m;
     }
 }
```

```diff
 void flip(sycl::queue &q, const int *in, int *out, int rows) {
   q.single_task<class Flip>([=]() [[intel::kernel_args_restrict]] {
-    [[intel::max_concurrency(1)]]
     for (int r = 0; r < rows; r++) {
       int row[32];
       for (int i = 0; i < 32; i++) row[i] = in[r * 32 + i];
       for (int i = 0; i < 32; i++) out[r * 32 + i] = row[31 - i];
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
from loopsight.ir.declarations import Directive, find_directive
from loopsight.ir.statements import Loop

CODES = ("interleaving-disabled", "limited-concurrency")


def propose(site: Site) -> Iterator[Draft]:
    limit = site.subject
    if not isinstance(limit, Directive):
        return
    patch = Patch(site)
    directives.remove(patch, limit)
    # An `ivdep` may be true only of as many iterations as could overlap so far.
    loops = (node for node in site.code.nodes if isinstance(node, Loop))
    has_ivdep = any(find_directive(loop.directives, "ivdep") for loop in loops)
    assumption = "each `ivdep` also holds when more iterations overlap" if has_ivdep else None
    yield Draft(f"Remove `{limit.name}`", patch.edits(), assumption, basis="structure")
