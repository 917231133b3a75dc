"""All that a rule may look at."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from loopsight.ir.design import Design, Gap
from loopsight.model.estimates import DesignEstimate, KernelEstimate
from loopsight.settings.schema import Settings
from loopsight.source.files import printable
from loopsight.source.positions import Location, Span
from loopsight.targets.target import Target
from loopsight.timing.bindings import Bindings, states_own_groups
from loopsight.timing.results import DesignTiming

_LONGEST_QUOTE = 48


@dataclass(eq=False, frozen=True, slots=True)
class Context:
    design: Design
    estimate: DesignEstimate
    timing: DesignTiming
    settings: Settings
    gaps: Sequence[Gap] = ()

    @property
    def target(self) -> Target:
        return self.estimate.target

    @property
    def is_sycl(self) -> bool:
        return self.design.dialect == "sycl"

    @property
    def is_complete(self) -> bool:
        return not self.design.gaps and all(kernel.complete for kernel in self.design.kernels)

    def bindings(self, kernel: KernelEstimate) -> Bindings:
        """A comment above another kernel is good for an estimate, but no ground for a finding on groups."""
        found = self.timing.of_kernel(kernel).bindings
        if not found.local_size or self.settings.local_size or states_own_groups(kernel.kernel, self.design):
            return found
        return replace(found, local_size=kernel.kernel.local_size)

    def locate(self, where: Span | Location) -> Location:
        return where if isinstance(where, Location) else self.design.sources.locate(where)

    def line(self, span: Span) -> int:
        return self.locate(span).line

    def quote(self, span: Span, otherwise: str | None = None) -> str:
        """The user's own text in backticks. If that is long: `otherwise`, or its start."""
        place = self.locate(span)
        text = " ".join(printable(self.design.sources.texts[place.path][place.start : place.end]).split())
        if not text or len(text) > _LONGEST_QUOTE:
            text = otherwise or f"{text[: _LONGEST_QUOTE - 3]}..."
        return f"`{text}`"
