"""Keep only the arms of `#if` that this build takes.

Code that holds an `#if` cannot be moved or repeated, so the other arms go from the kernel's loops, and from
the whole of an NDRange kernel. It assumes that the macros stay as they are, and an `#error` enforces that.
"""

from loopsight.fixes.builds.configurations import taken_arms
from loopsight.fixes.builds.outline import IfGroup, Outline
from loopsight.fixes.restructuring.kernel_view import KernelView
from loopsight.fixes.restructuring.step import Step
from loopsight.fixes.restructuring.writer import Writer


def propose(view: KernelView) -> Step | None:
    sources, layout, path = view.site.sources, view.quote.layout, view.quote.path
    moving = [view.kernel.body] if view.kernel.kind == "ndrange" else view.loops
    places = [sources.locate(each.span) for each in moving]

    def moves(group: IfGroup | None) -> bool:
        return group is not None and any(
            each.path == path and each.start < group.stretch[1] and group.stretch[2] < each.end
            for each in places
        )

    groups = [each for each in Outline({path: layout.text}).groups if moves(each) and not moves(each.outer)]
    if not groups:
        return None
    writer, taken = Writer(view), taken_arms(sources.preprocessed, groups)
    for group in groups:
        _, first, last = group.stretch
        kept = "".join(
            layout.text[layout.next_line(arm.line.end - 1) : layout.line_start(arm.end)]
            for arm in group.arms
            if arm in taken
        )
        writer.patch.splice(path, layout.line_start(first), layout.next_line(last), kept)
    return writer.step("Remove the arms of `#if` that this build leaves out")
