"""Whether a variable's value is still needed: on entering a loop, or after it."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import pairwise

from loopsight.ir import expressions as e
from loopsight.ir import statements as s
from loopsight.ir.declarations import Variable
from loopsight.ir.walk import Node, children, walk


def declared_in(root: Node) -> set[Variable]:
    """With the parameters and locals of what it calls."""
    found = set()
    for node in walk(root, into_calls=True):
        if isinstance(node, s.Declare):
            found.add(node.variable)
        elif isinstance(node, e.Call):
            found.update(node.function.parameters)
    return found


def is_read_first(variable: Variable, statement: s.Statement) -> bool:
    return bool(_first_use(variable, statement))


def is_needed_after(variable: Variable, loop: s.Loop, function: s.Function) -> bool:
    if variable not in function.parameters and variable not in declared_in(function.body):
        return True
    inside = set(walk(loop))
    for node in walk(function.body):
        if isinstance(node, e.AddressOf) and node not in inside and _mentions(variable, node):
            return True
    path = _path_to(loop, function.body)
    may_jump = False
    for child, parent in pairwise(path):
        if isinstance(parent, s.Block):
            rest = parent.statements[parent.statements.index(child) + 1 :]
            use = _in_sequence(variable, rest)
            # A write counts for nothing if a jump out of an inner block may pass it by.
            use = None if may_jump and not use else use
            may_jump |= any(leaves_early(each, (s.Break, s.Continue)) for each in rest)
        elif isinstance(parent, s.Loop):
            use = (
                any(_first_use(variable, part) for part in (parent.step, parent.condition, parent.body))
                or None
            )
        else:
            use = (isinstance(parent, s.Switch) and _mentions(variable, parent)) or None
        if use is not None:
            return use
    return False


def _path_to(target: s.Statement, root: s.Statement) -> list[s.Statement]:
    """From `target` up to `root`; empty if it is not there."""
    if root is target:
        return [root]
    for child in children(root):
        if isinstance(child, s.Statement) and (path := _path_to(target, child)):
            return [*path, root]
    return []


def _mentions(variable: Variable, root: Node) -> bool:
    return any(isinstance(node, e.Name) and node.variable is variable for node in walk(root, into_calls=True))


def _first_use(variable: Variable, node: Node | None) -> bool | None:
    """True if it may read the variable before writing it, False if it is sure to write first."""
    match node:
        case None:
            return None
        case e.Assign(target=e.Name() as target) if target.variable is variable:
            return any(isinstance(n, e.Current) for n in walk(node.value)) or _mentions(variable, node.value)
        case s.Declare() if node.variable is variable:
            return False
        case s.Block() | s.Evaluate() | e.Comma() | e.Assign() | e.Convert():
            return _in_sequence(variable, children(node))
        case s.If():
            arms = {_first_use(variable, node.then), _first_use(variable, node.otherwise)}
            return _mentions(variable, node.condition) or True in arms or (None if None in arms else False)
        case s.Loop():
            entry = _in_sequence(variable, [*node.start, node.condition if node.tests_first else None])
            if entry is None:
                return _in_sequence(variable, (node.body, node.step, node.condition)) or None
            return entry
    return _mentions(variable, node) or None


def _in_sequence(variable: Variable, nodes: Iterable[Node | None]) -> bool | None:
    may_jump = False
    for node in filter(None, nodes):
        if (use := _first_use(variable, node)) is not None:
            return use or (None if may_jump else False)
        may_jump |= leaves_early(node, (s.Break, s.Continue))
    return None


def leaves_early(node: Node, jumps: tuple[type[s.Statement], ...]) -> bool:
    """Whether it holds one of these jumps, aimed outside itself."""
    if isinstance(node, jumps):
        return True
    caught = {s.Loop: (s.Break, s.Continue), s.Switch: (s.Break,)}.get(type(node), ())
    remaining = tuple(jump for jump in jumps if jump not in caught)
    return any(leaves_early(child, remaining) for child in children(node) if isinstance(child, s.Statement))
