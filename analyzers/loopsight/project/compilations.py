"""Finds the command that builds each source for hardware, and what only running the build would tell."""

import glob
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatch
from pathlib import Path

from loopsight.errors import RefusedInput
from loopsight.project.build import UNKNOWN, Evaluation, GivenUp, Invocation
from loopsight.project.cmake.interpreter import CMAKE_FILE, evaluate_cmake
from loopsight.project.make.goals import MAKEFILES, evaluate_makefile
from loopsight.settings.compiler_flags import BuildFlow, CommandLine, read_command_line
from loopsight.settings.values import header_path, resolve_path
from loopsight.source.figures import listing
from loopsight.source.kinds import CPP_SUFFIXES, OPENCL_SUFFIXES
from loopsight.targets.flags import Requests, read_flags

_MOST_EVALUATIONS = 40
_NOT_FOR_HARDWARE = re.compile(r"emulat|simulat|(?<![a-z])(?:emu|sim)(?![a-z])", re.IGNORECASE)
_VENDOR_SWITCH = re.compile(r"(?:USE_)?(?:INTEL(?:_?FPGA)?|ALTERA(?:_?FPGA)?|FPGA)")
_PROBE = "\x02"


@dataclass
class Compilation:
    build_file: Path | None = None
    defines: dict[str, str] = field(default_factory=dict)
    include_dirs: list[str] = field(default_factory=list)
    include_files: list[str] = field(default_factory=list)
    board: str | None = None
    flags: list[str] = field(default_factory=list)
    unresolved: dict[str, str] = field(default_factory=dict)
    remarks: list[str] = field(default_factory=list)
    headers: dict[str, str] = field(default_factory=dict)
    """The text of those that the build generates, by name. `$` stands for what is unknown."""
    flow: BuildFlow | None = None
    """None if no command builds the source."""


def find_compilations(
    build_files: Sequence[Path], sources: Sequence[Path], variables: Mapping[str, str]
) -> dict[Path, Compilation]:
    """An outer build file goes first, as it passes variables to those that it reads or calls."""
    found: dict[Path, Compilation] = {}
    nearest: dict[Path, Compilation] = {}
    read: set[Path] = set()
    for path in sorted(build_files, key=lambda path: (len(path.parts), path.name != CMAKE_FILE, path.suffix)):
        if path.name not in MAKEFILES and path.resolve() in read:
            continue
        build = _Build(path, sources)
        for source, compilation in build.compilations(dict(variables), found).items():
            if source not in found or _is_better(compilation, found[source]):
                found[source] = compilation
        read |= build.files
        nearest |= dict.fromkeys(
            build.below, Compilation(path, unresolved=build.unread, headers=build.headers)
        )
    return {source: found.get(source) or nearest.get(source) or Compilation() for source in sources}


class _Build:
    def __init__(self, path: Path, sources: Sequence[Path]) -> None:
        self._path = path
        self._sources = {source.resolve(): source for source in sources}
        self.below = [source for source in sources if source.is_relative_to(path.parent)]
        self.files: set[Path] = set()
        self.unread: dict[str, str] = {}
        self.headers: dict[str, str] = {}

    def compilations(
        self, variables: dict[str, str], built: Mapping[Path, object]
    ) -> dict[Path, Compilation]:
        run, chosen = self._evaluate(variables), {}
        is_make = self._path.name != CMAKE_FILE
        is_plain = any(
            _read(each, run).flow <= BuildFlow.UNSTATED for each in run.invocations[: run.by_default]
        )
        if is_make and not is_plain:  # one for several vendors waits for a switch
            chosen = {
                name: "1"
                for name, value in run.parameters.items()
                if not value and _VENDOR_SWITCH.fullmatch(name)
            }
            run = self._evaluate(variables | chosen) if chosen else run
        found, self.headers = self._in_every_case(run, chosen), _headers(run)
        goals = [
            (each.folder, _read(each, run).inputs) for each in dict.fromkeys(run.invocations[: run.by_goals])
        ]
        named = {
            source for folder, names in goals for name in names for source, _ in self._meant_by(name, folder)
        }
        wanted = {source for source in self.below if source not in named and source not in built}
        for source, choice in self._choices(run, wanted) if is_make else ():
            other = self._in_every_case(self._evaluate({**run.variables, **choice}), chosen | choice)
            if source in other:
                found[source] = other[source]
                wanted.remove(source)
        return found

    def _evaluate(self, variables: Mapping[str, str], taken: frozenset[str] = frozenset()) -> Evaluation:
        run = Evaluation(variables, taken)
        try:
            (evaluate_cmake if self._path.name == CMAKE_FILE else evaluate_makefile)(self._path, run)
        except (GivenUp, RecursionError):
            run.unread.append("it takes too many steps to evaluate")
            run.open_conditions.clear()
            run.parameters.clear()
        self.files |= run.files
        return run

    def _choices(self, run: Evaluation, wanted: set[Path]) -> Iterator[tuple[Path, dict[str, str]]]:
        """Such as `v=3`, where a variable picks the source: `aoc kernel_v$(v).cl`."""
        named = " ".join(word for each in run.invocations for word in each.words)
        names = [
            name for name, value in run.parameters.items() if value in named and name not in run.variables
        ]
        for name in sorted(names, key=lambda name: not run.parameters[name])[
            : _MOST_EVALUATIONS * bool(named)
        ]:
            if not wanted:
                return
            probed = self._evaluate({**run.variables, name: _PROBE})
            only = ((each.folder, _read(each, probed).inputs) for each in dict.fromkeys(probed.invocations))
            paths = {resolve_path(words[0], folder) for folder, words in only if len(words) == 1}
            for path in sorted(each for each in paths if 1 <= each.count(_PROBE) <= 2):
                pattern = re.compile(re.escape(path).replace(_PROBE, "(.+)", 1).replace(_PROBE, r"\1"))
                for source in sorted(wanted):
                    if (value := pattern.fullmatch(str(source))) and (
                        Path(path).suffix or source.suffix == ".cl"
                    ):
                        yield source, {name: value[1]}

    def _in_every_case(self, first: Evaluation, chosen: Mapping[str, str]) -> dict[Path, Compilation]:
        """Turns each open condition round. What then differs is unresolved."""
        found = self._by_source(first)
        unread = list(first.unread)
        cases = dict.fromkeys(first.open_conditions, frozenset[str]())
        pending = list(cases)
        for number, condition in enumerate(pending):
            if number == _MOST_EVALUATIONS:
                unread.append("too many of its conditions cannot be evaluated")
                break
            run = self._evaluate(first.variables, taken := cases[condition] | {condition})
            pending += (each for each in run.open_conditions if each not in cases)
            cases = dict.fromkeys(run.open_conditions, taken) | cases
            for source, other in self._by_source(run).items():
                if source not in found or _is_better(other, found[source]):
                    found[source] = other
                elif not _is_better(found[source], other):
                    _keep_what_agrees(found[source], other, f"it depends on {condition}")
        self.unread |= {self._path.name: "; ".join(dict.fromkeys(unread))} if unread else {}
        for compilation in found.values():
            compilation.unresolved |= {self._path.name: self.unread[self._path.name]} if unread else {}
            compilation.remarks += [f"As built with {' '.join(map('='.join, chosen.items()))}."] * bool(
                chosen
            )
        return found

    def _by_source(self, run: Evaluation) -> dict[Path, Compilation]:
        commands = [(each, _read(each, run)) for each in dict.fromkeys(run.invocations)]
        by_target = defaultdict(list)
        for invocation, line in commands:
            by_target[invocation.target].append(line)
        ranked = defaultdict(list)
        for invocation, line in commands:
            named = [pair for name in line.inputs for pair in self._meant_by(name, invocation.folder)]
            if not named and (unknown := [each for each in line.inputs if UNKNOWN.search(Path(each).name)]):
                self.unread["flags"] = f"it may be among the sources {run.explained(Path(unknown[0]).name)}"
            for source, is_exact in named:
                linked, is_whole = _with_links(line, source, by_target[invocation.target])
                is_other = bool(_NOT_FOR_HARDWARE.search(invocation.target))
                rank = not is_exact, max(linked.flow, BuildFlow.UNSTATED), is_other, linked.flow, not is_whole
                ranked[source].append((rank, invocation, linked))
        found = {}
        for source, candidates in ranked.items():
            rank, invocation, line = min(candidates, key=lambda candidate: candidate[0])
            best = found[source] = self._compilation(run, source, line, invocation.folder)
            rivals = [
                each.target
                for same, each, other in candidates
                if same == rank and other.defines != line.defines
            ]
            if rivals := list(dict.fromkeys(rivals))[:4]:
                best.remarks.append(
                    f"As {invocation.target} builds it; {listing(rivals)} would give other macros."
                )
            if line.flow > BuildFlow.UNSTATED:
                best.remarks.append(f"Only the {line.flow.name.lower()}'s command builds it.")
            best.remarks += ["The command names a file that the build seems to make of it."] * rank[0]
        return found

    def _meant_by(self, name: str, folder: Path) -> list[tuple[Path, bool]]:
        """The sources, and whether the command names each itself."""
        if Path(name).suffix.lower() not in OPENCL_SUFFIXES | CPP_SUFFIXES:
            return []
        path = Path(resolve_path(name, folder))
        if source := self._sources.get(path.resolve()):
            return [(source, True)]
        pattern = re.sub(r"(?<![?\[])\*+", "*", UNKNOWN.sub("*", glob.escape(path.name).replace("[*]", "*")))
        return [
            (each, "*" in name and each.parent == path.parent)
            for each in ([] if path.exists() else self.below)
            if fnmatch(each.name, pattern)
            or (each.suffix == path.suffix and path.name.startswith(f"{each.stem}_"))
        ]

    def _compilation(self, run: Evaluation, source: Path, line: CommandLine, folder: Path) -> Compilation:
        unresolved = dict(line.unresolved)

        def is_known(key: str, text: str) -> bool:
            if UNKNOWN.search(text):
                unresolved.setdefault(key, f"it is {run.explained(text)}")
            return not UNKNOWN.search(text)

        for word in (each for each in line.inputs if not Path(each).suffix and "/" not in each):
            is_known("flags", word)
        is_host_too = source.suffix.lower() not in OPENCL_SUFFIXES
        macros = {
            name: body for name, body in line.defines.items() if is_known("flags", name) and body is not None
        }
        flags = [flag for flag in dict.fromkeys(line.flags[::-1]) if _matters(flag, is_host_too)][::-1]
        return Compilation(
            self._path,
            {name: body for name, body in macros.items() if is_known(name, body)},
            [resolve_path(each, folder) for each in line.include_dirs if not UNKNOWN.search(each)],
            [header_path(each, folder) for each in line.include_files if is_known("flags", each)],
            line.board if line.board and is_known("board", line.board) else None,
            [flag for flag in flags if is_known("flags", flag)],
            unresolved,
            headers=_headers(run),
            flow=line.flow,
        )


def _headers(run: Evaluation) -> dict[str, str]:
    return {name: UNKNOWN.sub("$", text) for name, text in run.headers.items()}


def _is_better(new: Compilation, old: Compilation) -> bool:
    """Nearer to hardware.

    One that does not say yields only to a file beside its own, such as `Makefile.fpga`.
    """
    assert new.build_file and old.build_file and new.flow is not None and old.flow is not None
    is_beside = new.build_file != old.build_file and new.build_file.parent == old.build_file.parent
    return new.flow < old.flow and (old.flow > BuildFlow.UNSTATED or is_beside)


def _read(invocation: Invocation, run: Evaluation) -> CommandLine:
    try:
        return read_command_line(invocation.words, invocation.folder)
    except ValueError:
        return CommandLine(inputs=[*invocation.words, run.unknown("a quote that is not closed")])


def _with_links(line: CommandLine, source: Path, others: Sequence[CommandLine]) -> tuple[CommandLine, bool]:
    """With the flags and board of the steps that take its output, and whether the last step is among them."""
    whole, last = replace(line, flags=list(line.flags)), line
    made = (
        {Path(line.output).name} if line.output else {source.stem + end for end in (".aoco", ".aocr", ".o")}
    )
    for other in others:
        if other is not line and made & {Path(name).name for name in other.inputs}:
            whole.flags += other.flags
            whole.board, last = other.board or whole.board, other
            made |= {Path(other.output).name} if other.output else set()
    return whole, "-c" not in last.flags


def _matters(flag: str, is_host_too: bool) -> bool:
    try:
        return (
            flag.endswith("single-precision-constant")
            or read_flags([flag], also_for_host=is_host_too) != Requests()
        )
    except RefusedInput:
        return True


def _keep_what_agrees(kept: Compilation, other: Compilation, reason: str) -> None:
    def lines(compilation: Compilation) -> set[str]:
        return {line for text in compilation.headers.values() for line in text.split("\n")}

    names = [
        name for name in kept.defines | other.defines if kept.defines.get(name) != other.defines.get(name)
    ]
    names += re.findall(r"#\s*define\s+(\w+)", "\n".join(sorted(lines(kept) ^ lines(other))))
    if (kept.flags, kept.include_files) != (other.flags, other.include_files):
        names.append("flags")
        kept.flags = [flag for flag in kept.flags if flag in other.flags]
    if kept.board != other.board:
        names.append("board")
        kept.board = None
    kept.defines = {name: body for name, body in kept.defines.items() if name not in names}
    kept.include_dirs += (each for each in other.include_dirs if each not in kept.include_dirs)
    kept.unresolved = dict.fromkeys(names, reason) | other.unresolved | kept.unresolved
