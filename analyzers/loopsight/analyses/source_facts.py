"""Flow-insensitive facts about a function as it is written: aliases, invariance, counted loops and ranges.

Rewrites need these, as the graph has folded away the text that they edit. Each goes by a list of the
constructs that it knows, and any other makes the answer unknown.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, cached_property

from loopsight.analyses import liveness
from loopsight.analyses.intervals import Interval, combine, fits, hull, whole_range
from loopsight.ir import expressions as ir
from loopsight.ir.answers import Answer, Unproven
from loopsight.ir.counted_loops import CountedLoop, counted_loop
from loopsight.ir.declarations import Variable
from loopsight.ir.expressions import Expression
from loopsight.ir.queries import declared, holder, is_integer, pointed_from, roots
from loopsight.ir.statements import Declare, Function, Loop, Statement
from loopsight.ir.types import Pointer, Scalar
from loopsight.ir.walk import Node, children, walk

Storage = Variable | None
"""A variable, what a pointer from outside leads to, or None for anything."""

_ARITHMETIC = (
    *(ir.Constant, ir.Name, ir.Unary, ir.Binary, ir.Convert, ir.Reinterpret, ir.Conditional),
    *(ir.Member, ir.Swizzle, ir.Compose, ir.Builtin, ir.WorkItem),
)
_READING = (*_ARITHMETIC, ir.Index, ir.Dereference, ir.Offset, ir.AddressOf, ir.Current, ir.Comma)
_ANY_INTEGER = -(1 << 63), 1 << 64


class SourceFacts:
    def __init__(self, function: Function) -> None:
        self.function = function
        self.counted = cache(self._counted)
        self._writes = cache(self._find_writes)
        self._roots = cache(lambda pointer: roots(self.nodes, pointer))

    @cached_property
    def nodes(self) -> list[Node]:
        """Everything in the function and in those that it calls."""
        return list(walk(self.function.body, into_calls=True))

    @cached_property
    def parents(self) -> dict[Node, Node]:
        return {child: node for node in self.nodes for child in children(node)}

    def around(self, node: Node) -> Iterator[Node]:
        """What holds `node`, innermost first, up to the body of its function."""
        while node in self.parents:
            node = self.parents[node]
            yield node

    def loops_around(self, node: Node) -> list[Loop]:
        return [outer for outer in self.around(node) if isinstance(outer, Loop)]

    def function_of(self, node: Node) -> Function:
        *_, top = node, *self.around(node)
        called = (each.function for each in self.nodes if isinstance(each, ir.Call))
        return next((function for function in called if function.body is top), self.function)

    @cached_property
    def declarations(self) -> dict[Variable, Declare]:
        return {node.variable: node for node in self.nodes if isinstance(node, Declare)}

    @cached_property
    def escaped(self) -> set[Storage]:
        """The variables whose address is taken."""
        return {holder(node.place) for node in self.nodes if isinstance(node, ir.AddressOf)} - {None}

    def written(self, within: Node) -> set[Storage]:
        """The variables that it may change, and None if it writes through a pointer that was not followed."""
        variables, pointees = self._writes(within)
        return variables | {each for each in pointees if not (each and isinstance(each.type, Pointer))}

    def may_change(self, variable: Variable, within: Node) -> bool:
        written = self.written(within)
        is_reachable = variable in self.escaped or variable.space in ("local", "global")
        return variable.volatile or variable in written or (is_reachable and None in written)

    def is_invariant(self, expression: Expression, loop: Loop) -> Answer:
        """Whether it has no effect, and the same value just before the loop as anywhere in it."""
        own, local = liveness.declared_in(expression), declared(loop)
        if self.written(expression) - own or any(self._writes(expression)[1] - own):
            return Unproven("it has an effect", refuted=True)
        for node in walk(expression, into_calls=True):
            if isinstance(node, ir.Name) and node.variable not in own:
                if node.variable in local or self.may_change(node.variable, loop):
                    return Unproven(f"`{node.variable.name}` may change in the loop")
            elif isinstance(node, ir.Dereference) and self._may_be_stored_to(node.pointer, loop):
                return Unproven("it reads memory that the loop may write")
            elif not isinstance(node, (*_READING, Statement, ir.Call, ir.Assign)):
                return Unproven("it may have an effect")
        return True

    def can_evaluate_early(self, expression: Expression) -> Answer:
        """Whether it is harmless where the program would not have evaluated it: no load, trap or wrap."""
        for node in walk(expression):
            if not isinstance(node, _ARITHMETIC):
                return Unproven("it reads memory or calls a function")
            if isinstance(node, ir.Binary) and node.operator in ("div", "rem"):
                low, high = self.range_of(node.right)
                if low <= 0 and high >= -1:
                    return Unproven("it may divide by zero")
            drops = isinstance(node, ir.Binary) and node.operator == "sub" and is_integer(node.type)
            if drops and self.range_of(node)[0] == 0 and self._derived(node, None)[0] < 0:
                return Unproven("it may wrap below zero")
        return True

    def is_needed_after(self, variable: Variable, loop: Loop) -> bool:
        return variable in self.escaped or liveness.is_needed_after(variable, loop, self.function_of(loop))

    def _counted(self, loop: Loop) -> CountedLoop | Unproven:
        """As `counted_loop`, and no store reaches the counter, the bound or the step."""
        if not (count := counted_loop(loop)):
            return count
        if self.may_change(count.counter, loop.body):
            return Unproven(f"`{count.counter.name}` may be changed through a pointer")
        for part in (count.bound, count.step):
            if not (answer := self.is_invariant(part, loop)):
                return Unproven(
                    f"the bound or the step of `{count.counter.name}` is not fixed: {answer.reason}"
                )
        return count

    def trips(self, loop: Loop) -> int | None:
        """If it is a constant. A jump may end the loop sooner."""
        count = self.counted(loop)
        ends = [self.range_of(end) for end in (count.first, count.bound, count.step) if end] if count else []
        values = [low for low, high in ends if low == high]
        return count.trips(*values) if count and len(values) == 3 else None

    def terminates(self, count: CountedLoop) -> Answer:
        """Whether the counter reaches its bound without wrapping. A wide one is taken not to overflow."""
        kind, stride, direction = count.counter.type, count.stride, 1 if count.ascends else -1
        assert isinstance(kind, Scalar) and isinstance(count.bound.type, Scalar)
        if self.trips(count.loop) is not None:
            return True
        first, bound = (
            self.range_of(count.first) if count.first else whole_range(kind),
            self.range_of(count.bound),
        )
        if stride is None or stride * direction <= 0:
            return Unproven(f"the step of `{count.counter.name}` may not lead towards its bound")
        is_before = first[1] <= bound[0] if count.ascends else first[0] >= bound[1]
        if count.comparison == "ne" and not (abs(stride) == 1 and is_before):
            return Unproven(f"`{count.counter.name}` may miss its bound")
        last = bound[count.ascends] - (0 if count.is_inclusive else direction) + stride
        is_wide = kind.bits >= 32 and (count.ascends or kind.kind == count.bound.type.kind == "int")
        stays = is_wide or all(fits((last, last), each) for each in (kind, count.bound.type))
        return stays or Unproven(f"`{count.counter.name}` may wrap before it reaches its bound")

    def range_of(self, expression: Expression, constants: list[ir.Constant] | None = None) -> Interval:
        """The least and greatest value. The constants that the answer rests on are added to `constants`."""
        kind = expression.type
        if not isinstance(kind, Scalar) or kind.kind == "float":
            return _ANY_INTEGER
        found = self._derived(expression, constants)
        return found if fits(found, kind) else whole_range(kind)

    def _derived(self, node: Node, constants: list[ir.Constant] | None) -> Interval:
        def of(*operands: Expression) -> list[Interval]:
            return [self.range_of(operand, constants) for operand in operands]

        match node:
            case ir.Constant(value=value):
                if constants is not None:
                    constants.append(node)
                return int(value), int(value)
            case ir.Convert(operand=operand):
                return of(operand)[0]
            case ir.Conditional(then=then, otherwise=otherwise):
                return hull(of(then, otherwise))
            case ir.Binary(operator=operator, left=left, right=right, type=Scalar() as kind):
                return combine(operator, of(left, right), kind) or _ANY_INTEGER
            case ir.Builtin(name=name, arguments=arguments, type=Scalar() as kind):
                return combine(name, of(*arguments), kind) or _ANY_INTEGER
            case ir.Name(variable=variable):
                inside = [node, *self.around(node)]
                for loop in (each for each in self.loops_around(node) if each.body in inside):
                    count = self.counted(loop)
                    if count and count.counter is variable and count.first and self.terminates(count):
                        (low, high), (least, most) = of(count.first, count.bound)
                        slack = not count.is_inclusive
                        return (low, most - slack) if count.ascends else (least + slack, high)
                declaration = self.declarations.get(variable)
                initial = declaration.initial if declaration else variable.initial
                if (
                    initial
                    and declaration not in inside
                    and not self.may_change(variable, self.function.body)
                ):
                    return of(initial)[0]
        return _ANY_INTEGER

    def _find_writes(self, within: Node) -> tuple[set[Storage], set[Storage]]:
        """The variables that are assigned to by name, and the roots of the pointers written through."""
        variables: set[Storage] = set()
        pointers: set[Storage] = set()
        for node in walk(within, into_calls=True):
            match node:
                case ir.Assign(target=target) if variable := holder(target):
                    variables.add(variable)
                case ir.Assign(target=target):
                    pointers.add(self._pointer_in(target))
                case ir.Atomic() | ir.Builtin() | ir.ChannelRead() | ir.GroupCopy():
                    given = (each for each in children(node) if isinstance(each, Expression))
                    pointers.update(pointed_from(each) for each in given if isinstance(each.type, Pointer))
                case _ if not isinstance(node, (*_READING, Statement, ir.Call, ir.ChannelWrite, ir.Print)):
                    pointers.add(None)
        return variables, {root for pointer in pointers for root in self._roots(pointer)}

    def _pointer_in(self, place: Expression) -> Storage:
        while isinstance(place, ir.Index | ir.Member | ir.Swizzle):
            place = place.base
        return pointed_from(place.pointer) if isinstance(place, ir.Dereference) else None

    def _may_be_stored_to(self, pointer: Expression, loop: Loop) -> bool:
        ours, (variables, theirs) = self._roots(pointed_from(pointer)), self._writes(loop)
        if isinstance(pointer.type, Pointer) and pointer.type.volatile:
            return True
        if None in ours or None in theirs:
            return bool(theirs or variables & self.escaped)
        outside = [
            [each.type for each in side if each and each not in self._own and isinstance(each.type, Pointer)]
            for side in (ours, theirs)
        ]
        apart = (a.restrict or b.restrict for a in outside[0] for b in outside[1])
        return bool(ours & (theirs | variables)) or not all(apart)

    @cached_property
    def _own(self) -> set[Variable]:
        return liveness.declared_in(self.function.body)
