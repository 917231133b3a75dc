"""SYCL's pipes. A pipe is a type, and becomes a channel when a kernel first uses it."""

from dataclasses import replace

from loopsight.ir.declarations import Channel
from loopsight.ir.expressions import ChannelRead, ChannelWrite, Constant, Expression
from loopsight.ir.types import BOOL, INT, VOID, Struct
from loopsight.lowering.core import operators
from loopsight.lowering.core.conversions import address_of
from loopsight.lowering.core.entities import AnyType, Arguments, Entity, LibraryName
from loopsight.lowering.core.scope import Scope
from loopsight.lowering.cxx import declarators, templates
from loopsight.lowering.cxx.call_site import CallSite
from loopsight.lowering.libraries import library_types
from loopsight.source.positions import NO_SPAN, Span

_EXTERNAL = ("kernel_readable_io_pipe", "kernel_writeable_io_pipe")
DEFAULTS: Arguments = (Constant(INT, NO_SPAN, 0), LibraryName("properties"))
"""The template arguments that follow the name and the type."""


def canonical(pipe: LibraryName) -> LibraryName:
    """It is the same pipe whether or not its defaults are written."""
    return replace(pipe, spelt=templates.spelt(pipe.name, (*pipe.arguments, *DEFAULTS)[:3]))


def is_pipe(of: LibraryName) -> bool:
    return len(of.arguments) >= 2 and (of.name == "pipe" or of.name in _EXTERNAL)


def aliased(of: AnyType, name: str, span: Span, scope: Scope) -> AnyType:
    """Users know a pipe by its alias, unless that is a class's member and so shared by many."""
    if isinstance(of, LibraryName) and is_pipe(of) and not scope.in_class:
        scope.unit.declared.pipe_aliases.setdefault(of.spelt, (name, span))
    return of


def _channel(pipe: LibraryName, site: CallSite) -> Channel:
    unit = site.scope.unit
    identifier, element = pipe.arguments[:2]
    if pipe.spelt not in unit.channels:
        declared = (
            identifier.span if isinstance(identifier, Struct) and identifier.span != NO_SPAN else site.span
        )
        name, span = unit.declared.pipe_aliases.get(pipe.spelt) or (
            _plain(templates.spelling(identifier)),
            declared,
        )
        if any(channel.name == name for channel in unit.channels.values()):
            name = f"{name}#{len(unit.channels) + 1}"
        channel = Channel(name, declarators.storable(element, site.span, site.scope), span)
        channel.external = pipe.name in _EXTERNAL
        channel.depth = max(library_types.integer_at(pipe.arguments, 2, site.span, 0), 0)
        if pipe.arguments[2:] and isinstance(depth := pipe.arguments[2], Constant):
            channel.depth_span = depth.span
        unit.channels[pipe.spelt] = channel
    declarators.storable(element, site.span, site.scope)
    return unit.channels[pipe.spelt]


def _plain(identifier: str) -> str:
    """An element of a pipe array, `PipeArray<Id, ...>::StructId<2>`, is known as `Id<2>`."""
    array, _, element = identifier.rpartition(">::")
    if not array or "<" not in element:
        return identifier
    return array.partition("<")[2].partition(", ")[0] + element[element.index("<") :]


def transfer(pipe: LibraryName, name: str, site: CallSite) -> Entity | None:
    if name not in ("read", "write") or site.scope.unit.frame.on_host:
        return None
    channel, writes = _channel(pipe, site), name == "write"
    if (frame := site.scope.unit.frame).kernel and not frame.types_only:
        frame.kernel.transfers.add((pipe.spelt, writes))
    flags = [a for a in site.arguments[writes:] if isinstance(a, Expression) and a.type == BOOL]
    if not writes:
        success = address_of(flags[0], flags[0].span) if flags else None
        return ChannelRead(channel.element, site.span, channel, (), success)
    write = ChannelWrite(
        BOOL if flags else VOID, site.span, channel, site.value(0, channel.element), (), not flags
    )
    return operators.assign("", flags[0], write, site.span) if flags else write
