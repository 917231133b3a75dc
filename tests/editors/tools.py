"""The programs that .ci/editors installs."""

import os
import shutil
import sysconfig
from pathlib import Path

ROOT = Path(__file__).parents[2]
SCRIPTS = sysconfig.get_path("scripts")
TOOLS = Path(os.environ.get("LOOPSIGHTTOOLS", Path.home() / ".cache/loopsight-tools"))

ALIASED = """\
kernel void add(global const int *a, global int *b) {
    for (int i = 0; i < 1048576; i++)
        b[i] = a[i] + 1;
}
"""


def program(name):
    found = shutil.which(name, path=TOOLS / "editors/bin") or shutil.which(name)
    assert found, f"{name} is missing: run .ci/editors"
    return found
