"""A profile as JSON. Scripts rely on these fields: add to them, but never rename or remove one."""

from dataclasses import asdict

from loopsight.output.report_json import SCHEMA_VERSION, Json
from loopsight.vendor.names import SourceLine
from loopsight.vendor.profile.activity import DeviceUse, Task
from loopsight.vendor.profile.cpu.stacks import Activity
from loopsight.vendor.profile.cpu.study import HostStudy
from loopsight.vendor.profile.cpu.threads import seconds_by_activity
from loopsight.vendor.profile.model import NANOSECOND
from loopsight.vendor.profile.run import MeasuredRun
from loopsight.vendor.profile.study import ProfileStudy

_NO_DEVICE: Json = {
    **dict.fromkeys(("board", "clock_mhz", "seconds")),
    **dict.fromkeys(("kernels", "transfers", "devices", "sites", "timeline"), ()),
}


def profile_json(run: MeasuredRun) -> Json:
    return {
        "schema": SCHEMA_VERSION,
        **(_device_side(run.device) if run.device else _NO_DEVICE),
        "host": _host_side(run.host) if run.host else None,
        "conclusions": [_located(asdict(conclusion)) for conclusion in run.conclusions],
        "notes": run.notes,
    }


def _device_side(study: ProfileStudy) -> Json:
    profile = study.profile
    return {
        "board": profile.board,
        "clock_mhz": profile.clock,
        "seconds": study.seconds,
        "kernels": [_kernel(study, task) for task in study.kernels],
        "transfers": [_task(task) for task in study.operations],
        "devices": [_device(use) for use in study.devices],
        "sites": [
            _located(asdict(site))
            | {"predicted": (expected := study.predicted.sites.get(site)) and asdict(expected)}
            for site in profile.sites
        ],
        "timeline": [
            {
                "name": event.name,
                "kind": event.kind,
                "device": event.device,
                "queue": event.queue,
                "start_seconds": (event.start - profile.start) * NANOSECOND,
                "seconds": event.seconds,
            }
            for event in profile.events
        ],
    }


def _host_side(host: HostStudy) -> Json:
    origin = host.profile.start if host.profile else host.extent[0]
    return {
        "seconds": host.seconds,
        "samples": host.samples,
        **_activities(host.spent),
        "runtime_threads": len(host.runtime_threads),
        "runtime_threads_seconds": host.runtime_threads_seconds,
        "threads": [
            {"id": each.id, "command": each.command, **_activities(seconds_by_activity(each.spans))}
            for each in host.threads
        ],
        "hotspots": [
            asdict(spot) | ({} if host.has_call_graphs else {"total_seconds": None, "runtime_seconds": None})
            for spot in host.hotspots
        ],
        "runtime_calls": [asdict(call) for call in host.calls],
        "aligned": host.is_aligned,
        "why_not_aligned": host.misalignment,
        "timeline": [
            {
                "name": each.name,
                "kind": each.activity,
                "thread": thread.id,
                "start_seconds": (each.start - origin) * NANOSECOND,
                "seconds": (each.end - each.start) * NANOSECOND,
            }
            for thread in ([] if host.misalignment else host.threads)
            for each in thread.stretches()
        ],
    }


def _activities(spent: dict[Activity, float]) -> Json:
    return {f"{activity}_seconds": seconds for activity, seconds in spent.items()}


def _task(task: Task) -> Json:
    return asdict(task) | {"mean_seconds": task.mean_seconds}


def _kernel(study: ProfileStudy, task: Task) -> Json:
    timing = study.predicted.kernels.get(task.name)
    place = study.profile.places.get(task.name, SourceLine())
    return _located(_task(task) | {"place": place, "predicted_mean_seconds": timing and timing.seconds})


def _device(use: DeviceUse) -> Json:
    return {name: value for name, value in vars(use).items() if name == "device" or name.endswith("seconds")}


def _located(row: Json) -> Json:
    file, line = row.pop("place")
    return row | {"file": file or None, "line": line or None}
