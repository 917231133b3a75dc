"""`task_sequence`. Each is hardware of its own, so it becomes a kernel that runs beside its starter.

`async` writes to one channel and `get` reads from another. What the task can work out for itself from the
kernel's arguments, such as how often it is started and with which sizes, it does: the estimate then knows it.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from math import prod

from loopsight.ir import expressions as ex
from loopsight.ir import statements as st
from loopsight.ir.counted_loops import counted_loop
from loopsight.ir.declarations import Channel, Directive, Variable
from loopsight.ir.design import Kernel
from loopsight.ir.queries import assigned, form, is_pure, jumps, unconverted, variables_in
from loopsight.ir.types import BOOL, INT, VOID, Type
from loopsight.ir.walk import Node, children, substituted, walk
from loopsight.lowering.core import operators
from loopsight.lowering.core.entities import (
    Entity,
    Handle,
    LibraryName,
    Overloads,
    TaskSequence,
    Unreadable,
)
from loopsight.lowering.cxx import calls, declarators, overloads, templates
from loopsight.lowering.cxx.call_site import CallSite
from loopsight.lowering.libraries import library_types
from loopsight.lowering.libraries.collectives import counting

_CAPACITIES = ("invocation_capacity", "response_capacity")
_Path = tuple[Node, ...]
_Make = Callable[[ex.Expression | None], st.Statement]


def declared(of: LibraryName, site: CallSite) -> TaskSequence:
    function, kernel, span = of.arguments[0], site.scope.unit.frame.kernel, site.span.implied
    if not (kernel and isinstance(function, Overloads)):
        raise Unreadable(site.span, "a `task_sequence` needs a function, and a kernel around it")
    # The capacities were template arguments at first, and are properties now.
    given = dict(zip(_CAPACITIES, of.arguments[1:], strict=False))
    listed = of.arguments[-1].of if isinstance(of.arguments[-1], Handle) else of.arguments[-1]
    if isinstance(listed, LibraryName):
        given = {
            each.name: each.arguments[0]
            for each in listed.arguments
            if isinstance(each, LibraryName) and each.arguments
        }
    depths = [
        library_types.integer_at((given[each],), 0, site.span) if each in given else 1 for each in _CAPACITIES
    ]
    starts, results = (Channel("", BOOL, span, depth=depth) for depth in depths)
    task = TaskSequence(function, starts, results)
    kernel.tasks.append(task)
    return task


def method(task: TaskSequence, name: str, site: CallSite) -> Entity | None:
    span = site.span.implied
    if name == "get":
        task.is_collected = True
        return _in_order(ex.ChannelRead(_result_type(task, site), span, task.results))
    if name != "async":
        return None
    call = calls.invoke(task.function, replace(site, span=span), site.span)
    if not isinstance(call, ex.Call):
        return call
    start = ex.ChannelWrite(VOID, span, task.starts, ex.Comma(VOID, span, call.arguments))
    task.calls[start] = call
    return _in_order(start)


def _in_order(call: ex.Expression) -> ex.Expression:
    """Unlike calls of pipes, these are not made side by side."""
    return ex.Comma(call.type, call.span, (ex.Synchronise(VOID, call.span, "fence"), call))


def _result_type(task: TaskSequence, site: CallSite) -> Type:
    known = next((each.type for each in task.calls.values()), None)
    if known is None:  # In a loop, a `get` may come before the first `async`.
        routine = task.function.routines[0]
        parameters = templates.parameters_of(routine.template)
        bound = templates.positional(parameters, task.function.arguments, site.span)
        scope = templates.bound_scope(parameters, bound, routine.scope, site.span)
        known = declarators.storable(overloads.result_of(routine, scope).type, site.span, site.scope)
    return BOOL if known == VOID else known


def detached(kernel: Kernel, tasks: Sequence[TaskSequence]) -> Iterator[Kernel]:
    """A kernel for each task that is started. `kernel` now waits for them, as their destructors do."""
    if not tasks:
        return
    inputs = _Inputs(kernel)
    for task in tasks:
        if paths := list(_paths(kernel.body, task, ())):
            yield _Task(task, paths, inputs).kernel(kernel)


def _paths(node: Node, task: TaskSequence, around: _Path) -> Iterator[_Path]:
    """To each `async`, from the outside."""
    path = (*around, node)
    if node in task.calls:
        yield path
    for child in (*children(node), *([node.function.body] if isinstance(node, ex.Call) else ())):
        yield from _paths(child, task, path)


class _Inputs:
    """Writes values in terms of the kernel's arguments."""

    def __init__(self, kernel: Kernel) -> None:
        self.changing = assigned(kernel.body)
        self.arguments = {each.variable for each in kernel.parameters} - self.changing
        nodes = walk(kernel.body, into_calls=True)
        self.initial = {node.variable: node.initial for node in nodes if isinstance(node, st.Declare)}

    def value(self, node: ex.Expression, path: _Path, counters: Sequence[Variable]) -> ex.Expression | None:
        if isinstance(node, ex.Name):
            variable = node.variable
            if variable in self.arguments or variable in counters or variable.space == "constant":
                return node
            passed = (
                given
                for call in path
                if isinstance(call, ex.Call)
                for parameter, given in zip(call.function.parameters, call.arguments, strict=False)
                if parameter is variable
            )
            defined = next(passed, self.initial.get(variable))
            return self.value(defined, path, counters) if defined and variable not in self.changing else None
        if isinstance(node, ex.Dereference) or not is_pure(node):
            return None
        parts = {
            each: self.value(each, path, counters)
            for each in children(node)
            if isinstance(each, ex.Expression)
        }
        return substituted(node, parts) if all(parts.values()) else None


class _Task:
    def __init__(self, task: TaskSequence, paths: list[_Path], inputs: _Inputs) -> None:
        self.task, self.paths, self.inputs, self.span = task, paths, inputs, task.starts.span
        self.calls = [task.calls[path[-1]] for path in paths if isinstance(path[-1], ex.ChannelWrite)]
        self.counters: list[Variable] = []
        self.is_counted = False

    def kernel(self, starter: Kernel) -> Kernel:
        task, span = self.task, self.span
        name = f"{starter.name}::{task.name}"
        task.starts.name, task.results.name = f"{name}.async", f"{name}.get"
        task.results.element = BOOL if self.calls[0].type == VOID else self.calls[0].type
        repeat = self._repetition()
        self.is_counted = repeat is not None
        body = st.Block(
            span, (repeat(self._run) if repeat else st.Loop(span, span, (), None, None, self._run(None)),)
        )
        if any(isinstance(node, st.Loop) for node in walk(self.calls[0], into_calls=True)):
            for loop in (node for node in walk(body) if isinstance(node, st.Loop)):
                loop.directives = (Directive("max_concurrency", (1,), span),)  # One run follows another.
        if repeat and not task.is_collected:
            wait = repeat(
                lambda _: st.Evaluate(
                    span, _in_order(ex.ChannelRead(task.results.element, span, task.results))
                )
            )
            starter.body = replace(starter.body, statements=(*starter.body.statements, wait))
        used = variables_in(body)
        parameters = tuple(each for each in starter.parameters if each.variable in used)
        return Kernel(
            name,
            starter.span.implied,
            span,
            "single-task",
            parameters,
            body,
            starter.directives,
            complete=starter.complete,
            started_by=starter.name,
        )

    def _repetition(self) -> Callable[[_Make], st.Statement] | None:
        """What runs a statement as often as the task is started; None if only the starter can tell."""
        span, controls = self.span, [list(_controls(path)) for path in self.paths]
        if len(self.paths) > 1:
            trips = [[self._trips(node) for node, _ in each] for each in controls]
            if any(None in each for each in trips):
                return None
            count = ex.Constant(INT, span, sum(prod(filter(None, each)) * all(each) for each in trips))
            loop = partial(counting, "start", ex.Constant(INT, span, 0), count, 1)
            return (lambda make: loop(lambda _: make(None))) if any(controls) else loop
        copies: list[st.Loop | st.If] = []
        for node, inner in controls[0]:
            if not (copy := self._copied(node, inner)):
                self.counters.clear()
                return None
            copies.append(copy)

        def repeat(make: _Make) -> st.Statement:
            body = make(None)
            for each in reversed(copies):
                body = replace(each, body=body) if isinstance(each, st.Loop) else replace(each, then=body)
            return body

        return repeat

    @staticmethod
    def _trips(node: Node) -> int | None:
        counted = counted_loop(node) if isinstance(node, st.Loop) and not any(jumps(node)) else None
        if not (counted and counted.first):
            return None
        parts = [unconverted(each) for each in (counted.first, counted.bound, counted.step)]
        numbers = [int(each.value) for each in parts if isinstance(each, ex.Constant)]
        return counted.trips(*numbers) if len(numbers) == len(parts) else None

    def _copied(self, node: Node, inner: Node) -> st.Loop | st.If | None:
        span, path, nothing = self.span, self.paths[0], st.Block(self.span, ())
        if isinstance(node, st.If) and (test := self.inputs.value(node.condition, path, self.counters)):
            return st.If(span, test if inner is node.then else operators.unary("!", test, span), nothing)
        counted = counted_loop(node) if isinstance(node, st.Loop) and not any(jumps(node)) else None
        if not (counted and counted.first and counted.loop.condition and counted.is_plain):
            return None
        self.counters.append(counted.counter)
        first, test, by = (
            self.inputs.value(each, path, self.counters)
            for each in (counted.first, counted.loop.condition, counted.step)
        )
        if not (first and test and by):
            return None
        step = operators.assign(
            "+" if counted.sign > 0 else "-", ex.Name(counted.counter.type, span, counted.counter), by, span
        )
        return st.Loop(span, span, (st.Declare(span, counted.counter, first),), test, step, nothing)

    def _run(self, start: ex.Expression | None) -> st.Statement:
        """One run of the function. `start` counts the `async` calls, if several follow one another."""
        task, span, call = self.task, self.span, self.calls[0]
        known = [self._argument(position, start) for position in range(len(call.arguments))]
        sent = [position for position, each in enumerate(known) if each is None]
        packet = library_types.tuple_type("tuple", [call.arguments[at].type for at in sent] or [BOOL])
        task.starts.element = packet
        for write, each in task.calls.items():
            parts = tuple(
                (slot.offset, each.arguments[at]) for slot, at in zip(packet.fields, sent, strict=False)
            )
            write.value = ex.Compose(packet, write.span, parts)
        given = ex.Name(packet, span, Variable("arguments", packet, span))
        arguments = tuple(
            each or operators.element(given, sent.index(at), span) for at, each in enumerate(known)
        )
        result: ex.Expression = replace(call, arguments=arguments)
        if call.type == VOID:
            result = ex.Comma(BOOL, span, (result, ex.Constant(BOOL, span, 1)))
        if task.is_collected or self.is_counted:
            result = ex.ChannelWrite(VOID, span, task.results, result)
        return st.Block(
            span,
            (
                st.Declare(span, given.variable, ex.ChannelRead(packet, span, task.starts)),
                st.Evaluate(span, result),
            ),
        )

    def _argument(self, position: int, start: ex.Expression | None) -> ex.Expression | None:
        """None if it has to be sent."""
        values = [
            self.inputs.value(call.arguments[position], path, self.counters)
            for call, path in zip(self.calls, self.paths, strict=True)
        ]
        known = [each for each in values if each]
        if len(known) < len(values) or (start is None and len(set(map(form, known))) > 1):
            return None
        chosen = known[0]
        for at, each in enumerate(known):
            if start and form(each) != form(known[0]):
                is_this = operators.binary("==", start, ex.Constant(INT, self.span, at), self.span)
                chosen = ex.Conditional(each.type, self.span, is_this, each, chosen)
        return chosen


def _controls(path: _Path) -> Iterator[tuple[Node, Node]]:
    """The loops and branches around its end, each with its part that holds it."""
    kinds = st.Loop | st.If | st.Switch | ex.Conditional
    return ((node, inner) for node, inner in pairwise(path) if isinstance(node, kinds))
