"""Symbolic upper bounds of indices, written in the user's own macros and constants."""

from collections import Counter
from collections.abc import Iterable

from loopsight.fixes.builds.outline import words_in
from loopsight.fixes.builds.symbols import is_symbol
from loopsight.fixes.editing.declarations import declaration_at, declarations_of
from loopsight.fixes.site import Site, is_term
from loopsight.ir import expressions as ir
from loopsight.ir.expressions import Expression
from loopsight.ir.queries import is_integer
from loopsight.ir.statements import Loop
from loopsight.ir.types import Scalar
from loopsight.ir.walk import walk
from loopsight.lowering.cxx.declarators import words_of
from loopsight.preprocessor.macros import parse_definition
from loopsight.source.positions import Span

_Sum = dict[tuple[str, ...], int]
"""The coefficient of each product of names."""


def quoted_constant(site: Site, span: Span, before: Loop) -> str | None:
    """A compile-time expression as one term that means the same just before a loop, if it can be written."""
    node, *outer = site.syntax(span)
    for name in (each.text for each in node.descendants() if each.kind == "identifier"):
        found = [each.node.span for each in declarations_of(site, name)]
        if len(found) > 1 or not all(_is_in_scope(site, each, before.span) for each in found):
            return None
    place = site.sources.locate(span)
    typed = words_in(site.layout(place.path).code[place.start : place.end])
    defined = [each.name for each in map(parse_definition, site.sources.preprocessed.definitions) if each]
    if any(defined.count(word) > 1 for word in typed):
        return None
    wrapped = [node, *(each for each in outer[:2] if each.kind == "parenthesized_expression")]
    for each in wrapped:
        if site.sources.editable(each.span):
            return site.operand(each.span)
        if macro := site.sources.macro_for(each.span):
            return macro if is_term(each.text) else f"({macro})"
    return node.text if node.kind == "identifier" else None


def _is_in_scope(site: Site, declaration: Span, use: Span) -> bool:
    scope = site.syntax(declaration)[1]
    is_global = scope.kind in ("translation_unit", "declaration_list", "template_parameter_list")
    return is_global or (declaration.chunk == use.chunk and declaration.end <= use.start < scope.end)


def extent(site: Site, indices: Iterable[Expression], before: Loop) -> str:
    """One more than the greatest of these indices. It is a number where no name gives it."""
    indices = list(indices)
    bounds = [_Bounds(site, before).greatest(index) for index in indices]
    names = [{key: times for key, times in each.items() if key and times} for each in bounds]
    if any(each != names[0] for each in names):
        return str(1 + max(site.code.range_of(index)[1] for index in indices))
    terms = names[0] | {(): 1 + max(each.get((), 0) for each in bounds)}
    written = []
    for key, times in (each for each in terms.items() if each[1]):
        factors = key if key and abs(times) == 1 else (str(abs(times)), *key)
        written += ["-" if times < 0 else "+", " * ".join(factors)]
    return " ".join(written).removeprefix("+ ")


class _Bounds:
    """Named constants are taken to be positive: an array's length made of them does not compile otherwise."""

    def __init__(self, site: Site, before: Loop) -> None:
        self.site, self.code, self.before = site, site.code, before

    def greatest(self, index: Expression) -> _Sum:
        return self._exact(index) or self._derived(index) or {(): self.code.range_of(index)[1]}

    def _exact(self, value: Expression) -> _Sum | None:
        while isinstance(value, ir.Convert) and value.implicit and _is_wide(value):
            value = value.operand
        for node in walk(value):
            is_fixed = isinstance(node, ir.Name) and (
                is_symbol(node.variable) or self._constant_initial(node)
            )
            if not (is_fixed or isinstance(node, ir.Constant | ir.Binary | ir.Convert)):
                return None
        if (
            isinstance(value, ir.Binary)
            and value.operator in ("add", "sub")
            and self.site.sources.editable(value.left.span)
        ):
            left, right = self._exact(value.left), self._exact(value.right)
            return left and right and _plus(left, right, -1 if value.operator == "sub" else 1)
        text = quoted_constant(self.site, value.span, self.before)
        if not text and isinstance(value, ir.Name) and (initial := self._constant_initial(value)):
            return self._exact(initial)
        low, high = self.code.range_of(value)
        if text and words_in(text) and high > 0:
            return {(text,): 1}
        return {(): low} if low == high else None

    def _constant_initial(self, name: ir.Name) -> Expression | None:
        """Of a `const` local that is known at compile time."""
        declaration = self.code.declarations.get(name.variable)
        if not (
            declaration
            and declaration.initial
            and "const" in words_of(declaration_at(self.site, name.variable.span).node)
        ):
            return None
        return declaration.initial if self._exact(declaration.initial) else None

    def _derived(self, index: Expression) -> _Sum | None:
        match index:
            # A negative number that becomes unsigned is out of bounds, unless a sum wraps it back.
            case ir.Convert(operand=operand) if _is_wide(index) and is_integer(operand.type):
                return self.greatest(operand)
            case ir.Binary(operator="rem", right=right) if bound := self._exact(right):
                return _plus(bound, {(): -1})
            case ir.Binary(operator="and", left=left, right=right):
                masks = (each for each in (right, left) if self.code.range_of(each)[1] > 0)
                return next(filter(None, map(self._exact, masks)), None)
            case ir.Binary(operator="add", left=left, right=right):
                return _plus(self.greatest(left), self.greatest(right))
            case ir.Binary(operator="sub", left=left, right=right) if less := self._exact(right):
                return _plus(self.greatest(left), less, -1)
            case ir.Binary(operator="mul", left=left, right=right):
                for factor, other in ((right, left), (left, right)):
                    if (scale := self._exact(factor)) and self.code.range_of(factor)[1] > 0:
                        return _times(self.greatest(other), scale)
            case ir.Builtin(name="min", arguments=arguments):
                return next(filter(None, map(self._exact, arguments)), None)
            case ir.Builtin(name="clamp", arguments=(_, _, high)):
                return self._exact(high)
            case ir.Name():
                return self._of_name(index)
        return None

    def _of_name(self, name: ir.Name) -> _Sum | None:
        inside = list(self.code.around(name))
        for loop in (each for each in self.code.loops_around(name) if each.body in inside):
            count = self.code.counted(loop)
            if count and count.counter is name.variable and count.ascends and self.code.terminates(count):
                bound = self._exact(count.bound)
                return bound and _plus(bound, {(): count.is_inclusive - 1})
        declaration = self.code.declarations.get(name.variable)
        is_fixed = declaration not in inside and not self.code.may_change(
            name.variable, self.code.function.body
        )
        return (
            self.greatest(declaration.initial) if declaration and declaration.initial and is_fixed else None
        )


def _is_wide(value: Expression) -> bool:
    return isinstance(value.type, Scalar) and value.type.kind != "float" and value.type.bits >= 32


def _plus(left: _Sum, right: _Sum, sign: int = 1) -> _Sum:
    return {key: left.get(key, 0) + sign * right.get(key, 0) for key in {**left, **right}}


def _times(left: _Sum, right: _Sum) -> _Sum:
    total: Counter[tuple[str, ...]] = Counter()
    for key, times in left.items():
        total.update({tuple(sorted(key + other)): times * more for other, more in right.items()})
    return dict(total)
