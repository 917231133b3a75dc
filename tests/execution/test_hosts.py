"""What is read from a host program is what it launches and copies when it runs on the emulator."""

import json
import subprocess
from collections import Counter

import pytest

from execution.harness.hosts import PROGRAMS, build, build_logger, logged_run, sources_of


@pytest.fixture(scope="module")
def logger(tmp_path_factory):
    return build_logger(tmp_path_factory.mktemp("logger"))


def predicted_run(program):
    device, hosts = sources_of(program)
    options = [word for host in hosts for word in ("--host", host)]
    command = ["loopsight", "report", device, *options, "--format", "json"]
    return json.loads(subprocess.run(command, capture_output=True, check=False).stdout)["program"]


def launches(run, logged):
    """How often each kernel starts with each value of the figures that the log has for it."""
    figures = {row["kernel"]: row for row in logged["launches"]}
    counts = Counter()
    for row in run["launches"]:
        known = figures[row["kernel"]]
        sizes = [(key, str(row[key])) for key in ("global_size", "local_size") if key in known]
        arguments = [(name, row["arguments"].get(name)) for name in known["arguments"]]
        counts[row["kernel"], *sizes, *arguments] += row["count"]
    return counts


def transfers(run):
    counts = Counter()
    for row in run["transfers"]:
        counts[row["direction"], row["bytes"]] += row["count"]
    return counts


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.name)
def test_the_predicted_calls_are_the_logged_ones(program, logger, tmp_path):
    logged = logged_run(build(program, tmp_path), logger)
    predicted = predicted_run(program)
    assert logged["launches"] and logged["transfers"]
    assert launches(predicted, logged) == launches(logged, logged)
    assert transfers(predicted) == transfers(logged)
