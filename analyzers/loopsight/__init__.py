"""Performance advice for OpenCL and SYCL kernels on Intel FPGAs. Start at `loopsight.analyse`."""

from typing import TYPE_CHECKING

from loopsight.errors import RefusedInput

if TYPE_CHECKING:
    from loopsight.api import Finding, Kernel, Loop, Optimization, Report, Step, analyse

__all__ = ["Finding", "Kernel", "Loop", "Optimization", "RefusedInput", "Report", "Step", "analyse"]


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """The API loads the whole pipeline, which `loopsight --help` should not wait for."""
        if name not in __all__:
            raise AttributeError(f"module 'loopsight' has no attribute {name!r}")
        from loopsight import api

        return getattr(api, name)

    def __dir__() -> list[str]:
        return __all__
