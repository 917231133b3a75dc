"""Swap two loops, so that the inner one walks along memory.

It needs a perfect nest of counting loops with independent bounds, and a proof that no value is then read
before it is written.

```diff
 __kernel void brighten(__global const int *restrict in, __global int *restrict out, int width, int height)
 {
-    for (int x = 0; x < width; x++) {
-        for (int y = 0; y < height; y++) {
+    for (int y = 0; y < height; y++) {
+        for (int x = 0; x < width; x++) {
             out[y * width + x] = in[y * width + x] + y;
         }
     }
 }
```

```diff
 void total(sycl::queue &q, const int *cell, int *result, int rows) {
   q.single_task<class Total>([=]() [[intel::kernel_args_restrict]] {
     int sum = 0;
-    for (int column = 0; column < 512; column++)
-      for (int row = 0; row < rows; row++) sum += cell[row * 512 + column];
+    for (int row = 0; row < rows; row++)
+      for (int column = 0; column < 512; column++) sum += cell[row * 512 + column];
     *result = sum;
   });
 }
```
"""

import re
from collections.abc import Iterator

from loopsight.fixes.draft import Draft, Refuse
from loopsight.fixes.editing.patch import Patch
from loopsight.fixes.editing.regrouping import rounding
from loopsight.fixes.legality.proofs import builds_of
from loopsight.fixes.legality.reductions import Reduction, reductions_of
from loopsight.fixes.site import Site
from loopsight.ir import expressions as ir
from loopsight.ir.counted_loops import CountedLoop
from loopsight.ir.queries import assigned, holder, jumps, mentions, origin, roots
from loopsight.ir.statements import Block, Continue, Declare, Loop, Statement
from loopsight.ir.types import Pointer
from loopsight.ir.walk import walk
from loopsight.model.estimates import Lsu

CODES = ("strided-access",)
ON = "loop"
_ORDERED = ("read", "write", "barrier", "fence", "print", "atomic")


def propose(site: Site) -> Iterator[Draft]:
    if isinstance(site.subject, Lsu):
        inner = site.subject.region.source
        outer = next(iter(site.code.loops_around(inner)), None) if inner else None
    else:
        outer, inner = site.loop.source, _only_loop(site.loop.source.body)
    if not (outer and inner):
        return
    if _only_loop(outer.body) is not inner:
        raise Refuse(f"the loop at line {site.line(outer.header)} holds more than the inner loop")
    counts = _require_rectangle(site, outer, inner)
    reductions = _carried_values(site, outer, counts)
    _require_free_order(site, outer, inner, reductions)
    patch = Patch(site)
    patch.replace(outer.header, site.text(inner.header))
    patch.replace(inner.header, site.text(outer.header))
    action = f"Swap the loops over `{counts[0].counter.name}` and `{counts[1].counter.name}`"
    yield Draft(action, patch.edits(), rounding(reductions))


def _only_loop(body: Statement) -> Loop | None:
    if isinstance(body, Block) and len(body.statements) == 1:
        return _only_loop(body.statements[0])
    return body if isinstance(body, Loop) else None


def _require_rectangle(site: Site, outer: Loop, inner: Loop) -> list[CountedLoop]:
    counts = [
        count
        for loop in (outer, inner)
        if (count := site.code.counted(loop)) and count.is_plain and site.code.terminates(count)
    ]
    ends = (end for count in counts for end in (count.first, count.bound))
    if len(counts) < 2 or not all(end and site.code.is_invariant(end, outer) for end in ends):
        raise Refuse("the loops do not both count between bounds that are fixed before the nest")
    if any(not isinstance(each, Continue) for each in jumps(inner)):
        raise Refuse("the inner loop may end early")
    if re.search(rf"\b{counts[1].counter.name}\b", site.sources.expanded(outer.header)):
        raise Refuse(f"the inner counter would hide the `{counts[1].counter.name}` of the outer header")
    if directive := next(
        (d for loop in (outer, inner) for d in loop.directives if d.name != "loop_coalesce"), None
    ):
        raise Refuse(
            f"the `{directive.name}` at line {site.line(directive.span)} was meant for the present order"
        )
    for count in counts:
        for name in () if count.declares else mentions(count.counter, site.kernel.body):
            if not any(
                (own := site.code.counted(loop)) and own.counter is count.counter
                for loop in site.code.loops_around(name)
            ):
                raise Refuse(f"line {site.line(name.span)} may need the last value of `{count.counter.name}`")
    return counts


def _carried_values(site: Site, outer: Loop, counts: list[CountedLoop]) -> list[Reduction]:
    """What the nest keeps in registers must not depend on the order."""
    in_memory = {memory.variable for memory in site.estimate.graph.memories if memory.space == "local"}
    nodes = list(walk(outer, into_calls=True))
    own = {node.variable for node in nodes if isinstance(node, Declare)}
    own |= {each for node in nodes if isinstance(node, ir.Call) for each in node.function.parameters}
    targets = (node.target for node in nodes if isinstance(node, ir.Assign) and not holder(node.target))
    pointees = {root for target in targets for root in roots(site.code.nodes, origin(target))}
    if None in pointees:
        raise Refuse("the nest writes through a pointer that could not be followed")
    changed = assigned(outer) | {each for each in pointees if each and not isinstance(each.type, Pointer)}
    carried = changed - own - in_memory - {count.counter for count in counts}
    reductions = reductions_of(site, outer, [variable.span for variable in carried])
    if others := carried - {each.variable for each in reductions}:
        raise Refuse(f"`{min(each.name for each in others)}` depends on the order of the iterations")
    return reductions


def _require_free_order(site: Site, outer: Loop, inner: Loop, reductions: list[Reduction]) -> None:
    site.require_one_reading(outer)
    found = builds_of(site, outer)
    if not found or any([each.source for each in loop.loops] != [inner] for _, loop in found):
        raise Refuse("one of the loops runs only once")
    for facts, loop in found:
        if effect := next((each for each in loop.effects() if each.op in _ORDERED), None):
            raise Refuse(f"line {site.line(effect.span)} must happen in the present order")
        for dependence in facts.dependences(loop):
            memories = dependence.earlier.memory, dependence.later.memory
            is_sum = any(each.variable is memories[0].variable for each in reductions)
            if dependence.certainty == "alias":
                raise Refuse(f"`{memories[0].name}` may overlap `{memories[1].name}`; add `restrict` first")
            if not is_sum and facts.prover.may_meet(dependence, backwards=loop.loops[0]):
                raise Refuse(f"the other order may change what `{memories[0].name}` ends up holding")
