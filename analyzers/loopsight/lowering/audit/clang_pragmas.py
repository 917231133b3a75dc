"""Clang's own pragmas: loop hints, and the floating-point pragmas with their lexical scope."""

import re
from collections.abc import Iterable, Iterator

from loopsight.ir.declarations import Directive, Notice
from loopsight.lowering.audit.arguments import span_of
from loopsight.lowering.audit.subjects import around, bearer_of
from loopsight.source.positions import NO_SPAN, Span
from loopsight.syntax.tree import Annotation, Chunk, Node

_FLOAT_PRAGMA = re.compile(r"clang\s+fp\b|(?:OPENCL|STDC)\s+FP_CONTRACT\b|fp_contract\b|float_control\b")
_CLAUSE = re.compile(r"(\w+)\s*(?:\(\s*([^()]*?)\s*\))?")
_FLOAT_CLAUSES = {
    "contract": ("on", "off", "fast"),
    "reassociate": ("on", "off"),
    "reciprocal": ("on", "off"),
    "exceptions": ("ignore", "maytrap", "strict"),
    "eval_method": ("source", "double", "extended"),
}
_FREEDOMS = ("fp_contract", "fp_reassociate")
_LOOP_HINT = re.compile(r"clang\s+loop\b")
_LOOP_OPTIONS = re.compile(
    r"unroll(?:_count)?|vectorize(?:_width|_predicate)?|interleave(?:_count)?|distribute"
    r"|pipeline(?:_initiation_interval)?"
)
UNROLL_HINT = re.compile(
    r"clang\s+loop\b.*?\bunroll(_count)?\s*\(((?:[^()]|\([^()]*\))*)\)|GCC\s+(unroll)\b\s*(.*)"
)


def is_float_pragma(annotation: Annotation, chunk: Chunk) -> bool:
    return annotation.form == "pragma" and bool(_FLOAT_PRAGMA.match(chunk.text, annotation.name_range[0]))


def float_directives(annotations: Iterable[Annotation], chunk: Chunk) -> tuple[Directive, ...]:
    """The last comes first, as it outranks the others."""
    return tuple(
        Directive(name, (value,), span_of(annotation, chunk))
        for annotation in annotations
        if is_float_pragma(annotation, chunk)
        for name, value in _freedoms(chunk.text[annotation.name_range[0] : annotation.end])
    )[::-1]


def _freedoms(text: str) -> list[tuple[str, str]]:
    if text.startswith("clang"):
        return [(f"fp_{name}", value) for name, value in _CLAUSE.findall(text) if f"fp_{name}" in _FREEDOMS]
    match re.findall(r"\w+", text.lower()):
        case [*_, "fp_contract", value]:
            return [("fp_contract", value)]
        case ["float_control", "precise", "off", *_]:
            return [("fp_contract", "fast"), ("fp_reassociate", "on")]
        case ["float_control", "precise", *_]:
            return [("fp_contract", "on"), ("fp_reassociate", "off")]
        case ["float_control", "pop"]:
            return [(name, "default") for name in _FREEDOMS]
    return []


def _block_of(annotation: Annotation, root: Node) -> Node | None:
    return next((n for n in reversed(around(root, annotation.start)) if n.kind == "compound_statement"), None)


def audit_float_pragma(annotation: Annotation, root: Node) -> Iterator[Notice]:
    span, text = span_of(annotation, root.chunk), root.chunk.text[annotation.name_range[0] : annotation.end]
    block = _block_of(annotation, root)
    if block and block.children and block.first.start < annotation.start and not root.broken:
        message = "a floating-point pragma must open a block, or stand outside functions"
        yield Notice("refused", span, message, "move it to just after the `{`")
    clauses = _CLAUSE.findall(text)[2:] or [("", "")] if annotation.name == "clang" else []
    for name, value in clauses:
        if name not in _FLOAT_CLAUSES:
            message = "`#pragma clang fp` " + (f"has no option `{name}`" if name else "needs an option")
            yield Notice("refused", span, message, "write `contract(...)` or `reassociate(...)`")
        elif value not in _FLOAT_CLAUSES[name]:
            choices = " or ".join(f"`{each}`" for each in _FLOAT_CLAUSES[name])
            yield Notice("refused", span, f"`{name}` cannot be `{value}`", f"give {choices}")


def audit_loop_hint(annotation: Annotation, root: Node) -> Iterator[Notice]:
    chunk, start = root.chunk, annotation.name_range[0]
    hint = _LOOP_HINT.match(chunk.text, start, annotation.end)
    if not hint and not UNROLL_HINT.match(chunk.text, start, annotation.end):
        return
    span, bearer = span_of(annotation, chunk), bearer_of(annotation, root)
    if bearer.kind not in ("loop", "unknown"):
        yield Notice("refused", span, "a loop must follow this pragma", "put it directly before the loop")
    options = (
        re.findall(r"(\w+)\s*\((?:[^()]|\([^()]*\))*\)", chunk.text[hint.end() : annotation.end])
        if hint
        else ()
    )
    for option in options:
        if not _LOOP_OPTIONS.fullmatch(option):
            yield Notice("refused", span, f"`#pragma clang loop` has no option `{option}`", "remove it")
        elif not option.startswith("unroll"):
            message = f"the loop hint `{option}` is not modelled: the loop is built as usual"
            yield Notice("unmodelled", span, message, within=bearer.node.span)


class FloatPragmas:
    """One outside functions holds to the design's end; one in a block, for what is written there."""

    def __init__(self, roots: Iterable[Node] = ()) -> None:
        self._order: dict[int, int] = {}
        self._found: list[tuple[Directive, Node | None]] = []
        for root in roots:
            self._order[root.chunk.id] = len(self._order)
            for annotation in root.chunk.annotations:
                for directive in reversed(float_directives([annotation], root.chunk)):
                    self._found.append((directive, _block_of(annotation, root)))

    def at(self, span: Span) -> tuple[Directive, ...]:
        """For a function that starts here. "default" shields it from the pragmas of its callers."""
        in_force = {each.name: Directive(each.name, ("default",), NO_SPAN) for each, _ in self._found}
        for directive, block in self._found:
            where = directive.span
            is_earlier = (self._order[where.chunk], where.start) < (
                self._order.get(span.chunk, 0),
                span.start,
            )
            if is_earlier and (block is None or (where.chunk == span.chunk and span.start < block.end)):
                in_force[directive.name] = directive
        return tuple(in_force.values())
