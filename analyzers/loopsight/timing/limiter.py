"""Names what holds a kernel back, and what would help."""

from __future__ import annotations

import math
from collections.abc import Callable

from loopsight.ir.declarations import find_directive
from loopsight.source.figures import count, cycles, mean_count, number, percent
from loopsight.source.positions import Span
from loopsight.timing.cycles import LoopCycles, Reason
from loopsight.timing.pace import Pace
from loopsight.timing.results import Limiter
from loopsight.timing.run import Run
from loopsight.timing.traffic import Traffic

Line = Callable[[Span], int]

# Where DDR adds this much to a loop, a faster pipeline would gain little.
_DDR_BOUND = 1.2
_WASTEFUL = 0.7
_NO_UNROLLING = "more unrolling will not help"
_LARGE_LOSS = 0.3
_BUSY_CHANNEL = 0.5


def is_ddr_bound(cost: LoopCycles) -> bool:
    return cost.busy > _DDR_BOUND * cost.unstalled


def costliest(run: Run) -> tuple[LoopCycles, Reason]:
    """The loop whose own work or waiting takes most cycles. A large loss outranks the useful work."""
    parts = [(cycles, cost, reason) for cost in run.cost.critical_path() for reason, cycles in cost.own]
    losses = [part for part in parts if part[2] != "issue" and part[0] > _LARGE_LOSS * run.cycles]
    _, cost, reason = max(losses or parts, key=lambda part: part[0])
    return cost, "ddr" if is_ddr_bound(cost) else reason


def traffic_in(run: Run, cost: LoopCycles) -> list[Traffic]:
    """Heaviest first."""
    within = [traffic for traffic in run.traffic if cost.region.holds(traffic.unit.region)]
    return sorted(within, key=lambda traffic: -(traffic.words + traffic.jumps))


def limiter(run: Run, line: Line) -> Limiter:
    cost, reason = costliest(run)
    pace, kernel = run.pipeline.paces[cost.region], run.estimate.kernel
    where = cost.region.source.header if cost.region.source else kernel.name_span
    if run.cycles > 2 * run.cost.busy and not find_directive(kernel.directives, "autorun"):
        return Limiter("latency", "the time to fill its pipeline", where, "give each launch more work")
    match reason:
        case "ddr":
            return _ddr(run, cost, line)
        case "unit":
            return _unit(run, cost, line)
        case "tokens":
            text = f"`{pace.channel}`, which takes {cycles(pace.tokens)} to pass an iteration's tokens"
            return Limiter("pipeline", text, where, "use one wider token, or an array of channels")
        case "items":
            text = f"too few work-items to fill a loop that is {count(pace.latency, 'cycle')} deep"
            return Limiter("latency", text, where, "let more work-items share it, or write a single task")
        case "ports" if pace.crowded:
            memory, wait = pace.crowded.memory, cycles(pace.crowded.stall_cycles)
            text = f"the ports of `{memory.name}`, at {wait} an iteration"
            return Limiter("local-memory", text, where, "bank the array, or access it less often")
        case "restart" if pace.ii > 1:  # It is speculated iterations, each as slow as a real one.
            return _interval(pace, where)
        case "restart":
            trips = mean_count(run.counts.of[cost.region].mean_trips, "trip")
            text = f"the cost of starting an inner loop of only {trips}"
            return Limiter("latency", text, where, "unroll it fully, or coalesce the nest")
        case "drain":
            return Limiter("latency", "a loop that is not pipelined", where, "unrolling will not help much")
        case "serial" if pace.loop and pace.loop.serial_regions:
            text = f"a serial region on `{pace.loop.serial_regions[0].name}`"
            return Limiter("latency", text, where, "break that dependency, so that iterations overlap")
        case "copies":
            unit = "iteration" if cost.region.parent else "work-group"
            text = f"room for only {count(pace.concurrency, unit)} at a time"
            return Limiter("latency", text, where, f"more copies of its arrays would let {unit}s overlap")
    return _issue(run, cost, where)


def _interval(pace: Pace, where: Span) -> Limiter:
    assert pace.loop and pace.loop.ii
    name = f" through `{pace.recurrence.name}`" if pace.recurrence else ""
    if pace.ii < pace.loop.ii:
        text = f"a DDR round trip{name}, about {count(pace.ii, 'cycle')} an iteration (II {pace.loop.ii})"
    else:
        text = f"II {pace.loop.ii}{name and f', a dependency{name}'}"
    return Limiter("ii", text, where, "lower the II first")


def _issue(run: Run, cost: LoopCycles, where: Span) -> Limiter:
    pace, estimate = run.pipeline.paces[cost.region], run.estimate
    issuing = sum(cycles for reason, cycles in cost.own if reason == "issue")
    if pace.loop and pace.loop.ii and issuing > 1.5 * run.counts.of[cost.region].iterations:
        return _interval(pace, where)
    ndrange = estimate.kernel.kind == "ndrange"
    lanes = estimate.simd * estimate.compute_units if ndrange else 1
    noun = "work-item" if ndrange and not cost.region.parent else "iteration"
    remedy = "more SIMD lanes" if noun == "work-item" else "unrolling"
    if pace.tokens > _BUSY_CHANNEL:
        remedy = "wider tokens"  # Unrolled calls would only queue for the channel.
    served = run.pipeline.ddr.serve(cost.flows).cycles
    headroom = cost.busy / served if served else math.inf
    if headroom < 2:
        advice = f"DDR is {percent(1 / headroom)} busy, so {remedy} would gain little"
    elif headroom < 64:
        advice = f"{remedy} could give up to {int(headroom)}x before DDR limits it"
    else:
        advice = f"{remedy} would speed it up"
    return Limiter(
        "pipeline", f"the pipeline, at {count(lanes * cost.region.unroll, noun)} a cycle", where, advice
    )


def _unit(run: Run, cost: LoopCycles, line: Line) -> Limiter:
    slowest = max(traffic_in(run, cost), key=lambda traffic: traffic.cycles)
    unit, turns = slowest.unit, run.pipeline.paces[cost.region].turns
    access = f"the {unit.op} of `{unit.memory.name}`"
    if slowest.hindrance == "wide":
        return Limiter("ddr", f"{access}, which is wider than the port", unit.span, _NO_UNROLLING)
    if slowest.hindrance == "misaligned":
        slides = slowest.bytes > 1.5 * slowest.words * run.pipeline.ddr.word_bytes
        advice = "load each element once, into a shift register" if slides else "align it"
        return Limiter("ddr", f"{access}, which is misaligned", unit.span, advice)
    if turns > 1 and unit.pattern.kind == "contiguous":
        text = f"{access}, which {count(turns)} interleaved outer iterations scatter"
        return Limiter("ii", text, unit.span, "lower the II, so that it streams")
    return _ddr(run, cost, line, slowest)


def ddr_text(rate: float, peak: float) -> str:
    """`21 of 34 GB/s`."""
    return f"{number(rate / 1e9)} of {number(peak / 1e9)} GB/s"


def _ddr(run: Run, cost: LoopCycles, line: Line, heaviest: Traffic | None = None) -> Limiter:
    ddr, traffics = run.pipeline.ddr, traffic_in(run, cost)
    heaviest = heaviest or traffics[0]
    used = sum(traffic.from_ddr for traffic in traffics)
    rate = used / cost.busy * ddr.mhz * 1e6
    advice = _NO_UNROLLING
    if heaviest.bytes < _WASTEFUL * heaviest.words * ddr.word_bytes:
        unit, share = heaviest.unit, percent(heaviest.bytes / heaviest.words / ddr.word_bytes)
        advice = (
            f"the {unit.op} of `{unit.memory.name}` at line {line(unit.span)} uses {share} of what it moves"
        )
    return Limiter("ddr", f"DDR at {ddr_text(rate, ddr.peak)}", heaviest.unit.span, advice)
