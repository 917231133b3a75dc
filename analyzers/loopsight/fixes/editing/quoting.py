"""The user's own text for pieces of the IR, with some parts replaced, ready to be laid out elsewhere."""

import re
import textwrap
from collections.abc import Iterator, Mapping, Sequence

from loopsight.fixes.draft import Refuse
from loopsight.fixes.site import Site
from loopsight.ir.statements import Block, Loop, Statement
from loopsight.ir.walk import Node, children, walk
from loopsight.source.positions import Span

Lines = list[str]
"""Without line ends, and indented relative to each other."""
Replacements = Mapping[Span, str | Lines]
"""Text for an expression; lines for a statement, its directives included."""

_NAMED = re.compile(r"\w+(?:\[[^\[\]]*\])+")
_LINE_END = re.compile(r"\r\n?|\n")


def statements_of(body: Statement | None) -> Sequence[Statement]:
    return body.statements if isinstance(body, Block) else [body] if body else []


class Quoter:
    def __init__(self, site: Site) -> None:
        self.site, self.sources = site, site.sources
        self.path = site.place(site.kernel.body.span).path
        self.layout = site.layout(self.path)

    def text(self, node: Node, replacements: Replacements | None = None) -> str:
        """As typed; or after preprocessing, where a macro holds only a part of what is wanted."""
        replacements = replacements or {}
        if isinstance(whole := replacements.get(node.span), str):
            return whole
        if not self._is_typed(node.span):
            return self._expanded(node, replacements)
        place = self.site.place(node.span)
        return " ".join(map(str.strip, self._lines(place.start, place.end, [node], replacements)))

    def lines(self, statements: Sequence[Statement], replacements: Replacements | None = None) -> Lines:
        """Neighbouring statements, with their directives and comments."""
        if not statements:
            return []
        start, end = self.layout.with_comments(self.extent(statements[0])[0]), self.extent(statements[-1])[1]
        end = self.layout.line_end(end) if self.layout.ends_line(end) else end
        return self._lines(start, end, statements, replacements or {})

    def inside(self, body: Statement, replacements: Replacements | None = None) -> Lines:
        """A body without its braces."""
        start, end = self.extent(body)
        if not (isinstance(body, Block) and self.layout.code[start] == "{"):
            return self.lines([body], replacements)
        inner = self.layout.text[start + 1 : end - 1]
        start, end = end - 1 - len(inner.lstrip()), start + 1 + len(inner.rstrip())
        return self._lines(start, end, [body], replacements or {}) if start < end else []

    def header(self, loop: Loop, replacements: Replacements | None = None) -> str:
        place, parts = (
            self.site.place(loop.header),
            [each for each in children(loop) if each is not loop.body],
        )
        return " ".join(map(str.strip, self._lines(place.start, place.end, parts, replacements or {})))

    def comments(self, statement: Statement) -> Lines:
        """Those straight above it."""
        start = self.extent(statement)[0]
        above = self.layout.text[self.layout.with_comments(start) : start]
        return [line.strip() for line in _LINE_END.split(above) if line.strip()]

    def directives(self, loop: Loop) -> Lines:
        text = self.layout.text[self.extent(loop)[0] : self.site.place(loop.span).start]
        return [line.strip() for line in _LINE_END.split(text) if line.strip()]

    def extent(self, statement: Statement) -> tuple[int, int]:
        place = self.site.place(statement.span)
        if place.path != self.path:
            raise Refuse(f"line {place.line} is in another file")
        start = self.layout.with_directives(place.start) if isinstance(statement, Loop) else place.start
        for directive in statement.directives if isinstance(statement, Loop) else ():
            if not start <= self.sources.locate(directive.span).start < place.start:
                raise Refuse(f"a directive of the loop at line {place.line} is inside a macro")
        return start, place.end

    def _is_typed(self, span: Span) -> bool:
        place = self.sources.editable(span)
        return place is not None and place.path == self.path

    def _lines(self, start: int, end: int, nodes: Sequence[Node], replacements: Replacements) -> Lines:
        layout, pieces, at = self.layout, [], start
        if found := re.search(r"(?m)^\s*#\s*(?!pragma)(\w+)", layout.code[start:end]):
            raise Refuse(f"the code that would move holds an `#{found[1]}`")
        for low, high, new in sorted(
            self._splices(nodes, replacements), key=lambda each: (each[0], -each[1])
        ):
            if at <= low and high <= end:
                if not new and layout.starts_line(low) and layout.ends_line(high):
                    low, high = max(at, layout.line_start(low)), min(end, layout.next_line(high))
                if (
                    isinstance(new, str)
                    and _NAMED.fullmatch(new)
                    and at < low
                    and high < end
                    and self._is_bracketed(low, high)
                ):
                    low, high = low - 1, high + 1
                before, line_break = layout.text[at:low], f"\n{layout.indent(low)}"
                if (
                    isinstance(new, list)
                    and new[:1]
                    and new[0].startswith("#")
                    and not layout.starts_line(low)
                ):
                    before, line_break, new = before.rstrip(), line_break + layout.step, ["", *new]
                pieces += [before, new if isinstance(new, str) else line_break.join(new)]
                at = high
        lines = _LINE_END.split("".join([*pieces, layout.text[at:end]]).strip())
        if layout.starts_line(start):
            lines[0] = layout.indent(start) + lines[0]
            return _dedented(lines)
        return [lines[0], *_dedented(lines[1:])]

    def _is_bracketed(self, start: int, end: int) -> bool:
        """Whether parentheses that belong to no call, cast or keyword hold just this."""
        code = self.layout.code
        return code[start - 1] + code[end] == "()" and code[self.layout.code_end(start - 1) - 1] in "=+-*/(,"

    def _splices(
        self, nodes: Sequence[Node], replacements: Replacements
    ) -> Iterator[tuple[int, int, str | Lines]]:
        everything = [each for node in nodes for each in walk(node)]
        for node in (each for each in everything if each.span in replacements):
            new = replacements[node.span]
            if isinstance(node, Statement) and isinstance(new, list):
                yield *self.extent(node), self._as_one(node, new)
            elif self._is_typed(node.span) or self._is_argument(node.span, everything, replacements):
                place = self.sources.locate(node.span)
                yield place.start, place.end, new
            else:
                outer = next(
                    (each for each in self.site.code.around(node) if self._is_typed(each.span)), node
                )
                place = self.site.place(outer.span)
                yield place.start, place.end, self._expanded(outer, replacements)

    def _as_one(self, statement: Statement, lines: Lines) -> Lines:
        """A body without braces needs them once it is several statements."""
        outermost = [line for line in lines if line[:1].strip() and not line.startswith(("#", "[[", "//"))]
        is_one = len([line for line in outermost if not line.startswith(("{", "}", "else"))]) == 1
        if is_one or isinstance(self.site.code.parents.get(statement), Block):
            return lines
        return ["{", *(self.layout.step + line for line in lines), "}"]

    def _is_argument(self, span: Span, nodes: Sequence[Node], replacements: Replacements) -> bool:
        """Whether it is typed in the argument of a macro, whose every use of it gets the same new text."""
        place = self.sources.locate(span)
        typed = self.sources.texts[place.path][place.start : place.end]
        if place.path != self.path or typed.split() != self.sources.expanded(span).split():
            return False
        uses = {each.span for each in nodes if self.sources.locate(each.span) == place}
        return all(replacements.get(each) == replacements[span] for each in uses)

    def _expanded(self, node: Node, replacements: Replacements) -> str:
        text, pieces, at = self.sources.expanded(node.span), [], node.span.start
        spans = {each.span for each in walk(node)} & replacements.keys()
        for span in sorted(spans, key=lambda each: (each.start, -each.end)):
            if span.start >= at:
                new = replacements[span]
                pieces += [text[at - node.span.start : span.start - node.span.start], "".join(new)]
                at = span.end
        return " ".join("".join([*pieces, text[at - node.span.start :]]).split())


def _dedented(lines: Lines) -> Lines:
    """A pragma at the margin takes the indentation of the code that follows it."""
    following = ""
    for at in reversed(range(len(lines))):
        if lines[at].startswith("#"):
            lines[at] = following + lines[at]
        elif lines[at].strip():
            following = lines[at][: -len(lines[at].lstrip())]
    return [line.rstrip() for line in textwrap.dedent("\n".join(lines)).split("\n")] if lines else []
