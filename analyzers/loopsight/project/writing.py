"""Writes drafts as a `loopsight.toml` that is meant to be read and edited."""

import glob
import os.path
import re
import shlex
import textwrap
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
_WIDEST = 100
_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_PREAMBLE = f"""\
# Drafted by `loopsight init`, as a plain `make` or `cmake` would build. For a build that is given variables,
# draft it again with `loopsight init -D NAME=VALUE`. `loopsight settings FILE` shows what applies to a file.
version = {FORMAT_VERSION}
"""
_SUGGESTIONS = """\
# board = "pac_a10"         # as aoc names it; or a family, a part or a board_spec.xml
# compiler = "19.4"         # by default, the newest release that accepts a file's pragmas
# params = { n = 1048576 }  # run-time values of kernel arguments, which turn cycles into seconds
"""


def project_text(root: Path, drafts: Sequence[SettingsDraft]) -> str:
    common = drafts[0] if len(drafts) == 1 else _common_part(drafts)
    paths = tomlkit.table(is_super_table=True)
    for draft in (each for each in drafts if each is not common):
        for pattern in _patterns(draft, drafts, root):
            if (section := _section(_without(draft, common), root)).value.body:
                paths[pattern] = section
    unbuilt = [each for draft in drafts if draft.flow is None for each in _patterns(draft, drafts, root)]
    left_out = _wrapped(f"No command of aoc or icpx was found for {', '.join(unbuilt)}." * bool(unbuilt))
    blocks = [
        _PREAMBLE,
        _section(common, root).as_string(),
        _SUGGESTIONS,
        "".join(f"# {line}\n" for line in left_out),
    ]
    return "\n".join(filter(None, [*blocks, tomlkit.dumps({"paths": paths}) if paths else ""]))


def _common_part(drafts: Sequence[SettingsDraft]) -> SettingsDraft:
    """What most of the drafts have, where giving it to the others changes nothing for them."""

    def usual(items: Callable[[SettingsDraft], Iterable[Item]], least: float) -> list[Item]:
        counts = Counter(item for draft in drafts for item in items(draft))
        return [item for item, count in counts.items() if count >= least * len(drafts)]

    return SettingsDraft(
        defines={
            name: value
            for name, value in usual(lambda draft: draft.defines.items(), _MOST)
            if all(draft.defines.get(name) == value or name not in draft.names for draft in drafts)
        },
        include_dirs=usual(lambda draft: draft.include_dirs, _MOST),
        skip_headers=usual(lambda draft: draft.skip_headers, 1),
        templates=any(draft.templates for draft in drafts),
        board=next(iter(usual(lambda draft: [draft.board], 1)), None),
        flags=drafts[0].flags if drafts and all(draft.flags == drafts[0].flags for draft in drafts) else [],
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
    """The build's folder, where that holds these sources and no others; or else each of them."""
    folder = draft.build_file.parent if draft.build_file else root
    within = {source for each in drafts for source in each.sources if source.is_relative_to(folder)}
    paths = [folder] if within == set(draft.sources) and folder != root else draft.sources
    return [pattern_of(path, root) for path in paths]


def pattern_of(path: Path, root: Path) -> str:
    """For a `paths` section that is to match this file or folder alone."""
    pattern = glob.escape(relative(path, root))
    return pattern if "/" in pattern else f"./{pattern}"


def macro_value(body: str) -> int | str:
    return int(body) if _NUMBER.fullmatch(body) else body


def _section(draft: SettingsDraft, root: Path) -> Table:
    """Empty if it has nothing to say."""
    settings = {
        "board": draft.board and relative(draft.board, root),
        "flags": shlex.join(draft.flags),
        "include-dirs": [relative(folder, root) for folder in draft.include_dirs],
        "include-files": [relative(file, root) for file in draft.include_files],
        "skip-headers": draft.skip_headers,
        "host-files": [relative(file, root) for file in draft.host_files],
        "templates": draft.templates,
        "defines": {name: macro_value(body) for name, body in draft.defines.items()},
        "unresolved": draft.unresolved,
    }
    section = tomlkit.table()
    remarks = [f"Not found: {name}. Add its folder to include-dirs." for name in draft.missing_headers]
    if draft.build_file and draft.flow is not None and (remarks or any(settings.values())):
        remarks[:0] = [f"From {relative(draft.build_file, root)}.", *draft.remarks]
    for line in _wrapped(" ".join(remarks)):
        section.add(tomlkit.comment(line))
    for key, value in settings.items():
        if isinstance(value, dict) and len(str(value)) > _WIDEST:
            for name, each in value.items():
                section.append(tomlkit.key([key, name]), each)
        elif isinstance(value, dict) and value:
            section[key] = tomlkit.inline_table()
            section[key].update(value)
        elif value:
            section[key] = value
    return section


def _wrapped(text: str) -> list[str]:
    return textwrap.wrap(harmless(text), _WIDEST, break_long_words=False, break_on_hyphens=False)


def relative(path: Path | str, root: Path) -> str:
    """A name, or a path on another drive, stays as it is."""
    is_path = Path(path).is_absolute() and Path(path).drive == root.drive
    return Path(os.path.relpath(path, root) if is_path else path).as_posix()
