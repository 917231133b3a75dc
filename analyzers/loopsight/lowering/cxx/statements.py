"""Statements. One that cannot be read becomes opaque, and its neighbours are read all the same."""

import contextlib
import re
from collections.abc import Callable, Iterable

from loopsight.ir import statements as st
from loopsight.ir.declarations import Variable
from loopsight.ir.design import UNREAD
from loopsight.ir.expressions import Call, Constant, Expression, Name, Opaque
from loopsight.ir.types import BOOL, INT, ULONG, VOID, Array, Struct, Type, Void
from loopsight.lowering.audit.clang_pragmas import float_directives
from loopsight.lowering.core import jumps, operators
from loopsight.lowering.core.conversions import convert
from loopsight.lowering.core.entities import (
    Braces,
    LibraryName,
    LoweringProblem,
    Routine,
    Stored,
    Unreadable,
    excerpt,
    unsupported,
)
from loopsight.lowering.core.scope import Scope
from loopsight.lowering.cxx import (
    call_site,
    calls,
    declarators,
    directives,
    expressions,
    file_scope,
    functions,
    names,
    objects,
    records,
    switches,
    variables,
)
from loopsight.source.positions import Span
from loopsight.syntax.parse import parse_declaration, parse_fragment
from loopsight.syntax.tree import Node, Unparsed

_Statements = Iterable[st.Statement]
_POINTER_TO_ROWS = re.compile(r"(\w+)\s*\(\s*\*[\w\s]+\)\s*\[")


def block(node: Node, scope: Scope) -> st.Block:
    statements = sequence(node.children, scope.child())
    own = directives.before(node, scope)
    if node.children and (opening := node.chunk.annotations_at(node.start + 1, node.first.start)):
        own += float_directives(opening, node.chunk)
    return st.Block(node.span, statements, own)


def function_body(routine: Routine, scope: Scope) -> st.Block:
    """Of the attributes before its brace, most are the function's."""
    node, frame = routine.node["body"], scope.unit.frame
    outer, frame.has_goto = frame.has_goto, node.chunk.text.find("goto", node.start, node.end) >= 0
    body = block(node, scope)
    if frame.has_goto:
        body = jumps.structured(body, scope.unit)
    frame.has_goto = outer
    body.directives = tuple(each for each in body.directives if each.name.startswith(("fp_", "loop_fuse")))
    body.directives += scope.unit.float_pragmas(node.span)
    return body


def sequence(nodes: Iterable[Node], scope: Scope) -> tuple[st.Statement, ...]:
    return tuple([statement for node in nodes for statement in lower(node, scope)])


def lower(node: Node, scope: Scope) -> list[st.Statement]:
    frame = scope.unit.frame
    lowered: list[st.Statement] = []
    outer, frame.prelude = frame.prelude, lowered
    try:
        if node.broken and node.kind not in _NESTING:
            raise Unparsed
        if node.kind not in _HANDLERS:
            raise unsupported(node)
        for statement in _HANDLERS[node.kind](node, scope):
            lowered.append(statement)
    except (Unreadable, Unparsed) as error:
        lowered.append(st.Evaluate(node.span, _opaque(node, VOID, error, scope)))
        blame_names(node, scope.unit.problems[-1], scope)
    frame.prelude = outer
    return lowered


def blame_names(declaration: Node, problem: LoweringProblem, scope: Scope) -> None:
    """Whatever uses the names of a declaration that was not read has the same cause, and no new one."""
    named = [declaration.get("name")] if declaration.kind == "alias_declaration" else []
    for name in (*named, *map(declarators.declared_name, declaration.every("declarator"))):
        for each in (name.children or [name]) if name else ():
            scope.names.setdefault(each.text, LibraryName(each.text, spelt=each.text, problem=problem))


def as_expression(node: Node, scope: Scope) -> Expression:
    """`({ statements; value; })`, as a call of a function that names the variables around it."""
    *leading, last = sequence(node.children, scope.child()) or [st.Block(node.span, ())]
    result = last.expression if isinstance(last, st.Evaluate) else None
    body = st.Block(node.span, (*leading, st.Return(last.span, result) if result else last))
    of = result.type if result else VOID
    return Call(of, node.span, st.Function("block", node.span, (), of, body), ())


def syntax_error(node: Node) -> Unreadable:
    while inner := next((child for child in node.children if child.broken and node.kind != "ERROR"), None):
        node = inner
    near = f" at `{excerpt(node)}`" if node.text.strip() else ""
    return Unreadable(node.span, f"the code cannot be parsed{near}", is_syntax=True)


def _opaque(node: Node, of: Type, error: Unreadable | Unparsed, scope: Scope) -> Expression:
    scope.unit.report(error if isinstance(error, Unreadable) else syntax_error(node))
    scope.unit.library.unread(node, scope)
    return Opaque(of, node.span, UNREAD)


def _single(node: Node, scope: Scope) -> st.Statement:
    statements = lower(node, scope.child())
    return statements[0] if len(statements) == 1 else st.Block(node.span, tuple(statements))


def _part(node: Node, of: Type | None, scope: Scope) -> Expression:
    """An expression in a statement's head, whose failure spares the body."""
    try:
        if node.broken:
            raise Unparsed
        if node.kind == "condition_clause":
            node = _condition(node, scope)
        value = expressions.scalar(expressions.evaluate(node, scope), node.span, scope)
        return value if of is None else convert(value, of)
    except (Unreadable, Unparsed) as error:
        return _opaque(node, of or INT, error, scope)


def _condition(clause: Node, scope: Scope) -> Node:
    """Declares what `if (int n = f(); n > 0)` declares, and gives what it tests."""
    first, tested = clause.get("initializer"), clause["value"]
    for node in (*(first.children if first else ()), tested):
        if node.kind == "declaration":
            variables.local(node, scope)
        elif node is not tested:
            scope.unit.frame.prelude += lower(node, scope)
    return (
        declarators.declared_name(tested["declarator"]) or tested if tested.kind == "declaration" else tested
    )


def is_constexpr_if(node: Node) -> bool:
    return "constexpr" in node.chunk.text[node.start : node["condition"].start]


def chosen_arm(node: Node, scope: Scope) -> Node | None:
    if expressions.integer(_condition(node["condition"], scope), scope):
        return node["consequence"]
    return node["alternative"].children[-1] if node.get("alternative") else None


def _note_errors(node: Node, scope: Scope) -> None:
    if node.broken and (error := node.child("ERROR")):
        scope.unit.report(syntax_error(error))


def _evaluate(node: Node, scope: Scope) -> _Statements:
    if (rows := _POINTER_TO_ROWS.match(node.chunk.text, node.start)) and (
        declared := parse_declaration(node)
    ):
        is_declaration = names.is_type(node.like("identifier", *rows.span(1)), scope)
        if is_declaration:
            variables.local(declared, scope)
            return
    if declared := _parenthesised_declaration(node, scope):
        variables.local(declared, scope)
    elif node.children:
        result = expressions.evaluate(node.first, scope)
        if isinstance(result, Expression | LibraryName):
            yield st.Evaluate(node.span, expressions.as_value(result, node.span, scope))


def _parenthesised_declaration(statement: Node, scope: Scope) -> Node | None:
    """`T<N>(name);` declares the name, if nothing else does."""
    call = statement.child("call_expression")
    given = call["arguments"].children if call and call["function"].text.endswith(">") else []
    if not (call and len(given) == 1 and given[0].kind == "identifier" and scope.find(given[0].text) is None):
        return None
    return parse_declaration(statement) if not given[0].text.isupper() else None


def _if(node: Node, scope: Scope) -> _Statements:
    _note_errors(node, scope)
    scope = scope.child()
    if is_constexpr_if(node):
        with contextlib.suppress(Unreadable):  # If the condition is unknown, both arms are read.
            arm = chosen_arm(node, scope)
            yield from lower(arm, scope) if arm else ()
            return
    condition = _part(node["condition"], BOOL, scope)
    then, alternative = _single(node["consequence"], scope), node.get("alternative")
    if alternative:
        _note_errors(alternative, scope)
    yield st.If(node.span, condition, then, _single(alternative.children[-1], scope) if alternative else None)


def _switch(node: Node, scope: Scope) -> _Statements:
    _note_errors(node, scope)
    scope = scope.child()
    return switches.switch(node, _part(node["condition"], None, scope), scope)


def _loop(node: Node, scope: Scope) -> _Statements:
    _note_errors(node, scope)
    scope.unit.checkpoint()
    inner = scope.child()
    first, test, update = map(node.get, ("initializer", "condition", "update"))
    body = node["body"]
    start: list[st.Statement] = []
    if first is not None and first.kind == "declaration":
        start = lower(first, inner)
    elif first is not None:
        start = [st.Evaluate(first.span, _part(first, None, inner))]
    condition = _part(test, BOOL, inner) if test else None
    step = _part(update, None, inner) if update else None
    tests_first = node.kind != "do_statement"
    header = _header(node, body)
    found = directives.before(node, inner)
    yield st.Loop(node.span, header, tuple(start), condition, step, _single(body, inner), tests_first, found)


def _range_loop(node: Node, scope: Scope) -> _Statements:
    """As a counted loop over the elements."""
    inner, body = scope.child(), node["body"]
    header = _header(node, body)
    sequence_at = node["right"].span
    elements, size = _elements(node["right"], inner)
    counter = Variable("index", INT, sequence_at)
    index = Name(INT, sequence_at, counter)
    condition = operators.binary("<", index, convert(size, INT), header)
    step = operators.assign("+", index, Constant(INT, header, 1), header)
    found = declarators.whole(node, inner)
    name = found.name or node["declarator"]
    frame = scope.unit.frame
    first: list[st.Statement] = []
    outer, frame.prelude = frame.prelude, first
    element = objects.initialised(
        operators.subscript(elements, index, sequence_at), found.qualified.type, header, inner
    )
    variables.bind(name, variables.Declared(name.text, name.span, found.qualified, header), element, inner)
    frame.prelude = outer
    start = (st.Declare(header, counter, Constant(INT, header, 0)),)
    each = st.Block(body.span, (*first, *lower(body, inner)))
    yield st.Loop(node.span, header, start, condition, step, each, True, directives.before(node, inner))


def _elements(node: Node, scope: Scope) -> tuple[Expression, Expression]:
    """An array or a pointer, and the number of elements."""
    site = call_site.CallSite([], [], node.span, scope)
    try:
        whole = expressions.evaluate(node, scope)
        if isinstance(whole, Braces):
            whole = objects.value_as(
                whole, Array(expressions.value(node.first, scope).type, None), node.span, scope
            )
        if isinstance(whole, Expression) and not isinstance(whole.type, Struct):
            size = scope.unit.library.method(whole, LibraryName("size"), node, site)
            return whole, size if isinstance(size, Expression) else Opaque(ULONG, node.span, "size", (whole,))
        first, last = (calls.value_of_method(whole, end, site) for end in ("begin", "end"))
        return first, operators.binary("-", last, first, node.span)
    except Unreadable as error:
        unread = _opaque(node, INT, error, scope)
        return unread, unread


def _header(loop: Node, body: Node) -> Span:
    closed = loop.chunk.text.rfind(")", loop.start, _code_start(body)) + 1
    end = loop.start + len("do") if loop.kind == "do_statement" else closed
    return Span(loop.chunk.id, loop.start, max(end, loop.start))


def _code_start(node: Node) -> int:
    """Where a statement starts, with its pragmas and attributes."""
    annotations = node.chunk.annotations_at(node.start, node.start)
    if not annotations:
        return node.start
    text, start = node.chunk.text, annotations[0].start
    return start if annotations[0].form == "pragma" else len(text[:start].rstrip("([ \t\n"))


def _return(node: Node, scope: Scope) -> _Statements:
    value = scope.unit.frame.constructed
    if node.children:
        value = functions.returned(expressions.evaluate(node.first, scope), node.first.span, scope)
    if value is not None and isinstance(scope.unit.frame.result.type, Void):
        yield st.Evaluate(node.span, value)
        value = None
    yield st.Return(node.span, value)


def _typedef(node: Node, scope: Scope) -> _Statements:
    records.declare_in_function(node, scope)
    for inner in node.every("declarator"):
        if name := declarators.declared_name(inner):
            scope.names[name.text] = declarators.aliased(node, inner, scope)
    return ()


def _declaration(node: Node, scope: Scope) -> _Statements:
    is_product = isinstance(scope.find(node["type"].text), Stored)  # `a * b;`
    if is_product and (value := parse_fragment(node.chunk, node.start, node.end - 1)):
        return [st.Evaluate(node.span, expressions.value(value, scope))]
    variables.local(node, scope)
    return ()


def _labelled(node: Node, scope: Scope) -> _Statements:
    if scope.unit.frame.has_goto:
        yield jumps.GotoLabel(node.first.span, node.first.text)
    yield from sequence(node.children[1:], scope)


def _alias(node: Node, scope: Scope) -> _Statements:
    records.declare_in_function(node, scope)
    scope.names[node["name"].text] = file_scope.alias(node, scope)
    return ()


def _using(node: Node, scope: Scope) -> _Statements:
    file_scope.declare(node, scope)
    return ()


def _tag(node: Node, scope: Scope) -> _Statements:
    records.declare_in_function(node, scope)
    declarators.specifiers(node.like("declaration", node.start, node.end, type=node), scope)
    return ()


def _recovered(node: Node, scope: Scope) -> _Statements:
    """Whole statements often survive inside a syntax error."""
    yield st.Evaluate(node.span, _opaque(node, VOID, Unparsed(), scope))
    yield from sequence((child for child in node.children if child.kind in _HANDLERS), scope)


_NESTING: dict[str, Callable[[Node, Scope], _Statements]] = {
    "compound_statement": lambda node, scope: [block(node, scope)],
    "if_statement": _if,
    "switch_statement": _switch,
    "case_statement": lambda node, scope: switches.case(node, scope),
    "for_statement": _loop,
    "while_statement": _loop,
    "do_statement": _loop,
    "for_range_loop": _range_loop,
    "try_statement": lambda node, scope: [block(node["body"], scope)],
    "labeled_statement": _labelled,
    "ERROR": _recovered,
}
_HANDLERS = _NESTING | {
    "expression_statement": _evaluate,
    "declaration": _declaration,
    "alias_declaration": _alias,
    "using_declaration": _using,
    "namespace_alias_definition": _using,
    "type_definition": _typedef,
    "return_statement": _return,
    "goto_statement": lambda node, _: [jumps.Goto(node.span, node["label"].text)],
    "break_statement": lambda node, _: [st.Break(node.span)],
    "continue_statement": lambda node, _: [st.Continue(node.span)],
    "static_assert_declaration": lambda *_: (),
    **dict.fromkeys(["struct_specifier", "union_specifier", "class_specifier", "enum_specifier"], _tag),
}
