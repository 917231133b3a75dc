"""Good and bad habits, as small whole kernels. Each file of `habits/` holds cases of the form

    === title | expectation | ...
    source

error|warning|info|hint CODE   that finding is there, at least so grave
no CODE                        it is not there at all
quiet, compiles                there is no warning or error; there is no error
says TEXT, never TEXT          in the message and remedy of the code that was named first
with NAME=VALUE                a setting
"""

from pathlib import Path

import pytest

from loopsight.rules.finding import SEVERITIES
from support import FLOOR_CODES, analyse_text

SYCL_PRELUDE = "#include <sycl/sycl.hpp>\nusing namespace sycl;\n"


def cases():
    for path in sorted(Path(__file__).with_name("habits").glob("*.txt")):
        for case in f"\n{path.read_text(encoding='utf-8')}".split("\n=== ")[1:]:
            heading, _, source = case.partition("\n")
            title, *clauses = heading.split(" | ")
            yield pytest.param(source, [clause.partition(" ")[::2] for clause in clauses], id=title)


def findings_of(source, clauses):
    settings = dict(text.split("=") for verb, text in clauses if verb == "with") | {"ignore": FLOOR_CODES}
    if "flags" in settings:
        settings["flags"] = (settings["flags"],)
    if "global_size" in settings:
        settings["global_size"] = (int(settings["global_size"]),)
    if "queue &" in source:
        return analyse_text(SYCL_PRELUDE + source, "k.cpp", **settings).findings
    return analyse_text(source, **settings).findings


@pytest.mark.parametrize(("source", "clauses"), list(cases()))
def test_habit(source, clauses):
    findings = findings_of(source, clauses)
    gravest = {finding.code: finding for finding in reversed(findings)}
    assert "incomplete-analysis" not in gravest
    for verb, text in clauses:
        if verb in SEVERITIES:
            assert SEVERITIES.index(gravest[text].severity) <= SEVERITIES.index(verb)
        elif verb == "no":
            assert text not in gravest
        elif verb == "quiet":
            assert [f.code for f in findings if f.severity in ("error", "warning")] == []
        elif verb == "compiles":
            assert [f.code for f in findings if f.severity == "error"] == []
        elif verb in ("says", "never"):
            first = gravest[clauses[0][1]]
            assert (text in f"{first.message} {first.remedy}") is (verb == "says")
        else:
            assert verb == "with"
