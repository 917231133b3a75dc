"""Changes that the user asks for by a command: shown first if they are large, and never lost in silence."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import wraps
from typing import Concatenate, ParamSpec

from lsprotocol import types as lsp

from loopsight.errors import Cancelled
from loopsight.fixes.fix import Edit, Fix, apply_edits
from loopsight.output.document import Block, Diff, Section
from loopsight.output.pages.change import fix_blocks, fix_notes
from loopsight_lsp.designs import Outcome
from loopsight_lsp.edits import apply, workspace_edit
from loopsight_lsp.files import Stamp, has_changed
from loopsight_lsp.pages import show_page
from loopsight_lsp.server import Server

Arguments = ParamSpec("Arguments")
STALE = "The code or its settings changed in the meantime, so nothing was applied."
_MOST_UNSEEN_LINES = 8
_APPLY, _DISCARD = "Apply", "Discard"


@dataclass(frozen=True)
class Change:
    title: str
    edits: Sequence[Edit]
    outcome: Outcome
    """What it was worked out from."""
    texts: Mapping[str, str]
    stamps: Mapping[str, Stamp]


def is_large(fix: Fix, texts: Mapping[str, str]) -> bool:
    lines = (
        max(each.text.count("\n"), texts[each.path].count("\n", each.start, each.end)) for each in fix.edits
    )
    return sum(lines) > _MOST_UNSEEN_LINES


def is_current(server: Server, outcome: Outcome) -> bool:
    """Whether all that an outcome rests on, headers and settings included, is still as it was."""
    session = server.session
    return outcome.options == session.options.of(outcome.source) and not has_changed(
        outcome.stamps, session.open_texts()
    )


async def review(server: Server, change: Change, about: Sequence[Block]) -> None:
    """Shows `about` and the diff, and applies the change if the user then agrees."""
    after = apply_edits(change.texts, change.edits)
    diffs = [Diff(path, text, after[path]) for path, text in change.texts.items() if text != after[path]]
    sections = [Section("Summary", about), Section("Changes", diffs)]
    if await show_page(server, change.title, sections, [_APPLY, _DISCARD]) == 0:
        await make(server, change)


async def make(server: Server, change: Change, notes: Sequence[str] = ()) -> None:
    if not is_current(server, change.outcome):
        raise Cancelled
    await apply(
        server, change.title, workspace_edit(server, change.edits, change.texts, change.stamps), notes
    )


async def make_fix(server: Server, fix: Fix, outcome: Outcome, *, show: bool = False) -> None:
    change = Change(fix.action.replace("`", ""), fix.edits, outcome, outcome.texts, outcome.stamps)
    if show or (server.has_extension and is_large(fix, outcome.texts)):
        await review(server, change, fix_blocks(fix))
    else:
        await make(server, change, fix_notes(fix))


def repeatable(
    command: Callable[Concatenate[Server, Arguments], Awaitable[None]],
) -> Callable[Concatenate[Server, Arguments], Awaitable[None]]:
    """For a long search. If an edit overtakes it, or the user's choice, the user may have it run again."""

    @wraps(command)
    async def run(ls: Server, /, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> None:
        while True:
            try:
                return await command(ls, *arguments, **keywords)
            except Cancelled:
                if not await ls.confirm(STALE, "Run Again", lsp.MessageType.Warning):
                    return None

    return run
