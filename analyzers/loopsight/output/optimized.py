"""What `optimize` did to a kernel, as a document and as JSON."""

from collections.abc import Iterator
from itertools import pairwise

from loopsight.fixes.optimizing.result import Optimized, Route, Taken
from loopsight.fixes.trial import NOTICEABLE
from loopsight.output.document import Block, Items, Row, Section, Strong, paragraph, table
from loopsight.output.pages.change import conditions
from loopsight.output.wording import sentence
from loopsight.source.figures import duration, factor, percent, quoted
from loopsight.targets.resources import RESOURCES


def optimized_blocks(result: Optimized) -> list[Block]:
    route = result.route
    blocks: list[Block] = [_steps(result, route), *_floor(result)]
    blocks.append(Items(tuple((each,) for each in route.assumptions), label="assumes"))
    blocks.append(Items(tuple((each,) for each in route.host), label="the host must"))
    return [
        Section(
            f"kernel {result.start.bench.kernel}", [*blocks, *_limits(result, route)], _summary(result, route)
        )
    ]


def route_blocks(result: Optimized, route: Route) -> list[Block]:
    """For an editor, where the user is about to decide."""
    checks = [conditions(route.assumptions, route.host)] if route.steps else []
    answer = paragraph(Strong(sentence(_summary(result, route))))
    return [answer, *checks, _steps(result, route, "Steps"), *_floor(result), *_limits(result, route)]


def _summary(result: Optimized, route: Route) -> str:
    before = result.before.seconds
    if not route.steps:
        return f"nothing beats it as it is, at {duration(before)}"
    after = route.steps[-1].seconds
    change = f"{factor(before / after)} faster" if after < before else "now it fits"
    return f"{duration(before)} to {duration(after)}, {change}"


def _steps(result: Optimized, route: Route, title: str = "") -> Block:
    def row(gain: str, step: Taken) -> Row:
        return Row((duration(step.seconds), gain, percent(step.share), step.action))

    steps = (row(_gain(a.seconds / b.seconds), b) for a, b in pairwise((result.before, *route.steps)))
    return table(
        [">time", ">gain", ">device", "step"], [row("", result.before), *steps] if route.steps else [], title
    )


def _floor(result: Optimized) -> Iterator[Block]:
    if floor := result.start.bench.floor:
        yield paragraph(f"this board could do its work in {duration(floor)}", label="floor")


def _limits(result: Optimized, route: Route) -> Iterator[Block]:
    if (result.before, *route.steps)[-1].seconds > 2 * result.start.bench.floor:
        reasons = (f"it is limited by {route.limiter}", *result.refusals)
        yield Items(tuple((each,) for each in reasons), label="held back")
    if result.nominal_sizes:
        how = "state the real ones above the kernel, in a `// loopsight:` comment"
        yield paragraph(f"{quoted(result.nominal_sizes)}; {how}", label="timed at")


def _gain(ratio: float) -> str:
    if 1 / NOTICEABLE < ratio < NOTICEABLE:
        return ""
    return factor(ratio) if ratio > 1 else f"{factor(1 / ratio)} slower"


def optimized_json(result: Optimized) -> dict[str, object]:
    def entry(step: Taken) -> dict[str, object]:
        seconds = None if result.nominal_sizes else step.seconds
        return {"seconds": seconds, "speedup": result.before.seconds / step.seconds, "share": step.share}

    return {
        "name": result.start.bench.kernel,
        "before": entry(result.before),
        "after": entry(result.after)
        | {"area": {name: round(getattr(result.route.area, name)) for name in RESOURCES}},
        "floor_seconds": None if result.nominal_sizes else result.start.bench.floor,
        "steps": [{"action": each.action, **entry(each)} for each in result.route.steps],
        "assumptions": result.route.assumptions,
        "host": result.route.host,
        "held_back": result.refusals,
        "estimated": result.start.bench.estimated,
    }
