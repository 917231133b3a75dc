"""Expressions. The grammar cannot tell a type's name from a value's, so both are evaluated here."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from loopsight.ir.design import ENDS_THE_PROGRAM
from loopsight.ir.expressions import Comma, Compose, Constant, Convert, Expression, Name, Opaque, Print
from loopsight.ir.statements import Block, If
from loopsight.ir.types import BOOL, INT, ULONG, VOID, Container, Pointer, Scalar, Struct, Vector, Void
from loopsight.ir.walk import walk
from loopsight.lowering.core import literals, operators
from loopsight.lowering.core.constants import fold_integer
from loopsight.lowering.core.conversions import address_of, convert
from loopsight.lowering.core.entities import (
    AUTO,
    IR_TYPES,
    Accessor,
    Braces,
    ChannelName,
    Closure,
    Entity,
    ExactInteger,
    Handle,
    LibraryName,
    LoweringProblem,
    Object,
    Pack,
    Qualified,
    Routine,
    Stored,
    Text,
    Unreadable,
    excerpt,
    undefined,
    unknown,
    unsupported,
)
from loopsight.lowering.core.scope import Frame, Scope
from loopsight.lowering.core.type_names import sized_type
from loopsight.lowering.cxx import (
    call_site,
    calls,
    constraints,
    declarators,
    initialisers,
    members,
    names,
    objects,
    packs,
    statements,
    template_arithmetic,
    templates,
    variables,
)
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
    match entity:
        case Text():
            return Constant(Pointer(literals.CHAR, "constant"), span, 0, entity.value)
        case LibraryName(name="integral_constant", arguments=(_, Constant() as constant)):
            return Constant(constant.type, span, constant.value)
        case LibraryName():
            scope.unit.report(unknown(entity, span))
            # The host's run would take the bare name of a function, such as `exit`, for a call of it.
            is_nameless = scope.unit.frame.on_host or entity.name in ENDS_THE_PROGRAM
            return Opaque(INT, span, "input" if is_nameless else entity.name)
        case Handle() if guessed := scope.unit.library.value(entity, span, scope):
            return guessed
        case Handle():
            untyped = LoweringProblem(
                span, f"the type of this `{entity.of.name}` is not known", entity.of.name
            )
            scope.unit.problems.append(entity.problem or untyped)
            return Opaque(INT, span, entity.of.name)
        case Object():
            return objects.assembled(entity, span, scope)
    if found := scope.unit.library.value(entity, span, scope):
        return found
    raise Unreadable(span, "a value is needed here")


def scalar(entity: Entity, span: Span, scope: Scope) -> Expression:
    """As a value for a built-in operator, through a class's conversion if need be."""
    if isinstance(entity, Expression) and not isinstance(entity.type, Struct):
        return entity
    return as_value(objects.converted_by_class(entity, None, span, scope) or entity, span, scope)


def integer(node: Node, scope: Scope) -> int:
    if (known := template_arithmetic.folded_once(node, scope)) and isinstance(known.value, int):
        return known.value
    with scope.unit.collecting() as problems:
        found = scalar(evaluate(node, scope), node.span, scope)
    number = fold_integer(found, scope.unit)
    if number is None:
        raise not_constant(node, found, problems, scope)
    return number


def not_constant(
    node: Node, found: Expression, problems: Sequence[LoweringProblem], scope: Scope
) -> Unreadable:
    """Names the first cause: one of the `problems` met on the way, or what a constant was made from."""
    if problems:
        return Unreadable(*problems[0])
    pending, seen = [found], set()
    for each in (each for root in pending for each in walk(root)):
        if isinstance(each, Name) and each.variable in scope.unit.constants and each.variable not in seen:
            seen.add(each.variable)
            pending.append(scope.unit.constants[each.variable])
        elif isinstance(each, Opaque) and each.what.isupper() and scope.find(each.what) is None:
            return undefined(each.what, each.span)
    return Unreadable(node.span, f"`{excerpt(node)}` is not a constant")


def _is_plain(entity: Entity) -> bool:
    return isinstance(entity, Expression) and not isinstance(entity.type, Struct)


def _overloaded(symbol: str, operands: list[tuple[Entity, Node]], node: Node, scope: Scope) -> Entity | None:
    if _is_plain(operands[0][0]) and _is_plain(operands[-1][0]):
        return None
    first = operands[0][0]
    is_pointer = isinstance(first, Object) and first.kind in ("pointer", "null")
    own = None if is_pointer else calls.operator(symbol, first, _site(operands[1:], node, scope))
    return own or scope.unit.library.operator(symbol, _site(operands, node, scope))


def _site(operands: list[tuple[Entity, Node]], node: Node, scope: Scope) -> call_site.CallSite:
    return call_site.CallSite(
        [each for each, _ in operands], [at.span for _, at in operands], node.span, scope
    )


def _symbol(node: Node) -> str:
    symbol = node["operator"].text
    return operators.ALTERNATIVE_TOKENS.get(symbol, symbol)


def _binary(node: Node, scope: Scope) -> Entity:
    if repaired := repair_binary(node, partial(names.is_type, scope=scope)):
        return evaluate(repaired, scope)
    symbol, first, second = _symbol(node), node["left"], node["right"]
    left = evaluate(first, scope)
    if symbol in ("&&", "||"):
        left, (right,) = _guarded(left, [(second, symbol == "&&")], scope)
    else:
        right = evaluate(second, scope)
    if symbol == "<<" and _is_stream(left):
        printed = (*(left.arguments if isinstance(left, Print) else ()), right)
        return Print(VOID, node.span, tuple(each for each in printed if isinstance(each, Expression)))
    if (result := _overloaded(symbol, [(left, first), (right, second)], node, scope)) is not None:
        return result
    return operators.binary(
        symbol, scalar(left, first.span, scope), scalar(right, second.span, scope), node.span
    )


def _guarded(condition: Entity, arms: list[tuple[Node, bool]], scope: Scope) -> tuple[Entity, list[Entity]]:
    """The condition and the arms. The host's calls are inlined before the statement, so they need an `if`."""
    frame, found = scope.unit.frame, []
    for node, when in arms:
        known = len(frame.prelude)
        found.append(evaluate(node, scope))
        if frame.on_host and (inlined := frame.prelude[known:]):
            del frame.prelude[known:]
            test = operators.truth(scalar(condition, node.span, scope))
            condition = variables.temporary(BOOL, node.span, scope)
            taken = operators.assign("", condition, test, node.span)
            taken = taken if when else operators.unary("!", taken, node.span)
            frame.prelude.append(If(node.span, taken, Block(node.span, tuple(inlined))))
    return condition, found


def _is_stream(entity: Entity) -> bool:
    named = entity.of if isinstance(entity, Handle) else entity
    return isinstance(entity, Print) or (
        isinstance(named, LibraryName) and named.name.endswith(("stream", "cout", "cerr"))
    )


def _unary(node: Node, scope: Scope) -> Entity:
    symbol, argument = _symbol(node), node["argument"]
    operand = evaluate(argument, scope)
    if (result := _overloaded(symbol, [(operand, argument)], node, scope)) is not None:
        return result
    return operators.unary(symbol, scalar(operand, argument.span, scope), node.span)


def _pointer(node: Node, scope: Scope) -> Entity:
    operand = evaluate(node["argument"], scope)
    if _symbol(node) == "*" and (result := _overloaded("*", [(operand, node["argument"])], node, scope)):
        return result
    if isinstance(operand, Object):
        return replace(operand, kind="pointer" if _symbol(node) == "&" else "named")
    if not isinstance(operand, Expression | LibraryName | Accessor):
        return operand
    pointer = as_value(operand, node["argument"].span, scope)
    return (
        address_of(pointer, node.span) if _symbol(node) == "&" else operators.dereference(pointer, node.span)
    )


def _assignment(node: Node, scope: Scope) -> Entity:
    symbol, left, right = node["operator"].text[:-1], node["left"], node["right"]
    target, given = evaluate(left, scope), evaluate(right, scope)
    if (result := _overloaded(f"{symbol}=", [(target, left), (given, right)], node, scope)) is not None:
        return result
    if isinstance(target, Object):
        return objects.assign_parts(target, given, node.span, scope)
    place = as_value(target, left.span, scope)
    if isinstance(place, Convert) and left.kind == "subscript_expression" and not symbol:
        parts = [(evaluate(part, scope), part) for part in (left["argument"], left["indices"].first)]
        if result := scope.unit.library.operator("[]=", _site([*parts, (given, right)], node, scope)):
            return result
    if not symbol and not isinstance(place, Opaque):
        given = objects.value_as(given, place.type, right.span, scope)
    return operators.assign(
        symbol, place, (scalar if symbol else as_value)(given, right.span, scope), node.span
    )


def _update(node: Node, scope: Scope) -> Entity:
    operator, argument = node["operator"], node["argument"]
    one, operand = Constant(INT, operator.span, 1), evaluate(argument, scope)
    postfix = operator.start > argument.start
    operands: list[tuple[Entity, Node]] = [(operand, argument), (one, operator)]
    if (result := _overloaded(operator.text, operands[: 1 + postfix], node, scope)) is not None:
        return result
    return operators.assign(
        operator.text[0], as_value(operand, argument.span, scope), one, node.span, old=postfix
    )


def _conditional(node: Node, scope: Scope) -> Entity:
    test = node["condition"]
    condition = scalar(evaluate(test, scope), test.span, scope)
    if "consequence" not in node.fields:  # `a ?: b`
        first = variables.temporary(condition.type, test.span, scope)
        condition = operators.assign("", first, condition, test.span)
        return operators.conditional(condition, first, value(node["alternative"], scope), node.span)
    arms = [(node["consequence"], True), (node["alternative"], False)]
    guard, found = _guarded(condition, arms, scope)
    then, otherwise = (as_value(each, arm.span, scope) for each, (arm, _) in zip(found, arms, strict=True))
    return operators.conditional(as_value(guard, test.span, scope), then, otherwise, node.span)


def listed(node: Node) -> list[Node]:
    """The items of `(a, b, c)`, however the grammar grouped them."""
    items = list(node.children)
    while items and items[-1].kind == "comma_expression":
        items[-1:] = items[-1].children
    return items


def _sequence(node: Node, scope: Scope) -> Entity:
    if len(node.children) == 1:
        return evaluate(node.first, scope)
    items = [(evaluate(item, scope), item.span) for item in listed(node)]
    if not items:
        raise unsupported(node)
    if scope.unit.frame.types_only:
        return items[-1][0]
    parts = tuple(
        as_value(*item, scope) for item in items if not isinstance(item[0], Closure) or item is items[-1]
    )
    return Comma(parts[-1].type, node.span, parts)


def _cast(node: Node, scope: Scope) -> Entity:
    to = declarators.storable(declarators.as_type(node["type"], scope), node["type"].span, scope)
    operand = node["value"]
    if isinstance(to, Vector) and (literal := _vector_literal(node, operand, to, scope)):
        return literal
    given = evaluate(operand, scope)
    if isinstance(to, Void) and not isinstance(given, Expression):
        return given
    if isinstance(to, Struct) and to.is_union and isinstance(given, Expression):
        for field in to.fields:  # GNU C's cast to a union.
            if field.type == given.type and not field.bits:
                return Compose(to, node.span, ((0, given),))
    if isinstance(to, Struct):
        return objects.initialised(given, to, operand.span, scope)
    return convert(scalar(given, operand.span, scope), to, node.span)


def _vector_literal(cast: Node, operand: Node, to: Vector, scope: Scope) -> Expression | None:
    if operand.kind == "field_expression":
        literal = _vector_literal(cast, operand["argument"], to, scope)
        return literal and operators.swizzle(literal, operand["field"].text, cast.span)
    items = listed(operand) if operand.kind == "parenthesized_expression" else []
    if len(items) < 2:
        return None
    return initialisers.vector(
        [value(item, scope) for item in items], to, cast.span._replace(end=operand.end)
    )


def _compound_literal(node: Node, scope: Scope) -> Entity:
    return objects.initialised(
        Braces(node["value"], scope), declarators.as_type(node["type"], scope), node.span, scope
    )


def _sizeof(node: Node, scope: Scope) -> Entity:
    operand = node.get("type") or node["value"]
    if node.text.startswith("sizeof...") and isinstance(pack := scope.find(operand.text), Pack):
        return Constant(ULONG, node.span, len(pack.items))
    with scope.unit.inside(Frame()):
        found = evaluate(operand, scope)
        of = found if isinstance(found, IR_TYPES) else as_value(found, operand.span, scope).type
    if isinstance(found, Text) and not set(found.value) & set('\\"'):
        return Constant(ULONG, node.span, len(found.value.encode(errors="replace")) + 1)
    is_unsure = isinstance(found, LibraryName | Handle | Text) or isinstance(of, Container)
    if is_unsure and scope.unit.frame.evaluated and not scope.unit.frame.kernel:
        return Opaque(ULONG, node.span, "sizeof")
    return Constant(ULONG, node.span, of.size if node.kind == "sizeof_expression" else of.align)


def _postfix(lower: Callable[[Node, Scope], Entity]) -> Callable[[Node, Scope], Entity]:
    def repairing(node: Node, scope: Scope) -> Entity:
        if node.chunk.text.startswith("(", node.start) and (
            cast := repair_postfix(node, partial(names.is_type, scope=scope))
        ):
            return evaluate(cast, scope)
        return lower(node, scope)

    return repairing


def _subscript(node: Node, scope: Scope) -> Entity:
    argument, listed_index = node["argument"], node["indices"].first
    base, given = evaluate(argument, scope), evaluate(listed_index, scope)
    operands = [(base, argument), (given, listed_index)]
    if isinstance(base, ChannelName):
        return ChannelName(base.channel, (*base.indices, scalar(given, listed_index.span, scope)))
    if not _is_plain(base) and (result := _overloaded("[]", operands, node, scope)):
        return result
    if _is_plain(base) and (result := scope.unit.library.operator("[]", _site(operands, node, scope))):
        return result
    index = scalar(given, listed_index.span, scope)
    return operators.subscript(as_value(base, argument.span, scope), index, node.span)


def _this(node: Node, scope: Scope) -> Entity:
    found = names.this(node.span, scope)
    if isinstance(found, Object):
        return replace(found, kind="pointer")
    return address_of(found, node.span) if isinstance(found, Expression) else found


def _lambda(node: Node, scope: Scope) -> Entity:
    inner = scope.child()
    if scope.unit.frame.evaluated and not scope.unit.frame.on_host:
        _copy_captures(inner, node)
    for capture in node["captures"].children:
        if capture.kind == "lambda_capture_initializer":
            name, given = capture["left"], evaluate(capture["right"], scope)
            qualified = Qualified(AUTO, reference=capture.text.startswith("&"))
            inner.names[name.text] = variables.define(
                variables.Declared(name.text, name.span, qualified, capture.span), given, inner
            )
    return Closure(Routine(node, node.get("declarator"), inner, node.get("template_parameters")))


def _copy_captures(scope: Scope, closure: Node) -> None:
    """Copies the numbers and pointers that a kernel's lambda captures by value; it names the rest."""
    listed = "".join(closure["captures"].text[1:-1].split()).split(",")
    used = (each.text for each in closure["body"].descendants() if each.kind == "identifier")
    for name in dict.fromkeys(used if "=" in listed else listed):
        found = scope.find(name)
        if not isinstance(found, Stored) or f"&{name}" in listed or found.variable in scope.unit.constants:
            continue
        value = names.used(found, name, closure["captures"].span, scope)
        if isinstance(value, Expression) and isinstance(value.type, Scalar | Pointer):
            what = variables.Declared(name, found.variable.span, Qualified(value.type), value.span)
            scope.names[name] = variables.define(what, value, scope)


def _new(node: Node, scope: Scope) -> Entity:
    of, array = declarators.specifiers(node, scope).type, node.get("declarator")
    if array is None and not isinstance(of, Scalar):
        arguments = node.get("arguments")
        made = objects.construct(
            of, call_site.CallSite.of(arguments.children if arguments else (), node.span, scope)
        )
        if not isinstance(made, Expression):
            return replace(made, kind="pointer") if isinstance(made, Object) else made
        return Opaque(Pointer(made.type), node.span, "new", (Constant(INT, node.span, 1), made))
    count = value(array["length"], scope) if array else Constant(INT, node.span, 1)
    return Opaque(Pointer(declarators.storable(of, node.span, scope)), node.span, "new", (count,))


_QUALIFIED = ("qualified_identifier", "template_type", "template_function")
_NAMESPACES = ("namespace_identifier", "nested_namespace_specifier")
_HANDLERS: dict[str, Callable[[Node, Scope], Entity]] = {
    **dict.fromkeys(["identifier", "type_identifier", "primitive_type"], lambda n, s: names.plain(n, s)),
    **dict.fromkeys(_QUALIFIED, lambda node, scope: names.qualified(node, scope)),
    **dict.fromkeys(_NAMESPACES, lambda node, scope: names.qualified(node, scope)),
    "dependent_type": lambda node, scope: evaluate(node.first, scope),
    "parameter_pack_expansion": lambda node, scope: evaluate(node["pattern"], scope),
    "fold_expression": lambda node, scope: packs.fold_expression(node, scope),
    "decltype": lambda node, scope: templates.declared_type(node, scope),
    "sized_type_specifier": lambda node, _: sized_type(node.text.split()),
    "bit_precise_type": lambda node, scope: ExactInteger(
        "uint" if node.text.startswith("unsigned") else "int", max(integer(node.first, scope), 1)
    ),
    "compound_statement": lambda node, scope: statements.as_expression(node, scope),
    "requires_expression": lambda node, scope: constraints.as_constant(node, scope),
    "this": _this,
    "lambda_expression": _lambda,
    "new_expression": _new,
    "delete_expression": lambda node, _: Opaque(VOID, node.span, "delete"),
    "number_literal": lambda node, scope: literals.number(node, scope.unit.literal_type),
    "char_literal": lambda node, _: literals.character(node),
    **dict.fromkeys(
        ["string_literal", "concatenated_string", "raw_string_literal"],
        lambda node, _: Text(node.text.strip('"')),
    ),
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
    "field_expression": _postfix(lambda node, scope: members.access(node, scope)),
    "call_expression": _postfix(lambda node, scope: calls.call(node, scope)),
    "initializer_list": Braces,
    "type_descriptor": lambda node, scope: declarators.described(node, scope),
}
