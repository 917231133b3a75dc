"""The channel analysis against a plain simulation, cycle by cycle, of generated designs."""

import random
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise

import pytest

from loopsight.model.channels import built_depth
from loopsight.targets.device import load_device
from support import analyse_text


@dataclass(frozen=True)
class Call:
    """Made in `length` iterations of each `period`, from `start` on."""

    op: str
    channel: str
    period: int
    start: int
    length: int

    def is_made(self, i):
        return self.start <= i % self.period < self.start + self.length

    def source(self):
        test = f"i % {self.period} >= {self.start} && i % {self.period} < {self.start + self.length}"
        use = f"v += read_channel_intel({self.channel})"
        call = use if self.op == "read" else f"write_channel_intel({self.channel}, i)"
        return f"if ({test}) {call}; mem_fence(CLK_CHANNEL_MEM_FENCE);"


def source(kernels, depths):
    """A kernel is a list of loops, and a loop is its trip count and its calls."""
    lines = ["#pragma OPENCL EXTENSION cl_intel_channels : enable"]
    lines += [f"channel int {name} __attribute__((depth({depth})));" for name, depth in depths.items()]
    for number, loops in enumerate(kernels):
        lines.append(f"kernel void k{number}(global int *restrict out) {{ int v = 0;")
        for trips, calls in loops:
            body = " ".join(call.source() for call in calls)
            lines += ["#pragma unroll 1", f"for (int i = 0; i < {trips}; i++) {{ {body} }}"]
        lines.append("*out = v; }")
    return "\n".join(lines)


def simulate(kernels, depths):
    """The cycles until all have finished, or None for a hang. An iteration takes one cycle."""
    programs = [
        [[call for call in calls if call.is_made(i)] for trips, calls in loops for i in range(trips)][::-1]
        for loops in kernels
    ]
    held, cycle = Counter(), 0
    while any(programs):
        iterations = [program[-1] for program in programs if program]
        left = sum(map(len, iterations))
        while _make_a_call(iterations, held, depths):
            pass
        finished = [program.pop() for program in programs if program and not program[-1]]
        if not finished and left == sum(map(len, iterations)):
            return None
        cycle += 1
    return cycle


def _make_a_call(iterations, held, depths):
    waiting = {(calls[0].op, calls[0].channel): calls for calls in iterations if calls}
    for (op, channel), calls in waiting.items():
        if op == "read" and not held[channel] and ("write", channel) in waiting:
            waiting["write", channel].pop(0)
        elif held[channel] if op == "read" else held[channel] < depths[channel]:
            held[channel] += 1 if op == "write" else -1
        else:
            continue
        calls.pop(0)
        return True
    return False


def bursts(rng, op, channel, share, tokens):
    """One call in `share` iterations on average, bunched at random."""
    length = rng.choice([size for size in (1, 1, 4, 8, 24, 48, 96) if tokens % size == 0])
    return Call(op, channel, length * share, rng.randint(0, length * (share - 1)), length)


def chain(rng):
    tokens = 96 * 12
    names = [f"c{at}" for at in range(rng.randint(1, 3))]
    kernels = []
    for before, after in pairwise([None, *names, None]):
        share = rng.choice([2, 3, 3, 3, 3])
        ends = [(op, name) for op, name in (("read", before), ("write", after)) if name]
        kernels.append([(tokens * share, [bursts(rng, op, name, share, tokens) for op, name in ends])])
    return kernels, {name: rng.choice([0, 1, 4, 8, 40]) for name in names}


def tangle(rng):
    """Any two of three kernels may share channels, either way round, in one loop or in two."""
    count = rng.randint(2, 3)
    kernels = [[(192, []) for _ in range(rng.randint(1, 2))] for _ in range(count)]
    depths = {}
    for at in range(rng.randint(2, 3)):
        depths[f"c{at}"] = rng.choice([0, 2, 16, 100])
        writer, reader = sorted(rng.sample(range(count), 2), reverse=rng.random() < 0.2)
        for op, kernel in (("write", writer), ("read", reader)):
            calls = rng.choice(kernels[kernel])[1]
            calls.insert(rng.randint(0, len(calls)), bursts(rng, op, f"c{at}", 2, 96))
    return kernels, depths


def built(depths):
    return {name: built_depth(depth, load_device("10ax115", (19, 1))) for name, depth in depths.items()}


@pytest.mark.parametrize("seed", range(15))
def test_time_and_needed_depths_of_a_chain(seed):
    kernels, depths = chain(random.Random(seed))
    timing = analyse_text(source(kernels, depths)).timing
    unlimited = simulate(kernels, dict.fromkeys(depths, 10**6))
    as_built = simulate(kernels, built(depths))
    fill = 150
    assert timing.kernels[0].cycles == pytest.approx(as_built, rel=0.08, abs=fill)

    shallow = {own.channel.name: own.needed_depth for own in timing.channels if own.verdict == "too-shallow"}
    assert simulate(kernels, built(depths) | shallow) <= 1.15 * unlimited
    if as_built < 1.02 * unlimited:
        assert not shallow


@pytest.mark.parametrize("seed", range(15))
def test_needed_depth_of_one_channel_is_the_least(seed):
    rng = random.Random(seed)
    kernels = [[(3 * 1152, [bursts(rng, op, "c", 3, 1152)])] for op in ("write", "read")]
    (channel,) = analyse_text(source(kernels, {"c": 0})).timing.channels
    needed = channel.needed_depth
    # Both have the same work, so a kernel that starts late is all that may be lost.
    lead = max(call.period for ((_, (call,)),) in kernels)
    best = simulate(kernels, {"c": 10**6})
    assert simulate(kernels, {"c": needed}) <= best + lead
    assert needed == 0 or simulate(kernels, {"c": needed - 1}) > simulate(kernels, {"c": needed})


def test_hangs_are_found_and_never_invented():
    outcomes = Counter()
    for seed in range(80):
        kernels, depths = tangle(random.Random(seed))
        channels = analyse_text(source(kernels, depths)).timing.channels
        claimed = [own for own in channels if own.verdict == "deadlock"]
        hangs = simulate(kernels, built(depths)) is None
        assert hangs or not claimed, seed
        outcomes[hangs, bool(claimed)] += 1
        if claimed and claimed[0].needed_depth:
            name, needed = claimed[0].channel.name, claimed[0].needed_depth
            assert simulate(kernels, built(depths) | {name: needed}), seed
            assert not simulate(kernels, built(depths) | {name: needed - 1}), seed
    # The rest hang only if no iteration runs ahead of another, which a pipeline does not promise.
    assert outcomes[True, True] >= outcomes[True, False]
    assert min(outcomes[True, True], outcomes[False, False]) >= 15
