"""The manual's commands run, its links lead somewhere, and its limits are the real ones."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from loopsight import limits

ROOT = Path(__file__).parents[2]
PAGES = {path: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
COMMANDS = sorted(
    command
    for path, text in PAGES.items()
    if path.name != "walkthrough.md"  # written by running its commands
    for command in re.findall(r"^(?:\$|\./dev) loopsight ([^#\n]*)", text, re.MULTILINE)
)


@pytest.mark.parametrize("command", COMMANDS)
def test_command(loopsight, command):
    shutil.copytree(ROOT / "examples", "examples")
    result = loopsight(*shlex.split(command))
    assert result.status == command.startswith("check")
    assert result.out


def test_the_readmes_first_screen_is_real(loopsight):
    shutil.copytree(ROOT / "examples", "examples")
    kernel, session = re.findall(r"```c(?:onsole)?\n(.*?)```", PAGES[ROOT / "README.md"], re.DOTALL)
    command, _, output = session.partition("\n")
    assert kernel in Path("examples/diffuse.cl").read_text(encoding="utf-8")
    assert loopsight(*shlex.split(command)[2:]).out.startswith(output)


def anchors(text):
    titles = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", sorted(PAGES), ids=lambda page: page.name)
def test_links(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "code", PAGES[page], flags=re.DOTALL)
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        target = (page.parent / name).resolve() if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(PAGES[target])


def test_limits():
    listed = re.findall(r"\| ([\d,]+) \|$", PAGES[ROOT / "docs/commands.md"], re.MULTILINE)
    assert sorted(listed) == sorted(f"{value:,}" for name, value in vars(limits).items() if name.isupper())
