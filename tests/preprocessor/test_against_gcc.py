"""The same tokens as `gcc -E`, on written cases and on generated ones."""

import random
import subprocess

import pytest

from loopsight.preprocessor.preprocess import preprocess
from loopsight.preprocessor.tokens import split

CASES = {
    "suffix is not a name": "#define f 2\n#define x1F 3\n1.0f + 0x1F + 1e+f + f",
    "strings and comments": "#define N 4\n\"N /* N */\" 'N' /* N */ N // N\n\"a\\\"N\" '\"' N '\\'' N",
    "no merging": "#define M -1\n#define P +\n#define E\n#define I(x) x\n-M P+P I(a)b +E+ I(1)I(2) I(<)<",
    "self reference": "#define a a + b\n#define b a\n#define f(x) x f(x)\na b f(f(1))",
    "name without call": "#define f(x) [x]\nf + f\n(1) f\n#define Z\n(2)",
    "result takes more": "#define f(x) [x]\n#define g f\n#define h(x) g\n#define E\ng(1) h(0)(2) g E (3) g",
    "open parenthesis": "#define f(x) [x]\n#define OPEN f(1 +\nOPEN (2) + 3) OPEN 4)",
    "rescan across the end": "#define f(a) a*g\n#define g(a) f(a)\nf(2)(9)",
    "stringify": "#define s(x) #x\n#define t(x) s(x)\n#define N 4\ns( a  +  \"b\\n\" 'c' ) t(N) s(N) s()",
    "paste": "#define c(a, b) a ## b\n#define d(a, b) c(a, b)\n#define N 4\n#define xN 7\n"
    "c(x, N) d(float, N) c(, y) c(y, ) c(,) c(<, <=) c(1, e) c(a b, c d)",
    "variadic": "#define v(a, ...) g(a, __VA_ARGS__)\n#define w(a, r...) g(a, ##r)\n"
    "#define o(a, ...) g(a __VA_OPT__(, __VA_ARGS__))\nv(1, 2, (3, 4)) w(1) w(1, 2, 3) o(1) o(1, 2)",
    "deferred": "#define E()\n#define D(m) m E()\n#define X(a) a\n#define A() 1\nD(A)() X(D(A)())",
    "splices": '#define LO\\\nNG(a) a \\\n + 1\nLONG(2) fo\\\no +\\\n+ "a\\\nb" // c \\\n hidden\nshown',
    "comment in a directive": "#define A 1 /* one\n two */ + 2 // three\n /* x */ # /* y */ define B 3\nA B",
    "directives in a call": "#define f(a, b) b a\nf(1\n#if 0\n+ 2)\n#else\n+ 3\n#endif\n, 4) end",
    "conditions": "#define A 2\n#if A == 1\na\n#elif defined A && !defined(B)\nb\n#elif 1\nc\n#endif",
    "skipped groups": "#if 0\n#if 1\na\n#else\nb\n#endif\n#bogus\ndon't\n#else\nc\n#endif",
    "arithmetic": "#if -1 < 0u || -7 / 2 != -3 || -7 % 2 != -1 || (0 && 1 / 0) || '\\n' != 10 || 010 != 8\n"
    "wrong\n#endif\n#if (1 ? 2 : 3) << 3 == 0x10L && ~0 == -1 && 18446744073709551615 > 0\nright\n#endif",
    "defined from a macro": "#define HAS defined(A)\n#define A\n#if HAS\nyes\n#endif",
    "redefinition": "#define A 1\nA\n#undef A\nA\n#define A 2\nA",
    "push and pop": '#define A 1\n#pragma push_macro("A")\n#undef A\nA\n#pragma pop_macro("A")\nA',
    "built in": "#define L __LINE__\nL\n\nL __COUNTER__ __COUNTER__\n#if __LINE__ == 5\nyes\n#endif",
    "digit separators": "#define N 4\n1'000 + N + 2'000",
    "pragma operator": '#define P(x) _Pragma(#x)\na P(ivdep array(b)) c _Pragma("ii 2") d',
    "pragma in a call": "#define f(a) a\nf(\n#pragma ivdep\ny)",
}


def ours(source):
    expanded = preprocess(["k.cl"], lambda _: source)
    return [token.text for token in split(expanded.text)], expanded.problems


def gccs(source):
    command = ["gcc", "-E", "-P", "-undef", "-nostdinc", "-w", "-std=gnu2x", "-x", "c", "-"]
    done = subprocess.run(command, input=source + "\n", capture_output=True, text=True, check=False)
    return None if done.returncode else [token.text for token in split(done.stdout)]


@pytest.mark.parametrize("source", CASES.values(), ids=CASES)
def test_written_case(source):
    assert ours(source) == (gccs(source), [])


def generated_macros(chance):
    arities = {name: chance.choice([None, None, 0, 1, 1, 2]) for name in "ABCDE"}

    def words(parameters, depth):
        parts = []
        for _ in range(chance.randrange(4)):
            name = chance.choice([*arities, *parameters, *parameters, "u", "7", "+", "-"])
            if arities.get(name) is not None and depth and chance.random() < 0.8:
                name += f"({', '.join(words(parameters, depth - 1) for _ in range(arities[name]))})"
            elif name in parameters:
                name = chance.choice([name, name, f"#{name}", f"{name} ## u", f"u ## {name}"])
            parts.append(name)
        return " ".join(parts)

    lines = []
    for name, arity in arities.items():
        parameters = ["x", "y"][: arity or 0]
        head = name if arity is None else f"{name}({', '.join(parameters)})"
        lines.append(f"#define {head} {words(parameters, 2)}")
    return "\n".join([*lines, *(words([], 3) + " ;" for _ in range(5))])


def generated_condition(chance, depth=4):
    if not depth or chance.random() < 0.2:
        return chance.choice(["0", "1", "2", "7", "3u", "0x7fffffffffffffff", "U", "'a'", "defined U"])
    left, right, third = (generated_condition(chance, depth - 1) for _ in range(3))
    symbol = chance.choice(["+", "-", "*", "&", "|", "^", "&&", "||", "<", "<=", ">", ">=", "==", "!="])
    shapes = [f"{left} {symbol} {right}", f"({left} {symbol} {right})", f"({left} ? {right} : {third})"]
    return chance.choice([*shapes, f"{chance.choice('-~!')} {left}", f"({left}) / 3", f"(({left}) >> 2)"])


def test_generated_macros():
    sources = [generated_macros(random.Random(seed)) for seed in range(150)]
    valid = {source: expected for source in sources if (expected := gccs(source)) is not None}
    assert len(valid) > 60
    for source, expected in valid.items():
        assert ours(source)[0] == expected, source


def test_generated_conditions():
    chance = random.Random(1)
    source = "".join(f"#if {generated_condition(chance)}\nyes{number}\n#endif\n" for number in range(500))
    assert ours(source) == (gccs(source), [])
