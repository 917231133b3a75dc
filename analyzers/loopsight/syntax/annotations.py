"""Lifts pragmas and attributes out of the text, since the grammar allows them in few places."""

import re
from collections.abc import Iterator
from dataclasses import replace

from loopsight.syntax.brackets import LITERAL, closing, comma_separated, trimmed
from loopsight.syntax.tree import Annotation

_OPENING = re.compile(
    rf"(?=[R\"'#_\[a])(?:{LITERAL}|(?P<pragma>#[ \t]*pragma\b[ \t]*(?P<name>\w*)[^\n]*)"
    r"|(?P<gnu>\b__attribute(?:__)?\s*(?=\())|(?P<standard>\[\s*\[)|(?P<alignas>\balignas\s*(?=\()))"
)
_NAME = re.compile(r"\w+(?:\s*::\s*\w+)?")
_USING = re.compile(r"\s*using\s+(\w+)\s*:")
_SPACE = re.compile(r"\s*")


def lift_annotations(text: str) -> tuple[str, tuple[Annotation, ...]]:
    """The text with spaces in their place, and the annotations in order."""
    pieces, found, done = [], [], 0
    position = 0
    while match := _OPENING.search(text, position):
        position = match.end()
        end, annotations = _read(text, match)
        if end is not None:
            pieces += [text[done : match.start()], " " * (end - match.start())]
            found += [(match.start(), end, annotation) for annotation in annotations]
            done = position = end
    code = "".join([*pieces, text[done:]])
    anchored, anchor = [], 0
    for start, end, annotation in found:
        if end > anchor:
            anchor = _SPACE.match(code, end).end()  # type: ignore[union-attr]
        anchored.append(replace(annotation, anchor=anchor, brackets=(start, end)))
    return code, tuple(anchored)


def _read(text: str, match: re.Match[str]) -> tuple[int | None, list[Annotation]]:
    if match["pragma"]:
        start, end = trimmed(text, *match.span())
        rest = trimmed(text, match.end("name"), end)
        arguments = (rest,) if rest[0] < rest[1] else ()
        return end, [Annotation("pragma", match["name"], start, end, match.span("name"), arguments, 0)]
    if not (match["gnu"] or match["standard"] or match["alignas"]):
        return None, []
    opening = match.start() if match["standard"] else match.end()
    after = closing(text, opening)
    if after is None:
        return None, []
    if match["alignas"]:
        return after, list(_attributes(text, match.start(), after))
    first, last = trimmed(text, opening + 1, after - 1)
    return after, list(_attributes(text, first + 1, last - 1))


def _attributes(text: str, start: int, end: int) -> Iterator[Annotation]:
    namespace = ""
    if using := _USING.match(text, start, end):
        namespace, start = f"{using[1]}::", using.end()
    for first, last in comma_separated(text, start, end):
        if name := _NAME.match(text, first, last):
            opening = text.find("(", name.end(), last)
            arguments = comma_separated(text, opening + 1, last - 1) if opening >= 0 else []
            written = namespace + "".join(name[0].split())
            yield Annotation("attribute", written, first, last, name.span(), tuple(arguments), 0)
