"""Every setting, defined once."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """Hashable, so that it can key caches; mappings are therefore tuples of pairs."""

    defines: tuple[tuple[str, str], ...] = ()
    include_dirs: tuple[str, ...] = ()
    board: str = "a10gx"
    compiler: str | None = None
    flags: tuple[str, ...] = ()
    params: tuple[tuple[str, int], ...] = ()
    banks: tuple[tuple[str, int], ...] = ()
    global_size: tuple[int, ...] = ()
    clock: float | None = None
    report: str | None = None
    profile: str | None = None
