"""Splits a command line into words, as a POSIX shell or Windows would."""

import re

_WINDOWS = re.compile(r"(?:(?<!\w)|(?<=[-/]I))[A-Za-z]:[\\/]|\.exe\b")
# Any other backslash is kept, as that of a relative path from Windows.
_ESCAPE = r"""\\(?P<escaped>[ \t"'\\()<>&;|$*?#!`{}\[\]])"""
_REST = r"""|"(?P<double>(?:[^"\\]|\\.)*+)"|(?P<space>\s+)|(?P<unclosed>["{}])|(?P<plain>.)"""
_POSIX_PIECE = re.compile(rf"{_ESCAPE}|'(?P<single>[^']*)'{_REST.format(chr(39))}", re.DOTALL)
_WINDOWS_PIECE = re.compile(
    r"""\\(?P<escaped>")|(?:(?<![^\s=])|(?<=-[DI]))'(?P<single>[^']*)'""" + _REST.format(""), re.DOTALL
)


def split_words(command: str) -> list[str]:
    """A command with a drive letter or an `.exe` is from Windows, where `\\` and `'` are parts of paths."""
    is_windows = bool(_WINDOWS.search(command))
    escaped_in_quotes = r'\\("|\\$)' if is_windows else r'\\(["\\$`])'
    words: list[str] = []
    is_open = False
    text = re.sub(r"[\\^]\r?\n|\xa0", " ", command)
    for piece in (_WINDOWS_PIECE if is_windows else _POSIX_PIECE).finditer(text):
        kind = piece.lastgroup
        if kind == "unclosed":
            raise ValueError("flags whose quotes are closed")
        if kind != "space":
            words += [] if is_open else [""]
            words[-1] += (
                re.sub(escaped_in_quotes, r"\1", piece[kind]) if kind == "double" else piece[kind or 0]
            )
        is_open = kind != "space"
    return words
