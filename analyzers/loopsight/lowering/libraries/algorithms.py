"""Calls of the functions in `algorithms.hpp`. Each call gets a copy, all of which lies at the call."""

import re
from collections import defaultdict
from functools import cache
from importlib.resources import files

from loopsight.ir import expressions as ex
from loopsight.ir import statements as st
from loopsight.ir.declarations import Variable
from loopsight.ir.types import Pointer
from loopsight.ir.walk import walk
from loopsight.lowering.core.conversions import decayed
from loopsight.lowering.core.entities import Entity, Overloads, Routine
from loopsight.lowering.core.scope import Scope
from loopsight.lowering.cxx import calls, declarators, overloads
from loopsight.lowering.cxx.call_site import CallSite
from loopsight.source.positions import Span
from loopsight.syntax.parse import parse_chunk
from loopsight.syntax.tree import Node

_CHUNK = 1
"""No declaration of a design has this id."""


@cache
def _texts() -> dict[str, list[str]]:
    found = defaultdict(list)
    source = files(__package__).joinpath("algorithms.hpp").read_text()
    for match in re.finditer(r"^\w+ (\w+)\((?:.*\}$|.*\n(?: .*\n)+\})", source, re.MULTILINE):
        found[match[1]].append(match[0])
    return dict(found)


@cache
def _definitions(name: str) -> list[Node]:
    return parse_chunk(_CHUNK, "\n".join(_texts()[name]), opencl=False).children


def call(name: str, site: CallSite) -> Entity | None:
    """None if no algorithm has this name and takes such arguments, or if the call is the host's."""
    unit = site.scope.unit
    if unit.frame.on_host or unit.dialect != "sycl" or name not in _texts():
        return None
    own = Scope(unit)  # The user's names mean nothing in it.
    routines = [
        Routine(node, declarators.function_declarator(node["declarator"]), own, name=name)
        for node in _definitions(name)
    ]
    routines = [each for each in routines if _takes(each, site)]
    if not routines:
        return None
    known = len(unit.problems)
    result = calls.run(overloads.choose(Overloads(name, routines), site), None, site)
    if site.span.chunk != _CHUNK:
        at = site.span.implied
        unit.problems[known:] = [each._replace(span=_moved(each.span, at)) for each in unit.problems[known:]]
        for root in (result, *unit.frame.prelude[-1:]):
            if isinstance(root, ex.Expression | st.Statement):
                _relocate(root, name, at)
    return result


def _takes(routine: Routine, site: CallSite) -> bool:
    def is_iterator(given: Entity) -> bool:
        return isinstance(given, ex.Expression) and isinstance(decayed(given).type, Pointer)

    required = sum("default_value" not in node.fields for node in routine.parameters)
    pairs = zip(routine.parameters, site.arguments, strict=False)
    return required <= len(site) <= len(routine.parameters) and all(
        is_iterator(given) for node, given in pairs if "*" in node.text
    )


def _moved(span: Span, to: Span) -> Span:
    return to if abs(span.chunk) == _CHUNK else span


def _relocate(root: ex.Expression | st.Statement, name: str, to: Span) -> None:
    for node in walk(root, into_calls=True):
        node.span = _moved(node.span, to)
        own: tuple[Variable, ...] = ()
        match node:
            case st.Loop():
                node.header = _moved(node.header, to)
            case st.Declare():
                own = (node.variable,)
            case ex.Call(function=function):
                function.span, own = _moved(function.span, to), function.parameters
        for variable in (each for each in own if abs(each.span.chunk) == _CHUNK):
            variable.name, variable.span = f"{name}::{variable.name}", to
