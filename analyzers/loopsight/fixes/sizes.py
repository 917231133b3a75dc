"""Fixes the sizes that nothing binds, so that two different kernels can be timed on the same problem."""

from dataclasses import replace

from loopsight.analysis import Analysis
from loopsight.ir.types import Scalar
from loopsight.model.estimates import KernelEstimate
from loopsight.settings.schema import Settings
from loopsight.timing.bindings import bind
from loopsight.timing.counts import Counts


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
