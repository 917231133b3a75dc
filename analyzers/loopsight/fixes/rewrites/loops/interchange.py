"""Swap two loops, so that the inner one walks along memory.

It needs two counted loops with independent bounds, and a proof that no value is then read before it is
written. Only declarations may stand between the two, and they move inside. If the inner bound could divide by
zero or read memory where the outer loop does not run, the nest is put under that loop's first test.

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
from itertools import pairwise, takewhile

from loopsight.fixes.draft import Draft, Refuse
from loopsight.fixes.editing.declarations import declaration_at
from loopsight.fixes.editing.patch import Patch
from loopsight.fixes.editing.type_names import type_name
from loopsight.fixes.legality.order import Permutable, require_permutable
from loopsight.fixes.legality.reductions import assumption_of
from loopsight.fixes.site import Site
from loopsight.ir.counted_loops import CountedLoop
from loopsight.ir.queries import bare, declared, mentions
from loopsight.ir.statements import Block, Declare, Loop, Statement
from loopsight.ir.types import Pointer, Scalar, Vector
from loopsight.lowering.cxx.declarators import declared_name
from loopsight.model.estimates import Lsu

CODES = ("strided-access",)
ON = "loop"


def propose(site: Site) -> Iterator[Draft]:
    if isinstance(site.subject, Lsu):
        inner = site.subject.region.source
        outer = next(iter(site.code.loops_around(inner)), None) if inner else None
    else:
        outer = site.loop.source
        inner = next((each for each in _statements(outer.body)[-1:] if isinstance(each, Loop)), None)
    if not (outer and inner):
        return
    *leading, last = _statements(outer.body)
    between = [each for each in leading if isinstance(each, Declare)]
    if last is not inner or len(between) < len(leading) or not _is_all_read(site, outer, inner, between):
        if site.finding:
            raise Refuse(f"the loop at line {site.line(outer.header)} holds more than the inner loop")
        return
    nest = require_permutable(site, [outer, inner])
    _require_directives_fit(site, nest)
    patch, (first, second) = Patch(site), nest.counts
    patch.replace(outer.header, site.text(inner.header))
    patch.replace(inner.header, site.text(outer.header))
    _sink(patch, between, outer, second)
    ends = filter(None, (second.first, second.bound, second.step))
    is_harmless = site.code.terminates(second) and all(map(site.code.can_evaluate_early, ends))
    if not (is_harmless or site.code.trips(outer)):
        patch.guard(outer, _first_test(site, first))
    action = f"Swap the loops over `{first.counter.name}` and `{second.counter.name}`"
    yield Draft(action, patch.edits(), assumption_of(nest.reductions))


def _statements(body: Statement) -> list[Statement]:
    if isinstance(body, Block) and len(body.statements) == 1:
        return _statements(body.statements[0])
    return list(body.statements) if isinstance(body, Block) else [body]


def _is_all_read(site: Site, outer: Loop, inner: Loop, between: list[Declare]) -> bool:
    """Lambdas, types and constants leave no statement in the IR, though they may stand between the loops."""
    names = {each.variable.span for each in between}
    path = list(takewhile(lambda node: node.span != outer.span, site.syntax(inner.span)))
    for own, parent in pairwise(path):
        for other in (each for each in parent.children if each is not own):
            declarators = other.every("declarator") if other.kind == "declaration" else []
            if not declarators or any(
                (declared_name(each) or each).span not in names for each in declarators
            ):
                return False
    return True


def _require_directives_fit(site: Site, nest: Permutable) -> None:
    """They stay where they are, and so pass to the other loop."""
    for directive in (each for count in nest.counts for each in count.loop.directives):
        is_factor = directive.name == "unroll" and directive.arguments
        is_true = directive.name == "ivdep" and nest.is_independent and not directive.array
        if not (is_factor or is_true or directive.name == "loop_coalesce"):
            line = site.line(directive.span)
            raise Refuse(f"the `{directive.name}` at line {line} was meant for the present order")


def _sink(patch: Patch, between: list[Declare], outer: Loop, inner: CountedLoop) -> None:
    """Moves the declarations into the inner body, where each is computed again from the same values."""
    site, loop = patch.site, inner.loop
    taken = {each.name for each in (inner.counter, *declared(loop.body))}
    for each in between:
        variable, words = each.variable, set(re.findall(r"\w+", site.sources.expanded(each.span)))
        is_simple = isinstance(variable.type, Scalar | Vector | Pointer) and variable not in site.code.escaped
        is_steady = each.initial and site.code.is_invariant(each.initial, loop)
        is_named = re.search(rf"\b{variable.name}\b", site.sources.expanded(loop.header))
        if not (is_simple and is_steady) or is_named or words & taken or site.code.may_change(variable, loop):
            raise Refuse(f"the declaration of `{variable.name}` cannot move into the inner loop")
    places = sorted({site.place(declaration_at(site, each.variable.span).node.span) for each in between})
    if places:
        path, whole = places[0].path, site.place(outer.span)
        if site.layout(path).has_conditional(whole.start, site.place(loop.header).start):
            raise Refuse("an `#if` stands between the two loops")
        for place in places:
            patch.remove(path, place.start, place.end)
        lines = [
            line for each in places for line in site.sources.texts[path][each.start : each.end].splitlines()
        ]
        patch.at_top(loop.body, [line.strip() for line in lines])


def _first_test(site: Site, count: CountedLoop) -> str:
    """The loop's condition, for the counter's first value."""
    assert count.first and count.loop.condition
    first, condition = site.operand(count.first.span), site.place(count.loop.condition.span)
    if bare(count.first).type != count.counter.type:
        first = f"({type_name(site, count.counter.type, count.counter)}){first}"
    (name,) = (site.place(each.span) for each in mentions(count.counter, count.loop.condition))
    text = site.sources.texts[condition.path]
    return text[condition.start : name.start] + first + text[name.end : condition.end]
