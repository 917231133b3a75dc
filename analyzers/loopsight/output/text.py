"""Renders a document as text, for a terminal or an editor without Markdown."""

from collections.abc import Iterable, Iterator, Mapping

from loopsight.fixes.files import unified_diff
from loopsight.fixes.fix import lines_of
from loopsight.output.document import (
    Block,
    Card,
    Cards,
    Chart,
    Diff,
    Divider,
    Items,
    Paragraph,
    Section,
    Table,
    Timeline,
    plain,
    shown,
)
from loopsight.output.excerpts import Excerpts, Mark
from loopsight.output.terminal import Terminal, harmless
from loopsight.source.figures import duration
from loopsight.source.positions import Location

_WIDEST_FIGURE = 24
_LONGEST_HANGING_LABEL = 10


def to_text(blocks: Iterable[Block], terminal: Terminal, texts: Mapping[str, str] | None = None) -> str:
    """`texts` holds every file that a card quotes."""
    return "\n".join(_Printer(terminal, texts or {}).blocks(blocks, ""))


def _bare(cell: str) -> str:
    """Names need their backticks only among other words."""
    return cell if any(map(str.isalpha, "".join(cell.split("`")[::2]))) else cell.replace("`", "")


class _Printer:
    def __init__(self, terminal: Terminal, texts: Mapping[str, str]) -> None:
        self._terminal = terminal
        self._excerpts = Excerpts(texts, terminal)

    def blocks(self, blocks: Iterable[Block], indent: str) -> Iterator[str]:
        """Prose runs on from line to line; all else has blank lines around it."""
        was_prose = True
        for at, block in enumerate(shown(blocks)):
            is_prose = isinstance(block, Paragraph | Items)
            if at and not (is_prose and was_prose):
                yield ""
            yield from self._block(block, indent)
            was_prose = is_prose

    def _block(self, block: Block, indent: str) -> Iterator[str]:
        wrap = self._terminal.paragraph
        match block:
            case Section(title, blocks, summary):
                yield from wrap(indent + title + ": " * bool(summary), summary, indent=len(indent) + 2)
                yield from self.blocks(blocks, indent + "  ")
            case Paragraph(line, label, tone):
                start = indent + (label and f"{label}: ")
                hang = len(start) if 0 < len(label) <= _LONGEST_HANGING_LABEL else len(indent) + 2
                yield from wrap(start, plain(*line), tone, hang)
            case Items(lines, numbered, label):
                for number, line in enumerate(lines, 1):
                    mark = f"{label}: " if label else f"{number}. " if numbered else "- "
                    start = indent + (" " * len(mark) if label and number > 1 else mark)
                    yield from wrap(start, plain(*line), "faint", len(start) + 2)
            case Table():
                yield from self._table(block, indent)
            case Cards(cards):
                for at, card in enumerate(cards):
                    yield from [""] * bool(at) + self._card(card)
            case Chart(title, Timeline() as timeline, basis=basis):
                yield self._terminal.paint(f"{title} ({basis}; # busy, + partly busy)", "bold")
                yield from self._timeline(timeline)
            case Diff(path, before, after):
                diff = unified_diff({path: before}, {path: after}).decode(errors="replace")
                yield from (harmless(line.rstrip("\r\n")) for line in lines_of(diff))
            case Divider():
                yield "-" * 20
            case _:
                raise TypeError(f"a terminal cannot show {type(block).__name__}")

    def _table(self, table: Table, indent: str) -> Iterator[str]:
        """A long formula in a column of figures becomes a footnote."""
        if table.title:
            yield self._terminal.paint(f"{indent}{table.title} ({table.basis})", "bold")
            indent += "  "
        right = {at for at, column in enumerate(table.columns) if column.numeric}
        footnotes: dict[str, str] = {}
        rows = [[column.title for column in table.columns]]
        for row in table.rows:
            cells = [_bare(plain(cell)) for cell in row.cells]
            for at in sorted(right):
                if len(cells[at]) > _WIDEST_FIGURE:
                    cells[at] = footnotes.setdefault(cells[at], f"[{len(footnotes) + 1}]")
            rows.append(["  " * row.depth + cells[0], *cells[1:]])
        yield from self._terminal.table(rows, right, indent)
        for text, sign in footnotes.items():
            yield from self._terminal.paragraph(f"{indent}{sign} ", text, "faint")

    def _card(self, card: Card) -> list[str]:
        wrap, aside = self._terminal.paragraph, card.aside and f", {card.aside}"
        lines = wrap(f"{card.label}: ", card.message, card.tone, indent=4)
        if isinstance(card.place, Location):
            notes = (Mark(place, text, "-", "hint") for place, text in card.notes if place)
            lines += self._excerpts.render([Mark(card.place, "", "^", card.tone), *notes], aside)
        elif card.place and card.place.line:
            lines += wrap(" --> ", card.place.text + aside, "faint")
        if not card.message:
            lines += (line for _, text in card.notes for line in wrap("  - ", text))
        return lines + (wrap("help: ", card.remedy, "good") if card.remedy else [])

    def _timeline(self, timeline: Timeline) -> Iterator[str]:
        span = max((bar.start + bar.length for bar in timeline.bars), default=0)
        margin = max(map(len, timeline.rows))
        width = max(self._terminal.width - margin - 6, 20)
        busy = [[0.0] * width for _ in timeline.rows]
        for bar in (bar for bar in timeline.bars if span and bar.series not in timeline.waits):
            start, end = bar.start / span * width, (bar.start + bar.length) / span * width
            for at in range(int(start), min(int(end) + 1, width)):
                busy[bar.row][at] += min(end, at + 1) - max(start, at)
        for name, shares in zip(timeline.rows, busy, strict=True):
            strip = "".join("#" if share > 0.5 else "+" if share > 0 else " " for share in shares)
            yield harmless(f"  {name:{margin}} |{strip}|")
        yield self._terminal.paint(f"  {'':{margin}} 0{duration(span):>{width + 1}}", "faint")
