"""Adds to one source's settings in a `loopsight.toml`, and keeps all else in the file as it is."""

import tomllib
from collections.abc import MutableMapping
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import InlineTable

from loopsight.errors import RefusedInput
from loopsight.fixes.editing.layout import Layout
from loopsight.fixes.files import write_changes
from loopsight.project.writing import macro_value, pattern_of, relative
from loopsight.settings.project_file import FORMAT_VERSION, parse_project_file
from loopsight.source.files import encode, read_file
from loopsight.source.lines import BYTE_ORDER_MARK, plain_lines


def amend(file: Path, source: Path | None, key: str, value: str) -> None:
    """`value` is `NAME=VALUE` for `defines`, and else an item of a list. No `source` means every one."""
    if file.exists():
        before = read_file(str(file))
        write_changes({str(file): before}, {str(file): _amended(file, before, source, key, value)})
    else:
        text = _amended(file, f"version = {FORMAT_VERSION}\n", source, key, value)
        with file.open("xb") as created:
            created.write(encode(text))


def _amended(file: Path, text: str, source: Path | None, key: str, value: str) -> str:
    if mistakes := parse_project_file(file, text).mistakes:
        raise RefusedInput(f"{mistakes[0]}; nothing was changed")
    document, expected = tomlkit.parse(plain_lines(text)), tomllib.loads(plain_lines(text))
    pattern = pattern_of(source, file.parent) if source else None
    for each in (document, expected):
        _add(each, pattern, key, relative(value, file.parent) if key == "include-dirs" else value)
    amended = tomlkit.dumps(document)
    # With some layouts of dotted keys, tomlkit puts a new section above keys that it then swallows.
    if tomllib.loads(amended) != expected:
        raise RefusedInput(f"{file} is laid out so that `{value}` must be added to `{key}` by hand")
    mark = BYTE_ORDER_MARK * text.startswith(BYTE_ORDER_MARK)
    return mark + amended.replace("\n", Layout(text).newline(0))


def _add(section: MutableMapping[str, Any], pattern: str | None, key: str, value: str) -> None:
    if pattern:
        paths = section.setdefault("paths", tomlkit.table(is_super_table=True))
        empty = tomlkit.inline_table() if isinstance(paths, InlineTable) else tomlkit.table()
        section = paths.setdefault(pattern, empty)
    if key == "defines" and not isinstance(section.get(key), list):
        name, _, body = value.partition("=")
        section.setdefault(key, tomlkit.inline_table())[name] = macro_value(body)
    else:
        if not isinstance(section.get(key), list):
            section[key] = [section[key]] if key in section else []
        section[key].append(value)
