"""The channel ends of each compute unit of a kernel."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from loopsight.analyses.kernel_facts import KernelFacts
from loopsight.dataflow.graph import ChannelCall, Effect, Node, Region
from loopsight.dataflow.operations import conjuncts, integer
from loopsight.ir.declarations import find_directive
from loopsight.model.kernel import graph_options
from loopsight.settings.comments import GLOBAL_SIZE
from loopsight.timing.channels.sites import Sites, loops_around
from loopsight.timing.channels.trace import FifoPort, Trace
from loopsight.timing.channels.tracer import ENDLESS, Tempo, Tracer, Untraceable
from loopsight.timing.cycles import LoopCycles
from loopsight.timing.evaluation.inputs import Inputs
from loopsight.timing.evaluation.samples import IterationSample
from loopsight.timing.run import Run

ANY_ELEMENT = (-1,)
"""For an array that is indexed at run time, in a way that could not be followed."""

_IRREGULAR = "follows no pattern that could be worked out"
_MOST_COPIES = 256
_OVERLAPPING = 1.1
_NOTABLE_SHARE = 0.1
_WORK_ITEM_IDS = ("global_id", "local_id", "group_id")


@dataclass(eq=False, slots=True)
class End:
    """What one copy of a kernel does at one port."""

    calls: list[ChannelCall] = field(default_factory=list)
    tokens: float | None = None
    """At nominal values of what is `unbound`."""
    traced: bool = False
    endless: bool = False
    unbound: frozenset[str] = frozenset()
    shape_lacks: frozenset[str] = frozenset()
    rate_lacks: frozenset[str] = frozenset()
    """The unbound names that its tokens for each cycle rest on."""
    certain: bool = True
    """Whether the compiler is sure to build this end."""
    untraced: str = ""
    """Why it is not traced, as a clause."""


@dataclass(eq=False, frozen=True, slots=True)
class Copy:
    run: Run
    sites: Sites
    compute_id: tuple[int, ...]
    trace: Trace
    ends: dict[FifoPort, End]
    rigid: bool
    """False where sibling loops overlap, so that the trace has the right pace but not the right bursts."""

    @property
    def rests_on_defaults(self) -> bool:
        return bool(self.run.counts.inputs.bindings.defaults)

    @property
    def name(self) -> str:
        return self.run.estimate.kernel.name

    @property
    def is_bound(self) -> bool:
        return self.run.counts.is_bound and not any(end.endless for end in self.ends.values())


def copies_of(run: Run) -> list[Copy]:
    """Empty for a kernel without channels."""
    estimate, inputs = run.estimate, run.counts.inputs
    if not any(isinstance(effect, ChannelCall) for effect in estimate.graph.top.effects()):
        return []
    shape = find_directive(estimate.kernel.directives, "num_compute_units")
    sizes = [max(1, size) if isinstance(size, int) else 1 for size in (shape.arguments if shape else ())]
    if estimate.compute_units > 1:
        facts = KernelFacts(estimate.kernel, replace(graph_options(run.target), compute_id=None))
        inputs = Inputs(facts.evolution, inputs.bindings, inputs.nominal)
    follower = _Follower(run, Sites(inputs))
    ids = itertools.product(*(range(min(size, _MOST_COPIES)) for size in (*sizes, 1, 1, 1)[:3]))
    return [follower.copy(compute_id) for compute_id in itertools.islice(ids, _MOST_COPIES)]


class _Follower:
    def __init__(self, run: Run, sites: Sites) -> None:
        self._run, self._sites = run, sites
        self._restarts = find_directive(run.estimate.kernel.directives, "autorun") is not None
        self._rigid = True
        costs = {cost.region.source: cost for cost in run.cost.walk()}
        own = {cost.region: cost for cost in run.cost.walk()}
        self._tempos: dict[Region, Tempo] = {}
        top = sites.inputs.graph.top
        self._set_tempos(top, {r: own.get(r) or costs.get(r.source) for r in top.regions()}, 1)
        self._untraced = {call: why for call in sites.calls if (why := self._why_untraced(call))}
        self._tracer = self._new_tracer()

    def copy(self, compute_id: tuple[int, ...]) -> Copy:
        trace = self._trace(compute_id)
        top = IterationSample.of_kernel(self._sites.inputs, np.zeros(1, np.int64), compute_id)
        ends: dict[FifoPort, End] = {}
        for call in self._sites.calls:
            for port in self._ports(call, top, trace):
                ends.setdefault(port, End()).calls.append(call)
        for port, end in ends.items():
            self._describe(port, end, trace, shared=port._replace(element=ANY_ELEMENT) in ends)
        return Copy(self._run, self._sites, compute_id, trace, ends, self._rigid)

    def _set_tempos(self, region: Region, costs: dict[Region, LoopCycles | None], squeeze: float) -> None:
        """A loop that only other copies have is taken to run at one iteration a cycle."""
        cost = costs[region]
        count = self._run.counts.of[cost.region] if cost else None
        if not (cost and count and count.iterations):
            ii = self._run.pipeline.paces[cost.region].ii if cost else 1
            self._tempos[region] = Tempo(ii * squeeze * bool(region.parent), 0, 0)
        else:
            inner = sum(own.busy for own in cost.inner)
            busy = cost.busy - cost.restart
            spare = max(0, busy - inner) * squeeze / count.iterations
            self._tempos[region] = Tempo(
                spare, *(own * squeeze / count.starts for own in (cost.restart, cost.busy))
            )
            if inner > busy:
                self._rigid &= inner < _OVERLAPPING * busy
                squeeze *= busy / inner
        for loop in region.loops:
            self._set_tempos(loop, costs, squeeze)

    def _why_untraced(self, call: ChannelCall) -> str:
        origin = self._sites.origin(call)
        if not call.blocking:
            return "does not block, which makes its traffic depend on timing"
        if any(isinstance(node, Effect) or node.op == "part" for node in origin.nodes):
            return "depends on data"
        by_item = any(node.op in _WORK_ITEM_IDS for node in origin.nodes)
        return _IRREGULAR if origin.data or by_item or call.weight != 1 else ""

    def _new_tracer(self) -> Tracer:
        return Tracer(self._sites, {c for c in self._sites.calls if c not in self._untraced}, self._tempos)

    def _trace(self, compute_id: Sequence[int]) -> Trace:
        forever = any(integer(loop.proceed) == 1 for loop in self._sites.inputs.graph.top.regions())
        launches = ENDLESS if self._restarts and not forever else self._sites.inputs.work_items
        while True:
            try:
                return self._tracer.trace(compute_id, launches)
            except Untraceable as failure:
                for call in self._sites.calls:
                    if failure.loop.holds(call.region):
                        self._untraced.setdefault(call, _IRREGULAR)
                self._tracer = self._new_tracer()

    def _ports(self, call: ChannelCall, top: IterationSample, trace: Trace) -> Iterator[FifoPort]:
        if any(self._is_fixed(test) and not top.of(test)[0] for test in _tests(call)):
            return
        name, dimensions = call.channel.name, call.channel.dimensions
        if all(map(self._is_fixed, call.indices)):
            element = tuple(int(top.of(index)[0]) for index in call.indices)
            if all(0 <= at < size for at, size in zip(element, dimensions, strict=False)):
                yield FifoPort(name, element, call.op)
        elif call in self._untraced:
            yield FifoPort(name, ANY_ELEMENT, call.op)
        else:
            yield from (port for port in trace.tokens if (port.channel, port.op) == (name, call.op))

    def _is_fixed(self, node: Node) -> bool:
        """Whether the compiler knows it, in each copy."""
        origin = self._sites.inputs.origin(node)
        leaves = (own for own in origin.nodes if not own.args)
        return (
            not origin.data
            and all(leaf.op in ("constant", "compute_id") for leaf in leaves)
            and (node.region.parent is None)
        )

    def _describe(self, port: FifoPort, end: End, trace: Trace, *, shared: bool) -> None:
        sites, inputs = self._sites, self._sites.inputs
        origins = [sites.origin(call) for call in end.calls]
        lacks_size = frozenset(() if inputs.size_is_bound else [GLOBAL_SIZE])
        end.unbound = lacks_size.union(*(origin.unbound for origin in origins))
        end.shape_lacks = frozenset().union(*map(sites.shape_lacks, end.calls))
        loops = [loop for call in end.calls for loop in loops_around(call)]
        end.rate_lacks = self._rate_lacks(end, loops)
        end.endless = self._restarts or any(integer(loop.proceed) == 1 for loop in loops)
        end.certain = any(map(self._is_certain, end.calls))
        end.untraced = next((self._untraced[call] for call in end.calls if call in self._untraced), "")
        if shared and not end.untraced:
            end.untraced = "shares its array with a call whose index is not known"
        if not end.untraced:
            end.tokens, end.traced = trace.tokens.get(port, 0), True
        elif self._can_sample(end, origins_have_data=any(origin.data for origin in origins)) and not shared:
            counts = self._run.counts
            made = (counts.of[c.region].iterations * counts.chance(c.guard, c.region) for c in end.calls)
            end.tokens = math.fsum(made)

    def _rate_lacks(self, end: End, around: Sequence[Region]) -> frozenset[str]:
        """Those of the loops that take time between its calls, and of the conditions that choose them."""
        run, holding = self._run, {loop.source for loop in around}
        between = (
            run.counts.of[cost.region].trips.unbound
            for cost in run.cost.critical_path()
            if cost.region.source not in holding and cost.busy > _NOTABLE_SHARE * run.cost.busy
        )
        inputs = self._sites.inputs
        tests = (test for call in end.calls for test in conjuncts(call.guard) if test.op == "eq")
        return inputs.origin_of_all(tests).unbound.union(*between)

    def _can_sample(self, end: End, *, origins_have_data: bool) -> bool:
        own_graph = self._sites.inputs is self._run.counts.inputs
        return own_graph and not origins_have_data and not end.endless and all(c.blocking for c in end.calls)

    def _is_certain(self, call: ChannelCall) -> bool:
        open_tests = (test for test in _tests(call) if not self._is_fixed(test))
        by_copy = any(node.op == "compute_id" for node in self._sites.inputs.origin_of_all(open_tests).nodes)
        return not by_copy and all(map(self._is_fixed, call.indices))


def _tests(call: ChannelCall) -> list[Node]:
    return [
        test
        for guard in (call.guard, *(loop.guard for loop in loops_around(call)))
        for test in conjuncts(guard)
    ]
