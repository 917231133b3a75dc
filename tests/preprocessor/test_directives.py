"""Includes, pragmas, templates, mistakes and the cache."""

import random

import pytest

from loopsight.preprocessor import stretches
from loopsight.preprocessor.cache import PreprocessorCache
from loopsight.preprocessor.preprocess import preprocess
from loopsight.source.kinds import NotSourceCode
from support import reader


def run(source, files=None, **options):
    return preprocess(["src/k.cl"], reader({"src/k.cl": source} | (files or {})), **options)


def words(expanded):
    return " ".join(expanded.text.split())


def test_quotes_look_beside_the_file_first_and_angles_do_not():
    files = {"src/h.h": "near", "inc/h.h": "far"}
    assert words(run('#include "h.h"\n#include <h.h>', files, include_dirs=["inc"])) == "near far"


@pytest.mark.parametrize("name", ["..\\inc\\é h.h", "..\\\\inc\\\\é h.h", "../inc/é h.h"])
def test_include_paths_as_typed_on_any_system(name):
    assert words(run(f'#include "{name}"', {"inc/é h.h": "found"})) == "found"


def test_computed_include_pragma_once_and_has_include():
    source = '#define H "h.h"\n#include H\n#include H\n'
    source += '#if __has_include("h.h") && !__has_include(<no.h>)\nb\n#endif'
    assert words(run(source, {"src/h.h": "#pragma once\na"})) == "a b"


@pytest.mark.parametrize(
    "name", ["<vector>", "<stdio.h>", "<sycl/sycl.hpp>", '"CL/sycl.hpp"', '"dpc_common.hpp"', '"ihc_apint.h"']
)
def test_toolchain_headers_are_never_missing(name):
    assert run(f"#include {name}").problems == []


def test_the_real_sycl_headers_are_not_read():
    assert words(run("#include <sycl/sycl.hpp>", {"inc/sycl/sycl.hpp": "huge"}, include_dirs=["inc"])) == ""


def test_a_missing_header_is_said_once_with_its_name():
    (problem,) = run('a\n#include "sizes.h"\n#include "sizes.h"\nb').problems
    assert (problem.kind, problem.location.line) == ("missing-header", 2)
    assert problem.names == ("sizes.h",)


def test_a_skipped_header_is_not_missed():
    assert run('#include "sizes.h"', skip_headers=["sizes.h"]).problems == []


def test_several_files_share_macros_and_may_redefine_them():
    files = {"a.cl": "#define N 1\nN", "b.cl": "N\n#define N 2\nN M"}
    expanded = preprocess(list(files), reader(files), [("M", "3")])
    assert (words(expanded), expanded.problems) == ("1 1 2 3", [])


def test_pragma_arguments_are_expanded_but_not_names_or_extensions():
    source = '#pragma ii ii\n#pragma OPENCL EXTENSION ii : enable\n_Pragma("ii ii")'
    lines = run(source, defines=[("ii", "4")]).text.split("\n")
    assert [line for line in lines if line] == [
        "#pragma ii 4",
        "#pragma OPENCL EXTENSION ii : enable",
        "#pragma ii 4",
    ]


def test_a_raw_string_hides_what_looks_like_code():
    assert words(run('f(R"x(" /*\n#error no\n)x", N)', defines=[("N", "4")])).endswith('", 4)')


@pytest.mark.parametrize(
    ("broken", "message"),
    [
        ("#if 1", "has no `#endif`"),
        ("#endif", "has no `#if`"),
        ("#if 1 +\n#endif", "a value is missing"),
        ("#if 1 / 0\n#endif", "divides by zero"),
        ("#def", "is not a directive"),
        ("#define G(", "is incomplete"),
        ('#include "h', "names no file"),
        ("#error set VEC", "set VEC"),
        ("F(1, ", "is never closed"),
        ("F(1)", "takes 2 arguments, not 1"),
    ],
)
def test_a_mistake_is_named_and_the_rest_is_expanded(broken, message):
    expanded = run(f"#define N 4\n#define F(a, b) a\n{broken}\nend N")
    (problem,) = expanded.problems
    assert message in problem.message
    assert problem.location.line == 3
    assert words(expanded).endswith("end 4")


TEMPLATE = """\
{% if extra is defined %} int extra; {% else %} int plain; {% endif %}
{% for i in range(copies) %}{# one each #}
kernel void copy_{{ 2*i + 1 }}_of({{ attributes[i] }} int n) { int a[1][1] = {{7}, }; }
{% endfor %}
"""


def test_a_template_is_refused_with_its_line():
    with pytest.raises(NotSourceCode, match=r"Jinja template \(see line 2\)"):
        run("\n" + TEMPLATE)


def test_a_template_can_be_read_as_one_copy_in_place():
    expanded = run(TEMPLATE, templates=True)
    assert words(expanded) == "int plain; kernel void copy_1_of ( int n) { int a[1][1] = {{7}, }; }"
    assert expanded.text.index("int n") == TEMPLATE.index("int n")
    assert [problem.kind for problem in expanded.problems] == ["template"]


def test_an_edit_expands_only_its_own_stretch(monkeypatch):
    source = "#define N 4\na[N];\n#pragma unroll N\nb[N];\n#pragma ivdep\nc[N];"
    cache = PreprocessorCache()
    run(source, cache=cache)
    calls = []
    expand = stretches.StretchExpander.expand
    monkeypatch.setattr(
        stretches.StretchExpander,
        "expand",
        lambda self, text, *rest: calls.append(text) or expand(self, text, *rest),
    )
    run(source.replace("b[", "bb["), cache=cache)
    assert calls == ["\nbb[N];\n"]


PIECES = [
    *("\n#define A B\n", "\n#define B 2\n", "\n#define F(x) A x\n", "\n#undef A\n"),
    *("\n#define G(x, ...) F(#x ## __VA_OPT__(", "_Pragma("),
    *("\n#if ", "\n#ifdef A\n", "\n#else\n", "\n#endif\n", "\n#pragma unroll ", '\n#include "h.h"\n'),
    *("A", "B", "F", "G", "F(", "__LINE__", "__COUNTER__", "defined", "{% if", "%}", "{{", "}}", "R"),
    *"()(),\"'\\#\n\r \t1.é\udc95\x0c\ufeff",
    *("/*", "*/", "//", "\\\n", "\r\n"),
]  # fmt: skip


def test_any_text_is_mapped_and_the_cache_changes_nothing():
    chance, cache = random.Random(0), PreprocessorCache()
    pieces = []
    for _ in range(1500):
        pieces.insert(chance.randint(0, len(pieces)), chance.choice(PIECES))
        pieces = pieces[-chance.randint(10, 60) :]
        source, header = "".join(pieces), {"src/h.h": "#define B (A)\nB"}
        fresh, cached = run(source, header, templates=True), run(source, header, templates=True, cache=cache)
        assert fresh == cached, source
        assert fresh.text.isascii()
        for _ in range(5):
            start, end = sorted(chance.randint(0, len(fresh.text)) for _ in range(2))
            for lookup in (fresh.display, fresh.editable, fresh.spelling):
                if location := lookup(start, end):
                    assert 0 <= location.start <= location.end <= len(fresh.texts[location.path]), source
