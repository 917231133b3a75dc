import doctest
import json
import re
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest

import loopsight
from loopsight.cli.main import main

ROOT = Path(__file__).parents[1]
MANUAL = ROOT / "docs/python.md"
SCALE = """\
kernel void scale(global const float *restrict in, global float *restrict out, int n) {
    for (int i = 0; i < n; i++)
        out[i] = GAIN * in[i];
}
"""


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_manuals_examples_run(monkeypatch):
    monkeypatch.chdir(ROOT)
    failed, attempted = doctest.testfile(str(MANUAL), module_relative=False)
    assert (failed, attempted > 5) == (0, True)


def test_the_manual_names_every_public_field():
    classes = [
        getattr(loopsight, name) for name in loopsight.__all__ if name not in ("analyse", "RefusedInput")
    ]
    public = {each.name for kind in classes for each in fields(kind) if each.name[0] != "_"}
    assert public <= set(re.findall(r"`(\w+)`", MANUAL.read_text(encoding="utf-8")))


def test_it_says_what_the_command_line_says(capsys):
    Path("k.cl").write_text(SCALE)
    Path("loopsight.toml").write_text('defines = { GAIN = "2.0f" }\nparams = { n = 4096 }\n')
    assert main(["report", "k.cl", "--format", "json"]) == 0
    assert loopsight.analyse(Path("k.cl")).json == json.loads(capsys.readouterr().out)


def test_settings_take_pythons_own_values():
    Path("inc").mkdir()
    Path("inc/gain.h").write_text("#define GAIN 2.0f\n")
    given = {"include_dirs": (Path("inc"),), "params": {"n": np.int64(4096)}, "clock": None}
    report = loopsight.analyse("./k.cl", text=f'#include "gain.h"\n{SCALE}', **given)
    assert (report.complete, report.kernels[0].loops[0].trips) == (True, 4096)


def test_what_is_unknown_is_none_and_is_named():
    report = loopsight.analyse("k.cl", text=SCALE)
    assert (report.complete, report.fits, report.seconds) == (False, None, None)
    assert report.kernels[0].unbound == ("n",)
    assert "`GAIN`" in report.findings[0].message


def test_a_value_that_binds_nothing_is_a_finding():
    report = loopsight.analyse("k.cl", text=SCALE, defines={"GAIN": 2}, params={"length": 8})
    assert (report.complete, "binds nothing" in report.findings[0].message) == (False, True)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"bord": "pac_a10"}, "did you mean `board`"),
        ({"params": {"n": "many"}}, "a whole number"),
        ({"ignore": ["data-dependancy"]}, "did you mean `data-dependency`"),
        ({"configuration": "large"}, "no configuration `large`"),
    ],
)
def test_a_bad_setting_is_refused(settings, message):
    with pytest.raises(loopsight.RefusedInput, match=message):
        loopsight.analyse("k.cl", text=SCALE, **settings)


def test_a_missing_file_raises():
    with pytest.raises(FileNotFoundError):
        loopsight.analyse("absent.cl")


def test_optimize_writes_nothing_and_its_text_is_as_fast_as_it_says():
    Path("k.cl").write_text(SCALE)
    settings = {"defines": {"GAIN": "2.0f"}, "params": {"n": 1 << 24}}
    best = loopsight.analyse("k.cl", **settings).optimize("scale")
    after = loopsight.analyse("k.cl", text=best.texts["k.cl"], **settings)
    assert after.seconds == pytest.approx(best.steps[-1].seconds)
    assert best.diff.startswith("--- k.cl")
    assert "</html>" in after.html()
    assert Path("k.cl").read_text() == SCALE
