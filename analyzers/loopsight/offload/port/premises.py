"""Loop versioning: inequalities that a proof needs, and that the port tests before it runs the kernel."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import permutations

from loopsight.analyses.inequalities import is_nonnegative
from loopsight.analyses.kernel_facts import KernelFacts
from loopsight.analyses.polynomial import Monomial, Polynomial
from loopsight.dataflow.graph import Node
from loopsight.ir.types import INT

Claim = Callable[[Sequence[Polynomial]], bool]
"""Whether something is proven, given that these are at least zero."""

_MOST_ARGUMENTS = 6


class Premises:
    """Only what is true of the `present` values is tried, so that the kernel does run."""

    def __init__(self, facts: KernelFacts, present: Mapping[str, int]) -> None:
        self.used: list[Polynomial] = []
        self._present, self._pitches = present, facts.prover.pitches
        nodes = (node for region in facts.graph.top.regions() for node in region.nodes)
        self._constants = {int(n.value or 0) for n in nodes if n.op == "constant" and n.type.kind == "int"}

    def prove(self, claim: Claim, about: Iterable[Polynomial]) -> bool:
        """Adds as few premises as it can, on the arguments in `about`."""
        if claim(self.used):
            return True
        symbols = {each for value in about for each in value.symbols if is_argument(each)} - self._pitches
        candidates = list(self._candidates(sorted(symbols, key=lambda each: each.id)[:_MOST_ARGUMENTS]))
        needed = next(([each] for each in candidates if claim([*self.used, each])), None)
        if needed is None:
            if not claim([*self.used, *candidates]):
                return False
            needed = candidates
            for each in reversed(candidates):
                fewer = [other for other in needed if other is not each]
                needed = fewer if claim([*self.used, *fewer]) else needed
        self.used += needed
        return True

    def demand(self, value: Polynomial) -> None:
        """That it is at least zero, if the port can test that."""
        present = value.evaluate(lambda symbol: self._present.get(str(symbol.value)))
        if all(map(is_argument, value.symbols)) and (present or 0) >= 0 and value not in self.used:
            self.used.append(value)

    def simplify(self, known: Sequence[Polynomial]) -> None:
        for each in list(self.used):
            if is_nonnegative(each, [*known, *(other for other in self.used if other is not each)]):
                self.used.remove(each)

    def _candidates(self, symbols: list[Node]) -> Iterator[Polynomial]:
        """The weakest first."""
        known = {Polynomial.of(s): self._present[str(s.value)] for s in symbols if s.value in self._present}
        for least in (0, 1):
            yield from (own - least for own in map(Polynomial.of, symbols) if known.get(own, 1) >= least)
        yield from (own * -1 - 1 for own, value in known.items() if value < 0)
        yield from (a - b for a, b in permutations(known, 2) if known[a] >= known[b])
        for own, value in known.items():
            if above := [each for each in self._constants if each >= max(value, 2)]:
                yield own * -1 + min(above)
            if below := [each for each in self._constants if 2 <= each <= value]:
                yield own - max(below)


def is_argument(symbol: Node) -> bool:
    """Whether the code before the loop can name it."""
    return symbol.op == "argument" and symbol.type.kind != "float" and " " not in str(symbol.value)


def written(value: Polynomial) -> str:
    """In the user's names. Products, and all that is not an `int`, are computed in 64 signed bits."""

    def product(monomial: Monomial, factor: int) -> str:
        names = [str(symbol.value) for symbol in sorted(monomial, key=lambda each: str(each.value))]
        for at, symbol in enumerate(sorted(monomial, key=lambda each: str(each.value))):
            if symbol.type != INT or (at == 0 and (names[1:] or factor != 1)):
                names[at] = f"std::int64_t({names[at]})"
        return " * ".join(names if factor == 1 and names else [*names, str(factor)])

    text = ""
    order = sorted(value.terms.items(), key=lambda t: (t[1] < 0, -len(t[0]), [str(s.value) for s in t[0]]))
    for monomial, factor in order:
        term = product(monomial, abs(factor))
        text += f" {'-' if factor < 0 else '+'} {term}" if text else f"{'-' * (factor < 0)}{term}"
    return text or "0"


def condition(value: Polynomial) -> str:
    """That it is at least zero."""
    is_strict = value.offset == -1
    more, less = (
        Polynomial(
            {
                monomial: sign * factor
                for monomial, factor in (value + is_strict).terms.items()
                if sign * factor > 0
            }
        )
        for sign in (1, -1)
    )
    if more.constant is not None:
        return f"{written(less)} {'<' if is_strict else '<='} {written(more)}"
    return f"{written(more)} {'>' if is_strict else '>='} {written(less)}"
