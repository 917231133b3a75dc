"""The predicted run of the whole program: its summary, its tasks and its timeline."""

from collections.abc import Hashable, Iterator, Sequence

from loopsight.analysis import Analysis
from loopsight.host.run.arguments import Launches
from loopsight.host.run.commands import Command, Copy, Count, KernelLaunch, Wait
from loopsight.output.document import (
    Bar,
    Block,
    Chart,
    Items,
    Row,
    Section,
    Table,
    Tile,
    Tiles,
    Timeline,
    assumed,
    paragraph,
    table,
)
from loopsight.output.wording import link, optional
from loopsight.rules.programs import buffer_name
from loopsight.source.figures import bandwidth, count, duration, listing, percent, size
from loopsight.timing.program.program import Copies, ProgramTiming
from loopsight.timing.program.schedule import NOMINAL_TRIPS, Interval, lane_of

_UNKNOWN = "?"
_WAITING = "host waits"
_MOST_ROWS = 24
_MOST_TOP = 5


def shown_program(analysis: Analysis) -> ProgramTiming | None:
    """None where the host code is only the wrapper of a launch."""
    program = analysis.timing.program
    is_whole = program and (program.run.code.entry.name or analysis.settings.host_files)
    return program if is_whole or (program and any(each.bytes for each in program.copies)) else None


def program_section(program: ProgramTiming) -> Section:
    blocks = [paragraph(_headline(program)), *tasks(program, titled=False), *notes(program)]
    return Section("program", blocks, _entry(program))


def _entry(program: ProgramTiming) -> str:
    entry = program.run.code.entry
    return (
        f"from {program.run.place(entry.span)}" if entry.name else "one call of each function that launches"
    )


def _headline(program: ProgramTiming) -> str:
    idle = "" if program.idle_share is None else f"no kernel runs for {percent(program.idle_share)} of"
    if program.seconds is not None:
        return f"about {duration(program.seconds)} from the first command to the last; {idle} that"
    return f"its time is not known, as {_lacks(program)}" + (idle and f"; {idle} it")


def _lacks(program: ProgramTiming) -> str:
    if program.hangs:
        return "it hangs"
    untimed = dict.fromkeys(
        f"`{each.kernel}`" for each in program.launches if program.seconds_of(each) is None
    )
    reasons = [f"the time of {listing(list(untimed))} is not"] * bool(untimed)
    reasons += ["the size of a copy is not"] * any(each.bytes is None for each in program.copies)
    reasons += ["a count is not"] * (not program.has_counts)
    return f"{listing(reasons)}; `// loopsight: NAME=VALUE` gives a value to a variable of the host"


def program_tiles(program: ProgramTiming) -> Tiles:
    seconds, idle = program.seconds, program.idle_share
    moved = [_total(each.count, each.bytes) for each in program.copies if each.direction != "on-device"]
    busy = [
        _total(each.count, program.seconds_of(each))
        for each in program.copies
        if each.direction != "on-device"
    ]
    time = Tile(
        "Whole program",
        "Hangs" if program.hangs else "Not known",
        _lacks(program) * (seconds is None and not program.hangs),
    )
    found = [
        time
        if seconds is None
        else Tile("Whole program", duration(seconds), "from the first command to the last")
    ]
    found += (
        [Tile("Device idle", percent(idle), "of that, no kernel runs")]
        if idle is not None and not program.hangs
        else []
    )
    if moved and None not in moved + busy:
        total, taken = sum(filter(None, moved)), sum(filter(None, busy))
        found.append(Tile("Transfers", size(total), f"{duration(taken)}, at {bandwidth(total / taken)}"))
    return Tiles(found)


def _total(times: Count, each: float | None) -> float | None:
    return None if times is None or each is None else float(times * each)


def _by_time(program: ProgramTiming, groups: Sequence[Launches | Copies]) -> list[Launches | Copies]:
    return sorted(groups, key=lambda each: -(_total(each.count or 1, program.seconds_of(each)) or 0))


def _times(program: ProgramTiming, group: Launches | Copies) -> tuple[str, ...]:
    each, whole = program.seconds_of(group), program.seconds
    total = _total(group.count, each)
    return (
        _UNKNOWN if group.count is None else count(float(group.count)),
        optional(duration, each) or _UNKNOWN,
        optional(duration, total),
        percent(total / whole) if total and whole else "",
    )


def predicted_tasks(program: ProgramTiming) -> Table:
    ranked = _by_time(program, [*program.launches, *program.copies])[:_MOST_TOP]
    rows = (
        Row(
            (
                _name(each.commands[0]) if isinstance(each, Copies) else f"`{each.kernel}`",
                *_times(program, each),
            )
        )
        for each in ranked
    )
    return table(("task", ">count", ">each", ">total", ">of the run"), rows, "Top tasks")


def tasks(program: ProgramTiming, *, titled: bool = True) -> Iterator[Block]:
    locate, timed = program.run.sources.locate, (">count", ">each", ">total", ">of the run")
    kernels = {each.estimate.kernel.name: each for each in program.kernels}
    launches, copies = [], []
    for group in _by_time(program, [*program.launches, *program.copies]):
        place, seconds = link(locate(group.commands[0].span)), program.seconds_of(group)
        if isinstance(group, Copies):
            rate = bandwidth(group.bytes / seconds) if group.bytes and seconds else ""
            what = (
                f"`{group.name}`" * bool(group.name),
                _direction(group.commands[0]),
                optional(size, group.bytes) or _UNKNOWN,
            )
            bank = (buffer := group.commands[0].buffer) and buffer.bank
            copies.append(Row((place, *what, str(bank or ""), *_times(program, group), rate)))
            continue
        own, values = kernels.get(group.kernel), group.values
        sides = (
            (values.global_size, values.local_size)
            if not own or own.estimate.kernel.kind == "ndrange"
            else ((), ())
        )
        given = ", ".join(f"{name}={value:,}" for name, value in values.arguments if value is not None)
        rate = (
            bandwidth(own.bytes_per_second) if own and seconds == own.seconds and own.bytes_per_second else ""
        )
        launches.append(
            Row((place, f"`{group.kernel}`", *map(_sides, sides), given, *_times(program, group), rate))
        )
    for rows, heading, title in (
        (
            launches,
            ("launch at", "kernel", ">global size", ">local size", "arguments", *timed, ">DDR"),
            "Launches",
        ),
        (copies, ("copy at", "buffer", "direction", ">size", ">bank", *timed, ">throughput"), "Transfers"),
    ):
        yield table(heading, rows[:_MOST_ROWS], title * titled)
        if rows[_MOST_ROWS:]:
            yield paragraph(f"and {count(len(rows) - _MOST_ROWS)} shorter ones, which the JSON report lists")


def _sides(sides: tuple[int | None, ...]) -> str:
    return " x ".join(optional(count, each) or _UNKNOWN for each in sides)


def _direction(copy: Copy) -> str:
    return (copy.direction or _UNKNOWN).replace("-", " ")


def _name(command: Command) -> str:
    if isinstance(command, Copy):
        return f"{buffer_name(command)} {_direction(command)}"
    return f"`{command.kernel}`" if isinstance(command, KernelLaunch) else _WAITING


def notes(program: ProgramTiming) -> list[Block]:
    run = program.run
    unknowns = tuple((link(run.sources.locate(span)), f": {why}") for span, why in run.unknowns)
    return [Items(unknowns, label="not known"), assumed(program.assumptions)]


def timelines(program: ProgramTiming) -> list[Block]:
    """The whole run and, if that hides them, its first commands."""
    if not program.has_times:
        return [paragraph(f"The program has no timeline: its time is not known, as {_lacks(program)}.")]
    intervals, gaps = program.schedule.intervals, program.schedule.gaps
    captions = ["The host's own computing is left out. Drag to zoom in; double-click to zoom out."]
    if not program.has_counts:
        captions.append(f"A loop whose count is not known is drawn with {NOMINAL_TRIPS} trips.")
    lanes = _lanes(intervals)
    bars = _bars(intervals, lanes)
    for gap in gaps:
        length = gap.end - gap.start
        for lane, busy in gap.lanes.items():
            if lane in lanes and length > 0:
                share = percent(min(busy / length, 1))
                state = "waits" if lane is Wait else "busy"
                detail = f"{state} for {share} of the next {count(gap.commands, 'command')}"
                bars.append(Bar(list(lanes).index(lane), "the same again", detail, gap.start, length))
    rows, greys = list(lanes.values()), (_WAITING, "the same again")
    charts = [Chart("The whole program", Timeline(rows, bars, greys), captions)]
    if gaps and gaps[0].start < program.schedule.seconds / 3:
        first = [each for each in intervals if each.end <= gaps[0].start]
        charts.append(Chart("Its start", Timeline(rows, _bars(first, lanes), greys)))
    return list(charts)


def _lanes(intervals: Sequence[Interval]) -> dict[Hashable, str]:
    commands = [each.command for each in intervals if not isinstance(each.command, Wait)]
    queues = dict.fromkeys(each.queue for each in commands if each.queue)
    lanes: dict[Hashable, str] = {Wait: "host"}
    lanes |= {
        queue: queue.name if "queue" in queue.name.lower() else f"queue {queue.name or at}"
        for at, queue in enumerate(queues, 1)
    }
    lanes |= {lane_of(each): _direction(each) for each in commands if isinstance(each, Copy)}
    return lanes | {
        lane_of(each): each.kernel or _UNKNOWN for each in commands if isinstance(each, KernelLaunch)
    }


def _bars(intervals: Sequence[Interval], lanes: dict[Hashable, str]) -> list[Bar]:
    bars, rows = [], {lane: at for at, lane in enumerate(lanes)}
    for command, start, end in intervals:
        name = _name(command).replace("`", "")
        series = _direction(command) if isinstance(command, Copy) else name
        detail = f"{name}, {size(command.bytes or 0)}" if isinstance(command, Copy) else name
        own = [Wait] if isinstance(command, Wait) else [lane_of(command), command.queue]
        bars += [Bar(rows[lane], series, detail, start, end - start) for lane in own if lane in rows]
    return bars
