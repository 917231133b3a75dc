"""The macros and constants that a compiler and its headers would supply."""

import math
import re
import sys
from functools import cache

from loopsight.ir.arithmetic import Number
from loopsight.ir.design import Dialect
from loopsight.ir.types import DOUBLE, FLOAT, INT, Scalar
from loopsight.lowering.vendor_directives import release

_LIMITS = {
    "CHAR_BIT": "8",
    "FLT_RADIX": "2",
    "FLT_DIG": "6",
    "FLT_MANT_DIG": "24",
    "FLT_MAX_EXP": "128",
    "FLT_MIN_EXP": "(-125)",
    "DBL_DIG": "15",
    "DBL_MANT_DIG": "53",
    "DBL_MAX_EXP": "1024",
    "DBL_MIN_EXP": "(-1021)",
    **{f"{name}_MAX": "127" for name in ("CHAR", "SCHAR", "INT8")},
    **{f"{name}_MIN": "(-128)" for name in ("CHAR", "SCHAR", "INT8")},
    **{f"{name}_MAX": "255" for name in ("UCHAR", "UINT8")},
    **{f"{name}_MAX": "32767" for name in ("SHRT", "INT16")},
    **{f"{name}_MIN": "(-32768)" for name in ("SHRT", "INT16")},
    **{f"{name}_MAX": "65535" for name in ("USHRT", "UINT16")},
    **{f"{name}_MAX": "2147483647" for name in ("INT", "INT32", "RAND")},
    **{f"{name}_MIN": "(-2147483647-1)" for name in ("INT", "INT32")},
    **{f"{name}_MAX": "0xffffffffU" for name in ("UINT", "UINT32")},
    **{f"{name}_MAX": "0x7fffffffffffffffL" for name in ("LONG", "LLONG", "INT64")},
    **{f"{name}_MIN": "(-0x7fffffffffffffffL-1)" for name in ("LONG", "LLONG", "INT64")},
    **{f"{name}_MAX": "0xffffffffffffffffUL" for name in ("ULONG", "ULLONG", "UINT64", "SIZE")},
}
_OPENCL = {
    "__OPENCL_VERSION__": "120",
    "__OPENCL_C_VERSION__": "120",
    "CL_VERSION_1_0": "100",
    "CL_VERSION_1_1": "110",
    "CL_VERSION_1_2": "120",
    "CL_VERSION_2_0": "200",
    "__ENDIAN_LITTLE__": "1",
    "cl_khr_fp64": "1",
    "ALTERA_CL": "1",
}
_CPP = {"__cplusplus": "201703L", **dict.fromkeys(["__linux__", "__linux", "__unix__", "__unix"], "1")}
_SYCL = {
    "__SYCL_DEVICE_ONLY__": "1",
    "SYCL_LANGUAGE_VERSION": "202001",
    "CL_SYCL_LANGUAGE_VERSION": "121",
    "SYCL_EXTERNAL": "",
    "__clang__": "1",
}
_MATHEMATICS = {
    "M_E": math.e,
    "M_LOG2E": math.log2(math.e),
    "M_LOG10E": math.log10(math.e),
    "M_LN2": math.log(2),
    "M_LN10": math.log(10),
    "M_PI": math.pi,
    "M_PI_2": math.pi / 2,
    "M_PI_4": math.pi / 4,
    "M_1_PI": 1 / math.pi,
    "M_2_PI": 2 / math.pi,
    "M_2_SQRTPI": 2 / math.sqrt(math.pi),
    "M_SQRT2": math.sqrt(2),
    "M_SQRT1_2": math.sqrt(0.5),
}
FLOAT_LIMITS = {
    FLOAT: {"max": float.fromhex("0x1.fffffep127"), "min": 2.0**-126, "epsilon": 2.0**-23},
    DOUBLE: {"max": sys.float_info.max, "min": sys.float_info.min, "epsilon": sys.float_info.epsilon},
}
_CONSTANTS: dict[str, tuple[Scalar, Number]] = {
    **{name: (DOUBLE, value) for name, value in _MATHEMATICS.items()},
    **{f"{name}_F": (FLOAT, value) for name, value in _MATHEMATICS.items()},
    **{f"FLT_{name.upper()}": (FLOAT, value) for name, value in FLOAT_LIMITS[FLOAT].items()},
    **{f"DBL_{name.upper()}": (DOUBLE, value) for name, value in FLOAT_LIMITS[DOUBLE].items()},
    "MAXFLOAT": (FLOAT, FLOAT_LIMITS[FLOAT]["max"]),
    "INFINITY": (FLOAT, math.inf),
    "HUGE_VALF": (FLOAT, math.inf),
    "HUGE_VAL": (DOUBLE, math.inf),
    "NAN": (FLOAT, math.nan),
    "CLK_LOCAL_MEM_FENCE": (INT, 1),
    "CLK_GLOBAL_MEM_FENCE": (INT, 2),
    "CLK_CHANNEL_MEM_FENCE": (INT, 4),
    "EXIT_SUCCESS": (INT, 0),
    "EXIT_FAILURE": (INT, 1),
}
_ENUMERATOR = re.compile(r"memory_(?:order|scope)_\w+")


@cache
def macros(dialect: Dialect, compiler: str) -> tuple[tuple[str, str], ...]:
    major, minor, *_ = (*release(compiler), 0, 0)
    if dialect == "opencl":
        own = _OPENCL | ({"INTELFPGA_CL": f"{major}{minor}"} if major >= 17 else {})
    else:
        version = f"{major}{minor:02}00"
        own = _CPP | (
            _SYCL | {"__INTEL_LLVM_COMPILER": version, "__SYCL_COMPILER_VERSION": version}
            if dialect == "sycl"
            else {}
        )
    return tuple((_LIMITS | own).items())


def constant(name: str) -> tuple[Scalar, Number] | None:
    """These are names rather than macros, so that a finding can quote them."""
    return _CONSTANTS.get(name) or ((INT, 0) if _ENUMERATOR.fullmatch(name) else None)
