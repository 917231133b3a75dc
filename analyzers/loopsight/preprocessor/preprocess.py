"""Follows the directives of a design's files and joins their expanded text."""

import re
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count

from loopsight.errors import RefusedInput
from loopsight.limits import MAX_DESIGN_CHARACTERS, MAX_DIRECTIVES, MAX_INCLUDE_DEPTH, MAX_INCLUDES
from loopsight.preprocessor.cache import PreprocessorCache
from loopsight.preprocessor.conditions import ConditionValue, evaluate
from loopsight.preprocessor.expanded import Definition, Expanded, Piece, PreprocessorProblem, ProblemKind
from loopsight.preprocessor.expansion import Budget, Expander, UnclosedCall
from loopsight.preprocessor.headers import candidates, is_toolchain_header
from loopsight.preprocessor.macros import Macro, MacroTable, parse_definition
from loopsight.preprocessor.scanning import DirectiveLine, Scan, clean, open_comment, scan
from loopsight.preprocessor.stretches import Stretch, StretchExpander, closing_parenthesis
from loopsight.preprocessor.tokens import NAME, expands_arguments, split
from loopsight.source.files import FileReader, printable
from loopsight.source.kinds import NotSourceCode

_WORD_END = re.compile(r"[^\w$]")
_NAME = re.compile(rf"(?<![\w$]){NAME}")
_HEADER_NAME = re.compile(r'"[^"]{1,1000}"|<[^<>]{1,1000}>')
_HAS_INCLUDE = re.compile(rf"__has_include\s*\(\s*({_HEADER_NAME.pattern})\s*\)")
_CLOSING_LINE = re.compile(r"\n};? *\n")
_OPENS_GROUP = {"if", "ifdef", "ifndef"}
_CONTINUES_GROUP = {"elif", "elifdef", "elifndef", "else"}
_WITHOUT_EFFECT = {"", "line", "warning", "ident"}
_BYTES_PER_TOKEN = 100
_MOST_PROBLEMS = 50
_SHORTEST_STRETCH = 1000


def preprocess(
    paths: Sequence[str],
    read: FileReader,
    defines: Iterable[tuple[str, str]] = (),
    include_dirs: Sequence[str] = (),
    cache: PreprocessorCache | None = None,
    *,
    include_files: Sequence[str] = (),
    skip_headers: Container[str] = (),
    templates: bool = False,
) -> Expanded:
    """Reads the files one after another, as one design.

    Mistakes become `problems`. Raises `RefusedInput` past a limit, or if a file is not source
    code, and `OSError` if one of `paths` cannot be read.
    """
    cache = cache or PreprocessorCache()
    cache.begin_run()
    run = _Run(read, include_dirs, cache, skip_headers, templates)
    for name, value in defines:
        if macro := _given(name, value):
            run.macros.define(macro)
    for name in include_files:
        run.include_first(name, paths[0])
    for path in paths:
        run.follow(path, run.load(path))
    return run.finish()


@lru_cache(maxsize=1024)
def _given(name: str, value: str) -> Macro | None:
    return parse_definition(clean(f"{name} {value}"))


@dataclass(slots=True)
class _Group:
    """An open `#if`."""

    opening: DirectiveLine
    outer_branch: int | None
    settled: bool  # no later arm can be taken
    has_else: bool = False


@dataclass(slots=True)
class _File:
    path: str
    scan: Scan
    branch: int | None  # None inside an arm that is skipped
    groups: list[_Group] = field(default_factory=list)
    open_call: str = ""  # a macro call that a directive has interrupted
    open_call_start: int = 0


class _Run:
    def __init__(
        self,
        read: FileReader,
        include_dirs: Sequence[str],
        cache: PreprocessorCache,
        skip_headers: Container[str],
        templates: bool,
    ) -> None:
        self.macros = MacroTable()
        self._read = read
        self._include_dirs = include_dirs
        self._cache = cache
        self._skip_headers = skip_headers
        self._templates = templates
        self._result = Expanded()
        self._output: list[str] = []
        self._length = 0
        self._budget = Budget()
        self._branches = count()
        self._counter = count()
        self._scans: dict[str, Scan] = {}
        self._once: set[str] = set()
        self._said: set[str] = set()
        self._depth = self._characters = self._directives = self._includes = 0

    def finish(self) -> Expanded:
        self._result.text = "".join(self._output)
        self._result.macros = self.macros.by_name
        return self._result

    def load(self, path: str) -> Scan:
        if path not in self._scans:
            text = self._read(path)
            scanned = self._cache.scans.get(path)
            if scanned is None or scanned.original != text:
                scanned = scan(path, text)
                self._cache.scans.put(path, scanned, 4 * len(text))
            self._result.texts[path] = text
            if scanned.template_tag:
                self._admit_template(path, *scanned.template_tag)
            self._scans[path] = scanned
        return self._scans[path]

    def include_first(self, name: str, source: str) -> None:
        """As `-include` does."""
        file = _File(source, self.load(source), None)
        if name in self._skip_headers:
            return
        if path := self._find_header(file, f'"{name}"'):
            self.follow(path, self._scans[path])
        elif not is_toolchain_header(name):
            message = f"header `{name}`, of `-include`, was not found"
            self._report(source, 0, 0, message, "missing-header", [name])
            self._result.missing_headers.append(name)

    def _admit_template(self, path: str, start: int, end: int) -> None:
        if not self._templates:
            line = self._result.locate(path, start, end).line
            raise NotSourceCode(
                f"{path} is a Jinja template (see line {line}); analyse the file that the build makes "
                "from it, or use the setting `templates` to read one copy of each repeated part"
            )
        message = "this Jinja template is read with one copy of each repeated part, so the area is too low"
        self._report(path, start, end, message, "template")

    def follow(self, path: str, scanned: Scan) -> None:
        self._check_limits(path, scanned)
        file = _File(path, scanned, next(self._branches))
        done = 0
        for directive in scanned.directives:
            if file.branch is not None:
                self._text(file, done, directive.start)
            done = directive.end
            self._obey(file, directive)
        if file.branch is not None:
            self._text(file, done, len(scanned.text))
        self._abandon_open_call(file)
        if (start := open_comment(scanned.original)) is not None:
            self._report(path, start, start + 2, "this comment is never closed", "malformed")
        for group in file.groups:
            self._complain(file, group.opening, f"`#{group.opening.name}` has no `#endif`")

    def _check_limits(self, path: str, scanned: Scan) -> None:
        self._characters += len(scanned.text)
        self._directives += len(scanned.directives)
        for used, limit, unit in (
            (self._depth, MAX_INCLUDE_DEPTH, "nested includes (does a header include itself?)"),
            (self._includes, MAX_INCLUDES, "includes"),
            (self._characters, MAX_DESIGN_CHARACTERS, "characters"),
            (self._directives, MAX_DIRECTIVES, "preprocessor directives"),
        ):
            if used > limit:
                raise RefusedInput(f"at {path} the design passes the limit of {limit:,} {unit}")

    def _obey(self, file: _File, directive: DirectiveLine) -> None:
        name = directive.name
        if name in _OPENS_GROUP:
            file.groups.append(_Group(directive, file.branch, settled=file.branch is None))
            self._enter_arm(file, directive)
        elif name in _CONTINUES_GROUP or name == "endif":
            if not file.groups:
                self._complain(file, directive, f"`#{name}` has no `#if`")
            elif name == "endif":
                file.branch = file.groups.pop().outer_branch
            else:
                self._enter_arm(file, directive)
        elif file.branch is None:
            pass
        elif name == "pragma":
            self._pragma(file, directive)
        elif name == "define":
            self._define(file, directive)
        elif name == "undef":
            self.macros.undefine(_first_word(directive))
        elif name in ("include", "include_next"):
            self._include(file, directive)
        elif name == "error":
            self._complain(file, directive, f"`#error` is reached: {directive.argument}", "error-directive")
        elif (word := name or directive.argument[:1]) not in _WITHOUT_EFFECT and not name.isdigit():
            self._complain(file, directive, f"`#{word}` is not a directive")

    def _enter_arm(self, file: _File, directive: DirectiveLine) -> None:
        group = file.groups[-1]
        if group.has_else:
            self._complain(file, directive, f"`#{directive.name}` comes after `#else`")
        group.has_else = directive.name == "else"
        taken = not group.settled and self._holds(file, directive)
        group.settled |= taken
        file.branch = next(self._branches) if taken else None

    def _holds(self, file: _File, directive: DirectiveLine) -> bool:
        if directive.name == "else":
            return True
        if directive.name.endswith("def"):
            name = _first_word(directive)
            if not _NAME.match(name):
                self._complain(file, directive, f"`#{directive.name}` needs the name of a macro")
            return (name in self.macros.by_name or name == "__has_include") != directive.name.endswith("ndef")
        condition = _HAS_INCLUDE.sub(lambda match: self._has_include(file, match[1]), directive.argument)
        key = self.macros.state, condition
        verdict = self._cache.verdicts.get(key)
        if verdict is None:
            words = self._expand_directive(file, directive, condition)
            verdict = evaluate(words) if words else ConditionValue(0, (), "it is incomplete")
            if "__LINE__" not in condition:
                self._cache.verdicts.put(key, verdict, len(condition))
        if verdict.mistake:
            names = self._expand_directive(file, directive, condition) or _NAME.findall(condition)
            self._unusable(file, directive, f"this condition is taken as false, as {verdict.mistake}", names)
        return verdict.number != 0

    def _expand_directive(self, file: _File, directive: DirectiveLine, text: str) -> list[str]:
        self._budget.spend_on_text(8 * len(text), f"#{directive.name}")
        expander = Expander(
            self.macros.by_name, self._budget, lambda name: self._built_in(file, name, directive.start), True
        )
        try:
            return [token.text for token in expander.expand(split(text))]
        except UnclosedCall:
            return []

    def _built_in(self, file: _File, name: str, offset: int) -> str:
        if name == "__LINE__":
            return str(self._result.locate(file.path, offset, offset).line)
        if name == "__FILE__":
            return '"' + re.sub(r"[^\w ./-]", "_", file.path, flags=re.ASCII) + '"'
        return str(next(self._counter))

    def _define(self, file: _File, directive: DirectiveLine) -> None:
        macro = parse_definition(directive.argument)
        if macro is None:
            self._complain(file, directive, "this `#define` is incomplete")
            return
        names = macro.parameters or ()
        if len(set(names)) < len(names) or not all(name.replace("$", "_").isidentifier() for name in names):
            self._complain(
                file, directive, f"the parameters of `{macro.name}` are not a list of distinct names"
            )
        self.macros.define(macro)
        place = Definition(self._length, file.path, directive.argument_start)
        self._result.definitions.setdefault(macro.definition, []).append(place)

    def _pragma(self, file: _File, directive: DirectiveLine) -> None:
        name = _first_word(directive)
        if name == "once":
            self._once.add(file.path)
        elif name in ("push_macro", "pop_macro"):
            change = self.macros.push if name == "push_macro" else self.macros.pop
            change(directive.argument.removeprefix(name).strip('( ")\t'))
        elif file.open_call:
            self._text(file, directive.start, directive.end)
        else:
            untouched = directive.argument_start + len(name) if expands_arguments(name) else directive.end
            line = file.scan.text[directive.start : directive.end]
            self._emit(file, directive.start, line, skip=untouched - directive.start, closed=True)

    def _include(self, file: _File, directive: DirectiveLine) -> None:
        self._abandon_open_call(file)
        self._includes += 1
        if written := _HEADER_NAME.match(directive.argument):
            # The clean text has lost any accents.
            spelling = file.scan.original[directive.argument_start : directive.argument_start + written.end()]
        else:
            spelling = "".join(self._expand_directive(file, directive, directive.argument))
        if not _HEADER_NAME.fullmatch(spelling):
            first = _NAME.match(directive.argument)
            self._unusable(file, directive, "this `#include` names no file", [first[0]] if first else [])
            return
        name = _header_path(spelling)
        if name in self._skip_headers:
            return
        try:
            path = self._find_header(file, spelling, skip_own=directive.name == "include_next")
        except (OSError, RefusedInput) as error:
            self._complain(
                file, directive, f"cannot read header `{name}`: {error}", "unreadable-header", [name]
            )
            return
        if path is None and not is_toolchain_header(name):
            self._complain(file, directive, f"header `{name}` was not found", "missing-header", [name])
            self._result.missing_headers.append(name)
        elif path is not None and path not in self._once:
            self._depth += 1
            self.follow(path, self._scans[path])
            self._depth -= 1

    def _find_header(self, file: _File, spelling: str, skip_own: bool = False) -> str | None:
        for path in candidates(_header_path(spelling), spelling[0] == '"', file.path, self._include_dirs):
            if skip_own and path == file.path:
                continue
            try:
                self.load(path)
            except (FileNotFoundError, NotADirectoryError):
                continue
            return path
        return None

    def _has_include(self, file: _File, spelling: str) -> str:
        try:
            found = is_toolchain_header(_header_path(spelling)) or self._find_header(file, spelling)
        except (OSError, RefusedInput):
            return "0"
        return "1" if found else "0"

    def _text(self, file: _File, start: int, end: int) -> None:
        """A long stretch is cut after its functions, so that an edit leaves most of them in the cache."""
        text, searched = file.scan.text, start + _SHORTEST_STRETCH
        while not file.open_call and (brace := _CLOSING_LINE.search(text, searched, end - 1)):
            cut = brace.end()
            if text.count("(", start, cut) != text.count(")", start, cut):
                break
            self._stretch(file, start, cut)
            start, searched = cut, cut + _SHORTEST_STRETCH
        self._stretch(file, start, end)

    def _stretch(self, file: _File, start: int, end: int) -> None:
        source = file.scan.text[start:end]
        if file.open_call:
            # Blanks take the place of the directives, so that offsets still match the file's.
            source = file.open_call.ljust(start - file.open_call_start) + source
            start, file.open_call = file.open_call_start, ""
        self._emit(file, start, source)

    def _abandon_open_call(self, file: _File) -> None:
        if source := file.open_call:
            file.open_call = ""
            self._emit(file, file.open_call_start, source + "\n", closed=True)

    def _emit(self, file: _File, start: int, source: str, skip: int = 0, closed: bool = False) -> None:
        stretch = self._expand(file, start, source, skip, closed)
        branch = next(self._branches) if file.branch is None else file.branch
        self._result.pieces.append(Piece(self._length, file.path, start, branch, stretch.calls))
        self._output.append(stretch.text)
        self._length += len(stretch.text)
        for first, last, message in stretch.mistakes:
            self._report(file.path, start + first, start + last, message, "malformed")
        if stretch.open_call is not None:
            file.open_call, file.open_call_start = source[stretch.open_call :], start + stretch.open_call

    def _expand(self, file: _File, start: int, source: str, skip: int, closed: bool) -> Stretch:
        if source.isspace():
            return Stretch(source, [], [], 0, None)
        key = self.macros.state, source
        if stretch := self._cache.stretches.get(key):
            self._budget.spent += stretch.cost
            return stretch

        def may_stay_open(offset: int) -> bool:
            self._budget.spend_on_text(len(file.scan.text) - start - offset, "(")
            return not closed and closing_parenthesis(file.scan.text, start + offset) is not None

        expander = StretchExpander(
            self.macros.by_name, self._budget, lambda name, offset: self._built_in(file, name, start + offset)
        )
        stretch = expander.expand(source, skip, may_stay_open)
        if expander.reusable:
            self._cache.stretches.put(key, stretch, 2 * len(source) + _BYTES_PER_TOKEN * stretch.cost)
        return stretch

    def _unusable(self, file: _File, directive: DirectiveLine, message: str, words: Iterable[str]) -> None:
        """If a name is among the directive's words, it may be a macro that is missing."""
        names = list(dict.fromkeys(filter(_NAME.match, words)))
        self._complain(file, directive, message, "unresolved" if names else "malformed", names)

    def _complain(
        self,
        file: _File,
        directive: DirectiveLine,
        message: str,
        kind: ProblemKind = "malformed",
        names: Iterable[str] = (),
    ) -> None:
        end = directive.argument_start + len(directive.argument)
        self._report(file.path, directive.start, end, message, kind, names)

    def _report(
        self, path: str, start: int, end: int, message: str, kind: ProblemKind, names: Iterable[str] = ()
    ) -> None:
        if message not in self._said and len(self._said) < _MOST_PROBLEMS:
            self._said.add(message)
            self._result.problems.append(
                PreprocessorProblem(
                    self._result.locate(path, start, end), printable(message), kind, tuple(names)
                )
            )


def _first_word(directive: DirectiveLine) -> str:
    return _WORD_END.split(directive.argument, maxsplit=1)[0]


def _header_path(spelling: str) -> str:
    return re.sub(r"\\+", "/", spelling[1:-1])
