"""Types and zeros, spelt as the user spells them."""

from loopsight.fixes.builds.replay import reach_of
from loopsight.fixes.draft import Refuse
from loopsight.fixes.editing.declarations import declaration_at
from loopsight.fixes.site import Site, is_term
from loopsight.ir.declarations import Variable
from loopsight.ir.expressions import Name
from loopsight.ir.types import Array, Pointer, Scalar, Type, Vector
from loopsight.ir.walk import walk
from loopsight.source.positions import Span

_INTEGERS = {8: "char", 16: "short", 32: "int", 64: "long"}
_FLOATS = {16: "half", 32: "float", 64: "double"}


def type_name(site: Site, wanted: Type, variable: Variable) -> str:
    """The name of `wanted`: the type of `variable`, or of its elements, or failing that of a part of it."""
    if typed := _as_declared(site, wanted, variable.type, variable.span):
        return typed
    # An enumeration or an `ac_int` is more than the integer that the IR has for it.
    plain = plain_name(site, wanted) if type(getattr(wanted, "element", wanted)) is Scalar else None
    is_element = site.is_sycl and isinstance(variable.type, Pointer) and variable.type.pointee == wanted
    if is_element and (not plain or reach_of(site).may_change_types()):
        rows = [
            each
            for own in site.kernel.parameters
            if own.variable is variable
            for each in own.row_lengths or ()
        ]
        return f"std::decay_t<decltype({variable.name}{'[0]' * (1 + len(rows))})>"
    _require_one_type(site, variable)
    if plain:
        return plain
    raise Refuse(f"the type of `{variable.name}` is not spelt out in its declaration")


def _require_one_type(site: Site, variable: Variable) -> None:
    nodes = (node for kernel in site.analysis.design.kernels for node in walk(kernel.body, into_calls=True))
    named = (node.variable for node in nodes if isinstance(node, Name))
    if len({each.type for each in named if (each.name, each.span) == (variable.name, variable.span)}) > 1:
        raise Refuse(f"the type of `{variable.name}` is not spelt out, and differs between instantiations")


def _as_declared(site: Site, wanted: Type, named: Type, name: Span) -> str | None:
    """The type specifier in the declaration of `name`, if it stands for `wanted`."""
    declaration = declaration_at(site, name)
    specifier = declaration.node.get("type")
    if not (specifier and site.sources.editable(specifier.span)) or specifier.get("body"):
        return None
    for each in declaration.declarators:
        if each.kind in ("pointer_declarator", "array_declarator"):
            named = named.pointee if isinstance(named, Pointer) else getattr(named, "element", named)
    is_named = named == wanted and specifier.kind != "placeholder_type_specifier"
    return " ".join(site.text(specifier.span).split()) if is_named else None


def declaration_like(site: Site, of: Type, name: Span) -> str:
    """What stands before a new name that is to have the type of the one declared at `name`."""
    wanted = of.pointee if isinstance(of, Pointer) else of
    typed = _as_declared(site, wanted, of, name) or plain_name(site, wanted)
    if typed is None:
        raise Refuse(f"the type of `{site.sources.expanded(name)}` is not spelt out in its declaration")
    if not isinstance(of, Pointer):
        return f"{typed} "
    space = "" if site.is_sycl else f"__{of.space or 'global'} "
    return f"{space}{'volatile ' * of.volatile}{'const ' * of.const}{typed} *"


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
    sizes = [each.get("size") for each in declaration_at(site, variable.span).arrays]
    written = [site.text(size.span) for size in sizes if size and site.sources.editable(size.span)]
    if len(written) == len(lengths):
        return written
    _require_one_type(site, variable)
    return lengths


def operand(text: str) -> str:
    """In parentheses, unless it is a single term."""
    return text if is_term(text) else f"({text})"
