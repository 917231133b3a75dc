"""The arms of conditionals that were not taken."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from loopsight.preprocessor.expanded import Expanded
from loopsight.preprocessor.scanning import scan

_NEVER = re.compile(r"0|(?:defined\W*)?__cplusplus\W*")


class SkippedArm(NamedTuple):
    path: str
    start: int
    text: str
    """From its directive to the next of its group, without comments."""
    has_rival: bool
    """Whether another arm of its group was taken."""

    @property
    def condition(self) -> str:
        return " ".join(self.text.partition("\n")[0].split())


def skipped_arms(expanded: Expanded) -> Iterator[SkippedArm]:
    """Those that other macros could select, which `#if 0` is not."""
    taken = {(piece.path, piece.source) for piece in expanded.pieces}
    for path, original in expanded.texts.items():
        scanned = scan(path, original)
        groups: list[list[int]] = []
        for at, directive in enumerate(scanned.directives):
            if directive.name.startswith("if"):
                groups.append([at])
            elif groups and directive.name.startswith("el"):
                groups[-1].append(at)
            elif groups and directive.name == "endif":
                lines = [scanned.directives[each] for each in (*groups.pop(), at)]
                skipped = [at for at, line in enumerate(lines[:-1]) if (path, line.end) not in taken]
                for arm in (arm for arm in skipped if not _NEVER.fullmatch(lines[arm].argument)):
                    start, end = lines[arm].start, lines[arm + 1].start
                    yield SkippedArm(path, start, scanned.text[start:end], len(skipped) < len(lines) - 1)
