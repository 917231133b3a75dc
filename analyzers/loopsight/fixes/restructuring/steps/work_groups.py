"""Turn work-groups into a loop, and split their work at the barriers.

Each stretch between two barriers becomes a loop over the group's members, and a variable that crosses a
barrier gets an element for each. A reduction tree in local memory becomes a plain running sum or extreme,
which for floats assumes that other rounding is acceptable. An asynchronous copy into local memory becomes a
loop before the members run. In OpenCL the size of a group must be required or stated, and it assumes that the
launch had just enough groups for the bound that the kernel tests, or the stated global size. In SYCL, a group
or a local accessor whose size the host chooses gets a named maximum where an array needs one.
"""

from __future__ import annotations

import re
from typing import TypeGuard

from loopsight.analyses.polynomial import Polynomial
from loopsight.fixes.draft import OTHER_ROUNDING, Refuse
from loopsight.fixes.editing.declarations import declaration_at
from loopsight.fixes.editing.launches import Extent, accessor_lengths, make_single_task, parallel_for
from loopsight.fixes.editing.quoting import Lines, statements_of
from loopsight.fixes.editing.type_names import plain_name
from loopsight.fixes.restructuring.barrier_trees import combiners
from loopsight.fixes.restructuring.distribution import Distribution, Run
from loopsight.fixes.restructuring.group_copies import hoisted_copies
from loopsight.fixes.restructuring.kernel_view import KernelView
from loopsight.fixes.restructuring.launch_sizes import id_of, stated_size, unguarded_size, value_of
from loopsight.fixes.restructuring.step import Step
from loopsight.fixes.restructuring.steps.work_items import AS_A_TASK, become_task, require_own_queries
from loopsight.fixes.restructuring.writer import Writer, flat, tight
from loopsight.fixes.sizes import pinned
from loopsight.ir import expressions as ir
from loopsight.ir.declarations import Variable, find_directive
from loopsight.ir.queries import holder, is_integer
from loopsight.ir.statements import Declare, If, Loop, Statement
from loopsight.ir.types import Array, Struct
from loopsight.ir.walk import Node, walk
from loopsight.source.figures import quoted
from loopsight.source.positions import Span


def propose(view: KernelView) -> Step | None:
    queries = [node for node in view.own if isinstance(node, ir.WorkItem)]
    has_barriers = any(map(_is_barrier, view.site.code.nodes))
    if view.kernel.kind != "ndrange" or not (
        has_barriers or any(not each.query.startswith("global") for each in queries)
    ):
        return None
    require_own_queries(view)
    view.require_plain(view.kernel.body, but=(ir.Atomic, ir.Synchronise, ir.GroupCopy))
    return _Groups(Writer(view), queries).step()


def _is_barrier(node: Node) -> bool:
    return isinstance(node, ir.Synchronise) and node.kind == "barrier"


class _Groups:
    def __init__(self, writer: Writer, queries: list[ir.WorkItem]) -> None:
        self.writer, self.view, self.queries = writer, writer.view, queries
        self.axes = range(1 + max((each.dimension for each in queries), default=0))
        suffixes = [""] if len(self.axes) == 1 else [f"_{'xyz'[d]}" for d in self.axes]
        self.groups = [writer.name(f"group{each}", f"group_id{each}") for each in suffixes]
        self.members = [writer.name(f"member{each}", f"local_id{each}") for each in suffixes]
        self.captured: list[str] = []
        """Lines of host code, for the sizes that the kernel must now be told."""
        self.sizes, self.size_texts = zip(*map(self._local_size, self.axes), strict=True)
        self.counts = self._launched_counts() if writer.site.is_sycl else self._inferred_counts()
        self.texts: dict[Span, str] = {each.span: self._answer(each) for each in queries}
        if len(self.texts) < len(queries):
            raise Refuse("the kernel uses whole ids or linear ones")
        self.copies, copied = hoisted_copies(writer, self.texts)
        self.body: list[Statement] = [
            each
            for each in self.view.kernel.body.statements
            if not self._is_local(each) and each not in copied
        ]
        self.folds: dict[Variable, tuple[Lines, Lines, Lines]] = {}
        """For each array of a reduction tree: the lines before the members, before each, and after each."""
        self.tree = next((each for each in self.body if isinstance(each, Loop) and self._fold(each)), None)

    @staticmethod
    def _is_local(statement: Statement) -> TypeGuard[Declare]:
        return isinstance(statement, Declare) and statement.variable.space == "local"

    def _local_size(self, dimension: int) -> tuple[int, str]:
        view, required = self.view, find_directive(self.view.kernel.directives, "reqd_work_group_size")
        if view.site.is_sycl:
            given = parallel_for(view.site).local_size
            if len(given) != len(self.axes):
                raise Refuse("the launch does not give the size of a work-group")
            if given[dimension].is_constant and (fixed := view.kernel.local_size[dimension]):
                return fixed, given[dimension].text
            likely = pinned(view.site.analysis, view.site.estimate)[1][dimension]
            return likely, self._capture("group_size", given[dimension].text, likely)
        if required and isinstance(size := required.arguments[dimension], int):
            return size, view.site.operand(required.argument_spans[dimension])
        if (stated := (*view.bindings.local_size, None, None, None)[dimension]) is None:
            raise Refuse("the work-group size is not known; state it with `// loopsight: local_size=N`")
        named = [
            Polynomial.of(each) for each, (_, value) in view.subscripts.constants.items() if value == stated
        ]
        text = self.writer.spell(named[0]) if len(named) == 1 else self.writer.constant("LOCAL_SIZE", stated)
        self.writer.assumptions.append(f"work-groups had `{text}` members in dimension {dimension}")
        return stated, text

    def _capture(self, wish: str, text: str, value: int | None) -> str:
        name = self.writer.patch.names.fresh(wish)
        self.captured.append(f"const size_t {name} = {text};")
        self.writer.sizes |= {name: value} if value else {}
        return name

    def _launched_counts(self) -> list[str]:
        launch = parallel_for(self.writer.site)
        totals = [
            each.text
            if each.is_constant
            else self._capture("global_size", each.text, stated_size(self.view, d))
            for d, each in enumerate(launch.global_size)
        ]
        make_single_task(self.writer.patch, launch, self.captured)
        return [f"(int)({total} / {size})" for total, size in zip(totals, self.size_texts, strict=True)]

    def _most_members(self, dimension: int) -> str:
        """A constant, for the length of an array."""
        text: str = self.size_texts[dimension]
        stated = self.view.bindings.local_size[dimension : dimension + 1]
        if text not in self.writer.sizes:
            return text
        # With no word of the size, allow as much as the vendor builds a kernel with a barrier for.
        usual = self.view.site.analysis.estimate.target.compiler.barrier_group_items[0]
        return self.writer.limit_of(text, next(filter(None, stated), usual))

    def _inferred_counts(self) -> list[str]:
        counts, taken = [], list[Polynomial]()
        for dimension, size in zip(self.axes, self.size_texts, strict=True):
            if (count := self._count_from_test(dimension)) is None:
                taken.append(unguarded_size(self.view, dimension, taken))
                count = f"{tight(self.writer.spell(taken[-1]))} / {size}"
            counts.append(count)
        shown = quoted(counts, "by")
        self.writer.assumptions.append(f"the launch had {shown} work-groups, with no offset")
        return counts

    def _count_from_test(self, dimension: int) -> str | None:
        """From `first of the group + ... < n`: as many groups as it takes to reach `n`."""
        view, subscripts, size = self.view, self.view.subscripts, self.sizes[dimension]
        tests = (
            each
            for each in view.own
            if isinstance(each, ir.Binary) and each.operator in ("lt", "ge", "gt", "le")
        )
        for test in tests:
            own, other = (test.left, test.right) if test.operator in ("lt", "ge") else (test.right, test.left)
            position, bound = (subscripts.values.get(each, ()) for each in (own, other))
            if len(position) != 1 or len(bound) != 1 or not subscripts.is_given(bound[0].value):
                continue
            value = subscripts.folded(position[0].value)
            for each in (id_of(view, "local_size", dimension) or Polynomial.of(0)).symbols:
                value = value.substitute(each, Polynomial.of(size))
            slopes = (id_of(view, "group_id", dimension), 1), (id_of(view, "global_id", dimension), size)
            reach = sum((value.split(*id.symbols)[0].constant or 0) * scale for id, scale in slopes if id)
            stated, end = stated_size(view, dimension), value_of(view, bound[0].value)
            if (
                reach > 0
                and reach % size == 0
                and (not (stated and end) or -(-end // reach) * size == stated)
            ):
                each_group = (
                    self.size_texts[dimension]
                    if reach == size
                    else f"({reach // size} * {self.size_texts[dimension]})"
                )
                return f"({self.writer.spell(bound[0].value)} + {each_group} - 1) / {each_group}"
        return None

    def _answer(self, query: ir.WorkItem) -> str:
        d = query.dimension
        text = {
            "local_id": self.members[d],
            "group_id": self.groups[d],
            "local_size": self.size_texts[d],
            "num_groups": self.counts[d],
            "global_id": f"{self.groups[d]} * {self.size_texts[d]} + {self.members[d]}",
            "global_size": f"{self.counts[d]} * {self.size_texts[d]}",
        }[query.query]
        user = next(each for each in self.view.site.code.around(query) if each.span != query.span)
        is_whole = (
            isinstance(user, ir.Index)
            or getattr(user, "count", None) is query
            or (isinstance(user, Declare) and "auto" not in self.writer.quote.text(user).split())
        )
        return text if is_whole else f"(size_t){tight(text)}"

    def _fold(self, loop: Loop) -> bool:
        """Replaces a tree over what each member has just stored, if only its total is used."""
        view, writer, at = self.view, self.writer, self.body.index(loop)
        found = (
            combiners(view, loop, self.sizes[0])
            if len(self.axes) == 1
            and self.size_texts[0] not in writer.sizes
            and any(map(_is_barrier, walk(loop)))
            else {}
        )
        work = [each for each in self.body[:at] if not any(map(_is_barrier, walk(each)))]
        if (
            not found
            or work != self.body[: len(work)]
            or not all(_is_barrier(getattr(each, "expression", each)) for each in self.body[len(work) : at])
        ):
            return False
        texts, own = {}, id_of(view, "local_id", 0)
        names = {
            array: (writer.name(f"{array.name}_own"), writer.name(f"{array.name}_total")) for array in found
        }
        for place, statement in enumerate(self.body):
            for each in (each for each in view.references(statement) if each.array in found and place != at):
                is_total = place > at and not each.writes and each.subscript == Polynomial.of(0)
                if (
                    each.in_helper
                    or each.array is None
                    or not (is_total or (place < at and each.subscript == own))
                ):
                    return False
                texts[each.place.span] = names[each.array][is_total]
        for array, combiner in found.items():
            sample = next(each for each in view.references(loop) if each.array is array)
            (item, total), kind, of = names[array], writer.element_of(sample), sample.place.type
            start = writer.zero(of) if combiner == "add" else writer.worst(of, greatest=combiner == "max")
            test = f"{item} {'>' if combiner == 'max' else '<'} {total}"
            update = (
                [f"{total} += {item};"] if combiner == "add" else writer.when([test], f"{total} = {item};")
            )
            self.folds[array] = [f"{kind} {total} = {start};"], [f"{kind} {item};"], update
            writer.assumptions += (
                [] if is_integer(of) else [OTHER_ROUNDING if combiner == "add" else "no value is NaN"]
            )
        self.texts |= texts
        return True

    def step(self) -> Step:
        writer, view, body = self.writer, self.view, self.view.kernel.body
        parts = self.parts = Distribution(
            writer,
            body,
            self.body,
            is_spine=_is_barrier,
            is_uniform=lambda used: not any(each.query in ir.OWN_IDS for each in used.ids),
        )
        lengths = "".join(f"[{self._most_members(d)}]" for d in reversed(self.axes) if parts.expanded)
        local = [
            each
            for each in body.statements
            if isinstance(each, Declare) and self._is_local(each) and each.variable not in self.folds
        ]
        outermost = [each for each in local if each.variable in view.escaped and not writer.site.is_sycl]
        lines = flat(
            (self._private(each) for each in local if each not in outermost),
            self.copies,
            *(start for start, _, _ in self.folds.values()),
            parts.lines(lengths, self._run, self.texts, dropped=self.tree),
        )
        for group, count in zip(self.groups, self.counts, strict=True):
            lines = writer.loop(group, count, lines)
        item = parallel_for(writer.site).item_name if writer.site.is_sycl else None
        if item and any(re.search(rf"\b{item}\b", line.partition("//")[0]) for line in lines):
            raise Refuse(f"`{item}` is used in a way that could not be followed")
        for each in filter(self._is_local, body.statements) if writer.site.is_sycl else ():
            self._remove_accessor(each.variable)
        become_task(writer)
        writer.replace_body(body, writer.declarations(outermost), lines)
        action = "with a plain loop for the reduction tree" if self.tree else "split at its barriers"
        return writer.step(f"Make it a single task, {action}", None if writer.site.is_sycl else AS_A_TASK)

    def _remove_accessor(self, variable: Variable) -> None:
        """SYCL allows no local accessor in a single task."""
        site = self.writer.site
        declaration = declaration_at(site, variable.span).node
        if site.syntax(self.view.kernel.body.span)[0].start <= declaration.start:
            return
        if len(declaration.every("declarator")) != 1:
            raise Refuse(f"`{variable.name}` is declared together with other accessors")
        place = site.place(declaration.span)
        self.writer.patch.remove(place.path, place.start, place.end)

    def _private(self, declaration: Declare) -> str:
        """Declared for each group, its copies let one group start while the last one ends."""
        variable, site = declaration.variable, self.writer.site
        if not site.is_sycl:
            return re.sub(r"\b(?:__)?local\s+", "", self.writer.declaration(declaration)[0])
        element, lengths = variable.type, []
        while isinstance(element, Array):
            lengths.append(element.length)
            element = element.element
        uses = (
            each
            for statement in self.body
            for each in walk(statement)
            if isinstance(each, ir.AddressOf) and holder(each.place) is variable
        )
        kind = element.name if isinstance(element, Struct) else plain_name(site, element)
        if not kind or any(not isinstance(each.place, ir.Index) for each in uses):
            raise Refuse(f"`{variable.name}` is not used as a plain array")
        extents = accessor_lengths(site, declaration_at(site, variable.span).node, len(lengths))
        spelt = (f"[{self._most(*each)}]" for each in zip(extents, lengths, strict=True))
        return f"{kind} {variable.name}{''.join(spelt)};"

    def _most(self, extent: Extent, likely: int | None) -> str:
        """A constant for one length of a local accessor."""
        if extent.is_known:
            return extent.text
        sides = [each.text for each in parallel_for(self.view.site).local_size]
        if extent.text in sides:
            return self._most_members(sides.index(extent.text))
        if not any(each.name == extent.text for each in self.view.arguments):
            raise Refuse(f"the length `{extent.text}` of a local accessor is not known to the kernel")
        return self.writer.limit_of(
            extent.text, int(dict(self.view.bindings.values).get(extent.text, likely or 0))
        )

    def _run(self, run: Run) -> Lines:
        writer, own = self.writer, "".join(f"[{each}]" for each in reversed(self.members))
        match run.statements:
            case [If(condition=condition, then=then, otherwise=None)] if self._is_first_only(condition):
                earlier, lines = self.parts.own_copy(Run(list(statements_of(then)), False), own, self.texts)
                is_named = any(re.search(rf"\b{self.members[0]}\b", line) for line in (*earlier, *lines))
                first = [f"const int {self.members[0]} = 0;"] * is_named
                return (
                    writer.scope(first, earlier, lines)
                    if first or earlier or any(isinstance(each, Declare) for each in statements_of(then))
                    else lines
                )
        feeds = (
            self.tree is not None
            and run.is_outermost
            and self.body.index(run.statements[0]) < self.body.index(self.tree)
        )
        folds = list(self.folds.values()) if feeds else []
        earlier, lines = self.parts.own_copy(run, own, self.texts)
        lines = flat(earlier, *(each for _, each, _ in folds), lines, *(each for _, _, each in folds))
        for member, size in zip(self.members, self.size_texts, strict=True):
            lines = writer.loop(member, size, lines)
        return lines

    def _is_first_only(self, condition: ir.Expression) -> bool:
        if not (isinstance(condition, ir.Binary) and condition.operator == "eq" and len(self.axes) == 1):
            return False
        sides = {
            case.value
            for each in (condition.left, condition.right)
            for case in self.view.subscripts.values.get(each, ())
        }
        return sides == {Polynomial.of(0), id_of(self.view, "local_id", 0)}
