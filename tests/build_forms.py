"""Small builds of `k.cl` or `k.cpp`, and the macros that it gets.

`.ci/build-tools` holds the real make and cmake to them.
"""

from pathlib import Path
from textwrap import dedent

MENTIONS = "A + B + C + D"
KERNELS = {
    "k.cl": f"kernel void k(global int *y) {{ *y = {MENTIONS}; }}",
    "k.cpp": f"void f() {{ q.single_task([=] {{ {MENTIONS}; }}); }}",
    "other.cl": f"kernel void other(global int *y) {{ *y = {MENTIONS}; }}",
    "other.cpp": "",
}

# A line that starts with `>` is a recipe's, and `--- NAME` starts another file.
MAKE = {
    "flavours": (
        """
        X = 1
        NOW := -DA=$(X)
        NOW += -DB=$(X)
        LATE = -DC=$(X)
        LATE += -DD=${X}
        X = 2
        all:
        > aoc $(NOW) $(LATE) k.cl
        """,
        "A=1 B=1 C=2 D=2",
    ),
    "override, ?= and a rule on one line": (
        """
        override A = 1
        A = 2
        B =
        B ?= 3
        export C ?= 4
        all: ; @LC_ALL=C time aoc -DA=$A -DB=1$(B) -D C=$(C) k.cl > log 2>&1 # -DD=5
        """,
        "A=1 B=1 C=4",
    ),
    "text functions": (
        """
        L = c.x a.y b.x a.y
        M := $(patsubst %.x,%,$(filter %.x,$(sort $(L))))
        all:
        > aoc -DA=$(words $(L)) -DB=$(lastword $(M)) $(addprefix -D,$(join C= D=,$(wordlist 2,3,1 2 3))) k.cl
        """,
        "A=4 B=c C=2 D=3",
    ),
    "file names and substitutions": (
        """
        P = x/y/z.cl
        S = C=3
        all:
        > aoc -DA=$(basename $(notdir $P)) -DB=$(subst /,_,$(dir $(P:.cl=.o))) $(S:%=-D%) $(wildcard k*.cl)
        """,
        "A=z B=x_y_ C=3",
    ),
    "conditions": (
        """
        MODE = hw
        ifneq "$(filter hw,$(MODE))" ''
          ifdef NOTHING
            F += -DA=0
          else ifeq ($(strip $(MODE) ), hw)
            F += -DA=1
          else
            F += -DA=2
          endif
        endif
        ifeq ($(origin MODE),file)
        F += $(if $(NOTHING),-DB=0,-DB=1) $(and $(MODE),-DC=1) $(or $(NOTHING),-DD=1)
        endif
        all:
        ifndef MODE
        > aoc k.cl
        else
        > aoc $(F) \\
        >   k.cl
        endif
        """,
        "A=1 B=1 C=1 D=1",
    ),
    "define, call, foreach and eval": (
        """
        SIZE_other = 9
        SIZE_k = 4
        macro = -D$(1)=$(2)
        define build
        $(1).aocx: $(1).cl
        > aoc $(call macro,A,$(SIZE_$(1))) $(foreach m,B C,-D$(m)=2) $$< -o $$@
        endef
        all: other.aocx k.aocx
        $(foreach k,other k,$(eval $(call build,$(k))))
        """,
        "A=4 B=2 C=2",
    ),
    "a canned recipe": (
        """
        define compile =
        mkdir -p bin
        aoc -DA=$(@F:.aocx=) $^ && echo aoc -DB=1 k.cl
        endef
        bin/big.aocx: k.cl | bin
        > $(compile)
        bin:
        """,
        "A=big",
    ),
    "variables of targets and patterns": (
        """
        F = -DA=1
        all: other.aocx k.aocx
        all: F += -DB=2
        other.aocx: F += -DD=9
        k.%: N := 3
        %.aocx: %.aoco
        > aoc $< -o $@
        %.aoco: %.cl
        > aoc -c $(F) -DC=1$(N) $<
        """,
        "A=1 B=2 C=13",
    ),
    "a static pattern, the default goal and an include": (
        """
        -include absent.mk
        include sizes.mk
        .DEFAULT_GOAL := wide
        narrow: ; aoc -DA=0 k.cl
        wide: k_8.aocx
        k_4.aocx k_8.aocx: k_%.aocx: k.cl
        > aoc -DA=$* -DB=$(B) $<
        --- sizes.mk
        B := $(notdir $(basename $(lastword $(MAKEFILE_LIST))))
        """,
        "A=8 B=sizes",
    ),
    "a second expansion": (
        """
        k_SOURCE = k.cl
        k_A = 7
        .SECONDEXPANSION:
        all: k.aocx
        %.aocx: $$($$*_SOURCE)
        > aoc -DA=$($*_A) $<
        """,
        "A=7",
    ),
    "make within make": (
        """
        export B = 2
        all:
        > $(MAKE) -s -f inner.mk A=1 hw
        --- inner.mk
        A = 0
        B ?= 0
        first: ; aoc k.cl
        hw: ; aoc -DA=$(A) -DB=$(B) "-DC=(1 + 2)" -DD=unsigned\\ int k.cl
        """,
        "A=1 B=2 'C=(1 + 2)' 'D=unsigned int'",
    ),
}

CMAKE = {
    "comments, brackets and escapes": (
        """
        #[=[
        add_compile_definitions(A=1) ]]
        ]=]
        set(X [[B=2]] #[[ C=9 ]] "C=\\"x\\"")
        add_executable(nbody_sim k.cpp)
        target_compile_definitions(nbody_sim PRIVATE ${X} -DD=4)
        """,
        "B=2 'C=\"x\"' D=4",
    ),
    "functions and macros": (
        """
        set(A 1)
        function(never)
          set(A 0 PARENT_SCOPE)
        endfunction()
        function(twice out n)
          set(A 0)
          math(EXPR n "2 * ${n}")
          set(${out} ${n} PARENT_SCOPE)
          return()
          set(${out} 0 PARENT_SCOPE)
        endfunction()
        macro(third value)
          set(C ${value})
        endmacro()
        function(kernel name)
          cmake_parse_arguments(K "FAST" "SOURCE" "MACROS" ${ARGN})
          add_executable(${name} ${K_SOURCE})
          target_compile_definitions(${name} PUBLIC ${K_MACROS} D=${K_FAST})
        endfunction()
        twice(B 4)
        THIRD(3)
        kernel(o SOURCE other.cpp MACROS A=9)
        kernel(k FAST SOURCE k.cpp MACROS A=${A} B=${B} C=${C})
        """,
        "A=1 B=8 C=3 D=TRUE",
    ),
    "loops and lists": (
        """
        set(NAMES other k)
        set(SIZES 9 4)
        set(SUM 0)
        foreach(i RANGE 1 9 2)
          if(i GREATER 5)
            break()
          endif()
          math(EXPR SUM "${SUM} + ${i}")
        endforeach()
        set(P 1)
        while(P LESS 100)
          math(EXPR P "${P} << 1")
        endwhile()
        foreach(name IN LISTS NAMES)
          list(FIND NAMES ${name} at)
          list(GET SIZES ${at} size)
          set(M A=${size} B=${SUM} C=${P} D=0)
          list(REMOVE_ITEM M D=0)
          list(TRANSFORM M PREPEND -D)
          add_executable(${name} ${name}.cpp)
          target_compile_options(${name} PRIVATE ${M})
        endforeach()
        """,
        "A=4 B=9 C=128",
    ),
    "conditions and strings": (
        """
        cmake_policy(SET CMP0054 NEW)
        set(PART "pac_a10:v12")
        set(x y)
        option(WIDE "" ON)
        set(SIZE 1 CACHE STRING "")
        set(SIZE 2 CACHE STRING "")
        if(PART MATCHES "^pac_([a-z][0-9]+)" AND NOT ("x" STREQUAL "y" OR NOT WIDE))
          add_definitions(-DA=${CMAKE_MATCH_1})
        endif()
        string(REGEX REPLACE ".*:v([0-9]+)" "\\\\1" version ${PART})
        if(1.10 VERSION_GREATER 1.9 AND EXISTS ${CMAKE_CURRENT_LIST_DIR}/k.cpp AND NOT TARGET k)
          string(APPEND CMAKE_CXX_FLAGS " -DB=${version}")
        endif()
        file(GLOB found RELATIVE ${CMAKE_SOURCE_DIR} k*.cpp)
        get_filename_component(stem ${found} NAME_WE)
        string(TOUPPER ${stem} stem)
        add_executable(k ${found})
        add_compile_definitions(C=${stem} D=${SIZE})
        """,
        "A=a10 B=12 C=K D=1",
    ),
    "usage requirements and properties": (
        """
        add_library(sizes INTERFACE)
        target_compile_definitions(sizes INTERFACE A=1)
        add_library(helper other.cpp)
        target_compile_definitions(helper PRIVATE A=9 PUBLIC $<$<BOOL:ON>:B=2> $<$<CONFIG:Debug>:B=9>)
        target_link_libraries(helper PUBLIC sizes)
        add_executable(k)
        add_compile_options(-DC=9)
        target_sources(k PRIVATE k.cpp)
        target_link_libraries(k helper)
        set_target_properties(k PROPERTIES COMPILE_FLAGS "-Wall -DC=3")
        set_property(SOURCE k.cpp APPEND PROPERTY COMPILE_DEFINITIONS D=4)
        """,
        "A=1 B=2 C=3 D=4",
    ),
    "folders and modules": (
        """
        list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
        include(Sizes)
        add_definitions(-DA=1)
        add_subdirectory(first)
        add_subdirectory(second)
        --- cmake/Sizes.cmake
        set(B 2)
        --- first/CMakeLists.txt
        set(B 9)
        set(C 3 PARENT_SCOPE)
        add_definitions(-DD=9)
        --- second/CMakeLists.txt
        add_executable(k ../k.cpp)
        target_compile_options(k PRIVATE "SHELL:-D B=${B}" -DC=${C})
        """,
        "A=1 B=2 C=3",
    ),
}


def write(folder: Path, name: str, text: str) -> None:
    start = "cmake_minimum_required(VERSION 3.13)\nproject(p CXX)\n" * (name == "CMakeLists.txt")
    parts = f"{name}\n{start}{dedent(text)}".replace("\n> ", "\n\t").split("\n--- ")
    for file, content in [*KERNELS.items(), *(part.split("\n", 1) for part in parts)]:
        (folder / file).parent.mkdir(exist_ok=True)
        (folder / file).write_text(content + "\n")
