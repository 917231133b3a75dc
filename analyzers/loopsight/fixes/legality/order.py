"""Loop permutation: whether a nest's iterations may run in another order, by direction vectors."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from loopsight.analyses.kernel_facts import KernelFacts
from loopsight.analyses.liveness import declared_in, is_read_first
from loopsight.dataflow.graph import Access, Exit, Region
from loopsight.fixes.draft import Refuse
from loopsight.fixes.legality.proofs import builds_of, require_plain_accesses
from loopsight.fixes.legality.reductions import WrittenReduction, reductions_of
from loopsight.fixes.site import Site
from loopsight.ir.answers import Unproven
from loopsight.ir.counted_loops import CountedLoop
from loopsight.ir.declarations import Variable
from loopsight.ir.expressions import Expression, Name
from loopsight.ir.queries import jumps, mentions
from loopsight.ir.statements import Continue, Loop
from loopsight.ir.types import Pointer
from loopsight.ir.walk import walk


@dataclass(frozen=True, slots=True)
class Permutable:
    counts: list[CountedLoop]
    reductions: list[WrittenReduction]
    """Those whose terms would come in another order."""
    is_independent: bool
    """Whether no two iterations touch one element at all, other than to read it."""


def require_permutable(site: Site, loops: Sequence[Loop]) -> Permutable:
    """Refuses unless these loops, outermost first, may be swapped or tiled in any way.

    It judges iterations of the innermost body. What stands between the loops is the caller's to place.
    """
    counts = _rectangle(site, loops)
    for node in walk(loops[0], into_calls=True):
        is_pointer = isinstance(node, Expression) and isinstance(node.type, Pointer) and node.type.volatile
        if is_pointer or (isinstance(node, Name) and node.variable.volatile):
            raise Refuse(f"line {site.line(node.span)} uses a volatile value")
    spans = [loop.span for loop in loops]
    builds, carried, is_independent = builds_of(site, loops[0]), set(), True
    if not builds:
        raise Refuse("one of the loops runs only once")
    for facts, outer in builds:
        regions = [each for each in outer.regions() if each.source and each.source.span in spans]
        if len(regions) != len(loops):
            raise Refuse("one of the loops runs only once")
        require_plain_accesses(site, outer, "must happen in the present order")
        if volatile := next(
            (e for e in outer.effects() if isinstance(e, Access) and e.memory.volatile), None
        ):
            raise Refuse(f"`{volatile.memory.name}` is volatile")
        carried |= _carried_values(facts, regions)
        _require_forward_dependences(facts, regions)
        is_independent = is_independent and not any(map(facts.dependences, regions))
    reductions = reductions_of(site, loops[0], [variable.span for variable in carried])
    if others := {each.name for each in carried} - {each.variable.name for each in reductions}:
        raise Refuse(f"`{min(others)}` depends on the order of the iterations")
    return Permutable(counts, reductions, is_independent)


def _rectangle(site: Site, loops: Sequence[Loop]) -> list[CountedLoop]:
    counts = []
    for loop in loops:
        if isinstance(count := site.code.counted(loop), Unproven):
            raise Refuse(f"the loop at line {site.line(loop.header)} is not counted: {count.reason}")
        if not (count.is_plain and count.first):
            raise Refuse(f"the header at line {site.line(loop.header)} does more or less than count")
        for end in (count.first, count.bound, count.step):
            if not (answer := site.code.is_invariant(end, loops[0])):
                raise Refuse(
                    f"the bounds of `{count.counter.name}` are not fixed before the nest: {answer.reason}"
                )
        if any(not (isinstance(each, Continue) and loop is loops[-1]) for each in jumps(loop)):
            raise Refuse(f"the loop at line {site.line(loop.header)} may end early")
        name = count.counter.name
        if any(
            re.search(rf"\b{name}\b", site.sources.expanded(each.header))
            for each in loops
            if each is not loop
        ):
            raise Refuse(f"the headers would disagree on what `{name}` means")
        if not count.declares and site.code.is_needed_after(count.counter, loops[0]):
            raise Refuse(f"the last value of `{name}` may be needed after the nest")
        counts.append(count)
    return counts


def _carried_values(facts: KernelFacts, regions: Sequence[Region]) -> set[Variable]:
    """What passes from one iteration to another, or out of the nest, in registers."""
    code, loops = facts.code, [region.source for region in regions if region.source]
    written = code.written(loops[0])
    if None in written:
        # The graph follows more pointers, and shows which registers they lead to.
        left = {node.name for node in facts.graph.nodes() if isinstance(node, Exit) and node.loop in regions}
        written |= {phi.variable for region in regions for phi in region.phis}
        written |= {each for each in code.escaped if each and each.name in left}
    counters = {count.counter for loop in loops if (count := code.counted(loop))}
    if len(counters) < len(loops):
        raise Refuse("the loops do not count in every kernel that runs them")
    in_memory = {memory.variable for memory in facts.graph.memories if memory.space == "local"}
    return {
        variable
        for variable in written - declared_in(loops[-1].body) - in_memory - counters
        if variable and not _is_private(facts, variable, loops)
    }


def _is_private(facts: KernelFacts, variable: Variable, loops: Sequence[Loop]) -> bool:
    """Whether each iteration sets it before using it, and nothing else reads it."""
    body = loops[-1].body
    is_inside = set(mentions(variable, loops[0])) == set(mentions(variable, body))
    return is_inside and not (is_read_first(variable, body) or facts.code.is_needed_after(variable, loops[0]))


def _require_forward_dependences(facts: KernelFacts, regions: Sequence[Region]) -> None:
    for depth, region in enumerate(regions[:-1]):
        for dependence in facts.dependences(region):
            first, second = dependence.earlier.memory.name, dependence.later.memory.name
            if dependence.certainty == "alias":
                raise Refuse(f"`{first}` may overlap `{second}`; add `restrict` first")
            for inner in regions[depth + 1 :]:
                is_inside = inner.holds(dependence.earlier.region) and inner.holds(dependence.later.region)
                if not is_inside or facts.prover.may_meet(dependence, backwards=inner):
                    raise Refuse(f"the other order may change what `{first}` ends up holding")
