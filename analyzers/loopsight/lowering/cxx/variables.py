"""Declarations of variables and channels."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from loopsight.ir.declarations import Channel, Directive, Variable, find_directive
from loopsight.ir.design import UNREAD
from loopsight.ir.expressions import Compose, Constant, Expression, Name, Opaque
from loopsight.ir.statements import Declare, Evaluate
from loopsight.ir.types import INT, VOID, Array, Container, Scalar, Type
from loopsight.lowering.core import operators
from loopsight.lowering.core.constants import folded
from loopsight.lowering.core.conversions import address_of, decayed, is_place
from loopsight.lowering.core.entities import (
    AUTO,
    IR_TYPES,
    AnyType,
    Braces,
    ChannelName,
    Closure,
    Declarator,
    Entity,
    Handle,
    Object,
    Pack,
    Qualified,
    Stored,
    Unreadable,
    unsupported,
)
from loopsight.lowering.core.scope import Scope
from loopsight.lowering.cxx import (
    call_site,
    declarators,
    directives,
    expressions,
    functions,
    names,
    objects,
    packs,
    records,
    templates,
)
from loopsight.source.positions import Span
from loopsight.syntax.parse import parse_fragment
from loopsight.syntax.tree import Node, Unparsed

if TYPE_CHECKING:
    from loopsight.lowering.cxx.call_site import CallSite
    from loopsight.lowering.cxx.overloads import ResolvedOverload


class Declared(NamedTuple):
    name: str
    span: Span
    qualified: Qualified
    declaration: Span
    directives: tuple[Directive, ...] = ()
    is_passed: bool = False
    """A parameter or a field, which is no constant even if it is `const` and given one."""


def directives_on(declaration: Node, inner: Node, scope: Scope) -> tuple[Directive, ...]:
    """Those before the first declarator, and those after this one."""
    chunk = declaration.chunk
    if not chunk.annotations:
        return ()
    siblings = declaration.every("declarator")
    following = [other.start for other in siblings if other.start > inner.start]
    end = following[0] - 1 if following else declaration.end - 1
    if value := inner.get("value"):
        end = value.start
    body = declaration["type"].get("body")
    shared = directives.between(chunk, body.end if body else declaration.start, siblings[0].start, scope)
    return shared + directives.between(chunk, inner.start + (inner is siblings[0]), end, scope)


def local(node: Node, scope: Scope) -> None:
    """The statements that it needs go to the frame's prelude."""
    base = declarators.specifiers(node, scope)
    for inner in node.every("declarator"):
        name = declarators.declared_name(inner)
        if name is not None and name.kind == "structured_binding_declarator":
            unpack(name, declarators.declarator(base, inner, scope), node.span, scope)
        elif name is not None and (meaning := declared(node, inner, base, scope)) is not None:
            scope.names[name.text] = meaning


def declared(node: Node, inner: Node, base: Qualified, scope: Scope) -> Entity | None:
    """What one declarator's name stands for; None for a function's."""
    found = declarators.declarator(base, inner, scope)
    is_member = node.kind == "field_declaration"
    initial = found.initial or (records.width_and_default(node, inner)[1] if is_member else node.get("value"))
    if found.function is not None:
        initial = _constructor_arguments(found.function, scope)
        if initial is None:
            return None
    if found.name is None:
        raise unsupported(node)
    qualified = found.qualified
    if scope.unit.dialect == "opencl":
        qualified = replace(qualified, type=declarators.storable(qualified.type, node["type"].span, scope))
    what = Declared(found.name.text, found.name.span, qualified, node.span, directives_on(node, inner, scope))
    frame = scope.unit.frame
    owned = frame.evaluated and not (frame.on_host or qualified.reference or "constexpr" in qualified.words)
    if found.lengths and isinstance(qualified.type, Container):
        return define(what, _variable_length(found.lengths, qualified.type), scope)
    if owned and objects.has_destructor(qualified.type, scope):
        frame.prelude.append(Evaluate(node.span, Opaque(VOID, node.span, "a destructor")))
    return define(what, _initial_or_opaque(initial, what, scope), scope)


def _variable_length(lengths: tuple[Expression, ...], of: Container) -> Expression:
    """An array whose lengths are known only at run time is treated as vectors within vectors."""
    inner = (
        (_variable_length(lengths[:-1], of.pointee),)
        if isinstance(of.pointee, Container) and lengths[:-1]
        else ()
    )
    return Opaque(of, lengths[-1].span, "vector", (lengths[-1], *inner))


def _constructor_arguments(declarator: Node, scope: Scope) -> Node | None:
    """The grammar takes `buffer b(data, n);` for the declaration of a function."""
    parameters = declarator["parameters"].children
    if scope.unit.dialect == "opencl" or not parameters or parameters[0].text == "void":
        return None
    call = parse_fragment(declarator.chunk, declarator.start, declarator.end)
    return call.get("arguments") if call else None


def is_null(initial: Node | None) -> bool:
    return initial is None or initial.text.strip("(){} ") in ("", "0", "nullptr", "NULL")


def _initial_or_opaque(initial: Node | None, what: Declared, scope: Scope) -> Entity | None:
    of = what.qualified.type
    if what.qualified.indirect and of is not AUTO and is_null(initial):
        return objects.null(of, what.span, scope)
    try:
        return initial_value(initial, of, scope) if initial else objects.by_default(of, what.span, scope)
    except Unreadable as error:
        if scope.unit.frame.on_host and not isinstance(of, IR_TYPES):
            raise
        scope.unit.report(error)
        if initial:
            scope.unit.library.unread(initial, scope)
        return Opaque(of if isinstance(of, IR_TYPES) else INT, initial.span if initial else what.span, UNREAD)


def initial_value(node: Node, of: AnyType, scope: Scope) -> Entity:
    """From `= value`, `{items}` or `(arguments)`."""
    if (
        node.kind == "argument_list"
        and len(node.children) == 1
        and not packs.is_expansion(node.first)
        and not isinstance(of, Container)
        and (of is AUTO or isinstance(of, IR_TYPES))
    ):
        node = node.first
    if node.kind == "argument_list":
        return objects.construct(of, call_site.CallSite.of(node.children, node.span, scope))
    given = expressions.evaluate(node, scope)
    if of is AUTO and isinstance(given, Braces) and len(node.children) == 1:
        return expressions.evaluate(node.first, scope)
    return objects.initialised(given, of, node.span, scope)


def define(what: Declared, given: Entity | None, scope: Scope) -> Entity:
    """Gives a name its storage. `given` already has the declared type."""
    unit, qualified = scope.unit, what.qualified
    if isinstance(given, Closure) and given.name == "lambda":
        given.name = what.name
    if isinstance(given, Object):
        given = objects.held(given, qualified, what.span, scope)
    if meaning := unit.library.variable(what, given, scope):
        return meaning
    if given is not None and not isinstance(given, Expression):
        return given
    reference = qualified.reference and given is not None and is_place(given)
    if given is not None and reference:
        given = address_of(given, given.span)
    elif given is not None and qualified.type is AUTO:
        given = decayed(given)
    if given is not None and (
        reference or not isinstance(qualified.type, IR_TYPES) or isinstance(qualified.type, Array)
    ):
        of = given.type
    else:
        of = declarators.storable(qualified.type, what.span, scope)
    if given is not None and "constexpr" in qualified.words and not reference:
        given = folded(given, unit) or given
        if isinstance(given, Constant):
            return given
    variable = Variable(
        what.name,
        of,
        what.span,
        qualified.space or "private",
        what.directives + unit.placement(qualified.type),
        qualified.volatile,
    )
    if given is not None and (qualified.const or reference) and not qualified.volatile:
        unit.constants[variable] = given
    is_table = "constexpr" in qualified.words and isinstance(given, Compose) and isinstance(of, Array)
    if unit.frame.on_host or is_table:  # One table serves every call of its function.
        variable.space, variable.initial = "constant", given
    elif "static" in qualified.words and not qualified.const and unit.frame.evaluated:
        variable.space, variable.initial = "global", given  # It outlives the call.
    else:
        unit.frame.prelude.append(Declare(what.declaration, variable, given))
    return Stored(variable, reference)


def temporary(of: Type, span: Span, scope: Scope) -> Expression:
    variable = Variable("temporary", of, span, is_temporary=True)
    scope.unit.frame.prelude.append(Declare(span, variable))
    return Name(of, span, variable)


def bind_arguments(choice: ResolvedOverload, site: CallSite, scope: Scope) -> None:
    """Makes local variables of a function's parameters, where its body is run in place."""
    bindings = []
    for formal in choice.formals:
        qualified, name = formal.declarator.qualified, formal.declarator.name or formal.node
        of = qualified.type
        if isinstance(of, IR_TYPES):
            of = declarators.parameter_type(qualified, name.span, scope)
        try:
            given = formal.argument and objects.initialised(formal.argument, of, site.span, scope)
        except Unreadable:
            if not scope.unit.frame.on_host:
                raise
            given = None
        what = Declared(name.text, name.span, replace(qualified, type=of), formal.node.span, is_passed=True)
        bindings.append((name.text, define(what, given, scope), formal.is_pack))
    deduced = (each.argument for each in choice.formals if each.declarator.qualified.type is AUTO)
    scope.arguments = tuple(templates.type_of(each) for each in deduced if each)
    functions.bind_parameters(choice.routine, bindings, scope)


def unpack(listed: Node, found: Declarator, span: Span, scope: Scope) -> None:
    if found.initial is None:
        raise unsupported(listed)
    what = Declared(listed.text, listed.span, found.qualified, span)
    bind(listed, what, initial_value(found.initial, AUTO, scope), scope)


def bind(name: Node, what: Declared, given: Entity, scope: Scope) -> None:
    """`name` is one name, or those of a structured binding."""
    meaning = define(what, given, scope)
    if name.kind != "structured_binding_declarator":
        scope.names[name.text] = meaning
        return
    whole = names.used(meaning, what.name, what.span, scope)
    for position, each in enumerate(name.children):
        if isinstance(whole, Handle):
            scope.names[each.text] = Handle(whole.of, whole.problem, (each.text, each.span))
        elif isinstance(whole, Object | Pack):
            parts = list(whole.fields.values() if isinstance(whole, Object) else whole.items)
            scope.names[each.text] = parts[min(position, len(parts) - 1)]
        else:
            part = operators.element(expressions.as_value(whole, name.span, scope), position, each.span)
            scope.names[each.text] = define(what._replace(name=each.text, span=each.span), part, scope)


def at_file_scope(node: Node, inner: Node, scope: Scope) -> Entity:
    base = declarators.specifiers(node, scope.child())
    if "channel" in base.words:
        found = declarators.declarator(base, inner, scope)
        return ChannelName(channel(found, directives_on(node, inner, scope), scope))
    meaning = declared(node, inner, base, scope)
    if meaning is None:
        raise unsupported(node)
    statements = scope.unit.frame.prelude
    if isinstance(meaning, Stored) and statements and isinstance(last := statements[-1], Declare):
        variable = meaning.variable
        if variable in scope.unit.constants and isinstance(variable.type, Scalar) and last.initial:
            meaning = folded(last.initial, scope.unit) or meaning
        variable.initial = last.initial
        if variable.space == "private":
            variable.space = "constant" if base.const else "global"
    return meaning


def channel(found: Declarator, attributes: tuple[Directive, ...], scope: Scope) -> Channel:
    if found.name is None:
        raise Unparsed
    element, dimensions = declarators.storable(found.qualified.type, found.name.span, scope), []
    while isinstance(element, Array):
        dimensions.append(element.length or 1)
        element = element.element
    depth = find_directive(attributes, "depth")
    made = Channel(found.name.text, element, found.name.span, tuple(dimensions))
    made.external = find_directive(attributes, "io") is not None
    if depth and depth.argument_spans:
        made.depth, made.depth_span = max(depth.number or 0, 0), depth.argument_spans[0]
    return scope.unit.channels.setdefault(made.name, made)
