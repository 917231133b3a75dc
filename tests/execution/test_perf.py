"""`profile` on what perf records of real host programs on the emulator, against perf's own counts."""

import json
import re

import pytest

from execution.harness.hosts import PROGRAMS, build, build_logger
from execution.harness.tools import run_tool
from loopsight.cli.main import main

HERTZ = 1000
# Few workers and a large buffer, or the emulator's many threads make perf lose samples.
RECORD = f"""perf record -q -o perf.data -F {HERTZ} -m 64M -k CLOCK_MONOTONIC_RAW --call-graph dwarf
    -e cpu-clock -e context-switches/period=1/"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("round_trips")
    (program,) = (each for each in PROGRAMS if each.name == "round_trips")
    loggers = f"{build_logger(folder, 'device_log')}:{build_logger(folder)}"
    # Not through `env`: after an exec, perf often fails to unwind the stacks.
    run_tool([*RECORD.split(), build(program, folder)], folder, LD_PRELOAD=loggers, OCL_TBB_NUM_WORKERS="2")
    return folder


@pytest.fixture(scope="module")
def samples(folder):
    command = "perf report -i perf.data --stdio --no-children --no-inline -g none -n --sort symbol"
    return int(re.search(r"(\d+) +\[\.\] count_errors", run_tool(command.split(), folder))[1])


@pytest.fixture
def study(folder, capsys):
    def run(options, *others):
        printed = run_tool(
            ["perf", "script", "-i", "perf.data", "--no-inline", "--comms", "host", *options.split()], folder
        )
        (folder / "host.perf").write_text(printed)
        assert main(["profile", str(folder / "host.perf"), *map(str, others), "--format", "json"]) == 0
        return json.loads(capsys.readouterr().out)

    return run


@pytest.mark.parametrize(
    "options",
    [
        "-F +pid,+misc,+tod --show-task-events --show-mmap-events",
        "-F comm,pid,tid,time,event,ip,sym,dso",
        "-F tid,time,period,event,ip,sym",
        "--hide-call-graph",
    ],
)
def test_self_time_is_what_perf_report_counts(samples, study, options):
    result = study(options)
    (spot,) = (each for each in result["host"]["hotspots"] if each["function"] == "count_errors")
    # Ours also has the interrupts that the function suffers.
    assert spot["self_seconds"] == pytest.approx(samples / HERTZ, rel=0.2)
    assert not [note for note in result["notes"] if "could not be read" in note]


def test_own_work_lies_between_the_devices_events_and_waiting_within_them(folder, study):
    result = study("--header --ns", folder / "profile.mon")
    host, (device,) = result["host"], result["devices"]
    assert host["aligned"]
    during = [each for each in host["timeline"] if 0 <= each["start_seconds"] <= result["seconds"]]
    waited = sum(each["seconds"] for each in during if each["kind"] == "waiting")
    worked = sum(each["seconds"] for each in during if each["name"] in ("count_errors", "synthesize"))
    busy = device["seconds"] - device["idle_seconds"]
    assert 0.3 * busy < waited < 1.1 * busy
    assert worked == pytest.approx(device["idle_seconds"], rel=0.4)
    assert {each["caller"] for each in host["runtime_calls"] if each["function"] == "clEnqueueTask"} >= {
        "main"
    }
