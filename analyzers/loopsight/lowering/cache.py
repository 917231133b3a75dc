"""What one lowering of a design hands to the next."""

import hashlib
import re
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from loopsight.checking.program import CheckCache
from loopsight.errors import RefusedInput
from loopsight.host.run.commands import HostRun
from loopsight.ir.declarations import Channel, Notice
from loopsight.ir.design import Dialect, HostCode, Kernel, Spelling
from loopsight.limits import MAX_DECLARATIONS
from loopsight.lowering.audit.annotations import audit
from loopsight.lowering.audit.launches import Suspect, suspects
from loopsight.lowering.audit.properties import audit_properties
from loopsight.lowering.core.entities import Lowered, LoweringProblem
from loopsight.lowering.core.instance_pool import Instances
from loopsight.lowering.core.source_map import Placement
from loopsight.lowering.cxx.declarators import declared_name
from loopsight.lowering.sameness import alike
from loopsight.lowering.spellings import FrontEnd, find_spellings
from loopsight.preprocessor.cache import PreprocessorCache
from loopsight.source.positions import Span
from loopsight.syntax.chunks import Ranges, split_edited
from loopsight.syntax.packing import NATURAL, Packing, packing_after
from loopsight.syntax.parse import parse_chunk
from loopsight.syntax.squeezing import LAUNCH, Squeezed, paged, squeeze
from loopsight.syntax.tree import Node

_WORD = re.compile(r"[A-Za-z_]\w*")


@dataclass(eq=False)
class Parsed:
    """A top-level declaration. It is parsed when first needed."""

    id: int
    text: str
    dialect: Dialect
    packing: Packing
    _notices: dict[FrontEnd, tuple[Notice, ...]] = field(default_factory=dict)

    @cached_property
    def root(self) -> Node:
        return parse_chunk(self.id, self.text, opencl=self.dialect == "opencl", packing=self.packing)

    @cached_property
    def packing_after(self) -> Packing:
        return packing_after(self.packing, self.text)

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(_WORD.findall(self.text))

    @cached_property
    def functions(self) -> tuple[tuple[str, frozenset[str]], ...]:
        """The name of each function defined here, and the words of its body."""
        found, pending = [], [self.root]
        while pending:
            node = pending.pop()
            if node.kind != "function_definition":
                pending += node.children
            elif (name := declared_name(node.get("declarator"))) and (body := node.get("body")):
                own = _WORD.findall(name.text.rpartition("::")[2])
                found.append((own[0] if own else "", frozenset(_WORD.findall(body.text))))
        return tuple(found)

    @cached_property
    def spellings(self) -> tuple[Spelling, ...]:
        return tuple(find_spellings(self.root.chunk, self.dialect))

    @cached_property
    def suspects(self) -> tuple[Suspect, ...]:
        return tuple(suspects(self.root)) if self.dialect == "sycl" else ()

    def notices(self, compiler: FrontEnd) -> tuple[Notice, ...]:
        if compiler not in self._notices:
            properties = audit_properties(self.root.chunk) if self.dialect == "sycl" else ()
            self._notices[compiler] = (*audit(self.root, self.dialect, compiler), *properties)
        return self._notices[compiler]


class _Layout(NamedTuple):
    """How a preprocessed text was cut up."""

    dialect: Dialect
    text: str
    ranges: Ranges
    squeezed: dict[str, tuple[str, Squeezed]]


class HostCache(NamedTuple):
    """Of an OpenCL design's host program."""

    key: Hashable
    files: dict[str, str | None]
    """None for those that were looked for in vain."""
    lowering: "LoweringCache"
    run: HostRun


class LastSycl(NamedTuple):
    """The whole lowering of a SYCL design."""

    key: Hashable
    places: dict[tuple[Span, str], object]
    """The parts of locations that it looked at."""
    kernels: list[Lowered]
    host: HostCode
    problems: tuple[LoweringProblem, ...]
    channels: dict[str, Channel]
    instances: Instances


@dataclass(eq=False, slots=True)
class LoweringCache:
    """Holds only what the last design used, so it does not grow as the user types."""

    preprocessing: PreprocessorCache = field(default_factory=PreprocessorCache)
    checking: CheckCache = field(default_factory=CheckCache)
    layout: _Layout | None = None
    chunks: dict[tuple[str, int, Dialect, Packing], Parsed] = field(default_factory=dict)
    kernels: dict[Hashable, Lowered] = field(default_factory=dict)
    twins: dict[Hashable, tuple[Lowered, Lowered]] = field(default_factory=dict)
    """Each SYCL kernel as it was first lowered, and as it was last, which shares most with the next."""
    launched: dict[Hashable, Kernel] = field(default_factory=dict)
    """The kernels with the values that the host's run gives them."""
    host: HostCache | None = None
    sycl: LastSycl | None = None

    def split(self, text: str, dialect: Dialect) -> dict[Parsed, Placement]:
        """The chunks of a design. One that differs only in its comments is the same as before."""
        last = self.layout if self.layout and self.layout.dialect == dialect else _Layout(dialect, "", [], {})
        ranges = split_edited(text, last.text, last.ranges, opencl=dialect == "opencl")
        layout = _Layout(dialect, text, ranges, {})
        found: dict[Parsed, Placement] = {}
        kept: dict[tuple[str, int, Dialect, Packing], Parsed] = {}
        seen: Counter[str] = Counter()
        packing = NATURAL
        if len(ranges) > MAX_DECLARATIONS:
            raise RefusedInput(f"the design has more than {MAX_DECLARATIONS} declarations")
        for start, end in ranges:
            typed = text[start:end]
            name, squeezed = layout.squeezed[typed] = last.squeezed.get(typed) or _laid_out(typed, dialect)
            key = squeezed.text, seen[name], dialect, packing
            seen[name] += 1
            kept[key] = parsed = self.chunks.get(key) or Parsed(
                _identity(name, key[1], packing), squeezed.text, dialect, packing
            )
            found[parsed] = start, squeezed
            packing = parsed.packing_after
        self.chunks, self.layout = kept, layout
        return found

    def reuse(self, fresh: list[Lowered]) -> list[Lowered]:
        """What the host gives a SYCL kernel shows only in following it, so they are compared afterwards."""
        kept: dict[Hashable, tuple[Lowered, Lowered]] = {}
        for each in fresh:
            key = each.kernel.name, each.kernel.span
            first, last = self.twins.get(key, (each, each))
            kept[key] = first if alike(last, each) else each, each
        self.twins = kept
        return [first for first, _ in kept.values()]


def _laid_out(typed: str, dialect: Dialect) -> tuple[str, Squeezed]:
    """With the text that names the chunk.

    One that launches SYCL kernels goes by its head, so that those an edit leaves alone keep their spans.
    """
    squeezed = squeeze(typed)
    if dialect == "sycl" and LAUNCH.search(typed):
        return squeezed.text.partition("{")[0], paged(squeezed)
    return squeezed.text, squeezed


def _identity(text: str, repetition: int, packing: Packing) -> int:
    return int.from_bytes(hashlib.blake2b(f"{repetition} {packing} {text}".encode(), digest_size=6).digest())
