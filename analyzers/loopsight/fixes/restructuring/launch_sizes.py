"""What an OpenCL kernel's launch covers, in the kernel's own terms, as a single task has no launch to ask."""

from __future__ import annotations

from collections.abc import Iterator

from loopsight.analyses.polynomial import Polynomial
from loopsight.fixes.draft import Refuse
from loopsight.fixes.restructuring.kernel_view import KernelView
from loopsight.ir.expressions import WorkItemQuery
from loopsight.ir.queries import is_integer


def id_of(view: KernelView, query: WorkItemQuery, dimension: int) -> Polynomial | None:
    found = (
        each
        for each, item in view.subscripts.work_items.items()
        if (item.query, item.dimension) == (query, dimension)
    )
    return next(map(Polynomial.of, found), None)


def stated_size(view: KernelView, dimension: int) -> int | None:
    return (*view.bindings.global_size, None, None, None)[dimension]


def value_of(view: KernelView, size: Polynomial) -> float | None:
    """At the sizes that the user gives."""
    given, subscripts = dict(view.bindings.values), view.subscripts
    return subscripts.folded(size).evaluate(
        lambda each: given.get(getattr(subscripts.variables.get(each), "name", ""))
    )


def unguarded_size(view: KernelView, dimension: int, taken: list[Polynomial]) -> Polynomial:
    """With no test of the id: the one argument or constant that equals the stated global size."""
    subscripts, stated = view.subscripts, stated_size(view, dimension)
    arguments = [
        each
        for each, variable in subscripts.variables.items()
        if variable in view.arguments and is_integer(variable.type)
    ]
    singles = [Polynomial.of(each) for each in (*arguments, *subscripts.constants)]
    products = [a * b for at, a in enumerate(singles) for b in singles[at:]]
    bounds = [each.last + 1 for each in subscripts.counters.values()]
    for group in (list(_row_lengths(view, dimension)), singles, products):
        equal = list(dict.fromkeys(each for each in group if stated and value_of(view, each) == stated))
        for excluded in (taken, bounds):
            equal = [each for each in equal if each not in excluded] or equal
        if len(equal) == 1:
            return equal[0]
    raise Refuse(f"nothing tells the global size of dimension {dimension}; test the id against an argument")


def _row_lengths(view: KernelView, dimension: int) -> Iterator[Polynomial]:
    """In `a[y * width + x]`, `x` runs up to `width`."""
    ids = {
        item.dimension: each for each, item in view.subscripts.work_items.items() if item.query == "global_id"
    }
    for subscript in (
        each.subscript for each in view.subscripts.references if each.writes and each.subscript
    ):
        if dimension in ids and subscript.split(ids[dimension])[0].constant == 1:
            yield from filter(None, (subscript.split(other)[0] for d, other in ids.items() if d != dimension))
