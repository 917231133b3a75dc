"""What the host gives a kernel is certain, a default, or unknown."""

import pytest

from lowering.reading import SYCL, lowered, sycl_kernel
from support import analyse_text

LAUNCH = "q.single_task<class K>([=] { for (int i = 0; i < n; i++) p[i] = i; });"
HELPERS = """
void always(const char *text, int &size) { size = atoi(text); }
void sometimes(int count, char **words, int *size) { if (count < 2) return; *size = atoi(words[1]); }
void elsewhere(int &size);
void looks(const int &size);
struct Options { int size = 16; void parse(int count) { if (count > 1) size = count; } };
int shared = 16;
"""


def state(fact):
    return ("certain" if fact.certain else "default", fact.number) if fact.number is not None else None


def given(kernel, name):
    return next(each.given for each in kernel.parameters if each.variable.name == name)


def in_main(code, launch=LAUNCH, before=HELPERS):
    return sycl_kernel(f"{before} int main(int argc, char **argv) {{ queue q; int *p; {code} {launch} }}")


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("int n = 4 * 4;", ("certain", 16)),
        ('int m = 8; int n = 2 * m; printf("%d", n); std::cout << n; looks(n);', ("certain", 16)),
        ("std::vector<int> v(16); v[3] = 1; int n = v.size();", ("certain", 16)),
        ("Options o; int n = o.size;", ("certain", 16)),
        ("int n = 16; if (argc > 1) n = atoi(argv[1]);", ("default", 16)),
        ("int n = argc > 1 ? atoi(argv[1]) : 16;", ("default", 16)),
        ("int n = 16; sometimes(argc, argv, &n);", ("default", 16)),
        ("int n = 16; while (int c = next()) switch (c) { case 1: n = atoi(optarg); }", ("default", 16)),
        ('int n = 16; app.add_option("-n", n);', ("default", 16)),
        ("int n = 16; std::for_each(argv, argv + argc, [&](char *) { n++; });", ("default", 16)),
        ("Options o; o.parse(argc); int n = o.size;", ("default", 16)),
        ("int n = 4; int &same = n; same = 16;", ("default", 16)),
        ("int n = 4; auto set = [&] { n = 16; }; set();", ("default", 16)),
        ("int n = 16; always(argv[1], n);", None),
        ("int n = 16; elsewhere(n);", None),
        ("int n = 16; int *at = &n; *at = rand();", None),
        ("int n = 16, m = rand(); std::swap(n, m);", None),
        ("int n = 16; for (int i = rand(); i > 0; i--) n *= 2;", None),
        ('int n = 16; sscanf(argv[1], "%d", &n);', None),
        ("int m, n = 16; std::cin >> m >> n;", None),
        ("int n = 16; int *at = &n; *at = argc;", ("default", 1)),
        ("int n = 16, m = argc; std::swap(n, m);", ("default", 1)),
        ("int n = 16; for (int i = 0; i < argc; i++) n *= 2;", ("default", 32)),
        ("int n = 16; try { risk(); } catch (...) { n = 8; }", ("default", 16)),
        ("std::vector<int> v(16); v.push_back(1); int n = v.size();", ("default", 17)),
        ("int n = shared;", ("default", 16)),
        ("std::vector<int> v{64, 2}; int n = v.size();", ("certain", 2)),
        ("std::vector<int> v(16), w(4); w.swap(v); int n = v.size();", None),
        ("Options o; memset(&o, 0, sizeof o); int n = o.size;", ("default", 16)),
        ("int n = 16; set_size(n);", ("default", 16)),
    ],
)
def test_a_value(code, expected):
    assert state(given(in_main(code), "n")) == expected


def test_a_value_that_changes_between_launches_is_the_largest_and_says_so():
    kernel = in_main("int n = 16;", f"for (int r = 0; r < 3; r++) {{ {LAUNCH} n += 1; }}")
    assert state(given(kernel, "n")) == ("default", 18)
    assert "others differ" in given(kernel, "n").assumptions[0]


@pytest.mark.parametrize(
    ("linkage", "calls", "expected"),
    [
        ("static", "work(q, 0, 8); work(q, 0, 8);", ("certain", 8)),
        ("template <class T = int>", "work(q, 0, 8);", ("certain", 8)),
        ("", "work(q, 0, 8);", ("default", 8)),
        ("static", "work(q, 0, 8); remember(&work);", ("default", 8)),
        ("static", "if (false) work(q, 0, 9); else work(q, 0, 8);", ("default", 8)),
        ("static", "work(q, 0, 8); work(q, 0, 9);", ("default", 9)),
    ],
)
def test_an_argument(linkage, calls, expected):
    kernel = in_main(calls, "", f"{linkage} void work(queue &q, int *p, const int n) {{ {LAUNCH} }}")
    assert state(given(kernel, "n")) == expected


def test_a_length_is_traced_to_the_constant_that_the_user_wrote():
    design = lowered(
        f"""{SYCL}
#define BINS 64
void count(queue &q, buffer<int> &theirs) {{
  int bins = BINS;
  buffer<int> mine{{range<1>(bins)}};
  int *usm = malloc_shared<int>(2 * BINS, q);
  q.submit([&](handler &h) {{
    accessor a(mine, h), b(theirs, h);
    h.parallel_for(nd_range<1>(bins * 2, BINS), [=](nd_item<1> i) {{ a[0] = b[0] + usm[0]; }});
  }});
}}
void test(queue &q) {{ buffer<int> small{{range<1>(8)}}; count(q, small); }}""",
        "k.cpp",
    )

    def text(span):
        where = span and design.sources.editable(span)
        return where and design.sources.texts[where.path][where.start : where.end]

    (kernel,) = design.kernels
    facts = [*(given(kernel, name) for name in ("a", "b", "usm")), *kernel.global_range, *kernel.local_range]
    assert [(state(each), text(each.constant)) for each in facts] == [
        (("certain", 64), "BINS"),
        (("default", 8), "8"),
        (("certain", 128), "2 * BINS"),
        (("certain", 128), None),
        (("certain", 64), "BINS"),
    ]
    assert [text(each.span) for each in (facts[0], *facts[3:])] == ["bins", "bins * 2", "BINS"]


def test_a_default_is_shown_with_its_line():
    source = f"""{SYCL}int main(int argc, char **argv) {{ queue q; int *p;
        int n = 1600;
        if (argc > 1) n = atoi(argv[1]);
        {LAUNCH} }}"""

    def assumed(**settings):
        return " ".join(analyse_text(source, "k.cpp", **settings).timing.kernels[0].assumptions)

    assert "`n` is 1,600 (line 4)" in assumed()
    assert "`n` is" not in assumed(params=(("n", 5),))


@pytest.mark.parametrize(
    ("change", "severity"), [("if (argc > 1) n = atoi(argv[1]);", "warning"), ("", "hint")]
)
def test_a_small_default_hides_no_warning(change, severity):
    source = f"""{SYCL}int main(int argc, char **argv) {{ queue q; int *in, *out; int n = 1; {change}
        q.single_task([=]() [[intel::kernel_args_restrict]] {{
          for (int i = 0; i < n; i++) out[0] += in[i]; }}); }}"""
    findings = analyse_text(source, "k.cpp").findings
    assert [each.severity for each in findings if each.code == "memory-dependency"] == [severity]


@pytest.mark.parametrize(
    ("shift", "expected"), [("0", ("certain", 64)), ("8", None), ("argc", ("default", 64))]
)
def test_a_pointer_into_an_allocation(shift, expected):
    kernel = in_main(f"int *in = malloc_shared<int>(64, q) + {shift};", "q.single_task([=] { *p = *in; });")
    assert state(given(kernel, "in")) == expected


def test_a_sub_buffer_has_its_own_length():
    kernel = in_main(
        "buffer<int> all{range<1>(256)}; buffer<int> part(all, id<1>(32), range<1>(64));",
        "q.submit([&](handler &h) { accessor a(part, h); h.single_task([=] { a[0] = 1; }); });",
    )
    assert state(given(kernel, "a")) == ("certain", 64)
