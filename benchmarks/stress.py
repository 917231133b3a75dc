"""Hostile and huge input, through `loopsight report`: each must end cleanly within 2 s and 1 GB.

    python benchmarks/stress.py [NAME...]

Time is the CPU time of the whole process, start-up included. The cap is on its address space.
"""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

MOST_SECONDS = 2
GIVE_UP_SECONDS = 10
MOST_BYTES = 1 << 30
HUGE = "(1L << 40)"
DEEP = 20_000


def kernel(body: str, before: str = "", attributes: str = "") -> dict[str, str]:
    head = "kernel void k(global int *restrict a, int n)"
    return {"k.cl": f"{before}\n{attributes} {head} {{\n{body}\n}}\n"}


def sycl(body: str, before: str = "") -> dict[str, str]:
    launch = f"q.single_task<class K>([=] {{ {body} }});"
    return {"k.cpp": f"#include <sycl/sycl.hpp>\n{before}\nvoid run(sycl::queue &q, int *a) {{ {launch} }}\n"}


def lines(template: str, count: int) -> str:
    """`@` is each line's number from 1, and `~` the number before it."""
    return "".join(template.replace("@", str(n + 1)).replace("~", str(n)) + "\n" for n in range(count))


def unrolled(factor: str, trips: str, body: str) -> str:
    return f"#pragma unroll {factor}\nfor (long i = 0; i < {trips}; i++) {body}\n"


CASES = {
    "file of 5 MB": kernel("a[0] = 1;\n" * 500_000),
    "file of 1.9 MB": kernel("a[0] += n;\n" * 170_000),
    "1.9 MB of comments": kernel("/**/" * 475_000),
    "1.9 MB of noise": kernel("} ( ; [ ) { < ," * 125_000),
    "200 kB of noise": kernel("} ( ; [ ) { < ," * 13_000),
    "9 MB of includes": kernel("", '#include "h.h"\n' * 9) | {"h.h": "int x;  // a comment\n" * 50_000},
    "database of 70 MB": kernel("") | {"compile_commands.json": " " * 70_000_000},
    "nested settings": kernel("") | {"loopsight.toml": "flags = " + "[" * DEEP},
    "binary file": {"k.cl": "\x7fELF\0" * 100_000},
    "include cycle": kernel("", '#include "k.cl"\n#include "k.cl"'),
    "include of a pipe": kernel("", '#include "pipe.h"'),
    "doubling includes": kernel("", '#include "h40.h"')
    | {f"h{n + 1}.h": f'#include "h{n}.h"\n' * 2 for n in range(40)}
    | {"h0.h": ""},
    "doubling macros": kernel("M60;", lines("#define M@ M~ M~", 60)),
    "doubling arguments": kernel("D(" * 60 + "1" + ")" * 60, "#define D(x) x x"),
    "doubling pastes": kernel("D(" * 60 + "a" + ")" * 60, "#define C(x) x##x\n#define D(x) C(x)"),
    "nested macro calls": kernel("F(" * DEEP + "1" + ")" * DEEP, "#define F(x) x"),
    "unclosed macro calls": kernel("F(" * DEEP, "#define F(x) x"),
    "45,000 conditions": kernel("", lines("#if @ > 3\n#endif", 45_000)),
    "nested parentheses": kernel(f"a[0] = {'(' * DEEP}n{')' * DEEP};"),
    "nested blocks": kernel("{" * DEEP + "}" * DEEP),
    "nested loops": kernel(lines("for (int i@ = 0; i@ < n; i@++)", 2000) + "a[0]++;"),
    "60 nested loops": kernel(lines("for (int i@ = 0; i@ < n; i@++)", 60) + "a[i1 + i60]++;"),
    "else-if chain": kernel(lines("if (n == @) a[0] = @; else", 5000) + ";"),
    "long sum": kernel(f"a[0] = {' + '.join(['n'] * DEEP)};"),
    "12,000 accesses in a loop": kernel(
        f"for (int i = 0; i < n; i++) {{ {lines('a[i * @] += a[@];', 6000)} }}"
    ),
    "recursion": kernel("a[0] = f(n);", "int f(int x) { return f(x - 1) + f(x - 2); }"),
    "doubling calls": kernel(
        "a[0] = f60(n);",
        "int f0(int x) { return x * x; }\n" + lines("int f@(int x) { return f~(f~(x)); }", 60),
    ),
    "chain of calls": kernel(
        "a[0] = f3000(n);",
        "int f0(int x) { return x; }\n" + lines("int f@(int x) { return f~(x) + 1; }", 3000),
    ),
    "doubling structs": kernel(
        "S60 x, y; x = y; *(global S60 *)a = x;",
        "typedef int S0;\n" + lines("typedef struct { S~ l, r; } S@;", 60),
    ),
    "repeated squares": kernel("int x = n + a[1];\n" + "x = x * x + n;\n" * 200 + "a[x] = 0;"),
    "huge shift": kernel(f"int b[1 << {HUGE}]; a[0] = 1 << {HUGE};"),
    "array of 2^40": kernel(f"int b[{HUGE}] = {{0}}; b[n] = 1; a[0] = b[a[1]];"),
    "registers of 2^40": kernel(f"int __attribute__((register)) b[{HUGE}]; b[n] = 1; a[0] = b[3];"),
    "banks of 2^40": kernel(f"local int __attribute__((numbanks({HUGE}))) b[64]; b[n] = 1; a[0] = b[a[1]];"),
    "unroll by 2^40": kernel(unrolled(str(2**40), "n", "a[i] += i;")),
    "full unroll of 2^40": kernel(f"float s = 0;\n{unrolled('', HUGE, 's += a[i];')}a[0] = s;"),
    "nested unrolls": kernel(unrolled("", "16", "") * 10 + "a[n++]++;"),
    "unrolled arithmetic": kernel(
        "int x = n;\n" + unrolled("", "200", "{" + "x = (x ^ n) + (x >> 1);" * 5000 + "}") + "a[0] = x;"
    ),
    "shift register of 2^40": kernel(
        f"int r[{HUGE}]; while (n--) {{\n{unrolled('', f'{HUGE} - 1', 'r[i] = r[i + 1];')}"
        f"r[{HUGE} - 1] = a[n]; a[n] = r[0]; }}"
    ),
    "2^40 channels": kernel(
        "write_channel_intel(c[n], 1); a[0] = read_channel_intel(c[0]);",
        "#pragma OPENCL EXTENSION cl_intel_channels : enable\n"
        f"channel int c[{HUGE}] __attribute__((depth({HUGE})));",
    ),
    "2^40 compute units": kernel(
        "a[get_global_id(0)] = n;", attributes=f"__attribute__((num_compute_units({HUGE})))"
    ),
    "endless templates": sycl("a[0] = f<0>();", "template <int N> int f() { return f<N + 1>(); }"),
    "endless class templates": sycl(
        "a[0] = F<0>::value;", "template <int N> struct F { static constexpr int value = F<N + 1>::value; };"
    ),
    "doubling templates": sycl(
        "a[0] = F<40, 0>::value;",
        "template <int N, long M> struct F { static constexpr int value = "
        "F<N - 1, 2 * M>::value + F<N - 1, 2 * M + 1>::value; };\n"
        "template <long M> struct F<0, M> { static constexpr int value = 1; };",
    ),
    "endless constexpr": sycl(
        "int b[f()]; a[0] = b[a[1]];", "constexpr int f() { int x = 1; while (x) {} return x; }"
    ),
    "nested template arguments": sycl(
        f"{'B<' * 3000}int{'>' * 3000} b;", "template <class T> struct B { T x; };"
    ),
}


def cap() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (GIVE_UP_SECONDS, GIVE_UP_SECONDS))


def measure(files: dict[str, str]) -> tuple[bool, float, int, str]:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as errors:
        os.mkfifo(Path(folder, "pipe.h"))
        for name, text in files.items():
            Path(folder, name).write_text(text)
        command = ["loopsight", "report", next(iter(files))]
        child = subprocess.Popen(
            command, cwd=folder, stdout=subprocess.DEVNULL, stderr=errors, preexec_fn=cap
        )
        _, status, usage = os.wait4(child.pid, 0)
        child.returncode = os.waitstatus_to_exitcode(status)
        errors.seek(0)
        said = errors.read().strip()
    seconds = usage.ru_utime + usage.ru_stime
    clean = (child.returncode, len(said.splitlines())) in ((0, 0), (2, 1))
    outcome = said.rpartition("\n")[2] or ("analysed" if clean else f"ended with {child.returncode}")
    return clean and seconds <= MOST_SECONDS, seconds, usage.ru_maxrss // 1024, outcome


def main() -> int:
    failures = 0
    for name, files in CASES.items():
        if not sys.argv[1:] or any(word in name for word in sys.argv[1:]):
            passed, seconds, megabytes, outcome = measure(files)
            failures += not passed
            print(
                f"{'ok  ' if passed else 'FAIL'} {name:26} {seconds:5.2f} s {megabytes:4} MB  {outcome[:110]}"
            )
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
