"""Runs tree-sitter, and copies its tree into nodes that can be kept and repaired."""

import tree_sitter
import tree_sitter_cpp

from loopsight.errors import RefusedInput
from loopsight.limits import MAX_STATEMENTS, MAX_SYNTAX_DEPTH
from loopsight.syntax.annotations import lift_annotations
from loopsight.syntax.disguises import disguise, hide_member_templates
from loopsight.syntax.tree import Chunk, Node

_LANGUAGE = tree_sitter.Language(tree_sitter_cpp.language())
_FRAGMENT_OPENING = "int _=("


def parse_chunk(chunk_id: int, text: str, *, opencl: bool) -> Node:
    """A `translation_unit`. Braces left open are closed, so that half a function still has its loops."""
    if text.count(";") > MAX_STATEMENTS:
        raise RefusedInput(f"one declaration holds more than {MAX_STATEMENTS} statements")
    code, annotations = lift_annotations(text)
    chunk = Chunk(chunk_id, text, annotations)
    code = disguise(code, opencl=opencl)
    code, hidden = (code, {}) if opencl else hide_member_templates(code)
    root = _parse(code, chunk, 0, hidden)
    unclosed = code.count("{") - code.count("}")
    if root.broken and unclosed > 0:
        root = _parse(code + ";" + "}" * unclosed, chunk, 0, hidden)
        _mark_unclosed(root, len(text))
    return root


def parse_fragment(chunk: Chunk, start: int, end: int) -> Node | None:
    """The expression in part of a chunk, such as a pragma's argument."""
    code = f"{_FRAGMENT_OPENING}{disguise(lift_annotations(chunk.text[start:end])[0], opencl=False)});"
    root = _parse(code, chunk, start - len(_FRAGMENT_OPENING), {})
    enclosed = next((node for node in root.descendants() if node.kind == "parenthesized_expression"), None)
    return enclosed.first if enclosed and not root.broken else None


def _parse(code: str, chunk: Chunk, shift: int, hidden: dict[int, int]) -> Node:
    tree = tree_sitter.Parser(_LANGUAGE).parse(code.encode("ascii", "replace"))
    damaged, limit = tree.root_node.has_error, len(chunk.text)
    root = Node("translation_unit", chunk, 0, limit)
    root.broken = damaged
    cursor = tree.walk()
    parents = [root]
    if not cursor.goto_first_child():
        return root
    while True:
        raw, role = cursor.node, cursor.field_name
        assert raw is not None
        missing = damaged and raw.is_missing
        if raw.is_named or role or missing:
            start, end = raw.start_byte + shift, raw.end_byte + shift
            if end > limit:
                start, end = min(start, limit), limit
            kind = "ERROR" if missing else raw.type
            if kind == "number_literal" and chunk.text[start : start + 1].isidentifier():
                kind = "identifier"
            node = Node(kind, chunk, start, end, role)
            if end in hidden and kind == "field_identifier":
                node = _with_template_arguments(node, hidden[end])
            node.broken = damaged and raw.has_error
            parent = parents[-1]
            if raw.is_named or missing:
                parent.children.append(node)
            if role:
                parent.fields.setdefault(role, node)
            if cursor.goto_first_child():
                parents.append(node)
                if len(parents) > MAX_SYNTAX_DEPTH:
                    raise RefusedInput(f"code is nested more than {MAX_SYNTAX_DEPTH} levels deep")
                continue
        while not cursor.goto_next_sibling():
            parents.pop()
            if not parents:
                return root
            cursor.goto_parent()


def _with_template_arguments(name: Node, end: int) -> Node:
    opening = "using _=T"
    root = _parse(f"{opening}{name.chunk.text[name.end : end]};", name.chunk, name.end - len(opening), {})
    listed = next((node for node in root.descendants() if node.kind == "template_argument_list"), None)
    if listed is None or root.broken:
        return name
    whole = name.like("template_method", name.start, end, name=name, arguments=listed)
    whole.role = name.role
    return whole


def _mark_unclosed(root: Node, end: int) -> None:
    """Puts an error at the end of the outermost block that was closed for the user."""
    node = root
    while node.kind != "compound_statement" and node.children:
        node.broken = True
        node = node.children[-1]
    error = Node("ERROR", root.chunk, max(end - 1, 0), end)
    node.broken = error.broken = True
    node.children.append(error)
