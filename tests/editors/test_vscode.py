import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from editors.tools import ALIASED, ROOT
from editors.workbench import workbench

SYCL = """\
#include <sycl/sycl.hpp>
void total(sycl::queue &q, const double *in, double *out) {
    q.single_task<class Total>([=]() [[intel::kernel_args_restrict]] {
        double sum = 0;
        for (int i = 0; i < 1048576; i++)
            sum += in[i];
        *out = sum;
    });
}
"""


@pytest.fixture
def project(tmp_path):
    folder = tmp_path / "project"
    folder.mkdir()
    (folder / "k.cl").write_text(ALIASED)
    (folder / "total.cpp").write_text(SYCL)
    return folder


def test_a_working_day(project, tmp_path):
    with workbench(project, tmp_path) as code:
        code.open("k.cl")
        expect(code.warnings.first).to_be_attached()
        expect(code.status).to_contain_text("OpenCL C")
        expect(code.shown(r"II \d\d+ ")).to_be_visible()
        lens = code.page.locator(".codelens-decoration")
        expect(lens).to_contain_text("limited by")
        code.hover("for", "Critical path")

        code.quick_fix("for", "restrict")
        expect(code.shown(r"\*restrict b")).to_be_visible()
        expect(code.shown("II 1 ")).to_be_visible()
        code.hover("add", "this board could do it in")

        code.status.get_by_text("a10gx").click()
        code.pick("pac_a10")
        expect(code.status).to_contain_text("pac_a10")

        code.choose_action("add", "Tune add")
        code.pick("unroll")
        expect(code.shown("#pragma unroll")).to_be_visible()
        expect(code.warnings).to_have_count(0)

        code.command("loopsight: Restart Server")
        code.open("total.cpp")
        expect(code.shown(r"II (?!1\b)\d+ ")).to_be_visible()
        expect(code.warnings.first).to_be_attached()

        code.command("loopsight: Show Report")
        page = code.page.frame_locator("iframe.webview").frame_locator("#active-frame")
        expect(page.locator("body")).to_contain_text("data-dependency")

        code.command("loopsight: Show Log")
        expect(code.page.locator(".part.panel")).to_contain_text(re.compile(r"is\sanalysed\swith"))


def test_optimize_takes_a_stencil_to_its_floor(project, tmp_path):
    shutil.copy(ROOT / "examples/diffuse.cl", project)
    with workbench(project, tmp_path) as code:
        code.open("diffuse.cl")
        expect(code.warnings.first).to_be_attached()
        code.choose_action("diffuse", "Optimize diffuse")
        code.pick("line buffers")
        expect(code.shown("in_window").first).to_be_visible()
        expect(code.notifications).to_contain_text("This assumes")
        expect(code.warnings).to_have_count(0)


def test_an_untrusted_workspace_cannot_name_the_server_and_the_bundled_one_installs(project, tmp_path):
    planted = project / "planted"
    planted.write_text(f"#!/bin/sh\ntouch '{tmp_path}/ran'\n")
    planted.chmod(0o755)
    (project / ".vscode").mkdir()
    (project / ".vscode/settings.json").write_text(json.dumps({"loopsight.serverPath": str(planted)}))
    only_python = tmp_path / "bin"
    only_python.mkdir()
    (only_python / "python3").symlink_to(Path(sys.executable).resolve())
    with workbench(project, tmp_path, path=f"{only_python}{os.pathsep}{os.defpath}", trusted=False) as code:
        code.open("k.cl")
        expect(code.notifications).to_contain_text("The loopsight server is not installed")
        code.notifications.get_by_role("button", name="Install", exact=True).click()
        expect(code.warnings.first).to_be_attached()
    assert not (tmp_path / "ran").exists()


def test_a_server_that_cannot_run_is_explained(project, tmp_path):
    broken = tmp_path / "loopsight"
    broken.write_text("#!/bin/sh\necho 'No module named numpy' >&2\nexit 1\n")
    broken.chmod(0o755)
    with workbench(project, tmp_path, settings={"loopsight.serverPath": str(broken)}) as code:
        code.open("k.cl")
        expect(code.notifications).to_contain_text(
            f"loopsight cannot start: {broken} failed: No module named numpy"
        )
