"""`parallel_for_work_group`, as an NDRange kernel.

Every work-item computes the group's scalars for itself. What the work-items share is local memory, only
the leader stores outside `parallel_for_work_item`, and a barrier ends each of those.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from loopsight.ir import expressions as ex
from loopsight.ir import statements as st
from loopsight.ir.declarations import Variable
from loopsight.ir.queries import assigned, declared, holder
from loopsight.ir.types import VOID, Array
from loopsight.ir.walk import Node, walk
from loopsight.lowering.core import jumps, operators
from loopsight.lowering.core.entities import Entity, Item, Static
from loopsight.lowering.cxx import calls, declarators, expressions
from loopsight.lowering.cxx.call_site import CallSite
from loopsight.lowering.libraries.collectives import counting
from loopsight.lowering.libraries.sycl import sycl_work_items
from loopsight.source.positions import Span

_PHASE = "parallel_for_work_item"


@dataclass(eq=False, slots=True)
class PrivateMemory(Static):
    place: ex.Expression


def private_memory(of: Entity, site: CallSite) -> PrivateMemory:
    span = site.span.implied
    variable = Variable("private memory", declarators.storable(of, span, site.scope), span)
    site.scope.unit.frame.prelude.append(st.Declare(span, variable))
    return PrivateMemory(ex.Name(variable.type, span, variable))


def _barrier(span: Span) -> st.Statement:
    return st.Evaluate(span.implied, ex.Synchronise(VOID, span.implied, "barrier"))


def for_work_items(group: Item, site: CallSite) -> ex.Expression:
    """With a logical range, each work-item loops over its share of that."""
    span, dimensions = site.span.implied, group.dimensions
    ranges = sycl_work_items.components(sycl_work_items.index(site, 0)) if len(site) > 1 else []
    ids, sizes = (
        sycl_work_items.components(sycl_work_items.whole(query, dimensions, span))
        for query in ("local_id", "local_size")
    )

    def nest(*outer: ex.Expression) -> st.Statement:
        if (axis := len(outer)) < len(ranges):
            return counting("item", ids[axis], ranges[axis], sizes[axis], lambda own: nest(*outer, own))
        item = Item("h_item", dimensions, tuple(zip(outer, ranges, strict=True)))
        call = calls.invoke(
            site.entity(len(site) - 1), replace(site, arguments=[item], spans=[span], span=span), span
        )
        return st.Evaluate(span, expressions.as_value(call, span, site.scope))

    body = st.Block(span, (nest(), _barrier(span)))
    return ex.Call(VOID, site.span, st.Function(_PHASE, span, (), VOID, body), ())


def _phases(within: Node) -> list[ex.Call]:
    nodes = walk(within, into_calls=True)
    return [node for node in nodes if isinstance(node, ex.Call) and node.function.name == _PHASE]


def share(body: st.Block, leads: ex.Expression) -> None:
    """Gives the code of the group's own scope its meaning."""
    changed = set().union(*map(assigned, _phases(body)))
    for variable in declared(body):
        if not variable.span.is_implied and (variable in changed or isinstance(variable.type, Array)):
            variable.space = "local"

    def led(statements: Sequence[st.Statement]) -> tuple[st.Statement, ...]:
        return tuple(part for each in statements for part in once(each))

    def once(each: st.Statement) -> Iterator[st.Statement]:
        if isinstance(each, st.Declare) and each.variable.space == "local" and each.initial:
            yield replace(each, initial=None)
            place = ex.Name(each.variable.type, each.span.implied, each.variable)
            each = st.Evaluate(place.span, operators.assign("", place, each.initial, place.span))
        if _is_for_the_leader(each):
            yield from (st.If(each.span.implied, leads, each), _barrier(each.span))
        else:
            jumps.change_parts(each, led)
            yield each

    body.statements = led(body.statements)


def _is_for_the_leader(statement: st.Statement) -> bool:
    """It stores to memory, and sets nothing that the others need."""
    nodes = list(walk(statement, into_calls=True))
    if isinstance(statement, st.Declare) or _phases(statement):
        return False
    own = {node.variable for node in nodes if isinstance(node, st.Declare)}
    own.update(*(node.function.parameters for node in nodes if isinstance(node, ex.Call)))
    targets = {holder(node.target) for node in nodes if isinstance(node, ex.Assign)} - own
    stores = targets or any(isinstance(node, ex.Atomic | ex.Print) for node in nodes)
    return bool(stores) and all(each is None or each.space != "private" for each in targets)
