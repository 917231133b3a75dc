"""Makes pure nodes: folds constants, shares equal operations and hoists invariant ones."""

from __future__ import annotations

import struct

from loopsight.dataflow.graph import Node, Op, Region
from loopsight.dataflow.known_bits import is_natural, residue, summed_phis, trailing_zeros
from loopsight.ir import arithmetic
from loopsight.ir.arithmetic import COMPARISONS, Number
from loopsight.ir.types import BOOL, FLOAT, INT, Scalar
from loopsight.source.positions import NO_SPAN, Span

_COMMUTATIVE = {"add", "mul", "and", "or", "xor", "eq", "ne"}
_EXACT_WHEN_NARROWED = {"add", "sub", "mul", "div", "neg", "sqrt", "fabs", "fmin", "fmax", "floor", "ceil"}
_LARGEST_FLOAT = 3.4028234663852886e38


def number(node: Node) -> Number | None:
    value = node.value
    return value if node.op == "constant" and not isinstance(value, str) else None


def integer(node: Node) -> int | None:
    value = node.value
    return value if node.op == "constant" and isinstance(value, int) else None


def split_constant(node: Node) -> tuple[Node | None, int]:
    """An integer as something that varies, plus a constant."""
    if (value := integer(node)) is not None:
        return None, value
    if node.op == "add" and (value := integer(node.args[1])) is not None:
        return node.args[0], arithmetic.wrap(value, Scalar("int", node.type.bits))
    return node, 0


def implies(guard: Node, other: Node) -> bool:
    """Whether `other` is seen to hold wherever `guard` does."""
    while guard is not other and guard.op == "and" and guard.args[1] is not other:
        guard = guard.args[0]
    return guard is other or guard.op == "and" or integer(other) == 1


def conjuncts(condition: Node) -> list[Node]:
    """The tests that must all hold for `condition` to hold."""
    found, pending = [], [condition]
    while pending:
        node = pending.pop()
        if node.op == "and" and node.type == BOOL:
            pending += node.args
        elif integer(node) != 1:
            found.append(node)
    return found


def exclusive(a: Node, b: Node) -> bool:
    """Whether two guards are seen never to hold together."""
    first, second = conjuncts(a), conjuncts(b)
    denied = (
        (x.args[0], other) for own, other in ((first, second), (second, first)) for x in own if x.op == "not"
    )
    return any(_opposite(x, y) for x in first for y in second) or any(
        set(conjuncts(test)) <= set(other) for test, other in denied
    )


def _opposite(a: Node, b: Node) -> bool:
    if a.op == b.op == "eq" and a.args[0] is b.args[0]:
        return a is not b and a.args[1].op == b.args[1].op == "constant"
    return (a.op == "not" and a.args[0] is b) or (b.op == "not" and b.args[0] is a)


class Operations:
    def __init__(self, top: Region, *, fast_math: bool) -> None:
        self.count = 0
        self.weight: float = 1
        self.masked: dict[Node, int] = {}
        """Carried values, each with the fewest low bits that would decide a mask, a remainder or a test."""
        self._top = top
        self._fast_math = fast_math
        self._known: dict[tuple[object, ...], Node] = {}
        self._constants: dict[tuple[Number, Scalar], Node] = {}
        self.true = self.constant(1, BOOL)
        self.false = self.constant(0, BOOL)

    def next_id(self) -> int:
        self.count += 1
        return self.count

    def make(
        self,
        op: Op,
        type: Scalar,
        args: tuple[Node, ...] = (),
        span: Span = NO_SPAN,
        value: Number | str | None = None,
        region: Region | None = None,
    ) -> Node:
        key = (op, type, value, args, region)
        node = self._known.get(key)
        if node is None:
            if region is None:
                region = self._top
                for arg in args:
                    if arg.region.depth > region.depth:
                        region = arg.region
            self.count += 1
            node = self._known[key] = Node(op, type, args, region, span, self.count, value, self.weight)
        return node

    def constant(self, value: Number, type: Scalar) -> Node:
        known = self._constants.get((value, type))
        if known is None:
            known = self.make("constant", type, value=arithmetic.convert(value, type) or 0)
            self._constants[value, type] = known
        return known

    def undefined(self, type: Scalar) -> Node:
        return self.make("undefined", type)

    def unary(self, op: Op, a: Node, span: Span) -> Node:
        value = number(a)
        if value is not None and (result := arithmetic.unary(op, value, a.type)) is not None:
            return self.constant(result, a.type)
        return a.args[0] if a.op == op else self.make(op, a.type, (a,), span)

    def negation(self, condition: Node) -> Node:
        return self.unary("not", condition, condition.span)

    def both(self, a: Node, b: Node) -> Node:
        """Keeps the order of its operands, which `implies` relies on."""
        if a is self.true or b is self.false:
            return b
        if a is self.false or implies(a, b):
            return a
        return self.false if _opposite(a, b) else self.make("and", BOOL, (a, b), b.span)

    def either(self, a: Node, b: Node) -> Node:
        if a is self.false or b is self.true:
            return b
        if b is self.false or a is self.true or a is b:
            return a
        if a.op == b.op == "and" and a.args[0] is b.args[0]:
            return self.both(a.args[0], self.either(a.args[1], b.args[1]))
        complete = (a.op == "not" and a.args[0] is b) or (b.op == "not" and b.args[0] is a)
        return self.true if complete else self.make("or", BOOL, (a, b), b.span)

    def binary(self, op: Op, a: Node, b: Node, span: Span) -> Node:
        type = BOOL if op in COMPARISONS else a.type
        x, y = number(a), number(b)
        if x is not None and y is not None:
            result = arithmetic.binary(op, x, y, a.type)
            return self.undefined(type) if result is None else self.constant(result, type)
        if a.type == BOOL and op in ("and", "or"):
            return self.both(a, b) if op == "and" else self.either(a, b)
        if op in _COMMUTATIVE and y is None and (x is not None or a.id > b.id):
            a, b, y = b, a, x
        if a.type.kind == "float":
            simpler = self._simplify_float(op, a, b, y, span)
        elif y is None:
            simpler = self._simplify_integer(op, a, b, span)
        else:
            simpler = self._simplify_with_constant(op, a, int(y), span)
        return simpler or self.make(op, type, (a, b), span)

    def _simplify_float(self, op: Op, a: Node, b: Node, y: Number | None, span: Span) -> Node | None:
        if (op in ("mul", "div") and y == 1) or (y == 0 and op in ("add", "sub") and self._fast_math):
            return a
        if op == "div" and y and float(y).hex().lstrip("-").startswith("0x1.0000000000000p"):
            return self.binary("mul", a, self.constant(1 / y, a.type), span)
        if op in COMPARISONS and (left := self._as_float(a)) and (right := self._as_float(b)):
            return self.binary(op, left, right, span)
        return None

    def _simplify_integer(self, op: Op, a: Node, b: Node, span: Span) -> Node | None:
        if a is b and op in COMPARISONS:
            return self.true if op in ("eq", "le", "ge") else self.false
        if a is b and op in ("and", "or", "sub", "xor"):
            return a if op in ("and", "or") else self.constant(0, a.type)
        if op in ("add", "sub"):
            # Constants go last, so that unrolled lanes share the rest of a sum.
            (left, x), (right, y) = split_constant(a), split_constant(b)
            if left and right and (x or y):
                offset = self.constant(x + y if op == "add" else x - y, a.type)
                return self.binary("add", self.binary(op, left, right, span), offset, span)
        if op in ("add", "mul"):
            # Operands from outside the loop go together, so that their part is computed outside it.
            for inner, outer in ((a, b), (b, a)):
                if inner.op == op and outer.region.depth < inner.region.depth:
                    steady, moving = sorted(inner.args, key=lambda operand: operand.region.depth)
                    if steady.region.depth < inner.region.depth and steady.op != "constant":
                        return self.binary(op, moving, self.binary(op, steady, outer, span), span)
        return None

    def _simplify_with_constant(self, op: Op, a: Node, y: int, span: Span) -> Node | None:
        type = a.type
        if (y == 0 and op in ("add", "sub", "or", "xor", "shl", "shr")) or (y == 1 and op in ("mul", "div")):
            return a
        if (y == 0 and op in ("mul", "and")) or (y == 1 and op == "rem"):
            return self.constant(0, type)
        if op == "sub":
            return self.binary("add", a, self.constant(-y, type), span)
        if op in ("eq", "ne") and y in (0, 1):
            source = a.args[0] if a.op == "convert" else a
            if source.type == BOOL:
                return source if (op == "eq") == bool(y) else self.negation(source)
        base, offset = split_constant(a)
        if base and op in ("eq", "ne") and (gap := y - offset):
            if gap % (1 << trailing_zeros(base)):
                return self.false if op == "eq" else self.true
            self._want_low_bits(base, (gap & -gap).bit_length())
        if base and offset and op == "add":
            return self.binary("add", base, self.constant(offset + y, type), span)
        mask = y if op == "and" else y - 1 if op == "rem" else 0
        if mask > 0 and mask & (mask + 1) == 0:
            low = residue(a, mask.bit_length())
            if low is not None and (op == "and" or is_natural(a)):
                return self.constant(low, type)
            self._want_low_bits(a, mask.bit_length())
        if y > 1 and y & (y - 1) == 0:
            if op == "mul" or (op == "div" and type.kind == "uint"):
                shift = self.constant(y.bit_length() - 1, INT)
                return self.binary("shl" if op == "mul" else "shr", a, shift, span)
            if op == "rem" and type.kind == "uint":
                return self.binary("and", a, self.constant(y - 1, type), span)
        return None

    def _want_low_bits(self, value: Node, bits: int) -> None:
        for phi in summed_phis(value):
            self.masked[phi] = min(self.masked.get(phi, value.type.bits), bits)

    def select(self, condition: Node, a: Node, b: Node, span: Span) -> Node:
        if condition is self.true or a is b or b.op == "undefined":
            return b if condition is self.false else a
        if condition is self.false or a.op == "undefined":
            return b
        if condition.op == "not":
            return self.select(condition.args[0], b, a, span)
        if a.op == "select" and a.args[0] is condition:
            return self.select(condition, a.args[1], b, span)
        if b.op == "select" and b.args[0] is condition:
            return self.select(condition, a, b.args[2], span)
        if a.op == "select" and a.args[2] is b:
            return self.select(self.both(condition, a.args[0]), a.args[1], b, span)
        if a.type == BOOL and b.op == "constant":
            return self.both(condition, a) if b is self.false else self.either(self.negation(condition), a)
        if a.type == BOOL and a.op == "constant":
            return self.either(condition, b) if a is self.true else self.both(self.negation(condition), b)
        return self.make("select", a.type, (condition, a, b), span)

    def convert(self, a: Node, to: Scalar, span: Span) -> Node:
        if a.type == to:
            return a
        if (value := number(a)) is not None:
            result = arithmetic.convert(value, to)
            return self.undefined(to) if result is None else self.constant(result, to)
        if to == BOOL:
            return self.binary("ne", a, self.constant(0, a.type), span)
        if a.op == "convert" and _keeps_value(a.args[0].type, a.type, to):
            return self.convert(a.args[0], to, span)
        if to == FLOAT and (narrowed := self._narrow(a)):
            return narrowed
        return self.make("convert", to, (a,), span)

    def reinterpret(self, a: Node, to: Scalar, span: Span) -> Node:
        if a.type == to:
            return a
        if a.op == "bits" and len(a.args) == 1 and a.args[0].type == to:
            return a.args[0]
        if "float" not in (a.type.kind, to.kind) or number(a) == 0:
            return self.convert(a, to, span)
        return self.make("bits", to, (a,), span)

    def _narrow(self, wide: Node) -> Node | None:
        """One double operation on floats, rounded to float, equals the float operation."""
        if wide.op != "select" and wide.op not in _EXACT_WHEN_NARROWED:
            return None
        kept = wide.args[:1] if wide.op == "select" else ()
        narrow = [self._as_float(arg) for arg in wide.args[len(kept) :]]
        operands = tuple(arg for arg in narrow if arg)
        return self.make(wide.op, FLOAT, kept + operands, wide.span) if all(narrow) else None

    def _as_float(self, wide: Node) -> Node | None:
        """The float that a double exactly equals."""
        if wide.type.kind != "float" or wide.type.bits <= FLOAT.bits:
            return None
        if wide.op == "convert" and wide.args[0].type == FLOAT:
            return wide.args[0]
        value = number(wide)
        if value is None or abs(value) > _LARGEST_FLOAT:
            return None
        return (
            self.constant(value, FLOAT) if struct.unpack("f", struct.pack("f", value))[0] == value else None
        )


def _keeps_value(source: Scalar, middle: Scalar, to: Scalar) -> bool:
    """Whether converting by way of `middle` equals converting directly."""
    if (source.kind == "float") != (middle.kind == "float"):
        return False
    if middle.kind != "float" and to.kind != "float" and to.bits <= middle.bits:
        return True
    return middle.bits > source.bits and not (source.kind == "int" and middle.kind == "uint")
