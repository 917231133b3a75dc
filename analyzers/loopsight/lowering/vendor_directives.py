"""Intel's pragmas and attributes: the one table behind lowering, completion, help and fixes."""

from importlib.resources import files
from typing import Literal

import msgspec

from loopsight.ir.design import Dialect

Subject = Literal["loop", "block", "variable", "parameter", "kernel", "channel", "type"]
Repeats = Literal["never", "alike", "any"]
Release = tuple[int, ...]

NEWEST: dict[Dialect, str] = {"opencl": "22.4", "sycl": "2025.0", "cpp": "2025.0"}
INTELFPGA_DROPPED_IN = "2022.1"
LAST_RELEASE_BEFORE = {
    "17.1": "17.0",
    "21.3": "19.1",
    "2022.1": "2021.4",
    "2023.0": "2022.2",
    "2025.0": "2024.2",
}
"""For each release that dropped a spelling, the newest that is known to have it."""


def release(name: str) -> Release:
    """For comparing releases of one compiler."""
    return tuple(int(part) for part in name.split(".") if part.isdigit())


class VendorDirective(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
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
    offered: bool = True
    """Whether it is completed, and suggested for a misspelling."""
    unmodelled: str | None = None
    """What the estimate does instead, if it leaves the directive out."""

    # What the front end accepts. A key that starts with `sycl_` holds there instead.
    count: tuple[int, int] = (0, 0)
    """The fewest and the most arguments."""
    sycl_count: tuple[int, int] | None = None
    least: int | None = None
    most: int | None = None
    most_is_recent: bool = False
    """Older releases may allow more."""
    power_of_two: bool = False
    strings: tuple[tuple[str, ...], ...] = ()
    """For each argument, if they are strings, the choices; none if any will do."""
    repeats: Repeats = "any"
    sycl_repeats: Repeats | None = None
    conflicts: tuple[str, ...] = ()
    sycl_conflicts: tuple[str, ...] | None = None
    also_on: tuple[Literal["function", "parameter"], ...] = ()
    """Further places where it is accepted, but not modelled."""
    sycl_also_on: tuple[Literal["function", "parameter"], ...] = ()
    misplaced: Literal["refused", "ignored"] = "refused"
    """What happens on a declaration of another kind."""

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


_TABLE = msgspec.toml.decode(files(__package__).joinpath("vendor_directives.toml").read_bytes())
DIRECTIVES = {
    name: msgspec.convert({"name": name, **entry}, VendorDirective) for name, entry in _TABLE.items()
}
