"""VS Code in a browser: code-server with the packaged extension installed, driven by Playwright."""

import json
import os
import re
import signal
import subprocess
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path

from playwright.sync_api import TimeoutError, expect, sync_playwright

from editors.tools import ROOT, SCRIPTS, program

PATIENCE_MS = int(os.environ.get("LOOPSIGHT_PATIENCE_MS", 180_000))
_FIRST_TRY_MS, _SETTLING_MS = 5_000, 300
VSIX = ROOT / "vscode-client/loopsight.vsix"
_QUIET = {
    "workbench.startupEditor": "none",
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "chat.disableAIFeatures": True,
    "editor.minimap.enabled": False,
    "telemetry.telemetryLevel": "off",
    "workbench.enableExperiments": False,
    "json.schemaDownload.enable": False,
    "npm.fetchOnlinePackageInfo": False,
    "python.experiments.enabled": False,
    "python.languageServer": "None",
    "security.workspace.trust.startupPrompt": "never",
}
_OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


class Workbench:
    def __init__(self, page):
        self.page = page
        self.warnings = page.locator(".editor-instance .squiggly-warning")
        self.status = page.locator(".statusbar")
        self.notifications = page.locator(".notifications-toasts")
        self.lens = page.locator(".codelens-decoration")
        self.tooltip = page.locator(".monaco-hover:visible")
        self.panel = page.frame_locator("iframe.webview.ready:visible").frame_locator("#active-frame")
        """The page beside the source."""

    def open(self, name):
        self.page.get_by_role("treeitem", name=name).first.click()

    def shown(self, pattern):
        """Text in the editor, inlay hints included. VS Code draws their spaces as no-break spaces."""
        return self.page.locator(".editor-instance .view-line").filter(
            has_text=re.compile(pattern.replace(" ", r"\s"))
        )

    def go_to(self, line):
        self.command("Go to Line/Column")
        self.page.keyboard.type(str(line))
        self.page.keyboard.press("Enter")

    def type_at(self, line, text):
        self.go_to(line)
        self.page.keyboard.insert_text(text)

    def answer(self, title):
        self.panel.get_by_role("button", name=title).first.click()

    def point_at(self, words):
        word = self.page.locator(".editor-instance .view-lines").get_by_text(words).first
        box = word.bounding_box()
        self.page.wait_for_timeout(_SETTLING_MS)
        assert box and box == word.bounding_box(), "the line is being drawn again"
        spot = box["x"] + min(box["width"] - 4, 12), box["y"] + box["height"] / 2
        self.page.mouse.move(*spot, steps=3)
        return spot

    def hover(self, words, expected):
        def attempt(timeout):
            self.point_at(words)
            expect(self.tooltip).to_contain_text(expected, timeout=timeout)

        self._insist(attempt)

    def offer_fix(self, words, title):
        def attempt(timeout):
            self.page.mouse.click(*self.point_at(words))
            self.page.keyboard.press("Control+.")
            first = self.page.locator(".action-widget .monaco-list-row.focused")
            expect(first).to_contain_text(title, timeout=timeout)

        self._insist(attempt)

    def quick_fix(self, words, title):
        self.offer_fix(words, title)
        self.page.keyboard.press("Enter")

    def choose_action(self, words, title):
        """One that need not be the first in the menu."""

        def attempt(timeout):
            self.page.mouse.click(*self.point_at(words))
            self.page.keyboard.press("Control+.")
            rows = self.page.locator(".action-widget .monaco-list-row.action")
            expect(rows.filter(has_text=title)).to_be_visible(timeout=timeout)
            for _ in takewhile(lambda text: title not in text, rows.all_inner_texts()):
                self.page.keyboard.press("ArrowDown")
            expect(rows.and_(self.page.locator(".focused"))).to_contain_text(title, timeout=timeout)

        self._insist(attempt)
        self.page.keyboard.press("Enter")

    def pick(self, label, timeout=PATIENCE_MS):
        rows = self.page.locator(".quick-input-list .monaco-list-row")
        rows.filter(has_text=label).first.click(timeout=timeout)

    def command(self, title):
        def attempt(timeout):
            self.page.keyboard.press("F1")
            self.page.locator(".quick-input-box input").fill(f">{title}", timeout=timeout)
            self.pick(title, timeout)

        self._insist(attempt)

    def change_setting(self, key, change):
        """On the workspace's settings page. `change` gets the setting's row, and a time limit.

        A late redraw drops a half-typed value. So does a change within 200 ms of the last, hence the wait.
        """
        row = self.page.locator(f"[data-key='{key}']")

        def attempt(timeout):
            self.command("Preferences: Open Workspace Settings")
            self.page.locator(".settings-editor .search-container .view-lines").click(timeout=timeout)
            self.page.keyboard.press("Control+a")
            self.page.keyboard.insert_text(f"@id:{key}")
            expect(self.page.locator(".settings-count-widget")).to_have_text(
                "1 Setting Found", timeout=timeout
            )
            self.page.wait_for_timeout(_SETTLING_MS)
            change(row, timeout)
            expect(row.and_(self.page.locator(".is-configured"))).to_be_visible(timeout=timeout)

        self._insist(attempt)

    def _insist(self, attempt):
        """Asks again, as a user would: a pop-up goes when a late lens moves the text, or focus moves."""
        timeout = _FIRST_TRY_MS
        while timeout < PATIENCE_MS / 2:
            with suppress(AssertionError, TimeoutError):
                return attempt(timeout)
            self.page.keyboard.press("Escape")
            self.page.mouse.move(0, 0)
            timeout *= 2
        return attempt(PATIENCE_MS)


@contextmanager
def workbench(folder, state, *, settings=None, path=None, trusted=True, **view):
    """`state` is a folder for the editor's own files; `path` is where it may find programs.

    `folder` may also be a `.code-workspace` file.
    """
    assert VSIX.exists(), "the extension is not packaged: run .ci/editors"
    for scope in ("User", "Machine"):
        (state / "user" / scope).mkdir(parents=True)
        (state / "user" / scope / "settings.json").write_text(json.dumps(_QUIET | (settings or {})))
    expect.set_options(timeout=PATIENCE_MS)
    with (
        _code_server(state, path or f"{SCRIPTS}{os.pathsep}{os.defpath}", trusted) as address,
        sync_playwright() as driver,
    ):
        browser = driver.chromium.launch(executable_path=program("chromium"), args=_OFFLINE)
        page = browser.new_page(**{"viewport": {"width": 1400, "height": 900}} | view)
        page.set_default_timeout(PATIENCE_MS)
        try:
            page.goto(f"{address}?{'folder' if folder.is_dir() else 'workspace'}={folder}")
            yield Workbench(page)
        finally:
            page.screenshot(path=state / "last.png")
            browser.close()


@contextmanager
def _code_server(state, path, trusted):
    command = [program("code-server"), "--config", state / "config.yaml"]
    command += ["--user-data-dir", state / "user", "--extensions-dir", state / "extensions"]
    path = f"{Path(command[0]).parent}{os.pathsep}{path}"  # code-server needs the Node.js that comes with it
    # Without VSCODE_CLI, a login shell's PATH would replace this one.
    environment = os.environ | {"EXTENSIONS_GALLERY": "{}", "PATH": path, "VSCODE_CLI": "1"}
    subprocess.run([*command, "--install-extension", VSIX], env=environment, check=True, capture_output=True)
    command += [
        "--auth",
        "none",
        "--bind-addr",
        "127.0.0.1:0",
        "--disable-telemetry",
        "--disable-update-check",
    ]
    command += ["--disable-workspace-trust"] if trusted else []
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as server:
        try:
            yield next(
                found[0] for line in server.stdout if (found := re.search(r"http://127[\d.:]+/", line))
            )
        finally:
            os.killpg(server.pid, signal.SIGKILL)
