"""Forward the latest updates from registers.

An update of on-chip RAM must land before the next iteration may read the same element. With the last few
updates also kept in registers, and used in place of the RAM's stale word, those iterations no longer depend
on the RAM; an `ivdep` with that `safelen` says so.

```diff
 __kernel void tally(__global const uchar *restrict vote, __global uint *restrict result, int n)
 {
     uint votes[256];
     for (int c = 0; c < 256; c++)
         votes[c] = 0;
+    int votes_last_index[4];
+    uint votes_last_value[4];
+    #pragma unroll
+    for (int k = 0; k < 4; k++)
+        votes_last_index[k] = -1;
+    #pragma ivdep safelen(4) array(votes)
     for (int i = 0; i < n; i++) {
         const uchar choice = vote[i];
-        votes[choice] += 1;
+        const int votes_index = choice;
+        uint votes_value = votes[votes_index];
+        #pragma unroll
+        for (int k = 0; k < 4; k++)
+            if (votes_last_index[k] == votes_index)
+                votes_value = votes_last_value[k];
+        votes_value += 1;
+        votes[votes_index] = votes_value;
+        #pragma unroll
+        for (int k = 0; k < 3; k++) {
+            votes_last_index[k] = votes_last_index[k + 1];
+            votes_last_value[k] = votes_last_value[k + 1];
+        }
+        votes_last_index[3] = votes_index;
+        votes_last_value[3] = votes_value;
     }
     for (int c = 0; c < 256; c++)
         result[c] = votes[c];
 }
```

```diff
 void loudest(sycl::queue &q, const int *sample, int *result, int n) {
   q.single_task<class Loudest>([=]() [[intel::kernel_args_restrict]] {
     int top[128];
     for (int b = 0; b < 128; b++) top[b] = 0;
+    int top_last_index[4];
+    int top_last_value[4];
+    #pragma unroll
+    for (int k = 0; k < 4; k++)
+      top_last_index[k] = -1;
+    [[intel::ivdep(top, 4)]]
     for (int i = 0; i < n; i++) {
       const int band = sample[i] & 127;
-      const int old = top[band];
-      top[band] = old + (i & 7);
+      const int top_index = band;
+      int top_value = top[top_index];
+      #pragma unroll
+      for (int k = 0; k < 4; k++)
+        if (top_last_index[k] == top_index)
+          top_value = top_last_value[k];
+      const int old = top_value;
+      top_value = old + (i & 7);
+      top[top_index] = top_value;
+      #pragma unroll
+      for (int k = 0; k < 3; k++) {
+        top_last_index[k] = top_last_index[k + 1];
+        top_last_value[k] = top_last_value[k + 1];
+      }
+      top_last_index[3] = top_index;
+      top_last_value[3] = top_value;
     }
     for (int b = 0; b < 128; b++) result[b] = top[b];
   });
 }
```
"""

import math
from collections.abc import Iterator

from loopsight.fixes.builds.replay import in_every_kernel
from loopsight.fixes.draft import Draft, Refuse
from loopsight.fixes.editing import directives
from loopsight.fixes.editing.patch import Patch
from loopsight.fixes.editing.type_names import dimensions, type_name
from loopsight.fixes.legality.memory_uses import Uses, slow_memories, uses_of
from loopsight.fixes.site import Site
from loopsight.ir import expressions as ir
from loopsight.ir.expressions import Expression
from loopsight.ir.queries import assigned, bare, declared, form, is_pure, origin, roots
from loopsight.ir.statements import Block, Break, Continue, If, Loop, Return, Statement, Switch
from loopsight.ir.types import Scalar
from loopsight.ir.walk import Node, walk

CODES = ("memory-dependency",)
# Covers a RAM's load and store at full clock, which II alone understates: the compiler shortens them first.
_LEAST_DEPTH = 4


def propose(site: Site) -> Iterator[Draft]:
    return in_every_kernel(site, _drafts)


def _drafts(site: Site) -> Iterator[Draft]:
    by_data = {unit.memory for unit in site.estimate.units if unit.pattern.kind in ("random", "irregular")}
    memories = [each for each in slow_memories(site) if each.space == "local" and each in by_data]
    if not memories:
        return
    if site.loop.unroll > 1:
        raise Refuse("the loop is unrolled, so an iteration makes several updates")
    everything = [uses_of(site, site.loop.source, memory) for memory in memories]
    least = max(_LEAST_DEPTH, *(math.ceil(each.cycles) for each in site.loop.recurrences if each.dependence))
    names = " and ".join(f"`{uses.variable.name}`" for uses in everything)
    for depth in [site.choice] if isinstance(site.choice, int) else (least, least + 1, 2 * least):
        patch = Patch(site)
        for uses in everything:
            _cache(patch, site.loop.source, uses, depth)
        yield Draft(
            f"Forward the last {depth} updates of {names} from registers", patch.edits(), choice=depth
        )


def _cache(patch: Patch, loop: Loop, uses: Uses, depth: int) -> None:
    site, array, k = patch.site, uses.variable.name, patch.counter
    places = list(uses.places.values())
    indices, statements = _indices(site, places), _statements(site, loop, places)
    for index in indices:
        _require_steady(site, index, statements, uses)
    kind = type_name(site, places[0].type, uses.variable)
    slot, value, slots, values = (
        patch.names.derived(array, suffix) for suffix in ("index", "value", "last_index", "last_value")
    )
    for place in places:
        patch.replace(place.span, value)
    patch.require_replaced(array, loop.span)
    each = ["#pragma unroll", f"for (int {k} = 0; {k} < {depth}; {k}++)"]
    start = [f"int {slots}[{depth}];", f"{kind} {values}[{depth}];", *each, f"\t{slots}[{k}] = -1;"]
    patch.before(loop, start)
    directives.add_to_loop(patch, loop, directives.spelt_ivdep(site, array, depth))
    key, element = site.text(indices[0].span), f"{array}[{slot}]"
    if indices[1:]:
        key, element = site.operand(indices[0].span), site.text(places[0].span)
        for at, (length, index) in enumerate(
            zip(dimensions(site, uses.variable)[1:], indices[1:], strict=True)
        ):
            stride = length if length.isdigit() else f"({length})"
            key = f"{f'({key})' if at else key} * {stride} + {site.operand(index.span)}"
    lookup = [f"const int {slot} = {key};", f"{kind} {value} = {element};"]
    patch.before(
        statements[0], [*lookup, *each, f"\tif ({slots}[{k}] == {slot})", f"\t\t{value} = {values}[{k}];"]
    )
    shift = patch.block(
        loop.span,
        ["#pragma unroll", f"for (int {k} = 0; {k} < {depth - 1}; {k}++)"],
        [f"{name}[{k}] = {name}[{k} + 1];" for name in (slots, values)],
    )
    newest = [f"{slots}[{depth - 1}] = {slot};", f"{values}[{depth - 1}] = {value};"]
    patch.after(statements[-1], [f"{element} = {value};", *shift, *newest])


def _indices(site: Site, places: list[Expression]) -> list[Expression]:
    """The outermost dimension first."""
    first = base = places[0]
    indices: list[Expression] = []
    while isinstance(base, ir.Index):
        indices.insert(0, bare(base.index))
        base = base.base
    if not (indices and isinstance(base, ir.Name) and isinstance(first.type, Scalar)):
        raise Refuse("it needs an array of scalars")
    if other := next((place for place in places if form(place) != form(first)), None):
        raise Refuse(f"the loop uses both `{site.text(first.span)}` and `{site.text(other.span)}`")
    return indices


def _statements(site: Site, loop: Loop, places: list[Expression]) -> list[Statement]:
    """The shortest run of statements that holds all the places."""
    chains = [[each for each in site.code.around(place) if isinstance(each, Statement)] for place in places]
    common = next(each for each in chains[0] if all(each in chain for chain in chains))
    if site.code.loops_around(places[0])[0] is not loop or common is loop:
        raise Refuse("the update is in an inner loop, or in the loop's header")
    if not isinstance(common, Block):
        return [common]
    positions = [common.statements.index(chain[chain.index(common) - 1]) for chain in chains]
    # The variables of one declaration are statements with the same span.
    spans = [each.span for each in common.statements[min(positions) : max(positions) + 1]]
    return [each for each in common.statements if each.span in spans]


def _require_steady(site: Site, index: Expression, statements: list[Statement], uses: Uses) -> None:
    """The element is now read before the first statement and written after the last."""
    nodes = [node for statement in statements for node in walk(statement)]
    changed = {variable for each in statements for variable in assigned(each) | declared(each)}
    everything = (node for statement in statements for node in walk(statement, into_calls=True))
    targets = (node.target for node in everything if isinstance(node, ir.Assign))
    written = {root for target in targets for root in roots(site.code.nodes, origin(target))}
    names = (node.variable for node in walk(index) if isinstance(node, ir.Name))
    read = {root for variable in names for root in roots(site.code.nodes, variable)}
    if not is_pure(index) or None in written or read & (changed | written):
        raise Refuse(f"`{site.text(index.span)}` may change during the update")
    if jump := next((node for node in nodes if isinstance(node, Break | Continue | Return)), None):
        raise Refuse(f"line {site.line(jump.span)} may leave the update half done")
    if not any(_is_certain(site, place, statements) for place in uses.places.values()):
        raise Refuse("every use of the element is under a condition of its own")


def _is_certain(site: Site, place: Node, statements: list[Statement]) -> bool:
    for outer in site.code.around(place):
        if isinstance(outer, Loop | Switch) or (
            isinstance(outer, If | ir.Conditional) and place is not outer.condition
        ):
            return False
        if outer in statements:
            break
        place = outer
    return True
