import random
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from vendor import sample_profiles as samples

RECORDED = Path(samples.__file__).with_name("recording")
HOSTILE = "</script><script>alert(1)</script><img src=x onerror=alert(2)><!-- {{ 7 * 7 }} &amp;"
PRODUCT = """\
void multiply(double a[1024][1024], double b[1024][1024], double c[1024][1024]) {
    for (int i = 0; i < 1024; i++)
        for (int j = 0; j < 1024; j++)
            for (int k = 0; k < 1024; k++)
                c[i][j] += a[i][k] * b[k][j];
}
"""


@pytest.fixture
def source(tmp_path):
    (path := tmp_path / "sum.cl").write_text(samples.SOURCE)
    return path


@pytest.fixture
def profile(tmp_path):
    return samples.write(tmp_path, *samples.slow_sum())


def sections(page):
    return page.locator("nav a").all_inner_texts()


def chart_text(page, section):
    return " ".join(page.locator(f"#{section} .chart :is(text, .legend span)").all_text_contents())


def chips(page, line, basis):
    return page.locator(f"#f0-{line} .chip.{basis}").all_inner_texts()


def test_a_total_shows_an_upper_end_only_where_that_differs(show, source):
    totals = show("report", source).locator("#area .chart text.total").all_text_contents()
    ends = [re.findall(r"[\d.]+%", each) for each in totals]
    assert {len(each) for each in ends} == {1, 2}
    assert all(len(set(each)) == len(each) for each in ends)


def test_report_has_every_view(show, source):
    page = show("report", source)
    assert sections(page) == [
        "Summary",
        "Source",
        "Loops",
        "Memory",
        "Area",
        "Channels",
        "Roofline",
        "Timeline",
    ]
    assert "warning" in page.locator("#summary .card").first.inner_text()
    assert page.locator("#source .line > code").all_text_contents() == samples.SOURCE.splitlines()
    assert "data dependency on sum" in chips(page, 13, "predicted")[0]
    assert "data dependency on sum" in page.locator("#loops tr.problem").inner_text()
    for section, words in {
        "area": ["ALUTs", "DSPs", "feed", "100%"],
        "channels": ["feed", "samples", "total"],
        "roofline": ["DDR", "FLOP/byte"],
        "timeline": ["PCIe", "feed", "total"],
    }.items():
        assert [word for word in words if word not in chart_text(page, section)] == []
    assert page.locator("section .measured").count() == 0


def test_a_place_leads_to_its_line(show, source):
    source.write_text("\n" * 300 + samples.SOURCE)
    page = show("report", source)
    page.locator("#loops tr.problem a").click()
    chosen = page.locator(".line.chosen")
    assert chosen.get_attribute("id") == "f0-313"
    assert 0 < chosen.bounding_box()["y"] < page.viewport_size["height"]


def test_predicted_and_measured_are_told_apart(show, source, profile):
    page = show("profile", profile, source)
    assert page.locator("h3").count() == page.locator("h3 .badge").count()
    assert page.locator(".tile").count() == page.locator(".tile .badge.measured").count()
    assert page.locator("#timeline h3 .badge").all_inner_texts() == ["measured", "predicted"]
    assert chips(page, 7, "measured") == ["measured: stall 90%, occupancy 10%"]
    assert chips(page, 6, "measured") and chips(page, 6, "predicted")
    assert page.locator("#stalls tr.predicted").count() == len(page.locator("#stalls tbody tr").all()) / 2
    hatched = [figure.locator(".hatch").count() > 0 for figure in page.locator("#timeline figure").all()]
    assert hatched == [False, True]


def test_a_profile_in_the_settings_joins_the_report(show, source, profile):
    source.with_name("loopsight.toml").write_text(f'profile = "{profile.name}"')
    assert chips(show("report", source), 7, "measured")


def test_offload_marks_a_measured_host_time(show, tmp_path):
    (path := tmp_path / "product.c").write_text(PRODUCT)
    page = show("offload", path, "--host-seconds", "20")
    assert sections(page) == ["Summary", "Source", "Loops", "Roofline", "Timeline"]
    assert "offload to" in page.locator(".card.good").first.inner_text()
    assert chips(page, 2, "measured") == ["measured: host 20 s"]
    assert "L3" in chart_text(page, "roofline")
    assert "host, measured" in chart_text(page, "timeline")
    assert page.locator("#timeline .bar", has_text="arria10").first.bounding_box()["width"] > 0
    assert "transfers, launch, predicted" in chart_text(page, "timeline")


def test_source_text_stays_text(show, source):
    text = f"// {HOSTILE}\n{samples.SOURCE}#error {HOSTILE}\n"
    path = source.with_name("<b>a&b.cl")
    path.write_bytes(text.replace("\n", "\r\n").encode() + b"// caf\xe9")
    page = show("report", path)
    assert page.locator("#source .line > code").all_text_contents() == [*text.splitlines(), "// caf?"]
    assert page.locator("h1").inner_text() == "<b>a&b.cl"
    assert page.locator("img").count() == 0


def test_a_profiles_names_stay_text_in_tables_and_charts(show, tmp_path):
    name = '<a href="x">K</a><b>%{x}'
    ends = samples.channel("write", 0.9), samples.channel("read", 0)
    page = show(
        "profile",
        samples.write(tmp_path, samples.kernel(name, 0, 2, ends[0]), samples.kernel(HOSTILE, 0, 1, ends[1])),
    )
    assert page.locator("#tasks td:first-child").all_inner_texts()[:2] == [name, HOSTILE]
    assert name in chart_text(page, "timeline") and name in chart_text(page, "channels")
    assert page.locator(".chart svg a, img").count() == 0


def test_the_theme_follows_the_system_the_editor_and_the_button(show, profile):
    page = show("profile", profile, scheme="dark")

    def expect(is_dark):
        colour = "rgb(28, 32, 39)" if is_dark else "rgb(255, 255, 255)"
        assert page.locator("#timeline .panel").evaluate("e => getComputedStyle(e).backgroundColor") == colour
        ink = page.locator("#timeline .bar").first.evaluate("e => getComputedStyle(e).fill")
        assert ink == ("rgb(106, 165, 245)" if is_dark else "rgb(47, 116, 208)")

    expect(is_dark=True)
    page.emulate_media(color_scheme="light")
    expect(is_dark=False)
    page.evaluate("document.body.classList.add('vscode-dark')")
    expect(is_dark=True)
    page.locator("#theme").click()
    expect(is_dark=False)


def test_a_narrow_window_needs_no_sideways_scrolling(show, source, profile):
    page = show("profile", profile, source)
    page.set_viewport_size({"width": 480, "height": 900})
    assert page.evaluate("document.documentElement.scrollWidth") <= 480


OVERFLOWING = "all => all.filter(each => each.scrollWidth > each.clientWidth).map(each => each.innerText)"


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_in_an_editors_pane_every_column_shows_and_no_heading_is_covered(show, source, profile, scheme):
    page = show("profile", profile, source, scheme=scheme)
    cells = page.locator("td:visible").filter(has_text=re.compile(r"\S")).count()
    page.set_viewport_size({"width": 525, "height": 700})
    expect(page.locator("#loops .stacked")).to_be_visible()
    assert page.locator(".panel, .chart").evaluate_all(OVERFLOWING) == []
    assert page.locator("td:visible").filter(has_text=re.compile(r"\S")).count() == cells
    bar = page.locator("nav").bounding_box()["height"]
    assert bar > 56, "it has wrapped"
    for title in sections(page):
        page.locator("nav a", has_text=title).click()
        assert page.locator(f"#{title.lower()} h2").bounding_box()["y"] >= bar
    page.set_viewport_size({"width": 1280, "height": 900})
    expect(page.locator("#loops .stacked")).to_have_count(0)


CROSSINGS = """graph => {
    const texts = [...graph.querySelectorAll("text")].map(each => [each.textContent, each.getBBox()]);
    const within = (p, b) => p.x > b.x && p.x < b.x + b.width && p.y > b.y && p.y < b.y + b.height;
    const lines = [...graph.querySelectorAll(".channel")].flatMap(path =>
        Array.from({length: path.getTotalLength() / 3}, (_, at) => path.getPointAtLength(3 * at)));
    const across = ([, b]) => [0.1, 0.5, 0.9].map(t => ({x: b.x + t * b.width, y: b.y + b.height / 2}));
    const others = text => texts.filter(each => each !== text).flatMap(across);
    return texts.filter(text => [...lines, ...others(text)].some(p => within(p, text[1]))).map(([t]) => t);
}"""


@pytest.mark.parametrize("seed", range(6))
def test_nothing_crosses_a_caption_of_the_channel_graph(show, tmp_path, seed):
    chance = random.Random(seed)
    links = [
        (chance.randrange(6), chance.randrange(6), f"c{at}" + "_long" * chance.randrange(4))
        for at in range(12)
    ]
    text = "#pragma OPENCL EXTENSION cl_intel_channels : enable\n"
    text += "".join(f"channel int {name};\n" for _, _, name in links)
    for kernel in range(6):
        calls = [f"write_channel_intel({name}, 1);" for writer, _, name in links if writer == kernel]
        calls += [f"*out += read_channel_intel({name});" for _, reader, name in links if reader == kernel]
        text += f"kernel void stage{kernel}(global int *out) {{ {' '.join(calls)} }}\n"
    (path := tmp_path / "net.cl").write_text(text)
    graph = show("report", path).locator(".graph")
    assert graph.locator(".channel").count() == len({link[:2] for link in links})
    assert graph.evaluate(CROSSINGS) == []


def test_a_long_run_is_drawn_coarsely_and_says_so(show, tmp_path):
    rows = (f"0,2,step,{at * 1000},{at * 1000 + 400},0" for at in range(50_000))
    (path := tmp_path / "profile.mon").write_text("\n".join(rows))
    page = show("profile", path)
    assert 1000 < page.locator("#timeline .bar").count() <= 4001
    assert "--format trace" in page.locator("#timeline").inner_text()


def test_dragging_across_a_timeline_zooms_in(show, profile):
    page = show("profile", profile)
    plot, bar = page.locator("#timeline .plot"), page.locator("#timeline .bar").first
    plot.scroll_into_view_if_needed()
    box, width, ticks = plot.bounding_box(), bar.bounding_box()["width"], chart_text(page, "timeline")
    page.mouse.move(box["x"] + 2, box["y"] + 20)
    page.mouse.down()
    page.mouse.move(box["x"] + 2 + box["width"] / 2, box["y"] + 20)
    page.mouse.up()
    assert bar.bounding_box()["width"] == pytest.approx(2 * width, rel=0.02)
    assert chart_text(page, "timeline") != ticks
    plot.dblclick()
    assert (bar.bounding_box()["width"], chart_text(page, "timeline")) == (width, ticks)


def test_the_hosts_hotspots_stand_beside_the_devices_tasks(show):
    page = show("profile", RECORDED / "profile.mon", RECORDED / "host.perf")
    assert sections(page) == ["Summary", "Timeline", "Tasks", "Host"]
    tasks, hotspots = page.locator("#summary .gallery table").all()
    assert "fir" in tasks.inner_text() and "count_errors" in hotspots.inner_text()
    assert tasks.bounding_box()["y"] == hotspots.bounding_box()["y"]
    assert "CPU: host" in chart_text(page, "timeline") and "waiting in runtime" in chart_text(
        page, "timeline"
    )


def test_a_microsecond_late_in_a_long_run_can_be_seen_and_read(show, tmp_path):
    (path := tmp_path / "profile.mon").write_text(
        "0,2,long,0,4000000000,0\n0,3,brief,3000000000,3000001000,0\n"
    )
    page = show("profile", path)
    plot, bar = page.locator("#timeline .plot"), page.locator("#timeline .bar", has_text="brief")
    plot.scroll_into_view_if_needed()
    assert "thin" in bar.get_attribute("class")
    assert page.locator("#timeline .name").all_text_contents() == ["long"]
    for _ in range(3):
        box = bar.bounding_box()
        page.mouse.move(box["x"] - 6, box["y"])
        page.mouse.down()
        page.mouse.move(box["x"] + 8, box["y"])
        page.mouse.up()
    assert page.locator("#timeline .name").all_text_contents() == ["long", "brief"]
    assert page.locator("#timeline .title").text_content() == "time (us) after 2.999 s"
