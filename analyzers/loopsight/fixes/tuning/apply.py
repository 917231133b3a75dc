"""Writes a chosen point into the text."""

from collections.abc import Callable

from loopsight.analysis import Analysis, Cache
from loopsight.fixes.fix import Fix, Refusal, apply_edits, differences
from loopsight.fixes.support import directives
from loopsight.fixes.support.draft import Draft, Refuse
from loopsight.fixes.support.patch import Patch
from loopsight.fixes.support.site import Site
from loopsight.fixes.trial import try_draft
from loopsight.fixes.tuning.knobs import trips_of
from loopsight.fixes.tuning.macros import redefinitions
from loopsight.fixes.tuning.points import Choice, Point, group_size
from loopsight.ir.declarations import find_directive


def fix_of(
    analysis: Analysis, point: Point, *, checkpoint: Callable[[], None] = lambda: None
) -> Fix | Refusal:
    """`analysis` is the one that was tuned. A point that trades time for area is the user's to choose."""
    varied, estimate = point.evaluator.analysis, point.evaluator.estimate
    action = f"Use {point.label}"
    within = next(each for each in analysis.estimate.kernels if each.kernel.name == estimate.kernel.name)
    try:
        draft = draft_of(Site(varied, estimate, None, estimate, checkpoint), point.choice, action)
        edits = draft.edits
        _, flags = redefinitions(analysis, point.choice.macros)
        if point.choice.macros:
            edits = differences(
                analysis.design.sources.texts, apply_edits(varied.design.sources.texts, edits)
            )
        steps = [
            draft.host,
            f"compile with {' '.join(f'`-D{name}={value}`' for name, value in flags)}" * bool(flags),
        ]
        assumption = "the host suits the new macro values" if point.choice.macros else None
        host = "; ".join(filter(None, steps)) or None
        whole = Draft(action, edits, assumption, host, mends="", defines=flags)
        return try_draft("tune", whole, Site(analysis, within, None, within, checkpoint), Cache())
    except Refuse as reason:
        return Refusal("tune", action, str(reason))


def draft_of(site: Site, choice: Choice, action: str) -> Draft:
    patch, kernel = Patch(site), site.kernel
    for loop, factor in choice.unrolls.items():
        directives.set_unroll(patch, loop, factor, full=1 < factor == trips_of(site.estimate, loop))
    added, host = [], None
    if (choice.simd or 1) > 1 and not find_directive(kernel.directives, "reqd_work_group_size"):
        size = group_size(kernel)
        added.append(directives.spelt_group_size(site, size))
        if not (kernel.local_size and all(kernel.local_size)):
            host = f"launch with a local size of {size[0]} in the fastest dimension, which must divide its global size"
        if limit := find_directive(kernel.directives, "max_work_group_size"):
            directives.remove(patch, limit)
    for name, value in (("num_simd_work_items", choice.simd), ("num_compute_units", choice.compute_units)):
        present = find_directive(kernel.directives, name)
        if value and present:
            directives.set_number(patch, present.argument_spans[0], value)
        elif value:
            added.append(directives.spelt(site, name, value))
    if added:
        directives.add_to_kernel(patch, added)
    return Draft(action, patch.edits(), host=host)
