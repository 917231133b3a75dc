"""Cache blocking of a SYCL kernel: the work-items of a group fetch once what they all read, a tile at a time.

Each work-item does what it did, in the same order. The copies are right because the kernel writes none of the
arrays that they come from, and because a whole row or column of the group reads the same element.
"""

from __future__ import annotations

import re
from itertools import groupby
from typing import NamedTuple

from loopsight.analyses.polynomial import Polynomial
from loopsight.analyses.subscripts import Reference
from loopsight.fixes.draft import Refuse
from loopsight.fixes.editing.headers import before_launch, launch_call
from loopsight.fixes.editing.launches import parallel_for
from loopsight.fixes.editing.quoting import Lines
from loopsight.fixes.editing.type_names import sycl_namespace
from loopsight.fixes.restructuring.kernel_view import KernelView
from loopsight.fixes.restructuring.step import Step
from loopsight.fixes.restructuring.writer import Writer, flat, tight
from loopsight.fixes.site import Site
from loopsight.ir import expressions as e
from loopsight.ir import statements as s
from loopsight.ir.counted_loops import CountedLoop
from loopsight.ir.queries import form, is_pure, jumps, variables_in
from loopsight.ir.types import Scalar
from loopsight.source import figures
from loopsight.source.positions import Span


class _Tile(NamedTuple):
    loads: list[Reference]
    """All of one element."""
    along: int | None
    """The dimension of the range that its address moves with, slowest first."""


def block(site: Site, tile: int) -> Step:
    """Its `sizes` name the two extents of the range. Raises `Refuse`."""
    if not site.is_sycl:
        raise Refuse("only SYCL kernels are blocked")
    if len(site.kernel.global_size) != 2 or site.kernel.local_size:
        raise Refuse("it is not launched with a plain range of two dimensions")
    view = KernelView(site)
    view.require_plain(view.kernel.body)
    if any(isinstance(node, s.Return) for node in view.own):
        raise Refuse("a work-item that returns early would miss the barriers")
    loops = [each for each in view.kernel.body.statements if isinstance(each, s.Loop)]
    for loop in loops:
        if (count := _shared_count(view, loop)) and (tiles := _tiles(view, loop)):
            return _Blocking(Writer(view), count, tiles, tile).step()
    raise Refuse("it has no loop in which a row or a column of work-items reads the same elements")


def _shared_count(view: KernelView, loop: s.Loop) -> CountedLoop | None:
    """If every work-item counts through the same values, one by one."""
    count, counter = view.site.code.counted(loop), view.subscripts.counters.get(loop)
    if not (count and counter and count.is_plain and counter.stride == 1) or any(jumps(loop)):
        return None
    used = view.slice(filter(None, (count.first, count.bound)), view.kernel.body)
    is_shared = used and not (used.ids or used.loads or used.loops or used.declarations)
    return (
        count
        if is_shared and (count.declares or not view.site.code.is_needed_after(count.counter, loop))
        else None
    )


def _tiles(view: KernelView, loop: s.Loop) -> list[_Tile]:
    subscripts, references = view.subscripts, view.references(view.kernel.body)
    written, counter = {each.array for each in references if each.writes}, subscripts.counters[loop].symbol
    found: dict[object, _Tile] = {}
    for load in view.references(loop.body) if None not in written else ():
        if not _is_plain(view, load, loop) or load.array in written or (subscript := load.subscript) is None:
            continue
        ids = {
            each: subscripts.work_items[each] for each in subscript.symbols if each in subscripts.work_items
        }
        rest = subscript.symbols - ids.keys() - {counter}
        along = {1 - each.dimension for each in ids.values()}
        if (
            counter in subscript.symbols
            and len(along) < 2
            and all(subscripts.is_given(Polynomial.of(each)) for each in rest)
        ):
            found.setdefault(form(load.place), _Tile([], next(iter(along), None))).loads.append(load)
    return list(found.values())


def _is_plain(view: KernelView, reference: Reference, loop: s.Loop) -> bool:
    """An element of a buffer that every iteration reaches, at an address that can be named outside it."""
    place = reference.place
    if not (
        isinstance(place, e.Dereference)
        and isinstance(place.type, Scalar)
        and view.is_buffer(reference.array)
    ):
        return False
    used = view.slice([place.pointer], view.kernel.body)
    return (
        used is not None
        and not (used.loads or reference.in_helper or getattr(place.pointer.type, "volatile", True))
        and not any(loop.span.holds(each.span) for each in used.declarations)
        and reference.loops == (loop,)
        and not any(view.conditions(place, loop))
        and not any(isinstance(each, s.Switch | e.AddressOf) for each in view.site.code.around(place))
    )


class _Blocking:
    def __init__(self, writer: Writer, count: CountedLoop, tiles: list[_Tile], size: int) -> None:
        self.writer, self.view, self.site, self.count = writer, writer.view, writer.site, count
        self.loop, self.tiles, self.sycl, self.size = count.loop, tiles, sycl_namespace(writer.site), size
        names = writer.patch.names
        self.side, self.item, self.inside = (
            names.fresh("TILE"),
            names.fresh("tile_item"),
            names.fresh("is_inside"),
        )
        self.extents = names.fresh("rows", "all_rows"), names.fresh("columns", "all_columns")
        self.local = names.fresh("row", "tile_row"), names.fresh("column", "tile_column")
        self.first = names.derived(count.counter.name, "first")
        self.names = [
            names.derived(each.loads[0].array.name if each.loads[0].array else "", "tile") for each in tiles
        ]

    def step(self) -> Step:
        writer, site, sycl, side = self.writer, self.site, self.sycl, self.side
        launch, receiver = parallel_for(site), launch_call(site)["function"].get("argument")
        index, body = launch.item_name, self.view.kernel.body
        if not (receiver and re.search(rf"\bhandler\s*&\s*{re.escape(receiver.text)}\b", writer.layout.code)):
            raise Refuse("local memory needs a handler: launch it within `submit`")
        if not index or re.search(rf"\b{index}\s*\.", site.sources.expanded(body.span)):
            raise Refuse("it asks its item for more than its subscripts")
        sides = reversed(launch.global_size)
        lines = [f"constexpr int {side} = {self.size};"]
        lines += [
            f"const std::size_t {name} = {each.text};" for name, each in zip(self.extents, sides, strict=True)
        ]
        for name, tile in zip(self.names, self.tiles, strict=True):
            rank = 1 if tile.along is None else 2
            shape = f"{sycl}::range<{rank}>({', '.join([side] * rank)})"
            kind = f"{sycl}::local_accessor<{writer.element_of(tile.loads[0])}, {rank}>"
            lines.append(f"{kind} {name}({shape}, {receiver.text});")
        before_launch(writer.patch, lines)
        rounded = ", ".join(f"({each} + {side} - 1) / {side} * {side}" for each in self.extents)
        ranges = f"{sycl}::range<2>({rounded}), {sycl}::range<2>({side}, {side})"
        writer.patch.replace(launch.arguments[0].span, f"{sycl}::nd_range<2>({ranges})")
        writer.patch.replace(launch.item.span, f"{sycl}::nd_item<2> {self.item}")
        writer.replace_body(body, self._position(index), self._statements())
        arrays = list(
            dict.fromkeys(f"`{each.loads[0].array.name}`" for each in self.tiles if each.loads[0].array)
        )
        writer.assumptions.append(f"nothing that the kernel writes overlaps {figures.listing(arrays, 'or')}")
        writer.sizes |= dict.fromkeys(self.extents, 0)
        return writer.step(f"Keep tiles of {figures.listing(arrays)} in local memory ({side} {self.size})")

    def _position(self, index: str) -> Lines:
        ids = [f"{self.item}.get_global_id({at})" for at in (0, 1)]
        inside = " && ".join(map("{} < {}".format, ids, self.extents))
        clamped = ", ".join(
            f"{self.sycl}::min({id}, {size} - 1)" for id, size in zip(ids, self.extents, strict=True)
        )
        return [
            "// A work-item beyond the edge only helps to fetch, for the last row or column.",
            f"const bool {self.inside} = {inside};",
            f"const {self.sycl}::id<2> {index}({clamped});",
            *(f"const int {name} = {self.item}.get_local_id({at});" for at, name in enumerate(self.local)),
        ]

    def _statements(self) -> Lines:
        """Declarations in front of the loop are made by all work-items, and all else only by those inside."""
        writer, body = self.writer, self.view.kernel.body
        own = [each for each in body.statements if body.span.holds(each.span)]
        before, after = own[: own.index(self.loop)], own[own.index(self.loop) + 1 :]
        lines, has_acted = list[str](), False
        for declares, group in groupby(before, lambda each: isinstance(each, s.Declare)):
            statements = list(group)
            for each in statements:
                value = each.initial if isinstance(each, s.Declare) else None
                if value and not (is_pure(value) and (not has_acted or self.view.slice([value], body))):
                    raise Refuse(f"line {self.view.line(each)} cannot run in a work-item beyond the edge")
            quoted = writer.quote.lines(statements)
            lines += quoted if declares else writer.when([self.inside], quoted)
            has_acted |= not declares
        return flat(
            lines,
            self._tiled_loop(),
            writer.when([self.inside], writer.quote.lines(after)) if after else None,
        )

    def _tiled_loop(self) -> Lines:
        writer, count, first, side = self.writer, self.count, self.first, self.side
        assert count.first and self.loop.condition
        name, kind, test = (
            count.counter.name,
            writer.type_of(count.counter),
            writer.quote.text(self.loop.condition),
        )
        fetches, texts = list[str](), dict[Span, str]()
        for tile_name, tile in zip(self.names, self.tiles, strict=True):
            # The neighbours that would read one element fetch one each.
            fetcher = self.local[0 if tile.along == 1 else 1]
            tests = [test, f"{self.local[0]} == 0"] if tile.along is None else [test]
            copy = f"{tile_name}{self._subscripts(tile, fetcher)} = {writer.quote.text(tile.loads[0].place)};"
            fetches += writer.scope(f"const {kind} {name} = {first} + {fetcher};", writer.when(tests, copy))
            texts |= {
                each.place.span: tile_name + self._subscripts(tile, f"{name} - {first}")
                for each in tile.loads
            }
        loads, stores = self._held(texts)
        header = f"for ({kind} {name} = {first}; {name} - {first} < {side} && {tight(test)}; {name}++)"
        work = flat(loads, writer.block(header, writer.quote.inside(self.loop.body, texts)), stores)
        goes_on = writer.quote.text(
            self.loop.condition, writer.renamed(self.loop.condition, count.counter, first)
        )
        barrier = f"{self.sycl}::group_barrier({self.item}.get_group());"
        return flat(
            writer.quote.comments(self.loop),
            writer.block(
                f"for ({kind} {first} = {writer.quote.text(count.first)}; {goes_on}; {first} += {side})",
                fetches,
                barrier,
                writer.when([self.inside], work),
                barrier,
            ),
        )

    def _subscripts(self, tile: _Tile, position: str) -> str:
        row, column = self.local
        return {None: f"[{position}]", 0: f"[{row}][{position}]", 1: f"[{position}][{column}]"}[tile.along]

    def _held(self, texts: dict[Span, str]) -> tuple[Lines, Lines]:
        """An element that every iteration updates stays in a variable for a tile's length."""
        writer, view, loads, stores = self.writer, self.view, list[str](), list[str]()
        references = view.references(self.loop)
        for array in dict.fromkeys(each.array for each in references if each.writes):
            own = [each for each in references if each.array is array]
            if not (array and self._is_one_element(own)):
                continue
            name, element = writer.patch.names.derived(array.name, "value"), writer.quote.text(own[0].place)
            loads.append(f"{writer.element_of(own[0])} {name} = {element};")
            stores.append(f"{element} = {name};")
            texts |= {each.place.span: name for each in own}
            writer.assumptions.append(f"no other array overlaps `{array.name}`")
        return loads, stores

    def _is_one_element(self, references: list[Reference]) -> bool:
        first = references[0]
        return all(
            form(each.place) == form(first.place) and _is_plain(self.view, each, self.loop)
            for each in references
        ) and self.count.counter not in variables_in(first.place)
