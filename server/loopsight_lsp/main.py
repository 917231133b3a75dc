"""Starts the server."""

import gc
import logging
import os
import sys
import threading
from contextlib import redirect_stdout

from loopsight.fixes.registry import all_rewrites
from loopsight.rules.registry import all_rules
from loopsight_lsp import lifecycle
from loopsight_lsp.features import (
    actions,
    completion,
    hints,
    hover,
    navigation,
    offload,
    optimize,
    report,
    supply,
    tune,
)
from loopsight_lsp.server import Server

_FEATURES = (
    lifecycle,
    actions,
    completion,
    hints,
    hover,
    navigation,
    offload,
    optimize,
    report,
    supply,
    tune,
)
_STACK_BYTES = 32 << 20  # deeply nested code is read by recursion, and some systems give threads little


def serve(*, verbose: bool = False, editor_process: int | None = None) -> int:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("loopsight_lsp").setLevel(logging.DEBUG if verbose else logging.INFO)
    threading.stack_size(_STACK_BYTES)
    server = Server()
    lifecycle.end_with(server, editor_process)
    for feature in _FEATURES:
        feature.register(server)
    all_rules()
    all_rewrites()
    # What is loaded by now lives for ever, so the collector need not look at it again.
    gc.freeze()
    # Reading one message takes the interpreter from the analysis several times; by default each waits 5 ms.
    sys.setswitchinterval(0.0005)
    try:
        # The protocol gets a stream of its own to close, and a stray `print` cannot corrupt it.
        with redirect_stdout(sys.stderr):
            server.start_io(stdout=os.fdopen(os.dup(1), "wb"))
    finally:
        server.close()
    return 0 if server.was_shut_down else 1
