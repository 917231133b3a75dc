"""Repairs casts. The grammar knows no types, so it reads `(real)*p` as a product and `(T)(x)` as a call."""

from collections.abc import Callable

from loopsight.syntax.tree import Node

IsType = Callable[[Node], bool]

_PRECEDENCE = {
    operator: level
    for level, operators in enumerate(
        ["|| or", "&& and", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %"]
    )
    for operator in operators.split()
}
_PREFIXED = {"unary_expression": "argument", "pointer_expression": "argument", "cast_expression": "value"}
_POSTFIXED = {
    "call_expression": "function",
    "subscript_expression": "argument",
    "field_expression": "argument",
    "update_expression": "argument",
}
_NAMES = ("identifier", "qualified_identifier", "template_function")


def repair_binary(node: Node, is_type: IsType) -> Node | None:
    """The right tree, if this operator is really a sign, `*` or `&` after a cast."""
    operator = node["operator"]
    if operator.text not in ("+", "-", "*", "&"):
        return None
    last = node["left"]
    while last.kind == "binary_expression":
        last = last["right"]
    if not _awaits_operand(last, is_type):
        return None
    before, (operand, *after) = _flattened(node["left"]), _flattened(node["right"])
    kind = "unary_expression" if operator.text in "+-" else "pointer_expression"
    operand = node.like(kind, operator.start, operand.end, operator=operator, argument=operand)
    return _associated([*before[:-1], _given_operand(last, operand), *after])


def repair_postfix(node: Node, is_type: IsType) -> Node | None:
    """The right tree, if this chain of calls, subscripts and members begins with `(T)(x)`."""
    chain = [node]
    while chain[-1].kind in _POSTFIXED:
        chain.append(chain[-1][_POSTFIXED[chain[-1].kind]])
    if len(chain) < 2 or chain[-2].kind != "call_expression" or not _encloses_type(chain[-1], is_type):
        return None
    arguments = chain[-2]["arguments"]
    if len(arguments.children) != 1 and len(chain) > 2:
        return None  # A vector literal, which binds tighter than what follows it.
    operand = node.like("parenthesized_expression", arguments.start, arguments.end, *arguments.children)
    for link in reversed(chain[:-2]):
        operand = link.like(
            link.kind, operand.start, link.end, **{**link.fields, _POSTFIXED[link.kind]: operand}
        )
    return _cast(chain[-1], operand)


def _encloses_type(node: Node, is_type: IsType) -> bool:
    enclosing = node.kind in ("parenthesized_expression", "argument_list") and len(node.children) == 1
    return enclosing and node.first.kind in _NAMES and is_type(node.first)


def _awaits_operand(node: Node, is_type: IsType) -> bool:
    if node.kind in _PREFIXED:
        return _awaits_operand(node[_PREFIXED[node.kind]], is_type)
    if node.kind == "call_expression":
        return _awaits_operand(node["function"], is_type) and _encloses_type(node["arguments"], is_type)
    return _encloses_type(node, is_type)


def _given_operand(node: Node, operand: Node) -> Node:
    if role := _PREFIXED.get(node.kind):
        fields = {**node.fields, role: _given_operand(node[role], operand)}
        return node.like(node.kind, node.start, operand.end, **fields)
    if node.kind == "call_expression":
        return _given_operand(node["function"], _cast(node["arguments"], operand))
    return _cast(node, operand)


def _cast(enclosed_type: Node, operand: Node) -> Node:
    return operand.like(
        "cast_expression", enclosed_type.start, operand.end, type=enclosed_type.first, value=operand
    )


def _flattened(node: Node) -> list[Node]:
    if node.kind != "binary_expression":
        return [node]
    return [*_flattened(node["left"]), node["operator"], *_flattened(node["right"])]


def _associated(items: list[Node]) -> Node:
    """Operands and operators in turn, as a tree."""
    if len(items) == 1:
        return items[0]
    weakest = min(range(len(items) - 2, 0, -2), key=lambda at: _PRECEDENCE.get(items[at].text, 0))
    left, right = _associated(items[:weakest]), _associated(items[weakest + 1 :])
    return left.like(
        "binary_expression", left.start, right.end, left=left, operator=items[weakest], right=right
    )
