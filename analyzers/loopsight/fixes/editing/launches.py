"""Reads and changes the `parallel_for` that launches a SYCL kernel."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from loopsight.fixes.draft import Refuse
from loopsight.fixes.editing.declarations import declarations_of
from loopsight.fixes.editing.headers import before_launch, launch_call, parameter_list
from loopsight.fixes.editing.patch import Patch
from loopsight.fixes.editing.type_names import sycl_namespace
from loopsight.fixes.site import Site
from loopsight.lowering.cxx.declarators import declared_name, words_of
from loopsight.source.positions import NO_SPAN, Span
from loopsight.syntax.tree import Node

_EVENT = re.compile(r"\b(?:event|submit|memcpy|memset|copy|fill|single_task|parallel_for)\b")
# In a declaration such as `a(range<1>(n), h)`, the parser takes the arguments for parameters.
_LISTS = ("argument_list", "initializer_list", "parameter_list")
_NUMBERS = ("primitive_type", "sized_type_specifier")


class Extent(NamedTuple):
    text: str
    """An expression of the host's."""
    span: Span = NO_SPAN
    is_known: bool = False
    """At compile time."""
    is_term: bool = False

    @property
    def is_constant(self) -> bool:
        return self.is_known and self.is_term


@dataclass(frozen=True, slots=True)
class Launch:
    """Sizes have the fastest dimension first."""

    keyword: Node
    arguments: list[Node]
    item: Node
    global_size: tuple[Extent, ...]
    local_size: tuple[Extent, ...]

    @property
    def item_name(self) -> str | None:
        name = declared_name(self.item.get("declarator"))
        return name.text if name else None


def parallel_for(site: Site) -> Launch:
    call, parameters = launch_call(site), parameter_list(site)
    keyword = next((each for each in call["function"].descendants() if each.text == "parallel_for"), None)
    arguments, dimensions = call["arguments"].children, len(site.kernel.global_size)
    if not (keyword and parameters):
        raise Refuse("the kernel is not a lambda written in its `parallel_for`")
    waits_only = all(
        each and _EVENT.search(each.text) for node in arguments[1:-1] for each in _declarations(site, node)
    )
    if not (waits_only and len(parameters.children) == 1) or any(
        each.kind == "number_literal" for node in arguments[1:-1] for each in node.descendants()
    ):
        raise Refuse("the launch has an offset, reductions or properties")
    given, parts = arguments[0], _parts(site, arguments[0])
    sizes: tuple[tuple[Extent, ...], ...]
    if not site.kernel.local_size:
        sizes = _extents(site, given, dimensions), ()
    elif len(parts) == 2:
        sizes = tuple(_extents(site, part, dimensions) for part in parts)
    elif given.kind == "identifier":
        sizes = tuple(
            _lanes(f"{site.text(given.span)}.get_{of}_range()", dimensions) for of in ("global", "local")
        )
    else:
        raise Refuse("the `nd_range` of the launch could not be taken apart")
    return Launch(keyword, arguments, parameters.first, *sizes)


def constant_group(site: Site) -> tuple[Extent, ...]:
    """The local range of a SYCL launch, if the kernel's attributes can repeat it as it is written."""
    try:
        sides = parallel_for(site).local_size if site.is_sycl else ()
    except Refuse:
        return ()
    return sides if all(side.is_constant for side in sides) else ()


def accessor_lengths(site: Site, declaration: Node, dimensions: int) -> list[Extent]:
    """A local accessor's range in the user's words, slowest dimension first."""
    arguments = next((each.children for each in declaration.descendants() if each.kind in _LISTS), [])
    if not arguments:
        raise Refuse(
            f"the declaration at line {site.line(declaration.span)} does not show the accessor's range"
        )
    return list(reversed(_extents(site, arguments[0], dimensions)))


def _parts(site: Site, node: Node) -> list[Node]:
    """The arguments, if this is a range that is built on the spot."""
    named = node.get("function") or node.get("type")
    if named and named.text.partition("<")[0].rpartition(":")[2].strip() in ("range", "nd_range"):
        node = node.children[-1]
        node = node.get("parameters") or node
    is_list = node.kind in _LISTS
    return (
        node.children if is_list and all(site.sources.editable(each.span) for each in node.children) else []
    )


def _extents(site: Site, node: Node, dimensions: int) -> tuple[Extent, ...]:
    parts = _parts(site, node)
    if len(parts) == 1:
        return _extents(site, parts[0], dimensions)
    if len(parts) == dimensions:
        return tuple(_extent(site, part) for part in reversed(parts))
    if dimensions > 1:
        return _lanes(site.operand(node.span), dimensions)
    if (extent := _extent(site, node)).is_known or all(
        each and each.part("type").kind in _NUMBERS for each in _declarations(site, node)
    ):
        return (extent,)
    return _lanes(f"{sycl_namespace(site)}::range<1>({extent.text})", 1)


def _extent(site: Site, node: Node) -> Extent:
    is_term = node.kind in ("number_literal", "identifier", "parenthesized_expression")
    found = _declarations(site, node)
    is_known = all(each and "constexpr" in words_of(each) and "range" not in each.text for each in found)
    return Extent(site.text(node.span), node.span, is_known, is_term)


def _declarations(site: Site, node: Node) -> list[Node | None]:
    """Of every name in an expression; None for one that has none."""
    names = (each.text for each in node.descendants() if each.kind.endswith("identifier"))
    return [
        found for name in names for found in [each.node for each in declarations_of(site, name)] or (None,)
    ]


def _lanes(text: str, dimensions: int) -> tuple[Extent, ...]:
    return tuple(Extent(f"{text}[{dimension}]") for dimension in reversed(range(dimensions)))


def make_single_task(patch: Patch, launch: Launch, host_lines: list[str]) -> None:
    if host_lines:
        before_launch(patch, host_lines)
    given, following = (patch.site.place(each.span) for each in launch.arguments[:2])
    patch.replace(launch.keyword.span, "single_task")
    patch.splice(given.path, given.start, following.start, "")
    patch.replace(launch.item.span, "")
