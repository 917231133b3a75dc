"""Fixes the sizes that nothing binds, so that two different kernels can be timed on the same problem."""

from dataclasses import replace

from loopsight.analysis import Analysis
from loopsight.ir.types import Scalar
from loopsight.model.estimates import KernelEstimate
from loopsight.settings.schema import Settings
from loopsight.timing.bindings import Bindings, bind
from loopsight.timing.counts import Counts
from loopsight.timing.evaluation.nominal import NOMINAL


def dimensions_of(estimate: KernelEstimate) -> int:
    """Of the launch that the kernel is written for; 0 for a single task."""
    ids = [node.dimension for node in estimate.facts.code.nodes if hasattr(node, "dimension")]
    return 1 + max(ids, default=0) if estimate.kernel.kind == "ndrange" else 0


def nominal_size(estimate: KernelEstimate, given: Bindings) -> int:
    """A large value for each size that nothing states. The more of them multiply, the smaller it is."""
    depth = dimensions_of(estimate) + Counts(estimate.facts, given).unbound_depth
    return NOMINAL.single if depth <= 1 else NOMINAL.nested if depth == 2 else NOMINAL.deep


def pinned(analysis: Analysis, estimate: KernelEstimate) -> tuple[Settings, tuple[int, ...]]:
    """Settings that state the nominal sizes at which the kernel is timed now, and its work-group size."""
    inputs = Counts(estimate.facts, bind(estimate.graph, analysis.settings, analysis.design.sources)).inputs
    variables = (parameter.variable for parameter in estimate.kernel.parameters)
    integers = [
        each.name for each in variables if isinstance(each.type, Scalar) and each.type.kind != "float"
    ]
    params = tuple((name, inputs.nominal) for name in integers if name not in inputs.values)
    size = inputs.global_size if estimate.kernel.kind == "ndrange" else analysis.settings.global_size
    return replace(
        analysis.settings, params=analysis.settings.params + params, global_size=size
    ), inputs.local_size
