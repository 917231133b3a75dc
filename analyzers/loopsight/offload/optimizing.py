"""Judges the FPGA by what `optimize` makes of a port. That is slow, and run only where it may matter."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from loopsight.fixes.optimizing.search import optimize
from loopsight.ir.design import Design
from loopsight.offload.machines import constants
from loopsight.offload.models.fpga import Board
from loopsight.offload.models.terms import in_turn
from loopsight.offload.options import Option
from loopsight.offload.port.plans import Plan
from loopsight.offload.port.restructured import DraftPort, sized
from loopsight.offload.port.source import CannotPort
from loopsight.offload.regions import as_region
from loopsight.offload.studies import Study
from loopsight.timing.kernel import time_kernel

_LINE = re.compile(r" (?:at|on) line \d+")
"""In the draft of a port, which the user does not see."""
Refusal = Callable[[Study, Option], str | None]
"""Why an option cannot be ported."""


def worth_optimizing(studies: Sequence[Study], board: Board, refusal: Refusal) -> list[Study]:
    """The nests whose kernels could, at their floor, keep up with the host: alone, or in a region."""
    found = [each for study in studies for each in _hopeful(study, board, refusal)]
    found.sort(key=lambda each: -each.host_seconds)
    return found[: constants("policy")["most_searches"]]


def _hopeful(study: Study, board: Board, refusal: Refusal) -> Iterator[Study]:
    policy, alone, region = constants("policy"), study.alone[board.name], as_region(study, board)
    if study.nest.outlined is None or study.host_seconds < policy["least_seconds"]:
        return

    def is_close(option: Option) -> bool:
        return bool(option.least_seconds < study.host_seconds * policy["least_speedup"])

    def has_port(of: Study) -> bool:
        return isinstance(option := of.alone[board.name], Option) and not refusal(of, option)

    is_cheap = region and region.run.overhead_seconds < policy["most_overhead"] * study.host_seconds
    if not is_cheap and isinstance(alone, Option) and is_close(alone) and has_port(study):
        yield study
    elif region and is_close(region):
        least = policy["least_share"] * study.host_seconds
        yield from (each for each in study.kernels if each.host_seconds >= least and has_port(each))
    elif not study.is_parallel:
        yield from (each for inner in study.inner for each in _hopeful(inner, board, refusal))


def optimized(
    study: Study,
    design: Design,
    board: Board,
    sharers: int,
    checkpoint: Callable[[], None],
    on_estimate: Callable[[], None],
) -> Option:
    """In its share of the device. Raises `CannotPort`."""
    plain = study.alone[board.name]
    assert isinstance(plain, Option) and isinstance(plain.plan, Plan)
    budget = board.settings.max_device_percent
    settings = replace(
        board.settings, max_device_percent=(budget or 100) / sharers if sharers > 1 else budget
    )
    draft = DraftPort(design, study.nest, replace(plain.plan, unroll=1), settings, checkpoint)
    result = optimize(
        draft.analysis, draft.kernel.kernel.name, checkpoint=checkpoint, on_estimate=on_estimate
    )
    if result.nominal_sizes:
        raise CannotPort("the sizes of its kernel could not be told")
    best, sources = result.best, result.best.analysis.design.sources
    runs = []
    for nest in study.nests:
        given = sized(best.analysis.settings, nest)
        timing = time_kernel(best.estimate, board.target, given, sources)
        # The new kernel's lines and iterations are not those that the user wrote.
        is_pipeline = timing.limiter.kind == "pipeline"
        text = "the width of its pipeline" if is_pipeline else _LINE.sub("", timing.limiter.text)
        timing = replace(timing, limiter=replace(timing.limiter, text=text, advice=""))
        runs.append(board.run(timing, (nest.reordered or nest).work, given, sources))
    kernels, history = in_turn(runs), [replace(each, values=best.values) for each in best.history]
    if not history or kernels.seconds >= plain.kernels.seconds:
        return plain
    if chart := kernels.roofline:  # The rest of its advice is for the nest as it is written.
        kernels = replace(kernels, roofline=replace(chart, advice=chart.advice[:1], tile=None))
    steps = [each.step for each in history if each.step]
    version = draft.restructured(
        best.texts[draft.path], steps, (_LINE.sub("", each.action) for each in history)
    )
    return plain.with_kernels(kernels, replace(plain.plan, restructured=version))
