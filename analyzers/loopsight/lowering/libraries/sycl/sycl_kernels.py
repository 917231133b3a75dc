"""`single_task` and `parallel_for`: lowers the lambda or functor that they are given."""

from collections.abc import Iterator
from itertools import count

from loopsight.ir.declarations import Directive, find_directive
from loopsight.ir.design import HostFact, Kernel, KernelKind, Launch
from loopsight.ir.expressions import Constant, Expression, Opaque
from loopsight.ir.statements import Block, Declare
from loopsight.ir.types import ULONG, VOID, Scalar, Vector
from loopsight.lowering.core.conversions import convert
from loopsight.lowering.core.entities import (
    Closure,
    Entity,
    Handle,
    Item,
    LibraryName,
    Lowered,
    Object,
    Overloads,
    Pack,
    Qualified,
    Routine,
    Unreadable,
)
from loopsight.lowering.core.scope import Captures, Frame, Scope
from loopsight.lowering.cxx import directives, objects, overloads, records, statements, templates, variables
from loopsight.lowering.cxx.call_site import CallSite
from loopsight.lowering.hosts import effects
from loopsight.lowering.hosts.captures import fact
from loopsight.lowering.libraries import library_types
from loopsight.lowering.libraries.sycl import sycl_work_items
from loopsight.source.positions import Span
from loopsight.syntax.tree import Node

LAUNCHES = ("single_task", "parallel_for")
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
    sizes = _launch_sizes(site) if called.name == "parallel_for" else None
    arguments = [given for _, given in unit.host.calls if given]
    key = routine.node, title or tuple(arguments)
    with unit.collecting() as problems:
        kernel, facts = _kernel(routine, functor, sizes, site)
    unit.host.launched.append(name.span)
    known = unit.host.kernels.get(key)
    if known is None:
        kernel.name, kernel.name_span, kernel.complete = (
            title or _invented_name(site.scope),
            name_span,
            not problems,
        )
        unit.host.kernels[key] = Lowered(kernel, tuple(problems))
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


def _invented_name(scope: Scope) -> str:
    """After the function that launches it."""
    unit = scope.unit
    function = next(
        (name for (routine, _), name in reversed(unit.host.calls.items()) if not routine.is_lambda), "main"
    )
    taken = {each.kernel.name for each in unit.host.kernels.values()}
    return next(name for at in count(1) if (name := f"{function}_kernel{at if at > 1 else ''}") not in taken)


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


def _kernel(
    routine: Routine, functor: Object | None, sizes: tuple[_Sizes, _Sizes] | None, site: CallSite
) -> tuple[Kernel, list[tuple[HostFact, Expression]]]:
    unit, node = site.scope.unit, routine.node
    scope = routine.scope.child()
    if functor is not None:
        scope.names["this"] = functor
    attributes = directives.between(node.chunk, node.start + routine.is_lambda, node["body"].start, scope)
    attributes += tuple(_properties(site))
    captures = Captures(restrict=find_directive(attributes, "kernel_args_restrict") is not None)
    with unit.inside(Frame(Qualified(VOID), kernel=captures, evaluated=True)) as frame:
        for parameter in routine.parameters[:1] if sizes else ():
            _bind_item(parameter, sizes or ((), ()), scope)
        body = statements.function_body(routine, scope)
    declared = [Declare(accessor.declaration, variable) for accessor, variable in captures.locals.items()]
    body = Block(body.span, (*declared, *frame.prelude, *body.statements), body.directives)
    kind: KernelKind = "ndrange" if sizes else "single-task"
    global_range, local_range = (tuple(fact(captures, side) for side in each) for each in sizes or ((), ()))
    kernel = Kernel(
        "",
        node.span,
        node.span,
        kind,
        tuple(captures.parameters.values()),
        body,
        attributes,
        global_range,
        local_range,
        starts_tasks=captures.starts_tasks,
        local_lengths=tuple(captures.local_lengths),
    )
    return kernel, captures.facts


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


def _bind_item(parameter: Node, sizes: tuple[_Sizes, _Sizes], scope: Scope) -> None:
    try:
        found = overloads.formal(parameter, None, scope).declarator
    except Unreadable as error:
        scope.unit.report(error)
        return
    of, name = found.qualified.type, found.name
    if name is None:
        return
    if isinstance(of, Scalar | Vector):
        given = sycl_work_items.whole("global_id", of.lanes if isinstance(of, Vector) else 1, parameter.span)
        what = variables.Declared(name.text, name.span, Qualified(of), parameter.span)
        scope.names[name.text] = variables.define(what, convert(given, of), scope)
        return
    kind = (
        of.name
        if isinstance(of, LibraryName) and of.name in ("item", "nd_item")
        else "nd_item"
        if sizes[1]
        else "item"
    )
    stated = of.arguments[0] if isinstance(of, LibraryName) and of.arguments else None
    dimensions = int(stated.value) if isinstance(stated, Constant) else len(sizes[0])
    scope.names[name.text] = Item(kind, min(max(dimensions, 1), 3))
