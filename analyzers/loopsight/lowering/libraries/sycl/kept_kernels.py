"""Hands the body of a SYCL kernel from one lowering of its design to the next.

The body follows from its own text, the design's declarations, the functions that it calls, the types and
constants that it names in the host function, and the pipes that earlier kernels named. A kernel that uses
anything else, such as a local class, a local accessor or a task, is lowered every time.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from itertools import islice

from loopsight.ir.design import Parameter
from loopsight.ir.statements import Block
from loopsight.lowering.core.entities import Accessor, Entity, HostValue, Lazy, Object, Routine
from loopsight.lowering.core.instance_pool import InstancePool, KeptKernel, NotPlain
from loopsight.lowering.core.scope import Captures, Scope
from loopsight.lowering.hosts.captures import host_value
from loopsight.lowering.libraries.sycl import sycl_memory
from loopsight.syntax.tree import words_in

_Named = dict[str, Entity]


def body_of(
    routine: Routine, functor: Object | None, manner: Hashable, scope: Scope, lower: Callable[[], Block]
) -> Block:
    """`manner` is what the launch says of it. Fills in the captures of the frame, the kernel's."""
    unit, pool, captures = scope.unit, scope.unit.pool, scope.unit.frame.kernel
    if pool is None or captures is None or unit.placements:
        return lower()
    try:
        code, named = _functor(routine, functor, pool) if functor else _lambda(routine)
        meanings = tuple((name, _described(each, pool)) for name, each in named.items())
    except NotPlain:
        return lower()
    pipes = tuple((spelt, each.name, each.span, each.depth_span) for spelt, each in unit.channels.items())
    aliases = unit.declared.pipe_aliases
    key = code, meanings, manner, unit.float_pragmas(routine.node.span), pipes, *aliases.items()
    if kept := pool.find_kernel(key):
        for (name, axis), old in kept.parameters:
            _recapture(named[name], axis, old, captures, scope)
        unit.channels |= {spelt: replace(each) for spelt, each in kept.channels.items()}
        aliases |= kept.aliases
        captures.transfers |= kept.transfers
        return kept.body
    counted, known_aliases = unit.instantiations, len(aliases)
    body = lower()
    origins = dict(_origins(named))
    is_plain = not (unit.problems or unit.placements or captures.tasks or captures.locals)
    if is_plain and captures.parameters.keys() <= origins.keys():
        kept = KeptKernel(
            body,
            frozenset(captures.transfers),
            tuple((origins[origin], each) for origin, each in captures.parameters.items()),
            {spelt: replace(each) for spelt, each in islice(unit.channels.items(), len(pipes), None)},
            dict(islice(aliases.items(), known_aliases, None)),
            frozenset(each.chunk for each in captures.called if not routine.node.span.holds(each.span)),
            unit.instantiations - counted,
        )
        pool.add_kernel(key, kept)
    return body


def _functor(routine: Routine, functor: Object, pool: InstancePool) -> tuple[Hashable, _Named]:
    return (routine.node, pool.exact(functor.record)), dict(functor.fields)


def _lambda(routine: Routine) -> tuple[Hashable, _Named]:
    """With what its words mean in the functions and classes around it."""
    node, scope, named, opened = routine.node, routine.scope, _Named(), []
    while scope.parent and not scope.is_namespace:
        if not all(each.is_namespace for each in scope.also):
            raise NotPlain
        opened.append(tuple(each.prefix for each in scope.also))
        named = {word: scope.names[word] for word in sorted(words_in(node) & scope.names.keys())} | named
        if scope.also and any(routine.scope.find(word) is not named[word] for word in named):
            raise NotPlain
        scope = scope.parent
    return (node.span, node.text, routine.scope.prefix, scope.prefix, *filter(None, opened)), named


def _described(entity: Entity, pool: InstancePool) -> Hashable:
    match entity:
        case HostValue():
            return entity.name, entity.span, entity.declaration, pool.exact(entity.place.type)
        case Accessor() if entity.space != "local":
            kind = entity.space, entity.read_only, entity.no_alias, entity.atomic, entity.is_scalar
            place = entity.name, entity.span, entity.declaration
            return *kind, *place, len(entity.extents), pool.exact(entity.element)
        case Lazy(value=value, problems=[]):
            return pool.exact(value)
    return pool.exact(entity)


def _origins(named: _Named) -> Iterator[tuple[Hashable, tuple[str, int | None]]]:
    """For each key that a parameter may have in `Captures`, a name and perhaps an accessor's axis."""
    for name, entity in named.items():
        if isinstance(entity, HostValue | Accessor):
            yield entity, (name, None)
        for axis in range(len(entity.extents) if isinstance(entity, Accessor) else 0):
            yield (entity, axis), (name, axis)


def _recapture(entity: Entity, axis: int | None, old: Parameter, captures: Captures, scope: Scope) -> None:
    """The variable is the one that the body names. What the host gives it is of this lowering."""
    key: Hashable = entity if axis is None else (entity, axis)
    if isinstance(entity, HostValue):
        host_value(entity, entity.span, scope)
    elif isinstance(entity, Accessor) and axis is None:
        sycl_memory.storage(entity, entity.span, scope)
    elif isinstance(entity, Accessor) and axis is not None:
        sycl_memory.extent(entity, axis, entity.span, scope)
    captures.parameters[key] = replace(old, given=captures.parameters[key].given)
