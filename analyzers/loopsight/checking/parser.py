"""The state of checking one top-level declaration: its tokens, the names in scope and the mistakes found."""

from __future__ import annotations

import difflib
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from loopsight.checking import builtins
from loopsight.checking.c_types import UNKNOWN, CType
from loopsight.checking.tokens import ACCESS, ATTRIBUTE, END, SPACES, is_word, tokenise
from loopsight.source.positions import Span

BASIC_TYPES = {
    "void",
    "bool",
    "char",
    "short",
    "int",
    "long",
    "half",
    "float",
    "double",
    "signed",
    "unsigned",
}
QUALIFIERS = {"const", "volatile", "restrict", *SPACES, *ACCESS}
STORAGE = {"typedef", "extern", "static", "auto", "register", "inline", "kernel", "_Noreturn"}
TAGS = {"struct", "union", "enum"}
SPECIFIERS = BASIC_TYPES | QUALIFIERS | STORAGE | TAGS | {"__typeof__", "_Alignas"}
KEYWORDS = SPECIFIERS | {"if", "else", "for", "while", "do", "switch", "case", "default", "break", "continue"}
KEYWORDS |= {"goto", "return", "sizeof", "_Alignof", "vec_step", "true", "false", ATTRIBUTE}
_UNREAD = {"__asm__", "_Generic", "_Atomic", "_Complex", "_BitInt", "_ExtInt", "__label__", "__auto_type"}
"""Extensions that are not checked, so that the declaration around them is given up."""
_MOST_GUESSES = 20

Role = Literal["value", "constant", "object", "function", "channel", "type", "statement", "member"]
"""How a name is used. An object is assigned to or subscripted."""


class Language(NamedTuple):
    generic: bool
    """OpenCL C 2.0, in which a pointer that names no address space may point to any."""
    float_literals: bool


class Symbol(NamedTuple):
    kind: Literal["variable", "enumerator", "typedef", "function", "tag", "unknown"]
    type: CType = UNKNOWN
    number: int | None = None
    varies: bool = False
    defined: bool = True
    members: tuple[tuple[str, CType], ...] = ()


class Value(NamedTuple):
    """An expression that has been read, from the token `first` up to `end`."""

    type: CType
    first: int
    end: int
    is_place: bool = False
    number: int | None = None
    varies: bool = False
    """Whether it is surely no constant."""
    lanes: tuple[int, ...] = ()
    """Those that it picks from a vector."""


class UndeclaredName(NamedTuple):
    """An undeclared name, which a macro or a header that is missing might explain."""

    name: str
    span: Span
    role: Role
    similar: str = ""


class Mistake(NamedTuple):
    span: Span
    message: str
    remedy: str = ""
    recent: bool = False
    """Whether releases before the newest may let it pass."""
    suspects: tuple[UndeclaredName, ...] = ()
    unparsed_from: int | None = None
    """For a syntax error, the offset at which the last sound statement ends."""
    repeats: bool = False
    """A second declaration outside functions, which may belong to a file that is built apart."""


class CallEdge(NamedTuple):
    caller: str
    callee: str
    span: Span
    may_become_jump: bool
    """Whether tail-call elimination may apply to it."""


class Abandoned(Exception):
    """The rest of the declaration cannot be read."""


@dataclass(slots=True)
class Body:
    """The function whose statements are being read."""

    name: str
    result: CType
    is_kernel: bool | None
    loops: int = 0
    switches: list[set[int | None]] = field(default_factory=list)
    labels: set[str] = field(default_factory=set)
    jumps: list[int] = field(default_factory=list)


class Parser:
    def __init__(self, chunk: int, text: str, outer: Mapping[str, Symbol], language: Language) -> None:
        self.chunk, self.text, self.outer, self.language = chunk, text, outer, language
        self.words, self.ranges, self.attributes = tokenise(text)
        self.at = self.statement = 0
        self.word = self.words[0]
        self.scopes: list[dict[str, Symbol]] = [{}]
        self.body: Body | None = None
        self.needs_constant = self.has_function = False
        self.declared: dict[str, int] = {}
        """Every name declared here, in whatever scope, and its last declaration's position."""
        self.mistakes: list[Mistake] = []
        self.calls: list[CallEdge] = []
        self.kernels: list[str] = []

    def go_to(self, position: int) -> None:
        self.at, self.word = position, self.words[position]

    def take(self) -> str:
        word = self.word
        self.at += 1
        self.word = self.words[self.at]
        return word

    def accept(self, word: str) -> bool:
        return self.word == word and bool(self.take())

    def peek(self, ahead: int = 1) -> str:
        return self.words[self.at + ahead]

    def expect(self, word: str) -> None:
        if not self.accept(word):
            raise self.unexpected(f"`{word}`", after=word in ";)]")

    def is_name(self, ahead: int = 0) -> bool:
        word = self.words[self.at + ahead]
        return is_word(word) and word not in KEYWORDS

    def name(self) -> str:
        if not self.is_name():
            raise self.unexpected("a name")
        return self.take()

    def span(self, first: int, end: int) -> Span:
        return Span(self.chunk, self.ranges[first][0], self.ranges[max(end - 1, first)][1])

    def quote(self, value: Value | int) -> str:
        _, start, end = (
            self.span(value, value) if isinstance(value, int) else self.span(value.first, value.end)
        )
        text = " ".join(self.text[start : min(end, start + 400)].split()).replace("`", "'")
        return f"`{text if len(text) <= 48 else text[:45] + '...'}`"

    def refuse(self, where: Value | int, message: str, remedy: str = "", *, recent: bool = False) -> None:
        span = self.span(where, where) if isinstance(where, int) else self.span(where.first, where.end)
        self.mistakes.append(Mistake(span, message, remedy, recent))

    def unexpected(self, wanted: str, *, after: bool = False) -> Abandoned:
        """With `after`, it is shown at the token before, if that ends its line."""
        at, last = self.at, max(self.at - 1, 0)
        after |= at > self.statement and (self.word == "}" or self.word in KEYWORDS)
        if self.word == ATTRIBUTE:
            return self.syntax_error(
                at, "this attribute is not of the form `__attribute__((name(arguments)))`"
            )
        if self.word == END or (after and "\n" in self.text[self.ranges[last][1] : self.ranges[at][0]]):
            return self.syntax_error(last, f"{wanted} is missing after {self.quote(last)}")
        return self.syntax_error(at, f"{wanted} is expected before {self.quote(at)}")

    def syntax_error(self, at: int, message: str) -> Abandoned:
        stretch = range(self.statement, self.at + 1)
        if any(self.words[each] in _UNREAD for each in stretch):
            return Abandoned()
        suspects = tuple(
            UndeclaredName(self.words[each], self.span(each, each), "statement")
            for each in stretch
            if self._is_new(each)
        )
        before = self.words[self.at - 1]
        if self.is_name() and before.isupper() and self.declared.get(before) == self.at - 1:
            del self.declared[before]  # As in `float *RESTRICT x`, it may be a macro.
        sound = self.ranges[self.statement - 1][1] if self.statement else 0
        # What seemed wrong on the way here follows from the same slip.
        self.mistakes = [each for each in self.mistakes if each.suspects or each.span.start < sound]
        self.mistakes.append(Mistake(self.span(at, at), message, suspects=suspects, unparsed_from=sound))
        return Abandoned()

    def _is_new(self, position: int) -> bool:
        word = self.words[position]
        if not is_word(word) or word in KEYWORDS or self.words[position - 1] in (".", "->", *TAGS):
            return False
        if self.declared.get(word) == position:  # A macro is taken for the name if it comes first.
            return is_word(self.words[position + 1])
        return not (self.find(word) or word in self.declared)

    def undeclared(self, position: int, role: Role) -> None:
        name, span = self.words[position], self.span(position, position)
        if any(
            each.name == name for mistake in self.mistakes for each in mistake.suspects if each.role == role
        ):
            return
        similar = self._similar(name, role) if len(self.mistakes) < _MOST_GUESSES else ""
        if role == "type" and (tagged := self.find(f"tag {name}")):
            similar = str(tagged.type)
        remedy = f"did you mean `{similar}`?" if similar else ""
        message = f"`{name}` is not declared" if role != "type" else f"`{name}` is not a known type"
        self.mistakes.append(
            Mistake(span, message, remedy, suspects=(UndeclaredName(name, span, role, similar),))
        )

    def _similar(self, name: str, role: Role) -> str:
        kinds = {"type": ("typedef",), "function": ("function",)}.get(role, ("variable", "enumerator"))
        visible = {*builtins.names()}.union(*self.scopes, self.outer)
        known = [each for each in visible if (symbol := self.find(each)) and symbol.kind in kinds]
        if role in ("type", "function") or self.at - 1 == self.statement:
            known += [*KEYWORDS, *(f"__{word}" for word in (*SPACES, "kernel"))]
        known = sorted(each for each in known if abs(len(each) - len(name)) <= 2)
        return "".join(
            difflib.get_close_matches(
                name, known, 1, 0.66 if len(name) == 3 else 0.74 if role == "type" else 0.76
            )
        )

    def find(self, name: str) -> Symbol | None:
        for scope in reversed(self.scopes):
            if name in scope:
                return scope[name]
        if name in self.outer:
            return self.outer[name]
        found = builtins.find(name)
        return found and Symbol(*found)

    def find_here(self, name: str) -> Symbol | None:
        """In the innermost scope."""
        return self.scopes[-1].get(name) or (self.outer.get(name) if len(self.scopes) == 1 else None)

    def declare(self, position: int, symbol: Symbol) -> None:
        name = self.words[position]
        self.scopes[-1][name], self.declared[name] = symbol, position

    def members(self, record: CType) -> tuple[tuple[str, CType], ...] | None:
        """None until it is defined."""
        key = f"members {record.identity}"
        found = self.scopes[0].get(key) or self.outer.get(key)
        return found.members if found else None

    def has_attribute(self, first: int, *names: str) -> bool:
        """From the token `first` to the one at hand."""
        start, end = (bisect_left(self.attributes, (at, "")) for at in (first, self.at + 1))
        return any(name in names for _, name in self.attributes[start:end])

    @contextmanager
    def scope(self) -> Iterator[dict[str, Symbol]]:
        self.scopes.append({})
        yield self.scopes[-1]
        self.scopes.pop()
