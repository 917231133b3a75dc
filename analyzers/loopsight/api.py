"""The Python API. Its fields are those of `--format json`: add to them, but never rename or remove one."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import msgspec

from loopsight import analysis as pipeline
from loopsight.fixes.files import unified_diff
from loopsight.output.assumptions import assumptions
from loopsight.output.report_json import report_json
from loopsight.settings.resolve import CALL, settings_for
from loopsight.source.files import read_file


@dataclass(frozen=True)
class Finding:
    code: str
    severity: str
    file: str
    line: int
    column: int
    message: str
    remedy: str | None
    kernel: str | None
    seconds: float | None
    """The run time that it costs, where that is known."""


@dataclass(frozen=True)
class Loop:
    file: str
    line: int
    status: str
    ii: int | None
    """As the vendor's report would print it."""
    effective_ii: int | None
    unroll: int
    trips: float | None
    share: float | None
    """Of its kernel's time."""


@dataclass(frozen=True)
class Kernel:
    name: str
    file: str
    line: int
    seconds: float | None
    """None until the sizes in `unbound` are given."""
    unbound: tuple[str, ...]
    floor_seconds: float | None
    """The least time that its work can take on this board."""
    limiter: str
    summary: str
    area: dict[str, float]
    loops: tuple[Loop, ...]


@dataclass(frozen=True)
class Step:
    action: str
    seconds: float | None
    speedup: float
    """Over the kernel as it was, with the steps before this one."""
    share: float
    """Of the device, for the whole design."""


@dataclass(frozen=True)
class Optimization:
    steps: tuple[Step, ...]
    """None at all if nothing beats the kernel as it is."""
    assumptions: tuple[str, ...]
    host: tuple[str, ...]
    """What the host program must do from now on."""
    texts: dict[str, str]
    """The new text of each file that changes."""
    diff: str


@dataclass(frozen=True)
class Report:
    complete: bool
    """If not, part of the design was not understood, and the figures are lower bounds."""
    fits: bool | None
    seconds: float | None
    kernels: tuple[Kernel, ...]
    findings: tuple[Finding, ...]
    """The gravest first."""
    json: dict[str, Any] = field(repr=False)
    """All that `loopsight report --format json` prints."""
    _analysis: pipeline.Analysis = field(repr=False, compare=False)

    def html(self) -> str:
        """The page of `loopsight report --format html`."""
        from loopsight.output.html.pages import report_page  # slow to import, and seldom wanted

        return report_page(self._analysis)

    def optimize(self, kernel: str) -> Optimization:
        """Searches as `loopsight optimize` does. No file is written."""
        from loopsight.fixes.fix import apply_edits
        from loopsight.fixes.optimizing.search import optimize
        from loopsight.output.optimized import optimized_json

        result, before = optimize(self._analysis, kernel), self._analysis.design.sources.texts
        after = apply_edits(before, result.route.edits)
        texts = {path: text for path, text in after.items() if text != before[path]}
        steps = msgspec.convert(optimized_json(result)["steps"], tuple[Step, ...])
        diff = unified_diff(before, texts).decode("utf-8", "surrogateescape")
        return Optimization(steps, result.route.assumptions, result.route.host, texts, diff)


def analyse(
    path: str | os.PathLike[str],
    *more: str | os.PathLike[str],
    text: str | None = None,
    configuration: str | None = None,
    **settings: object,
) -> Report:
    """Analyses the files as one design, with the settings that `loopsight report` would find for the first.

    `text` stands in for the first file, which then need not exist. Any other keyword is a setting of
    `loopsight.toml`, with `_` for `-`, and wins over the project's.

    Raises `RefusedInput` for a bad setting or a file that is not source code, and `OSError` for one that
    cannot be read. A mistake in the code is a finding.
    """
    paths = [os.fspath(each) for each in (path, *more)]
    overrides = {key.replace("_", "-"): _plain(value) for key, value in settings.items() if value is not None}
    resolved = pipeline.usable(settings_for(paths[0], overrides, origin=CALL, configuration=configuration))

    def read(name: str) -> str:
        return text if text is not None and name == paths[0] else read_file(name)

    analysis = pipeline.analyse(paths, resolved.settings, read, must_bind=resolved.own_names)
    json = _plain(report_json(analysis, assumptions(analysis, resolved)))
    return Report(
        analysis.complete,
        analysis.fits,
        json["seconds"],
        msgspec.convert(json["kernels"], tuple[Kernel, ...]),
        msgspec.convert(json["findings"], tuple[Finding, ...]),
        json,
        analysis,
    )


def _plain(value: Any) -> Any:
    """In the types of JSON and TOML, from tuples, paths and numpy's numbers and arrays."""
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(each) for each in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if hasattr(value, "tolist") else value
