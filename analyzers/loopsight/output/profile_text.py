"""A profile in a terminal: conclusions first, then the figures behind them."""

from collections import defaultdict
from collections.abc import Iterator

from loopsight.output.assumptions import shown_path
from loopsight.output.profile_tables import device_table, kernel_table, site_table, transfer_table
from loopsight.output.tables import Table
from loopsight.output.terminal import Terminal
from loopsight.source.figures import duration, number
from loopsight.vendor.names import SourceLine
from loopsight.vendor.profile.conclusion import Conclusion
from loopsight.vendor.profile.model import Event
from loopsight.vendor.profile.study import ProfileStudy, worst_of_each_line

_MOST_KERNELS = 10
_MOST_SITES = 40
_MOST_QUEUES = 16


def profile_text(study: ProfileStudy, terminal: Terminal, *, everything: bool = False) -> str:
    profile = study.profile
    facts = [shown_path(study.path), profile.board, profile.clock and f"{number(profile.clock)} MHz"]
    heading = f"{', '.join(str(fact) for fact in facts if fact)}; the run spans {duration(study.seconds)}"
    sites = [(site, 1) for site in profile.sites] if everything else worst_of_each_line(profile.sites)

    def table(content: Table, most: int | None = None) -> list[str]:
        return _table(content, terminal, None if everything else most)

    blocks = [
        terminal.paragraph("profile: ", heading),
        *(_conclusion(conclusion, terminal) for conclusion in study.conclusions),
        [] if study.conclusions else ["Nothing stands out: no long idle time, exposed transfer or stall."],
        table(kernel_table(study), _MOST_KERNELS),
        table(transfer_table(study)),
        table(device_table(study)),
        list(_timeline(study, terminal, None if everything else _MOST_QUEUES)),
        table(site_table(study, sites), _MOST_SITES),
        [line for note in study.notes for line in terminal.paragraph("note: ", note, "info")],
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block)


def _conclusion(conclusion: Conclusion, terminal: Terminal) -> list[str]:
    lines = terminal.paragraph(f"{conclusion.code}: ", conclusion.message, "warning", indent=4)
    if conclusion.place.line:
        similar = f", and {conclusion.similar} more like it there" if conclusion.similar else ""
        lines += terminal.paragraph("  --> ", f"{conclusion.place}{similar}", "faint")
    return lines + terminal.paragraph("  = help: ", conclusion.remedy)


def _table(table: Table, terminal: Terminal, most: int | None) -> list[str]:
    if not table.rows:
        return []
    files = {
        cell.file for row in table.rows for cell in row.cells if isinstance(cell, SourceLine) and cell.line
    }
    home = files.pop() if len(files) == 1 else None
    rows = [[column.title for column in table.columns]]
    rows += [
        [c.short(home) if isinstance(c, SourceLine) else c for c in row.cells] for row in table.rows[:most]
    ]
    right = {at for at, column in enumerate(table.columns) if column.numeric}
    title = terminal.paint(f"{table.title}{f' in {home}' if home else ''} ({table.basis})", "bold")
    return [title, *terminal.table(rows, right), *_left_out(len(table.rows), most, terminal)]


def _left_out(rows: int, most: int | None, terminal: Terminal) -> list[str]:
    return (
        [terminal.paint(f"  and {rows - most} more; --all lists them", "faint")]
        if most and rows > most
        else []
    )


def _timeline(study: ProfileStudy, terminal: Terminal, most: int | None) -> Iterator[str]:
    if not study.seconds:
        return
    queues = defaultdict(list)
    for event in study.profile.events:
        device = f"device {event.device} " if len(study.devices) > 1 else ""
        is_kernel = event.kind in ("kernel", "autorun")
        label = f"{device}queue {event.queue} {'kernels' if is_kernel else 'transfers'}"
        queues[event.device, event.queue, is_kernel, label].append(event)
    margin = max(len(label) for *_, label in queues)
    width = max(terminal.width - margin - 6, 20)
    yield terminal.paint("Timeline (measured; # busy, + partly busy)", "bold")
    for (*_, label), events in sorted(queues.items())[:most]:
        yield f"  {label:{margin}} |{_strip(study, events, width)}|"
    yield terminal.paint(f"  {'':{margin}} 0{duration(study.seconds):>{width + 1}}", "faint")
    yield from _left_out(len(queues), most, terminal)


def _strip(study: ProfileStudy, events: list[Event], width: int) -> str:
    origin = study.profile.start
    cell = (max(event.end for event in study.profile.events) - origin) / width
    busy = [0.0] * width
    for event in events:
        start, end = (event.start - origin) / cell, (event.end - origin) / cell
        for at in range(int(start), min(int(end) + 1, width)):
            busy[at] += min(end, at + 1) - max(start, at)
    return "".join("#" if share > 0.5 else "+" if share > 0 else " " for share in busy)
