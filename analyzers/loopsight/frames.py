"""Makes deep recursion cheap.

CPython keeps frames in blocks of 16 KB, and maps and unmaps one whenever calls cross a block's end, which
takes a fifth of the time of nested templates. One huge frame makes it take a block with room for the rest.
"""

from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")
_SLOTS = 1 << 17


def recurses_deeply(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    def roomy(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
        return function(*arguments, **keywords)

    roomy.__code__ = roomy.__code__.replace(co_stacksize=_SLOTS)
    return wraps(function)(roomy)
