import shutil

import pytest
from playwright.sync_api import sync_playwright

from loopsight.cli.main import main

OFFLINE = ["--disable-gpu", "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]


@pytest.fixture(scope="package")
def browser():
    chromium = shutil.which("chromium")
    assert chromium, "Chromium is not installed; run .ci/browser"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def show(browser, tmp_path, capsysbinary):
    """Opens what a command prints. The test fails if the page logs an error or asks for any other file."""
    context = browser.new_context(viewport={"width": 1280, "height": 900}, offline=True)
    context.set_default_timeout(90_000)
    faults = []

    def open_page(*words, scheme="light"):
        assert main([*map(str, words), "--format", "html"]) == 0
        path = tmp_path / "page.html"
        path.write_bytes(capsysbinary.readouterr().out)
        page = context.new_page()
        page.emulate_media(color_scheme=scheme)
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda request: request.url != path.as_uri() and faults.append(request.url))
        page.goto(path.as_uri())
        return page

    yield open_page
    context.close()
    assert faults == []
