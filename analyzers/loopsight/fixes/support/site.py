"""The place where a rewrite is asked for."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from loopsight.analysis import Analysis
from loopsight.fixes.layout import Layout
from loopsight.fixes.support.draft import Refuse
from loopsight.ir.declarations import Variable
from loopsight.ir.design import Kernel
from loopsight.ir.expressions import Call
from loopsight.ir.statements import Declare, Loop
from loopsight.ir.walk import Node, children, walk
from loopsight.model.estimates import KernelEstimate, LoopEstimate
from loopsight.rules.finding import Finding
from loopsight.source.positions import Location, SourceMap, Span


@dataclass(eq=False)
class Site:
    analysis: Analysis
    subject: object
    """A finding's subject, or the estimate of the loop or kernel at the cursor."""
    finding: Finding | None = None
    within: KernelEstimate | None = None
    checkpoint: Callable[[], None] = lambda: None

    @property
    def sources(self) -> SourceMap:
        return self.analysis.design.sources

    @property
    def is_sycl(self) -> bool:
        return self.analysis.design.dialect == "sycl"

    @property
    def estimate(self) -> KernelEstimate:
        """Of the kernel, which must have been read completely: what is unread may do anything."""
        if self.within is None:
            raise Refuse("it lies in no kernel")
        if not self.within.kernel.complete:
            raise Refuse(f"part of `{self.within.kernel.name}` could not be read")
        return self.within

    @property
    def kernel(self) -> Kernel:
        return self.estimate.kernel

    @property
    def loop(self) -> LoopEstimate:
        if not isinstance(self.subject, LoopEstimate):
            raise Refuse("it lies in no loop")
        return self.subject

    @cached_property
    def _layouts(self) -> dict[str, Layout]:
        return {path: Layout(text) for path, text in self.sources.texts.items()}

    def layout(self, path: str) -> Layout:
        return self._layouts[path]

    def place(self, span: Span) -> Location:
        """The user's text for a span, if an edit there changes nothing else."""
        if location := self.sources.editable(span):
            return location
        raise Refuse(f"the code at line {self.line(span)} is inside a macro")

    def text(self, span: Span) -> str:
        location = self.place(span)
        return self.sources.texts[location.path][location.start : location.end]

    def line(self, span: Span) -> int:
        return self.sources.locate(span).line

    @cached_property
    def nodes(self) -> list[Node]:
        """Everything in the kernel and the functions that it calls."""
        return list(walk(self.kernel.body, into_calls=True))

    @cached_property
    def parents(self) -> dict[Node, Node]:
        return {child: node for node in self.nodes for child in children(node)}

    def around(self, node: Node) -> Iterator[Node]:
        """What holds `node`, innermost first, up to the body of its function."""
        while node in self.parents:
            node = self.parents[node]
            yield node

    def loops_around(self, node: Node) -> list[Loop]:
        return [outer for outer in self.around(node) if isinstance(outer, Loop)]

    @cached_property
    def declarations(self) -> dict[Variable, Declare]:
        return {node.variable: node for node in self.nodes if isinstance(node, Declare)}

    def copies(self, loop: Loop) -> list[LoopEstimate]:
        """Every loop built from this text: by each call, kernel and instantiation."""
        header = self.sources.locate(loop.header)
        estimates = (each for kernel in self.analysis.estimate.kernels for each in kernel.loops)
        return [each for each in estimates if self.sources.locate(each.source.header) == header]

    def require_one_reading(self, loop: Loop) -> None:
        """For rewrites that rest on constants or types, which differ between instantiations."""
        if len({copy.source for copy in self.copies(loop)}) > 1:
            raise Refuse("the loop is in a template that is instantiated more than once")

    def in_helper(self, node: Node) -> str | None:
        """The name of the function that holds `node`, unless that is the kernel itself."""
        *_, top = node, *self.around(node)
        calls = (each for each in self.nodes if isinstance(each, Call))
        return next((call.function.name for call in calls if call.function.body is top), None)
