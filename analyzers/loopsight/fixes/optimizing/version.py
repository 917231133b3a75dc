"""One version of a kernel on the way from the user's, with the steps that led to it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from loopsight.analysis import Analysis, Cache
from loopsight.fixes.draft import Refuse
from loopsight.fixes.fix import apply_edits, moved
from loopsight.fixes.restructuring.kernel_view import KernelView
from loopsight.fixes.restructuring.step import Factor, Step
from loopsight.fixes.site import Site
from loopsight.fixes.trial import reanalyse
from loopsight.ir.statements import Loop
from loopsight.model.estimates import KernelEstimate
from loopsight.settings.schema import Settings

_AREA_WEIGHT = 0.35
"""How much slower a version may be for each whole device that it saves. Half the device must buy 15%."""
_NO_MARGIN = 1.5
"""The same for a version that would not fit if its estimate were too low by the model's usual error."""


@dataclass(slots=True)
class Bench:
    """Estimates the versions of one kernel, each once."""

    kernel: str
    checkpoint: Callable[[], None]
    on_estimate: Callable[[], None]
    floor: float = 0
    """No version counts as faster than this, whatever the model says of it."""
    cache: Cache = field(default_factory=Cache)
    _known: dict[object, Analysis] = field(default_factory=dict)

    @property
    def estimated(self) -> int:
        return len(self._known)

    def analyse(self, like: Analysis, texts: Mapping[str, str], settings: Settings) -> Analysis:
        key = tuple(texts.items()), settings.params
        if key not in self._known:
            self._known[key] = reanalyse(like, texts, settings, self.cache, self.checkpoint)
            self.on_estimate()
        return self._known[key]


@dataclass(eq=False, frozen=True)
class Version:
    bench: Bench
    analysis: Analysis
    parent: Version | None = None
    step: Step | None = None
    focus: range | None = None
    """The text that the loop which is being worked on has become."""
    values: Mapping[Factor, int] = field(default_factory=dict)

    @property
    def texts(self) -> dict[str, str]:
        return self.analysis.design.sources.texts

    @cached_property
    def estimate(self) -> KernelEstimate:
        return next(each for each in self.analysis.estimate.kernels if each.kernel.name == self.bench.kernel)

    @cached_property
    def site(self) -> Site:
        return Site(self.analysis, self.estimate, None, self.estimate, self.bench.checkpoint)

    @cached_property
    def view(self) -> KernelView:
        return KernelView(self.site)

    @property
    def seconds(self) -> float:
        return self.analysis.timing.of_kernel(self.estimate).nominal_seconds

    @property
    def share(self) -> float:
        """Of the device's scarcest resource, for the whole design."""
        return self.analysis.estimate.fill

    @property
    def room(self) -> float:
        """About how many times the kernel's present size the device holds."""
        design, capacity = self.analysis.estimate, self.analysis.estimate.target.capacity
        own = self.estimate.area.scarcest(capacity)[1]
        return 1 + (1 - self.share) / own if own and design.fits else 1 / self.share

    @property
    def cost(self) -> float:
        """What the search makes least."""
        design = self.analysis.estimate
        if not design.fits:
            return float("inf")
        has_margin = design.high.scarcest(design.target.capacity)[1] <= 1
        return (
            max(self.seconds, self.bench.floor)
            * (1 + _AREA_WEIGHT * self.share)
            * (1 if has_margin else _NO_MARGIN)
        )

    @property
    def history(self) -> list[Version]:
        """After each step, the earliest first."""
        return [*self.parent.history, self] if self.parent else []

    @property
    def action(self) -> str:
        """Of the last step, with its factors."""
        assert self.step is not None
        values = ", ".join(f"{each.name} {self.values[each]}" for each in self.step.factors)
        return f"{self.step.action} ({values})" if values else self.step.action

    def hot_loops(self) -> list[tuple[Loop, float]]:
        """The innermost loops within the focus, each with its share of the time, the costliest first."""
        shares: defaultdict[Loop, float] = defaultdict(float)
        for timing in self.analysis.timing.of_kernel(self.estimate).loops:
            shares[timing.loop.source] += timing.share
        inside = (
            each for each in self.view.innermost if self.focus is None or self.start_of(each) in self.focus
        )
        return sorted(((each, shares[each]) for each in inside), key=lambda pair: -pair[1])

    def start_of(self, loop: Loop) -> int:
        return self.site.sources.locate(loop.header).start

    def focused_on(self, loop: Loop | None) -> Version:
        """With None, on the whole kernel."""
        place = self.site.sources.locate(loop.span) if loop else None
        return replace(self, focus=range(place.start, place.end) if place else None)

    def after(self, step: Step, *, widen_to: Loop | None = None) -> Version:
        before = self.focused_on(widen_to) if widen_to else self
        settings = replace(self.analysis.settings, params=self.analysis.settings.params + step.sizes)
        analysis = self.bench.analyse(self.analysis, apply_edits(self.texts, step.edits), settings)
        focus, path = before.focus, self.view.quote.path
        if focus is not None:
            focus = range(
                moved(path, focus.start, step.edits).start, moved(path, focus.stop - 1, step.edits).stop
            )
        values = {**self.values, **{each: each.start for each in step.factors}}
        return self._checked(Version(self.bench, analysis, self, step, focus, values))

    def with_values(self, values: Mapping[Factor, int]) -> Version:
        values = {factor: values.get(factor, value) for factor, value in self.values.items()}
        texts, path = dict(self.texts), self.view.quote.path
        for factor, value in values.items():
            texts[path] = factor.set_in(texts[path], value)
        analysis = self.bench.analyse(self.analysis, texts, self.analysis.settings)
        return self._checked(replace(self, analysis=analysis, values=values))

    def _checked(self, result: Version) -> Version:
        names = [each.name for each in result.analysis.design.kernels if each.complete]
        if self.bench.kernel not in names or len(result.analysis.design.gaps) > len(
            self.analysis.design.gaps
        ):
            raise Refuse("the result could not be read completely")
        return result
