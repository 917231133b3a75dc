"""Tries one rewrite at many places of a kernel in one analysis.

Each draft is proven by itself, and no two reach into the same stretch of text, so none needs what another
changes. Forty loops that each take a fortieth of the time are also worth mending only together.
"""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import count, islice
from typing import NamedTuple

from loopsight.analysis import Analysis, Cache
from loopsight.errors import Cancelled
from loopsight.fixes.builds.replay import proven
from loopsight.fixes.draft import Draft, Refuse
from loopsight.fixes.fix import Edit, Fix, Refusal, coalesced
from loopsight.fixes.registry import Rewrite
from loopsight.fixes.site import Site
from loopsight.fixes.trial import Harmful, is_still_there, loop_gain, result_of, try_draft
from loopsight.model.estimates import LoopEstimate
from loopsight.preprocessor.tokens import NAME
from loopsight.rules.finding import Finding

_FEWEST = 5
"""Fewer findings are tried one by one, which tells the gain of each."""
_log = logging.getLogger(__name__)


class Batch(NamedTuple):
    fixes: list[Fix]
    """To be applied all at once."""
    refusals: list[Refusal]
    """If there are none: why not, for each finding that had a draft."""


class _Member(NamedTuple):
    finding: Finding
    site: Site
    draft: Draft


def groups_of(analysis: Analysis) -> dict[Finding, list[Finding]]:
    """For each finding that is one of many small ones of its code and kernel, all of those."""
    alike: dict[tuple[str, str], list[Finding]] = {}
    for each in analysis.findings:
        if each.kernel and each.severity != "hint" and (each.share or 0) <= 1 / _FEWEST:
            alike.setdefault((each.kernel, each.code), []).append(each)
    return {each: group for group in alike.values() if len(group) >= _FEWEST for each in group}


def try_together(
    analysis: Analysis,
    findings: Sequence[Finding],
    rewrite: Rewrite,
    *,
    safe: bool,
    cache: Cache,
    checkpoint: Callable[[], None],
) -> Batch:
    """Of the drafts that are `safe`, or else of those that rest on an assumption."""
    kernel = next(each for each in analysis.estimate.kernels if each.kernel.name == findings[0].kernel)
    whole = Site(analysis, kernel, None, kernel, checkpoint)
    refusals: list[Refusal] = []
    try:
        for turn in count():
            members = list(_members(findings, whole, rewrite, turn, safe))
            if len(members) < _FEWEST:
                break
            try:
                return Batch(_tried(rewrite.name, members, whole, cache), [])
            except Refuse as reason:
                refusals = refusals or [
                    Refusal(rewrite.name, draft.action, str(reason), finding) for finding, _, draft in members
                ]
                if isinstance(reason, Harmful):
                    break
    except Cancelled:
        raise
    except Exception:
        _log.exception("the rewrite %s failed, and is not offered", rewrite.name)
    return Batch([], refusals)


def _members(
    findings: Sequence[Finding], whole: Site, rewrite: Rewrite, turn: int, safe: bool
) -> Iterator[_Member]:
    """In the order of the text, each with its draft number `turn`."""
    taken: frozenset[str] = frozenset()
    reached: dict[str, int] = {}
    for finding in sorted(findings, key=lambda each: each.location):
        whole.checkpoint()
        site = replace(whole, subject=finding.subject, finding=finding, taken=taken)
        try:
            draft = next(islice(rewrite.propose(site), turn, None), None)
            if not draft or draft.host or draft.settings or draft.then or (safe and draft.assumption):
                continue
            draft = proven(draft, site, rewrite.propose)
        except Refuse:
            continue
        path, extent = finding.location.path, _extent(finding, site, draft)
        if extent and extent.start >= reached.get(path, 0) and safe == (draft.assumption is None):
            reached[path] = extent.stop
            taken = taken.union(*(re.findall(NAME, edit.text) for edit in draft.edits))
            yield _Member(finding, site, draft)


def _extent(finding: Finding, site: Site, draft: Draft) -> range | None:
    """The text that a draft changes or is about. None if another loop of the kernel may call that."""
    about = finding.location
    if isinstance(site.subject, LoopEstimate):
        about = site.sources.locate(site.subject.source.span)
        if site.in_helper(site.subject.source):
            return None
    if not draft.edits or any(each.path != about.path for each in draft.edits):
        return None
    return range(min(about.start, draft.edits[0].start), max(about.end, draft.edits[-1].end))


def _tried(name: str, members: list[_Member], whole: Site, cache: Cache) -> list[Fix]:
    """Leaves out those that do not clear their findings, and half of the rest while they do harm."""
    while True:
        mends = next((each.draft.mends for each in members if each.draft.mends is not None), None)
        joint = Draft("", joined([each.draft for each in members]), mends=mends)
        after = result_of(joint, whole, cache)
        kept = [each for each in members if not is_still_there(each.finding, joint.edits, after)]
        if len(kept) < 2 or _alike(members[0].finding, after) >= _alike(members[0].finding, whole.analysis):
            raise Refuse(f"`{members[0].finding.code}` would remain")
        if len(kept) == len(members):
            try:
                total = try_draft(name, joint, whole, cache)
                break
            except Harmful:
                if len(kept := members[: len(members) // 2]) < 2:
                    raise
        members = kept
    effect = f"these {len(members)} together: {total.effect}"
    return [
        replace(
            total,
            action=draft.action,
            edits=draft.edits,
            effect="; ".join([*loop_gain(site, joint.edits, after), effect]),
            assumption=draft.assumption,
            finding=finding,
        )
        for finding, site, draft in members
    ]


def _alike(finding: Finding, analysis: Analysis) -> int:
    return sum((each.code, each.kernel) == (finding.code, finding.kernel) for each in analysis.findings)


def joined(parts: Sequence[Fix | Draft]) -> tuple[Edit, ...]:
    """`parts` are in the order of the text: what follows a loop goes before what leads up to the next."""
    return coalesced(each for part in parts for each in part.edits)
