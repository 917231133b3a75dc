"""Concepts and `requires`. The code is taken to compile, so they only choose among alternatives.

Each answer is True, False, or None where it rests on something that is not read.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable

from loopsight.ir.expressions import Constant, Dereference, Opaque
from loopsight.ir.types import BOOL, Pointer
from loopsight.lowering.core.entities import (
    IR_TYPES,
    Entity,
    LibraryName,
    Pack,
    Template,
    Unreadable,
    excerpt,
)
from loopsight.lowering.core.operators import ALTERNATIVE_TOKENS
from loopsight.lowering.core.scope import Frame, Scope
from loopsight.lowering.cxx import declarators, expressions, names, packs, templates
from loopsight.source.positions import Span
from loopsight.syntax.tree import Node, Unparsed

Verdict = bool | None
_JUNCTIONS = ("constraint_conjunction", "constraint_disjunction", "binary_expression")


def all_of(verdicts: Iterable[Verdict]) -> Verdict:
    result: Verdict = True
    for each in verdicts:
        if each is False:
            return False
        result = result and each
    return result


def holds(node: Node, scope: Scope) -> Verdict:
    if node.kind in ("requires_clause", "parenthesized_expression") and len(node.children) == 1:
        return holds(node.first, scope)
    if node.kind == "requires_expression":
        listed = node.get("parameters")
        inner = scope.child()
        return all_of(
            [
                is_well_formed(lambda: declare_parameters(listed.children if listed else (), inner), inner),
                *(_is_met(each, inner) for each in node["requirements"].children),
            ]
        )
    written = node["operator"].text if node.kind in _JUNCTIONS else ""
    symbol = ALTERNATIVE_TOKENS.get(written, written)
    if symbol in ("&&", "||"):
        sides = (holds(side, scope) for side in node.children)
        return all_of(sides) if symbol == "&&" else _negated(all_of(map(_negated, sides)))
    try:
        return bool(expressions.integer(node, scope))
    except Unreadable as error:
        return False if error.problem.is_ill_formed else None


def _negated(verdict: Verdict) -> Verdict:
    return None if verdict is None else not verdict


def as_constant(node: Node, scope: Scope) -> Constant:
    verdict = holds(node, scope)
    if verdict is None:
        raise Unreadable(node.span, f"whether `{excerpt(node)}` holds is not known")
    return Constant(BOOL, node.span, int(verdict))


def is_well_formed(attempt: Callable[[], object], scope: Scope) -> Verdict:
    with scope.unit.collecting() as problems, scope.unit.inside(Frame(types_only=True)):
        try:
            attempt()
        except Unreadable as error:
            problems.append(error.problem)
        except Unparsed:
            return None
    return all_of(None if each.undefined else False for each in problems)


def declare_parameters(nodes: Iterable[Node], scope: Scope) -> None:
    """Gives each an object of its type, for an operand that is not evaluated."""
    for found in (declarators.whole(node, scope) for node in nodes):
        if found.name:
            scope.names[found.name.text] = stand_in(found.qualified.type, found.name.span)


def stand_in(of: Entity, span: Span) -> Entity:
    return Dereference(of, span, Opaque(Pointer(of), span, "declval")) if isinstance(of, IR_TYPES) else of


def _is_met(requirement: Node, scope: Scope) -> Verdict:
    if not requirement.children:
        return True
    subject = requirement.first
    if subject.kind == "requires_clause":
        return holds(subject, scope)
    formed = is_well_formed(lambda: expressions.evaluate(subject, scope), scope)
    result = requirement.child("trailing_return_type")
    if not (formed and result):
        return formed
    return satisfies(templates.declared_type(requirement, scope), result.first.part("type"), scope)


def concept_named(node: Node, scope: Scope) -> Template | LibraryName | None:
    """What stands before a constrained parameter. Any name that is not declared may be a concept."""
    if node.kind not in ("type_identifier", "qualified_identifier", "template_type"):
        return None
    found = names.qualified(node, scope, instantiate=False)
    is_concept = isinstance(found, Template) and found.node.kind == "concept_definition"
    return found if isinstance(found, LibraryName) or (isinstance(found, Template) and is_concept) else None


def satisfies(argument: Entity, constraint: Node, scope: Scope) -> Verdict:
    """`constraint` is a concept without its first argument."""
    if isinstance(argument, Pack):
        return all_of(satisfies(each, constraint, scope) for each in argument.items)
    try:
        with scope.unit.collecting():
            concept = concept_named(constraint, scope)
            listed = names.split_template_id(names.last_component(constraint))[1]
            arguments = (argument, *(packs.template_arguments(listed, scope) if listed else ()))
            if isinstance(concept, Template):
                found: Entity | None = templates.instantiate(concept, arguments, constraint.span)
            else:
                named = concept and LibraryName(concept.name, arguments)
                found = named and scope.unit.library.named(named, None, constraint.span, scope)
    except Unreadable:
        return None
    return bool(found.value) if isinstance(found, Constant) else None


def of_declaration(listed: Node | None, clauses: Iterable[Node | None], scope: Scope) -> list[Verdict]:
    """One for each constraint on a template's parameters, and for each `requires` clause."""
    constrained = [
        each
        for each in templates.parameters_of(listed)
        if each.is_value and isinstance(concept_named(each.node["type"], scope), Template | LibraryName)
    ]
    return [
        *(satisfies(scope.find(each.name) or Pack(()), each.node["type"], scope) for each in constrained),
        *(holds(each, scope) for each in clauses if each),
    ]
