"""A file as editors really save it gives the result of the clean one, and a fix keeps its bytes."""

import json
import unicodedata
from pathlib import Path

import pytest

HEADER = "// COMMENT\n#define N 1024\n#define TWICE(x) \\\n  (2.0f * (x))\n"
SOURCE = """\
#include "sub dir/é.h"
/* COMMENT */
kernel void scale(global const float *in, global float *out) {
  // COMMENT
  #pragma unroll 2
  for (int i = 0; i < N; i++)
    out[i] = TWICE(in[i]);
}
"""


def commented(comment, encoding):
    return lambda content: content.replace(b"COMMENT", comment.encode(encoding))


VARIANTS = {
    "crlf": lambda content: content.replace(b"\n", b"\r\n"),
    "mixed line ends": lambda content: content.replace(b"\n", b"\r\n", 3),
    "cr": lambda content: content.replace(b"\n", b"\r"),
    "tabs": lambda content: content.replace(b"  ", b"\t"),
    "trailing spaces": lambda content: content.replace(b"\n", b"  \n"),
    "byte-order mark": lambda content: b"\xef\xbb\xbf" + content,
    "no final newline": lambda content: content.rstrip(),
    "no-break spaces": lambda content: content.replace(b" ", b"\xc2\xa0").replace(b"\xc2\xa0dir", b" dir"),
    "latin-1 no-break spaces": lambda content: content.replace(b"  ", b"\xa0\xa0"),
    "backslashes in paths": lambda content: content.replace(b"dir/", b"dir\\"),
    "utf-8": commented("größe 😀", "utf-8"),
    "latin-1": commented("größe", "latin-1"),
    # The last character of each of these ends in the byte of a backslash.
    "gbk": commented("计算乗", "gbk"),
    "shift-jis": commented("計算の表", "shift-jis"),
    "shift-jis and crlf": lambda content: commented("性能", "shift-jis")(content).replace(b"\n", b"\r\n"),
}


def saved(save):
    return {"my projé/k.cl": save(SOURCE.encode()), "my projé/sub dir/é.h": save(HEADER.encode())}


def report(loopsight, files):
    result = json.loads(loopsight("report", "my projé/k.cl", "--format", "json", files=files).out)
    return result["kernels"], [(each["code"], each["line"], each["message"]) for each in result["findings"]]


@pytest.mark.parametrize("save", VARIANTS.values(), ids=VARIANTS)
def test_the_result_is_that_of_the_clean_file(loopsight, save):
    clean = report(loopsight, saved(bytes))
    assert clean[1][0][:2] == ("missing-restrict", 6)
    assert report(loopsight, saved(save)) == clean
    assert loopsight("check").status == 1


@pytest.mark.parametrize("save", VARIANTS.values(), ids=VARIANTS)
def test_a_fix_keeps_every_other_byte(loopsight, save):
    loopsight("fix", "--unsafe", "--select", "missing-restrict", "my projé/k.cl", files=saved(save))
    fixed = Path("my projé/k.cl").read_bytes()
    assert b"restrict" in fixed
    assert fixed.replace(b"restrict ", b"") == save(SOURCE.encode())


@pytest.mark.parametrize("name", ["k.cl", "loopsight.toml", "compile_flags.txt", "compile_commands.json"])
def test_utf_16_is_named_as_the_cause(loopsight, name):
    result = loopsight("check", "k.cl", files={"k.cl": SOURCE, name: "-DN=1\n".encode("utf-16")})
    assert (result.status, result.out) == (2, "")
    assert name in result.err
    assert "UTF-16" in result.err


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_an_accent_in_a_name_is_part_of_it(loopsight, form):
    source = unicodedata.normalize(form, "kernel void k(global int *a, int größe) { a[0] = größe; }")
    assert "1 kernel in 1 file: no findings" in loopsight("check", files={"k.cl": source}).out


def test_flags_copied_from_a_typeset_guide(loopsight):
    out = loopsight("settings", "--flags", "aoc \u2013DN=4\xa0\u2013fp-relaxed k.cl").out
    assert "N=4" in out
    assert " -fp-relaxed" in out


@pytest.mark.parametrize("variant", sorted(VARIANTS.keys() - {"latin-1 no-break spaces"}))
def test_settings_files_give_the_result_of_the_clean_ones(loopsight, variant):
    save = VARIANTS[variant]
    files = {
        "loopsight.toml": b"# COMMENT\ndefines = { A = 1 }  # COMMENT\nclock = 200\n",
        "compile_flags.txt": b"# COMMENT\n-DB=2\n-I inc\n",
    }
    clean = loopsight("settings", files=files)
    assert "B=2" in clean.out
    assert loopsight("settings", files={name: save(content) for name, content in files.items()}) == clean
