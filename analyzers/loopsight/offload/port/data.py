"""How each variable from outside the loop gets into the kernel, and back."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from loopsight.analyses.liveness import declared_in, is_needed_after, is_read_first
from loopsight.analyses.reductions import Combiner
from loopsight.ir.declarations import Variable
from loopsight.ir.types import Array, Container, Pointer, Scalar
from loopsight.offload.port.arrays import PortedArray, buffer_line, holds
from loopsight.offload.port.extents import Extents
from loopsight.offload.port.ranges import Dimension, declared_type
from loopsight.offload.port.source import CannotPort, LoopSource

_FUNCTORS: dict[Combiner, str] = {
    "sum": "plus",
    "product": "multiplies",
    "minimum": "minimum",
    "maximum": "maximum",
    "and": "bit_and",
    "or": "bit_or",
    "xor": "bit_xor",
}


@dataclass
class Plumbing:
    """Lines of the new code, by where they go."""

    buffers: list[str] = field(default_factory=list)
    accessors: list[str] = field(default_factory=list)
    reductions: list[tuple[str, str]] = field(default_factory=list)
    """The argument of `parallel_for`, and the kernel's parameter for it."""
    captures: list[str] = field(default_factory=list)
    before: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    arrays: list[str] = field(default_factory=list)
    """Those that a pointer or a reference leads to, and so might overlap another."""
    unsure: list[tuple[str, str]] = field(default_factory=list)
    """Pointers with a length that the loop may stop short of."""


class Plumber:
    """With no `dimensions`, the kernel is a single task."""

    def __init__(
        self,
        source: LoopSource,
        extents: Extents,
        dimensions: list[Dimension],
        handler: str,
        resident: Mapping[Variable, str],
        whole_rows: Collection[str],
    ) -> None:
        self.source, self.site, self.extents, self.general = source, source.site, extents, extents.loop
        self.dimensions, self.handler, self.resident, self.whole_rows = (
            dimensions,
            handler,
            resident,
            whole_rows,
        )
        self.lines = Plumbing()

    def connect_all(self) -> Plumbing:
        for variable in self.general.outlined.private:
            self.source.require_not_in_callees(variable)
            if not self._is_counter(variable):
                self._declare(variable)
        for variable in self.general.outlined.free:
            self._connect(variable)
        return self.lines

    def host_accessors(self) -> list[str]:
        """With which the loop can run on the host after all."""
        arrays = (
            PortedArray(each, self.source) for each in self.general.outlined.free if each in self.resident
        )
        return [
            line
            for each in arrays
            for line in each.on_host(self.resident[each.variable], is_written=self._is_written(each.variable))
        ]

    def _connect(self, variable: Variable) -> None:
        name, type = variable.name, self.source.type_of(variable)
        self.source.require_nameable(variable)
        self.source.require_not_in_callees(variable)
        if any(each is not variable and each.name == name for each in self.general.outlined.free):
            raise CannotPort(f"it uses two variables that are named `{name}`")
        if variable in self.source.references:
            self.lines.arrays.append(name)
        if self._is_temporary(variable):
            self._declare(variable)
        elif isinstance(type, Array | Pointer):
            self._array(PortedArray(variable, self.source))
        elif holds(type, Pointer) or holds(type, Array):
            raise CannotPort(f"`{name}` holds its arrays as members: take local pointers to them first")
        elif variable in self.source.changed or self._is_written(variable):
            self._changed_value(variable)
        elif not self._is_automatic(variable):
            self.lines.captures.append(f"{name} = {name}")

    def _is_written(self, variable: Variable) -> bool:
        return any(each.op != "load" for each in self.general.accesses(variable.name))

    def _is_counter(self, variable: Variable) -> bool:
        return any(each.counter is variable for each in self.dimensions)

    def _is_needed(self, variable: Variable) -> bool:
        return variable in self.source.references or is_needed_after(
            variable, self.site.loop, self.site.function
        )

    def _is_temporary(self, variable: Variable) -> bool:
        """Whether the kernel sets it before each use, and nothing else wants its value."""
        scope = self.dimensions[-1].loop.body if self.dimensions else self.site.loop
        return (
            isinstance(variable.type, Scalar | Pointer)
            and not isinstance(variable.type, Container)
            and variable in self.source.changed
            and not (
                self._is_counter(variable) or self._is_needed(variable) or is_read_first(variable, scope)
            )
        )

    def _declare(self, variable: Variable) -> None:
        self.lines.before.append(f"{declared_type(variable)} {variable.name};")

    def _is_automatic(self, variable: Variable) -> bool:
        """A lambda captures no other kind unasked."""
        function = self.site.function
        is_static = re.search(r"\bstatic\b", self.source.declaration(variable))
        return variable in function.parameters or (variable in declared_in(function.body) and not is_static)

    def _changed_value(self, variable: Variable) -> None:
        name, lines, combiners = variable.name, self.lines, self.general.combiners
        if self._is_counter(variable) and not self._is_needed(variable):
            return
        if not self.dimensions:
            buffer, result = self._single(name), self.source.names.derived(name, "result")
            lines.accessors.append(f"sycl::accessor {result}({buffer}, {self.handler}, sycl::read_write);")
            lines.before.append(f"auto {name} = {result}[0];")
            lines.after.append(f"{result}[0] = {name};")
        elif name in combiners:
            buffer, total = self._single(name), self.source.names.derived(name, "total")
            reduction = f"sycl::reduction({buffer}, {self.handler}, sycl::{_FUNCTORS[combiners[name]]}<>())"
            lines.accessors.append(f"auto {total} = {reduction};")
            lines.reductions.append((total, f"auto &{total}"))
            lines.before.append(f"auto {name} = {total}.identity();")
            lines.after.append(f"{total}.combine({name});")
        else:
            raise CannotPort(
                f"the value of `{name}` passes from one iteration to the next, or to the code after them"
            )

    def _array(self, array: PortedArray) -> None:
        name, lines, accesses = array.name, self.lines, self.general.accesses(array.name)
        if not accesses and not array.is_vector:
            raise CannotPort(f"`{name}` is the same array as another, or is never used")
        if (buffer := self.resident.get(array.variable)) is None:
            buffer, length = (
                self.source.names.derived(name, "buffer"),
                array.length(self.extents, accesses, self.whole_rows),
            )
            lines.buffers.append(array.buffer(buffer, length.text))
            lines.unsure += [] if length.is_exact else [(name, length.text)]
        if array.may_overlap and name not in lines.arrays:
            lines.arrays.append(name)
        accessor = array.accessor(buffer, self.handler, is_written=self._is_written(array.variable))
        lines.accessors.append(accessor.declaration)
        lines.before += accessor.pointer

    def _single(self, name: str) -> str:
        buffer = self.source.names.derived(name, "buffer")
        self.lines.buffers.append(buffer_line(buffer, f"&{name}", ["1"]))
        return buffer
