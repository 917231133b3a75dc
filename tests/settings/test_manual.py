"""The manual's page on settings agrees with the code."""

import re
import tomllib
from pathlib import Path

import jsonschema

from loopsight.settings.json_schema import project_file_schema
from loopsight.settings.project_file import parse_project_file
from loopsight.settings.schema import OPTIONS

DOCS = Path(__file__).parents[2] / "docs"


def test_every_setting_is_listed_as_defined():
    page = (DOCS / "settings.md").read_text(encoding="utf-8")
    for option in OPTIONS:
        usage = f"`{option.flag} {option.placeholder}`".replace(" `", "`") if option.flag else ""
        assert f"| `{option.key}` | {usage} | {option.help} |" in page


def test_the_examples_are_valid():
    examples = re.findall(r"```toml\n(.*?)```", (DOCS / "settings.md").read_text(encoding="utf-8"), re.DOTALL)
    assert examples
    for example in examples:
        assert parse_project_file(Path("loopsight.toml"), example).mistakes == []
        jsonschema.validate(tomllib.loads(example), project_file_schema())
