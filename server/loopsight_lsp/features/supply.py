"""Quick fixes that supply what an analysis lacks: a macro, a header's folder, or the sizes of a run."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from lsprotocol import types as lsp

from loopsight.analysis import Analysis
from loopsight.errors import RefusedInput
from loopsight.fixes.fix import Fix
from loopsight.fixes.supplying import macro_default, state_sizes
from loopsight.ir.design import Gap
from loopsight.settings.project_file import FILE_NAME
from loopsight.source.files import printable
from loopsight_lsp.changes import Change, make, make_fix
from loopsight_lsp.designs import Outcome
from loopsight_lsp.includers import folders_holding
from loopsight_lsp.progress import progress_bar
from loopsight_lsp.server import Server, request
from loopsight_lsp.session import Document

DEFINE, DEFAULT = "loopsight.defineMacro", "loopsight.defaultMacro"
ADD_FOLDER, SKIP_HEADER = "loopsight.addIncludeDir", "loopsight.skipHeader"
DRAFT, STATE_SIZES = "loopsight.draftSettings", "loopsight.stateSizes"
EXAMPLE_SIZES = "The sizes in the new comment are only examples: put in those of your run."
_PLACEHOLDER = "1"


def register(server: Server) -> None:
    server.command(DEFINE)(define_macro)
    server.command(DEFAULT)(default_macro)
    server.command(ADD_FOLDER)(add_folder)
    server.command(SKIP_HEADER)(skip_header)
    server.command(DRAFT)(draft_settings)
    server.command(STATE_SIZES)(insert_sizes)


async def gap_commands(ls: Server, document: Document, outcome: Outcome, gap: Gap) -> list[lsp.Command]:
    """The likeliest first."""

    def command(title: str, name: str, *arguments: str) -> lsp.Command:
        return lsp.Command(printable(title), name, arguments=[document.uri, *arguments])

    commands, root = [], _root(outcome)
    if (gap.header or gap.macros) and _can_be_drafted(outcome):
        commands.append(command(f"Draft {FILE_NAME} from this project's build files", DRAFT))
    if gap.header:
        for folder in await asyncio.to_thread(folders_holding, gap.header, outcome.source, ls.folders):
            shown = folder.relative_to(root).as_posix() if folder.is_relative_to(root) else folder
            title = f"Add the folder {shown}, which holds {gap.header}, to {FILE_NAME}"
            commands.append(command(title, ADD_FOLDER, str(folder)))
        title = f"Go on without {gap.header}, if no kernel needs it"
        commands.append(command(title, SKIP_HEADER, gap.header))
    for name in gap.macros:
        if not ls.is_untitled(outcome.source):
            commands.append(command(f"Define {name} in {FILE_NAME}...", DEFINE, name))
        commands.append(command(f"Give {name} a default in this file...", DEFAULT, name))
    return commands


def size_fixes(analysis: Analysis, path: str, lines: range) -> Sequence[Fix]:
    """If a kernel that lacks sizes is named on these lines, or has a loop's header there."""
    kernels = [each.estimate for each in analysis.timing.kernels if each.lacks_sizes]
    spans = [each.kernel.name_span for each in kernels]
    spans += (loop.source.header for each in kernels for loop in each.loops)
    is_here = any(at.path == path and at.line in lines for at in map(analysis.design.sources.locate, spans))
    return [fix] if is_here and (fix := state_sizes(analysis)) else []


@request
async def insert_sizes(ls: Server, uri: str) -> None:
    _, outcome, analysis = await ls.with_kernels(uri)
    if not (fix := state_sizes(analysis)):
        raise RefusedInput("a comment cannot stand within a macro; give the sizes in the setting `params`")
    await make(ls, Change(fix.action, fix.edits, outcome, outcome.texts, outcome.stamps), [EXAMPLE_SIZES])


@request
async def define_macro(ls: Server, uri: str, name: str) -> None:
    if (value := await _value_of(ls, name)) is not None:
        file = await _amend(ls, uri, "defines", f"{name}={value}")
        if not ls.has_extension:
            await ls.show(file)


@request
async def default_macro(ls: Server, uri: str, name: str) -> None:
    if (value := await _value_of(ls, name)) is not None:
        document, outcome, _ = await ls.with_kernels(uri)
        edit = macro_default(document.path, outcome.texts[document.path], name, value)
        await make_fix(ls, Fix("default", f"Give {name} a default", (edit,)), outcome)


@request
async def add_folder(ls: Server, uri: str, folder: str) -> None:
    await _amend(ls, uri, "include-dirs", folder)


@request
async def skip_header(ls: Server, uri: str, name: str) -> None:
    await _amend(ls, uri, "skip-headers", name)


@request
async def draft_settings(ls: Server, uri: str) -> None:
    from loopsight.project.draft import draft_project  # slow to import, and seldom wanted
    from loopsight.project.writing import project_text

    root = _root((await ls.opened(uri))[1])
    async with progress_bar(ls, lsp.WorkDoneProgressBegin("Reading the build files")):
        text = await asyncio.to_thread(lambda: project_text(root, draft_project(root, {})))
    with (root / FILE_NAME).open("x", encoding="utf-8") as file:
        file.write(printable(text))
    ls.tell(f"Wrote {FILE_NAME}. Look it over: the build files were read, not run.")
    await ls.show(root / FILE_NAME)


async def _value_of(ls: Server, name: str) -> str | None:
    """The protocol has no way to ask for text, so other editors get a value to correct."""
    if not ls.has_extension:
        ls.tell(
            f"{name} gets the value {_PLACEHOLDER} for now: put in the value of your build.",
            lsp.MessageType.Warning,
        )
        return _PLACEHOLDER
    question = f"The value of {name} in your build. Leave it empty if it only has to be defined."
    answer = await ls.protocol.send_request_async("loopsight/ask", {"question": question})
    return None if answer is None else str(answer).strip() or _PLACEHOLDER


async def _amend(ls: Server, uri: str, key: str, value: str) -> Path:
    from loopsight.project.amending import amend  # slow to import, and seldom wanted

    _, outcome = await ls.opened(uri)
    file = _root(outcome) / FILE_NAME
    amend(file, None if ls.is_untitled(outcome.source) else Path(outcome.source), key, value)
    ls.tell(f"Added it to {key} in {file}.")
    return file


def _root(outcome: Outcome) -> Path:
    """The folder of the source's `loopsight.toml`, or the one where it should have one."""
    source, folder = Path(outcome.source), outcome.options.folder
    if project := outcome.resolved.project:
        return project.path.parent
    return folder if folder and source.is_relative_to(folder) else source.parent


def _can_be_drafted(outcome: Outcome) -> bool:
    from loopsight.project.cmake.interpreter import CMAKE_FILE  # slow to import, and seldom wanted
    from loopsight.project.make.goals import MAKEFILES

    folders = (each for each in Path(outcome.source).parents if each.is_relative_to(_root(outcome)))
    return not outcome.resolved.project and any(
        (each / name).is_file() for each in folders for name in (CMAKE_FILE, *MAKEFILES)
    )
