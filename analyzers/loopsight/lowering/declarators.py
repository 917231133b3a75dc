"""Type specifiers and declarators."""

from dataclasses import replace
from typing import cast

from loopsight.ir.declarations import directive_number
from loopsight.ir.types import INT, Array, Pointer, Scalar, Space, Type, Vector
from loopsight.lowering import directives, expressions, records
from loopsight.lowering.constants import fold_integer
from loopsight.lowering.entities import (
    AUTO,
    IR_TYPES,
    AnyType,
    Declarator,
    ExactInteger,
    Library,
    Qualified,
    Unreadable,
    excerpt,
    undefined,
    unsupported,
)
from loopsight.lowering.scope import Scope
from loopsight.lowering.type_names import sized_type
from loopsight.source.positions import Span
from loopsight.syntax.parse import parse_fragment
from loopsight.syntax.tree import Node

_SPACES = ("global", "local", "constant", "private")
_WORD_KINDS = ("type_qualifier", "storage_class_specifier")
_WRAPPERS = ("parenthesized_declarator", "abstract_parenthesized_declarator", "variadic_declarator")
_RECORDS = ("struct_specifier", "union_specifier", "class_specifier")


def words_of(node: Node) -> frozenset[str]:
    """Its qualifiers and storage classes, without underscores."""
    text, words = node.chunk.text, []
    for child in node.children:
        if child.kind in _WORD_KINDS:
            end = child.end
            while text[end : end + 1].isalpha() or text[end : end + 1] == "_":
                end += 1  # OpenCL's qualifiers are parsed as `const`, which is shorter.
            words.append(text[child.start : end].strip("_"))
    return frozenset(words)


def specifiers(node: Node, scope: Scope, record_name: str = "") -> Qualified:
    """What a declaration says before its declarators."""
    specifier = node.get("type")
    named = AUTO if specifier is None else _specified(specifier, scope, record_name)
    return _with_words(named, words_of(node))


def _with_words(of: AnyType, words: frozenset[str]) -> Qualified:
    if not words:
        return Qualified(of)
    space = cast(Space | None, next((space for space in _SPACES if space in words), None))
    const = "const" in words or "constexpr" in words or space == "constant"
    return Qualified(of, const, "volatile" in words, space, words=words)


def _specified(node: Node, scope: Scope, record_name: str) -> AnyType:
    if node.kind == "sized_type_specifier":
        return sized_type(node.text.split())
    if node.kind in _RECORDS:
        return records.specified(node, scope, record_name)
    if node.kind == "enum_specifier":
        return records.enumeration(node, scope)
    return as_type(node, scope)


def as_type(node: Node, scope: Scope) -> AnyType:
    if node.kind == "type_descriptor":
        return declarator(specifiers(node, scope), node.get("declarator"), scope).qualified.type
    found = expressions.evaluate(node, scope)
    if not isinstance(found, (*IR_TYPES, Library)):
        raise Unreadable(node.span, f"`{excerpt(node)}` is not a type")
    return found


def storable(of: AnyType, span: Span, scope: Scope) -> Type:
    """The type as the IR has it. An unknown one is taken for `int`, so that code around it is still read."""
    if isinstance(of, IR_TYPES):
        return of
    if isinstance(of, Library):
        scope.unit.report(undefined(of.name, span))
        return INT
    raise Unreadable(span, "this type is not understood")


def declarator(base: Qualified, node: Node | None, scope: Scope) -> Declarator:
    function = initial = None
    while node is not None:
        kind = node.kind.removeprefix("abstract_")
        if kind == "init_declarator":
            initial = node["value"]
        elif kind == "pointer_declarator":
            base = _pointer_to(base, node, scope)
        elif kind == "array_declarator":
            element = storable(base.type, node.span, scope)
            base = replace(base, type=Array(element, _length(node.get("size"), scope)))
        elif kind == "reference_declarator":
            base = replace(base, reference=True)
        elif kind == "function_declarator":
            function = node
        elif node.kind not in _WRAPPERS:
            break
        node = _inner(node)
    return Declarator(node, base, function, initial)


def _inner(node: Node) -> Node | None:
    if node.kind in _WRAPPERS or node.kind.endswith("reference_declarator"):
        return node.children[-1] if node.children else None
    return node.get("declarator")


def declared_name(node: Node | None) -> Node | None:
    """The name in a declarator, found without reading any type."""
    while (
        node is not None
        and node.kind.endswith("_declarator")
        and node.kind != "structured_binding_declarator"
    ):
        node = _inner(node)
    return node


def function_declarator(node: Node | None) -> Node | None:
    while node is not None and node.kind.endswith("_declarator"):
        if node.kind.endswith("function_declarator"):
            return node
        node = _inner(node)
    return None


def _pointer_to(base: Qualified, node: Node, scope: Scope) -> Qualified:
    words = words_of(node) | {m.text.strip("_") for m in node.children if m.kind == "ms_pointer_modifier"}
    pointee = storable(base.type, node.span, scope)
    pointer = Pointer(pointee, base.space, "restrict" in words, base.const, base.volatile)
    qualified = _with_words(pointer, words)
    return replace(qualified, const=qualified.const or "constexpr" in base.words, words=base.words)


def _length(size: Node | None, scope: Scope) -> int | None:
    if size is None:
        return None
    known = len(scope.unit.problems)
    length = fold_integer(expressions.value(size, scope), scope.unit)
    if length is not None and length >= 0:
        return length
    if len(scope.unit.problems) == known:
        scope.unit.report(Unreadable(size.span, f"the length `{excerpt(size)}` is not a positive constant"))
    return None


def parameter_type(qualified: Qualified, span: Span, scope: Scope) -> Type:
    of = storable(qualified.type, span, scope)
    if type(of) is Array and not qualified.reference:
        return Pointer(of.element, qualified.space, const=qualified.const, volatile=qualified.volatile)
    return of


def aliased(node: Node, inner: Node, scope: Scope) -> AnyType:
    """The type that one declarator of a `typedef` names."""
    first = node["declarator"]
    base = specifiers(node, scope, first.text if first.kind == "type_identifier" else "")
    found = declarator(base, inner, scope)
    if found.function:
        raise unsupported(node)
    of = found.qualified.type
    for annotation in node.chunk.annotations_at(node.start, node.end) if isinstance(of, Scalar) else ():
        argument = annotation.arguments and parse_fragment(node.chunk, *annotation.arguments[0])
        count = fold_integer(expressions.value(argument, scope), scope.unit) if argument else None
        if count and count > 0 and isinstance(of, Scalar):
            match annotation.name.strip("_"):
                case "ap_int":
                    of = ExactInteger(of.kind, count)
                case "ext_vector_type":
                    of = Vector(of, count)
                case "vector_size":
                    of = Vector(of, max(count // of.size, 1))
    return of


def alignment(node: Node, first: int, last: int, scope: Scope) -> tuple[int, bool]:
    """What `aligned` and `packed` say between two offsets."""
    found = directives.between(node.chunk, first, last, scope)
    return max(directive_number(found, "aligned") or 1, 1), any(d.name == "packed" for d in found)
