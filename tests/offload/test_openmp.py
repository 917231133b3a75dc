"""OpenMP's clauses settle what the analysis cannot, but not what it proves or they do not promise."""

import pytest

from loopsight.fixes.fix import apply_edits
from loopsight.offload.actions import offload_at
from loopsight.offload.advise import OffloadOptions, advise_offload
from loopsight.settings.schema import Settings
from support import reader

SCATTER = "b[at[i]] = a[i];"
SCRATCH = "for (int k = 0; k < 99; k++) w[k] = a[i] * k; b[i] = w[at[i]];"
ODD_SUM = "s = a[i] - (1 - s);"


def source(pragma, body):
    return f"""float a[9999], b[9999], w[99], t, s; int at[9999];
        void f() {{
        #pragma {pragma}
        for (int i = 1; i < 9999; i++) {{ {body} }}
        }}"""


def judged(pragma, body):
    files, options = reader({"p.cpp": source(pragma, body)}), OffloadOptions(targets=("gen9_gt2",))
    return min(
        advise_offload("p.cpp", Settings(), files, options).candidates, key=lambda each: each.location.start
    )


@pytest.mark.parametrize(
    ("clauses", "body", "independence"),
    [
        ("", SCATTER, "independent"),
        (" simd schedule(static, 4)", SCATTER, "independent"),
        (" private(w)", SCRATCH, "independent"),
        (" private(t)", "if (at[i]) t = a[i]; if (at[i]) b[i] = t;", "independent"),
        (" reduction(+ : s)", ODD_SUM, "reduction"),
    ],
)
def test_a_promise_is_evidence(clauses, body, independence):
    assert judged("scop", body).independence in ("dependent", "unknown")
    assert judged(f"omp parallel for{clauses}", body).independence == independence


@pytest.mark.parametrize(
    ("pragma", "body"),
    [
        ("omp parallel for", "a[i] = a[i - 1];"),
        ("omp parallel for", ODD_SUM),
        ("omp parallel for reduction(+ : s)", "s += a[i]; b[i] = s;"),
        ("omp parallel for reduction(+ : w[0:99])", "w[at[i]] += a[i];"),
        ("omp parallel for firstprivate(w)", SCRATCH),
        ("omp parallel for ordered", SCATTER),
        ("omp parallel for", '_Pragma("omp critical") b[at[i]] += a[i];'),
        ("omp simd", SCATTER),
    ],
)
def test_what_is_not_promised_or_cannot_be_true_is_none(pragma, body):
    assert judged(pragma, body).independence in ("dependent", "unknown")


def test_the_verdict_names_its_evidence_and_a_race():
    assert "by the word of its `omp parallel for`" in judged("omp parallel for", SCATTER).why
    assert "although it is an `omp parallel for`" in judged("omp parallel for", "a[i] = a[i - 1];").why
    assert judged("omp parallel for", "b[i] = a[i];").why == "iterations are independent"


@pytest.mark.parametrize(
    ("target", "clauses", "body", "written", "trusted"),
    [
        ("gen9_gt2", "", SCATTER, "parallel_for", "omp parallel for"),
        ("arria10", "", SCATTER, "[[intel::ivdep]]", "omp parallel for"),
        ("gen9_gt2", " private(w)", SCRATCH, "decltype(w) w;", "private"),
        ("gen9_gt2", " reduction(+:s)", ODD_SUM, "sycl::plus", "reduction"),
    ],
)
def test_a_port_keeps_the_promise_and_says_so(target, clauses, body, written, trusted):
    files = {"p.cpp": source(f"omp parallel for{clauses}", body)}
    (port,) = offload_at("p.cpp", 4, Settings(), reader(files), OffloadOptions(targets=(target,))).ports
    assert written in apply_edits(files, port.edits)["p.cpp"]
    assert f"It takes your `{trusted}` to be true." in port.notes
