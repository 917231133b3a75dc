"""Takes the README's screenshot. After .ci/editors, run `python -m editors.screenshot` in tests/."""

import tempfile
from pathlib import Path

from playwright.sync_api import expect

from editors.tools import ROOT
from editors.workbench import workbench

SOURCE = """\
// loopsight: rows=4096 columns=4096

kernel void scale_rows(global const double *restrict matrix,
                       global double *restrict scaled,
                       int rows, int columns)
{
    for (int row = 0; row < rows; row++) {
        double sum = 0;
        for (int i = 0; i < columns; i++)
            sum += matrix[row * columns + i];

        #pragma unroll 2
        for (int i = 0; i < columns; i++)
            scaled[row * columns + i] = matrix[row * columns + i] / sum;
    }
}
"""
SETTINGS = {
    "workbench.colorTheme": "Dark Modern",
    "workbench.activityBar.location": "hidden",
    "workbench.layoutControl.enabled": False,
    "window.commandCenter": False,
    "breadcrumbs.enabled": False,
    "editor.hover.above": False,
    "editor.lightbulb.enabled": "off",
    "editor.occurrencesHighlight": "off",
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        project = Path(name, "kernels")
        project.mkdir()
        (project / "scale_rows.cl").write_text(SOURCE)
        view = {"viewport": {"width": 1100, "height": 720}, "device_scale_factor": 1.5}
        with workbench(project, Path(name), settings=SETTINGS, **view) as code:
            code.open("scale_rows.cl")
            expect(code.page.locator(".codelens-decoration")).to_be_visible()
            code.command("View: Close Primary Side Bar")
            code.page.wait_for_timeout(2000)
            box = code.warnings.first.bounding_box()
            code.page.mouse.move(box["x"] + box["width"] - 30, box["y"] + 8, steps=3)
            expect(code.page.locator(".monaco-hover:visible")).to_contain_text("Quick Fix")
            expect(code.page.locator(".monaco-hover:visible")).to_contain_text("Critical path")
            code.page.screenshot(path=ROOT / "docs/images/editor.png")
