"""Store an element once, where several branches each store it.

The branches set a variable, and one store follows them. One unit is built in place of several, and its lanes
can fill a word. Nothing is assumed.
"""

from collections.abc import Sequence

from loopsight.fixes.editing.quoting import Lines, Replacements, statements_of
from loopsight.fixes.restructuring.kernel_view import KernelView
from loopsight.fixes.restructuring.step import Step
from loopsight.fixes.restructuring.writer import Writer, flat
from loopsight.ir import expressions as ir
from loopsight.ir.expressions import Expression
from loopsight.ir.queries import jumps
from loopsight.ir.statements import Continue, Evaluate, If, Loop, Statement


def propose(view: KernelView, loop: Loop) -> Step | None:
    references, body = view.references(loop.body), statements_of(loop.body)
    for store in (each for each in references if each.writes and view.is_buffer(each.array)):
        alike = [each for each in references if view.may_overlap(store.array, each.array)]
        keys = {
            (each.array, each.subscript, each.place.type, each.loops, each.reads or each.in_helper)
            for each in alike
        }
        used = (
            view.slice([store.place.pointer], loop.body) if isinstance(store.place, ir.Dereference) else None
        )
        is_one = (
            keys == {(store.array, store.subscript, store.place.type, store.loops, False)}
            and store.loops[-1] is loop
        )
        if len(alike) < 2 or not is_one or store.subscript is None or used is None or store.array is None:
            continue
        exits = [each for each in body if _skips_rest(each)]
        is_visible = all(
            each in body[: body.index(exits[0]) if exits else None] for each in used.declarations
        )
        if (
            len(list(jumps(loop))) == len(exits)
            and is_visible
            and always_stores(body, {each.place for each in alike})
        ):
            view.require_plain(loop)
            writer = Writer(view)
            name = writer.name(f"{store.array.name}_value")
            texts = {each.place.span: name for each in alike}
            lines = flat(
                f"{writer.element_of(store)} {name};",
                _with_else(writer, body, texts),
                f"{view.quote.text(store.place)} = {name};",
            )
            writer.replace(
                loop,
                view.quote.comments(loop),
                view.quote.directives(loop),
                writer.block(view.quote.header(loop), lines),
            )
            return writer.step(f"Store `{store.array.name}` once, after the branches")
    return None


def always_stores(statements: Sequence[Statement], places: set[Expression]) -> bool:
    """Whether every way through the statements assigns to one of the places."""
    for each in statements:
        if (
            isinstance(each, Evaluate)
            and isinstance(each.expression, ir.Assign)
            and each.expression.target in places
        ):
            return True
        if isinstance(each, If):
            then, otherwise = (
                always_stores(statements_of(arm), places) for arm in (each.then, each.otherwise)
            )
            if then and otherwise:
                return True
            if _skips_rest(each) and not then:
                return False
    return False


def _skips_rest(statement: Statement) -> bool:
    last = next(reversed(statements_of(statement.then)), None) if isinstance(statement, If) else None
    return isinstance(last, Continue) and getattr(statement, "otherwise", None) is None


def _with_else(writer: Writer, statements: Sequence[Statement], texts: Replacements) -> Lines:
    """With each `if (...) { ...; continue; }` turned into an `if` whose `else` holds the rest."""
    early = next((each for each in statements if _skips_rest(each)), None)
    if not isinstance(early, If):
        return writer.quote.lines(statements, texts)
    at, quote = statements.index(early), writer.quote
    then = writer.block(
        f"if ({quote.text(early.condition, texts)})",
        quote.lines(statements_of(early.then)[:-1], texts),
        braced=True,
    )
    otherwise = writer.block("else", _with_else(writer, statements[at + 1 :], texts), braced=True)
    return flat(quote.lines(statements[:at], texts), quote.comments(early), writer.joined(then, otherwise))
