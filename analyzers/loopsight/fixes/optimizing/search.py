"""Greedy search over recipes, one loop nest at a time, with a hill climb over each recipe's factors."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import replace

from loopsight.analysis import Analysis
from loopsight.errors import RefusedInput
from loopsight.fixes.draft import Refuse
from loopsight.fixes.fix import Fix
from loopsight.fixes.offers import fixes_for
from loopsight.fixes.optimizing.recipes import CHEAPER_FUNCTIONS, Cook, Move
from loopsight.fixes.optimizing.result import Optimized
from loopsight.fixes.optimizing.version import Bench, Version
from loopsight.fixes.restructuring.step import Factor, Step
from loopsight.fixes.sizes import dimensions_of, nominal_size
from loopsight.fixes.trial import NOTICEABLE
from loopsight.fixes.tuning.apply import fix_of
from loopsight.fixes.tuning.search import tune
from loopsight.ir.queries import is_integer
from loopsight.ir.statements import Loop
from loopsight.rules.registry import all_rules
from loopsight.settings.schema import Settings
from loopsight.source.figures import listing
from loopsight.timing.bindings import bind

_WORTH_A_LOOK = 0.05
"""The least share of the time for which a loop is worked on."""
_MOST_NESTS, _MOST_FIXES = 6, 4
_WORTH_RESTRUCTURING = 1.1
_AT_FLOOR, _NO_LOSS, _LARGE_SHARE = 1.1, 1.01, 0.3
_WITHIN_REACH = 1.3
_ON_THE_CHAIN = ("data-dependency", "memory-dependency", "serial-region", "missing-restrict")


def optimize(
    analysis: Analysis,
    kernel: str,
    *,
    checkpoint: Callable[[], None] = lambda: None,
    on_estimate: Callable[[], None] = lambda: None,
) -> Optimized:
    names = [each.name for each in analysis.design.kernels]
    if kernel not in names:
        raise RefusedInput(f"there is no kernel '{kernel}'" + f", only {listing(names)}" * bool(names))
    bench, cook = Bench(kernel, checkpoint, on_estimate), Cook()
    if not Version(bench, analysis).estimate.kernel.complete:
        raise RefusedInput(
            f"part of {kernel} could not be read, so it cannot be optimized; see `loopsight check`"
        )
    settings, nominal = _with_sizes(Version(bench, analysis))
    start = Version(bench, bench.analyse(analysis, analysis.design.sources.texts, settings))
    bench.floor = min(start.seconds, start.analysis.timing.of_kernel(start.estimate).floor().nominal_seconds)
    search = _Search(start, cook)
    best = search.run()
    others = (each for each in search.tried if each.values.keys() != best.values.keys())
    faster = sorted((each for each in others if search.beats(each, start)), key=search.cost)
    return Optimized(start, best, tuple(faster), tuple(cook.refusals), nominal)


def _with_sizes(version: Version) -> tuple[Settings, tuple[str, ...]]:
    """Versions can be compared only on one problem, so each size that nothing states gets a large value."""
    analysis, estimate = version.analysis, version.estimate
    given, kernel = bind(estimate.graph, analysis.settings, analysis.design.sources), estimate.kernel
    dimensions, size = dimensions_of(estimate), nominal_size(estimate, given)
    unbound = [
        each.variable.name
        for each in kernel.parameters
        if is_integer(each.variable.type) and each.variable.name not in dict(given.values)
    ]
    launch = (*given.global_size, *[None] * dimensions)[:dimensions]
    settings = replace(
        analysis.settings,
        params=analysis.settings.params + tuple((name, size) for name in unbound),
        global_size=tuple(each or size for each in launch) or analysis.settings.global_size,
    )
    is_timed = analysis.timing.of_kernel(estimate).seconds is not None
    shown = [f"{name}={size}" for name in unbound if not is_timed] + [f"global size {size}"] * (
        None in launch
    )
    return settings, tuple(shown)


class _Search:
    def __init__(self, start: Version, cook: Cook) -> None:
        self.start, self.cook = start, cook
        self.tried: list[Version] = []
        """The best of each recipe."""
        self._errors = _errors(start.analysis)

    def cost(self, version: Version) -> float:
        return math.inf if _errors(version.analysis) - self._errors else version.cost

    def beats(self, version: Version, other: Version) -> bool:
        return self.cost(version) * NOTICEABLE < self.cost(other)

    def run(self) -> Version:
        restructured = self._restructure()
        tuned = self.start
        if not restructured.values or restructured.estimate.kernel.kind == "ndrange":
            tuned = self._tune(self._mend(self.start, all_rules()))
        best = tuned if self.cost(tuned) <= self.cost(restructured) * _WORTH_RESTRUCTURING else restructured
        return best if self.beats(best, self.start) else self.start

    def _restructure(self) -> Version:
        cook = self.cook
        if (version := cook.prepared(self.start)) is None:
            return self.start
        done: set[str] = set()
        for _ in range(_MOST_NESTS):
            version = version.focused_on(None)
            try:
                hot = [
                    (loop, share) for loop, share in version.hot_loops() if _text(version, loop) not in done
                ]
            except Refuse as reason:
                cook.refusals[str(reason)] = None
                break
            if not hot or hot[0][1] < _WORTH_A_LOOK:
                break
            earlier = {_text(version, loop) for loop, _ in hot[1:]}
            version = self._best_for(version.focused_on(hot[0][0]))
            done = {_text(version, loop) for loop in version.view.innermost} - earlier
        return self._mend(version, _ON_THE_CHAIN if version.values else all_rules())

    def _best_for(self, version: Version) -> Version:
        """Recipes come plainest first, so a later one must be noticeably better."""
        best, chosen = version, tuple[Move, ...]()
        for recipe, candidate in self.cook.results(version):
            if candidate.seconds < best.seconds * max(1, candidate.room) * _WITHIN_REACH or best is version:
                candidate = self._climb(self._mend(candidate), version, best)
                self.tried.append(candidate)
                if self.beats(candidate, best):
                    best, chosen = candidate, tuple(recipe)
            if best.seconds < version.bench.floor * _AT_FLOOR:
                break
        best = self._pruned(version, chosen, best)
        may_gain = best.seconds >= version.bench.floor * _AT_FLOOR or best.share > _LARGE_SHARE
        if may_gain and (cheaper := self.cook.move(best, CHEAPER_FUNCTIONS)):
            cheaper = self._climb(cheaper, version, best)
            best = cheaper if self.beats(cheaper, best) else best
        return best

    def _pruned(self, origin: Version, recipe: tuple[Move, ...], best: Version) -> Version:
        """Without the steps that gain nothing, as each makes the code longer and brings assumptions."""
        for move in (each for each in recipe if not each.is_needed):
            shorter = tuple(each for each in recipe if each is not move)
            with_it, without = self.cook.follow(origin, recipe), self.cook.follow(origin, shorter)
            if with_it and without and without is not with_it and len(without.history) < len(with_it.history):
                with suppress(Refuse):
                    plainer = self._mend(without.with_values(best.values))
                    if self.cost(plainer) < self.cost(best) * _NO_LOSS:
                        best, recipe = plainer, shorter
        return best

    def _climb(self, version: Version, origin: Version, rival: Version) -> Version:
        """Moves one factor at a time while that lowers the cost: by doubling, then by small steps."""
        factors = [each for each in reversed([*version.values]) if each not in origin.values]
        for doubles in (True, False):
            for factor in factors * (1 + (doubles and len(factors) > 1)):
                raised = self._walk(version, factor, 1, doubles=doubles)
                version = (
                    raised if raised is not version else self._walk(version, factor, -1, doubles=doubles)
                )
            if self.cost(version) > _WITHIN_REACH * self.cost(rival):
                break
        return version

    def _walk(self, version: Version, factor: Factor, direction: int, *, doubles: bool) -> Version:
        while True:
            now, fits = version.values[factor], self.cost(version) < math.inf
            further = (each for each in factor.values[::direction] if (each - now) * direction > 0)
            value = next(
                (each for each in further if not doubles or max(each, now) >= 2 * min(each, now)), None
            )
            # Parts that do not grow with the factor leave more room than the kernel's size suggests.
            if value is None or value / now > version.room * _WITHIN_REACH or (direction > 0 and not fits):
                return version
            try:
                moved = version.with_values({factor: value})
            except Refuse:
                return version
            if not (self.cost(moved) < self.cost(version) or (not fits and moved.share < version.share)):
                return version
            version = moved

    def _mend(self, version: Version, codes: Collection[str] = _ON_THE_CHAIN) -> Version:
        """Applies the ordinary fixes for its warnings, but none that needs another host."""
        for _ in range(_MOST_FIXES):
            analysis, bench = version.analysis, version.bench
            warnings = (
                each
                for each in analysis.findings
                if each.kernel == bench.kernel and each.severity == "warning" and each.code in codes
            )
            offers = (
                fixes_for(analysis, each, cache=bench.cache, checkpoint=bench.checkpoint) for each in warnings
            )
            usable = (
                fix for each in offers for fix in each.fixes if not fix.host and fix.speedup >= NOTICEABLE
            )
            mended = self._with_fix(version, next(usable, None))
            if mended is version:
                break
            version = mended
        return version

    def _tune(self, version: Version) -> Version:
        point = tune(version.analysis, version.bench.kernel, checkpoint=version.bench.checkpoint).best
        fix = fix_of(version.analysis, point) if point and point.changes else None
        return self._with_fix(version, fix if isinstance(fix, Fix) else None)

    def _with_fix(self, version: Version, fix: Fix | None) -> Version:
        if fix is None or any(edit.path not in version.analysis.paths for edit in fix.edits):
            return version
        step = Step(
            fix.action, fix.edits, tuple(filter(None, [fix.assumption])), fix.host, is_for_every_build=True
        )
        try:
            return version.after(step)
        except Refuse:
            return version


def _text(version: Version, loop: Loop) -> str:
    return version.site.sources.expanded(loop.span)


def _errors(analysis: Analysis) -> Counter[str]:
    return Counter(
        each.code for each in analysis.findings if each.severity == "error" and each.code != "does-not-fit"
    )
