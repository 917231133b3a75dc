import pytest

from rules.checks import found, kernel, only, sycl_kernel, warnings

LOOP = "for (int i = 0; i < n; i++)"
ALIASING = "global const float *in, global float *out, int n"


def reduction(update, element="float", start="0"):
    return kernel(f"{element} s = {start};\n{LOOP} {{ {update} }}\n*out = s;", element)


def test_a_double_sum_gives_the_ii_the_variable_and_the_number_of_slots():
    finding = only("data-dependency", reduction("s += in[i];", "double"))
    ii = finding.subject.ii
    assert finding.severity == "warning"
    assert f"every {ii} cycles" in finding.message
    assert "`s`" in finding.message
    assert "partial results" in finding.remedy
    assert "double add" in finding.notes[0].text


@pytest.mark.parametrize(
    ("source", "advice"),
    [
        (reduction("s += in[i];", start="in[n]"), "start it at zero"),
        (reduction("if (index[i]) s += in[i];"), "add zero instead"),
        (reduction("s *= in[i];", start="1"), "partial results"),
        (reduction("s = s * 0.5f + in[i];"), "independent problems"),
        (reduction("s *= in[i]; out[i + 1] = s;", start="1"), "independent problems"),
        (reduction("s = sqrt(s) + in[i];"), "independent problems"),
    ],
)
def test_the_remedy_suits_the_chain(source, advice):
    assert advice in only("data-dependency", source).remedy


@pytest.mark.parametrize(
    "source",
    [
        reduction("s += in[i];"),
        reduction("s += in[i];", "int"),
        reduction("s = in[i] * 2;", "double"),
        kernel(f"double s = 0;\n#pragma ii 20\n{LOOP} s += in[i];\n*out = s;", "double"),
        kernel(f"double s = 0;\n{LOOP} s += in[i];\nout[get_global_id(0)] = s;", "double"),
    ],
    ids=["accumulator", "integer", "not carried", "accepted", "ndrange"],
)
def test_chains_that_cost_nothing_or_are_accepted_are_silent(source):
    assert found("data-dependency", source) == []


def test_a_short_loop_over_an_array_of_sums_is_to_be_unrolled():
    sums = "for (int j = 0; j < 4; j++) s[j] += in[4 * i + j];"
    source = kernel(f"float s[4] = {{0}};\n{LOOP} {{\n#pragma unroll 2\n{sums} }}\n*out = s[0] * s[3];")
    assert "unroll all 4 iterations" in only("data-dependency", source).remedy


def test_a_chain_behind_a_far_worse_one_is_an_info():
    source = kernel(f"float s = 1;\n{LOOP} {{ s *= i; out[i] = in[i]; }}\n*out = s;", arguments=ALIASING)
    assert warnings(source) == ["missing-restrict"]
    assert "will still have" in only("data-dependency", source).message


@pytest.mark.parametrize(
    ("body", "advice"),
    [
        (f"{LOOP} out[index[i]] += 1;", "copy on chip"),
        (f"{LOOP} out[i + 3] = out[i] + in[i];", "last 3 values"),
        (f"{LOOP} out[i + index[0]] = out[i] + in[i];", "say so with `#pragma ivdep`"),
        (f"int h[256];\n{LOOP} h[index[i]] += 1;\n*out = h[n];", "in registers"),
    ],
)
def test_the_remedy_suits_the_memory_dependency(body, advice):
    assert warnings(kernel(body)) == ["memory-dependency"]
    assert advice in only("memory-dependency", kernel(body)).remedy


@pytest.mark.parametrize("statement", ["out[i] += in[i];", "out[2 * i] = out[2 * i + 1];"])
def test_updates_of_distinct_elements_are_no_dependency(statement):
    assert found("memory-dependency", kernel(f"{LOOP} {statement}")) == []


def test_missing_restrict_is_said_once_for_a_kernel():
    source = kernel(f"{LOOP} out[i] = in[i];\n{LOOP} out[n + i] = -in[i];", arguments=ALIASING)
    finding = only("missing-restrict", source)
    assert warnings(source) == ["missing-restrict"]
    assert "`in` and `out`" in finding.remedy
    assert "same reason" in finding.notes[-1].text


def test_restrict_is_not_passed_off_as_the_cure_of_a_real_dependency():
    source = kernel(f"{LOOP} out[(int)in[i]] += 1;", arguments=ALIASING)
    assert sorted(warnings(source)) == ["memory-dependency", "missing-restrict"]


def test_missing_restrict_speaks_sycl():
    finding = only("missing-restrict", sycl_kernel(f"{LOOP} out[i] = in[i];", attributes=""))
    assert "kernel_args_restrict" in finding.remedy


@pytest.mark.parametrize(
    "body",
    ["int i = get_global_id(0); out[i] = in[i];", f"float s = 0;\n{LOOP} s += in[i];\n*out = s;"],
    ids=["ndrange", "store after the loop"],
)
def test_restrict_is_not_asked_for_where_it_gains_nothing(body):
    assert found("missing-restrict", kernel(body, arguments=ALIASING)) == []


@pytest.mark.parametrize(
    ("pragma", "statement", "severity"),
    [
        ("ivdep", "out[i + 1] = out[i] + in[i];", "error"),
        ("ivdep safelen(9)", "out[i + 8] = out[i] + in[i];", "error"),
        ("ivdep", "out[i + 1000] = out[i] + in[i];", "warning"),
        ("ivdep", "out[i + 100000] = out[i] + in[i];", "info"),
        ("ivdep", "if (index[i]) out[i + 1] = out[i] + 1;", "warning"),
        ("ivdep", "out[(i + 1) * n] = out[i * n];", "error"),
        ("ivdep", "for (int j = 0; j < n; j++) out[(i + 1) * n + j] = out[i * n + j];", "warning"),
        ("ivdep", "for (int j = 0; j < n; j++) out[i * n + j] += 1;", None),
        ("ivdep", "out[index[i]] += 1;", "info"),
        ("ivdep safelen(8)", "out[i + 8] = out[i] + in[i];", None),
        ("ivdep", "out[i] = out[i + 1];", None),
        ("ivdep", "out[i + n] = out[i];", None),
        ("ivdep", "out[index[i]] = in[i];", None),
    ],
)
def test_ivdep_is_judged_by_what_is_proven(pragma, statement, severity):
    findings = found("unsafe-ivdep", kernel(f"#pragma {pragma}\n{LOOP} {{ {statement} }}"))
    assert [finding.severity for finding in findings] == ([severity] if severity else [])


def test_an_unreachable_ii_is_one_error_and_no_second_warning():
    source = kernel(f"#pragma ii 1\n{LOOP} out[index[i]] += 1;")
    assert only("ii-not-achievable", source).severity == "error"
    assert warnings(source) == ["ii-not-achievable"]


def test_an_ii_that_is_nearly_reached_is_no_error():
    source = kernel(f"double s = 0;\n#pragma ii 6\n{LOOP} s += in[i];\n*out = s;", "double")
    assert only("ii-not-achievable", source).severity == "warning"


def test_logic_alone_never_makes_an_ii_unreachable():
    rounds = "s = (s ^ index[i]) + (s >> 3); " * 40
    source = kernel(f"int s = 0;\n#pragma ii 1\n{LOOP} {{ {rounds} }}\n*out = s;")
    assert found("ii-not-achievable", source) == []


def nest(trips):
    inner = f"#pragma unroll 1\nfor (int c = 0; c < {trips}; c++) s += in[i * {trips} + c] * index[c];"
    return kernel(f"int s = 0;\n{LOOP} {{\n{inner}\ns ^= i; }}\n*out = s;", "int")


def test_a_serial_region_matters_only_around_a_short_loop():
    assert only("serial-region", nest(6)).severity == "warning"
    assert "6 iterations fully" in only("serial-region", nest(6)).remedy
    assert only("serial-region", nest(100_000)).severity == "hint"


def test_a_loop_that_asks_not_to_be_pipelined_is_left_alone():
    source = kernel(f"#pragma disable_loop_pipelining\n{LOOP} out[i] = in[i];")
    assert found("loop-not-pipelined", source) == []
