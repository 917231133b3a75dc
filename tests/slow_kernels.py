"""Seeded random kernels with the faults that rewrites mend, and near misses that they must leave alone.

Every kernel has the same buffers, keeps its indices within 65,536 for sizes up to 100, and is laid out in a
random style.
"""

import random

from fixing import SYCL_HEADERS

_BUFFERS = {"const int": ("keys", "weights"), "int": ("cells", "out"), "const REAL": ("xs",), "REAL": ("ys",)}


def generate(seed, dialect):
    dice = random.Random(f"{seed} {dialect}")
    real, shape = dice.choice(["float", "float", "double"]), SHAPES[seed % len(SHAPES)]
    writer = Writer(dice, dialect)
    body = shape(dice, writer)
    source = (in_sycl if dialect == "sycl" else in_opencl)(
        writer, body, shape is work_items, dice.random() < 0.8
    )
    source = source.replace("REAL", real).replace("\t", dice.choice(["    ", "  ", "\t"]))
    return source.replace("\n", dice.choice(["\n", "\n", "\r\n"]))


class Writer:
    def __init__(self, dice, dialect):
        self.dice, self.dialect, self.is_allman = dice, dialect, dice.random() < 0.3
        self.dimensions = dice.choice([1, 2])

    def block(self, header, lines, is_one_statement=False):
        inner = [f"\t{line}" for line in lines]
        if is_one_statement and self.dice.random() < 0.5:
            return (
                [f"{header} {lines[0]}"] if len(lines) == 1 and self.dice.random() < 0.5 else [header, *inner]
            )
        remark = self.dice.choice(["", "", "  // a remark; with { in it"])
        return [*([header, "{"] if self.is_allman else [f"{header} {{{remark}"]), *inner, "}"]

    def loop(self, counter, bound, lines, first=0, unroll=None, is_one_statement=False):
        above = self.dice.choice([[], [], [f"// over {counter}"]])
        pragma = [] if unroll is None else [f"#pragma unroll {unroll}".strip()]
        step = self.dice.choice([f"{counter}++", f"++{counter}", f"{counter} += 1"])
        header = f"for (int {counter} = {first}; {counter} < {bound}; {step})"
        return [*above, *pragma, *self.block(header, lines, is_one_statement or len(lines) == 1)]

    def call(self, name):
        return f"sycl::{name}" if self.dialect == "sycl" else name

    def query(self, name, dimension):
        if self.dialect == "opencl":
            return f"get_{name}({dimension})"
        method = {"group_id": "group", "local_size": "local_range", "global_size": "global_range"}.get(
            name, name
        )
        return f"item.get_{method}({self.dimensions - 1 - dimension})"


def _update(dice, writer, kind, index):
    term = dice.choice([f"xs[{index}]", f"xs[{index}] * xs[{index} + 1]", f"0.5 * xs[{index}] + 0.1"])
    return {
        "sum": dice.choice(
            [f"acc += {term};", f"acc = acc + {term};", f"acc = {term} + acc;", f"acc -= {term};"]
        ),
        "product": f"acc *= 1.0f + 0.0001f * xs[{index}];",
        "extreme": f"acc = {writer.call('fmax')}(acc, xs[{index}]);",
        "compared": dice.choice(
            ["if (X > acc) acc = X;", "if (acc >= X) acc = X;", "acc = X < acc ? X : acc;"]
        ).replace("X", f"xs[{index}]"),
        "filter": f"acc = 0.5f * acc + xs[{index}];",
    }[kind]


def _reduction(dice, writer):
    kind, is_nested = (
        dice.choice(["sum", "sum", "sum", "product", "extreme", "compared", "filter"]),
        dice.random() < 0.4,
    )
    index = "j * m + i" if is_nested else "i"
    lines = [_update(dice, writer, kind, index)]
    match dice.choice(["plain", "plain", "guarded", "twice", "skips", "stops", "lanes", "scan"]):
        case "guarded":
            lines = writer.block(f"if (keys[{index}] & 1)", lines, True)
        case "twice":
            lines += writer.block("if (keys[i] > 1)", [_update(dice, writer, kind, "i")], True)
        case "skips":
            lines = [*writer.block("if (keys[i] == 2)", ["continue;"], True), *lines]
        case "stops":
            lines += writer.block("if (keys[i] > 240)", ["break;"], True)
        case "lanes":
            lines = writer.loop("lane", 4, [_update(dice, writer, kind, f"4 * ({index}) + lane")], unroll="")
        case "scan":
            lines += ["ys[i + 1] = acc;"]
    lines = writer.loop(
        "i", "m" if is_nested else "n", lines, dice.choice([0, 0, 1]), dice.choice([None, None, 4, "LANES"])
    )
    if is_nested:
        lines = writer.loop("j", "n", lines + dice.choice([[], ["ys[200 + j] = acc;"]]))
    return [
        f"REAL acc = {dice.choice(['0', '1', 'xs[9]'] if kind != 'product' else ['1'])};",
        *lines,
        "ys[0] = acc;",
    ]


def _fixed_element(dice, writer):
    place, other = dice.choice([("out[m]", "out[m + 1]"), ("out[0]", "out[3]"), ("*out", "out[m]")])
    lines = [dice.choice([f"{place} += keys[i];", f"{place} = {place} * 3 + keys[i];"])]
    lines = writer.block(f"if (weights[i] > ({place} & 63))", lines, True)
    lines += dice.choice([[], [], [f"{other} ^= {place};"], ["out[i] += 1;"]])
    return [*dice.choice([[], [f"{place} = 5;"]]), *writer.loop("i", "n", lines)]


def _histogram(dice, writer):
    is_local = dice.random() < 0.5
    table, index = (
        "table" if is_local else "out",
        dice.choice(["keys[i] & (BINS - 1)", "keys[i] % BINS", "(keys[i] & 255) >> 1"]),
    )
    lines = dice.choice(
        [
            [f"{table}[{index}] += weights[i];"],
            [f"const int bin = {index};", f"{table}[bin]++;"],
            [
                f"const int bin = {index};",
                f"const int old = {table}[bin];",
                f"{table}[bin] = old ^ i;",
                "cells[i] = old;",
            ],
            [
                f"const int bin = {index};",
                *writer.block(f"if (weights[i] > {table}[bin])", [f"{table}[bin] = weights[i];"], True),
            ],
            writer.block("if (weights[i] & 1)", [f"{table}[{index}] += i;"], True),
            [
                f"int bin = {index};",
                f"const int old = {table}[bin];",
                "bin ^= 1;",
                f"{table}[bin] = old + 1;",
            ],
        ]
    )
    lines = writer.loop("i", "n", lines)
    if not is_local:
        return lines
    return [
        "int table[BINS];",
        *writer.loop("b", "BINS", ["table[b] = b;"]),
        *lines,
        *writer.loop("b", "BINS", ["out[b] = table[b];"]),
    ]


def _nest(dice, writer):
    width = dice.choice(["n", "128"])
    read = dice.choice(
        ["keys[{}]", "cells[{}]", "cells[{} + 1]", f"cells[{{}} + {width}]", f"cells[{{}} + {width} - 1]"]
    )
    at = f"y * {width} + x"
    line = dice.choice(
        [f"cells[{at}] = {read.format(at)} + x;"] * 3
        + [f"out[x] = out[x] * 3 + keys[{at}];", f"sum += keys[{at}];", f"sum = sum * 3 + keys[{at}];"]
    )
    inner = writer.loop("y", dice.choice(["m", "m", "m", "x"]), [line])
    return ["int sum = 0;", *writer.loop("x", "n", inner, is_one_statement=True), "ys[0] = sum & 1023;"]


def work_items(dice, writer):
    ids = [
        writer.query("global_id", 0),
        f"{writer.query('group_id', 0)} * {writer.query('local_size', 0)} + {writer.query('local_id', 0)}",
    ]
    row = f" + {writer.query('global_id', 1)} * {writer.query('global_size', 0)}" * (writer.dimensions == 2)
    lines = [
        f"const int me = {dice.choice(ids)}{row};",
        *dice.choice([[], writer.block("if (me >= n)", ["return;"], True)]),
    ]
    inner = ["level += keys[me * 64 + i];", "out[me * 64 + i] = level;"]
    return [*lines, "int level = me;", *writer.loop("i", dice.choice(["(m & 63)", "(me & 31)"]), inner)]


SHAPES = (_reduction, _fixed_element, _reduction, _histogram, _nest, _reduction, work_items)
MACROS = "#define BINS 128\n#define LANES 8\n"


def in_opencl(writer, body, is_ndrange, is_restrict):
    pointers = [
        f"__global {kind} *{'restrict ' * is_restrict}{name}" for kind in _BUFFERS for name in _BUFFERS[kind]
    ]
    header = "__kernel void run(" + ",\n\t\t".join([*pointers, "int n, int m)"])
    return MACROS + "\n".join([header, "{", *(f"\t{line}" for line in body), "}", ""])


def in_sycl(writer, body, is_ndrange, is_restrict):
    pointers = ", ".join(f"{kind} *{name}" for kind in _BUFFERS for name in _BUFFERS[kind])
    launch = "single_task<class Run>([=]()"
    if is_ndrange:
        sizes = (
            "4 * (n / 4 + 1), 4" if writer.dimensions == 1 else "sycl::range<2>(6, 4 * (n / 4 + 1)), {2, 4}"
        )
        rank = f"<{writer.dimensions}>"
        launch = f"parallel_for<class Run>(sycl::nd_range{rank}({sizes}), [=](sycl::nd_item{rank} item)"
    lines = [f"void run(sycl::queue &q, {pointers}, int n, int m) {{"]
    lines += [
        f"\tq.{launch}{' [[intel::kernel_args_restrict]]' * is_restrict} {{",
        *(f"\t\t{line}" for line in body),
        "\t});",
        "}",
        "",
    ]
    return SYCL_HEADERS + MACROS + "\n".join(lines)
