"""What the user stated, in a `// loopsight:` comment or a setting, but that binds nothing."""

import difflib
import re
from collections.abc import Collection, Iterator, Sequence

from loopsight.host.run.commands import run_of
from loopsight.ir.declarations import find_directive
from loopsight.ir.design import Design, Gap
from loopsight.ir.types import Pointer, Struct, Type
from loopsight.model.estimates import KernelEstimate
from loopsight.settings.comments import stated_in
from loopsight.settings.layers import suggestion
from loopsight.settings.schema import OPTION_BY_KEY, Settings
from loopsight.source.figures import listing
from loopsight.source.lines import LineIndex
from loopsight.source.positions import Location, SourceMap
from loopsight.timing.bindings import bind

_SIZES = ("global_size", "local_size")
_MEANT_FOR_US = re.compile(
    r"(?i)(?://+|/\*+|^[ \t]*\*)[ \t]*loopsight\b(?:[ \t]*:|(?=[ \t]+[\w.-]+[ \t]*=))(.*?)(?=\*/|//|$)",
    re.MULTILINE,
)
_OPENING = re.compile(r"/[/*][ \t]*loopsight:")
_NO_SIZE = re.compile(r"ignore(?:-file)?[ \t]*\[[^\]]*\]|limit of \w+")
_ITEM = re.compile(r"([A-Za-z_][\w.-]*)\s*=\s*(\S*)")
_LOOP_FOLLOWS = re.compile(
    r"[^\n]*\b(?:for|while|do)\b|[ \t]*/[^\n]*\n(?:[ \t]*(?:#|\[\[|__attribute|_Pragma|[A-Z_]+\b)[^\n]*\n)*"
    r"[^\n]*\b(?:for|while|do)\b"
)
_FORMS = "write `NAME=NUMBER`, such as `n=4096`, `n=3*1024` or `n=1<<20`"


def argument_types(design: Design) -> dict[str, Type]:
    return {each.variable.name: each.variable.type for kernel in design.kernels for each in kernel.parameters}


def of_comments(path: str, design: Design) -> Iterator[Gap]:
    """For a file that was named: a header's comments may be for the kernels of other designs."""
    text = design.sources.texts[path]
    comments = list(_MEANT_FOR_US.finditer(text)) if "loopsight" in text.lower() else []
    lines = LineIndex(text if comments else "")
    for comment in comments:
        where = lines.locate(path, *comment.span())
        rest = _NO_SIZE.sub("", comment[1])
        items, read = _ITEM.findall(rest), {each.name: each for each in stated_in(comment[0])}
        if not items and rest == comment[1]:
            yield Gap(where, "this comment is not understood", f"{_FORMS}, or `ignore[CODE]`")
        elif items and not _OPENING.search(comment[0]):
            yield Gap(where, "this comment is not read", "start it with `// loopsight:`")
            continue
        for name, value in items:
            if name not in read and ("-" in name or name in OPTION_BY_KEY):
                yield Gap(
                    where,
                    f"a comment cannot set `{name}`{suggestion(name, _SIZES)}",
                    "correct it, or give it as a setting",
                )
            elif name not in read or (
                name in (*_SIZES, "trips") and read[name].value < 1 and not read[name].extents
            ):
                yield Gap(where, f"`{name}={value}` binds nothing, as its value cannot be used", _FORMS)
            elif name == "trips" and name not in argument_types(design):
                if not _LOOP_FOLLOWS.match(text, text.rfind("\n", 0, comment.start()) + 1):
                    yield Gap(
                        where, "`trips` is beside no loop", "put it on the loop's line, or on the line above"
                    )
            else:
                yield from _stray(name, f"`{name}` in this comment", where, design)


def of_settings(
    top: Location, design: Design, settings: Settings, must_bind: Collection[str]
) -> Iterator[Gap]:
    """Names outside `must_bind` may be for other designs, unless they are close to an unbound argument's."""
    given, arguments = {**dict(settings.banks), **dict(settings.params)}, argument_types(design)
    lacking = {name.lower() for name in arguments if name not in given}
    for name in given:
        if name in must_bind or difflib.get_close_matches(name.lower(), lacking, cutoff=0.85):
            is_bank = name not in dict(settings.params)
            if not (is_bank and name in arguments):
                yield from _stray(
                    name, f"the {'bank' if is_bank else 'value'} given for `{name}`", top, design
                )


def _stray(name: str, shown: str, where: Location, design: Design) -> Iterator[Gap]:
    if not design.kernels or not all(kernel.complete for kernel in design.kernels):
        return
    if (run := run_of(design)) and name in run.parameters:
        return
    arguments = argument_types(design)
    root, *fields = name.split(".")
    of = arguments.get(root)
    if of is None and name in _SIZES:
        # A kernel that says it is a task may have been an NDRange until `optimize` came.
        stated = any(find_directive(each.directives, "max_global_work_dim") for each in design.kernels)
        if all(kernel.kind == "single-task" for kernel in design.kernels) and not stated:
            yield Gap(where, f"{shown} binds nothing, as every kernel is a single task", "remove it")
    elif of is None:
        values = [f"`{each}`" for each, kind in arguments.items() if not isinstance(kind, Pointer)]
        remedy = f"name {listing(values[:8]).replace(' and ', ' or ')}" if values else "remove it"
        close = suggestion(root, [*arguments, *_SIZES, "trips"]) or suggestion(root.swapcase(), arguments)
        yield Gap(
            where,
            f"{shown} binds nothing, as no kernel has such an argument{close}",
            f"{remedy}; a macro belongs in the setting `defines`",
        )
    elif isinstance(of, Pointer) and not fields:
        yield Gap(
            where, f"{shown} binds nothing, as it is a buffer", "name the argument that bounds the loop"
        )
    elif isinstance(of, Struct) and (fields or [""])[0] not in [field.name for field in of.fields]:
        yield Gap(where, f"{shown} names no field of `{root}`", f"write `{root}.FIELD=NUMBER`")


def _dimensions(estimate: KernelEstimate, sources: SourceMap) -> int:
    """By an NDRange kernel's global and group ids."""
    ids = (node for node in estimate.graph.top.nodes if node.op in ("global_id", "group_id") and node.value)
    return 1 + max(
        (int(node.value or 0) for node in ids if "linear" not in sources.expanded(node.span)), default=0
    )


def of_dimensions(kernels: Sequence[KernelEstimate], settings: Settings, sources: SourceMap) -> Iterator[Gap]:
    for estimate in kernels:
        kernel = estimate.kernel
        if kernel.kind != "ndrange" or (needed := _dimensions(estimate, sources)) == 1:
            continue
        sizes = bind(estimate.graph, settings, sources).global_size
        if 0 < len(sizes) < needed and sizes != kernel.global_size:
            message = (
                f"`{kernel.name}` works in {needed} dimensions, but its global size is given in {len(sizes)}"
            )
            form = ",".join("WHD"[:needed])
            yield Gap(
                sources.locate(kernel.name_span),
                message,
                f"write `global_size={form}` in the comment, or as many sizes in the setting `global-size`",
            )
