"""Declare counters and temporaries where they are used.

A variable that is declared at the top of the kernel, but set before each use, is private to an iteration.
Declaring it there lets the other steps give each lane a copy. Nothing is assumed.
"""

from collections.abc import Iterator
from itertools import groupby

from loopsight.fixes.restructuring.kernel_view import KernelView
from loopsight.fixes.restructuring.step import Step
from loopsight.fixes.restructuring.writer import Writer
from loopsight.ir import expressions as ir
from loopsight.ir.declarations import Variable
from loopsight.ir.queries import holder, is_pure, mentions
from loopsight.ir.statements import Block, Declare, Evaluate, If, Loop, Statement
from loopsight.ir.types import Scalar, Vector
from loopsight.ir.walk import Node, children, walk


def propose(view: KernelView) -> Step | None:
    writer, moved = Writer(view), set()
    escaped = {holder(node.place) for node in view.own if isinstance(node, ir.AddressOf)}
    for declaration in (node for node in view.own if isinstance(node, Declare)):
        variable, scope = declaration.variable, view.site.code.parents[declaration]
        is_plain = isinstance(variable.type, Scalar | Vector) and variable.space == "private"
        if not is_plain or variable in escaped or variable.directives or not isinstance(scope, Block):
            continue
        homes = list(_homes(variable, scope.statements[scope.statements.index(declaration) + 1 :]))
        places = [view.site.sources.editable(home.span) if home else None for home in homes]
        is_needless = declaration.initial is None or is_pure(declaration.initial)
        if (
            homes
            and is_needless
            and all(places)
            and any(_is_deeper(view, each, declaration) for each in homes if each)
        ):
            moved.add(declaration)
            for home, place in zip(homes, places, strict=True):
                assert place is not None
                text = f"{writer.type_of(variable)} "
                if isinstance(home, Evaluate):
                    writer.patch.splice(place.path, place.start, place.start, text)
                elif home:
                    writer.patch.before(home, [f"{text}{variable.name};"])
    for _, group in groupby(view.site.code.declarations.values(), lambda each: each.span):
        together = list(group)
        if moved.issuperset(together):
            place = view.site.place(together[0].span)
            writer.patch.remove(place.path, place.start, place.end)
        elif moved.intersection(together):
            kept = writer.declarations(each for each in together if each not in moved)
            writer.patch.replace(together[0].span, " ".join(kept))
    return writer.step("Declare counters and temporaries in their loops") if moved else None


def _is_deeper(view: KernelView, home: Statement, declaration: Declare) -> bool:
    """Whether it lies in a further loop, or can give the variable its value as it declares it."""
    loops = view.site.code.loops_around
    return isinstance(home, Evaluate) or len(loops(home)) > len(loops(declaration))


def _homes(variable: Variable, statements: tuple[Statement, ...]) -> Iterator[Statement | None]:
    """The statements that can declare it, in these or below them. None for a use that has none."""
    users = [each for each in statements if mentions(variable, each)]
    inner = [home for each in users for home in _homes_within(variable, each)]
    if all(inner) or not _sets(users[0], variable):
        yield from inner
    else:
        yield users[0]


def _homes_within(variable: Variable, statement: Node) -> Iterator[Statement | None]:
    if isinstance(statement, Block):
        yield from _homes(variable, statement.statements)
    elif isinstance(statement, Loop) and len(statement.start) == 1 and _sets(statement.start[0], variable):
        yield statement.start[0]
    elif isinstance(statement, Loop | If):
        for part in (each for each in children(statement) if mentions(variable, each)):
            is_body = isinstance(part, Statement) and part not in getattr(statement, "start", ())
            yield from _homes_within(variable, part) if is_body else [None]
    else:
        yield None


def _sets(statement: Statement | None, variable: Variable) -> bool:
    """Whether it gives the variable a value on every path, and does not read the old one."""
    match statement:
        case Evaluate(expression=ir.Assign(target=ir.Name() as name, value=value)):
            is_update = any(isinstance(node, ir.Current) for node in walk(value))
            return name.variable is variable and not is_update and not mentions(variable, value)
        case Block(statements=statements):
            return _sets(next((each for each in statements if mentions(variable, each)), None), variable)
        case If(condition=condition, then=then, otherwise=otherwise):
            return not mentions(variable, condition) and _sets(then, variable) and _sets(otherwise, variable)
    return False
