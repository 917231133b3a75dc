"""SYCL's buffers, which the runtime copies by itself when an accessor needs them elsewhere."""

from __future__ import annotations

from typing import TYPE_CHECKING

from loopsight.host.evaluation import allocated
from loopsight.host.run.c_library import text_of
from loopsight.host.run.commands import Accessor, Buffer, Command, Copy, Direction, KernelLaunch, Wait
from loopsight.host.run.memory import NULL, exact, only
from loopsight.host.values import Known, Place, Value
from loopsight.source.positions import Span

if TYPE_CHECKING:
    from loopsight.host.run.runner import Runner

_HOST, _WRITES_BACK, _NEWER, _WRITER, _READER = range(-5, 0)
"""The slots of a buffer's state."""
_ALIKE, _ON_HOST, _ON_DEVICE, _DESTROYED = map(Known, range(4))
"""Which side has newer contents."""


class ManagedBuffers:
    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        self.owned: list[tuple[Buffer, Span]] = []
        """By the variables of the open blocks, outermost first."""
        self._others: dict[Buffer, bool] = {}
        """With whether each is sure to stand for exactly one."""

    def on_managed(
        self, span: Span, size: Value, has_data: Value, host: Value, writes_back: Value, bank: Value
    ) -> Value:
        self.runner.rely_on(size)
        buffer, memory = Buffer(span, exact(size), exact(bank) or None), self.runner.memory
        self._others[buffer] = not (self.runner.conditions or self.runner.summaries)
        state = {
            _HOST: host if exact(has_data) != 0 else allocated(size),
            _WRITES_BACK: writes_back,
            _NEWER: has_data and (_ON_HOST if exact(has_data) else _ALIKE),
            _WRITER: NULL,
            _READER: NULL,
        }
        for slot, value in state.items():
            memory.note(buffer, slot, value)
        return Place(buffer)

    def on_owned(self, span: Span, handle: Value, name: Value) -> None:
        if (buffer := _buffer(handle)) and self._others.pop(buffer, None) is not None:
            buffer.name = text_of(self.runner, name) or ""
            self.owned.append((buffer, span))

    def on_final(self, _: Span, handle: Value, writes_back: Value) -> None:
        if buffer := _buffer(handle):
            self.runner.memory.note(
                buffer, _WRITES_BACK, Known(1) if isinstance(writes_back, Place) else writes_back
            )

    def on_access(self, span: Span, handle: Value, on_host: Value, keeps: Value, writes: Value) -> None:
        """`keeps` is false for `no_init`."""
        runner, buffer = self.runner, _buffer(handle)
        memory, runtime = runner.memory, runner.runtime
        if not buffer or memory.fact(buffer, _NEWER) == _DESTROYED or not (exact(on_host) or runtime.is_open):
            runtime.lose(span, "the buffer of this accessor could not be followed", launches=False)
            return
        here, there = (_ON_HOST, _ON_DEVICE) if exact(on_host) else (_ON_DEVICE, _ON_HOST)
        newer, after = memory.fact(buffer, _NEWER), self._pending(buffer, writes=exact(writes) != 0)
        if exact(keeps) != 0 and newer in (there, None):
            after = self._move(buffer, span, "to-host" if exact(on_host) else "to-device", after)
        memory.note(buffer, _NEWER, here if exact(writes) != 0 else _ALIKE if newer == there else newer)
        if not exact(on_host):
            runtime.group.after += after
            runtime.group.accessors.append(Accessor(span, buffer, exact(writes) != 0))
            return
        runner.record(Wait(span=span, after=after))
        for is_write in {False, exact(writes) != 0}:
            runner.touch(self._host(buffer), is_write)

    def used_by(self, command: Command, accessors: list[Accessor]) -> None:
        for each in accessors:
            self.runner.memory.note(each.buffer, _WRITER if each.writes else _READER, Place(command))
        if isinstance(command, KernelLaunch):
            command.accessors = tuple(accessors)

    def destroy(self, kept: int) -> None:
        """All but the first `kept` of those that are owned."""
        memory = self.runner.memory
        while len(self.owned) > kept:
            buffer, span = self.owned.pop()
            after = self._pending(buffer, writes=True)
            if exact(memory.fact(buffer, _WRITES_BACK)) != 0 and memory.fact(buffer, _NEWER) in (
                _ON_DEVICE,
                None,
            ):
                after = self._move(buffer, span, "to-host", after)
            memory.note(buffer, _NEWER, _DESTROYED)
            self.runner.record(Wait(span=span, after=after))

    def destroy_all(self) -> None:
        """Those that no block owns, such as members, are taken to last until the end."""
        doubts = self.runner.guesses
        for buffer, is_single in self._others.items():
            if buffer in self.runner.memory:
                self.runner.guesses = doubts if is_single else (buffer.span,)
                self.owned.append((buffer, buffer.span))
                self.destroy(0)

    def _host(self, buffer: Buffer) -> Place | None:
        return host if isinstance(host := self.runner.memory.fact(buffer, _HOST), Place) else None

    def _pending(self, buffer: Buffer, *, writes: bool) -> tuple[Command, ...]:
        events = (self.runner.memory.fact(buffer, slot) for slot in (_WRITER, _READER)[: 1 + writes])
        roots = (root for each in events if isinstance(each, Place) for root in each.roots)
        return tuple(root for root in roots if isinstance(root, Command))

    def _move(self, buffer: Buffer, span: Span, way: Direction, after: tuple[Command, ...]) -> tuple[Copy]:
        memory = self.runner.memory
        copy = self.runner.runtime.copy(span, way, buffer.bytes, Place(buffer), self._host(buffer))
        copy.after, copy.is_implicit = after, True
        if None in (memory.fact(buffer, _NEWER), memory.fact(buffer, _WRITES_BACK)):
            copy.conditions = (span,)
            self.runner.unknowns.setdefault(span, "it is not known where this buffer's data is by then")
        self.runner.record(copy)
        memory.note(buffer, _WRITER, Place(copy))
        return (copy,)


def _buffer(handle: Value) -> Buffer | None:
    return root if isinstance(root := only(handle), Buffer) else None
