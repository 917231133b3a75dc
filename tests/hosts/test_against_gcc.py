"""Generated host programs are run with a runtime that only counts. A total is that count, or unknown."""

import random
import subprocess

from hosts.reading import host_text, totals, with_host

COUNTING_RUNTIME = """
#include <stdio.h>
#include <stdlib.h>
typedef int cl_int, cl_context, cl_program, cl_command_queue, cl_kernel, cl_mem;
enum { CL_TRUE = 1, CL_MEM_READ_WRITE = 1 };
static long counts[4];
#define clCreateContext(...) 0
#define clCreateProgramWithBinary(...) 0
#define clCreateCommandQueue(...) 0
#define clCreateBuffer(...) 0
#define clCreateKernel(program, name, status) (name[0] == 's')
#define clSetKernelArg(...) 0
#define clEnqueueTask(q, kernel, ...) counts[kernel]++
#define clEnqueueNDRangeKernel(q, kernel, ...) counts[kernel]++
#define clEnqueueWriteBuffer(q, buffer, blocks, offset, bytes, ...) (counts[2] += (bytes))
#define clEnqueueReadBuffer(q, buffer, blocks, offset, bytes, ...) (counts[3] += (bytes))
__attribute__((destructor)) static void report() { for (int i = 0; i < 4; i++) printf("%ld ", counts[i]); }
"""
HELPERS = """
int rounded(int n, int to) { return (n + to - 1) / to * to; }
void bump(int *n) { *n += 3; }
struct Sizes { int rows, table[3]; };
"""
TRIPS = [0, 1, 2, 3, 7, 16, 33, 40, 101, 1000]


def condition(rng, counters):
    i, k = rng.choice(counters or ["u"]), rng.choice([0, 1, 2, 5, 17, 39, 99])
    m = rng.choice([2, 3, 4, 7, 10, 100])
    return rng.choice(
        [
            *[f"{i} {rng.choice(['<', '>', '==', '!=', '>=', '<='])} {k}"] * 3,
            f"{i} % {m} == {rng.choice([0, 1, m - 1])}",
            f"({i} + 1) % {m}",
            f"!({i} & 1)",
            f"{i} > {k} && {i} % {m} != 0",
            f"{i} / {m} == 2",
            f"u < {k}",
            f"v == {k % 2}",
            "rand() % 2",
            "argc > 1",
        ]
    )


def statement(rng, counters, depth):
    kind, i = rng.random(), f"i{depth}"
    if kind < 0.25 and len(counters) < 2:
        trips, step = rng.choice(TRIPS), rng.choice([1, 1, 2, 3])
        body = block(rng, [*counters, i], depth + 1)
        return rng.choice(
            [
                f"for (int {i} = 0; {i} < {trips}; {i} += {step}) {body}",
                f"for (int {i} = {trips}; {i} > 0; {i}--) {body}",
                f"for (unsigned {i} = 1; {i} <= {trips}; {i} *= 2) {body}",
                f"{{ int {i} = {trips}; while ({i}-- > 0) {body} }}",
                f"{{ int {i} = 0; do {body} while (++{i} < {trips}); }}",
            ]
        )
    if kind < 0.5 and depth < 4:
        otherwise = f" else {block(rng, counters, depth + 1)}" * (rng.random() < 0.4)
        return f"if ({condition(rng, counters)}) {block(rng, counters, depth + 1)}{otherwise}"
    if kind < 0.56 and counters:
        return f"if ({condition(rng, counters)}) {rng.choice(['break', 'continue'])};"
    size = rng.choice(
        ["64", "u", "rounded(u, 8)", "s.table[v]", "s.rows", *(f"4 * {each}" for each in counters)]
    )
    return rng.choice(
        [
            *["FIRST(u);", "SECOND(64);", f"IN(a, x, {size});", f"OUT(b, y, {size});"] * 2,
            "u++;",
            "bump(&u);",
            "v = 1 - v;",
            "s.table[v] = s.rows++;",
            "switch (v) { case 0: FIRST(1); case 1: u += 2; break; default: SECOND(1); }",
        ]
    )


def block(rng, counters, depth):
    return (
        "{ "
        + " ".join(statement(rng, counters, depth) for _ in range(rng.randint(1, 3 + 2 * (not depth))))
        + " }"
    )


def compared(seed, folder):
    """How many totals are known."""
    start = "int u = 4, v = 0; struct Sizes s = {5, {8, 16}}; FIRST(1);"
    text = host_text(start + block(random.Random(seed), [], 0), HELPERS)
    (folder / "main.c").write_text(COUNTING_RUNTIME + text)
    subprocess.run(["gcc", "-w", "main.c", "-o", "main"], cwd=folder, check=True)
    counts = subprocess.run([folder / "main"], capture_output=True, check=True).stdout.split()
    real = dict(zip(["first", "second", "to-device", "to-host"], map(int, counts), strict=True))
    predicted = dict.fromkeys(real, 0) | totals(with_host(text, name="main.c"))
    known = {key: total for key, total in predicted.items() if total is not None}
    assert known == {key: real[key] for key in known}, text
    return len(known)


def test_no_total_is_wrong_and_most_are_known(tmp_path):
    assert sum(compared(seed, tmp_path) for seed in range(40)) > 0.75 * 4 * 40
