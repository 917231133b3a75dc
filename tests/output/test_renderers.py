import pytest

from loopsight.output.document import Items, Link, Row, Section, Strong, paragraph, table
from loopsight.output.html.render import to_html
from loopsight.output.markdown import to_markdown
from loopsight.output.terminal import Terminal
from loopsight.output.text import to_text
from loopsight_lsp.positions import file_uri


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
    assert to_markdown([paragraph(text)], file_uri) == markdown


def test_a_cell_cannot_end_its_tables_fence():
    lines = to_markdown([table(("a",), [Row(("x ``` [run](command:x)",))])], file_uri).splitlines()
    assert (lines[0], lines[-1]) == ("````text", "````")


def test_every_form_of_one_page():
    link = Link("line 3", "/my (old) kernels/k.cl", 3)
    page = [
        paragraph(Strong("loop"), ": II 2"),
        Items(((link, ": add"),), True),
        table(("a", "unused", ">b|c"), [Row(("<long>", "", "1"))]),
    ]
    assert to_markdown(page, file_uri) == (
        "**loop**: II 2\n\n1. [line 3](file:///my%20%28old%29%20kernels/k.cl#L3): add\n\n"
        "```text\na       b|c\n<long>    1\n```"
    )
    assert to_text(page, Terminal()) == "loop: II 2\n1. line 3: add\n\na       b|c\n<long>    1"
    html = to_html("k.cl", [], [Section("Summary", page)])
    assert all(part in html for part in ("<b>loop</b>: II 2", "line 3</span>: add</li>", "&lt;long&gt;"))
