"""Fixes applied one after another, on generated kernels."""

import re

import pytest

from fixing import analysed
from loopsight.fixes import batches, trial
from loopsight.fixes.fix import apply_edits
from loopsight.fixes.fix_all import fix_all
from slow_kernels import generate


@pytest.mark.parametrize("dialect", ["opencl", "sycl"])
@pytest.mark.parametrize("seed", range(14))
def test_fixing_ends_and_keeps_the_style(seed, dialect):
    source = generate(seed, dialect)
    analysis = analysed(source)
    outcome = fix_all(analysis, unsafe=True)
    (text,) = apply_edits(analysis.design.sources.texts, outcome.edits).values()
    after = analysed(text)
    assert not after.design.gaps
    assert fix_all(after, unsafe=True).applied == ()
    assert set(re.findall(r"\r?\n", text)) == set(re.findall(r"\r?\n", source))
    assert set("".join(re.findall(r"(?m)^[ \t]+", text))) == set("".join(re.findall(r"(?m)^[ \t]+", source)))
    assert sorted(re.findall(r"//.*", text)) == sorted(re.findall(r"//.*", source))
    assert not re.search(r"[ \t]\r?\n", text)


@pytest.mark.parametrize("seed", range(14))
def test_without_unsafe_nothing_is_assumed(seed):
    outcome = fix_all(analysed(generate(seed, "opencl")))
    assert all(fix.safe for fix in outcome.applied) and not any(fix.safe for fix in outcome.withheld)


def many_loops(*loops):
    head = "kernel void many(global const float *restrict a, global float *restrict out, int n) {\n"
    return head + "".join(loop.replace("@", str(at)) for at, loop in enumerate(loops)) + "}\n"


APART = "    for (int i = 0; i < n; i++)\n        out[i + n] = out[i] + a[i + @];\n"
MAY_MEET = "    for (int i = 0; i < 1000; i++)\n        out[i + n] = out[i] + a[i + @];\n"
PRODUCT = "    for (int i = 0; i < 65536; i++)\n        p *= a[i + @];\n"


def fixed(source, monkeypatch, **options):
    analysis, trials = analysed(source), []
    real = trial.analyse
    monkeypatch.setattr(trial, "analyse", lambda *given, **more: trials.append(given) or real(*given, **more))
    outcome = fix_all(analysis, **options)
    (text,) = apply_edits(analysis.design.sources.texts, outcome.edits).values()
    return outcome, text, len(trials)


def test_many_like_loops_are_mended_in_a_few_analyses(monkeypatch):
    outcome, text, trials = fixed(many_loops(*[APART] * 40), monkeypatch)
    assert text.count("#pragma ivdep") == len(outcome.applied) == 40
    assert all(re.match(r"II \d+ to 1; these 40 together: about", fix.effect) for fix in outcome.applied)
    assert trials < 6


def test_each_loop_of_a_batch_needs_its_own_proof(monkeypatch):
    _, text, _ = fixed(many_loops(*[APART, MAY_MEET] * 6), monkeypatch)
    assert re.findall(r"ivdep\s+for \(int i = 0; i < (\w+)", text) == ["n"] * 6


def test_a_batch_writes_what_its_fixes_write_one_by_one(monkeypatch):
    """The loops touch, and each fix brings in names and puts code on both sides of its loop."""
    source = many_loops("    float p = 1;\n", *[PRODUCT] * 6, "    *out = p;\n")
    assert len(fixed(source, monkeypatch)[0].withheld) == 6
    outcome, together, _ = fixed(source, monkeypatch, unsafe=True)
    assert all("together" in fix.effect for fix in outcome.applied) and outcome.analysis.complete
    monkeypatch.setattr(batches, "_FEWEST", 100)
    assert together == fixed(source, monkeypatch, unsafe=True)[1] != source
