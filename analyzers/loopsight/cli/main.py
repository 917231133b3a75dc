"""The `loopsight` command. It imports only the module of the command that is asked for."""

import argparse
import ast
import gc
import importlib
import io
import os
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path

from loopsight.errors import RefusedInput
from loopsight.output.version import product_version

_COMMANDS = {path.stem: path for path in sorted(Path(__file__).with_name("commands").glob("[!_]*.py"))}
_DESCRIPTION = "Performance advice for OpenCL and SYCL kernels on Intel FPGAs."
REFUSED = 2
_INTERRUPTED = 130


def main(words: Sequence[str] | None = None) -> int:
    words = _join_flags(sys.argv[1:] if words is None else words)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    # Analysis makes many small objects and few cycles; the default threshold spends a third of the time here.
    gc.set_threshold(1_000_000)
    try:
        status = _run(words)
        sys.stdout.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (RefusedInput, OSError) as error:
        complain(describe_refusal(error))
        return REFUSED
    except KeyboardInterrupt:
        return _INTERRUPTED
    except Exception:
        # Python's own status, 1, would read as "there are warnings".
        traceback.print_exc()
        complain("stopped by a fault in loopsight itself; the lines above show where")
        return REFUSED
    return status


def complain(message: str) -> None:
    print(f"loopsight: {message}", file=sys.stderr)


def describe_refusal(error: RefusedInput | OSError) -> str:
    return (
        f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else str(error)
    )


def _run(words: list[str]) -> int:
    if not words or words[0] not in _COMMANDS:
        _overview().parse_args(words or ["--help"])
    command = importlib.import_module(f"loopsight.cli.commands.{words[0]}")
    parser = argparse.ArgumentParser(f"loopsight {words[0]}", description=command.__doc__, allow_abbrev=False)
    command.add_arguments(parser)
    return int(command.run(parser.parse_intermixed_args(words[1:])))


def _overview() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("loopsight", description=_DESCRIPTION)
    parser.add_argument("-V", "--version", action="version", version=f"loopsight {product_version()}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, path in _COMMANDS.items():
        summary = (ast.get_docstring(ast.parse(path.read_bytes())) or "").partition("\n")[0]
        commands.add_parser(name, help=summary.replace("%", "%%"))
    return parser


def _join_flags(words: Sequence[str]) -> list[str]:
    """argparse would take the value in `--flags -fpc` for an option."""
    rest = iter(words)
    return [f"--flags={next(rest, '')}" if word == "--flags" else word for word in rest]
