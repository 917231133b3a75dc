"""Times a whole design."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from loopsight.host.run.commands import HostRun, run_of
from loopsight.ir.declarations import Channel
from loopsight.ir.design import Design
from loopsight.model.estimates import DesignEstimate, KernelEstimate
from loopsight.settings.schema import Settings
from loopsight.source.positions import Span
from loopsight.timing.bindings import Bindings, bind
from loopsight.timing.channels.copies import Copy, copies_of
from loopsight.timing.channels.group import Group, unused
from loopsight.timing.channels.network import connected
from loopsight.timing.clock import expected_clock
from loopsight.timing.kernel import Account, account
from loopsight.timing.program.order import launch_order
from loopsight.timing.program.program import ProgramTiming
from loopsight.timing.results import DesignTiming, KernelTiming
from loopsight.timing.run import Run, run_kernel

__all__ = ["DesignTiming", "TimingCache", "estimate_timing"]


@dataclass(eq=False, slots=True)
class TimingCache:
    """What the last analysis of a design worked out."""

    settings: Settings | None = None
    bindings: dict[KernelEstimate, Bindings] = field(default_factory=dict)
    """Those that follow from the kernel and the settings alone."""
    runs: dict[tuple[object, ...], Run] = field(default_factory=dict)
    variants: dict[tuple[object, ...], Run] = field(default_factory=dict)
    """With the values of other launches."""
    copies: dict[Run, list[Copy]] = field(default_factory=dict)
    groups: dict[tuple[object, ...], Group] = field(default_factory=dict)
    accounts: dict[Run, Account] = field(default_factory=dict)


def estimate_timing(
    design: Design, estimate: DesignEstimate, settings: Settings, cache: TimingCache | None = None
) -> DesignTiming:
    cache = cache or TimingCache()
    target, sources, host = estimate.target, design.sources, run_of(design)
    clock = expected_clock(estimate.kernels, target, settings.clock)
    keys = [
        (kernel, target, given, clock.mhz) for kernel, given in _bindings(design, estimate, settings, cache)
    ]
    runs = [cache.runs.get(key) or run_kernel(*key) for key in keys]
    cache.runs = dict(zip(keys, runs, strict=True))
    cache.copies = {run: cache.copies[run] if run in cache.copies else copies_of(run) for run in runs}
    called = (
        call.channel for copies in cache.copies.values() for copy in copies[:1] for call in copy.sites.calls
    )
    channels = {channel.name: channel for channel in (*called, *design.channels)}
    groups = _groups(channels, host, cache)

    def line(span: Span) -> int:
        return sources.locate(span).line

    peers = {run: group.connected_to(run, line) for group in groups for run in group.runs}
    cache.accounts = {run: account(run, clock, line, peers.get(run), cache.accounts.get(run)) for run in runs}
    kernels = {run: own.timing for run, own in cache.accounts.items()}
    judged = {timing.channel.name: timing for group in groups for timing in group.channels(channels, line)}
    together = [group.runs for group in groups] + [[run] for run in runs if run not in peers]
    spans = ([kernels[run].seconds for run in own] for own in together)
    earlier, cache.variants = cache.variants, {}

    def retime(kernel: KernelTiming, bindings: Bindings) -> float | None:
        key = kernel.estimate, target, bindings, clock.mhz
        run = cache.variants[key] = (
            cache.runs.get(key) or cache.variants.get(key) or earlier.get(key) or run_kernel(*key)
        )
        return run.cycles if run.counts.is_bound else None

    return DesignTiming(
        clock=clock,
        kernels=tuple(kernels.values()),
        channels=tuple(
            judged.get(name) or unused(channel, target.device) for name, channel in channels.items()
        ),
        seconds=_total(None if None in own else max(filter(None, own)) for own in spans),
        transfer_seconds=_total(transfer.seconds for run in runs for transfer in run.transfers),
        peak_bytes_per_second=target.board.peak_bytes_per_second,
        program=ProgramTiming(host, tuple(kernels.values()), target.board, retime) if host else None,
    )


def _bindings(
    design: Design, estimate: DesignEstimate, settings: Settings, cache: TimingCache
) -> list[tuple[KernelEstimate, Bindings]]:
    """Comments may bind anything, and the host's defaults are named with their lines."""
    is_plain = not any("loopsight:" in text for text in design.sources.texts.values())
    known = cache.bindings if is_plain and cache.settings == settings else {}
    found = [
        (each, known.get(each) or bind(each.graph, settings, design.sources)) for each in estimate.kernels
    ]
    cache.settings, cache.bindings = (
        settings,
        {each: own for each, own in found if is_plain and not own.defaults},
    )
    return found


def _groups(channels: dict[str, Channel], host: HostRun | None, cache: TimingCache) -> list[Group]:
    declared = tuple(
        (own.name, own.depth, own.element.size, own.dimensions, own.external) for own in channels.values()
    )
    members = {
        (*copies, declared, order): (copies, channels, order)
        for copies in connected(list(cache.copies.values()))
        for order in [launch_order(host, list({copy.run.estimate.kernel for copy in copies}))]
    }
    cache.groups = {key: cache.groups.get(key) or Group(*parts) for key, parts in members.items()}
    return list(cache.groups.values())


def _total(parts: Iterable[float | None]) -> float | None:
    known = list(parts)
    return None if None in known else sum(filter(None, known))
