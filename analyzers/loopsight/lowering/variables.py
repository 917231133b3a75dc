"""Declarations of variables and channels."""

from collections.abc import Iterator

from loopsight.ir.declarations import Channel, Directive, Variable, find_directive
from loopsight.ir.expressions import Constant, Expression, Opaque
from loopsight.ir.statements import Declare, Statement
from loopsight.ir.types import Array, Scalar
from loopsight.lowering import declarators, directives, expressions, initialisers
from loopsight.lowering.constants import fold
from loopsight.lowering.entities import ChannelEnd, Declarator, Entity, Stored, Unreadable, unsupported
from loopsight.lowering.scope import Scope
from loopsight.syntax.tree import Node, Unparsed


def directives_on(declaration: Node, inner: Node, scope: Scope) -> tuple[Directive, ...]:
    """Those before the first declarator, and those after this one."""
    chunk = declaration.chunk
    if not chunk.annotations:
        return ()
    siblings = declaration.every("declarator")
    following = [other.start for other in siblings if other.start > inner.start]
    end = following[0] - 1 if following else declaration.end - 1
    if value := inner.get("value"):
        end = value.start
    start = declaration.start
    if body := declaration["type"].get("body"):
        start = body.end
    shared = directives.between(chunk, start, siblings[0].start, scope)
    return shared + directives.between(chunk, inner.start + (inner is siblings[0]), end, scope)


def local(node: Node, scope: Scope) -> Iterator[Statement]:
    base = declarators.specifiers(node, scope)
    for inner in node.every("declarator"):
        found = declarators.declarator(base, inner, scope)
        if found.function is None:
            variable, initial = _variable(node, inner, found, scope)
            yield Declare(node.span, variable, initial)


def at_file_scope(node: Node, inner: Node, scope: Scope) -> Entity:
    found = declarators.declarator(declarators.specifiers(node, scope), inner, scope)
    if "channel" in found.qualified.words:
        return ChannelEnd(channel(found, directives_on(node, inner, scope), scope))
    variable, initial = _variable(node, inner, found, scope.child())
    variable.initial = initial
    if variable.space == "private":
        variable.space = "constant" if found.qualified.const else "global"
    if variable.initial and found.qualified.const and isinstance(variable.type, Scalar):
        number = fold(variable.initial, scope.unit)
        if number is not None:
            return Constant(variable.type, variable.span, number)
    return Stored(variable)


def _variable(node: Node, inner: Node, found: Declarator, scope: Scope) -> tuple[Variable, Expression | None]:
    if found.name is None:
        raise unsupported(node)
    qualified = found.qualified
    of = declarators.storable(qualified.type, node["type"].span, scope)
    variable = Variable(
        found.name.text,
        of,
        found.name.span,
        qualified.space or "private",
        directives_on(node, inner, scope),
        qualified.volatile,
    )
    scope.names[variable.name] = Stored(variable)
    if found.initial is None:
        return variable, None
    try:
        initial = initialisers.converted(
            expressions.evaluate(found.initial, scope), of, found.initial.span, scope
        )
    except Unreadable as error:
        scope.unit.report(error)
        return variable, Opaque(of, found.initial.span, "an initialiser")
    if isinstance(of, Array):
        variable.type = initial.type
    if qualified.const and not qualified.volatile:
        scope.unit.constants[variable] = initial
    return variable, initial


def channel(found: Declarator, attributes: tuple[Directive, ...], scope: Scope) -> Channel:
    if found.name is None:
        raise Unparsed
    element, dimensions = declarators.storable(found.qualified.type, found.name.span, scope), []
    while isinstance(element, Array):
        dimensions.append(element.length or 1)
        element = element.element
    depth = find_directive(attributes, "depth")
    declared = Channel(found.name.text, element, found.name.span, tuple(dimensions))
    declared.external = find_directive(attributes, "io") is not None
    if depth and depth.argument_spans:
        declared.depth, declared.depth_span = max(depth.number or 0, 0), depth.argument_spans[0]
    return scope.unit.channels.setdefault(declared.name, declared)
