"""The page on a loop: its II and why, its time and its area."""

from collections.abc import Iterator
from itertools import groupby

from loopsight.model.estimates import LoopEstimate, Recurrence
from loopsight.output.document import Block, Line, Section, paragraph
from loopsight.output.hover.context import HoverContext, listed
from loopsight.output.hover.labels import loop_label
from loopsight.source.figures import bandwidth, count, cycles, duration, number, quoted
from loopsight.timing.results import KernelTiming, LoopTiming

_NOTICEABLE = 1.1
_STATUSES = {
    "coalesced": "It is merged with the loop around it, and shares that loop's pipeline.",
    "fused": "It is fused with its neighbour, and shares that loop's pipeline.",
    "ndrange": "Work-items take turns in its pipeline, so it has no II of its own.",
    "not-pipelined": "An iteration starts only when the one before it has ended.",
}
_CAUSES = {
    "requested": "A directive asks for this II.",
    "pipelining-disabled": "A directive turns pipelining off.",
    "exit-condition": "Whether to go on is not known early enough.",
    "divergent-inner-loops": "Iterations may take different inner loops, and so overtake one another.",
    "out-of-order-inner-loop": "Iterations may leave an inner loop in another order than they entered it.",
}
_CERTAINTIES = {
    "proven": "The dependence is real: a later iteration uses the same address.",
    "possible": "The dependence is assumed: the addresses cannot be told apart.",
    "alias": "The dependence is assumed: the two pointers may overlap.",
}


def describe_loop(context: HoverContext, loop: LoopEstimate, kernel: KernelTiming) -> Section:
    """Under a finding, which has named the cause, it starts with what that has not said."""
    is_told = any(each.subject is loop for each in context.above)
    why = [
        *_status(context, loop, is_told=is_told),
        *_recurrences(context, loop),
        *_serial_regions(context, loop),
    ]
    cost = [*_time(context, loop, kernel), *_build(context, loop)]
    return Section("loop", (*cost, *why) if is_told else (*why, *cost), loop_label(loop, kernel))


def _status(context: HoverContext, loop: LoopEstimate, *, is_told: bool) -> Iterator[Block]:
    said = [_STATUSES.get(loop.status, "")]
    if loop.status == "unrolled":
        how = ", which the compiler does unasked" if loop.automatic else ""
        said.append(f"Every iteration has hardware of its own{how}.")
    elif loop.status == "pipelined" and not is_told:
        ii, starting = loop.ii or 1, count(loop.unroll, "iteration") if loop.unroll > 1 else "an iteration"
        every = cycles(ii) if ii > 1 else "cycle"
        said.append(f"Its initiation interval (II) is {count(ii)}: {starting} can start every {every}.")
    said.append(_CAUSES.get(loop.cause or "", ""))
    if loop.reported_ii and loop.reported_ii != loop.ii:
        said.append(f"The vendor's report will say II >= {loop.reported_ii} of this outer loop.")
    if loop.clock_mhz:
        said.append(f"To reach this II, fMAX falls to about {number(loop.clock_mhz)} MHz.")
    if loop.accumulators:
        said.append(
            f"A DSP block's accumulator holds {quoted(loop.accumulators)}, so the sum does not slow the loop."
        )
    if any(said):
        yield paragraph(" ".join(filter(None, said)))
    yield from listed(
        "Because of:", ((context.line(span), f": {context.quote(span)}") for span in loop.blockers)
    )


def _recurrences(context: HoverContext, loop: LoopEstimate) -> Iterator[Block]:
    if not loop.recurrences:
        return
    worst, *others = loop.recurrences
    user = "the next iteration" if worst.distance == 1 else f"the iteration {count(worst.distance)} later"
    arithmetic = f"It feeds {user}: {cycles(worst.cycles)} / {count(worst.distance)} = II {count(worst.ii)}."
    certainty = f" {_CERTAINTIES[worst.dependence.certainty]}" if worst.dependence else ""
    noted = {note.location for each in context.above if each.subject is loop for note in each.notes}
    if noted and all(context.locate(step.span) in noted for step in worst.steps if step.cycles):
        yield from [paragraph(arithmetic + certainty)] * (worst.distance > 1 or bool(certainty))
    else:
        yield from listed(f"Critical path, through {_carrier(worst)}:", _steps(context, worst), numbered=True)
        yield paragraph(arithmetic + certainty)
    yield from listed(
        "Next in line:",
        ((f"{_carrier(other)} at ", context.line(other.span), f": II {count(other.ii)}") for other in others),
    )


def _carrier(recurrence: Recurrence) -> str:
    return "the exit condition" if recurrence.cause == "exit-condition" else f"`{recurrence.name}`"


def _steps(context: HoverContext, recurrence: Recurrence) -> Iterator[Line]:
    """Unrolling repeats a step, which is shown once with its count."""
    for step, same in groupby(recurrence.steps):
        times = len(list(same))
        each = cycles(step.cycles) if step.cycles else "no cycle of its own"
        price = f"{count(times)} x {each}" if times > 1 and step.cycles else each
        yield (context.line(step.span), f": {step.operation}, {price}")


def _serial_regions(context: HoverContext, loop: LoopEstimate) -> list[Block]:
    return listed(
        "These inner loops admit one outer iteration at a time:",
        (
            (context.line(inner.source.header), f", because of `{serial.name}`")
            for serial in loop.serial_regions
            for inner in serial.loops
            if inner.source
        ),
    )


def _time(context: HoverContext, loop: LoopEstimate, kernel: KernelTiming) -> Iterator[Block]:
    """In the user's own iterations."""
    timing = kernel.of_loop(loop)
    if timing is None:
        return
    each, clock = cycles(timing.cycles_per_iteration / loop.unroll), f"{number(kernel.clock.mhz)} MHz"
    if timing.iterations is None or timing.seconds is None:
        time = f"{each} per iteration at {clock}"
    else:
        iterations = count(timing.iterations * loop.unroll, "iteration")
        time = f"{iterations} x {each} / {clock} = {duration(timing.seconds)}"
    said = [f"Time: {time}.", *_unlike_the_ii(timing, kernel)]
    yield paragraph(" ".join(said))
    for bound in kernel.memory_bounds:
        if bound.loop is loop and bound.wanted:
            wanted, delivered = bandwidth(bound.wanted), bandwidth(bound.delivered)
            yield paragraph(f"It waits for DDR: it asks for {wanted}, and gets {delivered}.")


def _unlike_the_ii(timing: LoopTiming, kernel: KernelTiming) -> Iterator[str]:
    loop = timing.loop
    if loop.status == "pipelined" and loop.ii:
        pace = timing.cycles_per_iteration / loop.ii
        if pace < 1 / _NOTICEABLE:
            yield "That is less than the II, which allows for the slowest case."
        elif pace > _NOTICEABLE and not any(bound.loop is loop for bound in kernel.memory_bounds):
            is_outer = any(
                each.region and each.region.parent is loop.region for each in kernel.estimate.loops
            )
            yield f"That includes {'its inner loops' if is_outer else 'stalls, and filling the pipeline'}."
    if kernel.limiter.kind == "channel":
        yield "Waiting at channels comes on top."


def _build(context: HoverContext, loop: LoopEstimate) -> Iterator[Block]:
    said = []
    if loop.region:
        speculated = f", {count(loop.speculated, 'speculated iteration')}" if loop.speculated else ""
        interleaved = f", {count(loop.interleaving)} starts interleaved" if loop.interleaving > 1 else ""
        said.append(f"Latency: {count(loop.latency, 'cycle')}{speculated}{interleaved}.")
    if loop.area:
        said.append(f"Area: {context.area(loop.area)}.")
    if said:
        yield paragraph(" ".join(said))
