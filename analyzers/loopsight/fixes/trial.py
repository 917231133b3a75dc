"""Analyses a draft's result, and either turns the draft into a fix or says why it is no good."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping

from loopsight.analysis import Analysis, Cache, analyse
from loopsight.errors import RefusedInput
from loopsight.fixes.draft import Draft, Refuse
from loopsight.fixes.fix import Edit, Fix, apply_edits, moved
from loopsight.fixes.site import Site
from loopsight.model.estimates import LoopEstimate
from loopsight.rules.finding import SEVERITIES, Finding
from loopsight.settings.schema import Settings
from loopsight.source.figures import factor, number, percent
from loopsight.source.files import reader_of
from loopsight.targets.resources import Area
from loopsight.timing.kernel import time_kernel

NOTICEABLE = 1.03
"""Ratios of time or area closer to 1 than this are no gain and no loss."""
_WORTH_A_STEP = 2
"""The gain for which a fix is offered although it only lessens its finding."""
_LEAST_SHOWN = Area(alut=50, ram=1, dsp=1)


class Harmful(Refuse):
    """The result is worse in some other way than its time."""


def reanalyse(
    analysis: Analysis,
    texts: Mapping[str, str],
    settings: Settings,
    cache: Cache,
    checkpoint: Callable[[], None],
) -> Analysis:
    """The same design with other texts. Nothing is read from disk, where files may have changed since."""
    try:
        return analyse(analysis.paths, settings, reader_of(texts), cache=cache, checkpoint=checkpoint)
    except RefusedInput as refusal:
        raise Refuse(str(refusal)) from refusal


def result_of(draft: Draft, site: Site, cache: Cache) -> Analysis:
    texts = apply_edits(site.sources.texts, draft.edits)
    return reanalyse(site.analysis, texts, draft.settings or site.analysis.settings, cache, site.checkpoint)


def try_draft(rewrite: str, draft: Draft, site: Site, cache: Cache) -> Fix:
    before, after = site.analysis, result_of(draft, site, cache)
    _require_no_harm(before, after)
    speedup = draft.work * _seconds(before, site) / _seconds(after, site)
    left = site.finding if site.finding and _remains(site.finding, draft.edits, before, after) else None
    if left and (left.share is None or speedup < _WORTH_A_STEP):
        raise Refuse(f"`{left.code}` would remain")
    gains = list(_time_gain(speedup)) or [
        f"{each} by itself" for each in _time_gain(_speedup_alone(site, after))
    ]
    # A lower II is a gain only where it saves time, now or once what else holds the kernel back is mended.
    if gains or (site.finding and site.finding.severity == "warning"):
        gains[:0] = loop_gain(site, draft.edits, after)
    mends = "the design fits" if after.estimate.verdict_on_fit and not before.estimate.fits else draft.mends
    if mends is None and speedup < 1 / NOTICEABLE and before.estimate.fits:
        raise Refuse(f"it would be about {_ratio(1 / speedup)} slower")
    if mends is None and not (gains or _is_smaller(site, after)):
        raise Refuse("it would gain nothing")
    prices = [f"about {_ratio(1 / speedup)} slower"] if speedup < 1 / NOTICEABLE else []
    prices += _area_change(after.estimate.total - before.estimate.total)
    effect = ", ".join([*([mends] if mends else []), *gains, *prices]) + (
        f"; a lesser `{left.code}` remains" if left else ""
    )
    weight = _weight(after.estimate.total - before.estimate.total, site)
    return Fix(
        rewrite,
        draft.action,
        draft.edits,
        effect,
        draft.assumption,
        draft.host,
        site.finding,
        speedup,
        weight,
        clears=not left,
    )


def _require_no_harm(before: Analysis, after: Analysis) -> None:
    def complete(analysis: Analysis) -> int:
        return sum(kernel.complete for kernel in analysis.design.kernels)

    if len(after.design.gaps) > len(before.design.gaps) or complete(after) < complete(before):
        raise Harmful("the result could not be read completely")
    capacity = before.estimate.target.capacity
    resource, share = after.estimate.total.scarcest(capacity)
    if not after.estimate.fits and (
        before.estimate.fits or share > before.estimate.total.scarcest(capacity)[1] * NOTICEABLE
    ):
        raise Harmful(f"the design would not fit: {percent(share)} of the {resource.upper()}s")
    if finding := new_fault(before, after):
        raise Harmful(
            f"it would cause {'an error' if finding.severity == 'error' else 'a warning'}: {finding.message}"
        )


def new_fault(before: Analysis, after: Analysis, ignored: Collection[str] = ()) -> Finding | None:
    """An error or warning that is new. A loss of time is left to the timing, as one often hides the next."""
    for severities in (("error",), ("error", "warning")):
        earlier, now = (
            [
                each
                for each in analysis.findings
                if each.severity in severities
                and each.code not in ignored
                and (each.share is None or each.severity == "error")
            ]
            for analysis in (before, after)
        )
        for code in Counter(each.code for each in now) - Counter(each.code for each in earlier):
            return next(each for each in now if each.code == code)
    return None


def _remains(finding: Finding, edits: tuple[Edit, ...], before: Analysis, after: Analysis) -> bool:
    """Whether the finding is still at its place, or has only moved."""
    grave = SEVERITIES[: SEVERITIES.index(finding.severity) + 1]

    def alike(analysis: Analysis) -> list[Finding]:
        return [
            each for each in analysis.findings if (each.code, each.kernel) == (finding.code, finding.kernel)
        ]

    if is_still_there(finding, edits, after):
        return True
    now, earlier = (sum(each.severity in grave for each in alike(analysis)) for analysis in (after, before))
    return now >= earlier


def is_still_there(finding: Finding, edits: tuple[Edit, ...], after: Analysis) -> bool:
    place = moved(finding.location.path, finding.location.start, edits)
    return any(
        (each.code, each.kernel, each.location.path) == (finding.code, finding.kernel, finding.location.path)
        for each in after.findings
        if each.location.start in place
    )


def _seconds(analysis: Analysis, site: Site) -> float:
    """Of the site's kernel, waits for channels included; or of all kernels if it lies in none."""
    timings = analysis.timing.kernels
    name = site.within.kernel.name if site.within else None
    own = [each for each in timings if each.estimate.kernel.name == name]
    return sum(each.nominal_seconds for each in own or timings) or 1


def _speedup_alone(site: Site, after: Analysis) -> float:
    """Two kernels may hold each other back, so that neither gains until both are mended."""
    if site.within is None or site.finding is None or not after.timing.channels:
        return 1
    name, seconds = site.within.kernel.name, []
    for analysis in (site.analysis, after):
        estimate = next(each for each in analysis.estimate.kernels if each.kernel.name == name)
        timing = time_kernel(estimate, analysis.estimate.target, analysis.settings, analysis.design.sources)
        seconds.append(timing.nominal_seconds)
    return seconds[0] / seconds[1]


def loop_gain(site: Site, edits: tuple[Edit, ...], after: Analysis) -> Iterator[str]:
    loop = site.subject
    if not isinstance(loop, LoopEstimate) or site.within is None:
        return
    header = site.sources.locate(loop.source.header)
    place = moved(header.path, header.start, edits)
    iis = [
        each.ii
        for kernel in after.estimate.kernels
        if kernel.kernel.name == site.within.kernel.name
        for each in kernel.loops
        if each.ii and (at := after.design.sources.locate(each.source.header)).start in place
        if at.path == header.path
    ]
    if iis and loop.ii and max(iis) < loop.ii:
        yield f"II {loop.ii} to {max(iis)}"


def _time_gain(speedup: float) -> Iterator[str]:
    if speedup >= NOTICEABLE:
        yield f"about {_ratio(speedup)} faster"


def _ratio(ratio: float) -> str:
    return factor(ratio) if ratio >= 1.1 else percent(ratio - 1)


def _is_smaller(site: Site, after: Analysis) -> bool:
    estimate = site.analysis.estimate
    own = site.within.area if site.within else estimate.total - estimate.board
    saved = estimate.total - after.estimate.total
    return _weight(saved, site) > _weight(own, site) * (NOTICEABLE - 1) / 3


def _weight(area: Area, site: Site) -> float:
    return sum(area.shares(site.analysis.estimate.target.capacity).values())


def _area_change(change: Area) -> list[str]:
    amounts = {name: getattr(change, name) for name in ("alut", "ram", "dsp")}
    shown = [
        f"{'+' if amount > 0 else '-'}{number(abs(round(amount)))} {name.upper()}"
        for name, amount in amounts.items()
        if abs(amount) >= getattr(_LEAST_SHOWN, name)
    ]
    return shown or ["same area"]
