"""One definition gives the options, the JSON schema and the editor's entries."""

import argparse
import tomllib

import jsonschema
import pytest

from loopsight.cli.options import add_settings_options, resolve_settings
from loopsight.settings.json_schema import editor_entries, project_file_schema
from loopsight.settings.resolve import settings_for
from loopsight.settings.schema import OPTION_BY_KEY

FILE = """\
defines = { N = 4, FAST = true }
include-dirs = ["inc"]
include-files = ["first.h"]
skip-headers = ["made.h"]
templates = true
board = "pac_a10"
compiler = "19.4"
flags = "-fpc"
host-files = ["main.c"]
params = { n = 1024 }
banks = { a = 1 }
global-size = [64, 2]
local-size = [16, 2]
clock = 300
ignore = ["double-promotion"]
max-ii = 2
max-device-percent = 80
"""
WORDS = (
    "-DN=4 -D FAST -I inc --skip-header made.h --templates --board pac_a10 --compiler 19.4 --flags=-fpc "
    "--param n=1024 --bank a=1 --global-size 64,2 --clock 300 --ignore double-promotion --max-ii 2 "
    "--max-device-percent 80 --local-size 16,2 --include first.h --host main.c"
)


def test_options_and_file_say_the_same(tmp_path, monkeypatch):
    assert {*tomllib.loads(FILE), "report", "profile", "unresolved"} == set(OPTION_BY_KEY)
    parser = argparse.ArgumentParser()
    add_settings_options(parser)
    monkeypatch.chdir(tmp_path)
    from_options = resolve_settings(parser.parse_args(WORDS.split()), "k.cl").settings
    (tmp_path / "loopsight.toml").write_text(FILE.replace('"inc"', "'./inc'"))
    from_file = settings_for("k.cl").settings
    assert vars(from_file) | {"include_dirs": ("inc",), "host_files": ("main.c",)} == vars(from_options)


def test_the_schema_accepts_every_setting_in_every_section_and_no_other():
    text = (
        f'version = 1\n{FILE}[paths."a"]\n{FILE}[configurations.b]\n{FILE}[configurations.b.paths.c]\n{FILE}'
    )
    jsonschema.validate(tomllib.loads(text), project_file_schema())
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"paths": {"a": {"bord": "a10gx"}}}, project_file_schema())


def test_editor_entries_are_unset_by_default():
    entries = editor_entries({"board": ["pac_a10"], "banks": ["0", "1"]})
    assert set(entries) == {*OPTION_BY_KEY, "configuration"}
    for key, entry in entries.items():
        jsonschema.validate(entry["default"], entry)
        assert entry["default"] in (None, "", [], {})
        value = tomllib.loads(FILE).get(key, entry["default"])
        jsonschema.validate([value] if key == "flags" else value, entry)
