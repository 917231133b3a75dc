"""Picks the macros, include folders and board out of a vendor compiler's command line."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from loopsight.settings.values import split_words

_WITH_VALUE = re.compile(
    r"(-D|-U|-I|-isystem|-iquote|--?board|-Xsboard|-Xstarget|-o|-[lL](?!\w*-))=?(.*)", re.S
)
_LIKE_VALUED = ("-opt", "-output", "-board-package", "-boards", "-list", "-library")
_NUMBER_FOLLOWS = re.compile(r"--?(?:Xs)?(?:fmax|clock|no-interleaving|fp-model)")
_TYPESET_DASH = re.compile("^[\u2010-\u2015\u2212]")
_BOARDS = {"pac_a10": "pac_a10", "385a": "385a", "a10gx": "a10gx"}


@dataclass
class CommandLine:
    defines: dict[str, str] = field(default_factory=dict)
    include_dirs: list[str] = field(default_factory=list)
    board: str | None = None
    flags: list[str] = field(default_factory=list)


def read_command_line(words: Sequence[str]) -> CommandLine:
    """The program's name and its input and output files are dropped, as is a board that we do not model."""
    result = CommandLine()
    rest = _unwrapped(words)
    for word in rest:
        match = None if word.startswith(_LIKE_VALUED) else _WITH_VALUE.fullmatch(word)
        if match:
            _apply(result, match[1], match[2] or next(rest, ""))
        elif _NUMBER_FOLLOWS.fullmatch(word):
            following = next(rest, "")
            result.flags += (
                [word, following] if following.startswith("-") else [f"{word}={following}".rstrip("=")]
            )
        elif word.startswith("-"):
            result.flags.append(word.replace('"', ""))
    return result


def _unwrapped(words: Sequence[str]) -> Iterator[str]:
    """oneAPI passes flags to its back end as `-Xs "-a -b"`. Flags copied from a PDF start with dashes."""
    rest = (_TYPESET_DASH.sub("-", word) for word in words)
    for word in rest:
        yield from split_words(next(rest, "")) if word in ("-Xs", "-Xsycl-target-backend") else [word]


def _apply(result: CommandLine, flag: str, value: str) -> None:
    if flag == "-D" and value:
        name, equals, body = value.partition("=")
        result.defines[name] = body if equals else "1"
    elif flag == "-U":
        result.defines.pop(value, None)
    elif flag in ("-I", "-isystem", "-iquote") and value:
        result.include_dirs.append(value)
    elif flag.endswith(("board", "target")):
        result.board = next((board for part, board in _BOARDS.items() if part in value.lower()), result.board)
