"""The options that all analysing commands share. They are the settings, one for one."""

import argparse
from functools import partial

from loopsight.analysis import usable
from loopsight.settings.resolve import Resolved, settings_for
from loopsight.settings.schema import OPTIONS


def add_settings_options(parser: argparse.ArgumentParser, *, but: str = "") -> None:
    """`but` is an option to which the command gives a meaning of its own."""
    group = parser.add_argument_group("settings", "These override loopsight.toml and compile_commands.json.")
    for option in OPTIONS:
        if option.flag in ("", but):
            continue
        add = partial(group.add_argument, option.flag, dest=f"setting {option.key}", help=option.help)
        if option.placeholder:
            add(metavar=option.placeholder, action="store" if option.kind.shape == "single" else "append")
        else:
            add(action="store_const", const=True)
    group.add_argument("--configuration", metavar="NAME", help="A named configuration of loopsight.toml.")


def resolve_settings(arguments: argparse.Namespace, path: str) -> Resolved:
    """The settings for one source file. A mistake in any of them is refused."""
    given = {option.key: getattr(arguments, f"setting {option.key}", None) for option in OPTIONS}
    overrides = {key: value for key, value in given.items() if value is not None}
    return usable(settings_for(path, overrides, configuration=arguments.configuration))
