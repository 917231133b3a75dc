"""Tells device code from host code, and both from files that are not code."""

import re
from pathlib import PurePath

from loopsight.errors import RefusedInput

OPENCL_SUFFIXES = frozenset({".cl", ".ocl"})
CPP_SUFFIXES = frozenset({".cpp", ".cc", ".cxx", ".c++", ".sycl"})
HOST_SUFFIXES = CPP_SUFFIXES | {".c"}
HEADER_SUFFIXES = frozenset({".h", ".hh", ".hpp", ".hxx", ".clh", ".inc", ".inl"})
_OPENCL_KERNEL = re.compile(r"kernel(?<![\w-]kernel)\b(?![ \t]*[-.,;=)])|__kernel\b")
_SYCL_KERNEL = re.compile(r"single_task\b|parallel_for(?:_work_group)?\b")


class NotSourceCode(RefusedInput):
    """A binary file, or a template from which the build makes code."""


def is_device_code(path: str, text: str) -> bool:
    """Whether the text may define or launch a kernel. `path` is the file that is compiled."""
    kernel = _OPENCL_KERNEL if PurePath(path).suffix.lower() in OPENCL_SUFFIXES else _SYCL_KERNEL
    return kernel.search(text) is not None


def require_text(path: str, text: str) -> None:
    if (at := text.find("\0")) >= 0:
        line = text.count("\n", 0, at) + 1
        raise NotSourceCode(
            f"{path} is a binary file, or text in UTF-16 (a NUL byte in line {line}); save it as UTF-8"
        )
