"""Types and zeros, spelt as the user spells them."""

import re

from loopsight.fixes.draft import Refuse
from loopsight.fixes.site import Site, is_term
from loopsight.ir.declarations import Variable
from loopsight.ir.expressions import Name
from loopsight.ir.types import Array, Pointer, Scalar, Type, Vector
from loopsight.ir.walk import walk

_SPACES = r"\b(?:__)?(?:global|local|private|constant)\b"
_NOT_THE_TYPE = re.compile(
    rf"\[\[.*?\]\]|__attribute__\s*\(\(.*?\)\)+|{_SPACES}"
    r"|\b(?:const|constexpr|volatile|static|register|_*restrict_*)\b",
    re.DOTALL,
)
_DECLARATION = re.compile(r"\s*([\w:\s]+?(?:<[^;=]*>)?)\s*(\**)\s*\b\w+\s*((?:\[[^\]]*\]\s*)*)(?:[=,;({]|$)")
_INTEGERS = {8: "char", 16: "short", 32: "int", 64: "long"}
_FLOATS = {16: "half", 32: "float", 64: "double"}


def type_name(site: Site, wanted: Type, variable: Variable) -> str:
    """The name of `wanted`: the type of `variable`, or of its elements, or failing that of a part of it."""
    if typed := _as_declared(site, wanted, variable):
        return typed
    _require_one_type(site, variable)
    if plain := plain_name(site, wanted):
        return plain
    raise Refuse(f"the type of `{variable.name}` is not spelt out in its declaration")


def _require_one_type(site: Site, variable: Variable) -> None:
    nodes = (node for kernel in site.analysis.design.kernels for node in walk(kernel.body, into_calls=True))
    named = (node.variable for node in nodes if isinstance(node, Name))
    if len({each.type for each in named if (each.name, each.span) == (variable.name, variable.span)}) > 1:
        raise Refuse(f"the type of `{variable.name}` is not spelt out, and differs between instantiations")


def _as_declared(site: Site, wanted: Type, variable: Variable) -> str | None:
    parameter = next((each for each in site.kernel.parameters if each.variable is variable), None)
    declaration = site.declarations.get(variable) or parameter
    place = site.sources.editable(declaration.span) if declaration else None
    if declaration is None or place is None:
        return None
    code = site.layout(place.path).code[place.start : place.end]
    found = _DECLARATION.match(_NOT_THE_TYPE.sub(" ", code))
    # A macro such as GLOBAL_FLOAT may hide an address space.
    hides_space = len(re.findall(_SPACES, code)) != len(
        re.findall(_SPACES, site.sources.expanded(declaration.span))
    )
    if found is None or hides_space or "auto" in found[1].split():
        return None
    named = variable.type
    for _ in range(len(found[2]) + found[3].count("[")):
        named = named.pointee if isinstance(named, Pointer) else getattr(named, "element", named)
    return " ".join(found[1].split()) if named == wanted else None


def plain_name(site: Site, wanted: Type) -> str | None:
    match wanted:
        case Scalar(kind="bool"):
            return "bool"
        case Scalar(kind="float", bits=bits):
            return f"{sycl_namespace(site)}::half" if site.is_sycl and bits == 16 else _FLOATS[bits]
        case Scalar(kind=kind, bits=bits) if bits in _INTEGERS:
            unsigned = "unsigned " if site.is_sycl else "u"
            return (unsigned if kind == "uint" else "") + _INTEGERS[bits]
        case Vector(element=element, lanes=lanes) if name := plain_name(site, element):
            return f"{sycl_namespace(site)}::vec<{name}, {lanes}>" if site.is_sycl else f"{name}{lanes}"
    return None


def sycl_namespace(site: Site) -> str:
    return "cl::sycl" if any("cl::sycl" in text for text in site.sources.texts.values()) else "sycl"


def literal(site: Site, value: int, of: Type, name: str) -> str:
    """A whole number, to be assigned to a variable of the type called `name`."""
    if site.is_sycl and isinstance(of, Vector):
        return f"{name}({value})"
    return {"float": f"{value}.0f", "double": f"{value}.0"}.get(name, str(value))


def dimensions(site: Site, variable: Variable) -> list[str]:
    """The lengths of an array, as they are declared."""
    lengths, of = [], variable.type
    while isinstance(of, Array):
        lengths.append(str(of.length))
        of = of.element
    place = site.place(variable.span)
    typed = re.compile(r"(?:\s*\[[^\[\]]+\])*").match(site.layout(place.path).code, place.end)
    written = re.findall(r"\[\s*(.+?)\s*\]", typed[0] if typed else "")
    if len(written) == len(lengths):
        return written
    _require_one_type(site, variable)
    return lengths


def operand(text: str) -> str:
    """In parentheses, unless it is a single term."""
    return text if is_term(text) else f"({text})"
