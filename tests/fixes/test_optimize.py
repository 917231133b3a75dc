"""The steps of `optimize` apply where they may, and the search takes the right ones."""

import json

import pytest

from fixing import analysed
from loopsight.cli.main import main
from loopsight.errors import Cancelled
from loopsight.fixes.fix import apply_edits
from loopsight.fixes.optimizing.recipes import Cook
from loopsight.fixes.optimizing.search import optimize
from loopsight.fixes.restructuring.steps import for_loops
from naive_kernels import FLOATS, INTS, KERNELS, actions_of, opencl, start_of, text_of, versions_of
from support import codes

LARGE = {"params": (("n", 1 << 22),)}
SCALE = opencl(
    f"{FLOATS}, int n", "\n    for (int i = 0; i < n; i++)\n        out[i] = 2.0f * in[i];\n", ""
).source


def taken(source, **settings):
    cook = Cook()
    actions = {action for each in versions_of(source, cook, **settings) for action in actions_of(each)}
    return " ".join(sorted(actions)), " ".join(cook.refusals)


def optimized(source, **settings):
    analysis = analysed(source, **settings)
    result = optimize(analysis, analysis.design.kernels[0].name)
    return result, apply_edits(analysis.design.sources.texts, result.route.edits)[analysis.paths[0]]


@pytest.mark.parametrize("name", KERNELS)
def test_a_recipe_takes_the_step_and_writes_code_that_is_read_completely(name):
    naive = KERNELS[name]
    version = next(
        each for each in versions_of(naive.source) if any(naive.step in a for a in actions_of(each))
    )
    assert version.analysis.complete
    assert not {"out-of-bounds", "unsafe-ivdep", "compile-error"} & set(codes(version.analysis))


NESTED = "\n    for (int y = 1; y < h; y++)\n        for (int x = 1; x < w; x++)\n            {}\n"


@pytest.mark.parametrize(
    ("statement", "step"),
    [
        ("out[y * w + x] = out[(y - 1) * w + x + 1] + out[y * w + x - 1];", "wavefront"),
        ("out[y * w + x] = out[(y - 1) * w + x] + out[y * w + x - 2];", "wavefront"),
        ("if (in[x]) out[y * w + x] = out[(y - 1) * w + x] + out[y * w + x - 1];", "wavefront"),
        ("out[y * h + x] = out[(y - 1) * h + x] + out[y * h + x - 1];", "wavefront"),
        ("out[y * w + x] = out[(y - 1) * w + x] + out[y * w + x - 1];", "neighbours"),
        ("out[y * w + x] = in[y * w + x] + in[y * w + (x + 1) % w];", "neighbours"),
        ("out[y * w + x] = in[y * w + x] + in[y * w + (x == w - 1 ? x - 1 : x + 1)];", "neighbours"),
        ("out[y * w + x] = in[y * w + x] + in[y * w + min(x + 1, h - 1)];", "neighbours"),
        ("for (int k = 0; k < w; k++) out[x] += in[k] * out[y];", "block of"),
        ("out[in[y * w + x] & 7] += out[0];", "Count `out`"),
        ("out[y * w + x] = in[y * w + x] + x;", "Flatten"),
        ("out[y * w + x] = out[y * w + in[x]];", "copy of the row"),
        ("out[y * w + x - 2] = out[(y - 1) * w + in[x]];", "copy of the row"),
        ("out[x / 2] += in[y * w + x];", "updates it again"),
        ("out[x] += out[x - 1] + in[y * w + x];", "updates it again"),
        ("for (int k = 0; k < 4; k++) out[x + k] += in[y];", "updates it again"),
        ("{ out[x] += in[y]; if (in[x] < 0) return; }", "updates it again"),
    ],
)
def test_a_step_is_not_taken_where_it_would_change_the_result(statement, step):
    source = opencl(f"{INTS}, int w, int h", NESTED.format(statement), "").source
    assert step not in taken(source, params=(("w", 2000), ("h", 3000)))[0]


def test_a_tree_that_skips_an_element_is_only_split_at_its_barriers():
    source = KERNELS["tree"].source.replace("s > 0", "s > 1")
    actions, _ = taken(source)
    assert "split at its barriers" in actions
    assert "reduction tree" not in actions


def test_a_local_accessor_becomes_an_array_of_the_users_own_size():
    source = KERNELS["sycl-tree"].source.replace("sums[l + s]", "2 * sums[l + s]")
    task = text_of(next(versions_of(source)))
    assert "float sums[kGroup];" in task
    assert "local_accessor" not in task


@pytest.mark.parametrize(
    "body",
    [
        "int i = 0; while (i < n) { if (in[i] > 0) continue; out[i] = 1; i++; }",
        "int i = 0; while (i < n) { out[i] = 1; i++; } out[0] = i;",
        "int i = 0; while (i < n) { out[i] = 1; i += in[i]; }",
        "int i = 0; while (++i < n) { out[i] = 1; }",
        "int i = 0; do { out[i] = 1; } while (i++ < n);",
        "int i = n; n *= 2; while (i < n) { out[i] = 1; i++; }",
        "int i = 0; for (int r = 0; r < 2; r++) { while (i < n) { out[i] += r; i++; } }",
    ],
)
def test_a_loop_keeps_its_form_where_a_for_loop_would_differ(body):
    assert for_loops.propose(start_of(opencl(f"{INTS}, int n", body, "").source).view) is None


def test_a_do_loop_names_its_first_trip_as_an_assumption():
    source = opencl(f"{INTS}, int n", " int i = 2; do { out[i] = in[i]; } while (++i < n); ", "").source
    start = start_of(source)
    step = for_loops.propose(start.view)
    assert "for (int i = 2; i < n; ++i) { out[i] = in[i]; } }" in text_of(start.after(step))
    assert step.assumptions == ("`2 < n` holds",)


def test_a_removed_arm_is_guarded():
    source = SCALE.replace("        out", "#ifdef SKIP\n        if (i)\n#endif\n        out")
    result, text = optimized(source, **LARGE)
    assert "LANES" in text
    assert "`SKIP` is not defined" in result.route.assumptions
    assert "#error" in text


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("    event_t", "    table[0] = 1;\n    event_t"),
        ("    event_t", "    out[i] = 1;\n    event_t"),
        ("weights + get_group_id(0)", "weights + i"),
        ("_copy(table, weights + get_group_id(0), 16", "_strided_copy(table, weights, 16, 2"),
    ],
)
def test_a_copy_that_cannot_come_first_is_refused(old, new):
    actions, refusals = taken(KERNELS["copied-table"].source.replace(old, new))
    assert not actions
    assert "cannot be made before the work-items start" in refusals


def test_a_kernel_that_cannot_be_read_leaves_the_others_to_be_optimized(tmp_path, capsys):
    path = tmp_path / "k.cl"
    path.write_text(f"{SCALE}int rtl(int);\nkernel void other(global int *a) {{ a[0] = rtl(a[1]); }}\n")
    assert main(["optimize", str(path), "--apply"]) == 0
    assert "other is left as it is" in capsys.readouterr().err
    assert "LANES" in path.read_text()


def test_without_a_test_of_the_id_the_size_must_match_an_argument():
    source = opencl(
        f"{FLOATS}, int n", "\n    out[get_global_id(0)] = in[get_global_id(0)] * n;\n", ""
    ).source
    assert "nothing tells the global size" in taken(source, global_size=(4096,))[1]
    task = next(versions_of(source, global_size=(100,)))
    assert "global_id < n" in text_of(task)
    assert "had the global size `n`" in task.history[0].step.assumptions[0]


def test_steps_that_pay_only_together_reach_the_floor():
    result, text = optimized(KERNELS["filter"].source, **LARGE)
    assert result.after.seconds < 1.1 * result.start.bench.floor
    assert result.route.steps[0].seconds == pytest.approx(result.before.seconds, rel=0.05)
    assert "`in`, `out` and `h` never overlap" in result.route.assumptions
    assert "k < TAPS" in text
    assert not [each for each in analysed(text, **LARGE).findings if each.severity in ("error", "warning")]


def test_a_kernel_at_its_floor_is_left_alone():
    _, text = optimized(SCALE, **LARGE)
    again, same = optimized(text, **LARGE)
    assert text != SCALE
    assert (again.route.steps, same) == ((), text)


def test_a_macro_that_a_command_line_can_change_is_guarded():
    source = KERNELS["filter"].source.replace("#define TAPS 11\n", "#ifndef TAPS\n#define TAPS 11\n#endif\n")
    result, text = optimized(source, **LARGE)
    assert any("`TAPS` is 11" in each for each in result.route.assumptions)
    assert "#error" in text
    assert analysed(text, **LARGE).complete
    assert not analysed(text, defines=(("TAPS", "12"),), **LARGE).complete


def test_a_size_above_the_named_maximum_is_an_error():
    version = next(each for each in versions_of(KERNELS["clamped-image"].source) if "MAX_W" in text_of(each))
    assert "size-over-limit" not in codes(analysed(text_of(version), params=(("w", 128),)))
    assert "size-over-limit" in codes(analysed(text_of(version), params=(("w", 129),)))


def test_line_ends_and_tabs_are_kept():
    _, text = optimized(SCALE.replace("    ", "\t").replace("\n", "\r\n"), **LARGE)
    assert "LANES" in text
    assert "\n" not in text.replace("\r\n", "")
    assert not any(line.startswith(" ") for line in text.splitlines())


def test_it_can_be_cancelled():
    def checkpoint():
        raise Cancelled

    with pytest.raises(Cancelled):
        optimize(analysed(SCALE, **LARGE), "k", checkpoint=checkpoint)


def test_the_command_writes_only_when_asked(tmp_path, capsys):
    path = tmp_path / "k.cl"
    path.write_text(SCALE)
    assert main(["optimize", str(path), "--format", "json"]) == 0
    (kernel,) = json.loads(capsys.readouterr().out)["kernels"]
    assert (kernel["after"]["seconds"], kernel["floor_seconds"]) == (None, None)
    assert kernel["after"]["speedup"] == kernel["steps"][-1]["speedup"] > 100
    assert path.read_text() == SCALE
    assert main(["optimize", str(path), "--apply"]) == 0
    assert "never overlap" in capsys.readouterr().out
    assert "restrict" in path.read_text()
    assert main(["optimize", str(path), "--kernel", "other"]) == 2
