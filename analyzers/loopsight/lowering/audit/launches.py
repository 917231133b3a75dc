"""SYCL calls that look like launches, but that lead to no kernel: misspelt ones and unknown wrappers."""

import difflib
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from loopsight.ir.design import Gap
from loopsight.lowering.core.gaps import ADD_FOLDER
from loopsight.source.positions import SourceMap, Span
from loopsight.syntax.tree import Node

_LAUNCHES = ("single_task", "parallel_for", "parallel_for_work_group")
_OTHER_CALLS = ("submit", "host_task", "codeplay_host_task", "interop_task", "parallel_for_work_item")
_QUEUE = re.compile(
    r"\b(?:queue|handler)\s*(?:const\s*)?[&*]*\s*(\w+)|\b(\w+)\s*=\s*(?:\w+::)*queue\b"
    r"|submit\s*\(\s*\[[^]]*\]\s*\(\s*auto\s*&+\s*(\w+)"
)
_CALLEE = re.compile(r"(?:(\w+)\s*(?:\.|->)\s*(?:template\s+)?)?(\w+)\s*(<.*>)?$", re.DOTALL)
_LIBRARY = re.compile(r"(?:::)?(?:std|sycl|cl)::(?!ext)")
_TAKES_A_QUEUE = re.compile(
    r"(?:malloc|aligned_alloc|get_|make_|prepare_|release_|ext_)\w*|\w*(?:accessor|allocator|_cast)|free|read|write"
    r"|stream|reduction|queue|c?ref|move|forward|swap|bind|tie|thread|async|memcpy|memset|copy|fill"
)
_WORTH_A_LOOK = re.compile(r"\b(?:queue|handler)\b|\[\s*=|<\s*class\b")
_CLASS = re.compile(r"\b(?:class|struct)\b[^;(){}]*\{")
_CALL_FOLLOWS = re.compile(r"\s*[(<]")
_TYPE_PRECEDES = re.compile(r"(?:[\w>&*](?<!return)(?<!else)(?<!template)\s+|[&*])$")
_BODY_FOLLOWS = re.compile(r"\s*\((?:[^(){};]|\([^(){};]*\))*\)[^;{}()]*\{")
_FPGA_DIRECTIVE = re.compile(r"\[\[\s*(?:intel|altera|sycl::reqd)")


class Suspect(NamedTuple):
    """A call that is in order only if the design defines its name."""

    name: str
    span: Span
    meant: str | None
    has_kernel: bool
    """False if all that shows is that it is given a queue."""


def suspects(root: Node) -> Iterator[Suspect]:
    text = root.chunk.text
    if not _WORTH_A_LOOK.search(text):
        return
    queues = {name for names in _QUEUE.findall(text) for name in names if name}
    for node in root.descendants():
        if node.kind == "call_expression" and not node.broken and (found := _suspect(node, queues)):
            yield found


def _suspect(call: Node, queues: set[str]) -> Suspect | None:
    function, listed = call["function"], call["arguments"]
    head = call.chunk.text[function.start : listed.start]
    callee = _CALLEE.search(head) if len(head) < 300 else None
    if callee is None or not listed.children or callee[2] in _OTHER_CALLS:
        return None
    receiver, name, template_arguments = callee.groups()
    span = Span(call.chunk.id, function.start + callee.start(2), function.start + callee.end(2))
    is_method = function.kind == "field_expression"
    if is_method and name in _LAUNCHES:
        return None
    gets_queue = any(each.text.lstrip("*&") in queues for each in listed.children)
    last = listed.children[-1]
    is_callable = last.kind in ("lambda_expression", "compound_literal_expression")
    may_be_misspelt = is_method and (is_callable or receiver in queues)
    if may_be_misspelt and (close := difflib.get_close_matches(name.lower(), _LAUNCHES, n=1, cutoff=0.75)):
        return Suspect(name, span, close[0], has_kernel=True)
    if _LIBRARY.match(head) or _TAKES_A_QUEUE.fullmatch(name) or any(word in last.text for word in _LAUNCHES):
        return None
    is_lambda = last.kind == "lambda_expression"
    if is_lambda and receiver in queues:
        return Suspect(name, span, "single_task", has_kernel=True)
    is_marked = "class " in (template_arguments or "") or (is_lambda and _FPGA_DIRECTIVE.search(last.text))
    has_kernel = bool(is_callable and (is_marked or (is_lambda and gets_queue)))
    return Suspect(name, span, None, has_kernel) if has_kernel or (gets_queue and not is_method) else None


def stray_launches(
    found: Sequence[Suspect], text: str, sources: SourceMap, missing: Sequence[str]
) -> Iterator[Gap]:
    """`text` is the whole design, and `missing` its headers that were not found."""
    for each in {each.name: each for each in reversed(found)}.values():
        if _is_known(each, text):
            continue
        where = sources.locate(each.span)
        if each.meant:
            yield Gap(
                where, f"SYCL has no `{each.name}`, so this kernel is left out", f"write `{each.meant}`"
            )
            continue
        what = "seems to launch a kernel" if each.has_kernel else "is given a queue"
        message = f"`{each.name}` {what}, but is not defined here, so any kernels of it are left out"
        if missing:
            yield Gap(
                where,
                message,
                f"`{missing[0]}` is missing, and may define it: {ADD_FOLDER}",
                header=missing[0],
            )
        elif each.name in (*_LAUNCHES, "nd_launch"):
            yield Gap(
                where,
                f"a launch through the free function `{each.name}` is not read, so its kernel is left out",
            )
        else:
            # It may be a library's, if it is only given a queue.
            yield Gap(
                where, message, "include its definition, or name the file that holds it too" * each.has_kernel
            )


def _is_known(suspect: Suspect, text: str) -> bool:
    """A wrapper needs a body, or to be a variable; for any other function a declaration will do."""
    if suspect.meant and not _CLASS.search(text):
        return False
    for mention in re.finditer(rf"{re.escape(suspect.name)}\b(?<!\w{re.escape(suspect.name)})", text):
        if not _CALL_FOLLOWS.match(text, mention.end()):
            if not suspect.meant:
                return True
        elif _TYPE_PRECEDES.search(text, max(mention.start() - 40, 0), mention.start()) and (
            not suspect.has_kernel or _BODY_FOLLOWS.match(text, mention.end())
        ):
            return True
    return False
