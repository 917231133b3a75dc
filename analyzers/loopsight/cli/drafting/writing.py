"""Writes drafts as a `loopsight.toml` that is meant to be read and edited."""

import glob
import json
import os.path
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from loopsight.cli.drafting.draft import SettingsDraft
from loopsight.output.terminal import harmless
from loopsight.settings.project_file import FORMAT_VERSION

Item = TypeVar("Item")
_MOST = 0.6
_LONGEST_LINE = 110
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
    top = [_credit(common).strip(), *_lines(_table(common, root)), *_missing(common)]
    blocks = [_PREAMBLE, "".join(f"{line}\n" for line in top if line), _SUGGESTIONS]
    for draft in drafts:
        if lines := [*_lines(_table(_without(draft, common), root)), *_missing(draft)] * (
            draft is not common
        ):
            headings = (
                f"[paths.{_text(pattern)}]{_credit(draft)}" for pattern in _patterns(draft, drafts, root)
            )
            blocks += ("\n".join([heading, *lines, ""]) for heading in headings)
    return "\n".join(filter(None, blocks))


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


def _missing(draft: SettingsDraft) -> list[str]:
    return [
        f"# Not found: {harmless(name)}. Add its folder to include-dirs." for name in draft.missing_headers
    ]


def _patterns(draft: SettingsDraft, drafts: Sequence[SettingsDraft], root: Path) -> list[str]:
    """A folder's pattern would also cover any other build below it, so such a build names its files."""
    nested = any(other is not draft and other.folder.is_relative_to(draft.folder) for other in drafts)
    paths = draft.sources if nested or draft.folder == root else [draft.folder]
    patterns = (glob.escape(_relative(path, root)) for path in paths)
    return [pattern if "/" in pattern else f"./{pattern}" for pattern in patterns]


def _credit(draft: SettingsDraft) -> str:
    return f"  # from {harmless(draft.build_file.name)}" if draft.build_file else ""


def _table(draft: SettingsDraft, root: Path) -> dict[str, object]:
    table = {
        "board": draft.board,
        "flags": " ".join(draft.flags),
        "include-dirs": [_relative(folder, root) for folder in draft.include_dirs],
        "skip-headers": draft.skip_headers,
        "templates": draft.templates,
        "defines": draft.defines,
    }
    return {key: value for key, value in table.items() if value}


def _lines(table: dict[str, object]) -> Iterator[str]:
    for key, value in table.items():
        if not isinstance(value, dict):
            yield f"{key} = {_text(value)}"
            continue
        pairs = [f"{_key(name)} = {_macro(body)}" for name, body in value.items()]
        inline = f"{key} = {{ {', '.join(pairs)} }}"
        yield from [inline] if len(inline) <= _LONGEST_LINE else (f"{key}.{pair}" for pair in pairs)


def _key(name: str) -> str:
    return name if name.isidentifier() and name.isascii() else _text(name)


def _macro(body: str) -> str:
    return body if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", body) else _text(body)


def _text(value: object) -> str:
    """JSON's strings, lists and booleans are valid TOML."""
    return harmless(json.dumps(value, ensure_ascii=False))


def _relative(path: Path | str, root: Path) -> str:
    return Path(os.path.relpath(path, root)).as_posix()
