"""Choose a loop's unroll factor.

Each factor that divides the trip count is estimated, and the smallest that comes within 3% of the best time
is taken. So the design fits, and does not ask for more than memory delivers. A sum that the unrolling would
hold up gets its terms gathered as well.

```diff
 __kernel void invert(__global const int *restrict in, __global int *restrict out)
 {
-    #pragma unroll 7
+    #pragma unroll 16
     for (int i = 0; i < 60000; i++)
         out[i] = ~in[i];
 }
```

```diff
 void offset(sycl::queue &q, const float *in, float *out, float bias, int n) {
   q.single_task<class Offset>([=]() [[intel::kernel_args_restrict]] {
+    #pragma unroll 16
     for (int i = 0; i < n; i++) out[i] = in[i] + bias;
   });
 }
```
"""

from collections.abc import Iterator

from loopsight.fixes.draft import Draft, Refuse
from loopsight.fixes.editing import directives
from loopsight.fixes.editing.patch import Patch
from loopsight.fixes.site import Site
from loopsight.fixes.trial import NOTICEABLE
from loopsight.fixes.tuning.apply import draft_of
from loopsight.fixes.tuning.knobs import factors_for, trips_of
from loopsight.fixes.tuning.points import Choice, Evaluator, Point, by_merit
from loopsight.ir import expressions as ir
from loopsight.ir.declarations import find_directive
from loopsight.ir.statements import Loop
from loopsight.ir.walk import walk
from loopsight.model.estimates import LoopEstimate
from loopsight.rules.unrolling import UnrollAdvice
from loopsight.timing.results import MemoryBound

CODES = ("unroll-remainder", "unroll-too-large", "unroll-unknown-trip-count", "bandwidth-bound")
ON = "loop"
_MOST_DRAFTS = 3


def propose(site: Site) -> Iterator[Draft]:
    loop = _loop(site)
    if loop is None or (site.finding and not find_directive(loop.directives, "unroll")):
        return
    evaluator = Evaluator(site.analysis, site.estimate, site.checkpoint)
    present, trips = evaluator.factors.get(loop, 1), trips_of(site.estimate, loop)
    factors = {
        *factors_for(trips),
        *([site.subject.factor] if isinstance(site.subject, UnrollAdvice) else []),
    }
    if any(isinstance(node, ir.ChannelRead | ir.ChannelWrite) for node in walk(loop, into_calls=True)):
        raise Refuse("another factor would change the number of channel calls")
    tried = list(_rising(evaluator, loop, sorted(factors - {present}), present))
    ranked = by_merit(tried)
    if isinstance(site.subject, Loop) and not (ranked and ranked[0].speedup >= NOTICEABLE):
        patch = Patch(site)
        directives.remove(patch, *(each for each in loop.directives if each.name == "unroll"))
        yield Draft(
            "Remove the `unroll`, as no factor gains",
            patch.edits(),
            mends="the compiler does not warn",
            basis="hardware",
        )
    if not ranked:
        raise Refuse("no other factor fits" if len(factors) > 1 else "the loop runs only once")
    for point in ranked[:_MOST_DRAFTS]:
        factor = point.choice.unrolls[loop]
        action = (
            "Do not unroll" if factor == 1 else "Unroll fully" if factor == trips else f"Unroll by {factor}"
        )
        yield draft_of(site, point.choice, action)


def _loop(site: Site) -> Loop | None:
    match site.subject:
        case LoopEstimate(source=loop) | UnrollAdvice(loop=loop) | (Loop() as loop):
            return loop
        case MemoryBound(loop=LoopEstimate(source=loop)):
            return loop
    return None


def _rising(evaluator: Evaluator, loop: Loop, factors: list[int], present: int) -> Iterator[Point]:
    fastest, idle = evaluator.current.seconds if present == 1 else float("inf"), 0
    for factor in factors:
        point = evaluator.point(Choice({loop: factor}))
        idle = 0 if point.seconds < fastest * 0.99 else idle + 1
        if not point.fits or idle > 2:
            return
        fastest = min(fastest, point.seconds)
        yield point
