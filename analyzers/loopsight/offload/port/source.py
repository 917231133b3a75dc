"""The text of the loop that is being ported."""

from __future__ import annotations

import re
from collections import defaultdict

from loopsight.fixes.draft import Refuse
from loopsight.fixes.editing.layout import Layout, Names
from loopsight.ir import expressions as e
from loopsight.ir import statements as s
from loopsight.ir.declarations import Variable
from loopsight.ir.queries import declared, holder, mentions, origin
from loopsight.ir.types import Array, Pointer, Type
from loopsight.ir.walk import Node, walk
from loopsight.offload.program.sites import LoopVisit
from loopsight.source.positions import Location, Span


class CannotPort(Refuse):
    """The message completes "this loop cannot be rewritten, because ..."."""


class NoSuchForm(CannotPort):
    """An obstacle that is not in the order of the iterations. Another build that meets it is ruled out."""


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
        nodes = list(walk(site.loop))
        places = [n.target for n in nodes if isinstance(n, e.Assign)]
        places += [
            n.place for n in nodes if isinstance(n, e.AddressOf) and not isinstance(n.place.type, Array)
        ]
        self.changed = set(map(holder, places))
        given = [each for n in nodes if isinstance(n, e.Call) for each in n.arguments]
        given += [each for n in nodes if isinstance(n, e.Opaque) and n.what != "size" for each in n.operands]
        given += [n.initial for n in nodes if isinstance(n, s.Declare) and n.initial]
        given += [n.value for n in nodes if isinstance(n, e.Assign)]
        self.lent = {origin(each) for each in given if isinstance(each.type, Pointer)}
        # A reference is a pointer that the text follows without saying so.
        self.references = {
            n.pointer.variable
            for n in nodes
            if isinstance(n, e.Dereference) and isinstance(n.pointer, e.Name) and n.span == n.pointer.span
        }

    def type_of(self, variable: Variable) -> Type:
        """For a reference, of what it refers to."""
        type = variable.type
        return type.pointee if variable in self.references and isinstance(type, Pointer) else type

    def require_nameable(self, variable: Variable) -> None:
        """That the code in front of the loop can reach it by its name."""
        name = variable.name
        if name == "this":
            raise CannotPort("it uses members of its class: copy them to local variables first")
        if self.site.loop.span.holds(variable.span):
            raise CannotPort(f"`{name}` is `static`, which a kernel's variable cannot be")
        if any(self.expanded(use) != name for use in self.uses[variable]):
            raise CannotPort(f"`{name}` is named with its scope: copy it to a local variable first")

    def require_not_in_callees(self, variable: Variable) -> None:
        for call in (node for node in walk(self.site.loop) if isinstance(node, e.Call)):
            if mentions(variable, call.function.body):
                raise CannotPort(
                    f"`{call.function.name}` uses `{variable.name}`: pass it as an argument first"
                )

    def require_plain_directives(self) -> None:
        whole = self.where(self.site.loop)
        start = self.layout.with_directives(whole.start)
        lines = [
            each
            for each in self.layout.directives
            if start <= each.start < whole.end or each.start <= start < each.end
        ]
        if any(re.match(r"omp\s+(?:for|taskloop|distribute)\b", each.argument.strip()) for each in lines):
            raise CannotPort(
                "it is shared among the threads of an OpenMP region, each of which would run it all"
            )
        if any(each.name in ("define", "undef", "include") for each in lines):
            raise CannotPort("it defines macros or includes a file")

    def is_only_evaluated(self, variable: Variable) -> bool:
        """Whether each mention of its name is a use: none is under `sizeof`, or in a discarded arm."""
        alike = [each for each in (*self.uses, *declared(self.site.loop)) if each.name == variable.name]
        seen = {use.span for each in alike for use in self.uses.get(each, ())}
        seen |= {each.span for each in alike if each in declared(self.site.loop)}
        return len(re.findall(rf"(?<![\w.])(?<!->){variable.name}\b", self.code)) <= len(seen)

    def where(self, node: Node) -> Location:
        return self.where_span(node.span)

    def where_span(self, span: Span) -> Location:
        found, wider = self._sources.editable(span), span._replace(start=span.start - 1, end=span.end + 1)
        if found is None and self._sources.expanded(wider) == f"({self._sources.expanded(span)})":
            found = self._sources.editable(wider)  # The parentheses are a macro's own.
        if found is None or found.path != self.path:
            raise CannotPort(
                f"line {self._sources.locate(span).line} is partly in a macro, or split by an `#if`"
            )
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
