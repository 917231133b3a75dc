"""What the host gives each kernel: proven along use-definition chains, or estimated by interpretation."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace

from loopsight.errors import RefusedInput
from loopsight.host.interpreter import Interpreter, Program
from loopsight.host.values import Known, Place, Store, Value
from loopsight.ir import statements as s
from loopsight.ir.declarations import Variable
from loopsight.ir.design import HostFact, Launch
from loopsight.ir.expressions import Call, Expression
from loopsight.ir.queries import assigned
from loopsight.ir.types import Type
from loopsight.ir.walk import children

_Definitions = dict[Variable, Expression | None]


def settle_facts(program: Program, entry: s.Function, stated: Mapping[str, int]) -> None:
    """Fills in the facts of every launch. Past the limit on steps, the rest stay unknown.

    `stated` has the user's values for variables. Here they count only for the lengths of local accessors.
    """
    with suppress(RefusedInput):
        proven: defaultdict[HostFact, list[Value]] = defaultdict(list)
        changing, lengths = assigned(entry.body), set[HostFact]()
        for launch, definitions in _launches(entry.body, [{}]):
            prover = _Prover(program, entry, definitions, changing)
            lengths.update(fact for _, fact in launch.kernel.local_lengths)
            for fact, expression in launch.facts:
                proven[fact].append(prover.value(expression))
        for fact, values in proven.items():
            if (known := _agreed(values)) and known.is_sure:
                fact.number, fact.constant, fact.certain = known.number, known.constant, True
        estimator = _Estimator(program, entry)
        if not all(fact.certain for fact in proven):
            estimator.run(entry.body)
        for fact, values in estimator.seen.items():
            if not fact.certain and (known := _agreed(values)):
                fact.number, fact.constant = known.number, known.constant
        if stated and (lengths := {each for each in lengths if not each.certain}):
            given = {name: Known(value) for name, value in stated.items()}
            (estimator := _Estimator(replace(program, given=given), entry)).run(entry.body)
            for fact in lengths:
                if (known := _agreed(estimator.seen[fact])) and known.number != fact.number:
                    fact.number, fact.constant, fact.assumptions = known.number, None, ()


def _agreed(values: list[Value]) -> Known | None:
    known = [each for each in values if isinstance(each, Known)]
    if len(known) < len(values) or len({each.number for each in known}) != 1:
        return None
    odd = next((each for each in known if not each.is_sure or each.constant != known[0].constant), None)
    return known[0].derived(odd.number, odd) if odd and known[1:] else known[0]


def _launches(statement: s.Statement, around: list[_Definitions]) -> Iterator[tuple[Launch, _Definitions]]:
    """Each with the definitions that hold whoever calls: those within the innermost exported function."""
    if isinstance(statement, Launch):
        yield statement, around[-1]
    elif isinstance(statement, s.Declare):
        if isinstance(call := statement.initial, Call):
            yield from _launches(call.function.body, [*around, {}] if call.function.is_exported else around)
        for definitions in around:
            definitions[statement.variable] = statement.initial
    elif not isinstance(statement, s.Evaluate):
        for child in children(statement):
            yield from _launches(child, around) if isinstance(child, s.Statement) else ()


class _Prover(Interpreter):
    """Trusts only variables that are never assigned to, and whose address is never taken."""

    def __init__(
        self, program: Program, entry: s.Function, definitions: _Definitions, changing: set[Variable]
    ) -> None:
        super().__init__(program, Store(), entry)
        self.definitions, self.changing = definitions, changing

    def decides(self) -> bool:
        return False

    def initial(self, variable: Variable) -> Expression | None:
        return self.definitions.get(variable, variable.initial)

    def load(self, place: Place, type: Type) -> Value:
        root = place.root
        is_trusted = isinstance(root, Variable) and root.space != "global" and root not in self.changing
        return super().load(place, type) if is_trusted else None


class _Estimator(Interpreter):
    def __init__(self, program: Program, entry: s.Function) -> None:
        super().__init__(program, Store(), entry)
        self.seen: defaultdict[HostFact, list[Value]] = defaultdict(list)
        self.launches = 0

    def load(self, place: Place, type: Type) -> Value:
        """Not every call is followed, and any may set a global."""
        is_global = isinstance(place.root, Variable) and place.root.space == "global"
        return None if is_global else super().load(place, type)

    def reach(self, statement: s.Statement) -> None:
        before = self.launches
        super().reach(statement)
        if isinstance(statement, Launch):
            self.launches += 1
            for fact, expression in statement.facts if self.written is None else ():
                self.seen[fact].append(self.value(expression))
        elif isinstance(statement, s.Loop) and self.launches > before and self.written is None:
            after, returned = self.store.copy(), len(self.returns)
            self.run(statement.body)
            self.store, self.returns[returned:] = after, []
