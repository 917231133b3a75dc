"""The board: a built-in one, or the user's `board_spec.xml`."""

from __future__ import annotations

from functools import cache
from xml.etree import ElementTree

import msgspec

from loopsight.errors import RefusedInput
from loopsight.source.files import encode, read_file
from loopsight.targets.releases import DATA, Record, Release, read_data
from loopsight.targets.resources import Area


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


@cache
def board_names() -> list[str]:
    return sorted(file.name.removesuffix(".toml") for file in (DATA / "boards").iterdir())


@cache
def _built_in(name: str, release: Release) -> Board:
    table = read_data("board_defaults.toml") | read_data(f"boards/{name}.toml", release)
    return msgspec.convert(table | {"name": name}, Board)


def find_board(name: str, release: Release) -> Board:
    if name.lower() in board_names():
        return _built_in(name.lower(), release)
    try:
        return _from_specification(
            ElementTree.fromstring(encode(read_file(name))), _built_in("a10gx", release)
        )
    except FileNotFoundError:
        known = ", ".join(board_names())
        raise RefusedInput(f"unknown board '{name}': give one of {known}, or a board_spec.xml") from None
    except (OSError, ElementTree.ParseError, LookupError, ValueError) as error:
        raise RefusedInput(f"{name} is not a usable board_spec.xml: {error}") from error


def _from_specification(root: ElementTree.Element, usual: Board) -> Board:
    def number(path: str, attribute: str, least: int = 1, default: int | None = None) -> int:
        element = root.find(path)
        text = default if element is None else element.get(attribute, default)
        if text is None or int(text) < least:
            raise ValueError(f"<{path}> needs a value of at least {least} for '{attribute}'")
        return int(text)

    def used(resource: str) -> int:
        return number(f"device/used_resources/{resource}", "num", least=0)

    return msgspec.structs.replace(
        usual,
        name=root.get("name", "board"),
        banks=len(root.findall("global_mem[1]/interface")),
        bandwidth_mb_s=number("global_mem", "max_bandwidth"),
        port_bits=number("global_mem/interface", "width", least=8),
        burst_words=number("global_mem/interface", "maxburst"),
        interleave_bytes=number("global_mem", "interleaved_bytes", default=usual.interleave_bytes),
        latency_cycles=number("global_mem/interface", "latency"),
        reserved=Area(2 * used("alms"), used("ffs"), used("rams"), used("dsps")),
    )
