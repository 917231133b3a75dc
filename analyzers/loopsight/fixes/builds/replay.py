"""Runs a rewrite again at the same place of another build."""

from collections.abc import Callable, Iterable, Iterator

from loopsight.fixes.builds.build import Build, Reach, family_of
from loopsight.fixes.builds.gate import every_build
from loopsight.fixes.builds.outline import overlap
from loopsight.fixes.draft import Draft, Refuse
from loopsight.fixes.site import Site
from loopsight.model.estimates import KernelEstimate, LoopEstimate


def proven(draft: Draft, site: Site, propose: Callable[[Site], Iterable[Draft]]) -> Draft:
    """Passes a draft that `propose` made at `site` through the gate. Raises `Refuse`."""

    def redo(build: Build) -> Iterator[Draft]:
        refusals = []
        for each in _counterparts(site, draft, build):
            try:
                yield from propose(each)
            except Refuse as reason:
                refusals.append(reason)
        if refusals:
            raise refusals[0]

    analysis = site.analysis
    return every_build(analysis.design, analysis.paths, analysis.settings, draft, redo, site.checkpoint)


def in_every_kernel(site: Site, propose: Callable[[Site], Iterable[Draft]]) -> Iterator[Draft]:
    """For a rewrite that checks one kernel: its drafts, if it writes the same for all that run the code."""
    analysis = site.analysis
    present = family_of(analysis.paths, analysis.settings, analysis.design).present
    for draft in propose(site):
        running = present.roots_at([(edit.path, edit.start, edit.end) for edit in draft.edits])
        for kernel in (
            each for each in analysis.estimate.kernels if each is not site.within and each.kernel in running
        ):
            subjects: list[object] = [kernel]
            if isinstance(site.subject, LoopEstimate):
                subjects = [each for each in site.copies(site.loop.source) if each in kernel.loops]
            sites = (
                Site(analysis, each, None, kernel, site.checkpoint, draft.choice, site.taken)
                for each in subjects
            )
            theirs = ((each.edits, each.assumption) for other in sites for each in propose(other))
            shared = f"`{kernel.kernel.name}` runs the same code"
            try:
                is_alike = (draft.edits, draft.assumption) in theirs
            except Refuse as reason:
                raise Refuse(f"{shared}, and there {reason}") from reason
            if not is_alike:
                raise Refuse(f"{shared}, and the rewrite does not suit it")
        yield draft


def reach_of(site: Site) -> Reach:
    """What can reach the site's kernel in any build."""
    family = family_of(site.analysis.paths, site.analysis.settings, site.analysis.design)
    return Reach(family, [family.present.stretch(site.kernel.span)])


def _counterparts(site: Site, draft: Draft, build: Build) -> Iterator[Site]:
    """The same finding, loop or kernel. Another build may need the edits and yet lack the finding."""
    analysis, subject = build.analysis, site.subject
    name = site.within.kernel.name if site.within else None
    kernel = next((each for each in analysis.estimate.kernels if each.kernel.name == name), None)
    wanted = site.finding and (site.finding.code, site.finding.location, site.finding.kernel)
    for finding in analysis.findings:
        if (finding.code, finding.location, finding.kernel) == wanted:
            yield Site(analysis, finding.subject, finding, kernel, site.checkpoint, draft.choice, site.taken)
            return
    if kernel and isinstance(subject, KernelEstimate):
        yield Site(analysis, kernel, None, kernel, site.checkpoint, draft.choice, site.taken)
        return
    first = draft.edits[0]
    place = site.sources.locate(subject.source.header) if isinstance(subject, LoopEstimate) else first
    for loop in kernel.loops if kernel else ():
        if overlap(build.stretch(loop.source.header), (place.path, place.start, place.end)):
            yield Site(analysis, loop, None, kernel, site.checkpoint, draft.choice, site.taken)
