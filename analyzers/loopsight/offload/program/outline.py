"""Wraps a host loop in a kernel, so that the analyses of kernels apply to it.

What the loop uses from outside becomes arguments, or constants where its value is known. Arrays become
buffers that do not overlap, unless the program is seen to derive them from one another.
"""

from __future__ import annotations

import dataclasses
import re
from dataclasses import dataclass, field
from typing import Any, Literal

from loopsight.analyses.components import components
from loopsight.analyses.liveness import declared_in, is_needed_after, is_read_first
from loopsight.fixes.builds.symbols import is_symbol
from loopsight.host.values import ELEMENT, Allocation, Known, Place, Root, Value
from loopsight.ir import expressions as e
from loopsight.ir import statements as s
from loopsight.ir.counted_loops import counted_loop
from loopsight.ir.declarations import Directive, Variable
from loopsight.ir.design import Kernel, Parameter
from loopsight.ir.queries import holder
from loopsight.ir.types import LONG, VOID, Array, Pointer, Scalar, Struct, Type, Vector
from loopsight.ir.walk import Node, substituted, walk, with_parts
from loopsight.lowering.core.conversions import is_place
from loopsight.offload.program.constants import constant_name
from loopsight.offload.program.openmp import Promise, promise_of
from loopsight.offload.program.overlap import NamedArray, are_taken_to_be_apart
from loopsight.offload.program.sites import LoopVisit
from loopsight.source.positions import NO_SPAN

# Separately allocated rows are laid out this many elements apart: too far to meet, and no power of two.
ROW_PITCH = 2**21 + 16

BuiltIn = Literal["all", "unsampled", "sure", "none"]
"""The values that become constants. With "none", named constants and the sizes of rows are arguments too."""


@dataclass(eq=False, slots=True)
class Outlined:
    site: LoopVisit
    kernel: Kernel = field(init=False)
    loop: s.Loop = field(init=False)
    """The kernel's copy of the site's loop."""
    free: list[Variable] = field(default_factory=list)
    """The variables that it uses from outside."""
    private: list[Variable] = field(default_factory=list)
    """Those of which OpenMP gives each iteration its own."""
    values: dict[str, Known] = field(default_factory=dict)
    """The integers among them that became constants."""
    array_bytes: dict[str, float] = field(default_factory=dict)
    has_rows: bool = False
    """Whether it reaches rows through an array of pointers."""
    starts: dict[str, tuple[str, Known | None]] = field(default_factory=dict)
    """For each array that shares a buffer: that buffer's name, and where in it the array starts."""
    assumes_no_overlap: bool = False
    constants: dict[str, int] = field(default_factory=dict)
    """The values of the named constants that became arguments."""
    pitches: set[str] = field(default_factory=set)
    """The arguments that stand for the size of an array's rows or structs."""

    @property
    def has_private_memory(self) -> bool:
        return any(isinstance(each.type, Array | Struct) for each in self.private)


def outline(site: LoopVisit, built_in: BuiltIn = "all") -> Outlined:
    return _Outliner(site, built_in).build()


class _Outliner:
    def __init__(self, site: LoopVisit, built_in: BuiltIn) -> None:
        self.site, self.built_in, self.span = site, built_in, site.loop.header
        self.sources = site.program.sources
        self.result = Outlined(site)
        self.nodes = list(walk(site.loop, into_calls=True))
        self.parameters: dict[object, Variable] = {}
        self.in_memory: dict[Variable, Variable] = {}
        self.arrays: dict[NamedArray, e.Expression] = {}
        """With the pointer that leads to each."""
        self.links: list[s.Statement] = []
        self.functions: dict[s.Function, s.Function] = {}
        self.before: list[s.Statement] = []
        self.after: list[s.Statement] = []
        targets = [node.target for node in self.nodes if isinstance(node, e.Assign)]
        taken = [node.place for node in self.nodes if isinstance(node, e.AddressOf)]
        self.changed = {holder(place) for place in (*targets, *taken)}
        self.local = declared_in(site.loop)
        self.steps = {part for n in self.nodes if isinstance(n, s.Loop) and n.step for part in walk(n.step)}
        self.moves_rows = any(map(_is_row, targets))
        self.promised: set[s.Loop] = set()
        self.own: dict[s.Loop, list[s.Statement]] = {}
        """The declarations that a loop's body gains."""

    def _take_promises(self) -> None:
        """Only the outermost loop's private memory can be declared in the kernel."""
        for loop in (node for node in self.nodes if isinstance(node, s.Loop)):
            promise = promise_of(loop, self.sources)
            if promise and loop is self.site.loop:
                self._privatise(promise)
            if promise and (
                loop is self.site.loop or not any(_holds_array(each.type) for each in promise.private)
            ):
                self.promised.update(promise.loops)

    def _privatise(self, promise: Promise) -> None:
        body, own = promise.loops[-1].body, self.own.setdefault(promise.loops[-1], [])
        counters = {count.counter for count in map(counted_loop, promise.loops) if count}
        for variable in promise.private:
            # A declaration in the body would keep the loops within from being perfectly nested.
            is_fresh = variable not in counters and is_read_first(variable, body)
            (own if is_fresh else self.before).append(s.Declare(self.span, variable))
        self.result.private = list(promise.private)
        self.local.update(promise.private)

    def build(self) -> Outlined:
        site = self.site
        self._take_promises()
        named = dict.fromkeys(node.variable for node in self.nodes if isinstance(node, e.Name))
        self.result.free = [
            variable for variable in named if variable not in self.local and not is_symbol(variable)
        ]
        self.outer = {each: site.evaluate(e.Name(each.type, each.span, each)) for each in self.result.free}
        for variable in self.result.free:
            self._take(variable)
        self._make_buffers()
        loop = self.result.loop = self._rewritten(site.loop)
        if shared := next(filter(_is_volatile, self.nodes), None):
            effect = s.Evaluate(shared.span, e.Opaque(VOID, shared.span, "volatile"))
            loop.body = s.Block(loop.body.span, (effect, loop.body))
        parameters = tuple(Parameter(variable, self.span) for variable in self.parameters.values())
        body = s.Block(site.loop.span, (*self.before, *self.links, loop, *self.after))
        self.result.kernel = Kernel(site.function.name, loop.span, self.span, "single-task", parameters, body)
        return self.result

    def _take(self, variable: Variable) -> None:
        name = e.Name(variable.type, variable.span, variable)
        if _holds_array(variable.type):
            pointer = self.in_memory[variable] = Variable(variable.name, Pointer(variable.type), self.span)
            self.before.append(s.Declare(self.span, pointer))
            array = NamedArray(variable.name, _element(variable.type), Place(variable))
            self.arrays[array] = e.Name(pointer.type, self.span, pointer)
            return
        loop = self.site.loop
        # A running total counts as a result even if it is unused, or its loop would vanish.
        needed = variable in self.changed and (
            (not isinstance(variable.type, Struct) and is_read_first(variable, loop))
            or is_needed_after(variable, loop, self.site.function)
        )
        self.before.append(s.Declare(self.span, variable))
        value = self.outer[variable]
        if isinstance(variable.type, Pointer) and (target := self._named_target(value)):
            self.links.append(_assignment(name, e.AddressOf(variable.type, self.span, target)))
        elif isinstance(variable.type, Pointer) and self._is_handle(variable, variable.type.pointee, value):
            self._fill_target(name, variable.type.pointee, variable.name, value)
        else:
            self._fill(name, variable.name, value, keep=needed)

    def _named_target(self, value: Value) -> e.Expression | None:
        """The variable or member that a pointer leads to, if the loop also has that by its own name."""
        if not (isinstance(value, Place) and isinstance(root := value.root, Variable) and root in self.outer):
            return None
        if _holds_array(root.type):
            return None
        target: e.Expression = e.Name(root.type, self.span, root)
        for step in value.steps:
            members = target.type.fields if isinstance(target.type, Struct) else ()
            if member := next((each for each in members if each.name == step), None):
                target = e.Member(member.type, self.span, target, member)
        return target

    def _is_handle(self, variable: Variable, pointee: Type, value: Value) -> bool:
        """Whether a pointer leads to one object, as a reference or `this` does, and not to an array."""

        def is_it(pointer: e.Expression) -> bool:
            return isinstance(pointer, e.Name) and pointer.variable is variable

        indexed = any(isinstance(node, e.Offset) and is_it(node.pointer) for node in self.nodes)
        if indexed or variable in self.changed or _holds_array(pointee):
            return False
        holds_pointer = isinstance(pointee, Struct) and _holds_pointer(pointee)
        if isinstance(value, Place) and not holds_pointer and self._is_shared(variable, value):
            return False
        if isinstance(value, Place) and isinstance(value.root, Variable) and ELEMENT not in value.steps:
            return True
        followed = [node for node in self.nodes if isinstance(node, e.Dereference) and is_it(node.pointer)]
        uses = sum(isinstance(node, e.Expression) and is_it(node) for node in self.nodes)
        return len(followed) == uses or holds_pointer

    def _is_shared(self, variable: Variable, place: Place) -> bool:
        others = (value for other, value in self.outer.items() if other is not variable)
        return place.root in self.outer or any(place.roots & _roots_in(value) for value in others)

    def _fill_target(self, pointer: e.Expression, pointee: Type, name: str, value: Value) -> None:
        target = e.Name(pointee, pointer.span, Variable(name, pointee, pointer.span))
        self.before.append(s.Declare(self.span, target.variable))
        self.before.append(_assignment(pointer, e.AddressOf(pointer.type, self.span, target)))
        held = self.site.store.read_as(value, pointee) if isinstance(value, Place) else None
        self._fill(target, name, held, keep=isinstance(pointer.type, Pointer) and not pointer.type.const)

    def _fill(self, place: e.Expression, name: str, value: Value, *, keep: bool) -> None:
        """Give every scalar and pointer of a place its value, and keep the scalars that are results."""
        match place.type:
            case Struct(fields=fields):
                for member in fields:
                    held = value.get(member.name) if isinstance(value, dict) else None
                    inner = e.Member(member.type, place.span, place, member)
                    written = any(
                        isinstance(n, e.Assign)
                        and isinstance(n.target, e.Member)
                        and n.target.field == member
                        for n in self.nodes
                    )
                    self._fill(inner, f"{name}.{member.name}", held, keep=keep and written)
            case Pointer(pointee=Struct() as pointee) if _holds_pointer(pointee) and name.count(".") == 1:
                self._fill_target(place, pointee, name, value)
            case Pointer(pointee=pointee, restrict=restrict):
                target = value if isinstance(value, Place) else Place(Allocation(None))
                self.arrays[
                    NamedArray(name, _element(pointee), self._with_rows(target, pointee), restrict)
                ] = place
            case Scalar() | Vector():
                self.before.append(_assignment(place, self._scalar(name, place.type, value)))
                if keep:
                    result = self._buffer(name, place.type)
                    pointer = e.Name(result.type, self.span, result)
                    self.after.append(_assignment(e.Dereference(place.type, self.span, pointer), place))

    def _scalar(self, name: str, type: Type, value: Value) -> e.Expression:
        if isinstance(type, Scalar) and type.kind != "float":
            known = self.site.program.named(parameter_name(name), value)
            if isinstance(known, Known) and self._builds_in(known):
                self.result.values[name] = known
                return e.Constant(type, self.span, int(known.number))
        variable = self._argument(name, type)
        return e.Convert(type, self.span, e.Name(variable.type, self.span, variable))

    def _builds_in(self, known: Known) -> bool:
        kinds = {"all": True, "unsampled": not known.sampled, "sure": known.is_sure, "none": False}
        return kinds[self.built_in]

    def _with_rows(self, table: Place, pointee: Type) -> Place:
        """A table of rows stands for the rows too."""
        if isinstance(pointee, Pointer) and isinstance(
            row := self.site.store.read_as(table.element, pointee), Place
        ):
            return table._replace(others=table.others | self._with_rows(row, pointee.pointee).roots)
        return table

    def _make_buffers(self) -> None:
        groups = components(self.arrays, lambda array: array.place.roots)
        self.result.assumes_no_overlap = are_taken_to_be_apart(groups)
        for group in groups:
            buffer = self._buffer(group[0].name, group[0].element)
            if size := group[0].bytes:
                self.result.array_bytes[buffer.name] = size
            for array in group:
                start: e.Expression = e.Name(buffer.type, self.span, buffer)
                if group[1:]:
                    start = self._within(start, array, group[0])
                pointer = self.arrays[array]
                self.links.append(_assignment(pointer, e.Convert(pointer.type, self.span, start)))

    def _within(self, buffer: e.Expression, array: NamedArray, first: NamedArray) -> e.Expression:
        shift = array.place.shift if array.place.root == first.place.root else None
        shift = shift if shift and (shift.is_sure or self._builds_in(shift)) else None
        self.result.starts[array.name] = first.name, shift
        count = (
            e.Constant(LONG, self.span, int(shift.number))
            if shift
            else e.Name(LONG, self.span, self._argument(f"the start of {array.name}", LONG))
        )
        in_bytes = Pointer(Scalar("uint", 8), "global")
        return e.Offset(in_bytes, self.span, e.Convert(in_bytes, self.span, buffer), count)

    def _argument(self, name: str, type: Type) -> Variable:
        return self.parameters.setdefault(name, Variable(name, type, self.span))

    def _buffer(self, name: str, element: Type) -> Variable:
        # A port keeps the accesses that an optimiser would drop, so its proofs must see them.
        kind = Pointer(element, "global", restrict=True, volatile=self.built_in == "none")
        buffer = Variable(name, kind, self.span)
        self.parameters[buffer] = buffer
        return buffer

    def _rewritten(self, part: Any) -> Any:
        """A copy of some IR, in which arrays, rows and lengths from outside are the kernel's own."""
        match part:
            case s.Function():
                if part not in self.functions:
                    self.functions[part] = dataclasses.replace(part, body=self._rewritten(part.body))
                return self.functions[part]
            case e.Name() if pointer := self.in_memory.get(part.variable):
                return e.Dereference(part.type, part.span, e.Name(pointer.type, part.span, pointer))
            case e.Dereference(pointer=e.Offset() as offset) if _is_row(part) and not self.moves_rows:
                return self._row(part, offset)
            case e.Opaque(what="size", operands=(vector,)):
                return dataclasses.replace(self._size(part, vector), span=part.span)
            case e.Expression() if self.built_in == "none" and (general := self._generalised(part)):
                return dataclasses.replace(general, span=part.span)
            case e.Expression() | s.Statement():
                # Nodes are told apart by identity, so the kernel shares none with the host program.
                copy = dataclasses.replace(with_parts(part, self._rewritten))
                if isinstance(part, s.Loop) and isinstance(copy, s.Loop) and part in self.promised:
                    copy.directives += (Directive("ivdep", (), NO_SPAN),)
                    if own := self.own.get(part):
                        copy.body = s.Block(part.body.span, (*own, copy.body))
                return copy
        return part

    def _size(self, size: e.Expression, vector: e.Expression) -> e.Expression:
        """A function's vector has the length of one that it is given."""
        name, calls = (
            f"{self._text(vector)}.size()",
            [node for node in self.nodes if isinstance(node, e.Call)],
        )
        for call in reversed(calls):
            given = dict(zip(call.function.parameters, call.arguments, strict=False))
            if changes := {
                n: given[n.variable] for n in walk(size) if isinstance(n, e.Name) and n.variable in given
            }:
                size = substituted(size, changes)
                # The code in front of the loop could not name it.
                name = (
                    f"{self._text(vector)}.size() in {call.function.name}"
                    if self.built_in == "none"
                    else name
                )
        return self._scalar(name, size.type, self.site.evaluate(size))

    def _row(self, row: e.Dereference, offset: e.Offset) -> e.Expression:
        self.result.has_rows = True
        span, pitch, pointee = row.span, 1, row.type
        while isinstance(pointee, Pointer):
            pitch, pointee = pitch * ROW_PITCH, pointee.pointee
        index = e.Convert(LONG, span, self._rewritten(offset.count))
        start = e.Convert(Pointer(pointee), span, self._rewritten(offset.pointer))
        moved = e.Offset(
            start.type, span, start, e.Binary(LONG, span, "mul", index, e.Constant(LONG, span, pitch))
        )
        return e.Convert(row.type, span, moved)

    def _text(self, node: Node) -> str:
        where = self.sources.editable(node.span)
        return (
            self.sources.texts[where.path][where.start : where.end]
            if where
            else self.sources.expanded(node.span)
        )

    def _generalised(self, part: e.Expression) -> e.Expression | None:
        is_outer = holder(part) not in self.local
        match part:
            case e.Index(type=Array() | Struct(), base=base, index=index) if is_outer and is_place(base):
                start = e.AddressOf(Pointer(part.type), part.span, self._rewritten(base))
                return e.Dereference(part.type, part.span, self._pitched(start, index))
            case e.Offset(type=Pointer(pointee=Array() | Struct())):
                return self._pitched(self._rewritten(part.pointer), part.count)
        name = None if part in self.steps else constant_name(part, self.site.loop, self.sources)
        if isinstance(part, e.Name) and is_symbol(part.variable):
            return self._scalar(name or part.variable.name, part.type, None)
        if name is None or any(each.name == name for each in (*self.result.free, *self.local)):
            return None
        value = self.site.evaluate(part)
        if (
            isinstance(value, Known)
            and self.result.constants.setdefault(name, int(value.number)) == value.number
        ):
            return self._scalar(name, part.type, None)
        return None

    def _pitched(self, start: e.Expression, index: e.Expression) -> e.Expression:
        """A subscript stays within its row, whatever length this build gives that."""
        span, in_bytes = start.span, Pointer(Scalar("uint", 8))
        assert isinstance(start.type, Pointer)
        self.result.pitches.add(name := pitch_name(start.type.pointee))
        pitch, count = self._scalar(name, LONG, None), e.Convert(LONG, span, self._rewritten(index))
        moved = e.Offset(
            in_bytes, span, e.Convert(in_bytes, span, start), e.Binary(LONG, span, "mul", count, pitch)
        )
        return e.Convert(start.type, span, moved)


def pitch_name(row: Type) -> str:
    return f"the size of {row}"


def parameter_name(name: str) -> str:
    """What `--param` calls a value: `rows` for `m.rows`, and `v` for `v.size()`."""
    return re.sub(r"\[.*|\W", "", name.removesuffix(".size()").replace("->", ".").rpartition(".")[2])


def _assignment(place: e.Expression, value: e.Expression) -> s.Statement:
    return s.Evaluate(place.span, e.Assign(place.type, place.span, place, value))


def _is_row(place: e.Expression) -> bool:
    return (
        isinstance(place, e.Dereference)
        and isinstance(place.pointer, e.Offset)
        and isinstance(place.type, Pointer)
    )


def _element(type: Type) -> Type:
    while isinstance(type, Array | Pointer):
        type = type.element if isinstance(type, Array) else type.pointee
    return type


def _holds_array(type: Type) -> bool:
    return isinstance(type, Array) or (
        isinstance(type, Struct) and any(_holds_array(f.type) for f in type.fields)
    )


def _holds_pointer(struct: Struct) -> bool:
    return any(isinstance(member.type, Pointer) for member in struct.fields)


def _roots_in(value: Value) -> frozenset[Root]:
    if isinstance(value, dict):
        return frozenset[Root]().union(*map(_roots_in, value.values()))
    return value.roots if isinstance(value, Place) else frozenset()


def _is_volatile(node: Node) -> bool:
    if isinstance(node, e.Dereference):
        return isinstance(node.pointer.type, Pointer) and node.pointer.type.volatile
    return isinstance(node, e.Name) and node.variable.volatile
