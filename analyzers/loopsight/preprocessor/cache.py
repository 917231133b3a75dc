"""Work that one keystroke can hand to the next."""

from collections.abc import Hashable
from typing import Generic, TypeVar

from loopsight.preprocessor.conditions import ConditionValue
from loopsight.preprocessor.scanning import Scan
from loopsight.preprocessor.stretches import Stretch

Value = TypeVar("Value")
_GENERATION_BYTES = 6_000_000
_ENTRY_BYTES = 300
_GENERATION_RUNS = 32


class Recent(Generic[Value]):
    """Keeps entries for two generations of a bounded size; using one carries it into the next."""

    def __init__(self) -> None:
        self._young: dict[Hashable, tuple[Value, int]] = {}
        self._old: dict[Hashable, tuple[Value, int]] = {}
        self._bytes = 0

    def get(self, key: Hashable) -> Value | None:
        if entry := self._young.get(key):
            return entry[0]
        if entry := self._old.pop(key, None):
            self.put(key, *entry)
            return entry[0]
        return None

    def put(self, key: Hashable, value: Value, size: int) -> None:
        if self._bytes > _GENERATION_BYTES:
            self.age()
        self._young[key] = value, size
        self._bytes += size + _ENTRY_BYTES

    def age(self) -> None:
        self._old, self._young, self._bytes = self._young, {}, 0


class PreprocessorCache:
    """Keyed by content, so it never goes stale and may serve many designs. Its size is bounded."""

    def __init__(self) -> None:
        self.scans: Recent[Scan] = Recent()
        self.stretches: Recent[Stretch] = Recent()
        self.verdicts: Recent[ConditionValue] = Recent()
        self._runs = 0

    def begin_run(self) -> None:
        """Text that was typed over long ago is dropped, however little room it takes."""
        self._runs += 1
        if self._runs % _GENERATION_RUNS == 0:
            for recent in (self.scans, self.stretches, self.verdicts):
                recent.age()
