"""Problems of the host program, whose cost is a share of the whole program's time."""

from collections.abc import Hashable, Sequence

from loopsight.host.run.commands import Copy
from loopsight.rules.finding import Problem, Severity
from loopsight.rules.thresholds import LONG_RUN_SECONDS, NEGLIGIBLE_SHARE, TIME_SHARE
from loopsight.source.figures import duration, factor, percent
from loopsight.source.positions import Span
from loopsight.timing.program.program import ProgramTiming


def buffer_name(copy: Copy) -> str:
    return f"`{copy.buffer.name}`" if copy.buffer and copy.buffer.name else "a buffer"


def program_problem(
    program: ProgramTiming,
    where: Span,
    message: str,
    remedy: str,
    saved: float | None,
    notes: Sequence[tuple[Span, str]] = (),
    cause: Hashable = None,
) -> Problem:
    """`saved` is None where times are not known, and nominal where counts are not."""
    severity: Severity = "info"
    if saved is not None:
        whole = program.schedule.seconds
        share, is_known = saved / whole, program.seconds is not None
        # A default must not hide a warning, however short the run is with it.
        is_long = saved >= LONG_RUN_SECONDS or not is_known or bool(program.run.defaults)
        severity = (
            "hint" if share < NEGLIGIBLE_SHARE else "warning" if share >= TIME_SHARE and is_long else "info"
        )
        times = f", {duration(saved)} of {duration(whole)}" if is_known else ""
        effect = (
            f"makes the program about {factor(1 / (1 - share))} slower"
            if 0.5 <= share < 1
            else f"costs about {percent(share)} of the program's time"
        )
        message += f" ({effect}{times})"
    locate = program.run.sources.locate
    placed = [(locate(span), text) for span, text in notes]
    return Problem(
        severity,
        locate(where),
        message,
        remedy,
        placed,
        cause=cause,
        program_seconds=saved if program.has_counts else None,
    )
