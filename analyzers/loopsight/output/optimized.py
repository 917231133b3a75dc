"""What `optimize` did to a kernel, as a document and as JSON."""

from collections.abc import Iterator
from itertools import pairwise

from loopsight.fixes.optimizing.result import Optimized, Taken
from loopsight.fixes.trial import NOTICEABLE
from loopsight.output.document import Block, Items, Row, Section, paragraph, table
from loopsight.source.figures import duration, factor, listing, percent
from loopsight.targets.resources import RESOURCES


def optimized_blocks(result: Optimized) -> list[Block]:
    return [Section(f"kernel {result.start.bench.kernel}", list(_blocks(result)), _summary(result))]


def _summary(result: Optimized) -> str:
    before, after = result.before.seconds, result.after.seconds
    if not result.route.steps:
        return f"nothing beats it as it is, at {duration(before)}"
    change = f"{factor(before / after)} faster" if after < before else "now it fits"
    return f"{duration(before)} to {duration(after)}, {change}"


def _blocks(result: Optimized) -> Iterator[Block]:
    def row(gain: str, step: Taken) -> Row:
        return Row((duration(step.seconds), gain, percent(step.share), step.action))

    steps = (row(_gain(a.seconds / b.seconds), b) for a, b in pairwise((result.before, *result.route.steps)))
    yield table(
        [">time", ">gain", ">device", "step"], [row("", result.before), *steps] if result.route.steps else []
    )
    if result.start.bench.floor:
        yield paragraph(
            f"this board could do its work in {duration(result.start.bench.floor)}", label="floor"
        )
    yield Items(tuple((each,) for each in result.route.assumptions), label="assumes")
    yield Items(tuple((each,) for each in result.route.host), label="the host must")
    if result.after.seconds > 2 * result.start.bench.floor:
        reasons = (f"it is limited by {result.route.limiter}", *result.refusals)
        yield Items(tuple((each,) for each in reasons), label="held back")
    if result.nominal_sizes:
        sizes = listing([f"`{each}`" for each in result.nominal_sizes])
        yield paragraph(f"{sizes}; give the real ones with `--param` or `--global-size`", label="timed at")


def _gain(ratio: float) -> str:
    if 1 / NOTICEABLE < ratio < NOTICEABLE:
        return ""
    return factor(ratio) if ratio > 1 else f"1/{factor(1 / ratio)}"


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
