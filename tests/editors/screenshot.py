"""Takes the README's screenshot. After .ci/editors, run `python -m editors.screenshot` in tests/."""

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import expect

from editors.tools import ROOT
from editors.workbench import workbench

EXAMPLE = ROOT / "examples/signal_power.cl"
SETTINGS = {
    "workbench.colorTheme": "Dark Modern",
    "workbench.activityBar.location": "hidden",
    "workbench.layoutControl.enabled": False,
    "window.commandCenter": False,
    "breadcrumbs.enabled": False,
    "editor.hover.enabled": "off",
    "editor.guides.indentation": False,
    "editor.scrollBeyondLastLine": False,
    "editor.matchBrackets": "never",
    "editor.renderLineHighlight": "none",
    "workbench.editor.enablePreview": False,
    "editor.lightbulb.enabled": "off",
    "editor.occurrencesHighlight": "off",
}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        project = Path(name, "kernels")
        project.mkdir()
        shutil.copy(EXAMPLE, project)
        view = {"viewport": {"width": 1150, "height": 570}, "device_scale_factor": 1.5}
        with workbench(project, Path(name), settings=SETTINGS, **view) as code:
            code.open(EXAMPLE.name)
            expect(code.lens).to_be_visible()
            code.command("View: Close Primary Side Bar")
            code.go_to(9)
            code.command("Go to Next Problem (Error, Warning, Info)")
            expect(code.page.locator(".marker-widget")).to_contain_text("slower")
            code.offer_fix("sum += ", "partial sums")
            code.page.wait_for_timeout(500)  # the menu fades in
            code.page.screenshot(path=ROOT / "docs/images/editor.png")
