"""The pipeline runs one way: a package imports only from those before it."""

import ast
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PACKAGE = ROOT / "analyzers" / "loopsight"
LAYERS = [
    "errors",
    "limits",
    "cores",
    "frames",
    "source",
    "settings",
    "ir",
    "host",
    "preprocessor",
    "syntax",
    "checking",
    "lowering",
    "dataflow",
    "analyses",
    "targets",
    "model",
    "timing",
    "rules",
    "analysis",
    "fixes",
    "offload",
    "vendor",
    "output",
    "project",
    "api",
    "cli",
]
FRONT_END = {"preprocessor", "syntax", "checking", "lowering"}
PAST_THE_IR = {"dataflow", "analyses", "targets", "model", "timing", "rules"}
MODULES = sorted(path for path in PACKAGE.rglob("*.py") if path != PACKAGE / "__init__.py")


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "imports are absolute"
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def may_import(layer, name):
    match name:
        case ["pygls" | "lsprotocol", *_]:
            return False
        case ["loopsight_lsp", *_]:
            return layer == "cli"
        case ["tree_sitter" | "tree_sitter_cpp", *_]:
            return layer in ("syntax", "lowering")
        case ["loopsight", other, *_] if other in LAYERS:
            sees_dialect = layer in PAST_THE_IR and other in FRONT_END
            return LAYERS.index(other) <= LAYERS.index(layer) and not sees_dialect
    return True


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_point_backwards(layer):
    own = [path for path in MODULES if path.relative_to(PACKAGE).parts[0].removesuffix(".py") == layer]
    wrong = [
        (path.name, ".".join(name)) for path in own for name in imports(path) if not may_import(layer, name)
    ]
    assert wrong == []


def test_every_package_is_a_layer():
    assert {path.relative_to(PACKAGE).parts[0].removesuffix(".py") for path in MODULES} <= set(LAYERS)


def test_the_language_imports_no_library_and_no_host_code():
    language = [path for folder in ("core", "cxx") for path in (PACKAGE / "lowering" / folder).glob("*.py")]
    wrong = [
        (path.name, ".".join(name))
        for path in language
        for name in imports(path)
        if name[:3] in (["loopsight", "lowering", "libraries"], ["loopsight", "lowering", "hosts"])
    ]
    assert language
    assert wrong == []


def test_an_opencl_design_loads_no_sycl(tmp_path):
    (tmp_path / "k.cl").write_text("kernel void k(global int *a) { *a = 1; }")
    code = "import sys; from loopsight.cli.main import main; main(['check', 'k.cl']); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert "loopsight.lowering.opencl_design" in done.stdout
    assert not re.search(r"libraries\.sycl\.|run\.runner", done.stdout)
