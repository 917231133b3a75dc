"""What loopsight says of each directive, against what Intel's two front ends say."""

import json
import re
from pathlib import Path

import pytest

from directive_uses import program, uses
from execution.harness.tools import ToolFailed, run_dpcpp, run_with_pyopencl
from support import analyse_text

_AT_ONCE = 9
"""The emulator stops at 20 errors."""
_REFUSALS = ("invalid-attribute", "compile-error")


def opencl_logs(sources, folder):
    (folder / "sources.json").write_text(json.dumps(sources))
    return json.loads(run_with_pyopencl(Path(__file__).parent / "harness" / "build_logs.py", folder))


def _refused_by_emulator(every, folder):
    groups = [every[at : at + _AT_ONCE] for at in range(0, len(every), _AT_ONCE)]
    logs = opencl_logs([program("opencl", group) for group in groups], folder)
    assert not any("too many errors" in log for log in logs)
    return {use for group, log in zip(groups, logs, strict=True) for use in _refused(group, log)}


def _refused_by_dpcpp(every, folder):
    (folder / "uses.cpp").write_text(program("sycl", every))
    with pytest.raises(ToolFailed) as failure:
        run_dpcpp(["-fsycl-device-only", "-fsyntax-only", "-ferror-limit=0", "uses.cpp"], folder)
    return _refused(every, str(failure.value))


def _refused(group, log):
    lines = re.findall(r"^(?:\d+|uses\.cpp):(\d+):\d+: error", log, re.MULTILINE)
    return {group[int(line) - 2] for line in lines}


@pytest.mark.parametrize(
    ("dialect", "name", "compiler", "judge"),
    [("opencl", "k.cl", "22.4", _refused_by_emulator), ("sycl", "k.cpp", "2024.2", _refused_by_dpcpp)],
)
def test_a_directive_is_refused_where_the_front_end_refuses_it(dialect, name, compiler, judge, tmp_path):
    every = list(uses(dialect))
    refused = judge(every, tmp_path)
    assert len(every) > len(refused) > len(every) / 3
    wrong = []
    for use in every:
        analysis = analyse_text(program(dialect, [use]), name, compiler=compiler)
        severities = {finding.severity for finding in analysis.findings if finding.code in _REFUSALS}
        # A name that is not declared may be a macro that the build gives.
        is_named = not severities.isdisjoint(("error", "warning")) or analysis.gaps
        if not is_named if use in refused else "error" in severities:
            wrong.append(use)
    assert not wrong
