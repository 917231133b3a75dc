"""Phrases that several rules use."""

from collections.abc import Iterable

from loopsight.dataflow.graph import Access
from loopsight.rules.context import Context
from loopsight.source.figures import listing, number, percent, resource_name
from loopsight.targets.resources import RESOURCES, Area

_MOST_NAMES = 4


def names(items: Iterable[str]) -> str:
    """Distinct names in backticks, the first few of many."""
    quoted = [f"`{name}`" for name in dict.fromkeys(items)]
    if len(quoted) > _MOST_NAMES:
        quoted[_MOST_NAMES - 1 :] = [f"{len(quoted) - _MOST_NAMES + 1} more"]
    return listing(quoted)


def amount(area: Area, resource: str) -> str:
    value = getattr(area, resource)
    name = resource_name(resource)
    return f"1 {name[:-1]}" if round(value) == 1 else f"{number(round(value))} {name}"


def area_text(context: Context, area: Area) -> str:
    """`4,200 ALUTs and 8 DSPs`, with the share of the device if that is worth knowing."""
    parts = [amount(area, name) for name in RESOURCES if name != "ff" and getattr(area, name) >= 1]
    resource, share = area.scarcest(context.target.capacity)
    of_device = f" ({percent(share)} of the device's {resource_name(resource)})" if share >= 0.02 else ""
    return listing(parts or [amount(area, "ff")]) + of_device


def access_text(context: Context, access: Access) -> str:
    return context.quote(access.span, f"{access.memory.name}[...]")


def directive_text(context: Context, name: str, argument: object = "") -> str:
    """A loop directive, spelt for the file's dialect."""
    if context.is_sycl:
        if name == "ii" and context.target.compiler.release >= (2021, 3):
            name = "initiation_interval"
        return f"`[[intel::{name}{f'({argument})' if argument != '' else ''}]]`"
    argument = f"safelen({argument})" if name == "ivdep" and argument else argument
    return f"`#pragma {name} {argument}".rstrip() + "`"


def ram_text(context: Context) -> str:
    """The attribute that keeps an array out of registers."""
    return "`[[intel::fpga_memory]]`" if context.is_sycl else "`__attribute__((memory))`"


def single_task_text(context: Context) -> str:
    return "`single_task`" if context.is_sycl else "single task"
