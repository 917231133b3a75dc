"""Declarators: pointers, arrays and the parameters of functions."""

from __future__ import annotations

from typing import NamedTuple

from loopsight.checking import c_types as ct
from loopsight.checking import expressions, specifiers
from loopsight.checking.c_types import UNKNOWN, CType
from loopsight.checking.parser import QUALIFIERS, STORAGE, Abandoned, Parser, Symbol
from loopsight.checking.tokens import END, past_brackets


class Declarator(NamedTuple):
    name: int | None
    """Its position."""
    type: CType
    parameters: tuple[Declarator, ...] = ()
    first: int = 0


def enclosed_type(p: Parser) -> CType:
    p.expect("(")
    of, words = specifiers.specifiers(p)
    found = declarator(p, of, named=False)
    if found.name is not None:
        p.go_to(found.name)
    p.expect(")")
    for word in words.keys() & STORAGE:
        p.refuse(words[word], f"`{word}` has no place in the name of a type")
    return found.type


def declarator(p: Parser, of: CType, *, named: bool = True) -> Declarator:
    """Without `named`, the name may be left out."""
    while p.accept("*"):
        if of.kind == "function":
            p.refuse(p.at - 1, "OpenCL C has no pointers to functions", recent=True)
        words = {}
        while p.word in QUALIFIERS:
            words[p.take()] = p.at - 1
        of = specifiers.qualified(p, UNKNOWN if of.kind in ("function", "channel") else ct.pointer(of), words)
    name, inner = None, None
    if p.is_name():
        name = p.at
        p.take()
    elif p.word == "(" and (
        named or p.peek() in ("*", "(") or (p.is_name(1) and not specifiers.starts_type_name(p))
    ):
        inner = p.at + 1
        p.go_to(past_brackets(p.words, p.at) or p.words.index(END))
    elif named:
        raise p.unexpected("a name")
    of, parameters = _suffixes(p, of)
    if inner is None:
        return Declarator(name, of, parameters)
    after = p.at
    p.go_to(inner)
    found = declarator(p, of, named=named)
    p.expect(")")
    p.go_to(after)
    return found._replace(parameters=found.parameters or parameters)


def _suffixes(p: Parser, of: CType) -> tuple[CType, tuple[Declarator, ...]]:
    first = p.at
    if p.word == "(":
        parameters = _parameters(p)
        result, _ = _suffixes(p, of)
        if result.kind in ("array", "function"):
            p.refuse(first, "a function cannot return an array or a function")
        elif result.space:
            p.refuse(first - 1, "a result cannot have an address space of its own", recent=True)
        is_unknown = any(each.type.kind == "unknown" and each.name is None for each in parameters)
        types = None if is_unknown else tuple(each.type for each in parameters)
        return CType("function", inner=result.plain, parameters=types), parameters
    if not p.accept("["):
        return of, ()
    while p.word in QUALIFIERS or p.word == "static":
        p.take()
    length: int | None = -1
    if p.word != "]":
        length = expressions.constant(p, "the length of an array", "use a macro for the largest length")
        if length is not None and length < 0:
            p.refuse(first + 1, f"an array cannot have {length} elements")
            length = None
    p.expect("]")
    element, _ = _suffixes(p, of)
    if element.length == -1 or element.kind == "function":
        p.refuse(first, "the elements of this array have no size")
    return CType("array", "", element, length, const=element.const, space=element.space), ()


def _parameters(p: Parser) -> tuple[Declarator, ...]:
    p.expect("(")
    if p.word == "void" and p.peek() == ")":
        p.take()
    found: list[Declarator] = []
    if p.is_name() and not p.find(p.word) and p.peek() in (",", ")"):
        after = past_brackets(p.words, p.at - 1)
        if after and p.words[after] not in ("{", ";", ",", END) and not p.body:
            raise Abandoned  # The style of K&R.
    with p.scope():
        while p.word != ")" or found:
            found.append(_parameter(p))
            if not p.accept(","):
                break
    if not p.accept(")"):
        raise p.unexpected("`,` or `)`", after=True)
    return tuple(found)


def _parameter(p: Parser) -> Declarator:
    first = p.at
    if p.accept("..."):
        p.refuse(first, "OpenCL C has no functions with a variable number of arguments", recent=True)
        return Declarator(None, UNKNOWN, first=first)
    base, words = specifiers.specifiers(p)
    found = declarator(p, base, named=False)
    of, at = found.type, first if found.name is None else found.name
    for word in words.keys() & STORAGE - {"register"}:
        p.refuse(words[word], f"a parameter cannot be `{word}`")
    if of.kind == "array":
        of = ct.pointer(of.target)
    elif of.kind in ("void", "function"):
        p.refuse(at, f"a parameter cannot be a{' function' if of.kind == 'function' else ' `void`'}")
        of = UNKNOWN
    elif of.space not in ("", "private") and of.kind != "unknown":
        p.refuse(at, f"a parameter is private, and cannot be `{of.space}`", "make it a pointer", recent=True)
        of = UNKNOWN
    if found.name is not None:
        if p.find_here(p.words[at]):
            specifiers.redefinition(p, at)
        p.declare(at, Symbol("variable", of, varies=True))
    return Declarator(found.name, of, first=first)
