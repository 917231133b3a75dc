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

from loopsight.fixes.draft import Draft
from loopsight.fixes.editing import directives
from loopsight.fixes.editing.patch import Patch
from loopsight.fixes.site import Site
from loopsight.ir.declarations import find_directive
from loopsight.source.figures import listing

CODES = ("dynamic-register-index",)
_FEW_ELEMENTS = 8


def propose(site: Site) -> Iterator[Draft]:
    uses = [each for each in site.estimate.graph.dynamic_registers if each.elements > _FEW_ELEMENTS]
    variables = list(dict.fromkeys(each.variable for each in uses if each.variable in site.code.declarations))
    forced = [each for variable in variables for each in variable.directives if each.name == "register"]
    names = listing(list(dict.fromkeys(f"`{variable.name}`" for variable in variables)))
    for asks_all in (False, True) if variables else ():
        patch = Patch(site)
        directives.remove(patch, *forced)
        for variable in variables:
            if asks_all or not find_directive(variable.directives, "register"):
                directives.add_to_variable(patch, variable, [directives.spelt(site, "memory")])
        yield Draft(f"Keep {names} in RAM", patch.edits(), basis="hardware")
