"""No pragma or attribute is dropped without a word."""

import pytest

from directive_uses import placed, program
from loopsight.lowering.design import LoweringCache, lower_design
from loopsight.rules.notices import device_code
from loopsight.settings.schema import Settings
from rules.checks import analyse, kernel, sycl_kernel
from support import analyse_text, reader

_LOOP = "for (int i = 0; i < n; i++) out[index[i]] += 1;"
_SUM = (
    "float s = 0; for (int i = 0; i < n; i++) {\n#pragma unroll\n"
    "for (int j = 0; j < 16; j++) s += in[16 * i + j]; } *out = s;"
)


@pytest.mark.parametrize(("dialect", "name"), [("opencl", "k.cl"), ("sycl", "k.cpp")])
def test_in_every_place_a_directive_reaches_the_kernel_or_is_named(dialect, name):
    # Layout and channels keep theirs as sizes, and a helper's argument has no memory of its own.
    kept_otherwise = ("aligned", "packed", "depth(", "io(")
    for use in list(placed(dialect))[::7]:
        if any(word in use.text for word in kept_otherwise) or use.place == "formal":
            continue
        analysis = analyse_text(program(dialect, [use]), name)
        said = {"invalid-attribute", "ignored-directive", "not-modelled"} & {
            f.code for f in analysis.findings
        }
        governed = device_code(analysis.estimate.kernels[0]).governed
        assert said or any(each.directives for each in governed), use


@pytest.mark.parametrize(
    ("source", "code", "words"),
    [
        (kernel(f"#pragma ivdep safelen(1)\n{_LOOP}"), "ignored-directive", "with the value 1"),
        (kernel(f"#pragma ivdep safe_len(8)\n{_LOOP}"), "ignored-directive", "`safelen(...)`"),
        (kernel("// loopsight: ignore[random-acess]"), "ignored-directive", "`random-access`"),
        (kernel(f"#pragma ii\n{_LOOP}"), "ignored-directive", "without a value"),
        (kernel(f"#pragma pipeline\n{_LOOP}"), "ignored-directive", "`#pragma pipeline`"),
        (kernel(f"[[intel::ivdep]] {_LOOP}"), "ignored-directive", "in this form"),
        (kernel(f"#pragma unroll factor=4\n{_LOOP}"), "invalid-attribute", "without `=`"),
        (kernel(f"#pragma unroll n\n{_LOOP}"), "invalid-attribute", "run-time value"),
        (kernel(f"#pragma ivdep array(gone)\n{_LOOP}"), "invalid-attribute", "`gone` is not declared"),
        (kernel("#pragma unroll\nout[0] = 1;"), "invalid-attribute", "not followed by a loop"),
        (kernel(f"#pragma clang lop unroll(full)\n{_LOOP}"), "ignored-directive", "`#pragma clang lop"),
        (
            sycl_kernel("").replace("q.single", "[[intel::ivdep]] for (;;) q.single"),
            "ignored-directive",
            "host code",
        ),
        (
            kernel("", before="channel int c __attribute__((io(eth0)));"),
            "invalid-attribute",
            "takes a string",
        ),
        (kernel("", before="channel int c;"), "invalid-attribute", "cl_intel_channels"),
        (kernel("int t[8] __attribute__((bankwidth(2)));"), "invalid-attribute", "narrower"),
        (kernel("int t __attribute__((numbanks(8)));"), "invalid-attribute", "too small"),
        (kernel('int t[8] __attribute__((merge("a", "width")));'), "not-modelled", "`merge`"),
        (sycl_kernel("__attribute__((register)) int t[8];"), "ignored-directive", "in this form"),
        (sycl_kernel("constexpr int L = 0; [[intel::ivdep(L)]] for (;;);"), "ignored-directive", "value 0"),
        (sycl_kernel("[[altera::ivdep]] for (;;);"), "outdated-spelling", "`altera::ivdep`"),
        (sycl_kernel("[[intl::ivdep]] for (;;);"), "outdated-spelling", "`intl::ivdep`"),
        (sycl_kernel("", attributes="[[intel::disable_loop_pipelining]]"), "not-modelled", "here"),
        (
            sycl_kernel("f();", before="[[intel::kernel_args_restrict]] void f() {}"),
            "ignored-directive",
            "not the kernel itself",
        ),
    ],
)
def test_it_is_named(source, code, words):
    assert any(words in finding.message for finding in analyse(source).findings if finding.code == code)


@pytest.mark.parametrize(
    "source",
    [
        kernel("", before="inline __attribute__((always_inline)) int f() { return 1; }"),
        sycl_kernel("", before="sycl::property_list properties{sycl::property::queue::enable_profiling()};"),
        kernel("int a[8] __attribute__((register)), b[8] __attribute__((memory));"),
        sycl_kernel(
            "", before="#pragma warning(disable: 4996)\n[[nodiscard]] int f() {\n#pragma novector\n}"
        ),
        sycl_kernel("[[altera::ivdep]] for (;;);", before="#include <sycl/ext/altera/fpga_extensions.hpp>"),
    ],
)
def test_sound_directives_get_no_finding(source):
    codes = {finding.code for finding in analyse(source).findings}
    assert codes.isdisjoint(("invalid-attribute", "ignored-directive", "outdated-spelling", "not-modelled"))


def _ii(source, **settings):
    return analyse(source, **settings).estimate.kernels[0].loops[0].ii


def test_an_ignored_ivdep_is_not_obeyed():
    assert _ii(kernel(f"#pragma ivdep safelen(0)\n{_LOOP}")) == _ii(kernel(_LOOP)) > 1


def test_a_floating_point_pragma_holds_for_what_is_written_after_it():
    on, off = (f"#pragma clang fp reassociate({each})\n" for each in ("on", "off"))
    strict, relaxed = _ii(kernel(_SUM)), _ii(kernel(_SUM), flags=("-ffp-reassociate",))
    assert strict > relaxed
    assert _ii(kernel(_SUM, before=f"{on}typedef int t;")) == relaxed
    assert _ii(kernel(_SUM, before=on + off)) == _ii(kernel(_SUM) + on) == strict
    helper = f"void sum(global const float *in, global float *out, int n) {{ {_SUM} }}"
    assert _ii(kernel(f"{on}sum(in, out, n);", before=helper)) == strict
    in_host_function = sycl_kernel(_SUM).replace("int n) {\n", f"int n) {{\n{off}")
    assert _ii(in_host_function) == _ii(sycl_kernel(_SUM, before=off)) > _ii(sycl_kernel(_SUM))


def test_an_edit_of_a_pragma_above_a_kernel_reaches_the_kernel():
    cache, bodies = LoweringCache(), []
    for state in ("on", "off"):
        text = kernel(_SUM, before=f"#pragma clang fp reassociate({state})\ntypedef int t;")
        bodies.append(lower_design(["k.cl"], Settings(), reader({"k.cl": text}), cache=cache).kernels[0].body)
    assert [body.directives[0].arguments for body in bodies] == [("on",), ("off",)]
