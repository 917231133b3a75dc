"""Values in the user's names."""

from __future__ import annotations

from loopsight.analyses.polynomial import Polynomial
from loopsight.dataflow.graph import Access, ChannelCall, Node
from loopsight.ir.types import Scalar

_SIGNS = {"add": "+", "sub": "-", "mul": "*", "div": "/", "rem": "%", "shl": "<<", "shr": ">>"}
_SIGNS |= {
    "and": "&",
    "or": "|",
    "xor": "^",
    "eq": "==",
    "ne": "!=",
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
}
_WORDS = {"sub": "subtract", "mul": "multiply", "div": "divide", "rem": "remainder", "neg": "negate"}
_WORDS |= dict.fromkeys(("eq", "ne", "lt", "le", "gt", "ge"), "compare") | {"shl": "shift", "shr": "shift"}
_WORDS |= {"mux": "register select", "lanes": "the further unrolled lanes"}
_FLOATS = {16: "half", 32: "float", 64: "double"}
_DEEPEST = 3


def describe(value: Node | Polynomial) -> str:
    """An expression such as `n * n - 1`."""
    if isinstance(value, Node):
        return _expression(value, _DEEPEST)
    text = ""
    for monomial, factor in sorted(value.terms.items(), key=lambda term: (term[1] < 0, -len(term[0]))):
        parts = [_operand(symbol, _DEEPEST) for symbol in monomial]
        product = " * ".join(parts if abs(factor) == 1 and parts else [str(abs(factor)), *parts])
        text += f" {'-' if factor < 0 else '+'} {product}" if text else f"{'-' * (factor < 0)}{product}"
    return text or "0"


def type_name(type: Scalar) -> str:
    return _FLOATS.get(type.bits, "float") if type.kind == "float" else f"{type.bits}-bit"


def operation_name(node: Node) -> str:
    """What a node does, such as "double add" or "load from hist"."""
    if isinstance(node, Access):
        return f"{node.op} {({'load': 'from', 'store': 'to'}).get(node.op, 'on')} {node.memory.name}"
    if isinstance(node, ChannelCall):
        return f"{node.op} {'from' if node.op == 'read' else 'to'} channel {node.channel.name}"
    if node.op == "convert":
        return f"{type_name(node.args[0].type)} to {type_name(node.type)} conversion"
    word = node.value if node.op == "builtin" else _WORDS.get(node.op, node.op)
    if node.op == "lanes":
        return _WORDS[node.op]
    return f"{type_name(node.args[0].type if word == 'compare' else node.type)} {word}"


def _operand(node: Node, depth: int) -> str:
    text = _expression(node, depth)
    return f"({text})" if " " in text else text


def _expression(node: Node, depth: int) -> str:
    if node.op == "constant":
        return str(node.value)
    if node.name:
        return node.name
    if node.op == "iteration":
        return next((phi.name for phi in node.region.phis if phi.name and _counts(phi)), "iteration")
    if not node.args:
        return node.op if node.value is None else f"{node.op}({node.value})"
    if node.op in ("convert", "bits", "part", "fpga_reg"):
        return _expression(node.args[0], depth)
    if isinstance(node, Access):
        return f"{node.memory.name}[...]"
    if isinstance(node, ChannelCall):
        return node.channel.name
    if depth == 0:
        return "..."
    if node.op in _SIGNS:
        return f" {_SIGNS[node.op]} ".join(_operand(arg, depth - 1) for arg in node.args)
    name = node.value if node.op == "builtin" else node.op
    return f"{name}({','.join(_expression(arg, depth - 1) for arg in node.args[:3])})"


def _counts(phi: Node) -> bool:
    return any(test is phi or phi in test.args for test in phi.region.proceed.args)
