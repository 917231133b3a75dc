"""OpenCL kernels."""

from dataclasses import replace

from loopsight.ir.declarations import Directive, Variable, directive_number, find_directive
from loopsight.ir.design import Kernel, KernelKind, Parameter
from loopsight.ir.expressions import GroupCopy, Synchronise, WorkItem
from loopsight.ir.statements import Block
from loopsight.ir.types import VOID, Pointer
from loopsight.ir.walk import walk
from loopsight.lowering.core.entities import ChannelName, Qualified, Routine, Stored, Unreadable
from loopsight.lowering.core.scope import Frame, Scope
from loopsight.lowering.cxx import declarators, directives, statements, variables
from loopsight.lowering.field_splitting import split_fields
from loopsight.syntax.tree import Node, Unparsed


def is_kernel(routine: Routine) -> bool:
    return routine.body is not None and "kernel" in declarators.words_of(routine.node)


def lower_kernel(routine: Routine) -> Kernel:
    """What is not understood is left among the unit's problems."""
    node, scope = routine.node, routine.scope.child()
    unit, name = scope.unit, declarators.declared_name(routine.declarator) or node
    unit.instances.clear()
    for head in node.children:
        if head.broken and head is not routine.body:
            unit.report(statements.syntax_error(head))
    parameters = []
    for inner in routine.parameters:
        try:
            parameters += _parameter(inner, scope)
        except Unreadable as error:
            unit.report(error)
        except Unparsed:
            unit.report(statements.syntax_error(inner))
    attributes = directives.between(node.chunk, node.start, name.start, scope)
    attributes += directives.between(node.chunk, (routine.declarator or name).end, node["body"].start, scope)
    unit.kernel_directives = attributes
    with unit.inside(Frame(Qualified(VOID), evaluated=True)):
        body = split_fields(statements.function_body(routine, scope))
    kind = _kind(attributes, body)
    return Kernel(
        name.text, node.span, name.span, kind, tuple(parameters), body, attributes, complete=not unit.problems
    )


def _parameter(node: Node, scope: Scope) -> list[Parameter]:
    # What stands between it and the next comma or parenthesis is this parameter's too.
    following = node.chunk.annotations_at(node.end, len(node.chunk.text))[:1]
    trails = following and not node.chunk.text[node.end : following[0].start].replace(
        "__attribute__", ""
    ).strip("( \t\r\n")
    attributes = directives.between(
        node.chunk, node.start, following[0].anchor if trails else node.end - 1, scope
    )
    found = declarators.whole(node, scope)
    if (
        " pipe "
        in f" {' '.join(node.chunk.text[max(node.start - 6, 0) : node.end].replace('(', ' ').split())} "
    ):
        channel = variables.channel(found, attributes, scope)
        channel.is_argument = True
        channel.external |= "intel_host_accessible" in node.chunk.text
        scope.names[channel.name] = ChannelName(
            channel, blocking=find_directive(attributes, "blocking") is not None
        )
        return []
    name = found.name or node
    variable = Variable(
        name.text, declarators.parameter_type(found.qualified, node["type"].span, scope), name.span
    )
    variable.directives = attributes
    scope.names[variable.name] = Stored(variable)
    if isinstance(variable.type, Pointer) and variable.type.space is None:
        variable.type = replace(variable.type, space="global")
    return [Parameter(variable, node.span)]


def _kind(attributes: tuple[Directive, ...], body: Block) -> KernelKind:
    if directive_number(attributes, "max_global_work_dim") == 0 or find_directive(attributes, "task"):
        return "single-task"
    required = find_directive(attributes, "reqd_work_group_size")
    if required and any(size != 1 for size in required.arguments):
        return "ndrange"
    for node in walk(body, into_calls=True):
        if isinstance(node, WorkItem) and node.query in ("global_id", "local_id", "group_id"):
            return "ndrange"
        if isinstance(node, GroupCopy) or (isinstance(node, Synchronise) and node.kind == "barrier"):
            return "ndrange"
    return "single-task"
