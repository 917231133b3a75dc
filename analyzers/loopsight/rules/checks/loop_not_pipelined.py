"""A loop of a single-task kernel runs one iteration at a time.

Each iteration must leave the pipeline before the next enters, so every one pays the whole
latency of the loop's body. That matters when the loops inside it are short.

The causes, and their remedies:

- inner loops in different branches: use one inner loop, with the condition inside it.
- an inner loop whose trip count changes, so that iterations could overtake each other: give it
  a fixed bound and guard its body, or merge the nest into one loop.
- an exit test that waits for memory, a channel or an inner loop: work out the number of
  iterations before the loop.

Newer releases pipeline more of these, so name yours with `--compiler`. A loop that asks not to
be pipelined is not reported. See "Loops in a Single Work-Item Kernel" in Intel's Best Practices
Guide.

## Example

```opencl
kernel void rows(global const int *restrict x, global int *restrict out, int n, int m) {
    for (int r = 0; r < n; r++) {
        int all = 0;
        if (r % 2)
            for (int c = 0; c < m; c++) all += x[r * m + c];
        else
            for (int c = 0; c < m; c++) all ^= x[r * m + c];
        out[r] = all;
    }
}
```

## Instead

```opencl
kernel void rows(global const int *restrict x, global int *restrict out, int n, int m) {
    for (int r = 0; r < n; r++) {
        int all = 0;
        for (int c = 0; c < m; c++)
            all = r % 2 ? all + x[r * m + c] : all ^ x[r * m + c];
        out[r] = all;
    }
}
```
"""

from collections.abc import Iterator

from loopsight.model.estimates import KernelEstimate
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem
from loopsight.rules.loops import drain_cycles
from loopsight.source.figures import count
from loopsight.timing.results import Change

# By cause: why, the note on each line to blame, and the remedy.
_WORDS = {
    "divergent-inner-loops": (
        "its iterations may take different inner loops",
        "only some iterations run this loop",
        "use one inner loop, with the condition inside it",
    ),
    "out-of-order-inner-loop": (
        "an inner loop's trip count changes from one iteration to the next",
        "this loop's trip count changes",
        "give the inner loop a fixed bound and guard its body, or merge both into one loop",
    ),
    "exit-condition": (
        "its exit test is not known when an iteration starts",
        "the exit test waits for this",
        "work out the number of iterations before the loop, or merge the nest into one loop",
    ),
}


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    for loop in kernel.loops:
        if loop.status == "not-pipelined" and loop.cause in _WORDS:
            why, note, remedy = _WORDS[loop.cause]
            wait = count(drain_cycles(kernel, loop), "cycle")
            yield Problem(
                "warning",
                loop.source.header,
                f"loop is not pipelined, which adds about {wait} to each iteration: {why}",
                remedy,
                [(span, note) for span in loop.blockers],
                loop,
                what_if=Change(ii={loop: 1}),
                needs_whole_kernel=True,
            )
