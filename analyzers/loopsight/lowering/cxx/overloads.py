"""Chooses among functions of one name, deducing template arguments on the way."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from loopsight.ir.expressions import Constant, Expression
from loopsight.ir.types import Array, Pointer, Scalar, Struct, Vector
from loopsight.lowering.core.entities import (
    AUTO,
    IR_TYPES,
    AnyType,
    Braces,
    Declarator,
    Entity,
    LibraryName,
    Object,
    Overloads,
    Qualified,
    Record,
    Routine,
    Text,
    Unreadable,
)
from loopsight.lowering.core.scope import Scope
from loopsight.lowering.cxx import (
    constraints,
    declarators,
    deduction,
    expressions,
    names,
    packs,
    records,
    templates,
)
from loopsight.syntax.tree import Node

if TYPE_CHECKING:
    from loopsight.lowering.cxx.call_site import CallSite

_EXACT, _PROMOTION, _CONVERSION, _USER_DEFINED, _DOUBTFUL = 0, 1, 2, 5, 50


@dataclass(frozen=True, slots=True)
class Formal:
    """A parameter and its argument. A pack gives one for each argument."""

    node: Node
    declarator: Declarator
    argument: Entity | None

    @property
    def is_pack(self) -> bool:
        return self.node.kind == "variadic_parameter_declaration"


@dataclass(frozen=True, slots=True)
class ResolvedOverload:
    name: str
    routine: Routine
    scope: Scope
    """Holds the template arguments."""
    formals: list[Formal]
    result: Qualified


def choose(overloads: Overloads, site: CallSite) -> ResolvedOverload:
    unit = site.scope.unit
    ranked, failure = [], None
    for routine in overloads.routines:
        try:
            with unit.collecting() as problems:
                choice = _candidate(overloads, routine, site)
        except Unreadable as error:
            failure = failure or error
            continue
        ranked.append((_rank(choice, site) if len(overloads.routines) > 1 else (), choice, problems))
    if not ranked:
        raise failure or Unreadable(site.span, f"no `{overloads.name}` takes these arguments")
    _, choice, problems = min(ranked, key=lambda entry: entry[0])
    unit.problems += problems
    return choice


def _candidate(overloads: Overloads, routine: Routine, site: CallSite) -> ResolvedOverload:
    nodes = routine.parameters
    variadic = bool(nodes) and nodes[-1].kind == "variadic_parameter_declaration"
    defaults = [
        _default(overloads, routine, position) for position in range(len(site), len(nodes) - variadic)
    ]
    if (len(site) > len(nodes) and not variadic and not routine.has_ellipsis) or None in defaults:
        raise Unreadable(site.span, f"`{overloads.name}` takes {len(nodes)} arguments")
    scope = _template_scope(overloads, routine, site)
    arguments = [*site.arguments, *(expressions.evaluate(node, scope) for node in defaults if node)]
    formals = [
        formal(node, argument, scope)
        for node, argument in zip(nodes[: len(nodes) - variadic], arguments, strict=False)
    ]
    if variadic:
        rest = arguments[len(nodes) - 1 :]
        name = declarators.declared_name(nodes[-1].get("declarator"))
        deduced = Declarator(name, Qualified(AUTO, reference="&" in nodes[-1].text))
        formals += [Formal(nodes[-1], deduced, argument) for argument in rest]
    return ResolvedOverload(overloads.name, routine, scope, formals, result_of(routine, scope))


def formal(node: Node, argument: Entity | None, scope: Scope) -> Formal:
    return Formal(node, declarators.whole(node, scope), argument)


def result_of(routine: Routine, scope: Scope) -> Qualified:
    trailing = routine.declarator and routine.declarator.child("trailing_return_type")
    if trailing and not (routine.body and "decltype" in trailing.text):
        node, scope = trailing.first, scope.child()
        if "decltype" in trailing.text:
            constraints.declare_parameters(routine.parameters, scope)
    elif routine.declarator and routine.declarator.kind == "operator_cast":
        return declarators.specifiers(routine.declarator, scope)
    elif "type" in routine.node.fields:
        node = routine.node
    else:
        return Qualified(AUTO)
    return declarators.whole(node, scope).qualified


def _default(overloads: Overloads, routine: Routine, position: int) -> Node | None:
    """A definition takes its defaults from its prototype."""
    prototypes = [
        r for r in overloads.routines if not r.body and len(r.parameters) == len(routine.parameters)
    ]
    return next(
        filter(None, (r.parameters[position].get("default_value") for r in (routine, *prototypes))), None
    )


def _template_scope(overloads: Overloads, routine: Routine, site: CallSite) -> Scope:
    parameters = templates.parameters_of(routine.template)
    if not parameters:
        _check_specialisation(overloads, routine, site)
        return routine.scope.child()
    deducing = deduction.Deduction(
        parameters, templates.positional(parameters, overloads.arguments, site.span), routine.scope
    )
    actuals = [templates.type_of(argument) for argument in site.arguments]
    is_stated = len(deducing.found) == len(parameters)
    for position, node in enumerate(() if is_stated else routine.parameters):
        if node.kind == "variadic_parameter_declaration":
            deducing.match_pack(node, actuals[position:])
        elif position < len(actuals) and not isinstance(actuals[position], Braces):
            deducing.match_declaration(node, actuals[position], decays=True)
    return templates.bound_scope(parameters, deducing.found, routine.scope, site.span)


def _check_specialisation(overloads: Overloads, routine: Routine, site: CallSite) -> None:
    if not overloads.arguments:
        return
    name = declarators.declared_name(routine.declarator)
    listed = names.split_template_id(names.last_component(name))[1] if name else None
    own = packs.template_arguments(listed, routine.scope) if listed else ()
    if templates.identities(own[: len(overloads.arguments)]) != templates.identities(overloads.arguments):
        raise Unreadable(site.span, f"no `{overloads.name}` has these template arguments")


def _rank(choice: ResolvedOverload, site: CallSite) -> tuple[int, ...]:
    routine = choice.routine
    distance = sum(
        _distance(each.argument, each.declarator.qualified.type, site.scope)
        for each in choice.formals[: len(site)]
    )
    generic = {parameter.name for parameter in templates.parameters_of(routine.template)}
    bare = sum(node["type"].text in generic and "*" not in node.text for node in routine.parameters)
    is_const = routine.declarator is not None and routine.declarator.child("type_qualifier") is not None
    variadic = any(node.kind == "variadic_parameter_declaration" for node in routine.parameters)
    distance += 2 * _DOUBTFUL * max(len(site) - len(choice.formals), 0)
    verdicts = _constraints(choice)
    return (
        False in verdicts,
        distance,
        routine.body is None,
        bool(generic),
        bare,
        -len(verdicts),
        len(generic & {word.text for node in routine.parameters for word in node.descendants()}),
        is_const,
        variadic,
    )


def _constraints(choice: ResolvedOverload) -> list[constraints.Verdict]:
    """One that fails puts a function last, rather than out: the failure may be loopsight's."""
    routine, scope = choice.routine, choice.scope.child()
    head = routine.declarator or routine.node
    verdicts = []
    for each in choice.formals:
        of, name = each.declarator.qualified.type, each.declarator.name
        if each.argument and (concept := each.node["type"].get("constraint")):
            verdicts.append(constraints.satisfies(templates.type_of(each.argument), concept, scope))
        if each.argument and name:
            scope.names[name.text] = each.argument if of is AUTO else constraints.stand_in(of, name.span)
    trailing = head.child("trailing_return_type")
    if trailing and "decltype" in trailing.text and routine.template:
        formed = constraints.is_well_formed(lambda: declarators.whole(trailing.first, scope), scope)
        verdicts += [False] * (formed is False)
    clauses = routine.requires, head.child("requires_clause")
    return verdicts + constraints.of_declaration(routine.template, clauses, scope)


def _distance(argument: Entity | None, wanted: AnyType, scope: Scope) -> int:
    """How far an argument is from a parameter's type."""
    if argument is None or wanted is AUTO:
        return _EXACT
    actual = templates.type_of(argument)
    if templates.identity(actual) == templates.identity(wanted):
        return _EXACT
    if isinstance(argument, Braces | Text):
        return _USER_DEFINED
    if isinstance(actual, Pointer | Array) and isinstance(wanted, Pointer | Array):
        inner = [of.pointee if isinstance(of, Pointer) else of.element for of in (actual, wanted)]
        alike = scope.unit.library.decomposed(actual)[0] == scope.unit.library.decomposed(wanted)[0]
        return (_EXACT if inner[0] == inner[1] else _USER_DEFINED) if alike else _DOUBTFUL
    if isinstance(wanted, Pointer) and isinstance(argument, Constant) and not argument.value:
        return _USER_DEFINED  # A null pointer.
    if isinstance(actual, Scalar) and isinstance(wanted, Scalar):
        widens = (actual.kind == "float") == (wanted.kind == "float") and actual.bits < wanted.bits
        return _PROMOTION if widens and wanted.kind != "uint" else _CONVERSION
    if isinstance(wanted, LibraryName) and not isinstance(argument, Expression | Object):
        return _EXACT if scope.unit.library.decomposed(actual)[0] == wanted.name else _USER_DEFINED
    if isinstance(wanted, Struct | Record) and (record := records.record_of(wanted, scope)):
        if (own := records.record_of(actual, scope)) and record in own.bases:
            return _CONVERSION
        return _USER_DEFINED if record.constructors else _DOUBTFUL
    converts = isinstance(wanted, Scalar) and not isinstance(actual, IR_TYPES)
    splats = isinstance(actual, Scalar) and isinstance(wanted, Vector)
    return _USER_DEFINED if converts or splats else _DOUBTFUL
