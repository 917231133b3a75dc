"""A literal without `f` turns `float` arithmetic into `double`.

`0.1` is a `double`, so `x * 0.1` converts `x`, multiplies in double precision and converts
back. Arria 10 does `float` arithmetic in one DSP block, but builds `double` from logic, and its
products from several DSPs: about 2,000 ALUTs and 10 cycles for an add.

Write `0.1f`, and `M_PI_F` for `M_PI`. Results may differ in the last bit. Arithmetic on
`double` variables, and on values that you convert yourself, is not reported.

See "Data Types and Operations" in Intel's oneAPI FPGA Optimization Guide.

## Example

```opencl
kernel void fahrenheit(global const float *restrict in, global float *restrict out, int n) {
    for (int i = 0; i < n; i++)
        out[i] = in[i] * 1.8 + 32.0;
}
```

## Instead

```opencl
kernel void fahrenheit(global const float *restrict in, global float *restrict out, int n) {
    for (int i = 0; i < n; i++)
        out[i] = in[i] * 1.8f + 32.0f;
}
```
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from loopsight.ir.arithmetic import COMPARISONS
from loopsight.ir.expressions import Binary, Builtin, Conditional, Constant, Convert, Expression, Unary
from loopsight.ir.statements import Statement
from loopsight.ir.types import DOUBLE, Scalar, Type, Vector
from loopsight.ir.walk import children, walk
from loopsight.model.estimates import AreaItem, KernelEstimate
from loopsight.rules.area import matters
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem
from loopsight.rules.memo import per_kernel
from loopsight.rules.messages import area_text
from loopsight.source.figures import count, listing
from loopsight.source.positions import Location, Span
from loopsight.targets.resources import Area, total


@dataclass(slots=True)
class _Promotion:
    """Double arithmetic that starts from narrower values and ends in one."""

    literals: list[Constant] = field(default_factory=list)
    operations: set[Span] = field(default_factory=set)


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    promotions = _promotions(kernel)
    together = total(area for _, area in promotions)
    for position, (literals, area) in enumerate(promotions):
        quoted = list(dict.fromkeys(context.quote(literal.span) for literal in literals))
        others = (
            f", here and in {count(len(promotions) - 1, 'more statement')}" if len(promotions) > 1 else ""
        )
        yield Problem(
            "warning" if position == 0 and matters(context, together) else "info",
            literals[0].span,
            f"{listing(quoted[:3])} {'has' if len(quoted) == 1 else 'have'} the type `double`, so this is "
            f"computed in double precision, which takes {area_text(context, area)}",
            _remedy(context, quoted) + (others if position == 0 else ""),
            _definitions(context, literals),
            literals,
            once=True,
        )


def _remedy(context: Context, quoted: list[str]) -> str:
    constants = [name.strip("`") for name in quoted if name.startswith("`M_")]
    floats = [f"`float({name})`" if context.is_sycl else f"`{name}_F`" for name in constants]
    own = [name for name in quoted if name.strip("`").isidentifier() and not name.startswith("`M_")]
    steps = [f"write {listing(floats)}"] if floats else []
    steps += [f"define {listing(own[:3])} as `float`"] if own else []
    return listing(steps + ["add the suffix `f`"] * (len(constants) + len(own) < len(quoted)))


def _definitions(context: Context, literals: tuple[Constant, ...]) -> list[tuple[Location, str]]:
    places = [(context.ask(_definition, literal.span), literal) for literal in literals]
    return [(place, f"{context.quote(literal.span)} is defined here") for place, literal in places if place]


def _definition(context: Context, literal: Span) -> Location | None:
    place = context.design.sources.spelling(literal)
    return place if place.line != context.line(literal) else None


@per_kernel
def _promotions(kernel: KernelEstimate) -> list[tuple[tuple[Constant, ...], Area]]:
    """The literals of each statement, with the area that they cause; the largest first."""
    doubles = [item for item in kernel.items if _is_double_operation(item)]
    found = []
    for statement in walk(kernel.kernel.body, into_calls=True) if doubles else ():
        if isinstance(statement, Statement):
            promotion = _promotion_in(statement)
            inside = (item.area for item in doubles if item.span in promotion.operations)
            if promotion.literals and (area := total(inside)):
                literals = tuple(sorted(promotion.literals, key=lambda literal: literal.span))
                found.append((literals, area * kernel.compute_units))
    return sorted(found, key=lambda pair: -pair[1].alut)


def _is_double_operation(item: AreaItem) -> bool:
    return item.node is not None and any(node.type == DOUBLE for node in (item.node, *item.node.args))


def _promotion_in(statement: Statement) -> _Promotion:
    promotion = _Promotion()
    own = [child for child in children(statement) if isinstance(child, Expression)]
    for node in (node for expression in own for node in walk(expression)):
        if isinstance(node, Convert | Binary) and _ends_double_arithmetic(node):
            parts = [part for operand in _operands(node) for part in _double_parts(operand)]
            if all(map(_could_be_float, parts)) and any(isinstance(part, Convert) for part in parts):
                promotion.literals += [part for part in parts if isinstance(part, Constant)]
                promotion.operations |= {part.span for part in (node, *parts)}
    return promotion


def _lane(of: Type) -> Type:
    return of.element if isinstance(of, Vector) else of


def _operands(node: Expression) -> list[Expression]:
    return [
        child for child in children(node) if isinstance(child, Expression) and _lane(child.type) == DOUBLE
    ]


def _ends_double_arithmetic(node: Convert | Binary) -> bool:
    narrows = _lane(node.type) != DOUBLE if isinstance(node, Convert) else node.operator in COMPARISONS
    return narrows and bool(_operands(node))


def _double_parts(node: Expression) -> Iterator[Expression]:
    pending = [node]
    while pending:
        yield (part := pending.pop())
        if _could_be_float(part):
            pending += _operands(part)


def _could_be_float(part: Expression) -> bool:
    if isinstance(part, Convert):
        return part.implicit and isinstance(_lane(part.operand.type), Scalar)
    return isinstance(part, Constant | Binary | Unary | Conditional | Builtin)
