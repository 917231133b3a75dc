"""Analyses many files, each as a design of its own, on all cores."""

import logging
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from loopsight.analysis import analyse
from loopsight.cli.main import describe_refusal
from loopsight.cores import available_cores
from loopsight.errors import RefusedInput
from loopsight.output.assumptions import Assumption, assumptions
from loopsight.preprocessor.device_code import holds_device_code
from loopsight.rules.finding import Finding
from loopsight.settings.resolve import Resolved
from loopsight.source.files import read_file
from loopsight.source.kinds import NotSourceCode
from loopsight.timing.unbound import argument_types

_log = logging.getLogger(__name__)
_WORTH_A_POOL = 4


class Job(NamedTuple):
    path: str
    resolved: Resolved
    named: bool  # by the user, rather than found in a folder
    must_bind: frozenset[str] = frozenset()


@dataclass
class CheckedFile:
    path: str
    kernels: int = 0
    complete: bool = True
    arguments: set[str] = field(default_factory=set)
    findings: list[Finding] = field(default_factory=list)
    assumptions: list[Assumption] = field(default_factory=list)
    texts: dict[str, str] = field(default_factory=dict)  # of the files that findings point into
    included: set[Path] = field(default_factory=set)
    refusal: str | None = None
    skipped: str | None = None


def check_all(jobs: Sequence[Job]) -> list[CheckedFile]:
    """A file that was found in a folder, and that another one includes, is no design of its own."""
    if len(jobs) == 1:
        jobs = [jobs[0]._replace(must_bind=frozenset(jobs[0].resolved.own_names))]
    cores = available_cores()
    if cores > 1 and len(jobs) >= _WORTH_A_POOL:
        with ProcessPoolExecutor(min(cores, len(jobs))) as pool:
            outcomes = list(pool.map(_check, jobs))
    else:
        outcomes = list(map(_check, jobs))
    # A name on the command line needs to bind in only one of the designs.
    if len(jobs) > 1 and (designs := [at for at, outcome in enumerate(outcomes) if outcome.kernels]):
        first, bound = jobs[designs[0]], set().union(*(outcome.arguments for outcome in outcomes))
        if stray := frozenset(name for name in first.resolved.own_names if name.split(".")[0] not in bound):
            outcomes[designs[0]] = _check(first._replace(must_bind=stray))
    included = set().union(*(outcome.included for outcome in outcomes))
    return [
        outcome
        for job, outcome in zip(jobs, outcomes, strict=True)
        if job.named or Path(job.path).resolve() not in included
    ]


def _check(job: Job) -> CheckedFile:
    try:
        wanted = job.named or holds_device_code(job.path, job.resolved.settings, read_file)
        return _analyse(job) if wanted else CheckedFile(job.path)
    except (RefusedInput, OSError) as error:
        if isinstance(error, NotSourceCode) and not job.named:
            return CheckedFile(job.path, complete=False, skipped=str(error))
        message = describe_refusal(error)
        return CheckedFile(
            job.path, complete=False, refusal=message if job.path in message else f"{job.path}: {message}"
        )
    except Exception:
        _log.exception("the analysis of %s failed", job.path)
        return CheckedFile(
            job.path, complete=False, refusal=f"{job.path} was not checked, through a fault in loopsight"
        )


def _analyse(job: Job) -> CheckedFile:
    analysis = analyse([job.path], job.resolved.settings, must_bind=job.must_bind)
    texts = analysis.design.sources.texts
    places = [finding.location for finding in analysis.findings]
    places += [note.location for finding in analysis.findings for note in finding.notes]
    return CheckedFile(
        job.path,
        skipped=f"no kernel was found in {job.path}" if job.named and not analysis.design.kernels else None,
        complete=analysis.complete or not (job.named or analysis.gaps or analysis.design.kernels),
        arguments=set(argument_types(analysis.design)),
        kernels=len(analysis.design.kernels),
        findings=[replace(finding, subject=None) for finding in analysis.findings],
        assumptions=assumptions(analysis, job.resolved),
        texts={place.path: texts.get(place.path, "") for place in places},
        included={Path(path).resolve() for path in texts} - {Path(job.path).resolve()},
    )
