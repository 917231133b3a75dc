"""How each variable from outside the loop gets into the kernel, and back."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from loopsight.analyses.liveness import declared_in, is_needed_after, is_read_first
from loopsight.analyses.reductions import Combiner
from loopsight.dataflow.graph import Access
from loopsight.ir import expressions as e
from loopsight.ir import statements as s
from loopsight.ir.declarations import Variable
from loopsight.ir.queries import holder, origin
from loopsight.ir.types import Array, Pointer, Scalar, Struct, Type
from loopsight.ir.walk import walk
from loopsight.lowering.core.entities import ValueArray
from loopsight.offload.port.extents import Extents, allocated_extent
from loopsight.offload.port.ranges import Dimension, declared_type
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
        combiners: dict[str, Combiner],
        handler: str,
    ) -> None:
        self.source, self.site, self.extents = source, source.site, extents
        self._accesses = extents.loop.accesses
        self.dimensions, self.combiners, self.handler = dimensions, combiners, handler
        self.lines = Plumbing()
        nodes = list(walk(self.site.loop))
        places = [n.target for n in nodes if isinstance(n, e.Assign)]
        places += [
            n.place for n in nodes if isinstance(n, e.AddressOf) and not isinstance(n.place.type, Array)
        ]
        self.changed = set(map(holder, places))
        given = [each for n in nodes if isinstance(n, e.Call) for each in n.arguments]
        given += [n.initial for n in nodes if isinstance(n, s.Declare) and n.initial]
        given += [n.value for n in nodes if isinstance(n, e.Assign)]
        self.lent = {origin(each) for each in given if isinstance(each.type, Pointer)}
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
        loop = self.site.loop.span
        if variable.span.chunk == loop.chunk and loop.start <= variable.span.start < loop.end:
            raise CannotPort(f"`{name}` is `static`, which a kernel's variable cannot be")
        if any(each is not variable and each.name == name for each in self.extents.loop.outlined.free):
            raise CannotPort(f"it uses two variables that are named `{name}`")
        if any(self.source.expanded(use) != name for use in self.source.uses[variable]):
            raise CannotPort(f"`{name}` is named with its scope: copy it to a local variable first")
        if variable in self.references and isinstance(type, Pointer):
            type = type.pointee
            self.lines.arrays.append(name)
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
        if isinstance(type, Pointer) and name not in self.lines.arrays:
            self.lines.arrays.append(name)
        first = f"{name}[0]"
        while isinstance(row, Array):
            sizes.append(f"std::size({first})")
            first, row = f"{first}[0]", row.element
        is_object = is_vector or isinstance(type, ValueArray)
        start = f"&{first}" if sizes[1:] else f"{name}.data()" if is_object else name
        buffer = self._buffer(name, start, sizes)
        # What a read-only accessor gives is `const`, which a helper or a pointer may not take.
        is_lent = variable in self.lent and not (isinstance(variable.type, Pointer) and variable.type.const)
        is_written = any(each.op != "load" for each in accesses)
        mode = "read_write" if is_written or is_lent else "read_only"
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
        is_plain = self.source.is_only_evaluated(variable)
        if (
            is_plain
            and len(sizes) <= _MOST_DIMENSIONS
            and all(self.source.is_followed_by(use, allowed) for use in uses)
        ):
            return name
        if not is_plain and (
            is_vector or not isinstance(variable.type, Pointer) or variable in self.references or sizes[1:]
        ):
            raise CannotPort(f"the size or the type of `{name}` is asked for, and an accessor has another")
        if is_vector or len(sizes) > 1:
            raise CannotPort(f"`{name}` is used other than by indexing single elements")
        accessor = self.source.names.derived(name, "data")
        self.lines.before.append(f"auto *{name} = &{accessor}[0];")
        return accessor

    def _extent(self, pointer: Variable, accesses: list[Access], element: Type) -> str:
        before = list(self.extents.premises.used)
        touched = self.extents.touched(accesses, element)
        if not (touched and touched.is_exact) and (allocated := allocated_extent(pointer, self.source)):
            self.extents.premises.used = before
            return allocated
        if touched:
            self.lines.unsure += [] if touched.is_exact else [(pointer.name, touched.text)]
            return touched.text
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
