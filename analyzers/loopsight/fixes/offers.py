"""The fixes for a finding, and the refactorings at a position."""

import logging
from collections.abc import Callable, Collection, Iterable, Iterator

from loopsight.analysis import Analysis, Cache
from loopsight.errors import Cancelled
from loopsight.fixes.fix import Fix, Offers, Refusal
from loopsight.fixes.support.draft import Refuse
from loopsight.fixes.support.registry import Rewrite, all_rewrites
from loopsight.fixes.support.site import Site
from loopsight.fixes.trial import try_draft
from loopsight.rules.finding import Finding
from loopsight.source.positions import Span

_log = logging.getLogger(__name__)


def fixes_for(
    analysis: Analysis,
    finding: Finding,
    *,
    select: Collection[str] = (),
    cache: Cache | None = None,
    checkpoint: Callable[[], None] = lambda: None,
) -> Offers:
    """Each fix clears the finding.

    `select` holds codes of findings or names of rewrites. A `cache` that is kept between calls spares the
    kernels that a fix leaves alone.
    """
    within = next((each for each in analysis.estimate.kernels if each.kernel.name == finding.kernel), None)
    site = Site(analysis, finding.subject, finding, within, checkpoint)
    rewrites = [
        rewrite
        for rewrite in all_rewrites().values()
        if finding.code in rewrite.codes and (not select or finding.code in select or rewrite.name in select)
    ]
    return _offers(((rewrite, site) for rewrite in rewrites), cache or Cache())


def refactors_at(
    analysis: Analysis,
    path: str,
    offset: int,
    *,
    cache: Cache | None = None,
    checkpoint: Callable[[], None] = lambda: None,
) -> Offers:
    """What gains time or area on the loop header or kernel name at `offset`, with no finding to ask for it."""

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
    pairs = ((rewrite, sites[rewrite.on]) for rewrite in all_rewrites().values() if rewrite.on in sites)
    return _offers(pairs, cache or Cache())


def _offers(pairs: Iterable[tuple[Rewrite, Site]], cache: Cache) -> Offers:
    results = [result for rewrite, site in pairs for result in _attempt(rewrite, site, cache)]
    fixes = [result for result in results if isinstance(result, Fix)]
    # Of two that gain about as much, the safe one comes first, and then the one that changes less.
    fixes.sort(
        key=lambda fix: (-float(f"{fix.speedup:.2g}"), not fix.safe, sum(len(e.text) for e in fix.edits))
    )
    return Offers(tuple(fixes), tuple(result for result in results if isinstance(result, Refusal)))


def _attempt(rewrite: Rewrite, site: Site, cache: Cache) -> Iterator[Fix | Refusal]:
    """The first draft that holds; or why the first did not; or nothing, if the rewrite does not apply."""
    refusals = []
    try:
        for draft in rewrite.propose(site):
            site.checkpoint()
            try:
                yield try_draft(rewrite.name, draft, site, cache)
            except Refuse as reason:
                refusals.append(Refusal(rewrite.name, draft.action, str(reason), site.finding))
            else:
                return
    except Refuse as reason:
        refusals.append(Refusal(rewrite.name, rewrite.summary, str(reason), site.finding))
    except Cancelled:
        raise
    except Exception:
        _log.exception("the rewrite %s failed, and is not offered", rewrite.name)
    yield from refusals[:1]
