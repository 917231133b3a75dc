"""Gathers all that an analysis did not understand or was not given, from every stage."""

from collections.abc import Collection, Iterator, Sequence

from loopsight.ir.design import Design, Gap
from loopsight.model.estimates import DesignEstimate
from loopsight.settings.compile_database import COMMANDS_FILE
from loopsight.settings.schema import Settings
from loopsight.source.positions import Location
from loopsight.timing import unbound


def all_gaps(
    paths: Sequence[str],
    design: Design,
    estimate: DesignEstimate,
    settings: Settings,
    must_bind: Collection[str],
) -> tuple[Gap, ...]:
    top = Location(paths[0], 0, 0, 1, 1, 1, 1)
    return (
        *_of_the_build(top, settings),
        *design.gaps,
        *(gap for path in paths for gap in unbound.of_comments(path, design)),
        *unbound.of_settings(top, design, settings, must_bind),
        *unbound.of_dimensions(estimate.kernels, settings, design.sources),
    )


def _of_the_build(top: Location, settings: Settings) -> Iterator[Gap]:
    for name, reason in settings.unresolved:
        if name.startswith("@"):
            remedy = "run the build so that it exists, or correct its name"
        elif name == COMMANDS_FILE:
            remedy = "have the build write it again here, or delete it"
        elif name == "board":
            remedy = "set `board`"
        else:
            remedy = "put what the build gives into `defines` or `flags`, and delete it from `unresolved`"
        macros = (name,) if name.isidentifier() and name.isupper() else ()
        yield Gap(top, f"what the build gives for `{name}` is not known: {reason}", remedy, macros=macros)
