import pytest

from loopsight.output.hover.markup import Items, Link, Strong, Table, paragraph, to_markdown, to_plain_text
from loopsight.source.positions import Location


@pytest.mark.parametrize(
    ("text", "markdown"),
    [
        ("pac_a10, n * m < 4", "pac_a10, n * m < 4"),
        ("`Sum<int>` and `a[*p]`", "`Sum<int>` and `a[*p]`"),
        ("<img src=x> &amp;", r"\<img src=x> \&amp;"),
        ("[run](command:x) *a* __b__", r"\[run\](command:x) \*a\* \_\_b\_\_"),
        ("one ` tick\n\n# heading", r"one \` tick # heading"),
        ("# heading", r"\# heading"),
        ("1. item", r"1\. item"),
        ("caf\udce9", "caf?"),
    ],
)
def test_text_stays_text(text, markdown):
    assert to_markdown([paragraph(text)]) == markdown


def test_both_forms_of_one_page():
    link = Link("line 3", Location("/my (old) kernels/k.cl", 0, 0, 3, 1, 3, 1))
    page = [
        paragraph(Strong("loop"), ": II 2"),
        Items(((link, ": add"),), True),
        Table((("a", "b|c"), ("long", "1"))),
    ]
    assert to_markdown(page) == (
        "**loop**: II 2\n\n1. [line 3](file:///my%20%28old%29%20kernels/k.cl#L3): add\n\n"
        "| a | b\\|c |\n| :-- | --: |\n| long | 1 |"
    )
    assert to_plain_text(page) == "loop: II 2\n\n1. line 3: add\n\na     b|c\nlong  1"
