"""Seeded kernels for holding the model against things that are not the model."""

import random
from dataclasses import dataclass, field

import numpy as np

# Cycles that no Arria 10 circuit beats at the target clock: the least in the vendor's reports.
OPERATIONS = {"{} / {}": 14, "sqrt({} + {})": 15, "{} * {}": 3, "{} + {}": 1}
DIRECTIVES = (
    *[""] * 5,
    *("loop_coalesce", "loop_coalesce", "loop_coalesce 2", "unroll 2", "unroll 3", "max_interleaving 0"),
    *("speculated_iterations 0", "max_concurrency 4"),
)
ROW = 64


@dataclass
class Nest:
    """A single task of random loops and assignments, and a twin in Python that runs it on time stamps.

    In the twin a value is the cycle at which it could be ready, given unlimited hardware and free memory.
    """

    rng: random.Random
    lines: list[str] = field(default_factory=list)
    twin: list[str] = field(default_factory=list)
    names: int = 0
    uses_ddr: int = 0

    @property
    def source(self):
        pointers = "global const float *restrict a, global float *restrict g, global float *restrict out"
        return "\n".join([f"kernel void k({pointers}, int n) {{", *self.lines, "}"])

    def critical_path(self, n):
        state = {"n": n, "out": {}, "g": [0] * ROW**3, "a": [0] * ROW**3}
        exec("\n".join(self.twin), state)
        return max([*state["out"].values(), *state["g"]])

    def emit(self, depth, line, twin=None):
        self.lines.append(line)
        self.twin += ["    " * depth + twin] if twin else []

    def fresh(self, prefix):
        self.names += 1
        return f"{prefix}{self.names}"

    def block(self, counters, scalars, arrays, levels):
        rng, depth = self.rng, len(counters)
        own = [self.fresh("v") for _ in range(rng.choice((0, 1, 1)) if counters else 2)]
        for name in own:
            self.emit(depth, f"float {name} = a[{self.index(counters)}];", f"{name} = 0")
        if levels and rng.random() < 0.35:
            arrays = [*arrays, name := self.fresh("t")]
            self.emit(depth, f"float {name}[{ROW}];", f"{name} = [0] * {ROW}")
        scalars = [*scalars, *own]
        loops = rng.choice((1, 1, 1, 2)) if levels else 0
        for at in range(loops + 1):
            for _ in range(rng.choice((0, 0, 1) if loops else (1, 2))):
                self.assignment(counters, scalars, arrays)
            if at < loops:
                self.loop(counters, scalars, arrays, levels - 1)
        for name in own:
            place = f"out[{self.names} * {ROW**3} + {self.index(counters)}]"
            self.names += 1
            self.emit(depth, f"{place} = {name};", f"{place} = {name}")

    def loop(self, counters, scalars, arrays, levels):
        rng, name = self.rng, self.fresh("i")
        bound = rng.choice(
            ("n", "n", "2", "12", *[f"{outer} + 1" for outer in counters[-1:]]) if counters else "n"
        )
        if directive := rng.choice(DIRECTIVES):
            self.emit(0, f"#pragma {directive}")
        header = f"for (int {name} = 2; {name} < {bound} + 2; {name}++) {{"
        self.emit(len(counters), header, f"for {name} in range(2, {bound} + 2):")
        self.block([*counters, name], scalars, arrays, levels)
        self.emit(0, "}")

    def index(self, counters, back=(0,)):
        places = enumerate(reversed(counters))
        return " + ".join(f"({name} - {self.rng.choice(back)}) * {ROW**at}" for at, name in places) or "0"

    def assignment(self, counters, scalars, arrays):
        def place(back):
            kind = rng.choice(["scalar"] * 4 + ["global"] * self.uses_ddr + ["array"] * 3 * bool(arrays))
            if kind == "global":
                return f"g[{self.index(counters, back)}]"
            if kind == "array":
                return f"{rng.choice(arrays)}[{self.index(rng.sample(counters, bool(counters)), back)}]"
            return rng.choice(scalars)

        rng = self.rng
        target, first = place((0,)), place((0, 0, 1, 2))
        second = rng.choice((target, f"a[{self.index(counters)}]", f"a[{self.index(counters)}]"))
        text, cycles = rng.choice(list(OPERATIONS.items())[: rng.choice((2, 4))])
        line = f"{target} = {text.format(first, second)};"
        self.emit(len(counters), line, f"{target} = max({first}, {second}) + {cycles}")


def dependent_nest(seed):
    """With the value of `n` for it."""
    rng = random.Random(seed)
    nest, levels = Nest(rng, uses_ddr=rng.choice((0, 0, 0, 8))), rng.choice((2, 2, 3))
    nest.block([], [], [], levels)
    return nest, 16 if levels == 3 else 48


STREAM_INDICES = (
    *["i"] * 3,
    *("i + 1", "i * 2", "i * 17", "n - 1 - i", "i / 2", "i % 4096", "i & 65535", "(i * 9973) % n"),
    *("(i % 512) * 512 + i / 512", "i ^ 1", "(i + n / 2) % n"),
)


def streams(seed, n=1 << 20):
    """A wide kernel that only moves data, settings for it, and the distinct bytes that it touches."""
    rng, i = random.Random(seed), np.arange(n)
    type, size = rng.choice((("char", 1), ("int", 4), ("int", 4), ("long", 8), ("int4", 16), ("int16", 64)))
    spaces = [
        rng.choice(("global const",) * 3 + ("constant", "global volatile")) for _ in range(rng.randint(1, 3))
    ]
    indices = [rng.choice(STREAM_INDICES) for _ in spaces] + [rng.choice(("i", "i", "n - 1 - i", "i * 2"))]
    guard = rng.choice(("1", "1", "i < n - 5", "i % 2 == 1", "i % 16 > 0", "i >= n / 2"))
    loads = " + ".join(f"x{at}[{index}]" for at, index in enumerate(indices[:-1]))
    body = f"if ({guard}) y[{indices[-1]}] = {loads};"
    width, attributes = rng.choice((1, 4, 16, 16, 64)), ""
    match rng.choice(("task", "nest", "items")):
        case "task":
            body = f"#pragma unroll {width}\nfor (int i = 0; i < n; i++) {body}"
        case "nest":
            inner = f"#pragma unroll {width}\nfor (int c = 0; c < 256; c++)"
            body = f"for (int r = 0; r < n / 256; r++)\n{inner} {{ int i = r * 256 + c; {body} }}"
        case _:
            lanes = f"num_simd_work_items({min(width, 16)}), num_compute_units({rng.choice((1, 2, 4))})"
            attributes = f"__attribute__((reqd_work_group_size(256, 1, 1), {lanes}))"
            body = f"int i = get_global_id(0); {body}"
    pointers = "".join(f"{space} {type} *restrict x{at}, " for at, space in enumerate(spaces))
    source = f"{attributes} kernel void k({pointers}global {type} *restrict y, int n) {{\n{body}\n}}"

    def values(text):
        return eval(text.replace("/", "//"), {"i": i, "n": n})

    active = np.broadcast_to(values(guard), n).astype(bool)
    touched = size * sum(np.count_nonzero(np.bincount(values(index)[active])) for index in indices)
    settings = {
        "params": (("n", n),),
        "global_size": (n,),
        "board": rng.choice(("a10gx", "pac_a10")),
        "compiler": rng.choice(("16.1", "18.1", "22.4")),
        "flags": rng.choice(((), (), ("-no-interleaving=default",), ("-clock=400",))),
    }
    return source, settings, touched


LOOP_HEADERS = (
    "for (int {i} = 0; {i} < {n}; {i}++)",
    "for (int {i} = 1; {i} <= {n}; {i} += 3)",
    "for (int {i} = {n}; {i} > 0; {i}--)",
    "for (int {i} = {n} - 1; {i} >= 0; {i} -= 2)",
    "for (uint {i} = 0; {i} != {n}; ++{i})",
    "for (int {i} = 1; {i} < {n}; {i} *= 2)",
    "for (int {i} = {n}; {i}; {i} >>= 1)",
    "for (int {i} = 0; {i} * {i} < {n}; {i}++)",
    "for (uchar {i} = 250; {i} != {n}; {i}++)",
    "for (long {i} = 0; {i} < min({n}, 11); {i}++)",
    "for (int {i} = 0, back = {n}; {i} < back; {i}++, back--)",
    "for (int {i} = {outer}; {i} < {n}; {i}++)",
    "for (int {i} = 0; {i} < {outer} % 7; {i}++)",
    "for (int {i} = {n}; {i}-- > 0;)",
)
MARKERS = ("sin", "exp", "log")
"""One function for each level of a counted nest, so that its calls count that level's iterations."""


def counted_nest(seed):
    """A nest in which no access or call can be shared or hoisted, with `n` and its work-items."""
    rng = random.Random(seed)
    items = rng.choice((1, 1, 24))
    lines, counters = ["int id = get_global_id(0);" if items > 1 else "int id = 3;"], ["id"]
    for level in range(depth := rng.choice((1, 2, 2, 3))):
        name = f"i{level}"
        lines += rng.choice(([], [], [], ["#pragma unroll 2"], ["#pragma unroll 4"]))
        bound = rng.choice(("n", "n", "13", "n / 2"))
        lines.append(rng.choice(LOOP_HEADERS).format(i=name, n=bound, outer=counters[-1]) + " {")
        counters.append(name)
        lines += rng.choice(([], [], [], [f"if ({name} % 3 == 1) continue;"], [f"if ({name} == 9) break;"]))
        place = f"({' + '.join(f'{each} * {37**at}' for at, each in enumerate(reversed(counters)))}) & 4095"
        lines.append(f"y{level}[{place}] = {MARKERS[level]}(x{level}[{place}]);")
    pointers = "".join(
        f"global const float *restrict x{at}, global float *restrict y{at}, " for at in range(3)
    )
    return (
        "\n".join([f"kernel void k({pointers}int n) {{", *lines, "}" * (depth + 1)]),
        rng.randint(14, 30),
        items,
    )
