"""Generated kernels give the same output as graphs and as C compiled by gcc."""

import random
import subprocess

import pytest

from dataflow.graph_runner import GraphRunner
from support import analyse_text

WORDS = 16
SEEDS = range(60)
SCALARS = ("x", "y", "z")
SIGNATURE = "(__global int *restrict a, __global int *restrict b, int n)"


class Generator:
    def __init__(self, seed):
        self.random, self.counters, self.loops = random.Random(seed), [], 0

    def atom(self):
        return self.random.choice([*SCALARS, *self.counters, "n", str(self.random.randint(0, 9))])

    def place(self):
        name, size = self.random.choice([("a", WORDS), ("b", WORDS), ("small", 4), ("large", 128)])
        index = self.random.choice([self.atom(), f"{self.atom()} + {self.atom()}", "1", "2"])
        return f"{name}[({index}) & {size - 1}]"

    def expression(self, depth=2):
        if depth == 0 or self.random.random() < 0.2:
            return self.random.choice([self.atom, self.atom, self.place])()
        left, right = self.expression(depth - 1), self.expression(depth - 1)
        forms = [f"({left} {op} {right})" for op in ("+", "-", "*", "&", "|", "^", "<", "==", "&&", "||")]
        forms += [f"({left} * 4)", f"(uchar){left}", f"({left} ? {right} : n)", f"pick({left}, {right})"]
        return self.random.choice(forms)

    def loop(self, depth):
        self.loops += 1
        counter = f"i{self.loops}"
        bound = self.random.choice(["n", "3", "4", *self.counters])
        pragma = self.random.choice(["", "", "#pragma unroll", "#pragma unroll 2", "#pragma unroll 3"])
        self.counters.append(counter)
        body = self.block(depth - 1)
        self.counters.pop()
        return f"\n{pragma}\nfor (int {counter} = 0; {counter} < {bound}; {counter}++) {body}"

    def statement(self, depth):
        roll = self.random.random()
        if depth and roll < 0.25:
            return self.loop(depth)
        if depth and roll < 0.4:
            return f"if ({self.expression()}) {self.block(depth - 1)} else {self.block(depth - 1)}"
        if depth and roll < 0.45:
            first, second, third = (self.statement(0) for _ in range(3))
            return f"switch (x & 3) {{ case 0: {first} case 1: {second} break; default: {third} }}"
        if self.counters and roll < 0.58:
            return f"if ({self.expression(1)} == 1) {self.random.choice(['break', 'continue', 'return'])};"
        target = self.random.choice([*SCALARS, self.place(), self.place()])
        return f"{target} {self.random.choice(['=', '+=', '^='])} {self.expression()};"

    def block(self, depth):
        return "{ " + " ".join(self.statement(depth) for _ in range(self.random.randint(1, 3))) + " }"

    def body(self):
        start = "int x = a[0], y = 1, z = n, small[4] = {1, 2, 3, 4}, large[128];"
        start += "for (int i = 0; i < 128; i++) large[i] = i;"
        return f"{{ {start} {self.block(3)} {self.block(3)} b[0] = x; b[1] = y; b[2] = z + small[1]; }}"


HELPER = "int pick(int p, int q) { for (int k = 0; k < (p & 3); k++) if (k == q) return k; return p - q; }\n"
SHIFT = """{
    int line[200];
    #pragma unroll
    for (int k = 0; k < 200; k++) line[k] = 0;
    for (int i = 0; i < 250 + n; i++) {
        #pragma unroll
        for (int k = 0; k < 200 - STEP; k++) line[k] = line[k + STEP];
        line[199] = i;
        b[i & 15] += line[1] + 3 * line[41] + line[197];
    }
}"""
BODIES = [Generator(seed).body() for seed in SEEDS] + [SHIFT.replace("STEP", step) for step in "12"]
SIZES = (0, 1, 5)


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    functions = "".join(f"void k{at}{SIGNATURE} {body}\n" for at, body in enumerate(BODIES))
    calls = "".join(f"show(k{at}, {n});" for at in range(len(BODIES)) for n in SIZES)
    folder = tmp_path_factory.mktemp("meaning")
    (folder / "k.c").write_text(
        f"""#include <stdio.h>
        #define __global
        typedef unsigned char uchar;
        {HELPER}{functions}
        void show(void (*k)(int *, int *, int), int n) {{
            int m[2 * {WORDS}];
            for (int i = 0; i < 2 * {WORDS}; i++) m[i] = i % 7;
            k(m, m + {WORDS}, n);
            for (int i = 0; i < 2 * {WORDS}; i++) printf("%d ", m[i]);
            puts("");
        }}
        int main() {{ {calls} }}"""
    )
    subprocess.run(["gcc", "-w", "-fwrapv", "k.c", "-o", "k"], cwd=folder, check=True)
    lines = iter(subprocess.check_output([folder / "k"], text=True).splitlines())
    return {(at, n): list(map(int, next(lines).split())) for at in range(len(BODIES)) for n in SIZES}


@pytest.mark.parametrize("at", range(len(BODIES)))
def test_a_graph_computes_what_its_source_does(at, expected):
    (kernel,) = analyse_text(f"{HELPER}__kernel void k{SIGNATURE} {BODIES[at]}").estimate.kernels
    for n in SIZES:
        buffers = {
            name: {4 * i: (start + i) % 7 for i in range(WORDS)} for name, start in (("a", 0), ("b", WORDS))
        }
        GraphRunner(kernel.graph, {"n": n}, buffers).run()
        assert [*buffers["a"].values(), *buffers["b"].values()] == expected[at, n]
