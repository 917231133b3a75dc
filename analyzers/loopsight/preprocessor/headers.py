"""Where an `#include` may lead, and which headers belong to the toolchain."""

import re
from collections.abc import Sequence
from pathlib import PurePath

from loopsight.source.files import normal_path

_TOOLCHAIN = re.compile(
    r"""
      [a-z_]+                                                  # the C++ library has no suffixes
    | (?: assert|complex|ctype|errno|fenv|float|inttypes|iso646|limits|locale|math|setjmp|signal|string
        | std(?:align|arg|atomic|bool|def|int|io|lib|noreturn)|tgmath|threads|time|uchar|wchar|wctype
        | alloca|dirent|dlfcn|fcntl|getopt|libgen|malloc|memory|poll|pthread|sched|semaphore|strings
        | termios|unistd|conio|direct|io|process|tchar|windows|omp|mpi|\w*intrin|mkl\w*
        | ihc_\w+|opencl(?:-c)?|opencl_\w*intel\w*|ac_(?:int|fixed|complex)|ap_(?:int|fixed)|hls_\w+
      )\.h
    | (?:sycl|dpc_common)\.hpp
    | (?:cl|opencl|sycl|hls|oneapi|dpct|tbb|sys|linux|bits|arpa|net|netinet)/.+
    | (?:opae|uuid|experimental|aoclutils)/.+
    """,
    re.VERBOSE | re.IGNORECASE,
)


def is_toolchain_header(name: str) -> bool:
    """What these headers declare is known from tables, so they are neither read nor missed."""
    return _TOOLCHAIN.fullmatch(name) is not None


def include_dir_of(name: str, file: PurePath) -> str | None:
    """The folder in which an `#include` of this name would find the file, if any."""
    parts = PurePath(name).parts
    return str(file.parents[len(parts) - 1]) if parts and file.parts[-len(parts) :] == parts else None


def candidates(name: str, quoted: bool, includer: str, include_dirs: Sequence[str]) -> list[str]:
    """The paths to try, in order."""
    folders = [str(PurePath(includer).parent)] if quoted else []
    # A project may well have a `timer` or a `math.h` of its own, but only ever includes it in quotes.
    if not is_toolchain_header(name) or (quoted and "/" not in name and name != "sycl.hpp"):
        folders += include_dirs
    return [normal_path(PurePath(folder, name)) for folder in folders]
