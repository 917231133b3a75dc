"""In the emulator's Python: compiles each text of `sources.json`, and prints the logs as JSON."""

import contextlib
import json
import warnings
from pathlib import Path

import pyopencl as cl

warnings.simplefilter("ignore")
context, logs = cl.create_some_context(interactive=False), []
for source in json.loads(Path("sources.json").read_text()):
    program = cl._cl._Program(context, source)
    with contextlib.suppress(cl.Error):
        program.compile(b"")
    logs.append(program.get_build_info(context.devices[0], cl.program_build_info.LOG))
print(json.dumps(logs))
