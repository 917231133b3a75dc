"""The state of one attempt at building a graph, and how branches and jumps become guards."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

from loopsight import limits
from loopsight.dataflow.build_facts import BuildFacts
from loopsight.dataflow.forwarding import Forwarding
from loopsight.dataflow.graph import Effect, Graph, Memory, Node, Op, Region
from loopsight.dataflow.operations import Operations
from loopsight.dataflow.registers import Changes, JournalMark, Registers
from loopsight.dataflow.values import Slot, Value
from loopsight.errors import RefusedInput
from loopsight.ir.declarations import Variable
from loopsight.ir.design import Kernel
from loopsight.ir.expressions import Expression
from loopsight.ir.statements import Loop, Statement
from loopsight.ir.types import BOOL, Scalar
from loopsight.source.positions import Span

T = TypeVar("T")
Jump = Literal["break", "continue", "return"]
_STEPS_PER_ACCESS = 150
"""Accesses are compared in pairs later, so each counts as this much effort."""


def too_large(kernel: Kernel, limit: int, what: str) -> RefusedInput:
    return RefusedInput(
        f"kernel '{kernel.name}' has more than {limit:,} {what} once calls are inlined and loops unrolled"
    )


@dataclass(frozen=True, slots=True)
class BuildOptions:
    compute_id: tuple[int, ...] | None = (0, 0, 0)
    """None leaves it a symbol, so that one graph serves every compute unit."""
    unroll_overrides: Mapping[Loop, int] = field(default_factory=dict)
    keep_loops: bool = False
    """Unroll nothing, whatever the directives say."""
    fast_math: bool = False
    register_bytes: int = 0
    """An array up to this size stays in registers even if it is indexed at run time."""
    written_register_bytes: int = 0
    """The same, if only writes are indexed at run time."""
    automatic_unroll_size: int = 0
    """A loop is unrolled unasked if its trips times its IR nodes come to at most this."""
    local_argument_bytes: int = 0
    checkpoint: Callable[[], None] = lambda: None


@dataclass(eq=False, slots=True)
class JumpTarget:
    """The end of a construct that `break`, `continue` or `return` can jump to."""

    kind: Jump
    mark: JournalMark
    guard: Node
    region: Region
    result: Slot | None = None
    """A function's value; for a loop that stays, whether it was left by `return`."""
    paths: list[tuple[Node, Changes]] = field(default_factory=list)
    bypassed: bool = False


class Builder:
    def __init__(
        self,
        kernel: Kernel,
        options: BuildOptions,
        facts: BuildFacts,
        evaluators: Mapping[type, Callable[[Builder, Any], Value]],
        executors: Mapping[type, Callable[[Builder, Any], object]],
    ) -> None:
        self.options = options
        self.facts = facts
        self._evaluators = evaluators
        self._executors = executors
        self.region = Region(None, None, 0)
        self.graph = Graph(kernel, self.region)
        self.ops = Operations(self.region, fast_math=options.fast_math)
        self.region.guard, self.region.proceed = self.ops.true, self.ops.false
        self.region.iteration = self.ops.constant(0, Scalar("int", 32))
        self.registers = Registers(self.ops)
        self.forwarding = Forwarding(facts)
        self.guard = self.ops.true
        self.storage: dict[Variable, Slot | Memory] = {}
        self.arrays: list[Slot] = []
        self.tables: dict[Memory, Value] = {}
        """The initial contents of on-chip arrays, until they are written."""
        self.jump_targets: list[JumpTarget] = []
        self.currents: list[Callable[[], Value]] = []
        self.probing: JournalMark | None = None
        """Set while a lane is tried out, to see whether its loop is a shift."""
        self.steps = 0
        self.accesses = 0
        self.unrolls_open = 0

    def evaluate(self, expression: Expression) -> Value:
        self.steps += 1
        return self._evaluators[type(expression)](self, expression)

    def execute(self, statement: Statement) -> None:
        self._executors[type(statement)](self, statement)

    def count_access(self) -> None:
        self.steps += _STEPS_PER_ACCESS
        self.accesses += 1
        self.check_effort()

    def check_effort(self) -> None:
        self.options.checkpoint()
        if self.steps > limits.MAX_BUILD_STEPS:
            raise too_large(self.graph.kernel, limits.MAX_BUILD_STEPS, "operations")
        if self.accesses > limits.MAX_ACCESSES:
            raise too_large(self.graph.kernel, limits.MAX_ACCESSES, "memory accesses")

    def scalar(self, expression: Expression) -> Node:
        value = self.evaluate(expression)
        if isinstance(value, dict):
            value = value.get(0) or self.ops.undefined(BOOL)
        return value if isinstance(value, Node) else self.registers.as_node(value, expression.span)

    def condition(self, expression: Expression | None) -> Node:
        if expression is None:
            return self.ops.true
        return self.ops.convert(self.scalar(expression), BOOL, expression.span)

    @property
    def alive(self) -> bool:
        return self.guard is not self.ops.false

    def emit(self, op: Op, operands: tuple[Node, ...], span: Span, type: Scalar = BOOL) -> Effect:
        args = (self.guard, *operands)
        effect = Effect(op, type, args, self.region, span, self.ops.next_id(), guard=self.guard)
        return self.place(effect)

    def place(self, effect: Effect) -> Effect:
        effect.weight = self.ops.weight
        effect.region.body.append(effect)
        return effect

    def branch(
        self, condition: Node, then: Callable[[], T], otherwise: Callable[[], T], span: Span
    ) -> list[T]:
        """Build the arms that can be reached, each under its guard, and join their variables."""
        ops, before, mark = self.ops, self.guard, self.registers.mark()
        guards = (ops.both(before, condition), ops.both(before, ops.negation(condition)))
        if ops.false in guards:
            return [otherwise() if guards[0] is ops.false else then()]
        results, paths, ends = [], [], []
        for self.guard, arm in zip(guards, (then, otherwise), strict=True):
            results.append(arm())
            changes = self.registers.undo(mark)
            ends.append(self.guard)
            if self.alive:
                paths.append((condition, changes))
        self.registers.join(paths, span)
        self.guard = before if tuple(ends) == guards else ops.either(*ends)
        return results

    def open(self, kind: Jump, result: Slot | None = None) -> JumpTarget:
        self.jump_targets.append(JumpTarget(kind, self.registers.mark(), self.guard, self.region, result))
        return self.jump_targets[-1]

    def innermost(self, kind: Jump) -> JumpTarget | None:
        for target in reversed(self.jump_targets):
            if target.kind == kind:
                return target
        return None

    def jump(self, kind: Jump) -> None:
        target = self.innermost(kind)
        if target is None:
            return
        if target.region is not self.region:
            # A return from within a loop that stays: leave the loop, and return after it.
            target = next(target for target in self.jump_targets if target.region is self.region)
            assert target.result
            self.registers.write(target.result, 0, self.ops.true)
        for passed in self.jump_targets[self.jump_targets.index(target) + 1 :]:
            passed.bypassed = True
        target.paths.append((self.guard, self.registers.changes(target.mark)))
        self.guard = self.ops.false

    def jump_if(self, condition: Node, kind: Jump, span: Span) -> None:
        if condition is not self.ops.false:
            self.branch(condition, lambda: self.jump(kind), lambda: None, span)

    def close(self, span: Span) -> None:
        target = self.jump_targets.pop()
        if not target.paths:
            return
        changes = self.registers.undo(target.mark)
        paths = [*target.paths, (self.guard, changes)] if self.alive else target.paths
        self.registers.join(paths, span)
        if target.bypassed:
            for guard, _ in target.paths:
                self.guard = self.ops.either(guard, self.guard)
        else:
            self.guard = target.guard
