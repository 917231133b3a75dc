"""What is shown: the report, hints, lenses, hovers and rules."""

import re

import pytest
from playwright.sync_api import expect

from editors.workbench import workbench
from server.driver import SUM
from server.test_hover import TEMPLATE
from vendor import sample_profiles, sample_reports


def right_edge(locator):
    box = locator.bounding_box()
    return box["x"] + box["width"]


@pytest.mark.parametrize("theme", ["Light Modern", "Dark Modern"])
def test_an_open_report_follows_edits_and_settings_and_leads_to_the_source(project, tmp_path, theme):
    with workbench(project, tmp_path, settings={"workbench.colorTheme": theme}) as code:
        code.open("k.cl")
        code.lens.get_by_text("limited by").click()
        expect(code.panel.locator("#summary")).to_contain_text("missing-restrict")
        expect(code.panel.locator("body")).to_have_css("color-scheme", theme.split()[0].lower())
        assert right_edge(code.lens) < code.page.locator("iframe.webview.ready").bounding_box()["x"]

        code.quick_fix("for", "restrict")
        expect(code.panel.locator("#source")).to_contain_text("*restrict b")
        expect(code.panel.locator("#summary")).not_to_contain_text("missing-restrict")
        code.status.get_by_text("a10gx").click()
        code.pick("pac_a10")
        expect(code.panel.locator("header")).to_contain_text("board pac_a10")

        code.panel.locator("#memory a.place").first.click()
        expect(code.status).to_contain_text("Ln 3, Col 1")
        code.open("total.cpp")
        expect(code.status).to_contain_text("C++")
        (project / "loopsight.toml").write_text("clock = 333\n")
        expect(code.panel.locator("#summary")).to_contain_text("333 MHz")
        code.panel.locator("#f0-2 i").click()
        expect(code.status).to_contain_text(
            re.compile(r"OpenCL C.*Ln 2, Col 1|Ln 2, Col 1.*OpenCL C", re.DOTALL)
        )
        expect(code.lens).to_contain_text("about 3.2 ms")


def test_hints_and_hovers_lead_with_the_answer(project, tmp_path):
    (project / "both.cpp").write_text(TEMPLATE)
    (project / "sum.cl").write_text(SUM.replace("    for", "    #pragma unroll 2\n    for"))
    with workbench(project, tmp_path) as code:
        code.open("both.cpp")
        expect(code.shown(r"II \d\d \(slowest of 2\) .*100% of time$")).to_be_visible()
        expect(code.lens).to_contain_text("Sum<double> (slowest of 2)")
        code.hover("slowest", re.compile(r"loop in Sum<double>.*loop in Sum<int>", re.DOTALL))

        code.open("sum.cl")
        code.hover("unroll", re.compile(r"2\s\(now\)\s\s+\d+\s\s+\d+\sms"))
        code.hover("for", "Time: 1,048,576 iterations")
        expect(code.tooltip).not_to_contain_text("Critical path")
        time, box = code.tooltip.get_by_text("Time:").bounding_box(), code.tooltip.bounding_box()
        assert time["y"] + time["height"] <= box["y"] + box["height"]

        code.tooltip.get_by_text("data-dependency").click()
        expect(code.panel.get_by_role("heading", name="Example").first).to_be_visible()


def test_a_profile_and_a_vendors_report_are_laid_over_the_source(project, tmp_path):
    sample_profiles.write(project, *sample_profiles.slow_sum())
    sample_reports.write(project / "build", sample_reports.split_scripts())
    (project / "sum.cl").write_text(sample_profiles.SOURCE)
    for name, text in {
        "include/sizes.h": sample_reports.HEADER,
        "src/energy.cl": sample_reports.SOURCE,
    }.items():
        (project / name).parent.mkdir()
        (project / name).write_text(text)
    settings = {
        "loopsight.profile": "${workspaceFolder}/profile.json",
        "loopsight.report": "${workspaceFolder}/build",
        "loopsight.flags": ["-DGAIN=3"],
    }
    with workbench(project, tmp_path, settings=settings) as code:
        code.open("sum.cl")
        expect(code.shown("write_channel.*measured: stall 90%")).to_be_visible()
        code.command("loopsight: Show Report")
        expect(code.panel.locator("#f0-7 .chip.measured")).to_contain_text("stall 90%")
        code.command("View: Close All Editors")
        code.open("src")
        code.open("energy.cl")
        code.hover("for", re.compile(r"In the vendor's report.*II 12", re.DOTALL))
