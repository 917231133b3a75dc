"""The tokens of preprocessed OpenCL C, without its pragmas and well-formed attributes."""

import re
from typing import NamedTuple

_TOKEN = re.compile(
    r"""(?:L|u8?|U)?(?:"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)+')|[A-Za-z_$][\w$]*"""
    r"|\.?\d(?:[eEpP][-+]|[\w.])*"
    r"|\.\.\.|<<=|>>=|->|\+\+|--|<<|>>|&&|\|\||[-+*/%&|^<>=!]=|<%|%>|<:|:>|\S"
)
_PRAGMA = re.compile(r"^[^\S\n]*#[ \t]*pragma\b.*", re.MULTILINE)
END = ""
ATTRIBUTE = "__attribute__"
SPACES = ("global", "local", "constant", "private")
ACCESS = ("read_only", "write_only", "read_write")
_SPELLINGS = {
    **{f"__{word}": word for word in (*SPACES, *ACCESS, "kernel")},
    **{
        f"__{word}{end}": word
        for word in ("const", "volatile", "restrict", "inline", "signed")
        for end in ("", "__")
    },
    **dict.fromkeys(["__typeof", "typeof"], "__typeof__"),
    **dict.fromkeys(["__alignof", "__alignof__"], "_Alignof"),
    **dict.fromkeys(["__asm", "asm"], "__asm__"),
    "_Bool": "bool",
    "__attribute": ATTRIBUTE,
    "<%": "{",
    "%>": "}",
    "<:": "[",
    ":>": "]",
}
_ONLY_BEFORE_PARENTHESIS = ("typeof", "asm")
_DEPTH = {"(": 1, "[": 1, ")": -1, "]": -1}


class Tokens(NamedTuple):
    words: list[str]
    """Each in its plainest spelling. Several of `END` follow the last."""
    ranges: list[tuple[int, int]]
    attributes: list[tuple[int, str]]
    """The name of each, after the position of the token that follows it."""


def is_word(token: str) -> bool:
    return (token[:1].isidentifier() or token[:1] == "$") and token[-1] not in "'\""


def tokenise(text: str) -> Tokens:
    found = list(_TOKEN.finditer(_PRAGMA.sub(lambda pragma: " " * len(pragma[0]), text)))
    words = [_SPELLINGS.get(match[0], match[0]) for match in found] + [END] * 4
    tokens, at = Tokens([], [], []), 0
    while at < len(found):
        word = words[at]
        if word in (ATTRIBUTE, "[", "__extension__") and (after := _attribute(words, at, tokens)):
            at = after
            continue
        is_name = found[at][0] in _ONLY_BEFORE_PARENTHESIS and words[at + 1] != "("
        tokens.words.append(found[at][0] if is_name else word)
        tokens.ranges.append(found[at].span())
        at += 1
    tokens.words.extend([END] * 4)
    tokens.ranges.extend([tokens.ranges[-1] if tokens.ranges else (0, 0)] * 4)
    return tokens


def past_brackets(words: list[str], at: int) -> int | None:
    """The position after the bracket that closes the one at `at`."""
    depth = 0
    for position in range(at, len(words)):
        depth += _DEPTH.get(words[position], 0)
        if depth == 0:
            return position + 1
    return None


def _attribute(words: list[str], at: int, tokens: Tokens) -> int | None:
    """The position after it, if it is well formed."""
    if words[at] != ATTRIBUTE:
        return at + 1 if words[at] != "[" else past_brackets(words, at) if words[at + 1] == "[" else None
    if words[at + 1 : at + 3] != ["(", "("]:
        return None
    at, names = at + 3, []
    while True:
        if is_word(words[at]):
            names.append((len(tokens.words), words[at].strip("_")))
            at += 1
            if words[at] == "(":
                at = past_brackets(words, at) or at
        if words[at] != ",":
            break
        at += 1
    if words[at : at + 2] != [")", ")"]:
        return None
    tokens.attributes.extend(names)
    return at + 2
