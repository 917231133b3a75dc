"""Gives every pragma and attribute of a declaration a verdict: obeyed, irrelevant, or a notice."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

from loopsight.ir.declarations import Notice
from loopsight.ir.design import Dialect
from loopsight.lowering.audit import arguments, clang_pragmas
from loopsight.lowering.audit.subjects import Bearer, bearer_of, is_qualified
from loopsight.lowering.spellings import FrontEnd, directive_called, is_irrelevant, meaning_of, plain_name
from loopsight.lowering.vendor_directives import DIRECTIVES, VendorDirective, release
from loopsight.preprocessor import conditions, tokens
from loopsight.source.positions import Span
from loopsight.syntax.tree import Annotation, Chunk, Node

_STRING = re.compile(r'"([^"\\]*)"')
_FLOAT = re.compile(r"-?(?:\d+\.\d*|\.\d+)[fF]?")
_ARITHMETIC = re.compile(r"[-\d\s()+*/%<>]{1,200}")
_OTHER_TOOLS = re.compile(r"(?i)HLS|acc|SDS|ACCEL|nv_\w+|xcl_\w+|hls_\w+|xilinx::\w+")
_LAUNCH = re.compile(r"\b(?:single_task|parallel_for)\s*[<(]")
_KNOWN_COMMAND = re.compile(
    r"clang\s+(?:loop|diagnostic|optimize|attribute|system_header|section)\b|OPENCL\s+EXTENSION\s+(?:all|cl_(?:"
    r"(?:intel|altera)_\w+|khr_(?:fp16|fp64|byte_addressable_store|3d_image_writes|subgroups|\w+_atomics)))\b"
)
_STATEMENTS = ("loop", "block", "statement", "file")
_FUNCTIONS = ("kernel", "function", "lambda", "prototype")
_THREE_SIZES_SINCE = (19, 1)
"""Older guides give `max_work_group_size` one number. When that ended is assumed."""
_HOMES = {
    "loop": "directly before a `for`, `while` or `do`",
    "block": "directly before a block",
    "variable": "on a local, private or constant variable",
    "parameter": "on a kernel's argument",
    "kernel": "on a kernel",
    "channel": "on a channel",
    "type": "directly after `struct` or its closing brace",
}


class _Obeyed(NamedTuple):
    directive: VendorDirective
    written: str
    span: Span
    values: list[arguments.Value]


def audit(root: Node, dialect: Dialect, compiler: FrontEnd) -> Iterator[Notice]:
    """Misspelt and outdated directives are left to `find_spellings`."""
    chunk, sycl = root.chunk, dialect == "sycl"
    groups: dict[Node, list[_Obeyed]] = defaultdict(list)
    for annotation in chunk.annotations:
        meaning = meaning_of(annotation, dialect)
        if sycl and annotation.name == "OPENCL":
            continue
        if clang_pragmas.is_float_pragma(annotation, chunk):
            yield from clang_pragmas.audit_float_pragma(annotation, root)
        elif annotation.name in ("OPENCL", "clang") and (strange := _unknown_command(annotation, chunk)):
            yield strange
        elif annotation.name == "clang" or (annotation.name == "GCC" and not meaning):
            yield from clang_pragmas.audit_loop_hint(annotation, root)
        elif meaning is None and not is_irrelevant(annotation):
            yield _unknown(annotation, bearer_of(annotation, root), dialect)
        if not (meaning and meaning.obeyed_by(compiler)):
            continue
        directive, written = DIRECTIVES[meaning.name], plain_name(annotation)
        bearer, span = bearer_of(annotation, root), arguments.span_of(annotation, chunk)
        ranges = arguments.argument_ranges(directive.name, annotation, chunk)
        if isinstance(ranges, Notice):
            yield ranges
            continue
        values = [_literal(chunk, *each) for each in ranges]
        if (
            written == "max_work_group_size"
            and len(values) == 1
            and release(compiler.name) < _THREE_SIZES_SINCE
        ):
            continue
        wrong = (
            arguments.check_count(directive, written, len(values), span, sycl)
            or arguments.check_quotes(directive, written, [chunk.text[a:b] for a, b in ranges], span)
            or (written != "alignas" and arguments.check_values(directive, written, values, span))
            or _check_place(directive, annotation, bearer, sycl)
        )
        if wrong:
            yield wrong
        elif directive.unmodelled:
            yield _unmodelled(span, f"`{written}` is not modelled: {directive.unmodelled}", bearer)
        if bearer.kind != "unknown" and (not wrong or wrong.kind == "unmodelled" or wrong.unless_kernel):
            groups[_sharer(annotation, bearer)].append(_Obeyed(directive, written, span, values))
    for group in groups.values():
        yield from filter(None, (_check_pair(*pair, sycl) for pair in combinations(group, 2)))


def _literal(chunk: Chunk, start: int, end: int) -> arguments.Value:
    """An argument that needs no names, as most do once macros are expanded."""
    text = chunk.text[start:end]
    if string := _STRING.fullmatch(text):
        return string[1]
    if _FLOAT.fullmatch(text):
        return float(text.rstrip("fF"))
    if not _ARITHMETIC.fullmatch(text):
        return None
    value = conditions.evaluate([token.text for token in tokens.split(text)])
    return None if value.mistake else value.number


def _sharer(annotation: Annotation, bearer: Bearer) -> Node:
    """In `int a ATTRIBUTE, b ATTRIBUTE;` each name has its own."""
    named = [each for each in bearer.node.every("declarator") if each.start < annotation.start]
    return named[-1] if named and len(bearer.node.every("declarator")) > 1 else bearer.node


def _unmodelled(span: Span, message: str, bearer: Bearer) -> Notice:
    return Notice("unmodelled", span, message, within=bearer.function.span if bearer.function else None)


def _unknown(annotation: Annotation, bearer: Bearer, dialect: Dialect) -> Notice:
    name = plain_name(annotation)
    span = Span(bearer.node.chunk.id, *annotation.name_range)
    shown = f"`#pragma {name}`" if annotation.form == "pragma" else f"the attribute `{name}`"
    # A C++ file's other pragmas and attributes may be for the host's compiler.
    within = None if dialect == "opencl" else (bearer.function or bearer.node).span
    if known := directive_called(name.lower()):
        text = known.spelt(dialect, *filter(None, [known.arguments if known.count[0] else ""]))
        remedy = (
            f"write `{text}`" if text else f"remove it: {'SYCL' if dialect == 'sycl' else 'OpenCL'} lacks it"
        )
        return Notice("ignored", span, f"the compiler ignores {shown} in this form", remedy, within=within)
    is_ours = name.startswith(("intel", "altera::"))
    is_sure = is_ours or not (_OTHER_TOOLS.fullmatch(name) or bearer.function is None)
    message = f"the compiler does not know {shown}, so it has no effect"
    remedy = "remove it, or put it under an `#if` for the compiler that it is meant for"
    return Notice("ignored", span, message, remedy, is_sure, within=None if is_ours else within)


def _unknown_command(annotation: Annotation, chunk: Chunk) -> Notice | None:
    words = chunk.text[annotation.name_range[0] : annotation.end]
    if _KNOWN_COMMAND.match(words):
        return None
    message = f"the compiler does not know `#pragma {' '.join(words.split()[:3])[:60]}`, so it has no effect"
    return Notice(
        "ignored",
        arguments.span_of(annotation, chunk),
        message,
        "correct or remove it",
        "EXTENSION" not in words,
    )


def _check_place(
    directive: VendorDirective, annotation: Annotation, bearer: Bearer, sycl: bool
) -> Notice | None:
    home, kind, node = directive.subject, bearer.kind, bearer.node
    name, span = plain_name(annotation), arguments.span_of(annotation, node.chunk)
    where = "on a kernel or function" if sycl and home == "block" else _HOMES[home]
    left_out = _unmodelled(span, f"`{name}` is not modelled here, only {where}", bearer)
    ignored = Notice("ignored", span, f"the compiler ignores `{name}` here", f"put it {where}")
    problem = "is not followed by a loop" if home == "loop" and kind in _STATEMENTS else "cannot stand here"
    refused = Notice("refused", span, f"`{name}` {problem}", f"put it {where}")
    also = directive.sycl_also_on if sycl else directive.also_on
    is_for_hardware = home in ("loop", "variable") and directive.name != "unroll"
    if sycl and is_for_hardware and kind == home and bearer.function and _LAUNCH.search(bearer.function.text):
        return Notice("ignored", span, f"`{name}` has no effect in host code", "move it into the kernel")
    if kind == "unknown" or (kind == home and not (sycl and home == "block")):
        return None
    if kind in _STATEMENTS or annotation.form == "pragma":
        return refused
    if ("function" if kind in _FUNCTIONS else kind) in also:
        return None if home == "channel" else left_out
    match home:
        case "type":
            return ignored if name == "packed" and kind != "field" else None
        case "variable" if kind in ("field", "type", "typedef"):
            return None if kind == "field" else left_out
        case "variable" if kind in ("kernel", "function", "prototype"):
            return ignored
        case "block" if kind in _FUNCTIONS:
            body = node.get("body")
            message = f"`{name}` is modelled only after the parameters of a function's definition"
            return None if body and annotation.anchor == body.start else _unmodelled(span, message, bearer)
        case "kernel" if kind == "prototype" and (sycl or is_qualified(node, "kernel")):
            return _unmodelled(span, f"`{name}` is modelled only on a kernel's definition", bearer)
        case "kernel" if kind in _FUNCTIONS:
            if not sycl:
                return refused
            return None if directive.unmodelled else _off_the_kernel(name, span, bearer)
    return ignored if directive.misplaced == "ignored" and not sycl else refused


def _off_the_kernel(name: str, span: Span, bearer: Bearer) -> Notice:
    message = f"`{name}` has no effect on a function that is not the kernel itself"
    remedy = "put it on the lambda or `operator()` that is launched"
    return Notice("ignored", span, message, remedy, within=bearer.node.span, unless_kernel=True)


def _check_pair(first: _Obeyed, second: _Obeyed, sycl: bool) -> Notice | None:
    def refused(message: str, remedy: str = "remove one of them") -> Notice:
        return Notice("refused", second.span, message, remedy, other=first.span)

    def conflicts(of: VendorDirective) -> tuple[str, ...]:
        return (sycl and of.sycl_conflicts) or of.conflicts

    one, other = first.directive, second.directive
    if one.name in conflicts(other) or other.name in conflicts(one):
        return refused(f"`{second.written}` contradicts `{first.written}`")
    if (
        one is not other
        or one.name in ("ivdep", "aligned")
        or "opencl_unroll_hint" in (first.written, second.written)
    ):
        return None
    repeats = "never" if one.name == "loop_fuse" and not sycl else (sycl and one.sycl_repeats) or one.repeats
    differs = first.values != second.values and None not in (*first.values, *second.values)
    if repeats == "never" or (repeats == "alike" and differs):
        return refused(f"`{second.written}` is given twice" + " with different values" * differs)
    if differs:
        message = f"`{second.written}` is given twice with different values, and only one counts"
        return Notice("ignored", second.span, message, "remove one of them", other=first.span)
    return None
