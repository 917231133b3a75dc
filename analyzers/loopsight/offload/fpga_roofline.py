"""Rooflines for the kernels of an analysed design."""

from loopsight.analysis import Analysis
from loopsight.offload.machines import Fpga, find_target
from loopsight.offload.nests import kernel_workload
from loopsight.offload.results import Roofline
from loopsight.offload.roofline.fpga import BuiltKernel


def kernel_rooflines(analysis: Analysis) -> dict[str, Roofline]:
    """By kernel name. A kernel that computes nothing has none."""
    fpga, design, settings = find_target("arria10"), analysis.design, analysis.settings
    assert isinstance(fpga, Fpga)
    found = {}
    for timing in analysis.timing.kernels:
        kernel = timing.estimate.kernel
        written = kernel_workload(kernel, design, settings)
        if chart := BuiltKernel(
            timing, written, fpga, analysis.estimate.target, settings, design.sources
        ).roofline():
            found[kernel.name] = chart
    return found
