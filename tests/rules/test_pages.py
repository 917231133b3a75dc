"""Every rule's page is true: it fires on its Example, and is silent on what to write Instead."""

import re
import runpy
from pathlib import Path

import pytest

from loopsight.cli.main import main
from loopsight.rules.registry import all_rules
from support import analyse_text, codes

DOCS = Path(__file__).parents[2] / "docs"
FENCE = re.compile(r"^```(opencl|sycl)([^\n]*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def examples(heading):
    for code, rule in all_rules().items():
        section = rule.page.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
        for fence in FENCE.finditer(section) if section else [None]:
            yield pytest.param(code, fence, id=code)


def analyse_example(fence):
    assert fence, "every page needs an Example and an Instead"
    language, options, source = fence.groups()
    pairs = (option.split("=") for option in options.split())
    settings = {name: int(value) if value.isdigit() else value for name, value in pairs}
    if language == "sycl":
        return analyse_text(f"#include <sycl/sycl.hpp>\n{source}", "k.cpp", **settings)
    return analyse_text(source, **settings)


@pytest.mark.parametrize(("code", "fence"), list(examples("Example")))
def test_the_example_fires(code, fence):
    assert code in codes(analyse_example(fence))


@pytest.mark.parametrize(("code", "fence"), list(examples("Instead")))
def test_the_cure_is_silent(code, fence):
    analysis = analyse_example(fence)
    assert analysis.estimate.kernels
    assert {code, "incomplete-analysis"}.isdisjoint(codes(analysis))


def test_the_manual_is_up_to_date():
    rendered = runpy.run_path(str(DOCS / "write_rules.py"))["render"]()
    assert (DOCS / "rules.md").read_text(encoding="utf-8") == rendered, "run python docs/write_rules.py"


def test_explain_prints_a_page(capsys):
    assert main(["explain", "missing-restrict"]) == 0
    assert "kernel_args_restrict" in capsys.readouterr().out


def test_explain_alone_lists_every_rule(capsys):
    assert main(["explain"]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == list(all_rules())


def test_explain_suggests_the_code_that_was_meant(capsys):
    assert main(["explain", "missing_restrict"]) == 2
    assert "did you mean 'missing-restrict'" in capsys.readouterr().err


def test_the_codes_that_scripts_rely_on_all_have_a_rule():
    promised = """
        data-dependency memory-dependency missing-restrict loop-not-pipelined serial-region unsafe-ivdep
        ii-not-achievable unroll-remainder unroll-unknown-trip-count unroll-too-large does-not-fit
        double-promotion expensive-operator pointer-in-struct struct-alignment strided-access random-access
        unaligned-access bandwidth-bound local-memory-arbitration dynamic-register-index channel-depth
        channel-rate-mismatch channel-deadlock channel-call-sites work-item-dependent-loop
        single-task-candidate invalid-attribute outdated-spelling incomplete-analysis over-budget
    """
    assert set(promised.split()) <= set(all_rules())


@pytest.mark.parametrize(("code", "fence"), list(examples("Example")))
def test_a_comment_silences_the_example(code, fence):
    language, options, source = fence.groups()
    lines = source.split("\n")
    for finding in analyse_example(fence).findings:
        if finding.code == code:
            lines[finding.location.line - 1 - (language == "sycl")] += f" // loopsight: ignore[{code}]"
    commented = FENCE.match(f"```{language}{options}\n" + "\n".join(lines) + "```")
    assert code not in codes(analyse_example(commented))
