"""Finds the rules: every module of `loopsight.rules.checks`."""

from __future__ import annotations

import importlib
import inspect
import pkgutil
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import loopsight.rules.checks

if TYPE_CHECKING:
    from loopsight.model.estimates import KernelEstimate
    from loopsight.rules.context import Context
    from loopsight.rules.finding import Problem


@dataclass(frozen=True, slots=True)
class Rule:
    code: str
    page: str
    """Markdown, whose first line is a summary."""
    check_kernel: Callable[[Context, KernelEstimate], Iterable[Problem]] | None
    check_design: Callable[[Context], Iterable[Problem]] | None

    @property
    def summary(self) -> str:
        return self.page.partition("\n")[0]

    @property
    def markdown(self) -> str:
        """The page, with its examples' languages and settings in a form that any renderer shows."""
        return re.sub(r"^```(opencl|sycl)(.*)", _fence, self.page, flags=re.MULTILINE)


def _fence(match: re.Match[str]) -> str:
    options = " ".join(f"--{word.replace('_', '-').replace('=', ' ')}" for word in match[2].split())
    return (f"With `{options}`:\n\n" if options else "") + ("```c" if match[1] == "opencl" else "```cpp")


@cache
def all_rules() -> dict[str, Rule]:
    """By code, in alphabetical order."""
    rules = {}
    for found in pkgutil.iter_modules(loopsight.rules.checks.__path__):
        module = importlib.import_module(f"loopsight.rules.checks.{found.name}")
        checks = getattr(module, "check_kernel", None), getattr(module, "check_design", None)
        code = found.name.replace("_", "-")
        rules[code] = Rule(code, inspect.getdoc(module) or "", *checks)
    return dict(sorted(rules.items()))
