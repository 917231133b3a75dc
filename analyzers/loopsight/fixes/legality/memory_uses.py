"""All the places where a loop touches one array or buffer."""

from dataclasses import dataclass

from loopsight.dataflow.graph import Access, Memory
from loopsight.fixes.draft import Refuse
from loopsight.fixes.legality.proofs import STREAMING, require_plain_accesses
from loopsight.fixes.site import Site
from loopsight.ir import expressions as ir
from loopsight.ir.declarations import Variable
from loopsight.ir.expressions import Expression
from loopsight.ir.queries import assigned, declared, jumps, mentions, origin, pointed_from, roots
from loopsight.ir.statements import Break, Loop, Return
from loopsight.ir.types import Array, Pointer, Vector
from loopsight.ir.walk import Node, walk


@dataclass(frozen=True, slots=True)
class Uses:
    variable: Variable
    places: dict[ir.Name, Expression]
    """For each mention of the variable, the element or field that is read or written."""


def slow_memories(site: Site) -> list[Memory]:
    """Those through which the site's loop waits for its own stores."""
    dependences = [each.dependence for each in site.loop.recurrences if each.dependence]
    return list(dict.fromkeys(each.later.memory for each in dependences if each.certainty != "alias"))


def uses_of(site: Site, loop: Loop, memory: Memory) -> Uses:
    """Refuses unless one name, in the loop's own text, is the only way to the memory while the loop runs.

    It looks at the site's kernel alone; `in_every_kernel` asks the others.
    """
    spans = {access.span for access in _accesses(site, loop, memory)}
    expressions = (
        node for node in walk(loop) if isinstance(node, ir.Dereference | ir.Index | ir.Member | ir.Swizzle)
    )
    reached = {node.span: origin(node) for node in expressions if node.span in spans}
    variables = set(reached.values())
    variable = variables.pop() if len(variables) == 1 and len(reached) == len(spans) else None
    if (
        variable is None
        or variable in declared(loop)
        or (isinstance(variable.type, Pointer) and variable in assigned(loop))
        or _has_other_way(site, loop, variable)
    ):
        raise Refuse(f"the loop also reaches `{memory.name}` through another pointer, or in a function")
    return Uses(variable, {name: _place(site, name) for name in mentions(variable, loop)})


def _has_other_way(site: Site, loop: Loop, variable: Variable) -> bool:
    """The graph cannot tell: it leaves out a load whose value is at hand, whatever name that went by."""
    own = set(walk(loop))
    if any(name not in own for name in mentions(variable, loop)):
        return True
    reads = (node for node in walk(loop, into_calls=True) if isinstance(node, ir.Dereference))
    others = {pointed_from(read.pointer) for read in reads} - {variable}
    ours = roots(site.code.nodes, variable)
    return any(None in (theirs := roots(site.code.nodes, each)) | ours or ours & theirs for each in others)


def _calls(site: Site, node: Node) -> int:
    """By how many chains of calls the kernel reaches it. A loop of one trip is no copy, yet it runs."""
    function = site.code.function_of(node)
    calls = [
        each for each in site.code.nodes if isinstance(each, ir.Call) and each.function.span == function.span
    ]
    return sum(_calls(site, call) for call in calls) or 1


def _accesses(site: Site, loop: Loop, memory: Memory) -> list[Access]:
    (copy, *others) = (each for each in site.copies(loop) if each in site.estimate.loops)
    if others or copy.region is None or _calls(site, loop) > 1:
        raise Refuse("the loop is built more than once, perhaps for other arrays")
    effects = list(copy.region.effects())
    if site.kernel.kind == "ndrange" and memory.shared:
        raise Refuse(f"other work-items may use `{memory.name}` while the loop runs")
    if memory.volatile:
        raise Refuse(f"`{memory.name}` is volatile")
    why = f"may let others see `{memory.name}` while the loop runs"
    require_plain_accesses(site, copy.region, why, also=STREAMING)
    accesses = [each for each in effects if isinstance(each, Access)]
    for access in accesses:
        if access.memory is not memory and any(map(memory.may_alias, (access.memory, *access.others))):
            raise Refuse(f"`{memory.name}` may overlap `{access.memory.name}`; add `restrict` first")
    return [access for access in accesses if access.memory is memory]


def _place(site: Site, name: ir.Name) -> Expression:
    place: Expression = name
    for outer in site.code.around(name):
        match outer:
            case ir.Index(base=inner) | ir.Member(base=inner) if inner is place and not isinstance(
                inner.type, Vector
            ):
                place = outer
            case ir.Offset(pointer=inner) | ir.Dereference(pointer=inner) if inner is place:
                place = outer
            case ir.Convert(implicit=True) | ir.AddressOf() if isinstance(place.type, Array | Pointer):
                place = outer
            case _:
                break
    if isinstance(place, ir.Member) and place.field.bits:
        raise Refuse(f"`{place.field.name}` is a bit-field, which a variable of its own would not be")
    if isinstance(place.type, Array | Pointer) or isinstance(site.code.parents.get(place), ir.AddressOf):
        raise Refuse(f"line {site.line(name.span)} takes an address within `{name.variable.name}`")
    return place


def require_no_return(site: Site, loop: Loop) -> None:
    if exit := next((jump for jump in jumps(loop) if isinstance(jump, Return)), None):
        raise Refuse(f"line {site.line(exit.span)} returns from within the loop")
    is_endless = loop.condition is None or site.code.range_of(loop.condition)[0] > 0
    if is_endless and not any(isinstance(jump, Break) for jump in jumps(loop)):
        raise Refuse("the loop never ends, so nothing would be written back")


def is_written(site: Site, place: Expression) -> bool:
    inner: Node = place
    for outer in site.code.around(place):
        if not (isinstance(outer, ir.Index | ir.Member | ir.Swizzle) and outer.base is inner):
            return isinstance(outer, ir.Assign) and outer.target is inner
        inner = outer
    return False
