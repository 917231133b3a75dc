"""The names that the user has for constants, so that a port can write its sizes with them."""

import re

from loopsight.fixes.builds.symbols import is_symbol
from loopsight.ir import expressions as e
from loopsight.ir.queries import is_integer
from loopsight.ir.statements import Loop
from loopsight.ir.walk import walk
from loopsight.source.positions import SourceMap

_DEFINITION = re.compile(r"\s*#\s*define\s+(\w+)\s+\(?\s*\w+\s*\)?\s*(?://|/\*|$)")


def constant_name(value: e.Expression, loop: Loop, sources: SourceMap) -> str | None:
    """One that is an operand by itself, and means the same just before the loop."""
    if not (is_integer(value.type) and all(map(_is_fixed, walk(value)))):
        return None
    span, code = value.span, sources.expanded(value.span)
    wider = span._replace(start=span.start - 1, end=span.end + 1)
    is_token = re.fullmatch(r"[\w:]+", code) is not None
    for candidate in [span] * is_token + [wider] * (sources.expanded(wider) == f"({code})"):
        where = sources.editable(candidate)
        text = sources.texts[where.path][where.start : where.end] if where else ""
        if re.fullmatch(r"[A-Za-z_][\w:]*", text):
            is_inside = span.chunk == loop.span.chunk and loop.span.start <= span.start < loop.span.end
            is_visible = is_inside and not re.search(r"\b(?:constexpr|enum)\b", sources.expanded(loop.span))
            return text if is_visible or code[0].isdigit() else None
    where = sources.spelling(span)
    lines = sources.texts.get(where.path, "").splitlines()[where.line - 1 : where.line]
    defined = _DEFINITION.match(lines[0]) if lines and is_token and code[0].isdigit() else None
    return defined[1] if defined else None


def _is_fixed(node: object) -> bool:
    return isinstance(node, e.Constant | e.Unary | e.Binary) or (
        isinstance(node, e.Name) and is_symbol(node.variable)
    )
