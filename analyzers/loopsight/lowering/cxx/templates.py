"""Templates of classes, aliases and variables, instantiated where they are named."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import TypeVar

from loopsight.errors import RefusedInput
from loopsight.ir.arithmetic import convert
from loopsight.ir.expressions import Compose, Constant, Expression
from loopsight.ir.types import Scalar
from loopsight.limits import MAX_TEMPLATE_DEPTH
from loopsight.lowering.core.entities import (
    IR_TYPES,
    Accessor,
    Buffer,
    Closure,
    Entity,
    Handle,
    Lazy,
    LibraryName,
    Object,
    Overloads,
    Pack,
    Record,
    Template,
    Unreadable,
    unwrapped,
)
from loopsight.lowering.core.scope import Frame, Scope
from loopsight.lowering.core.type_names import describe
from loopsight.lowering.cxx import (
    constraints,
    declarators,
    deduction,
    expressions,
    packs,
    records,
    variables,
)
from loopsight.source.positions import Span
from loopsight.syntax.tree import Node, per_node

_CLASS_WEIGHT = 4
"""A class counts as this many functions, since real designs have few and endless templates many."""
_LONGEST_NAME = 2000
_Result = TypeVar("_Result")


@dataclass(frozen=True, slots=True)
class TemplateParameter:
    name: str
    node: Node
    default: Node | None
    is_pack: bool
    is_value: bool


@per_node
def parameters_of(listed: Node | None) -> list[TemplateParameter]:
    parameters = []
    for position, node in enumerate(listed.children if listed else ()):
        if node.kind == "template_template_parameter_declaration":
            node = node.children[-1]
        if "type" in node.fields:
            name = declarators.declared_name(node.get("declarator"))
        else:
            name = node.get("name") or (None if node.fields else node.child("type_identifier"))
        default = node.get("default_type") or node.get("default_value")
        title, is_pack = name.text if name else str(position), "variadic" in node.kind
        parameters.append(TemplateParameter(title, node, default, is_pack, "type" in node.fields))
    return parameters


def positional(
    parameters: list[TemplateParameter], arguments: Sequence[Entity], span: Span
) -> dict[str, Entity]:
    bound: dict[str, Entity] = {}
    for position, parameter in enumerate(parameters[: len(arguments)]):
        if parameter.is_pack:
            return bound | {parameter.name: Pack(tuple(arguments[position:]))}
        bound[parameter.name] = arguments[position]
    if len(arguments) > len(parameters):
        raise Unreadable(span, "this template has too many arguments")
    return bound


def bound_scope(
    parameters: list[TemplateParameter], bound: dict[str, Entity], outer: Scope, span: Span
) -> Scope:
    """A scope in which every parameter has its argument or its default."""
    scope = outer.child()
    for parameter in parameters:
        argument = bound.get(parameter.name)
        if argument is None and parameter.is_pack:
            argument = Pack(())
        elif argument is None and parameter.default:
            argument = packs.template_argument(parameter.default, scope)
        if argument is None:
            raise Unreadable(span, f"the template argument `{parameter.name}` is not known")
        scope.names[parameter.name] = _checked(argument, parameter, scope, span)
    scope.arguments = _arguments_in(scope)
    return scope


def _checked(argument: Entity, parameter: TemplateParameter, scope: Scope, span: Span) -> Entity:
    if isinstance(argument, Pack):
        if not parameter.is_value and all(
            issubclass(kind, IR_TYPES) for kind in {*map(type, argument.items)}
        ):
            return argument
        return Pack(_mapped(lambda item: _checked(item, parameter, scope, span), argument.items))
    if parameter.is_value:
        argument = unwrapped(argument)
        if not isinstance(argument, Expression) and constraints.concept_named(parameter.node["type"], scope):
            return argument
    if isinstance(argument, IR_TYPES if parameter.is_value else Expression):
        raise Unreadable(span, f"the template argument `{parameter.name}` is of the wrong kind")
    if parameter.is_value and isinstance(argument, Constant):
        of = declarators.specifiers(parameter.node, scope).type
        if isinstance(of, Scalar) and (value := convert(argument.value, of)) is not None:
            return Constant(of, argument.span, value)
    return argument


def _mapped(function: Callable[[Entity], _Result], items: Sequence[Entity]) -> tuple[_Result, ...]:
    """A long pack is mostly one type many times over, and is passed down as many levels as it is long."""
    results: list[_Result] = []
    for _, run in groupby(items, id):
        same = list(run)
        results += [function(same[0])] * len(same)
    return tuple(results)


def identities(arguments: Sequence[Entity]) -> tuple[Hashable, ...]:
    return _mapped(identity, arguments)


def _arguments_in(scope: Scope) -> tuple[Entity, ...]:
    """The arguments that `bound_scope` gave, packs spread out."""
    arguments: tuple[Entity, ...] = ()
    for each in scope.names.values():
        arguments += each.items if isinstance(each, Pack) else (each,)
    return arguments


def arguments_around(scope: Scope | None) -> tuple[Entity, ...]:
    """Of all the templates around a scope, innermost first."""
    return (*scope.arguments, *arguments_around(scope.parent)) if scope else ()


def context(scope: Scope | None) -> tuple[Hashable, ...]:
    """Tells apart the instantiations of the templates around a scope."""
    return identities(arguments_around(scope))


def identity(argument: Entity) -> Hashable:
    """Equal for equal template arguments."""
    if isinstance(argument, Constant):
        return argument.value
    if isinstance(argument, IR_TYPES):
        return describe(argument), argument.size
    if isinstance(argument, Compose):
        return tuple((offset, identity(part)) for offset, part in argument.parts)
    if isinstance(argument, Closure):
        return argument.routine.node, context(argument.routine.scope)
    if isinstance(argument, Accessor):
        return spelling(argument), argument.space, argument.read_only
    if isinstance(argument, Buffer):
        return spelling(argument)
    if isinstance(argument, Overloads):
        return argument.routines[0], identities(argument.arguments)
    return argument


def spelt(name: str, arguments: Sequence[Entity]) -> str:
    text = f"{name}<{', '.join(_mapped(spelling, arguments))}>"
    if len(text) > _LONGEST_NAME + 8 * len(arguments):
        raise RefusedInput(f"the template arguments of `{name}` grow without bound")
    return text


def spelling(argument: Entity) -> str:
    if isinstance(argument, Constant):
        is_bool = isinstance(argument.type, Scalar) and argument.type.kind == "bool"
        return ("true" if argument.value else "false") if is_bool else str(argument.value)
    if isinstance(argument, IR_TYPES):
        return describe(argument)
    if isinstance(argument, LibraryName):
        return argument.spelt
    if isinstance(argument, Accessor | Buffer):
        return f"{type(argument).__name__.lower()}<{spelling(argument.element)}, {len(argument.extents)}>"
    return argument.name if isinstance(argument, Record | Template | Overloads | Closure) else "..."


def instantiate(template: Template, arguments: Sequence[Entity], span: Span) -> Entity:
    unit = template.scope.unit
    instance = template.instances.get(identities(arguments)) or _with_defaults(template, arguments, span)
    if unit.template_depth >= MAX_TEMPLATE_DEPTH:
        raise RefusedInput(f"templates are nested more than {MAX_TEMPLATE_DEPTH} deep at `{template.name}`")
    unit.template_depth += 1
    try:
        return unit.force(instance, template.name, span)
    finally:
        unit.template_depth -= 1


def _with_defaults(template: Template, arguments: Sequence[Entity], span: Span) -> Lazy:
    parameters = parameters_of(template.parameters)
    if template.defaults is not None:
        earlier = parameters_of(template.defaults)
        parameters = [
            replace(p, default=p.default or e.default) for p, e in zip(parameters, earlier, strict=False)
        ]
    scope = bound_scope(parameters, positional(parameters, arguments, span), template.scope, span)
    key = identities(scope.arguments)
    if key not in template.instances:
        template.scope.unit.count_instantiation(_CLASS_WEIGHT)
        template.instances[key] = Lazy(partial(_instance, template, key, scope.arguments, scope))
    return template.instances[key]


def _instance(template: Template, key: Hashable, arguments: tuple[Entity, ...], scope: Scope) -> Entity:
    node, scope = _specialised(template, arguments) or (template.node, scope)
    name = spelt(template.name, arguments)
    if node.kind == "alias_declaration":
        return scope.unit.library.alias(
            declarators.as_type(node["type"], scope), name, node["name"].span, template.scope
        )
    if node.kind == "concept_definition":
        return constraints.as_constant(node.children[-1], scope)
    if node.kind in ("declaration", "field_declaration"):
        return variables.at_file_scope(node, node["declarator"], scope)
    if (template.scope.prefix + name, node.span) in scope.unit.records:
        name += f"#{len(template.instances)}"  # Arguments that differ may be spelt alike, as lambdas are.
    record = Record(template.scope.prefix + name, node, scope.child(), template, arguments)
    template.instances[key].value = records.stub(record)
    return records.define(record)


def _specialised(template: Template, arguments: tuple[Entity, ...]) -> tuple[Node, Scope] | None:
    matches = []
    for listed, node, patterns, requires in template.specialisations:
        if any(each.child("type_qualifier") and not each.get("declarator") for each in patterns.children):
            continue  # Arguments lose `const` and `volatile`, so `const T` would match them all.
        parameters = parameters_of(listed)
        try:
            with template.scope.unit.collecting() as problems:
                bound = deduction.Deduction(parameters, {}, template.scope)
                bound.match_list(patterns.children, arguments)
                scope = bound_scope(parameters, bound.found, template.scope, node.span)
                written = packs.template_arguments(patterns, scope)
        except Unreadable:
            continue
        spare = len(arguments) - len(written)
        if (
            not problems
            and identities(written) == identities(arguments[: len(written)])
            and _defaulted(template, spare)
            and False not in (verdicts := constraints.of_declaration(listed, [requires], scope))
        ):
            generality = sum(1 + parameter.is_pack for parameter in parameters)
            matches.append(((generality, -len(verdicts), -len(list(patterns.descendants()))), node, scope))
    return min(matches, key=lambda match: match[0])[1:] if matches else None


def _defaulted(template: Template, spare: int) -> bool:
    defaults = [p for p in parameters_of(template.defaults or template.parameters) if p.default]
    return 0 <= spare <= len(defaults)


def type_of(entity: Entity) -> Entity:
    """A thing that exists only while lowering is mostly its own type."""
    if isinstance(entity, Expression):
        return entity.type
    if isinstance(entity, Object):
        return entity.record.type
    return entity.of if isinstance(entity, Handle) else entity


def declared_type(node: Node, scope: Scope) -> Entity:
    """`decltype`."""
    return type_of_operand(lambda: expressions.evaluate(node.first, scope), scope)


def type_of_operand(operand: Callable[[], Entity], scope: Scope) -> Entity:
    """It is not run, so nothing is captured or launched."""
    with scope.unit.inside(Frame(types_only=True)):
        return type_of(operand())
