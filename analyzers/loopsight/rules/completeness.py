"""Gathers all that an analysis did not understand or was not given, from every stage."""

from collections.abc import Iterator, Sequence

from loopsight.ir.design import Design, Gap
from loopsight.settings.schema import Settings
from loopsight.source.positions import Location


def all_gaps(paths: Sequence[str], design: Design, settings: Settings) -> tuple[Gap, ...]:
    return (*_of_the_build(paths[0], settings), *design.gaps)


def _of_the_build(path: str, settings: Settings) -> Iterator[Gap]:
    top = Location(path, 0, 0, 1, 1, 1, 1)
    for name, reason in settings.unresolved:
        if name.startswith("@"):
            remedy = "run the build so that it exists, or correct its name"
        elif name == "board":
            remedy = "set `board`"
        else:
            remedy = "put what the build gives into `defines` or `flags`, and delete it from `unresolved`"
        yield Gap(top, f"what the build gives for `{name}` is not known: {reason}", remedy)
