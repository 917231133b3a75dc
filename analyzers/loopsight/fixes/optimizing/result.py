"""What the search reports of a version: its steps, each with the time after it, and all that it assumes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from loopsight.fixes.builds.gate import every_build
from loopsight.fixes.draft import Draft
from loopsight.fixes.fix import Edit, differences
from loopsight.fixes.optimizing.version import Version
from loopsight.targets.resources import Area


@dataclass(frozen=True, slots=True)
class Taken:
    """A step, and the kernel after it."""

    action: str
    seconds: float
    share: float


@dataclass(frozen=True, slots=True)
class Route:
    """The way from the user's kernel to one version."""

    edits: tuple[Edit, ...]
    steps: tuple[Taken, ...]
    area: Area
    assumptions: tuple[str, ...]
    host: tuple[str, ...]
    limiter: str
    """What the version's time is limited by."""


@dataclass(frozen=True)
class Optimized:
    start: Version
    best: Version
    others: tuple[Version, ...]
    """What other recipes reach, where that is faster than the kernel as it is."""
    refusals: tuple[str, ...]
    """Why steps that suited the kernel could not be taken."""
    nominal_sizes: tuple[str, ...]
    """The sizes that nothing states, with the values that stood in for them."""

    @cached_property
    def route(self) -> Route:
        """To the best version. It has no steps if nothing beats the kernel as it is."""
        return route(self.start, self.best)

    @property
    def before(self) -> Taken:
        return Taken("as it is", self.start.seconds, self.start.share)

    @property
    def after(self) -> Taken:
        return (self.before, *self.route.steps)[-1]


def route(start: Version, end: Version) -> Route:
    history = [each.with_values(end.values) if each.values else each for each in end.history]
    steps, whole = [each.step for each in history if each.step], _for_this_build(start, end)
    assumptions = (*(each for step in steps for each in step.assumptions), whole.assumption)
    return Route(
        whole.edits,
        tuple(Taken(each.action, each.seconds, each.share) for each in history),
        end.estimate.area,
        tuple(dict.fromkeys(filter(None, assumptions))),
        tuple(dict.fromkeys(step.host for step in steps if step.host)),
        end.analysis.timing.of_kernel(end.estimate).limiter.text,
    )


def _for_this_build(start: Version, end: Version) -> Draft:
    """The steps were proven at the macros in force, so an `#error` keeps other builds from changing them."""
    whole, analysis = Draft("Optimize", differences(start.texts, end.texts)), start.analysis
    if all(each.step and each.step.is_for_every_build for each in end.history):
        return whole
    return every_build(
        analysis.design, analysis.paths, analysis.settings, whole, lambda _: (), start.bench.checkpoint
    )
