"""Calls, and the functions that they lead to."""

from loopsight.errors import RefusedInput
from loopsight.ir.declarations import Variable
from loopsight.ir.expressions import Call, Expression, Opaque
from loopsight.ir.statements import Block, Function
from loopsight.ir.types import INT
from loopsight.limits import MAX_CALL_DEPTH
from loopsight.lowering import declarators, expressions, initialisers, opencl_library, statements
from loopsight.lowering.call_site import CallSite
from loopsight.lowering.conversions import decayed
from loopsight.lowering.entities import (
    Entity,
    Library,
    Overloads,
    Routine,
    Stored,
    Unreadable,
    undefined,
    unsupported,
)
from loopsight.lowering.scope import Frame, Instance, Scope
from loopsight.syntax.tree import Node


def call(node: Node, scope: Scope) -> Entity:
    callee = expressions.evaluate(node["function"], scope)
    nodes = node["arguments"].children
    arguments = [expressions.evaluate(argument, scope) for argument in nodes]
    site = CallSite(arguments, [argument.span for argument in nodes], node.span, scope)
    if isinstance(callee, Library):
        if builtin := opencl_library.call(callee.name, site):
            return builtin
        scope.unit.report(undefined(callee.name, node["function"].span))
        return Opaque(INT, node.span, callee.name, _reachable(arguments))
    if not isinstance(callee, Overloads):
        raise unsupported(node)
    routine = next((routine for routine in callee.routines if routine.body), callee.routines[0])
    instance = _instance(callee.name, routine, scope)
    function = instance.function
    if len(arguments) != len(function.parameters):
        raise Unreadable(node.span, f"`{callee.name}` takes {len(function.parameters)} arguments")
    values = tuple(
        initialisers.converted(argument, parameter.type, span, scope)
        for argument, parameter, span in zip(arguments, function.parameters, site.spans, strict=True)
    )
    if routine.body is None or not instance.finished:
        why = (
            "calls itself, which a kernel cannot do"
            if routine.body
            else "has no source here, as an RTL library's functions have not"
        )
        scope.unit.report(Unreadable(routine.declarator.span, f"`{callee.name}` {why}"))
        return Opaque(function.result, node.span, callee.name, values)
    scope.unit.problems += instance.problems
    return Call(function.result, node.span, function, values)


def _reachable(arguments: list[Entity]) -> tuple[Expression, ...]:
    return tuple(decayed(argument) for argument in arguments if isinstance(argument, Expression))


def parameter_nodes(declarator: Node) -> list[Node]:
    return [node for node in declarator["parameters"].children if node.text != "void" and node.get("type")]


def _instance(name: str, routine: Routine, caller: Scope) -> Instance:
    unit = caller.unit
    if routine in unit.instances:
        return unit.instances[routine]
    if unit.call_depth >= MAX_CALL_DEPTH:
        raise RefusedInput(f"calls are nested more than {MAX_CALL_DEPTH} deep at `{name}`")
    scope, node = routine.scope.child(), routine.node
    with unit.collecting() as problems:
        outermost = node["declarator"] if routine.body else routine.declarator
        result = declarators.declarator(declarators.specifiers(node, scope), outermost, scope).qualified
        parameters = tuple(parameter(inner, scope) for inner in parameter_nodes(routine.declarator))
        function = Function(
            name,
            node.span,
            parameters,
            declarators.storable(result.type, node.span, scope),
            Block(node.span, ()),
        )
        instance = unit.instances[routine] = Instance(function, result, problems)
        unit.call_depth += 1
        with unit.inside(Frame(result)):
            if routine.body:
                function.body = statements.block(routine.body, scope)
        unit.call_depth -= 1
        problems[:] = dict.fromkeys(problems)
    instance.finished = True
    return instance


def parameter(node: Node, scope: Scope) -> Variable:
    found = declarators.declarator(declarators.specifiers(node, scope), node.get("declarator"), scope)
    name = found.name or node
    variable = Variable(
        name.text, declarators.parameter_type(found.qualified, node["type"].span, scope), name.span
    )
    scope.names[variable.name] = Stored(variable)
    return variable
