"""Input past a limit is refused by name. `benchmarks/stress.py` measures how quickly."""

import os

import pytest

from loopsight.errors import RefusedInput
from loopsight.preprocessor import expansion
from loopsight.preprocessor.preprocess import preprocess
from loopsight.source.files import read_file
from support import reader

DOUBLING = "".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(60))


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ('#include "k.cl"\n#include "k.cl"', "nested includes"),
        ('#include "empty.h"\n' * 10_001 + '#include "empty.h"', "10,000 includes"),
        (DOUBLING + "M60", "macros expand to more than"),
        ("#define M0\n" + DOUBLING + "#if M60\n#endif", "macros expand to more than"),
        ("#define C(x) x##x\n#define D(x) C(x)\n" + "D(" * 50 + "a" + ")" * 50, "macros expand to more than"),
        ("#define F(x) x\n" + "F(" * 101 + "1" + ")" * 101, "nest more than 100 deep"),
        ("#define F(x) x\n" + "F(" * 10_000, "macros expand to more than"),
        ("#\n" * 30_001, "directives"),
        (" " * 4_000_001, "the limit is 4,000,000"),
        ("\x7fELF\0\0", "binary file"),
    ],
    ids=lambda text: text[:20],
)
def test_refusal(source, message, monkeypatch):
    monkeypatch.setattr(expansion, "MAX_MACRO_TOKENS", 30_000)
    with pytest.raises(RefusedInput, match=message):
        preprocess(["k.cl"], reader({"k.cl": source, "empty.h": ""}))


def test_a_deep_condition_is_a_mistake_and_not_a_crash():
    (problem,) = preprocess(["k.cl"], lambda _: f"#if {'(' * 5000}1{')' * 5000}\n#endif").problems
    assert "nests more than" in problem.message


def test_a_pipe_or_folder_is_never_opened(tmp_path):
    os.mkfifo(tmp_path / "pipe.h")
    (tmp_path / "folder.h").mkdir()
    (tmp_path / "k.cl").write_text('#include "pipe.h"\n#include "folder.h"\nrest')
    expanded = preprocess([str(tmp_path / "k.cl")], read_file)
    assert ["is not a regular file" in problem.message for problem in expanded.problems] == [True, True]
    assert "rest" in expanded.text
