"""What happens to every rule's problems: merging, weighing, ranking and ignoring."""

from dataclasses import replace

import pytest

from loopsight.rules.registry import all_rules
from rules.checks import analyse, found, kernel, only
from support import FLOOR_CODES, codes


def product(trips, name="p"):
    return f"float {name} = 1;\nfor (int i = 0; i < {trips}; i++) {name} *= in[i];\nout[{trips}] = {name};\n"


def test_findings_are_ranked_by_time_and_cold_loops_are_demoted():
    source = kernel(product(100, "cold") + product(500_000, "warm") + product(1_000_000, "hot"))
    findings = found("data-dependency", source)
    assert [(f.subject.recurrences[0].name, f.severity) for f in findings] == [
        ("hot", "warning"),
        ("warm", "warning"),
        ("cold", "hint"),
    ]
    assert findings[0].seconds == pytest.approx(2 * findings[1].seconds, rel=0.01)


def test_two_slow_loops_that_overlap_do_not_excuse_each_other():
    inner = "#pragma max_interleaving 1\nfor (int i = 0; i < {1}; i++) {0} *= in[i];\n"
    loops = inner.format("p", 1000) + inner.format("q", 1001)
    source = kernel(f"for (int r = 0; r < n; r++) {{ float p = r, q = -r;\n{loops}out[r] = p + q; }}")
    assert [finding.severity for finding in found("data-dependency", source)] == ["warning", "warning"]


def test_inlined_copies_and_several_kernels_share_one_finding():
    helper = "float all(global const float *x, int n) { float p = 1; while (n--) p *= x[n]; return p; }"
    first = kernel("out[0] = all(in, n); out[1] = all(in + n, n);", before=helper)
    second = kernel("out[0] = all(in, n);").replace("void k(", "void other(")
    assert only("data-dependency", first + second).location.line == 1


LOOP = "for (int i = 0; i < n; i++) p *= in[i];"


@pytest.mark.parametrize(
    ("lines", "ignored"),
    [
        (f"{LOOP} // loopsight: ignore[data-dependency]", True),
        (f"{LOOP} /* loopsight: ignore[random-access, data-dependency] why */", True),
        (f"// loopsight: ignore[data-dependency]\n{LOOP}", True),
        (f"// loopsight: ignore[data-dependency]\r\n// why\r\n#pragma unroll 1\r\n{LOOP}", True),
        (f"//\xa0loopsight:\xa0ignore[data-dependency]\n{LOOP}", True),
        (f"{LOOP}\n// loopsight: ignore-file[data-dependency]", True),
        (f"{LOOP} // loopsight: ignore[memory-dependency]", False),
        (f"p = 2; // loopsight: ignore[data-dependency]\n{LOOP}", False),
        (f"// loopsight: ignore[data-dependency]\np = 2;\n{LOOP}", False),
        (f'{LOOP} printf("loopsight: ignore[data-dependency]");', False),
    ],
)
def test_ignore_comments(lines, ignored):
    assert bool(found("data-dependency", kernel(f"float p = 1;\n{lines}\n*out = p;"))) is not ignored


def test_the_ignore_setting():
    assert found("data-dependency", kernel(product("n")), ignore=("data-dependency",)) == []


def test_a_rule_that_raises_costs_its_own_findings_alone(monkeypatch, caplog):
    source = kernel(product("n") + "for (int i = 0; i < n; i++) out[i] = in[index[i]];")
    before = codes(analyse(source))
    broken = replace(all_rules()["data-dependency"], check_kernel=lambda context, kernel: 1 / 0)
    monkeypatch.setitem(all_rules(), "data-dependency", broken)
    assert "random-access" in before
    before.remove("data-dependency")
    assert codes(analyse(source)) == before
    assert "data-dependency" in caplog.text
    assert "ZeroDivisionError" in caplog.text
    caplog.clear()


def test_the_copies_of_an_unrolled_nest_are_priced_together():
    inner = "#pragma max_interleaving 1\nfor (int i = 0; i < 1000; i++) p *= in[i];"
    source = kernel(
        f"#pragma unroll 2\nfor (int r = 0; r < 64; r++) {{ float p = r;\n{inner}\nout[r] = p; }}"
    )
    finding = only("data-dependency", source)
    assert finding.severity == "warning"
    assert finding.seconds > analyse(source).timing.seconds / 2


def test_a_kind_that_teaches_nothing_new_is_a_warning_once_in_a_design():
    def scaling(name):
        return kernel("for (int i = 0; i < n; i++) out[i] = in[i] * 0.3 + 0.1;").replace(
            "void k(", f"void {name}("
        )

    assert [f.severity for f in found("double-promotion", scaling("a") + scaling("b"))] == ["warning", "info"]


def test_a_serial_region_leaves_the_warning_to_the_slow_loop_inside():
    nest = "for (int r = 0; r < n; r++) { for (int i = 0; i < 100; i++) s += in[100 * r + i]; s += r; }"
    findings = analyse(kernel(f"double s = 0;\n{nest}\n*out = s;", "double"), ignore=FLOOR_CODES).findings
    assert [(f.code, f.severity) for f in findings] == [
        ("data-dependency", "warning"),
        ("serial-region", "info"),
    ]


def test_a_type_that_cannot_be_read_makes_no_warning_of_its_guess():
    findings = analyse(
        kernel("REAL p = 1;\nfor (int i = 0; i < n; i++) p = p * p / (p + index[i]);\n*out = p;")
    ).findings
    assert {each.severity for each in findings if each.code != "incomplete-analysis"} == {"info"}
