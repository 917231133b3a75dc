"""`init` reads build files, runs nothing, and drafts what the kernels need."""

import json
import random
import re
import shlex
import tomllib
from pathlib import Path
from textwrap import dedent

import jsonschema
import pytest

from build_forms import CMAKE, MAKE, write
from loopsight.cli.main import main
from loopsight.settings.json_schema import project_file_schema
from loopsight.settings.resolve import settings_for

KERNEL = "kernel void k(global T *a) { a[N] = WIDTH; }\n"


@pytest.fixture
def init(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(files, *options):
        for name, text in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(dedent(text).replace("<tab>", "\t"))
        assert main(["init", *options]) == 0
        drafted = tomllib.loads(Path("loopsight.toml").read_text())
        jsonschema.validate(drafted, project_file_schema())
        return drafted

    return run


def test_a_makefile(init):
    makefile = """
        include sizes.mk
        TOUCHED := $(shell touch touched)
        ifeq ($(INTEL_FPGA),1)
        <tab>COMPILER = aoc
          ifdef EMULATOR
            FLAGS += -march=emulator -DN=1
          else
            FLAGS += -fp-relaxed -seed=3 \\
                     -board=pac_a10 -I $(SDK_ROOT)/include -I inc
          endif
        else ifeq ($(NVIDIA),1)
          FLAGS += -DN=2
        endif
        FLAGS += -DN=$(N) -DUNUSED=1 -DT=$(shell echo float)
        wide: FLAGS += -DWIDTH=16
        wide: k.aocx
        host: host.c
        <tab>gcc -DN=3 $<
        %.aocx: %.cl
        <tab>$(COMPILER) $(FLAGS) $< -o $@
        """
    files = {"Makefile": makefile, "sizes.mk": "N ?= 64", "k.cl": '#include "h.h"\n' + KERNEL, "inc/h.h": ""}
    assert init(files) == {
        "version": 1,
        "board": "pac_a10",
        "flags": "-fp-relaxed",
        "include-dirs": ["inc"],
        "defines": {"N": 64, "WIDTH": 16},
        "unresolved": {"T": "it is $(shell echo float)"},
    }
    assert not Path("touched").exists()


def test_cmake_is_read_for_hardware_with_the_variables_that_are_given(init):
    cmake = """
        project(demo CXX)
        if(NOT DEFINED FPGA_DEVICE)
          set(FPGA_DEVICE "Agilex7")  # the default (newest)
        endif()
        string(TOLOWER ${FPGA_DEVICE} name)
        if(name MATCHES ".*s10.*")
          set(N 128)
        elseif((name MATCHES ".*a10.*" OR name MATCHES "arria10") AND NOT SMALL)
          set(N 32)
        else()
          set(N 256)
        endif()
        math(EXPR twice "2 * ${N}")
        set(FLAGS -DN=${N};-DWIDTH=${twice})
        foreach(target demo_emu fpga_sim report)
          add_executable(${target} src/a.cpp)
        endforeach()
        target_compile_options(demo_emu PRIVATE -DN=1)
        target_compile_options(report PRIVATE ${FLAGS})
        set_target_properties(report PROPERTIES
          LINK_FLAGS "-Xshardware -Xsclock=360MHz -Xstarget=${FPGA_DEVICE}")
        target_compile_options(fpga_sim PRIVATE -DN=2)
        """
    files = {"CMakeLists.txt": cmake, "src/a.cpp": "void f() { q.single_task(K<N, WIDTH>{}); }"}
    common = {"version": 1, "flags": "-Xsclock=360MHz"}
    assert init(files) == common | {"board": "Agilex7", "defines": {"N": 256, "WIDTH": 512}}
    Path("loopsight.toml").unlink()
    assert init({}, "-DFPGA_DEVICE=Arria10") == common | {
        "board": "Arria10",
        "defines": {"N": 32, "WIDTH": 64},
    }


def test_a_generated_header_becomes_macros(init):
    files = {
        "CMakeLists.txt": """
            set(SIZE 512 CACHE STRING "Block size")
            set(SIZE 1 CACHE STRING "Block size")
            option(WIDTH "Wide" ON)
            configure_file(sizes.h.in ${CMAKE_BINARY_DIR}/sizes.h)
            """,
        "sizes.h.in": "#define LOG @SIZE@\n#define N (1 + LOG)\n#cmakedefine WIDTH\n#define T @UNSET@\n",
        "k.cl": '#include "sizes.h"\n{% for i in range(n) %}' + KERNEL + "{% endfor %}",
    }
    assert init(files) == {
        "version": 1,
        "skip-headers": ["sizes.h"],
        "templates": True,
        "defines": {"LOG": 512, "N": "(1 + LOG)", "WIDTH": 1},
        "unresolved": {"T": "the build works it out for sizes.h"},
    }


def test_each_build_gets_its_own_section_and_headers_are_searched_for(init):
    source = '#include "lib/h.h"\n' + KERNEL
    files = {"common/lib/h.h": "", "k.cl": source, "Makefile": "all:\n<tab>aoc -DWIDTH=1 k.cl"}
    for name, size in (("a [1]", 4), ("b", 8)):
        files |= {f"{name}/k.cl": source, f"{name}/Makefile": f"all:\n<tab>aoc -DN={size} k.cl"}
    assert init(files)["include-dirs"] == ["common"]
    found = [settings_for(path).settings.defines for path in ("k.cl", "a [1]/k.cl", "b/k.cl")]
    assert found == [(("WIDTH", "1"),), (("N", "4"),), (("N", "8"),)]


def test_build_files_that_never_end_are_given_up(init):
    doubling = "".join(f"set(A{n + 1} ${{A{n}}}${{A{n}}})\n" for n in range(100))
    files = {
        "a/Makefile": "A = $(A) $(A)\n" + "include Makefile\n" * 3 + "all:\n<tab>aoc $(A)",
        "a/k.cl": KERNEL,
    }
    files |= {
        "b/CMakeLists.txt": "set(A0 x)\n" + doubling + "include(CMakeLists.txt)\n" * 3,
        "b/k.cl": KERNEL,
    }
    sections = init(files)["paths"].values()
    assert [[*each["unresolved"].values()] for each in sections] == [
        ["it takes too many steps to evaluate"]
    ] * 2


def test_an_existing_file_is_left_alone(init, capsys):
    init({})
    Path("loopsight.toml").write_text("clock = 200")
    assert main(["init"]) == 2
    assert "--print" in capsys.readouterr().err
    assert Path("loopsight.toml").read_text() == "clock = 200"


def test_generated_headers_may_include_one_another(init):
    files = {
        "CMakeLists.txt": "set(TYPE float)\nconfigure_file(a.in a.h)\nconfigure_file(b.in gen/b.h)",
        "a.in": '#include "b.h"\n#include <stdio.h>\n#define N (2 * M)\n',
        "b.in": "#define T @TYPE@\n#define M (2 * L)\n#define L 4\n",
        "k.cl": '#include "a.h"\n' + KERNEL,
    }
    assert init(files)["defines"] == {"T": "float", "M": "(2 * L)", "L": 4, "N": "(2 * M)"}


@pytest.mark.parametrize("name", [*MAKE, *CMAKE])
def test_forms(init, tmp_path, name):
    text, expected = (MAKE | CMAKE)[name]
    write(tmp_path, "Makefile" if name in MAKE else "CMakeLists.txt", text)
    init({})
    settings = settings_for("k.cl" if name in MAKE else "k.cpp").settings
    assert (sorted(map("=".join, settings.defines)), settings.unresolved) == (shlex.split(expected), ())


@pytest.mark.parametrize(
    ("name", "text", "unresolved", "known"),
    [
        (
            "Makefile",
            "ifeq ($(shell nproc),4)\nA = 1\nelse\nA = 2\nendif\nx: ; aoc -DA=$A -DB=1 k.cl",
            "A",
            "B",
        ),
        ("Makefile", "ifeq ($(shell uname),Linux)\nRM = rm\nendif\nx: ; aoc -DB=1 k.cl", "", "B"),
        ("Makefile", "N != nproc\nx: ; aoc -DA=$N -DB=$(UNSET) -DC=$$HOME -DD=`nproc` k.cl", "A B C D", ""),
        ("Makefile", "x: ; for n in 1 2; do aoc -DA=$$n -DB= k.cl; done", "A", "B"),
        ("Makefile", "x: ; aoc $(shell cat flags) -board=$(shell hostname) k.cl", "board flags", ""),
        ("Makefile", "include made.mk\nx: ; aoc @absent.rsp k.cl", "@absent.rsp Makefile", ""),
        ("Makefile", "x: ; aoc -DA=1 $(shell ls *.cl)", "flags", ""),
        ("Makefile", "x: ; aoc $(if $(shell true),-fpc) k.cl", "flags", ""),
        (
            "CMakeLists.txt",
            "execute_process(COMMAND nproc OUTPUT_VARIABLE N)\nadd_definitions(-DA=${N} -DB)",
            "A",
            "B",
        ),
        (
            "CMakeLists.txt",
            "if(DEFINED ENV{BIG})\nadd_definitions(-DA)\nendif()\nadd_definitions(-DB=$ENV{B})",
            "A B",
            "",
        ),
        (
            "CMakeLists.txt",
            "string(RANDOM N)\nadd_compile_definitions(A=${N} B=$<TARGET_PROPERTY:x,y>)",
            "A B",
            "",
        ),
        (
            "CMakeLists.txt",
            'if(aaaaaaaaaaaaaaaaaaaaaaaaaaaab MATCHES "(a*)*$")\nadd_definitions(-DA)\nendif()',
            "A",
            "",
        ),
        ("CMakeLists.txt", "add_fpga_design(k.cpp)", "CMakeLists.txt", ""),
    ],
)
def test_what_only_running_would_tell_is_named_and_never_guessed(
    init, tmp_path, name, text, unresolved, known
):
    write(tmp_path, name, text + "\nadd_executable(k k.cpp)" * (name != "Makefile"))
    init({})
    settings = settings_for("k.cl" if name == "Makefile" else "k.cpp").settings
    assert (sorted(dict(settings.unresolved)), [*dict(settings.defines)]) == (
        unresolved.split(),
        known.split(),
    )


def test_an_unresolved_macro_fails_check_until_it_is_given(init, capsys):
    kernel = "#ifndef N\n#define N 1\n#endif\nkernel void k(global int *y) { *y = N; }"
    init({"Makefile": "all: ; aoc -DN=$(shell nproc) k.cl", "k.cl": kernel})
    capsys.readouterr()
    assert main(["check", "--format", "json"]) == 1
    (finding,) = json.loads(capsys.readouterr().out)["findings"]
    assert "`N`" in finding["message"] and "$(shell nproc)" in finding["message"]
    assert main(["check", "-DN=4"]) == 0


def test_hardware_wins_and_brings_the_flags_of_its_link_step(init):
    makefile = """
        emu: ; aoc -march=emulator -DN=1 k.cl
        hw: k.aoco ; aoc k.aoco -fpc -board=de5a_net_e1 -num-reorder=2 -v
        k.aoco: ; cd build && aoc -c -DN=64 ../k.cl
        """
    expected = {"board": "de5a_net_e1", "flags": "-fpc -num-reorder=2", "defines": {"N": 64}}
    assert init({"Makefile": makefile, "k.cl": KERNEL}) == {"version": 1, **expected}


def test_a_variable_may_pick_the_source(init):
    makefile = "v ?= 1\nall: ; aoc -DN=$(v)0 k_v$(v).cl"
    init({"Makefile": makefile, "k_v1.cl": KERNEL, "k_v2.cl": KERNEL, "unbuilt.cl": KERNEL})
    found = [settings_for(path).settings.defines for path in ("k_v1.cl", "k_v2.cl", "unbuilt.cl")]
    assert found == [(("N", "10"),), (("N", "20"),), ()]
    assert "No command of aoc or icpx was found for ./unbuilt.cl" in Path("loopsight.toml").read_text()


def test_custom_commands_of_cmake_each_keep_their_macros(init):
    cmake = """
        find_package(IntelFPGAOpenCL)
        foreach(pair a:4 b:8)
          string(REPLACE ":" ";" pair ${pair})
          list(GET pair 0 name)
          list(GET pair 1 size)
          add_custom_command(OUTPUT ${name}.aocx COMMAND ${IntelFPGAOpenCL_AOC} -DN=${size}
                             ${CMAKE_SOURCE_DIR}/${name}.cl
                             DEPENDS a.cl b.cl)
        endforeach()
        """
    drafted = init({"CMakeLists.txt": cmake, "a.cl": KERNEL, "b.cl": KERNEL})
    assert drafted["paths"] == {"./a.cl": {"defines": {"N": 4}}, "./b.cl": {"defines": {"N": 8}}}


def test_a_makefile_for_the_fpga_wins_over_the_one_beside_it(init):
    files = {"Makefile": "all: ; icpx -fsycl -DN=1 k.cpp", "k.cpp": "void f() { q.single_task(K<N>{}); }"}
    files["Makefile.fpga"] = "hw: ; icpx -fsycl -Xshardware -DN=2 k.cpp"
    assert init(files)["defines"] == {"N": 2}


@pytest.mark.parametrize("seed", range(2))
def test_damaged_build_files_still_give_a_valid_draft(init, tmp_path, seed):
    chance = random.Random(seed)
    for number, (name, (text, _)) in enumerate((MAKE | CMAKE).items()):
        pieces = re.findall(r"\w+|\s+|.", dedent(text).partition("\n--- ")[0])
        for _ in range(chance.randint(1, 6)):
            others = ["", "", "'", '"', "\\", "$(shell x)", "$ENV{x}", "-1", "\0", *chance.sample(pieces, 9)]
            pieces[chance.randrange(len(pieces))] = chance.choice(others)
        (folder := tmp_path / str(number)).mkdir()
        write(folder, "Makefile" if name in MAKE else "CMakeLists.txt", "".join(pieces) + "\n")
    init({})
    assert settings_for("0/k.cl").mistakes == ()


def host_of(kernel, rest=""):
    return f'{rest}\nint main() {{ cl_kernel k = clCreateKernel(program, "{kernel}", 0); }}\n'


def test_each_kernel_gets_the_host_that_launches_it(init):
    drafted = init(
        {
            "blur/device/blur.cl": "kernel void blur(global int *a) {}",
            "blur/host/src/main.cpp": host_of(
                "blur", '#include "image.h"\n#include "AOCLUtils/aocl_utils.h"'
            ),
            "blur/host/inc/image.h": "void load();",
            "blur/host/src/image.cpp": "void load() {}",
            "blur/host/src/unused.cpp": "void other() {}",
            "copy/device/blur.cl": "kernel void blur(global int *a) {}",
            "twins/k.cl": "kernel void twin(global int *a) {}",
            "twins/one.c": host_of("twin"),
            "twins/two.c": host_of("twin"),
        }
    )
    assert drafted["paths"] == {
        "blur/device/blur.cl": {
            "host-files": ["blur/host/src/main.cpp", "blur/host/src/image.cpp"],
            "include-dirs": ["blur/host/inc"],
        }
    }


def test_a_missing_header_is_named_under_the_source_that_includes_it(init):
    init(
        {
            "a.cl": KERNEL,
            "b.cl": KERNEL,
            "c.cl": '#include "p.h"\n' + KERNEL,
            "Makefile": "a:\n<tab>aoc a.cl\n",
        }
    )
    text = Path("loopsight.toml").read_text()
    assert re.findall(r'\[paths."(.*)"\]\n# Not found: p.h', text) == ["./c.cl"]
