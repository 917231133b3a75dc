"""The cache blocking that a GPU's roofline advises: its time, and its rewrite of the user's own kernel."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

from loopsight.analysis import Analysis, Cache, analyse
from loopsight.fixes.builds.build import Build
from loopsight.fixes.builds.gate import every_build
from loopsight.fixes.draft import Draft, Refuse
from loopsight.fixes.fix import apply_edits
from loopsight.fixes.restructuring.step import Step
from loopsight.fixes.site import Site
from loopsight.fixes.trial import NOTICEABLE, reanalyse
from loopsight.ir.design import Design
from loopsight.offload.machines import Gpu
from loopsight.offload.models.gpu import run_on_gpu
from loopsight.offload.models.terms import in_turn
from loopsight.offload.nests import Nest, kernel_workload
from loopsight.offload.options import Option
from loopsight.offload.port.blocking import block
from loopsight.offload.port.plans import Plan
from loopsight.offload.port.restructured import DraftPort, sized
from loopsight.offload.studies import Study
from loopsight.settings.schema import Settings
from loopsight.source.files import reader_of


def blocked(
    study: Study, tile: int, design: Design, gpu: Gpu, settings: Settings, checkpoint: Callable[[], None]
) -> Option:
    """Raises `Refuse`, also if it would gain nothing."""
    plain = study.alone[gpu.name]
    assert isinstance(plain, Option) and isinstance(plain.plan, Plan)
    draft = DraftPort(design, study.nest, plain.plan, settings, checkpoint) if study.nest.outlined else None
    before = draft.analysis if draft else _analysed(study.nest, design, settings, checkpoint)
    name = (draft.kernel.kernel if draft else study.nest.work.graph.kernel).name
    step = _step(before, name, tile, checkpoint)
    after = reanalyse(
        before, apply_edits(before.design.sources.texts, step.edits), before.settings, Cache(), checkpoint
    )
    kernel = next((each for each in after.design.kernels if each.name == name and each.complete), None)
    if kernel is None:
        raise Refuse("the result could not be read completely")
    runs = []
    for nest in study.nests:
        levels = (nest.reordered if plain.plan.reordered_at and nest.reordered else nest).work.parallel
        if len(levels) != 2:
            raise Refuse("it has but one row or column of work-items")
        sides = [round(each.trips) for each in levels]
        given = sized(before.settings, nest)
        given = replace(
            given,
            params=(*given.params, *zip(dict(step.sizes), sides, strict=True)),
            global_size=tuple(-(-each // tile) * tile for each in reversed(sides)),
            local_size=(tile, tile),
        )
        work = kernel_workload(kernel, after.design, given, checkpoint)
        work.executions = nest.work.executions
        runs.append(run_on_gpu(work, gpu))
    if (kernels := in_turn(runs)).seconds * NOTICEABLE > plain.kernels.seconds:
        raise Refuse(f"tiles in local memory would be no faster, limited by {kernels.limiter}")
    version = (
        draft.restructured(after.design.sources.texts[draft.path], [step], [step.action]) if draft else None
    )
    return plain.with_kernels(kernels, replace(plain.plan, restructured=version))


def blocked_kernel(
    nest: Nest, tile: int, design: Design, settings: Settings, checkpoint: Callable[[], None]
) -> Draft:
    """For every build. Raises `Refuse`."""
    analysis = _analysed(nest, design, settings, checkpoint)

    def draft_of(analysis: Analysis) -> Draft:
        step = _step(analysis, nest.work.graph.kernel.name, tile, checkpoint)
        return Draft(step.action, step.edits, " and ".join(step.assumptions))

    def redo(build: Build) -> Iterator[Draft]:
        yield draft_of(build.analysis)

    return every_build(analysis.design, analysis.paths, settings, draft_of(analysis), redo, checkpoint)


def _analysed(nest: Nest, design: Design, settings: Settings, checkpoint: Callable[[], None]) -> Analysis:
    return analyse([nest.location.path], settings, reader_of(design.sources.texts), checkpoint=checkpoint)


def _step(analysis: Analysis, name: str, tile: int, checkpoint: Callable[[], None]) -> Step:
    estimate = next((each for each in analysis.estimate.kernels if each.kernel.name == name), None)
    return block(Site(analysis, estimate, None, estimate, checkpoint), tile)
