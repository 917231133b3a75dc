import json
import runpy
import tomllib
from pathlib import Path

from loopsight_lsp.options import SWITCHES, parse_options

ROOT = Path(__file__).parents[2]
MANIFEST = json.loads((ROOT / "vscode-client/package.json").read_text(encoding="utf-8"))
GROUPS = {group["title"]: group["properties"] for group in MANIFEST["contributes"]["configuration"]}


def test_the_design_settings_are_the_programs():
    expected = runpy.run_path(str(ROOT / "vscode-client/write_settings.py"))["design_settings"]()
    assert GROUPS["Design"] == expected, "run python vscode-client/write_settings.py"


def test_the_design_settings_defaults_leave_all_to_the_project():
    options = parse_options(
        {key.split(".")[1]: entry["default"] for key, entry in GROUPS["Design"].items()}, None
    )
    assert (options.overrides, options.configuration, options.mistakes) == ({}, None, ())


def test_the_server_knows_every_editor_setting():
    keys = {name.split(".")[1] for name in GROUPS["Editor"]}
    options = parse_options(dict.fromkeys(keys, False), None)
    assert (options.hidden, options.overrides) == (set(SWITCHES), {})


def test_the_extension_has_the_version_of_the_wheel_that_it_carries():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert MANIFEST["version"] == project["version"]
