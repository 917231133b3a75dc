"""Gathers all that an analysis did not understand or was not given, from every stage."""

from collections.abc import Sequence

from loopsight.ir.design import Design, Gap
from loopsight.settings.schema import Settings


def all_gaps(paths: Sequence[str], design: Design, settings: Settings) -> tuple[Gap, ...]:
    return design.gaps
