"""Runs OpenCL programs: every kernel once for each size, with arguments made from its signature."""

import pickle
import re
from pathlib import Path

import numpy as np

from execution.harness.inputs import SIZES, buffers_for, dtype_of, scalar_for
from execution.harness.tools import run_with_pyopencl
from fixing import analysed
from loopsight.ir.declarations import find_directive
from loopsight.ir.expressions import WorkItem
from loopsight.ir.types import Pointer
from loopsight.ir.walk import walk

GROUP = (4, 2, 1)
_STATED_SIZE = re.compile(r"loopsight: global_size=([\d,]+)")
_SIZE_ARGUMENT = re.compile(r"(global|local)_size(?:_([xyz]))?")


def run_all(families, folder):
    """For each family of variants of one program, each one's buffers after each run, or why it failed."""
    shapes = {}
    for at, family in enumerate(families):
        designs = [analysed(source).design for source in family]
        for variant, (source, design) in enumerate(zip(family, designs, strict=True)):
            runs = [_plan(design, designs, size) for size in SIZES]
            shapes[at, variant] = {name: data.dtype for name, data in runs[0][0].items()}
            raw = [
                ({name: data.view("u1").ravel() for name, data in run[0].items()}, *run[1:]) for run in runs
            ]
            # The emulator is too recent to know the old names.
            (folder / f"{at}-{variant}.job").write_bytes(
                pickle.dumps((source.replace("_altera", "_intel"), raw))
            )
    run_with_pyopencl(Path(__file__).with_name("emulate.py"), folder)
    return [
        [_results(folder / f"{at}-{variant}.result", shapes[at, variant]) for variant in range(len(family))]
        for at, family in enumerate(families)
    ]


def _results(path, dtypes):
    runs = pickle.loads(path.read_bytes())
    path.unlink()
    return (
        runs
        if isinstance(runs, str)
        else [{name: run[name].view(dtypes[name]) for name in run} for run in runs]
    )


def _plan(design, family, size):
    buffers, launches = {}, []
    for at, kernel in enumerate(design.kernels):
        stated = _STATED_SIZE.search("".join(design.sources.texts.values()))
        items = tuple(map(int, stated[1].split(","))) if stated else (size, 5, 3)
        shape = _index_space([each.kernels[at] for each in family], items)
        arguments, integers = [], 0
        for variable in (parameter.variable for parameter in kernel.parameters):
            if isinstance(variable.type, Pointer):
                # The single-task rewrite renames an argument that the kernel changes.
                name = variable.name.removesuffix("_start")
                buffers |= {each.name: each for each in buffers_for(name, variable.type.pointee, size)}
                arguments.append(name)
            elif asked := _SIZE_ARGUMENT.fullmatch(variable.name):
                # What the single-task rewrite tells the host to pass.
                arguments.append(dtype_of(variable.type).type(shape[asked[1]]["xyz".index(asked[2] or "x")]))
            else:
                arguments.append(scalar_for(variable.name, variable.type, size, integers))
                integers += variable.type.kind != "float"
        launch = (shape["global"], shape["local"]) if kernel.kind == "ndrange" else ((1,), (1,))
        launches.append((kernel.name, arguments, *launch))
    pointers = [(each.name, *pointer) for each in buffers.values() for pointer in each.pointers.items()]
    return {name: each.data for name, each in buffers.items()}, pointers, launches


def _index_space(variants, items):
    """One that suits every variant of the kernel: whole groups, of the size that any of them requires."""
    queries = [node for node in walk(variants[0].body, into_calls=True) if isinstance(node, WorkItem)]
    dimensions = 1 + max((each.dimension for each in queries), default=0)
    required = (find_directive(each.directives, "reqd_work_group_size") for each in variants)
    group = next((each.arguments for each in required if each), GROUP)[:dimensions]
    items = np.array(items[:dimensions])
    return {"global": tuple(map(int, -(-items // group) * group)), "local": tuple(group)}
