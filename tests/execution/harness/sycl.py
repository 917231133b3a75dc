"""Runs SYCL sources, many in one program, as each build takes many seconds.

A source ends with a function that takes the queue, and then pointers, buffers and numbers.
"""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from execution.harness.inputs import SIZES, buffers_for, scalar_for
from execution.harness.tools import run_sycl_program
from fixing import analysed
from loopsight.ir.types import DOUBLE, FLOAT, INT, UINT, ULONG, Pointer, Scalar, Struct

_FUNCTION = re.compile(r"void (\w+)\((?:\w+::)*queue &\w+,([^)]*)\)")
_PARAMETER = re.compile(r"\s*(?:const )?(?:(?:\w+::)*buffer<([\w ]+)> &|([\w ]+) \*|([\w ]+) )(\w+)")
_SCALARS = {"int": INT, "unsigned": UINT, "size_t": ULONG, "float": FLOAT, "double": DOUBLE}
_SCALARS["unsigned char"] = Scalar("uint", 8)


def run_all(families, folder):
    """For each family of variants of one source, each one's buffers after each run."""
    programs, results = defaultdict(dict), {}
    for at, family in enumerate(families):
        programs[_required_dimensions(family)][at] = family
    for key, own in programs.items():
        (folder / f"sycl-{key}").mkdir()
        results |= zip(own, _run_together(list(own.values()), folder / f"sycl-{key}"), strict=True)
    return [results[at] for at in range(len(families))]


def _required_dimensions(family):
    """DPC++ holds every launch in a program to the dimensions of any one required work-group size."""
    found = re.search(r"reqd_work_group_size\((.*?)\)", "".join(family))
    return found[1].count(",") + 1 if found else 0


def _run_together(families, folder):
    spaces, calls, plans = [], [], {}
    for at, family in enumerate(families):
        for variant, source in enumerate(family):
            space = f"variant_{at}_{variant}"
            function, parameters = _FUNCTION.findall(source)[-1]
            undefined = "".join(f"#undef {name}\n" for name in re.findall(r"#define (\w+)", source))
            spaces.append(f"namespace {space} {{\n{re.sub('#include.*', '', source)}\n}}\n{undefined}")
            structs = _structs(family[0]) | _structs(source)
            for size in SIZES:
                run = folder / f"{space}_{size}"
                names, plans[space, size] = _write_inputs(run, parameters, structs, size)
                listed = ", ".join(f'"{name}"' for name in names)
                calls.append(f'  run(queue, {space}::{function}, "{run.name}", {{{listed}}});')
    driver = Path(__file__).with_name("driver.hpp").read_text()
    main = ["int main() {", "  sycl::queue queue(sycl::ext::intel::fpga_emulator_selector_v);", *calls, "}"]
    # Without this, fast math would let the compiler itself regroup the sums that must stay exact.
    run_sycl_program("\n".join([driver, *spaces, *main]), folder, ["-fp-model=precise", "-w"])
    return [
        [
            [_read_outputs(folder / f"{space}_{size}", plans[space, size]) for size in SIZES]
            for space in (f"variant_{at}_{variant}" for variant in range(len(family)))
        ]
        for at, family in enumerate(families)
    ]


def _structs(source):
    types = (each.variable.type for kernel in analysed(source).design.kernels for each in kernel.parameters)
    pointees = (each.pointee for each in types if isinstance(each, Pointer))
    return {each.name: each for each in pointees if isinstance(each, Struct)}


def _write_inputs(run, parameters, structs, size):
    run.mkdir()
    names, dtypes, pointers, integers = [], {}, [], 0
    for in_buffer, pointee, number, name in _PARAMETER.findall(parameters):
        names.append(name)
        if number:
            scalar_for(name, _SCALARS[number], size, integers).tofile(run / name)
            integers += _SCALARS[number].kind != "float"
            continue
        kind = in_buffer or pointee
        for buffer in buffers_for(name, _SCALARS.get(kind) or structs[kind], size):
            buffer.data.tofile(run / buffer.name)
            dtypes[buffer.name] = buffer.data.dtype
            pointers += [f"{buffer.name} {offset} {target}\n" for offset, target in buffer.pointers.items()]
    (run / "pointers.txt").write_text("".join(pointers))
    return names, dtypes


def _read_outputs(run, dtypes):
    outputs = {name: np.fromfile(run / name, dtype) for name, dtype in dtypes.items()}
    for file in run.iterdir():
        file.unlink()
    return outputs
