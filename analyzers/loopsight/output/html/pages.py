"""The three pages, each a choice of sections."""

from pathlib import Path

from loopsight.analysis import Analysis
from loopsight.errors import RefusedInput
from loopsight.offload.results import OffloadReport
from loopsight.output.html import estimate_sections as estimated
from loopsight.output.html import offload_sections as offloaded
from loopsight.output.html import profile_sections as profiled
from loopsight.output.html.area_section import area
from loopsight.output.html.blocks import Block, Page, Remark, Section
from loopsight.output.html.render import render
from loopsight.output.html.source_sections import measured, predicted, source
from loopsight.source.figures import number
from loopsight.vendor.names import base_name
from loopsight.vendor.profile.read import read_profile
from loopsight.vendor.profile.study import ProfileStudy, study


def report_page(analysis: Analysis) -> str:
    """With a profile in the settings, its measurements stand beside the estimate."""
    run, summary = None, estimated.summary(analysis)
    if path := analysis.settings.profile:
        try:
            run = study(path, read_profile(Path(path)), analysis)
            summary.append(profiled.conclusions(run, "From the profile"))
        except RefusedInput as refusal:
            summary.append(Remark(str(refusal)))
    sections = [Section("Summary", [*summary, *_assumed(analysis)]), *_details(analysis, run)]
    return render(Page(", ".join(map(base_name, analysis.paths)), _target(analysis), sections))


def profile_page(run: ProfileStudy) -> str:
    summary = profiled.summary(run)
    if run.analysis:
        summary += [estimated.findings(run.analysis, "From the source"), *_assumed(run.analysis)]
    summary += [Remark(f"Note: {note}.") for note in run.notes]
    facts = ["Run profile", run.profile.board, run.profile.clock and f"{number(run.profile.clock)} MHz"]
    sections = [Section("Summary", summary), *_details(run.analysis, run)]
    return render(
        Page(base_name(run.path.rstrip("/")), " · ".join(str(fact) for fact in facts if fact), sections)
    )


def offload_page(report: OffloadReport) -> str:
    sections = [
        offloaded.summary(report),
        source(report.texts, offloaded.annotations(report)),
        offloaded.loops(report),
        offloaded.rooflines(report),
        offloaded.times(report),
    ]
    return render(Page(base_name(report.path), f"Offload estimate · host {report.host}", sections))


def _details(analysis: Analysis | None, run: ProfileStudy | None) -> list[Section]:
    timeline = Section("Timeline", profiled.timeline(run.profile) if run else [])
    channels = Section("Channels", profiled.channels(run.profile) if run else [])
    sections = [timeline, profiled.tasks(run), profiled.counters(run)] if run else []
    if not analysis:
        return [*sections, channels]
    texts = analysis.design.sources.texts
    timeline.blocks.extend(estimated.timeline(analysis))
    channels.blocks.extend(estimated.channels(analysis))
    return [
        *sections,
        source(texts, [*(measured(run.profile, texts) if run else ()), *predicted(analysis)]),
        estimated.loops(analysis),
        estimated.memory(analysis),
        area(analysis),
        channels,
        estimated.rooflines(analysis),
        *([] if run else [timeline]),
    ]


def _target(analysis: Analysis) -> str:
    target, settings = analysis.estimate.target, analysis.settings
    compiler = f"{'oneAPI' if target.dialect == 'sycl' else 'aoc'} {target.compiler}"
    given = [*(f"-D{name}={value}" for name, value in settings.defines), *settings.flags]
    given += [f"{name}={value}" for name, value in settings.params]
    return " · ".join(
        filter(None, [target.device.name, f"board {target.board.name}", compiler, " ".join(given)])
    )


def _assumed(analysis: Analysis) -> list[Block]:
    kernels = analysis.timing.kernels
    assumed = dict.fromkeys(
        text for each in kernels for text in (*each.estimate.assumptions, *each.assumptions)
    )
    return [Remark(f"Assumed: {'; '.join(assumed)}.")] if assumed else []
