"""Add an `ivdep` that is proven.

The compiler assumes a dependence wherever it cannot compare two addresses. If the loops' own bounds show that
no two iterations meet, `ivdep` says so; if they meet only after some iterations, as in a ring buffer, it gets
that `safelen`. Nothing is added on a guess, because no run on the emulator can show an `ivdep` to be wrong.

```diff
 __kernel void mirror(__global int *restrict cells, int n)
 {
+    #pragma ivdep
     for (int i = 0; i < n; i++)
         cells[n + i] = cells[i] + 1;
 }
```

```diff
 void delay(sycl::queue &q, const int *in, int *out, int n) {
   q.single_task<class Delay>([=]() [[intel::kernel_args_restrict]] {
     int ring[256];
     for (int r = 0; r < 256; r++) ring[r] = 0;
+    [[intel::ivdep(32)]]
     for (int i = 0; i < n; i++) {
       const int echo = ring[(i + 224) & 255];
       ring[i & 255] = in[i] + 3 * echo;
       out[i] = echo;
     }
   });
 }
```
"""

import math
from collections.abc import Iterator

from loopsight.fixes.support import directives
from loopsight.fixes.support.draft import Draft, Refuse
from loopsight.fixes.support.memory_uses import slow_memories
from loopsight.fixes.support.patch import Patch
from loopsight.fixes.support.proofs import provers
from loopsight.fixes.support.queries import mentions
from loopsight.fixes.support.site import Site
from loopsight.ir.declarations import Variable, find_directive

CODES = ("memory-dependency", "serial-region")


def propose(site: Site) -> Iterator[Draft]:
    loop = site.loop.source
    serial = [each.dependence.later.memory for each in site.loop.serial_regions if each.dependence]
    slow = list(dict.fromkeys(memory.variable for memory in (*slow_memories(site), *serial)))
    if not slow or find_directive(loop.directives, "ivdep"):
        return
    site.require_one_reading(loop)
    found = provers(site, loop)
    distances: dict[Variable | None, float] = {}
    for prover in found:
        for dependence in prover.dependences:
            distance = prover.least_distance(dependence)
            for variable in {dependence.earlier.memory.variable, dependence.later.memory.variable}:
                distances[variable] = min(distances.get(variable, math.inf), distance)
    in_memory = {memory.variable for memory in site.estimate.graph.memories}
    for variable in slow:
        if not found or distances.get(variable, math.inf) <= 1:
            name = variable.name if variable else "the memory"
            raise Refuse(f"it cannot be proven that iterations keep to different elements of `{name}`")
    least = min(distances.get(variable, math.inf) for variable in slow)
    safelen = None if least == math.inf else int(least)
    others = (distance for variable, distance in distances.items() if len(found) > 1 or variable in in_memory)
    if all(distance >= least for distance in others):
        arrays: list[str | None] = [None]
    elif (
        len(found) == 1
        and all(variable and mentions(variable, loop) for variable in slow)
        and not site.in_helper(loop)
    ):
        arrays = [variable.name for variable in slow if variable]
    else:
        raise Refuse("the loop has other dependences, and the array has no name here to limit `ivdep` to")
    patch = Patch(site)
    for array in arrays:
        directives.add_to_loop(patch, loop, directives.spelt_ivdep(site, array, safelen))
    yield Draft(
        "Add a proven `ivdep`" + (f" with a `safelen` of {safelen}" if safelen else ""), patch.edits()
    )
