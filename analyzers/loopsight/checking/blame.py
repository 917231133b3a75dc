"""Tells the user's errors from what a macro, a header or an older release would explain."""

import difflib
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from loopsight.checking.parser import Mistake, UndeclaredName
from loopsight.checking.program import Checked
from loopsight.checking.recursion import recursive_calls
from loopsight.ir.design import Gap
from loopsight.preprocessor.device_code import undefined_macros
from loopsight.preprocessor.expanded import Expanded
from loopsight.preprocessor.skipped import SkippedArm, skipped_arms
from loopsight.source.positions import SourceMap, Span

_WORD = re.compile(r"[A-Za-z_]\w*")
_TESTED = re.compile(r"^[ \t]*#[ \t]*(?:el)?if\w*(.*)", re.MULTILINE)
_DEFINED = re.compile(r"#[ \t]*define[ \t]+(\w+)")
_DIRECTIVE = re.compile(r"^[ \t]*#.*", re.MULTILINE)
_RESERVED = re.compile(r"_[_A-Z]\w*|(?:cl|CL|CLK|intel|ihc|acl|altera|a[cp])_\w+|\w+_(?:intel|altera)")
"""Names that some release of the compiler may declare."""
_HOST_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".hpp")
_MOST_ERRORS = 20


class Blame(NamedTuple):
    gaps: list[Gap]
    missing: list[UndeclaredName]
    """Names that the build may define."""
    refused: set[int]
    """The chunks that hold an error."""
    unparsed: bool


def blame(
    checked: Sequence[Checked], expanded: Expanded, sources: SourceMap, *, is_newest: bool, one_file: bool
) -> Blame:
    """`one_file` is false for a design whose files may be built apart."""
    gaps: dict[Span, Gap] = {}
    missing: dict[str, UndeclaredName] = {}
    context, unparsed = _Context(checked, expanded, sources), False
    for mistake in (mistake for each in checked for mistake in each.mistakes):
        if (mistake.recent and not is_newest) or (mistake.repeats and not one_file) or context.is_stopped:
            continue
        location, is_syntax = sources.locate(mistake.span), mistake.unparsed_from is not None
        if excused := next(filter(context.may_be_supplied, mistake.suspects), None):
            if excused.role != "member" and not _RESERVED.fullmatch(excused.name):
                missing.setdefault(excused.name, excused)
                unparsed |= is_syntax
            elif excused.name in context.conditional_words:
                remedy = "give the macro that selects its declaration in the setting `defines`"
                gaps[mistake.span] = Gap(
                    location, mistake.message, remedy, macros=context.selecting(excused.name)
                )
        elif is_syntax and (arm := context.arm_needed(mistake)):
            remedy = f"if the build takes `{arm.condition}`, give its macro in the setting `defines`"
            gaps[mistake.span] = Gap(location, mistake.message, remedy, macros=context.tested_by([arm]))
            unparsed = True
        elif len(gaps) < _MOST_ERRORS:
            gaps.setdefault(mistake.span, Gap(location, mistake.message, _remedy(mistake), is_error=True))
            unparsed |= is_syntax
    unparsed |= bool(gaps) and not all(each.is_read for each in checked)
    calls = [call for each in checked for call in each.calls]
    for call, may_vanish in recursive_calls(calls, [name for each in checked for name in each.kernels]):
        message = f"this call of `{call.callee}` is recursive, which OpenCL C does not allow"
        is_error = one_file and not may_vanish
        gaps[call.span] = Gap(sources.locate(call.span), message, "write it as a loop", is_error)
    return Blame(list(gaps.values()), list(missing.values()), {span.chunk for span in gaps}, unparsed)


def _remedy(mistake: Mistake) -> str:
    older = "if an older release builds it, name that in the setting `compiler`" if mistake.recent else ""
    return "; ".join(filter(None, (mistake.remedy, older)))


class _Context:
    """What the whole design says about a name. None of it is computed for sound code."""

    def __init__(self, checked: Sequence[Checked], expanded: Expanded, sources: SourceMap) -> None:
        self._checked, self._expanded, self._sources = checked, expanded, sources
        kinds = {problem.kind for problem in expanded.problems}
        self._lacks_header = bool(kinds & {"missing-header", "unreadable-header"})
        is_host = any(piece.path.lower().endswith(_HOST_SUFFIXES) for piece in expanded.pieces[:1])
        self.is_stopped = is_host or bool(kinds - {"missing-header", "unreadable-header"})
        """The text is not what the vendor's compiler would see, as host code may hold kernels in strings."""

    @cached_property
    def _arms(self) -> list[SkippedArm]:
        return list(skipped_arms(self._expanded))

    @cached_property
    def _conditional_macros(self) -> set[str]:
        tested = (found for text in self._expanded.texts.values() for found in _TESTED.findall(text))
        defined = (found for arm in self._arms for found in _DEFINED.findall(arm.text))
        return set(_WORD.findall(" ".join([*tested, *defined])))

    @cached_property
    def conditional_words(self) -> set[str]:
        return self._conditional_macros.union(*(_WORD.findall(arm.text) for arm in self._arms))

    @cached_property
    def _declared(self) -> set[str]:
        return set(self._expanded.macros).union(*(each.declared for each in self._checked))

    @cached_property
    def _uses(self) -> Counter[str]:
        return Counter(_WORD.findall(self._expanded.text))

    @cached_property
    def _suspects(self) -> list[UndeclaredName]:
        return [one for each in self._checked for mistake in each.mistakes for one in mistake.suspects]

    @cached_property
    def _is_open(self) -> bool:
        """Whether code that is not here may declare any name."""
        macros = (each.name for each in self._suspects if each.role == "statement" and each.name.isupper())
        return self._lacks_header or not self._declared.issuperset(macros)

    @cached_property
    def _is_fragment(self) -> bool:
        """Whether it looks like a file that another includes: it has no kernel, or lacks several names."""
        lacking = {each.name for each in self._suspects if not each.similar and each.role != "member"}
        return len(lacking - self._declared) > 1 or not any(each.kernels for each in self._checked)

    def may_be_supplied(self, suspect: UndeclaredName) -> bool:
        name, role = suspect.name, suspect.role
        if self._is_open or name in (
            self._conditional_macros if role == "statement" else self.conditional_words
        ):
            return True
        if name in self._declared or role == "member":
            return False
        if _RESERVED.fullmatch(name):
            return not self._is_misspelt(suspect)
        if name.isupper():
            return not (role == "object" and suspect.similar)
        if suspect.similar or role == "statement":
            return False
        if self._is_fragment or role == "channel":
            return True
        if role == "function":
            return False
        # A macro in small letters is rare. One that is changed, or is a value used once, is rarer still.
        is_object = any(each.name == name and each.role == "object" for each in self._suspects)
        return not is_object and not (role == "value" and self._uses[name] == 1 and not name[0].isupper())

    def _is_misspelt(self, suspect: UndeclaredName) -> bool:
        return difflib.SequenceMatcher(None, suspect.name, suspect.similar).ratio() >= 0.85

    def selecting(self, name: str) -> tuple[str, ...]:
        return self.tested_by(arm for arm in self._arms if name in _WORD.findall(arm.text))

    def tested_by(self, arms: Iterable[SkippedArm]) -> tuple[str, ...]:
        """The macros in their conditions that are not defined."""
        tests = (_WORD.sub("", arm.condition, count=1) for arm in arms)
        return undefined_macros(tests, self._expanded.macros)

    def arm_needed(self, mistake: Mistake) -> SkippedArm | None:
        """An arm without which the code may be unfinished: it is within the statement, or unbalanced."""
        where = self._sources.locate(mistake.span._replace(start=mistake.unparsed_from or 0))
        balances: dict[str, list[int]] = defaultdict(lambda: [0, 0])
        arms = [(arm, _DIRECTIVE.sub("", arm.text).strip()) for arm in self._arms if not arm.has_rival]
        for arm, code in arms:
            if code and arm.path == where.path and where.start <= arm.start <= where.end + 1:
                return arm
            for at, pair in enumerate(("{}", "()")):
                balances[arm.condition][at] += code.count(pair[0]) - code.count(pair[1])
        return next((arm for arm, _ in arms if any(balances[arm.condition])), None)
