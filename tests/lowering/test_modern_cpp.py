"""C++20 and the standard library in kernels. g++ says what each body gives."""

import shutil
import subprocess

import pytest

from lowering.reading import sycl_result

DIGITS = """
long digits(const int *p, int n) { long r = 0; for (int i = 0; i < n; i++) r = 10 * r + p[i]; return r; }
"""
LANGUAGE = {
    "a qualified value in parentheses": (
        "struct C { static constexpr int s = 4; using T = long; }; template <int N> struct D : C {};",
        "int i = 3; return 1 + (C::s)*i + (D<2>::s)-1 + ((C::s)&i) + (C::T)-i + (C::T)(i);",
    ),
    "a specialisation for qualified types": (
        "template <class T> struct A { enum { n = sizeof(T) }; };"
        "template <class T> struct A<volatile T> : A<T> {}; template <class T> struct A<const T> : A<T> {};",
        "return 10 * A<short>::n + A<const int>::n;",
    ),
    "a typedef with its template's name": (
        "template <int N> struct F { static constexpr int n = N; }; struct S { typedef F<8> F; };",
        "return S::F::n;",
    ),
    "the overload that deduces less ends a recursion": (
        "template <int> struct I {}; template <class T> int f(T, I<3>) { return 7; }"
        "template <int N, class T> int f(T x, I<N>) { return 1 + f(x, I<N + 1>()); }"
        "struct S { template <int N, class T> int f(T x, I<N>) { return 1 + f(x, I<N + 1>()); }"
        "template <class T> int f(T, I<3>) { return 5; } };",
        "return 10 * f(0, I<1>()) + S().f(0, I<1>());",
    ),
    "several static members at once": (
        "struct C { static constexpr int a = 1, b{2}, c = a + b; };",
        "return 100 * C::a + 10 * C::b + C::c;",
    ),
    "braces as a default argument": (
        "int f(int a, int b = {}, int c = {4}) { return a + b + c; }",
        "return f(1);",
    ),
    "a constrained parameter with a default": (
        "template <class S, int N> concept Plan = S::n > N; struct One { static constexpr int n = 7; };"
        "template <Plan<2> S = One> struct R { static constexpr int n = S::n; };",
        "return R<>::n;",
    ),
    "requires chooses an overload": (
        "struct S { template <int I> int f() requires(I < 3) { return I + f<I + 1>(); }"
        "template <int I> int f() requires(I == 3) { return 100; } };",
        "return S().f<0>();",
    ),
    "concepts choose an overload": (
        "template <class T> int f(T) { return 1; } template <std::integral T> int f(T) { return 2; }"
        "int g(std::floating_point auto) { return 3; } int g(std::integral auto) { return 4; }",
        "return 1000 * f(1.f) + 100 * f(1) + 10 * g(1.f) + g(1);",
    ),
    "requirements": (
        "struct A { using In = int; int size() const; }; struct B { float size() const; }; struct C {};"
        "template <class T> concept Sized = requires(T t) { { t.size() } -> std::same_as<int>; };"
        "template <class T> concept Nested = requires { typename T::In; };",
        "return 10000 * Sized<A> + 1000 * Sized<B> + 100 * Sized<C> + 10 * Nested<A> + Nested<int>;",
    ),
    "a constrained specialisation": (
        "template <class T> struct S { static constexpr int n = 1; };"
        "template <class T> requires(sizeof(T) > 4) struct S<T> { static constexpr int n = 2; };",
        "return 10 * S<int>::n + S<long>::n;",
    ),
    "the detection idioms": (
        "struct A { void run(int) {} }; struct B { void run() {} }; struct C {};"
        "template <class T, class = void> struct Takes : std::false_type {};"
        "template <class T> struct Takes<T,"
        " std::void_t<decltype(std::declval<T>().run(1))>> : std::true_type {};"
        "template <class T> std::false_type has(...);"
        " template <class T> std::true_type has(decltype(&T::run));"
        "template <class T> auto pick(T t, int) -> decltype(t.run(), 0) { return 1; }"
        "template <class T> int pick(T, long) { return 2; }",
        "return 100000 * Takes<A>::value + 10000 * Takes<B>::value + 1000 * decltype(has<A>(nullptr))::value"
        " + 100 * decltype(has<C>(nullptr))::value + 10 * pick(B{}, 0) + pick(C{}, 0);",
    ),
    "traits": (
        "struct A {}; struct B : A {}; enum class E : short { x }; short twice(int);",
        "return std::is_base_of_v<A, B> + 2 * std::is_base_of_v<B, A> + 4 * std::is_enum_v<E>"
        " + 8 * sizeof(std::common_type_t<int, double>) + 100 * std::tuple_size<std::array<int, 5>>::value"
        " + 1000 * std::extent_v<int[2][3], 1> + 10000 * std::conjunction_v<std::true_type,"
        " std::is_void<int>>"
        " + 100000 * sizeof(std::tuple_element_t<1, std::tuple<int, char>>) + std::is_convertible_v<A, int>;",
    ),
    "a reference in a class": (
        "struct Grid { int v[4]; struct Row { Row(Grid &g, int r) : g(g), r(r) {} Grid &g; int r;"
        " int &operator[](int c) { return g.v[2 * r + c]; } }; Row operator[](int r) "
        "{ return Row(*this, r); } };"
        "struct Alias { int &to; };",
        "Grid g{}; auto a = g[0]; auto b = g[1]; a[1] = 3; b[0] = 5; Alias x{g.v[3]}; x.to = 7;"
        "return digits(g.v, 4);",
    ),
    "constructors of bases": (
        "struct A { int a; A(int a) : a(a) {} int f(int) { return 1; } }; struct Z { int z; Z() : z(9) {} };"
        "struct B : A, Z { using Up = A; int b; B(int x) : Up(x + 1), b(x) {} };"
        "struct C : A { using A::A; using A::f; int f() { return 2; } };",
        "B b(1); C c(5); return 100000 * b.z + 10000 * b.a + 1000 * b.b + 100 * c.a + 10 * c.f(0) + c.f();",
    ),
    "designators beside defaults": (
        "struct P { int a = 1; int b; int c = 3; };",
        "P p{.b = 2}; return 100 * p.a + 10 * p.b + p.c;",
    ),
    "a range of the user's": (
        "struct R { int v[3]; int *begin() { return v; } int *end() { return v + 2; } }; struct P "
        "{ int x, y; };",
        "R r{{1, 2, 3}}; P all[2] = {{1, 2}, {3, 4}}; int s = 0; for (int x : r) s += x;"
        "for (auto [x, y] : all) s += 10 * x * y; return s;",
    ),
    "an arrow of the user's": (
        "struct P { int x; }; struct H { P *p; P *operator->() { return p; } };",
        "P p{4}; H h{&p}; return h->x;",
    ),
    "span": (
        "int sum(std::span<const int> s) { int r = 0; for (int x : s) r += x; return r; }",
        "int a[5] = {1, 2, 3, 4, 5}; std::span all(a); std::span<int> part(a + 1, 3); part[0] = 7;"
        "return sum(a) + 100 * sum(all.last(2)) + 10000 * part.subspan(1).size() + 100000 * part.back();",
    ),
    "apply and invoke": (
        "",
        "auto f = [](int a, int b) { return 10 * a + b; };"
        "return std::apply(f, std::make_tuple(1, 2)) + 100 * std::invoke(f, 3, 4) + std::min(1, 2,"
        " std::greater<>());",
    ),
}
ODD, PLUS_ONE = "[](int x) { return x % 2 == 1; }", "[](int x) { return x + 1; }"
CALLS = [
    *(
        "gcd(a[2] * 3, -18)",
        "lcm(a[2], 6)",
        "rotl(unsigned(a[0]), 4)",
        "rotr(48u, a[0])",
        "has_single_bit(4u)",
    ),
    *("pair{a[0], a[2]}.second", "bitset<8>(a[4]).count()", "bitset<8>(a[4]).test(2)"),
    *("fill(a, a + 2, 7), 0", "fill_n(a, 2, 7) - a", "copy(a, a + 3, b) - b", "move(a, a + 3, b) - b"),
    *("copy_backward(a, a + 4, a + 5) - a", f"copy_if(a, a + 5, b, {ODD}) - b", "reverse(a, a + 5), 0"),
    *("generate(b, b + 3, [&] { return a[0]++; }), 0", "for_each(a, a + 5, [](int &x) { x++; }), 0"),
    *(f"transform(a, a + 5, b, {PLUS_ONE}) - b", "transform(a, a + 2, a + 2, b, std::plus<int>()) - b"),
    *("replace(a, a + 5, 1, 8), 0", "swap_ranges(a, a + 2, b) - b", "reverse_copy(a, a + 4, b) - b"),
    *("rotate(a, a + 2, a + 5) - a", "find(a, a + 5, 4) - a", "find(a, a + 5, 9) - a", "count(a, a + 5, 1)"),
    *(f"{name}(a, a + 5, {ODD})" for name in ("any_of", "all_of", "none_of", "count_if")),
    *("equal(a, a + 2, b)", "min_element(a, a + 5) - a", "max_element(a, a + 4) - a", "iota(b, b + 4, 2), 0"),
    *("lower_bound(c, c + 5, 2) - c", "upper_bound(c, c + 5, 2) - c", "binary_search(c, c + 5, 3)"),
    *("accumulate(a, a + 5, 1)", "accumulate(a, a + 5, 1, std::multiplies<>())", "reduce(a, a + 5)"),
    *("inner_product(a, a + 5, c, 0)", f"transform_reduce(a, a + 5, 0, std::plus<>(), {PLUS_ONE})"),
    *("partial_sum(a, a + 4, b) - b", "exclusive_scan(a, a + 4, b, 1) - b", "exchange(a[0], 6)"),
    *("distance(std::begin(a), std::prev(std::end(a)))", "minmax(a[0], a[1]).first", "iter_swap(a, b), 0"),
]
ARRAYS = "int a[5] = {3, 1, 4, 1, 5}, b[5] = {}, c[5] = {1, 2, 2, 5, 7};"
CASES = LANGUAGE | {
    call: (
        "",
        f"{ARRAYS} long r = (std::{call}); return (r * 100000 + digits(a, 5)) * 100000 + digits(b, 5);",
    )
    for call in CALLS
}
HEADERS = "algorithm array bit bitset concepts cstdio functional numeric span tuple type_traits utility"


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    if not shutil.which("g++"):
        pytest.skip("needs g++")
    folder = tmp_path_factory.mktemp("cpp")
    lines = [*(f"#include <{name}>" for name in HEADERS.split()), DIGITS]
    lines += [
        f"namespace n{at} {{ {head} long probe() {{ {body} }} }}"
        for at, (head, body) in enumerate(CASES.values())
    ]
    calls = "".join(f'printf("%ld\\n", n{at}::probe());' for at in range(len(CASES)))
    (folder / "p.cpp").write_text("\n".join([*lines, f"int main() {{ {calls} }}"]))
    subprocess.run(["g++", "-std=c++20", "-w", "-fpermissive", "p.cpp"], cwd=folder, check=True)
    return dict(zip(CASES, map(int, subprocess.check_output([folder / "a.out"]).split()), strict=True))


@pytest.mark.parametrize("case", CASES)
def test_result_is_that_of_gcc(case, expected):
    declarations, body = CASES[case]
    assert sycl_result(DIGITS + declarations, body) == expected[case]
