from loopsight.source.files import encode, read_file
from loopsight.source.lines import LineIndex


def test_any_bytes_come_back_as_they_were(tmp_path):
    content = b"\xef\xbb\xbf\r\n" + bytes(range(256))
    (tmp_path / "k.cl").write_bytes(content)
    assert encode(read_file(str(tmp_path / "k.cl"))) == content


def test_lines_end_as_in_editors_and_a_byte_order_mark_takes_no_column():
    text = "\ufeffa\r\nb\rc\x0cd\ne"
    index = LineIndex(text)
    positions = [index.position(text.index(letter)) for letter in "abcde"]
    assert positions == [(1, 1), (2, 1), (3, 1), (3, 3), (4, 1)]
    assert [text[index.offset(*position)] for position in positions] == list("abcde")
    assert index.line(1) == "a"
