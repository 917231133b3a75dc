"""The sections that show a measured run."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from loopsight.output.html.blocks import Block, Card, Cards, Chart, Remark, Section, Tile, Tiles
from loopsight.output.html.charts.channels import Arrow, channel_chart
from loopsight.output.html.charts.timeline import Bar, timeline_chart
from loopsight.output.profile_tables import device_table, kernel_table, site_table, transfer_table
from loopsight.source.figures import count, duration, percent
from loopsight.vendor.profile.conclusion import NOTABLE_SHARE
from loopsight.vendor.profile.model import NANOSECOND, Event, Profile
from loopsight.vendor.profile.study import ProfileStudy, worst_of_each_line
from loopsight.vendor.profile.trace import Track, tracks

_MOST_TRACKS = 64
_MOST_BARS = 4000
_MOST_SERIES = 6


def summary(study: ProfileStudy) -> list[Block]:
    span = sum(use.seconds for use in study.devices)

    def tile(label: str, seconds: float, detail: str) -> Tile:
        return Tile(
            label, percent(seconds / span if span else 0), f"{duration(seconds)} {detail}", "measured"
        )

    launches = count(sum(task.count for task in study.kernels), "launch", "launches")
    tiles = [
        Tile(
            "Run", duration(study.seconds), f"{launches} of {count(len(study.kernels), 'kernel')}", "measured"
        ),
        tile("Computing", sum(use.kernel_seconds for use in study.devices), "with a kernel running"),
        tile("Transferring", sum(use.transfer_seconds for use in study.devices), "with no kernel running"),
        tile("Idle", sum(use.idle_seconds for use in study.devices), "with nothing to do"),
    ]
    advice = conclusions(study, "What to do first")
    return [Tiles(tiles), advice if advice.cards else Remark("Nothing stands out in this run.")]


def conclusions(study: ProfileStudy, title: str) -> Cards:
    cards = [
        Card(
            each.code,
            "warning",
            each.message,
            each.remedy,
            each.place,
            f"and {each.similar} more like it" * bool(each.similar),
        )
        for each in study.conclusions
    ]
    return Cards(title, "measured", cards)


def tasks(study: ProfileStudy) -> Section:
    return Section("Tasks", [kernel_table(study), transfer_table(study), device_table(study)])


def counters(study: ProfileStudy) -> Section:
    return Section("Stalls", [site_table(study, worst_of_each_line(study.profile.sites))])


def channels(profile: Profile) -> list[Block]:
    ends = defaultdict(list)
    for site in profile.sites:
        if site.kind == "channel":
            ends[site.target, site.op].append(site)
    edges = []
    for writer in (site for site in profile.sites if (site.kind, site.op) == ("channel", "write")):
        for reader in ends[writer.target, "read"][:1]:
            stalls = writer.stall or 0, reader.stall or 0
            figures = f"stalls {percent(stalls[0])} / {percent(stalls[1])}"
            tone = "warning" if max(stalls) >= NOTABLE_SHARE else "good"
            edges.append(Arrow(writer.kernel, reader.kernel, writer.target or "", figures, figures, tone))
    caption = "Each channel shows how long its writer stalls, then its reader."
    return [Chart("Graph", "measured", channel_chart(edges), (caption,))] if edges else []


def timeline(profile: Profile) -> list[Block]:
    every = tracks(profile)
    shown = every[:_MOST_TRACKS]
    span = max(event.end for event in profile.events) - profile.start
    merged = len(profile.events) > _MOST_BARS
    series = _series(profile)
    bars = [
        Bar(row, series[first.name], name, (first.start - profile.start) * NANOSECOND, seconds, "measured")
        for row, track in enumerate(shown)
        for first, name, seconds in _runs(track.events, span * len(shown) // _MOST_BARS if merged else 0)
    ]
    several = len({track.device for track in shown}) > 1
    rows = [f"device {track.device}, " * several + _track_name(track) for track in shown]
    captions = ["Drag to zoom in; double-click to zoom out."]
    if merged or len(every) > len(shown):
        captions.append(
            "This run is too detailed to draw in full. `--format trace` gives all of it, for Perfetto."
        )
    return [Chart("By queue", "measured", timeline_chart(rows, bars), tuple(captions))]


def _track_name(track: Track) -> str:
    first = track.events[0]
    is_one_kernel = first.kind == "kernel" and all(event.name == first.name for event in track.events)
    return f"queue {first.queue}: {first.name}" if is_one_kernel else track.name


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
