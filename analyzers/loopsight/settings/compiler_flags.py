"""Reads a command line of aoc, icpx or icx-cl: its macros, headers, board, input files and other flags."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path

from loopsight.errors import RefusedInput
from loopsight.settings.shell_words import split_words
from loopsight.settings.values import resolve_path
from loopsight.source.files import read_file
from loopsight.source.lines import plain_lines

_ROLES = {
    "define": r"-D|--define-macro|/D(?=$|[A-Za-z_]\w*(?:$|[=#(]))",
    "undefine": r"-U|--undefine-macro|/U(?=\w*$)",
    "folder": r"-I|-isystem|-iquote|-idirafter|--include-directory|[-/](?:external:I|imsvc)|/I",
    "header": r"-include(?!-)|--include(?![\w-])|--?imacros|[-/]FI",
    "board": r"(?:--?board|-Xsboard|-Xstarget)(?![\w-])|-target(?==)",
    "package": r"(?:--?|-Xs)board-package",
    "output": r"-o(?!pt|utput-)|/F[eo]:?",
    "other": r"-[lL](?!\w*-|ibrary)|-M[FTQ]|-include-pch|-isysroot|-x$|--?target$",
}
_WITH_VALUE = re.compile(
    "(?:{})=?(.*)".format("|".join(f"(?P<{role}>{spelling})" for role, spelling in _ROLES.items())), re.DOTALL
)
_VALUE_FOLLOWS = re.compile(r"--?(?:Xs)?(?:fmax|clock|no-interleaving|fp-model)")
_PASSES_WORDS_ON = re.compile(r"[-/]Xs|-Xsycl-target-(?:backend|frontend)(?:=.*)?|-X(?:clang|preprocessor)")
_FILE = re.compile(
    r"[^-].*\.(?:o?cl|c|cc|cpp|cxx|c\+\+|sycl|h|hh|hpp|o|obj|a|lib|aoc[orx]|exe)", re.IGNORECASE
)
_TYPESET_DASH = re.compile("^[\u2010-\u2015\u2212]")
_PACKAGES = {
    "intel_a10gx_pac": "pac_a10",
    "intel_s10sx_pac": "pac_s10",
    "a10_ref": "a10gx",
    "s10_ref": "s10gx",
}
"""The default board of each support package that Intel ships."""
_MOST_RESPONSE_FILES = 100


class BuildFlow(IntEnum):
    """What a command builds for. The first tells most about the hardware: the others often shrink sizes."""

    HARDWARE = 0
    UNSTATED = 1
    SIMULATOR = 2
    EMULATOR = 3


_FLOWS = {
    BuildFlow.EMULATOR: r"-+(?:Xs)?(?:march=|fast-|legacy-)?emulator|(?:\w+_)?EMU(?:LATOR|LATION)?",
    BuildFlow.SIMULATOR: r"-+(?:Xs)?(?:march=simulator|simulat(?:e|ion|or))|(?:\w+_)?SIMULATOR|FPGA_SIM\w*",
    BuildFlow.HARDWARE: r"-Xshardware|-fsycl-link=(?:early|image)|FPGA_HARDWARE",
}


@dataclass
class CommandLine:
    defines: dict[str, str | None] = field(default_factory=dict)
    """None where `-U` takes a macro back."""
    include_dirs: list[str] = field(default_factory=list)
    include_files: list[str] = field(default_factory=list)
    board: str | None = None
    """A board, family or part as the command names it, or the path of its `board_spec.xml`."""
    flags: list[str] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)
    output: str = ""
    unresolved: dict[str, str] = field(default_factory=dict)
    """What could not be read, and why."""

    @property
    def flow(self) -> BuildFlow:
        said = [*self.flags, *(name for name, value in self.defines.items() if value not in (None, "0"))]
        found = (flow for flow, sign in _FLOWS.items() if any(re.fullmatch(sign, word) for word in said))
        return next(found, BuildFlow.UNSTATED)


def read_command_line(words: Sequence[str], folder: Path | None = None) -> CommandLine:
    """With the `folder` that the command runs in, response files and the board's package are read."""
    result, board, package = CommandLine(), "", ""
    rest = list(_unwrapped(words, folder, result.unresolved, []))[::-1]
    while rest:
        word = rest.pop()
        if (
            match := None
            if _FILE.fullmatch(word) and not re.match(r"/FI|/Fo|/D\w+=", word)
            else _WITH_VALUE.match(word)
        ):
            role = next(role for role in _ROLES if match[role])
            value = match[len(_ROLES) + 1] or (
                rest.pop() if rest and rest[-1][:1] != "-" and word[-1] != "=" else ""
            )
            if role == "board":
                board = value or board
            elif role == "package":
                package = value
            elif value:
                _apply(result, role, re.sub(r"^(\w+)#", r"\1=", value) if word[0] == "/" else value)
        elif word.startswith(("-", "/Q")):
            following = rest[-1] if rest else "-"
            has_value = following[:1] != "-" and (_VALUE_FOLLOWS.fullmatch(word) or following.isdigit())
            result.flags.append((f"{word}={rest.pop()}" if has_value else word).replace('"', ""))
        else:
            result.inputs.append(word)
    result.board = _board(board.strip('"'), package.strip('"'), folder)
    return result


def _unwrapped(
    words: Sequence[str], folder: Path | None, unresolved: dict[str, str], opened: list[str]
) -> Iterator[str]:
    """With the words that others hold, and in the spellings of Linux."""
    rest = (_TYPESET_DASH.sub("-", word) for word in words)  # as copied from a PDF
    for word in rest:
        if word == "-Xlinker":
            next(rest, "")
        elif _PASSES_WORDS_ON.fullmatch(word):
            yield from _unwrapped(split_words(next(rest, "")), folder, unresolved, opened)
        elif word.startswith("-Wp,"):
            yield from word.split(",")[1:]
        elif word.startswith("@") and folder and not word.endswith(".modmap"):  # that is of C++ modules
            try:
                opened.append(word)
                if len(opened) > _MOST_RESPONSE_FILES:
                    raise RefusedInput("response files name one another without end")
                held = split_words(plain_lines(read_file(resolve_path(word[1:], folder))))
                yield from _unwrapped(held, folder, unresolved, opened)
            except (OSError, RefusedInput, ValueError) as error:
                unresolved[word] = f"this response file cannot be read ({getattr(error, 'strerror', error)})"
        else:
            word = re.sub(r"^[-/]clang:|^/(?=Xs)", lambda found: "-" * (found[0] == "/"), word)
            yield re.sub(r"^[-/]fp:", "-fp-model=", word)


def _apply(result: CommandLine, role: str, value: str) -> None:
    match role:
        case "define":
            name, equals, body = value.partition("=")
            result.defines[name] = body if equals else "1"
        case "undefine":
            result.defines[value] = None
        case "folder":
            result.include_dirs.append(value)
        case "header":
            result.include_files.append(value)
        case "output":
            result.output = value


def _board(name: str, package: str, folder: Path | None) -> str | None:
    """A target is `BOARD`, `PACKAGE` or `PACKAGE:BOARD`."""
    if both := re.fullmatch(r"(..+):([^\\/:]+)", name):
        package, name = both.groups()
    elif name in _PACKAGES or re.search(r"[\\/]", name):
        package, name = name, ""
    if package and name and folder:
        specification = resolve_path(f"{package}/hardware/{name}/board_spec.xml", folder)
        if Path(specification).is_file():
            return specification
    package = re.split(r"[\\/]", package.rstrip("\\/"))[-1]
    return name or _PACKAGES.get(package, package) or None
