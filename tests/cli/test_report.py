"""`report`: the JSON that scripts rely on, and the text that people read."""

import json

PRODUCER = """\
#pragma OPENCL EXTENSION cl_intel_channels : enable
channel double values __attribute__((depth(4)));
kernel void produce(global const double *restrict in, int n) {
  for (int i = 0; i < n; i++)
    write_channel_intel(values, in[i]);
}
"""
CONSUMER = """\
kernel void consume(global double *restrict out, int n) {
  double last[256];
  double sum = 0;
  for (int i = 0; i < n; i++) {
    sum += read_channel_intel(values);
    last[i & 255] = sum;
  }
  *out = last[n & 127];
}
"""
FILES = {"a.cl": PRODUCER, "b.cl": CONSUMER}


def part(table, names):
    return [table[name] for name in names.split()]


def test_json_of_two_files_as_one_design(loopsight):
    result = loopsight("report", "a.cl", "--param", "n=1000000", "b.cl", "--format", "json", files=FILES)
    report = json.loads(result.out)
    produce, consume = report["kernels"]
    assert (result.status, *part(report, "schema fits")) == (0, 1, True)
    assert part(consume, "name file line kind") == ["consume", "b.cl", 1, "single-task"]
    assert set(consume["area"]) >= {"alut", "ff", "ram", "dsp"}
    (loop,) = consume["loops"]
    assert part(loop, "file line end_line status cause") == ["b.cl", 4, 7, "pipelined", "data-dependency"]
    assert 0.9 < consume["seconds"] / (loop["ii"] / report["clock_mhz"]) < 1.1
    (load,) = produce["accesses"]
    assert part(load, "file line count op space width_bits") == ["a.cl", 5, 1, "load", "global", 64]
    assert part(consume["memories"][0], "name banks replicates copies stall_free") == ["last", 1, 1, 1, True]
    assert part(report["channels"][0], "name depth needed_depth") == ["values", 4, None]
    finding = next(each for each in report["findings"] if each["code"] == "data-dependency")
    assert part(finding, "severity kernel file line column") == ["warning", "consume", "b.cl", 4, 3]


def test_an_unknown_time_is_null(loopsight):
    report = json.loads(loopsight("report", *FILES, "--format", "json", files=FILES).out)
    assert part(report["kernels"][0], "seconds unbound") == [None, ["n"]]


def test_text_has_every_part(loopsight):
    text = " ".join(loopsight("report", *FILES, files=FILES).out.split())
    for expected in (
        "kernel consume: b.cl:1, single task",
        "data dependency on `sum`",
        "line 5 load `in`",
        "last 2 KiB",
        "values produce consume 4",
        "It fits the Arria 10 GX 1150.",
        "warning[data-dependency]",
        "assumed: board a10gx (the default)",
    ):
        assert expected in text


def test_a_misspelt_board_is_refused(loopsight):
    result = loopsight("report", "a.cl", "--board", "pac10", files=FILES)
    assert (result.status, result.out) == (2, "")
    assert "pac_a10" in result.err


def test_loops_are_nested_as_written_and_a_long_trip_count_is_a_footnote(loopsight):
    source = """\
        kernel void k(global int *restrict a, int number_of_rows, int number_of_columns) {
          for (int i = 0; i < number_of_rows * number_of_columns; i++) {
            #pragma unroll
            for (int j = 0; j < 4; j++) a[4 * i + j] = j;
          }
        }
    """
    lines = loopsight("report", "k.cl", files={"k.cl": source}).out.splitlines()
    at = next(at for at, line in enumerate(lines) if "loop at " in line and "status" in line)
    outer, inner, footnote = lines[at + 1 : at + 4]
    assert outer.startswith("  line 2 ") and "[1]" in outer
    assert inner.startswith("    line 4 ")
    assert footnote.startswith("  [1] ") and "number_of_rows" in footnote


def test_an_incomplete_design_is_never_said_to_fit_or_to_have_no_findings(loopsight):
    source = "kernel void k(global int *x) {\n#pragma unroll VEC\nfor (int i = 0; i < 8; i++) x[i] = 1; }"
    silenced = ("report", "k.cl", "--ignore", "incomplete-analysis", "--format")
    for form in ("text", "html"):
        shown = loopsight(*silenced, form, files={"k.cl": source}).out
        assert "total, at least" in shown
        assert "No findings" not in shown and "It fits" not in shown
    report = json.loads(loopsight(*silenced, "json").out)
    assert (report["complete"], report["fits"]) == (False, None)
