"""Ask for the II at which a loop no longer lowers the clock.

The loop takes longer, and all else runs faster. It is offered only where that is a gain.

```diff
 __kernel void noise(__global uint *restrict out, uint seed, int n)
 {
+    #pragma ii 3
     for (int s = 0; s < 100; s++)
         seed = ((((((((seed + 7) ^ 3) + 11) ^ 5) + 13) ^ 9) + 17) ^ 3) + 19;
     for (int i = 0; i < n; i++)
         out[i] = seed + i;
 }
```

```diff
 void noise(sycl::queue &q, int *out, int n) {
   q.single_task<class Noise>([=]() {
     int seed = n & 255;
+    [[intel::initiation_interval(3)]]
     for (int s = 0; s < 100; s++)
       seed = ((((((((seed + 7) ^ 3) + 11) ^ 5) + 13) ^ 9) + 17) ^ 3) + 19;
     for (int i = 0; i < n; i++) out[i] = seed + i;
   });
 }
```
"""

from collections.abc import Iterator

from loopsight.fixes.draft import Draft, Refuse
from loopsight.fixes.editing import directives
from loopsight.fixes.editing.patch import Patch
from loopsight.fixes.site import Site
from loopsight.ir.expressions import ChannelRead, ChannelWrite
from loopsight.ir.walk import walk

CODES = ("clock-bottleneck",)


def propose(site: Site) -> Iterator[Draft]:
    loop, patch = site.loop.source, Patch(site)
    if any(isinstance(node, ChannelRead | ChannelWrite) for node in walk(loop, into_calls=True)):
        raise Refuse("other kernels would wait longer for its tokens")
    ii = site.choice if isinstance(site.choice, int) else site.loop.full_clock_ii
    directives.set_on_loop(patch, loop, "ii", ii)
    yield Draft(f"Ask for II {ii}", patch.edits(), basis="hardware", choice=ii)
