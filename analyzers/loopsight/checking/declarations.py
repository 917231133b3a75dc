"""Declarations of variables, types, functions and kernels."""

from __future__ import annotations

from loopsight.checking import (
    builtins,
    declarators,
    expressions,
    initialisers,
    operators,
    specifiers,
    statements,
)
from loopsight.checking import c_types as ct
from loopsight.checking.c_types import SOME_INTEGER, UNKNOWN, CType
from loopsight.checking.parser import Body, Parser, Symbol

_CHANGE_THE_TYPE = ("ext_vector_type", "vector_size", "mode", "address_space")
_KERNEL_ATTRIBUTES = ("reqd_work_group_size", "work_group_size_hint", "vec_type_hint")


def declaration(p: Parser) -> None:
    first = p.at
    if p.accept("_Static_assert"):
        _static_assertion(p)
        return
    base, words = specifiers.specifiers(p)
    is_first = True
    while not (is_first and p.word == ";"):
        found = declarators.declarator(p, base)
        name, of = found.name or 0, found.type
        if p.has_attribute(first, *_CHANGE_THE_TYPE) and of.kind != "function":
            of = UNKNOWN
        elif p.has_attribute(first, "ap_int") and of.kind == "integer":
            of = SOME_INTEGER
        if "typedef" in words:
            _typedef(p, name, of)
        elif of.kind == "function":
            defines = is_first and p.word == "{"
            _function(p, name, of, words, first, defines=defines)
            if defines:
                _definition(p, found, words)
                return
        else:
            _variable(p, name, of, words)
        is_first = False
        if not p.accept(","):
            break
    p.expect(";")


def _static_assertion(p: Parser) -> None:
    first = p.at
    p.expect("(")
    if expressions.constant(p, "a static assertion") == 0:
        p.refuse(first - 1, "this static assertion does not hold")
    if p.accept(","):
        expressions.assignment(p)
    p.expect(")")
    p.expect(";")


def _typedef(p: Parser, name: int, of: CType) -> None:
    known = p.find_here(p.words[name])
    if known and known.kind != "unknown" and (known.kind != "typedef" or ct.differ(known.type, of)):
        specifiers.redefinition(p, name)
    if of.name in ("struct", "union", "enum"):
        of = of._replace(name=p.words[name])
    p.declare(name, Symbol("typedef", UNKNOWN if of.kind == "function" else of))


def _variable(p: Parser, name: int, of: CType, words: dict[str, int]) -> None:
    known, is_given = p.find_here(p.words[name]), p.word == "="
    if known and known.kind != "unknown":
        is_tentative = (not p.body or "extern" in words) and not (known.defined and is_given)
        if known.kind != "variable" or not is_tentative or ct.differ(known.type, of):
            specifiers.redefinition(p, name)
    before = len(p.mistakes)
    if "?" not in words:
        _check_storage(p, name, of, words)
    if len(p.mistakes) > before and not is_given and of.kind == "record" and p.words[name - 1] == "}":
        p.declare(name, Symbol("unknown"))  # It may be a `typedef` that is missing.
        return
    if "extern" not in words:
        specifiers.check_complete(p, of, name)
        if of.length == -1 and not is_given and p.body:
            p.refuse(name, f"the array {p.quote(name)} needs a length or an initialiser")
    is_fixed = of.const or of.space == "constant"
    space = (
        ""
        if of.space or of.kind == "channel"
        else "private"
        if p.body and "static" not in words
        else "global"
    )
    symbol = Symbol(
        "variable", of.qualified(space=space), None, not is_fixed and of.kind != "unknown", is_given
    )
    p.declare(name, symbol)
    if p.accept("="):
        value = initialisers.initialiser(p, symbol.type)
        if value.varies and (not p.body or of.space == "constant") and of.kind != "pointer":
            p.refuse(value, f"{p.quote(name)} must be initialised with constants")
        number = operators.converted(value.number, of) if is_fixed else None
        p.declare(name, symbol._replace(type=value.type, number=number, varies=symbol.varies or value.varies))


def _check_storage(p: Parser, name: int, of: CType, words: dict[str, int]) -> None:
    element, quoted, is_given = of, p.quote(name), p.word == "="
    while element.kind == "array":
        element = element.target
    for word in ("inline", "kernel", "auto", "register"):
        if word in words:
            p.refuse(words[word], f"a variable cannot be `{word}`", recent=word in ("auto", "register"))
    if element.kind == "unknown" and not of.space:
        return
    if element.kind == "channel":
        if p.body:
            p.refuse(name, "a channel must be declared outside any function", recent=True)
    elif of.space == "constant" and not is_given and "extern" not in words:
        p.refuse(name, f"{quoted} is in `constant` memory, and needs an initialiser", recent=True)
    elif not p.body or "extern" in words or "static" in words:
        if p.body and "static" in words and not p.language.generic:
            p.refuse(words["static"], "a variable in a function cannot be `static`", recent=True)
        elif of.space != "constant" and not (p.language.generic and of.space in ("", "global")):
            p.refuse(name, f"{quoted} is outside any function, so it must be `constant`", recent=True)
    elif of.space == "global":
        p.refuse(name, f"{quoted} cannot be in `global` memory, which only the host allocates")
    elif of.space in ("local", "constant"):
        if p.body.is_kernel is False or (p.body.is_kernel and len(p.scopes) > 2):
            remedy = "move it to the start of the kernel"
            p.refuse(
                name, f"a `{of.space}` variable must be in a kernel's outermost block", remedy, recent=True
            )
        elif of.space == "local" and is_given:
            p.refuse(
                name, "a `local` variable cannot have an initialiser", "assign to it afterwards", recent=True
            )


def _function(p: Parser, name: int, of: CType, words: dict[str, int], first: int, *, defines: bool) -> None:
    text, known = p.words[name], p.find_here(p.words[name])
    of = of._replace(name=text)
    is_overloaded = known and known.kind == "function" and known.type.parameters is None
    if is_overloaded or p.has_attribute(first, "overloadable") or builtins.find(text):
        of = CType("function", text)
    elif known and known.type.kind != "unknown":
        if known.kind != "function" or (known.defined and defines):
            specifiers.redefinition(p, name, "is already defined")
        elif _conflict(known.type, of):
            specifiers.redefinition(p, name, "was declared with other types")
    p.declare(name, Symbol("function", of, defined=defines or bool(known and known.defined)))
    if "kernel" not in words and "?" not in words and defines and not known:
        for attribute in _KERNEL_ATTRIBUTES:
            if p.has_attribute(first, attribute):
                p.refuse(name, f"`{attribute}` applies only to a kernel", "add `kernel`", recent=True)


def _conflict(earlier: CType, later: CType) -> bool:
    mine, theirs = earlier.parameters or (), later.parameters or ()
    if not mine or not theirs:
        return ct.differ(earlier.target, later.target)

    def differ(first: CType, second: CType) -> bool:
        points = first.kind == second.kind == "pointer" and "unknown" not in (
            first.target.kind,
            second.target.kind,
        )
        qualifiers = {(each.target.const, each.target.space or "private") for each in (first, second)}
        return ct.differ(first, second) or (points and len(qualifiers) > 1)

    return len(mine) != len(theirs) or any(map(differ, (earlier.target, *mine), (later.target, *theirs)))


def _definition(p: Parser, found: declarators.Declarator, words: dict[str, int]) -> None:
    name = found.name or 0
    if p.body:
        raise p.syntax_error(
            name, f"{p.quote(name)} is defined inside another function, so a `}}` is missing"
        )
    if "kernel" in words:
        p.kernels.append(p.words[name])
        _check_kernel(p, found, words)
    declared_before = p.words[name] in p.outer
    is_kernel = True if "kernel" in words else None if "?" in words or declared_before else False
    p.body = body = Body(p.words[name], found.type.target, is_kernel)
    with p.scope():
        for parameter in found.parameters:
            if parameter.name is not None:
                specifiers.check_complete(p, parameter.type, parameter.name)
                p.declare(
                    parameter.name, Symbol("variable", parameter.type.qualified(space="private"), varies=True)
                )
        statements.statements(p, body)
    for position in body.jumps:
        if p.words[position] not in body.labels:
            p.refuse(position, f"there is no label {p.quote(position)}")
    p.body, p.has_function = None, True


def _check_kernel(p: Parser, kernel: declarators.Declarator, words: dict[str, int]) -> None:
    name = kernel.name or 0
    if kernel.type.target.kind not in ("void", "unknown"):
        p.refuse(name, "a kernel must return `void`")
    if "static" in words or p.words[name] == "main":
        p.refuse(
            name, f"a kernel cannot be {'`static`' if 'static' in words else 'named `main`'}", recent=True
        )
    for parameter in kernel.parameters:
        of, at = parameter.type, parameter.first if parameter.name is None else parameter.name
        if of.kind != "pointer":
            if banned := _not_for_the_host(p, of):
                p.refuse(at, f"a kernel's argument cannot be or hold {banned}", recent=True)
        elif of.target.kind == "pointer" and not p.language.generic:
            p.refuse(at, "a kernel's argument cannot point to a pointer", recent=True)
        elif of.target.kind != "unknown" and of.target.space in ("", "private"):
            message = f"the argument {p.quote(at)} must point to `global`, `constant` or `local` memory"
            p.refuse(at, message, "add `global` before its type")


def _not_for_the_host(p: Parser, of: CType) -> str:
    """What in a type has no agreed form outside the device."""
    if of.kind == "record":
        return next(
            filter(
                None,
                (
                    _not_for_the_host(p, member)
                    for _, member in p.members(of) or ()
                    if member.identity != of.identity
                ),
            ),
            "",
        )
    if of.kind == "pointer" and not p.language.generic:
        return "a pointer within a struct"
    return f"a `{of.identity or of.name}`" if of.name == "bool" or isinstance(of.identity, str) else ""
