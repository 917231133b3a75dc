"""Quick fixes for what an analysis lacks, and variables in the editor's settings."""

import re
import tomllib

import pytest

from server.driver import ADD, SUM

SIZED = ADD.replace("1048576", "LENGTH")
TYPED = '#include "common/types.h"\n' + SUM.replace("double", "REAL")
SYCL = """\
#include <sycl/sycl.hpp>
void scale(sycl::queue &q, float *x, size_t rows, size_t columns, int steps) {
    q.parallel_for<class Scale>(sycl::range<2>(rows, columns), [=](sycl::item<2> item) {
        float value = x[item[0] * 4096 + item[1]];
        for (int i = 0; i < steps; i++)
            value *= 2;
        x[item[0] * 4096 + item[1]] = value;
    });
}
"""
CHASE = """\
__attribute__((max_global_work_dim(0)))
kernel void chase(global const int *restrict next, global int *restrict out, int n) {
    for (int i = 0; i < n; i++) {
        int at = i;
        #pragma unroll 2
        while (next[at] > 0)
            at = next[at];
        out[i] = at;
    }
}
"""


def settings(editor):
    return tomllib.loads((editor.folder / "loopsight.toml").read_text(encoding="utf-8"))


def until_codes(editor, name, codes):
    editor.until(lambda: [each.code for each in editor.shown(name)] == codes)


@pytest.mark.parametrize("source", [SIZED, TYPED, "#ifndef WIDE\n#error no width\n#endif\n" + ADD])
def test_no_message_names_an_option_of_the_command_line(editor, source):
    editor.open("k.cl", source)
    (found,) = editor.diagnostics("k.cl")
    assert "quick fix" in found.message
    assert not re.search(r"`-|--\w", found.message)


def test_a_macro_is_defined_for_this_source_alone(editor):
    editor.save("loopsight.toml", '# ours\nboard = "pac_a10"\n')
    editor.open("device/k.cl", SIZED)
    editor.act("device/k.cl", "LENGTH", "Define LENGTH")
    until_codes(editor, "device/k.cl", [])
    assert settings(editor) == {"board": "pac_a10", "paths": {"device/k.cl": {"defines": {"LENGTH": 1}}}}
    assert "put in the value of your build" in editor.client.messages[0].message
    assert editor.client.shown_documents[-1].uri.endswith("loopsight.toml")


def test_a_macro_gets_a_default_that_the_build_can_override(editor):
    editor.open("k.cl", SIZED)
    editor.act("k.cl", "LENGTH", "a default")
    assert (editor.texts["k.cl"], editor.codes("k.cl")) == (
        "#ifndef LENGTH\n#define LENGTH 1\n#endif\n" + SIZED,
        [],
    )


def test_the_build_files_supply_the_real_value(editor):
    editor.save("Makefile", "k.aocx: k.cl\n\taoc -DLENGTH=4096 k.cl\n")
    editor.save("k.cl", SIZED)
    editor.open("k.cl")
    assert editor.actions("k.cl", "LENGTH")[0].title.startswith("Draft loopsight.toml")
    editor.act("k.cl", "LENGTH", "Draft")
    until_codes(editor, "k.cl", [])
    assert "4,096 trips" in editor.hints("k.cl")[0][1]


def test_the_folders_that_hold_a_header_are_offered_the_nearest_first(editor):
    editor.save("vendor/lib/common/types.h", "typedef int REAL;\n")
    editor.save("a/b/include/common/types.h", "typedef double REAL;\n")
    editor.save("a/b/other/types.h", "")
    editor.open("a/b/c/d/k.cl", TYPED)
    titles = [each.title for each in editor.actions("a/b/c/d/k.cl", "#include")]
    assert re.findall(r"Add the folder (\S+),", " ".join(titles)) == ["a/b/include", "vendor/lib"]
    editor.act("a/b/c/d/k.cl", "#include", "a/b/include")
    until_codes(editor, "a/b/c/d/k.cl", ["data-dependency"])
    assert settings(editor) == {"version": 1, "paths": {"a/b/c/d/k.cl": {"include-dirs": ["a/b/include"]}}}


def test_a_header_that_is_nowhere_can_be_skipped(editor):
    editor.open("k.cl", '#include "generated.h"\n' + ADD)
    editor.act("k.cl", "#include", "Go on without generated.h")
    until_codes(editor, "k.cl", [])


@pytest.mark.parametrize(
    ("name", "source", "kernel", "comments"),
    [
        ("k.cl", ADD.replace("1048576", "n").replace("b)", "b, int n)"), "add", ["n=1048576"]),
        ("k.cpp", SYCL, "parallel_for", ["global_size=256,256 steps=256"]),
        ("k.cl", CHASE, "chase", ["n=4096", "trips=64"]),
    ],
    ids=["argument", "launch", "data"],
)
def test_missing_sizes_are_written_into_comments_that_give_a_time(editor, name, source, kernel, comments):
    editor.open(name, source)
    rate, offer = editor.lenses(name)
    assert (" per " in rate.command.title, offer.command.title) == (True, "set sizes")
    editor.execute(offer.command)
    by_lens = editor.texts[name]
    assert re.findall(r"// loopsight: ((?!ignore).*)", by_lens) == comments
    (lens,) = editor.lenses(name)
    assert re.match(r"about [\d.]+ m?s", lens.command.title)
    assert "incomplete-analysis" not in editor.codes(name)
    editor.change(name, source)
    editor.act(name, kernel, "State the sizes")
    assert editor.texts[name] == by_lens


def test_sizes_for_one_kernel_do_not_spoil_another(editor):
    flat = "kernel void flat(global int *a) { a[get_global_id(0)] = 1; }\n"
    grid = "kernel void grid(global int *a) { a[get_global_id(1) * 64 + get_global_id(0)] = 1; }\n"
    editor.open("k.cl", flat + grid)
    editor.act("k.cl", "flat", "State the sizes")
    assert re.findall(r"global_size=(.*)", editor.texts["k.cl"]) == ["1048576", "4096,4096"]
    assert "incomplete-analysis" not in editor.codes("k.cl")


@pytest.mark.parametrize(
    "given",
    [
        {"include-dirs": ["${workspaceFolder}/include"]},
        {"include-dirs": "${workspaceFolder:project}/include"},
        {"flags": "-I${workspaceFolder}/include"},
        {"flags": "aoc -I ${workspaceFolder:project}/include k.cl"},
    ],
    ids=str,
)
def test_a_setting_may_name_the_workspace_folder(editor, given):
    editor.save("include/common/types.h", "typedef double REAL;\n")
    editor.configure(**given)
    editor.open("device/k.cl", TYPED)
    assert (editor.codes("device/k.cl"), editor.client.messages) == (["data-dependency"], [])


def test_an_unknown_variable_is_named(editor):
    editor.configure(**{"include-dirs": ["${env:SDK}/include"]})
    editor.open("k.cl", ADD)
    editor.diagnostics("k.cl")
    assert "`${env:SDK}` is not known" in editor.client.messages[0].message


def test_a_custom_board_wins_over_the_listed_one(editor):
    editor.configure(board="pac_a10", customBoard="Stratix10")
    editor.open("k.cl", ADD)
    assert "Stratix 10" in editor.hover("k.cl", "add")
