"""Show a rule's page: what it means, why it matters, and what to write instead."""

import argparse
import difflib

from loopsight.errors import RefusedInput
from loopsight.rules.registry import all_rules


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "code", nargs="?", metavar="CODE", help="a finding's code; without one, list all rules"
    )


def run(arguments: argparse.Namespace) -> int:
    rules = all_rules()
    if arguments.code is None:
        width = max(map(len, rules))
        print(*(f"{code:{width}}  {rule.summary}" for code, rule in rules.items()), sep="\n")
    elif rule := rules.get(arguments.code):
        print(f"# {rule.code}\n\n{rule.page}")
    else:
        close = difflib.get_close_matches(arguments.code, rules, n=1)
        hint = f"did you mean '{close[0]}'?" if close else "`loopsight explain` lists them"
        raise RefusedInput(f"no rule has the code '{arguments.code}': {hint}")
    return 0
