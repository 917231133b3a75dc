import re

from playwright.sync_api import expect

from editors.workbench import workbench


def test_a_working_day(project, tmp_path):
    with workbench(project, tmp_path) as code:
        code.open("k.cl")
        expect(code.warnings.first).to_be_attached()
        expect(code.status).to_contain_text("OpenCL C")
        expect(code.shown(r"II \d\d+ ")).to_be_visible()
        expect(code.lens).to_contain_text("limited by")
        code.hover("for", "Time: 1,048,576 iterations")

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
        expect(code.panel.locator("body")).to_contain_text("data-dependency")

        code.command("loopsight: Show Log")
        expect(code.page.locator(".part.panel")).to_contain_text(re.compile(r"is\sanalysed\swith"))
