import pytest

from loopsight.errors import RefusedInput
from loopsight.project.amending import amend
from loopsight.settings.resolve import settings_for

LAYOUTS = [
    "",
    "# Only a remark, with no line end",
    '\ufeff# Saved on Windows\r\nboard = "pac_a10"\r\n\r\n[defines]\r\nA = 1\r\n',
    '[paths."./k [1].cl"]\nboard = "pac_a10"\n',
    '[paths."./k [[]1].cl"]\ndefines = ["A=1"]  # a list\ninclude-dirs = "one"\n',
    '[paths."./k [[]1].cl"]\ndefines.A = 1\ndefines.B = 2\n\n[configurations.big]\ndefines = { A = 2 }\n',
    '[paths."./k [[]1].cl".defines]\nA = 1\n',
    "[paths.other]\nclock = 300\n[configurations.big]\nclock = 200\n[paths.third]\nclock = 100\n",
    "paths = { other = { clock = 300 } }\n",
]


@pytest.mark.parametrize("text", LAYOUTS)
def test_the_source_gains_the_settings_and_nothing_is_lost(tmp_path, text):
    file, source = tmp_path / "loopsight.toml", tmp_path / "k [1].cl"
    file.write_bytes(text.encode())
    before, other = (settings_for(str(each)).settings for each in (source, tmp_path / "other"))
    amend(file, source, "defines", 'NAME="a = b"')
    amend(file, source, "include-dirs", str(tmp_path / "inc"))
    after = settings_for(str(source))
    assert vars(after.settings) | {"defines": dict(after.settings.defines)} == vars(before) | {
        "defines": dict(before.defines) | {"NAME": '"a = b"'},
        "include_dirs": (*before.include_dirs, str(tmp_path / "inc")),
    }
    assert (after.mistakes, settings_for(str(tmp_path / "other")).settings) == ((), other)
    written = file.read_bytes().decode()
    assert all(line[line.index("#") :] in written for line in text.splitlines() if "#" in line)
    assert written.count("\r\n") == written.count("\n") * ("\r" in text)
    assert written.startswith("\ufeff") == text.startswith("\ufeff")


@pytest.mark.parametrize(
    ("text", "why"),
    [("board = pac_a10\n", "not valid TOML"), ('paths.other.clock = 300\nboard = "pac_a10"\n', "by hand")],
)
def test_a_file_that_cannot_be_amended_is_left_alone(tmp_path, text, why):
    (file := tmp_path / "loopsight.toml").write_text(text)
    with pytest.raises(RefusedInput, match=why):
        amend(file, tmp_path / "k.cl", "defines", "N=1")
    assert file.read_text() == text
