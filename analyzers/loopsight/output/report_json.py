"""The estimate as JSON. Scripts rely on these fields: add to them, but never rename or remove one."""

from collections.abc import Sequence
from typing import Any

from loopsight.analysis import Analysis
from loopsight.host.run.arguments import Launches
from loopsight.model.estimates import LoopEstimate, Lsu, MemoryEstimate, PrintUnit
from loopsight.output.assumptions import Assumption
from loopsight.rules.finding import Finding
from loopsight.source.positions import Location, SourceMap
from loopsight.targets.resources import RESOURCES, Area
from loopsight.timing.program.program import Copies, ProgramTiming
from loopsight.timing.results import ChannelTiming, KernelTiming

Json = dict[str, Any]
SCHEMA_VERSION = 1


def report_json(analysis: Analysis, assumed: Sequence[Assumption]) -> Json:
    estimate, timing, sources = analysis.estimate, analysis.timing, analysis.design.sources
    family = estimate.target.device.family
    parts = ("total", "low", "high", "board", "interconnect", "channels")
    return {
        "schema": SCHEMA_VERSION,
        "dialect": analysis.design.dialect,
        "compiler": analysis.design.compiler,
        "board": estimate.target.board.name,
        "complete": analysis.complete,
        "fits": analysis.fits,
        "family": None if estimate.target.board.stands_in_for else family.key,
        "device": None if estimate.target.board.stands_in_for else estimate.target.device.name,
        "evidence": {"reports": family.reports, "projects": family.projects, "timed": family.timed},
        "area": {part: _area(getattr(estimate, part)) for part in parts}
        | {"device": _area(estimate.target.capacity)},
        "clock_mhz": timing.clock.mhz,
        "seconds": timing.seconds,
        "transfer_seconds": timing.transfer_seconds,
        "kernels": [_kernel(kernel, sources) for kernel in timing.kernels],
        "channels": [_channel(channel, sources) for channel in timing.channels],
        "program": timing.program and _program(timing.program),
        "findings": [finding_json(finding) for finding in analysis.findings],
        "assumptions": [assumption._asdict() for assumption in assumed],
    }


def finding_json(finding: Finding) -> Json:
    return {
        "code": finding.code,
        "severity": finding.severity,
        "kernel": finding.kernel,
        **_range(finding.location),
        "message": finding.message,
        "remedy": finding.remedy or None,
        "seconds": finding.seconds,
        "notes": [{**_range(note.location), "message": note.text} for note in finding.notes],
    }


def _program(program: ProgramTiming) -> Json:
    run = program.run

    def common(group: Launches | Copies) -> Json:
        times = None if group.count is None else round(group.count)
        return {
            "count": times,
            "seconds": program.seconds_of(group),
            **_line(run.sources.locate(group.commands[0].span)),
        }

    launches = [
        {
            "kernel": each.kernel,
            "global_size": _sides(each.values.global_size),
            "local_size": _sides(each.values.local_size),
            "arguments": dict(each.values.arguments),
            **common(each),
        }
        for each in program.launches
    ]
    transfers = [
        {
            "direction": direction,
            "buffer": each.name or None,
            "bytes": each.bytes if each.direction else None,
            **common(each),
        }
        for each in program.copies
        for direction in ("to-device", "to-host")
        if each.direction in (direction, None)
    ]
    return {
        "entry": run.code.entry.name or None,
        "seconds": program.seconds,
        "idle_share": program.idle_share,
        "launches": launches,
        "transfers": transfers,
        "assumptions": program.assumptions,
        "unknowns": [{**_line(run.sources.locate(span)), "message": why} for span, why in run.unknowns],
    }


def _sides(sides: tuple[int | None, ...]) -> list[int | None] | None:
    return list(sides) if any(sides) else None


def _kernel(timing: KernelTiming, sources: SourceMap) -> Json:
    estimate = timing.estimate
    return {
        "name": estimate.kernel.name,
        **_line(sources.locate(estimate.kernel.name_span)),
        "kind": estimate.kernel.kind,
        "complete": estimate.kernel.complete,
        "simd": estimate.simd,
        "compute_units": estimate.compute_units,
        "seconds": timing.seconds,
        "seconds_low": timing.low,
        "seconds_high": timing.high,
        "floor_seconds": timing.floor_seconds,
        "floor_bound": timing.floor().bound,
        "cycles": timing.cycles,
        "formula": timing.formula,
        "unbound": list(timing.unbound),
        "limiter": timing.limiter.kind,
        "summary": timing.summary,
        "area": _area(estimate.area),
        "loops": [_loop(loop, timing, sources) for loop in estimate.loops],
        "accesses": [_access(unit, timing, sources) for unit in estimate.built_units]
        + [_printing(unit, sources) for unit in estimate.print_units],
        "memories": [_memory(memory) for memory in estimate.memories],
        "assumptions": [*estimate.assumptions, *timing.assumptions],
    }


def _loop(loop: LoopEstimate, kernel: KernelTiming, sources: SourceMap) -> Json:
    header, timing = sources.locate(loop.source.header), kernel.of_loop(loop)
    return {
        **_line(header),
        "end_line": max(sources.locate(loop.source.span).end_line, header.end_line),
        "status": loop.status,
        "ii": loop.reported_ii,
        "effective_ii": loop.ii,
        "cause": loop.cause,
        "carried_by": [recurrence.name for recurrence in loop.recurrences],
        "unroll": loop.unroll,
        "latency": loop.latency,
        "trips": timing and timing.trips,
        "share": timing and timing.share,
        "area": _area(loop.area),
    }


def _access(unit: Lsu, kernel: KernelTiming, sources: SourceMap) -> Json:
    timing = kernel.of_unit(unit)
    return {
        **_line(sources.locate(unit.span)),
        "name": unit.memory.name,
        "count": unit.count,
        "op": unit.op,
        "space": unit.memory.space,
        "lsu": unit.style,
        "modifiers": list(unit.modifiers),
        "width_bits": unit.width_bits,
        "pattern": unit.pattern.kind,
        "bytes_per_second": timing and timing.bytes_per_second,
        "efficiency": timing and timing.efficiency,
    }


def _printing(unit: PrintUnit, sources: SourceMap) -> Json:
    return {
        **_line(sources.locate(unit.span)),
        "name": "printf",
        "count": 1,
        "op": "store",
        "space": "global",
        "lsu": "burst-coalesced",
        "modifiers": list(unit.modifiers),
        "width_bits": unit.width_bits,
        "pattern": "contiguous",
        "bytes_per_second": None,
        "efficiency": None,
    }


def _memory(memory: MemoryEstimate) -> Json:
    return {
        "name": memory.memory.name,
        "bytes": memory.bytes,
        "banks": memory.banks,
        "replicates": memory.replicates,
        "copies": memory.copies,
        "double_pumped": memory.double_pumped,
        "stall_free": memory.stall_free,
        "area": _area(memory.area),
    }


def _channel(timing: ChannelTiming, sources: SourceMap) -> Json:
    return {
        "name": timing.channel.name,
        **_line(sources.locate(timing.channel.span)),
        "depth": timing.channel.depth,
        "built_depth": timing.built_depth,
        "needed_depth": timing.needed_depth,
        "verdict": timing.verdict,
        "writers": [end.kernel.kernel.name for end in timing.writers],
        "readers": [end.kernel.kernel.name for end in timing.readers],
    }


def _area(area: Area) -> Json:
    return {name: round(getattr(area, name), 1 if name == "dsp" else None) for name in RESOURCES}


def _line(location: Location) -> Json:
    return {"file": location.path, "line": location.line}


def _range(location: Location) -> Json:
    ends = {"end_line": location.end_line, "end_column": location.end_column}
    return {**_line(location), "column": location.column, **ends}
