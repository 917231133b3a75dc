"""`sycl::reduction`, as DPC++ builds it: a private total, one for the group, and an update by its leader."""

from dataclasses import dataclass, replace

from loopsight.ir import expressions as ex
from loopsight.ir import statements as st
from loopsight.ir.declarations import Variable
from loopsight.ir.queries import origin
from loopsight.ir.types import INT, VOID, Array, Scalar
from loopsight.ir.walk import walk
from loopsight.lowering.core import operators
from loopsight.lowering.core.constants import folded
from loopsight.lowering.core.conversions import address_of, decayed
from loopsight.lowering.core.entities import (
    Accessor,
    Buffer,
    Entity,
    Handle,
    HostValue,
    Item,
    LibraryName,
    Static,
    Unreadable,
    View,
)
from loopsight.lowering.core.scope import Scope
from loopsight.lowering.cxx import calls, expressions, initialisers, objects
from loopsight.lowering.cxx.call_site import CallSite
from loopsight.lowering.hosts import effects
from loopsight.lowering.libraries import function_objects
from loopsight.lowering.libraries.collectives import Combine, counting
from loopsight.lowering.libraries.sycl import groups
from loopsight.source.positions import Span

_ATOMIC = {
    "plus": "add",
    "minimum": "min",
    "maximum": "max",
    "bit_and": "and",
    "bit_or": "or",
    "bit_xor": "xor",
}


@dataclass(eq=False, slots=True)
class Reduction(Static):
    """What the host passes to `parallel_for`."""

    target: Accessor | HostValue
    length: int | None
    """Of a reduction into a `span`."""
    operation: Entity
    identity: ex.Expression | None
    span: Span


@dataclass(eq=False, slots=True)
class Reducer(Static):
    """What the kernel gets for it."""

    reduction: Reduction
    total: ex.Expression
    identity: ex.Expression


def reduction(site: CallSite) -> Reduction:
    first, scope, length = site.entity(0), site.scope, None
    given = [each for each in site.arguments[1:] if not isinstance(each, Handle)]
    target: Entity | None = first
    if isinstance(first, Buffer):
        target = scope.unit.library.construct(
            LibraryName("accessor"), replace(site, arguments=site.arguments[:2])
        )
        if isinstance(target, Accessor):
            target.name = site.scope.unit.declared.text_of(site.spans[0])
    elif isinstance(first, ex.Expression):
        if isinstance(first.type, View):
            count = calls.value_of_method(first, "size", replace(site, arguments=[], spans=[]))
            length = int(count.value) if isinstance(count, ex.Constant) else None
            first = calls.value_of_method(first, "data", replace(site, arguments=[], spans=[]))
        named, span = origin(first), site.spans[0]
        target = HostValue(
            named.name if named else "reduction",
            span.implied,
            span.implied,
            effects.kept(decayed(first), scope),
        )
    if not (given and isinstance(target, Accessor | HostValue)):
        raise Unreadable(site.span, "the variable or the operation of this reduction is not known")
    identity = given[0] if given[1:] and isinstance(given[0], ex.Expression) else None
    return Reduction(target, length, given[-1], identity and folded(identity, scope.unit), site.span)


def reducer(made: Reduction, name: str, declared_at: Span, scope: Scope) -> Reducer:
    """Declares the work-item's own total. An identity that is not known changes no figure: zero will do."""
    span = declared_at.implied
    of = _result(made, ex.Constant(INT, span, 0), scope).type
    given = made.identity and objects.value_as(made.identity, of, span, scope)
    identity = (
        given or function_objects.known_identity(made.operation, of, span) or initialisers.zero(of, span)
    )
    initial = identity
    if made.length:
        initial = ex.Compose(
            Array(of, made.length), span, tuple((at * of.size, identity) for at in range(made.length))
        )
    variable = Variable(name, initial.type, span)
    scope.unit.frame.prelude.append(st.Declare(span, variable, initial))
    return Reducer(made, ex.Name(variable.type, span, variable), identity)


def _result(made: Reduction, position: ex.Expression, scope: Scope) -> ex.Expression:
    span = made.span.implied
    return operators.subscript(expressions.as_value(made.target, span, scope), position, span)


def _combine(made: Reduction, span: Span, scope: Scope) -> Combine:
    return groups.combining(made.operation, span.implied, scope)


def operation(own: Reducer, name: str, site: CallSite) -> Entity | None:
    """`name` is that of a member function, or an operator."""
    span = site.span.implied
    total = replace(own.total, span=span)
    match name:
        case "identity":
            return own.identity
        case "[]":
            return replace(own, total=operators.subscript(total, site.scalar(0), span))
        case "combine" | "+=" | "*=" | "&=" | "|=" | "^=" | "++":
            term = ex.Constant(total.type, span, 1) if name == "++" else site.value(0, total.type)
            combined = _combine(own.reduction, span, site.scope)(ex.Current(total.type, span), term)
            return operators.assign("", total, combined, span)
    return None


def with_results(body: st.Block, reducers: list[Reducer], item: Item, scope: Scope) -> st.Block:
    """The kernel's body, and then what adds its totals to the results."""
    if any(isinstance(node, st.Return) for node in walk(body)):
        whole = ex.Call(VOID, body.span.implied, st.Function("kernel", body.span, (), VOID, body), ())
        body = st.Block(body.span.implied, (st.Evaluate(whole.span, whole),))
    return replace(body, statements=(*body.statements, *(_gathered(each, item, scope) for each in reducers)))


def _gathered(own: Reducer, item: Item, scope: Scope) -> st.Statement:
    made, span = own.reduction, own.reduction.span.implied
    group, combine = groups.group_of(item, span, scope), _combine(made, span, scope)

    def gather(position: ex.Expression, part: ex.Expression) -> st.Statement:
        total, result = Variable("total", part.type, span), _result(made, position, scope)
        value = ex.Name(part.type, span, total)
        atomic = _ATOMIC.get(made.operation.name) if isinstance(made.operation, LibraryName) else None
        update = (
            ex.Atomic(part.type, span, atomic, address_of(result, span), (value,))
            if atomic and isinstance(part.type, Scalar)
            else operators.assign("", result, combine(result, value), span)
        )
        declared = st.Declare(span, total, group.combined("reduce", part, combine))
        return st.Block(span, (declared, st.If(span, group.leads, st.Evaluate(span, update))))

    zero = ex.Constant(INT, span, 0)
    if not made.length:
        return gather(zero, own.total)
    return counting(
        "element",
        zero,
        ex.Constant(INT, span, made.length),
        1,
        lambda at: gather(at, operators.subscript(own.total, at, span)),
    )
