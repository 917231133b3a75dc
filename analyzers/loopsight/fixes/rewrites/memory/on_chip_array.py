"""Work on a copy on chip.

A buffer that is updated in place costs a round trip to DDR in every iteration. If the index has a small known
range, the loop works on a copy, which is written back afterwards; a forwarding cache is added if the copy
still holds the loop up. The copy's length is written with your own constants. The fix assumes that the buffer
covers it, unless the host gives that length in every run, whoever calls.

```diff
 #define BINS 256
 __kernel void histogram(__global const uint *restrict pixel, __global uint *restrict counts, int n)
 {
+    uint counts_copy[BINS];
+    for (int k = 0; k < BINS; k++)
+        counts_copy[k] = counts[k];
+    int counts_copy_last_index[4];
+    uint counts_copy_last_value[4];
+    #pragma unroll
+    for (int s = 0; s < 4; s++)
+        counts_copy_last_index[s] = -1;
+    #pragma ivdep safelen(4) array(counts_copy)
     for (int i = 0; i < n; i++) {
-        counts[pixel[i] % BINS] += 1;
+        const int counts_copy_index = pixel[i] % BINS;
+        uint counts_copy_value = counts_copy[counts_copy_index];
+        #pragma unroll
+        for (int s = 0; s < 4; s++)
+            if (counts_copy_last_index[s] == counts_copy_index)
+                counts_copy_value = counts_copy_last_value[s];
+        counts_copy_value += 1;
+        counts_copy[counts_copy_index] = counts_copy_value;
+        #pragma unroll
+        for (int s = 0; s < 3; s++) {
+            counts_copy_last_index[s] = counts_copy_last_index[s + 1];
+            counts_copy_last_value[s] = counts_copy_last_value[s + 1];
+        }
+        counts_copy_last_index[3] = counts_copy_index;
+        counts_copy_last_value[3] = counts_copy_value;
     }
+    for (int k = 0; k < BINS; k++)
+        counts[k] = counts_copy[k];
 }
```

```diff
 void letters(sycl::queue &q, const unsigned char *text, int *seen, int n) {
   q.single_task<class Letters>([=]() [[intel::kernel_args_restrict]] {
-    for (int i = 0; i < n; i++) seen[text[i]]++;
+    int seen_copy[256];
+    for (int k = 0; k < 256; k++)
+      seen_copy[k] = seen[k];
+    int seen_copy_last_index[4];
+    int seen_copy_last_value[4];
+    #pragma unroll
+    for (int s = 0; s < 4; s++)
+      seen_copy_last_index[s] = -1;
+    [[intel::ivdep(seen_copy, 4)]]
+    for (int i = 0; i < n; i++) {
+      const int seen_copy_index = text[i];
+      int seen_copy_value = seen_copy[seen_copy_index];
+      #pragma unroll
+      for (int s = 0; s < 4; s++)
+        if (seen_copy_last_index[s] == seen_copy_index)
+          seen_copy_value = seen_copy_last_value[s];
+      seen_copy_value++;
+      seen_copy[seen_copy_index] = seen_copy_value;
+      #pragma unroll
+      for (int s = 0; s < 3; s++) {
+        seen_copy_last_index[s] = seen_copy_last_index[s + 1];
+        seen_copy_last_value[s] = seen_copy_last_value[s + 1];
+      }
+      seen_copy_last_index[3] = seen_copy_index;
+      seen_copy_last_value[3] = seen_copy_value;
+    }
+    for (int k = 0; k < 256; k++)
+      seen[k] = seen_copy[k];
   });
 }
```
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from loopsight.dataflow.graph import Memory
from loopsight.fixes.builds.replay import in_every_kernel, reach_of
from loopsight.fixes.draft import Draft, Refuse
from loopsight.fixes.editing.extents import extent, quoted_constant
from loopsight.fixes.editing.patch import Patch
from loopsight.fixes.editing.type_names import type_name
from loopsight.fixes.legality.memory_uses import Uses, require_no_return, slow_memories, uses_of
from loopsight.fixes.site import Site
from loopsight.ir import expressions as ir
from loopsight.ir.design import HostFact, Parameter
from loopsight.ir.expressions import Expression
from loopsight.ir.queries import assigned, bare
from loopsight.ir.statements import Loop
from loopsight.source.figures import count
from loopsight.source.positions import NO_SPAN, Span

CODES = ("memory-dependency", "serial-region")
ON = "loop"
_MOST_BYTES = 256 * 1024


def propose(site: Site) -> Iterator[Draft]:
    return in_every_kernel(site, _drafts)


def _drafts(site: Site) -> Iterator[Draft]:
    serial = [each.dependence.later.memory for each in site.loop.serial_regions if each.dependence]
    memories = [each for each in dict.fromkeys([*slow_memories(site), *serial]) if each.space == "global"]
    varying = {unit.memory for unit in site.estimate.units if unit.pattern.kind != "invariant"}
    if memories := [each for each in memories if each in varying]:
        for outer in reversed(site.code.loops_around(site.loop.source)):
            try:
                yield _around(site, outer, memories)
            except Refuse:
                continue
        yield _around(site, site.loop.source, memories)


class _Length(NamedTuple):
    text: str
    assumption: str | None = None
    relies_on: tuple[Span, ...] = ()
    is_whole: bool = False
    """Whether it is the buffer's own, and not the range of the index."""


def _around(site: Site, loop: Loop, memories: list[Memory]) -> Draft:
    require_no_return(site, loop)
    patch = Patch(site)
    lengths = [_copy(patch, loop, uses_of(site, loop, memory), memory) for memory in memories]
    return Draft(
        f"Work on a copy of {' and '.join(f'`{each.name}`' for each in memories)} on chip",
        patch.edits(),
        " and ".join(each.assumption for each in lengths if each.assumption) or None,
        relies_on=tuple(span for each in lengths for span in each.relies_on),
        choice={memory.name for memory, each in zip(memories, lengths, strict=True) if each.is_whole},
        then="forwarding-cache",
        at=(site.loop.source,),
    )


def _copy(patch: Patch, loop: Loop, uses: Uses, memory: Memory) -> _Length:
    site, variable = patch.site, uses.variable
    parameter = next((each for each in site.kernel.parameters if each.variable is variable), None)
    if parameter is None or variable in assigned(site.kernel.body):
        raise Refuse(f"`{variable.name}` may not point to the start of its buffer")
    length = _length(
        site, loop, parameter, memory, [_subscript(site, name, parameter) for name in uses.places]
    )
    copy, k = patch.names.derived(variable.name, "copy"), patch.counter
    for name in uses.places:
        patch.replace(name.span, copy)
    patch.require_replaced(variable.name, loop.span)
    header = f"for (int {k} = 0; {k} < {length.text}; {k}++)"
    declaration = f"{type_name(site, memory.type, variable)} {copy}[{length.text}];"
    patch.before(loop, [declaration, header, f"\t{copy}[{k}] = {variable.name}[{k}];"])
    patch.after(loop, [header, f"\t{variable.name}[{k}] = {copy}[{k}];"])
    if length.assumption or parameter.is_accessor or _runs_alone(site):
        return length
    return length._replace(assumption=f"nothing else writes to `{variable.name}` while the kernel runs")


def _length(
    site: Site, loop: Loop, parameter: Parameter, memory: Memory, indices: list[Expression]
) -> _Length:
    given, name = parameter.given, parameter.variable.name
    ends = [end for index in indices for end in site.code.range_of(index)]
    reach, most = 1 + max(ends), _MOST_BYTES // memory.type.size
    if isinstance(site.choice, set):
        is_whole = memory.name in site.choice
    elif min(reach, given.count or reach) > most:
        raise Refuse(f"nothing bounds the index of `{name}` to a range that fits on chip")
    else:
        is_whole = bool(
            given.count and (given.count < reach or (given.certain and given.count <= min(2 * reach, most)))
        )
    if is_whole and given.count:
        return _of_buffer(site, loop, name, given)
    text = extent(site, indices, loop)
    if given.certain and given.constant and given.count and reach <= given.count:
        return _Length(text, relies_on=(given.constant,))
    # Unlike a buffer, a USM pointer may lead to the middle of its allocation.
    may_be_negative = min(ends) < 0 and site.is_sycl and not parameter.is_accessor
    elements = count(int(text), "element") if text.isdigit() else f"`{text}` elements"
    return _Length(text, f"`{name}` has at least {elements}{' and no index is negative' * may_be_negative}")


def _of_buffer(site: Site, loop: Loop, name: str, given: HostFact) -> _Length:
    text = quoted_constant(site, given.constant, loop) if given.constant else None
    # No one constant gives the length, so any macro in the function that does may be part of it.
    source = given.constant or (
        site.sources.trees[given.span.chunk].span if given.certain and given.span != NO_SPAN else None
    )
    relies_on = (source,) if source and not text else ()
    reach = reach_of(site)
    is_proven = given.certain and (given.constant or not reach.numbers(reach.family.present))
    text = text or str(given.count)
    assumption = f"`{name}` has {text if text.isdigit() else f'`{text}`'} elements in every run"
    return _Length(text, None if is_proven else assumption, relies_on, is_whole=True)


def _runs_alone(site: Site) -> bool:
    """Elements that the loop leaves alone are written back too, which would undo another's stores."""
    path = site.syntax(site.kernel.span)
    statements = [(node, block) for node, block in pairwise(path) if block.kind == "compound_statement"]
    ends = (
        each.text.rstrip("; ")
        for node, block in statements
        for each in block.children[block.children.index(node) :][:2]
    )
    is_awaited = any(end.endswith(("wait()", "wait_and_throw()")) for end in ends)
    return is_awaited and len(site.analysis.design.kernels) == 1


def _subscript(site: Site, name: ir.Name, parameter: Parameter) -> Expression:
    """An array can stand wherever a pointer is used, but an accessor has other uses too."""
    offset, *outer = site.code.around(name)
    syntax = site.syntax(name.span)[1]
    is_plain = not parameter.is_accessor or (
        syntax.kind == "subscript_expression" and syntax.span == outer[0].span
    )
    if not (isinstance(offset, ir.Offset) and isinstance(outer[0], ir.Dereference) and is_plain):
        raise Refuse(
            f"line {site.line(name.span)} does not use `{name.variable.name}` with a plain subscript"
        )
    return bare(offset.count)
