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

from loopsight.analyses.kernel_facts import KernelFacts
from loopsight.dataflow.graph import Region
from loopsight.fixes.draft import Draft, Refuse
from loopsight.fixes.editing import directives
from loopsight.fixes.editing.patch import Patch
from loopsight.fixes.legality.memory_uses import slow_memories
from loopsight.fixes.legality.proofs import builds_of
from loopsight.fixes.site import Site
from loopsight.ir.declarations import Variable, find_directive
from loopsight.ir.queries import mentions
from loopsight.source.figures import listing
from loopsight.source.positions import NO_SPAN, Span

CODES = ("memory-dependency", "serial-region")


def propose(site: Site) -> Iterator[Draft]:
    loop = site.loop.source
    serial = [each.dependence.later.memory for each in site.loop.serial_regions if each.dependence]
    slow = {memory.variable for memory in (*slow_memories(site), *serial)}
    if not slow or find_directive(loop.directives, "ivdep"):
        return
    found = builds_of(site, loop)
    distances = _distances(found)
    least = min(distances.get(_declared_at(variable), math.inf) for variable in slow)
    if least <= 1 or not found:
        names = listing(sorted(f"`{variable.name}`" if variable else "a loaded pointer" for variable in slow))
        raise Refuse(f"it cannot be proven that iterations keep to different elements of {names}")
    safelen = None if least == math.inf else int(least)
    # The proof sees arrays in memory that unrolling turns into registers, which `ivdep` leaves alone.
    registers = {each.span for each in site.estimate.graph.registers} if len(found) == 1 else set()
    arrays: list[str | None] = [None]
    if any(distance < least for span, distance in distances.items() if span not in registers):
        arrays = [each.name for each in slow if each and mentions(each, loop)]
        if len(arrays) < len(slow) or site.in_helper(loop):
            raise Refuse("the loop has other dependences, and the array has no name here to limit `ivdep` to")
    patch = Patch(site)
    for array in sorted(arrays, key=str):
        directives.add_to_loop(patch, loop, directives.spelt_ivdep(site, array, safelen))
    yield Draft(
        "Add a proven `ivdep`" + (f" with a `safelen` of {safelen}" if safelen else ""), patch.edits()
    )


def _distances(found: list[tuple[KernelFacts, Region]]) -> dict[Span, float]:
    """The least at which iterations may meet, by array or pointer, over all instantiations."""
    distances: dict[Span, float] = {}
    for facts, region in found:
        for dependence in facts.dependences(region):
            for access in (dependence.earlier, dependence.later):
                span = _declared_at(access.memory.variable)
                distances[span] = min(distances.get(span, math.inf), dependence.distance)
    return distances


def _declared_at(variable: Variable | None) -> Span:
    return variable.span if variable else NO_SPAN
