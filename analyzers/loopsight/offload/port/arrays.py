"""An array from outside the loop as a buffer, and the accessors to that."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple

from loopsight.dataflow.graph import Access
from loopsight.ir.declarations import Variable
from loopsight.ir.types import Array, Pointer, Struct, Type
from loopsight.lowering.core.entities import ValueArray
from loopsight.offload.port.extents import CopyLength, Extents, allocated_extent
from loopsight.offload.port.source import CannotPort, LoopSource, NoSuchForm

_MOST_DIMENSIONS = 3


class Accessor(NamedTuple):
    declaration: str
    pointer: list[str]
    """The line that gives the array's name to a real pointer, where the code needs one."""


class PortedArray:
    def __init__(self, variable: Variable, source: LoopSource) -> None:
        self.variable, self.name, self.source = variable, variable.name, source
        type = source.type_of(variable)
        assert isinstance(type, Array | Pointer)
        self.type, self.row = type, type.element if isinstance(type, Array) else type.pointee
        if holds(self.row, Pointer):
            raise NoSuchForm(f"the rows of `{self.name}` are allocated apart, and a buffer is one block")
        if isinstance(type, Pointer) and variable in source.changed:
            raise CannotPort(f"the pointer `{self.name}` moves: index it instead")
        self.is_vector = isinstance(type, Pointer) and self._is_vector()
        self.rank, row = 1, self.row
        while isinstance(row, Array):
            self.rank, row = self.rank + 1, row.element

    @property
    def may_overlap(self) -> bool:
        """Whether a pointer or a reference leads to it."""
        return isinstance(self.variable.type, Pointer)

    @property
    def buffer_type(self) -> str:
        return f"sycl::buffer<std::decay_t<decltype({self.name}{'[0]' * self.rank})>, {self.rank}>"

    def length(self, extents: Extents, accesses: list[Access], whole_rows: Collection[str]) -> CopyLength:
        """In rows, if it has them."""
        if self.is_vector or isinstance(self.type, Array):
            return CopyLength(
                f"{self.name}.size()" if self.is_vector else f"std::size({self.name})", True, True
            )
        before = list(extents.premises.used)
        rounds_up = self.rank == 1 and self.name in whole_rows
        touched = extents.touched(accesses, self.row, whole_rows=rounds_up) if accesses else None
        if not (touched and touched.is_exact) and (allocated := allocated_extent(self.variable, self.source)):
            extents.premises.used = before
            return CopyLength(allocated, True, True)
        if touched is None:
            raise CannotPort(
                f"the length of `{self.name}` follows neither from its indices nor from an allocation here"
            )
        return touched

    def buffer(self, name: str, length: str) -> str:
        sizes = [length, *(f"std::size({self.name}{'[0]' * depth})" for depth in range(1, self.rank))]
        is_object = self.is_vector or isinstance(self.type, ValueArray)
        start = f"{self.name}.data()" if is_object else self.name
        return buffer_line(name, f"&{self.name}{'[0]' * self.rank}" if sizes[1:] else start, sizes)

    def accessor(self, buffer: str, handler: str | None, *, is_written: bool) -> Accessor:
        """With no handler, for the host. It takes the array's own name, unless the code needs a pointer."""
        name = self.name if self._is_only_indexed() else self.source.names.derived(self.name, "data")
        # What a read-only accessor gives is `const`, which a helper or a pointer may not take.
        is_const = isinstance(self.variable.type, Pointer) and self.variable.type.const
        is_lent = not is_const and (
            self.variable in self.source.lent or (name != self.name and self.rank > 1)
        )
        mode = f"sycl::{'read_write' if is_written or is_lent else 'read_only'}"
        arguments = ", ".join(filter(None, (buffer, handler, mode)))
        declaration = f"sycl::{'' if handler else 'host_'}accessor {name}({arguments});"
        return Accessor(declaration, [self._pointer(f"&{name}{'[0]' * self.rank}")] * (name != self.name))

    def _pointer(self, first: str) -> str:
        if self.rank == 1:
            return f"auto *{self.name} = {first};"
        kind = f"std::decay_t<decltype({self.name})>"
        return f"{kind} {self.name} = reinterpret_cast<{kind}>({first});"

    def on_host(self, buffer: str, *, is_written: bool) -> list[str]:
        accessor = self.accessor(buffer, None, is_written=is_written)
        return [accessor.declaration, *accessor.pointer]

    def _is_vector(self) -> bool:
        declaration = re.split(r"\((?![^()]*\))", self.source.declaration(self.variable))
        own = declaration[-1].rpartition(",")[2] if len(declaration) > 1 else declaration[-1]
        sized = any(self.source.is_followed_by(use, r"\s*\.") for use in self.source.uses[self.variable])
        return sized or bool(re.search(r"\bvector\s*<", own))

    def _is_only_indexed(self) -> bool:
        """Refuses if it is not, and no pointer can stand for it either."""
        source, variable = self.source, self.variable
        subscripts = r"\s*\[(?:[^\[\]]|\[(?:[^\[\]]|\[[^\[\]]*\])*\])*\]" * self.rank
        allowed = subscripts + (r"|\s*\.\s*size\b" if self.is_vector else "")
        is_plain = source.is_only_evaluated(variable)
        if (
            is_plain
            and self.rank <= _MOST_DIMENSIONS
            and all(source.is_followed_by(use, allowed) for use in source.uses[variable])
        ):
            return True
        if not (is_plain or (self.may_overlap and not self.is_vector and variable not in source.references)):
            raise CannotPort(
                f"the size or the type of `{self.name}` is asked for, and an accessor has another"
            )
        if (
            self.is_vector
            or self.rank > _MOST_DIMENSIONS
            or (self.rank > 1 and isinstance(self.type, ValueArray))
        ):
            raise CannotPort(f"`{self.name}` is used other than by indexing single elements")
        return False


def buffer_line(name: str, start: str, sizes: list[str]) -> str:
    return f"sycl::buffer {name}({start}, sycl::range<{len(sizes)}>({', '.join(sizes)}));"


def holds(type: Type, kind: type) -> bool:
    if isinstance(type, kind):
        return True
    if isinstance(type, Array):
        return holds(type.element, kind)
    return isinstance(type, Struct) and any(holds(member.type, kind) for member in type.fields)
