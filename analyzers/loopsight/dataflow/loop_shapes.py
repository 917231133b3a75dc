"""What a loop's text shows before it is built: what it assigns, and whether it counts."""

from __future__ import annotations

from dataclasses import dataclass

from loopsight.ir import expressions as e
from loopsight.ir import statements as s
from loopsight.ir.counted_loops import CountedLoop, counted_loop
from loopsight.ir.declarations import Variable
from loopsight.ir.queries import exposed, holder
from loopsight.ir.walk import Node, children, walk

_PURE = (e.Constant, e.Name, e.Unary, e.Binary, e.Convert, e.Conditional, e.Member, e.Builtin, e.WorkItem)
_COPYING = (
    *(s.Block, s.Declare, s.Evaluate, s.Loop),
    *(e.Constant, e.Name, e.Binary, e.Convert, e.Index, e.Member, e.Swizzle, e.Assign, e.Current),
    *(e.AddressOf, e.Offset, e.Dereference),
)


@dataclass(frozen=True, slots=True)
class LoopShape:
    assigned: tuple[Variable, ...]
    count: CountedLoop | None
    """Only if its bound and step can be computed without reading memory."""
    size: int
    """IR nodes in its body."""
    only_copies: bool
    """No branch, call or jump: it could be the shift of a shift register."""
    innermost: bool


class LoopShapes:
    def __init__(self) -> None:
        self._known: dict[s.Loop, LoopShape] = {}
        self._functions: dict[s.Function, tuple[int, set[Variable]]] = {}

    def inlined_size(self, function: s.Function) -> int:
        return self._of_function(function)[0]

    def _of_function(self, function: s.Function) -> tuple[int, set[Variable]]:
        if function not in self._functions:
            self._functions[function] = self._inlined(function.body)
        return self._functions[function]

    def _inlined(self, root: Node) -> tuple[int, set[Variable]]:
        """Its size and what `assigned` gives, with no function looked at twice."""
        size, changed = 0, set()
        for node in walk(root):
            size += 1
            if isinstance(node, e.Call):
                more, others = self._of_function(node.function)
                size += more
                changed |= others
            elif variable := exposed(node):
                changed.add(variable)
        return size, changed

    def of(self, loop: s.Loop) -> LoopShape:
        if loop not in self._known:
            self._known[loop] = self._measure(loop)
        return self._known[loop]

    def _measure(self, loop: s.Loop) -> LoopShape:
        assigned: dict[Variable, None] = {}
        size, only_copies, innermost = 0, True, True
        pending: list[Node] = [loop.body]
        while pending:
            node = pending.pop()
            size += 1
            only_copies = only_copies and isinstance(node, _COPYING)
            if isinstance(node, s.Loop):
                inner = self.of(node)
                assigned |= dict.fromkeys(inner.assigned)
                size += inner.size
                only_copies, innermost = only_copies and inner.only_copies, False
                pending += node.start
                continue
            if isinstance(node, e.Assign) and (variable := holder(node.target)):
                assigned[variable] = None
            pending += children(node)
        count = counted_loop(loop, lambda node: self._inlined(node)[1]) or None
        if count and not all(isinstance(n, _PURE) for end in (count.bound, count.step) for n in walk(end)):
            count = None
        for part in filter(None, (loop.condition, loop.step)):
            roots = (holder(node.target) for node in walk(part) if isinstance(node, e.Assign))
            assigned |= dict.fromkeys(filter(None, roots))
        return LoopShape(tuple(assigned), count, size, only_copies, innermost)
