import pytest

from loopsight.source import figures


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (figures.duration(0.0412), "41 ms"),
        (figures.duration(0.99999), "1 s"),
        (figures.duration(2.5e-7), "250 ns"),
        (figures.duration(150), "2.5 min"),
        (figures.size(2 << 20), "2 MiB"),
        (figures.bandwidth(21.3e9), "21 GB/s"),
        (figures.number(123_456), "123,000"),
        (figures.count(1, "cycle"), "1 cycle"),
        (figures.count(1200, "copy", "copies"), "1,200 copies"),
        (figures.percent(0.0004), "<0.1%"),
        (figures.percent(6.97), "697%"),
        (figures.factor(11.3), "11x"),
        (figures.listing(["a", "b", "c"]), "a, b and c"),
    ],
)
def test_wording(text, expected):
    assert text == expected
