"""OpenCL's channels, which the compiler knows only after their extension is enabled."""

import re
from collections.abc import Iterable, Iterator

from loopsight.ir.declarations import Notice
from loopsight.lowering.audit.subjects import is_qualified
from loopsight.lowering.spellings import FrontEnd
from loopsight.lowering.vendor_directives import release
from loopsight.source.positions import Span
from loopsight.syntax.tree import Node

_PRAGMA = re.compile(r"OPENCL\s+EXTENSION\s+cl_(intel|altera)_channels\b(\s*:\s*enable$)?")
_INTEL_SINCE = (17, 0)
_STRICT_SINCE = (19, 1)
"""Designs for older releases end the pragma with a semicolon. When that ended is assumed."""


def audit_channels(roots: Iterable[Node], compiler: FrontEnd) -> Iterator[Notice]:
    vendor = "intel" if release(compiler.name) >= _INTEL_SINCE else "altera"
    needed = f"`#pragma OPENCL EXTENSION cl_{vendor}_channels : enable`"
    garbled = None
    for root in roots:
        chunk = root.chunk
        for annotation in chunk.annotations:
            if pragma := _PRAGMA.match(chunk.text, annotation.name_range[0], annotation.end):
                if pragma[2] or release(compiler.name) < _STRICT_SINCE:
                    return
                garbled = Span(chunk.id, annotation.start, annotation.end)
        for node in root.children if "channel" in chunk.text else ():
            if node.kind != "declaration" or not is_qualified(node, "channel"):
                continue
            if garbled:
                message = f"this pragma does not enable `cl_{vendor}_channels`, so the channels are unknown"
                yield Notice(
                    "refused", garbled, message, f"write {needed}, with nothing after it", is_sure=False
                )
            else:
                yield Notice(
                    "refused", node.span, f"channels need {needed}", "put it before the first channel"
                )
            return
