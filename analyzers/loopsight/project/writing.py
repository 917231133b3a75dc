"""Writes drafts as a `loopsight.toml` that is meant to be read and edited."""

import glob
import os.path
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import tomlkit
from tomlkit.items import Table

from loopsight.output.terminal import harmless
from loopsight.project.draft import SettingsDraft
from loopsight.settings.project_file import FORMAT_VERSION

Item = TypeVar("Item")
_MOST = 0.6
_LONGEST_TABLE = 100
_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_PREAMBLE = f"""\
# Drafted by `loopsight init`. Check the values: a build may be given others when it is run.
# `loopsight settings FILE` shows what applies to a file.
version = {FORMAT_VERSION}
"""
_SUGGESTIONS = """\
# board = "pac_a10"         # a10gx (the default), pac_a10, 385a, or the path of a board_spec.xml
# compiler = "19.4"         # by default, the newest release that a file's spellings allow
# params = { n = 1048576 }  # run-time values of kernel arguments, which turn cycles into seconds
"""


def project_text(root: Path, drafts: Sequence[SettingsDraft]) -> str:
    common = drafts[0] if len(drafts) == 1 else _common_part(root, drafts)
    paths = tomlkit.table(is_super_table=True)
    for draft in (each for each in drafts if each is not common):
        for pattern in _patterns(draft, drafts, root):
            if (section := _section(_without(draft, common), root)).value.body:
                paths[pattern] = section
    blocks = [_PREAMBLE, _section(common, root).as_string(), _SUGGESTIONS]
    return "\n".join(filter(None, [*blocks, tomlkit.dumps({"paths": paths}) if paths else ""]))


def _common_part(root: Path, drafts: Sequence[SettingsDraft]) -> SettingsDraft:
    """What most of the drafts have, where giving it to the others changes nothing for them."""

    def usual(items: Callable[[SettingsDraft], Iterable[Item]], least: float) -> list[Item]:
        counts = Counter(item for draft in drafts for item in items(draft))
        return [item for item, count in counts.items() if count >= least * len(drafts)]

    return SettingsDraft(
        root,
        None,
        defines={
            name: value
            for name, value in usual(lambda draft: draft.defines.items(), _MOST)
            if all(draft.defines.get(name) == value or name not in draft.names for draft in drafts)
        },
        include_dirs=usual(lambda draft: draft.include_dirs, _MOST),
        skip_headers=usual(lambda draft: draft.skip_headers, 1),
        templates=any(draft.templates for draft in drafts),
        board=next(iter(usual(lambda draft: [draft.board], 1)), None),
        flags=usual(lambda draft: draft.flags, 1),
    )


def _without(draft: SettingsDraft, common: SettingsDraft) -> SettingsDraft:
    return replace(
        draft,
        defines={name: value for name, value in draft.defines.items() if name not in common.defines},
        include_dirs=[folder for folder in draft.include_dirs if folder not in common.include_dirs],
        skip_headers=[name for name in draft.skip_headers if name not in common.skip_headers],
        templates=False,
        board=None if common.board else draft.board,
        flags=[flag for flag in draft.flags if flag not in common.flags],
    )


def _patterns(draft: SettingsDraft, drafts: Sequence[SettingsDraft], root: Path) -> list[str]:
    """A folder's pattern would also cover any other build below it, so such a build names its files."""
    nested = any(other is not draft and other.folder.is_relative_to(draft.folder) for other in drafts)
    paths = draft.sources if nested or draft.folder == root else [draft.folder]
    patterns = (glob.escape(_relative(path, root)) for path in paths)
    return [pattern if "/" in pattern else f"./{pattern}" for pattern in patterns]


def _section(draft: SettingsDraft, root: Path) -> Table:
    settings = {
        "board": draft.board,
        "flags": " ".join(draft.flags),
        "include-dirs": [_relative(folder, root) for folder in draft.include_dirs],
        "skip-headers": draft.skip_headers,
        "templates": draft.templates,
    }
    section, macros = tomlkit.table(), tomlkit.inline_table()
    section.update({key: value for key, value in settings.items() if value})
    macros.update(
        {name: int(body) if _NUMBER.fullmatch(body) else body for name, body in draft.defines.items()}
    )
    if len(macros.as_string()) > _LONGEST_TABLE:
        for name, body in macros.unwrap().items():
            section.append(tomlkit.key(["defines", name]), body)
    elif macros:
        section["defines"] = macros
    if section and draft.build_file:
        section.add(tomlkit.comment(f"From {draft.build_file.name}."))
    for name in draft.missing_headers:
        section.add(tomlkit.comment(f"Not found: {harmless(name)}. Add its folder to include-dirs."))
    return section


def _relative(path: Path | str, root: Path) -> str:
    return Path(os.path.relpath(path, root)).as_posix()
