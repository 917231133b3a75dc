"""Each family differs from the Arria 10 as its vendor reports do."""

import json

import pytest

from loopsight.cli.main import main
from loopsight.targets.device import families, known_parts
from support import analyse_text, codes, estimate_kernel

SUM = """kernel void k(global const float *restrict x, global float *restrict y, int n) {
    float sum = 0;
    for (int i = 0; i < n; i++) sum += x[i];
    *y = sum;
}"""
FILTER = """kernel void k(global const float *restrict x, global float *restrict y, int n) {
    for (int i = 0; i < n; i++) {
        float v = x[i];
        #pragma unroll
        for (int j = 0; j < 128; j++) v *= x[0];
        y[i] = v;
    }
}"""


def with_table(body):
    return f"""kernel void k(global const int *restrict x, global int *restrict y, int n) {{
        int t[2048];
        for (int i = 0; i < 2048; i++) t[i] = x[i];
        for (int i = 0; i < n; i++) {{ {body} }}
    }}"""


@pytest.mark.parametrize(
    ("board", "family", "dsps"),
    [
        ("pac_s10_dc", "stratix10", 5760),
        ("p520_max_sg280h", "stratix10", 5760),
        ("Stratix10", "stratix10", 5760),
        ("Agilex7", "agilex7", 4510),
        ("AGFB014R24A2E2V", "agilex7", 4510),
        ("de10_nano_sharedonly", "cyclonev", 112),
        ("5CSEBA6U23I7", "cyclonev", 112),
        ("de5net_a7", "stratixv", 256),
        ("10AS066N3F40E2SG", "arria10", 1687),
    ],
)
def test_a_board_family_or_part_gives_its_device(board, family, dsps):
    analysis = analyse_text(SUM, board=board)
    device = analysis.estimate.target.device
    assert (device.family.key, device.capacity.dsp) == (family, dsps)
    assert "unsupported-target" not in codes(analysis)


@pytest.mark.parametrize("compiler", ["16.1", "19.4", "22.4"])
def test_every_part_is_estimated(compiler):
    for part, row in known_parts()["parts"].items():
        estimate = analyse_text(SUM, board=part, compiler=compiler).estimate
        assert estimate.fits and estimate.target.device.family is families()[row["family"]]


def test_an_unknown_board_has_a_stand_in_of_its_family():
    analysis = analyse_text(SUM, board="de10_pro")
    assert (analysis.estimate.target.device.family.key, analysis.fits) == ("stratix10", None)
    assert "unsupported-target" in codes(analysis)


def test_a_part_that_is_not_on_its_usual_board_has_no_board_logic():
    assert not analyse_text(SUM, board="10AX016E3F27E2SG").estimate.board


def test_the_verdict_on_fit_is_for_the_boards_own_device():
    assert [analyse_text(FILTER, board=board).fits for board in ("c5soc", "de5net_a7")] == [False, True]


@pytest.mark.parametrize(("board", "ii"), [("a10gx", 1), ("s10gx", 1), ("c5soc", 6)])
def test_only_hard_floating_point_accumulates_at_ii_1(board, ii):
    assert estimate_kernel(SUM, board=board, compiler="16.1").loops[0].ii == ii


def test_soft_floating_point_is_not_told_to_use_the_accumulator():
    source = SUM.replace("sum = 0", "sum = 1")
    hard, soft = (
        next(f.remedy for f in analyse_text(source, board=board).findings if f.code == "data-dependency")
        for board in ("a10gx", "c5soc")
    )
    assert "DSP" in hard and "DSP" not in soft and "partial results" in soft


@pytest.mark.parametrize(
    ("board", "compiler", "style"),
    [
        ("c5soc", "18.1", "prefetching"),
        ("s10gx", "19.4", "burst-coalesced"),
        ("Agilex7", "2024.1", "pipelined"),
        ("Agilex7", "2025.0", "burst-coalesced"),
    ],
)
def test_the_unit_of_a_stream(board, compiler, style):
    assert estimate_kernel(SUM, board=board, compiler=compiler).units[0].style == style


def test_hyper_optimised_handshaking_lengthens_loads():
    def latency(*flags):
        return estimate_kernel(SUM, board="s10gx", compiler="19.4", flags=flags).units[0].latency

    assert latency() == 512
    assert 186 <= latency("-hyper-optimized-handshaking=off") <= 234


def test_an_m10k_holds_half_of_an_m20k():
    source = with_table("y[i] = t[x[i]];")
    assert [estimate_kernel(source, board=b).memories[0].area.ram for b in ("de5net_a7", "c5soc")] == [4, 8]


def test_a_stratix_10_is_not_double_pumped_unasked():
    source = with_table("t[x[i]] = i; t[x[i + n]] = i; y[i] = t[i];")
    usual, other = (estimate_kernel(source, board=board).memories[0] for board in ("a10gx", "s10gx"))
    assert (usual.double_pumped, usual.stall_free) == (True, True)
    assert (other.double_pumped, other.stall_free) == (False, False)


@pytest.mark.parametrize(("board", "least", "most"), [("c5soc", 117, 134), ("s10gx", 380, 420)])
def test_the_clock_is_what_fitted_designs_reach(board, least, most):
    assert least <= analyse_text(SUM, board=board).timing.clock.mhz <= most


@pytest.mark.parametrize(("board", "timed"), [("pac_a10", True), ("Agilex7", False)])
def test_the_report_says_what_stands_behind_its_family(tmp_path, capsys, board, timed):
    (path := tmp_path / "k.cl").write_text(SUM)
    assert main(["report", str(path), "--board", board, "--format", "json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["evidence"]["timed"] is timed
    assert any("no board has confirmed" in each["origin"] for each in result["assumptions"]) is not timed
    assert (
        any("has confirmed these times" in each for each in result["kernels"][0]["assumptions"]) is not timed
    )
