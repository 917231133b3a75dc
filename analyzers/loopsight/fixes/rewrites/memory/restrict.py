"""Promise that pointers do not overlap.

Unless it is told otherwise, the compiler assumes that any store may change what the next iteration loads, and
waits for it. In OpenCL the pointers that are involved become `restrict`; a SYCL kernel gets
`kernel_args_restrict`, which covers all of its pointers and accessors.

```diff
-__kernel void scale(__global const float *in, __global float *out, float gain, int n)
+__kernel void scale(__global const float *restrict in, __global float *restrict out, float gain, int n)
 {
     for (int i = 0; i < n; i++)
         out[i] = gain * in[i];
 }
```

```diff
 void scale(sycl::queue &q, const float *in, float *out, float gain, int n) {
-  q.single_task<class Scale>([=]() {
+  q.single_task<class Scale>([=]() [[intel::kernel_args_restrict]] {
     for (int i = 0; i < n; i++) out[i] = gain * in[i];
   });
 }
```
"""

import re
from collections.abc import Iterator

from loopsight.fixes.draft import Draft, Refuse
from loopsight.fixes.editing import directives
from loopsight.fixes.editing.declarations import declaration_at
from loopsight.fixes.editing.patch import Patch
from loopsight.fixes.site import Site
from loopsight.ir.design import Parameter
from loopsight.ir.types import Pointer
from loopsight.source.figures import listing

CODES = ("missing-restrict",)
_MOST_NAMES = 5


def propose(site: Site) -> Iterator[Draft]:
    aliases = [each for loop in site.estimate.loops for each in loop.dependences if each.certainty == "alias"]
    involved = {access.memory.variable for each in aliases for access in (each.earlier, each.later)}
    pointers = [each for each in site.kernel.parameters if isinstance(each.variable.type, Pointer)]
    chosen = [each for each in pointers if each.variable in involved]
    if not chosen:
        raise Refuse("the pointers that may overlap are not arguments of the kernel")
    patch = Patch(site)
    if site.is_sycl:
        directives.add_to_kernel(patch, [directives.spelt(site, "kernel_args_restrict")])
        action, chosen = "Add `kernel_args_restrict`", pointers
    else:
        for parameter in chosen:
            _qualify(patch, parameter)
        action = "Add `restrict`"
    names = listing(
        [f"`{each.variable.name}`" for each in sorted(chosen, key=lambda each: each.variable.span)]
    )
    names = names if len(chosen) <= _MOST_NAMES else f"its {len(chosen)} buffers"
    # The promise also covers the buffers that hold up no loop, unless they have made it themselves.
    others = [each for each in pointers if each not in chosen and _may_overlap(each)]
    assumption = f"{names} never overlap{' each other or another buffer' * bool(others)}"
    assumption = assumption if len(chosen) > 1 else f"nothing else points into {names}"
    yield Draft(action, patch.edits(), assumption, basis="hardware")


def _may_overlap(parameter: Parameter) -> bool:
    of = parameter.variable.type
    return isinstance(of, Pointer) and not of.restrict and of.space != "local"


def _qualify(patch: Patch, parameter: Parameter) -> None:
    name = patch.site.place(parameter.variable.span)
    layout = patch.site.layout(name.path)
    spelling = re.search(r"\b(?:__)?restrict(?:__)?\b", layout.code)
    word = spelling[0] if spelling else "restrict"
    if arrays := declaration_at(patch.site, parameter.variable.span).arrays:
        inside = layout.code.index("[", name.end) + 1
        patch.splice(name.path, inside, inside, word + " " * bool(arrays[0].get("size")))
    else:
        patch.splice(name.path, name.start, name.start, f"{word} ")
