"""The C++ that SYCL kernels use: each body is lowered, and its IR is run."""

import pytest

from lowering.reading import sycl_result

UNROLL = """
template <int... Is, class F> void each(std::integer_sequence<int, Is...>, F &&f) {
  (f(std::integral_constant<int, Is>{}), ...);
}
template <int N, class F> void unrolled(F &&f) { each(std::make_integer_sequence<int, N>{}, f); }
"""
STEPS = """
template <int I, int N> struct Steps {
  template <class F> static void run(const F &f) { f(I); Steps<I + 1, N>::run(f); }
};
template <int N> struct Steps<N, N> { template <class F> static void run(const F &) {} };
"""
LIST = """
template <class T, class... Ts> struct List { List(T t, Ts... ts) : head(t), tail(ts...) {} T head;
  List<Ts...> tail; };
template <class T> struct List<T> { List(T t) : head(t) {} T head; };
"""
POINT = "struct P { int x, y; };"

# Declarations, a function's body, and what it returns.
CASES = {
    "constexpr": (
        "constexpr int lg(int n) { return n < 2 ? 0 : 1 + lg(n / 2); }",
        "char a[lg(64)]; return sizeof a;",
        6,
    ),
    "constexpr loop": (
        "constexpr auto squares() { std::array<int, 4> a{}; for (int i = 0; i < 4; "
        "i++) a[i] = i * i; return a; }",
        "constexpr auto t = squares(); char a[t[3]]; return sizeof a;",
        9,
    ),
    "counted zeros": ("", "char a[__builtin_clz(1000)][__builtin_ctz(8)]; return sizeof a;", 66),
    "auto": ("", "auto a = 1.5f; auto b = 2u; const auto &c = b; return sizeof(a) + c;", 6),
    "reference": ("void bump(int &x) { x++; }", "int a = 1; int &r = a; r++; bump(r); return a;", 3),
    "reference result": (
        "int &at(int (&a)[2], int i) { return a[i]; }",
        "int a[2]{}; at(a, 1) = 5; return a[1];",
        5,
    ),
    "pointer to reference": ("void next(int *&p) { p++; }", "int a[2]{1, 2}, *p = a; next(p); return *p;", 2),
    "using": ("using word = short; template <int N> using row = word[N];", "row<3> r; return sizeof r;", 6),
    "namespaces": (
        "namespace a::b { constexpr int n = 2; } namespace c = a::b; namespace { int m() { return 3; } }",
        "using a::b::n; using namespace a; return c::n + n + b::n + ::m();",
        9,
    ),
    "enum class": ("enum class E : char { A, B };", "E e = E::B; return static_cast<int>(e) + sizeof(e);", 2),
    "casts": (
        "using w = uint8_t;",
        "int y = 257; return int(2.5) + (w)(uint32_t)y + w(y) + w{3} + unsigned(1);",
        8,
    ),
    "cast by decltype": ("", "char c = 1; c += decltype(c)(257); return c + decltype(c){1};", 3),
    "digit separators": ("", "return 1'000 + 0xF'F;", 1255),
    "default argument": ("int f(int a, int b = 4) { return a * b; }", "return f(2) + f(1, 1);", 9),
    "overloads": ("int f(int) { return 1; } int f(float) { return 2; }", "return f(1) * 10 + f(1.f);", 12),
    "member function": (
        "class C { int n = 1; public: void add(int k) { n += k; } int get() const { return this->n; } };",
        "C c; c.add(4); return c.get();",
        5,
    ),
    "member out of line": (
        "struct C { int n; C(int); int f(); }; C::C(int a) : n(a) {} int C::f() { return n; }",
        "return C(3).f();",
        3,
    ),
    "static member": (
        "struct C { static constexpr int n = 4; static int f() { return n; } };",
        "return C::f() + C::n;",
        8,
    ),
    "base class": (
        "struct A { int a = 1; int f() { return a; } }; struct B : A { int b = 2; };",
        "B b; return b.f() + b.b;",
        3,
    ),
    "base by reference": (
        "struct A { int a = 1; }; struct B : A { int b; }; int f(A &x) { return x.a; }",
        "B b; return f(b);",
        1,
    ),
    "converting constructor": (
        "struct A { int a; A(int x) : a(x + 1) {} }; struct B { A a; B(const A x) : a(x) {} };",
        "B b((A)2); B c(static_cast<A>(3)); return b.a.a + c.a.a;",
        7,
    ),
    "operators": (
        POINT + "P operator+(P a, P b) { return {a.x + b.x, a.y + b.y}; }"
        "P &operator*=(P &a, int k) { a.x *= k; return a; }",
        "P p = P{1, 2} + P{3, 4}; p *= 2; return p.x + p.y;",
        14,
    ),
    "subscript and conversion": (
        "struct V { int d[2]; int &operator[](int i) { return d[i]; } operator int() const { "
        "return d[1]; } };",
        "V v; v[1] = 4; return v + 1;",
        5,
    ),
    "dereference operator": ("struct I { int n; int operator*() { return n; } };", "I i{4}; return *i;", 4),
    "designated": (POINT, "P p{.x = 1, .y = 2}; return p.y;", 2),
    "structured binding": (
        POINT,
        "P p{1, 2}; auto [a, b] = p; auto &[c, d] = p; d = 5; return a + b + p.y;",
        8,
    ),
    "binding an array": ("", "std::array<int, 2> v{1, 2}; auto [a, b] = v; return a + b;", 3),
    "pair": (
        "std::pair<int, int> f() { return {1, 2}; }",
        "auto p = f(); return p.second + std::get<0>(p);",
        3,
    ),
    "tie": ("", "int a, b; std::tie(a, b) = std::make_tuple(1, 2); return a + b;", 3),
    "lambda": ("", "int s = 0; auto add = [&](int k) { s += k; }; add(2); add(3); return s;", 5),
    "lambda keeps its copy": ("", "int s = 1; auto get = [=] { return s; }; s = 5; return get();", 1),
    "mutable lambda": (
        "",
        "int s = 1; auto f = [s]() mutable { return ++s; }; f(); return 10 * f() + s;",
        31,
    ),
    "generic lambda": (
        "",
        "auto twice = [](auto x) -> decltype(x) { return x + x; }; return twice(2) + twice(.5f);",
        5,
    ),
    "lambda called at once": ("", "const int a = [&] { return 4; }(); return a;", 4),
    "function as an argument": (
        "int sq(int x) { return x * x; } template <class F> int on(F f) { return f(3); }",
        "return on(sq);",
        9,
    ),
    "function as a template argument": (
        "int sq(int x) { return x * x; } template <int (*F)(int)> int on() { return F(3); }",
        "return on<sq>();",
        9,
    ),
    "std::array": (
        "",
        "std::array<int, 3> a = {1, 2, 3}, b = a; b[0] = 9; return a.front() + b.at(0) + a.size();",
        13,
    ),
    "deduced std::array": ("", "std::array a{1, 2, 3}; return a[2] + a.size();", 6),
    "range for": (
        "",
        "int a[3] = {1, 2, 3}, s = 0; for (auto &x : a) x *= 2; for (int x : a) s += x; return s;",
        12,
    ),
    "range for over braces": ("", "int s = 0; for (int x : {1, 2, 3}) s += x; return s;", 6),
    "if with a declaration": ("", "if (int a = 2; a > 1) return a; return 0;", 2),
    "if constexpr": (
        "template <class T> int f(T x) { if constexpr (std::is_same_v<T, float>) return 1; "
        "else return x.no; }",
        "return f(1.f);",
        1,
    ),
    "function template": (
        "template <class T, int N> T sum(T (&a)[N]) { return a[0] + N; }",
        "int a[3]{4}; return sum(a);",
        7,
    ),
    "specialisation": (
        "template <int N> struct F { enum { v = N * F<N - 1>::v }; }; template <> struct F<0> { "
        "enum { v = 1 }; };",
        "return F<4>::v;",
        24,
    ),
    "variable template": (
        "template <class T> constexpr int bits = 8 * sizeof(T);",
        "return bits<short>;",
        16,
    ),
    "alias named as its template": (
        "template <int N> struct Q { static constexpr int n = N; }; struct L { using Q = Q<3>; };",
        "return L::Q::n;",
        3,
    ),
    "member template": (
        "struct S { template <int K> int f(int a) { return K * a; } };",
        "S s; return s.f<2>(3) + s.template f<1>(1);",
        7,
    ),
    "comparison in a constant": (
        "template <int V> struct S { static constexpr int a = V; static constexpr int b = a < 0 ? -a : 1; };",
        "char c[S<-3>::b]; return sizeof c;",
        3,
    ),
    "fold": (UNROLL, "int s = 0; unrolled<4>([&](auto i) { char a[i + 1]; s += sizeof a; }); return s;", 10),
    "expansion in an array": (
        "template <int... Is> int f() { int s = 0; using A = int[]; (void)A{0, (s += Is, 0)...}; return s; }",
        "return f<1, 2, 3>();",
        6,
    ),
    "recursive unroller": (STEPS, "int s = 0; Steps<0, 200>::run([&](int i) { s += i; }); return s;", 19900),
    "pack in an initialiser": (
        LIST + "template <class... Ts> struct W { W(Ts... a) : l(a...) {} List<Ts...> l; };",
        "W<int, int> w(1, 2); return w.l.tail.head;",
        2,
    ),
    "enable_if": (
        "template <class T, std::enable_if_t<std::is_integral<T>::value, int> = 0> int f(T) { return 1; }"
        "template <class T, std::enable_if_t<!std::is_integral<T>::value, int> = 0> int f(T) { return 2; }",
        "return 10 * f(1) + f(1.f);",
        12,
    ),
    "concept": (
        "template <class T> concept Small = sizeof(T) < 8; template <Small T> int f(T) { return 1; }"
        "template <class T> requires Small<T> int g(T) { return 2; }",
        "return f(1) + g(1);",
        3,
    ),
    "algorithms": (
        "",
        "int a = 1, b = 2; std::swap(a, b); return std::max(a, b) + std::min({4, 3, "
        "5}) + std::clamp(9, 0, 4);",
        9,
    ),
    "bits": ("", "char a[std::bit_width(5u) + std::bit_ceil(5u)]; return sizeof a;", 11),
    "size": ("", "int a[5]; return std::size(a) + std::numeric_limits<char>::digits;", 12),
    "ac_int wraps": ("", "ac_int<4, false> a = 15; a++; ac_int<4, true> b = 9; return a + b;", -7),
    "ac_int widens": ("", "ac_int<32, false> a = 0xffffffff; return (a * a) >> 32;", 2**32 - 2),
    "ac_int bits": (
        "",
        "ac_int<8, false> a = 0; a[1] = 1; a.set_slc(4, ac_int<2, false>(3)); return a.slc<5>(1).to_int();",
        25,
    ),
    "ac_intN": ("", "ac_intN::uint3 a = 9; ac_intN::int4 b = 15; return a + b;", 0),
    "ac_int helpers": ("", "return ac::nbits<5>::val + ac::log2_ceil<5>::val + ac::log2_floor<5>::val;", 8),
    "ac_int reductions": (
        "",
        "ac_int<3, false> a = 7, b = 0; return a.and_reduce() + a.or_reduce() + b.or_reduce();",
        2,
    ),
    "ac_fixed": ("", "ac_fixed<8, 4, true> a = 1.5, b = 2.25; return (a * b * 8).to_int();", 27),
    "bit-precise integer": ("", "unsigned _BitInt(3) a = 9; _ExtInt(4) b = 15; return a + b;", 0),
    "vec sizes": (
        "",
        "vec<float, 4> v; float3 w; return sizeof(v) + sizeof(v.x()) + sizeof(w.lo()) + v.size();",
        32,
    ),
    "restrict": (
        "int f(int *__restrict__ a, const int *__restrict b, int &__restrict c) { return *a; }",
        "int a = 2; return f(&a, &a, a);",
        2,
    ),
    "qualified pointers": (
        "int f(sycl::uchar *const __restrict a) { return *a; }",
        "uchar a = 2; return f(&a);",
        2,
    ),
    "attributes": (
        "[[nodiscard]] __attribute__((always_inline)) inline int f() noexcept { return 1; }",
        "[[maybe_unused]] int a = f(); return a;",
        1,
    ),
    "operator words": ("", "return (1 and not 0) + (0 or 0) + (3 xor 1);", 3),
    "local class": ("", "struct L { int a; int f() { return a; } } l{3}; return l.f();", 3),
}


@pytest.mark.parametrize("case", CASES)
def test_result(case):
    declarations, body, expected = CASES[case]
    assert sycl_result(declarations, body) == expected
