"""`check`: which files it reads, what it prints, and its exit status."""

import json
import subprocess
import sys

import pytest

from loopsight.cli import checking

SLOW = """\
kernel void scale(global const float *in, global float *out, int n) {
  for (int i = 0; i < n; i++)
    out[i] = 2.0f * in[i];
}
"""
FAST = (
    SLOW.replace("*in", "*restrict in")
    .replace("*out", "*restrict out")
    .replace("for", "#pragma unroll 8\n  for")
)
SYCL_HEADER = """\
#include <sycl/sycl.hpp>
inline void run(sycl::queue &q, float *in, float *out, int n) {
  q.single_task<class Scale>([=] {
    for (int i = 0; i < n; i++) out[i] = 2.0f * in[i];
  });
}
"""


def checked(result):
    return {each["file"]: each["kernels"] for each in json.loads(result.out)["files"]}


def test_exit_status(loopsight):
    files = {"slow.cl": SLOW, "fast.cl": FAST}
    assert loopsight("check", "fast.cl", files=files).status == 0
    assert loopsight("check", "slow.cl").status == 1
    assert (
        loopsight("check", "slow.cl", "--ignore", "missing-restrict", "--ignore", "unused-parallelism").status
        == 0
    )


def test_a_refused_file_costs_only_its_own_findings(loopsight):
    result = loopsight(
        "check", "absent.cl", "binary.cl", "slow.cl", files={"slow.cl": SLOW, "binary.cl": b"\0"}
    )
    assert result.status == 2
    assert "missing-restrict" in result.out
    absent, binary = result.err.splitlines()
    assert absent == "loopsight: absent.cl: No such file or directory"
    assert "binary.cl is a binary file" in binary


def test_a_fault_costs_only_its_own_file(loopsight, monkeypatch):
    analyse = checking.analyse
    monkeypatch.setattr(
        checking,
        "analyse",
        lambda paths, settings, **_: analyse(paths, settings) if "b.cl" in paths else 1 / 0,
    )
    result = loopsight("check", files={"a.cl": SLOW, "b.cl": SLOW})
    assert result.status == 2
    assert "a.cl was not checked" in result.err
    assert "b.cl:2:3" in result.out


def test_a_tree_gives_its_designs_and_nothing_else(loopsight):
    files = {
        "loopsight.toml": 'exclude = ["old"]\ndefines = { N = 1 }',
        "device/main.cl": '#include "part.cl"',
        "device/part.cl": SLOW,
        "device/template.cl": "{% for i in range(2) %}" + SLOW + "{% endfor %}",
        "host/main.cpp": '#include "absent.h"\nint main() {}',
        "sycl/main.cpp": '#include "kernels.hpp"\nint main() { sycl::queue q; run(q, 0, 0, 1); }',
        "sycl/kernels.hpp": SYCL_HEADER,
        "old/k.cl": SLOW,
        ".hidden/k.cl": SLOW,
    }
    result = loopsight("check", "--format", "json", files=files)
    assert checked(result) == {"device/main.cl": 1, "device/template.cl": 0, "sycl/main.cpp": 1}
    assert result.status == 1
    assert result.err.count("Jinja template") == len(result.err.splitlines()) == 1
    assert checked(loopsight("check", "old/k.cl", "--format", "json")) == {"old/k.cl": 1}


def test_a_kernel_that_no_macro_switches_on_is_pointed_out(loopsight):
    source = f"#ifdef OLD\n#endif\n#if defined(ONE)\n{SLOW}#elif TWO\n{SLOW}#endif"
    result = loopsight("check", "--format", "concise", files={"k.cl": source, "notes.cl": "// a kernel here"})
    finding, summary = result.out.splitlines()
    assert finding.startswith("k.cl:1:1: warning") and "depend on `ONE` and `TWO`" in finding
    assert (result.status, summary) == (1, "No kernels were found: 1 warning.")
    assert "depend on `ONE`" in loopsight("report", "k.cl").out


def test_a_named_file_with_no_kernel_is_said_to_have_none(loopsight):
    result = loopsight("check", "host.cpp", files={"host.cpp": "int main() {}"})
    assert (result.status, result.out.strip()) == (0, "No kernels were found.")
    assert "no kernel was found in host.cpp" in result.err


def test_a_silenced_gap_is_still_not_called_no_findings(loopsight):
    source = "kernel void k(global int *restrict x) { *x = SIZE; }"
    assert loopsight("check", "k.cl", files={"k.cl": source}).status == 1
    result = loopsight("check", "k.cl", "--ignore", "incomplete-analysis")
    assert result.status == 0
    assert "only in part" in result.out and "no findings" not in result.out.lower()


def test_a_param_must_bind_in_one_of_the_files(loopsight):
    files = {
        f"{name}.cl": f"kernel void k(global int *restrict x, int {name}) {{ *x = {name}; }}" for name in "ab"
    }
    assert loopsight("check", "--param", "a=1", "--param", "b=2", files=files).status == 0
    assert loopsight("check", "--param", "c=1").out.count("the value given for `c` binds nothing") == 1
    assert loopsight("check", "a.cl", "--param", "b=2").status == 1


def test_a_shared_header_gives_its_finding_once(loopsight):
    files = {"a/k.cl": '#include "../k.h"', "b/k.cl": '#include "../k.h"', "k.h": SLOW}
    lines = loopsight(
        "check", "--format", "concise", "--min-severity", "warning", files=files
    ).out.splitlines()
    assert lines[0].startswith("k.h:2:3: warning[missing-restrict] ")
    assert lines[1:] == ["Checked 2 kernels in 2 files: 1 warning."]


@pytest.mark.parametrize("budget", ["max-ii = 1", "max-device-percent = 2"])
def test_a_budget_fails_the_run(loopsight, budget):
    result = loopsight("check", "--ignore=missing-restrict", files={"k.cl": SLOW, "loopsight.toml": budget})
    assert result.status == 1
    assert "error[over-budget]" in result.out


def test_a_misspelt_setting_stops_the_run(loopsight):
    result = loopsight("check", files={"k.cl": FAST, "loopsight.toml": "\nbord = 'a10gx'"})
    assert (result.status, result.out) == (2, "")
    assert result.err.endswith("loopsight.toml:2: unknown setting `bord`; did you mean `board`?\n")


def test_a_misspelt_code_stops_the_run(loopsight):
    result = loopsight("check", "--ignore", "missing-restrct", files={"k.cl": FAST})
    assert result.status == 2
    assert "did you mean `missing-restrict`?" in result.err


def test_assumptions_come_with_their_origins(loopsight):
    files = {"k.cl": FAST, "loopsight.toml": "defines = { A = 1, B = 2 }"}
    text = " ".join(loopsight("check", "k.cl", "--flags", "-fpc -DB=3", files=files).out.split())
    for part in (
        "board a10gx (the default)",
        "A=1 (loopsight.toml)",
        "B=3 (the command line)",
        "flags -fpc (the",
    ):
        assert part in text


def test_the_line_is_underlined_and_stays_text(loopsight):
    source = SLOW.replace("  for", "\t/* 表\x1b[2J */ for")
    lines = loopsight("check", files={"k.cl": source}).out.splitlines()
    at = lines.index(" --> k.cl:2:14, in kernel scale")
    assert lines[at + 2 : at + 4] == [
        "2 | /* 表?[2J */ for (int i = 0; i < n; i++)",
        "  |              ^^^^^^^^^^^^^^^^^^^^^^^^^^^",
    ]


def test_a_long_line_is_cut_around_the_finding(loopsight):
    out = loopsight("check", files={"k.cl": " " * 500 + SLOW.replace("\n", "") + " " * 500 + "//"}).out
    assert "for (int i = 0; i < n; i++)" in out
    assert max(map(len, out.splitlines())) <= 110


def test_sarif_places_a_finding_by_relative_uri(loopsight):
    (run,) = json.loads(loopsight("check", "--format=sarif", files={"é k.cl": SLOW}).out)["runs"]
    result = run["results"][0]
    place = result["locations"][0]["physicalLocation"]
    assert (place["artifactLocation"]["uri"], place["region"]["startLine"]) == ("%C3%A9%20k.cl", 2)
    assert result["ruleId"] in {rule["id"] for rule in run["tool"]["driver"]["rules"]}


def test_the_terminal_never_loads_the_editors_libraries(tmp_path):
    script = "import sys; from loopsight.cli.main import main; main(['check']); print(*sys.modules)"
    (tmp_path / "k.cl").write_text(SLOW)
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert {"loopsight.analysis"} == {"loopsight.analysis", "pygls", "lsprotocol"} & set(done.stdout.split())


def test_hints_are_counted_and_shown_on_request(loopsight):
    files = {"k.cl": SLOW.replace("in[i]", "in[16 * i]")}
    assert "hint[" not in (default := loopsight("check", files=files).out)
    assert "`--min-severity hint` shows 1 hint." in default
    assert "hint[strided-access]" in loopsight("check", "--min-severity", "hint").out
    assert '"hint"' in loopsight("check", "--format", "json").out
