"""The model's constants, which live in `data/*.toml` with their units and sources."""

import tomllib
from functools import cache
from importlib import resources
from typing import Any


@cache
def table(name: str) -> dict[str, Any]:
    return tomllib.loads((resources.files("loopsight.targets") / "data" / f"{name}.toml").read_text("utf-8"))
