"""The macros that a command line can set, and the names whose values are derived from them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from loopsight.fixes.builds.outline import Outline, TopLevel, words_in
from loopsight.preprocessor.conditions import evaluate
from loopsight.preprocessor.expanded import Expanded
from loopsight.preprocessor.expansion import Budget, Expander, UnclosedCall
from loopsight.preprocessor.macros import Macro, parse_definition
from loopsight.preprocessor.tokens import NAME, NUMBER, is_name, split

_SCALAR = re.compile(
    r"(?:\b(?:(?:un)?signed|u?char|u?short|u?int|u?long|half|float|double|u?int\d+_t|size_t)\b ?)+"
)
_LITERAL = re.compile(rf"\(? ?{NUMBER} ?\)?")
_CONSTANT = re.compile(r"\b(?:const|constexpr|_*constant|enum|template)\b")
_INITIALISED = re.compile(rf"({NAME})\s*(?:\[[^\]]*\]\s*)*(?:=(?!=)|\{{)")
_CONSTRUCTED = re.compile(r"\bconst(?:expr)?\b[\w\s:]*\([^{}]*\)\s*$")
_DECLARED = re.compile(rf"[\w>)]\s*(?<!\w)({NAME})\s*(?:[=,({{\[]|$)")
_ARGUMENTS = re.compile(
    r"\b(?!array|pipe|template)\w+\s*<([^;{}&|]*)>|(?:_int|_type|_size|_BitInt)\s*\(([^()]*)\)"
)
_TEMPLATE = re.compile(r"\btemplate\s*<([^;{}]*?)>\s*[A-Za-z_\[]")
_BUILT_IN_SIZE = re.compile(rf"\bsizeof\s*\(\s*{_SCALAR.pattern}\s*\)")


@dataclass(frozen=True, slots=True)
class BuildMacro:
    """A macro as it is in one build. Another build may give it any value of the same kind."""

    name: str
    text: str | None
    """Its body after expansion; None if it is not defined."""
    kind: Literal["integer", "real", "type", "code"] = "code"
    value: int = 0
    is_literal: bool = False

    @property
    def clause(self) -> str:
        if self.text is None:
            return f"`{self.name}` is not defined"
        if self.kind == "code":
            return f"`{self.name}` stays as it is defined"
        return f"`{self.name}` is {self.value if self.kind == 'integer' else f'`{self.text}`'}"

    @property
    def violation(self) -> str | None:
        """An `#if` condition that holds in every build where it differs, if one can be written."""
        if self.text is None:
            return f"defined({self.name})"
        if self.kind == "integer":
            return (
                f"{self.name} != {self.value}" if self.value else f"!defined({self.name}) || {self.name} != 0"
            )
        return None if self.text else f"!defined({self.name})"


def macro_table(preprocessed: Expanded) -> dict[str, Macro]:
    """Those that are undefined again before the end count too."""
    defined = filter(None, map(parse_definition, preprocessed.definitions))
    return {macro.name: macro for macro in defined} | preprocessed.macros


def describe(name: str, table: dict[str, Macro]) -> BuildMacro:
    macro = table.get(name)
    if macro is None:
        return BuildMacro(name, None)
    body = " ".join(token.text for token in macro.body)
    if macro.parameters is not None:
        return BuildMacro(name, body)
    try:
        words = [token.text for token in Expander(table, Budget(), lambda _: "0").expand(split(name))]
    except UnclosedCall:
        return BuildMacro(name, body)
    text, is_literal = " ".join(words), bool(_LITERAL.fullmatch(body))
    if _SCALAR.fullmatch(text):
        return BuildMacro(name, text, "type")
    if not words or any(is_name(word) and word not in ("true", "false") for word in words) or '"' in text:
        return BuildMacro(name, text)
    result = evaluate(words)
    return BuildMacro(name, text, "real" if result.mistake else "integer", result.number, is_literal)


def guarded(outline: Outline) -> set[str]:
    """The macros that an `#error` already holds to one value."""
    names = set()
    for group in outline.groups:
        if group.outer is None and group.arms[0].is_error:
            line = group.arms[0].line
            condition = f"defined {line.argument}" if line.name == "ifdef" else line.argument
            terms = (
                re.fullmatch(r"\W*(?:(\w+)\W*!=\s*-?\d+|defined\W+(\w+))\W*", each)
                for each in condition.split("||")
            )
            names |= {term[1] or term[2] for term in terms if term and (term[1] or "!" not in term[0])}
    return names


def derived_names(items: Collection[TopLevel], macros: Collection[str]) -> dict[str, set[str]]:
    """Taint analysis: for each constant, type or template parameter, the macros that it may depend on."""
    taint = defaultdict(set, {name: {name} for name in macros})
    # A size may come from an array's length or a template's argument, in ways that no name shows.
    taint["sizeof"] = set(macros)
    flows = [flow for item in items for flow in _flows(item, items) if flow[0] and flow[1]]
    changed = True
    while changed:
        changed = False
        for sources, targets in flows:
            behind = macros_behind(sources, taint)
            for target in targets:
                if not behind <= taint[target]:
                    taint[target] |= behind
                    changed = True
    return {name: behind for name, behind in taint.items() if behind}


def macros_behind(words: Collection[str], taint: Mapping[str, set[str]]) -> set[str]:
    return {macro for word in words for macro in taint.get(word, ())}


def value_words(code: str) -> set[str]:
    return words_in(re.sub(r"\.\s*size\s*\(|\b_*alignof\b", " sizeof ", _BUILT_IN_SIZE.sub("", code)))


def _flows(item: TopLevel, everything: Collection[TopLevel]) -> Iterator[tuple[set[str], set[str]]]:
    """Pairs of words, and the names that may be derived from them."""
    if item.is_macro or ("constexpr" in item.uses and "return" in item.uses and not _launches(item)):
        yield value_words(item.code), set(item.declares)
    for statement in item.code.split(";"):
        words = value_words(statement)
        if "enum" in words:
            yield words, words
        elif _CONSTANT.search(statement):
            yield words, set(_INITIALISED.findall(statement))
            if direct := _CONSTRUCTED.search(statement):
                yield words, set(re.findall(rf"({NAME})\s*\(", direct[0].partition("=")[0]))
        for found in _ARGUMENTS.finditer(statement):
            yield (
                value_words(found[1] or found[2] or ""),
                set(_DECLARED.findall(statement)[-1:]) | _alias(statement),
            )
        if "typedef" in words or "using" in words:
            yield words_in(re.sub(r"[<\[].*[>\]]", "", statement, flags=re.DOTALL)), _alias(statement)
    if parameters := {
        name for head in _TEMPLATE.findall(item.code) for name in re.findall(r"(\w+)\s*(?:[,=]|$)", head)
    }:
        statements = (
            each for user in everything if user.uses & item.declares for each in user.code.split(";")
        )
        for words in map(value_words, statements):
            if words & item.declares:
                yield words, parameters


def _alias(statement: str) -> set[str]:
    found = re.search(
        r"\busing\s+(\w+)\s*=|\btypedef\b.*?(\w+)\s*(?:(?:\[|__attribute).*)?$", statement, re.DOTALL
    )
    return {found[1] or found[2]} if found else set()


def _launches(item: TopLevel) -> bool:
    return not item.uses.isdisjoint(("single_task", "parallel_for", "main"))
