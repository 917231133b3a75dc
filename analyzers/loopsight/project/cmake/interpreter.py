"""Follows a CMake project's commands: conditions, loops, functions, includes and folders."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path

from loopsight.project.build import Evaluation
from loopsight.project.cmake.conditions import holds
from loopsight.project.cmake.scope import CMakeScope
from loopsight.project.cmake.syntax import CMakeCommand, parse_cmake
from loopsight.project.cmake.targets import CMakeFolder, CMakeTargets
from loopsight.project.cmake.variables import set_variables

CMAKE_FILE = "CMakeLists.txt"
_PRESET = {"UNIX": "1", "CMAKE_SYSTEM_NAME": "Linux", "CMAKE_CXX_COMPILER": "icpx", "CMAKE_COMMAND": "cmake"}
_MAY_BUILD = re.compile(r"(?!add_(?:dependencies|test|sycl_to_target)$)(?:\w+_)?add_\w+")
_AFTER_A_COMMAND = re.compile(
    r"COMMAND(?:_EXPAND_LISTS)?|(?:IMPLICIT_)?DEPENDS|MAIN_DEPENDENCY|BYPRODUCTS|WORKING_DIRECTORY|COMMENT|OUTPUT"
    r"|VERBATIM|APPEND|USES_TERMINAL|SOURCES|DEPFILE|JOB_POOL"
)


def evaluate_cmake(path: Path, run: Evaluation) -> None:
    scope = CMakeScope(run, dict(run.variables), dict(_PRESET))
    scope.variables |= {"CMAKE_SOURCE_DIR": str(path.parent), "CMAKE_BINARY_DIR": str(path.parent / "build")}
    interpreter = _Interpreter(run)
    interpreter.enter(CMakeFolder(path.parent, scope), scope.variables["CMAKE_BINARY_DIR"])
    run.invocations += interpreter.targets.invocations()


class _Interpreter:
    def __init__(self, run: Evaluation) -> None:
        self.targets = CMakeTargets()
        self._run = run
        self._defined: dict[str, CMakeCommand] = {}
        self._depth = 0

    def enter(self, folder: CMakeFolder, binary: str) -> None:
        folder.scope.variables |= {
            "CMAKE_CURRENT_SOURCE_DIR": str(folder.path),
            "CMAKE_CURRENT_BINARY_DIR": binary,
        }
        self._include(folder.path / CMAKE_FILE, folder.scope, folder)

    def _include(self, path: Path, scope: CMakeScope, folder: CMakeFolder) -> bool:
        if (text := self._run.read(path)) is None:
            return False
        own = {"CMAKE_CURRENT_LIST_DIR": str(path.parent), "CMAKE_CURRENT_LIST_FILE": str(path)}
        outer = {name: scope.variables.get(name, value) for name, value in own.items()}
        scope.variables |= own
        self._block(parse_cmake(text), scope, folder)
        scope.variables |= outer
        return True

    def _block(self, commands: Iterable[CMakeCommand], scope: CMakeScope, folder: CMakeFolder) -> str | None:
        """Gives `break`, `continue` or `return` if one ends it."""
        self._depth += 1
        self._run.spend(depth=self._depth)
        jump = next(filter(None, (self._command(command, scope, folder) for command in commands)), None)
        self._depth -= 1
        return jump

    def _command(self, command: CMakeCommand, scope: CMakeScope, folder: CMakeFolder) -> str | None:
        self._run.spend()
        arguments = [] if command.name in ("if", "while") else scope.arguments(command.words)
        match [command.name, *arguments]:
            case ["break" | "continue" | "return", *_]:
                return command.name
            case ["if"]:
                arm: CMakeCommand | None = command
                while arm and arm.name != "else" and not self._holds(arm, scope):
                    arm = arm.otherwise
                return self._block(arm.body, scope, folder) if arm else None
            case ["while"]:
                rounds = iter(lambda: self._holds(command, scope), False)
                return self._loop(command, ({} for _ in rounds), scope, folder)
            case ["foreach", variable, *rest]:
                return self._loop(command, ({variable: each} for each in _items(rest, scope)), scope, folder)
            case ["block", *_]:
                return self._block(command.body, scope.child(), folder)
            case ["function" | "macro", name, *_]:
                self._defined[name.lower()] = command
            case [name, *_] if name in self._defined:
                return self._call(self._defined[name], arguments, scope, folder)
            case _ if not self.targets.obey(command.name, arguments, folder):
                self._plain(command.name, arguments, scope, folder)
        return None

    def _holds(self, command: CMakeCommand, scope: CMakeScope) -> bool:
        return holds(
            scope.arguments(command.words), scope, {"TARGET": self.targets.by_name, "COMMAND": self._defined}
        )

    def _loop(
        self, loop: CMakeCommand, rounds: Iterable[dict[str, str]], scope: CMakeScope, folder: CMakeFolder
    ) -> str | None:
        for variables in rounds:
            scope.variables |= variables
            if (jump := self._block(loop.body, scope, folder)) in ("break", "return"):
                return jump if jump == "return" else None
        return None

    def _call(
        self, callee: CMakeCommand, arguments: list[str], scope: CMakeScope, folder: CMakeFolder
    ) -> str | None:
        names = scope.arguments(callee.words[1:])
        given = dict(zip(names, arguments, strict=False)) | {
            f"ARGV{at}": each for at, each in enumerate(arguments)
        }
        given |= {
            "ARGC": str(len(arguments)),
            "ARGV": ";".join(arguments),
            "ARGN": ";".join(arguments[len(names) :]),
        }
        if callee.name == "function":
            inner = scope.child()
            inner.variables |= given
            self._block(callee.body, inner, folder)
            return None
        hidden = {name: scope.variables[name] for name in given if name in scope.variables}
        scope.variables |= given
        jump = self._block(callee.body, scope, folder)
        scope.variables = {
            name: value for name, value in scope.variables.items() if name not in given
        } | hidden
        return jump

    def _plain(self, name: str, arguments: list[str], scope: CMakeScope, folder: CMakeFolder) -> None:
        binary = scope.get("CMAKE_CURRENT_BINARY_DIR") or ""
        match [name, *arguments]:
            case ["project", project, *_]:
                own = {"SOURCE_DIR": str(folder.path), "BINARY_DIR": binary}
                scope.variables |= {
                    f"{owner}_{key}": own[key] for owner in ("PROJECT", project) for key in own
                }
                scope.variables |= {
                    "PROJECT_NAME": project,
                    "CMAKE_PROJECT_NAME": scope.get("CMAKE_PROJECT_NAME") or project,
                }
            case ["include", file, *options]:
                modules = [folder.path / each / f"{file}.cmake" for each in scope.items("CMAKE_MODULE_PATH")]
                is_read = any(self._include(path, scope, folder) for path in [*modules, folder.path / file])
                if (
                    not is_read and not file.isidentifier() and "OPTIONAL" not in options
                ):  # else one of CMake's
                    self._run.unread.append(
                        f"it includes {self._run.explained(Path(file).name)}, which is missing"
                    )
            case ["add_subdirectory", below, *_]:
                inherited = defaultdict(
                    list, {key: list(values) for key, values in folder.properties.items()}
                )
                self.enter(CMakeFolder(folder.path / below, scope.child(), inherited), f"{binary}/{below}")
            case ["configure_file", template, output, *options]:
                text = self._run.read(folder.path / template) or ""
                self._run.headers[Path(output).name] = (
                    text if "COPYONLY" in options else _configured(text, scope)
                )
            case ["file", "WRITE" | "APPEND" as action, output, *parts]:
                earlier = self._run.headers.get(Path(output).name, "") * (action == "APPEND")
                self._run.headers[Path(output).name] = earlier + "".join(parts)
            case ["add_custom_command" | "add_custom_target", first, *rest]:
                self._custom([first, *rest], binary, rest[0] if rest and name.endswith("command") else first)
            case _ if _MAY_BUILD.fullmatch(name):
                self._run.unread.append(f"it calls {name}(), which is defined outside the project")
            case _:
                set_variables(name, arguments, scope, folder.path)

    def _custom(self, arguments: list[str], binary: str, target: str) -> None:
        keyword, lines = "COMMAND", []
        for is_keyword, group in groupby(arguments[1:], lambda word: bool(_AFTER_A_COMMAND.fullmatch(word))):
            words = list(group)
            if is_keyword:
                keyword = words[-1]
            elif keyword == "WORKING_DIRECTORY":
                binary = str(Path(binary, words[0]))
            elif keyword == "COMMAND":
                lines.append([each for word in words for each in word.split(";")])
        for words in lines:
            self._run.note_command(words, Path(binary), Path(target).name)


def _items(words: list[str], scope: CMakeScope) -> Iterable[str]:
    match words:
        case ["RANGE", *ends] if ends and all(re.fullmatch(r"\d{1,9}", each) for each in ends):
            first, last, step = [*["0"] * (len(ends) == 1), *ends, "1"][:3]
            return map(str, range(int(first), int(last) + 1, int(step) or 1))
        case ["RANGE", *_] | ["IN", "ZIP_LISTS", *_]:
            return [scope.run.unknown(f"foreach({' '.join(words)})")]
        case ["IN", *rest]:
            end = rest.index("ITEMS") if "ITEMS" in rest else len(rest)
            return [item for name in rest[1:end] for item in scope.items(name)] + rest[end + 1 :]
    return words


def _configured(template: str, scope: CMakeScope) -> str:
    def switch(line: re.Match[str]) -> str:
        value = scope.get(line[2]) or ""
        on = scope.is_true(value)
        return f"#define {line[2]} {int(on)}" if line[1] else f"#define {line[2]}{line[3]}" if on else ""

    def fill(reference: re.Match[str]) -> str:
        value = scope.get(reference[1] or reference[2])
        scope.run.spend(value or "")
        return scope.run.unknown(reference[0]) if value is None else value

    return re.sub(
        r"@(\w+)@|\$\{(\w+)\}", fill, re.sub(r"#[ \t]*cmakedefine(01)?[ \t]+(\w+)(.*)", switch, template)
    )
