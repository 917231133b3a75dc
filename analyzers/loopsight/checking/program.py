"""Checks the declarations of a design in turn, and again only those that an edit may have changed."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from loopsight.checking import declarations
from loopsight.checking.parser import KEYWORDS, Abandoned, CallEdge, Language, Mistake, Parser, Symbol
from loopsight.checking.tokens import END, is_word

_VERSION_2 = re.compile(
    r"\b(?:(?:read|write)_pipe|(?:__)?generic\s+\w|work_group_[a-z_]+\s*\(|to_(?:global|local|private)\s*\("
    r"|atomic_(?:u?int|load|store|fetch_\w+)\b|enqueue_kernel\b)"
)


class Checked(NamedTuple):
    """What checking one top-level declaration gave."""

    mistakes: tuple[Mistake, ...]
    symbols: dict[str, Symbol]
    digest: bytes
    """Of the symbols, which are all that later declarations see of it."""
    declared: frozenset[str]
    calls: tuple[CallEdge, ...]
    kernels: tuple[str, ...]
    has_function: bool
    is_read: bool


@dataclass(eq=False, slots=True)
class CheckCache:
    checked: dict[tuple[int, Language, bytes], Checked] = field(default_factory=dict)


def language_of(text: str, flags: Iterable[str], *, float_literals: bool) -> Language:
    """Code that uses what only OpenCL C 2.0 has is taken to be built as that."""
    asked = any(re.search(r"cl-std=CL(?:[23]|\+\+)", flag, re.IGNORECASE) for flag in flags)
    hinted = any(word in text for word in ("_pipe", "generic", "work_group_", "to_", "atomic_", "enqueue_"))
    return Language(asked or (hinted and bool(_VERSION_2.search(text))), float_literals)


def check_program(
    chunks: Iterable[tuple[int, str]], language: Language, cache: CheckCache, checkpoint: Callable[[], None]
) -> list[Checked]:
    """`chunks` are the identities and texts of the top-level declarations."""
    symbols: dict[str, Symbol] = {}
    kept: dict[tuple[int, Language, bytes], Checked] = {}
    seen = hashlib.blake2b(digest_size=16)
    for chunk, text in chunks:
        checkpoint()
        key = chunk, language, seen.digest()
        kept[key] = checked = cache.checked.get(key) or _check(chunk, text, symbols, language)
        symbols |= checked.symbols
        seen.update(checked.digest)
    cache.checked = kept
    return list(_without_echoes(kept.values()))


def _check(chunk: int, text: str, outer: Mapping[str, Symbol], language: Language) -> Checked:
    p, is_read = Parser(chunk, text, outer, language), True
    try:
        while p.word != END:
            p.statement = p.at
            if p.word == "}":
                raise p.syntax_error(p.at, "this `}` closes nothing")
            if not p.accept(";"):
                declarations.declaration(p)
    except Abandoned:
        is_read = False
        if not p.body or p.words.count("{") != p.words.count("}"):
            _give_up_names(p)
    symbols = p.scopes[0]
    digest = hashlib.blake2b(repr(symbols).encode(errors="replace"), digest_size=16).digest()
    has_function = p.has_function or p.body is not None
    return Checked(
        tuple(p.mistakes),
        symbols,
        digest,
        frozenset(p.declared),
        tuple(p.calls),
        tuple(p.kernels),
        has_function,
        is_read,
    )


def _give_up_names(p: Parser) -> None:
    """Any word may be what the rest was to declare."""
    own = p.scopes[0]
    del p.scopes[1:]
    if not p.body:
        own.clear()
    for word in dict.fromkeys(p.words):
        for name in (word, f"tag {word}") if is_word(word) and word not in KEYWORDS else ():
            if not p.find(name):
                own[name] = Symbol("unknown")


def _without_echoes(all_checked: Iterable[Checked]) -> Iterator[Checked]:
    """After a brace too many or too few, statements seem to stand outside functions until the next one."""
    is_lost = is_troubled = False
    for checked in all_checked:
        if checked.has_function:
            is_lost = is_troubled = False
        yield checked._replace(mistakes=()) if is_lost or (is_troubled and not checked.is_read) else checked
        is_lost |= not checked.is_read
        is_troubled |= not checked.has_function and any(not each.suspects for each in checked.mistakes)
