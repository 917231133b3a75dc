"""Lays out the code that takes a loop's place, in the manner of the user's file."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from loopsight.fixes.fix import Edit
from loopsight.offload.port.source import CannotPort, LoopSource
from loopsight.source.lines import BYTE_ORDER_MARK

_HOST_PRAGMA = re.compile(r"\s*#\s*pragma\s+(?:omp|acc|GCC|clang|simd|vector)\b")


class Splice(NamedTuple):
    start: int
    end: int
    lines: Sequence[str]


class LoopText:
    def __init__(self, source: LoopSource) -> None:
        self.path, self.layout = source.path, source.layout
        self.whole = source.where(source.site.loop)
        self.start, self.end = self.layout.with_directives(self.whole.start), self.whole.end

    def braced(self, opening: str, inside: Iterable[str], closing: str = "") -> list[str]:
        return [opening + "{", *(self.layout.step + line if line else line for line in inside), "}" + closing]

    def guarded(self, tests: Sequence[str], inside: list[str], otherwise: list[str] | None) -> list[str]:
        """A block that ends the life of its buffers, and that an `else` after it cannot be mistaken for."""
        has_buffers = any(line.startswith("sycl::buffer") for line in inside)
        is_last = otherwise or not self.layout.text[self.end : self.layout.line_end(self.end)].strip()
        remark = " // The buffers copy their results back here." if has_buffers and is_last else ""
        block = self.braced(f"if ({' && '.join(dict.fromkeys(tests))}) " if tests else "", inside, remark)
        block += self.braced("else ", otherwise) if otherwise else []
        return (
            self.braced("", block)
            if tests and re.match(r"\s*else\b", self.layout.code[self.end :])
            else block
        )

    def on_host(self, splices: Iterable[Splice] = ()) -> list[str]:
        return self.quoted(self.start, self.end, splices)

    def on_device(self, start: int, end: int, splices: Iterable[Splice], *, is_body: bool) -> list[str]:
        lines = self.quoted(start, end, splices, is_body=is_body)
        return [line for line in lines if not _HOST_PRAGMA.match(line)]

    def quoted(self, start: int, end: int, splices: Iterable[Splice], *, is_body: bool = False) -> list[str]:
        """Without the indentation of its first line, or if it is a loop's body, that of the others."""
        layout, text, at = self.layout, "", start
        if re.search(r'\\\r?\n|R"', layout.text[start:end]):
            raise CannotPort("it has a continued line or a raw string, which could not be indented")
        for splice in sorted(splices):
            text += layout.text[at : splice.start]
            line_break = f"\n{layout.indent(splice.start)}"
            is_amid_line = "".join(splice.lines).startswith("#") and re.search(r"\S[^\S\r\n]*\Z", text)
            text, at = text + line_break * bool(is_amid_line) + line_break.join(splice.lines), splice.end
        first, *rest = (line.rstrip() for line in re.split(r"\r\n?|\n", text + layout.text[at:end]))
        indent = layout.indent(self.whole.start if start == self.start else start)
        if not layout.starts_line(start) and (is_body or not first):
            indents = (re.split(r"\S", line)[0] for line in rest if line.strip()[:1] not in ("", "#"))
            indent = min(indents, key=len, default="")
        lines = [first.strip(), *(line.removeprefix(indent) for line in rest)]
        return "\n".join(lines).strip("\n").split("\n")

    def replaced_by(self, lines: Sequence[str]) -> Edit:
        indent, newline = self.layout.indent(self.whole.start), self.layout.newline(self.whole.start)
        text = newline.join(indent + line if line else line for line in lines)
        if self.layout.starts_line(self.start):
            return Edit(self.path, self.layout.line_start(self.start), self.end, text)
        return Edit(self.path, self.start, self.end, text.lstrip())

    def include(self) -> tuple[Edit, ...]:
        """Before all other code, as the user's macros could break the header."""
        layout = self.layout
        if re.search(r"#\s*include\s*<(?:sycl|CL)/sycl\.hpp>", layout.code):
            return ()
        first = len(layout.code) - len(layout.code.removeprefix(BYTE_ORDER_MARK).lstrip())
        is_include = re.match(r"#\s*include", layout.code[first:])
        at = first if is_include else layout.line_start(layout.with_comments(first))
        at = at if not layout.code[at:first].strip() and layout.starts_line(first) else layout.line_start(0)
        text = "#include <sycl/sycl.hpp>" + layout.newline(at) * (1 if is_include else 2)
        return (Edit(self.path, at, at, text),)
