import pytest

from rules.checks import analyse, found, kernel, only, warnings

LOOP = "for (int i = 0; i < n; i++)"


def unrolled(factor, trips, statement="out[j] = in[j];"):
    return kernel(f"#pragma unroll {factor}\nfor (int j = 0; j < {trips}; j++) {statement}")


def polynomial(factor):
    lanes = (
        f"#pragma unroll {factor}\nfor (int j = 0; j < 4096; j++) best = max(best, (int)sin(x * (j + 2)));"
    )
    return kernel(f"{LOOP} {{ float x = in[i]; int best = 0;\n{lanes}\nout[i] = best; }}")


def test_a_remainder_names_the_factors_that_divide():
    assert "unroll by 5 or 10" in only("unroll-remainder", unrolled(8, 10)).remedy


def test_a_small_remainder_is_a_hint():
    assert only("unroll-remainder", unrolled(8, 10_001)).severity == "hint"


@pytest.mark.parametrize(("factor", "trips"), [(8, 64), (8, 5), (8, "n"), (1, 7)])
def test_no_remainder(factor, trips):
    assert found("unroll-remainder", unrolled(factor, trips)) == []


def test_a_full_unroll_names_the_bound_that_is_not_constant():
    assert "`n`" in only("unroll-unknown-trip-count", unrolled("", "n")).message


def test_a_bound_that_inlining_makes_constant_is_known():
    helper = "float sum(global const float *p, int m) { float s = 0;\n#pragma unroll\n"
    helper += "for (int j = 0; j < m; j++) s += p[j]; return s; }"
    assert found("unroll-unknown-trip-count", kernel("*out = sum(in, 8);", before=helper)) == []


def test_unrolling_past_the_port_names_the_factor_that_fills_it():
    source = unrolled(256, 1 << 20)
    assert only("unroll-too-large", source).subject.factor == 16
    assert only("unroll-too-large", source, board="pac_a10").subject.factor == 32
    assert len(warnings(source)) == 1
    assert found("unroll-too-large", unrolled(16, 1 << 20)) == []


def test_the_factor_that_is_said_to_fit_is_the_largest_that_does():
    factor = only("unroll-too-large", polynomial(1024)).subject.factor
    assert analyse(polynomial(factor)).estimate.fits
    assert not analyse(polynomial(2 * factor)).estimate.fits


def test_not_fitting_is_one_error_at_the_pragma():
    source = polynomial(1024)
    finding = only("does-not-fit", source)
    assert finding.severity == "error"
    assert "#pragma unroll" in source.splitlines()[finding.location.line - 1]
    assert "unroll-too-large" not in warnings(source)


def array(words):
    return kernel(f"float held[{words}];\n{LOOP} held[i] = in[i];\n{LOOP} out[i] = held[index[i]];")


def test_not_fitting_names_the_array_and_a_size_that_fits():
    finding = only("does-not-fit", array(1 << 23))
    assert "`held` (32 MiB" in finding.message
    assert "shrink it to 4 MiB" in finding.remedy
    assert found("does-not-fit", array(1 << 20)) == []


def test_not_fitting_is_no_error_while_part_of_the_design_is_unread():
    findings = analyse('#include "missing.h"\n' + array(1 << 23)).findings
    assert [f.severity for f in findings if f.code == "does-not-fit"] == ["warning"]


def test_a_double_literal_leads_to_its_definition():
    source = kernel(f"{LOOP} out[i] = in[i] * GAIN + 0.1;", before="#define GAIN 0.3")
    finding = only("double-promotion", source)
    assert "`GAIN` and `0.1`" in finding.message
    assert [note.location.line for note in finding.notes] == [1]


@pytest.mark.parametrize(
    ("statement", "element"),
    [
        ("out[i] = in[i] * 0.3f;", "float"),
        ("out[i] = in[i] * 0.3;", "double"),
        ("out[i] = (double)in[i] * 0.3;", "float"),
        ("{ float gain = 0.3; out[i] = in[i] * gain; }", "float"),
        ("out[i] = in[i] * (float)(1.0 / 3.0);", "float"),
        ("{ double wide = in[i] * 0.3; out[i] = wide * wide; }", "float"),
    ],
)
def test_doubles_that_are_meant_or_folded_are_silent(statement, element):
    assert found("double-promotion", kernel(f"{LOOP} {statement}", element)) == []


def test_a_library_constant_has_a_float_twin():
    assert only("double-promotion", kernel(f"{LOOP} out[i] = in[i] * M_PI;")).remedy == "write `M_PI_F`"


def test_the_single_precision_flag_silences_literals():
    source = kernel(f"{LOOP} out[i] = in[i] * 0.3;")
    assert found("double-promotion", source, flags=("-cl-single-precision-constant",)) == []


@pytest.mark.parametrize(
    ("value", "advice"),
    [("i % index[0]", "second counter"), ("index[i] % n", "power of two"), ("in[i] / in[n]", "reciprocal")],
)
def test_an_expensive_operator_gets_its_own_remedy(value, advice):
    assert advice in only("expensive-operator", kernel(f"{LOOP} out[i] = {value};")).remedy


@pytest.mark.parametrize(
    "value", ["index[i] % 16", "index[i] / 8", "in[i] / 4", "n % index[0]", "sqrt(in[i])"]
)
def test_cheap_needed_or_hoisted_operators_are_silent(value):
    assert found("expensive-operator", kernel(f"{LOOP} out[i] = {value};")) == []


def test_copies_of_an_operator_are_one_finding():
    finding = only("expensive-operator", unrolled(128, 4096, "out[j] = j % n;"))
    assert finding.severity == "warning"
    assert "128 copies" in finding.message


def test_copies_that_the_compiler_may_not_build_make_no_error():
    reads = " + ".join(f"held[index[i] >> {shift}]" for shift in range(24))
    source = kernel(f"float held[1 << 19];\n{LOOP} held[i] = in[i];\n{LOOP} out[i] = {reads};")
    finding = only("does-not-fit", source)
    assert "replicates" in finding.message
    assert finding.severity == "warning"


def test_an_array_with_more_bits_than_the_device_is_an_error():
    assert only("does-not-fit", array(5 << 19)).severity == "error"


def test_unrolling_around_a_slow_loop_gives_the_price_of_each_unroll():
    waves = "#pragma unroll 2\nfor (int j = 0; j < 512; j++) p = p * sin(in[j] * i) + cos(in[j] + i);"
    source = kernel(f"#pragma unroll 8\n{LOOP} {{ float p = 1;\n{waves}\nout[i] = p; }}")
    finding = only("unroll-too-large", source)
    assert "8 copies" in finding.message
    assert "DSPs" in finding.notes[0].text
    assert found("unroll-too-large", source.replace("unroll 8", "unroll 1")) == []
