"""A function that the design does not keep to itself may be called in ways that no analysis has seen."""

from collections.abc import Iterator
from pathlib import PurePath

from loopsight.fixes.builds.build import Build, Reach
from loopsight.fixes.builds.outline import overlap
from loopsight.fixes.builds.symbols import functions_of
from loopsight.fixes.draft import Draft
from loopsight.ir.design import Design, Kernel
from loopsight.ir.expressions import Call
from loopsight.ir.statements import Function
from loopsight.ir.walk import walk
from loopsight.lowering.core.source_map import chunk_map
from loopsight.lowering.cxx.declarators import words_of
from loopsight.source.kinds import CPP_SUFFIXES, OPENCL_SUFFIXES


def other_callers(reach: Reach, build: Build, draft: Draft) -> Iterator[str]:
    """What must be assumed of the edited functions. A proof from values rests on what callers pass."""
    design = build.design
    edited = {
        each.name: each
        for root in build.roots_at(reach.edited)
        for each in functions_of(root)
        if any(overlap(build.stretch(each.span), at) for at in reach.edited)
    }
    for name, function in edited.items():
        path = chunk_map(design).trees[function.span.chunk].path_to(function.span)
        file = build.stretch(function.span)[0]
        is_header = file not in reach.family.paths or PurePath(
            file
        ).suffix not in CPP_SUFFIXES | OPENCL_SUFFIXES | {".c"}
        is_helper = path[0].kind == "function_definition" and not (
            isinstance(function, Kernel) or function in design.functions
        )
        if is_header and any(node.kind == "template_declaration" for node in path):
            yield f"no other file instantiates `{name}` differently"
        elif is_helper and draft.basis == "values" and isinstance(function, Function) and function.parameters:
            # An OpenCL program is whole, and has no host in it; but a kernel may be partly unread.
            is_opencl = design.dialect == "opencl"
            is_local = is_opencl or "static" in words_of(path[0]) or "main" in reach.known.outline.declarers
            has_unseen = not is_opencl or not all(kernel.complete for kernel in design.kernels)
            if is_header or not is_local or (has_unseen and _is_named_elsewhere(design, function)):
                yield f"only these kernels call `{name}`"


def _is_named_elsewhere(design: Design, function: Function) -> bool:
    """Whether its name occurs anywhere but in declarations and in the kernels' own calls."""
    nodes = (node for kernel in design.kernels for node in walk(kernel.body, into_calls=True))
    calls = [node.span for node in nodes if isinstance(node, Call)]
    name = function.name.rpartition("::")[2].partition("<")[0]
    return any(
        node.text == name
        and not node.children
        and node.role != "declarator"
        and not any(call.chunk == chunk and call.start <= node.start < call.end for call in calls)
        for chunk, root in chunk_map(design).trees.items()
        for node in (root.descendants() if name in root.chunk.text else ())
    )
