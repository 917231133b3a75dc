"""How a finding looks in a terminal."""

from textwrap import dedent

from loopsight.output.findings import finding_cards
from loopsight.output.terminal import Terminal
from loopsight.output.text import to_text
from loopsight.rules.finding import Finding, Note
from loopsight.source.lines import LineIndex

TEXTS = {
    "k.cl": "int x;\n\n\t\tfor (;;) {\n\t\t\ta[i] = b[i];\n"
    + "\n" * 6
    + " " * 80
    + "far(); "
    + "pad; " * 20
    + "end();",
    "k.h": "#define N 3\n",
}


def at(path, text):
    start = TEXTS[path].index(text)
    return LineIndex(TEXTS[path]).locate(path, start, start + len(text))


def shown(*notes, remedy="", width=60):
    finding = Finding("code", "warning", at("k.cl", "for (;;)"), "slow", remedy, notes, "k")
    return to_text([finding_cards([finding])], Terminal(width=width), TEXTS) + "\n"


def test_notes_are_labels_on_their_lines_in_the_order_of_the_file():
    notes = [
        Note(at("k.h", "N"), "defined"),
        Note(at("k.cl", "b[i]"), "load"),
        Note(at("k.cl", "a[i]"), "store"),
        Note(at("k.cl", "x"), "declared"),
        Note(at("k.cl", "for (;;)"), "here"),
    ]
    assert shown(*notes, remedy="mend it") == dedent("""\
        warning[code]: slow
         --> k.cl:3:3, in kernel k
          |
        1 | int x;
          |     - declared
        ...
        3 | for (;;) {
          | ^^^^^^^^ here
        4 |     a[i] = b[i];
          |            ---- load
          |     ---- store
          |
         ::: k.h:1:9
          |
        1 | #define N 3
          |         - defined
          |
        help: mend it
        """)


def test_long_lines_and_labels_keep_within_the_width():
    text = shown(Note(at("k.cl", "far()"), "near"), Note(at("k.cl", "end()"), "a very long label " * 5))
    assert max(map(len, text.splitlines())) <= 60
    assert "11 | far(); pad;" in text
    assert "pad; end();\n" in text


def test_short_code_is_never_broken_across_lines():
    assert "`#pragma ivdep safelen(4)`" in shown(remedy="word " * 8 + "`#pragma ivdep safelen(4)`")
