"""Use cheaper functions for the same value.

A division by a square root becomes a product with `rsqrt`, a division by a value that the loop leaves alone a
product with its reciprocal, and `pow` with a small constant exponent a product or a root. It assumes that
other rounding is acceptable, and that the reciprocals are neither infinite nor zero where the quotients are
not.
"""

from collections.abc import Iterator

from loopsight.fixes.draft import OTHER_ROUNDING
from loopsight.fixes.editing.quoting import Lines
from loopsight.fixes.editing.type_names import sycl_namespace
from loopsight.fixes.restructuring.kernel_view import KernelView
from loopsight.fixes.restructuring.step import Step
from loopsight.fixes.restructuring.writer import Writer, tight
from loopsight.ir import expressions as ir
from loopsight.ir.expressions import Expression
from loopsight.ir.queries import assigned, bare, is_pure, mentions, unconverted
from loopsight.ir.statements import Declare, Loop
from loopsight.ir.types import FLOAT
from loopsight.ir.walk import Node, walk
from loopsight.source.figures import listing


def propose(view: KernelView, loop: Loop) -> Step | None:
    rewriter = _Rewriter(view, [loop, *view.site.code.loops_around(loop)][-1])
    for node in walk(rewriter.loop, into_calls=True):
        if isinstance(node, Expression) and node not in rewriter.covered and rewriter.is_typed(node):
            rewriter.visit(node)
    if not rewriter.kinds:
        return None
    writer = rewriter.writer
    if rewriter.hoisted:
        writer.patch.before(rewriter.loop, rewriter.hoisted)
    writer.assumptions.append(OTHER_ROUNDING)
    return writer.step(f"Use {listing(list(rewriter.kinds))}")


class _Rewriter:
    def __init__(self, view: KernelView, loop: Loop) -> None:
        self.view, self.loop, self.writer = view, loop, Writer(view)
        self.covered: set[Node] = set()
        self.kinds: dict[str, None] = {}
        self.hoisted: Lines = []
        self._inverses: dict[object, str] = {}
        self._prefix = f"{sycl_namespace(view.site)}::" if view.site.is_sycl else ""

    def is_typed(self, node: Node) -> bool:
        place = self.view.site.sources.editable(node.span)
        return place is not None and place.path == self.view.quote.path

    def visit(self, node: Expression) -> None:
        text = None
        match node:
            case ir.Binary(operator="div", left=left, right=right) if not isinstance(bare(left), ir.Current):
                if unconverted(right).type == FLOAT and (inverse := self._inverse(unconverted(right))):
                    is_one = (
                        isinstance(one := unconverted(left), ir.Constant)
                        and one.value == 1
                        and node.type == FLOAT
                    )
                    text = inverse if is_one else f"{self._operand(left)} * {tight(inverse)}"
            case ir.Builtin(name="pow" | "powr" | "pown", arguments=(base, exponent)) if node.type == FLOAT:
                text = self._power(base, unconverted(exponent))
        if text:
            is_operand = isinstance(self.view.site.code.parents[node], ir.Binary | ir.Unary | ir.Convert)
            is_term = getattr(self.view.site.code.parents[node], "operator", None) in ("add", "sub")
            self.writer.patch.replace(node.span, tight(text) if is_operand and not is_term else text)
            self.covered |= set(walk(node))

    def _operand(self, value: Expression) -> str:
        text = self.view.quote.text(value)
        return text if getattr(value, "operator", None) == "mul" else tight(text)

    def _power(self, base: Expression, exponent: Expression) -> str | None:
        sign = -1 if isinstance(exponent, ir.Unary) and exponent.operator == "neg" else 1
        exponent = unconverted(exponent.operand) if isinstance(exponent, ir.Unary) and sign < 0 else exponent
        if not (isinstance(exponent, ir.Constant) and is_pure(base) and bare(base).type == FLOAT):
            return None
        if self.view.site.sources.expanded(exponent.span).strip() != self.view.quote.text(exponent):
            return None
        value = tight(self.view.quote.text(base))
        root, inverse = (f"{self._prefix}{name}({self.view.quote.text(base)})" for name in ("sqrt", "rsqrt"))
        factors = {
            2: [value] * 2,
            3: [value] * 3,
            0.5: [root],
            1.5: [value, root],
            -0.5: [inverse],
            -1.5: [inverse] * 3,
        }
        if found := factors.get(sign * exponent.value):
            self.kinds["products for `pow`"] = None
        return " * ".join(found) if found else None

    def _inverse(self, divisor: Expression) -> str | None:
        factors = list(_factors(divisor))
        if all(map(self._root_of, factors)):
            self.kinds["`rsqrt` for a root and a division"] = None
            return " * ".join(map(self._inverse_root, factors))
        used = self.view.slice([divisor], self.loop) if self.view.site.in_helper(divisor) is None else None
        if used is None or used.loops or used.declarations or used.loads:
            return None
        text = self.view.quote.text(divisor)
        if text not in self._inverses:
            self.kinds["reciprocals for divisions"] = None
            self._inverses[text] = self.writer.name(
                f"{text.lower()}_inverse" if text.isidentifier() else "inverse"
            )
            self.hoisted.append(f"const float {self._inverses[text]} = 1.0f / {tight(text)};")
            self.writer.assumptions.append(
                "no divisor is so small or so large that its reciprocal is out of range"
            )
        return self._inverses[text]

    def _root_of(self, factor: Expression) -> Expression | None:
        """What it is the square root of."""
        if declaration := self._definition(factor):
            assert declaration.initial is not None
            factor = declaration.initial
        is_root = isinstance(factor, ir.Builtin) and factor.name in ("sqrt", "native_sqrt", "half_sqrt")
        return (
            factor.arguments[0]
            if isinstance(factor, ir.Builtin) and is_root and factor.type == FLOAT and is_pure(factor)
            else None
        )

    def _definition(self, factor: Expression) -> Declare | None:
        site = self.view.site
        declaration = site.code.declarations.get(factor.variable) if isinstance(factor, ir.Name) else None
        is_fixed = (
            declaration
            and declaration.initial
            and declaration.variable not in assigned(self.view.kernel.body)
        )
        is_alone = (
            declaration
            and sum(each.span == declaration.span for each in site.code.declarations.values()) == 1
        )
        return declaration if declaration and is_fixed and is_alone and self.is_typed(declaration) else None

    def _inverse_root(self, factor: Expression) -> str:
        square, declaration = self._root_of(factor), self._definition(factor)
        assert square is not None
        call = f"{self._prefix}rsqrt({self.view.quote.text(square)})"
        if declaration is None:
            return call
        variable = declaration.variable
        if variable not in self._inverses:
            name = self._inverses[variable] = self.writer.patch.names.derived(variable.name, "inverse")
            line = f"const float {name} = {call};"
            if all(self._only_divides(each) for each in mentions(variable, self.view.kernel.body)):
                self.writer.patch.replace(declaration.span, line)
            else:
                self.writer.patch.after(declaration, [line])
            self.covered |= set(walk(declaration))
        return self._inverses[variable]

    def _only_divides(self, name: ir.Name) -> bool:
        """Whether `visit` is sure to replace this use."""
        inner: Expression = name
        for outer in self.view.site.code.around(name):
            if isinstance(outer, ir.Binary) and outer.operator == "div":
                is_plain = self.is_typed(outer) and not isinstance(bare(outer.left), ir.Current)
                is_outermost = not any(
                    getattr(each, "operator", None) == "div" for each in self.view.site.code.around(outer)
                )
                return (
                    outer.right is inner
                    and is_plain
                    and is_outermost
                    and all(map(self._root_of, _factors(unconverted(inner))))
                )
            if not (
                isinstance(outer, ir.Convert) or (isinstance(outer, ir.Binary) and outer.operator == "mul")
            ):
                break
            inner = outer
        return False


def _factors(product: Expression) -> Iterator[Expression]:
    if isinstance(product, ir.Binary) and product.operator == "mul":
        yield from (*_factors(product.left), *_factors(product.right))
    else:
        yield product
