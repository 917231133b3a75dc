"""The vendor's report and profile, beside the estimates."""

from server.driver import SYCL_SUM
from vendor import sample_profiles, sample_reports


def test_hover_shows_the_vendors_figure_until_the_kernel_changes(editor):
    sample_reports.write(editor.folder / "build", sample_reports.split_scripts())
    editor.save("include/sizes.h", sample_reports.HEADER)
    editor.save("loopsight.toml", 'report = "build"\nflags = "-DGAIN=3"\n')
    editor.open("src/energy.cl", "\n\n" + sample_reports.SOURCE)
    assert "II 12" in editor.hover("src/energy.cl", "for (").partition("In the vendor's report")[2]
    assert "5,200 ALUT" in editor.hover("src/energy.cl", "energy(").partition("In the vendor's report")[2]
    editor.replace("src/energy.cl", "sum += in", "sum -= in")
    assert "vendor's report" not in editor.hover("src/energy.cl", "for (")


def test_measured_figures_stand_on_their_lines(editor):
    sample_profiles.write(editor.folder, *sample_profiles.slow_sum())
    editor.configure(profile="profile.json")
    editor.open("sum.cl", sample_profiles.SOURCE)
    assert any(
        line == 7 and hint.startswith("measured") and "90%" in hint for line, hint in editor.hints("sum.cl")
    )
    assert "Measured by the vendor's profiler" in editor.hover("sum.cl", "in[i]")
    editor.configure(profile="profile.json", measuredHints=False)
    assert not any("measured" in hint for _, hint in editor.hints("sum.cl"))


def test_a_measured_hint_in_cpp_keeps_the_figures_that_fit(editor):
    profile = sample_profiles.write(editor.folder, *sample_profiles.slow_sum())
    for file in editor.folder.glob("*.json"):
        file.write_text(file.read_text().replace("sum.cl", "sum.cpp"))
    editor.configure(profile=profile.name)
    editor.open("sum.cpp", SYCL_SUM)
    assert [hint for line, hint in editor.hints("sum.cpp") if line == 6] == ["measured: stall 1%, 200 MB/s"]


def test_a_measured_figure_moves_with_its_line_and_goes_when_that_changes(editor):
    def measured_lines():
        return {line for line, hint in editor.hints("sum.cl") if hint.startswith("measured")}

    sample_profiles.write(editor.folder, *sample_profiles.slow_sum())
    editor.configure(profile="profile.json")
    editor.open("sum.cl", sample_profiles.SOURCE)
    before = measured_lines()
    editor.change("sum.cl", "\n\n" + sample_profiles.SOURCE)
    assert measured_lines() == {line + 2 for line in before}
    assert "Measured" in editor.hover("sum.cl", "in[i]")
    editor.replace("sum.cl", "in[i]", "in[2 * i]")
    assert measured_lines() == {line + 2 for line in before - {6}}
    assert "Measured" not in editor.hover("sum.cl", "in[2")


def test_a_missing_report_or_profile_costs_only_its_own_part(editor):
    editor.configure(profile="nothing.json", report="nowhere")
    editor.open("sum.cl", sample_profiles.SOURCE)
    assert editor.hints("sum.cl")
    page = editor.hover("sum.cl", "for (")
    assert ("**loop**" in page, page.count("cannot be used")) == (True, 2)
