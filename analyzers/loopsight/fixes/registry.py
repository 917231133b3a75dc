"""Finds the rewrites: every module of `loopsight.fixes.rewrites`."""

import importlib
import inspect
import pkgutil
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache

import loopsight.fixes.rewrites
from loopsight.fixes.draft import Draft
from loopsight.fixes.site import Site


@dataclass(frozen=True, slots=True)
class Rewrite:
    name: str
    page: str
    """Markdown, whose first line is a summary."""
    codes: tuple[str, ...]
    on: str | None
    propose: Callable[[Site], Iterable[Draft]]

    @property
    def summary(self) -> str:
        return self.page.partition("\n")[0].removesuffix(".")


@cache
def all_rewrites() -> dict[str, Rewrite]:
    """By name, in alphabetical order."""
    rewrites = {}
    for found in pkgutil.walk_packages(loopsight.fixes.rewrites.__path__, "loopsight.fixes.rewrites."):
        if found.ispkg:
            continue
        module = importlib.import_module(found.name)
        name, page = found.name.rpartition(".")[2].replace("_", "-"), inspect.getdoc(module) or ""
        rewrites[name] = Rewrite(name, page, module.CODES, getattr(module, "ON", None), module.propose)
    return dict(sorted(rewrites.items()))
