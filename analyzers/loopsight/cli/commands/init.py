"""Draft a loopsight.toml from the project's Makefiles and CMake files.

They are only read: nothing is run.
"""

import argparse
from pathlib import Path

from loopsight.errors import RefusedInput
from loopsight.project.draft import draft_project
from loopsight.project.writing import project_text
from loopsight.settings.project_file import FILE_NAME
from loopsight.source import figures
from loopsight.source.files import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", default=".", metavar="FOLDER", help="The project's top folder.")
    parser.add_argument(
        "-D",
        dest="variables",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="A variable that make or cmake is given, such as FPGA_DEVICE=Arria10.",
    )
    parser.add_argument("--print", action="store_true", help="Print the draft instead of writing it.")


def run(arguments: argparse.Namespace) -> int:
    root = Path(arguments.folder).resolve()
    target = Path(arguments.folder, FILE_NAME)
    if not root.is_dir():
        raise RefusedInput(f"{arguments.folder} is not a folder")
    if target.exists() and not arguments.print:
        raise RefusedInput(f"{target} exists and was left alone; `--print` shows a new draft")
    if bare := [each for each in arguments.variables if "=" not in each]:
        raise RefusedInput(f"-D needs NAME=VALUE, not {bare[0]!r}")
    drafts = draft_project(root, dict(each.split("=", 1) for each in arguments.variables))
    text = printable(project_text(root, drafts))
    if arguments.print:
        print(text, end="")
        return 0
    with target.open("x", encoding="utf-8") as file:
        file.write(text)
    sources = figures.count(sum(len(draft.sources) for draft in drafts), "file")
    builds = figures.count(len({draft.build_file for draft in drafts} - {None}), "build file")
    print(f"Wrote {target} for {sources} with device code, from {builds}.")
    if hosts := {draft.host_files[0] for draft in drafts if draft.host_files}:
        print(f"It found {figures.count(len(hosts), 'host program')}; see `host-files`.")
    if missing := sorted({name for draft in drafts for name in draft.missing_headers}):
        print(f"Headers that were not found: {', '.join(missing)}.")
    if unresolved := sorted({name for draft in drafts for name in draft.unresolved}):
        print(f"Only running the build would tell: {', '.join(unresolved)}. See `unresolved` in the file.")
    if boards := sorted({draft.board for draft in drafts if draft.board}):
        print(f"It builds for {figures.listing(boards)}. `init -D NAME=VALUE` may choose another.")
    print("Look it over, then run `loopsight check`.")
    return 0
