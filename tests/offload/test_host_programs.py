"""Sizes and arrays reach a loop however the program is written."""

from textwrap import dedent

import pytest

from loopsight.offload.advise import OffloadOptions, advise_offload
from loopsight.settings.schema import Settings
from support import reader

N = 600
HEADERS = "#include <cstdlib>\n#include <cstdio>\n#include <vector>\n#include <array>\n#include <iostream>\n"


def nest(size, a, b, c):
    return (
        f"for (int i = 0; i < {size}; i++) for (int j = 0; j < {size}; j++) for (int k = 0; k < {size}; k++)"
        f" {c} += {a} * {b};"
    )


def square(size):
    return nest(size, "a[i][k]", "b[k][j]", "c[i][j]")


def flat(size):
    return nest(size, f"a[i * {size} + k]", f"b[k * {size} + j]", f"c[i * {size} + j]")


FLAT = f"void product(const double *a, const double *b, double *c, int n) {{ {flat('n')} }}"
PROGRAMS = {
    "globals": f"#define N {N}\ndouble a[N][N], b[N][N], c[N][N]; int main() {{ {square('N')} }}",
    "stack": f"int main() {{ const int n = {N}; double a[n][n], b[n][n], c[n][n]; {square('n')} }}",
    "a global size": f"int n = {N}; void f(double *a, double *b, double *c) {{ {flat('n')} }}",
    "malloc": f"""{FLAT}
        double *matrix(int n) {{ return (double *)malloc(n * n * sizeof(double)); }}
        int main() {{ int half = {N // 2}, n = 2 * half; product(matrix(n), matrix(n), matrix(n), n); }}""",
    "new, and a default": f"""{FLAT}
        int main(int argc, char **argv) {{
            int n = {N};
            if (argc > 1) n = atoi(argv[1]);
            double *a = new double[n * n], *b = new double[n * n], *c = new double[n * n]();
            if (!a) return 1;
            product(a, b, c, n);
        }}""",
    "rows": f"""void product(double **a, double **b, double **c, int n) {{ {square("n")} }}
        double **matrix(int n) {{
            double **m = (double **)malloc(n * sizeof *m);
            for (int i = 0; i < n; i++) m[i] = (double *)calloc(n, sizeof(double));
            return m;
        }}
        int main() {{ product(matrix({N}), matrix({N}), matrix({N}), {N}); }}""",
    "vectors": f"""using Flat = std::vector<double>;
        void product(const Flat &a, const Flat &b, Flat &c, std::size_t n) {{ {flat("n")} }}
        int main() {{
            Flat a({N * N}, 1.0), b({N * N}), c({N * N});
            product(a, b, c, {N});
            std::cout << c[0];
        }}""",
    "nested vectors": f"""using Matrix = std::vector<std::vector<double>>;
        void product(const Matrix &a, const Matrix &b, Matrix &c) {{ {square("a.size()")} }}
        int main() {{
            std::vector<double> row({N});
            Matrix a({N}, std::vector<double>({N})), b({N}, row), c({N}, row);
            product(a, b, c);
        }}""",
    "std::array": f"std::array<std::array<double, {N}>, {N}> a, b, c; int main() {{ {square(N)} }}",
    "structs": f"""struct Matrix {{ int n; double *at; }};
        void product(const Matrix *a, const Matrix *b, Matrix *c) {{
            {nest("a->n", "a->at[i * a->n + k]", "b->at[k * b->n + j]", "c->at[i * c->n + j]")}
        }}
        Matrix matrix(int n) {{ Matrix m = {{n, new double[n * n]}}; return m; }}
        int main() {{ Matrix a = matrix({N}), b = matrix({N}), c = matrix({N}); product(&a, &b, &c); }}""",
    "a class": f"""class Matrix {{
            std::vector<double> cells;
        public:
            int n;
            Matrix(int size) : cells(size * size), n(size) {{}}
            double &operator()(int i, int j) {{ return cells[i * n + j]; }}
        }};
        int main() {{ Matrix a({N}), b({N}), c({N}); {nest("a.n", "a(i, k)", "b(k, j)", "c(i, j)")} }}""",
    "a template": f"""template <class T, int S> void product(T *a, T *b, T *c) {{ {flat("S")} }}
        double a[{N * N}], b[{N * N}], c[{N * N}];
        int main() {{ product<double, {N}>(a, b, c); }}""",
    "a comment": f"// loopsight: n={N}\n{FLAT}",
}
C_PROGRAMS = {
    "variable lengths": f"""
        void product(int n, double a[n][n], double b[n][n], double c[n][n]) {{ {square("n")} }}
        int main(void) {{ int n = {N}; double a[n][n], b[n][n], c[n][n]; product(n, a, b, c); }}""",
    "restrict": f"""
        void product(double *restrict a, double *restrict b, double *restrict c, int n) {{ {flat("n")} }}
        int main(void) {{
            double *a = malloc({N * N * 8}), *b = malloc({N * N * 8}), *c = malloc({N * N * 8});
            product(a, b, c, {N});
        }}""",
}


def candidates(source, name="p.cpp", **settings):
    files = reader({name: (HEADERS if name.endswith(".cpp") else "") + dedent(source)})
    return advise_offload(name, Settings(**settings), files, OffloadOptions(targets=("gen9_gt2",))).candidates


@pytest.mark.parametrize("way", [*PROGRAMS, *C_PROGRAMS])
def test_one_product_in_many_ways_gets_one_estimate(way):
    best = (candidates(PROGRAMS[way]) if way in PROGRAMS else candidates(C_PROGRAMS[way], "p.c"))[0]
    reference = candidates(FLAT, params=(("n", N),))[0]
    assert (best.sized, best.independence, best.float_operations) == (True, "independent", 2 * N**3)
    assert best.host_seconds == pytest.approx(reference.host_seconds, rel=0.1)
    assert best.verdicts[0].run.seconds == pytest.approx(reference.verdicts[0].run.seconds, rel=0.1)


def test_a_default_that_input_may_replace_is_named_and_yields_to_a_parameter():
    assert "default of 600" in candidates(PROGRAMS["new, and a default"])[0].assumptions[0]
    given = candidates(PROGRAMS["new, and a default"], params=(("n", 100),))[0]
    assert (given.float_operations, given.assumptions) == (2e6, ())


def test_an_unknown_size_is_assumed_once_for_the_file_and_said():
    found = candidates(
        f"""{FLAT}
        int main() {{
            int n;
            scanf("%d", &n);
            double *a = new double[n * n], *b = new double[n * n], *c = new double[n * n];
            for (int i = 0; i < n * n; i++) a[i] = 2.0 * b[i];
            product(a, b, c, n);
        }}"""
    )
    assert [(each.sized, each.float_operations) for each in found] == [(False, 2 * 1024**3), (False, 1024**2)]
    assert "`// loopsight: n=N`" in found[0].verdicts[0].reason


def test_a_size_that_a_loop_changes_is_no_longer_known():
    found = candidates(
        """void f(float *a, int *more) {
            int n = 5;
            for (int i = 0; i < 9; i++) n = more[i];
            for (int i = 0; i < n; i++) a[i] *= 2;
        }"""
    )
    assert not found[0].sized


@pytest.mark.parametrize(
    ("change", "assumed"),
    [
        ("for (int i = 0; i < 9; i++) if (more[i]) n = more[i];", "the default of 5,000 at line"),
        ("while (next()) switch (next()) { case 1: n = *more; break; }", "the default of 5,000 at line"),
        ("std::cin >> n;", "state its size with `// loopsight: n=N`"),
        ("unless(*more, n);", "state its size with `// loopsight: n=N`"),
        ("int m = 7; *(*more ? &n : &m) = 9;", "state its size with `// loopsight: n=N`"),
    ],
)
def test_a_size_that_may_change_is_not_taken_for_sure(change, assumed):
    found = candidates(
        f"""int next(); static void unless(int stop, int &n) {{ if (stop) return; n = 9; }}
        void f(float *a, int *more) {{
            int n = 5000;
            {change}
            for (int i = 0; i < n; i++) a[i] *= 2;
        }}"""
    )
    assert assumed in max(found, key=lambda each: each.location.line).assumptions[0]


def test_one_array_passed_twice_is_seen_to_overlap():
    shift = "void shift(float *to, float *from) { for (int i = 1; i < 999; i++) to[i] = from[i - 1]; }"
    verdicts = [
        candidates(f"{shift} float a[999], b[999]; int main() {{ shift(a, {other}); }}")[0].independence
        for other in "ab"
    ]
    assert verdicts == ["dependent", "independent"]


def test_calls_of_one_function_add_up():
    (found,) = candidates(
        f"{FLAT} double a[9999], b[9999]; int main() {{ product(a, a, b, 90); product(b, b, a, 90); }}"
    )
    assert found.float_operations == pytest.approx(4 * 90**3)
