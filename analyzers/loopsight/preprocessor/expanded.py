"""Preprocessed text, and the way from any range of it back to what the user typed."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass, field
from operator import itemgetter
from typing import Literal, NamedTuple

from loopsight.preprocessor.macros import Macro, parse_definition
from loopsight.preprocessor.stretches import Expansion, MacroCall
from loopsight.preprocessor.tokens import Token
from loopsight.source.lines import LineIndex
from loopsight.source.positions import Location

ProblemKind = Literal[
    "missing-header", "unreadable-header", "error-directive", "malformed", "unresolved", "template"
]
"""An unresolved directive is malformed unless a macro is missing."""
_OUTPUT = itemgetter(0)


@dataclass(frozen=True, slots=True)
class PreprocessorProblem:
    location: Location
    message: str
    kind: ProblemKind
    names: tuple[str, ...] = ()
    """The header, or the names in an unresolved directive."""


class Piece(NamedTuple):
    """A stretch of one file in the output. Equal `branch`es lie in the same arm of the same `#if`."""

    output: int
    path: str
    source: int
    branch: int
    calls: list[MacroCall]


class Definition(NamedTuple):
    output: int
    path: str
    source: int


class _Place(NamedTuple):
    """Where an output character comes from: plain text at `source`, or the call that starts there."""

    piece: Piece
    source: int
    expansion: Expansion | None = None
    token: int = 0


@dataclass
class Expanded:
    text: str = ""
    texts: dict[str, str] = field(default_factory=dict)
    problems: list[PreprocessorProblem] = field(default_factory=list)
    macros: dict[str, Macro] = field(default_factory=dict)  # those defined at the end
    missing_headers: list[str] = field(default_factory=list)
    pieces: list[Piece] = field(default_factory=list)
    definitions: dict[str, list[Definition]] = field(default_factory=dict)
    _lines: dict[str, LineIndex] = field(default_factory=dict, compare=False)

    def locate(self, path: str, start: int, end: int) -> Location:
        """The location of a range of a user's file."""
        if path not in self._lines:
            self._lines[path] = LineIndex(self.texts[path])
        return self._lines[path].locate(path, start, end)

    def display(self, start: int, end: int) -> Location:
        """Where to show a range: in a macro's argument if it is all there, or else at the call."""
        at = bisect_right(self.pieces, start, key=_OUTPUT)
        if start < end <= (self.pieces[at].output if at < len(self.pieces) else len(self.text)):
            output, path, source, _, calls = self.pieces[at - 1]
            if not (calls or self.text[start].isspace() or self.text[end - 1].isspace()):
                return self.locate(path, start + source - output, end + source - output)
        first, last = self._ends(start, end)
        if _same_call(first, last):
            low, high = _extent(_tokens(first, last))
            return self.locate(first.piece.path, first.source + low, first.source + high)
        if last.piece.path != first.piece.path or last.source < first.source:
            last = first
        return self.locate(first.piece.path, first.source, _end(last) if end > start else first.source)

    def editable(self, start: int, end: int) -> Location | None:
        """The typed text that expands to this range and to nothing else."""
        first, last = self._ends(start, end)
        if first.piece.branch != last.piece.branch:
            return None
        if start >= end:
            return self.locate(first.piece.path, first.source, first.source) if first.token == 0 else None
        if first.token == 0 and (last.expansion is None or last.token >= len(last.expansion.tokens) - 1):
            return self.locate(first.piece.path, first.source, _end(last))
        if first.expansion and _same_call(first, last) and _is_lone_argument(first.expansion, first, last):
            return self.display(start, end)
        return None

    def spelling(self, start: int, end: int) -> Location:
        """Where the range's first token is spelt, which may be in a `#define`."""
        first, _ = self._ends(start, end)
        tokens = _tokens(first, first)
        if not tokens:
            return self.display(start, end)
        token = tokens[0]
        definitions = self.definitions.get(token.spelt_in or "", [])
        if index := bisect_right(definitions, start, key=_OUTPUT):
            _, path, source = definitions[index - 1]
            return self.locate(path, source + token.spelt_at, source + token.spelt_at + len(token.text))
        return self.locate(first.piece.path, first.source + token.start, first.source + token.end)

    def macro_for(self, start: int, end: int) -> str | None:
        """The macro without parameters whose whole body this range is, even within another macro's."""
        first, last = self._ends(start, end)
        tokens = _tokens(first, last) if _same_call(first, last) else []
        macro = parse_definition(tokens[0].spelt_in or "") if tokens else None
        if macro is None or macro.parameters is not None:
            return None
        is_whole = [(each.spelt_in, each.spelt_at) for each in tokens] == [
            (macro.definition, each.start) for each in macro.body
        ]
        return macro.name if is_whole else None

    def _ends(self, start: int, end: int) -> tuple[_Place, _Place]:
        end = min(end, len(self.text))
        while end - 1 > start and self.text[end - 1].isspace():
            end -= 1
        while start < end - 1 and self.text[start].isspace():
            start += 1
        return self._place(start), self._place(max(end - 1, start))

    def _place(self, offset: int) -> _Place:
        piece = self.pieces[max(bisect_right(self.pieces, offset, key=_OUTPUT) - 1, 0)]
        offset -= piece.output
        index = bisect_right(piece.calls, offset, key=_OUTPUT)
        if index:
            output, source, expansion = piece.calls[index - 1]
            beyond = offset - output - len(expansion.text)
            if beyond < 0:
                token = max(bisect_left(expansion.offsets, offset - output + 1) - 1, 0)
                return _Place(piece, piece.source + source, expansion, token)
            offset = source + len(expansion.call) + beyond
        return _Place(piece, piece.source + offset)


def _same_call(first: _Place, last: _Place) -> bool:
    return bool(first.expansion and first.expansion.tokens) and first[:2] == last[:2]


def _tokens(first: _Place, last: _Place) -> list[Token]:
    return first.expansion.tokens[first.token : last.token + 1] if first.expansion else []


def _extent(tokens: list[Token]) -> tuple[int, int]:
    return min(token.start for token in tokens), max(token.end for token in tokens)


def _end(place: _Place) -> int:
    return place.source + (len(place.expansion.call) if place.expansion else 1)


def _is_lone_argument(expansion: Expansion, first: _Place, last: _Place) -> bool:
    """Whether the tokens are all that an unbroken part of the call's text turns into."""
    tokens = _tokens(first, last)
    low, high = _extent(tokens)
    others = expansion.tokens[: first.token] + expansion.tokens[last.token + 1 :]
    others += [token for token, site in expansion.quoted if site.start < low or site.end > high]
    if any(low <= token.start and token.end <= high for token in others if token.text.strip()):
        return False
    reached = low
    for token in sorted(tokens, key=lambda token: (token.start, -token.end)):
        if expansion.call[reached : token.start].strip():
            return False
        reached = max(reached, token.end)
    # An argument that the body repeats, as in `x x`, has no one token at each of its places.
    typed = [token.start for token in tokens if token.spelt_in is None and token.text.strip()]
    inside_call = any(
        token.spelt_in is not None and (token.start, token.end) == (low, high) for token in tokens
    )
    return inside_call or typed == sorted(set(typed))
