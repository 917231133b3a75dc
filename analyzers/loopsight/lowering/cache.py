"""What one lowering of a design hands to the next."""

import hashlib
import re
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property

from loopsight.ir.declarations import Channel
from loopsight.ir.design import Dialect, Kernel, Spelling
from loopsight.lowering.entities import Problem
from loopsight.lowering.spellings import find_spellings
from loopsight.preprocessor.cache import Cache
from loopsight.syntax.chunks import split_chunks
from loopsight.syntax.parse import parse_chunk
from loopsight.syntax.tree import Node

_WORD = re.compile(r"[A-Za-z_]\w*")


@dataclass(eq=False)
class Parsed:
    """A top-level declaration. It is parsed when first needed."""

    id: int
    text: str
    dialect: Dialect

    @cached_property
    def root(self) -> Node:
        return parse_chunk(self.id, self.text, opencl=self.dialect == "opencl")

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(_WORD.findall(self.text))

    @cached_property
    def spellings(self) -> tuple[Spelling, ...]:
        return tuple(find_spellings(self.root.chunk, self.dialect))


@dataclass(frozen=True, slots=True)
class Lowered:
    kernel: Kernel
    problems: tuple[Problem, ...]
    channels: tuple[Channel, ...] = ()


@dataclass(eq=False, slots=True)
class LoweringCache:
    """Holds only what the last design used, so it does not grow as the user types."""

    preprocessing: Cache = field(default_factory=Cache)
    chunks: dict[tuple[str, int, Dialect], Parsed] = field(default_factory=dict)
    kernels: dict[Hashable, Lowered] = field(default_factory=dict)

    def split(self, text: str, dialect: Dialect) -> dict[Parsed, int]:
        """The chunks of a design, with their offsets."""
        found, kept = {}, {}
        seen: Counter[str] = Counter()
        for start, end in split_chunks(text, opencl=dialect == "opencl"):
            part = text[start:end]
            key = part, seen[part], dialect
            seen[part] += 1
            kept[key] = parsed = self.chunks.get(key) or Parsed(_identity(part, key[1]), part, dialect)
            found[parsed] = start
        self.chunks = kept
        return found


def _identity(text: str, repetition: int) -> int:
    return int.from_bytes(hashlib.blake2b(f"{repetition} {text}".encode(), digest_size=6).digest())
