"""One-token slips in OpenCL programs, judged by Intel's emulator and by loopsight."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from execution.harness.verdicts import refusals
from loopsight.analysis import analyse
from loopsight.errors import RefusedInput
from loopsight.lowering.design import lower_design
from loopsight.settings.schema import Settings
from loopsight.source.files import read_file

KINDS = ("delete", "duplicate", "swap", "replace", "misspell")
_ABOUT_THE_CODE = ("incomplete-analysis", "invalid-attribute", "ignored-directive", "outdated-spelling")
# Without them the emulator would skip code that aoc and loopsight read.
_AOC_MACROS = ("-DALTERA_CL", "-DINTELFPGA_CL=224")
_TOKEN = re.compile(
    r"""(?P<comment>//[^\n]*|/\*.*?\*/)|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)+'"""
    r"|\.?\d(?:[eEpP][-+]|[\w.])*|\w+|<<=|>>=|->|\+\+|--|<<|>>|&&|\|\||##|[-+*/%&|^<>=!]=|[^\s\\]",
    re.DOTALL,
)


class Program(NamedTuple):
    path: Path
    text: str
    slip: str = ""


class Outcome(NamedTuple):
    program: Program
    refusal: list[str] | None
    """The emulator's errors, or None if it crashed."""
    errors: list[str]
    """loopsight's `compile-error` findings."""
    fails: bool
    """For a refused one: whether `check` fails with a finding that it did not have before the slip."""


def load(path):
    """The emulator is too recent to know the old names."""
    text = re.sub(r"(_channel(?:_nb)?)_altera", r"\1_intel", read_file(str(path)))
    return Program(path, text.replace("cl_altera_channels", "cl_intel_channels"))


def slipped(program, rng):
    text, kind = program.text, rng.choice(KINDS)
    tokens = [match for match in _TOKEN.finditer(text) if not match["comment"]]
    at = rng.choice(
        [at for at, each in enumerate(tokens[:-1]) if kind != "misspell" or each[0].isidentifier()]
    )
    (start, end), old = tokens[at].span(), tokens[at][0]
    match kind:
        case "delete":
            new = " "
        case "duplicate":
            new = f"{old} {old}"
        case "swap":
            following = tokens[at + 1]
            new, end = f" {following[0]} {text[end : following.start()]}{old} ", following.end()
        case "replace":
            new = f" {rng.choice([each[0] for each in tokens if each[0] != old])} "
        case _:
            letter = rng.randrange(len(old))
            typed = rng.choice(["" if len(old) > 1 else "q", old[letter] * 2, rng.choice("etaoinsr")])
            new = old[:letter] + (typed.upper() if old.isupper() else typed) + old[letter + 1 :]
    changed = text[:start] + new + text[end:]
    line = changed.count("\n", 0, start)
    return Program(
        program.path, changed, f"{line + 1}: {kind} `{old}`: {changed.split(chr(10))[line].strip()[:160]}"
    )


def verdicts(programs, kept=None):
    return refusals([(each.text, [*_AOC_MACROS, "-I", str(each.path.parent)]) for each in programs], kept)


def _run(stage, program):
    path = str(program.path)
    return stage([path], Settings(), lambda name: program.text if name == path else read_file(name))


@cache
def _objections(program):
    """A warning about speed does not count as noticing a slip."""
    failing = (each for each in _run(analyse, program).findings if each.severity in ("warning", "error"))
    return {(each.code, each.message) for each in failing if each.code in _ABOUT_THE_CODE}


def judged(programs, originals, kept=None):
    """The whole analysis is run only where the front end's errors do not settle the matter."""
    by_path = {each.path: each for each in originals}
    for program, refusal in zip(programs, verdicts(programs, kept), strict=True):
        try:
            gaps = _run(lower_design, program).gaps
            errors = [f"{gap.location.line}: {gap.message}" for gap in gaps if gap.is_error]
            fails = errors or (refusal and _objections(program) - _objections(by_path[program.path]))
        except RefusedInput:
            errors, fails = [], True
        yield Outcome(program, refusal, errors, bool(fails))
