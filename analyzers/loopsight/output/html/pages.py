"""The three pages, each a choice of sections."""

from pathlib import Path

from loopsight.analysis import Analysis
from loopsight.errors import RefusedInput
from loopsight.offload.fpga_roofline import kernel_rooflines
from loopsight.offload.results import OffloadReport
from loopsight.output.document import Block, Gallery, Section, assumed, paragraph
from loopsight.output.findings import finding_cards
from loopsight.output.html.render import Editor, to_html
from loopsight.output.pages import estimate, profile, profile_host, program, report
from loopsight.output.pages.offload import offload_sections
from loopsight.output.pages.source import measured, predicted, source
from loopsight.output.wording import kernel_assumptions
from loopsight.vendor.names import base_name
from loopsight.vendor.profile.read import read_profile
from loopsight.vendor.profile.run import MeasuredRun
from loopsight.vendor.profile.study import study, worst_of_each_line

_MOST_IN_SUMMARY = 5


def report_page(analysis: Analysis, editor: Editor | None = None) -> str:
    """With a profile in the settings, its measurements stand beside the estimate."""
    run, summary = None, report.summary(analysis)
    if path := analysis.settings.profile:
        try:
            run = MeasuredRun(study(path, read_profile(Path(path)), analysis), None, analysis)
            summary.append(profile.conclusions(run, "From the profile"))
        except RefusedInput as refusal:
            summary.append(paragraph(str(refusal)))
    sections = [Section("Summary", [*summary, _assumed(analysis)]), *_details(analysis, run)]
    return to_html(", ".join(map(base_name, analysis.paths)), _target(analysis), sections, editor)


def profile_page(run: MeasuredRun) -> str:
    device, host = run.device, run.host
    summary: list[Block] = [profile.tiles(device)] if device else []
    facts = ["Run profile", *(profile.run_facts(device.profile) if device else ())]
    if host:
        tops = [
            profile.top_tasks(run, _MOST_IN_SUMMARY),
            profile_host.hotspot_table(host, _MOST_IN_SUMMARY, brief=True),
        ]
        summary += [profile_host.tiles(host), profile.conclusions(run), Gallery(tops)]
        facts.append(f"host: {profile_host.facts(host)}")
    else:
        summary.append(profile.conclusions(run))
    if run.analysis:
        summary += [finding_cards(run.analysis.findings, "From the source"), _assumed(run.analysis)]
    sections = [Section("Summary", summary + profile.notes(run)), *_details(run.analysis, run)]
    return to_html(
        ", ".join(base_name(each.path.rstrip("/")) for each in (device, host) if each), facts, sections
    )


def offload_page(found: OffloadReport) -> str:
    return to_html(base_name(found.path), ["Offload estimate", f"host {found.host}"], offload_sections(found))


def _details(analysis: Analysis | None, run: MeasuredRun | None) -> list[Section]:
    """In the order in which the topics first come up."""
    topics: dict[str, list[Block]] = {"Timeline": [profile.timeline(run)]} if run else {}
    device = run.device if run else None
    if device:
        topics["Tasks"] = [*profile.task_tables(device, device.kernels)]
    if run and run.host:
        topics["Host"] = profile_host.tables(run.host)
    if device:
        topics["Stalls"] = [profile.site_table(device, worst_of_each_line(device.profile.sites))]
    channels = profile.channel_graph(device.profile) if device else []
    whole = analysis and program.shown_program(analysis)
    if whole:
        topics.setdefault("Tasks", []).extend([*program.tasks(whole), *program.notes(whole)])
        topics.setdefault("Timeline", []).extend(program.timelines(whole))
    if analysis:
        texts, tables = analysis.design.sources.texts, estimate.KernelTables(analysis)
        topics["Source"] = source(
            texts, [*(measured(device.profile, texts) if device else ()), *predicted(analysis)]
        )
        topics |= {"Loops": [tables.loops()], "Memory": [tables.accesses(), tables.memories()]}
    if analysis and analysis.timing.kernels:
        found = kernel_rooflines(analysis)
        by_time = sorted(analysis.timing.kernels, key=lambda timing: -timing.nominal_seconds)
        rooflines = [found[name] for timing in by_time if (name := timing.estimate.kernel.name) in found]
        channels += estimate.channel_graph(analysis)
        topics |= {
            "Area": estimate.area(analysis),
            "Channels": channels,
            "Roofline": [*estimate.floors(by_time), *estimate.rooflines(rooflines)],
        }
        if not (whole and whole.has_times):
            topics.setdefault("Timeline", []).append(estimate.timeline(analysis))
    return [Section(title, blocks) for title, blocks in (topics | {"Channels": channels}).items()]


def _target(analysis: Analysis) -> list[str]:
    target, settings = analysis.estimate.target, analysis.settings
    compiler = f"{'oneAPI' if target.dialect == 'sycl' else 'aoc'} {target.compiler}"
    given = [*(f"-D{name}={value}" for name, value in settings.defines), *settings.flags]
    given += [f"{name}={value}" for name, value in settings.params]
    return [target.device.name, f"board {target.board.name}", compiler, " ".join(given)]


def _assumed(analysis: Analysis) -> Block:
    return assumed(text for kernel in analysis.timing.kernels for text in kernel_assumptions(kernel))
