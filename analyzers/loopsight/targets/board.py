"""The board: a built-in one, or the user's `board_spec.xml`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from difflib import get_close_matches
from functools import cache
from xml.etree import ElementTree

import msgspec
from msgspec.structs import replace

from loopsight.errors import RefusedInput
from loopsight.settings.schema import Settings
from loopsight.source.files import encode, read_file
from loopsight.targets.device import known_parts
from loopsight.targets.releases import DATA, Record, Release, read_data
from loopsight.targets.resources import Area

_PATH = re.compile(r"[/\\]|\.xml$")


class HostLink(Record, frozen=True):
    launch_seconds: float
    pcie_bytes_per_second: float
    transfer_seconds: float


class DdrBehaviour(Record, frozen=True):
    load_seconds: float
    store_seconds: float
    skipped_cycles: float
    efficiency: float
    mixed_efficiency: float
    staggered: float
    lockstep_loss: float
    jump_words: float
    burst_cycles: float
    queueing: float


class Board(Record, frozen=True):
    name: str
    names: str
    part: str
    banks: int
    bandwidth_mb_s: float
    """All banks together."""
    port_bits: int
    burst_words: int
    interleave_bytes: int
    latency_cycles: int
    reserved: Area
    host: HostLink
    ddr: DdrBehaviour
    aligns_pointers: bool
    stands_in_for: str | None = None
    """The board, part or family that was asked for, in words, if that is not modelled."""

    @property
    def peak_bytes_per_second(self) -> float:
        return self.bandwidth_mb_s * 1e6


@cache
def board_names() -> list[str]:
    return sorted(file.name.removesuffix(".toml") for file in (DATA / "boards").iterdir())


@cache
def _built_in(name: str, release: Release) -> Board:
    table = read_data("board_defaults.toml") | read_data(f"boards/{name}.toml", release)
    return msgspec.convert(table | {"name": name}, Board)


@cache
def built_in_board(name: str) -> str | None:
    """The board that a build means by `name`."""
    spellings = {own: read_data(f"boards/{own}.toml")["names"] for own in board_names()}
    return None if _PATH.search(name) else _matching(spellings, name)


def built_in_part(name: str) -> str | None:
    """The part that a build means by an ordering code, or by the name of a family."""
    parts = known_parts()["parts"]
    return name if name in parts else _matching({key: row["codes"] for key, row in parts.items()}, name)


def _matching(patterns: Mapping[str, str], name: str) -> str | None:
    return next(
        (key for key, pattern in patterns.items() if re.fullmatch(pattern, name, re.IGNORECASE)), None
    )


def find_board(name: str, release: Release) -> Board:
    """By its own name, by that of its package, part or family, or by the path of its specification."""
    if own := built_in_board(name):
        return _built_in(own, release)
    try:
        return _from_specification(ElementTree.fromstring(encode(read_file(name))), release)
    except (FileNotFoundError, IsADirectoryError):
        is_known = built_in_part(name) or _matching(known_parts()["unmodelled"], name)
        is_misspelt = not is_known and get_close_matches(name.lower(), board_names(), cutoff=0.75)
        if is_misspelt or _PATH.search(name):
            choice = f"give one of {', '.join(board_names())}, or a board_spec.xml"
            raise RefusedInput(f"unknown board '{name}': {choice}") from None
        return _for_part(name, release)
    except (OSError, ElementTree.ParseError, LookupError, ValueError) as error:
        raise RefusedInput(f"{name} is not a usable board_spec.xml: {error}") from error


def _for_part(name: str, release: Release) -> Board:
    """Its usual board, or only that board's memory if it carries another part. Or else a stand-in."""
    if part := built_in_part(name):
        usual = _built_in(known_parts()["parts"][part]["board"], release)
        return usual if usual.part == part else replace(usual, name=part, part=part, reserved=Area())
    family = _matching(known_parts()["unmodelled"], name)
    asked = f"`{name}`" + (f" ({family})" if family and family.replace(" ", "") not in name else "")
    nearest = built_in_part(family or "")
    stand_in = known_parts()["parts"][nearest]["board"] if nearest else Settings().board
    return replace(_built_in(stand_in, release), stands_in_for=asked)


def _from_specification(root: ElementTree.Element, release: Release) -> Board:
    """Buffers go to the memory marked as the default, or else to the first that is not the host's."""
    memories = sorted(
        root.iterfind("global_mem"),
        key=lambda each: (each.get("default") != "1", "host" in each.get("allocation_type", "")),
    )
    if not memories:
        raise ValueError("it has no <global_mem>")
    memory, interface, device = memories[0], memories[0].find("interface"), root.find("device")
    model = "" if device is None else device.get("device_model", "").removesuffix("_dm.xml")
    usual = _for_part(model, release)

    def used(resource: str) -> int:
        return _number(root.find(f"device/used_resources/{resource}"), resource, "num", least=0)

    reserved = Area(2 * used("alms"), used("ffs"), used("rams"), used("dsps"))
    return replace(
        usual,
        name=root.get("name", "board"),
        banks=len(memory.findall("interface")),
        bandwidth_mb_s=_number(memory, "global_mem", "max_bandwidth"),
        port_bits=_number(interface, "interface", "width", least=8),
        burst_words=_number(interface, "interface", "maxburst"),
        interleave_bytes=_number(memory, "global_mem", "interleaved_bytes", default=usual.interleave_bytes),
        latency_cycles=_number(interface, "interface", "latency"),
        reserved=usual.reserved if usual.stands_in_for and model else reserved,
        stands_in_for=usual.stands_in_for if model else "a board with no `device_model`",
    )


def _number(
    element: ElementTree.Element | None, tag: str, attribute: str, least: int = 1, default: int | None = None
) -> int:
    text = default if element is None else element.get(attribute, default)
    if text is None or int(text) < least:
        raise ValueError(f"<{tag}> needs a value of at least {least} for '{attribute}'")
    return int(text)
