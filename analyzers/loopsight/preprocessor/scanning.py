"""Turns a file into ASCII of the same length, free of comments, and cuts it at its directives.

Keeping the length means that an offset in the clean text is an offset in the user's file.
"""

import re
from typing import NamedTuple

from loopsight.errors import RefusedInput
from loopsight.limits import MAX_DIRECTIVES, MAX_FILE_BYTES
from loopsight.preprocessor.templates import find_tag, render_once
from loopsight.source.kinds import require_text

_SPLICE = r"\\[ \t]*+\n"
# In GBK and Shift-JIS a character may end in the byte of a backslash. That one joins no lines
# and escapes no quote.
_NOISE = re.compile(
    rf"""
      //(?:[^\n\\]++|(?<=[\x00-\x7f]){_SPLICE}|\\)*+
    | /\*[^*]*+(?:\*(?!/)[^*]*+)*+(?:\*/)?
    | "(?<=R")(?P<fence>[^\s()\\"]{{0,16}})\((?s:.*?)(?:\)(?P=fence)"|\Z)
    | "(?:[^"\\\n]++|(?<=[\udc80-\udcff])\\(?=")|{_SPLICE}|\\.)*+"?
    | '(?<![0-9a-fA-F]')(?:[^'\\\n]|\\.){{1,10}}'
    | \\(?:(?<=[\w+\-<>=&|\#]\\)[ \t]*+\n[^\s"'/\\]*+|[ \t]*+\n)
    """,
    re.VERBOSE,
)
_CONTROLS_TO_SPACES = {code: " " for code in (*range(32), 127) if chr(code) not in "\t\n"}
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_DIRECTIVE = re.compile(r"\n[ \t]*+(#[ \t]*+(\w*)[ \t]*+(.*))")


class DirectiveLine(NamedTuple):
    name: str
    argument: str
    start: int
    argument_start: int
    end: int


class Scan(NamedTuple):
    original: str
    text: str
    directives: list[DirectiveLine]
    template_tag: tuple[int, int] | None


def scan(path: str, original: str) -> Scan:
    if len(original) > MAX_FILE_BYTES:
        raise RefusedInput(f"{path} has {len(original):,} characters; the limit is {MAX_FILE_BYTES:,}")
    require_text(path, original)
    text = clean(original) + "\n"
    tag = find_tag(text)
    if text.count("#") + (text.count("{") if tag else 0) > MAX_DIRECTIVES:
        raise RefusedInput(f"{path} has more than {MAX_DIRECTIVES:,} preprocessor directives")
    if tag:
        text = render_once(text)
    directives = [
        DirectiveLine(match[2], match[3].rstrip(), match.start(1) - 1, match.start(3) - 1, match.end() - 1)
        for match in _DIRECTIVE.finditer("\n" + text)
    ]
    return Scan(original, text, directives, tag)


def clean(text: str) -> str:
    if "\r" in text:
        text = text.replace("\r\n", " \n").replace("\r", "\n")
    text = _NOISE.sub(_quieten, text).translate(_CONTROLS_TO_SPACES)
    return text if text.isascii() else _NOT_ASCII.sub(_plain_character, text)


def open_comment(original: str) -> int | None:
    """Where a comment starts that is never closed."""
    if original.rfind("/*") <= original.rfind("*/"):
        return None
    comments = (match for match in _NOISE.finditer(original) if match[0].startswith("/*"))
    return next((match.start() for match in comments if not match[0][2:].endswith("*/")), None)


def _quieten(match: re.Match[str]) -> str:
    found = match[0]
    if found[0] == "/":
        return " " * len(found)
    if match["fence"] is not None:
        return '"' + re.sub(r'["\\\n]', " ", found[1:-1]) + '"'
    if "\\" not in found:
        return found
    if found == "\\\n":
        return "  "
    # What follows a line splice moves up to meet what precedes it, and the padding goes last.
    return re.sub(_SPLICE, "", re.sub(r'(?<=[\udc80-\udcff])\\(?=")', " ", found)).ljust(len(found))


def _plain_character(match: re.Match[str]) -> str:
    """Letters and accents stay letters, mostly distinct ones; odd spaces and stray bytes become spaces."""
    character = match[0]
    return chr(ord("A") + ord(character) % 26) if f"_{character}".isidentifier() else " "
