"""Supplying what is missing, and making changes."""

import re
import shutil

from playwright.sync_api import expect

from editors.tools import ROOT
from editors.workbench import workbench
from server.driver import ADD, ALIASED, SUM
from server.test_actions import HOST, OUTDATED

NEEDY = """\
#include "types.h"
kernel void scale(global const REAL *restrict in, global REAL *restrict out, int n) {
    #pragma unroll LANES
    for (int i = 0; i < n; i++)
        out[i] = 2 * in[i];
}
"""


def test_quick_fixes_supply_a_header_a_macro_and_the_sizes(project, tmp_path):
    (project / "lib/include").mkdir(parents=True)
    (project / "lib/include/types.h").write_text("typedef float REAL;\n")
    (project / "needy.cl").write_text(NEEDY)
    with workbench(project, tmp_path) as code:
        code.open("needy.cl")
        code.hover("include", "a quick fix can add the folder")
        code.quick_fix("include", "Add the folder lib/include")
        code.quick_fix("LANES", "Define LANES")
        code.page.locator(".quick-input-box input").fill("8")
        code.page.keyboard.press("Enter")
        expect(code.shown("unrolled 8x")).to_be_visible()
        expect(code.warnings).to_have_count(0)
        expect(code.lens).to_contain_text(re.compile(r"0\.1\d cycles per iteration"))
        code.lens.get_by_text("set sizes").click()
        expect(code.shown("// loopsight: n=1048576")).to_be_visible()
        expect(code.lens).to_contain_text(re.compile(r"about \d+ us"))


def test_the_settings_page_offers_boards_and_banks(project, tmp_path):
    def add_bank(row, timeout):
        row.get_by_role("button", name="Add Item").click(timeout=timeout)
        row.get_by_placeholder("Key").fill("a", timeout=timeout)
        expect(row.locator("select option")).to_have_text(["0", "1", "2", "3"], timeout=timeout)
        row.get_by_role("button", name="OK").click(timeout=timeout)

    def choose_board(row, timeout):
        row.locator("select").click(timeout=timeout)
        boards = row.page.locator(".monaco-select-box-dropdown-container")
        boards.get_by_role("option", name="pac_a10").click(timeout=timeout)

    with workbench(project, tmp_path) as code:
        code.open("k.cl")
        expect(code.status).to_contain_text("a10gx")
        code.change_setting("loopsight.banks", add_bank)
        code.change_setting("loopsight.board", choose_board)
        code.command("View: Close All Editors")
        code.open("k.cl")
        code.hover("add", re.compile(r"board pac_a10.*banks a=0"))


def test_optimize_and_a_large_fix_are_shown_before_they_are_made(project, tmp_path):
    shutil.copy(ROOT / "examples/diffuse.cl", project)
    (project / "sum.cl").write_text(SUM)
    with workbench(project, tmp_path) as code:
        code.open("sum.cl")
        code.quick_fix("for", "partial sums")
        expect(code.panel.locator(".card")).to_contain_text("It assumes that")
        code.answer("Apply")
        expect(code.shown("II 1 .*trips")).to_be_visible()

        code.open("diffuse.cl")
        expect(code.warnings.first).to_be_attached()
        for answer in ("Discard", "Apply"):
            expect(code.shown("get_global_id")).to_be_visible()
            code.choose_action("diffuse", "Optimize diffuse")
            expect(code.panel.locator(".card").first).to_contain_text("never overlap")
            expect(code.panel.locator(".removed", has_text="get_global_id")).to_have_count(1)
            expect(code.panel.locator(".added", has_text="in_window").first).to_be_attached()
            code.answer(answer)
            expect(code.page.get_by_role("tab", name="Optimize")).to_have_count(0)
        expect(code.shown("in_window").first).to_be_visible()
        expect(code.warnings).to_have_count(0)


def test_a_choice_that_is_made_after_an_edit_is_applied_or_asked_again(project, tmp_path):
    (project / "k.cl").write_text(ADD.replace("1048576", "n").replace("b)", "b, int n)"))
    with workbench(project, tmp_path) as code:
        code.open("k.cl")
        expect(code.lens).to_contain_text("1 cycle per iteration")
        code.choose_action("add", "Optimize add")
        code.page.locator(".quick-input-list .monaco-list-row:visible, iframe.webview.ready").first.click()
        expect(code.panel.locator(".added").first).to_be_attached()
        code.page.mouse.click(*code.point_at("add"))
        code.type_at(1, "// one remark\n")
        code.answer("Apply")
        expect(code.notifications).to_contain_text("nothing was applied")
        expect(code.notifications.get_by_role("button", name="Run Again")).to_be_visible()
        code.command("Notifications: Clear All Notifications")

        code.choose_action("add", "Tune add")
        best = code.page.locator(".quick-input-list .monaco-list-row", has_text="the speed").first
        gain, share = re.search(r"([\d.]+)x the speed, (\d+% of the device)", best.inner_text()).groups()
        code.page.mouse.click(700, 700)
        code.page.keyboard.insert_text("// another")
        expect(code.shown("// another")).to_be_visible()
        best.click()
        expect(code.shown("#pragma unroll")).to_be_visible()
        expect(code.lens).to_contain_text(re.compile(rf"0\.\d+ cycles per iteration.*{share}"))
        assert abs(float(code.lens.inner_text().split()[0]) * float(gain) - 1) < 0.1


def test_an_offload_estimate_has_a_page_with_its_caveats(project, tmp_path):
    (project / "host.cpp").write_text(HOST)
    with workbench(project, tmp_path) as code:
        code.open("k.cl")
        expect(code.lens).to_be_visible()
        code.open("host.cpp")
        expect(code.shown("multiply")).to_be_visible()
        code.command("loopsight: Show Report")
        expect(code.notifications).to_contain_text(
            "There is no report for host.cpp: this file has no kernels"
        )
        expect(code.page.locator(".monaco-dialog-box")).to_have_count(0)
        code.choose_action("for", "Estimate offloading")
        expect(code.panel.locator(".card")).to_contain_text(["arria10", "gen9_gt2"])
        code.answer("gen9_gt2")
        expect(code.panel.locator(".card")).to_contain_text(["Floating-point results may round differently"])
        code.answer("Apply")
        expect(code.shown("sycl").first).to_be_visible()


def test_safe_fixes_are_made_on_save_and_no_others(project, tmp_path):
    (project / "k.cl").write_text(OUTDATED + ALIASED)
    settings = {"editor.codeActionsOnSave": {"source.fixAll.loopsight": "explicit"}, "files.autoSave": "off"}
    with workbench(project, tmp_path, settings=settings | {"loopsight.compiler": "21.1"}) as code:
        code.open("k.cl")
        expect(code.warnings.first).to_be_attached()
        code.type_at(1, "// saved\n")
        tab = code.page.locator(".tab.dirty")
        expect(tab).to_be_visible()
        code.page.keyboard.press("Control+s")
        expect(tab).to_have_count(0)
    assert (project / "k.cl").read_text() == "// saved\n" + OUTDATED.replace("_altera", "_intel") + ALIASED
