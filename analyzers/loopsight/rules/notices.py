"""The directives that reach a design's kernels, and what the front end noticed about them."""

from collections.abc import Iterator
from typing import NamedTuple

from loopsight.ir.declarations import Directive, Notice, Variable
from loopsight.ir.expressions import Call, Name
from loopsight.ir.statements import Block, Declare, Loop
from loopsight.model.estimates import KernelEstimate
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem
from loopsight.rules.memo import per_kernel
from loopsight.source.positions import Span

_NAMING, _DIRECTED = (Declare, Name), (Loop, Block)


class Governed(NamedTuple):
    """Directives, with the code that they govern."""

    directives: tuple[Directive, ...]
    span: Span
    variable: Variable | None = None


class DeviceCode(NamedTuple):
    governed: list[Governed]
    functions: set[Span]
    notices: list[Notice]
    """On those directives."""


@per_kernel
def device_code(estimate: KernelEstimate) -> DeviceCode:
    kernel = estimate.kernel
    code = DeviceCode([Governed(kernel.directives, kernel.span)], {kernel.span}, [])
    variables = dict.fromkeys(parameter.variable for parameter in kernel.parameters)
    for node in estimate.facts.code.nodes:
        if isinstance(node, _NAMING):
            variables[node.variable] = None
        elif isinstance(node, _DIRECTED) and node.directives:
            code.governed.append(Governed(node.directives, node.span))
        elif isinstance(node, Call):
            code.functions.add(node.function.span)
    code.governed.extend(Governed(each.directives, each.span, each) for each in variables if each.directives)
    code.notices.extend(d.notice for each in code.governed for d in each.directives if d.notice)
    return code


def _device_codes(context: Context) -> list[DeviceCode]:
    return [device_code(kernel) for kernel in context.estimate.kernels]


def notices(context: Context, kind: str) -> Iterator[Notice]:
    """Those of one kind that bear on the kernels."""
    codes = context.ask(_device_codes)
    kernels = [kernel.span for kernel in context.design.kernels]

    def matters(notice: Notice, code: Span) -> bool:
        is_used = any(function.holds(code) for each in codes for function in each.functions)
        if notice.unless_kernel:
            # It is easily put on the lambda that launches the kernel.
            return code not in kernels and (is_used or any(code.holds(each) for each in kernels))
        return is_used

    for notice in context.design.notices:
        if notice.kind == kind and (notice.within is None or matters(notice, notice.within)):
            yield notice
    yield from (notice for code in codes for notice in code.notices if notice.kind == kind)


def rests_on_missing_value(context: Context, problem: Problem) -> bool:
    """Whether it is about code under a directive whose argument could not be evaluated."""
    if problem.kernel is None or problem.kernel.kernel.complete:
        return False
    places = [context.locate(where) for where in (problem.where, *(where for where, _ in problem.notes))]
    for directives, span, _ in device_code(problem.kernel).governed:
        if unknown := [each.span for each in directives if None in each.arguments and not each.notice]:
            if span == problem.kernel.kernel.span:
                return True
            extents = [context.locate(each) for each in (span, *unknown)]
            if any(a.path == b.path and a.start <= b.start < a.end for a in extents for b in places):
                return True
    return False
