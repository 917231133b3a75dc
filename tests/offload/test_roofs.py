"""No point of a host nest lies above its roof, whatever its shape and its arithmetic."""

import os
import random
import re

import pytest

from loopsight.offload.advise import advise_offload
from loopsight.settings.schema import Settings
from support import reader

ROUNDING = 1.001
INDICES = ("[i][j]", "[j][i]", "[i][k]", "[k][j]", "[j][k]", "[i][0]", "[i][j / 2]")


def nest(dice):
    def term():
        return f"{dice.choice('fdn')}{dice.choice(INDICES)}"

    value = f"{term()} * {term()}"
    for each in range(dice.choice([0, 2, 40])):
        value = f"({value}) * {dice.choice(['s', 't'])} + {dice.choice(['s', 't', each])}"
    middle, inner = dice.choice(["99", "i", "8"]), dice.choice(["99", "i", "j", "2"])
    return f"""float f[99][99], g[99][99]; double d[99][99]; int n[99][99];
        void run(float s, {dice.choice(["float", "double"])} t) {{
            for (int i = 0; i < 99; i++) for (int j = 0; j < {middle}; j++) for (int k = 0; k < {inner}; k++)
                {dice.choice("fg")}[i][j] += {value};
        }}"""


def assert_under_its_roofs(source):
    report = advise_offload("p.cpp", Settings(), reader({"p.cpp": source}))
    charts = [each.run.roofline for found in report.candidates for each in found.verdicts if each.run]
    assert any(charts)
    for chart in filter(None, charts):
        assert all(point.share <= ROUNDING for point in chart.points), (chart, source)
        assert all(chart.rate <= roof.rate * ROUNDING for roof in chart.compute_roofs), (chart, source)
        for gain in re.findall(r"widen it .* at about ([\d.]+)x", " ".join(chart.advice)):
            shares = [chart.rate / chart.compute_roofs[-1].rate, *(point.share for point in chart.points)]
            assert float(gain) * max(shares) == pytest.approx(1, rel=0.05), (chart, source)
    return charts


@pytest.mark.parametrize("seed", range(int(os.environ.get("LOOPSIGHT_SEEDS", 10))))
def test_generated_nests(seed):
    assert_under_its_roofs(nest(random.Random(seed)))


def test_a_pipeline_that_takes_most_dsps_is_not_to_be_widened():
    charts = assert_under_its_roofs(
        """void f(const float *a, const float *b, float *c) {
            for (int i = 0; i < 1024; i++) for (int j = 0; j < 1024; j++) {
                float sum = 0;
                for (int k = 0; k < 1024; k++) sum += a[i * 1024 + k] * b[k * 1024 + j];
                c[i * 1024 + j] = sum;
            }
        }"""
    )
    (chart,) = (each for each in charts if each and each.machine == "arria10")
    assert "widening it would gain little, with DSP at" in chart.advice[0]


def test_floats_beside_doubles_have_a_roof_between_theirs():
    steps = "x = x * s + s; y = y * t + t;" * 30
    assert_under_its_roofs(
        f"""void f(float *a, double *b, float s, double t) {{
            for (int i = 0; i < 99999; i++) {{ float x = a[i]; double y = b[i]; {steps} a[i] = x; b[i] = y; }}
        }}"""
    )
