"""The place where a rewrite is asked for."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from loopsight.analyses.facts import Dependence
from loopsight.analyses.reductions import Reduction
from loopsight.analyses.source_facts import SourceFacts
from loopsight.analysis import Analysis
from loopsight.fixes.draft import Refuse
from loopsight.fixes.editing.layout import Layout
from loopsight.ir.design import Kernel
from loopsight.ir.statements import Loop
from loopsight.ir.walk import Node
from loopsight.lowering.core.source_map import ChunkMap, chunk_map
from loopsight.model.estimates import KernelEstimate, LoopEstimate
from loopsight.rules.finding import Finding
from loopsight.rules.recurrences import facts_behind
from loopsight.source.positions import Location, Span
from loopsight.syntax import tree

_layout_of = lru_cache(maxsize=32)(Layout)


def is_term(text: str) -> bool:
    return bool(re.fullmatch(r"[\w.:]+|\([^()]*\)", text))


@dataclass(eq=False)
class Site:
    analysis: Analysis
    subject: object
    """A finding's subject, or the estimate of the loop or kernel at the cursor."""
    finding: Finding | None = None
    within: KernelEstimate | None = None
    checkpoint: Callable[[], None] = lambda: None
    choice: object = None
    """What the draft chose that is being made again here, for another build."""
    taken: frozenset[str] = frozenset()
    """Names that drafts for other places bring in, if those are to be applied with this one."""

    @property
    def sources(self) -> ChunkMap:
        return chunk_map(self.analysis.design)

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

    def layout(self, path: str) -> Layout:
        return _layout_of(self.sources.texts[path])

    def place(self, span: Span) -> Location:
        """The user's text for a span, if an edit there changes nothing else."""
        if location := self.sources.editable(span):
            return location
        if span.is_implied:
            raise Refuse(f"the code of the call at line {self.line(span)} is the library's")
        # The parentheses in a macro's body belong to the call that the user typed.
        syntax = self.syntax(span) if span.chunk in self.sources.trees else []
        if syntax[1:] and syntax[0].span == span and syntax[1].kind == "parenthesized_expression":
            return self.place(syntax[1].span)
        shown = self.sources.locate(span)
        is_split = shown.path in self.sources.texts and self.layout(shown.path).has_conditional(
            shown.start, shown.end
        )
        raise Refuse(
            f"the code at line {shown.line} is {'split by an `#if`' if is_split else 'inside a macro'}"
        )

    def text(self, span: Span) -> str:
        location = self.place(span)
        return self.sources.texts[location.path][location.start : location.end]

    def operand(self, span: Span) -> str:
        """Its text, in parentheses unless both it and what its macros stand for are a single term."""
        text = self.text(span)
        return (
            text
            if is_term(text)
            and (is_term(self.sources.expanded(span).strip()) or not self.sources.editable(span))
            else f"({text})"
        )

    def syntax(self, span: Span) -> list[tree.Node]:
        """The syntax that holds a span, innermost first."""
        if span.chunk not in self.sources.trees:
            raise Refuse("it is declared by a library")
        return self.sources.trees[span.chunk].path_to(span)

    def line(self, span: Span) -> int:
        return self.sources.locate(span).line

    @property
    def rests_on(self) -> Sequence[Reduction | Dependence]:
        """The finding's facts. In another build the loop may lack the finding, and is asked itself."""
        return self.finding.rests_on if self.finding else facts_behind(self.estimate, self.loop)

    @property
    def code(self) -> SourceFacts:
        return self.estimate.facts.code

    def copies(self, loop: Loop) -> list[LoopEstimate]:
        """Every loop built from this text: by each call, kernel and instantiation."""
        header = self.sources.locate(loop.header)
        estimates = (each for kernel in self.analysis.estimate.kernels for each in kernel.loops)
        return [each for each in estimates if self.sources.locate(each.source.header) == header]

    @property
    def instantiations(self) -> list[Kernel]:
        """Every kernel that is built from this one's text."""
        body = self.sources.locate(self.kernel.body.span)
        return [each for each in self.analysis.design.kernels if self.sources.locate(each.body.span) == body]

    def in_helper(self, node: Node) -> str | None:
        """The name of the function that holds `node`, unless that is the kernel itself."""
        function = self.code.function_of(node)
        return None if function is self.code.function else function.name
