"""OpenCL C means what C says: each body is lowered, and its IR is run."""

import pytest

from loopsight.ir.expressions import Compose
from loopsight.ir.types import INT
from lowering.reading import nodes, opencl_kernel, opencl_result

PAIR = "typedef struct { int a, b; } pair;"

# Declarations, a function's body, and what it returns.
CASES = {
    "precedence": ("", "return 2 + 3 * 4 << 1 & 0x1f | 1;", 29),
    "division truncates": ("", "return -7 / 2 * 10 + -7 % 2;", -31),
    "unsigned wraps": ("", "uint x = 0; return x - 1;", 2**32 - 1),
    "narrow types promote": ("", "uchar a = 200, b = 100; return a + b;", 300),
    "assignment narrows": ("", "uchar a = 200; a += 100; return a;", 44),
    "mixed signs compare unsigned": ("", "return -1 < 1u;", 0),
    "literals": ("", "return 010 + 0x10 + 0b10 + 'a' + '\\n' + 1UL + (int)1.5e1f + (int).5;", 149),
    "increments": ("", "int i = 1; int a = i++; int b = ++i; return 10 * a + b;", 13),
    "short circuit": ("", "int n = 0; (0 && n++); (1 || n++); (1 && n++); return n;", 1),
    "comma": ("", "int a, b; return (a = 1, b = a + 1, a + b);", 3),
    "comparisons are no template": ("", "int a = 1, b = 2, c = 0; return a < b && b > (c);", 1),
    "two casts": ("", "int y = 300; return (uchar)(uchar)y;", 44),
    "casts by typedef": ("typedef short word;", "int y = -1; return (word)(uint8_t)y + (word)-y;", 256),
    "cast of a dereference": ("typedef float real;", "int a = 3, *p = &a; return (real)*p / 2 * 4;", 6),
    "name in parentheses": ("", "int a = 5, b = 2; return (a) - b + (a) * b + ((a) & b);", 13),
    "product is no declaration": ("", "int a = 2, b = 3; a * b; return b;", 3),
    "for": ("", "int s = 0; for (int i = 0, j = 9; i < j; i++, j--) s += j; return s;", 35),
    "while": ("", "int i = 0; while (1) { if (++i == 2) continue; if (i > 4) break; } return i;", 5),
    "do": ("", "int i = 9; do i++; while (i < 3); return i;", 10),
    "return from a loop": ("", "for (int i = 0;; i++) if (i * i > 50) return i;", 8),
    "switch": (
        "",
        "int s = 0; switch (2) { case 1: s += 1; case 2: s += 2; case 3: s += 4; break; default: s = 9; }"
        " return s;",
        6,
    ),
    "cases in braces": ("", "switch (4) { case 1: { return 1; } default: { return 7; } }", 7),
    "goto out of loops": (
        "",
        "int s = 0; for (int i = 0; i < 9; i++) for (int j = 0; j < 9; j++) { if (i == 2) goto done; s++; }"
        " s = -1; done: return s;",
        18,
    ),
    "goto to the end of a body": (
        "",
        "int s = 0; for (int i = 0; i < 4; i++) { if (i & 1) goto next; s += 10; next: s++; } return s;",
        24,
    ),
    "shadowing": ("", "int a = 1; { int a = 2; a++; } return a;", 1),
    "words of C++ as names": (
        "",
        "int new = 1, class = 2, this = 3, private_ = 4; return new + class + this;",
        6,
    ),
    "more words of C++": (
        "",
        "int protected = 1, final = 2, override = 3; return protected + final + override;",
        6,
    ),
    "channel and pipe as names": ("", "int channel = 3, pipe = 4; return channel * pipe;", 12),
    "long spellings": ("", "int a = 1; int b = 2; signed c = 3; long long d = 4; return a+b+c+d;", 10),
    "enum": ("typedef enum { A, B = 5, C, } e;", "e x = C; enum { D = C + 1 }; return x + D;", 13),
    "enum tag": ("enum mode { OFF, ON };", "enum mode m = ON; return m;", 1),
    "struct": (PAIR, "pair p = {1, 2}, q; q = p; q.b += 5; return p.b * q.b;", 14),
    "struct result": (PAIR + "pair make(int a) { return (pair){a, a + 1}; }", "return make(3).b;", 4),
    "designators": (PAIR, "pair p[3] = {[1] = {.b = 4}, [2].a = 5}; return p[1].b + p[2].a + p[0].a;", 9),
    "braces left out": (PAIR, "pair p[2] = {1, 2, 3, 4}; return p[1].a;", 3),
    "struct tag": ("struct s { char c; struct s *next; };", "struct s a; return sizeof a;", 16),
    "typedef before struct": ("typedef struct s s; struct s { int a; };", "s x = {4}; return x.a;", 4),
    "union": ("union u { char c[5]; int i; };", "return sizeof(union u);", 8),
    "packed": ("typedef struct __attribute__((packed)) { char c; int i; } t;", "return sizeof(t);", 5),
    "aligned": ("typedef struct { char c; } __attribute__((aligned(32))) t;", "return sizeof(t);", 32),
    "array of arrays": ("", "int a[2][3] = {{1, 2, 3}, {4, 5, 6}}; return a[1][2] + sizeof a[0];", 18),
    "length from the initialiser": ("", "short a[] = {1, 2, 3}; return sizeof(a) / sizeof(a[0]);", 3),
    "length from a constant": ("constant int n = 4;", "const int m = n * 2; char a[m]; return sizeof(a);", 8),
    "pointer into an array": ("", "int a[4] = {1, 2, 3, 4}; int *p = a + 1; p++; return *p + p[-1];", 5),
    "pointer to a row": ("", "int a[2][2] = {1, 2, 3, 4}; int (*r)[2] = a; return r[1][0];", 3),
    "array parameter": (
        "int at(int a[][2], int i) { return a[i][1]; }",
        "int a[2][2] = {1, 2, 3, 4}; return at(a, 1);",
        4,
    ),
    "output parameter": (
        "static inline void set(private int *p) { *p = 7; }",
        "int a; set(&a); return a;",
        7,
    ),
    "prototype": (
        "int f(int); int g(void) { return f(2); } int f(int x) { return x * x; }",
        "return g();",
        4,
    ),
    "overloadable": (
        "__attribute__((overloadable)) int f(int x) { return 1; }"
        "__attribute__((overloadable)) int f(float x) { return 2; }",
        "return 10 * f(1) + f(1.0f);",
        12,
    ),
    "constant table": ("__constant uchar table[] = {3, 1, 4};", "return table[2];", 4),
    "table declared ahead": ("extern constant int t[]; constant int t[] = {3, 1};", "return t[1];", 1),
    "string": ('constant char text[] = "ab";', "return text[1] + sizeof(text);", 101),
    "statement expression": ("", "int a = ({ int t = 3; t * 2; }); return a;", 6),
    "typeof": ("", "char a = 1; __typeof__(a) b = 2; typeof(a + 1) c; return sizeof(b) + sizeof(c);", 5),
    "omitted middle operand": ("", "int a = 0; return a ?: 4;", 4),
    "static assertion": ('_Static_assert(1, "");', '_Static_assert(sizeof(int) == 4, "int"); return 1;', 1),
    "null": ("", "int *p = NULL; return 1;", 1),
    "vector sizes": ("", "return sizeof(float3) + sizeof(uchar16) + vec_step(int4);", 36),
    "swizzle sizes": ("", "float8 v; return sizeof(v.lo) + sizeof(v.s01) + sizeof(v.even.x);", 28),
    "qualifier after the type": (
        "typedef int t;",
        "t const a = 1; t private b = 2; int const *const p = &a; return *p + b;",
        3,
    ),
    "many qualifiers": (
        "typedef int t;",
        "private volatile const t a = 1; const __private t b = 2; return b;",
        2,
    ),
    "arbitrary width": ("", "uint5_t a = 31; a++; int3_t b = 7; return a + b;", -1),
    "width by attribute": (
        "typedef unsigned int u9 __attribute__((__ap_int(9)));",
        "u9 a = 513; return a;",
        1,
    ),
    "width by template": ("typedef ap_uint<9> u9;", "u9 a = 513; return a;", 1),
    "limits": ("", "return INT_MAX - SHRT_MAX + (long)M_PI_F + FLT_MANT_DIG;", 2**31 - 2**15 + 27),
    "empty statements": (";", "int a = 1;; for (; a < 3; a++); return a;", 3),
}


@pytest.mark.parametrize("case", CASES)
def test_result(case):
    declarations, body, expected = CASES[case]
    assert opencl_result(declarations, body) == expected


def test_a_cast_to_a_union_fills_the_member_of_that_type():
    kernel = opencl_kernel("""
        typedef union { float f; int i; } u;
        kernel void k(global u *out, int n) { *out = (u)n; }""")
    (made,) = nodes(kernel, Compose)
    assert [(offset, part.type) for offset, part in made.parts] == [(0, INT)]
