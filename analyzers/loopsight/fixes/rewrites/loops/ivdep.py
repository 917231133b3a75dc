"""Add an `ivdep` that is proven.

The compiler assumes a dependence wherever it cannot compare two addresses. If the loops' bounds and
conditions show that no two iterations meet, `ivdep` says so; if they meet only after some iterations, as in a
ring buffer, it gets that `safelen`. Nothing is added on a guess, because no run on the emulator can show an
`ivdep` to be wrong.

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
from collections.abc import Iterator, Sequence

from loopsight.analyses.facts import Dependence
from loopsight.dataflow.graph import Access, Memory
from loopsight.fixes.draft import Draft, Refuse
from loopsight.fixes.editing import directives
from loopsight.fixes.editing.patch import Patch
from loopsight.fixes.legality.proofs import (
    STREAMING,
    builds_of,
    declared_at,
    least_distances,
    require_plain_accesses,
)
from loopsight.fixes.site import Site
from loopsight.ir.declarations import find_directive
from loopsight.ir.queries import mentions, roots
from loopsight.ir.statements import Loop
from loopsight.ir.types import Pointer
from loopsight.source.figures import listing

CODES = ("memory-dependency", "serial-region")


def propose(site: Site) -> Iterator[Draft]:
    loop, dependences = site.loop.source, [each for each in site.rests_on if isinstance(each, Dependence)]
    slow = {each.later.memory for each in dependences if each.certainty != "alias"}
    if not slow or find_directive(loop.directives, "ivdep"):
        return
    builds = builds_of(site, loop)
    for _, region in builds:
        why = "may make the order of the accesses visible to others"
        require_plain_accesses(site, region, why, also=(*STREAMING, "atomic"))
        stores = (each for each in region.effects() if isinstance(each, Access) and each.op != "load")
        if volatile := next((each.memory for each in stores if each.memory.volatile), None):
            raise Refuse(f"`{volatile.name}` is volatile, so its accesses must stay in order")
    distances = least_distances(site, loop)
    least = min(distances.get(declared_at(memory), 1) for memory in slow)
    if least <= 1:
        names = listing(sorted({f"`{each.name}`" if each.variable else "a loaded pointer" for each in slow}))
        raise Refuse(f"it cannot be proven that iterations keep to different elements of {names}")
    safelen = None if least == math.inf else int(least)
    # The proof sees arrays in memory that unrolling turns into plain registers, which `ivdep` leaves alone.
    graph = site.estimate.graph
    indexed = {use.variable for use in graph.dynamic_registers}
    registers = {each.span for each in graph.registers if each not in indexed} if len(builds) == 1 else set()
    arrays: Sequence[str | None] = [None]
    if any(distance < least for span, distance in distances.items() if span not in registers):
        arrays = sorted({_name_of(site, loop, memory) for memory in slow})
    patch = Patch(site)
    for array in arrays:
        directives.add_to_loop(patch, loop, directives.spelt_ivdep(site, array, safelen))
    yield Draft(
        "Add a proven `ivdep`" + (f" with a `safelen` of {safelen}" if safelen else ""), patch.edits()
    )


def _name_of(site: Site, loop: Loop, memory: Memory) -> str:
    variable = memory.variable
    is_moved = variable and isinstance(variable.type, Pointer) and len(roots(site.code.nodes, variable)) > 1
    if not (variable and mentions(variable, loop)) or is_moved or site.in_helper(loop):
        raise Refuse("the loop has other dependences, and the array has no name here to limit `ivdep` to")
    return variable.name
