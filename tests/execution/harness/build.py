"""Builds the OpenCL programs of `programs.json` on the emulator, and writes each one's errors on a line."""

import json
import re
import warnings
from pathlib import Path

import pyopencl as cl

warnings.simplefilter("ignore")
context = cl.Context(cl.get_platforms()[0].get_devices())
for source, options in json.loads(Path("programs.json").read_text()):
    try:
        cl.Program(context, source).build(options)
        errors = []
    except cl.Error as failure:
        errors = re.findall(r"(?im)^.*\berror\b.*$", str(failure)) or [str(failure)[-300:]]
    print(json.dumps(errors), flush=True)
