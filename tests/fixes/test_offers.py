"""What is offered, and under which title."""

import re
from bisect import bisect

import pytest

from fixing import analysed, applied, fix_by, refusal_by
from loopsight.fixes.offers import fixes_for
from loopsight.fixes.suppression import suppress
from traps import each_item, item_of_opencl, opencl, product, sycl, with_grid

PRODUCT = product("\nfor (int i = 0; i < n; i++) p *= xs[i];\n")


def test_the_title_gives_gain_price_and_assumption():
    fix, _ = fix_by("partial-sums", PRODUCT)
    assert re.fullmatch(
        r"Keep \d+ partial results of `p`: II \d+ to 1, about [\d.]+x faster, (same area|\+\d.*)"
        r" \(assumes other rounding is acceptable and no partial product .*\)",
        fix.title,
    )
    assert not fix.safe


def test_the_promised_gain_is_what_the_result_is_estimated_at():
    fix, text = fix_by("partial-sums", PRODUCT, params=(("n", 10**6),))
    before, after = (analysed(each, params=(("n", 10**6),)).timing.kernels[0] for each in (PRODUCT, text))
    assert fix.speedup == pytest.approx(before.seconds / after.seconds)


def test_a_fix_that_loses_time_is_not_offered():
    source = opencl("""
        for (int x = 0; x < n; x++)
            for (int y = 0; y < m; y++) out[x * m + y] = keys[x * m + y];
        """)
    assert "slower" in refusal_by("interchange", source)


def test_a_fix_that_would_not_fit_is_not_offered():
    def with_tables(count):
        table = "{ int table[32768]; for (int i = 0; i < n; i++) table[i] = i; sum += table[m]; }\n"
        update = "for (int i = 0; i < n; i++) out[keys[i] & 65535] += sum;\n"
        return opencl(f"\nint sum = 0;\n{table * count}{update}")

    assert fix_by("on-chip-array", with_tables(1))
    too_many = bisect(range(64), False, key=lambda count: not analysed(with_tables(count)).estimate.fits)
    analysis = analysed(with_tables(too_many - 1))
    (finding,) = (each for each in analysis.findings if each.code == "memory-dependency")
    offers = fixes_for(analysis, finding, select=["on-chip-array"])
    assert not offers.fixes and "the design would not fit" in offers.refusals[0].reason


def test_a_new_argument_is_explained_to_the_host():
    fix, _ = fix_by("pointer-argument", with_grid("\nfor (int i = 0; i < n; i++) grid->data[i] = out[i];\n"))
    assert fix.host == "with `clSetKernelArg`, set argument 3 to the buffer that `grid->data` points to"
    assert "the host must change" in fix.title and not fix.safe


def test_a_new_launch_is_explained_to_the_host():
    fix, _ = fix_by("single-task", item_of_opencl("\nconst int me = get_global_id(0);\n"), global_size=(64,))
    assert fix.host == (
        "set argument 7 (`cl_ulong`) to the global size of dimension 0,"
        " and launch one work-item with `clEnqueueTask`"
    )


def test_sycl_has_its_launch_rewritten_too():
    fix, text = fix_by("single-task", each_item("sycl::range<1>(2)", "sycl::id<1> me", "\n"))
    assert fix.safe and "q.single_task<class Run>([=]()" in text


def test_a_usm_pointer_may_have_negative_indices():
    fix, _ = fix_by("on-chip-array", sycl("\nfor (int i = 0; i < n; i++) out[keys[i] % 64] += i;\n"))
    assert fix.assumption == "`out` has at least 64 elements and no index is negative"


def test_a_rewrite_that_raises_costs_only_its_own_offer(monkeypatch, caplog):
    monkeypatch.setattr("loopsight.fixes.rewrites.arithmetic.accumulator.slow_reductions", None)
    analysis = analysed(PRODUCT)
    assert [fix.rewrite for fix in fixes_for(analysis, analysis.findings[0]).fixes] == ["partial-sums"]
    assert "accumulator failed" in caplog.text


@pytest.mark.parametrize(
    ("above", "expected"),
    [
        ("", "    // loopsight: ignore[data-dependency]\n    for"),
        ("#pragma unroll 1\n", "    // loopsight: ignore[data-dependency]\n    #pragma unroll 1\n"),
        ("#ifdef A\n#pragma ii 9\n#endif\n", "#endif\n    // loopsight: ignore[data-dependency]\n    for"),
        ("// loopsight: ignore[random-access]\n", "ignore[random-access, data-dependency]\n    for"),
    ],
)
def test_suppression(above, expected):
    analysis = analysed(product(f"\n{above}for (int i = 0; i < n; i++) p *= xs[i];\n"))
    (finding,) = (each for each in analysis.findings if each.code == "data-dependency")
    text = applied(analysis, suppress(analysis, finding))
    assert expected in text
    assert "data-dependency" not in [each.code for each in analysed(text).findings]
