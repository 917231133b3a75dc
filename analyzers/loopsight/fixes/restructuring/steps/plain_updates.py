"""Replace atomics by plain updates.

A single task has no other work-items to race with. It assumes that no other kernel updates the same buffer
while this one runs.
"""

from loopsight.fixes.restructuring.kernel_view import KernelView
from loopsight.fixes.restructuring.step import Step
from loopsight.fixes.restructuring.writer import Writer, tight
from loopsight.ir import expressions as ir
from loopsight.ir.queries import is_pure, origin, unconverted
from loopsight.ir.statements import Evaluate

_OPERATORS = {"add": "+=", "sub": "-=", "and": "&=", "or": "|=", "xor": "^=", "xchg": "="}


def propose(view: KernelView) -> Step | None:
    writer, changed = Writer(view), False
    for atomic in (node for node in view.own if isinstance(node, ir.Atomic)):
        array = origin(atomic.pointer)
        if array and view.site.sources.editable(atomic.span) and (text := _plain(view, atomic)):
            writer.patch.replace(atomic.span, text)
            changed = True
            if view.is_buffer(array):
                writer.assumptions.append(f"nothing else updates `{array.name}` while the kernel runs")
                _drop_volatile(writer, atomic)
    return writer.step("Replace the atomics by plain updates") if changed else None


def _drop_volatile(writer: Writer, atomic: ir.Atomic) -> None:
    """OpenCL's atomics are declared on volatile pointers, so users often declare their buffers so too."""
    parameter = next(
        each for each in writer.view.kernel.parameters if each.variable is origin(atomic.pointer)
    )
    place = writer.site.sources.editable(parameter.span)
    if (
        place
        and not writer.site.is_sycl
        and (at := writer.layout.code.find("volatile ", place.start, place.end)) >= 0
    ):
        writer.patch.splice(place.path, at, at + len("volatile "), "")


def _plain(view: KernelView, atomic: ir.Atomic) -> str | None:
    match unconverted(atomic.pointer):
        case ir.AddressOf(place=place) if place.type == atomic.type:
            target = view.quote.text(place)
        case ir.Offset(pointer=pointer, count=count) if getattr(pointer.type, "pointee", None) == atomic.type:
            target = f"{tight(view.quote.text(pointer))}[{view.quote.text(count)}]"
        case ir.Name(variable=variable) if getattr(variable.type, "pointee", None) == atomic.type:
            target = f"{variable.name}[0]"
        case _:
            return None
    if atomic.operation in ("inc", "dec"):
        return tight(target) + ("++" if atomic.operation == "inc" else "--")
    if not isinstance(view.site.code.parents[atomic], Evaluate) or len(atomic.operands) != 1:
        return None
    operand = view.quote.text(atomic.operands[0])
    if atomic.operands[0].span == atomic.span:
        return None
    if atomic.operation in _OPERATORS:
        return f"{target} {_OPERATORS[atomic.operation]} {operand}"
    if atomic.operation in ("min", "max") and is_pure(atomic.pointer) and is_pure(atomic.operands[0]):
        same_type = unconverted(atomic.operands[0]).type == atomic.type
        function = f"sycl::{atomic.operation}" if view.site.is_sycl else atomic.operation
        return f"{target} = {function}({target}, {operand})" if same_type else None
    return None
