"""The runtime's operations, to which lowering reduces both OpenCL's and SYCL's calls.

A command group opens with `submit`, gathers what it waits for and one action, and closes with `submitted`.
The operation `NAME` is the method `on_NAME`, here or in `managed.py`.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from loopsight.host.evaluation import allocated, moved
from loopsight.host.run import c_library
from loopsight.host.run.commands import (
    Accessor,
    Barrier,
    Buffer,
    Command,
    Copy,
    Direction,
    KernelLaunch,
    Queue,
    Repeat,
    Step,
    Wait,
    counted,
)
from loopsight.host.run.managed import ManagedBuffers
from loopsight.host.run.memory import MOST_ELEMENTS, NULL, exact, only
from loopsight.host.run.progressions import Residue
from loopsight.host.values import Known, Place, Resource, Root, Value
from loopsight.ir import expressions as e
from loopsight.ir.design import RUNTIME, UNREAD, Launch
from loopsight.ir.types import ULONG, VOID, Pointer
from loopsight.source.positions import NO_SPAN, Span

if TYPE_CHECKING:
    from loopsight.host.run.runner import Runner

_HANDLE = Pointer(VOID)
_MAPPED, _MAPPED_BYTES = -1, -2
_LAUNCHING = re.compile(r"NDRange|Task|Functor|make_kernel|submit|single_task|parallel_for")
_ONLY_ASKS = re.compile(r"cl(?!Enqueue)[A-Z]\w*|get\w*Info|f?printf|assert|may change")


@dataclass(eq=False, slots=True)
class KernelObject(Resource):
    """Its cells are its arguments, by position."""

    kernel: str | None


@dataclass(slots=True)
class Group:
    span: Span
    queue: Queue | None
    after: list[Command] = field(default_factory=list)
    awaits_unknown: bool = False
    accessors: list[Accessor] = field(default_factory=list)
    actions: list[Command] = field(default_factory=list)


class Runtime:
    def __init__(self, runner: Runner) -> None:
        self.runner, self.group = runner, Group(NO_SPAN, None)
        self.is_open = False
        self.buffers = ManagedBuffers(runner)
        self.has_launched = False
        self.periodic: list[tuple[Repeat, Residue, bool]] = []
        """Arms whose counts wait for the end of their phase."""
        self._queues: dict[int, Queue] = {}
        self._span = NO_SPAN

    @contextmanager
    def unheard(self) -> Iterator[None]:
        """For code that the run does not take."""
        runner, own = self.runner, dict(vars(self))
        heard = runner.guesses, runner.assumptions, runner.unknowns
        self.group = replace(self.group, after=[], accessors=[], actions=[])
        runner.assumptions, runner.unknowns = {}, {}
        try:
            yield
        finally:
            vars(self).update(own)
            runner.guesses, runner.assumptions, runner.unknowns = heard

    def perform(self, call: e.Opaque, operands: list[Value]) -> Value:
        self._span = self.runner.where(call.span)
        name = f"on_{call.what.removeprefix(RUNTIME)}"
        of_buffers = getattr(self.buffers, name, None)
        result: Value = of_buffers(self._span, *operands) if of_buffers else getattr(self, name)(*operands)
        return result

    def any_work(self, steps: Sequence[Step]) -> bool:
        return any(isinstance(command, KernelLaunch | Copy) for command, _ in counted(steps))

    def lose(self, span: Span, why: str, *, launches: bool = True) -> None:
        """Any commands may be issued here."""
        self.runner.unknowns.setdefault(span, why)
        self.runner.record(Copy(span=span, direction=None, conditions=(span,)))
        if launches:
            self.runner.record(KernelLaunch(span=span, kernel=None, conditions=(span,)))

    def suspect(self, call: e.Opaque, operands: list[Value]) -> None:
        """Of code that is not followed."""
        runner, span = self.runner, self.runner.where(call.span)
        roots = [] if _ONLY_ASKS.fullmatch(call.what) else self._reachable(list(operands))
        for root in roots:
            if isinstance(root, KernelObject):
                runner.memory.roots[root] = {}
        if runner.paths.hides_commands(call):
            why = "this code was not understood" if call.what == UNREAD else f"`{call.what}` was not followed"
            self.lose(span, why, launches=any(map(_LAUNCHING.search, runner.paths.words(call))))
        elif call.what not in runner.code.functions and any(isinstance(each, Queue) for each in roots):
            launches = any(isinstance(each, KernelObject) for each in roots)
            self.lose(
                span, f"`{call.what}` is given a queue, and what it does is not known", launches=launches
            )

    def _reachable(self, values: list[Value]) -> list[Root]:
        found: list[Root] = []
        for value in values:
            if isinstance(value, dict):
                values += value.values()
            elif isinstance(value, Place) and value.root not in found:
                found.append(value.root)
                if not isinstance(value.root, Resource):
                    values += [cell.value for cell in self.runner.memory.cells(value.root).values()]
        return found

    def _made(self, root: Root) -> Place:
        self.runner.memory.roots[root] = {}
        return Place(root)

    def on_assumed(self, value: Value, why: Value) -> Value:
        reason = c_library.text_of(self.runner, why)
        return value.doubted(reason) if isinstance(value, Known) and reason else None

    def on_elsewhere(self) -> None:
        """A function of another file has kernels of its own, but may copy."""
        self.lose(self._span, "this function has no source here, and is given a queue", launches=False)

    def on_option(self) -> Value:
        """Whether the command line has one."""
        self.runner.asked_for_arguments = True
        return self.runner.argc and Known(0, self.runner.argc.assumptions)

    def on_queue(self, in_order: Value, key: Value = None, name: Value = None) -> Value:
        """Those with one `key` are the same."""
        order = None if exact(in_order) is None else bool(exact(in_order))
        made = Queue(self._span, order, c_library.text_of(self.runner, name) or "")
        return self._made(made if (number := exact(key)) is None else self._queues.setdefault(number, made))

    def on_buffer(self, size: Value, bank: Value = NULL) -> Value:
        self.runner.rely_on(size)
        return self._made(Buffer(self._span, exact(size), exact(bank) or None))

    def on_kernel(self, name: Value) -> Value:
        return self._made(
            KernelObject(c_library.text_of(self.runner, name) if isinstance(name, Place) else None)
        )

    def on_argument(self, kernel: Value, position: Value, size: Value, pointer: Value) -> None:
        memory, at = self.runner.memory, exact(position)
        given = memory.bytes_at(pointer, exact(size) or 8) if isinstance(pointer, Place) else None
        if exact(pointer) == 0:
            given = {"local": size}
        roots = kernel.roots if isinstance(kernel, Place) else {*memory.roots, *memory.initial}
        for root in roots:
            if isinstance(root, KernelObject) and at is None:
                memory.roots[root] = {}
            elif isinstance(root, KernelObject) and at is not None:
                memory.note(root, at, given if only(kernel) else None)

    def on_submit(self, queue: Value) -> None:
        self.group, self.is_open = (
            Group(self._span, root if isinstance(root := only(queue), Queue) else None),
            True,
        )

    def _events(self, events: Value, count: Value) -> Iterator[Command | None]:
        """One event, or `count` of them behind a pointer. None stands for those that are not known."""
        if isinstance(root := only(events), Command):
            yield root
        elif exact(events) == 0 or exact(count) == 0:
            return
        elif isinstance(events, Place) and (length := exact(count)) and length <= MOST_ELEMENTS:
            for at in range(length):
                yield from self._events(self.runner.memory.read(moved(events, Known(at), 8), _HANDLE), None)
        else:
            yield None

    def on_depends(self, events: Value, count: Value = None) -> None:
        found = list(self._events(events, count))
        self.group.after += filter(None, found)
        self.group.awaits_unknown |= None in found

    def on_wait(self, events: Value, count: Value = None) -> None:
        if isinstance(queue := only(events), Queue):
            self.runner.record(Wait(span=self._span, queue=queue, awaits_queue=True))
        elif found := list(self._events(events, count)):
            known = tuple(filter(None, found))
            self.runner.record(Wait(span=self._span, after=known, awaits_unknown=None in found))

    def _act(self, command: Command) -> None:
        command.conditions = command.conditions or self.runner.conditions
        self.group.actions.append(command)

    def on_marker(self, is_barrier: Value) -> None:
        kind = Barrier if exact(is_barrier) else Command
        self._act(kind(span=self._span, awaits_queue=not (self.group.after or self.group.awaits_unknown)))

    def on_launch(self, kernel: Value, dimensions: Value, whole: Value, group: Value) -> None:
        memory, count = self.runner.memory, exact(dimensions)

        def sides(pointer: Value) -> tuple[Known | None, ...]:
            if not (isinstance(pointer, Place) and count and count <= 3):
                return () if exact(pointer) == 0 else (None,)
            return tuple(_fixed(memory.read(moved(pointer, Known(at), 8), ULONG)) for at in range(count))

        roots = (
            [each for each in kernel.roots if isinstance(each, KernelObject)]
            if isinstance(kernel, Place)
            else []
        )
        for root in roots or [KernelObject(None)]:
            arguments: dict[int | str, Value] = {at: cell.value for at, cell in memory.cells(root).items()}
            launch = KernelLaunch(
                span=self._span,
                kernel=root.kernel,
                global_size=sides(whole),
                local_size=sides(group),
                arguments=arguments,
            )
            launch.conditions = (self._span,) * (len(roots) > 1)
            if launch.conditions or not root.kernel:
                self.runner.unknowns.setdefault(self._span, "it is not known which kernel this launches")
            self._launched(launch)

    def launch_of(self, launch: Launch) -> None:
        kernel, values = launch.kernel, {fact: self.runner.value(given) for fact, given in launch.facts}
        whole, group = (
            [_fixed(values.get(each)) for each in sides]
            for sides in (kernel.global_range, kernel.local_range)
        )
        arguments: dict[int | str, Value] = {
            each.variable.name: values.get(each.given) for each in kernel.parameters
        }
        self._launched(
            KernelLaunch(
                span=launch.span,
                kernel=kernel.name,
                global_size=tuple(whole),
                local_size=tuple(group),
                arguments=arguments,
            )
        )
        if not self.is_open:
            self.on_submitted()

    def _launched(self, launch: KernelLaunch) -> None:
        self.has_launched = True
        self.runner.rely_on(*launch.global_size, *launch.local_size, *launch.arguments.values())
        self._act(launch)

    def on_copy(self, target: Value, source: Value, size: Value, direction: Value = None) -> None:
        """`direction` is given where the call says it, and not only the pointers."""
        self.runner.rely_on(size)
        to, of = (each if isinstance(each, Place) else None for each in (target, source))
        way = _direction(to, of, c_library.text_of(self.runner, direction))
        device, host = (of, to) if way == "to-host" else (to, of)
        if way is None and to and of:
            self.runner.touch(of, writes=False)
            c_library.forget(self.runner, to)
            return
        if way is None:
            self.runner.unknowns.setdefault(self._span, "it is not known which way this copies")
        self._act(self.copy(self._span, way, exact(size), device, host if way != "on-device" else None))

    def copy(
        self, span: Span, way: Direction | None, size: int | None, device: Place | None, host: Place | None
    ) -> Copy:
        if host:
            self.runner.copied |= host.roots
            if way != "to-device":
                list(self.runner.memory.forget(host, size))
        return Copy(span=span, direction=way, bytes=size, device=device, host=host)

    def on_map(self, buffer: Value, size: Value, reads: Value, writes: Value) -> Value:
        """A mapping for reading is a copy to the host, and one for writing a copy back when it ends."""
        made = self._made(allocated(size).root)
        if exact(reads) != 0:
            self.on_copy(made, buffer, size if reads else None, c_library.text("to-host"))
        self.runner.memory.note(made.root, _MAPPED, buffer if exact(writes) != 0 else NULL)
        self.runner.memory.note(made.root, _MAPPED_BYTES, size if writes else None)
        return made

    def on_unmap(self, pointer: Value) -> None:
        root = only(pointer)
        buffer, size = (
            self.runner.memory.fact(root, slot) if root else None for slot in (_MAPPED, _MAPPED_BYTES)
        )
        if exact(buffer) != 0:
            self.on_copy(buffer, pointer, size, c_library.text("to-device"))

    def on_submitted(self) -> Value:
        group, self.group, self.is_open = self.group, Group(NO_SPAN, None), False
        for command in group.actions or [Command(span=group.span)]:
            command.queue, command.after, command.awaits_unknown = (
                group.queue,
                tuple(group.after),
                group.awaits_unknown,
            )
            self.buffers.used_by(command, group.accessors)
            self.runner.record(command)
        return Place(command)


def _fixed(value: Value) -> Known | None:
    return value if isinstance(value, Known) and not value.sampled else None


def _direction(target: Place | None, source: Place | None, stated: str | None) -> Direction | None:
    ways: dict[tuple[bool, bool], Direction] = {
        (True, False): "to-device",
        (False, True): "to-host",
        (True, True): "on-device",
    }
    is_device = [isinstance(each.root, Buffer) if each else None for each in (target, source)]
    if stated:
        return next(way for way in ways.values() if way == stated)
    to, of = (
        not other if own is None and other is not None else own for own, other in (is_device, is_device[::-1])
    )
    return None if to is None or of is None else ways.get((to, of))
