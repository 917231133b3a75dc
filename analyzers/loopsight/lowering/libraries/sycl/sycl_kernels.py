"""`single_task` and `parallel_for`: lowers the lambda or functor that they are given."""

from collections.abc import Iterator
from itertools import count

from loopsight.ir.declarations import Directive, find_directive
from loopsight.ir.design import Kernel, KernelKind
from loopsight.ir.expressions import Constant, Expression
from loopsight.ir.statements import Block, Declare
from loopsight.ir.types import VOID, Scalar, Vector
from loopsight.lowering.core.constants import fold_integer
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
    Qualified,
    Routine,
    Unreadable,
)
from loopsight.lowering.core.scope import Captures, Frame, Scope
from loopsight.lowering.cxx import directives, objects, overloads, records, statements, templates, variables
from loopsight.lowering.cxx.call_site import CallSite
from loopsight.lowering.libraries import library_types
from loopsight.lowering.libraries.sycl import sycl_work_items
from loopsight.source.positions import Span
from loopsight.syntax.tree import Node

LAUNCHES = ("single_task", "parallel_for")
_Sizes = tuple[int | None, ...]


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
    unit.host.launched.append(name.span)
    arguments = [given for _, given in unit.host.calls if given]
    key = routine.node, title or tuple(arguments)
    with unit.collecting() as problems:
        kernel = _kernel(routine, functor, sizes, site)
    known = unit.host.kernels.get(key)
    if known is None:
        kernel.name, kernel.name_span, kernel.complete = (
            title or _invented_name(site.scope),
            name_span,
            not problems,
        )
        unit.host.kernels[key] = Lowered(kernel, tuple(problems))
    else:
        _keep_what_agrees(known.kernel, kernel)
    return Handle(LibraryName("event"))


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


def _keep_what_agrees(kernel: Kernel, again: Kernel) -> None:
    """A kernel that is launched twice is built once, and a value is known only if both launches share it."""
    for mine, other in zip(kernel.parameters, again.parameters, strict=False):
        mine.value = mine.value if mine.value == other.value else None
        mine.elements = mine.elements if mine.elements == other.elements else None
    kernel.global_size = tuple(
        a if a == b else None for a, b in zip(kernel.global_size, again.global_size, strict=False)
    )
    kernel.local_size = tuple(
        a if a == b else None for a, b in zip(kernel.local_size, again.local_size, strict=False)
    )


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
    def sides(value: Entity) -> _Sizes:
        parts = sycl_work_items.components(value) if isinstance(value, Expression) else []
        return tuple(fold_integer(part, site.scope.unit) for part in reversed(parts))

    first = site.entity(0)
    if isinstance(first, Handle) and first.of.name == "nd_range":
        ranges = [each for each in first.of.arguments if isinstance(each, Expression)]
        unknown = (
            (None,) * library_types.integer_at(first.of.arguments, 0, site.span, 1) if len(ranges) < 2 else ()
        )
        return (unknown, unknown) if unknown else (sides(ranges[0]), sides(ranges[1]))
    try:
        return sides(sycl_work_items.index(site, 0)), ()
    except Unreadable:
        return (None,), ()


def _kernel(
    routine: Routine, functor: Object | None, sizes: tuple[_Sizes, _Sizes] | None, site: CallSite
) -> Kernel:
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
    global_size, local_size = sizes or ((), ())
    return Kernel(
        "",
        node.span,
        node.span,
        kind,
        tuple(captures.parameters.values()),
        body,
        attributes,
        global_size,
        local_size,
        starts_tasks=captures.starts_tasks,
    )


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
