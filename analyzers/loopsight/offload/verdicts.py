"""Decides, for each target, what is worth moving, and says why the rest is not."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from loopsight.fixes.trial import NOTICEABLE
from loopsight.offload.machines import constants
from loopsight.offload.models.terms import in_turn
from loopsight.offload.optimizing import Refusal
from loopsight.offload.options import Device, Option, launches, link_to
from loopsight.offload.port.plans import Plan, RegionPlan
from loopsight.offload.regions import as_region
from loopsight.offload.results import Copies, Verdict
from loopsight.offload.studies import Study
from loopsight.source import figures


def decide(study: Study, device: Device, refusal: Refusal) -> None:
    """A loop and one inside it cannot both move: the greater saving wins."""
    for inner in study.inner:
        decide(inner, device, refusal)
    target, option = device.name, _best(study, device)
    if isinstance(option, str):
        own = Verdict(target, False, option, None, None)
    else:
        study.chosen[target], own = option, _verdict(study, option, target, refusal)
    study.verdicts[target] = replace(own, offload=False)
    moved = [each for each in study.all() if each.verdicts[target].offload]
    if (
        own.offload
        and own.run
        and (not moved or own.run.seconds * _margin(study, own) <= _apart(study, target))
    ):
        study.verdicts[target] = own
        for each in moved:
            _overrule(each, target, f"the loop around it, at line {study.nest.location.line}, gains more")
        _hand_over(study, device)
    elif moved:
        lines = figures.listing(sorted({str(each.nest.location.line) for each in moved}, key=int))
        start = "inner loops gain as much" if own.offload else own.reason
        _overrule(study, target, f"{start}; offload line{'s' * (' ' in lines)} {lines} instead")
    elif not study.is_sequence:
        _hand_over(study, device)


def _hand_over(study: Study, device: Device) -> None:
    """The kernels of a region make no transfers of their own."""
    target, line = device.name, study.nest.location.line
    moves = study.verdicts[target].offload
    for kernel in study.kernels if study.verdicts[target].kernels else ():
        taxes = link_to(device).taxes(launches(kernel.nests), Copies(0, 0))
        run = in_turn([kernel.chosen[target].kernels], taxes)
        reason = f"it {'moves' if moves else 'is judged'} as a kernel of the region at line {line}"
        own = replace(
            kernel.verdicts[target], run=run, speedup=kernel.host_seconds / run.seconds, transfer_bytes=0
        )
        kernel.verdicts[target] = replace(
            own, offload=False, reason=reason, moves_with=line if moves else None
        )


def _best(study: Study, device: Device) -> Option | str:
    """Cache blocking is offered beside a kernel that gains without it."""
    alone, blocked = study.alone[device.name], study.blocked.get(device.name)
    if isinstance(alone, Option) and isinstance(blocked, Option) and study.nest.outlined:
        alone = blocked if _gains(study, blocked) and not _gains(study, alone) else alone
    region = as_region(study, device)
    if region is None or isinstance(alone, str):
        return region or alone
    # Where neither gains, a region that is not ruled out by its overhead tells better why.
    is_telling = not _gains(study, alone) and region.run.overhead_seconds < study.host_seconds
    return region if is_telling or region.run.seconds <= alone.run.seconds else alone


def _gains(study: Study, option: Option) -> bool:
    return bool(study.host_seconds >= option.run.seconds * constants("policy")["least_speedup"])


def _apart(study: Study, target: str) -> float:
    """Its time if the loops within move by themselves."""
    return study.host_seconds - study.saving(target)


def _margin(study: Study, verdict: Verdict) -> float:
    """A time loop is best ported whole. Any other region must be worth its larger change."""
    if not verdict.kernels:
        return 1
    return (
        float(constants("policy")["least_speedup"])
        if study.is_sequence or verdict.refusal
        else 1 / NOTICEABLE
    )


def _overrule(study: Study, target: str, reason: str) -> None:
    study.verdicts[target] = replace(study.verdicts[target], offload=False, reason=reason)


def _verdict(study: Study, option: Option, target: str, refusal: Refusal) -> Verdict:
    run, policy, order = option.run, constants("policy"), study.nest.work.order
    speedup, gains = study.host_seconds / run.seconds, _gains(study, option)
    is_region, is_long = isinstance(option.plan, RegionPlan), study.host_seconds >= policy["least_seconds"]
    could_gain = study.host_seconds >= option.least_seconds * policy["least_speedup"]
    refused = refusal(study, option) if is_long and could_gain and study.nest.outlined else None
    if not (gains or is_region or order.is_parallel):
        # Whatever else slows it down, the dependence is what leaves nothing to win that back.
        reason, run = f"loop-carried dependency: {order.why}", replace(run, bound="dependency")
    elif could_gain and not is_long:
        reason = (
            f"too short to be worth a port: under {figures.duration(policy['least_seconds'])} on the host"
        )
    else:
        reason = (
            f"about {figures.factor(speedup)} faster, limited by {run.limiter}"
            if gains
            else _why_no_gain(study, option)
        )
        if option.resident:
            reason += (
                f", with {figures.listing([f'`{name}`' for name in option.resident])} left on the device"
            )
    if not study.nest.sized and study.nest.assumptions:
        reason += f", assuming that {figures.listing(study.nest.assumptions)}"
    blocked = study.blocked.get(target)
    return Verdict(
        target,
        gains and is_long,
        reason,
        run,
        speedup,
        kernels=tuple(each.nest.location.line for each in study.kernels) if is_region else (),
        resident=option.resident,
        transfer_bytes=option.copies.bytes if any(each.bound == "transfer" for each in run.terms) else 0,
        steps=tuple(dict.fromkeys(_steps(option.plan))),
        refusal=refused or study.not_optimized.get(target),
        blocked=blocked.run if isinstance(blocked, Option) else blocked,
    )


def _kernel_plans(plan: Plan | RegionPlan) -> list[Plan]:
    return list(plan.kernels.values()) if isinstance(plan, RegionPlan) else [plan]


def _steps(plan: Plan | RegionPlan) -> Iterator[str]:
    for each in _kernel_plans(plan):
        if each.reordered_at:
            yield "Move the parallel inner loops outwards, as one"
        if each.restructured:
            yield from each.restructured.steps
        elif each.unroll > 1:
            yield f"Unroll the innermost loops {each.unroll} times"


def _why_no_gain(study: Study, option: Option) -> str:
    run, least_speedup = option.run, constants("policy")["least_speedup"]
    host = f"the whole nest takes the host {figures.duration(study.host_seconds)}"
    kernels, *taxes = run.terms
    # A kernel that was not optimized might be as fast as its floor.
    is_optimized = any(each.restructured for each in _kernel_plans(option.plan))
    is_hopeless = not is_optimized and option.least_seconds * least_speedup > study.host_seconds
    floor = option.least_seconds - run.overhead_seconds
    limiter = max(
        (kernels._replace(seconds=floor) if is_hopeless else kernels, *taxes), key=lambda each: each.seconds
    )
    slowest = figures.duration(limiter.seconds)
    if limiter.bound == "transfer":
        return f"the PCIe transfer of {figures.size(option.copies.bytes)} takes {slowest}, and {host}"
    if limiter.bound == "launch":
        parts = study.kernels if isinstance(option.plan, RegionPlan) else [study]
        count = figures.count(sum(launches(each.nests) for each in parts), "launch", "launches")
        return f"too little work: {slowest} for {count}, and {host}"
    if is_hopeless and floor * least_speedup < kernels.seconds:
        return f"even at the board's floor it would take {figures.duration(option.least_seconds)}, and {host}"
    outcome = (
        "slower than the host"
        if run.seconds > study.host_seconds * least_speedup
        else "no faster than the host"
    )
    if run.bound == study.host.bound == "dram":
        return f"{outcome}: both spend their time on the transfer of data from DRAM"
    return f"{outcome}, limited by {run.limiter}"
