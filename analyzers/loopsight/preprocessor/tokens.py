"""Preprocessing tokens. Only macro calls and conditions are ever split into them."""

import re
from typing import NamedTuple

NUMBER = r"\.?\d(?:[eEpP][+-]|'\w|[\w.])*+"
QUOTED = r"""(?:u8|[uUL])?(?:R?"(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]|\\.){1,10}')"""
NAME = r"[A-Za-z_$][\w$]*+"
_OPERATOR = r"\.\.\.|<<=|>>=|->|::|\#\#|\+\+|--|<<|>>|&&|\|\||[-+*/%&|^<>=!]=|\S"
_TOKEN = re.compile(f"{QUOTED}|{NAME}|{NUMBER}|{_OPERATOR}")
_PRAGMA_LINE = re.compile(r"\n[ \t]*+(#[ \t]*pragma\b)(.*)")
_UNEXPANDED_PRAGMAS = {"OPENCL", "STDC", "GCC"}

PRAGMA_START = "\n#pragma"
PRAGMA_END = "\n"


class Token(NamedTuple):
    """`start` and `end`, counted from the outermost macro call, cover the typed text behind the token.

    That is the token itself if it was typed as an argument, or else the call that produced it. In
    the second case it is spelt at `spelt_at` in the macro definition `spelt_in`.
    """

    text: str
    spaced: bool
    start: int
    end: int
    spelt_in: str | None = None
    spelt_at: int = 0
    final: bool = False  # never to be expanded, though it may name a macro


def split(text: str, start: int = 0, end: int | None = None) -> list[Token]:
    tokens = []
    previous_end = -1
    for match in _TOKEN.finditer(text, start, len(text) if end is None else end):
        first, last = match.span()
        tokens.append(Token(match[0], first != previous_end, first, last))
        previous_end = last
    return tokens


def split_call(text: str) -> list[Token]:
    """Like `split`, for a macro call, whose arguments may hold `#pragma` lines."""
    tokens = []
    done = 0
    for line in _PRAGMA_LINE.finditer(text):
        tokens += split(text, done, line.start())
        tokens += as_pragma(Token("", False, *line.span(1)), split(text, *line.span(2)))
        done = line.end()
    return tokens + split(text, done)


def as_pragma(origin: Token, words: list[Token]) -> list[Token]:
    """A pragma on a line of its own. Its name is never a macro."""
    kept = len(words) if words and not expands_arguments(words[0].text) else 1
    return [
        origin._replace(text=PRAGMA_START),
        *(word._replace(spaced=True, final=True) for word in words[:kept]),
        *words[kept:],
        (words[-1] if words else origin)._replace(text=PRAGMA_END, spaced=False),
    ]


def expands_arguments(pragma_name: str) -> bool:
    return pragma_name not in _UNEXPANDED_PRAGMAS


def is_name(text: str) -> bool:
    return text.replace("$", "_").isidentifier()


def would_merge(left: str, right: str) -> bool:
    """Whether two characters, each from a token of its own, need a space between them."""
    if left.isalnum() or left in "_$.":
        return right.isalnum() or right in "_$.\"'" or (left in "eEpP" and right in "+-")
    return left in "+-*/%&|^<>=!:#" and right in "+-*/&|<>=:#"
