"""Which settings apply to a file, and where they come from."""

import json
from textwrap import dedent

import pytest

from loopsight.settings.resolve import settings_for
from loopsight.settings.schema import Settings


@pytest.fixture
def project(tmp_path):
    def resolve(files, source="src/k.cl", overrides=None, **options):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(dedent(text), encoding="utf-8", newline="")
        return settings_for(str(tmp_path / source), overrides, **options)

    return resolve


LAYERED = {
    "compile_flags.txt": "-DA=flags\n-DB=flags\n-DC=flags\n-DD=flags\n-DE=flags\n",
    "loopsight.toml": """
        defines = { B = "top", C = "top", D = "top", E = "top" }
        [paths."src/*.cl"]
        defines = { C = "path", D = "path", E = "path" }
        board = "pac_a10"
        [paths."other"]
        defines = { A = "other" }
        [configurations.wide]
        defines = { D = "wide", E = "wide" }
        """,
}


def test_later_layers_win_macro_by_macro(project):
    resolved = project(LAYERED, overrides={"defines": ["E=mine"]}, configuration="wide")
    assert dict(resolved.settings.defines) == {
        "A": "flags",
        "B": "top",
        "C": "path",
        "D": "wide",
        "E": "mine",
    }
    assert resolved.origins("board") == ['loopsight.toml [paths."src/*.cl"]']
    assert resolved.origins("clock") == []


def test_nothing_given_means_the_defaults(project):
    assert project({}).settings == Settings()


def test_a_default_configuration_has_sections_of_its_own(project):
    text = (
        'configuration = "a"\n[configurations.a.paths."k.cl"]\nclock = 300\n[configurations.b]\nclock = 200'
    )
    assert project({"loopsight.toml": text}).settings.clock == 300
    assert project({}, configuration="b").settings.clock == 200
    assert "has a, b" in str(project({}, configuration="c").mistakes[0])


@pytest.mark.parametrize(
    ("pattern", "applies"),
    [
        ("*.cl", True),
        ("src", True),
        ("src/", True),
        ("deep", True),
        ("./deep", False),
        ("src/**/k.cl", True),
        ("src/deep/**/k.cl", True),
        ("src\\\\deep", True),
        ("sr", False),
    ],
)
def test_patterns(project, pattern, applies):
    resolved = project({"loopsight.toml": f'[paths."{pattern}"]\nmax-ii = 1'}, "src/deep/k.cl")
    assert (resolved.settings.max_ii == 1) == applies


def test_paths_start_from_the_file_that_names_them(project, tmp_path):
    text = '\ufeffinclude-dirs = [\'a\\b\']\r\nboard =\xa0"bsp/board_spec.xml"\r\nflags = "-I c"\r\n'
    settings = project({"loopsight.toml": text}).settings
    assert set(settings.include_dirs) == {str(tmp_path / "a/b"), str(tmp_path / "c")}
    assert settings.board == str(tmp_path / "bsp/board_spec.xml")


def test_values_as_people_write_them(project):
    given = {
        "compiler": 19.4,
        "params": ["n=1e6", "m=0x10", "k=1_000"],
        "global-size": "8, 4",
        "ignore": "a, b",
    }
    settings = project({}, overrides=given).settings
    assert settings == Settings(
        compiler="19.4", params=(("n", 10**6), ("m", 16), ("k", 1000)), global_size=(8, 4), ignore=("a", "b")
    )


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        ("clock = 200\ninclude_dirs = []", 2, "unknown setting `include_dirs`; did you mean `include-dirs`?"),
        ('max-ii = 1\n[paths."a"]\n\nmax-ii = "x"', 4, "`max-ii` needs a whole number, not 'x'"),
        ("# exlude = 1\nexlude = []", 2, "did you mean `exclude`?"),
        ('\n[path."a"]\nclock = 1', 2, "did you mean `paths`?"),
        ('[paths."a"]\nexclude = []', 2, "belongs at the top"),
        ("\n\nboard = a10gx\n", 3, "not valid TOML"),
        ("version = 2", 1, "reads version 1, not 2"),
        ("clock = nan", 1, "a number from 1 to 2000"),
        ("global-size = [1, 0]", 1, "from 1 up"),
        ("flags = '-DA=\"b'", 1, "quotes are closed"),
        ("paths = 3", 1, "needs sections"),
    ],
)
def test_a_mistake_is_named_with_its_line(project, text, line, message):
    (mistake,) = project({"loopsight.toml": text}).mistakes
    assert mistake.line == line
    assert message in mistake.message


def test_a_mistake_costs_only_its_own_setting(project):
    assert project({"loopsight.toml": "bord = 1\nclock = 200"}).settings == Settings(clock=200)


def test_compile_commands_prefers_the_hardware_build_and_lends_to_headers(project, tmp_path):
    row = {"directory": str(tmp_path / "build"), "file": "../src/k.cpp"}
    rows = [
        row | {"command": "icpx -DFPGA_EMULATOR -DN=4 -c ../src/k.cpp"},
        row
        | {"arguments": ["icpx", "-DN=64", "-I", "../inc", "-Xsclock=300MHz", "-o", "k.o", "../src/k.cpp"]},
    ]
    files = {"build/compile_commands.json": json.dumps(rows)}
    expected = Settings(
        defines=(("N", "64"),), include_dirs=(str(tmp_path / "inc"),), flags=("-Xsclock=300MHz",)
    )
    assert project(files, "src/k.cpp").settings == project({}, "src/k.hpp").settings == expected
    assert project({}, "src/other.cl").settings == Settings()


@pytest.mark.parametrize("text", ["[{", "{}x", "[1]", '[{"file": "k.cl"}]', "[" * 100_000], ids=range(5))
def test_a_broken_database_is_a_mistake(project, text):
    (mistake,) = project({"compile_commands.json": text}).mistakes
    assert mistake.path.endswith("compile_commands.json")


def test_compile_flags_as_people_write_them(project, tmp_path):
    settings = project(
        {"compile_flags.txt": "-I\r\nmy inc\r\n-I other\r\n-DA -DB=2\r\n-DT=unsigned int"}
    ).settings
    assert settings.include_dirs == (str(tmp_path / "my inc"), str(tmp_path / "other"))
    assert dict(settings.defines) == {"A": "1", "B": "2", "T": "unsigned int"}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (
            "$ aoc -v device/k.cl -o bin/k.aocx \\\n -D N=4 -DX -UX "
            "-fp-relaxed\xa0-board=p385a_sch_ax115 -l a.aoclib",
            Settings(defines=(("N", "4"),), board="p385a_sch_ax115", flags=("-v", "-fp-relaxed")),
        ),
        (
            "aoc --board a10gx --fmax 300 --no-interleaving default -opt-arg=-nocaching k.cl",
            Settings(flags=("--fmax=300", "--no-interleaving=default", "-opt-arg=-nocaching")),
        ),
        (
            'icpx -Xstarget=intel_a10gx_pac:pac_a10 -Xs "-clock=300MHz" '
            '-fp-model precise "-DT=long long" k.cpp',
            Settings(
                defines=(("T", "long long"),), board="pac_a10", flags=("-clock=300MHz", "-fp-model=precise")
            ),
        ),
    ],
)
def test_a_pasted_command_line(project, line, expected):
    assert project({}, overrides={"flags": line}).settings == expected
