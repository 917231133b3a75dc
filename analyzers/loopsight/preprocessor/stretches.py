"""Expands the text between two directives. All but the macro calls is copied as it stands."""

import re
from collections.abc import Callable, Iterator
from itertools import accumulate, compress
from typing import NamedTuple

from loopsight.preprocessor.expansion import Budget, Expander, UnclosedCall
from loopsight.preprocessor.macros import Macro
from loopsight.preprocessor.tokens import NAME, NUMBER, QUOTED, Token, split_call, would_merge

_WORD = re.compile(f"({QUOTED}|{NAME}|{NUMBER})")
_PARENTHESIS = re.compile(r"""[()]|"(?:[^"\\\n]++|\\.)*+"?|'\\?.'""")
_TOKENS_PER_CALL = 4  # what setting up a call costs, in the time of a token
_OPENING = re.compile(r"\s*+\(")


class Expansion(NamedTuple):
    """What one outermost macro call became. `offsets` says where each token lies in `text`."""

    call: str
    text: str
    tokens: list[Token]
    offsets: list[int]
    quoted: list[tuple[Token, Token]]
    mistakes: list[str]
    cost: int


class MacroCall(NamedTuple):
    """An expansion's place: in the stretch's output, then in its source."""

    output: int
    source: int
    expansion: Expansion


class Stretch(NamedTuple):
    text: str
    calls: list[MacroCall]
    mistakes: list[tuple[int, int, str]]
    cost: int
    open_call: int | None  # where a call starts that goes on past a directive; `text` ends before it


def closing_parenthesis(text: str, start: int) -> int | None:
    """The offset after the `)` that closes the first group opened from `start` on, or an earlier one."""
    depth = 0
    for match in _PARENTHESIS.finditer(text, start):
        depth += match[0] == "("
        if match[0] == ")":
            depth -= 1
            if depth <= 0:
                return match.end()
    return None


class StretchExpander:
    """`built_in` gives the value of a macro such as `__LINE__` at an offset of the stretch."""

    def __init__(self, macros: dict[str, Macro], budget: Budget, built_in: Callable[[str, int], str]) -> None:
        self.reusable = True
        self._macros = macros
        self._budget = budget
        self._built_in = built_in
        self._known: dict[str, Expansion] = {}

    def expand(self, source: str, skip: int, may_stay_open: Callable[[int], bool]) -> Stretch:
        """Macros before offset `skip` are left alone."""
        parts: list[str] = []
        calls: list[MacroCall] = []
        mistakes: list[tuple[int, int, str]] = []
        copied = length = 0
        spent_before = self._budget.spent
        open_call = None
        for start, name in self._macro_names(source):
            if start < max(copied, skip):
                continue
            try:
                expansion = self._call_at(source, start, name)
            except UnclosedCall:
                self.reusable = False
                if may_stay_open(start + len(name)):
                    open_call = start
                    break
                mistakes.append((start, start + len(name), f"the call of macro `{name}` is never closed"))
                continue
            if expansion is None:
                continue
            end = start + len(expansion.call)
            before = source[start - 1] if start > copied else parts[-1][-1] if parts else " "
            lead = " " * would_merge(before, expansion.text[0])
            trail = " " * would_merge(expansion.text[-1], source[end : end + 1] or " ")
            parts += (source[copied:start], lead + expansion.text + trail)
            length += start - copied + len(lead)
            calls.append(
                MacroCall(
                    length, start, expansion._replace(text=expansion.text + trail) if trail else expansion
                )
            )
            length += len(expansion.text) + len(trail)
            mistakes += [(start, end, mistake) for mistake in expansion.mistakes]
            copied = end
        parts.append(source[copied:open_call])
        return Stretch("".join(parts), calls, mistakes, self._budget.spent - spent_before, open_call)

    def _macro_names(self, source: str) -> Iterator[tuple[int, str]]:
        # This looks at every word of the design, so no Python code runs per word.
        pieces = _WORD.split(source)
        words = pieces[1::2]
        if self._macros.keys().isdisjoint(words):
            return iter(())
        starts = list(accumulate(map(len, pieces)))[::2]
        return compress(zip(starts, words, strict=False), map(self._macros.__contains__, words))

    def _call_at(self, source: str, start: int, name: str) -> Expansion | None:
        """The shortest call that needs nothing after it. Its result may name a macro that takes more."""
        end = start + len(name)
        expansion = None
        unclosed = False
        wants_arguments = self._macros[name].parameters is not None
        while True:
            if unclosed or (wants_arguments and _OPENING.match(source, end)):
                closing = closing_parenthesis(source, end)
                if closing is None:
                    self._budget.spend_on_text(4 * (len(source) - end), name)
                    raise UnclosedCall
                end = closing
            elif wants_arguments or expansion:
                return expansion
            try:
                expansion = self._expand_call(source[start:end], start, name)
            except UnclosedCall:
                unclosed = True
                continue
            unclosed = False
            last = self._macros.get(expansion.tokens[-1].text) if expansion.tokens else None
            wants_arguments = last is not None and last.parameters is not None

    def _expand_call(self, call: str, start: int, name: str) -> Expansion:
        if known := self._known.get(call):
            self._budget.spend(known.cost, name)
            return known

        def built_in(name: str) -> str:
            self.reusable = False
            return self._built_in(name, start)

        spent_before = self._budget.spent
        self._budget.require(len(call) // 2, name)
        self._budget.spend(_TOKENS_PER_CALL + len(call) // 4, name)
        expander = Expander(self._macros, self._budget, built_in)
        tokens = expander.expand(split_call(call))
        self._budget.spend_on_text(sum(len(token.text) for token in tokens), name)
        text, offsets = _join(tokens)
        cost = self._budget.spent - spent_before
        expansion = Expansion(call, text, tokens, offsets, expander.quoted, expander.mistakes, cost)
        if self.reusable:
            self._known[call] = expansion
        return expansion


def _join(tokens: list[Token]) -> tuple[str, list[int]]:
    parts = []
    offsets = []
    length = 0
    last = "\n"
    for token in tokens:
        if last != "\n" and (token.spaced or would_merge(last, token.text[0])):
            parts.append(" ")
            length += 1
        parts.append(token.text)
        offsets.append(length)
        length += len(token.text)
        last = token.text[-1]
    return "".join(parts) or " ", offsets
