"""Correct an untrue `ivdep`.

It gets the `safelen` that does hold, or is removed if each iteration needs the one before. The loop becomes
slower, and right: the emulator ignores `ivdep`, so the fault shows on hardware alone.

```diff
 __kernel void echo(__global float *restrict sound, int n)
 {
-    #pragma ivdep
+    #pragma ivdep safelen(8)
     for (int i = 8; i < n; i++)
         sound[i] += 0.5f * sound[i - 8];
 }
```

```diff
 void running(sycl::queue &q, int *sum, int n) {
   q.single_task<class Running>([=]() {
-    [[intel::ivdep]]
     for (int i = 2; i < n; i++) sum[i] += sum[i - 1] ^ sum[i - 2];
   });
 }
```
"""

import math
from collections.abc import Iterator

from loopsight.analyses.facts import Dependence
from loopsight.fixes.draft import Draft
from loopsight.fixes.editing import directives
from loopsight.fixes.editing.patch import Patch
from loopsight.fixes.legality.proofs import declared_at, least_distances
from loopsight.fixes.site import Site

CODES = ("unsafe-ivdep",)


def propose(site: Site) -> Iterator[Draft]:
    dependence = site.subject
    if not (isinstance(dependence, Dependence) and dependence.loop.source):
        return
    ivdep, loop = dependence.ivdep, dependence.loop.source
    if ivdep is None:
        return
    denied = [each for copy in site.copies(loop) for each in copy.dependences if each.ivdep]
    spans = {declared_at(each.later.memory) for each in denied if each.certainty == "proven"}
    distances = least_distances(site, loop)
    least = min(distances.get(span, 1) for span in (*spans, declared_at(dependence.later.memory)))
    distance = 1 if least == math.inf else int(least)
    patch = Patch(site)
    if distance > 1 and ivdep.argument_spans:
        directives.set_number(patch, ivdep.argument_spans[0], distance)
    elif distance > 1:
        array = site.text(ivdep.array.span) if ivdep.array else None
        patch.replace(ivdep.span, directives.spelt_ivdep(site, array, distance).strip("[]"))
    else:
        directives.remove(patch, ivdep)
    action = f"Limit `ivdep` to a `safelen` of {distance}" if distance > 1 else "Remove `ivdep`"
    assumption = None if dependence.certainty == "proven" else "the index can repeat"
    yield Draft(
        action,
        patch.edits(),
        assumption,
        mends="no update is lost",
        basis="values" if distance > 1 else "hardware",
    )
