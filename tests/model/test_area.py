import pytest

from loopsight.dataflow import unrolling
from loopsight.errors import RefusedInput
from loopsight.targets.resources import total
from support import analyse_text, estimate_kernel


def kernel(expression, type="float", attributes="", **settings):
    arguments = ", ".join(f"{type} {name}" for name in "abcd")
    source = f"{attributes} __kernel void k(__global {type} *out, {arguments}) {{ *out = {expression}; }}"
    return estimate_kernel(source, **settings)


@pytest.mark.parametrize(
    ("expression", "type", "dsp"),
    [
        ("a * b + c", "float", 1),
        ("a * b + c * d", "float", 2),
        ("a * b + a * b", "float", 2),
        ("a * 0.5", "float", 1),
        ("a * b", "double", 4),
        ("a * b", "int", 1.5),
        ("a * b", "short", 0.5),
        ("a * 7 + b / 8", "int", 0),
    ],
)
def test_dsp_blocks(expression, type, dsp):
    assert kernel(expression, type).area.dsp == dsp


def test_compute_units_multiply_the_area():
    assert (
        kernel("a * b", attributes="__attribute__((num_compute_units(3)))").area == kernel("a * b").area * 3
    )


def dot_product(lanes):
    return estimate_kernel(
        f"""__kernel void k(__global const float *restrict a, __global float *restrict out, float w, int n) {{
            float s = 1;
            for (int i = 0; i < n; i++) {{
                #pragma unroll
                for (long k = 0; k < {lanes}; k++) s += a[i * {lanes}L + k] * (w * w);
            }}
            *out = s;
        }}"""
    )


def test_sampled_lanes_give_the_figures_of_built_ones(monkeypatch):
    built = dot_product(128)
    monkeypatch.setattr(unrolling, "MOST_LANES_BUILT", 16)
    sampled = dot_product(128)
    assert sampled.loops[0].ii == built.loops[0].ii == 4 * 128
    assert sampled.area.dsp == pytest.approx(built.area.dsp, abs=1)
    assert [unit.width_bits for unit in sampled.units] == [unit.width_bits for unit in built.units]


def test_a_million_lanes_take_no_more_nodes_than_a_few():
    few, many = dot_product(16), dot_product(1 << 20)
    assert len(list(many.graph.nodes())) <= len(list(few.graph.nodes())) + 4
    assert many.area.dsp == pytest.approx(1 << 20, rel=0.001)


def test_a_line_buffer_is_a_few_taps_and_its_ram():
    estimate = estimate_kernel(
        """__kernel void k(__global const int *restrict in, __global int *restrict out, int n) {
            int rows[2 * 4096 + 1];
            for (int i = 0; i < n; i++) {
                #pragma unroll
                for (int k = 2 * 4096; k > 0; k--) rows[k] = rows[k - 1];
                rows[0] = in[i];
                out[i] = rows[0] + rows[4096] + rows[2 * 4096];
            }
        }"""
    )
    assert len(list(estimate.graph.nodes())) < 40
    assert total(item.area for item in estimate.items if item.kind == "memory").ram == 16


def test_a_loop_holds_the_area_of_what_it_unrolls():
    outer, inner = dot_product(8).loops
    assert (inner.status, inner.unroll) == ("unrolled", 8)
    assert outer.area.dsp == 8 <= inner.area.dsp


def test_the_total_lies_within_its_range_and_holds_the_board():
    design = analyse_text("__kernel void k(__global int *a) { *a = 1; }").estimate
    assert design.board.alut < design.low.alut < design.total.alut < design.high.alut
    assert design.fits


def test_a_board_specification_is_read(tmp_path):
    bank = '<interface width="256" maxburst="8" latency="300"/>'
    used = "".join(f'<{name} num="10"/>' for name in ("alms", "ffs", "dsps", "rams"))
    path = tmp_path / "board_spec.xml"
    path.write_text(
        f'<board name="mine"><device device_model="10ax115s2_dm.xml">'
        f"<used_resources>{used}</used_resources></device>"
        f'<global_mem max_bandwidth="9000">{bank}{bank}</global_mem></board>'
    )
    board = analyse_text("", board=str(path)).estimate.target.board
    assert (board.name, board.banks, board.port_bits, board.reserved.alut) == ("mine", 2, 256, 20)
    path.write_text("<board/>")
    with pytest.raises(RefusedInput, match="global_mem"):
        analyse_text("", board=str(path))


@pytest.mark.parametrize(
    ("setting", "message"), [({"board": "pac-a1"}, "unknown board"), ({"compiler": "new"}, "compiler")]
)
def test_unknown_targets_are_refused(setting, message):
    with pytest.raises(RefusedInput, match=message):
        analyse_text("", **setting)
