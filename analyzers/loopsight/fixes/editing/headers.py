"""The text around a kernel's body, which the IR does not describe: its signature, and its launch in SYCL."""

import re
from dataclasses import dataclass

from loopsight.fixes.draft import Refuse
from loopsight.fixes.editing.patch import Patch
from loopsight.fixes.site import Site

_CALL_OPERATOR = re.compile(r"\boperator\s*\(\s*\)\s*(?=\()")
_NOT_THE_DECLARATION = re.compile(r"\s*(?:(?:public|private|protected)\s*:\s*|template\s*<.*>\s*|#.*\s*)*")
_CONTROL = re.compile(r"\b(?:if|else|for|while|do|case|default)\b|#")
LONGEST_LINE = 100


@dataclass(frozen=True, slots=True)
class SyclHeader:
    path: str
    start: int
    """Of the lambda's captures, or of the declaration of `operator()`."""
    is_lambda: bool
    parameters: int | None
    """The opening parenthesis."""
    attributes: int
    """Where a lambda takes its attributes."""


def sycl_header(site: Site) -> SyclHeader:
    body = site.place(site.kernel.body.span)
    layout = site.layout(body.path)
    outer = layout.unclosed(body.start) or 0
    start = 1 + max(
        outer,
        *(
            layout.code.rfind(mark, 0, body.start)
            for mark in ";}"
            if layout.code[outer] == "{" or mark == ";"
        ),
    )
    if call := _CALL_OPERATOR.search(layout.code, start, body.start):
        skipped = _NOT_THE_DECLARATION.match(layout.code, start, call.start())
        return SyclHeader(body.path, skipped.end() if skipped else start, False, call.end(), call.end())
    captures = re.compile(r"(?<![\w\])\[])\[(?!\[)").finditer(layout.code, start, body.start)
    opening = next((each.start() for each in captures if layout.unclosed(each.start()) == outer), None)
    if opening is None:
        raise Refuse("the kernel's lambda or functor is written by a macro")
    end = layout.closing(opening) + 1
    if not layout.code[end : body.start].lstrip().startswith("("):
        return SyclHeader(body.path, opening, True, None, end)
    parameters = layout.code.index("(", end)
    return SyclHeader(body.path, opening, True, parameters, layout.closing(parameters) + 1)


def before_launch(patch: Patch, lines: list[str]) -> None:
    """Adds host code just above the statement that holds a SYCL kernel's lambda, for it to capture."""
    header = sycl_header(patch.site)
    layout = patch.site.layout(header.path)
    call = layout.unclosed(header.start)
    block = layout.unclosed(call) if call is not None else None
    if (
        not header.is_lambda
        or call is None
        or block is None
        or layout.code[call] + layout.code[block] != "({"
    ):
        raise Refuse("the kernel is not a lambda written in its launch")
    start, _ = layout.trim(1 + max(layout.code.rfind(mark, 0, call) for mark in ";{}"), call)
    if _CONTROL.search(layout.code, start, call):
        raise Refuse("the launch is a branch or a loop's body with no braces")
    patch.above(header.path, layout.with_comments(start), lines, layout.indent(start))


def add_parameters(patch: Patch, declarations: list[str]) -> None:
    """At the end of an OpenCL kernel's list, so that the others keep their numbers."""
    site = patch.site
    name = site.place(site.kernel.name_span)
    layout = site.layout(name.path)
    if len(re.findall(rf"\b{site.kernel.name}\s*\(", layout.code)) > 1:
        raise Refuse(f"`{site.kernel.name}` is also declared or called elsewhere")
    opening = layout.trim(name.end, len(layout.code))[0]
    if layout.code[opening] != "(" or "#" in layout.code[opening : layout.closing(opening)]:
        raise Refuse("the kernel's parameters depend on the preprocessor")
    present = layout.arguments(opening)
    if not site.kernel.parameters:
        patch.splice(name.path, opening + 1, layout.closing(opening), ", ".join(declarations))
        return
    (first, _), (last, end) = present[0], present[-1]
    line = layout.line_start(last)
    if line > opening:
        gap = layout.newline(end) + layout.indent(last)
    elif (
        end - line + len(", ".join(declarations)) > LONGEST_LINE
        and layout.ends_line(layout.line_end(end))
        and first - line < LONGEST_LINE / 2
    ):
        gap = layout.newline(end) + re.sub(r"[^\t]", " ", layout.text[line:first])
    else:
        gap = " "
    # A comment on the last parameter stays with it.
    at = layout.line_end(end) if layout.ends_line(end) and gap != " " else end
    patch.splice(name.path, end, end, ",")
    patch.splice(name.path, at, at, ",".join(gap + declaration for declaration in declarations))
