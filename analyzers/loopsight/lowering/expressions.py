"""Expressions. The grammar cannot tell a type's name from a value's, so both are evaluated here."""

from collections.abc import Callable

from loopsight.ir.expressions import Comma, Constant, Expression, Member, Opaque
from loopsight.ir.types import BOOL, INT, ULONG, VOID, Array, Pointer, Struct, Type, Vector
from loopsight.lowering import calls, declarators, initialisers, literals, names, operators, records
from loopsight.lowering.constants import fold_integer
from loopsight.lowering.conversions import address_of, convert
from loopsight.lowering.entities import (
    IR_TYPES,
    Braces,
    ChannelEnd,
    Entity,
    ExactInteger,
    Library,
    Text,
    Unreadable,
    excerpt,
    undefined,
    unsupported,
)
from loopsight.lowering.scope import Scope
from loopsight.lowering.type_names import describe
from loopsight.source.positions import Span
from loopsight.syntax.casts import repair_binary, repair_postfix
from loopsight.syntax.tree import Node


def evaluate(node: Node, scope: Scope) -> Entity:
    handler = _HANDLERS.get(node.kind)
    if handler is None:
        raise unsupported(node)
    return handler(node, scope)


def value(node: Node, scope: Scope) -> Expression:
    return as_value(evaluate(node, scope), node.span, scope)


def as_value(entity: Entity, span: Span, scope: Scope) -> Expression:
    if isinstance(entity, Expression):
        return entity
    if isinstance(entity, Text):
        return Constant(Pointer(literals.CHAR, "constant"), span, 0)
    if isinstance(entity, Library):
        scope.unit.report(undefined(entity.name, span))
        return Opaque(INT, span, entity.name)
    raise Unreadable(span, "a value is needed here")


def integer(node: Node, scope: Scope) -> int:
    with scope.unit.collecting() as problems:
        number = fold_integer(value(node, scope), scope.unit)
    if number is not None:
        return number
    raise (
        Unreadable(*problems[0])
        if problems
        else Unreadable(node.span, f"`{excerpt(node)}` is not a constant")
    )


def memory_named(entity: Entity, span: Span, scope: Scope) -> Expression | None:
    """For the argument of `ivdep`."""
    return entity if isinstance(entity, Expression) else None


def _is_type(scope: Scope) -> Callable[[Node], bool]:
    return lambda node: names.is_type(node, scope)


def _binary(node: Node, scope: Scope) -> Entity:
    if repaired := repair_binary(node, _is_type(scope)):
        return evaluate(repaired, scope)
    symbol = node["operator"].text
    symbol = operators.ALTERNATIVE_TOKENS.get(symbol, symbol)
    return operators.binary(symbol, value(node["left"], scope), value(node["right"], scope), node.span)


def _unary(node: Node, scope: Scope) -> Entity:
    symbol = node["operator"].text
    symbol = operators.ALTERNATIVE_TOKENS.get(symbol, symbol)
    return operators.unary(symbol, value(node["argument"], scope), node.span)


def _pointer(node: Node, scope: Scope) -> Entity:
    operand = value(node["argument"], scope)
    if node["operator"].text == "&":
        return address_of(operand, node.span)
    return operators.dereference(operand, node.span)


def _assignment(node: Node, scope: Scope) -> Entity:
    target = value(node["left"], scope)
    symbol, right = node["operator"].text[:-1], node["right"]
    given = (
        value(right, scope)
        if symbol
        else initialisers.converted(evaluate(right, scope), target.type, right.span, scope)
    )
    return operators.assign(symbol, target, given, node.span)


def _update(node: Node, scope: Scope) -> Entity:
    operator, operand = node["operator"], node["argument"]
    one = Constant(INT, operator.span, 1)
    return operators.assign(
        operator.text[0], value(operand, scope), one, node.span, old=operator.start > operand.start
    )


def _conditional(node: Node, scope: Scope) -> Entity:
    parts = [value(node[role], scope) for role in ("condition", "consequence", "alternative")]
    return operators.conditional(parts[0], parts[1], parts[2], node.span)


def listed(node: Node) -> list[Node]:
    """The items of `(a, b, c)`, however the grammar grouped them."""
    items = list(node.children)
    while items and items[-1].kind == "comma_expression":
        items[-1:] = items[-1].children
    return items


def _sequence(node: Node, scope: Scope) -> Entity:
    if len(node.children) == 1:
        return evaluate(node.first, scope)
    parts = tuple(value(item, scope) for item in listed(node))
    if not parts:
        raise unsupported(node)
    return Comma(parts[-1].type, node.span, parts)


def _cast(node: Node, scope: Scope) -> Entity:
    to = declarators.storable(declarators.as_type(node["type"], scope), node["type"].span, scope)
    operand = node["value"]
    if isinstance(to, Vector) and (literal := _vector_literal(node, operand, to, scope)):
        return literal
    return convert(value(operand, scope), to, node.span)


def _vector_literal(cast: Node, operand: Node, to: Vector, scope: Scope) -> Expression | None:
    if operand.kind == "field_expression":
        literal = _vector_literal(cast, operand["argument"], to, scope)
        return literal and member(literal, operand["field"].text, cast.span, scope)
    items = listed(operand) if operand.kind == "parenthesized_expression" else []
    if len(items) < 2:
        return None
    return initialisers.vector(
        [value(item, scope) for item in items], to, cast.span._replace(end=operand.end)
    )


def _compound_literal(node: Node, scope: Scope) -> Entity:
    to = declarators.storable(declarators.as_type(node["type"], scope), node["type"].span, scope)
    return initialisers.converted(Braces(node["value"], scope), to, node.span, scope)


def type_named_by(node: Node, scope: Scope) -> Type:
    """For `sizeof`, whose operand is a type or a value."""
    found = evaluate(node, scope)
    return found if isinstance(found, IR_TYPES) else as_value(found, node.span, scope).type


def _sizeof(node: Node, scope: Scope) -> Entity:
    operand = node.get("type") or node["value"]
    of = type_named_by(operand, scope)
    return Constant(ULONG, node.span, of.size if node.kind == "sizeof_expression" else of.align)


def _postfix(lower: Callable[[Node, Scope], Entity]) -> Callable[[Node, Scope], Entity]:
    def repairing(node: Node, scope: Scope) -> Entity:
        if node.chunk.text.startswith("(", node.start) and (cast := repair_postfix(node, _is_type(scope))):
            return evaluate(cast, scope)
        return lower(node, scope)

    return repairing


def _subscript(node: Node, scope: Scope) -> Entity:
    base, index = evaluate(node["argument"], scope), value(node["indices"].first, scope)
    if isinstance(base, ChannelEnd):
        return ChannelEnd(base.channel, (*base.indices, index))
    return operators.subscript(as_value(base, node["argument"].span, scope), index, node.span)


def _field(node: Node, scope: Scope) -> Entity:
    base = value(node["argument"], scope)
    if isinstance(base.type, Pointer | Array):
        base = operators.dereference(base, node["argument"].span)
    return member(base, node["field"].text, node.span, scope)


def member(base: Expression, name: str, span: Span, scope: Scope) -> Expression:
    if isinstance(base.type, Struct):
        for field in records.completed(base.type, scope).fields:
            if field.name == name:
                return Member(field.type, span, base, field)
    elif isinstance(base.type, Vector) and (lanes := operators.swizzle(base, name, span)):
        return lanes
    if isinstance(base, Opaque) or scope.unit.problems:
        return Opaque(INT, span, name, (base,))  # Its type is one of those already reported as unknown.
    raise Unreadable(span, f"`{describe(base.type)}` has no member `{name}`")


def _exact_integer(node: Node, scope: Scope) -> Entity:
    if node["name"].text not in ("ap_int", "ap_uint"):
        raise unsupported(node)
    return ExactInteger(
        "int" if node["name"].text == "ap_int" else "uint", max(integer(node["arguments"].first, scope), 1)
    )


_HANDLERS: dict[str, Callable[[Node, Scope], Entity]] = {
    **dict.fromkeys(["identifier", "type_identifier", "primitive_type"], lambda n, s: names.resolve(n, s)),
    "number_literal": lambda node, _: literals.number(node),
    "char_literal": lambda node, _: literals.character(node),
    **dict.fromkeys(["string_literal", "concatenated_string"], lambda node, _: Text(node.text.strip('"'))),
    "true": lambda node, _: Constant(BOOL, node.span, 1),
    "false": lambda node, _: Constant(BOOL, node.span, 0),
    "null": lambda node, _: Constant(Pointer(VOID), node.span, 0),
    "binary_expression": _binary,
    "unary_expression": _unary,
    "pointer_expression": _pointer,
    "assignment_expression": _assignment,
    "update_expression": _postfix(_update),
    "conditional_expression": _conditional,
    "parenthesized_expression": _sequence,
    "comma_expression": _sequence,
    "cast_expression": _cast,
    "compound_literal_expression": _compound_literal,
    "sizeof_expression": _sizeof,
    "alignof_expression": _sizeof,
    "subscript_expression": _postfix(_subscript),
    "field_expression": _postfix(_field),
    "call_expression": _postfix(lambda node, scope: calls.call(node, scope)),
    "initializer_list": Braces,
    "type_descriptor": lambda node, scope: declarators.as_type(node, scope),
    "template_type": _exact_integer,
}
