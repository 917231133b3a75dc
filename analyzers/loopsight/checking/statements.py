"""Statements."""

from __future__ import annotations

from loopsight.checking import conversions, declarations, expressions, specifiers
from loopsight.checking.parser import Abandoned, Body, Parser
from loopsight.checking.tokens import END

_MOST_MISTAKES = 200


def block(p: Parser, body: Body) -> None:
    with p.scope():
        statements(p, body)


def statements(p: Parser, body: Body) -> None:
    """Those between braces, in the scope at hand."""
    p.expect("{")
    while not p.accept("}"):
        if p.word == END:
            p.statement = p.at
            raise p.unexpected("`}`")
        _item(p, body)


def _item(p: Parser, body: Body) -> None:
    p.statement = p.at
    if len(p.mistakes) > _MOST_MISTAKES:
        raise Abandoned
    if p.peek() != ":" and (p.word == "_Static_assert" or specifiers.starts_declaration(p)):
        declarations.declaration(p)
    else:
        _statement(p, body)


def _statement(p: Parser, body: Body) -> None:
    first = p.statement = p.at
    match p.word:
        case "{":
            block(p, body)
        case "if":
            _if(p, body)
        case "for" | "while" | "do":
            with p.scope():
                _loop(p, body)
        case "switch":
            _switch(p, body)
        case "else":
            raise p.syntax_error(first, "this `else` has no `if`")
        case word if word in ("case", "default") or (p.peek() == ":" and p.is_name()):
            _label(p, body)
        case _:
            _simple(p, body)
            p.expect(";")


def _simple(p: Parser, body: Body) -> None:
    first, word = p.at, p.word
    if word in ("break", "continue"):
        if not (p.take() and body.loops) and not (word == "break" and body.switches):
            p.refuse(first, f"this `{word}` is in no loop")
    elif p.accept("goto"):
        p.name()
        body.jumps.append(first + 1)
    elif p.accept("return"):
        value, result = None if p.word == ";" else expressions.expression(p), body.result
        if value is None and result.kind not in ("void", "unknown"):
            p.refuse(first, f"`{body.name}` must return a value")
        elif value and result.kind != "void":
            conversions.check_assignable(p, value, result)
        elif value and value.type.kind not in ("void", "unknown"):
            p.refuse(value, f"`{body.name}` is `void`, and cannot return a value")
    elif word != ";":
        expressions.expression(p)


def _condition(p: Parser) -> None:
    p.expect("(")
    conversions.check_condition(p, expressions.expression(p))
    p.expect(")")


def _if(p: Parser, body: Body) -> None:
    while p.accept("if"):
        _condition(p)
        _statement(p, body)
        if not p.accept("else"):
            return
    _statement(p, body)


def _loop(p: Parser, body: Body) -> None:
    keyword = p.take()
    if keyword == "while":
        _condition(p)
    elif keyword == "for":
        p.expect("(")
        if specifiers.starts_declaration(p):
            declarations.declaration(p)
        elif not p.accept(";"):
            expressions.expression(p)
            p.expect(";")
        if p.word != ";":
            conversions.check_condition(p, expressions.expression(p))
        p.expect(";")
        if p.word != ")":
            expressions.expression(p)
        p.expect(")")
    body.loops += 1
    _statement(p, body)
    body.loops -= 1
    if keyword == "do":
        p.expect("while")
        _condition(p)
        p.expect(";")


def _switch(p: Parser, body: Body) -> None:
    p.take()
    p.expect("(")
    conversions.check_integer(p, expressions.expression(p), "the value of a `switch`")
    p.expect(")")
    body.switches.append(set())
    _statement(p, body)
    body.switches.pop()


def _label(p: Parser, body: Body) -> None:
    first, word = p.at, p.take()
    if word not in ("case", "default"):
        if word in body.labels:
            p.refuse(first, f"there is already a label `{word}`")
        body.labels.add(word)
    else:
        number = expressions.constant(p, "a `case`") if word == "case" else None
        if word == "case" and p.accept("..."):
            expressions.constant(p, "a `case`")
        elif not body.switches:
            p.refuse(first, f"this `{word}` is in no `switch`")
        elif word == "default" or number is not None:
            if number in body.switches[-1]:
                p.refuse(
                    first, f"this `switch` already has a `{word if number is None else f'case {number}'}`"
                )
            body.switches[-1].add(number)
    p.expect(":")
    if p.word != "}":
        _item(p, body)
