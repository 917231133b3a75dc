"""SYCL's ids, items and groups. Its last dimension varies fastest, and so is the IR's first."""

import re

from loopsight.ir.expressions import Compose, Constant, Expression, Synchronise, WorkItem, WorkItemQuery
from loopsight.ir.types import ULONG, VOID, Vector
from loopsight.lowering.core import operators
from loopsight.lowering.core.constants import fold_integer
from loopsight.lowering.core.conversions import convert
from loopsight.lowering.core.entities import Braces, Entity, Item, Unreadable
from loopsight.lowering.cxx import initialisers
from loopsight.lowering.cxx.call_site import CallSite
from loopsight.lowering.libraries import library_types
from loopsight.lowering.libraries.opencl import opencl_library
from loopsight.source.positions import Span

_SHARED: dict[str, WorkItemQuery] = {
    "global_id": "global_id",
    "local_id": "local_id",
    "group_id": "group_id",
    "group": "group_id",
    "global_range": "global_size",
    "local_range": "local_size",
    "group_range": "num_groups",
}
_QUERIES: dict[str, dict[str, WorkItemQuery]] = {
    "item": {"id": "global_id", "range": "global_size"},
    "nd_item": _SHARED,
    "group": _SHARED | {"id": "group_id"},
    "h_item": _SHARED,
    "local_item": {"id": "local_id", "range": "local_size"},
}
_EXTENT: dict[WorkItemQuery, WorkItemQuery] = {
    "global_id": "global_size",
    "local_id": "local_size",
    "group_id": "num_groups",
}


def index(site: CallSite, position: int) -> Expression:
    """An argument that is an `id` or a `range`, however it is written."""
    given = site.entity(position)
    if isinstance(given, Braces):
        return site.value(position, library_types.index_type(len(given.node.children)))
    value = site.value(position)
    return value if isinstance(value.type, Vector) else convert(value, ULONG)


def components(value: Expression) -> list[Expression]:
    if not isinstance(value.type, Vector):
        return [value]
    if isinstance(value, Compose) and len(value.parts) == value.type.lanes:
        return [part for _, part in value.parts]
    return [operators.element(value, lane, value.span) for lane in range(value.type.lanes)]


def _axes(query: WorkItemQuery, dimensions: int, span: Span) -> list[Expression]:
    return [WorkItem(ULONG, span, query, axis) for axis in reversed(range(dimensions))]


def whole(query: WorkItemQuery, dimensions: int, span: Span) -> Expression:
    return _joined(_axes(query, dimensions, span), span)


def _joined(axes: list[Expression], span: Span) -> Expression:
    return initialisers.vector(axes, Vector(ULONG, len(axes)), span) if axes[1:] else axes[0]


def own_id(item: Item, span: Span) -> Expression:
    return whole(_QUERIES.get(item.kind, {}).get("id", "global_id"), item.dimensions, span)


def row_major(indices: list[Expression], extents: list[Expression], span: Span) -> Expression:
    """`extents` are those of every dimension but the first."""
    linear = indices[0]
    for position, extent in zip(indices[1:], extents, strict=True):
        linear = operators.binary("+", operators.binary("*", linear, extent, span), position, span)
    return linear


def method(item: Item, name: str, site: CallSite) -> Entity | None:
    span, dimensions = site.span, item.dimensions
    if name in ("barrier", "wait_for", "mem_fence"):
        return Synchronise(VOID, span, "fence" if name == "mem_fence" else "barrier", name == "wait_for")
    if name == "async_work_group_copy":
        return opencl_library.group_copy(site, is_strided=len(site) > 3)
    if name in ("get_group", "get_sub_group") and not site.arguments:
        return Item(name.removeprefix("get_"), dimensions)
    if name == "get_nd_range":
        return item  # It answers the same questions.
    if name == "get_offset":
        return Constant(ULONG, span, 0)
    logical = item.logical if "physical_" not in name else ()
    name = re.sub("(?:max|logical|physical)_local", "local", name)
    if name in ("get_global", "get_local"):
        return Item("item", dimensions) if name == "get_global" else Item("local_item", dimensions, logical)
    if name == "leader":
        return operators.unary("!", operators.reduced("|", _axes("local_id", dimensions, span), span), span)
    query = _QUERIES[item.kind].get(name.removeprefix("get_").replace("linear_", ""))
    if query is None:
        return None

    def axes(asked: WorkItemQuery) -> list[Expression]:
        if logical and asked.startswith("local"):
            return [convert(each[asked == "local_size"], ULONG) for each in logical]
        return _axes(asked, dimensions, span)

    if "linear_" in name and query in _EXTENT:
        return row_major(axes(query), axes(_EXTENT[query])[1:], span)
    if "linear_" in name:
        return operators.reduced("*", axes(query), span)
    if not site.arguments:
        return _joined(axes(query), span)
    axis = fold_integer(site.value(0), site.scope.unit) if dimensions > 1 else 0
    if axis is None:
        return operators.subscript(_joined(axes(query), span), site.value(0), span)
    if not 0 <= axis < dimensions:
        raise Unreadable(span, f"this kernel has no dimension {axis}")
    return axes(query)[axis]
