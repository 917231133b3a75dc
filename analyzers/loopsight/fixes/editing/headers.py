"""The text around a kernel's body: its signature, and the statement that launches it in SYCL."""

import re

from loopsight.fixes.draft import Refuse
from loopsight.fixes.editing.patch import Patch
from loopsight.fixes.site import Site
from loopsight.lowering.cxx.declarators import function_declarator
from loopsight.syntax.brackets import trimmed
from loopsight.syntax.tree import Node

LONGEST_LINE = 100


def definition(site: Site) -> Node:
    """The kernel's function or lambda."""
    return site.syntax(site.kernel.span)[0]


def parameter_list(site: Site) -> Node | None:
    declarator = function_declarator(definition(site).get("declarator"))
    return declarator and declarator.get("parameters")


def launch_call(site: Site) -> Node:
    function, arguments, *outer = site.syntax(site.kernel.span)
    if function.kind != "lambda_expression" or arguments.kind != "argument_list":
        raise Refuse("the kernel is not a lambda written in its launch")
    return outer[0]


def before_launch(patch: Patch, lines: list[str]) -> None:
    """Adds host code just above the statement that holds a SYCL kernel's lambda, for it to capture."""
    site, path = patch.site, patch.site.syntax(launch_call(patch.site).span)
    if not definition(site)["captures"].text[1:].lstrip().startswith("="):
        raise Refuse("the lambda lists its captures, so it would not see new values")
    at = next(at for at, node in enumerate(path) if node.kind.endswith(("statement", "declaration")))
    if path[at + 1].kind != "compound_statement":
        raise Refuse("the launch is a branch or a loop's body with no braces")
    place = site.place(path[at].span)
    layout = site.layout(place.path)
    patch.above(place.path, layout.with_comments(place.start), lines, layout.indent(place.start))


def add_parameters(patch: Patch, declarations: list[str]) -> None:
    """At the end of an OpenCL kernel's list, so that the others keep their numbers."""
    site, listed = patch.site, parameter_list(patch.site)
    assert listed
    place = site.place(listed.span)
    layout, opening = site.layout(place.path), place.start
    named = (node for root in site.sources.trees.values() for node in root.descendants())
    if sum(node.kind == "identifier" and node.text == site.kernel.name for node in named) > 1:
        raise Refuse(f"`{site.kernel.name}` is also declared or called elsewhere")
    if layout.code[opening] != "(" or "#" in layout.code[opening : place.end]:
        raise Refuse("the kernel's parameters depend on the preprocessor")
    if not site.kernel.parameters:
        patch.splice(place.path, opening + 1, place.end - 1, ", ".join(declarations))
        return
    first, end = trimmed(layout.code, opening + 1, place.end - 1)
    last = site.sources.locate(listed.children[-1].span).start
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
    patch.splice(place.path, end, end, ",")
    patch.splice(place.path, at, at, ",".join(gap + declaration for declaration in declarations))
