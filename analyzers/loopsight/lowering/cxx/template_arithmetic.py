"""Folds such as `N - 1` once for each value of `N`, however many instantiations share it."""

from collections.abc import Hashable

from loopsight.ir.expressions import Constant, Expression
from loopsight.ir.types import Scalar
from loopsight.lowering.core.constants import folded
from loopsight.lowering.core.scope import Scope
from loopsight.lowering.cxx import expressions
from loopsight.syntax.tree import Node, per_node

_KINDS = {"binary_expression", "parenthesized_expression", "number_literal", "identifier"}


@per_node
def _operands(node: Node) -> tuple[list[str], dict[Hashable, Expression | None]] | None:
    """Its names, if it is arithmetic on names and numbers alone; and its results by their values."""
    if node.kind != "binary_expression" or any(each.kind not in _KINDS for each in node.descendants()):
        return None
    return [each.text for each in node.descendants() if each.kind == "identifier"], {}


def folded_once(node: Node, scope: Scope) -> Constant | None:
    """None unless all its names are constants of built-in types."""
    if not (found := _operands(node)):
        return None
    names, results = found
    key: tuple[object, ...] = (scope.unit.literal_type,)
    for given in map(scope.find, names):
        if type(given) is not Constant or type(given.type) is not Scalar:
            return None
        key += given.type, given.value
    if key not in results:
        results[key] = folded(expressions.value(node, scope), scope.unit)
    result = results[key]
    return Constant(result.type, node.span, result.value) if isinstance(result, Constant) else None
