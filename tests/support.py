"""Runs the pipeline on source text."""

from textwrap import dedent

from loopsight.analysis import analyse
from loopsight.settings.schema import Settings


def reader(files):
    def read(path):
        if path not in files:
            raise FileNotFoundError(path)
        return files[path]

    return read


FLOOR_CODES = ("data-reuse", "gpu-idiom", "unused-parallelism")
"""Almost any small kernel is far above its floor. These have their own tests, so others leave them aside."""


def analyse_text(source, name="k.cl", **settings):
    return analyse([name], Settings(**settings), reader({name: dedent(source)}))


def estimate_kernel(source, name="k.cl", **settings):
    (kernel,) = analyse_text(source, name, **settings).estimate.kernels
    return kernel


def codes(analysis):
    return [finding.code for finding in analysis.findings]
