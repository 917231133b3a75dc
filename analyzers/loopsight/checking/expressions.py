"""Expressions, by precedence climbing."""

from __future__ import annotations

from itertools import count

from loopsight.checking import c_types as ct
from loopsight.checking import (
    calls,
    conversions,
    declarators,
    initialisers,
    literals,
    operators,
    specifiers,
    statements,
)
from loopsight.checking.c_types import INT, ULONG, UNKNOWN, CType
from loopsight.checking.parser import Abandoned, Parser, Role, Value
from loopsight.checking.tokens import past_brackets

_PRECEDENCE = {
    symbol: level
    for level, symbols in enumerate(
        ["||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %"], 1
    )
    for symbol in symbols.split()
}
_ASSIGNMENTS = {"=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="}
_POSTFIX = {"[", "(", ".", "->", "++", "--"}
_INTRINSICS = ("__builtin_", "enqueue_kernel", "get_kernel_")
_PREFIX = {"+", "-", "!", "~", "*", "&"}


def expression(p: Parser) -> Value:
    value = assignment(p)
    while p.accept(","):
        last = assignment(p)
        value = Value(ct.decayed(last.type).plain, value.first, last.end, varies=last.varies)
    return value


def assignment(p: Parser) -> Value:
    target = _conditional(p)
    return operators.assigned(p, p.take(), target, assignment(p)) if p.word in _ASSIGNMENTS else target


def constant(p: Parser, what: str, remedy: str = "") -> int | None:
    """An integer that must be known when compiling."""
    outer, p.needs_constant = p.needs_constant, True
    value = _conditional(p)
    p.needs_constant = outer
    if conversions.check_integer(p, value, what) and value.varies:
        p.refuse(value, f"{what} must be a constant, which {p.quote(value)} is not", remedy)
    return value.number


def _conditional(p: Parser) -> Value:
    test = _binary(p, 1)
    if not p.accept("?"):
        return test
    then = test if p.word == ":" else expression(p)
    p.expect(":")
    return operators.conditional(p, test, then, _conditional(p))


def _binary(p: Parser, weakest: int) -> Value:
    left = _unary(p)
    while (level := _PRECEDENCE.get(p.word, 0)) >= weakest:
        left = operators.binary(p, p.take(), left, _binary(p, level + 1))
    return left


def _unary(p: Parser) -> Value:
    first, word = p.at, p.word
    if word in _PREFIX:
        return operators.unary(p, p.take(), first, _unary(p))
    if word in ("++", "--"):
        return operators.stepped(p, p.take(), _unary(p), first)
    if word in ("sizeof", "_Alignof", "vec_step"):
        return _measure(p)
    if word == "(" and specifiers.starts_type_name(p):
        return _cast(p)
    return _postfix(p, _primary(p))


def _measure(p: Parser) -> Value:
    first, word, calls_before = p.at, p.take(), len(p.calls)
    if p.word == "(" and specifiers.starts_type_name(p):
        of = declarators.enclosed_type(p)
        if p.word == "{":
            of = _postfix(p, _compound_literal(p, of, first)).type
    else:
        of = _unary(p).type
    del p.calls[calls_before:]
    return Value(
        INT if word == "vec_step" else ULONG, first, p.at, number=of.size if word == "sizeof" else None
    )


def _compound_literal(p: Parser, of: CType, first: int) -> Value:
    return Value(initialisers.initialiser(p, of).type, first, p.at, True)


def _cast(p: Parser) -> Value:
    first, to = p.at, declarators.enclosed_type(p).plain
    if p.word == "{":
        return _postfix(p, _compound_literal(p, to, first))
    if to.kind in ("vector", "unknown") and p.word == "(" and not specifiers.starts_type_name(p):
        start = p.at
        items = _arguments(p, least=1)
        if len(items) > 1:
            literal = Value(to, first, p.at, varies=any(item.varies for item in items))
            initialisers.check_lanes(p, literal, items)
            return _postfix(p, literal)
        if p.word in _POSTFIX:  # Whether it applies to the vector or to the operand depends on their types.
            return _postfix(p, Value(UNKNOWN, first, p.at))
        value = items[0]._replace(first=start, end=p.at)
    else:
        value = _unary(p)
    conversions.check_cast(p, value, to)
    number = value.number if to.kind == "pointer" else operators.converted(value.number, to)
    return Value(to, first, p.at, False, number, value.varies)


def _arguments(p: Parser, least: int = 0) -> list[Value]:
    p.expect("(")
    items = [assignment(p)] if least or p.word != ")" else []
    while p.accept(","):
        items.append(assignment(p))
    p.expect(")")
    return items


def _postfix(p: Parser, value: Value) -> Value:
    while (word := p.word) in _POSTFIX:
        if word == "(":
            value = calls.call(p, value, _arguments(p))
        elif p.accept("["):
            index = expression(p)
            p.expect("]")
            value = operators.subscript(p, value, index)
        elif word in (".", "->"):
            value = operators.member(p, value, p.take(), p.name())
        else:
            value = operators.stepped(p, p.take(), value, value.first)
    return value


def _primary(p: Parser) -> Value:
    first, word = p.at, p.word
    if p.is_name():
        return _named(p)
    if word[:1].isdigit() or (word[:1] == "." and word[1:2].isdigit()):
        return literals.number(p)
    if len(word) > 1 and word[-1] in "'\"":
        return literals.quoted(p)
    if word in ("true", "false"):
        return Value(ct.scalar("bool"), first, first + 1, number=int(p.take() == "true"))
    if word == "^" and p.language.generic:
        raise Abandoned  # A block, which is not checked.
    if not p.accept("("):
        raise p.unexpected("an expression")
    if p.word == "{" and p.body:
        statements.block(p, p.body)
        value = Value(UNKNOWN, first, first)
    else:
        value = expression(p)
    p.expect(")")
    return value._replace(first=first, end=p.at)


def _named(p: Parser) -> Value:
    first, symbol = p.at, p.find(p.word)
    if symbol and symbol.kind == "typedef":
        raise p.syntax_error(first, f"an expression is expected, and {p.quote(first)} is a type")
    p.take()
    if symbol is None:
        p.undeclared(first, _role(p, first))
    is_macro = symbol is None or symbol.kind == "unknown"
    # The arguments of a macro or of a compiler's intrinsic need not be expressions.
    if p.word == "(" and (is_macro or p.words[first].startswith(_INTRINSICS)):
        p.go_to(past_brackets(p.words, p.at) or p.at)
    if symbol is None or is_macro or p.at > first + 1:
        return Value(UNKNOWN, first, p.at, True)
    if symbol.kind == "function" and next(filter(")".__ne__, map(p.peek, count()))) != "(":
        p.refuse(first, f"{p.quote(first)} is a function, and is not called")
        return Value(UNKNOWN, first, p.at)
    return Value(symbol.type, first, p.at, symbol.kind == "variable", symbol.number, symbol.varies)


def _role(p: Parser, first: int) -> Role:
    if "_channel_" in p.words[first - 2] and p.words[first - 1] == "(":
        return "channel"
    if p.word in _ASSIGNMENTS or p.word in ("[", "++", "--", ".", "->"):
        return "object"
    if first == p.statement and p.words[first].isupper():
        return "statement"
    return "function" if p.word == "(" else "constant" if p.needs_constant else "value"
