"""Show the settings that apply to a file, and where each comes from."""

import argparse
import json
import sys
from pathlib import Path

from loopsight.cli.options import add_settings_options, resolve_settings
from loopsight.output.assumptions import given_settings, shown_path
from loopsight.output.terminal import Terminal
from loopsight.settings.json_schema import project_file_schema
from loopsight.settings.project_file import FILE_NAME


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", default=".", metavar="FILE")
    parser.add_argument(
        "--schema", action="store_true", help=f"Print the JSON schema of {FILE_NAME} instead."
    )
    add_settings_options(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.schema:
        print(json.dumps(project_file_schema(), indent=2))
        return 0
    path = Path(arguments.file)
    path.stat()
    resolved = resolve_settings(arguments, str(path / FILE_NAME if path.is_dir() else path))
    terminal = Terminal.of(sys.stdout)
    rows = [
        ("setting", "from", "value"),
        *((each.name, each.origin, each.value) for each in given_settings(resolved)),
    ]
    print("\n".join(terminal.table(rows, indent="")))
    project = resolved.project
    print(
        f"\nRead {shown_path(str(project.path))}."
        if project
        else f"\nNo {FILE_NAME}; `loopsight init` drafts one."
    )
    return 0
