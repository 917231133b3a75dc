"""`single_task` and `parallel_for`: lowers the lambda or functor that they are given."""

import re
from collections.abc import Iterator
from itertools import accumulate, chain, count, pairwise

from loopsight.ir.declarations import Directive, find_directive
from loopsight.ir.design import HostFact, Kernel, Launch
from loopsight.ir.expressions import Constant, Expression, Opaque
from loopsight.ir.statements import Block, Declare
from loopsight.ir.types import ULONG, VOID, Scalar, Vector
from loopsight.lowering.core import operators
from loopsight.lowering.core.conversions import convert
from loopsight.lowering.core.entities import (
    Closure,
    Entity,
    Handle,
    Item,
    LibraryName,
    Lowered,
    LoweringProblem,
    Object,
    Overloads,
    Pack,
    Qualified,
    Routine,
    Unreadable,
)
from loopsight.lowering.core.scope import Captures, Frame, Scope
from loopsight.lowering.cxx import (
    declarators,
    directives,
    objects,
    overloads,
    records,
    statements,
    templates,
    variables,
)
from loopsight.lowering.cxx.call_site import CallSite
from loopsight.lowering.field_splitting import split_fields
from loopsight.lowering.hosts import effects
from loopsight.lowering.hosts.captures import fact
from loopsight.lowering.libraries import library_types
from loopsight.lowering.libraries.sycl import (
    groups,
    hierarchy,
    kept_kernels,
    reductions,
    sycl_work_items,
    tasks,
)
from loopsight.source.positions import Span
from loopsight.syntax.tree import Node

LAUNCHES = ("single_task", "parallel_for", "parallel_for_work_group")
_LONGEST_NAME = 100
_Sizes = tuple[Expression, ...]


def launch(called: LibraryName, name: Node, site: CallSite) -> Entity:
    unit = site.scope.unit
    routine, functor = _callable(site)
    written = name.first if name.kind == "dependent_name" else name
    name_span = written.part("name").span
    if called.arguments:
        title, name_span = templates.spelling(called.arguments[0]), _name_span(written["arguments"].first)
    elif functor is not None:
        title, name_span = functor.record.name, functor.record.node.part("name").span
    else:
        title = ""
    key = routine.node, title, templates.context(routine.scope), functor and functor.record
    with unit.collecting() as problems:
        kernel, captures = _kernel(routine, functor, called.name, site)
    unit.host.launched.append(name.span)
    unit.host.transfers |= captures.transfers
    known, facts = unit.host.kernels.get(key), captures.facts
    if known is None:
        kernel.name, kernel.name_span, kernel.complete = _unique(title, site.scope), name_span, not problems
        unit.host.kernels[key] = Lowered(kernel, tuple(problems))
        for task in tasks.detached(kernel, captures.tasks):
            task.body = split_fields(task.body)
            unit.host.kernels[key, task] = Lowered(task, ())
        if captures.tasks:
            kernel.body = split_fields(kernel.body)
    else:  # It is built once, and each launch has a say in its facts.
        own = dict(zip(_facts_of(kernel), _facts_of(known.kernel), strict=False))
        facts = [(own[each], given) for each, given in facts if each in own]
    effects.emit(Launch(site.span, known.kernel if known else kernel, tuple(facts)), site.scope)
    return Handle(LibraryName("event"))


def _facts_of(kernel: Kernel) -> list[HostFact]:
    lengths = (length for _, length in kernel.local_lengths)
    return [*kernel.global_range, *kernel.local_range, *(each.given for each in kernel.parameters), *lengths]


def _name_span(argument: Node) -> Span:
    of = argument.part("type")
    return (of["name"] if of.kind in records.KINDS else of).span


def _unique(title: str, scope: Scope) -> str:
    """One with no name is called after the function that launches it."""
    host = scope.unit.host
    function = next(
        (name for (routine, _), name in reversed(host.calls.items()) if not routine.is_lambda), "main"
    )
    stem, taken = (
        _shortened(title) or f"{function}_kernel",
        {each.kernel.name for each in host.kernels.values()},
    )
    numbered = (f"{stem}{'#' * bool(title)}{at}" for at in count(2))
    return next(name for name in chain([stem], numbered) if name not in taken)


def _shortened(title: str) -> str:
    """A name too long for a line loses the template arguments that are templates themselves."""
    if len(title) <= _LONGEST_NAME:
        return title
    depths = accumulate((letter == "<") - (before == ">") for before, letter in pairwise(f" {title}"))
    outer = "".join(letter for letter, depth in zip(title, depths, strict=True) if depth < 2 or letter == "<")
    return re.sub(r"(?<=[< ])(?:[\w:]+<[\w:<]*(?:, (?=[\w:]+<))?)+", "...", outer)


def _callable(site: CallSite) -> tuple[Routine, Object | None]:
    given = site.entity(max(len(site) - 1, 0))
    if isinstance(given, Closure):
        return given.routine, None
    record = records.record_of(templates.type_of(given), site.scope)
    body = record.scope.member("operator()") if record else None
    routine = (
        next((each for each in body.routines if each.body), None) if isinstance(body, Overloads) else None
    )
    if record is None or routine is None:
        problem = given.problem if isinstance(given, Handle) else None
        if record and body:
            why = f"the `operator()` of `{record.name}` is defined in another file, so its kernel is left out"
            problem = LoweringProblem(site.spans[-1], why)
        name = given.of.name if isinstance(given, Handle) else None
        error = (
            Unreadable(*problem)
            if problem
            else Unreadable(site.spans[-1], "this kernel's definition was not found", name)
        )
        site.scope.unit.host.lost.append((site.span, error.problem))
        raise error
    return routine, given if isinstance(given, Object) else objects.unknown(record, site.span, site.scope)


def _launch_sizes(site: CallSite) -> tuple[_Sizes, _Sizes]:
    first, unknown = site.entity(0), (Opaque(ULONG, site.spans[0], "range"),)
    if isinstance(first, Handle) and first.of.name == "nd_range":
        ranges = [each.items[::-1] for each in first.of.arguments if isinstance(each, Pack)]
        if len(ranges) < 2:
            return (unknown * library_types.integer_at(first.of.arguments, 0, site.span, 1),) * 2
        whole, group = (tuple(each for each in sides if isinstance(each, Expression)) for sides in ranges)
        return whole, group
    try:
        sides = sycl_work_items.components(sycl_work_items.index(site, 0))
    except Unreadable:
        return unknown, ()
    return tuple(effects.kept(side, site.scope) for side in reversed(sides)), ()


def _group_sizes(site: CallSite) -> tuple[_Sizes, _Sizes]:
    """Those of `parallel_for_work_group`, which is given the number of groups."""
    counts = _launch_sizes(site)[0]
    own = (
        _launch_sizes(site.rest())[0] if len(site) > 2 else (Opaque(ULONG, site.span, "range"),) * len(counts)
    )
    return tuple(
        operators.binary("*", *sides, site.spans[0]) for sides in zip(counts, own, strict=False)
    ), own


def _kernel(routine: Routine, functor: Object | None, launch: str, site: CallSite) -> tuple[Kernel, Captures]:
    unit, node = site.scope.unit, routine.node
    is_task, by_group = launch == "single_task", launch == "parallel_for_work_group"
    sizes = ((), ()) if is_task else _group_sizes(site) if by_group else _launch_sizes(site)
    scope = routine.scope.child()
    if functor is not None:
        scope.names["this"] = functor
    attributes = directives.between(node.chunk, node.start + routine.is_lambda, node["body"].start, scope)
    unit.kernel_directives = attributes = (*attributes, *_properties(site))
    captures = Captures(restrict=find_directive(attributes, "kernel_args_restrict") is not None)
    captures.sub_group_size = groups.required_size(node, scope)
    item = Item("group" if by_group else "nd_item" if sizes[1] else "item", max(len(sizes[0]), 1))
    made = [each for each in site.arguments if isinstance(each, reductions.Reduction)]
    captures.position = next(unit.host.positions)

    def lower() -> Block:
        own = _bind_item(routine.parameters[0], item, scope) if routine.parameters and not is_task else item
        reducers = _bind_others(routine.parameters[not is_task :], made, scope)
        body = statements.function_body(routine, scope)
        if by_group:
            hierarchy.share(body, groups.group_of(own, node.span, scope).leads)
        if reducers:
            body = reductions.with_results(body, reducers, own, scope)
        declared = [Declare(accessor.declaration, each) for accessor, each in captures.locals.items()]
        body = Block(body.span, (*declared, *unit.frame.prelude, *body.statements), body.directives)
        return body if captures.tasks else split_fields(body)

    with unit.inside(Frame(Qualified(VOID), kernel=captures, evaluated=True)):
        manner = launch, item, captures.sub_group_size, *((each.name, each.arguments) for each in attributes)
        body = lower() if made else kept_kernels.body_of(routine, functor, manner, scope, lower)
    global_range, local_range = (tuple(fact(captures, side) for side in each) for each in sizes)
    kernel = Kernel(
        "",
        node.span,
        node.span,
        "single-task" if is_task else "ndrange",
        tuple(captures.parameters.values()),
        body,
        attributes,
        global_range,
        local_range,
        local_lengths=tuple(captures.local_lengths),
    )
    return kernel, captures


def _properties(site: CallSite) -> Iterator[Directive]:
    """Kernel properties that say what an attribute would."""
    for argument, span in zip(site.arguments[:-1], site.spans, strict=False):
        listed = argument.of.arguments if isinstance(argument, Handle) else ()
        for each in listed:
            if isinstance(each, LibraryName) and each.name in ("work_group_size", "max_work_group_size"):
                sides = [
                    library_types.integer_at(each.arguments, at, span) for at in range(len(each.arguments))
                ]
                yield Directive(
                    each.name if "max" in each.name else "reqd_work_group_size", tuple(sides[::-1]), span
                )


def _bind_item(parameter: Node, launched: Item, scope: Scope) -> Item:
    """`launched` is what the launch's arguments imply. The parameter's type has the last word."""
    try:
        found = overloads.formal(parameter, None, scope).declarator
    except Unreadable as error:
        scope.unit.report(error)
        return launched
    of, name = found.qualified.type, found.name
    if isinstance(of, Scalar | Vector):
        item = Item("item", of.lanes if isinstance(of, Vector) else 1)
        if name:
            what = variables.Declared(name.text, name.span, Qualified(of), parameter.span)
            given = convert(sycl_work_items.own_id(item, parameter.span), of)
            scope.names[name.text] = variables.define(what, given, scope)
        return item
    kind = of.name if isinstance(of, LibraryName) and of.name in ("item", "nd_item") else launched.kind
    stated = of.arguments[0] if isinstance(of, LibraryName) and of.arguments else None
    item = Item(
        kind, min(max(int(stated.value), 1), 3) if isinstance(stated, Constant) else launched.dimensions
    )
    if name:
        scope.names[name.text] = item
    return item


def _bind_others(
    parameters: list[Node], made: list[reductions.Reduction], scope: Scope
) -> list[reductions.Reducer]:
    """A reducer for each reduction, and then perhaps a `kernel_handler`."""
    reducers = []
    for position, parameter in enumerate(parameters):
        name = declarators.declared_name(parameter.get("declarator")) or parameter
        if position < len(made):
            reducers.append(reductions.reducer(made[position], name.text, name.span, scope))
            scope.names[name.text] = reducers[-1]
        elif "kernel_handler" in parameter.text:
            scope.names[name.text] = Handle(LibraryName("kernel_handler"))
    return reducers
