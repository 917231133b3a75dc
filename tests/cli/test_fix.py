import os
import stat
from pathlib import Path

import pytest

from loopsight.cli.commands import fix as command

SLOW = """\
__kernel void peak(__global const int *restrict level, __global int *restrict top, int n)
{
    *top = 0;  // so far
    for (int i = 0; i < n; i++)
        *top = *top * 3 + level[i];
}
"""
MENDED = """\
__kernel void peak(__global const int *restrict level, __global int *restrict top, int n)
{
    int top_value = 0;  // so far
    for (int i = 0; i < n; i++)
        top_value = top_value * 3 + level[i];
    *top = top_value;
}
"""
ALIASED = """\
__kernel void copy(__global const int *in, __global int *out, int n)
{
    for (int i = 0; i < n; i++)
        out[i] = in[i];
}
"""
SAVED_AS = {
    "plain": lambda text: text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "latin-1": lambda text: text.replace("so far", "Höhe in µm").encode("latin-1"),
    "astral": lambda text: ("// 🌊\n" + text.replace("so far", "🌊\u2028\f")).encode(),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
    "no last line end": lambda text: text.rstrip().encode(),
}


def read(name="k.cl"):
    return Path(name).read_bytes().decode()


@pytest.mark.parametrize("form", SAVED_AS)
def test_no_other_byte_changes(loopsight, form):
    result = loopsight("fix", "k.cl", files={"k.cl": SAVED_AS[form](SLOW)})
    assert result.status == 0
    assert Path("k.cl").read_bytes() == SAVED_AS[form](MENDED)


def test_it_says_what_it_did_and_then_has_nothing_to_do(loopsight):
    first = loopsight("fix", "k.cl", files={"k.cl": SLOW}).out
    assert "fixed: Keep `*top` in a private variable [memory-dependency, line 4]: II " in first
    assert "faster" in first and "k.cl: 1 fix applied" in first
    written = Path("k.cl").stat()
    assert "k.cl: 0 fixes applied" in loopsight("fix", "k.cl").out
    assert Path("k.cl").stat().st_ino == written.st_ino


def test_diff_leaves_the_file_and_has_standard_output_to_itself(loopsight):
    result = loopsight("fix", "--diff", "k.cl", files={"k.cl": SLOW})
    lines = result.out.splitlines(keepends=True)
    assert read() == SLOW
    assert lines[:3] == ["--- k.cl\n", "+++ k.cl\n", "@@ -1,6 +1,7 @@\n"]
    assert "".join(line[1:] for line in lines[3:] if line[0] != "-") == MENDED
    assert "1 fix to apply" in result.err


def test_an_assumption_needs_unsafe(loopsight):
    result = loopsight("fix", "k.cl", files={"k.cl": ALIASED})
    assert read() == ALIASED
    assert "with --unsafe: Add `restrict`" in result.out
    assert "assumes: `in` and `out` never overlap" in result.out
    loopsight("fix", "--unsafe", "k.cl")
    assert read() == ALIASED.replace("*", "*restrict ")


@pytest.mark.parametrize("word", ["memory-dependency", "private-variable", "coalesce,private-variable"])
def test_select(loopsight, word):
    loopsight("fix", "--unsafe", "--select", word, "k.cl", files={"k.cl": SLOW + ALIASED})
    assert read() == MENDED + ALIASED


def test_an_unknown_selection_is_refused(loopsight):
    result = loopsight("fix", "--select", "private", "k.cl", files={"k.cl": SLOW})
    assert (result.status, read()) == (2, SLOW)
    assert "private-variable" in result.err


def test_line_applies_a_refactoring_that_no_finding_asks_for(loopsight):
    source = ALIASED.replace("*", "*restrict ")
    loopsight("fix", "--line", "3", "k.cl", files={"k.cl": source})
    assert "{\n    #pragma unroll " in read()


@pytest.mark.parametrize("line", ["0", "7", "-1"])
def test_a_line_that_does_not_exist_is_refused(loopsight, line):
    result = loopsight("fix", f"--line={line}", "k.cl", files={"k.cl": SLOW})
    assert (result.status, read()) == (2, SLOW)
    assert f"k.cl has no line {line}" in result.err


def test_a_refusal_gives_its_reason(loopsight):
    source = SLOW.replace(
        "*top = *top * 3 + level[i];", "{ *top = *top * 3 + level[i]; if (i > 9 * n) return; }"
    )
    out = " ".join(loopsight("fix", "k.cl", files={"k.cl": source}).out.split())
    assert "not offered: " in out and "line 5 returns from within the loop" in out


def test_an_ignored_finding_is_not_fixed(loopsight):
    source = "// loopsight: ignore-file[memory-dependency]\n" + SLOW
    loopsight("fix", "--unsafe", "k.cl", files={"k.cl": source})
    assert read() == source


def test_an_included_file_needs_unsafe(loopsight):
    result = loopsight("fix", "k.cl", files={"k.cl": '#include "peak.h"\n', "peak.h": SLOW})
    assert read("peak.h") == SLOW
    assert "edits: peak.h" in result.out
    assert "edits: peak.h" in loopsight("fix", "--unsafe", "k.cl").out
    assert read("peak.h") == MENDED


def test_a_kernel_that_is_not_read_completely_is_left_alone(loopsight):
    source = SLOW.replace("*top = *top * 3 + level[i];", "{ *top = *top * 3 + level[i]; SHOW(@); }")
    result = loopsight("fix", "--unsafe", "k.cl", files={"k.cl": source})
    assert (result.status, read()) == (0, source)


def test_mode_and_symbolic_link_are_kept(loopsight):
    loopsight("check", "shared/k.cl", files={"shared/k.cl": SLOW})
    Path("shared/k.cl").chmod(0o640)
    Path("link.cl").symlink_to("shared/k.cl")
    loopsight("fix", "link.cl")
    assert Path("link.cl").is_symlink() and read("shared/k.cl") == MENDED
    assert stat.S_IMODE(Path("shared/k.cl").stat().st_mode) == 0o640
    assert [each.name for each in Path("shared").iterdir()] == ["k.cl"]


def test_a_read_only_file_is_refused(loopsight):
    Path("k.cl").write_text(SLOW)
    Path("k.cl").chmod(0o444)
    result = loopsight("fix", "k.cl")
    assert (result.status, read()) == (2, SLOW)
    assert "k.cl is read-only" in result.err


def test_a_file_that_is_saved_meanwhile_is_left_alone(loopsight, monkeypatch):
    def fix_all(*arguments, real=command.fix_all, **options):
        Path("k.cl").write_text("// newer\n" + SLOW)
        return real(*arguments, **options)

    monkeypatch.setattr(command, "fix_all", fix_all)
    result = loopsight("fix", "k.cl", files={"k.cl": SLOW})
    assert (result.status, read()) == (2, "// newer\n" + SLOW)
    assert "changed while it was being analysed" in result.err
    assert [each.name for each in Path().iterdir()] == ["k.cl"]


def test_a_full_disk_loses_nothing(loopsight, monkeypatch):
    def fsync(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    result = loopsight("fix", "k.cl", files={"k.cl": SLOW})
    assert (result.status, read()) == (2, SLOW)
    assert "k.cl: No space left on device" in result.err
    assert [each.name for each in Path().iterdir()] == ["k.cl"]


def test_a_bad_file_does_not_stop_the_others(loopsight):
    result = loopsight("fix", "missing.cl", "k.cl", files={"k.cl": SLOW})
    assert (result.status, read()) == (2, MENDED)
    assert "missing.cl: No such file" in result.err
