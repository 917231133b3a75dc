"""Whether a reduction is written so that its terms can be regrouped, by renaming its variable in the loop.

The graph shows a reduction only for the constants in force, and has dropped what they make dead. So each
mention of the variable must also be one of the few forms that are known here.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

from loopsight.analyses.intervals import fits, whole_range
from loopsight.analyses.source_facts import SourceFacts
from loopsight.fixes.draft import OTHER_ROUNDING, Refuse
from loopsight.fixes.site import Site
from loopsight.ir import expressions as ir
from loopsight.ir.declarations import Variable
from loopsight.ir.expressions import Expression
from loopsight.ir.queries import (
    declared,
    form,
    holder,
    is_pure,
    mentions,
    unconverted,
    variables_in,
)
from loopsight.ir.statements import Block, Evaluate, If, Loop
from loopsight.ir.types import Array, Scalar, Type, Vector
from loopsight.ir.walk import walk
from loopsight.source.positions import Span

_EXTREMES = ("min", "max", "fmin", "fmax")


@dataclass(frozen=True, slots=True)
class WrittenReduction:
    """Of a scalar or a vector, or of each element of an array."""

    variable: Variable
    operator: str
    """`add`, `mul`, a bitwise one, a built-in such as `fmax`, or `>` or `<` for an extreme by comparison."""
    updates: tuple[ir.Assign, ...]
    mentions: tuple[ir.Name, ...]
    assumptions: tuple[str, ...] = ()
    """What must be granted for another order of the terms to give the same result."""

    @property
    def element(self) -> Type:
        return _element(self.variable.type)


def assumption_of(reductions: Iterable[WrittenReduction]) -> str | None:
    return " and ".join(dict.fromkeys(clause for each in reductions for clause in each.assumptions)) or None


def reductions_of(site: Site, loop: Loop, declared_at: Collection[Span]) -> list[WrittenReduction]:
    """Those of the variables that are updated like a reduction. Refuses if one is also used otherwise."""
    found = _reductions(site, site.code, loop, declared_at)
    sources = {copy.source for copy in site.copies(loop)} - {loop}
    for kernel in site.analysis.estimate.kernels if found else ():
        for other in sources.intersection(each.source for each in kernel.loops):
            theirs = _reductions(site, kernel.facts.code, other, declared_at)
            if [each.operator for each in theirs] != [each.operator for each in found]:
                raise Refuse("the loop is no such reduction in another instantiation")
            found = [
                replace(own, assumptions=own.assumptions + each.assumptions)
                for own, each in zip(found, theirs, strict=True)
            ]
    return found


def start_values(code: SourceFacts, reduction: WrittenReduction) -> list[float | None]:
    """All that the variable is given other than by its updates. None stands for what is no constant."""
    variable = reduction.variable
    if variable not in code.declarations:
        return [None]
    given = [node for node in code.nodes if isinstance(node, ir.Assign) and holder(node.target) is variable]
    values = [code.declarations[variable].initial, *(e.value for e in given if e not in reduction.updates)]
    return [number for value in values if value for number in _numbers(value)]


def is_minus_zero(value: float | None) -> bool:
    return value == 0 and str(value).startswith("-")


def _numbers(value: Expression) -> list[float | None]:
    match unconverted(value):
        case ir.Constant(value=number):
            return [number]
        case ir.Unary(operator="neg", operand=operand):
            return [None if each is None else -each for each in _numbers(operand)]
        case ir.Compose(parts=parts):
            return [0, *(number for _, part in parts for number in _numbers(part))]
        case ir.Assign(value=inner):
            return _numbers(inner)
    return [None]


def _reductions(
    site: Site, code: SourceFacts, loop: Loop, declared_at: Collection[Span]
) -> list[WrittenReduction]:
    assignments = [node for node in walk(loop.body) if isinstance(node, ir.Assign)]
    found = []
    for variable in dict.fromkeys(filter(None, (holder(each.target) for each in assignments))):
        if variable.span in declared_at and variable not in declared(loop):
            updates = [each for each in assignments if holder(each.target) is variable]
            if reduction := _reduction(site, code, loop, variable, updates):
                found.append(replace(reduction, assumptions=_assumptions(code, reduction)))
    return found


def _reduction(
    site: Site, code: SourceFacts, loop: Loop, variable: Variable, updates: list[ir.Assign]
) -> WrittenReduction | None:
    chains = [list(_chains(each.value, each.target)) or _compares(code, each) for each in updates]
    operators = {operator for found in chains for operator, _ in found}
    is_once = all(len(found) == 1 or (found and found[0][0] in ("<", ">")) for found in chains)
    kind, operator = _element(variable.type), operators.pop() if len(operators) == 1 else None
    if not (isinstance(kind, Scalar | Vector) and operator and is_once):
        return None
    # An update may name its variable as its target and as its old value, and nowhere else.
    allowed = [_name_in(each.target) for each in updates] + [
        _name_in(old) for found in chains for _, old in found
    ]
    used: list[Expression] = [each for each in mentions(variable, loop) if each not in allowed]
    used += [each.target for each in updates if not isinstance(code.parents[each], Evaluate)]
    if operator in ("<", ">") and isinstance(kind, Vector):
        raise Refuse(f"the lanes of `{variable.name}` are compared one by one")
    if used:
        raise Refuse(f"line {site.line(used[0].span)} needs the running value of `{variable.name}`")
    if variable.volatile or variable in code.escaped or variable.space != "private":
        raise Refuse(f"`{variable.name}` may be read through a pointer")
    return WrittenReduction(variable, operator, tuple(updates), tuple(mentions(variable, loop)))


def _assumptions(code: SourceFacts, reduction: WrittenReduction) -> tuple[str, ...]:
    operator, name, starts = reduction.operator, reduction.variable.name, start_values(code, reduction)
    if not _is_float(reduction.element):
        return ()
    if operator == "add" and any(map(is_minus_zero, starts)):
        raise Refuse(f"`{name}` starts at -0.0, and adding zero would lose that sign")
    if operator == "add":
        return (OTHER_ROUNDING,)
    if operator == "mul":
        return OTHER_ROUNDING, "no partial product overflows or underflows"
    # Which of two zeros an extreme keeps depends on their order, unless it starts beyond both.
    sign = 1 if operator in (">", "max", "fmax") else -1
    tests = (node for each in reduction.updates for node in walk(_branch(code, each) or each))
    is_strict = operator in ("<", ">") and not any(getattr(n, "operator", "") in ("le", "ge") for n in tests)
    is_past = all(each is not None and (each * sign > 0 or (each == 0 and is_strict)) for each in starts)
    has_no_sign = not any(each is None or is_minus_zero(each) for each in starts) and all(
        _has_magnitudes(each) for each in reduction.updates
    )
    doubts = ["NaN"] * (operator in ("min", "max")) + ["-0.0"] * (not (is_past or has_no_sign))
    return (f"no term of `{name}` is {' or '.join(doubts)}",) if doubts else ()


def _has_magnitudes(update: ir.Assign) -> bool:
    """Whether all that it may pick, besides the old value, is a result of `fabs`."""
    match value := unconverted(update.value):
        case ir.Builtin(name=name, arguments=arguments) if name in _EXTREMES:
            terms = list(arguments)
        case ir.Conditional(then=then, otherwise=otherwise):
            terms = [then, otherwise]
        case _:
            terms = [value]
    others = (unconverted(each) for each in terms if form(each) != form(update.target))
    return all(isinstance(each, ir.Builtin) and each.name == "fabs" for each in others)


def _chains(
    value: Expression, target: Expression, above: str | None = None
) -> Iterator[tuple[str | None, Expression]]:
    """Each place where the target's old value enters `value` through one kind of operation alone."""

    def through(operator: str, *operands: Expression) -> Iterator[tuple[str | None, Expression]]:
        for operand in operands if above in (None, operator) else ():
            yield from _chains(operand, target, operator)

    match value:
        case ir.Current():
            yield above, value
        case _ if form(value) == form(target) and is_pure(target):
            yield above, value
        case ir.Convert(operand=operand, implicit=True) if _keeps_sums(operand.type, value.type, above):
            yield from _chains(operand, target, above)
        case ir.Binary(operator="add" | "mul" | "and" | "or" | "xor" as operator, left=left, right=right):
            yield from through(operator, left, right)
        case ir.Binary(operator="sub", left=left):
            yield from through("add", left)
        case ir.Builtin(name="fma" | "mad", arguments=(_, _, addend)):
            yield from through("add", addend)
        case ir.Builtin(name=name, arguments=arguments) if name in _EXTREMES and value.type == target.type:
            yield from through(name, *arguments)


def _compares(code: SourceFacts, update: ir.Assign) -> list[tuple[str | None, Expression]]:
    """The old value's places in `if (x > m) m = x;` or `m = x > m ? x : m;`, and their mirror images."""
    target, value, kept = form(update.target), _promoted(update.value), []
    if isinstance(value, ir.Conditional):
        arms = _promoted(value.then), _promoted(value.otherwise)
        keeps_if_true = form(arms[0]) == target
        test, kept, value = value.condition, [arms[not keeps_if_true]], arms[keeps_if_true]
        # Where a false test picks the new value, a NaN would replace the extreme.
        if form(kept[0]) != target or (keeps_if_true and _is_float(value.type)):
            return []
    elif branch := _branch(code, update):
        variable = holder(update.target)
        own = [each for each in _conjuncts(branch.condition) if variable in variables_in(each)]
        test, keeps_if_true = own[0] if own and is_pure(branch.condition) else branch.condition, False
    else:
        return []
    if not (isinstance(test, ir.Binary) and test.operator in ("lt", "le", "gt", "ge") and is_pure(test)):
        return []
    left, right = _promoted(test.left), _promoted(test.right)
    if {form(left), form(right)} != {target, form(value)} or not _holds(update.target.type, value.type):
        return []
    old = left if form(left) == target else right
    is_greatest = (test.operator in ("gt", "ge")) == ((old is right) != keeps_if_true)
    return [(">" if is_greatest else "<", place) for place in (old, *kept)]


def _conjuncts(test: Expression) -> list[Expression]:
    match test:
        case ir.Conditional(condition=first, then=second, otherwise=ir.Constant(value=0)):
            return [*_conjuncts(first), *_conjuncts(second)]
    return [test]


def _branch(code: SourceFacts, update: ir.Assign) -> If | None:
    """The `if` that guards this update and nothing else."""
    statement = code.parents[update]
    outer = (
        each for each in code.around(statement) if not (isinstance(each, Block) and len(each.statements) == 1)
    )
    branch = next(outer, None)
    return (
        branch
        if isinstance(branch, If) and not branch.otherwise and isinstance(statement, Evaluate)
        else None
    )


def _promoted(value: Expression) -> Expression:
    """Without the conversions that change no value. A choice is narrowed only to the type of its arms."""
    while isinstance(value, ir.Convert):
        inner = value.operand
        arms = (inner.then, inner.otherwise) if isinstance(inner, ir.Conditional) else (inner,)
        if not (_holds(value.type, inner.type) or all(_holds(value.type, _promoted(a).type) for a in arms)):
            break
        value = inner
    return value


def _holds(wide: Type, narrow: Type) -> bool:
    """Whether each value of `narrow` is one of `wide`."""
    if not (isinstance(wide, Scalar) and isinstance(narrow, Scalar)):
        return wide == narrow
    if "float" in (wide.kind, narrow.kind):
        return wide.kind == narrow.kind and wide.bits >= narrow.bits
    return fits(whole_range(narrow), wide)


def _keeps_sums(source: Type, result: Type, above: str | None) -> bool:
    """Widths may change on the way, but an integer that passes through a float, or a bool, is no sum."""
    kinds = {getattr(getattr(each, "element", each), "kind", None) for each in (source, result)}
    return kinds == {"float"} or (kinds <= {"int", "uint"} and above not in _EXTREMES)


def _name_in(place: Expression) -> Expression:
    while isinstance(place, ir.Index | ir.Swizzle):
        place = place.base
    return place


def _element(of: Type) -> Type:
    return _element(of.element) if isinstance(of, Array) else of


def _is_float(of: Type) -> bool:
    scalar = of.element if isinstance(of, Vector) else of
    return isinstance(scalar, Scalar) and scalar.kind == "float"
