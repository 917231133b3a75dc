"""How often the host launches the ends of channels, and whether one must end before another may start."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from loopsight.host.run.arguments import all_launches
from loopsight.host.run.commands import Barrier, Command, HostRun, KernelLaunch, Repeat, Step, Wait, counted
from loopsight.ir.design import Kernel
from loopsight.source.positions import Span


class Times(NamedTuple):
    """`known` times an unknown factor. Those with the same `unknowns` have the same factor."""

    known: int
    unknowns: tuple[Span, ...] = ()


class Precedence(NamedTuple):
    """`later` first starts when `earlier` has ended so many `times`."""

    earlier: str
    later: str
    times: int
    reason: str


@dataclass(frozen=True, slots=True)
class LaunchOrder:
    """With no host code, each kernel is taken to be launched once, beside the others."""

    counts: tuple[tuple[str, Times | None], ...] = ()
    """None where the count cannot be compared, or its launches differ."""
    precedences: tuple[Precedence, ...] = ()
    is_whole: bool = False
    """Whether the host was followed from `main`, so that nothing else launches them."""

    def times(self, kernel: str) -> Times | None:
        return dict(self.counts).get(kernel, None if self.counts else Times(1))


def launch_order(run: HostRun | None, kernels: Sequence[Kernel]) -> LaunchOrder:
    """Of the kernels of one network."""
    names = {each.name for each in kernels}
    launches = [each for each in all_launches(run, kernels) if each.kernel in names] if run else []
    if not (run and launches):
        return LaunchOrder()
    terms: dict[str, Counter[tuple[Span, ...]]] = {name: Counter() for name in names}
    _count(run.steps, Times(1), terms)
    variants = Counter(each.kernel for each in launches)
    is_open = any(isinstance(each, KernelLaunch) and not each.kernel for each, _ in run.commands())
    counts = {
        name: next(Times(count, unknowns) for unknowns, count in own.items())
        for name, own in terms.items()
        if len(own) == variants[name] == 1 and not is_open
    }
    precedences = [
        each
        for each in _precedences(run)
        if {each.earlier, each.later} <= names and not (is_open or run.code.has_threads)
    ]
    return LaunchOrder(
        tuple(sorted((each.name, counts.get(each.started_by or each.name)) for each in kernels)),
        tuple(precedences),
        bool(run.code.entry.name),
    )


def _count(steps: Sequence[Step], times: Times, terms: dict[str, Counter[tuple[Span, ...]]]) -> None:
    for step in steps:
        if isinstance(step, Repeat) and isinstance(step.count, int):
            _count(step.steps, times._replace(known=times.known * step.count), terms)
        elif isinstance(step, Repeat):
            _count(step.steps, times._replace(unknowns=(*times.unknowns, step.span)), terms)
        elif isinstance(step, KernelLaunch) and step.kernel in terms:
            terms[step.kernel][(*times.unknowns, *step.conditions)] += times.known


def _precedences(run: HostRun) -> Iterator[Precedence]:
    """By vector clocks: for each command, the launches that are sure to have ended when it has."""
    ended: defaultdict[Hashable, frozenset[KernelLaunch]] = defaultdict(frozenset)
    first: dict[str | None, KernelLaunch] = {}
    awaited: dict[KernelLaunch, Command] = {}
    for command, _ in counted(run.steps):
        queue = command.queue
        in_queue = ended[queue] if queue and (queue.in_order or command.awaits_queue) else frozenset()
        before = in_queue.union(awaited, ended[Barrier, queue], *(ended[each] for each in command.after))
        if isinstance(command, KernelLaunch) and first.setdefault(command.kernel, command) is command:
            later, place = command.kernel or "", run.place(command.span)
            for name, times in Counter(each.kernel or "" for each in before).items():
                if wait := awaited.get(first[name or None]):
                    reason = (
                        f"the host waits for `{name}` ({run.place(wait.span)}) before launching `{later}`"
                    )
                elif first[name or None] in in_queue:
                    reason = f"`{later}` is behind `{name}` in an in-order queue ({place})"
                else:
                    reason = f"`{later}` waits for an event or a buffer of `{name}` ({place})"
                yield Precedence(name, later, times, reason)
        if not command.conditions:
            ended[command] = own = before | {command} if isinstance(command, KernelLaunch) else before
            ended[queue] |= own
            if isinstance(command, Wait):
                awaited = dict.fromkeys(own, command) | awaited
            elif isinstance(command, Barrier):
                ended[Barrier, queue] = own
