"""`init` reads build files, runs nothing, and drafts what the kernels need."""

import tomllib
from pathlib import Path
from textwrap import dedent

import jsonschema
import pytest

from loopsight.cli.main import main
from loopsight.settings.json_schema import project_file_schema
from loopsight.settings.resolve import settings_for

KERNEL = "kernel void k(global T *a) { a[N] = WIDTH; }\n"


@pytest.fixture
def init(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(files):
        for name, text in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(dedent(text).replace("<tab>", "\t"))
        assert main(["init"]) == 0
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
    }
    assert not Path("touched").exists()


def test_cmake_is_read_for_an_arria_10_in_hardware(init):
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
        target_compile_options(demo_emu PRIVATE -DN=1)
        target_compile_options(report PRIVATE ${FLAGS})
        set_target_properties(report PROPERTIES LINK_FLAGS "-Xshardware -Xsclock=360MHz")
        target_compile_options(fpga_sim PRIVATE -DN=2)
        """
    drafted = init({"CMakeLists.txt": cmake, "src/a.cpp": "void f() { q.single_task(K<N, WIDTH>{}); }"})
    assert drafted == {"version": 1, "flags": "-Xsclock=360MHz", "defines": {"N": 32, "WIDTH": 64}}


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
    assert init(files) == {"version": 1}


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
