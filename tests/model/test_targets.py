"""Boards, parts and flags reach the model, and what is not modelled is said."""

import pytest

from loopsight.errors import RefusedInput
from loopsight.targets.board import board_names
from support import analyse_text, codes, estimate_kernel
from timed_designs import timed

TOO_LARGE = """kernel void k(global const int *restrict x, global int *restrict y, int n) {
    int t[1 << 22];
    for (int i = 0; i < 1 << 22; i++) t[i] = x[i];
    for (int i = 0; i < n; i++) y[i] = t[x[i]];
}"""
BANK = '<interface width="512" maxburst="16" latency="240"/>'


def target(name="k.cl", **settings):
    return analyse_text("", name, **settings).estimate.target


def specification(tmp_path, model, memories=f'<global_mem max_bandwidth="9000">{BANK}</global_mem>'):
    used = "".join(f'<{name} num="10"/>' for name in ("alms", "ffs", "dsps", "rams"))
    path = tmp_path / "board_spec.xml"
    device = f'<device device_model="{model}_dm.xml"><used_resources>{used}</used_resources></device>'
    path.write_text(f'<board name="mine">{device}{memories}</board>')
    return str(path)


@pytest.mark.parametrize("release", ["16.1", "18.1", "22.4", "2021.1", "2025.0"])
def test_every_data_file_loads(release):
    assert [target(board=name, compiler=release).board.name for name in board_names()] == board_names()


@pytest.mark.parametrize(
    ("name", "board"),
    [
        ("p385a_sch_ax115", "385a"),
        ("intel_a10gx_pac", "pac_a10"),
        ("a10gx_hostpipe", "a10gx"),
        ("Arria10", "a10gx"),
        ("10AX115S2F45I1SG", "a10gx"),
    ],
)
def test_a_board_is_found_as_builds_spell_it(name, board):
    found = target(board=name).board
    assert (found.name, found.stands_in_for) == (board, None)


@pytest.mark.parametrize("name", ["Agilex5", "de10_pro", "de5a_net_e1", "10CX220YF780I5G", "mine"])
def test_another_target_gets_no_verdict_on_fit(name):
    analysis = analyse_text(TOO_LARGE, board=name, max_device_percent=50)
    assert analysis.estimate.verdict_on_fit is None
    assert "unsupported-target" in codes(analysis)
    assert {"does-not-fit", "over-budget"}.isdisjoint(codes(analysis))


@pytest.mark.parametrize(
    ("model", "family"),
    [("5cgxfc5c6f27c7", "Cyclone V"), ("1sg040hh2f35", "Stratix 10"), ("10cx220yf780", "Cyclone 10")],
)
def test_a_specification_of_another_device_is_said_to_be_one(tmp_path, model, family):
    findings = analyse_text(TOO_LARGE, board=specification(tmp_path, model)).findings
    assert [family in each.message for each in findings if each.code == "unsupported-target"] == [True]
    assert (
        analyse_text(TOO_LARGE, board=specification(tmp_path, "10ax115n2")).estimate.verdict_on_fit is False
    )


@pytest.mark.parametrize(("first", "second"), [("", 'default="1"'), ('allocation_type="host, shared"', "")])
def test_buffers_go_to_the_default_memory(tmp_path, first, second):
    memories = (
        f'<global_mem max_bandwidth="3000" {first}>{BANK}</global_mem>'
        f'<global_mem max_bandwidth="34000" {second}>{BANK}{BANK}</global_mem>'
    )
    board = target(board=specification(tmp_path, "10ax115", memories)).board
    assert (board.bandwidth_mb_s, board.banks) == (34000, 2)


@pytest.mark.parametrize(
    ("flags", "reassociate", "contract"),
    [
        # As `icpx -###` shows them.
        ("", True, True),
        ("-fp-model=consistent", False, False),
        ("/fp:precise", False, False),
        ("-fp-model source", False, False),
        ("-fno-associative-math", False, True),
        ("-fsigned-zeros", False, True),
        ("-fno-unsafe-math-optimizations", False, False),
        ("-ffp-contract=off", True, False),
        ("-fp-model=precise -Ofast", True, True),
    ],
)
def test_floating_point_flags(flags, reassociate, contract):
    found = target("k.cpp", compiler="2024.2", flags=tuple(flags.split()))
    assert (found.reassociate, found.contract) == (reassociate, contract)


@pytest.mark.parametrize("clock", ["250", "250MHz", "0.25GHz", "4ns", ".004us", "4e-6ms", "4e-9s", "4000ps"])
def test_a_clock_in_any_unit(clock):
    assert target(flags=("-Xsclock=100MHz", f"-Xsclock={clock}")).target_mhz == 250


@pytest.mark.parametrize("clock", ["0", "4us0", "1s", "300furlongs", "fast", "300Hz"])
def test_an_impossible_clock_is_refused(clock):
    with pytest.raises(RefusedInput, match="no clock"):
        target(flags=(f"-clock={clock}",))


def test_flags_of_the_back_end_are_modelled_harmless_or_named():
    line = "-O2 -fsycl -Xshardware -Xsseed=3 -Xsdsp-mode=prefer-softlogic -global-ring -Xsnovel -Xsclock=300"
    named = target("k.cpp", flags=tuple(line.split())).unmodelled_flags
    assert named == ("-Xsdsp-mode=prefer-softlogic", "-global-ring", "-Xsnovel")
    assert target(flags=("-v", "-report", "--fpc", "-novel")).unmodelled_flags == ("-novel",)


def test_mlabs_count_towards_the_fit():
    def analysed(words, lanes=1):
        return analyse_text(f"""kernel void k(global const int *restrict x, global double *restrict y) {{
            int __attribute__((memory("MLAB"), force_pow2_depth(0))) t[{words}];
            for (int i = 0; i < {words}; i++) t[i] = x[i];
            for (int i = 0; i < 99; i++) {{
                double v = t[x[i]];
                #pragma unroll
                for (int j = 0; j < {lanes}; j++) v += 0.5;
                y[i] = v;
            }}
        }}""")

    assert analysed(400_000).estimate.fits and analysed(999, 200).estimate.fits
    for analysis, resource in ((analysed(800_000), "MLABs"), (analysed(400_000, 200), "logic")):
        assert not analysis.estimate.fits
        assert [
            f"device's {resource}" in f.message for f in analysis.findings if f.code == "does-not-fit"
        ] == [True]


def test_the_latency_flow_speculates_nothing_unless_a_loop_asks():
    def ii(pragma, *flags):
        body = f"int i = 0;\n{pragma}\nwhile (log10((float)i) < a[0]) i++; c[0] = i;"
        return timed(body, flags=flags).estimate.loops[0].ii

    assert ii("", "-Xsoptimize=latency") == ii("#pragma speculated_iterations 0") > 20
    assert ii("#pragma speculated_iterations 30", "-Xsoptimize=latency") == ii("") == 1


def memory(attributes, reads="t[x[i]]"):
    source = f"""kernel void k(global const int *restrict x, global int *restrict y) {{
        int __attribute__(({attributes})) t[1536];
        for (int i = 0; i < 1536; i++) t[i] = x[i];
        for (int i = 0; i < 99; i++) y[i] = {reads};
    }}"""
    return estimate_kernel(source).memories[0]


def test_a_depth_need_not_be_a_power_of_two():
    assert [(m.depth, m.area.ram) for m in (memory(f"force_pow2_depth({n})") for n in (0, 1))] == [
        (1536, 3),
        (2048, 4),
    ]


def test_a_simple_dual_port_memory_has_one_read_port():
    reads = "t[x[i]] + t[x[i + 99]]"
    assert memory("singlepump, numbanks(1)", reads).replicates == 1
    assert memory("singlepump, numbanks(1), simple_dual_port", reads).replicates == 2


def test_the_constant_cache_has_the_size_that_is_asked_for():
    source = """kernel void k(constant int *t, global const int *restrict x, global int *restrict y) {
        for (int i = 0; i < 1 << 22; i++) y[i] = t[x[i] & 16383];
    }"""
    small, large = (analyse_text(source, flags=flags) for flags in ((), ("-const-cache-bytes=65536",)))
    assert large.estimate.interconnect.ram > small.estimate.interconnect.ram
    assert large.timing.seconds < small.timing.seconds / 1.5
