"""The board: a built-in one, or the user's `board_spec.xml`."""

from __future__ import annotations

from dataclasses import dataclass
from xml.etree import ElementTree

from loopsight.errors import RefusedInput
from loopsight.source.files import encode, read_file
from loopsight.targets.releases import Release, in_release
from loopsight.targets.resources import Area
from loopsight.targets.tables import table


@dataclass(frozen=True, slots=True)
class Board:
    name: str
    banks: int
    bandwidth_mb_s: float
    """All banks together."""
    port_bits: int
    burst_words: int
    interleave_bytes: int
    latency_cycles: int
    reserved: Area


def board_names() -> list[str]:
    return list(table("boards")["boards"])


def find_board(name: str, release: Release) -> Board:
    if row := table("boards")["boards"].get(name.lower()):
        by_release = {
            "reserved": Area(*in_release(row["reserved"], release)),
            "latency_cycles": in_release(row["latency_cycles"], release),
        }
        return Board(name.lower(), **row | by_release)
    try:
        return _from_specification(ElementTree.fromstring(encode(read_file(name))))
    except FileNotFoundError:
        known = ", ".join(board_names())
        raise RefusedInput(f"unknown board '{name}': give one of {known}, or a board_spec.xml") from None
    except (OSError, ElementTree.ParseError, LookupError, ValueError) as error:
        raise RefusedInput(f"{name} is not a usable board_spec.xml: {error}") from error


def _from_specification(root: ElementTree.Element) -> Board:
    def number(path: str, attribute: str, least: int = 1, default: int | None = None) -> int:
        element = root.find(path)
        text = default if element is None else element.get(attribute, default)
        if text is None or int(text) < least:
            raise ValueError(f"<{path}> needs a value of at least {least} for '{attribute}'")
        return int(text)

    def used(resource: str) -> int:
        return number(f"device/used_resources/{resource}", "num", least=0)

    usual = table("boards")["boards"]["a10gx"]
    return Board(
        name=root.get("name", "board"),
        banks=len(root.findall("global_mem[1]/interface")),
        bandwidth_mb_s=number("global_mem", "max_bandwidth"),
        port_bits=number("global_mem/interface", "width", least=8),
        burst_words=number("global_mem/interface", "maxburst"),
        interleave_bytes=number("global_mem", "interleaved_bytes", default=usual["interleave_bytes"]),
        latency_cycles=number("global_mem/interface", "latency"),
        reserved=Area(2 * used("alms"), used("ffs"), used("rams"), used("dsps")),
    )
