"""What the text of host code says about its paths: which issue commands, and which only handle a failure."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from loopsight.ir import expressions as e
from loopsight.ir import statements as s
from loopsight.ir.design import ENDS_THE_PROGRAM, MAY_CHANGE, RUNTIME, UNREAD, HostCode, Launch
from loopsight.ir.queries import unconverted
from loopsight.ir.types import BOOL, Pointer
from loopsight.ir.walk import Node, children, walk

if TYPE_CHECKING:
    from loopsight.host.run.runner import Runner

_COMPLAINT = re.compile(
    r"""\b(?:perror|stderr|cerr)\b
    | "[^"\n]*?(?:error|fail|unable|cannot|can't|could\s*n|invalid|mismatch|not\ found|wrong|incorrect)
    """,
    re.VERBOSE | re.IGNORECASE,
)
_WORK = {RUNTIME + name for name in ("submit", "access", "wait", "argument", "unmap")}
_GROWS = ("push_back", "emplace_back")


class ProgramEnds(Exception):
    """On the path at hand."""


class Paths:
    def __init__(self, code: HostCode) -> None:
        self._code = code
        self._calls: dict[Node, frozenset[str]] = {}

    def runtime_calls(self, node: Node) -> frozenset[str]:
        if (found := self._calls.get(node)) is None:
            inner = [*children(node), *([node.function.body] if isinstance(node, e.Call) else [])]
            found = frozenset[str]().union(*map(self.runtime_calls, inner))
            if isinstance(node, e.Opaque) and node.what.startswith((RUNTIME, *_GROWS)):
                found |= {node.what}
            elif isinstance(node, Launch) or (isinstance(node, e.Opaque) and self.hides_commands(node)):
                found |= _WORK
            self._calls[node] = found
        return found

    def commands(self, node: Node) -> bool:
        return not _WORK.isdisjoint(self.runtime_calls(node))

    def only_grows_vectors(self, loop: s.Loop) -> bool:
        """Whether it is a simple one that does, so that their lengths are worth following."""
        inner = (each for each in walk(loop.body, into_calls=True) if isinstance(each, s.Loop))
        return not self.runtime_calls(loop).isdisjoint(_GROWS) and not any(inner)

    def words(self, call: e.Opaque) -> frozenset[str]:
        """The names that it may use, in the functions that it may call too."""
        own = (
            re.findall(r"\w+", self._code.sources.expanded(call.span)) if call.what == UNREAD else [call.what]
        )
        found, pending = set(own), list(own)
        while pending:
            pending += (new := self._code.functions.get(pending.pop(), frozenset()) - found)
            found |= new
        return frozenset(found)

    def hides_commands(self, call: e.Opaque) -> bool:
        is_users = call.what == UNREAD or call.what in self._code.functions
        return is_users and not self._code.command_words.isdisjoint(self.words(call))

    def usual_arm(self, branch: s.If, runner: Runner) -> tuple[s.Statement | None] | None:
        """The one arm that does not handle a failure, if there is only one."""
        arms = [arm for arm in (branch.then, branch.otherwise) if not (arm and self._fails(arm, runner))]
        return (arms[0],) if len(arms) == 1 else None

    def _fails(self, arm: s.Statement, runner: Runner) -> bool:
        if any(each.endswith(("submit", "kernel", "queue")) for each in self.runtime_calls(arm)):
            return False
        last = arm
        while isinstance(last, s.Block) and last.statements:
            last = last.statements[-1]
        if isinstance(last, s.Evaluate) and isinstance(call := last.expression, e.Opaque):
            if call.what in ENDS_THE_PROGRAM and not _is_zero(*call.operands[:1]):
                return True
            if call.what == MAY_CHANGE:
                return False
        if isinstance(last, s.Return) and self._reports_failure(last, runner):
            return True
        is_straight = not any(isinstance(each, s.Loop | s.If | s.Switch) for each in walk(arm))
        jumps = isinstance(last, s.Return | s.Break)
        return (is_straight or jumps) and bool(_COMPLAINT.search(self._code.sources.expanded(arm.span)))

    def _reports_failure(self, leaving: s.Return, runner: Runner) -> bool:
        """Only where the function deals with the runtime: elsewhere -1 or `false` may be a result."""
        value = leaving.value and unconverted(leaving.value)
        if runner.function is self._code.entry:
            return not (runner.runtime.has_launched and _is_zero(value))
        if not (value and leaving.value and self.runtime_calls(runner.function.body).difference(_GROWS)):
            return False
        is_negative = isinstance(value, e.Unary) and isinstance(unconverted(value.operand), e.Constant)
        is_nothing = _is_zero(value) and (value.type == BOOL or isinstance(leaving.value.type, Pointer))
        return is_negative or is_nothing or "EXIT_FAILURE" in self._code.sources.expanded(leaving.span)


def _is_zero(value: e.Expression | None = None) -> bool:
    return isinstance(bare := value and unconverted(value), e.Constant) and not bare.value
