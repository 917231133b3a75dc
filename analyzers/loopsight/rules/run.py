"""Runs every rule, and turns their problems into the findings that the user sees."""

import logging
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace
from functools import partial

from loopsight.ir.design import Design
from loopsight.model.estimates import DesignEstimate
from loopsight.rules.finding import SEVERITIES, Finding, Note, Problem
from loopsight.rules.support.context import Context
from loopsight.rules.support.registry import Rule, all_rules
from loopsight.rules.support.suppression import Suppressions
from loopsight.settings.schema import Settings
from loopsight.timing.design import DesignTiming

_log = logging.getLogger(__name__)


def run_rules(
    design: Design, estimate: DesignEstimate, timing: DesignTiming, settings: Settings
) -> tuple[Finding, ...]:
    """One finding for each cause: the gravest first, and among those the one that costs most time."""
    context = Context(design, estimate, timing, settings)
    suppressions = Suppressions(design.sources.texts)
    found = [pair for rule in all_rules().values() for pair in _run(rule, context)]
    by_cause: dict[tuple[str, Hashable], Finding] = {}
    for finding, problem in sorted(found, key=lambda pair: _rank(pair[0])):
        by_cause.setdefault((finding.code, problem.cause or finding.location), finding)
    return tuple(f for f in by_cause.values() if not suppressions.covers(f.code, f.location))


def _run(rule: Rule, context: Context) -> Iterator[tuple[Finding, Problem]]:
    checks: list[Callable[[], Iterable[Problem]]] = []
    if rule.check_design:
        checks.append(partial(rule.check_design, context))
    if check_kernel := rule.check_kernel:
        for kernel in context.estimate.kernels:
            checks.append(lambda k=kernel: (replace(p, kernel=k) for p in check_kernel(context, k)))  # type: ignore[misc]
    for check in checks:
        try:
            yield from [(_finding(rule.code, problem, context), problem) for problem in check()]
        except Exception:
            _log.exception("the rule %s failed, and its findings are missing", rule.code)


def _finding(code: str, problem: Problem, context: Context) -> Finding:
    unsure = problem.severity == "error" and not context.is_complete
    return Finding(
        code=code,
        severity="warning" if unsure else problem.severity,
        location=context.locate(problem.where),
        message=problem.message,
        remedy=problem.remedy,
        notes=tuple(dict.fromkeys(Note(context.locate(where), text) for where, text in problem.notes)),
        kernel=problem.kernel.kernel.name if problem.kernel else None,
        seconds=problem.seconds,
        subject=problem.subject,
    )


def _rank(finding: Finding) -> tuple[object, ...]:
    return SEVERITIES.index(finding.severity), -(finding.seconds or 0), finding.location, finding.code
