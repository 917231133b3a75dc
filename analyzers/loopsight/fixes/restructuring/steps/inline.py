"""Write out helpers that read a buffer.

A call such as `pixel_at(image, x + 1, y)` becomes the expression that it stands for, so that the load can be
replaced by a neighbour on chip. Nothing is assumed.
"""

from collections.abc import Sequence

from loopsight.fixes.draft import Refuse
from loopsight.fixes.editing.quoting import statements_of
from loopsight.fixes.editing.type_names import plain_name
from loopsight.fixes.restructuring.kernel_view import ORDERED, KernelView, is_function
from loopsight.fixes.restructuring.step import Step
from loopsight.fixes.restructuring.writer import Writer, tight
from loopsight.ir import expressions as ir
from loopsight.ir.declarations import Variable
from loopsight.ir.expressions import Expression
from loopsight.ir.queries import bare, declared
from loopsight.ir.statements import Block, Declare, Evaluate, If, Return, Statement
from loopsight.ir.types import Pointer
from loopsight.ir.walk import walk
from loopsight.source.figures import listing
from loopsight.source.positions import Span

_LONGEST = 400
"""Characters, beyond which the call reads better than its expansion."""
Meanings = dict[Variable, str]


def propose(view: KernelView) -> Step | None:
    writer, texts, names = Writer(view), dict[Span, str](), dict[str, None]()
    for call in (
        node for node in view.own if isinstance(node, ir.Call) and view.site.code.loops_around(node)
    ):
        if any(each.in_helper and view.is_buffer(each.array) for each in view.references(call)):
            try:
                texts[call.span] = _Inliner(view).call(call, {})
            except Refuse:
                continue
            names[f"`{call.function.name}`"] = None
    if not texts:
        return None
    for statement in view.kernel.body.statements:
        if any(node.span in texts for node in walk(statement)):
            writer.replace(statement, view.quote.lines([statement], texts))
    return writer.step(f"Write out {listing(list(names))} in the loop")


class _Inliner:
    def __init__(self, view: KernelView) -> None:
        self.view, self.locals = view, {each.name for each in (*declared(view.kernel.body), *view.arguments)}

    def call(self, call: ir.Call, meanings: Meanings) -> str:
        arguments = [self._value(each, meanings) for each in call.arguments]
        inside = dict(zip(call.function.parameters, arguments, strict=True))
        text = self._result(call.function.body.statements, inside)
        if len(text) > _LONGEST:
            raise Refuse("the helper is too long")
        return tight(text)

    def _result(self, statements: Sequence[Statement], meanings: Meanings) -> str:
        for at, statement in enumerate(statements):
            if not any(isinstance(node, Return) for node in walk(statement)):
                self._run(statement, meanings)
            elif isinstance(statement, Return) and statement.value:
                return self._value(statement.value, meanings)
            elif isinstance(statement, If):
                arms = (statement.then, statement.otherwise)
                then, otherwise = (
                    self._result([*statements_of(arm), *statements[at + 1 :]], dict(meanings)) for arm in arms
                )
                return f"{self._condition(statement.condition, meanings)} ? {then} : {otherwise}"
            else:
                break
        raise Refuse("the helper is more than an expression")

    def _run(self, statement: Statement | None, meanings: Meanings) -> None:
        match statement:
            case Block(statements=statements):
                for each in statements:
                    self._run(each, meanings)
            case Declare(variable=variable, initial=initial):
                meanings[variable] = self._value(initial, meanings) if initial else "0"
            case Evaluate(expression=ir.Assign(target=ir.Name(variable=variable), value=value)) if (
                variable in meanings
            ):
                meanings[variable] = self._value(value, meanings)
            case If(condition=condition, then=then, otherwise=otherwise):
                test, yes, no = self._condition(condition, meanings), dict(meanings), dict(meanings)
                self._run(then, yes)
                self._run(otherwise, no)
                meanings |= {
                    each: f"{test} ? {yes[each]} : {no[each]}" for each in meanings if yes[each] != no[each]
                }
            case Statement():
                raise Refuse("the helper is more than an expression")

    def _condition(self, condition: Expression, meanings: Meanings) -> str:
        text = self._value(bare(condition), meanings)
        return tight(text) if "?" in text else text

    def _value(self, value: Expression, meanings: Meanings) -> str:
        """With the conversion that passing, returning or assigning it made."""
        replacements = {}
        for node in walk(value):
            if isinstance(node, (*ORDERED, ir.Assign, ir.Current, ir.AddressOf)):
                raise Refuse("the helper has effects")
            if isinstance(node, ir.Call) and not is_function(node):
                replacements[node.span] = self.call(node, meanings)
            elif isinstance(node, ir.Name) and node.variable in meanings:
                replacements[node.span] = tight(meanings[node.variable])
            elif isinstance(node, ir.Name) and meanings and node.variable.name in self.locals:
                raise Refuse(f"the kernel hides `{node.variable.name}`")
        text = self.view.quote.text(value, replacements)
        if bare(value).type == value.type or isinstance(value.type, Pointer):
            return text
        if (name := plain_name(self.view.site, value.type)) is None:
            raise Refuse("an argument is converted to a type without a plain name")
        return f"({name}){tight(text)}"
