"""Lowers a function's body, once for each set of things known about its arguments."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from loopsight.errors import RefusedInput
from loopsight.ir.declarations import Variable
from loopsight.ir.expressions import Call, Convert, Dereference, Expression, Opaque
from loopsight.ir.statements import Block, Evaluate, Function
from loopsight.ir.types import VOID, Array, Container, Pointer, Scalar, Struct, Type
from loopsight.limits import MAX_CALL_DEPTH, MAX_TEMPLATE_DEPTH
from loopsight.lowering.core.constants import folded
from loopsight.lowering.core.conversions import address_of, decayed, is_place
from loopsight.lowering.core.entities import (
    AUTO,
    IR_TYPES,
    Accessor,
    AnyType,
    Buffer,
    ChannelName,
    Closure,
    Entity,
    Handle,
    LibraryName,
    Object,
    Overloads,
    Pack,
    Qualified,
    Routine,
    Stored,
    Unreadable,
)
from loopsight.lowering.core.scope import Frame, Instance, Scope
from loopsight.lowering.core.type_names import describe
from loopsight.lowering.cxx import call_site, declarators, objects, statements, templates
from loopsight.source.positions import Span

if TYPE_CHECKING:
    from loopsight.lowering.cxx.call_site import CallSite
    from loopsight.lowering.cxx.overloads import Formal, ResolvedOverload

Body = Callable[[Scope], Block]


class Passed(NamedTuple):
    """An argument as the callee gets it: a value, an address, or a thing known only while lowering."""

    name: str
    span: Span
    argument: Entity
    type: Type | None = None
    by_reference: bool = False
    in_pack: bool = False

    @property
    def key(self) -> Hashable:
        if isinstance(self.argument, Handle):
            return Handle, self.argument.of.name  # Or a function that passes itself a string would never end.
        if isinstance(self.argument, Object):
            return tuple(self.argument.fields.values()), self.argument.record
        if self.type is None:
            is_one_of_many = isinstance(self.argument, Closure | Accessor | Buffer)
            return self.argument if is_one_of_many else templates.identity(self.argument)
        return self.type, describe(self.type), self.by_reference


def call(
    choice: ResolvedOverload, receiver: Entity | None, site: CallSite, body: Body | None = None
) -> Entity:
    """`body` stands in for the function's own, as a constructor needs."""
    scope, routine = site.scope, choice.routine
    spans = site.spans + [site.span] * (len(choice.formals) - len(site))
    passed = [_passed(formal, span, scope) for formal, span in zip(choice.formals, spans, strict=False)]
    if receiver is not None:
        passed.insert(0, _referred("this", routine.node.span, receiver, site.span))
    values = tuple(each.argument for each in passed if each.type and isinstance(each.argument, Expression))
    constexpr = "constexpr" in declarators.words_of(routine.node)
    is_typed = scope.unit.frame.types_only and choice.result.type is not AUTO and not constexpr
    if is_typed or routine.body is None or (scope.unit.dialect == "cpp" and routine.is_virtual):
        return _without_source(choice, values, site)
    instance = _instance(choice, passed, body)
    unit, function = scope.unit, instance.function
    if instance.finished:
        unit.problems += instance.problems
    else:
        instance.recursive = True
    result: Expression = Call(function.result, site.span, function, values)
    if instance.finished and (constexpr or instance.recursive) and isinstance(result.type, Scalar):
        result = folded(result, unit) or result
    if instance.recursive and isinstance(result, Call):
        if not unit.frame.constexpr:
            return _recursion(choice, result, site)
        unit.frame.recursive = True
    if instance.returned is not None:
        unit.frame.prelude.append(Evaluate(site.span, result))
        return instance.returned
    if instance.result.reference and isinstance(result.type, Pointer):
        return Dereference(result.type.pointee, site.span, result)
    return result


def lower_uncalled(choice: ResolvedOverload) -> None:
    """Lowers a function for whatever arguments its parameters allow."""
    routine, scope = choice.routine, choice.scope
    span = routine.node.span

    def unknown(of: AnyType) -> Entity:
        if not isinstance(of, IR_TYPES):
            return objects.by_default(of, span, scope) or of
        return Dereference(of, span, Opaque(Pointer(of), span, routine.name))

    formals = [
        replace(formal, argument=unknown(formal.declarator.qualified.type)) for formal in choice.formals
    ]
    receiver = unknown(routine.owner.type) if routine.owner else None
    call(replace(choice, formals=formals), receiver, call_site.CallSite([], [], span, scope))


def _without_source(choice: ResolvedOverload, values: tuple[Expression, ...], site: CallSite) -> Entity:
    why = f"`{choice.name}` has no source here, so its cost is unknown; it may come from a library"
    if site.scope.unit.frame.evaluated:
        site.scope.unit.report(Unreadable((choice.routine.declarator or choice.routine.node).span, why))
    of = choice.result.type
    return Opaque(of, site.span, choice.name, values) if isinstance(of, IR_TYPES) else of


def _recursion(choice: ResolvedOverload, result: Call, site: CallSite) -> Expression:
    unit, why = site.scope.unit, f"`{choice.name}` calls itself, which a kernel cannot do"
    is_error = unit.frame.kernel is not None and _is_only_candidate(choice, site)
    unit.report(Unreadable((choice.routine.declarator or choice.routine.node).span, why, is_error=is_error))
    return Opaque(result.type, result.span, choice.name, result.arguments)


def _is_only_candidate(choice: ResolvedOverload, site: CallSite) -> bool:
    """Overloads are ranked roughly, and those of libraries not at all, so another may have been meant."""
    known, unit = choice.routine.scope.find(choice.name), site.scope.unit
    if not isinstance(known, Overloads) or sum(each.body is not None for each in known.routines) != 1:
        return False
    if len({len(each.parameters) for each in known.routines}) > 1 or len(known.routines) > 2:
        return False
    if choice.routine.is_generic and "if constexpr" in choice.routine.node.text:
        return False
    if not all(isinstance(given, Expression) and not isinstance(given, Opaque) for given in site.arguments):
        return False
    try:
        with unit.collecting(), unit.inside(Frame()):
            return unit.library.function(LibraryName(choice.name), site) is None
    except Unreadable:
        return False


def _referred(name: str, span: Span, argument: Entity, at: Span) -> Passed:
    if not isinstance(argument, Expression):
        return Passed(name, span, argument)
    if not is_place(argument):
        return Passed(name, span, argument, argument.type)
    address = address_of(argument, at)
    return Passed(name, span, address, address.type, by_reference=True)


def _passed(formal: Formal, at: Span, scope: Scope) -> Passed:
    qualified, named = formal.declarator.qualified, formal.declarator.name
    name, span = (named.text, named.span) if named else ("", formal.node.span)
    of, argument = qualified.type, formal.argument
    assert argument is not None
    if isinstance(argument, ChannelName) or (formal.declarator.function and isinstance(argument, Overloads)):
        return Passed(name, span, argument)
    if isinstance(of, IR_TYPES) or scope.unit.dialect == "opencl":
        of = declarators.parameter_type(qualified, formal.node.span, scope)
    if not (qualified.reference and isinstance(argument, Object)):
        argument = objects.initialised(argument, of, at, scope)
    if not isinstance(argument, Expression):
        return Passed(name, span, argument, in_pack=formal.is_pack)
    small = isinstance(argument.type, Container) or (
        qualified.const and not isinstance(argument.type, Struct | Array)
    )
    if qualified.reference and not small:
        return _referred(name, span, argument, at)._replace(in_pack=formal.is_pack)
    argument = decayed(argument)
    if qualified.reference and isinstance(argument.type, Container):  # No place, so it is not copied.
        argument = Convert(argument.type, argument.span, argument, implicit=True)
    return Passed(
        name, span, argument, of if isinstance(of, IR_TYPES) else argument.type, in_pack=formal.is_pack
    )


def bind_parameters(routine: Routine, bindings: list[tuple[str, Entity, bool]], scope: Scope) -> None:
    """Each binding is a name, its meaning, and whether it belongs to the parameter pack."""
    scope.names.update((name, meaning) for name, meaning, in_pack in bindings if not in_pack)
    for node in routine.parameters:
        name = declarators.declared_name(node.get("declarator"))
        if name and node.kind == "variadic_parameter_declaration":
            scope.names[name.text] = Pack(tuple(meaning for _, meaning, in_pack in bindings if in_pack))


def _instance(choice: ResolvedOverload, passed: list[Passed], body: Body | None) -> Instance:
    unit, routine = choice.scope.unit, choice.routine
    arguments = choice.scope.arguments
    key = routine, (unit.frame.kernel, templates.identities(arguments), *(each.key for each in passed))
    if known := unit.instances.get(key):
        return known
    if unit.frame.kernel:
        unit.frame.kernel.called.add(routine.node)
    pool, counted = unit.pool, unit.instantiations
    lasting = pool and not body and pool.key(routine, choice.scope, [each.type for each in passed])
    if pool and (known := pool.find(lasting)):
        unit.instances[key] = known
        return known
    if len(unit.calling) >= MAX_TEMPLATE_DEPTH:
        raise RefusedInput(f"templates are nested more than {MAX_TEMPLATE_DEPTH} deep at `{choice.name}`")
    if len(unit.calling) >= MAX_CALL_DEPTH and len(set(unit.calling)) >= MAX_CALL_DEPTH:
        raise RefusedInput(f"calls are nested more than {MAX_CALL_DEPTH} deep at `{choice.name}`")
    unit.count_instantiation()
    scope, parameters = choice.scope.child(), []
    bindings: list[tuple[str, Entity, bool]] = []
    for each in passed:
        meaning = each.argument
        if each.type is not None:
            parameters.append(Variable(each.name, each.type, each.span))
            meaning = Stored(parameters[-1], each.by_reference)
        bindings.append((each.name, meaning, each.in_pack))
    bind_parameters(routine, bindings, scope)
    span = routine.node.span
    function = Function(choice.name, span, tuple(parameters), VOID, Block(span, ()))
    instance = unit.instances[key] = Instance(function, choice.result)
    frame = Frame(choice.result, kernel=unit.frame.kernel, evaluated=True)
    frame.constexpr = "constexpr" in declarators.words_of(routine.node)
    unit.calling.append(routine.node)
    try:
        with unit.collecting() as problems, unit.inside(frame):
            function.result = _result_type(choice.result, scope)
            function.body = body(scope) if body else statements.function_body(routine, scope)
    except Unreadable:
        del unit.instances[key]
        raise
    finally:
        unit.calling.pop()
    function.result = _result_type(frame.result, scope)
    instance.result, instance.returned, instance.finished = frame.result, frame.returned, True
    instance.problems = list(dict.fromkeys(problems))
    instance.recursive |= frame.recursive
    if isinstance(frame.returned, Object):
        del unit.instances[key]  # Its fields are this instance's variables, which two results must not share.
    elif pool:
        pool.add(lasting, instance, routine, unit.instantiations - counted)
    return instance


def _result_type(result: Qualified, scope: Scope) -> Type:
    if result.type is AUTO or not isinstance(result.type, IR_TYPES):
        return VOID
    return Pointer(result.type) if result.reference else result.type


def returned(given: Entity, span: Span, scope: Scope) -> Expression | None:
    """The value of a `return`, which may also settle the function's type."""
    frame = scope.unit.frame
    of = frame.result.type
    if scope.unit.dialect == "opencl":
        of = declarators.storable(of, span, scope)
    value = objects.initialised(given, of, span, scope)
    if not isinstance(value, Expression):
        frame.returned = value
        return None
    if frame.result.reference and is_place(value):
        frame.result = Qualified(value.type, reference=True)
        return address_of(value, span)
    value = value if isinstance(value.type, Scalar) else decayed(value)
    frame.result = Qualified(value.type)
    return value
