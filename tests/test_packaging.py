"""What the package declares, against what it imports and what is locked."""

import ast
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
NEEDED = [Requirement(each) for each in PROJECT["dependencies"]]
EXTRAS = [Requirement(each) for extra in PROJECT["optional-dependencies"].values() for each in extra]


def test_the_dependencies_are_just_what_is_imported():
    sources = [path for folder in ("analyzers", "server") for path in (ROOT / folder).rglob("*.py")]
    nodes = [node for path in sources for node in ast.walk(ast.parse(path.read_bytes()))]
    modules = [each.name for node in nodes if isinstance(node, ast.Import) for each in node.names]
    modules += [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    foreign = {each.partition(".")[0] for each in modules} - {
        *sys.stdlib_module_names,
        "loopsight",
        "loopsight_lsp",
    }
    providers = packages_distributions()
    assert {canonicalize_name(providers[each][0]) for each in foreign} == {each.name for each in NEEDED}


def test_every_dependency_is_bounded_and_locked_within_its_bounds():
    lines = (ROOT / "requirements.lock").read_text(encoding="utf-8").splitlines()
    locked = [Requirement(line) for line in lines if not line.startswith("#")]
    for wanted in (*NEEDED, *EXTRAS):
        assert {each.operator for each in wanted.specifier} == {">=", "<"}, wanted
        versions = [
            pin.version for each in locked if each.name == wanted.name.lower() for pin in each.specifier
        ]
        assert versions and all(each in wanted.specifier for each in versions), wanted


def test_the_changelog_begins_with_this_version():
    assert (
        (ROOT / "CHANGELOG.md").read_text(encoding="utf-8").split("\n## ")[1].startswith(PROJECT["version"])
    )
