"""Make's variables, references and functions."""

import os.path
import re
from collections import ChainMap
from collections.abc import Callable, Iterator
from itertools import pairwise, zip_longest
from pathlib import Path
from typing import NamedTuple

from loopsight.project.build import UNKNOWN, Evaluation


class MakeVariable(NamedTuple):
    value: str
    is_recursive: bool = False
    origin: str = "file"


Variables = ChainMap[str, MakeVariable]

_OF_EACH_WORD: dict[str, Callable[[str], str]] = {
    "strip": str,
    "dir": lambda word: word[: word.rfind("/") + 1] or "./",
    "notdir": lambda word: word.rpartition("/")[2],
    "suffix": lambda word: "".join(re.findall(r"\.[^./]*$", word)),
    "basename": lambda word: re.sub(r"\.[^./]*$", "", word),
}
_ARGUMENTS = dict.fromkeys([*_OF_EACH_WORD, "sort", "words", "firstword", "lastword", "wildcard", "shell"], 1)
_ARGUMENTS |= dict.fromkeys(("abspath", "realpath", "value", "origin", "eval", "info", "warning", "error"), 1)
_ARGUMENTS |= dict.fromkeys(
    ("findstring", "filter", "filter-out", "word", "addprefix", "addsuffix", "join"), 2
)
_ARGUMENTS |= dict.fromkeys(("subst", "patsubst", "wordlist", "if", "foreach"), 3)
_ARGUMENTS |= dict.fromkeys(("call", "or", "and", "file", "flavor", "let", "intcmp", "guile"), 99)
_ENDS_IN_MACRO = re.compile(r"-D\s*\w+=$")


def stem_of(pattern: str, word: str) -> str | None:
    """What `%` stands for, if the word matches."""
    before, percent, after = pattern.partition("%")
    if not percent:
        return "" if word == pattern else None
    fits = len(word) >= len(before) + len(after) and word.startswith(before) and word.endswith(after)
    return word[len(before) : len(word) - len(after)] if fits else None


def outside_references(text: str, wanted: str) -> Iterator[int]:
    """The offsets of these characters, where no bracket is open."""
    depth = 0
    for found in re.finditer(f"[(){{}}{re.escape(wanted)}]", text):
        depth = max(depth + (found[0] in "({") - (found[0] in ")}"), 0)
        if not depth and found[0] in wanted:
            yield found.start()


def split_arguments(text: str, most: int) -> list[str]:
    cuts = [-1, *list(outside_references(text, ","))[: most - 1], len(text)]
    return [text[start + 1 : end] for start, end in pairwise(cuts)]


class MakeExpander:
    def __init__(self, run: Evaluation, folder: Path, parse: Callable[[str], None]) -> None:
        self._run, self._folder, self._parse = run, folder, parse
        self._depth = 0

    def expand(self, text: str, variables: Variables) -> str:
        self._depth += 1
        self._run.spend(text, depth=self._depth)
        done, at = "", 0
        while (start := text.find("$", at)) >= 0:
            done += text[at:start]
            opening = text[start + 1 : start + 2]
            at = _closing(text, start + 1) + 1 if opening in ("(", "{") else start + 2
            name = text[start + 2 : at - 1] if opening in ("(", "{") else opening
            value = "$" if opening == "$" else self._reference(name, variables)
            if (
                not value
                and name not in variables
                and name.isidentifier()
                and _ENDS_IN_MACRO.search(done[-80:])
            ):
                value = self._run.unknown(f"$({name})")  # for the user or the environment to give
            self._run.spend(value)
            done += value
        self._depth -= 1
        return done + text[at:]

    def value(self, name: str, variables: Variables) -> str:
        if UNKNOWN.search(name):
            return self._run.unknown(f"$({name})")
        variable = variables.get(name, MakeVariable(""))
        if name.isidentifier():
            self._run.parameters.setdefault(name, variable.value)
        return self.expand(variable.value, variables) if variable.is_recursive else variable.value

    def holds(self, value: str) -> bool:
        """Whether it has any text."""
        return bool(UNKNOWN.sub("", value).strip()) or (bool(value.strip()) and self._run.assume(value))

    def _reference(self, text: str, variables: Variables) -> str:
        function, rest = [*re.split(r"\s+", text, maxsplit=1), None][:2]
        if function in _ARGUMENTS and rest is not None:
            return self._call(function, split_arguments(rest, _ARGUMENTS[function]), variables)
        name = self.expand(text, variables)
        if substitution := re.fullmatch(r"([^:]*):([^=]*)=(.*)", name, re.DOTALL):
            name, old, new = substitution.groups()
            wild = "" if "%" in old else "%"
            return self._of_text("patsubst", [wild + old, wild + new, self.value(name, variables)])
        return self.value(name, variables)

    def _call(self, function: str, arguments: list[str], variables: Variables) -> str:
        def expand(text: str, more: dict[str, str] | None = None) -> str:
            own = {name: MakeVariable(value) for name, value in (more or {}).items()}
            return self.expand(text, variables.new_child(own) if own else variables)

        match [function, *arguments]:
            case ["if", condition, then, *otherwise]:
                return expand(then if self.holds(expand(condition)) else "".join(otherwise))
            case ["or" | "and", *choices]:
                for choice in choices:
                    if self.holds(value := expand(choice.strip())) == (function == "or"):
                        return value if function == "or" else ""
                return value if function == "and" else ""
            case ["foreach", name, words, body]:
                return " ".join(expand(body, {expand(name).strip(): word}) for word in expand(words).split())
            case ["call", *given]:
                name, *values = map(expand, given)
                numbered = dict.fromkeys(filter(str.isdigit, variables), "")  # of a call around this one
                return expand(
                    "$($0)", numbered | {str(at): each for at, each in enumerate([name.strip(), *values])}
                )
            case ["value" | "origin", name]:
                found = variables.get(expand(name), MakeVariable("", origin="undefined"))
                return found.value if function == "value" else found.origin
            case ["eval", text]:
                self._parse(expand(text))
                return ""
            case ["info" | "warning" | "error", _]:
                return ""
        return self._of_text(function, [expand(each) for each in arguments])

    def _of_text(self, function: str, arguments: list[str]) -> str:
        words = arguments[-1].split()
        self._run.spend(steps=len(words) * (1 + len(arguments[0]) // 100 * (len(arguments) > 1)))
        match [function, *arguments]:
            case ["strip", _]:
                return " ".join(words)
            case ["addprefix", prefix, _]:
                return " ".join(prefix + word for word in words)
            case ["addsuffix", suffix, _]:
                return " ".join(word + suffix for word in words)
            case ["shell", command] if command.strip() == "pwd":
                return str(self._folder)
            case _ if function not in ("subst", "patsubst", "filter-out") and UNKNOWN.search(
                "".join(arguments)
            ):
                pass
            case _ if UNKNOWN.search(arguments[0]):
                pass
            case ["subst", old, new, text]:
                self._run.spend(steps=text.count(old) * len(new) // 100)
                return text.replace(old, new) if old else text + new
            case ["patsubst", old, new, _]:
                stems = ((word, stem_of(old.strip(), word)) for word in words)
                return " ".join(
                    w if stem is None else new.replace("%", stem, "%" in old) for w, stem in stems
                )
            case ["findstring", wanted, text]:
                return wanted if wanted in text else ""
            case ["filter" | "filter-out", patterns, _]:
                matches = (
                    any(stem_of(each, word) is not None for each in patterns.split()) for word in words
                )
                return " ".join(
                    w for w, hit in zip(words, matches, strict=True) if hit == (function == "filter")
                )
            case ["sort", _]:
                return " ".join(sorted(set(words)))
            case ["words", _]:
                return str(len(words))
            case ["firstword" | "lastword", _]:
                return "".join(words[:1] if function == "firstword" else words[-1:])
            case ["word" | "wordlist", *ends, _] if ends and all(
                re.fullmatch(r"\s*\d{1,9}\s*", e) for e in ends
            ):
                return " ".join(words[int(ends[0]) - 1 : int(ends[-1])])
            case ["join", first, _]:
                return " ".join(map("".join, zip_longest(first.split(), words, fillvalue="")))
            case ["wildcard", _]:
                return " ".join(name for word in words for name in self._run.matching(word, self._folder))
            case ["abspath" | "realpath", _]:
                paths = (os.path.normpath(self._folder / word) for word in words)
                return " ".join(path for path in paths if function == "abspath" or os.path.lexists(path))
            case _ if function in _OF_EACH_WORD:
                return " ".join(filter(None, map(_OF_EACH_WORD[function], words)))
        return self._run.unknown(f"$({function} {','.join(arguments)})")


def _closing(text: str, start: int) -> int:
    depth = 0
    for found in re.compile(r"[()]" if text[start] == "(" else r"[{}]").finditer(text, start):
        if not (depth := depth + (1 if found[0] == text[start] else -1)):
            return found.start()
    return len(text)
