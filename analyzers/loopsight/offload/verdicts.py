"""Decides, for each target, which loops of a nest are worth moving, and says why the others are not."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from loopsight.offload.machines import constants
from loopsight.offload.nests import Nest
from loopsight.offload.results import Candidate, MachineRun, Verdict
from loopsight.source import figures


@dataclass(eq=False)
class Study:
    nest: Nest
    host: MachineRun
    runs: dict[str, MachineRun | str]
    """By target: how it would run, or why it cannot."""
    inner: list[Study] = field(default_factory=list)
    """The loops within that might be moved instead."""
    measured: bool = False
    verdicts: dict[str, Verdict] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.host_seconds = self.host.seconds

    def all(self) -> Iterator[Study]:
        yield self
        for inner in self.inner:
            yield from inner.all()

    def measure(self, seconds: float) -> None:
        """Inner loops keep their shares."""
        scale = seconds / (self.host_seconds or 1)
        for each in self.all():
            each.host_seconds *= 1 if each.measured else scale
        self.host_seconds, self.measured = seconds, True

    def saving(self, target: str) -> float:
        verdict = self.verdicts[target]
        if verdict.offload and verdict.run:
            return self.host_seconds - verdict.run.seconds
        # Inner loops were estimated alone, so together they may exceed this one.
        share = min(1, self.host_seconds / (sum(inner.host_seconds for inner in self.inner) or 1))
        return share * sum(inner.saving(target) for inner in self.inner)

    def candidate(self) -> Candidate:
        nest, work = self.nest, self.nest.work
        best_first = sorted(self.verdicts.values(), key=lambda each: -((each.offload and each.speedup) or 0))
        return Candidate(
            location=nest.location,
            function=work.graph.kernel.name,
            is_kernel=nest.outlined is None,
            independence=work.order.independence,
            why=work.order.why,
            executions=work.executions,
            float_operations=work.float_operations,
            integer_operations=work.integer_operations,
            host=self.host,
            host_seconds=self.host_seconds,
            measured=self.measured,
            sized=nest.sized,
            verdicts=tuple(best_first),
            assumptions=tuple(nest.assumptions),
        )


def decide(study: Study, targets: Sequence[str]) -> None:
    """A loop and one inside it cannot both move: the greater saving wins."""
    for inner in study.inner:
        decide(inner, targets)
    for target in targets:
        own = _verdict(study, target)
        study.verdicts[target] = replace(own, offload=False)
        moved = [each for each in study.all() if each.verdicts[target].offload]
        if own.offload and own.run and study.host_seconds - own.run.seconds >= study.saving(target):
            study.verdicts[target] = own
            for each in moved:
                reason = f"the loop around it, at line {study.nest.location.line}, gains more"
                each.verdicts[target] = replace(each.verdicts[target], offload=False, reason=reason)
        elif moved:
            lines = figures.listing(sorted({str(each.nest.location.line) for each in moved}, key=int))
            start = "inner loops gain more" if own.offload else own.reason
            study.verdicts[target] = replace(
                own, offload=False, reason=f"{start}; offload line {lines} instead"
            )


def _verdict(study: Study, target: str) -> Verdict:
    run, policy, order = study.runs[target], constants("policy"), study.nest.work.order
    if isinstance(run, str):
        return Verdict(target, False, run, None, None)
    speedup = study.host_seconds / run.seconds
    gains = speedup >= policy["least_speedup"]
    if not gains and not order.is_parallel:
        # Whatever else slows it down, the dependence is what leaves nothing to win that back.
        return Verdict(
            target, False, f"loop-carried dependency: {order.why}", replace(run, bound="dependency"), speedup
        )
    if not gains:
        reason = _why_no_gain(study, run, speedup)
    elif study.host_seconds < policy["least_seconds"]:
        reason = (
            f"too short to be worth a port: under {figures.duration(policy['least_seconds'])} on the host"
        )
    else:
        reason = f"about {figures.factor(speedup)} faster, limited by {run.limiter}"
    if not study.nest.sized and study.nest.assumptions:
        reason += f", assuming that {figures.listing(study.nest.assumptions)}"
    return Verdict(target, gains and study.host_seconds >= policy["least_seconds"], reason, run, speedup)


def _why_no_gain(study: Study, run: MachineRun, speedup: float) -> str:
    work, host = study.nest.work, figures.duration(study.host_seconds)
    slowest = figures.duration(max(seconds for _, seconds in run.terms))
    if run.bound == "transfer":
        data = figures.size(work.transfer_bytes)
        return f"the PCIe transfer of {data} takes {slowest}, and the whole nest takes the host {host}"
    if run.bound == "launch":
        launches = figures.count(work.executions, "launch", "launches")
        return f"too little work: {slowest} for {launches}, and the whole nest takes the host {host}"
    outcome = (
        "slower than the host"
        if speedup < 1 / constants("policy")["least_speedup"]
        else "no faster than the host"
    )
    if run.bound == study.host.bound == "dram":
        return f"{outcome}: both spend their time on the transfer of data from DRAM"
    return f"{outcome}, limited by {run.limiter}"
