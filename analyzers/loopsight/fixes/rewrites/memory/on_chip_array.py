"""Work on a copy on chip.

A buffer that is updated in place costs a round trip to DDR in every iteration. If the index has a small known
range, the loop works on a copy, which is written back afterwards; a forwarding cache is added if the copy
still holds the loop up. The fix assumes that the buffer covers that whole range, unless the host shows it.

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

from loopsight.dataflow.graph import Memory
from loopsight.fixes.draft import Draft, Refuse
from loopsight.fixes.editing.patch import Patch
from loopsight.fixes.editing.type_names import type_name
from loopsight.fixes.legality.memory_uses import Uses, require_no_return, slow_memories, uses_of
from loopsight.fixes.site import Site
from loopsight.ir import expressions as ir
from loopsight.ir.expressions import Expression
from loopsight.ir.queries import assigned, bare
from loopsight.ir.statements import Loop
from loopsight.source.figures import count

CODES = ("memory-dependency", "serial-region")
ON = "loop"
_MOST_BYTES = 256 * 1024


def propose(site: Site) -> Iterator[Draft]:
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


def _around(site: Site, loop: Loop, memories: list[Memory]) -> Draft:
    require_no_return(site, loop)
    patch = Patch(site)
    assumed = [_copy(patch, loop, uses_of(site, loop, memory), memory) for memory in memories]
    action = f"Work on a copy of {' and '.join(f'`{each.name}`' for each in memories)} on chip"
    return Draft(
        action,
        patch.edits(),
        " and ".join(filter(None, assumed)) or None,
        then="forwarding-cache",
        at=(site.loop.source,),
    )


def _copy(patch: Patch, loop: Loop, uses: Uses, memory: Memory) -> str | None:
    """Gives what must be assumed of the buffer's length."""
    site, variable = patch.site, uses.variable
    constants: list[ir.Constant] = []
    parameter = next((each for each in site.kernel.parameters if each.variable is variable), None)
    if parameter is None or variable in assigned(site.kernel.body):
        raise Refuse(f"`{variable.name}` may not point to the start of its buffer")
    ends = [end for name in uses.places for end in site.code.range_of(_subscript(site, name), constants)]
    reach = 1 + max(ends)
    length = min(reach, parameter.elements or reach)
    if length * memory.type.size > _MOST_BYTES:
        raise Refuse(f"nothing bounds the index of `{variable.name}` to a range that fits on chip")
    size, copy = _named(site, length, constants), patch.names.derived(variable.name, "copy")
    for name in uses.places:
        patch.replace(name.span, copy)
    patch.require_replaced(variable.name, loop.span)
    k = patch.counter
    header = f"for (int {k} = 0; {k} < {size}; {k}++)"
    declaration = f"{type_name(site, memory.type, variable)} {copy}[{size}];"
    patch.before(loop, [declaration, header, f"\t{copy}[{k}] = {variable.name}[{k}];"])
    patch.after(loop, [header, f"\t{variable.name}[{k}] = {copy}[{k}];"])
    if parameter.elements:
        return None
    # Unlike a buffer, a USM pointer may lead to the middle of its allocation.
    may_be_negative = min(ends) < 0 and site.is_sycl and not parameter.is_accessor
    return f"`{variable.name}` has at least {count(length, 'element')}" + (
        " and no index is negative" if may_be_negative else ""
    )


def _subscript(site: Site, name: ir.Name) -> Expression:
    offset = site.code.parents.get(name)
    if not isinstance(offset, ir.Offset) or site.syntax(name.span)[1].kind != "subscript_expression":
        raise Refuse(
            f"line {site.line(name.span)} does not use `{name.variable.name}` with a plain subscript"
        )
    return bare(offset.count)


def _named(site: Site, length: int, constants: list[ir.Constant]) -> str:
    """In terms of the user's macro or constant, if one bounds the index."""
    local = {variable.name for variable in site.code.declarations}
    for constant in sorted(constants, key=lambda each: -each.value):
        name = site.text(constant.span) if site.sources.editable(constant.span) else ""
        if name.isidentifier() and name not in local and length - constant.value in (0, 1):
            return name if constant.value == length else f"{name} + 1"
    return str(length)
