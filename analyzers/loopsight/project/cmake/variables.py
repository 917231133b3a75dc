"""The CMake commands that only set variables."""

import os.path
import re
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from loopsight.preprocessor.conditions import evaluate
from loopsight.preprocessor.tokens import split
from loopsight.project.build import UNKNOWN
from loopsight.project.cmake.scope import CMakeScope
from loopsight.settings.shell_words import split_words

_WRITES_ITS_FIRST = re.compile(r"find_(?:path|file|library)|get_\w+|try_\w+|site_name|separate_arguments")
_WRITES_ITS_LAST = re.compile(r"check_\w+|list|string|file|math|cmake_path")
_INTELS = re.compile(r"intel|altera|opencl|sycl", re.IGNORECASE)
_DEEPEST_GLOB = 5
_INDEX = re.compile(r"-?\d{1,9}")


def set_variables(name: str, arguments: list[str], scope: CMakeScope, folder: Path) -> None:
    """A result that is not worked out here becomes unknown."""
    variables, unknown = scope.variables, f"{name}({' '.join(arguments)})"
    match [name, *arguments]:
        case ["set" | "unset", variable, *values, "PARENT_SCOPE"]:
            if scope.parent:
                set_variables("set", [variable, *values], scope.parent, folder)
        case ["set", variable, *values] if "CACHE" in values:
            if (
                values[-1] in ("FORCE", "INTERNAL")
                or "INTERNAL" in values[-2:]
                or variable not in scope.cache
            ):
                scope.cache[variable] = ";".join(values[: values.index("CACHE")])
                variables.pop(variable, None)
        case ["unset", variable, "CACHE"]:
            scope.cache.pop(variable, None)
        case ["set" | "unset", variable]:
            variables.pop(variable, None)
        case ["set", variable, *values]:
            variables[variable] = ";".join(values)
        case ["option", variable, _, *default]:
            scope.cache.setdefault(variable, "".join(default) or "OFF")
        case ["find_package", package, *_]:
            found = "1" if _INTELS.search(package) else scope.run.unknown(f"find_package({package})")
            variables[f"{package}_FOUND"] = variables[f"{package.upper()}_FOUND"] = found
        case ["find_program", variable, *names]:
            scope.cache.setdefault(variable, next((each for each in names if each != "NAMES"), ""))
        case ["execute_process" | "cmake_host_system_information", *_]:
            for keyword, variable in pairwise(arguments):
                if keyword.endswith("_VARIABLE") or keyword == "RESULT":
                    variables[variable] = scope.run.unknown(unknown)
        case ["cmake_parse_arguments", "PARSE_ARGV", first, prefix, *kinds] if first.isdigit():
            _parse_arguments(prefix, kinds, scope.items("ARGV")[int(first) :], scope)
        case ["cmake_parse_arguments", prefix, *rest]:
            _parse_arguments(prefix, rest[:3], rest[3:], scope)
        case _ if result := _result([name, *arguments], scope, folder):
            scope.run.spend(result[1])
            variables[result[0]] = result[1]
        case [_, first, *_] if _WRITES_ITS_FIRST.fullmatch(name):
            variables[first] = scope.run.unknown(unknown)
        case [_, *rest] if _WRITES_ITS_LAST.fullmatch(name) and rest[:1] != ["MAKE_DIRECTORY"]:
            for variable in rest[1:]:  # which of them is the result differs from one form to the next
                if variable.isidentifier() and (name != "file" or not rest[0].startswith(("COPY", "REMOVE"))):
                    variables[variable] = scope.run.unknown(unknown)


def _result(command: list[str], scope: CMakeScope, folder: Path) -> tuple[str, str] | None:
    """The variable that it sets, and the value."""
    match command:
        case ["list", action, variable, *rest]:
            return _of_list(action, variable, rest, scope)
        case ["string", "APPEND" | "PREPEND" | "CONCAT" as action, variable, *parts]:
            old, new = "" if action == "CONCAT" else scope.get(variable) or "", "".join(parts)
            return variable, new + old if action == "PREPEND" else old + new
        case ["string", "JOIN", glue, variable, *parts]:
            return variable, glue.join(parts)
        case ["string", "TOLOWER" | "TOUPPER" | "STRIP" as action, text, variable]:
            return variable, {"TOLOWER": text.lower(), "TOUPPER": text.upper(), "STRIP": text.strip()}[action]
        case ["string", "REPLACE", old, new, variable, *parts] if old and not UNKNOWN.search(old):
            scope.run.spend(steps="".join(parts).count(old) * len(new) // 100)
            return variable, "".join(parts).replace(old, new)
        case ["separate_arguments", variable]:
            return variable, (scope.get(variable) or "").replace(" ", ";")
        case ["separate_arguments", variable, _, text] if text.count('"') % 2 == text.count("'") % 2 == 0:
            return variable, ";".join(split_words(text))
        case _ if UNKNOWN.search("".join(command[2:])):
            return None
        case ["string", "LENGTH", text, variable]:
            return variable, str(len(text))
        case ["string", "FIND", text, wanted, variable]:
            return variable, str(text.find(wanted))
        case ["string", "SUBSTRING", text, start, length, variable] if all(
            map(_INDEX.fullmatch, (start, length))
        ):
            return variable, text[int(start) :][: None if length == "-1" else int(length)]
        case ["string", "REGEX", "MATCH", expression, variable, *parts]:
            if pattern := scope.regex(expression, text := "".join(parts)):
                groups = (found[0], *found.groups("")) if (found := pattern.search(text)) else ("",)
                scope.variables |= {f"CMAKE_MATCH_{at}": group for at, group in enumerate(groups)}
                return variable, groups[0]
        case ["string", "REGEX", "REPLACE", expression, new, variable, *parts]:
            if pattern := scope.regex(expression, text := "".join(parts)):
                return variable, pattern.sub(lambda found: _filled(new, found), text)
        case ["math", "EXPR", variable, expression]:
            verdict = evaluate([token.text for token in split(expression)])
            return None if verdict.mistake or verdict.undefined else (variable, str(verdict.number))
        case ["file", "GLOB" | "GLOB_RECURSE" as action, variable, *patterns]:
            return variable, ";".join(
                _glob(patterns, 1 if action == "GLOB" else _DEEPEST_GLOB, scope, folder)
            )
        case ["get_filename_component", variable, path, part]:
            head, _, tail = path.rpartition("/")
            parts_of = {"NAME": tail, "NAME_WE": tail.partition(".")[0], "NAME_WLE": Path(tail).stem}
            parts_of |= {"DIRECTORY": head, "PATH": head, "EXT": "".join(tail.partition(".")[1:])}
            parts_of |= dict.fromkeys(("ABSOLUTE", "REALPATH"), os.path.normpath(folder / path))
            return (variable, parts_of[part]) if part in parts_of else None
    return None


def _glob(words: list[str], levels: int, scope: CMakeScope, folder: Path) -> Iterator[str]:
    start, rest = None, iter(words)
    for word in rest:
        if word in ("RELATIVE", "LIST_DIRECTORIES"):
            value = next(rest, "")
            start = folder / value if word == "RELATIVE" else start
        elif word not in ("CONFIGURE_DEPENDS", "FOLLOW_SYMLINKS"):
            above, name = os.path.split(word)
            for level in range(levels):
                for found in scope.run.matching(str(Path(above, "*/" * level, name)), folder):
                    yield os.path.relpath(folder / found, start) if start else str(folder / found)


def _filled(template: str, found: re.Match[str]) -> str:
    groups = (found[0], *found.groups(""), *[""] * 9)
    return re.sub(r"\\(\d)", lambda number: groups[int(number[1])], template)


def _of_list(action: str, variable: str, rest: list[str], scope: CMakeScope) -> tuple[str, str] | None:
    items = scope.items(variable)
    scope.run.spend(steps=len(items) // 10)
    is_known = not UNKNOWN.search("".join([*items, *rest]))
    match [action, *rest]:
        case ["APPEND", *more]:
            items += more
        case ["PREPEND", *more]:
            items[:0] = more
        case ["REMOVE_ITEM", *unwanted]:
            items = [item for item in items if item not in unwanted]
        case ["REMOVE_DUPLICATES"]:
            items = list(dict.fromkeys(items))
        case ["REVERSE" | "SORT"]:
            items = sorted(items) if action == "SORT" else items[::-1]
        case ["TRANSFORM", "PREPEND" | "APPEND" as side, text]:
            items = [text + item if side == "PREPEND" else item + text for item in items]
        case ["INSERT", index, *more] if _INDEX.fullmatch(index):
            items[int(index) : int(index)] = more
        case ["JOIN", glue, result]:
            return result, glue.join(items)
        case ["LENGTH", result] if is_known:
            return result, str(len(items))
        case ["FIND", item, result] if is_known:
            return result, str(items.index(item) if item in items else -1)
        case ["GET", index, result] if (
            is_known and _INDEX.fullmatch(index) and -len(items) <= int(index) < len(items)
        ):
            return result, items[int(index)]
        case _:
            return None
    return variable, ";".join(items)


def _parse_arguments(prefix: str, kinds: list[str], words: list[str], scope: CMakeScope) -> None:
    switches, single, several = (each.split(";") for each in [*kinds, "", "", ""][:3])
    found: dict[str, list[str]] = {name: [] for name in (*single, *several, "UNPARSED_ARGUMENTS")}
    keyword = "UNPARSED_ARGUMENTS"
    for word in words:
        if word in found or word in switches:
            keyword = word if word in found else "UNPARSED_ARGUMENTS"
        else:
            found[keyword].append(word)
            keyword = "UNPARSED_ARGUMENTS" if keyword in single else keyword
    found |= {name: ["TRUE" if name in words else "FALSE"] for name in switches}
    for name, values in found.items():
        set_variables("set", [f"{prefix}_{name}", *values], scope, Path())
