"""Move an array that is indexed at run time from registers to RAM.

Registers need a multiplexer for each such access; a RAM block has its address decoder built in.

```diff
 __kernel void recolour(__global const uint *restrict palette, __global const uchar *restrict in,
                        __global uint *restrict out, int n)
 {
-    uint __attribute__((register)) colour[64];
+    uint colour[64];
     for (int c = 0; c < 64; c++)
         colour[c] = palette[c];
     for (int i = 0; i < n; i++)
         out[i] = colour[in[i] & 63];
 }
```

```diff
 void curve(sycl::queue &q, const int *points, const int *in, int *out, int n) {
   q.single_task<class Curve>([=]() [[intel::kernel_args_restrict]] {
-    [[intel::fpga_register]] int table[64];
+    int table[64];
     for (int p = 0; p < 64; p++) table[p] = points[p];
     for (int i = 0; i < n; i++) out[i] = table[in[i] & 63];
   });
 }
```
"""

from collections.abc import Iterator

from loopsight.dataflow.graph import DynamicRegister
from loopsight.fixes.support import directives
from loopsight.fixes.support.draft import Draft
from loopsight.fixes.support.patch import Patch
from loopsight.fixes.support.site import Site
from loopsight.ir.declarations import find_directive

CODES = ("dynamic-register-index",)


def propose(site: Site) -> Iterator[Draft]:
    if not isinstance(site.subject, DynamicRegister):
        return
    variable = site.subject.variable
    forced = find_directive(variable.directives, "register")
    for is_asked in (False, True) if forced else (True,):
        patch = Patch(site)
        if forced:
            directives.remove(patch, forced)
        if is_asked:
            directives.add_to_variable(patch, variable, [directives.spelt(site, "memory")])
        yield Draft(f"Keep `{variable.name}` in RAM", patch.edits())
