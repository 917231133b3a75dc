"""Generated kernels: whatever makes the model's time twice as long has a finding that names it."""

import os
import random

import pytest

from loopsight.timing.bindings import bind
from loopsight.timing.run import run_kernel
from support import analyse_text

OF_DDR = """strided-access random-access unaligned-access uncoalesced-access struct-alignment bandwidth-bound
    data-reuse expensive-operator"""
NAMED_BY = {
    "issue": "data-dependency memory-dependency missing-restrict pointer-in-struct limited-concurrency",
    "ports": "local-memory-arbitration",
    "unit": OF_DDR,
    "ddr": OF_DDR,
    "tokens": "narrow-channel",
    "items": "single-task-candidate limited-concurrency",
    "restart": "short-inner-loop data-dependency memory-dependency missing-restrict",
    "drain": "loop-not-pipelined limited-concurrency",
    "serial": "serial-region missing-restrict memory-dependency",
    "copies": "limited-concurrency",
    "clock": "clock-bottleneck",
    "simd": "work-item-dependent-loop invalid-attribute",
}
HEADERS = [
    *("{v} < n", "{v} < n", "{v} < 2", "{v} < 6", "{v} < 40", "{v} < 512", "{v} < m", "{v} <= {o}"),
    *("{v} < (ix[{o}] & 3)", "{v} < n && a[{v}] > 0", "{v} < 100 && s < 9"),
]
DIRECTIVES = [
    *[""] * 9,
    *("unroll 4", "unroll 16", "ii 4", "ivdep", "max_concurrency 1", "max_interleaving 1"),
    *("disable_loop_pipelining", "speculated_iterations 8", "loop_coalesce"),
]
STATEMENTS = [
    *("c[{v}] = a[{v}];", "c[{o} * n + {v}] = a[{o} * n + {v}];", "c[{v}] = a[{v} * n + {o}];"),
    *("c[{v}] = a[ix[{v}]];", "c[ix[{v}]] += 1;", "c[{v} + 1] = c[{v}] + 1;", "c[{o}] += a[{v}];"),
    *("c[{v} * 17] = 0;", "c[{v}] = a[{v} + 1] + a[{v} + 3] + a[{v} + n];", "c[{v}] = a[{v} * {v} % m];"),
    *("s += a[{v}];", "s *= a[{v}];", "s = sqrt(s + {v});", "d += a[{v}];", "h = h / (ix[{v}] | 1) + 7;"),
    "h = ((((((((((((h + 7) ^ 3) + 11) ^ 5) + 13) ^ 9) + 17) ^ 3) + 19) ^ 5) + 23) ^ 6) + {v};",
    *("t[{v} & 511] = a[{v}];", "s = t[{v} & 511];", "t[ix[{v}] & 511] += 1;", "t[{o} & 511] += a[{v}];"),
    "t[h & 511] = 1; t[(h >> 9) & 511] = 2; t[{v} & 511] = 3; t[(h >> 3) & 511] = t[{v} * 7 & 511];",
    "write_channel_intel(out, s); write_channel_intel(out, {v}); write_channel_intel(out, 1);",
    *("write_channel_intel(out, {v});", "atomic_add(ix + ({v} & 7), 1);"),
]


def nest(rng, outer, names, *, ndrange):
    v, *rest = names
    fill = {"v": v, "o": outer}
    parts = [rng.choice(STATEMENTS).format(**fill) for _ in range(rng.randint(not rest, 1 + (not rest)))]
    for _ in range(rng.choice([0, 1, 1, 2]) if rest else 0):
        parts.insert(rng.randint(0, len(parts)), nest(rng, v, rest, ndrange=ndrange))
    if len(parts) > 1 and not ndrange and rng.random() < 0.3:
        parts = ["float t[512];", *parts, f"c[{v}] = t[h & 511];"]
    if ndrange and rng.random() < 0.2:
        parts.append("barrier(CLK_LOCAL_MEM_FENCE);")
    directive = rng.choice(DIRECTIVES[:11] if ndrange else DIRECTIVES)
    body = "\n".join(parts or [rng.choice(STATEMENTS).format(**fill)])
    header = f"for (int {v} = 0; {rng.choice(HEADERS).format(**fill)}; {v}++)"
    return f"{directive and f'#pragma {directive}'}\n{header} {{\n{body}\n}}"


def generated(seed):
    rng = random.Random(seed)
    ndrange, restrict = rng.random() < 0.3, "restrict" if rng.random() < 0.85 else ""
    size = rng.choice([4, 16, 256])
    attributes = rng.choice(["", f"reqd_work_group_size({size}, 1, 1)"]) if ndrange else ""
    attributes += rng.choice(["", ", num_simd_work_items(4)"]) if attributes else ""
    source = f"""#pragma OPENCL EXTENSION cl_intel_channels : enable
channel float out __attribute__((io("out")));
{attributes and f"__attribute__(({attributes}))"}
kernel void k(global const float *{restrict} a, global float *{restrict} c,
              global int *{restrict} ix, int n, int m) {{
{"local " * ndrange}float t[512];
float s = 1; double d = 0; uint h = n;
int g = {"get_global_id(0)" if ndrange else "m"};
{nest(rng, "g", "ijk"[: rng.randint(1, 3)], ndrange=ndrange)}
c[g] = s + (float)d + t[h & 511];
}}"""
    settings = {
        "compiler": rng.choice(["17.1", "19.4", "22.4"]),
        "global_size": (rng.choice([256, 1 << 16]),),
    }
    return source, settings | {"params": (("n", 1 << 14), ("m", rng.choice([3, 1000])))}


def charges(analysis):
    """The causes that each take half of the time or more."""
    (kernel,), target, mhz = analysis.estimate.kernels, analysis.estimate.target, analysis.timing.clock.mhz
    run = run_kernel(kernel, target, bind(kernel.graph, analysis.settings, analysis.design.sources), mhz)
    for cost in run.cost.critical_path():
        for reason in dict(cost.own):
            cycles = sum(cycles for own, cycles in cost.own if own == reason)
            useful = run.counts.of[cost.region].iterations * (reason in ("issue", "items"))
            if cycles - useful >= run.cycles / 2:
                yield reason
    if mhz <= target.target_mhz / 2:
        yield "clock"
    if kernel.simd == 1 and any(each.name == "num_simd_work_items" for each in kernel.kernel.directives):
        yield "simd"


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", "60"))))
def test_a_large_charge_has_a_finding(seed):
    source, settings = generated(seed)
    analysis = analyse_text(source, **settings)
    assert analysis.complete
    said = {finding.code for finding in analysis.findings if finding.severity != "hint"}
    for reason in charges(analysis):
        assert not said.isdisjoint(NAMED_BY[reason].split()), f"{reason}: {said}, {settings}\n{source}"
