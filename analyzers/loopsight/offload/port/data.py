"""How each variable from outside the loop gets into the kernel, and back."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from loopsight.analyses.liveness import declared_in, is_needed_after, is_read_first
from loopsight.analyses.reductions import Combiner
from loopsight.dataflow.graph import Access
from loopsight.ir import expressions as e
from loopsight.ir.declarations import Variable
from loopsight.ir.queries import holder
from loopsight.ir.types import INT, Array, Pointer, Scalar, Struct, Type
from loopsight.ir.walk import walk
from loopsight.offload.nests import Nest
from loopsight.offload.port.extents import allocated_extent, touched_extent
from loopsight.offload.port.ranges import Dimension
from loopsight.offload.port.source import CannotPort, LoopSource

_MOST_DIMENSIONS = 3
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
    """Those that a pointer leads to, and so might overlap another."""


def declared_type(variable: Variable) -> str:
    return "int" if variable.type == INT else f"decltype({variable.name})"


class Plumber:
    """`symbolic` is the nest with no size built in. With no `dimensions`, the kernel is a single task."""

    def __init__(
        self,
        source: LoopSource,
        symbolic: Nest,
        dimensions: list[Dimension],
        combiners: dict[str, Combiner],
        handler: str,
    ) -> None:
        self.source, self.site, self.work = source, source.site, symbolic.work
        self.dimensions, self.combiners, self.handler = dimensions, combiners, handler
        self.lines = Plumbing()
        nodes = list(walk(self.site.loop))
        places = [n.target for n in nodes if isinstance(n, e.Assign)]
        places += [
            n.place for n in nodes if isinstance(n, e.AddressOf) and not isinstance(n.place.type, Array)
        ]
        self.changed = set(map(holder, places))
        # A reference is a pointer that the text follows without saying so.
        self.references = {
            n.pointer.variable
            for n in nodes
            if isinstance(n, e.Dereference) and isinstance(n.pointer, e.Name) and n.span == n.pointer.span
        }

    def connect(self, variable: Variable) -> None:
        name, type = variable.name, variable.type
        if name == "this":
            raise CannotPort("it uses members of its class: copy them to local variables first")
        self._check_callees(variable)
        if variable in self.references and isinstance(type, Pointer):
            type = type.pointee
        if isinstance(type, Array | Pointer):
            self._array(variable, type)
        elif _holds(type, Pointer) or _holds(type, Array):
            raise CannotPort(f"`{name}` holds its arrays as members: take local pointers to them first")
        elif variable in self.changed or any(each.op != "load" for each in self._accesses(name)):
            self._changed_value(variable, type)
        elif not self._is_automatic(variable):
            self.lines.captures.append(f"{name} = {name}")

    def _is_automatic(self, variable: Variable) -> bool:
        """A lambda captures no other kind unasked."""
        function = self.site.function
        is_static = re.search(r"\bstatic\b", self.source.declaration(variable))
        return variable in function.parameters or (variable in declared_in(function.body) and not is_static)

    def _check_callees(self, variable: Variable) -> None:
        for call in (node for node in walk(self.site.loop) if isinstance(node, e.Call)):
            inside = walk(call.function.body, into_calls=True)
            if any(isinstance(node, e.Name) and node.variable is variable for node in inside):
                raise CannotPort(
                    f"`{call.function.name}` uses `{variable.name}`: pass it as an argument first"
                )

    def _accesses(self, name: str) -> list[Access]:
        return [
            each
            for each in self.work.graph.top.effects()
            if isinstance(each, Access) and each.memory.name == name
        ]

    def _changed_value(self, variable: Variable, type: Type) -> None:
        name, site, lines = variable.name, self.site, self.lines
        needed = variable in self.references or is_needed_after(variable, site.loop, site.function)
        is_counter = any(each.counter is variable for each in self.dimensions)
        scope = self.dimensions[-1].loop.body if self.dimensions else site.loop
        if not needed and is_counter:
            return
        if not needed and isinstance(type, Scalar) and not is_read_first(variable, scope):
            lines.before.append(f"{declared_type(variable)} {name};")
        elif not self.dimensions:
            buffer, result = self._buffer(name, f"&{name}", ["1"]), self.source.names.derived(name, "result")
            lines.accessors.append(f"sycl::accessor {result}({buffer}, {self.handler}, sycl::read_write);")
            lines.before.append(f"auto {name} = {result}[0];")
            lines.after.append(f"{result}[0] = {name};")
        elif name in self.combiners:
            buffer, total = self._buffer(name, f"&{name}", ["1"]), self.source.names.derived(name, "total")
            reduction = (
                f"sycl::reduction({buffer}, {self.handler}, sycl::{_FUNCTORS[self.combiners[name]]}<>())"
            )
            lines.accessors.append(f"auto {total} = {reduction};")
            lines.reductions.append((total, f"auto &{total}"))
            lines.before.append(f"auto {name} = {total}.identity();")
            lines.after.append(f"{total}.combine({name});")
        else:
            raise CannotPort(
                f"the value of `{name}` passes from one iteration to the next, or to the code after them"
            )

    def _array(self, variable: Variable, type: Array | Pointer) -> None:
        name = variable.name
        row = type.element if isinstance(type, Array) else type.pointee
        accesses = self._accesses(name)
        if _holds(row, Pointer):
            raise CannotPort(f"the rows of `{name}` are allocated apart, and a buffer is one block")
        if isinstance(type, Pointer) and variable in self.changed:
            raise CannotPort(f"the pointer `{name}` moves: index it instead")
        is_vector = isinstance(type, Pointer) and self._is_vector(variable)
        if not accesses and not is_vector:
            raise CannotPort(f"`{name}` is the same array as another, or is never used")
        if is_vector or isinstance(type, Array):
            sizes = [f"{name}.size()" if is_vector else f"std::size({name})"]
        else:
            sizes = [self._extent(variable, accesses, row)]
            self.lines.arrays.append(name)
        first = f"{name}[0]"
        while isinstance(row, Array):
            sizes.append(f"std::size({first})")
            first, row = f"{first}[0]", row.element
        start = f"{name}.data()" if is_vector else name if len(sizes) == 1 else f"&{first}"
        buffer = self._buffer(name, start, sizes)
        mode = "read_write" if any(each.op != "load" for each in accesses) else "read_only"
        accessor = self._accessor_name(variable, sizes, is_vector)
        self.lines.accessors.append(f"sycl::accessor {accessor}({buffer}, {self.handler}, sycl::{mode});")

    def _is_vector(self, variable: Variable) -> bool:
        declaration = re.split(r"\((?![^()]*\))", self.source.declaration(variable))
        own = declaration[-1].rpartition(",")[2] if len(declaration) > 1 else declaration[-1]
        sized = any(self.source.is_followed_by(use, r"\s*\.") for use in self.source.uses[variable])
        return sized or bool(re.search(r"\bvector\s*<", own))

    def _accessor_name(self, variable: Variable, sizes: list[str], is_vector: bool) -> str:
        """An accessor takes the array's own name, unless the body needs a real pointer."""
        name, uses = variable.name, self.source.uses[variable]
        subscripts = r"\s*\[(?:[^\[\]]|\[(?:[^\[\]]|\[[^\[\]]*\])*\])*\]" * len(sizes)
        allowed = subscripts + (r"|\s*\.\s*size\b" if is_vector else "")
        if len(sizes) <= _MOST_DIMENSIONS and all(self.source.is_followed_by(use, allowed) for use in uses):
            return name
        if is_vector or len(sizes) > 1:
            raise CannotPort(f"`{name}` is used other than by indexing single elements")
        accessor = self.source.names.derived(name, "data")
        self.lines.before.append(f"auto *{name} = &{accessor}[0];")
        return accessor

    def _extent(self, pointer: Variable, accesses: list[Access], element: Type) -> str:
        extent = touched_extent(accesses, element, self.work.counts.inputs.evolution)
        if extent := extent or allocated_extent(pointer, self.source):
            return extent
        raise CannotPort(
            f"the length of `{pointer.name}` follows neither from its indices nor from an allocation here"
        )

    def _buffer(self, name: str, start: str, sizes: list[str]) -> str:
        buffer = self.source.names.derived(name, "buffer")
        self.lines.buffers.append(
            f"sycl::buffer {buffer}({start}, sycl::range<{len(sizes)}>({', '.join(sizes)}));"
        )
        return buffer


def _holds(type: Type, kind: type) -> bool:
    if isinstance(type, kind):
        return True
    if isinstance(type, Array):
        return _holds(type.element, kind)
    return isinstance(type, Struct) and any(_holds(member.type, kind) for member in type.fields)
