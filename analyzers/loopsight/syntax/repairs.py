"""Mends trees of sound code that the grammar refuses or groups wrongly, whatever the types are."""

from loopsight.syntax.tree import Node

_SEQUENCES = ("compound_statement", "case_statement")


def admit_nameless(node: Node) -> bool:
    """Bit-fields without a name or with a default, and `template class A<B>;`. Tells if there were any."""
    found = False
    for at, child in enumerate(node.children):
        is_error = child.kind == "ERROR" and node.kind == "field_declaration"
        if is_error and not child.text and node.chunk.text[child.end :].lstrip().startswith(":"):
            child.kind, child.broken, found = "field_identifier", False, True
        elif is_error and len(child.children) == 1 and child.first.span == child.span:
            if child.first.kind == "bitfield_clause":
                node.children[at], found = child.first, True
        elif child.kind == "ERROR" and node.kind == "template_instantiation" and not child.text:
            child.kind, child.broken, found = "identifier", False, True
        elif child.broken:
            found |= admit_nameless(child)
    if found:
        node.broken = node.kind == "ERROR" or any(child.broken for child in node.children)
    return found


def end_braceless_switches(root: Node) -> None:
    """In `switch (x) case 1: case 2: f(); g();` the grammar puts the second label outside, and `g` inside."""
    for block in (node for node in root.descendants() if node.kind in _SEQUENCES):
        for at, statement in enumerate(block.children):
            around = [statement]
            while around[-1].kind not in _SEQUENCES and around[-1].children:
                around.append(around[-1].children[-1])
            if (
                len(around) < 2
                or around[-2].kind != "switch_statement"
                or around[-1].kind != "case_statement"
            ):
                continue
            while not (own := [each for each in around[-1].children if each.role != "value"]):
                if not block.children[at + 1 :]:
                    break
                around[-1].children.append(block.children.pop(at + 1))
                around.append(around[-1].children[-1])
            block.children[at + 1 : at + 1] = own[1:]
            around[-1].children = [each for each in around[-1].children if each not in own[1:]]
            for node in around if own else ():
                node.end = own[0].end
