"""Writes rules.md from the rules' own pages. A test fails when it is out of date."""

import re
from pathlib import Path

from loopsight.rules.registry import all_rules

PAGE = Path(__file__).with_name("rules.md")
INTRODUCTION = """\
<!-- Written by docs/write_rules.py from the rules' docstrings. -->

# Rules

`loopsight explain CODE` prints any of these pages.

| Severity | Meaning |
|---|---|
| error | The vendor's compiler would refuse it, or the design would not fit, hang or compute wrongly. |
| warning | It costs at least 10% of its kernel's time or a good part of the area, and can be mended. |
| info | It costs less, is hidden behind a larger cost, or is a guess. |
| hint | It costs under 1% of its kernel's time. A kernel gets one hint of each code at most. |

Nothing is an error while part of the design cannot be read. Findings come gravest first, and then in the
order of the time that they cost, so the first is the one to mend first. Where sizes are unknown, shares of
the time rest on nominal sizes: give yours with `--param`.

## Ignoring a finding

| Write | It covers |
|---|---|
| `// loopsight: ignore[code, code]` after code | that line |
| the same on a line of its own | the next line of code, with its pragmas and attributes |
| `// loopsight: ignore-file[code]` | the file |
| `--ignore CODE`, or `ignore` in `loopsight.toml` | everything |

## All rules

| Code | Summary |
|---|---|
"""


def render() -> str:
    rules = all_rules().values()
    index = "".join(f"| [{rule.code}](#{rule.code}) | {rule.summary} |\n" for rule in rules)
    return INTRODUCTION + index + "".join(f"\n## {rule.code}\n\n{_section(rule.page)}\n" for rule in rules)


def _section(page: str) -> str:
    page = re.sub(r"^## ", "### ", page, flags=re.MULTILINE)
    return re.sub(r"^```(opencl|sycl)(.*)", _fence, page, flags=re.MULTILINE)


def _fence(match: re.Match[str]) -> str:
    options = " ".join(f"--{word.replace('_', '-').replace('=', ' ')}" for word in match[2].split())
    return (f"With `{options}`:\n\n" if options else "") + ("```c" if match[1] == "opencl" else "```cpp")


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
