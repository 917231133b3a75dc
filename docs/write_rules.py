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

While part of the design cannot be read, no finding that rests on an estimate is an error. Findings come
gravest first, and then in the order of the time that they cost, so the first is the one to mend first. Where
sizes are unknown, large ones are assumed: give yours with `--param`, or in a `// loopsight: n=4096` comment.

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
    pages = "".join(f"\n## {rule.code}\n\n{_section(rule.markdown)}\n" for rule in rules)
    return INTRODUCTION + index + pages


def _section(page: str) -> str:
    return re.sub(r"^## ", "### ", page, flags=re.MULTILINE)


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
