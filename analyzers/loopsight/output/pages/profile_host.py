"""The host's side of a measured run: its hotspots, its calls into the runtime and its threads' lanes."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from loopsight.output.document import Bar, Block, Row, Table, Tile, Tiles, table
from loopsight.source.figures import count, duration, percent
from loopsight.vendor.profile.conclusion import NOTABLE_SHARE
from loopsight.vendor.profile.cpu.perf_script import UNNAMED
from loopsight.vendor.profile.cpu.stacks import Activity
from loopsight.vendor.profile.cpu.study import HostStudy
from loopsight.vendor.profile.cpu.threads import Stretch, seconds_by_activity
from loopsight.vendor.profile.model import NANOSECOND

_ACTIVITIES: dict[Activity, str] = {
    "own": "your code",
    "libraries": "other libraries",
    "runtime": "runtime's work",
    "waiting": "waiting in runtime",
    "asleep": "off the CPU",
}
WAITS = _ACTIVITIES["waiting"], _ACTIVITIES["asleep"]
_MOST_ROWS = 200
_MOST_BARS = 3000
_LONGEST_NAME = 64
_MARGIN = 4
"""The lanes reach past the device's run by its length over this."""


def facts(host: HostStudy) -> str:
    threads = count(len(host.threads) + len(host.runtime_threads), "thread")
    return f"{count(host.samples, 'sample')} of {threads} over {duration(host.seconds)}"


def tiles(host: HostStudy) -> Tiles:
    def tile(label: str, seconds: float, detail: str) -> Tile:
        return Tile(label, percent(host.share(seconds)), f"{duration(seconds)} {detail}", "measured")

    spent = host.spent
    waiting = tile("Host waiting", spent["waiting"], "in the runtime")
    unplaced = sum(
        span.seconds for span in host.spans if span.meaning.activity == "asleep" and not span.meaning.owner
    )
    if host.share(unplaced) > NOTABLE_SHARE:
        value = f"at least {waiting.value}" if spent["waiting"] else "unknown"
        waiting = waiting._replace(value=value, detail="not all sleep could be traced to its call")
    return Tiles(
        [
            tile("Host computing", spent["own"] + spent["libraries"], "outside the runtime"),
            tile("Runtime working", spent["runtime"], "on the host's threads"),
            waiting,
            tile("Host off the CPU", spent["asleep"], "asleep or preempted"),
        ]
    )


def tables(host: HostStudy) -> list[Block]:
    return [make(host, _MOST_ROWS) for make in (hotspot_table, call_table, thread_table)]


def hotspot_table(host: HostStudy, most: int, *, brief: bool = False) -> Table:
    rows = []
    for spot in host.hotspots[:most]:
        below = (spot.total_seconds, 0 if brief else spot.runtime_seconds) if host.has_call_graphs else (0, 0)
        own = _time(spot.self_seconds), percent(host.share(spot.self_seconds)) if spot.self_seconds else ""
        rows.append(Row((_code(spot.function), spot.library, *own, *map(_time, below))))
    heading = ("function", "in", ">self", ">of the host's time", ">total", ">of it in the runtime")
    return table(heading, rows, "Top host hotspots", "measured")


def call_table(host: HostStudy, most: int) -> Table:
    rows = []
    for call in host.calls[:most]:
        name = f"within {call.library or 'the runtime'}" if call.function == UNNAMED else _code(call.function)
        times = _time(call.working_seconds), _time(call.waiting_seconds)
        rows.append(Row((name, _code(call.caller or ""), *times)))
    return table(("call", "from", ">working", ">waiting"), rows, "Host's calls into the runtime", "measured")


def thread_table(host: HostStudy, most: int) -> Table:
    rows = []
    for thread in host.threads[:most]:
        spent = seconds_by_activity(thread.spans)
        rows.append(Row((thread.name, *(_time(spent[activity]) for activity in _ACTIVITIES))))
    if others := host.runtime_threads:
        cells = (_time(host.runtime_threads_seconds) * (activity == "runtime") for activity in _ACTIVITIES)
        rows.append(Row((f"{len(others)} of the runtime's", *cells)))
    return table(("thread", *(f">{name}" for name in _ACTIVITIES.values())), rows, "Host time", "measured")


def _time(seconds: float) -> str:
    return duration(seconds) if seconds else ""


def _code(name: str) -> str:
    """A C++ name may fill a page, and its end says most."""
    short = name if len(name) <= _LONGEST_NAME else f"{name[:20]}…{name[21 - _LONGEST_NAME :]}"
    return short and f"`{short}`"


def window(host: HostStudy) -> tuple[int, int]:
    """Beside a device, a long start-up would leave its events no room."""
    if not host.profile:
        return host.extent
    start, end = host.profile.start, host.profile.end
    margin = (end - start) // _MARGIN
    return min(start, max(host.extent[0], start - margin)), max(end, min(host.extent[1], end + margin))


def lanes(host: HostStudy, most: int, start: int, end: int) -> tuple[list[str], list[Bar], list[str]]:
    """Rows, their bars, and captions."""
    threads, bars = host.threads[:most], []
    captions = ["The CPU's lanes come from samples, so what is shorter than their spacing is placed roughly."]
    for row, thread in enumerate(threads):
        inside = [
            each._replace(start=max(each.start, start) - start, end=min(each.end, end) - start)
            for each in thread.stretches()
            if each.end > start and each.start < end
        ]
        room = _MOST_BARS // len(threads)
        for each in inside if len(inside) <= room else _pooled(inside, room // len(_ACTIVITIES)):
            times = each.start * NANOSECOND, (each.end - each.start) * NANOSECOND
            bars.append(Bar(row, _ACTIVITIES[each.activity], each.name, *times, "measured"))
    if start > host.extent[0] or end < host.extent[1]:
        shown = duration((end - start) * NANOSECOND)
        captions.append(f"They show the {shown} around the device's run, of {duration(host.seconds)}.")
    order = list(_ACTIVITIES.values())  # A series keeps its place in the legend from run to run.
    return (
        [f"CPU: {thread.name}" for thread in threads],
        sorted(bars, key=lambda bar: order.index(bar.series)),
        captions,
    )


def _pooled(stretches: list[Stretch], groups: int) -> Iterator[Stretch]:
    """Each group of neighbours becomes one stretch for each activity, which keeps its time."""
    size = -(-len(stretches) // max(groups, 1))
    for first in range(0, len(stretches), size):
        times: defaultdict[Activity, Counter[str]] = defaultdict(Counter)
        for each in stretches[first : first + size]:
            times[each.activity][each.name] += each.end - each.start
        now = stretches[first].start
        for activity, names in times.items():
            name = names.most_common(1)[0][0] + " and others" * (len(names) > 1)
            yield Stretch(name, activity, now, now + names.total())
            now += names.total()
