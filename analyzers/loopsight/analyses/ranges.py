"""Value range analysis: the values that an integer can take, and so the bits that it needs."""

from __future__ import annotations

from loopsight.analyses.intervals import Interval, combine, fits, hull, whole_range
from loopsight.analyses.traversal import memoised
from loopsight.dataflow.graph import Node, Phi
from loopsight.dataflow.operations import conjuncts, integer, split_constant
from loopsight.ir.arithmetic import MIRRORED, NEGATED

_FOLLOWED = {"add", "sub", "mul", "div", "rem", "and", "or", "xor", "shl", "shr"}
_FOLLOWED |= {"convert", "select", "mux", "exit", "fpga_reg"}


def unconverted(node: Node) -> Node:
    while node.op == "convert" and node.args[0].type.kind != "float":
        node = node.args[0]
    return node


def comparisons(condition: Node, *, holds: bool = True) -> list[tuple[str, Node, Node]]:
    """The integer comparisons that `condition`, or else its failure, requires; each both ways round."""
    found = []
    for test in conjuncts(condition) if holds else [condition]:
        inner = test.args[0] if test.op == "not" else test
        op = inner.op if holds == (inner is test) else NEGATED.get(inner.op, "")
        if op in MIRRORED and inner.args[0].type.kind != "float":
            left, right = inner.args
            found += [(op, left, right), (MIRRORED[op], right, left)]
    return found


def _step(phi: Phi) -> int:
    """The constant that each iteration adds, or 0."""
    node, total = phi.next, 0
    while node and node is not phi:
        while node.op == "convert" and node.args[0].type.kind != "float" and node.type.bits >= phi.type.bits:
            node = node.args[0]
        node, constant = split_constant(node)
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
        kind, bits = node.type
        if kind == "float" or kind == "bool":
            return bits
        low, high = self._known.get(node) or self.of(node)
        return max(1, high.bit_length() if low >= 0 else max(high, ~low).bit_length() + 1)

    def _operands(self, node: Node) -> tuple[Node, ...]:
        if isinstance(node, Phi):
            limit = _limit(node)
            return (node.args[0], limit[1]) if limit else ()
        return node.args if node.op in _FOLLOWED and node.type.kind != "float" else ()

    def _compute(self, node: Node) -> Interval:
        whole = whole_range(node.type)
        operands = [self._known[operand] for operand in self._operands(node)]
        if isinstance(node, Phi):
            return _counter_range(node, *operands) if operands else whole
        if (value := integer(node)) is not None:
            return value, value
        exact = _apply(node, operands) if operands else None
        if exact and fits(exact, node.type):
            return exact
        self._wrapping.add(node)
        return whole


def _counter_range(phi: Phi, start: Interval, bound: Interval) -> Interval:
    (least, most), step, limit = whole_range(phi.type), _step(phi), _limit(phi)
    assert limit
    slack = int(limit[0] in ("lt", "gt", "ne"))
    if _may_wrap(phi, step, *limit, start, bound):
        return least, most
    if step > 0:
        return start[0], max(start[0], min(max(start[1], bound[1] - slack), most - step))
    return min(start[1], max(min(start[0], bound[0] + slack), least - step)), start[1]


def _may_wrap(phi: Phi, step: int, op: str, limit: Node, start: Interval, bound: Interval) -> bool:
    """A wide counter is taken not to overflow. Nor does one whose loop would then never end."""
    loop, is_wide = phi.region, phi.type.bits >= 32
    is_only_test = all(
        limit in (*test.args, *test.args[0].args) for test in conjuncts(loop.proceed) if test.args
    )
    if op == "ne":
        lead = bound[0] - start[1] if step > 0 else start[0] - bound[1]
        hits = abs(step) == 1 or (start[0] == start[1] and bound[0] == bound[1] and lead % step == 0)
        is_ahead = lead > 0 or (lead == 0 and loop.guard.op != "constant")
        return not (hits and is_ahead) and not (is_wide and is_only_test)
    last = bound[step > 0] + step - (0 if op in ("le", "ge") else step // abs(step))
    repeats = is_only_test and bound[0] < bound[1] and abs(step).bit_count() == 1
    return not (is_wide or repeats or fits((last, last), phi.type))


def _apply(node: Node, operands: list[Interval]) -> Interval | None:
    match node.op, operands:
        case "convert" | "fpga_reg", [only]:
            return None if node.args[0].type.kind == "float" else only
        case "select" | "mux" | "exit", _:
            return hull(operands if node.op == "exit" else operands[1:])
    return combine(node.op, operands, node.type)
