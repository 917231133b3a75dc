"""How a file is laid out: lines, indentation and habits of style."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import count, pairwise

from loopsight.preprocessor.scanning import DirectiveLine, clean, scan
from loopsight.preprocessor.tokens import NAME, QUOTED
from loopsight.source.lines import BYTE_ORDER_MARK

_LINE_END = re.compile(r"\r\n?|\n")
_BLANKS = re.compile(r"[ \t\xa0]*")
_NOTHING_MORE = re.compile(r"[ \t\xa0]*(?://[^\r\n]*(?<!\\)|/\*(?:(?!\*/)[^\r\n])*\*/[ \t]*)?(?=[\r\n]|\Z)")
_CONDITIONAL = re.compile(r"#\s*(if|el|endif)")
# These speak of the whole block, and must be the first thing in it.
_BLOCK_PRAGMA = r"pragma\s+(?:clang\s+fp|fp|STDC|OPENCL\s+FP_CONTRACT|float_control)\b"
_BLOCK_PRAGMAS = re.compile(rf"(?:\s*#\s*{_BLOCK_PRAGMA}[^\r\n]*)*")
_DIRECTIVE_LINE = re.compile(
    rf"#\s*(?!{_BLOCK_PRAGMA})pragma\b.*|(?:\[\[.*\]\]|__attribute__\s*\(\(.*\)\)|_Pragma\s*\(.*\))"
)
_LABEL_OR_MACRO = re.compile(r"(?:\b\w+\s*:|\b[A-Z_][A-Z_\d]*(?:\([^;{}]*\))?)\s*\Z")
_ATTRIBUTE_BEFORE = re.compile(r"(?:\[\[[^;{}]*\]\]|__attribute__\s*\(\([^;{}]*\)\))\s*$")


class Layout:
    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def code(self) -> str:
        """The text at the same offsets, with comments and the insides of strings blanked."""
        return re.sub(QUOTED, lambda quoted: '"'.ljust(len(quoted[0])), clean(self.text))

    @cached_property
    def directives(self) -> list[DirectiveLine]:
        return scan("", self.text).directives

    def has_conditional(self, start: int, end: int) -> bool:
        return any(
            start <= line.start < end and line.name[:2] in ("if", "el", "en") for line in self.directives
        )

    def line_start(self, offset: int) -> int:
        start = max(self.text.rfind("\n", 0, offset), self.text.rfind("\r", 0, offset)) + 1
        return start or int(self.text.startswith(BYTE_ORDER_MARK))

    def line_end(self, offset: int) -> int:
        found = _LINE_END.search(self.text, offset)
        return found.start() if found else len(self.text)

    def next_line(self, offset: int) -> int:
        found = _LINE_END.search(self.text, offset)
        return found.end() if found else len(self.text)

    def newline(self, offset: int) -> str:
        """The line end in use at this place."""
        found = _LINE_END.search(self.text, offset) or _LINE_END.search(self.text)
        return found[0] if found else "\n"

    def indent(self, offset: int) -> str:
        found = _BLANKS.match(self.text, self.line_start(offset))
        return found[0] if found else ""

    def starts_line(self, offset: int) -> bool:
        return not self.text[self.line_start(offset) : offset].strip()

    def ends_line(self, offset: int) -> bool:
        """Whether no more than a comment follows."""
        return bool(_NOTHING_MORE.match(self.text, offset))

    def line_starts(self, start: int, end: int) -> Iterator[int]:
        """Of the lines that begin within a range."""
        return (found.end() for found in _LINE_END.finditer(self.text, start, end) if found.end() < end)

    @cached_property
    def step(self) -> str:
        """One level of indentation: the commonest after an opening brace."""
        lines = [
            (self.indent(start), code)
            for start in (0, *self.line_starts(0, len(self.text)))
            if (code := self._code_line(start)) and not code.startswith("#")
        ]
        steps = Counter(
            inner.removeprefix(outer)
            for (outer, code), (inner, _) in pairwise(lines)
            if code.endswith("{") and inner.startswith(outer) and inner != outer
        )
        return steps.most_common(1)[0][0] if steps else "    "

    @cached_property
    def pragmas_at_margin(self) -> bool:
        indents = re.findall(r"(?m)^([ \t]*)#\s*pragma\s+(?!OPENCL|once)", self.code)
        return 2 * indents.count("") > len(indents)

    @cached_property
    def braces_on_own_line(self) -> bool:
        gaps = re.findall(r"\b(?:for|if|while)\s*\(.*\)(\s*)\{", self.code)
        return 2 * sum("\n" in gap for gap in gaps) > len(gaps)

    def code_end(self, offset: int) -> int:
        """Just past the last code before `offset`."""
        while offset and self.code[offset - 1].isspace():
            offset -= 1
        return offset

    def with_directives(self, offset: int) -> int:
        """The start of the pragmas and attributes that lead up to `offset`, with any `#if` around them."""
        if attribute := _ATTRIBUTE_BEFORE.search(self.code, self.line_start(offset), offset):
            offset = attribute.start()
        depth = 0
        for start in self._lines_above(offset):
            code = self._code_line(start)
            if conditional := _CONDITIONAL.match(code):
                depth += {"endif": 1, "if": -1, "el": 0}[conditional[1]]
                if depth < 0 or (depth == 0 and conditional[1] == "el"):
                    break
            elif code and not _DIRECTIVE_LINE.fullmatch(code):
                break
            if code and depth == 0:
                offset = start + len(self.indent(start))
        return offset

    def comment_above(self, offset: int, comment: str) -> tuple[int, str] | None:
        """Where a comment on this line goes, and its text. None within a `#define`, which it would end."""
        line = self.line_start(offset)
        if self.text[:line].rstrip().endswith("\\"):
            return None
        first = self.with_directives(line + len(self.indent(line)))
        # Above the directives, unless an `#if` among them would end the comment's reach.
        start = line if self.has_conditional(first, line) else self.line_start(first)
        return start, f"{self.indent(line)}// {comment}{self.newline(line)}"

    def with_comments(self, offset: int) -> int:
        """The start of the comment lines straight above `offset`, which belong to what is there."""
        for start in self._lines_above(offset):
            line = self.text[start : self.line_end(start)].strip()
            if self._code_line(start) or not line:
                break
            is_within_comment = self.text.rfind("/*", 0, start) > self.text.rfind("*/", 0, start)
            if line.startswith(("//", "/*")) and not is_within_comment:
                offset = start + len(self.indent(start))
        return offset

    def with_labels(self, offset: int, limit: int) -> int:
        """The start of the labels, and macros that may hold pragmas, between `limit` and `offset`."""
        while (found := _LABEL_OR_MACRO.search(self.code, limit, offset)) and not self.is_directive(
            found.start()
        ):
            offset = self.with_directives(found.start())
        return offset

    def is_directive(self, offset: int) -> bool:
        return self._code_line(self.line_start(offset)).startswith("#")

    def is_continued(self, line_start: int) -> bool:
        """Whether a backslash joins this line to the one above."""
        return self.text.endswith(("\\\n", "\\\r\n", "\\\r"), 0, line_start)

    def block_top(self, opening: int) -> int:
        """Just past a brace, and the pragmas that must follow it at once."""
        found = _BLOCK_PRAGMAS.match(self.code, opening + 1)
        return self.code_end(found.end()) if found else opening + 1

    def _lines_above(self, offset: int) -> Iterator[int]:
        start = self.line_start(offset)
        while start > self.line_start(0) and self.starts_line(offset):
            start = self.line_start(start - (2 if self.text.endswith("\r\n", 0, start) else 1))
            yield start

    def _code_line(self, start: int) -> str:
        return self.code[start : self.line_end(start)].strip()


class Names:
    """Hands out names that nothing in the given texts uses, macros included."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._taken = {name for text in texts for name in re.findall(NAME, text)}
        self.made: set[str] = set()

    def fresh(self, *wishes: str) -> str:
        """The first wish that is free, or else the first with a number."""
        numbered = (f"{wishes[0]}{number}" for number in count(2))
        name = next(name for names in (wishes, numbered) for name in names if name not in self._taken)
        self._taken.add(name)
        self.made.add(name)
        return name

    def derived(self, name: str, suffix: str) -> str:
        """`row_sum` or `rowTotalSum`, in the manner of `name`."""
        is_camel = "_" not in name and re.search(r"[a-z][A-Z]", name)
        return self.fresh(name + suffix.title().replace("_", "") if is_camel else f"{name}_{suffix}")
