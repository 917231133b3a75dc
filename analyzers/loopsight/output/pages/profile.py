"""A measured run: conclusions first, then the figures behind them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from loopsight.output.assumptions import shown_path
from loopsight.output.document import (
    Arrow,
    Bar,
    Block,
    Card,
    Cards,
    Chart,
    Column,
    Line,
    Link,
    Row,
    Table,
    Tile,
    Tiles,
    Timeline,
    Tone,
    paragraph,
    table,
)
from loopsight.output.pages import profile_host
from loopsight.output.pages.program import predicted_tasks, shown_program
from loopsight.output.wording import optional
from loopsight.source.figures import bandwidth, count, duration, factor, listing, number, percent
from loopsight.vendor.profile.activity import Task
from loopsight.vendor.profile.conclusion import NOTABLE_SHARE
from loopsight.vendor.profile.model import NANOSECOND, Event, Profile, ProfiledSite
from loopsight.vendor.profile.predicted import Expected
from loopsight.vendor.profile.run import MeasuredRun
from loopsight.vendor.profile.study import ProfileStudy, worst_of_each_line
from loopsight.vendor.profile.trace import Track, tracks

_MOST_IN_TEXT = {"kernel": 10, "queue": 16, "site": 40, "function": 10, "runtime call": 8, "thread": 4}
_MOST_BARS = 4000
_MOST_SERIES = 6
_STALL_TO_MARK = 0.2


def profile_text(run: MeasuredRun, *, everything: bool = False) -> Iterator[Block]:
    study, host = run.device, run.host
    sites = study.profile.sites if study else ()
    listed = [(site, 1) for site in sites] if everything else worst_of_each_line(sites)
    lengths = {
        "kernel": len(study.kernels) if study else 0,
        "queue": len(tracks(study.profile)) if study else 0,
        "site": len(listed),
        "function": len(host.hotspots) if host else 0,
        "runtime call": len(host.calls) if host else 0,
        "thread": len(host.threads) if host else 0,
    }
    most = lengths if everything else _MOST_IN_TEXT
    if study:
        facts = ", ".join([shown_path(study.path), *run_facts(study.profile)])
        yield paragraph(f"{facts}; the run spans {duration(study.seconds)}", label="profile")
    if host:
        yield paragraph(f"{shown_path(host.path)}, {profile_host.facts(host)}", label="host")
    yield conclusions(run)
    yield from task_tables(study, study.kernels[: most["kernel"]]) if study else [top_tasks(run)]
    if host:
        yield profile_host.hotspot_table(host, most["function"])
        yield profile_host.call_table(host, most["runtime call"])
        yield profile_host.thread_table(host, most["thread"])
    if not study or study.seconds:
        yield timeline(run, most["queue"], most["thread"])
    if study:
        yield site_table(study, listed[: most["site"]])
    if cut := [
        count(total - most[name], f"more {name}") for name, total in lengths.items() if total > most[name]
    ]:
        yield paragraph(f"`--all` lists {listing(cut)}", label="note", tone="info")
    yield from notes(run)


def run_facts(profile: Profile) -> list[str]:
    return [str(fact) for fact in (profile.board, profile.clock and f"{number(profile.clock)} MHz") if fact]


def notes(run: MeasuredRun) -> list[Block]:
    return [paragraph(note, label="note", tone="info") for note in run.notes]


def tiles(study: ProfileStudy) -> Tiles:
    span = sum(use.seconds for use in study.devices)

    def tile(label: str, seconds: float, detail: str) -> Tile:
        return Tile(
            label, percent(seconds / span if span else 0), f"{duration(seconds)} {detail}", "measured"
        )

    launches = count(sum(task.count for task in study.kernels), "launch", "launches")
    return Tiles(
        [
            Tile(
                "Run",
                duration(study.seconds),
                f"{launches} of {count(len(study.kernels), 'kernel')}",
                "measured",
            ),
            tile("Computing", sum(use.kernel_seconds for use in study.devices), "with a kernel running"),
            tile(
                "Transferring", sum(use.transfer_seconds for use in study.devices), "with no kernel running"
            ),
            tile("Idle", sum(use.idle_seconds for use in study.devices), "with nothing to do"),
        ]
    )


def conclusions(run: MeasuredRun, title: str = "What to do first") -> Block:
    cards = [
        Card(each.code, "warning", each.message, each.remedy, Link(str(each.place), *each.place), similar)
        for each in run.conclusions
        for similar in [f"and {each.similar} more like it" * bool(each.similar)]
    ]
    sought = (
        "long idle time, exposed transfer or stall"
        if run.device
        else "function of yours takes a tenth of the time"
    )
    quiet = paragraph(f"Nothing stands out: no {sought}.")
    return Cards(cards, title, "measured") if cards else quiet


def top_tasks(run: MeasuredRun, most: int | None = None) -> Table:
    """The kernels in brief. Without the device's profile, they are as predicted from their source."""
    if run.device:
        rows = [Row((task.name, count(task.count), duration(task.seconds))) for task in run.device.kernels]
        return table(("kernel", ">launches", ">total"), rows[:most], "Top compute tasks", "measured")
    if run.analysis and (whole := shown_program(run.analysis)):
        return predicted_tasks(whole)
    timings = sorted(
        run.analysis.timing.kernels if run.analysis else (), key=lambda each: -each.nominal_seconds
    )
    rows = [
        Row((each.estimate.kernel.name, optional(duration, each.seconds) or "needs its sizes"))
        for each in timings
    ]
    return table(("kernel", "one launch"), rows[:most], "Top compute tasks")


def task_tables(study: ProfileStudy, kernels: Sequence[Task]) -> Iterator[Table]:
    def row(task: Task, predicted: float | None = None) -> Row:
        name = f"{task.name} (autorun)" if task.kind == "autorun" else task.name
        share = percent(task.active_seconds / study.seconds) if study.seconds else ""
        times = duration(task.seconds), share, duration(task.mean_seconds), optional(duration, predicted)
        return Row(
            (name, count(task.count), *times, factor(task.mean_seconds / predicted) if predicted else "")
        )

    times = (
        ">total",
        ">of the run",
        ">each",
        Column("each, predicted", True, "predicted"),
        ">measured / predicted",
    )
    seconds = {name: timing.seconds for name, timing in study.predicted.kernels.items()}
    rows = [row(task, seconds.get(task.name)) for task in kernels]
    yield table(("kernel", ">launches", *times), rows, "Top compute tasks", "measured")
    yield table(("operation", ">count", *times), map(row, study.operations), "Transfers", "measured")
    rows = []
    for use in study.devices:
        parts = (use.kernel_seconds, use.transfer_seconds, use.reprogram_seconds, use.idle_seconds)
        cells = [f"{duration(part)} ({percent(part / use.seconds)})" if part else "" for part in parts]
        rows.append(Row((str(use.device), duration(use.seconds), *cells[:3], cells[3] or "never")))
    heading = ("device", ">span", ">computing", ">only transferring", ">reprogramming", ">idle")
    yield table(heading, rows, "Device time", "measured")


def site_table(study: ProfileStudy, sites: Sequence[tuple[ProfiledSite, int]]) -> Table:
    """Each site comes with how many it stands for, and its prediction goes on a row below it."""
    files = {site.place.file for site, _ in sites if site.place.line}
    home = files.pop() if len(files) == 1 else None
    rows = []
    for site, alike in sites:
        expected = study.predicted.sites.get(site)
        what = site.label + (f" `{expected.name}`" if expected and expected.name else "")
        what += f" (worst of {alike})" if alike > 1 else ""
        fill = optional(count, site.mean_depth), optional(count, site.max_depth)
        cells: Line = (Link(site.place.short(home), *site.place), site.kernel, what, *_counters(site), *fill)
        rows.append(Row(cells, is_problem=(site.stall or 0) >= _STALL_TO_MARK))
        if expected and any(_counters(expected)):
            rows.append(Row(("", "", "predicted", *_counters(expected), "", ""), "predicted"))
    heading = (
        "where",
        "kernel",
        "what",
        ">stall",
        ">occupancy",
        ">bandwidth",
        ">efficiency",
        ">fill",
        ">peak",
    )
    return table(heading, rows, "Accesses, channels and loops" + (f" in {home}" if home else ""), "measured")


def _counters(figures: ProfiledSite | Expected) -> tuple[str, ...]:
    return (
        optional(percent, figures.stall),
        optional(percent, figures.occupancy),
        optional(bandwidth, figures.bytes_per_second),
        optional(percent, figures.efficiency),
    )


def channel_graph(profile: Profile) -> list[Block]:
    ends = [site for site in profile.sites if site.kind == "channel"]
    readers = {site.target: site for site in reversed(ends) if site.op == "read"}
    arrows = []
    for writer in ends:
        if writer.op == "write" and (reader := readers.get(writer.target)):
            stalls = writer.stall or 0, reader.stall or 0
            figures = f"stalls {percent(stalls[0])} / {percent(stalls[1])}"
            tone: Tone = "warning" if max(stalls) >= NOTABLE_SHARE else "good"
            arrows.append(Arrow(writer.kernel, reader.kernel, writer.target or "", figures, figures, tone))
    caption = "Each channel shows how long its writer stalls, then its reader."
    return [Chart("Graph", arrows, [caption], "measured")] if arrows else []


def timeline(run: MeasuredRun, most_tracks: int = 64, most_threads: int = 16) -> Chart:
    """The host's threads have lanes if their clock is the device's, or if there is no other."""
    profile = run.device.profile if run.device else None
    host = run.host if run.host and not run.host.misalignment else None
    start, end = profile_host.window(host) if host else (profile.start, profile.end) if profile else (0, 0)
    rows, bars, captions = profile_host.lanes(host, most_threads, start, end) if host else ([], [], [])
    every = tracks(profile) if profile else []
    shown = every[:most_tracks]
    merged = sum(len(track.events) for track in every) > _MOST_BARS
    series = _series(profile) if profile else {}
    bars += [
        Bar(row, series[first.name], name, (first.start - start) * NANOSECOND, seconds, "measured")
        for row, track in enumerate(shown, len(rows))
        for first, name, seconds in _runs(
            track.events, (end - start) * len(shown) // _MOST_BARS if merged else 0
        )
    ]
    several = len({track.device for track in shown}) > 1
    rows += [f"device {track.device}, " * several + _track_name(track) for track in shown]
    captions.append("Drag to zoom in; double-click to zoom out. A low bar is narrower than a pixel.")
    if merged or len(every) > len(shown):
        captions.append(
            "This run is too detailed to draw in full. `--format trace` gives all of it, for Perfetto."
        )
    if run.host and run.host.misalignment:
        captions.append(f"There is no CPU lane: {run.host.misalignment}.")
    title = f"Timeline by {listing(['thread'] * bool(host) + ['queue'] * bool(profile))}"
    return Chart(title, Timeline(rows, bars, profile_host.WAITS), captions, "measured")


def _track_name(track: Track) -> str:
    first = track.events[0]
    is_one_kernel = first.kind == "kernel" and all(event.name == first.name for event in track.events)
    return f"queue {first.queue}: {first.name[:40]}" if is_one_kernel else track.name


def _series(profile: Profile) -> dict[str, str]:
    """A colour for each name while colours last, and then one for all kernels."""
    kinds = {event.name: event.kind for event in profile.events}
    kernels = Counter(kinds.values())["kernel"]
    apart = len(kinds) <= _MOST_SERIES or kernels == 1
    return {name: name if apart or kind != "kernel" else "kernels" for name, kind in kinds.items()}


def _runs(events: list[Event], resolution: int) -> Iterator[tuple[Event, str, float]]:
    """Events that start within `resolution` nanoseconds of one another are drawn as one."""
    groups = defaultdict(list)
    for index, event in enumerate(events):
        groups[event.start // resolution if resolution else index].append(event)
    for group in groups.values():
        name = group[0].name + (f" and {len(group) - 1} more" if len(group) > 1 else "")
        yield group[0], name, sum(event.seconds for event in group)
