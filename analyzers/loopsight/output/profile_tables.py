"""The tables of a profile."""

from collections.abc import Callable, Iterable

from loopsight.output.tables import Column, Row, Table, columns
from loopsight.source.figures import bandwidth, count, duration, factor, percent
from loopsight.vendor.profile.activity import Task
from loopsight.vendor.profile.model import ProfiledSite
from loopsight.vendor.profile.predicted import Expected
from loopsight.vendor.profile.study import ProfileStudy

_STALL_TO_MARK = 0.2


def _optional(write: Callable[[float], str], value: float | None) -> str:
    return "" if value is None else write(value)


def _task_cells(study: ProfileStudy, task: Task) -> tuple[str, ...]:
    name = f"{task.name} (autorun)" if task.kind == "autorun" else task.name
    share = percent(task.active_seconds / study.seconds) if study.seconds else ""
    return name, count(task.count), duration(task.seconds), share, duration(task.mean_seconds)


def kernel_table(study: ProfileStudy) -> Table:
    def row(task: Task) -> Row:
        timing = study.predicted.kernels.get(task.name)
        seconds = timing.seconds if timing else None
        ratio = factor(task.mean_seconds / seconds) if seconds else ""
        return Row((*_task_cells(study, task), _optional(duration, seconds), ratio))

    heading = columns("kernel", ">launches", ">total", ">of the run", ">each")
    heading += (Column("each, predicted", True, "predicted"), Column("measured / predicted", True))
    return Table("Top compute tasks", "measured", heading, [row(task) for task in study.kernels])


def transfer_table(study: ProfileStudy) -> Table:
    heading = columns("operation", ">count", ">total", ">of the run", ">each")
    return Table(
        "Transfers", "measured", heading, [Row(_task_cells(study, task)) for task in study.operations]
    )


def device_table(study: ProfileStudy) -> Table:
    heading = columns("device", ">span", ">computing", ">only transferring", ">reprogramming", ">idle")
    rows = []
    for use in study.devices:
        parts = (use.kernel_seconds, use.transfer_seconds, use.reprogram_seconds, use.idle_seconds)
        cells = [f"{duration(part)} ({percent(part / use.seconds)})" if part else "" for part in parts]
        rows.append(Row((str(use.device), duration(use.seconds), *cells[:3], cells[3] or "never")))
    return Table("Device time", "measured", heading, rows)


def site_table(study: ProfileStudy, sites: Iterable[tuple[ProfiledSite, int]]) -> Table:
    """Each site comes with how many it stands for, and its prediction goes on a row below it."""
    heading = columns(
        "where", "kernel", "what", ">stall", ">occupancy", ">bandwidth", ">efficiency", ">fill", ">peak"
    )
    rows = []
    for site, alike in sites:
        expected = study.predicted.sites.get(site)
        what = " ".join(
            filter(None, [site.label, f"`{expected.name}`" if expected and expected.name else ""])
        )
        what += f" (worst of {alike})" if alike > 1 else ""
        fill = _optional(count, site.mean_depth), _optional(count, site.max_depth)
        stalls = (site.stall or 0) >= _STALL_TO_MARK
        rows.append(Row((site.place, site.kernel, what, *_counters(site), *fill), is_problem=stalls))
        if expected and any(_counters(expected)):
            rows.append(Row(("", "", "predicted", *_counters(expected), "", ""), "predicted"))
    return Table("Accesses, channels and loops", "measured", heading, rows)


def _counters(figures: ProfiledSite | Expected) -> tuple[str, ...]:
    return (
        _optional(percent, figures.stall),
        _optional(percent, figures.occupancy),
        _optional(bandwidth, figures.bytes_per_second),
        _optional(percent, figures.efficiency),
    )
