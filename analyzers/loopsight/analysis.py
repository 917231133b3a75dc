"""The whole pipeline in one call: files and settings in; estimates and findings out."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from loopsight.errors import RefusedInput
from loopsight.frames import recurses_deeply
from loopsight.ir.design import Design, Gap
from loopsight.lowering.design import LoweringCache, lower_design
from loopsight.model.design import EstimateCache, estimate_design
from loopsight.model.estimates import DesignEstimate
from loopsight.rules.completeness import all_gaps
from loopsight.rules.engine import run_rules
from loopsight.rules.finding import Finding
from loopsight.rules.registry import all_rules
from loopsight.rules.reuse import RuleCache
from loopsight.settings.layers import suggestion
from loopsight.settings.resolve import Resolved
from loopsight.settings.schema import Settings
from loopsight.source.files import FileReader, read_file
from loopsight.targets.target import make_target
from loopsight.timing.design import DesignTiming, TimingCache, estimate_timing


@dataclass(eq=False, frozen=True, slots=True)
class Analysis:
    paths: tuple[str, ...]
    settings: Settings
    design: Design
    estimate: DesignEstimate
    timing: DesignTiming
    findings: tuple[Finding, ...]
    gaps: tuple[Gap, ...]
    """All that was not understood or is missing, even where its finding is silenced."""

    @property
    def complete(self) -> bool:
        """If not, the figures are lower bounds, and neither "no findings" nor "it fits" may be said."""
        kernels = self.design.kernels
        return bool(kernels) and not self.gaps and all(kernel.complete for kernel in kernels)

    @property
    def fits(self) -> bool | None:
        """None where that cannot be said. A design does not fit if even the part that was read does not."""
        verdict = self.estimate.verdict_on_fit
        return None if verdict and not self.complete else verdict


@dataclass(eq=False, frozen=True, slots=True)
class Cache:
    """Kept between analyses of one design, so that an edit redoes only the kernels that it touched."""

    lowering: LoweringCache = field(default_factory=LoweringCache)
    estimates: EstimateCache = field(default_factory=EstimateCache)
    timing: TimingCache = field(default_factory=TimingCache)
    rules: RuleCache = field(default_factory=RuleCache)


def usable(resolved: Resolved) -> Resolved:
    """Refuses settings with a mistake in them."""
    if resolved.mistakes:
        raise RefusedInput("\n".join(map(str, resolved.mistakes)))
    for code in resolved.settings.ignore:
        if code not in all_rules():
            origin = " or ".join(resolved.origins("ignore"))
            raise RefusedInput(
                f"`{code}`, ignored in {origin}, is not a finding code{suggestion(code, all_rules())}"
            )
    return resolved


@recurses_deeply
def analyse(
    paths: Sequence[str],
    settings: Settings,
    read: FileReader = read_file,
    *,
    cache: Cache | None = None,
    checkpoint: Callable[[], None] = lambda: None,
    must_bind: Collection[str] = (),
) -> Analysis:
    """Analyse `paths` as one design. `checkpoint` is called often, and may raise `Cancelled`.

    `must_bind` names the `params` and `banks` that are meant for this very design.
    """
    cache = cache or Cache()
    design = lower_design(paths, settings, read, cache=cache.lowering, checkpoint=checkpoint)
    return analyse_design(design, paths, settings, cache, checkpoint, must_bind)


def analyse_design(
    design: Design,
    paths: Sequence[str],
    settings: Settings,
    cache: Cache,
    checkpoint: Callable[[], None],
    must_bind: Collection[str] = (),
) -> Analysis:
    target = make_target(settings, design.dialect, design.compiler)
    estimate = estimate_design(design, target, cache=cache.estimates, checkpoint=checkpoint)
    timing = estimate_timing(design, estimate, settings, cache.timing)
    checkpoint()
    gaps = all_gaps(paths, design, estimate, settings, must_bind)
    findings = run_rules(design, estimate, timing, settings, gaps, cache.rules)
    return Analysis(tuple(paths), settings, design, estimate, timing, findings, gaps)
