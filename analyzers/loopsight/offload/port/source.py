"""The text of the loop that is being ported."""

from __future__ import annotations

import re
from collections import defaultdict

from loopsight.fixes.draft import Refuse
from loopsight.fixes.editing.layout import Layout, Names
from loopsight.ir import expressions as e
from loopsight.ir.declarations import Variable
from loopsight.ir.queries import declared
from loopsight.ir.walk import Node, walk
from loopsight.offload.program.sites import LoopVisit
from loopsight.source.positions import Location


class CannotPort(Refuse):
    """The message completes "this loop cannot be rewritten, because ..."."""


class LoopSource:
    def __init__(self, site: LoopVisit) -> None:
        self.site, self._sources = site, site.program.sources
        self.path = self._sources.locate(site.loop.span).path
        self.layout = Layout(self._sources.texts[self.path])
        self.names = Names(self._sources.texts.values())
        self.uses: dict[Variable, list[e.Name]] = defaultdict(list)
        """In the loop's own text, and not in what it calls."""
        for node in walk(site.loop):
            if isinstance(node, e.Name):
                self.uses[node.variable].append(node)

        self.code = re.sub(
            r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])+'""", '""', self._sources.expanded(site.loop.span)
        )
        """After preprocessing, and without its strings."""

    def is_only_evaluated(self, variable: Variable) -> bool:
        """Whether each mention of its name is a use: none is under `sizeof`, or in a discarded arm."""
        alike = [each for each in (*self.uses, *declared(self.site.loop)) if each.name == variable.name]
        seen = {use.span for each in alike for use in self.uses.get(each, ())}
        seen |= {each.span for each in alike if each in declared(self.site.loop)}
        return len(re.findall(rf"(?<![\w.])(?<!->){variable.name}\b", self.code)) <= len(seen)

    def where(self, node: Node) -> Location:
        span = node.span
        found, wider = self._sources.editable(span), span._replace(start=span.start - 1, end=span.end + 1)
        if found is None and self._sources.expanded(wider) == f"({self.expanded(node)})":
            found = self._sources.editable(wider)  # The parentheses are a macro's own.
        if found is None or found.path != self.path:
            raise CannotPort(f"line {self._sources.locate(node.span).line} is partly written in a macro")
        return found

    def text(self, node: Node) -> str:
        where = self.where(node)
        return " ".join(self.layout.code[where.start : where.end].split())

    def expanded(self, node: Node) -> str:
        return self._sources.expanded(node.span)

    def is_followed_by(self, use: e.Name, pattern: str) -> bool:
        """After preprocessing, so that an index macro is seen through."""
        return bool(
            re.match(
                pattern, self._sources.expanded(use.span._replace(start=use.span.end, end=self._end(use)))
            )
        )

    def _end(self, use: e.Name) -> int:
        loop = self.site.loop.span
        return loop.end if loop.chunk == use.span.chunk else use.span.end

    def declaration(self, variable: Variable) -> str:
        """What comes before the name, as far back as the start of its statement or parameter list."""
        before = self._sources.expanded(variable.span._replace(start=0, end=variable.span.start))
        return re.split(r"[;{}]", before)[-1]


def operand(text: str) -> str:
    return text if re.fullmatch(r"[\w.:]+(?:\(\))?", text) else f"({text})"
