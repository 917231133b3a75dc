"""The values of built-ins and the predefined macros, against the emulator and DPC++."""

import json
import re

from builtin_calls import CALLS, program
from execution.harness.tools import run_dpcpp, run_with_pyopencl
from execution.test_directives import opencl_logs
from loopsight.lowering.core.predefined import macros

_RUN = """
import json, numpy, pyopencl as cl
context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
out = numpy.zeros({count}, "i8")
buffer = cl.Buffer(context, cl.mem_flags.WRITE_ONLY, out.nbytes)
cl.Program(context, {source!r}).build().k(queue, (1,), None, buffer)
cl.enqueue_copy(queue, out, buffer)
print(json.dumps(out.tolist()))
"""


def test_the_expected_values_are_the_emulators(tmp_path):
    (tmp_path / "run.py").write_text(_RUN.format(count=len(CALLS), source=program()))
    assert dict(zip(CALLS, json.loads(run_with_pyopencl("run.py", tmp_path)), strict=True)) == CALLS


def _checks(defined):
    for name, value in defined:
        differs = f" || {name} != ({value})" if value and value != name else ""
        yield f"#if !defined({name}){differs}\n#warning differs {name}\n#endif\n"


def test_opencl_macros_are_the_emulators(tmp_path):
    (log,) = opencl_logs(["".join(_checks(macros("opencl", "22.4")))], tmp_path)
    # These two are aoc's own.
    assert set(re.findall(r"warning: differs (\w+)", log)) == {"ALTERA_CL", "INTELFPGA_CL"}
    assert "error" not in log


def test_sycl_macros_are_those_of_dpcpp(tmp_path):
    (tmp_path / "macros.cpp").write_text("#include <sycl/sycl.hpp>\n#include <cfloat>\n")
    listed = run_dpcpp(["-fsycl-device-only", "-dM", "-E", "macros.cpp"], tmp_path)
    theirs, ours = dict(re.findall(r"#define (\w+) (.*)", listed)), dict(macros("sycl", "2024.2"))
    assert ours.keys() <= theirs.keys()
    numbers = [name for name in ours if ours[name].isdigit() and theirs[name].isdigit()]
    # Its last digit is the patch release.
    assert {name for name in numbers if ours[name] != theirs[name]} == {
        "__INTEL_LLVM_COMPILER",
        "__INTEL_CLANG_COMPILER",
    }
