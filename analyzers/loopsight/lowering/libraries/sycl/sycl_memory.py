"""Buffers, accessors, atomics and `lsu<>`."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import reduce

from loopsight.ir import expressions as ex
from loopsight.ir.declarations import Variable
from loopsight.ir.design import Kernel
from loopsight.ir.statements import Declare
from loopsight.ir.types import ULONG, VOID, Array, Pointer, Scalar, Type, Vector
from loopsight.ir.walk import walk
from loopsight.lowering.core import operators
from loopsight.lowering.core.conversions import address_of, convert
from loopsight.lowering.core.entities import (
    Accessor,
    AtomicReference,
    Braces,
    Buffer,
    Entity,
    Handle,
    LibraryName,
    PartialSubscript,
    Unreadable,
)
from loopsight.lowering.core.scope import Scope
from loopsight.lowering.cxx import declarators, initialisers
from loopsight.lowering.cxx.call_site import CallSite
from loopsight.lowering.hosts import captures, effects
from loopsight.lowering.libraries import library_types
from loopsight.lowering.libraries.opencl import opencl_library
from loopsight.lowering.libraries.sycl import sycl_work_items
from loopsight.source.positions import Span

_UNNAMED = "local memory"
_ATOMIC_OPERATORS = {"+": "add", "-": "sub", "&": "and", "|": "or", "^": "xor", "": "xchg"}


def _extents(site: CallSite, dimensions: int) -> tuple[ex.Expression, ...] | None:
    """From the first argument that is a range."""
    for position, argument in enumerate(site.arguments):
        is_range = isinstance(argument, ex.Expression) and isinstance(argument.type, Scalar | Vector)
        if is_range or (
            isinstance(argument, Braces) and 0 < len(argument.node.children) == (dimensions or 1)
        ):
            try:
                sides = sycl_work_items.components(sycl_work_items.index(site, position))
            except Unreadable:
                continue
            if len(sides) == (dimensions or len(sides)):
                return tuple(effects.kept(side, site.scope) for side in sides)
    return None


def _unknown(dimensions: int, span: Span) -> tuple[ex.Expression, ...]:
    return (ex.Opaque(ULONG, span, "size"),) * dimensions


def _dimensions(of: LibraryName, span: Span) -> int:
    """0 if the type leaves them to be deduced."""
    return min(max(library_types.integer_at(of.arguments, 1, span, 1), 1), 3) if of.arguments else 0


def buffer(of: LibraryName, site: CallSite) -> Entity:
    first = site.arguments[0] if site.arguments else None
    if isinstance(first, Buffer) and len(site) == 1:
        return first
    data = first if isinstance(first, ex.Expression) and isinstance(first.type, Pointer | Array) else None
    element = of.arguments[0] if of.arguments else None
    if element is None and data is not None and isinstance(data.type, Pointer | Array):
        element = data.type.pointee if isinstance(data.type, Pointer) else data.type.element
    if isinstance(first, Buffer):
        element = first.element
    if element is None:
        raise Unreadable(site.span, "the type of this buffer's elements is not known")
    dimensions = _dimensions(of, site.span)
    # A sub-buffer's offset comes before its range.
    extents = _extents(site.rest().rest() if isinstance(first, Buffer) else site, dimensions)
    is_pair = any(isinstance(each, ex.Expression) for each in site.arguments[1:2])
    if extents is None and data and dimensions <= 1 and not is_pair:
        extents = (effects.kept(ex.Opaque(ULONG, data.span, "size", (data,)), site.scope),)
    return Buffer(element, extents or _unknown(dimensions or 1, site.span))


def any_buffer(of: Entity, site: CallSite) -> Buffer | None:
    """One of which only the type is known; None if that is no buffer's."""
    if isinstance(of, LibraryName) and of.name == "buffer" and of.arguments:
        of = Buffer(of.arguments[0], _unknown(_dimensions(of, site.span), site.span))
    if not isinstance(of, Buffer):
        return None
    handle = effects.kept(ex.Opaque(Pointer(VOID), site.span, "input"), site.scope)
    return Buffer(of.element, _unknown(len(of.extents), site.span), handle)


def reassigned(target: Accessor, given: Accessor) -> Accessor:
    """It may have been assigned on only one path, so its size is no longer known."""
    target.extents, target.buffer = _unknown(len(given.extents), given.span), None
    target.no_alias = given.no_alias and target.no_alias
    return target


def options_of(entities: Iterable[Entity]) -> Iterator[str]:
    for entity in entities:
        library = entity.of if isinstance(entity, Handle) else entity
        if isinstance(library, LibraryName):
            yield library.name
            yield from options_of(library.arguments)


def accessor(of: LibraryName, source: Buffer | None, site: CallSite) -> Entity:
    """`source` is given for `get_access`, whose template arguments are all options."""
    first = site.arguments[0] if site.arguments else None
    if isinstance(first, Accessor):
        return first
    options = {of.name, *options_of(of.arguments), *options_of(site.arguments)}
    source = source or (first if isinstance(first, Buffer) else None)
    if source is None and not of.arguments:
        problem = first.problem if isinstance(first, Handle) else None
        raise (
            Unreadable(*problem) if problem else Unreadable(site.span, "this accessor's buffer is not known")
        )
    local = bool(options & {"local", "local_accessor"})
    is_scalar = any(isinstance(each, ex.Constant) and not each.value for each in of.arguments[1:2])
    if source is None:
        dimensions = _dimensions(of, site.span)
        given = (
            (ex.Constant(ULONG, site.span, 1),)
            if is_scalar
            else _extents(site, dimensions)
            if local
            else None
        )
        source = Buffer(of.arguments[0], given or _unknown(dimensions, site.span))
    # With more dimensions, the buffer's extents are needed as strides.
    ranged = _extents(site, 1) if len(source.extents) == 1 and not local else None
    return Accessor(
        source.element,
        ranged or source.extents,
        "local" if local else "constant" if options & {"constant_buffer", "read_constant"} else "global",
        read_only=bool(options & {"read", "read_only", "read_constant"}),
        no_alias="no_alias" in options,
        atomic="atomic" in options,
        is_scalar=is_scalar,
        name="accessor",
        span=site.span,
        declaration=site.span,
    )


def storage(accessor: Accessor, span: Span, scope: Scope) -> ex.Expression:
    """The pointer parameter, or for a local accessor the array."""
    of: Type = declarators.storable(accessor.element, span, scope)
    kernel = scope.unit.frame.kernel
    if accessor.space == "local":
        for _ in accessor.extents:
            of = Array(of, None)  # Until the host's values are known.
    else:
        of = Pointer(
            of, accessor.space, accessor.no_alias or bool(kernel and kernel.restrict), accessor.read_only
        )
    if kernel is None:
        return ex.Opaque(of, span, accessor.name)
    if accessor.space == "local":
        if accessor not in kernel.locals:
            kernel.locals[accessor] = Variable(accessor.name, of, accessor.span, "local")
            lengths = (captures.fact(kernel, each) for each in accessor.extents)
            kernel.local_lengths += [(kernel.locals[accessor], each) for each in lengths]
        return captures.named(kernel.locals[accessor], span)
    elements = reduce(lambda a, b: operators.binary("*", a, b, accessor.declaration), accessor.extents)
    variable = Variable(accessor.name, of, accessor.span)
    parameter = captures.parameter(kernel, accessor, variable, accessor.declaration, elements)
    parameter.is_accessor = True
    return captures.named(parameter.variable, span)


def extent(memory: Buffer | Accessor, axis: int, span: Span, scope: Scope) -> ex.Expression:
    kernel, given = scope.unit.frame.kernel, memory.extents[axis]
    if kernel is None or isinstance(memory, Buffer):
        return ex.Convert(ULONG, span, given)
    variable = Variable(f"{memory.name}_range{axis}", ULONG, memory.span)
    return captures.named(
        captures.parameter(kernel, (memory, axis), variable, memory.declaration, given).variable, span
    )


def subscript(
    base: Accessor | PartialSubscript, index: ex.Expression, named_at: Span, span: Span, scope: Scope
) -> Entity:
    row = base if isinstance(base, PartialSubscript) else PartialSubscript(base, named_at, ())
    accessor, indices = row.accessor, [*row.indices, *sycl_work_items.components(index)]
    if len(indices) < len(accessor.extents):
        return replace(row, indices=tuple(indices))
    if len(indices) > len(accessor.extents):
        raise Unreadable(span, f"`{accessor.name}` has fewer dimensions than this index")
    place = storage(accessor, row.span, scope)
    if accessor.space != "local":
        extents = [extent(accessor, axis, span, scope) for axis in range(1, len(indices))]
        indices = [sycl_work_items.row_major(indices, extents, span)]
        if (kernel := scope.unit.frame.kernel) and kernel.parameters[accessor].row_lengths == ():
            lengths = (kernel.parameters[accessor, axis] for axis in range(1, len(accessor.extents)))
            kernel.parameters[accessor].row_lengths = tuple(each.variable for each in lengths)
    for each in indices:
        place = operators.subscript(place, each, span)
    return AtomicReference(address_of(place, span)) if accessor.atomic else place


def as_value(accessor: Accessor, span: Span, scope: Scope) -> ex.Expression:
    first = first_element(accessor, span, scope)
    return operators.dereference(first, span) if accessor.is_scalar else first


def first_element(accessor: Accessor, span: Span, scope: Scope) -> ex.Expression:
    whole = storage(accessor, span, scope)
    element = declarators.storable(accessor.element, span, scope)
    if (kernel := scope.unit.frame.kernel) and accessor in kernel.parameters:
        kernel.parameters[accessor].row_lengths = None
    return address_of(whole, span, element) if accessor.space == "local" else whole


def method(
    receiver: Buffer | Accessor | AtomicReference, called: LibraryName, site: CallSite
) -> Entity | None:
    name, span, scope = called.name, site.span, site.scope
    if isinstance(receiver, AtomicReference):
        return _atomic_method(receiver, name, site)
    if isinstance(receiver, Buffer) and name == "get_access":
        return accessor(called, receiver, site)
    if isinstance(receiver, Buffer) and name == "reinterpret" and called.arguments:
        return Buffer(called.arguments[0], _extents(site, 0) or _unknown(1, site.span))
    if isinstance(receiver, Accessor) and name in (
        "get_pointer",
        "get_multi_ptr",
        "begin",
        "cbegin",
        "end",
        "cend",
    ):
        first = first_element(receiver, span, scope)
        count = method(receiver, LibraryName("size"), site) if name.endswith("end") else None
        return operators.binary("+", first, count, span) if isinstance(count, ex.Expression) else first
    if name not in ("size", "get_count", "get_range", "get_size", "byte_size"):
        return None
    sides = [extent(receiver, axis, span, scope) for axis in range(len(receiver.extents))]
    if name == "get_range" and len(sides) > 1:
        return initialisers.vector(sides, Vector(ULONG, len(sides)), span)
    if name.endswith("_size"):
        sides.append(ex.Constant(ULONG, span, declarators.storable(receiver.element, span, scope).size))
    return operators.reduced("*", sides, span)


def group_memory(callee: LibraryName, site: CallSite) -> Entity:
    """`group_local_memory<T>(group)`: a pointer to local memory that has no declaration of its own."""
    kernel, span = site.scope.unit.frame.kernel, site.span
    if not callee.arguments or kernel is None:
        raise Unreadable(span, f"`{callee.name}` needs a type, and a kernel around it")
    variable = Variable(_UNNAMED, declarators.storable(callee.arguments[0], span, site.scope), span, "local")
    site.scope.unit.frame.prelude.append(Declare(span, variable))
    return address_of(captures.named(variable, span), span)


def name_group_memory(value: ex.Expression, name: str, span: Span) -> None:
    """Users know such memory by the first variable that refers to it."""
    value = value.pointer if isinstance(value, ex.Dereference) else value
    if isinstance(value, ex.AddressOf) and isinstance(value.place, ex.Name):
        variable = value.place.variable
        if variable.name == _UNNAMED:
            variable.name, variable.span = name, span


def atomic_reference(of: LibraryName, site: CallSite) -> AtomicReference:
    if isinstance(first := site.entity(0), AtomicReference):
        return first
    return AtomicReference(
        address_of(site.value(0), site.spans[0]) if of.name == "atomic_ref" else site.pointer(0)[0]
    )


def _atomic(
    reference: AtomicReference, operation: str, operands: list[ex.Expression], span: Span
) -> ex.Expression:
    of = operators.dereference(reference.pointer, span).type
    return ex.Atomic(
        of, span, operation, reference.pointer, tuple(convert(operand, of) for operand in operands)
    )


def atomic_update(reference: AtomicReference, symbol: str, value: ex.Expression, span: Span) -> ex.Expression:
    if symbol not in _ATOMIC_OPERATORS:
        raise Unreadable(span, f"an atomic has no `{symbol}=`")
    return _atomic(reference, _ATOMIC_OPERATORS[symbol], [value], span)


def _atomic_method(reference: AtomicReference, name: str, site: CallSite) -> Entity | None:
    span = site.span
    if name == "load":
        return operators.dereference(reference.pointer, span)
    if name.startswith("compare_exchange"):
        return opencl_library.compare_exchange(reference.pointer, site.value(0), site.value(1), span)
    if name in ("store", "exchange") or name.startswith("fetch_"):
        return _atomic(reference, name[6:] if name.startswith("fetch_") else "xchg", [site.value(0)], span)
    return None


def requested(unit: LibraryName, name: str, site: CallSite) -> ex.Expression:
    """`lsu<options>::load` and `store`."""
    options = {
        option.name: library_types.integer_at(option.arguments, 0, site.span)
        for option in unit.arguments
        if isinstance(option, LibraryName)
    }
    if strange := options.keys() - {"burst_coalesce", "cache", "prefetch", "statically_coalesce"}:
        raise Unreadable(site.span, f"`lsu` has no option `{min(strange)}`")
    cache_bytes = options.get("cache", 0)
    bursts = options.get("burst_coalesce") or cache_bytes
    request = ex.UnitRequest(
        "prefetching" if options.get("prefetch") else "burst-coalesced" if bursts else "pipelined",
        cache_bytes,
        bool(options.get("statically_coalesce", 1)),
    )
    pointer, of = site.pointer(0)
    place = ex.Dereference(of.pointee, site.span, pointer, request)
    return place if name == "load" else operators.assign("", place, site.value(1, of.pointee), site.span)


def size_local_accessors(kernel: Kernel) -> None:
    """Gives their types, wherever these occur, the lengths that the host was found to ask for."""
    sized: dict[int, Type] = {}
    blanks = []  # Kept alive, as they are known by identity.
    for variable in dict(kernel.local_lengths):
        lengths = [fact.count for each, fact in kernel.local_lengths if each is variable]
        levels = [variable.type]
        while len(levels) <= len(lengths) and isinstance(inner := levels[-1], Array):
            levels.append(inner.element)
        blanks.append(levels)
        variable.type = levels.pop()
        for level, length in zip(levels[::-1], lengths[::-1], strict=True):
            variable.type = sized[id(level)] = Array(variable.type, length)
    for node in walk(kernel.body, into_calls=True) if sized else ():
        if isinstance(node, ex.Expression):
            node.type = sized.get(id(node.type), node.type)
