"""Keeps each kernel's problems from one analysis to the next, while all that its rules read holds."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from loopsight.model.estimates import KernelEstimate
from loopsight.rules.context import Context, Reads
from loopsight.rules.cost import Cost
from loopsight.rules.finding import Problem, Severity
from loopsight.rules.registry import Rule
from loopsight.timing.results import KernelTiming


class Costed(NamedTuple):
    """A finding but for its place, which any edit above it moves."""

    code: str
    problem: Problem
    cost: Cost | None
    severity: Severity
    message: str


Check = Callable[[Rule, Context, KernelEstimate | None], Sequence[Problem]]
Weigh = Callable[[list[tuple[str, Problem]], Context, KernelEstimate | None], Iterable[Costed]]


class _Kept(NamedTuple):
    problems: list[Costed]
    reads: Reads
    silent: list[Rule]
    """Those that looked at the whole design, and found nothing."""


@dataclass(eq=False, slots=True)
class RuleCache:
    premises: tuple[object, ...] = ()
    kept: dict[KernelTiming, _Kept] = field(default_factory=dict)

    def costed(
        self, context: Context, rules: Sequence[Rule], check: Check, weigh: Weigh
    ) -> list[list[Costed]]:
        """Those of the whole design, and then those of each kernel."""
        premises = context.target, context.settings, context.is_sycl, context.is_complete
        earlier, kept = self.kept if premises == self.premises else {}, {}
        whole = [(rule.code, problem) for rule in rules for problem in check(rule, context, None)]
        results = [list(weigh(whole, context, None))]
        rules = [rule for rule in rules if rule.check_kernel]
        for timing in context.timing.kernels:
            kernel, known = timing.estimate, earlier.get(timing)
            if (
                known
                and context.agrees(known.reads)
                and not any(check(r, context, kernel) for r in known.silent)
            ):
                kept[timing] = known
                results.append(known.problems)
                continue
            found: list[tuple[str, Problem]] = []
            reads = context.reads = Reads()
            silent, lasts = [], True
            for rule in rules:
                reads.is_whole_design = False
                if problems := check(rule, context, kernel):
                    found += [(rule.code, problem) for problem in problems]
                    lasts &= not reads.is_whole_design
                elif reads.is_whole_design:
                    silent.append(rule)
            context.reads = Reads()  # Costs follow from the kernel's own timing.
            results.append(list(weigh(found, context, kernel)))
            if lasts:
                kept[timing] = _Kept(results[-1], reads, silent)
        self.premises, self.kept = premises, kept
        return results
