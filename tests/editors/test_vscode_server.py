"""Finding the server, and installing it."""

import json
import os
import shutil
import sys
import venv
from pathlib import Path

import pytest
from playwright.sync_api import expect

from editors.tools import SCRIPTS, TOOLS
from editors.workbench import workbench


def script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


@pytest.fixture
def only_python(tmp_path):
    """A PATH with no loopsight on it."""
    (folder := tmp_path / "bin").mkdir()
    (folder / "python3").symlink_to(Path(sys.executable).resolve())
    return f"{folder}{os.pathsep}{os.defpath}"


def configure(project, settings):
    (project / ".vscode").mkdir(exist_ok=True)
    (project / ".vscode/settings.json").write_text(json.dumps(settings))


def test_an_untrusted_workspace_cannot_name_the_server_and_a_failed_install_keeps_the_bundled_one(
    project, tmp_path, only_python
):
    configure(project, {"loopsight.serverPath": str(script(project / "planted", f"touch '{tmp_path}/ran'"))})
    with workbench(project, tmp_path, path=only_python, trusted=False) as code:
        code.open("k.cl")
        expect(code.notifications).to_contain_text("The loopsight server is not installed")
        code.notifications.get_by_role("button", name="Install", exact=True).click()
        expect(code.warnings.first).to_be_attached()

        installed = list(tmp_path.glob("user/User/globalStorage/loopsight.*/server-*"))
        (wheel,) = tmp_path.glob("extensions/loopsight.*/out/*.whl")
        wheel.write_bytes(b"damaged")
        code.command("loopsight: Install the Bundled Server")
        expect(code.notifications).to_contain_text("cannot be installed, so the present server stays")
        assert [list(installed[0].parent.glob("server-*"))] == [installed]
        code.command("loopsight: Restart Server")
        code.open("total.cpp")
        expect(code.shown(r"II \d\d ")).to_be_visible()
    assert not (tmp_path / "ran").exists()


def test_a_workspace_may_name_the_server_once_it_is_trusted(project, tmp_path):
    script(project / "own", f"touch '{tmp_path}/ran'; exec {SCRIPTS}/loopsight \"$@\"")
    configure(project, {"loopsight.serverPath": "${workspaceFolder}/own"})
    with workbench(project, tmp_path, trusted=False) as code:
        code.open("k.cl")
        expect(code.warnings.first).to_be_attached()
        assert not (tmp_path / "ran").exists()
        code.command("Workspaces: Manage Workspace Trust")
        code.page.get_by_role("button", name="Trust", exact=True).click()
        code.command("loopsight: Show Log")
        expect(code.page.locator(".part.panel")).to_contain_text("project/own")
    assert (tmp_path / "ran").exists()


def test_the_server_is_found_in_the_environment_that_the_python_extension_selects(
    project, tmp_path, only_python
):
    (extension,) = TOOLS.glob("python-extension/share/code-server/extensions/ms-python.python-*")
    shutil.copytree(extension, tmp_path / "extensions" / extension.name)
    for name in ("first", "second"):
        venv.create(tmp_path / name, symlinks=True)
        script(tmp_path / name / "bin/loopsight", f'exec {SCRIPTS}/loopsight "$@"')
    configure(project, {"python.defaultInterpreterPath": str(tmp_path / "first/bin/python")})
    with workbench(project, tmp_path, path=only_python) as code:
        code.open("k.cl")
        expect(code.warnings.first).to_be_attached()
        code.command("loopsight: Show Log")
        expect(code.page.locator(".part.panel")).to_contain_text("first/bin/loopsight")
        code.command("Python: Select Interpreter")
        code.pick("Enter interpreter path")
        path = code.page.get_by_placeholder("Enter path to a Python interpreter")
        path.fill(str(tmp_path / "second/bin/python"))
        path.press("Enter")
        expect(code.page.locator(".part.panel")).to_contain_text("second/bin/loopsight")


def test_a_server_that_cannot_run_is_explained(project, tmp_path):
    broken = script(tmp_path / "loopsight", "echo 'No module named numpy' >&2\nexit 1")
    with workbench(project, tmp_path, settings={"loopsight.serverPath": str(broken)}) as code:
        code.open("k.cl")
        expect(code.notifications).to_contain_text(
            f"loopsight cannot start: {broken} failed: No module named numpy"
        )
