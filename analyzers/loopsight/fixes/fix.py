"""What a fix is made of, and what comes of asking for one."""

import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import accumulate

from loopsight.rules.finding import Finding


@dataclass(frozen=True, slots=True, order=True)
class Edit:
    """Replaces a range of a file's decoded text."""

    path: str
    start: int
    end: int
    text: str


@dataclass(frozen=True, slots=True)
class Fix:
    rewrite: str
    action: str
    """What it does, such as "Add restrict to a and b"."""
    edits: tuple[Edit, ...]
    """Sorted; no two overlap or touch."""
    effect: str = ""
    """Gain and price, such as "II 12 to 1, about 11x faster, +900 ALUT"."""
    assumption: str | None = None
    """A clause, such as "`a` and `b` never overlap"."""
    host: str | None = None
    """What the host program must do from now on."""
    finding: Finding | None = None
    speedup: float = 1
    weight: float = 0
    """The shares of the device's resources that it adds, summed: one figure by which to compare prices."""
    clears: bool = True
    """False if a lesser form of its finding remains."""

    @property
    def safe(self) -> bool:
        return self.assumption is None and self.host is None

    @property
    def title(self) -> str:
        caveats = [f"assumes {self.assumption}"] if self.assumption else []
        caveats += ["the host must change"] if self.host else []
        title = f"{self.action}: {self.effect}" if self.effect else self.action
        return f"{title} ({'; '.join(caveats)})" if caveats else title


@dataclass(frozen=True, slots=True)
class Refusal:
    rewrite: str
    action: str
    reason: str
    finding: Finding | None = None


@dataclass(frozen=True, slots=True)
class Offers:
    fixes: tuple[Fix, ...] = ()
    """Best first."""
    refusals: tuple[Refusal, ...] = ()


def apply_edits(texts: Mapping[str, str], edits: Iterable[Edit]) -> dict[str, str]:
    """All of `texts`, edited."""
    edited = dict(texts)
    for edit in sorted(edits, reverse=True):
        text = edited[edit.path]
        edited[edit.path] = text[: edit.start] + edit.text + text[edit.end :]
    return edited


def moved(path: str, offset: int, edits: Sequence[Edit]) -> range:
    """Where the character at `offset` ends up: one place, or anywhere in the text that replaced it."""
    shift = 0
    for edit in edits:
        if edit.path != path or edit.start > offset:
            continue
        if offset < edit.end:
            return range(edit.start + shift, edit.start + shift + len(edit.text))
        shift += len(edit.text) - (edit.end - edit.start)
    return range(offset + shift, offset + shift + 1)


def differences(before: Mapping[str, str], after: Mapping[str, str]) -> tuple[Edit, ...]:
    """Edits of whole lines that turn the first texts into the second."""
    edits = []
    for path in sorted(path for path in after if before[path] != after[path]):
        old, new = lines_of(before[path]), lines_of(after[path])
        starts = [0, *accumulate(map(len, old))]
        for change, low, high, new_low, new_high in SequenceMatcher(None, old, new).get_opcodes():
            if change != "equal":
                edits.append(Edit(path, starts[low], starts[high], "".join(new[new_low:new_high])))
    return tuple(edits)


def lines_of(text: str) -> list[str]:
    """With their line ends. Unlike `splitlines`, it does not cut at form feeds."""
    return io.StringIO(text, newline="").readlines()


def coalesced(edits: Iterable[Edit]) -> tuple[Edit, ...]:
    """With neighbours as one. They must be in the order of the text."""
    found: list[Edit] = []
    for edit in edits:
        if found and (found[-1].path, found[-1].end) == (edit.path, edit.start):
            found[-1] = Edit(edit.path, found[-1].start, edit.end, found[-1].text + edit.text)
        else:
            found.append(edit)
    return tuple(found)
