"""Intel's pragmas and attributes: the one table behind lowering, completion, help and fixes."""

import tomllib
from dataclasses import dataclass
from importlib.resources import files
from typing import Literal

from loopsight.ir.design import Dialect

Subject = Literal["loop", "block", "variable", "parameter", "kernel", "channel", "type"]
Release = tuple[int, ...]

NEWEST: dict[Dialect, str] = {"opencl": "22.4", "sycl": "2025.0", "cpp": "2025.0"}
INTELFPGA_DROPPED_IN = "2022.1"
LAST_RELEASE_BEFORE = {"17.1": "17.0", "21.3": "19.1", "2022.1": "2021.4", "2024.2": "2024.1"}
"""For each release that dropped a spelling, the newest that is known to have it."""


def release(name: str) -> Release:
    """For comparing releases of one compiler."""
    return tuple(int(part) for part in name.split(".") if part.isdigit())


@dataclass(frozen=True, slots=True)
class VendorDirective:
    name: str
    """Its name in the IR, and in OpenCL if it exists there."""
    subject: Subject
    help: str
    opencl: Literal["pragma", "attribute"] | None = None
    sycl: str | None = None
    """The attribute with its namespace, or "pragma"."""
    arguments: str = ""
    """Placeholders, separated by commas."""
    intelfpga: str | None = None
    """Its name under `intelfpga::`, if it had one."""

    def spelt(self, dialect: Dialect, *arguments: object, legacy: bool = False) -> str | None:
        """The text to write, or None if the dialect lacks it. `legacy` asks for `intelfpga::`."""
        listed = ", ".join(map(str, arguments))
        enclosed = f"({listed})" if listed else ""
        if (self.opencl if dialect == "opencl" else self.sycl) == "pragma":
            return f"#pragma {self.name} {' '.join(map(str, arguments))}".rstrip()
        if dialect == "opencl":
            return f"__attribute__(({self.name}{enclosed}))" if self.opencl else None
        name = f"intelfpga::{self.intelfpga}" if legacy and self.intelfpga else self.sycl
        return f"[[{name}{enclosed}]]" if name else None


_TABLE = tomllib.loads(files(__package__).joinpath("vendor_directives.toml").read_text(encoding="utf-8"))
DIRECTIVES = {name: VendorDirective(name, **entry) for name, entry in _TABLE.items()}
