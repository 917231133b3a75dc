"""The values that an integer can take, and so the bits that it needs."""

from __future__ import annotations

from loopsight.analyses.traversal import memoised
from loopsight.dataflow.graph import Node, Phi
from loopsight.dataflow.operations import conjuncts, integer, split_constant
from loopsight.ir.arithmetic import MIRRORED, NEGATED
from loopsight.ir.types import Scalar

Interval = tuple[int, int]
_FOLLOWED = {"add", "sub", "mul", "div", "rem", "and", "or", "xor", "shl", "shr"}
_FOLLOWED |= {"convert", "select", "mux", "exit", "fpga_reg"}


def whole_range(type: Scalar) -> Interval:
    if type.kind == "int":
        return -(1 << (type.bits - 1)), (1 << (type.bits - 1)) - 1
    return 0, (1 << type.bits) - 1


def unconverted(node: Node) -> Node:
    while node.op == "convert" and node.args[0].type.kind != "float":
        node = node.args[0]
    return node


def comparisons(condition: Node) -> list[tuple[str, Node, Node]]:
    """The integer comparisons that `condition` requires, each both ways round."""
    found = []
    for test in conjuncts(condition):
        op = NEGATED.get(test.args[0].op, "") if test.op == "not" else test.op
        if op in MIRRORED:
            left, right = test.args[0].args if test.op == "not" else test.args
            if left.type.kind != "float":
                found += [(op, left, right), (MIRRORED[op], right, left)]
    return found


def _step(phi: Phi) -> int:
    """The constant that each iteration adds, or 0."""
    node, total = phi.next, 0
    while node and node is not phi:
        node, constant = split_constant(unconverted(node))
        total += constant
        if not constant and node is not phi:
            return 0
    return total if node else 0


def _limit(phi: Phi) -> tuple[str, Node] | None:
    """The test that ends a counter's loop."""
    step, update = _step(phi), phi.next and unconverted(phi.next)
    wanted = ("lt", "le", "ne") if step > 0 else ("gt", "ge", "ne") if step else ()
    for op, left, right in comparisons(phi.region.proceed):
        if op in wanted and unconverted(left) is update and not phi.region.holds(right.region):
            return op, right
    return None


class Ranges:
    def __init__(self) -> None:
        self._known: dict[Node, Interval] = {}
        self._wrapping: set[Node] = set()

    def of(self, node: Node) -> Interval:
        return self._known.get(node) or memoised(node, self._known, self._operands, self._compute)

    def may_wrap(self, node: Node) -> bool:
        self.of(node)
        return node in self._wrapping

    def bits(self, node: Node) -> int:
        if node.type.kind in ("float", "bool"):
            return node.type.bits
        low, high = self.of(node)
        return max(1, high.bit_length() if low >= 0 else max(high, ~low).bit_length() + 1)

    def _operands(self, node: Node) -> tuple[Node, ...]:
        if isinstance(node, Phi):
            limit = _limit(node)
            return (node.args[0], limit[1]) if limit else ()
        return node.args if node.op in _FOLLOWED and node.type.kind != "float" else ()

    def _compute(self, node: Node) -> Interval:
        least, most = whole = whole_range(node.type)
        operands = [self._known[operand] for operand in self._operands(node)]
        if isinstance(node, Phi):
            return _counter_range(node, *operands) if operands else whole
        if (value := integer(node)) is not None:
            return value, value
        exact = _apply(node, operands) if operands else None
        if exact and least <= exact[0] and exact[1] <= most:
            return exact
        self._wrapping.add(node)
        return whole


def _counter_range(phi: Phi, start: Interval, bound: Interval) -> Interval:
    """A counter that ends its loop is taken not to wrap, as the loop would then never end."""
    (least, most), step, limit = whole_range(phi.type), _step(phi), _limit(phi)
    slack = int(bool(limit and limit[0] in ("lt", "gt", "ne")))
    if step > 0:
        return start[0], max(start[0], min(max(start[1], bound[1] - slack), most - step))
    return min(start[1], max(min(start[0], bound[0] + slack), least - step)), start[1]


def _apply(node: Node, operands: list[Interval]) -> Interval | None:
    match node.op, operands:
        case "convert" | "fpga_reg", [only]:
            return None if node.args[0].type.kind == "float" else only
        case "select" | "mux" | "exit", _:
            choices = operands if node.op == "exit" else operands[1:]
            return min(low for low, _ in choices), max(high for _, high in choices)
        case "add", [(a, b), (c, d)]:
            return a + c, b + d
        case "sub", [(a, b), (c, d)]:
            return a - d, b - c
        case "mul", [(a, b), (c, d)]:
            corners = (a * c, a * d, b * c, b * d)
            return min(corners), max(corners)
        case "shl", [(a, b), (c, d)] if c >= 0 and d < node.type.bits:
            return min(a << c, a << d), max(b << c, b << d)
        case "shr", [(a, b), (c, _)]:
            return min(a >> max(c, 0), 0), max(b >> max(c, 0), 0)
        case "div", [(a, b), (c, _)] if c >= 0:
            return min(0, -(-a // max(c, 1))), max(0, b // max(c, 1))
        case "rem", [(a, b), (c, d)]:
            most = max(abs(c), abs(d), 1) - 1
            return (max(a, -most) if a < 0 else 0), max(0, min(b, most))
        case "and", [(a, b), (c, d)] if a >= 0 or c >= 0:
            return 0, min(high for low, high in ((a, b), (c, d)) if low >= 0)
        case "or" | "xor", [(a, b), (c, d)] if a >= 0 and c >= 0:
            return 0, (1 << max(b, d).bit_length()) - 1
    return None
