"""Run the language server on standard input and output."""

import argparse

from loopsight_lsp.main import serve


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--stdio", action="store_true", help="accepted for editors that always pass it")
    parser.add_argument("--clientProcessId", type=int, metavar="PID", help="end when this process does")
    parser.add_argument(
        "--verbose", action="store_true", help="log each analysis and its time to standard error"
    )


def run(arguments: argparse.Namespace) -> int:
    return serve(verbose=arguments.verbose, editor_process=arguments.clientProcessId)
