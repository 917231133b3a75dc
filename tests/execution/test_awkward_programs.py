"""A slice of the programs of tests/adversary on the real tools, built with other macros than were set."""

import re

import pytest

from adversary.running import Unit, joined, run_all
from adversary.trials import agree, rewritten
from execution.harness.compare import Variant, compare_all
from execution.harness.tools import run_sycl_program

DRIVER = """#include <sycl/sycl.hpp>
#include <sycl/ext/intel/fpga_extensions.hpp>
#include <cstdio>
namespace shim {
void run(const char *name, int (*program)(int, char **), std::initializer_list<const char *> words) {
    printf("== %s\\n", name);
    program(words.size(), (char **)words.begin());
}
}
"""


def trials_of(kind, count):
    """Each with the most changed build that no assumption rules out."""
    for trial in (rewritten(seed, kind) for seed in range(count)):
        if trial.after and "in every run" not in trial.assumed:
            allowed = (
                each
                for each in trial.program.builds
                if not any(f"`{name}`" in trial.assumed for name, _ in each)
            )
            yield trial, max(allowed, key=len)


@pytest.mark.parametrize(("dialect", "count"), [("opencl", 40), ("sycl", 16)])
def test_kernels(dialect, count, tmp_path):
    originals, trials = {}, {}
    for trial, defines in trials_of(dialect, count):
        program = trial.program
        runnable = program.runnable(program.text, trial.after)
        trials[Unit(runnable, defines, tuple(program.commands("overlap")))] = trial, defines
    printed = run_all(list(trials), tmp_path)
    for unit, (trial, defines) in trials.items():
        # The original itself may divide by zero, or overrun an array in this build, which ends the emulator.
        if "60 / n" not in trial.program.text and not any("FAILED" in text for text in printed[unit]):
            head = "".join(f"#define {name} {value}\n" for name, value in defines)
            originals[head + trial.program.text] = [Variant(head + trial.after, trial.rounds)]
    wrong = [
        f"{why}\n{variant.source}" for (_, variant), why in compare_all(originals, tmp_path).items() if why
    ]
    assert not wrong, "\n".join(wrong)
    assert len(originals) > count / 3


def test_whole_programs(tmp_path):
    """The ports and fixes of whole programs print under DPC++ what their originals print under g++."""
    trials = [*trials_of("port", 30), *trials_of("host", 16)]
    originals = [
        Unit(each.program.text, defines, tuple(each.program.commands(""))) for each, defines in trials
    ]
    printed, units, expected = run_all(originals, tmp_path), [], []
    for (trial, defines), original in zip(trials, originals, strict=True):
        sound = {
            command: text
            for command, text in zip(original.commands, printed[original], strict=True)
            if "FAILED" not in text
        }
        units.append(Unit(trial.after, defines, tuple(sound)))
        expected += [(trial, text) for text in sound.values()]
    found = re.split(r"== \d+\n", run_sycl_program(DRIVER + joined(units), tmp_path, ["-w"]))[1:]
    wrong = [
        f"{got!r} for {text!r}\n{trial.after}"
        for (trial, text), got in zip(expected, found, strict=True)
        if not agree(text, got, trial.rounds)
    ]
    assert not wrong, "\n".join(wrong)
    assert len(units) > 15
