"""Starts the emulator and DPC++, which `.ci/execution` installs."""

import os
import shutil
import subprocess
from pathlib import Path

TOOLS = Path(os.environ.get("LOOPSIGHT_TOOLS") or Path.home() / ".cache" / "loopsight-tools")
EMULATOR, DPCPP = TOOLS / "emulator", TOOLS / "dpcpp"
# A kernel that waits on a channel for ever would otherwise hang the suite.
SECONDS = 900
_EMULATED = {
    "OCL_ICD_VENDORS": str(EMULATOR / "lib" / "libintelocl_emu.so"),
    # On a processor that it does not know, the emulator's compiler crashes at `rint`.
    "CL_CONFIG_CPU_TARGET_ARCH": "corei7",
}


class ToolFailed(Exception):
    pass


def run_tool(command, folder, **environment):
    if not shutil.which(command[0]):
        raise ToolFailed(f"{command[0]} is missing; .ci/execution installs it")
    environment = os.environ | _EMULATED | environment
    done = subprocess.run(
        command, cwd=folder, env=environment, capture_output=True, text=True, timeout=SECONDS
    )
    if done.returncode:
        raise ToolFailed(f"{Path(command[0]).name} ended with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def run_with_pyopencl(script, folder):
    return run_tool([EMULATOR / "bin" / "python", script], folder, PYOPENCL_NO_CACHE="1", PYTHONPATH="")


def run_dpcpp(arguments, folder):
    return run_tool(
        [DPCPP / "bin" / "icpx", "-fsycl", "-fintelfpga", *arguments],
        folder,
        ICPXCFG=str(DPCPP / "bin" / "x86_64-conda-linux-gnu-icpx.cfg"),
        PATH=f"{DPCPP / 'bin'}{os.pathsep}{os.environ['PATH']}",
    )


def run_sycl_program(source, folder, flags=()):
    """Builds a whole program, runs it on the emulator, and gives what it printed."""
    (folder / "program.cpp").write_text(source)
    run_dpcpp([*flags, "program.cpp", f"-Wl,-rpath,{DPCPP}/lib", "-o", "program"], folder)
    return run_tool([folder / "program"], folder)
