"""Rewrites generated programs, and compares each with its original under other macros and arguments."""

import math
import random
import re
import traceback
from collections import Counter
from dataclasses import dataclass, field

from adversary import hosts, kernels, loops
from adversary.running import GUARDED, Unit, run_all
from loopsight.fixes.draft import OTHER_ROUNDING, Refuse
from loopsight.fixes.fix import Fix, apply_edits
from loopsight.fixes.fix_all import fix_all, fix_line
from loopsight.fixes.optimizing.recipes import RECIPES, Cook
from loopsight.fixes.optimizing.result import route
from loopsight.fixes.optimizing.version import Bench, Version
from loopsight.fixes.registry import all_rewrites
from loopsight.fixes.tuning.apply import fix_of
from loopsight.fixes.tuning.search import tune
from loopsight.ir.statements import Loop
from loopsight.ir.walk import walk
from loopsight.lowering.design import lower_design
from loopsight.offload.port.everywhere import port
from loopsight.offload.port.plans import Plan
from loopsight.settings.schema import Settings
from support import analyse_text, reader

_KINDS = (*["opencl", "port", "sycl", "opencl", "host"] * 3, "host", "port", "tune opencl", "tune sycl")
# Unrolling is left to `tune`.
_REFACTORINGS = all_rewrites().keys() - {"unroll-factor"}
# For another order of some ten thousand terms in `float`.
_TOLERANCE = 2e-4


class TooSlow(BaseException):
    """No handler in the product may take it for a failure of its own."""


@dataclass
class Trial:
    seed: int
    program: object
    after: str | None = None
    rewrites: list = field(default_factory=list)
    assumed: str = ""
    """All that the user was told."""

    @property
    def rounds(self):
        return OTHER_ROUNDING in self.assumed


def rewritten(seed, kind=None):
    kind, dice = kind or _KINDS[seed % len(_KINDS)], random.Random(seed)
    if kind == "port":
        return _ported(Trial(seed, loops.generate(dice)), dice)
    program = (
        hosts.generate(dice)
        if kind == "host"
        else kernels.generate(dice, kind.split()[-1], small=kind.startswith("tune"))
    )
    analysis = analyse_text(program.text, program.name, **program.settings)
    if kind.startswith("tune"):
        best = tune(analysis, analysis.design.kernels[0].name).best
        fixes = [fix] if best and best.changes and isinstance(fix := fix_of(analysis, best), Fix) else []
        edits, names = fixes[0].edits if fixes else (), ["tune"]
    else:
        outcome = fix_all(analysis, lists_withheld=False) if dice.random() < 0.5 else None
        if not (outcome and outcome.applied):
            outcome = fix_all(analysis, unsafe=True, lists_withheld=False)
        if not outcome.applied and (
            lines := [at for at, line in enumerate(program.text.split("\n"), 1) if "for (" in line]
        ):
            outcome = fix_line(analysis, dice.choice(lines), unsafe=True, select=_REFACTORINGS)
        fixes, edits, names = outcome.applied, outcome.edits, [fix.rewrite for fix in outcome.applied]
    if not fixes:
        return Trial(seed, program)
    told = "; ".join(filter(None, (text for fix in fixes for text in (fix.assumption, fix.host))))
    return Trial(seed, program, apply_edits(analysis.design.sources.texts, edits)[program.name], names, told)


def restructured(seed):
    """By any recipe of `optimize`, whether or not it pays."""
    dice = random.Random(seed)
    program = kernels.generate(dice, dice.choice(["opencl", "opencl", "sycl"]))
    analysis = analyse_text(program.text, program.name, **program.settings)
    cook, bench = Cook(), Bench(analysis.design.kernels[0].name, lambda: None, lambda: None)
    start = Version(bench, analysis)
    if (version := cook.prepared(start)) is None:
        return Trial(seed, program)
    for loop, _ in version.hot_loops()[:1] if dice.random() < 0.7 else version.hot_loops()[-1:]:
        recipes = dice.sample(RECIPES, len(RECIPES))
        results = (cook.follow(version.focused_on(loop), each) for each in recipes)
        version = next((each for each in results if each and each.texts != version.texts), version)
    taken = route(start, version)
    if not taken.steps:
        return Trial(seed, program)
    after = apply_edits(analysis.design.sources.texts, taken.edits)[program.name]
    return Trial(seed, program, after, ["optimize"], "; ".join([*taken.assumptions, *taken.host]))


def _ported(trial, dice):
    """With a plan that no estimate has vetted, which asks more of the proofs than the command does."""
    program = trial.program
    files = {program.name: program.text}
    design = lower_design([program.name], Settings(), reader(files), host_functions=True)
    nests = (node for each in design.functions for node in walk(each.body) if isinstance(node, Loop))
    line = program.text.partition("// port")[0].count("\n") + 1
    at = next(place for loop in nests if (place := design.sources.locate(loop.span)).line == line)
    for dimensions in dice.choice([(3, 0), (3, 0), (1, 0), (0,)]):
        try:
            result = port(
                design, at, Plan(dimensions, dice.choice([1, 4]), program.present), Settings(), lambda: None
            )
        except Refuse:
            continue
        trial.after = apply_edits(files, result.edits)[program.name]
        trial.rewrites = ["port to " + ("parallel_for" if dimensions else "single_task")]
        trial.assumed = " ".join([*result.notes, OTHER_ROUNDING])
        break
    return trial


def try_seeds(seeds, folder, rewrite=rewritten):
    """Counts, and an account of each difference."""
    counts, faults, trials = Counter(programs=len(seeds)), [], []
    for seed in seeds:
        try:
            trials.append(rewrite(seed))
        except TooSlow:
            counts["given up as slow"] += 1
        except Exception:
            faults.append(f"seed {seed}: {traceback.format_exc()}")
    pairs = [(trial, *pair) for trial in trials if trial.after for pair in _units(trial)]
    results = run_all([unit for _, *units in pairs for unit in units], folder)
    verdicts = {}
    for trial, before, after in pairs:
        if why := _difference(trial, before, results[before], results[after], counts):
            verdicts.setdefault(
                trial.seed,
                f"seed {trial.seed}, {trial.rewrites}, with {dict(before.defines)}: {why}\n"
                f"assumed: {trial.assumed}\n{trial.program.text}\n{trial.after}",
            )
    for trial in trials:
        counts.update(["rewritten"] * bool(trial.after) + [f"by {name}" for name in set(trial.rewrites)])
    counts["differences"] = len(verdicts)
    return counts, [*faults, *verdicts.values()]


def _with_exact_buffers(trial):
    """A port's buffer must end where its loop does, unless a note says otherwise or the shim cannot see."""
    text = trial.after
    for name in "ab":
        unseen = rf"`{name}` must have|auto \*{name} |new int"
        if not re.search(unseen, text + trial.assumed):
            text = re.sub(
                rf"(?m)sycl::buffer {name}_buffer.*;$", rf"\g<0> {name}_buffer.is_exact = true;", text
            )
    return text


def _units(trial):
    program = trial.program
    for defines in program.builds:
        commands = tuple(program.commands(trial.assumed))
        before = Unit(program.runnable(program.text, trial.after), defines, commands)
        for traced in {False, "ivdep" in trial.after}:
            yield (
                before,
                Unit(program.runnable(_with_exact_buffers(trial), trial.after), defines, commands, traced),
            )


def _difference(trial, unit, expected, found, counts):
    if isinstance(expected, str):
        return f"the original does not build: {expected}"
    if found == GUARDED:
        counts["builds stopped by an announced #error"] += 1
        return None if trial.assumed and unit.defines else "an #error that was not announced"
    if isinstance(found, str):
        return f"it no longer builds: {found}"
    counts["builds"] += 1
    for command, wanted, got in zip(unit.commands, expected, found, strict=True):
        counts["runs compared" if "FAILED" not in wanted else "runs in which the original fails"] += 1
        if "FAILED" not in wanted and not agree(wanted, got, trial.rounds):
            if trial.program.is_excused(trial.assumed, dict(unit.defines), command):
                counts["differences that an assumption names"] += 1
                continue
            return f"{command} prints {got!r} for {wanted!r}"
    return None


def agree(wanted, got, rounds):
    if wanted == got or not rounds:
        return wanted == got
    left, right = (re.sub(r"bits:\w+", "", each).split() for each in (wanted, got))
    return len(left) == len(right) and all(
        a == b or _are_close(a, b) for a, b in zip(left, right, strict=True)
    )


def _are_close(a, b):
    is_real = re.compile(r"-?\d+\.\d+(?:e[-+]\d+)?|-?\d+e[-+]\d+").fullmatch
    return bool(is_real(a) or is_real(b)) and math.isclose(
        float(a), float(b), rel_tol=_TOLERANCE, abs_tol=_TOLERANCE
    )
