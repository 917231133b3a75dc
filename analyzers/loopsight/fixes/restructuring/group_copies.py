"""A work-group's asynchronous copies into local memory, as plain loops before its members run."""

from loopsight.fixes.draft import Refuse
from loopsight.fixes.editing.quoting import Lines, Replacements
from loopsight.fixes.restructuring.kernel_view import KernelView
from loopsight.fixes.restructuring.writer import Writer, plus, tight
from loopsight.ir import expressions as ir
from loopsight.ir.declarations import Variable
from loopsight.ir.queries import mentions, unconverted
from loopsight.ir.statements import Declare, Evaluate, Statement
from loopsight.ir.types import Array, Pointer, Type
from loopsight.ir.walk import walk


def hoisted_copies(writer: Writer, answers: Replacements) -> tuple[Lines, set[Statement]]:
    """The loops, and the statements that they stand for. `answers` has the texts of the work-item queries."""
    view, statements = writer.view, writer.view.kernel.body.statements
    lines: Lines = []
    replaced = set[Statement](filter(_is_wait, statements))
    for at, statement in enumerate(statements):
        if isinstance(copy := _work_of(statement), ir.GroupCopy):
            earlier = [each for each in statements[:at] if each not in replaced]
            lines += [*writer.quote.comments(statement), *_loop(writer, copy, earlier, answers), ""]
            replaced.add(statement)
    for node in (node for each in statements if each not in replaced for node in walk(each, into_calls=True)):
        is_event = isinstance(node, ir.Name) and view.site.code.declarations.get(node.variable) in replaced
        if isinstance(node, ir.GroupCopy) or is_event:
            raise Refuse(f"the copy at line {view.line(node)} cannot be made before the work-items start")
    return lines, replaced


def _loop(writer: Writer, copy: ir.GroupCopy, earlier: list[Statement], answers: Replacements) -> Lines:
    view = writer.view
    (table, into), (buffer, out_of) = (
        _address(view, unconverted(each)) for each in (copy.target, copy.source)
    )
    used = view.slice([copy.count, *into, *out_of], view.kernel.body)
    is_shared = used and not used.declarations and not any(each.query in ir.OWN_IDS for each in used.ids)
    is_first = all(not mentions(table, each) and view.is_left_alone(buffer, each) for each in earlier)
    element = table.type.element if isinstance(table.type, Array) and table.space == "local" else None
    is_plain = view.is_buffer(buffer) and element == getattr(buffer.type, "pointee", None)
    if element is None or copy.is_strided or not (is_shared and is_first and is_plain):
        raise Refuse(f"the copy at line {view.line(copy)} cannot be made before the work-items start")
    counter = writer.name("element")
    to, source = (
        plus(*(tight(writer.quote.text(each, answers)) for each in terms), counter)
        for terms in (into, out_of)
    )
    count = _count(writer, copy, element, answers)
    return writer.loop(counter, count, f"{table.name}[{to}] = {buffer.name}[{source}];")


def _work_of(statement: Statement) -> ir.Expression | None:
    if isinstance(statement, Declare):
        return statement.initial
    return statement.expression if isinstance(statement, Evaluate) else None


def _is_wait(statement: Statement) -> bool:
    return isinstance(work := _work_of(statement), ir.Synchronise) and work.awaits_copy


def _address(view: KernelView, pointer: ir.Expression) -> tuple[Variable, list[ir.Expression]]:
    """The array, and the terms of the first subscript. Only the whole address may be cast."""
    match pointer:
        case ir.Offset(pointer=base, count=count):
            array, terms = _address(view, base)
            return array, [*terms, count]
        case ir.AddressOf(place=ir.Dereference(pointer=base)):
            return _address(view, base)
        case ir.AddressOf(place=ir.Index(base=ir.Name(variable=array), index=index)):
            return array, [index]
        case ir.AddressOf(place=ir.Name(variable=array)) | ir.Name(variable=array):
            return array, []
    raise Refuse(f"line {view.line(pointer)} does not copy elements of a plain array")


def _count(writer: Writer, copy: ir.GroupCopy, element: Type, answers: Replacements) -> str:
    """Structs must be copied as numbers, with a count such as `n * sizeof(Atom) / sizeof(float)`."""
    assert isinstance(copy.target.type, Pointer)
    count, unit = unconverted(copy.count), copy.target.type.pointee.size
    if unit == element.size:
        return tight(writer.quote.text(count, answers))
    match count:
        case ir.Binary(
            operator="div",
            left=ir.Binary(operator="mul", left=elements, right=ir.Constant(value=size)),
            right=ir.Constant(value=divisor),
        ) if (size, divisor) == (element.size, unit) and size % unit == 0:
            return tight(writer.quote.text(elements, answers))
    raise Refuse(f"line {writer.view.line(copy)} may copy a part of an element")
