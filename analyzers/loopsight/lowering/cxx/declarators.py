"""Type specifiers and declarators."""

from dataclasses import replace
from typing import cast

from loopsight.ir.expressions import Expression
from loopsight.ir.types import INT, Array, Container, Pointer, Scalar, Space, Type, Vector
from loopsight.lowering.core.constants import fold_integer
from loopsight.lowering.core.entities import (
    AUTO,
    IR_TYPES,
    AnyType,
    Declarator,
    Entity,
    ExactInteger,
    LibraryName,
    Overloads,
    Qualified,
    Unreadable,
    excerpt,
    unknown,
    unsupported,
)
from loopsight.lowering.core.scope import Scope
from loopsight.lowering.core.type_names import KEYWORD_TYPES, sized_type
from loopsight.lowering.cxx import expressions, layout, records
from loopsight.source.positions import Span
from loopsight.syntax.parse import parse_fragment
from loopsight.syntax.tree import Node, per_node

SMART_POINTERS = ("unique_ptr", "shared_ptr")
_SPACES = ("global", "local", "constant", "private")
_WORD_KINDS = ("type_qualifier", "storage_class_specifier")
_WRAPPERS = ("parenthesized_declarator", "abstract_parenthesized_declarator", "variadic_declarator")
_NAMES = ("type_identifier", "qualified_identifier", "template_type", "primitive_type", "decltype")
_RECORDS = ("struct_specifier", "union_specifier", "class_specifier")
_AUTO = Qualified(AUTO)


@per_node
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
    if known := _fixed_specifiers(node):
        return known
    specifier = node.get("type")
    named = AUTO if specifier is None else _specified(specifier, scope, record_name)
    if isinstance(named, LibraryName) and named.name in SMART_POINTERS and named.arguments:
        pointee = cast(AnyType, named.arguments[0])
        return replace(_with_words(pointee, words_of(node)), const=False, indirect=True)
    return _with_words(named, words_of(node))


@per_node
def _fixed_specifiers(node: Node) -> Qualified | None:
    """Those that mean the same in every scope."""
    specifier = node.part("type")
    of = AUTO if specifier.kind == "placeholder_type_specifier" else KEYWORD_TYPES.get(specifier.text)
    return _with_words(of, words_of(node)) if of and specifier is not node else None


def _with_words(of: AnyType, words: frozenset[str]) -> Qualified:
    if not words:
        return _AUTO if of is AUTO else Qualified(of)
    if "restrict" in words and isinstance(of, Pointer):
        of = replace(of, restrict=True)
    space = cast(Space | None, next((space for space in _SPACES if space in words), None))
    const = "const" in words or "constexpr" in words or space == "constant"
    return Qualified(of, const, "volatile" in words, space, words=words)


def _specified(node: Node, scope: Scope, record_name: str) -> AnyType:
    if node.kind == "sized_type_specifier":
        return sized_type(node.text.split())
    if node.kind in _RECORDS:
        return records.specified(node, scope, record_name)
    if node.kind == "placeholder_type_specifier":
        return AUTO
    if node.kind == "enum_specifier":
        return records.enumeration(node, scope)
    return as_type(node, scope)


def as_type(node: Node, scope: Scope) -> AnyType:
    found = expressions.evaluate(node, scope)
    # A function that is given for a `class F` stands for its own type.
    if isinstance(found, Expression | Scope) or (isinstance(found, Overloads) and found.name == node.text):
        raise Unreadable(node.span, f"`{excerpt(node)}` is not a type")
    return found


def described(node: Node, scope: Scope) -> Entity:
    """A `type_descriptor`, which is also how the grammar reads `N` or `f(N)` among template arguments."""
    inner, specifier = node.get("declarator"), node["type"]
    if specifier.kind not in _NAMES:
        return whole(node, scope).qualified.type
    found = expressions.evaluate(specifier, scope)
    if inner is None:
        return found
    is_value = isinstance(found, Expression | Overloads) or inner.kind == "abstract_function_declarator"
    if is_value and (value := parse_fragment(node.chunk, node.start, node.end)):
        return expressions.evaluate(value, scope)
    if isinstance(found, Expression):
        raise unsupported(node)
    return declarator(_with_words(found, words_of(node)), inner, scope).qualified.type


def storable(of: Entity, span: Span, scope: Scope) -> Type:
    """The type as the IR has it. An unknown one is taken for `int`, so that code around it is still read."""
    if isinstance(of, IR_TYPES):
        return of
    if isinstance(of, LibraryName):
        scope.unit.report(unknown(of, span))
        return INT
    raise Unreadable(span, "this type is not understood")


def declarator(base: Qualified, node: Node | None, scope: Scope) -> Declarator:
    function = initial = None
    lengths: tuple[Expression, ...] = ()
    while node is not None:
        kind = node.kind.removeprefix("abstract_")
        if kind == "init_declarator":
            initial = node["value"]
        elif kind == "pointer_declarator":
            base = _pointer_to(base, node, scope)
        elif kind == "array_declarator":
            base, length = _array_of(base, node, scope)
            lengths += length
        elif kind == "reference_declarator":
            base = Qualified(base.type, base.const, base.volatile, base.space, True, base.words)
        elif kind == "function_declarator":
            function = node
        elif node.kind not in _WRAPPERS:
            break
        node = inner_declarator(node)
    return Declarator(node, base, function, initial, lengths)


def whole(node: Node, scope: Scope) -> Declarator:
    return declarator(specifiers(node, scope), node.get("declarator"), scope)


def inner_declarator(node: Node) -> Node | None:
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
        node = inner_declarator(node)
    return node


def function_declarator(node: Node | None) -> Node | None:
    while node is not None and node.kind.endswith("_declarator"):
        if node.kind.endswith("function_declarator"):
            return node
        node = inner_declarator(node)
    return None


def _pointer_to(base: Qualified, node: Node, scope: Scope) -> Qualified:
    words = words_of(node) | {m.text.strip("_") for m in node.children if m.kind == "ms_pointer_modifier"}
    if not isinstance(base.type, IR_TYPES) and scope.unit.dialect != "opencl":
        return replace(base, const=False, indirect=True)
    pointee = storable(base.type, node.span, scope)
    pointer = Pointer(pointee, base.space, "restrict" in words, base.const, base.volatile)
    qualified = _with_words(pointer, words)
    return replace(qualified, const=qualified.const or "constexpr" in base.words, words=base.words)


def _array_of(base: Qualified, node: Node, scope: Scope) -> tuple[Qualified, tuple[Expression, ...]]:
    """Also gives the length, if it is known only at run time."""
    if isinstance(base.type, LibraryName) and base.type.name == "buffer":
        return base, ()  # Any one of them stands for all.
    unit, size = scope.unit, node.get("size")
    element, known = storable(base.type, node.span, scope), len(unit.problems)
    value = expressions.scalar(expressions.evaluate(size, scope), size.span, scope) if size else None
    length = fold_integer(value, unit) if value else None
    if value and unit.dialect == "cpp" and (length is None or isinstance(element, Container)):
        return replace(base, type=Container(element)), (value,)
    if size and (length is None or length < 0):
        length = None
        if value and len(unit.problems) == known:
            cause = expressions.not_constant(size, value, (), scope)
            why = Unreadable(size.span, f"the length `{excerpt(size)}` is not a positive constant")
            unit.report(cause if cause.problem.undefined else why)
    return replace(base, type=Array(element, length)), ()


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
    if found.name:
        layout.note_alignment(found.name.text, node, scope)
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
    return scope.unit.library.alias(of, first.text, first.span, scope)
