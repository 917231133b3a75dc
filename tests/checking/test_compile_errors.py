"""Wrong OpenCL C is a `compile-error`, and what a build could explain is not."""

import pytest

from checking.snippets import program, snippets
from loopsight.analysis import Cache, analyse
from loopsight.lowering.design import LoweringCache
from loopsight.settings.schema import Settings
from lowering.reading import SYCL, lowered
from support import reader

KERNEL = "kernel void k(global float *restrict x, int n) {\n%s\n}\n"


def errors(source, **settings):
    return [gap.message for gap in lowered(source, **settings).gaps if gap.is_error]


def analysed(source, name="k.cl", cache=None, **settings):
    return analyse([name], Settings(**settings), reader({name: source}), cache=cache)


def said(analysis):
    about_code = (each for each in analysis.findings if each.code in ("compile-error", "incomplete-analysis"))
    return [(each.code, each.severity, each.location.line) for each in about_code]


def test_a_pragma_must_start_its_line():
    assert errors(program("if (1) #pragma unroll\nfor (int z = 0; z < 2; z++) {}"))
    assert not errors(program("if (1)\n/* all */ #pragma unroll\nfor (int z = 0; z < 2; z++) {}"))


def test_what_the_emulator_accepts_is_no_error():
    cache = LoweringCache()
    assert [each for each in snippets("accepted") if errors(program(each), cache=cache)] == []


def test_what_the_emulator_refuses_is_an_error():
    cache = LoweringCache()
    assert [each for each in snippets("refused") if not errors(program(each), cache=cache)] == []


@pytest.mark.parametrize(
    "source",
    [
        KERNEL % "x[0] = SCALE;",
        KERNEL % "float a[size]; x[0] = a[0];",
        KERNEL % "x[0] = alpha * x[1] + alpha;",
        KERNEL % "real a = 1; x[0] = (real)a;",
        KERNEL % "UNROLL for (int i = 0; i < n; i++) x[i] = 0;",
        KERNEL % "DECLARE(float, sum); sum = 1; x[0] = sum;",
        KERNEL % "FOR_EACH(i, n) { x[i] = 0; }",
        KERNEL % 'printf("%d" END "\\n", n);',
        KERNEL % "x[0] = read_channel_intel(declared_by_the_includer);",
        KERNEL % "x[0] = first_helper(1) + second_function(2);",
        KERNEL % "#if LANES == 4\nfloat4 sum;\n#endif\nsum.x = 1;",
        KERNEL % "#if MODE == 1\nif (n) {\n#elif MODE == 2\nif (!n) {\n#endif\nx[0] = 1; }",
        KERNEL % "x[0] =\n#ifdef ONE\n1\n#endif\n;",
        "kernel void k(GLOBAL float *x) { *x = 1; }",
        "kernel void k(global float *RESTRICT x) { *x = 1; }",
        "KERNEL void k(global float *x) { local float a[4]; *x = a[0]; }",
        "GROUP(64) kernel void k(global float *x) { *x = 1; }",
        '#include "types.h"\n' + KERNEL % "sample s = make(x); x[0] = s.value * gain;",
        "#ifndef WIDTH\n#error WIDTH\n#endif\n" + KERNEL % "x[0] = WIDTH;",
        "#if LANES IS_WIDE\n#endif\n" + KERNEL % "",
        "#include HEADER\n" + KERNEL % "",
        "typedef struct { int a;\n#ifdef WIDE\nint b;\n#endif\n} s;\n" + KERNEL % "s y; y.b = 1;",
        "float unused(void) { return SCALE; }\n" + KERNEL % "",
    ],
)
def test_what_the_build_may_supply_is_a_warning_that_says_so(source):
    analysis = analysed(source)
    assert {(code, severity) for code, severity, _ in said(analysis)} == {("incomplete-analysis", "warning")}
    assert not analysis.complete


@pytest.mark.parametrize(
    "body", ["x[0] = __vendor_intrinsic(n);", '__asm__("nop");', "x[0] = _Generic(n, int: 1, default: 2);"]
)
def test_what_is_not_known_here_is_no_error(body):
    assert errors(KERNEL % body) == []


@pytest.mark.parametrize(
    ("body", "settings"),
    [
        ("int address = x;", {"compiler": "19.1"}),
        ("x[0] = pow(x[1], 2.0);", {"flags": ("-cl-single-precision-constant",)}),
        ("float *generic_pointer = x;", {"flags": ("-cl-std=CL2.0",)}),
    ],
)
def test_the_release_and_the_flags_decide(body, settings):
    assert errors(KERNEL % body)
    assert errors(KERNEL % body, **settings) == []


def test_a_half_typed_line_leaves_the_other_kernels_their_figures():
    other = "kernel void other(global float *restrict y) { for (int i = 0; i < 99; i++) y[0] += y[i]; }\n"
    line = "for (int i = 0; i < n; i++) { x[i] = sqrt(x[i + 1]) * 2.0f; }"
    cache = Cache()
    (expected,) = analysed(other).estimate.kernels
    for length in range(1, len(line), 3):
        analysis = analysed(KERNEL % line[:length] + other, cache=cache)
        assert said(analysis), line[:length]
        assert all(at <= 3 for _, _, at in said(analysis)), line[:length]
        kernel = analysis.estimate.kernels[-1]
        assert (kernel.kernel.name, kernel.kernel.complete, kernel.area) == ("other", True, expected.area)


def test_an_error_is_one_beside_what_is_missing():
    source = KERNEL % "x[0] = SCALE;" + "kernel void j(global const int *p) { *p = 1; }"
    assert said(analysed(source)) == [("compile-error", "error", 4), ("incomplete-analysis", "warning", 2)]


def test_an_edit_to_a_declaration_checks_its_users_again():
    cache, user = Cache(), KERNEL % "x[0] = f(n);"
    for helper, count in [("int f(int a) { return a; }", 0), ("int f(void) { return 1; }", 1)] * 2:
        assert len(said(analysed(helper + user, cache=cache))) == count


@pytest.mark.parametrize(
    ("helper", "is_error"),
    [
        ("int f(int n) { return n ? f(n / 2) : 1; }", True),
        ("int f(int n); int g(int n) { return f(n); } int f(int n) { return n ? g(n - 1) : 1; }", True),
        ("template <class T> T f(T n) { return n < 2 ? n : f(n - 1) + f(n - 2); }", True),
        ("constexpr int g(int n) { return n ? g(n - 1) : 1; } int f(int n) { return n + g(3); }", False),
        ("struct V { int a; }; int abs(V v) { return abs(v.a); } int f(int n) { return abs(V{n}); }", False),
        ("int g(int n) { return n ? g(n - 1) : 1; } int f(int n) { return n; }", False),
    ],
)
def test_recursion_in_a_sycl_kernel(helper, is_error):
    source = f"{SYCL}{helper}\nvoid run(queue &q, int *p) {{ q.single_task([=] {{ *p = f(*p); }}); }}"
    assert (("compile-error", "error", 3) in said(analysed(source, "k.cpp"))) == is_error


@pytest.mark.parametrize(("name", "count"), [("levels", 0), ("heights", 2)])
def test_the_ends_of_a_pipe_need_one_name(name, count):
    source = f"""kernel void send(write_only pipe int levels) {{ int a = 1; write_pipe(levels, &a); }}
        kernel void keep(global int *y, read_only pipe int {name}) {{ read_pipe({name}, y); }}"""
    assert [each[:2] for each in said(analysed(source))] == [("compile-error", "warning")] * count


def test_a_missing_header_does_not_hide_a_missing_semicolon():
    assert errors('#include "sizes.h"\n' + KERNEL % "float t = x[0]\nx[1] = t;") == [
        "`;` is missing after `]`"
    ]


def test_host_code_around_a_kernel_in_a_string_is_not_checked():
    source = f'const char *text = R"(\n{KERNEL % ""})";\nint main() {{ std::vector<int> a(4); }}'
    assert errors(source, name="host.cpp") == []


@pytest.mark.parametrize(
    ("result", "finding"),
    [("f(n - 1)", ("incomplete-analysis", "warning")), ("f(n - 1) + f(n - 2)", ("compile-error", "error"))],
)
def test_recursion_is_an_error_unless_it_may_become_a_loop(result, finding):
    source = f"int f(int n) {{ return n > 1 ? {result} : 1; }}\n" + KERNEL % "x[0] = f(n);"
    assert said(analysed(source)) == [(*finding, 1)]
