"""The macros and constants that a compiler and its headers would supply.

Their sources are Intel's emulator 2025.0.5 and DPC++ 2024.2.1; what differs in other releases is assumed.
"""

import math
import re
import sys
from functools import cache

from loopsight.ir.arithmetic import Number
from loopsight.ir.design import Dialect
from loopsight.ir.types import DOUBLE, FLOAT, HALF, INT, Scalar
from loopsight.lowering.vendor_directives import release

_FLOAT_SHAPES = {"FLT": (6, 24, 38, 128), "DBL": (15, 53, 308, 1024), "HALF": (3, 11, 4, 16)}


def _float_shape(prefix: str) -> dict[str, str]:
    digits, bits, decimal, binary = _FLOAT_SHAPES[prefix]
    exponents = {"MAX_10_EXP": decimal, "MIN_10_EXP": -4 if prefix == "HALF" else 1 - decimal}
    shape = {
        "DIG": digits,
        "MANT_DIG": bits,
        "MAX_EXP": binary,
        "MIN_EXP": 3 - binary,
    } | exponents
    return {f"{prefix}_{name}": f"({value})" if value < 0 else str(value) for name, value in shape.items()}


def _integer_limits(signed: str, unsigned: str, bits: int) -> dict[str, str]:
    most, long = (1 << bits - 1) - 1, "L" * (bits > 32)
    return {
        **{f"{name}_MAX": f"{most}{long}" for name in signed.split()},
        **{f"{name}_MIN": f"(-{most}{long}-1)" for name in signed.split()},
        **{f"{name}_MAX": f"{2 * most + 1}{'U' * (bits > 16)}{long}" for name in unsigned.split()},
    }


def _defined(names: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), "1")


_EVERYWHERE = {
    **_integer_limits("CHAR SCHAR", "UCHAR", 8),
    **_integer_limits("SHRT", "USHRT", 16),
    **_integer_limits("INT", "UINT", 32),
    **_integer_limits("LONG", "ULONG", 64),
    **_float_shape("FLT"),
    **_float_shape("DBL"),
    **_defined("__STDC__ __LP64__ _LP64 __ELF__"),
    **dict.fromkeys(["CHAR_BIT", "__CHAR_BIT__", "__SIZEOF_LONG__", "__SIZEOF_POINTER__"], "8"),
    **dict.fromkeys(["__BYTE_ORDER__", "__ORDER_LITTLE_ENDIAN__"], "1234"),
    "__ORDER_BIG_ENDIAN__": "4321",
    "FLT_RADIX": "2",
    "__SIZEOF_INT__": "4",
    "FP_ILOGB0": "(-2147483647-1)",
}
_DEVICE = _defined("__clang__ __llvm__ __SPIR __SPIR__ __SPIR64 __SPIR64__ __OPTIMIZE__") | {
    "__clang_major__": "19"
}
_OPENCL = {
    **_DEVICE,
    **_float_shape("HALF"),
    **{f"CL_VERSION_{each[0]}_{each[1]}": each for each in ("100", "110", "120", "200", "300")},
    **_defined(
        "__ENDIAN_LITTLE__ __LITTLE_ENDIAN__ ALTERA_CL cl_khr_fp16 cl_khr_fp64 cles_khr_int64 "
        "__opencl_c_int64 cl_khr_byte_addressable_store cl_khr_3d_image_writes cl_khr_depth_images "
        "cl_khr_global_int32_base_atomics cl_khr_global_int32_extended_atomics "
        "cl_khr_local_int32_base_atomics cl_khr_local_int32_extended_atomics"
    ),
    "DBL_RADIX": "2",
    "HALF_RADIX": "2",
    "__OPENCL_VERSION__": "120",
    "__OPENCL_C_VERSION__": "120",
    "FP_ILOGBNAN": "2147483647",
}
_CPP = {
    **_integer_limits("INT8", "UINT8", 8),
    **_integer_limits("INT16", "UINT16", 16),
    **_integer_limits("INT32", "UINT32", 32),
    **_integer_limits("INT64 LLONG PTRDIFF", "UINT64 ULLONG SIZE", 64),
    **_defined("__linux__ __linux __gnu_linux__ __unix__ __unix __STDC_HOSTED__"),
    "RAND_MAX": "2147483647",
    "FP_ILOGBNAN": "(-2147483647-1)",
    "__cplusplus": "201703L",
}
_SYCL = {
    **_DEVICE,
    **_defined(
        "__SYCL_DEVICE_ONLY__ __SYCL_UNNAMED_LAMBDA__ __x86_64__ __amd64__ SYCL_BACKEND_OPENCL "
        "SYCL_DEVICE_COPYABLE SYCL_EXT_INTEL_DATAFLOW_PIPES SYCL_EXT_INTEL_FPGA_LSU SYCL_EXT_INTEL_FPGA_REG "
        "SYCL_EXT_INTEL_KERNEL_ARGS_RESTRICT SYCL_EXT_INTEL_MEM_CHANNEL_PROPERTY"
    ),
    **dict.fromkeys(["SYCL_EXTERNAL", "SYCL_IMPLEMENTATION_INTEL", "SYCL_IMPLEMENTATION_ONEAPI"], ""),
    "SYCL_LANGUAGE_VERSION": "202001",
    "SYCL_EXT_INTEL_FPGA_DEVICE_SELECTOR": "3",
    "SYCL_EXT_INTEL_USM_ADDRESS_SPACES": "2",
    "__GNUC__": "4",
    "__GNUG__": "4",
    "__cpp_constexpr": "201603L",
    "__cpp_if_constexpr": "201606L",
}
_SYCL_SINCE_2024 = _defined(
    "SYCL_EXT_INTEL_FPGA_DATAPATH SYCL_EXT_INTEL_FPGA_MEM SYCL_EXT_INTEL_FPGA_KERNEL_INTERFACE_PROPERTIES "
    "SYCL_EXT_ONEAPI_ANNOTATED_ARG SYCL_EXT_ONEAPI_ANNOTATED_PTR SYCL_EXT_ONEAPI_DEVICE_GLOBAL "
    "SYCL_EXT_ONEAPI_KERNEL_PROPERTIES SYCL_EXT_ONEAPI_LOCAL_MEMORY SYCL_EXT_ONEAPI_PROPERTIES"
)
_BUILD_DATES = {
    (2021, 1): 20201113, (2021, 2): 20210317, (2021, 3): 20210619, (2021, 4): 20210924, (2022, 0): 20211123,
    (2022, 1): 20220316, (2022, 2): 20220730, (2023, 0): 20221201, (2023, 1): 20230320, (2023, 2): 20230622,
    (2024, 0): 20231017, (2024, 1): 20240308, (2024, 2): 20240711, (2025, 0): 20241008,
}  # fmt: skip
"""That of 2024.2 is DPC++'s own. The others are assumed, to within weeks."""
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
    HALF: {"max": 65504.0, "min": 2.0**-14, "epsilon": 2.0**-10},
}
_CONSTANTS: dict[str, tuple[Scalar, Number]] = {
    **{name: (DOUBLE, value) for name, value in _MATHEMATICS.items()},
    **{f"{name}_F": (FLOAT, value) for name, value in _MATHEMATICS.items()},
    **{f"FLT_{name.upper()}": (FLOAT, value) for name, value in FLOAT_LIMITS[FLOAT].items()},
    **{f"DBL_{name.upper()}": (DOUBLE, value) for name, value in FLOAT_LIMITS[DOUBLE].items()},
    **{f"{name}_H": (HALF, value) for name, value in _MATHEMATICS.items()},
    **{f"HALF_{name.upper()}": (HALF, value) for name, value in FLOAT_LIMITS[HALF].items()},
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
_ONLY_OPENCL = re.compile(r"CLK_\w+|HALF_\w+|M_\w+_[FH]|(?:FLT|DBL)_\w+")
"""C++ has the last only from a header that `<sycl/sycl.hpp>` does not include."""
_ENUMERATOR = re.compile(r"memory_(?:order|scope)_\w+|ATOMIC_FLAG_INIT")


@cache
def macros(dialect: Dialect, compiler: str, flags: tuple[str, ...] = ()) -> tuple[tuple[str, str], ...]:
    major, minor, *_ = (*release(compiler), 0, 0)
    if dialect == "opencl":
        own = _OPENCL | _of_aoc(major, minor, flags)
        names = [name for name in _CONSTANTS if not name.startswith("EXIT_")]
    else:
        own = _CPP | (_of_oneapi(major, minor) if dialect == "sycl" else {})
        names = [name for name in _CONSTANTS if not _ONLY_OPENCL.fullmatch(name)]
    # A macro that stands for itself is seen by `#ifdef`, and stays a name.
    return tuple((_EVERYWHERE | own | {name: name for name in (*names, "NULL")}).items())


def _of_aoc(major: int, minor: int, flags: tuple[str, ...]) -> dict[str, str]:
    own = _defined("cl_altera_channels") if (major, minor) <= (17, 0) else {}
    if major >= 17:
        own |= _defined("cl_intel_channels cl_intel_fpga_host_pipe") | {"INTELFPGA_CL": f"{major}{minor}"}
    for flag in flags:
        if standard := re.fullmatch(r"-cl-std=CL(\d)\.(\d)", flag):
            own["__OPENCL_C_VERSION__"] = f"{standard[1]}{standard[2]}0"
    return own | _defined("__FAST_RELAXED_MATH__" if "-cl-fast-relaxed-math" in flags else "")


def _of_oneapi(major: int, minor: int) -> dict[str, str]:
    date = max((date for since, date in _BUILD_DATES.items() if since <= (major, minor)), default=20201113)
    own = _SYCL | (_SYCL_SINCE_2024 if major >= 2024 else {"CL_SYCL_LANGUAGE_VERSION": "121"})
    versions = dict.fromkeys(["__INTEL_LLVM_COMPILER", "__INTEL_CLANG_COMPILER"], f"{major}{minor:02}00")
    return own | versions | {"__SYCL_COMPILER_VERSION": str(date)}


def constant(name: str) -> tuple[Scalar, Number] | None:
    """These are names rather than macros, so that a finding can quote them."""
    return _CONSTANTS.get(name) or ((INT, 0) if _ENUMERATOR.fullmatch(name) else None)
