"""All that a rule may look at, with a record of what it did look at."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar, TypeVarTuple

from loopsight.ir.design import Design, Gap
from loopsight.model.estimates import DesignEstimate, KernelEstimate
from loopsight.settings.schema import Settings
from loopsight.source.files import printable
from loopsight.source.positions import Location, Span
from loopsight.timing.bindings import Bindings, states_own_groups
from loopsight.timing.results import DesignTiming, KernelTiming

_LONGEST_QUOTE = 48
Answer = TypeVar("Answer")
Arguments = TypeVarTuple("Arguments")
Question = tuple[Callable[..., Any], tuple[Hashable, ...]]


@dataclass(slots=True)
class Reads:
    """What some work depends on, besides its own kernel, the target and the settings."""

    answers: dict[Question, object] = field(default_factory=dict)
    is_whole_design: bool = False


class Context:
    """A kernel's problems are kept while its timing, and each answer that `ask` gave, stay the same.

    A rule that looks at `design`, `estimate`, `timing` or `gaps` itself is run again after every edit.
    """

    def __init__(
        self,
        design: Design,
        estimate: DesignEstimate,
        timing: DesignTiming,
        settings: Settings,
        gaps: Sequence[Gap] = (),
    ) -> None:
        self._design, self._estimate, self._timing, self._gaps = design, estimate, timing, gaps
        self._answers: dict[Question, Any] = {}
        self.reads = Reads()
        self.settings, self.target = settings, estimate.target
        self.is_sycl = design.dialect == "sycl"
        self.is_complete = not design.gaps and all(kernel.complete for kernel in design.kernels)

    @property
    def design(self) -> Design:
        self.reads.is_whole_design = True
        return self._design

    @property
    def estimate(self) -> DesignEstimate:
        self.reads.is_whole_design = True
        return self._estimate

    @property
    def timing(self) -> DesignTiming:
        self.reads.is_whole_design = True
        return self._timing

    @property
    def gaps(self) -> Sequence[Gap]:
        self.reads.is_whole_design = True
        return self._gaps

    def ask(self, question: Callable[[Context, *Arguments], Answer], *arguments: *Arguments) -> Answer:
        """For what an edit elsewhere may change, but seldom does. It is worked out once for a design."""
        key, reads = (question, arguments), self.reads
        if key not in self._answers:
            self.reads = Reads()
            try:
                self._answers[key] = question(self, *arguments)
            finally:
                self.reads = reads
        answer: Answer = self._answers[key]
        reads.answers[key] = answer
        return answer

    def agrees(self, reads: Reads) -> bool:
        """Whether the answers of an earlier analysis still hold."""
        return all(
            self.ask(question, *given) == answer for (question, given), answer in reads.answers.items()
        )

    def timing_of(self, kernel: KernelEstimate) -> KernelTiming:
        return self.ask(_timing_of, kernel)

    def bindings(self, kernel: KernelEstimate) -> Bindings:
        """A comment above another kernel is good for an estimate, but no ground for a finding on groups."""
        found = self.timing_of(kernel).bindings
        if found.local_size in ((), kernel.kernel.local_size) or self.settings.local_size:
            return found
        return (
            found if self.ask(_states_groups, kernel) else replace(found, local_size=kernel.kernel.local_size)
        )

    def locate(self, where: Span | Location) -> Location:
        return where if isinstance(where, Location) else self.ask(_location, where)

    def line(self, span: Span) -> int:
        return self.ask(_line, span)

    def quote(self, span: Span, otherwise: str | None = None) -> str:
        """The user's own text in backticks. If that is long: `otherwise`, or its start."""
        text = " ".join(printable(self.ask(_typed, span)).split())
        if not text or len(text) > _LONGEST_QUOTE:
            text = otherwise or f"{text[: _LONGEST_QUOTE - 3]}..."
        return f"`{text}`"


def _timing_of(context: Context, kernel: KernelEstimate) -> KernelTiming:
    return context.timing.of_kernel(kernel)


def _states_groups(context: Context, kernel: KernelEstimate) -> bool:
    return states_own_groups(kernel.kernel, context.design)


def _location(context: Context, span: Span) -> Location:
    return context.design.sources.locate(span)


def _line(context: Context, span: Span) -> int:
    return _location(context, span).line


def _typed(context: Context, span: Span) -> str:
    place = _location(context, span)
    return context.design.sources.texts[place.path][place.start : place.end]
