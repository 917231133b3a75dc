"""The fixes for a finding, and the refactorings at a position."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace

from loopsight.analysis import Analysis, Cache
from loopsight.errors import Cancelled
from loopsight.fixes.builds.replay import proven
from loopsight.fixes.draft import Draft, Refuse
from loopsight.fixes.fix import Edit, Fix, Offers, Refusal, apply_edits, differences, moved
from loopsight.fixes.registry import Rewrite, all_rewrites
from loopsight.fixes.site import Site
from loopsight.fixes.trial import result_of, try_draft
from loopsight.rules.finding import Finding
from loopsight.source.positions import Location, Span

_log = logging.getLogger(__name__)
_ABOUT_AS_FAST = 1.1


def fixes_for(
    analysis: Analysis,
    finding: Finding,
    *,
    select: Collection[str] = (),
    unsafe: bool = True,
    cache: Cache | None = None,
    checkpoint: Callable[[], None] = lambda: None,
) -> Offers:
    """Each fix clears the finding, or at least halves the time.

    `select` holds codes of findings or names of rewrites. A `cache` that is kept between calls spares the
    kernels that a fix leaves alone.
    """
    within = next((each for each in analysis.estimate.kernels if each.kernel.name == finding.kernel), None)
    site = Site(analysis, finding.subject, finding, within, checkpoint)
    return _offers(((rewrite, site) for rewrite in rewrites_for(finding, select)), cache or Cache(), unsafe)


def rewrites_for(finding: Finding, select: Collection[str] = ()) -> list[Rewrite]:
    return [
        rewrite
        for rewrite in all_rewrites().values()
        if finding.code in rewrite.codes and (not select or finding.code in select or rewrite.name in select)
    ]


def refactors_at(
    analysis: Analysis,
    path: str,
    offset: int,
    *,
    select: Collection[str] = (),
    cache: Cache | None = None,
    checkpoint: Callable[[], None] = lambda: None,
) -> Offers:
    """What gains time or area on the loop header or kernel name at `offset`, with no finding."""
    sites = refactoring_sites(analysis, path, offset, checkpoint)
    wanted = (rewrite for rewrite in all_rewrites().values() if not select or rewrite.name in select)
    pairs = ((rewrite, sites[rewrite.on]) for rewrite in wanted if rewrite.on in sites)
    return _offers(pairs, cache or Cache())


def refactoring_sites(
    analysis: Analysis, path: str, offset: int, checkpoint: Callable[[], None] = lambda: None
) -> dict[str, Site]:
    """By what a rewrite may be `on`."""

    def is_here(span: Span) -> bool:
        location = analysis.design.sources.locate(span)
        return location.path == path and location.start <= offset <= location.end

    sites: dict[str, Site] = {}
    for kernel in analysis.estimate.kernels:
        if is_here(kernel.kernel.name_span):
            sites.setdefault("kernel", Site(analysis, kernel, None, kernel, checkpoint))
        for loop in kernel.loops:
            if is_here(loop.source.header):
                sites.setdefault("loop", Site(analysis, loop, None, kernel, checkpoint))
    return sites


def offers_on_line(analysis: Analysis, path: str, line: int, *, select: Collection[str] = ()) -> Offers:
    """The fixes for a line's findings, and then its refactorings."""
    findings = [
        each for each in analysis.findings if (each.location.path, each.location.line) == (path, line)
    ]
    places = [each for each in refactoring_places(analysis) if (each.path, each.line) == (path, line)]
    cache = Cache()
    found = [fixes_for(analysis, finding, select=select, cache=cache) for finding in findings]
    found += [refactors_at(analysis, path, place.start, select=select, cache=cache) for place in places]
    fixes: dict[tuple[Edit, ...], Fix] = {}
    for fix in (fix for offers in found for fix in offers.fixes):
        fixes.setdefault(fix.edits, fix)
    return Offers(tuple(fixes.values()), tuple(refusal for offers in found for refusal in offers.refusals))


def refactoring_places(analysis: Analysis) -> list[Location]:
    """Every kernel's name and loop's header."""
    spans = (
        span
        for kernel in analysis.estimate.kernels
        for span in (kernel.kernel.name_span, *(loop.source.header for loop in kernel.loops))
    )
    return sorted(set(map(analysis.design.sources.locate, spans)))


def _offers(pairs: Iterable[tuple[Rewrite, Site]], cache: Cache, unsafe: bool = True) -> Offers:
    results = [result for rewrite, site in pairs for result in _attempt(rewrite, site, cache, unsafe)]
    fixes = [result for result in results if isinstance(result, Fix)]
    return Offers(ranked(fixes), tuple(result for result in results if isinstance(result, Refusal)))


def ranked(fixes: Sequence[Fix]) -> tuple[Fix, ...]:
    nearly_best = max((fix.speedup for fix in fixes), default=1) / _ABOUT_AS_FAST

    def rank(fix: Fix) -> tuple[float, bool, float, int]:
        """Of two that gain about as much: the safe one, the smaller one, the one that changes less text."""
        typed = sum(len(edit.text) for edit in fix.edits)
        return -min(fix.speedup, nearly_best), not fix.safe, round(fix.weight, 2), typed

    return tuple(sorted(fixes, key=rank))


def _attempt(rewrite: Rewrite, site: Site, cache: Cache, unsafe: bool) -> Iterator[Fix | Refusal]:
    """The first draft that clears the finding, or else lessens it; or why the first did not; or nothing."""
    refusals, lesser = [], []
    try:
        for draft in rewrite.propose(site):
            site.checkpoint()
            if not unsafe and (draft.assumption or draft.host):
                continue
            try:
                fix = fix_from(rewrite.name, draft, site, rewrite.propose, cache)
            except Refuse as reason:
                refusals.append(Refusal(rewrite.name, draft.action, str(reason), site.finding))
            else:
                if fix.clears:
                    yield fix
                    return
                lesser.append(fix)
    except Refuse as reason:
        refusals.append(Refusal(rewrite.name, rewrite.summary, str(reason), site.finding))
    except Cancelled:
        raise
    except Exception:
        _log.exception("the rewrite %s failed, and is not offered", rewrite.name)
    yield from lesser[:1] or refusals[:1]


def fix_from(
    name: str, draft: Draft, site: Site, propose: Callable[[Site], Iterable[Draft]], cache: Cache
) -> Fix:
    """The one way from a draft to a fix: tried in this build, then proven for all. Raises `Refuse`."""
    fix = try_draft(name, followed_up(draft, site, cache), site, cache)
    if (general := proven(draft, site, propose)) == draft:
        return fix
    return try_draft(name, followed_up(general, site, cache), site, cache)


def followed_up(draft: Draft, site: Site, cache: Cache) -> Draft:
    """With its second rewrite, wherever the first leaves a finding that this clears."""
    for loop in draft.at:
        after, header = result_of(draft, site, cache), site.sources.locate(loop.header)
        place = moved(header.path, header.start, draft.edits)
        there = (
            each
            for each in after.findings
            if each.location.path == header.path and each.location.start in place
        )
        offers = (
            fixes_for(after, each, select=[draft.then or ""], cache=cache, checkpoint=site.checkpoint)
            for each in there
        )
        if fix := next((fix for each in offers for fix in each.fixes), None):
            draft = replace(
                draft,
                action=f"{draft.action}, and {fix.action[0].lower()}{fix.action[1:]}",
                edits=differences(site.sources.texts, apply_edits(after.design.sources.texts, fix.edits)),
                assumption=" and ".join(dict.fromkeys(filter(None, (draft.assumption, fix.assumption))))
                or None,
            )
    return draft
