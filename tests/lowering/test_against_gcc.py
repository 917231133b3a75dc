"""Layouts, bit-fields and switches give what gcc's build of the same code gives."""

import random
import subprocess

import pytest

from lowering.reading import opencl_result, sycl_result

BITS = {
    "char": 8,
    "unsigned char": 8,
    "short": 16,
    "unsigned short": 16,
    "int": 32,
    "unsigned": 32,
    "long": 64,
}
SWITCHES = [
    "switch (x) { case 1 ... 3: r = 1; break; case 4: r += 2; default: r += 4; }",
    "switch (x) { case -5 ... 1 + 1: r = 1; case 4 ... 1000: r += 2; break; default: r = 7; }",
    "switch (x) { default: r = 1; case 2: r += 2; break; case 3: r = 9; }",
    "switch (x) { int t; r = 50; case 1: t = 3; r += t; }",
    "switch (x) { case 0: { r = 1; case 1: r += 2; } case 2: r += 4; }",
    "switch (x) case 1: r = 5; r += 10;",
    "switch (x) case 1: case 2: { r = 5; break; } r += 10;",
    "switch (x) r = 5;",
    "switch (x) { case 0: if (r) { case 1: r += 2; } else { r += 4; case 2: r += 8; } r += 16; }",
    "int n = 3; switch (x) { case 0: do { r += 1; case 2: r += 10; case 1: r += 100; } while (--n > 0); }",
    "int i = 1; switch (x) { case 0: for (i = 0; i < 3; i++) { r += 1; case 1: r += 9; if (x) break; } }",
    "switch (x) { case 1: switch (r) { case 0 ... 99: r = 3; break; } r++; case 2: r += 10; }",
    "for (int i = 0; i < 4; i++) switch (x + i) { case 2: continue; case 3 ... 40: r++; default: r += 10; }",
    "switch ((unsigned)x - 1) { case -1: r = 1; break; case 0: r = 2; }",
]


def record(rng, name):
    """A struct, and code that stores to each of its fields and adds up what they then hold."""
    fields, names = [], []
    for at in range(rng.randint(1, 7)):
        of, roll = rng.choice(list(BITS)), rng.random()
        if roll < 0.1 and names:
            fields.append(f"{of} : {rng.choice([0, 3])};")
            continue
        names.append(f"f{at}")
        if roll < 0.7:
            fields.append(f"{of} f{at} : {rng.randint(1, BITS[of])};")
        else:
            said = rng.choice(["", "", " __attribute__((packed))", " __attribute__((aligned(8)))"])
            fields.append(f"{rng.choice([of, of, 'wide'])} f{at}{said};")
    said = rng.choice(["", "", "__attribute__((packed))", "__attribute__((aligned))"])
    late = rng.choice(["", "", "__attribute__((packed))"])
    text = f"typedef struct {{ {' '.join(fields)} }} {said} {name} {late};\n"
    if rng.random() < 0.25:
        limit = rng.choice([1, 2, 4])
        text = f"#pragma pack(push, {limit})\ntypedef int before{name};\n{text}#pragma pack(pop)\n"
    body = f"{name} s = {{{', '.join(str(rng.randint(0, 99)) for _ in names)}}}; unsigned long r = sizeof s;"
    for field in names:
        body += f" r = r * 3 + {rng.choice(['s.%s++', '(s.%s += 77)', '(s.%s = -3)', 's.%s / 2']) % field};"
    return text, body + "".join(f" r = r * 5 + s.{field};" for field in names) + " return r >> 1;"


def built_by_gcc(programs, folder):
    functions = "".join(f"{head}\nlong f{at}() {{ {body} }}\n" for at, (head, body) in enumerate(programs))
    calls = "".join(f'printf("%ld\\n", f{at}());' for at in range(len(programs)))
    (folder / "p.c").write_text(f"#include <stdio.h>\n{functions}\nint main() {{ {calls} }}")
    subprocess.run(["gcc", "-w", "-fwrapv", "-o", "p", "p.c"], cwd=folder, check=True, capture_output=True)
    return [int(line) for line in subprocess.check_output([folder / "p"]).split()]


def test_structs_with_bit_fields_packing_and_alignment(tmp_path):
    rng, wide = random.Random(1), "typedef int wide __attribute__((aligned(16)));\n"
    programs = [(wide + head, body) for head, body in (record(rng, f"s{at}") for at in range(60))]
    for program, expected in zip(programs, built_by_gcc(programs, tmp_path), strict=True):
        assert sycl_result(*program) == expected, program


@pytest.mark.parametrize("result", [opencl_result, sycl_result])
def test_every_form_of_switch(result, tmp_path):
    body = "return f%d_(0) + 1000L * f%d_(1) + 1000000L * f%d_(2) + 1000000000L * f%d_(4);"
    programs = [
        (f"int f{at}_(int x) {{ int r = 0; {switch} return r; }}", body % ((at,) * 4))
        for at, switch in enumerate(SWITCHES)
    ]
    for program, expected in zip(programs, built_by_gcc(programs, tmp_path), strict=True):
        assert result(*program) == expected, program
