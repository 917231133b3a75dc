"""A profile as JSON. Scripts rely on these fields: add to them, but never rename or remove one."""

from dataclasses import asdict

from loopsight.output.report_json import SCHEMA_VERSION, Json
from loopsight.vendor.names import SourceLine
from loopsight.vendor.profile.activity import DeviceUse, Task
from loopsight.vendor.profile.model import NANOSECOND
from loopsight.vendor.profile.study import ProfileStudy


def profile_json(study: ProfileStudy) -> Json:
    profile = study.profile
    return {
        "schema": SCHEMA_VERSION,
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
        "conclusions": [_located(asdict(conclusion)) for conclusion in study.conclusions],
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
        "notes": study.notes,
    }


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
