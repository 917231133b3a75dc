"""The work-group size that SIMD needs a kernel to require, and what that asks of the host."""

import math

from loopsight.analysis import Analysis
from loopsight.ir.declarations import find_directive
from loopsight.model.estimates import KernelEstimate
from loopsight.timing.bindings import bind

_USUAL_GROUP = 64


def stated_group(analysis: Analysis, estimate: KernelEstimate) -> tuple[int, ...]:
    """What the kernel requires, or else what it is said or seen to be launched with. Empty if neither."""
    required = find_directive(estimate.kernel.directives, "reqd_work_group_size")
    sizes = (
        required.arguments
        if required
        else bind(estimate.graph, analysis.settings, analysis.design.sources).local_size
    )
    known = tuple(size for size in sizes if isinstance(size, int) and size > 0)
    return known if len(known) == len(sizes) else ()


def group_size(analysis: Analysis, estimate: KernelEstimate) -> tuple[int, ...] | None:
    """The one that a kernel has or would be given. None if a new one would not divide the global size."""
    launched = bind(estimate.graph, analysis.settings, analysis.design.sources).global_size
    size = stated_group(analysis, estimate) or (math.gcd(_USUAL_GROUP, (*launched, 0)[0] or 0),)
    is_new = not find_directive(estimate.kernel.directives, "reqd_work_group_size")
    if is_new and any(whole and whole % part for whole, part in zip(launched, size, strict=False)):
        return None
    return (*size, 1, 1)[:3]
