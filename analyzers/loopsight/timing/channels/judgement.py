"""What is concluded about one FIFO."""

from __future__ import annotations

from dataclasses import dataclass

from loopsight.timing.channels.copies import Copy
from loopsight.timing.channels.network import Fifo
from loopsight.timing.results import ChannelVerdict, Confidence, Involved


@dataclass(eq=False, frozen=True, slots=True)
class Judgement:
    fifo: Fifo
    verdict: ChannelVerdict
    summary: str
    remedy: str = ""
    confidence: Confidence = "sure"
    needed: int | None = None
    slowdown: float = 1
    involved: tuple[Involved, ...] = ()
    slower: Copy | None = None
    """For a mismatch of rates."""
