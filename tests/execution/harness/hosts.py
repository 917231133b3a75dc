"""Builds the programs of tests/hosts/programs, and logs what they launch and copy on the emulator.

A program is a folder: `kernels.cl` with its hosts in C or C++, or a `main.cpp` in SYCL.
Each checks its own results.
"""

import json
import shutil
import struct
from collections import Counter
from pathlib import Path

from execution.harness.tools import DPCPP, run_dpcpp, run_tool

PROGRAMS = sorted({path.parent for path in (Path(__file__).parents[2] / "hosts" / "programs").glob("*/*.c*")})
_SCALARS = ("char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "float", "double")
_FORMATS = dict(zip(_SCALARS, "bBhHiIqQfd", strict=True))


def sources_of(program):
    """The file with the kernels, and the host's other sources."""
    if (program / "main.cpp").exists():
        return program / "main.cpp", []
    return program / "kernels.cl", sorted([*program.glob("*.c"), *program.glob("*.cpp")])


def build(program, folder):
    device, hosts = sources_of(program)
    flags = ["-O1", "-fno-inline", "-fno-omit-frame-pointer", "-o", "host"]
    if hosts:
        shutil.copy(device, folder / "kernels.aocx")
        run_tool(["gcc" if hosts[0].suffix == ".c" else "g++", *flags, *hosts, "-lOpenCL", "-lm"], folder)
    else:
        run_dpcpp([device, f"-Wl,-rpath,{DPCPP}/lib", "-o", "host"], folder)
    return folder / "host"


def build_logger(folder, name="call_log"):
    source = Path(__file__).with_name(f"{name}.cpp")
    run_tool(["g++", "-std=c++17", "-shared", "-fPIC", source, "-lOpenCL", "-o", f"{name}.so"], folder)
    return folder / f"{name}.so"


def logged_run(host, logger):
    """The `launches` and `transfers` of a run with no arguments, as `report --format json` has them.

    The emulator does not name a SYCL kernel's arguments, so those are left out.
    """
    # Otherwise DPC++ lets the emulator use the host's memory, and copies nothing.
    run_tool([host], host.parent, LD_PRELOAD=str(logger), SYCL_HOST_UNIFIED_MEMORY="0")
    return read_log(host.parent / "calls.jsonl")


def read_log(path):
    lines = Counter(path.read_text().splitlines())
    rows = [json.loads(line) | {"count": count} for line, count in lines.items()]
    launches = Counter()
    for row in rows:
        if "kernel" in row:
            launches[json.dumps(_launch(row, path.parent))] += row["count"]
    return {
        "launches": [json.loads(launch) | {"count": count} for launch, count in launches.items()],
        "transfers": [row for row in rows if "direction" in row],
    }


def _launch(row, folder):
    name, sizes = row["kernel"], {key: row[key] for key in ("global_size", "local_size")}
    if row["global_size"] == [1]:
        sizes = {}  # A task has no size.
    if name.startswith("_ZTS"):
        name = run_tool(["c++filt", name], folder).strip().removeprefix("typeinfo name for ")
    arguments = {
        parameter.removeprefix("_arg_"): struct.unpack(_FORMATS[kind], bytes.fromhex(value))[0]
        for parameter, kind, value in row["arguments"]
        if kind in _FORMATS
    }
    return {"kernel": name, **sizes, "arguments": arguments}
