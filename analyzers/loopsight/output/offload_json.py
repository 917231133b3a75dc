"""`offload --format json`: one region for each nest and target. An unknown figure is null."""

from dataclasses import asdict
from typing import Any

from loopsight.offload.results import Candidate, MachineRun, OffloadReport, Roofline, Verdict


def offload_json(report: OffloadReport) -> dict[str, Any]:
    return {
        "schema": 1,
        "host": report.host,
        "regions": [_region(each, verdict) for each in report.candidates for verdict in each.verdicts],
        "program": [
            {
                "target": gain.target,
                "host_seconds": gain.host_seconds if report.sized else None,
                "seconds": gain.seconds if report.sized else None,
                "speedup": gain.speedup,
            }
            for gain in report.programs
        ],
        "incomplete": [
            {"file": gap.location.path, "line": gap.location.line, "message": gap.message}
            for gap in report.gaps
        ],
    }


def _region(candidate: Candidate, verdict: Verdict) -> dict[str, Any]:
    run, sized = verdict.run, candidate.sized
    return {
        "file": candidate.location.path,
        "line": candidate.location.line,
        "end_line": candidate.location.end_line,
        "function": candidate.function,
        "kind": candidate.kind,
        "target": verdict.target,
        "offload": verdict.offload,
        "reason": verdict.reason,
        "host_seconds": candidate.host_seconds if sized or candidate.measured else None,
        "host_measured": candidate.measured,
        "seconds": run.seconds if run and sized else None,
        "speedup": verdict.speedup,
        "bound": run.bound if run else "dependency" if candidate.independence == "unknown" else None,
        "iterations": candidate.independence,
        "flop": candidate.float_operations if sized else None,
        "integer_operations": candidate.integer_operations if sized else None,
        "host_traffic": dict(candidate.host.traffic) if sized else None,
        "traffic": dict(run.traffic) if run and sized else None,
        "kernels": list(verdict.kernels),
        "resident": list(verdict.resident),
        "transfer_bytes": verdict.transfer_bytes if run and sized else None,
        "steps": list(verdict.steps),
        "no_port": verdict.refusal,
        "blocked_seconds": verdict.blocked.seconds
        if isinstance(verdict.blocked, MachineRun) and sized
        else None,
        "roofline": _roofline(run.roofline) if run and run.roofline else None,
        "assumptions": list(candidate.assumptions),
    }


def _roofline(roofline: Roofline) -> dict[str, Any]:
    return {
        name: value for name, value in asdict(roofline).items() if name not in ("title", "machine", "seconds")
    }
