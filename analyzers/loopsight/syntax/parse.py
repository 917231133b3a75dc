"""Runs tree-sitter, and copies its tree into nodes that can be kept and repaired."""

from itertools import islice

import tree_sitter
import tree_sitter_cpp

from loopsight.errors import RefusedInput
from loopsight.limits import MAX_STATEMENTS
from loopsight.syntax.annotations import lift_annotations
from loopsight.syntax.brackets import check_depth
from loopsight.syntax.packing import NATURAL, Packing
from loopsight.syntax.preparse import Placeholder, hide_member_templates, placeholders, rewrite_for_grammar
from loopsight.syntax.repairs import admit_nameless, end_braceless_switches
from loopsight.syntax.tree import Chunk, Node
from loopsight.syntax.unfinished import unfinished_lines

_LANGUAGE = tree_sitter.Language(tree_sitter_cpp.language())
_LINES_TRIED = 6
_GRAFTED = {
    "typeof": "decltype",
    "width": "bit_precise_type",
    "sequence": "parenthesized_expression",
    "braces": "initializer_list",
}


def parse_chunk(chunk_id: int, text: str, *, opencl: bool, packing: Packing = NATURAL) -> Node:
    """A `translation_unit`. Braces left open are closed, so that half a function still has its loops."""
    if text.count(";") > MAX_STATEMENTS:
        raise RefusedInput(f"one declaration holds more than {MAX_STATEMENTS} statements")
    code, annotations = lift_annotations(text)
    chunk = Chunk(chunk_id, text, annotations, opencl, packing)
    root = _read(code, chunk, 0)
    unclosed = code.count("{") - code.count("}")
    if not root.broken:
        return root
    code += "\n" + "}" * unclosed
    for start, end in islice(unfinished_lines(code), _LINES_TRIED):
        without = code[:start] + ";".ljust(end - start) + code[end:]
        is_sound = end <= len(text) and not _tree(_rewritten(without, chunk)[0]).root_node.has_error
        if is_sound and (mended := _marked(_read(without, chunk, 0), start, end)):
            return mended
    if unclosed > 0:
        root = _read(code[: len(text)] + ";" + "}" * unclosed, chunk, 0)
        _mark_unclosed(root, len(text))
    return root


def _marked(root: Node, start: int, end: int) -> Node | None:
    """Makes an error of the empty statement that stands for an unfinished line."""
    *_, innermost = (node for node in root.descendants() if node.start <= start < node.end)
    if innermost.kind != "expression_statement" or innermost.children:
        return None
    innermost.kind, innermost.end = "ERROR", end
    root.broken = innermost.broken = True
    return root


def parse_fragment(chunk: Chunk, start: int, end: int) -> Node | None:
    """The expression in part of a chunk, such as a pragma's argument."""
    return _within("int _=(", chunk, start, end, ");", "parenthesized_expression", unwrap=True)


def parse_declaration(statement: Node) -> Node | None:
    """A statement such as `real (*rows)[4];`, which the grammar takes for an expression."""
    found = _within("extern ", statement.chunk, statement.start, statement.end, "", "declaration")
    if found:
        found.start, found.children = statement.start, found.children[1:]
    return found


def _within(
    before: str, chunk: Chunk, start: int, end: int, after: str, kind: str, *, unwrap: bool = False
) -> Node | None:
    """The first node of a kind, when part of a chunk is parsed with other code around it."""
    root = _read(before + lift_annotations(chunk.text[start:end])[0] + after, chunk, start - len(before))
    found = None if root.broken else next((node for node in root.descendants() if node.kind == kind), None)
    return found.first if found and unwrap else found


def _read(plain: str, chunk: Chunk, shift: int) -> Node:
    """`shift` leads from offsets in `plain` to those of the chunk."""
    code, ends = _rewritten(plain, chunk)
    ends = {start + shift: end + shift for start, end in ends.items()}
    root = _repaired(_parse(code, chunk, shift, ends))
    parts = list(placeholders(plain)) if root.broken else []
    if not parts:
        return root
    letters = list(code)
    for part in parts:
        letters[part.start : part.end] = "_" * (part.end - part.start)
    root = _repaired(_parse("".join(letters), chunk, shift, ends))
    _graft(root, {part.start + shift: part for part in parts}, shift)
    return root


def _repaired(root: Node) -> Node:
    if root.broken:
        admit_nameless(root)
    if "switch" in root.text:
        end_braceless_switches(root)
    return root


def _rewritten(plain: str, chunk: Chunk) -> tuple[str, dict[int, int]]:
    code = rewrite_for_grammar(plain, opencl=chunk.opencl)
    return (code, {}) if chunk.opencl else hide_member_templates(code)


def _tree(code: str) -> tree_sitter.Tree:
    return tree_sitter.Parser(_LANGUAGE).parse(code.encode("ascii", "replace"))


def _graft(root: Node, parts: dict[int, Placeholder], shift: int) -> None:
    for node in [node for node in root.descendants() if node.start in parts and not node.children]:
        part = parts[node.start]
        before, kind = (
            ("int _=", "initializer_list") if part.kind == "braces" else ("int _=_", "argument_list")
        )
        listed = _within(before, root.chunk, part.opening + shift, part.end + shift, ";", kind)
        if listed and (listed.children or part.kind == "braces"):
            node.kind, node.children = _GRAFTED[part.kind], listed.children


def _parse(code: str, chunk: Chunk, shift: int, hidden: dict[int, int]) -> Node:
    tree = _tree(code)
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
            elif kind == "while_statement" and chunk.text.startswith("switch", start):
                kind = "switch_statement"
            node = Node(kind, chunk, start, end, role)
            if kind == "identifier" and raw.type == "number_literal" and "::" in node.text:
                node = parse_fragment(chunk, start, end) or node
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
                check_depth(len(parents))
                continue
        while not cursor.goto_next_sibling():
            parents.pop()
            if not parents:
                return root
            cursor.goto_parent()


def _with_template_arguments(name: Node, end: int) -> Node:
    listed = _within("using _=T", name.chunk, name.end, end, ";", "template_argument_list")
    if listed is None:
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
