"""Give an on-chip array the banks or ports that it needs.

Attributes that forbid a stall-free layout are removed. Otherwise the array is banked by the address bits that
tell its accesses apart, or is double-pumped, which may lower the clock.

```diff
 __kernel void weave(__global const int *restrict in, __global int *restrict out, int n)
 {
-    int __attribute__((numbanks(1), bankwidth(4), singlepump)) tile[64][4];
+    int tile[64][4];
     for (int i = 0; i < 64; i++) {
         #pragma unroll
         for (int lane = 0; lane < 4; lane++)
             tile[(i + lane) & 63][lane] = in[4 * i + lane];
     }
     for (int i = 0; i < n; i++)
         out[i] = tile[i & 63][in[i] & 3];
 }
```

```diff
 void harmonics(sycl::queue &q, const int *in, int *out, int n) {
   q.single_task<class Harmonics>([=]() [[intel::kernel_args_restrict]] {
-    [[intel::singlepump, intel::max_replicates(1)]] int curve[256];
+    int curve[256];
     for (int i = 0; i < 256; i++) curve[i] = in[i];
     for (int i = 0; i < n; i++) {
       const int at = in[i];
       out[i] = curve[at & 255] + curve[(3 * at) & 255] + curve[(5 * at) & 255];
     }
   });
 }
```
"""

from collections.abc import Iterator

from loopsight.fixes.draft import Draft
from loopsight.fixes.editing import directives
from loopsight.fixes.editing.declarations import declaration_at
from loopsight.fixes.editing.patch import Patch
from loopsight.fixes.site import Site
from loopsight.ir.declarations import Variable
from loopsight.ir.types import Array, next_power_of_two
from loopsight.model.estimates import MemoryEstimate

CODES = ("local-memory-arbitration",)
_OF_LAYOUT = (
    *("singlepump", "max_replicates", "simple_dual_port", "numreadports", "numwriteports"),
    *("numbanks", "bankwidth", "bank_bits"),
)
_MOST_BANKS = 64

_Attribute = tuple[str, tuple[int, ...]]


def propose(site: Site) -> Iterator[Draft]:
    memory = site.subject
    if not isinstance(memory, MemoryEstimate) or memory.memory.variable is None:
        return
    variable = memory.memory.variable
    limits = [each for each in variable.directives if each.name in _OF_LAYOUT]
    unaided: list[list[_Attribute]] = [[]] if limits else []
    for attributes in [*unaided, *_layouts(variable, memory)]:
        patch = Patch(site)
        directives.remove(patch, *limits)
        if attributes:
            directives.add_to_variable(
                patch, variable, [directives.spelt(site, n, *a) for n, a in attributes]
            )
        named = ", ".join(
            f"`{name}({', '.join(map(str, values))})`".replace("()", "") for name, values in attributes
        )
        action = (
            f"Give `{variable.name}` {named}" if attributes else f"Let the compiler lay out `{variable.name}`"
        )
        # Address bits beyond the array's are refused, so these suit its present lengths alone.
        is_sized = any(name == "bank_bits" for name, _ in attributes)
        lengths = tuple(each.span for each in declaration_at(site, variable.span).arrays if is_sized)
        yield Draft(action, patch.edits(), mends="no access stalls", basis="hardware", relies_on=lengths)


def _layouts(variable: Variable, memory: MemoryEstimate) -> Iterator[list[_Attribute]]:
    """A bank for each index of one dimension, or for each unrolled lane; the last dimension first."""
    lengths, element = [], variable.type
    while isinstance(element, Array):
        lengths.append(element.length or 1)
        element = element.element
    width: _Attribute = ("bankwidth", (next_power_of_two(element.size),))
    lanes = next_power_of_two(max(memory.writes, 2))
    below = 1
    for length in reversed(lengths):
        for banks in sorted({min(lanes, next_power_of_two(length)), next_power_of_two(length)}):
            low = below.bit_length() - 1
            if 1 < banks <= _MOST_BANKS and below == 1:
                yield [("numbanks", (banks,)), width]
            elif 1 < banks <= _MOST_BANKS and below == 1 << low:
                yield [("bank_bits", tuple(reversed(range(low, low + banks.bit_length() - 1)))), width]
        below *= length
    if not memory.double_pumped:
        yield [("doublepump", ())]
