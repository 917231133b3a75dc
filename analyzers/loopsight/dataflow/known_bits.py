"""Known-bits analysis: what a few operations show of an integer's low bits and of its sign."""

from loopsight.dataflow.graph import Node, Phi

_DEPTH = 6


def trailing_zeros(node: Node, depth: int = _DEPTH) -> int:
    """Low bits that are seen to be zero within a few operations."""
    if (value := _integer(node)) is not None:
        return (value & -value).bit_length() - 1 if value else node.type.bits
    if isinstance(node, Phi):
        return node.zeros
    if depth and node.op == "convert" and node.args[0].type.kind != "float":
        return min(node.type.bits, trailing_zeros(node.args[0], depth - 1))
    if depth and node.op == "and":
        return max(trailing_zeros(operand, depth - 1) for operand in node.args)
    if depth and node.op in ("add", "sub", "mul", "or", "xor"):
        zeros = [trailing_zeros(operand, depth - 1) for operand in node.args]
        return min(node.type.bits, sum(zeros) if node.op == "mul" else min(zeros))
    if depth and node.op == "select":
        return min(trailing_zeros(operand, depth - 1) for operand in node.args[1:])
    if node.op in ("shl", "shr"):
        zeros_before, shift = trailing_zeros(node.args[0], depth - 1) if depth else 0, _integer(node.args[1])
        moved = zeros_before + (shift or 0) if node.op == "shl" else zeros_before - (shift or node.type.bits)
        return min(max(0, moved), node.type.bits)
    return 0


def residue(node: Node, bits: int, depth: int = _DEPTH) -> int | None:
    """Its lowest `bits`, if they are always the same."""
    if bits > node.type.bits or node.type.kind == "float":
        return None
    if (value := _integer(node)) is not None:
        return value % (1 << bits)
    if depth and node.op in ("add", "convert"):
        parts = [residue(operand, bits, depth - 1) for operand in node.args]
        return None if None in parts else sum(filter(None, parts)) % (1 << bits)
    return 0 if trailing_zeros(node, depth) >= bits else None


def is_natural(node: Node, depth: int = _DEPTH) -> bool:
    """Whether it is seen never to be negative. Signed arithmetic of 32 bits or more does not overflow."""
    if (value := _integer(node)) is not None:
        return value >= 0
    if isinstance(node, Phi):
        return node.is_natural
    is_exact = node.op in ("add", "mul", "shl") and node.type.kind == "int" and node.type.bits >= 32
    return is_exact and depth > 0 and all(is_natural(operand, depth - 1) for operand in node.args)


def summed_phis(node: Node, depth: int = _DEPTH) -> list[Node]:
    """The carried values among the terms of a sum."""
    if depth and node.op in ("add", "convert"):
        return [phi for operand in node.args for phi in summed_phis(operand, depth - 1)]
    return [node] if isinstance(node, Phi) else []


def _integer(node: Node) -> int | None:
    return node.value if node.op == "constant" and isinstance(node.value, int) else None
