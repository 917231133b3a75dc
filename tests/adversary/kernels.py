"""The slow kernels, made awkward: odd counters, macros, `#if`, helpers, early exits and values used later."""
# ruff: noqa: E501

import re
from dataclasses import dataclass

import slow_kernels
from adversary.programs import Program, with_macros
from fixing import SYCL_HEADERS

_BUFFERS = ("keys", "weights", "cells", "out", "xs", "ys")
_PROLOGUE = """#ifdef OTHER
#define AT(row, column) ((row) * (WIDTH - 1) + (column) / 2)
#else
#define AT(row, column) ((row) * WIDTH + (column))
#endif
"""
_TRACE = "#ifdef EXTRA\n#define TRACE(code) code\n#else\n#define TRACE(code)\n#endif\n"


class Writer(slow_kernels.Writer):
    def __init__(self, dice, dialect, is_ndrange):
        super().__init__(dice, dialect)
        self.is_ndrange = is_ndrange
        """Work-items must not race, so each writes only to elements of its own."""
        self.before, self.after, self.is_meddled = [], [], dice.random() < 0.7

    def loop(self, counter, bound, lines, first=0, unroll=None, is_one_statement=False):
        dice = self.dice
        if counter in ("b", "lane"):
            return super().loop(counter, bound, lines, first, unroll, is_one_statement)
        if not self.is_meddled:
            self.is_meddled, is_one_statement = True, False
            meddling = self._meddling(counter, "\n".join(lines))
            lines = dice.choice([[*lines, *meddling], [*meddling, *lines]])
        kind = dice.choice(["int"] * 12 + ["unsigned", "short", "unsigned char", "long", "size_t"])
        if bound in ("n", "m"):
            bound = dice.choice(
                [bound] * 12
                + ["COUNT", "COUNT", "(keys[0] & 63)", "90 / (n + 1)"]
                + ["60 / n"] * (bound == "m")
            )
        tests = [f"{counter} < {bound}"] * 6 + [f"{bound} > {counter}", f"{counter} <= {bound}"]
        test, step = (
            dice.choice(tests),
            dice.choice([f"{counter}++"] * 8 + [f"{counter} += 2", f"{counter} += STEP"]),
        )
        if dice.random() < 0.08:
            first, test, step = dice.choice(
                [(0, f"{counter} != {bound}", f"++{counter}"), (bound, f"{counter} > 0", f"{counter}--")]
            )
        if dice.random() < 0.12:
            self.before.append(f"{kind} {counter} = 77;")
            self.after += self._hidden(
                f"cells[me] = {counter};"
                if self.is_ndrange
                else f"out[{900 + len(self.before)}] = {counter};"
            )
            kind = ""
        pragma = [] if unroll is None else [f"#pragma unroll {unroll}".strip()]
        return [
            *pragma,
            *self.block(
                f"for ({kind} {counter} = {first}; {test}; {step})".replace("( ", "("),
                lines,
                is_one_statement,
            ),
        ]

    def _meddling(self, counter, code):
        """A statement that a rewrite must reckon with."""
        pool = [f"if (weights[{counter}] > 200) {jump};" for jump in ("break", "continue", "return")]
        for name in () if self.is_ndrange else ("cells", "out", "table"):
            if re.search(rf"\b{name}\b", code):
                pool += [
                    f"{name}[({counter} + 1) & 31] += 1;",
                    f"{name}[0] ^= {counter};",
                    f"ys[400] += {name}[1] & 7;",
                ]
        if re.search(r"\bacc\b", code):
            pool += ["ys[300] = acc;", "acc *= 0.5f;", f"if ({counter} == 3) acc = 1;"]
        return self._hidden(self.dice.choice(pool))

    def _hidden(self, statement):
        ways = [
            [statement],
            ["#ifdef EXTRA", statement, "#endif"],
            [f"TRACE({statement})"],
            [f"if (FLAG) {{ {statement} }}"],
        ]
        return self.dice.choice([*ways, ["#if SHIFT > 0", statement, "#endif"]])


def _shifted(dice, writer):
    """Iterations that meet for some macros and not for others."""
    line, bound = dice.choice(
        [
            ("cells[i + GAP] = cells[i] + keys[i];", "n"),
            ("cells[i + GAP] = cells[i] * 3 + 1;", "COUNT"),
            ("cells[(i + GAP) % WIDTH] = cells[i % WIDTH] + keys[i];", "n"),
            ("cells[(i + 32) & (BINS - 1)] = cells[i & (BINS - 1)] + 1;", "n"),
            ("cells[AT(i / WIDTH, i % WIDTH) + SHIFT] = cells[AT(i / WIDTH, i % WIDTH)] + 1;", "n"),
            ("cells[i * n + m] = cells[i * n + m + SHIFT * n] + keys[i];", "n"),
            ("cells[n + i] = cells[i + SHIFT] + 1;", "n"),
            ("cells[2 * i + 2 * SHIFT * n] += cells[2 * i + 1 + SHIFT];", "m"),
            ("cells[(unsigned char)(i * 4) + n] += keys[i];", "n"),
        ]
    )
    return writer.loop("i", bound, [line])


def _rows(dice, writer):
    at, width = dice.choice([("AT({}, {})", "WIDTH"), ("({}) * WIDTH + {}", "WIDTH"), ("({}) * m + {}", "m")])
    near = [("y", "x"), ("y + SHIFT", "x"), ("y + 1", "x"), ("y", "x + 1"), ("y + SHIFT", "x + SHIFT")]
    source, target = (at.format(*dice.choice(each)) for each in (near, [near[0], near[0], near[2]]))
    bounds = {"x": dice.choice([width] * 5 + ["COUNT"]), "y": "n"}
    inner, outer = dice.choice(["yx", "yx", "yx", "xy"])
    line = f"cells[{target}] = {dice.choice(['cells', 'keys'])}[{source}] + x;"
    return writer.loop(outer, bounds[outer], writer.loop(inner, bounds[inner], [line]), is_one_statement=True)


def _literals(dice, writer):
    term = dice.choice(
        [
            "xs[i] * 0.3 + 1.5",
            "xs[i] > 0.75 ? 2.0 : 0.1",
            "(xs[i] + 6755399441055744.0) - 6755399441055744.0",
            "xs[i] * 1e-50 * 1e50",
            "xs[i] / 3.0",
        ]
    )
    return writer.loop("i", "n", [dice.choice([f"ys[i] = {term};", f"out[i] = 1000 * ({term});"])])


_SHAPES = (*slow_kernels.SHAPES, *slow_kernels.SHAPES[:4] * 2, _shifted, _shifted, _rows, _rows, _literals)


@dataclass
class KernelProgram(Program):
    real: str = "float"
    dimensions: int = 0
    may_overlap: bool = False

    def commands(self, assumed):
        """The third word makes `keys` the same array as `cells`."""
        overlaps = self.may_overlap and "overlap" not in assumed
        return [(str(n), str(m), str(at % 2 * overlaps)) for at, (n, m) in enumerate(self.words)]

    def runnable(self, text, rewritten):
        kinds = ["int"] * 4 + [self.real] * 2
        lines = ["int main(int, char **words) {", "int n = atoi(words[1]), m = atoi(words[2]);"]
        lines += [f"auto *{name} = shim::filled<{kinds[at]}>({at}, n);" for at, name in enumerate(_BUFFERS)]
        lines += ["if (atoi(words[3])) keys = cells;", self._launch(text, rewritten)]
        return "\n".join(
            [text, *lines, "shim::print(cells), shim::print(out), shim::print(ys);", "return 0; }"]
        )

    def _launch(self, text, rewritten):
        arguments = f"{', '.join(_BUFFERS)}, n, m"
        if self.name.endswith(".cpp"):
            return f"sycl::queue q; run(q, {arguments});"
        if not self.dimensions:
            return f"run({arguments});"
        required = re.search(r"reqd_work_group_size\((\w+), (\w+)", rewritten)
        x, y = required.groups() if required else (4, 2 if self.dimensions == 2 else 1)
        stated = self.settings.get("global_size") or (
            f"(n / {x} + 1) * {x}",
            f"{3 if self.dimensions == 2 else 1} * {y}",
        )
        sizes = f"shim::group[0] = {x}, shim::group[1] = {y}, shim::whole[0] = {stated[0]}, shim::whole[1] = {(*stated, 1)[1]};"
        # What the single-task rewrite tells the host to pass.
        for query, axis in re.findall(
            r"\b(global|local)_size(?:_([xyz]))?\b", text.partition(" run(")[2].partition("{")[0]
        ):
            arguments += f", get_{query}_size({'xyz'.index(axis or 'x')})"
        is_ndrange = re.search(r"get_\w+_id", text)
        return sizes + (
            f"shim::each_item([&] {{ run({arguments}); }});" if is_ndrange else f"run({arguments});"
        )


def generate(dice, dialect, *, small=False):
    """`small` keeps to the shapes that `tune` has few choices for."""
    shape = dice.choice([slow_kernels.work_items, _shifted, _literals, _rows] if small else _SHAPES)
    is_ndrange, is_restrict = shape is slow_kernels.work_items, dice.random() < 0.85
    writer = Writer(dice, dialect, is_ndrange)
    body = shape(dice, writer)
    if small and is_ndrange:
        writer.after, body = [], [body[0], "if (me < 9000) out[me] = keys[me] * n + m;"]
    body, helper = [*writer.before, *body, *writer.after], ""
    if not is_ndrange and dice.random() < 0.2:
        helper, body = _in_helper(dice, dialect, body)
    text = (slow_kernels.in_sycl if dialect == "sycl" else slow_kernels.in_opencl)(
        writer, body, is_ndrange, is_restrict
    )
    text, real = (
        helper + text.removeprefix(SYCL_HEADERS).removeprefix(slow_kernels.MACROS),
        dice.choice(["float", "float", "double"]),
    )
    text = (
        _PROLOGUE * ("AT(" in text)
        + _TRACE * ("TRACE(" in text)
        + text.replace("REAL", real).replace("\t", "    ")
    )
    text, builds = with_macros(dice, text)
    sizes = [(0, 5), (1, 0), (7, 37), (100, 13), (37, 100), (70, 70)]
    program = KernelProgram(
        "k.cl",
        text,
        builds,
        sizes,
        real=real,
        dimensions=writer.dimensions * is_ndrange,
        may_overlap=not is_restrict,
    )
    if dialect == "sycl":
        program.name, program.text = "k.cpp", SYCL_HEADERS + text
    elif small and is_ndrange:
        program.settings = {"global_size": (dice.choice([1000, 1024, 96, 36]), 6)[: writer.dimensions]}
    return program


def _in_helper(dice, dialect, body):
    space, linkage = "__global " * (dialect == "opencl"), dice.choice(["static ", "static ", "inline ", ""])
    kinds = ["const int", "const int", "int", "int", "const REAL", "REAL"]
    pointers = ", ".join(f"{space}{kind} *{name}" for kind, name in zip(kinds, _BUFFERS, strict=True))
    helper = "\n".join(
        [f"{linkage}void work({pointers}, int n, int m) {{", *(f"\t{line}" for line in body), "}", ""]
    )
    calls = [f"work({', '.join(_BUFFERS)}, {dice.choice(['n, m', 'n, m', '40, 40'])});"]
    again = dice.choice(
        [
            "work(cells, weights, cells + 1, out, xs, ys, m, n);",
            "work(keys, weights, out, out, xs, ys, n, 1);",
            "work(keys, weights, cells, out, xs, ys, 90, 2);",
        ]
    )
    return helper, calls + dice.choice([[], [again], ["#ifdef TWICE", again, "#endif"], ["if (FLAG)", again]])
