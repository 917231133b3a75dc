"""Collects a rewrite's edits, laying new lines out as the user would have.

In the lines given to it, each leading tab stands for one further level of indentation.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from loopsight.fixes.draft import Refuse
from loopsight.fixes.editing.layout import Layout, Names
from loopsight.fixes.fix import Edit
from loopsight.fixes.site import Site
from loopsight.ir.statements import Block, If, Loop, Statement
from loopsight.ir.walk import Node, children
from loopsight.source.positions import Location, Span
from loopsight.syntax import tree
from loopsight.syntax.brackets import trimmed

# Insertions at one offset come in this order, and inner statements close before outer ones.
_CLOSING, _OPENING, _MARGIN, _LEADING, _REPLACING = range(5)


class Patch:
    def __init__(self, site: Site) -> None:
        self.site = site
        self._edits: list[tuple[tuple[int, ...], Edit]] = []
        self._braced: set[Statement] = set()
        self._breaks: dict[tuple[str, int], str] = {}
        """Code that must start a line from now on, with its indentation."""

    @cached_property
    def names(self) -> Names:
        defines = (name for name, _ in self.site.analysis.settings.defines)
        return Names(
            [*(self.site.layout(path).code for path in self.site.sources.texts), *defines, *self.site.taken]
        )

    @cached_property
    def counter(self) -> str:
        """A name for the counter of every short loop that the rewrite adds."""
        return self.names.fresh("k", "s", "t", "q", "kk")

    def splice(self, path: str, start: int, end: int, text: str, *rank: int) -> None:
        self._edits.append((rank or (_REPLACING,), Edit(path, start, end, text)))

    def replace(self, span: Span, text: str) -> None:
        place = self.site.place(span)
        self.splice(place.path, place.start, place.end, text)

    def remove(self, path: str, start: int, end: int) -> None:
        """Takes the blanks after it too, or its whole line if nothing else is there."""
        layout = self.site.layout(path)
        rest = layout.text[end : layout.line_end(end)]
        if rest.strip():
            self.splice(path, start, end + len(rest) - len(rest.lstrip()), "")
        elif layout.starts_line(start):
            self.splice(path, layout.line_start(start), layout.next_line(end), "")
        else:
            self.splice(path, len(layout.text[:start].rstrip()), end, "")

    def require_replaced(self, name: str, within: Span) -> None:
        """Refuses if the code names `name` where the IR does not, as in `sizeof` or an `if constexpr`."""
        for node in self.site.syntax(within)[0].descendants():
            if node.kind == "identifier" and node.text == name:
                use = self.site.sources.locate(node.span)
                if not any(
                    each.path == use.path and each.start <= use.start < each.end for _, each in self._edits
                ):
                    raise Refuse(f"line {use.line} also names `{name}`, in a way that cannot be rewritten")

    def block(self, near: Span, header: Sequence[str], body: Sequence[str]) -> list[str]:
        """The lines of a loop or branch with braces, placed as they are in the file that holds `near`."""
        is_own_line = self.site.layout(self.site.place(near).path).braces_on_own_line
        opening = [*header, "{"] if is_own_line else [*header[:-1], f"{header[-1]} {{"]
        return [*opening, *("\t" + line for line in body), "}"]

    def before(self, statement: Statement, lines: Sequence[str]) -> None:
        """Above a statement, its directives and its comment."""
        path, start = self._start(statement)
        self._brace(statement)
        own, *outer = self.site.syntax(statement.span)
        labels = {
            each["label"].text
            for each in outer[0].children
            if each.kind == "labeled_statement" and each.start > own.start
        }
        for jump in _gotos(outer[-1]) if labels and self.site.is_sycl else ():
            if jump["label"].text in labels and jump.start < own.start:
                raise Refuse(
                    f"the `goto` at line {self.site.line(jump.span)} would jump over new declarations"
                )
        self.above(path, self.site.layout(path).with_comments(start), lines, self._indent(statement))

    def after(self, statement: Statement, lines: Sequence[str]) -> None:
        place, own = self.site.place(statement.span), self.site.syntax(statement.span)[0]
        labels = {each["label"].text for each in own.descendants() if each.kind == "labeled_statement"}
        if jump := next((each for each in _gotos(own) if each["label"].text not in labels), None):
            raise Refuse(f"the `goto` at line {self.site.line(jump.span)} would skip the lines that follow")
        self._brace(statement)
        self.below(place.path, place.end, lines, self._indent(statement), _CLOSING, -place.start, 0)

    def at_top(self, body: Statement, lines: Sequence[str]) -> None:
        place = self.site.place(body.span)
        if self.has_braces(body):
            top = self.site.layout(place.path).block_top(place.start)
            self.below(place.path, top, lines, self._inner_indent(body), _OPENING)
            self._spread(body, 0)
        else:
            self.before(body, lines)

    def at_bottom(self, body: Statement, lines: Sequence[str]) -> None:
        place = self.site.place(body.span)
        if self.has_braces(body):
            self.above(place.path, place.end - 1, lines, self._inner_indent(body))
            self._spread(body, 0)
        else:
            self.after(body, lines)

    def enclose(self, body: Statement, headers: Sequence[str], first: Sequence[str] = ()) -> None:
        """Puts all that `body` holds inside a nest of new blocks, which starts with the lines `first`.

        A header's earlier lines, if it has several, go before its block.
        """
        path, start = self._start(body)
        layout, depth = self.site.layout(path), len(headers)
        opening = [
            "\t" * level + line
            for level, header in enumerate(headers)
            for line in (header + ("\n{" if layout.braces_on_own_line else " {")).split("\n")
        ]
        self.at_top(body, [*opening, *("\t" * depth + line for line in first)])
        self.at_bottom(body, ["\t" * level + "}" for level in reversed(range(depth))])
        end = self.site.place(body.span).end
        if self.has_braces(body):
            self._spread(body, depth)
            last = layout.line_start(end - 1) if layout.starts_line(end - 1) else end
            inside = layout.block_top(start), last
        else:
            inside = layout.code_end(start), end
            if not layout.starts_line(start):
                self._breaks[path, start] = self._indent(body) + layout.step * depth
        for line in layout.line_starts(*inside):
            if layout.text[line] not in "#\r\n" and not layout.is_continued(line):
                self.splice(path, line, line, layout.step * depth, _LEADING)

    def guard(self, statement: Statement, condition: str) -> None:
        """Puts a statement, with its directives, under a new `if`."""
        place, (path, start) = self.site.place(statement.span), self._start(statement)
        layout = self.site.layout(path)
        *opening, closing = self.block(statement.span, [f"if ({condition})"], [])
        self.before(statement, opening)
        self.after(statement, [closing])
        if not layout.starts_line(start):
            self._breaks[path, start] = self._indent(statement) + layout.step
        for line in layout.line_starts(layout.code_end(start), place.end):
            if layout.text[line] not in "#\r\n" and not layout.is_continued(line):
                self.splice(path, line, line, layout.step, _LEADING)

    def above(self, path: str, offset: int, lines: Sequence[str], indent: str) -> None:
        layout = self.site.layout(path)
        newline = layout.newline(offset)
        if layout.starts_line(offset):
            text = "".join(line + newline for line in _laid_out(layout, lines, indent))
            self.splice(path, layout.line_start(offset), layout.line_start(offset), text, _MARGIN)
        else:
            text = "".join(newline + line for line in _laid_out(layout, lines, indent))
            self.splice(path, offset, offset, text, _MARGIN)
            self._breaks.setdefault((path, offset), indent)

    def below(self, path: str, offset: int, lines: Sequence[str], indent: str, *rank: int) -> None:
        layout = self.site.layout(path)
        at = layout.line_end(offset) if layout.ends_line(offset) else offset
        text = "".join(layout.newline(offset) + line for line in _laid_out(layout, lines, indent))
        self.splice(path, at, at, text, *rank or (_CLOSING,))
        following = trimmed(layout.code, at, layout.line_end(at))[0]
        if following < layout.line_end(at) and not layout.code.startswith(("else", "while"), following):
            is_closing = layout.code[following] == "}"
            self._breaks.setdefault((path, following), indent.removesuffix(layout.step * is_closing))

    def edits(self) -> tuple[Edit, ...]:
        """Sorted, with neighbours joined."""
        joined: list[Edit] = []
        ordered = sorted(
            [*self._edits, *self._line_breaks()],
            key=lambda each: (each[1].path, each[1].start, each[1].end, each[0]),
        )
        for index, (_, edit) in enumerate(ordered):
            last = joined[-1] if joined and joined[-1].path == edit.path else None
            if last is None or last.end < edit.start:
                joined.append(edit)
            elif last.end == edit.start:
                joined[-1] = Edit(edit.path, last.start, edit.end, last.text + edit.text)
            elif edit.text.strip() and edit != ordered[index - 1][1]:
                raise Refuse("two of its edits would overlap")
        return tuple(joined)

    def _line_breaks(self) -> Iterator[tuple[tuple[int, ...], Edit]]:
        for (path, offset), indent in self._breaks.items():
            layout = self.site.layout(path)
            yield (_REPLACING,), Edit(path, len(layout.text[:offset].rstrip()), offset, "")
            yield (_LEADING,), Edit(path, offset, offset, layout.newline(offset) + indent)

    def _spread(self, block: Statement, depth: int) -> None:
        """For a block that gains lines: no statement shares a line with one of its braces any more."""
        place = self.site.place(block.span)
        layout = self.site.layout(place.path)
        inner = self._inner_indent(block) + layout.step * depth
        statements = (each for each in children(block) if isinstance(each, Statement))
        starts = (self._start(each)[1] for each in statements if self.site.sources.editable(each.span))
        for start in (each for each in starts if place.start < each < layout.line_end(place.start)):
            if len(self._breaks.get((place.path, start), "")) < len(inner):
                self._breaks[place.path, start] = inner
        if not layout.starts_line(place.end - 1):
            self._breaks[place.path, place.end - 1] = self._indent(block)

    def _start(self, statement: Statement) -> tuple[str, int]:
        place = self.site.place(statement.span)
        directives = statement.directives if isinstance(statement, Loop) else ()
        starts = [self.site.sources.locate(each.span) for each in directives]
        layout = self.site.layout(place.path)
        # An attribute's span leaves out its brackets, so only macros and pragmas can lead further up.
        own_lines = [
            each.start for each in starts if each.path == place.path and layout.starts_line(each.start)
        ]
        start = layout.with_directives(min([layout.with_directives(place.start), *own_lines]))
        parent = self.site.code.parents.get(statement)
        if isinstance(parent, Block) and self.has_braces(parent):
            ends = (self.site.sources.locate(each.span).end for each in parent.statements)
            opening = self.site.sources.locate(parent.span).start
            start = layout.with_labels(start, max([opening, *(end for end in ends if end <= start)]))
        return place.path, start

    def has_braces(self, statement: Node | None) -> bool:
        if not isinstance(statement, Block):
            return False
        place = self.site.sources.locate(statement.span)
        return self.site.sources.texts[place.path][place.start] == "{"

    def _indent(self, statement: Statement) -> str:
        place = self.site.place(statement.span)
        layout = self.site.layout(place.path)
        if layout.starts_line(self._start(statement)[1]) or layout.starts_line(place.start):
            return layout.indent(place.start)
        parent = self.site.code.parents.get(statement)
        if not (isinstance(parent, Statement) and self.site.sources.editable(parent.span)):
            return layout.indent(place.start) + ("" if self.has_braces(statement) else layout.step)
        if self.has_braces(parent):
            return self._inner_indent(parent)
        is_chained = isinstance(parent, If) and isinstance(statement, If) and parent.otherwise is statement
        is_level = is_chained or isinstance(statement, Block)
        return self._indent(parent) + ("" if is_level else layout.step)

    def _inner_indent(self, block: Statement) -> str:
        place = self.site.place(block.span)
        layout = self.site.layout(place.path)
        first = re.compile(r"\n[ \t]*+(?![#\n])").search(layout.code, place.start, place.end)
        if first and first.end() < place.end - 1 and layout.ends_line(place.start + 1):
            return layout.indent(first.end())
        return self._indent(block) + layout.step

    def _brace(self, statement: Statement) -> None:
        """Gives braces to a statement that is a body by itself, so that it can have neighbours."""
        parent = self.site.code.parents.get(statement)
        if statement in self._braced or self.has_braces(parent):
            return
        self._braced.add(statement)
        place: Location = self.site.place(statement.span)
        layout = self.site.layout(place.path)
        header_end = layout.code_end(self._start(statement)[1])
        if layout.is_directive(header_end):
            raise Refuse(f"the statement at line {place.line} has no braces, and follows an `#if`")
        is_body = isinstance(parent, If | Loop) and self.site.sources.editable(parent.span)
        outer = (
            self._indent(parent) if isinstance(parent, Statement) and is_body else layout.indent(header_end)
        )
        if layout.braces_on_own_line or layout.code[header_end - 1] in ";}":
            self.below(place.path, header_end, ["{"], outer, _OPENING)
        else:
            self.splice(place.path, header_end, header_end, " {", _OPENING)
        self.below(place.path, place.end, ["}"], outer, _CLOSING, -place.start, 1)


def _gotos(within: tree.Node) -> list[tree.Node]:
    return [each for each in within.descendants() if each.kind == "goto_statement"]


def _laid_out(layout: Layout, lines: Sequence[str], indent: str) -> Iterable[str]:
    for line in lines:
        code = line.lstrip("\t")
        at_margin = code.startswith("#") and layout.pragmas_at_margin
        yield code if at_margin else indent + layout.step * (len(line) - len(code)) + code
