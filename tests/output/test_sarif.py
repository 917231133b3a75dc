"""What GitHub's code scanning needs beyond the schema, and what the pre-commit hook reacts to."""

import json
import re
from pathlib import Path

from loopsight.cli.main import main
from loopsight.settings.resolve import SETTINGS_FILES
from loopsight.source.kinds import CPP_SUFFIXES, HEADER_SUFFIXES, OPENCL_SUFFIXES

LOOP = "  for (int i = 1; i < SIZE; i++) y[i] += y[i - 1];\n"


def test_rules_are_described_and_alerts_keep_their_fingerprints(tmp_path, capsys):
    def run(above, size):
        (path := tmp_path / "k.cl").write_text(f"{above}kernel void k(global int *y) {{\n{LOOP * 2}}}")
        main(["check", str(path), f"-DSIZE={size}", "--format", "sarif"])
        (log,) = json.loads(capsys.readouterr().out)["runs"]
        assert all(
            0 < len(rule["fullDescription"]["text"]) <= 1024 for rule in log["tool"]["driver"]["rules"]
        )
        return [result["partialFingerprints"]["primaryLocationLineHash"] for result in log["results"]]

    first = run("", 100_000)
    assert len(set(first)) == len(first) >= 2
    assert run("\n// moved\n", 900_000) == first


def test_the_hook_runs_for_every_file_that_an_analysis_reads():
    hook = (Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text()
    pattern = re.search(r"files: '(.*)'", hook)[1]
    names = [f"a{suffix}" for suffix in OPENCL_SUFFIXES | CPP_SUFFIXES | HEADER_SUFFIXES]
    names += [*SETTINGS_FILES, "bsp/board_spec.xml", "flags.rsp", "K.CL"]
    assert [name for name in [*names, "README.md"] if not re.search(pattern, name)] == ["README.md"]
