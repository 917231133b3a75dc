"""What a pragma or attribute stands on, from its place in the syntax tree."""

from typing import Literal, NamedTuple

from loopsight.syntax.tree import Annotation, Node

Kind = Literal[
    "loop", "block", "statement", "file", "variable", "field", "parameter", "channel", "type", "typedef",
    "kernel", "function", "lambda", "prototype", "unknown",
]  # fmt: skip

_LOOPS = ("for_statement", "while_statement", "do_statement", "for_range_loop")
_FUNCTIONS = ("function_definition", "lambda_expression")
_RECORDS = ("struct_specifier", "union_specifier", "class_specifier", "enum_specifier")
_PARAMETERS = ("parameter_list", "parameter_declaration", "optional_parameter_declaration")
_DECLARATIONS = ("declaration", "field_declaration", "type_definition", "alias_declaration")


class Bearer(NamedTuple):
    kind: Kind
    node: Node
    function: Node | None
    """The innermost function or lambda that it is part of."""


def around(root: Node, offset: int) -> list[Node]:
    """The nodes that hold an offset, outermost first."""
    path = [root]
    while inner := next((each for each in path[-1].children if each.start <= offset < each.end), None):
        path.append(inner)
    return path


def is_qualified(declaration: Node, word: str) -> bool:
    """OpenCL's qualifiers are parsed as `const`, so their nodes are too short."""
    starts = (each.start for each in declaration.children if each.kind == "type_qualifier")
    return any(declaration.chunk.text.startswith((word, f"__{word}"), start) for start in starts)


def bearer_of(annotation: Annotation, root: Node) -> Bearer:
    path = around(root, annotation.anchor)
    kind, node = (_after_pragma if annotation.form == "pragma" else _with_attribute)(annotation, path)
    function = next((each for each in reversed(path) if each.kind in _FUNCTIONS), None)
    # Half-typed code does not show what belongs to what.
    return Bearer("unknown" if root.broken else kind, node, function)


def _after_pragma(annotation: Annotation, path: list[Node]) -> tuple[Kind, Node]:
    outer = [node for node in path[1:] if node.start < annotation.anchor]
    if not any(node.kind == "compound_statement" for node in outer):
        return "file", path[0]
    following = path[len(outer) + 1 :] or outer[-1:]
    is_next = following[0].start == annotation.anchor
    return _statement(following[0]) if is_next else "statement", following[0]


def _statement(node: Node) -> Kind:
    return "loop" if node.kind in _LOOPS else "block" if node.kind == "compound_statement" else "statement"


def _with_attribute(annotation: Annotation, path: list[Node]) -> tuple[Kind, Node]:
    for depth in range(len(path) - 1, 0, -1):
        node, parent = path[depth], path[depth - 1]
        leads = node.start == annotation.anchor
        if node.kind in _PARAMETERS:
            last = [each for each in node.children if each.end <= annotation.start]
            return "parameter", last[-1] if node.kind == "parameter_list" and last else node
        if node.kind in _RECORDS and not leads:
            return "type", node
        if node.kind in _DECLARATIONS:
            return _declared(annotation, node, path[:depth]), node
        if node.kind == "function_definition":
            return "kernel" if node.chunk.opencl and is_qualified(node, "kernel") else "function", node
        if node.kind == "lambda_expression" and not leads:
            return "lambda", node
        if node.kind == "template_declaration":
            return "unknown", node
        if node.kind in _LOOPS or node.kind.endswith("_statement"):
            if not leads:
                return "variable" if node.kind == "for_range_loop" else "unknown", node
            if parent.kind not in _FUNCTIONS:
                # The grammar takes `T (*p)[4];` and `T (x);` for expressions.
                is_doubtful = node.kind == "expression_statement" and "(" in node.text.partition("=")[0]
                return "unknown" if is_doubtful else _statement(node), node
    return "unknown", path[0]


def _declared(annotation: Annotation, node: Node, outer: list[Node]) -> Kind:
    of, declarators = node.get("type"), node.every("declarator")
    if of and of.get("body") and declarators and of.end <= annotation.anchor <= declarators[0].start:
        return "type"
    if node.kind in ("type_definition", "alias_declaration"):
        return "typedef"
    if node.chunk.opencl and is_qualified(node, "channel"):
        return "channel"
    is_local = any(each.kind == "compound_statement" for each in outer)
    if not is_local and any(
        each.kind == "function_declarator" for inner in declarators for each in inner.descendants()
    ):
        return "prototype"
    return "field" if node.kind == "field_declaration" else "variable"
