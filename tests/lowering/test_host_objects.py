"""Hosts that keep their buffers and their launches in objects."""

import pytest

from hosts.reading import program, sycl
from lowering.reading import SYCL, lowered, messages, whole

HELPERS = """
using Buffer = buffer<int, 1>;
void use(queue &q, Buffer &b) {
  q.submit([&](handler &h) {
    accessor a(b, h);
    size_t n = b.size();
    h.single_task<class K>([=] { a[0] = n; });
  });
}
struct Holder {
  std::shared_ptr<Buffer> data;
  std::map<std::string, int> options;
  void make(size_t n) { data = std::make_shared<Buffer>(range<1>(n)); }
  Buffer &get() { return *data; }
};
struct Grid {
  Buffer data;
  size_t n;
  Grid(size_t n) : data(range<1>(n)), n(n) {}
};
struct Base { virtual size_t size() { return 1; } void run(queue &q) { Buffer b(size()); use(q, b); } };
struct Derived : Base { size_t size() override { return 2; } };
struct Sized {
  Sized(const Grid &grid) : grid(grid), size(grid.n) {}
  void run(queue &q) { held.make(size * size); use(q, held.get()); }
  Grid grid;
  const size_t size;
  Holder held;
};
void make(Buffer *out) { *out = Buffer(9); }
"""
KNOWN = [
    ("Holder h; h.make(5); use(q, h.get()); h.make(7); use(q, *h.data);", [5, 7]),
    ("Holder a, b; a.make(5); b = a; a.make(7); use(q, b.get());", [5]),
    ("Grid a(5); Grid b = a; b.n = 7; Buffer c(a.n); use(q, c);", [5]),
    ("Grid a(5); Grid *p = &a; p->n = 7; Buffer c(a.n); use(q, c);", [7]),
    ("Grid a(5); a = Grid(7); use(q, a.data);", [7]),
    ("Grid *p = nullptr; p = new Grid(5); use(q, p->data);", [5]),
    ("std::unique_ptr<Grid> p; p.reset(new Grid(5)); use(q, (*p).data);", [5]),
    ("Buffer a(5), b(7), *in = &a, *out = &b; std::swap(in, out); use(q, *in); use(q, a);", [7, 5]),
    ("Buffer a(5), b(7); for (int i = 0; i < 3; i++) { use(q, a); std::swap(a, b); }", [5, 7, 5]),
    ("std::unique_ptr<Base> p = std::make_unique<Derived>(); p->run(q);", [2]),
    ("Sized s(Grid(3)); s.run(q);", [9]),
    ("auto [data, n] = Grid(5); use(q, data);", [5]),
]
PERHAPS_UNKNOWN = [
    ("Buffer a(5); make(&a); use(q, a);", [9]),
    ("Grid a(5), b(7), *p = &a; for (int i = 0; i < 2; i++) { use(q, p->data); p = &b; }", [5, 7]),
    ("Grid a(5), b(7), *p = &a, *r = &b; std::swap(p, r); use(q, p->data); use(q, a.data);", [7, 5]),
    ("std::vector<Buffer> all; all.emplace_back(5); all.emplace_back(7); use(q, all[1]);", [7]),
    ("std::vector<Grid> all{Grid(5), Grid(7)}; for (auto &each : all) use(q, each.data);", [5, 7]),
    ("std::array<Holder, 2> all; all[0].make(5); all[1].make(7); use(q, all[0].get());", [5]),
    ("std::optional<Buffer> b; b.emplace(5); use(q, *b);", [5]),
]


def sizes(code):
    analysis = sycl(f"queue q; {code}", HELPERS)
    assert analysis.complete, analysis.gaps
    rows = program(analysis)["launches"]
    assert rows
    return [row["arguments"].get("n") for row in rows for _ in range(row["count"] or 1)]


@pytest.mark.parametrize(("code", "expected"), KNOWN)
def test_the_buffer_is_followed(code, expected):
    assert sorted(sizes(code), key=str) == sorted(expected)


@pytest.mark.parametrize(("code", "expected"), PERHAPS_UNKNOWN)
def test_a_buffer_that_is_not_sure_has_no_size(code, expected):
    found = sizes(code)
    assert set(found) <= {None, *expected}
    assert None in found or sorted(found) == sorted(expected)


SCALE = "template <int K> struct Scale { int *p; void operator()() const { *p *= K; } };\n"


def names(source, **settings):
    return sorted(each.name for each in whole(SYCL + SCALE + source, "k.cpp", **settings).kernels)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (
            "template <int K> struct U { void operator()(queue &q) { q.single_task(Scale<K>{}); } };"
            "using Two = U<2>; void run(queue &q, U<3> &u) { u(q); Two()(q); }",
            ["Scale<2>", "Scale<3>"],
        ),
        (
            "template <int K> struct U { void go(queue &q, int *p) {"
            "q.single_task<class A>([=] { *p = K; }); } };"
            "void run(queue &q, int *p) { U<1>().go(q, p); U<2>().go(q, p); U<1>().go(q, p); }",
            ["A", "A#2"],
        ),
        (
            "template <class F> void each(queue &q, F f) { q.parallel_for(8, [=](id<1> i) { f(i); }); }"
            "void run(queue &q, int *p) { each(q, [=](int i) { p[i] = 1; });"
            "each(q, [=](int i) { p[i]++; }); }",
            ["each_kernel", "each_kernel2"],
        ),
        (
            "struct Start { template <class F> Start(F f) { queue().single_task(f); } };"
            "Start always{Scale<4>{}}; int main() {}",
            ["Scale<4>"],
        ),
        ('void go(queue &q) {}\nTEST_CASE("a", "[b]") { queue().single_task(Scale<5>{}); }', ["Scale<5>"]),
        (
            "template <int K> struct S { void go(queue &q); }; template <int K> void S<K>::go(queue &q) {"
            "q.single_task(Scale<K>{}); } template struct S<1>; template struct S<2>;",
            ["Scale<1>", "Scale<2>"],
        ),
        ("struct Alone { int *p; void operator()(id<1> i) const { p[i] = 0; } };", ["Alone"]),
    ],
)
def test_every_kernel_is_found_once(source, expected):
    assert names(source) == expected


def test_a_kernel_whose_definition_is_linked_in():
    header = {"net.h": "struct Net { int *p; SYCL_EXTERNAL void operator()() const; };"}
    launch = '#include "net.h"\nvoid run(queue &q) { q.single_task(Net{}); }'
    assert names(launch, headers=header | {"net.cpp": "void Net::operator()() const { *p = 1; }"}) == ["Net"]
    assert "defined in another file" in messages(lowered(SYCL + launch, "k.cpp", headers=header))[0]


def test_a_use_or_the_library_may_show_the_type():
    host = """queue q; auto data = lib::allocate(); auto n = std::stoi(argv[1]);
        q.single_task([=] { double *p = data; p[n] = 0; });"""
    assert sycl(host).complete


def test_a_variable_of_unknown_type_leaves_the_kernel_its_analysis():
    analysis = sycl("""queue q; auto data = lib::allocate<double>(64); auto n = lib::size();
        q.single_task([=] { for (int i = 1; i < n; i++) data[i] += data[i - 1]; });""")
    assert not analysis.complete
    assert any("`data` is not known, so it is taken for `double*`" in each.message for each in analysis.gaps)
    assert "memory-dependency" in [each.code for each in analysis.findings]
