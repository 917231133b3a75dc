"""Generated kernels: a fault is reported if and only if Oclgrind meets it. SEEDS sets how many."""

import os
import random
import re

import pytest

from oclgrind_runs import run
from support import analyse_text

SEEDS = range(int(os.environ.get("SEEDS", "60")))
GROUPS = [(1, 1), (8, 1), (16, 1), (4, 4), (8, 2)]
ARGUMENTS = ["<size=4096 int fill=1>", "<size=4 int> 3"]
LOOPS = [
    "for (int {v} = 0; {v} < {n}; {v}++)",
    "for (int {v} = 0; {v} <= {n}; {v}++)",
    "for (uint {v} = 1; {v} != {n} + 1; ++{v})",
    "for (char {v} = {n}; {v} > 0; {v}--)",
    "for (int {v} = {n} - 1; {v} >= 0; {v} -= 2)",
    "for (int {v} = 1; {n} > {v}; {v} *= 2)",
    "for (int {v} = {n}; {v} > 0; {v} >>= 1)",
    "for (int {v} = {o}; {v} < {n}; {v} += 4)",
    "for (int {v} = {o}; {v} < {o} + 2; {v}++)",
    "for (int {v} = 0; {v} < {o}; {v}++)",
    '_Pragma("unroll") for (int {v} = 0; {v} < {n}; {v}++)',
    '_Pragma("unroll 2") for (int {v} = 0; {v} <= {n}; {v}++)',
]
TESTS = [
    *("{o} < {n}", "{o} > 0", "{o} + 1 < {n}", "{o} % 2 == 0", "{o} != {n}", "{o} < {p}"),
    *("{o} / {n} == 0", "{o} >= 1 && {p} < {n}", "!({o} == 0 || {p} > {n})"),
]
INDICES = [
    *("{o}", "{o}", "{o} + 1", "{o} - 1", "{n} - {o}", "{n} - 1 - {o}", "2 * {o}", "{o} + {p}", "{n}"),
    *("({o} + 1) % {n}", "{o} & 7", "{o} / 2", "{o} ^ 1", "min((int){o}, {n})", "{o} ? {o} - 1 : {n}"),
]
ACCESSES = [
    *("t[{0}] = 1;", "a[0] += t[{0}];", "t[{0}]++;", "m[{0}][{1}] = 1;", "a[0] += m[{1}][{0}];"),
    *("put(t, {0});", "put(t + 2, {0});", "*(&m[1][0] + ({0})) = 1;", "s.v[{0}] = 1;"),
]


def generated(seed, innermost):
    rng = random.Random(seed)
    group = rng.choice(GROUPS)
    names = ["x", "y", "x"] if group != (1, 1) else ["0"]

    def fill(template, **more):
        return template.format(
            n=rng.choice([4, 7, 8, 16]), o=rng.choice(names[-3:]), p=rng.choice(names), **more
        )

    lines = []
    for name in "ijk"[: rng.randint(1, 3)]:
        if rng.random() < 0.6:
            lines.append(fill(rng.choice(LOOPS), v=name) + " {")
            names += [name, name]
        else:
            leave = "continue" if any("for" in line for line in lines) else "return"
            lines.append(rng.choice(["if (%s) {", f"{{ if (!(%s)) {leave};"]) % fill(rng.choice(TESTS)))
    place = innermost(rng, lambda: fill(rng.choice(INDICES)))
    source = f"""typedef struct {{ int v[8]; int rest[64]; }} S;
void put(int *p, int at) {{ p[at] = 1; }}
__attribute__((reqd_work_group_size({group[0]}, {group[1]}, 1)))
kernel void k(global int *restrict a, int n) {{
    int t[{rng.choice([8, 16, 17, 32])}] = {{0}}, m[8][16] = {{{{0}}}};
    S s;
    int x = get_local_id(0), y = get_local_id(1);
    {" ".join(lines)}
        {place}
    {"}" * len(lines)}
    a[x] = t[n] + m[n][n];
}}"""
    return source, group


def verdicts(folder, source, group, code, complaint):
    whole = (2 * group[0], group[1])
    analysis = analyse_text(source, global_size=whole)
    assert analysis.complete
    output = run(folder, source, whole, group, ARGUMENTS, "--build-options", "-cl-opt-disable")
    assert "error" not in output.partition("\n")[0]
    return any(each.code == code for each in analysis.findings), bool(re.search(complaint, output))


@pytest.mark.parametrize("seed", SEEDS)
def test_out_of_bounds(seed, tmp_path):
    source, group = generated(seed, lambda rng, index: rng.choice(ACCESSES).format(index(), index()))
    ours, theirs = verdicts(tmp_path, source, group, "out-of-bounds", "Invalid (read|write)|exceeds static")
    assert ours == theirs, source


@pytest.mark.parametrize("seed", SEEDS)
def test_divergent_barrier(seed, tmp_path):
    source, group = generated(seed, lambda *_: "barrier(CLK_LOCAL_MEM_FENCE);")
    ours, theirs = verdicts(tmp_path, source, group, "divergent-barrier", "divergence detected")
    assert ours == theirs, source
