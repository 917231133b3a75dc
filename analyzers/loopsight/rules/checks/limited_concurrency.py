"""Fewer iterations or work-items are in flight than the pipeline has room for.

A pipeline that is 200 cycles deep works at full rate only with 200 iterations in it. These keep them out:

- `max_concurrency` and `private_copies`: an iteration holds its copy of each array that the loop
  declares from start to end, and the next waits for a free one;
- `disable_loop_pipelining`, and an `ii` above what the loop needs;
- in an NDRange kernel, small work-groups: only a few groups have a copy of the local memory, each
  must pass a barrier whole, and a work-item ends one iteration of a loop before it starts the next.

The directives save area, which is worth it in a loop that takes little of the time. A limit that
the code asks for is a warning only where it doubles the time.

See "Loop Concurrency" in Intel's Programming Guide, and the tutorial "private_copies".

## Example

```opencl
kernel void flip(global const int *restrict in, global int *restrict out, int rows) {
    #pragma max_concurrency 1
    for (int r = 0; r < rows; r++) {
        int row[64];
        for (int i = 0; i < 64; i++) row[i] = in[r * 64 + i];
        for (int i = 0; i < 64; i++) out[r * 64 + i] = row[63 - i];
    }
}
```

## Instead

```opencl
kernel void flip(global const int *restrict in, global int *restrict out, int rows) {
    for (int r = 0; r < rows; r++) {
        int row[1024];
        for (int i = 0; i < 1024; i++) row[i] = in[r * 1024 + i];
        for (int i = 0; i < 1024; i++) out[r * 1024 + i] = row[1023 - i];
    }
}
```
"""

import math
from collections.abc import Iterator

from loopsight.ir.declarations import Directive, find_directive
from loopsight.ir.statements import Loop
from loopsight.model.estimates import KernelEstimate, LoopEstimate
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem
from loopsight.rules.loops import drain_cycles
from loopsight.rules.messages import directive_text, names, single_task_text
from loopsight.rules.thresholds import TIME_SHARE
from loopsight.source.figures import count
from loopsight.timing.results import Change, KernelTiming, Limit

_DOUBLES = 0.5
_WORTH_SAYING = 0.25


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    timing = context.timing_of(kernel)
    if kernel.kernel.kind == "ndrange":
        yield from _few_work_items(context, kernel, timing)
        return
    for each in timing.loops:
        if each.share < _WORTH_SAYING:
            continue
        loop = each.loop
        if loop.cause == "pipelining-disabled":
            wait = count(drain_cycles(kernel, loop), "cycle")
            message = f"this adds about {wait} to each iteration of the loop, as none overlaps the next"
            remedy = "remove the directive, unless the iterations must wait for each other anyway"
            directive = find_directive(loop.source.directives, "disable_loop_pipelining")
            yield Problem("info", loop.blockers[0], message, remedy, subject=directive)
        elif loop.status != "not-pipelined":
            yield from _high_ii(loop)
            yield from _few_copies(context, kernel, timing, loop)


def _high_ii(loop: LoopEstimate) -> Iterator[Problem]:
    directive = find_directive(loop.source.directives, "ii")
    needed = max([loop.full_clock_ii, *(recurrence.ii for recurrence in loop.recurrences)])
    what_if = Change(ii={loop: needed})
    if directive and loop.cause == "requested" and needed < (loop.ii or 1):
        yield Problem(
            "info",
            directive.span,
            f"this asks for II {loop.ii}, but the loop could have II {needed} at the full clock",
            "remove the directive, unless it is there to share hardware",
            subject=directive,
            what_if=what_if,
        )


def _few_copies(
    context: Context, kernel: KernelEstimate, timing: KernelTiming, loop: LoopEstimate
) -> Iterator[Problem]:
    own = [
        each for each in kernel.memories if each.memory.region is loop.region and not each.memory.read_only
    ]
    limits: list[tuple[int, Directive | None]] = [
        (each.copies, find_directive(each.memory.variable.directives, "private_copies"))
        for each in own
        if each.memory.variable
    ]
    if (asked := find_directive(loop.source.directives, "max_concurrency")) and asked.number:
        limits.insert(0, (asked.number, asked))
    what_if = Change(lifted=frozenset([(loop.source, "copies")]))
    if not limits:
        return
    (most, directive), saving = min(limits, key=lambda limit: limit[0]), timing.saving(what_if)
    # A high II may hide the limit, so that only both cures together gain.
    if saving < _WORTH_SAYING and not (directive and (loop.ii or 1) > 1):
        return
    enough = max(2 * most, math.ceil(most / max(1 - saving, 0.01)))
    more = directive_text(context, "max_concurrency", enough)
    cause = "" if directive else f", each with a copy of {names(each.memory.name for each in own)}"
    yield Problem(
        "warning" if directive and saving >= _DOUBLES else "info",
        directive.span if directive else loop.source.header,
        f"only {count(most, 'iteration')} of this loop can be in flight{cause}",
        f"remove the directive, or raise it to {enough}" if directive else f"allow more with {more}",
        subject=directive,
        what_if=what_if,
    )


def _few_work_items(context: Context, kernel: KernelEstimate, timing: KernelTiming) -> Iterator[Problem]:
    groups = Change(lifted=frozenset([(None, "copies")]))
    loops: list[tuple[Loop, Limit]] = [(each.source, "items") for each in kernel.loops]
    items = Change(lifted=groups.lifted.union(loops))
    if (saving := timing.saving(items)) < TIME_SHARE:
        return
    task = f"write it as a {single_task_text(context)}"
    if timing.saving(groups) > saving / 2:
        copies = min((each.copies for each in kernel.memories if not each.memory.read_only), default=1)
        message = f"only {count(copies, 'work-group')} can be in flight, too little to keep the pipeline full"
        remedy = f"use larger groups or fewer barriers, or {task}"
    else:
        message = "too few work-items are in its loops at a time to keep the pipeline full"
        remedy = f"spread the work over more work-items, or {task}"
    yield Problem(
        "info",
        kernel.kernel.name_span,
        message,
        remedy,
        subject=kernel,
        what_if=items,
        needs_whole_kernel=True,
    )
