"""How long DDR takes to serve units that run at the same time."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from loopsight.targets.board import Board


class Flow(NamedTuple):
    """The words that one unit, with its copies, moves."""

    words: float
    jumps: float
    writes: bool
    bank: int | None = None
    streams: int = 1
    staggered: bool = False
    """Whether its buffer's size makes the next buffer start in another bank."""


class Service(NamedTuple):
    """In kernel cycles."""

    memory: float
    port: float
    contention: float
    """0 for a stream that has its bank to itself, 1 for two or more alike."""

    @property
    def cycles(self) -> float:
        return max(self.memory, self.port)

    def joined_with(self, requests: float, power: float) -> float:
        """Competing streams queue, so requests made near the limit take longer than either side alone."""
        faster, slower = sorted((self.memory, requests))
        queued: float = (1 + (faster / slower) ** power) ** (1 / power) if slower else 1
        return max(self.port, slower * (1 + self.contention * (queued - 1)))


@dataclass(frozen=True, slots=True)
class Ddr:
    board: Board
    mhz: float

    @property
    def word_bytes(self) -> int:
        return self.board.port_bits // 8

    @property
    def peak(self) -> float:
        """Bytes a second."""
        return self.board.peak_bytes_per_second

    def bank_of(self, buffer: str, placed: Mapping[str, int]) -> int | None:
        """Placing any buffer implies that interleaving is off. Those left out go to the first bank."""
        if not placed or self.board.banks == 1:
            return None
        first = 0 if 0 in placed.values() else 1
        return first + (placed.get(buffer, first) - first) % self.board.banks

    def serve(self, flows: Sequence[Flow]) -> Service:
        """At the busiest bank."""
        by_bank: dict[int | None, list[Flow]] = {}
        for flow in flows:
            if flow.words:
                by_bank.setdefault(flow.bank, []).append(flow)
        served = (self._serve(own, self.board.banks if bank is None else 1) for bank, own in by_bank.items())
        return max(served, key=lambda service: service.cycles, default=Service(0, 0, 0))

    def _serve(self, flows: Sequence[Flow], banks: int) -> Service:
        constants = self.board.ddr
        words = sum(flow.words for flow in flows)
        written = sum(flow.words for flow in flows if flow.writes)
        streams = words**2 / sum(flow.words**2 / flow.streams for flow in flows)
        mixed = 2 * min(written, words - written) / words
        efficiency = constants.efficiency + mixed * (constants.mixed_efficiency - constants.efficiency)
        if banks > 1:
            efficiency *= _interleaving_efficiency(flows, streams, self.board)
        word_times = words / efficiency + constants.jump_words * sum(flow.jumps for flow in flows)
        seconds = word_times * self.word_bytes * self.board.banks / banks / self.peak
        # In the kernel's clock, a bank takes one word a cycle, and interleaved banks one read and one write.
        port_cycles = max(words / banks, written, words - written)
        return Service(seconds * self.mhz * 1e6, port_cycles, min(1, streams - 1))


def _interleaving_efficiency(flows: Sequence[Flow], streams: float, board: Board) -> float:
    """Streams that start in one bank move through the banks in lockstep, and leave the others idle."""
    if max(flows).staggered:
        return 1 - min(1, streams - 1) * (1 - board.ddr.staggered)
    return max(1 / board.banks, 1 / (1 + board.ddr.lockstep_loss * (streams - 1)))
