"""Turn work-items into the iterations of a loop nest, and the kernel into a single task.

An OpenCL kernel keeps its arguments. The loops end where the kernel's own test of its ids does, which assumes
that the launch covered that range. With no such test, the argument that equals the stated global size is the
bound, and that is named as an assumption.
"""

from __future__ import annotations

from dataclasses import dataclass

from loopsight.analyses.polynomial import Polynomial
from loopsight.fixes.draft import Refuse
from loopsight.fixes.editing import directives
from loopsight.fixes.editing.quoting import statements_of
from loopsight.fixes.restructuring.kernel_view import KernelView, conjuncts
from loopsight.fixes.restructuring.launch_sizes import id_of, unguarded_size
from loopsight.fixes.restructuring.step import Step
from loopsight.fixes.restructuring.writer import Writer, flat, plus, tight
from loopsight.fixes.rewrites.kernels.single_task import FOR_WORK_ITEMS
from loopsight.ir import expressions as ir
from loopsight.ir.arithmetic import MIRRORED, NEGATED
from loopsight.ir.expressions import Expression
from loopsight.ir.queries import is_integer, is_pure
from loopsight.ir.statements import Declare, If, Return, Statement
from loopsight.ir.walk import walk
from loopsight.source.figures import listing
from loopsight.source.positions import Span

AS_A_TASK = "launch it as a task, with one work-item"


@dataclass(slots=True)
class _Axis:
    id: Polynomial
    first: str | None = None
    end: str | None = None


def propose(view: KernelView) -> Step | None:
    if view.kernel.kind != "ndrange" or view.site.is_sycl:
        return None
    require_own_queries(view)
    queries = _queries(view)
    if queries is None or any(each.space == "local" for each in view.site.code.declarations):
        return None
    view.require_plain(view.kernel.body, but=ir.Atomic)
    return _Loops(Writer(view), queries).step()


def require_own_queries(view: KernelView) -> None:
    for node in view.site.code.nodes:
        if isinstance(node, ir.WorkItem) and (view.site.in_helper(node) or node.query == "compute_id"):
            raise Refuse(f"line {view.line(node)} asks for an id outside the kernel's own body")
    if changed := [each for each in view.arguments if each in view.changed]:
        raise Refuse(f"each work-item changes its own `{changed[0].name}`")


def become_task(writer: Writer) -> None:
    kernel = writer.view.kernel
    directives.remove(writer.patch, *(each for each in kernel.directives if each.name in FOR_WORK_ITEMS))
    if not writer.site.is_sycl:
        directives.add_to_kernel(writer.patch, [directives.spelt(writer.site, "max_global_work_dim", 0)])


def _queries(view: KernelView) -> dict[Expression, tuple[str, int]] | None:
    """Global sizes and ids, also those put together from a group's. None if groups matter."""
    found: dict[Expression, tuple[str, int]] = {}
    composed = {}
    for dimension in range(3):
        group, size, local = (
            id_of(view, query, dimension) for query in ("group_id", "local_size", "local_id")
        )
        if group and size and local:
            composed[group * size + local] = dimension
    covered: set[object] = set()
    for node in (each for each in view.own if isinstance(each, Expression) and each not in covered):
        values = [case.value for case in view.subscripts.values.get(node, ())]
        if isinstance(node, ir.Binary) and len(values) == 1 and values[0] in composed and is_pure(node):
            found[node] = "global_id", composed[values[0]]
            covered |= set(walk(node))
        elif isinstance(node, ir.WorkItem):
            if node.query not in ("global_id", "global_size"):
                return None
            found[node] = node.query, node.dimension
    return found


class _Loops:
    def __init__(self, writer: Writer, queries: dict[Expression, tuple[str, int]]) -> None:
        self.writer, self.view, self.queries = writer, writer.view, queries
        values = self.view.subscripts.values
        self.axes = {
            d: _Axis(values[node][0].value) for node, (query, d) in queries.items() if query == "global_id"
        }
        if sorted(self.axes) != list(range(len(self.axes))) or not self.axes:
            raise Refuse("the kernel does not use the id of every dimension")
        self.texts: dict[Span, str] = {}
        self.prefix: list[Declare] = []
        self.rest = self._take_guards(list(self.view.kernel.body.statements))

    def _take_guards(self, statements: list[Statement]) -> list[Statement]:
        """What is left once the tests that bound the ids are gone."""
        while statements:
            first = statements[0]
            if isinstance(first, Declare) and (
                first.initial is None or self.view.slice([first.initial], self.view.kernel.body)
            ):
                self.prefix.append(first)
                statements = statements[1:]
                continue
            returns = isinstance(first, If) and [type(each) for each in statements_of(first.then)] == [Return]
            if not isinstance(first, If) or first.otherwise or not (returns or len(statements) == 1):
                break
            tests = list(conjuncts(first.condition, not returns))
            kept = (
                [each for each in tests if not self._bounds_an_id(*each)]
                if is_pure(first.condition)
                else tests
            )
            if kept and len(kept) < len(tests):
                parts = (self.writer.test(test, answer != returns) for test, answer in kept)
                self.texts[first.condition.span] = (" || " if returns else " && ").join(parts)
            if kept and any(node in self.queries for test, _ in kept for node in walk(test)):
                self.texts.pop(first.condition.span, None)
            if kept:
                break
            statements = statements[1:] if returns else list(statements_of(first.then))
        return statements

    def _bounds_an_id(self, test: Expression, answer: bool) -> bool:
        if not (
            isinstance(test, ir.Binary)
            and test.operator in ("lt", "le", "gt", "ge")
            and is_integer(test.left.type)
        ):
            return False
        operator, view = test.operator if answer else NEGATED[test.operator], self.view
        for comparison, own, other in (
            (operator, test.left, test.right),
            (MIRRORED[operator], test.right, test.left),
        ):
            used, cases = view.slice([other], view.kernel.body), view.subscripts.values.get(own, ())
            for axis in (
                self.axes.values() if used and not used.ids and not used.loads and len(cases) == 1 else ()
            ):
                lead = cases[0].value - axis.id
                if (view.subscripts.number(lead) or 0) < 0 or view.subscripts.number(lead) is None:
                    continue
                shift, limit = lead * -1 + (comparison in ("le", "gt")), view.subscripts.values[other]
                if comparison in ("lt", "le") and axis.end is None:
                    text = view.quote.text(other)
                    is_sum = getattr(other, "operator", None) in ("add", "sub", "mul")
                    axis.end = plus(
                        text if is_sum else view.site.operand(other.span), self.writer.spell(shift)
                    )
                    return True
                is_fixed = len(limit) == 1 and (view.subscripts.number(limit[0].value + shift) or -1) > 0
                if comparison in ("gt", "ge") and axis.first is None and is_fixed:
                    axis.first = self.writer.spell(limit[0].value + shift)
                    return True
        return False

    def step(self) -> Step:
        writer, view, body = self.writer, self.view, self.view.kernel.body
        self._find_sizes()
        headers, counters = {}, dict[int, Declare]()
        for dimension, axis in self.axes.items():
            own = next((each for each in self.prefix if self._is_counter(each, axis)), None)
            name = (
                own.variable.name
                if own
                else writer.name("global_id" if len(self.axes) == 1 else f"global_{'xyz'[dimension]}")
            )
            kind = writer.type_of(own.variable) if own else "size_t"
            headers[dimension] = f"for ({kind} {name} = {axis.first or 0}; {name} < {axis.end}; {name}++)"
            counters |= {dimension: own} if own else {}
            wanted = {
                "global_id": name if kind == "size_t" else f"(size_t){name}",
                "global_size": tight(axis.end or ""),
            }
            self.texts |= {
                node.span: wanted[query] for node, (query, d) in self.queries.items() if d == dimension
            }
        for node in (each for statement in self.rest for each in walk(statement) if isinstance(each, Return)):
            if view.site.code.loops_around(node) or node.value:
                raise Refuse(f"line {view.line(node)} returns from within a loop")
            self.texts[node.span] = "continue;"
        fixed = [each for each in self.prefix if self._is_fixed(each)]
        inside = [each for each in self.prefix if each not in fixed and each not in counters.values()]
        lines = flat(self._declare(inside), writer.statements(self.rest, self.texts, {}))
        for dimension in sorted(self.axes, key=lambda each: (-self._contiguous(each), each)):
            lines = writer.block(headers[dimension], lines)
        become_task(writer)
        writer.replace_body(body, self._declare(fixed), lines)
        return writer.step("Make it a single task, with a loop for each dimension", AS_A_TASK)

    def _declare(self, declarations: list[Declare]) -> list[str]:
        return [
            line
            for each in declarations
            for line in (*self.writer.quote.comments(each), *self.writer.declaration(each, self.texts))
        ]

    def _find_sizes(self) -> None:
        asked = {d for query, d in self.queries.values() if query == "global_size"}
        covered, exact, taken = [], [], list[Polynomial]()
        for dimension, axis in sorted(self.axes.items()):
            if axis.end is None:
                taken.append(unguarded_size(self.view, dimension, taken))
                axis.end = self.writer.spell(taken[-1])
                exact.append(f"`{axis.end}`")
            elif dimension in asked:
                raise Refuse(
                    "the kernel asks for its global size, which may be more than the bound that it tests"
                )
            else:
                covered.append(f"`{axis.end}`")
        if asked - self.axes.keys():
            raise Refuse("the kernel asks for the size of a dimension whose id it does not use")
        claims = [f"covered {listing(covered)}"] * bool(covered) + [
            f"had the global size {listing(exact)}"
        ] * bool(exact)
        self.writer.assumptions.append(
            f"the launch {' and '.join(claims)}, with no offset and no further dimension"
        )

    def _is_counter(self, declaration: Declare, axis: _Axis) -> bool:
        variable, initial = declaration.variable, declaration.initial
        values = [case.value for case in self.view.subscripts.values.get(initial, ())] if initial else []
        return values == [axis.id] and variable not in self.view.changed and variable.type.size >= 4

    def _is_fixed(self, declaration: Declare) -> bool:
        view = self.view
        used = view.slice([declaration.initial], view.kernel.body) if declaration.initial else None
        is_alike = (
            used is not None and not used.loads and all(each.query == "global_size" for each in used.ids)
        )
        return is_alike and declaration.variable not in view.changed

    def _contiguous(self, dimension: int) -> int:
        """How many loads and stores move by one element with this id."""
        symbols = self.axes[dimension].id.symbols
        symbol = next(each for each in symbols if self.axes[dimension].id.split(each)[0].constant == 1)
        references = (each for each in self.view.subscripts.references if self.view.is_buffer(each.array))
        return sum(
            any(case.value.split(symbol)[0].constant == 1 for case in each.cases) for each in references
        )
