"""A kernel's cycles in the user's names, for counts that nothing binds."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable

from loopsight.analyses.describe import describe
from loopsight.analyses.polynomial import Polynomial
from loopsight.dataflow.graph import Region
from loopsight.settings.comments import GLOBAL_SIZE
from loopsight.source.figures import count, number
from loopsight.timing.run import Run

Factors = tuple[tuple[str, float], ...]
"""Unbound quantities that multiply, each with its nominal value."""

_SMALLEST_TERM = 0.01


def formula(run: Run, trips_name: Callable[[Region], str], stretch: float) -> str:
    """The leading terms. Each coefficient is read off the cycles at the nominal values, times `stretch`."""
    terms: dict[Factors, float] = {}
    for cost in run.cost.critical_path():
        factors = tuple(sorted(_nest_factors(run, cost.region, trips_name)))
        terms[factors] = terms.get(factors, 0) + stretch * sum(cycles for _, cycles in cost.own)
    ranked = sorted(terms.items(), key=lambda term: -term[1])
    kept = [_term(*term) for term in ranked if term[1] >= _SMALLEST_TERM * ranked[0][1]]
    return " + ".join(kept)


def trips_text(run: Run, loop: Region) -> str:
    own = run.counts.of[loop]
    if own.trips.is_open:
        return own.trips.kind
    limit = "at most " if own.trips.kind == "at-most" else ""
    if not own.trips.unbound:
        if own.trips.values.min() == own.trips.values.max():
            return limit + count(own.mean_trips)
        if run.counts.has_bound_trips(loop):
            return f"{limit}{number(own.mean_trips)} on average"
    trips = run.counts.inputs.evolution.trips(loop)
    if trips is None:
        return f"set by {', '.join(sorted(own.trips.unbound)) or 'the loops around it'}"
    if trips.step == 1:
        symbols = [*trips.distance.symbols]
        is_lone = len(symbols) == 1 and trips.distance.terms == {(*symbols,): 1}
        return limit + describe(symbols[0] if is_lone else trips.distance)
    varying = trips.distance.varying
    common = math.gcd(varying.divisor, trips.step)
    text = describe(Polynomial({monomial: factor // common for monomial, factor in varying.terms.items()}))
    return limit + (text if common == trips.step else f"{_operand(text)} / {trips.step // common}")


def _nest_factors(run: Run, region: Region, trips_name: Callable[[Region], str]) -> Factors:
    inputs = run.counts.inputs
    limits = run.counts.id_limits(region.guard, region.parent) if region.parent else {}
    capped = {dimension for query, dimension in limits if query != "local_id"}
    is_fixed = inputs.size_is_bound or capped >= {*range(inputs.dimensions)}
    factors: Factors = () if is_fixed else ((GLOBAL_SIZE, inputs.work_items),)
    while region.parent:
        factors, region = _loop_factors(run, region, trips_name) + factors, region.parent
    return factors


def _loop_factors(run: Run, loop: Region, trips_name: Callable[[Region], str]) -> Factors:
    own, inputs = run.counts.of[loop], run.counts.inputs
    trips = inputs.evolution.trips(loop)
    if own.trips.is_open or (own.trips.unbound and not trips):
        return ((trips_name(loop), own.mean_trips * loop.unroll),)
    if not trips or own.trips.kind == "estimate":
        return ()
    fixed = {
        monomial: factor
        for monomial, factor in trips.distance.terms.items()
        if all(symbol.region.parent is None for symbol in monomial) and inputs.origin_of_all(monomial).unbound
    }
    if not fixed:
        # A triangular loop grows as the loops that it follows do.
        nodes = inputs.origin_of_all(trips.distance.symbols).nodes
        followed = sorted((node for node in nodes if node.op == "iteration"), key=lambda node: node.id)
        return next(
            (found for node in followed if (found := _loop_factors(run, node.region, trips_name))), ()
        )
    top = run.counts.of[inputs.graph.top].points
    if len(fixed) == 1:
        return tuple(
            (_operand(describe(symbol)), float(top.of(symbol).mean())) for symbol in next(iter(fixed))
        )
    value = float(top.polynomial(Polynomial(fixed)).mean())
    return ((_operand(describe(Polynomial(fixed))), value if value > 1 else own.mean_trips * trips.step),)


def _term(factors: Factors, cycles: float) -> str:
    coefficient = cycles / math.prod(max(value, 1) for _, value in factors)
    powers = Counter(name for name, _ in factors)
    product = " * ".join(name if power == 1 else f"{name}^{power}" for name, power in powers.items())
    if not product:
        return number(coefficient)
    if coefficient >= 0.75 or coefficient <= 0:
        return product if number(coefficient) == "1" else f"{number(coefficient)} * {product}"
    return f"{product} / {number(1 / coefficient)}"


def _operand(text: str) -> str:
    return f"({text})" if " " in text else text
