"""Ported loops are built with DPC++ and run beside their originals."""

import re
from textwrap import dedent

import pytest

from execution.harness.tools import run_sycl_program
from loopsight.fixes.fix import apply_edits
from loopsight.offload.actions import offload_at
from loopsight.offload.advise import OffloadOptions
from loopsight.settings.schema import Settings
from support import reader

SIZES = (0, 1, 2, 7, 33)
# Each gets two inputs and an output of at least n * n + 1 elements. The loop to port is marked.
SIGNATURE = "void run(int n, const double *a, const double *b, double *out)"
CASES = {
    "flat_product": """
        RUN {
            int i, j, k;
            for (i = 0; i < n; i++)  // port
                for (j = 0; j < n; j++)
                    for (k = 0; k < n; k++)
                        out[i * n + j] += a[i * n + k] * b[k * n + j];
        }""",
    "global_arrays": """
        #define SIDE 12
        static double grid[SIDE][SIDE], next[SIDE][SIDE];
        double weight = 0.25;
        RUN {
            weight = a[0];
            for (int i = 0; i < SIDE * SIDE; i++) grid[i / SIDE][i % SIDE] = i * b[0];
            for (int i = 1; i < SIDE - 1; i++) {  // port
                for (int j = 1; j <= SIDE - 2; ++j) {
                    next[i][j] = weight * (grid[i - 1][j] + grid[i + 1][j] + grid[i][j - 1] + grid[i][j + 1]);
                }
            }
            out[0] = next[1][1] + next[10][10] + next[0][3] + next[4][7];
        }""",
    "rows_of_known_length": """
        void scale(int rows, double m[][4], const double by[4]) {
            for (int r = rows - 1; r >= 0; r--)  // port
                for (int c = 0; c < 4; c += 2) m[r][c] *= by[c] + r;
        }
        RUN {
            double by[4] = {a[0], 2, 3, 4};
            scale(n * n / 4, (double(*)[4])out, by);
        }""",
    "stencil_through_pointers": """
        RUN {
            for (int i = 1; i < n - 1; i++)  // port
                for (int j = 1; j < n - 1; j++) {
                    if (b[i * n + j] < 0) continue;
                    out[i * n + j] = a[(i - 1) * n + j] + a[(i + 1) * n + j] - std::fabs(a[i * n + j + 1]);
                }
        }""",
    "vectors": """
        void gather(const std::vector<double> &from, const std::vector<int> &at, std::vector<double> &to) {
            for (std::size_t i = 0; i < to.size(); i++) to[i] = from[at[i]] + from.size();  // port
        }
        RUN {
            std::vector<double> from(n + 1), to(n);
            std::vector<int> at(n);
            for (int i = 0; i < n; i++) from[i] = a[i], at[i] = i * 5 % n;
            gather(from, at, to);
            for (int i = 0; i < n; i++) out[i] = to[i];
        }""",
    "reductions": """
        RUN {
            double sum = 3, most = -9, term;
            for (int i = 0; i < n; i++)  // port
                for (int j = 0; j < n; j++) {
                    term = a[i * n + j] * b[j];
                    sum += term;
                    if (term > most) most = term;
                }
            out[0] = sum + 100 * most;
        }""",
    "helper_and_triangle": """
        static double dot(const double *x, const double *y, int count) {
            double total = 0;
            for (int k = 0; k < count; k++) total += x[k] * y[k];
            return total;
        }
        RUN {
            #pragma omp parallel for
            for (int i = 0; i < n; i++) {  // port
                out[i] += dot(a + i * n, b, i + 1);
            }
        }""",
    "empty_inner_loop": """
        RUN {
            const int depth = n / 3;
            for (int i = 0; i < n; i++) {  // port
                out[i] = 1;
                for (int k = 1; k < depth; k++) out[i] += a[i * depth + k] * b[k - 1];
            }
        }""",
    "allocated_here": """
        RUN {
            double *table = new double[n + 1];
            for (int i = 0; i <= n; i++) table[i] = b[i];
            for (int i = 0; i < n; i++) out[i] = table[i * i % n] + (i > 0 ? table[i - 1] : 0);  // port
            delete[] table;
        }""",
    "before_an_else": """
        RUN {
            if (a[0] > -5)
                for (int i = 2; i < n; i++) out[i] = a[i - 2] - b[i];  // port
            else
                out[0] = 7;
        }""",
    "within_time_steps": """
        RUN {
            double *from = new double[n + 2](), *to = new double[n + 2]();
            for (int i = 0; i <= n; i++) from[i] = a[i];
            for (int step = 0; step < 5; step++) {
                for (int i = 1; i < n; i++) to[i] = (from[i - 1] + from[i + 1]) / 2 + step;  // port
                std::swap(from, to);
            }
            for (int i = 0; i < n; i++) out[i] = from[i];
            delete[] from;
            delete[] to;
        }""",
    "time_loop": """
        RUN {
            double *next = new double[n * n + 1]();
            for (int t = 0; t < 3; t++) {  // port
                double change = 0;
                for (int i = 1; i < n - 1; i++)
                    for (int j = 1; j < n - 1; j++) {
                        next[i * n + j] = std::tanh(out[(i - 1) * n + j] + out[i * n + j + 1]) + a[i * n + j];
                        change = std::fmax(change, next[i * n + j]);
                    }
                if (t == 1) out[0] += change + next[n * n / 2];
                for (int i = 1; i < n - 1; i++)
                    for (int j = 1; j < n - 1; j++) out[i * n + j] = next[i * n + j];
                if (change > 99) std::printf("too fast");
            }
            delete[] next;
        }""",
    "three_arrays_in_turn": """
        static void advance(double *next, const double *now, const double *past, int size) {
            for (int i = 1; i < size - 1; i++) next[i] = std::tanh(now[i - 1] + now[i + 1]) - past[i];
        }
        RUN {
            double *past = new double[n + 1](), *now = new double[n + 1](), *next = new double[n + 1]();
            for (int i = 0; i < n; i++) now[i] = a[i];
            for (int t = 0; t < 4; t++) {  // port
                advance(next, now, past, n);
                double *oldest = past;
                past = now;
                now = next;
                next = oldest;
            }
            for (int i = 0; i < n; i++) out[i] = now[i] + 3 * past[i] + 7 * next[i];
            delete[] past;
            delete[] now;
            delete[] next;
        }""",
    "in_a_row": """
        RUN {
            for (int i = 0; i < n * n; i++) out[i] = std::sin(a[i]);  // port
            for (int i = 1; i < n * n; i++) out[i] = std::exp(out[i]) + a[i - 1];
            for (int i = 0; i < n * n; i++) out[i] = std::sin(out[i]) * a[i];
        }""",
    "line_buffers": """
        RUN {
            for (int t = 0; t < 2; t++)  // port
                for (int i = 1; i < n - 1; i++)
                    for (int j = 1; j < n - 1; j++)
                        out[i * n + j] = std::sin(a[(i - 1) * n + j] + a[(i + 1) * n + j - 1]) + t;
        }""",
    "stencil_in_place": """
        RUN {
            for (int i = 1; i < n - 1; i++)  // port
                for (int j = 1; j < n - 1; j++)
                    out[i * n + j] += std::sin(a[(i - 1) * n + j] + a[(i + 1) * n + j - 1]);
        }""",
    "scaled_product": """
        RUN {
            for (int i = 0; i < n; i++) {  // port
                for (int j = 0; j < n; j++) out[i * n + j] *= 2;
                for (int k = 1; k < n; k++)
                    for (int j = 0; j < n; j++) out[i * n + j] += a[i * n + k] * b[j * n + k] * b[k];
            }
        }""",
    "promises": """
        RUN {
            double scratch[4], *part, total = 1;
            #pragma omp parallel for private(scratch, part) reduction(+ : total)
            for (int i = 0; i < n; i++) {  // port
                for (int k = 0; k < 4; k++) scratch[k] = a[i] * k;
                part = scratch + i % 3;
                out[i] = part[0] + part[1];
                total = b[i] - (1 - total);
            }
            out[n] = total;
        }""",
    "recurrence": """
        RUN {
            double state = b[0];
            for (int i = 0; i < n; i++) {  // port
                state = 0.5 * state + a[i];
                out[i] = state;
            }
            out[n] = state;
        }""",
}
BLOCKED = "blocked"
SERIAL = {"recurrence"}
PORTS = [
    (name, target)
    for name in CASES
    for target in ("gen9_gt2", "arria10")
    if name not in SERIAL or target == "arria10"
]
PORTS += [(name, BLOCKED) for name in ("flat_product", "scaled_product")]
HEADERS = "#include <cmath>\n#include <cstdio>\n#include <random>\n#include <vector>\n"
DRIVER = """
using Function = void(int, const double *, const double *, double *);
void compare(const char *name, Function *original, Function *ported) {
    std::mt19937 generator(8);
    std::uniform_real_distribution<double> uniform(-1, 1);
    int wrong = 0, changed = 0;
    for (int n : {SIZES}) {
        std::vector<double> a(n * n + 1), b(a), before(a);
        for (auto *values : {&a, &b, &before})
            for (double &value : *values) value = uniform(generator);
        std::vector<double> expected(before), actual(before);
        original(n, a.data(), b.data(), expected.data());
        ported(n, a.data(), b.data(), actual.data());
        for (std::size_t i = 0; i < a.size(); i++) wrong += !(std::fabs(expected[i] - actual[i]) < 1e-9);
        changed += expected != before;
    }
    std::printf("%s %s\\n", name, !changed ? "idle" : wrong ? "differs" : "same");
}
""".replace("SIZES", ", ".join(map(str, SIZES)))


def original(name):
    return dedent(CASES[name]).replace("RUN", SIGNATURE) + "\n"


def ported(name, target):
    files = {"p.cpp": HEADERS + original(name)}
    line = files["p.cpp"].partition("// port")[0].count("\n") + 1
    rewrite, device = ("block", "gen9_gt2") if target == BLOCKED else ("port", target)
    options = OffloadOptions(targets=(device,))
    offer = offload_at("p.cpp", line, Settings(), reader(files), options, rewrites=[rewrite])
    assert offer.ports, (name, target, offer.refusal)
    text = apply_edits(files, offer.ports[0].edits)["p.cpp"]
    assert text.startswith("#include <sycl/sycl.hpp>\n" + HEADERS)
    return re.sub(r"#include .*\n", "", text)


@pytest.fixture(scope="module")
def texts():
    return {f"{name}_{target}": (name, ported(name, target)) for name, target in PORTS}


@pytest.fixture(scope="module")
def outcomes(texts, tmp_path_factory):
    versions = dict(texts)
    sound = versions["flat_product_gen9_gt2"][1]
    versions["broken"] = ("flat_product", sound.replace("j = index[1]", "j = index[1] / 2"))
    parts = ["#include <sycl/sycl.hpp>\n", HEADERS, DRIVER]
    parts += [f"namespace {name} {{{original(name)}}}\n" for name in CASES]
    parts += [f"namespace {label} {{{text}}}\n" for label, (_, text) in versions.items()]
    calls = [f'compare("{label}", {name}::run, {label}::run);' for label, (name, _) in versions.items()]
    program = "".join(parts) + "int main() {\n" + "\n".join(calls) + "\n}\n"
    return dict(
        line.split() for line in run_sycl_program(program, tmp_path_factory.mktemp("ports")).splitlines()
    )


@pytest.mark.parametrize(("name", "target"), PORTS)
def test_the_port_computes_what_the_loop_did(name, target, outcomes):
    assert outcomes[f"{name}_{target}"] == "same"


def test_a_broken_port_is_caught(outcomes):
    assert outcomes["broken"] == "differs"


@pytest.mark.parametrize(
    ("label", "mark"),
    [
        ("time_loop_gen9_gt2", "host_accessor"),
        ("three_arrays_in_turn_arria10", "advance_on_device"),
        ("in_a_row_arria10", r"(?s)(sycl::buffer .*){2}(submit.*){3}"),
        ("line_buffers_arria10", "a_lines"),
        ("scaled_product_arria10", "_BLOCK"),
        ("scaled_product_blocked", "b_tile2"),
    ],
)
def test_the_better_versions_are_among_them(label, mark, texts):
    assert re.search(mark, texts[label][1])
