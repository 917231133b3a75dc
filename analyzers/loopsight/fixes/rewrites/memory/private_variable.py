"""Keep an element in a private variable while the loop runs.

A loop that updates one element of a buffer waits for memory in every iteration. The element is loaded once
before the loop and stored once after it, even if the loop does not run: unless the statement before it sets
the element, the fix assumes that this does no harm.

```diff
 __kernel void high_tide(__global const int *restrict level, __global int *restrict marks, int day, int n)
 {
-    marks[day] = 0;
+    int marks_value = 0;
     for (int i = 0; i < n; i++) {
-        if (level[i] > marks[day])
-            marks[day] += level[i];
+        if (level[i] > marks_value)
+            marks_value += level[i];
     }
+    marks[day] = marks_value;
 }
```

```diff
 void peak(sycl::queue &q, sycl::buffer<int> &level_buf, sycl::buffer<int> &top_buf, int n) {
   q.submit([&](sycl::handler &h) {
     sycl::accessor level(level_buf, h, sycl::read_only);
     sycl::accessor top(top_buf, h, sycl::read_write);
     h.single_task<class Peak>([=]() [[intel::kernel_args_restrict]] {
+      int top_value = top[0];
       for (int i = 0; i < n; i++) {
-        if (level[i] > top[0]) top[0] = level[i];
+        if (level[i] > top_value) top_value = level[i];
       }
+      top[0] = top_value;
     });
   });
 }
```
"""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from itertools import combinations

from loopsight.dataflow.graph import Access, Memory
from loopsight.fixes.builds.replay import in_every_kernel
from loopsight.fixes.draft import Draft, Refuse
from loopsight.fixes.editing.patch import Patch
from loopsight.fixes.editing.type_names import type_name
from loopsight.fixes.legality.memory_uses import Uses, is_written, require_no_return, slow_memories, uses_of
from loopsight.fixes.site import Site
from loopsight.ir import expressions as ir
from loopsight.ir.declarations import Variable
from loopsight.ir.expressions import Expression
from loopsight.ir.queries import bare, form, is_pure, origin
from loopsight.ir.statements import Block, Evaluate, Loop
from loopsight.ir.types import Field
from loopsight.ir.walk import walk
from loopsight.source.figures import listing, quoted

CODES = ("memory-dependency",)


def propose(site: Site) -> Iterator[Draft]:
    return in_every_kernel(site, _drafts)


def _drafts(site: Site) -> Iterator[Draft]:
    loop, patch = site.loop.source, Patch(site)
    kept: dict[str, bool] = {}
    chosen = []
    for memory in _wanted(site):
        require_no_return(site, loop)
        uses = uses_of(site, loop, memory)
        kept |= (_keep(patch, loop, uses, places) for places in _elements(site, loop, uses))
        patch.require_replaced(uses.variable.name, loop.span)
        chosen.append(uses.variable.name)
    if kept:
        unsure = listing([f"`{text}`" for text, is_sure in kept.items() if not is_sure])
        assumption = f"{unsure} may be read and written back even when the loop would not" if unsure else None
        names = quoted(kept)
        draft = Draft(f"Keep {names} in a private variable", patch.edits(), assumption, choice=chosen)
        yield draft
        # The compiler does as much for an array on chip, where only a faster sum gains.
        yield replace(draft, then="accumulator", at=(loop,))


def _wanted(site: Site) -> list[Memory]:
    """Those that hold the loop up at a fixed address. Another build gets the same, whatever it gains."""
    if isinstance(site.choice, list):
        places = (node for node in walk(site.loop.source) if isinstance(node, Expression))
        names = {place.span: variable.name for place in places if (variable := origin(place))}
        accesses = [each for each in site.estimate.graph.top.effects() if isinstance(each, Access)]
        found = (each.memory for name in site.choice for each in accesses if names.get(each.span) == name)
        return list(dict.fromkeys(found))
    units = (unit for unit in site.estimate.units if unit.region is site.loop.region)
    moving = {unit.memory for unit in units if unit.pattern.kind != "invariant"}
    return [each for each in slow_memories(site) if each not in moving]


def _elements(site: Site, loop: Loop, uses: Uses) -> list[list[Expression]]:
    """The places, grouped by element."""
    groups: dict[Hashable, list[Expression]] = {}
    for place in uses.places.values():
        if not all(
            site.code.is_invariant(index, loop) for index in _path(place) if isinstance(index, Expression)
        ):
            raise Refuse(f"`{site.text(place.span)}` is not the same element in every iteration")
        groups.setdefault(form(place), []).append(place)
    for (one, *_), (other, *_) in combinations(groups.values(), 2):
        if not _are_apart(_path(one), _path(other)):
            raise Refuse(f"`{site.text(one.span)}` and `{site.text(other.span)}` may be the same element")
    return list(groups.values())


def _path(place: Expression) -> list[Expression | Field]:
    """The subscripts and fields that lead to a place."""
    match place:
        case ir.Member(base=base, field=field):
            return [*_path(base), field]
        case ir.Offset(pointer=ir.Offset()):
            raise Refuse("the element is reached by pointer arithmetic in several steps")
        case ir.Index(base=base, index=index) | ir.Offset(pointer=base, count=index):
            return [*_path(base), index]
        case ir.Dereference(pointer=ir.Name()):
            return [ir.Constant(place.type, place.span, 0)]
        case ir.Dereference(pointer=inner) | ir.AddressOf(place=inner) | ir.Convert(operand=inner):
            return _path(inner)
    return []


def _are_apart(one: list[Expression | Field], other: list[Expression | Field]) -> bool:
    for mine, theirs in zip(one, other, strict=False):
        if isinstance(mine, Field) and isinstance(theirs, Field):
            # The members of a union overlap, and what lies within them cannot be compared.
            if mine != theirs:
                first, second = sorted((mine, theirs), key=lambda field: field.offset)
                return first.offset + first.type.size <= second.offset
        elif isinstance(mine, Field) or isinstance(theirs, Field):
            return False
        elif (split := _split(mine))[0] == _split(theirs)[0] and split != _split(theirs):
            return True
    return False


def _split(index: Expression) -> tuple[Hashable, float]:
    match bare(index):
        case ir.Constant(value=value):
            return None, value
        case ir.Binary(operator="add", left=left, right=right) if isinstance(
            last := bare(right), ir.Constant
        ):
            return form(bare(left)), last.value
    return form(bare(index)), 0


def _keep(patch: Patch, loop: Loop, uses: Uses, places: list[Expression]) -> tuple[str, bool]:
    """Gives the element's text, and whether the program is known to write it anyway."""
    site, first = patch.site, places[0]
    text, field = (
        site.text(first.span),
        next((each for each in _path(first)[::-1] if isinstance(each, Field)), None),
    )
    declared = Variable(field.name, field.type, field.span) if field else uses.variable
    kind = type_name(site, first.type, declared)
    name = patch.names.derived(
        uses.variable.name, first.field.name if isinstance(first, ir.Member) else "value"
    )
    for place in places:
        patch.replace(place.span, name)
    start = _assignment_before(patch, loop, first)
    if start:
        patch.replace(start.target.span, f"{kind} {name}")
    else:
        patch.before(loop, [f"{kind} {name} = {text};"])
    if start or any(is_written(site, place) for place in places):
        patch.after(loop, [f"{text} = {name};"])
    return text, start is not None


def _assignment_before(patch: Patch, loop: Loop, place: Expression) -> ir.Assign | None:
    """A plain `place = value;` just above the loop, which can become the variable's declaration."""
    site, block = patch.site, patch.site.code.parents.get(loop)
    if not (isinstance(block, Block) and patch.has_braces(block)):
        return None
    match block.statements[: block.statements.index(loop)]:
        case [*_, Evaluate(expression=ir.Assign(target=target, value=value) as assignment)]:
            is_plain = is_pure(value) and not any(isinstance(node, ir.Current) for node in walk(value))
            if is_plain and form(target) == form(place):
                start, end = site.sources.locate(assignment.span), site.place(loop.span)
                # A declaration can neither follow a label, nor be in an `#if` that its uses are not in.
                is_free = site.syntax(assignment.span)[2].kind == "compound_statement"
                is_apart = site.layout(start.path).has_conditional(start.end, end.start)
                return assignment if is_free and not is_apart else None
    return None
