"""What a declaration says before its declarators, with the definitions of structs, unions and enums."""

from __future__ import annotations

from typing import NamedTuple

from loopsight.checking import c_types as ct
from loopsight.checking import declarators, expressions
from loopsight.checking.c_types import INT, SOME_INTEGER, UNKNOWN, VOID, CType
from loopsight.checking.parser import (
    BASIC_TYPES,
    QUALIFIERS,
    SPECIFIERS,
    STORAGE,
    TAGS,
    Mistake,
    Parser,
    Symbol,
    UndeclaredName,
)
from loopsight.checking.tokens import ACCESS, SPACES, past_brackets

_CONTEXTUAL = ("channel", "pipe", "generic", "__generic")
"""Keywords only under an extension or in OpenCL C 2.0."""
_WIDE_INTEGERS = ("ap_int", "ap_uint", "ac_int")
_COMBINATIONS: dict[tuple[str, ...], str] = {
    **{(name,): name for name in ("void", "bool", "char", "short", "int", "long", "half", "float", "double")},
    (): "int",
    ("int", "short"): "short",
    ("int", "long"): "long",
    ("double", "long"): "long double",
    ("long", "long"): "long long",
    ("int", "long", "long"): "long long",
}


class Specified(NamedTuple):
    type: CType
    words: dict[str, int]
    """Its storage classes and qualifiers, and their positions. "?" stands for a macro that is missing."""


def _is_specifier(p: Parser, ahead: int) -> bool:
    word = p.peek(ahead)
    if word in SPECIFIERS:
        return True
    if symbol := p.find(word) if p.is_name(ahead) else None:
        return symbol.kind == "typedef"
    following = p.peek(ahead + 1)
    if word in _CONTEXTUAL:
        return following in SPECIFIERS or p.is_name(ahead + 1)
    return word in _WIDE_INTEGERS and following == "<"


def _is_unknown(p: Parser, ahead: int) -> bool:
    return p.is_name(ahead) and (p.find(p.peek(ahead)) or Symbol("unknown")).kind == "unknown"


def _past_stars(p: Parser, ahead: int) -> int:
    while p.peek(ahead) == "*" or p.peek(ahead) in QUALIFIERS:
        ahead += 1
    return ahead


def starts_declaration(p: Parser) -> bool:
    if _is_specifier(p, 0) or not _is_unknown(p, 0):
        return _is_specifier(p, 0)
    name = _past_stars(p, 1)
    is_pointer = name > 1 and p.is_name(name) and p.peek(name + 1) in ("=", ";", ",", "[")
    return is_pointer or p.is_name(1) or p.peek() in SPECIFIERS


def starts_type_name(p: Parser) -> bool:
    """After the parenthesis at hand."""
    if _is_specifier(p, 1) or not _is_unknown(p, 1):
        return _is_specifier(p, 1)
    closing = _past_stars(p, 2)
    operand = p.peek(closing + 1)
    starts_operand = (
        p.is_name(closing + 1) or operand[:1].isdigit() or operand in ("(", "{", "~", "!", "sizeof")
    )
    return p.peek(closing) == ")" and (closing > 2 or starts_operand)


def specifiers(p: Parser) -> Specified:
    first, words, basic = p.at, dict[str, int](), list[str]()
    named: CType | None = None
    while True:
        word, at, is_typed = p.word, p.at, bool(named or basic)
        if word in QUALIFIERS or word in STORAGE or (word in _CONTEXTUAL and _is_specifier(p, 0)):
            words[p.take()] = at
        elif word == "_Alignas":
            p.go_to(past_brackets(p.words, at + 1) or at + 1)
        elif word in BASIC_TYPES or word in TAGS or word == "__typeof__":
            if named or (basic and word not in BASIC_TYPES):
                if named is not None and named.kind == "record" and p.words[at - 1] == "}":
                    raise p.unexpected("`;`", after=True)
                if "?" not in words:
                    raise p.syntax_error(at, f"{p.quote(at)} follows another type")
            if word in BASIC_TYPES:
                basic.append(p.take())
            else:
                named = _type_of(p) if word == "__typeof__" else _tagged(p)
        elif word in _WIDE_INTEGERS and _is_specifier(p, 0) and ">" in p.words[at:]:
            p.go_to(p.words.index(">", at) + 1)
            named = SOME_INTEGER
        elif (not is_typed or ("?" in words and not basic)) and _is_specifier(p, 0):
            named = (p.find(p.take()) or Symbol("unknown")).type
        elif _is_unknown(p, 0) and _stands_for_specifiers(p, is_typed, words):
            if not p.find(word):
                p.undeclared(at, "type")
            named, words["?"] = UNKNOWN, at
            p.take()
        else:
            break
    of = UNKNOWN if "?" in words else named or _basic(p, basic, first)
    return Specified(_with_qualifiers(p, of, words), words)


def _stands_for_specifiers(p: Parser, is_typed: bool, words: dict[str, int]) -> bool:
    """Whether an unknown name comes before the declarator, and is not the name that it declares."""
    if is_typed and "?" not in words:
        return False
    following = p.peek()
    is_abstract = not is_typed and following in (")", ",") and p.words[p.at - 1] != ","
    return (
        p.is_name(1)
        or following in SPECIFIERS
        or following == "*"
        or is_abstract
        or (not is_typed and (following in (")", "[") or (following == "(" and p.peek(2) == "*")))
    )


def _basic(p: Parser, words: list[str], first: int) -> CType:
    if not words:
        if p.at == first:
            raise p.unexpected("a type")
        p.refuse(p.at - 1, f"a type is missing after {p.quote(p.at - 1)}", recent=True)
        return UNKNOWN
    signs = {word for word in words if word.endswith("signed")}
    name = _COMBINATIONS.get(tuple(sorted(word for word in words if word not in signs)))
    if name is None and set(words) - signs - {"int"} == {"short"} and words.count("int") < 2:
        name = "short"  # Saying it twice is only warned of.
    if name is None or len(signs) > 1 or (signs and name.split()[-1] not in ("char", "short", "int", "long")):
        p.refuse(p.at - 1, f"`{' '.join(words)}` is not a type")
        return UNKNOWN
    if " " in name:
        return UNKNOWN
    return VOID if name == "void" else ct.scalar(f"u{name}" if "unsigned" in signs else name)


def qualified(p: Parser, of: CType, words: dict[str, int]) -> CType:
    spaces = [word for word in words if word in SPACES]
    if len({*spaces, of.space} - {""}) > 1:
        p.refuse(words[spaces[-1]], "this names more than one address space", recent=True)
        return UNKNOWN
    if "restrict" in words and of.kind not in ("pointer", "array", "unknown"):
        p.refuse(words["restrict"], "`restrict` applies only to a pointer", "write it after the `*`")
    for word in ACCESS:
        if word in words and of.kind != "unknown":
            p.refuse(words[word], f"`{word}` applies only to an image or a pipe", recent=True)
    return of.qualified("const" in words, "".join(spaces))


def _with_qualifiers(p: Parser, of: CType, words: dict[str, int]) -> CType:
    if "channel" in words:
        return CType("channel", inner=of.plain)
    return qualified(p, UNKNOWN if words.keys() & _CONTEXTUAL else of, words)


def _type_of(p: Parser) -> CType:
    p.take()
    if p.word == "(" and starts_type_name(p):
        return declarators.enclosed_type(p)
    p.expect("(")
    of = expressions.expression(p).type
    p.expect(")")
    return of


def _tagged(p: Parser) -> CType:
    keyword, position = p.take(), p.at
    tag = p.name() if p.word != "{" else ""
    key, defines = (
        f"tag {tag}",
        p.word == "{" or (keyword == "enum" and p.word == ":" and _is_specifier(p, 1)),
    )
    known = (p.find_here(key) if defines or p.word == ";" else p.find(key)) if tag else None
    if known and known.kind == "unknown" and not defines:
        return UNKNOWN
    if known and known.kind == "tag" and not known.type.name.startswith(keyword):
        raise p.syntax_error(position, f"`{tag}` is declared as `{known.type}`")
    of = CType(
        "integer" if keyword == "enum" else "record", f"{keyword} {tag}".strip(), identity=(p.chunk, position)
    )
    of = known.type if known and known.kind == "tag" else of._replace(is_union=keyword == "union")
    if defines and p.members(of) is not None:
        redefinition(p, position)
    if tag and (not known or known.kind == "unknown"):
        p.scopes[-1][key] = Symbol("tag", of)
    if defines:
        members = _enumerators(p) if keyword == "enum" else _members(p)
        p.scopes[0][f"members {of.identity}"] = Symbol("tag", members=members)
    return of


def redefinition(p: Parser, position: int, what: str = "is already declared in this scope") -> None:
    span = p.span(position, position)
    p.mistakes.append(Mistake(span, f"{p.quote(position)} {what}", repeats=len(p.scopes) == 1))


def check_complete(p: Parser, of: CType, position: int) -> None:
    while of.kind == "array":
        of = of.target
    if of.kind == "void":
        p.refuse(position, f"{p.quote(position)} cannot be of type `void`")
    elif of.name.startswith(("struct ", "union ", "enum ")) and p.members(of) is None:
        span = p.span(position, position)
        suspect = UndeclaredName(of.name.split()[1], span, "member")
        p.mistakes.append(Mistake(span, f"`{of}` is not defined here", suspects=(suspect,)))


def _members(p: Parser) -> tuple[tuple[str, CType], ...]:
    members: list[tuple[str, CType]] = []
    p.expect("{")
    while not p.accept("}"):
        if p.accept(";"):
            continue
        if p.word == "_Static_assert":
            p.go_to(past_brackets(p.words, p.at + 1) or p.at + 1)
            continue
        base, words = specifiers(p)
        for word in words.keys() & STORAGE:
            p.refuse(words[word], f"a member cannot be `{word}`")
        if p.word == ";" and p.words[p.at - 1] == "}" and base.name in ("struct", "union"):
            members.append(("", base))
        while p.word != ";":
            found = declarators.declarator(p, base, named=p.word != ":")
            if p.accept(":"):
                p.refuse(p.at - 1, "OpenCL C has no bit-fields", "use shifts and masks", recent=True)
                expressions.constant(p, "the width of a bit-field")
            if found.name is not None:
                _check_member(p, found.name, found.type, members)
                members.append((p.words[found.name], found.type))
                p.declared[p.words[found.name]] = found.name
            if not p.accept(","):
                break
            if p.word == ";":
                raise p.unexpected("a name")
        if p.word != "}":
            p.expect(";")
    return tuple(members)


def _check_member(p: Parser, position: int, of: CType, earlier: list[tuple[str, CType]]) -> None:
    check_complete(p, of, position)
    if any(name == p.words[position] for name, _ in earlier):
        p.refuse(position, f"there is already a member {p.quote(position)}")
    elif of.space:
        p.refuse(position, "a member cannot have an address space of its own", recent=True)
    elif of.kind == "function":
        p.refuse(position, "a member cannot be a function")


def _enumerators(p: Parser) -> tuple[tuple[str, CType], ...]:
    if p.accept(":"):
        specifiers(p)
    p.expect("{")
    number: int | None = -1
    while True:
        position, name = p.at, p.name()
        number = (
            expressions.constant(p, "an enumerator")
            if p.accept("=")
            else None
            if number is None
            else number + 1
        )
        if (known := p.find_here(name)) and known.kind != "unknown":
            redefinition(p, position)
        is_int = number is not None and abs(number) < 2**31
        p.declare(position, Symbol("enumerator", INT if is_int else SOME_INTEGER, number))
        if not p.accept(",") or p.word == "}":
            break
    if not p.accept("}"):
        raise p.unexpected("`,` or `}`", after=True)
    return ()
