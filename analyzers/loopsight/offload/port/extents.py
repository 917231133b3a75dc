"""How many elements lie behind a pointer, as an expression in the user's names.

A buffer copies all of its range, so the answer may not reach beyond what the loop itself could touch.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from loopsight.analyses.describe import describe
from loopsight.analyses.polynomial import Polynomial
from loopsight.analyses.scalar_evolution import ScalarEvolution
from loopsight.analyses.traversal import sources
from loopsight.dataflow.graph import Access, Region
from loopsight.dataflow.operations import conjuncts
from loopsight.ir import expressions as e
from loopsight.ir import statements as s
from loopsight.ir.declarations import Variable
from loopsight.ir.queries import holder, unconverted
from loopsight.ir.types import Array, Struct, Type
from loopsight.ir.walk import walk
from loopsight.offload.port.source import LoopSource, operand


def touched_extent(accesses: Sequence[Access], element: Type, evolution: ScalarEvolution) -> str | None:
    """From the last address of each access. Arguments count as positive."""
    sure: list[Polynomial] = []
    doubtful: list[Polynomial] = []
    for access in accesses:
        index = _element_index(evolution.address(access), element)
        if index is None:
            return None
        low, high = (_extreme(index, access.region, evolution, sign) for sign in (-1, 1))
        is_guarded = _is_guarded(access, evolution)
        if low is None or high is None or (_sign(low) < 0 and not is_guarded):
            return None
        (doubtful if is_guarded else sure).append(high + 1)
    if not all(_is_covered(end, sure) for end in doubtful):
        return None
    ends = [end for end in dict.fromkeys(sure) if not _is_covered(end, set(sure) - {end})]
    if len(ends) == 1 and min(ends[0].terms.values(), default=0) >= 0:
        return describe(ends[0])
    # An inner loop that never starts can leave a formula below zero.
    return f"std::max<long>({{0, {', '.join(f'long({describe(end)})' for end in ends)}}})"


def _element_index(address: Polynomial, element: Type) -> Polynomial | None:
    """What moves an address by less than an element is a subscript within that element."""
    size = element.size
    whole = {
        monomial: factor // size for monomial, factor in address.varying.terms.items() if factor % size == 0
    }
    within = [monomial for monomial in address.varying.terms if monomial not in whole]
    if within and not isinstance(element, Array | Struct):
        return None
    # A subscript such as `n - 2` leaves a constant just below the start of its row.
    from_end = any(all(symbol.op == "argument" for symbol in monomial) for monomial in within)
    return Polynomial(whole) + (address.offset + from_end * size // 2) // size


def _is_covered(end: Polynomial, others: Iterable[Polynomial]) -> bool:
    return any(min((other - end).terms.values(), default=0) >= 0 for other in others)


def _sign(polynomial: Polynomial) -> int:
    """For large arguments; 0 if that does not settle it."""
    degree = max(map(len, polynomial.terms), default=0)
    signs = {
        1 if factor > 0 else -1 for monomial, factor in polynomial.terms.items() if len(monomial) == degree
    }
    return signs.pop() if len(signs) == 1 else 0


def _extreme(
    address: Polynomial, region: Region, evolution: ScalarEvolution, direction: int
) -> Polynomial | None:
    while region.parent:
        slope, address = address.split(region.iteration)
        if slope and (region.iteration in slope.symbols or not _sign(slope)):
            return None
        if _sign(slope) == direction:
            trips = evolution.trips(region)
            if trips is None or (trips.step > 1 and trips.constant is None):
                return None
            address += slope * (Polynomial.of(trips.constant - 1) if trips.constant else trips.distance - 1)
        region = region.parent
    return address if all(symbol.op == "argument" for symbol in address.symbols) else None


def _is_guarded(access: Access, evolution: ScalarEvolution) -> bool:
    """Whether a test on counters or arguments, and so perhaps a bounds check, protects it."""
    top = evolution.graph.top
    tests = list(conjuncts(access.guard))
    region = access.region
    while region.parent:
        tests += conjuncts(region.guard) if len(conjuncts(region.guard)) > 1 else []
        region = region.parent
    entries = {loop.guard for loop in top.regions() if len(conjuncts(loop.guard)) == 1}
    return any(
        test.op != "constant"
        and test not in entries
        and not any(n.op == "load" for n in sources([test], top))
        for test in tests
    )


def allocated_extent(pointer: Variable, source: LoopSource) -> str | None:
    """The count that it was allocated with in this function, if that still means the same."""
    nodes = list(walk(source.site.function.body))
    changed = {holder(node.target) for node in nodes if isinstance(node, e.Assign)}
    declaration = next((n for n in nodes if isinstance(n, s.Declare) and n.variable is pointer), None)
    call = declaration and declaration.initial and unconverted(declaration.initial)
    if not isinstance(call, e.Opaque) or pointer in changed:
        return None
    parts = [node for each in call.operands for node in walk(each)]
    if any(
        isinstance(n, e.Call | e.Opaque | e.Dereference) or (isinstance(n, e.Name) and n.variable in changed)
        for n in parts
    ):
        return None
    match call.what, [source.text(each) for each in call.operands]:
        case "new", [count]:
            return count
        case "malloc", [size]:
            return f"{operand(size)} / sizeof *{pointer.name}"
        case "calloc", [count, size]:
            return f"{operand(count)} * {operand(size)} / sizeof *{pointer.name}"
    return None
