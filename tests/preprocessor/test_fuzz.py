"""Any text at all is preprocessed or refused, and every position still leads back into a file."""

import os
import random

import pytest

from loopsight.errors import RefusedInput
from loopsight.preprocessor.cache import PreprocessorCache
from loopsight.preprocessor.preprocess import preprocess
from loopsight.preprocessor.tokens import split
from support import reader

# For a longer hunt, set LOOPSIGHT_SEEDS to a range such as 0:100000.
SEEDS = range(*map(int, os.environ.get("LOOPSIGHT_SEEDS", "0:400").split(":")))
DIRECTIVES = (
    *("define A", "define B ", "define F(x)", "define G(x, y)", "define V(...)", "define W(x, r...)"),
    *("define E()", "define", "undef A", "undef F", "if", "if 0", "if 1", "ifdef A", "ifndef", "elif"),
    *("else", "endif", "endif", 'include "h.h"', "include", "include_next <h.h>", "pragma", "pragma unroll"),
    *("error", "pragma once", 'pragma push_macro("A")', 'pragma pop_macro("A")', "line", ""),
)
CALLS = "A B F G V W E x y r F( G( V( W( E( ( ( ) ) ) , , # ## ## ... __VA_ARGS__ __VA_OPT__( defined"
OTHERS = "__LINE__ __FILE__ __COUNTER__ _Pragma( __has_include( 1 0 0x 1e+ 1' . + - / % << ? : < > ! && ;"
WORDS = (
    *CALLS.split(),
    *OTHERS.split(),
    *('"', "'", '"s"', "'c'", "'\\x'", '"h.h"', "<h.h>", 'R"(', ')"', "/*", "*/", "//", "\\", "\\\n", "\n"),
    *("{% if a %}", "{% for i in range(2) %}", "{% endif %}", "{{ i }}", "{#", "é", "\udc95", "\xa0"),
    "\ufeff",
)


def soup(chance):
    lines = []
    for _ in range(chance.randrange(1, 14)):
        words = [f"#{chance.choice(DIRECTIVES)}"] if chance.random() < 0.6 else []
        words += chance.choices(WORDS[: chance.choice([20, 32, len(WORDS)])], k=chance.randrange(9))
        lines.append("".join(word + chance.choice([" ", " ", ""]) for word in words))
    return "\n".join(lines)


def outcome(files, cache=None):
    try:
        return preprocess(["k.cl"], reader(files), [], ["."], cache, templates=True)
    except RefusedInput:
        return None


def seen(expanded):
    if expanded is None:
        return None
    tokens = ["".join(token.text.split()) for token in split(expanded.text)]
    return tokens, [(each.location.line, each.kind) for each in expanded.problems]


@pytest.fixture(scope="module")
def designs():
    return [{"k.cl": soup(chance), "h.h": soup(chance)} for chance in map(random.Random, SEEDS)]


def test_every_range_leads_back_into_a_file(designs):
    chance = random.Random(0)
    results = [(files, expanded) for files in designs if (expanded := outcome(files))]
    assert len(results) > len(designs) / 2
    for files, expanded in results:
        for _ in range(10):
            start, end = sorted(chance.choices(range(len(expanded.text) + 1), k=2))
            places = [find(start, end) for find in (expanded.display, expanded.spelling, expanded.editable)]
            for place in filter(None, [*places, *(problem.location for problem in expanded.problems)]):
                assert 0 <= place.start <= place.end <= len(files[place.path]), files


def test_an_edit_gives_the_same_result_with_a_warm_cache(designs):
    chance, cache = random.Random(0), PreprocessorCache()
    for files in designs:
        outcome(files, cache)
        at = chance.randrange(len(files["k.cl"]) + 1)
        edited = files | {"k.cl": files["k.cl"][:at] + chance.choice(WORDS) + files["k.cl"][at + 1 :]}
        assert seen(outcome(edited, cache)) == seen(outcome(edited)), edited


def test_line_ends_change_nothing(designs):
    for files in designs:
        windows = {path: text.replace("\n", "\r\n") for path, text in files.items()}
        assert seen(outcome(windows)) == seen(outcome(files)), files
