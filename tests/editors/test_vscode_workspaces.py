"""Files in other surroundings than one folder of saved sources."""

import json

from playwright.sync_api import expect

from editors.tools import ALIASED
from editors.workbench import workbench
from server.driver import SUM

GENERIC = SUM.replace("double", "REAL")


def test_each_workspace_folder_has_its_own_settings(tmp_path):
    for name, real in (("fast", "int"), ("slow", "double")):
        (tmp_path / name / ".vscode").mkdir(parents=True)
        (tmp_path / name / "include").mkdir()
        (tmp_path / name / "include/real.h").write_text(f"typedef {real} REAL;\n")
        (tmp_path / name / f"{name}.cl").write_text('#include "real.h"\n' + GENERIC)
    shared = {"loopsight.include-dirs": ["${workspaceFolder}/include"]}
    (tmp_path / "slow/.vscode/settings.json").write_text(json.dumps({"loopsight.board": "385a"}))
    file = tmp_path / "both.code-workspace"
    file.write_text(json.dumps({"folders": [{"path": "fast"}, {"path": "slow"}], "settings": shared}))
    with workbench(file, tmp_path / "state") as code:
        code.open("slow.cl")
        expect(code.shown(r"II \d\d ")).to_be_visible()
        code.status.get_by_text("385a").click()
        code.pick("pac_a10")
        expect(code.status).to_contain_text("pac_a10")
        code.open("fast.cl")
        expect(code.shown("II 1 ")).to_be_visible()
        expect(code.status).to_contain_text("a10gx")


def test_a_file_that_was_never_saved_is_analysed_fixed_and_reported_on(project, tmp_path):
    with workbench(project, tmp_path) as code:
        expect(code.page.get_by_role("treeitem", name="k.cl")).to_be_visible()
        code.command("File: New Untitled Text File")
        code.command("Change Language Mode")
        code.page.keyboard.type("OpenCL")
        code.pick("OpenCL C")
        expect(code.status).to_contain_text("OpenCL C")
        code.page.keyboard.insert_text(ALIASED.replace("1048576", "LENGTH"))
        code.quick_fix("LENGTH", "Give LENGTH a default")
        code.page.locator(".quick-input-box input").fill("4096")
        code.page.keyboard.press("Enter")
        expect(code.shown("4,096 trips")).to_be_visible()
        code.quick_fix("for", "restrict")
        expect(code.shown("II 1 ")).to_be_visible()
        code.command("loopsight: Show Report")
        code.panel.locator("#loops a.place").first.click()
        expect(code.status).to_contain_text("Ln 5, Col 1")
    assert sorted(each.name for each in project.iterdir()) == ["k.cl", "total.cpp"]


def test_a_header_with_two_includers_says_whose_it_is(project, tmp_path):
    (project / "sum.h").write_text(GENERIC)
    for name, real in (("first.cl", "int"), ("second.cl", "double")):
        (project / name).write_text(f'#define REAL {real}\n#include "sum.h"\n')
    with workbench(project, tmp_path, settings={"workbench.editor.enablePreview": False}) as code:
        code.open("sum.h")
        expect(code.shown("II 1 ")).to_be_visible()
        expect(code.status).to_contain_text("with first.cl")
        code.open("second.cl")
        expect(code.shown("REAL double")).to_be_visible()
        code.open("sum.h")
        expect(code.shown(r"II \d\d ")).to_be_visible()
        expect(code.status).to_contain_text("with second.cl")
