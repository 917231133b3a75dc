"""Runs every rule, and turns their problems into the findings that the user sees."""

import logging
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from loopsight.ir.design import Design, Gap
from loopsight.model.estimates import DesignEstimate, KernelEstimate
from loopsight.rules.context import Context
from loopsight.rules.cost import Cost, cost_of, pool_cures
from loopsight.rules.finding import SEVERITIES, Finding, Note, Problem, Severity
from loopsight.rules.notices import rests_on_missing_value
from loopsight.rules.registry import Rule, all_rules
from loopsight.rules.reuse import Costed, RuleCache
from loopsight.rules.suppression import Suppressions
from loopsight.rules.thresholds import NEAR_FLOOR
from loopsight.settings.schema import Settings
from loopsight.source.positions import Location, SourceMap, Span
from loopsight.timing.kernel import time_kernel
from loopsight.timing.results import DesignTiming

_log = logging.getLogger(__name__)
_REAL_SIZE = 256
_FAILED = "the rule %s failed, so some of its findings are missing"


class _Entry(NamedTuple):
    finding: Finding
    problem: Problem
    cost: Cost | None
    launches: float = 1
    """Of its kernel in the whole program."""

    def rank(self) -> tuple[object, ...]:
        # A total comes after its parts, which are to be mended first.
        own = self.cost.nominal_seconds * self.launches if self.cost and not self.problem.is_total else 0
        lost = self.problem.program_seconds or own
        at = self.finding.location
        return SEVERITIES.index(self.finding.severity), -lost, at.path, at.start, at.end, self.finding.code


def run_rules(
    design: Design,
    estimate: DesignEstimate,
    timing: DesignTiming,
    settings: Settings,
    gaps: Sequence[Gap],
    cache: RuleCache,
) -> tuple[Finding, ...]:
    """One finding for each cause: the gravest first, and among those the one that costs most time."""
    context = Context(design, estimate, timing, settings, gaps)
    rules = [rule for rule in all_rules().values() if rule.code not in settings.ignore]
    found = cache.costed(context, rules, _problems, _with_costs)
    entries = [entry for problems in found for entry in _entries(problems, design.sources)]
    if program := timing.program:
        entries = [each._replace(launches=program.weight(each.finding.kernel)) for each in entries]
    entries.sort(key=_Entry.rank)
    shown = _one_warning_a_topic(_without_repeats(entries))
    findings = (entry.finding for entry in sorted(shown, key=_Entry.rank))
    suppressions = Suppressions(design.sources.texts)
    return tuple(finding for finding in findings if not suppressions.covers(finding.code, finding.location))


def _with_costs(
    found: list[tuple[str, Problem]], context: Context, kernel: KernelEstimate | None
) -> Iterator[Costed]:
    """For one kernel, or with none for the design as a whole."""
    pool_cures(found)
    problems = [problem for _, problem in found] if kernel else []
    enlarged = cache(partial(_past_small_defaults, context))
    for code, problem in found:
        try:
            cost = cost_of(problem, problems, context.timing)
            if (
                kernel
                and cost
                and not cost.matters
                and problem.severity == "warning"
                and (larger := enlarged(kernel))
            ):
                other = cost_of(problem, problems, larger)
                cost = replace(cost, share=other.share, seconds=None) if other and other.matters else cost
            message = problem.message + (cost.remark() if cost and problem.share is None else "")
            yield Costed(code, problem, cost, _severity(problem, cost, context), message)
        except Exception:
            _log.exception(_FAILED, code)


def _entries(problems: Sequence[Costed], sources: SourceMap) -> list[_Entry]:
    entries = []
    for each in problems:
        try:
            entries.append(_entry(each, sources))
        except Exception:
            _log.exception(_FAILED, each.code)
    return [_after_stalls(each, entries) for each in entries]


def _after_stalls(entry: _Entry, entries: Sequence[_Entry]) -> _Entry:
    """A total is an info while mending one warning would gain as large a factor as all that is left then."""
    if not (entry.problem.is_total and entry.cost and entry.finding.severity == "warning"):
        return entry
    grave = (each for each in entries if each is not entry and each.finding.severity in ("error", "warning"))
    left = min((1 - each.cost.share for each in grave if each.cost), default=1)
    return (
        entry._replace(finding=replace(entry.finding, severity="info"))
        if left**2 <= 1 - entry.cost.share
        else entry
    )


def _past_small_defaults(context: Context, kernel: KernelEstimate) -> DesignTiming | None:
    """The kernel's time if the host's defaults give way to real sizes: a default must not hide a warning."""
    bound = dict(context.bindings(kernel).values)
    doubtful = (
        each for each in kernel.kernel.parameters if isinstance(each.value, int) and each.given.is_default
    )
    small = [
        each.variable.name
        for each in doubtful
        if bound.get(each.variable.name) == each.value in range(_REAL_SIZE)
    ]
    if not small:
        return None
    settings = replace(
        context.settings, params=(*((name, _REAL_SIZE) for name in small), *context.settings.params)
    )
    return replace(
        context.timing, kernels=(time_kernel(kernel, context.target, settings, context.design.sources),)
    )


def _problems(rule: Rule, context: Context, kernel: KernelEstimate | None) -> Sequence[Problem]:
    try:
        if kernel and rule.check_kernel:
            found = [replace(problem, kernel=kernel) for problem in rule.check_kernel(context, kernel)]
            return [problem for problem in found if not rests_on_missing_value(context, problem)]
        if not kernel and rule.check_design:
            return list(rule.check_design(context))
    except Exception:
        _log.exception(_FAILED, rule.code)
    return ()


def _entry(costed: Costed, sources: SourceMap) -> _Entry:
    code, problem, cost, severity, message = costed
    notes = [Note(_located(where, sources), text) for where, text in problem.notes]
    finding = Finding(
        code=code,
        severity=severity,
        location=_located(problem.where, sources),
        message=message,
        remedy=problem.remedy,
        notes=tuple(dict.fromkeys(notes) if len(notes) > 1 else notes),
        kernel=problem.kernel.kernel.name if problem.kernel else None,
        seconds=cost.seconds if cost else problem.program_seconds,
        share=cost.share if cost else None,
        subject=problem.subject,
        rests_on=problem.rests_on,
    )
    return _Entry(finding, problem, cost)


def _located(where: Span | Location, sources: SourceMap) -> Location:
    return where if isinstance(where, Location) else sources.locate(where)


def _severity(problem: Problem, cost: Cost | None, context: Context) -> Severity:
    if problem.severity != "error" and cost and cost.is_negligible:
        return "hint"
    if problem.needs_whole_kernel and problem.kernel and not problem.kernel.kernel.complete:
        return "info"
    if problem.severity == "error" and not (context.is_complete or problem.is_certain):
        return "warning"
    if problem.severity == "warning" and cost and (not cost.matters or _is_near_floor(problem, context)):
        return "info"
    return problem.severity


def _is_near_floor(problem: Problem, context: Context) -> bool:
    """Then no cure gains much, unless the floor is set by a recurrence, which may be rewritten."""
    if not (problem.kernel and problem.what_if):
        return False
    timing = context.timing_of(problem.kernel)
    floor = timing.floor()
    return floor.bound != "dependency" and timing.nominal_seconds < NEAR_FLOOR * floor.nominal_seconds


def _without_repeats(ranked: Iterable[_Entry]) -> Iterator[_Entry]:
    causes: set[tuple[str, Hashable]] = set()
    for entry in ranked:
        finding, problem = entry.finding, entry.problem
        keys = {(finding.code, problem.cause or finding.location)}
        if finding.severity == "hint":
            keys.add((finding.code, problem.kernel))
        if causes.isdisjoint(keys):
            causes |= keys
            yield entry


def _one_warning_a_topic(ranked: Iterable[_Entry]) -> Iterator[_Entry]:
    taken: set[Hashable] = set()
    for entry in sorted(ranked, key=lambda entry: entry.problem.is_echo):
        finding, problem = entry.finding, entry.problem
        topics = set(filter(None, (problem.topic, problem.once and finding.code)))
        if finding.severity == "warning" and not taken.isdisjoint(topics):
            finding = replace(finding, severity="info")
        if finding.severity in ("error", "warning"):
            taken |= topics
        yield entry._replace(finding=finding)
