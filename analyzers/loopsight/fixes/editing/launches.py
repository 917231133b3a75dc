"""Reads and changes the `parallel_for` that launches a SYCL kernel."""

import re
from dataclasses import dataclass

from loopsight.fixes.draft import Refuse
from loopsight.fixes.editing.headers import before_launch, sycl_header
from loopsight.fixes.editing.layout import Layout
from loopsight.fixes.editing.patch import Patch
from loopsight.fixes.editing.type_names import operand, sycl_namespace
from loopsight.fixes.site import Site

_CALL = re.compile(r"\bparallel_for(?=\s*(?:<[^;{}]*>)?\s*$)")
_RANGE = re.compile(
    r"(?:[\w:]*?\b(?:nd_)?range\s*(?:<[^<>]*>)?\s*)?(?=\{)|[\w:]*?\b(?:nd_)?range\s*(?:<[^<>]*>)?\s*(?=\()"
)
_INTEGER = r"\b(?:size_t|int|unsigned|long|u?int\d+_t)"


@dataclass(frozen=True, slots=True)
class Launch:
    """Sizes are the host's expressions, fastest dimension first."""

    site: Site
    keyword: int
    range: tuple[int, int]
    """Up to the next argument."""
    item: str | None
    global_size: tuple[str, ...]
    local_size: tuple[str, ...]

    def is_usable(self, size: str) -> bool:
        """Whether the kernel can name this size itself: a number, a constant, or what it already captures."""
        is_captured = any(each.variable.name == size for each in self.site.kernel.parameters)
        is_hidden = any(each.name == size for each in self.site.declarations)
        return (is_captured or self.is_constant(size)) and not is_hidden

    def is_constant(self, size: str) -> bool:
        """Whether it is a number, a `constexpr`, or a macro that needs no parentheses."""
        if not size.isidentifier():
            return size.isdigit()
        code = "\n".join(self.site.layout(path).code for path in self.site.sources.texts)
        if bodies := re.findall(rf"(?m)#\s*define\s+{size}\s+(.*?)\s*$", code):
            return all(re.fullmatch(r"\d+\w*|\([\d\s*+<-]*\)", body) for body in bodies)
        declarations = re.findall(rf"(\bconstexpr\b[\w\s:]*?)?\b(?:{_INTEGER}|auto)\s+{size}\b", code)
        return bool(declarations) and all(declarations)


def parallel_for(site: Site) -> Launch:
    header = sycl_header(site)
    layout = site.layout(header.path)
    opening = layout.unclosed(header.start) if header.is_lambda else None
    call = _CALL.search(layout.code, layout.code.rfind(";", 0, opening) + 1, opening) if opening else None
    if not (opening and call and header.parameters):
        raise Refuse("the kernel is not a lambda written in its `parallel_for`")
    (start, end), (following, _), *_ = *layout.arguments(opening), (0, 0)
    parameters = layout.code[header.parameters + 1 : layout.closing(header.parameters)]
    if not following or len(layout.arguments(header.parameters)) != 1:
        raise Refuse("the launch has reductions, or takes its range from elsewhere")
    if any(re.search(r"\bid\b", layout.code[slice(*each)]) for each in layout.arguments(opening)[1:-1]):
        raise Refuse("the launch has an offset")
    named = re.search(r"[\s>&](\w+)\s*$", parameters)
    declared = re.search(r"<\s*(\d)", parameters) or re.search(r"range\s*<\s*(\d)", layout.code[start:end])
    dimensions = int(declared[1]) if declared else len(site.kernel.global_size) or 1
    text, parts = layout.text[start:end], _parts(layout, start, end)
    sizes: tuple[tuple[str, ...], tuple[str, ...]]
    if not re.search(r"nd_(?:item|range)", parameters + text):
        sizes = _sizes(site, layout, (start, end), dimensions), ()
    elif len(parts) == 2:
        sizes = _sizes(site, layout, parts[0], dimensions), _sizes(site, layout, parts[1], dimensions)
    elif text.isidentifier():
        sizes = (
            _lanes(f"{text}.get_global_range()", dimensions),
            _lanes(f"{text}.get_local_range()", dimensions),
        )
    else:
        raise Refuse("the `nd_range` of the launch could not be taken apart")
    return Launch(site, call.start(), (start, following), named[1] if named else None, *sizes)


def _parts(layout: Layout, start: int, end: int) -> list[tuple[int, int]]:
    """The arguments, if this is a range that is built on the spot."""
    found = _RANGE.match(layout.code, start, end)
    return layout.arguments(found.end()) if found and layout.closing(found.end()) == end - 1 else []


def _sizes(site: Site, layout: Layout, where: tuple[int, int], dimensions: int) -> tuple[str, ...]:
    parts = _parts(layout, *where)
    if len(parts) == 1:
        return _sizes(site, layout, parts[0], dimensions)
    if len(parts) == dimensions:
        return tuple(layout.text[start:end] for start, end in reversed(parts))
    text = layout.text[where[0] : where[1]]
    names = re.findall(r"[A-Za-z_]\w*", text)
    if dimensions > 1:
        return _lanes(operand(text), dimensions)
    if all(re.search(rf"(?:{_INTEGER}|#\s*define)\s+{name}\b", layout.code) for name in names):
        return (text,)
    return _lanes(f"{sycl_namespace(site)}::range<1>({text})", 1)


def _lanes(text: str, dimensions: int) -> tuple[str, ...]:
    return tuple(f"{text}[{dimension}]" for dimension in reversed(range(dimensions)))


def make_single_task(patch: Patch, launch: Launch, host_lines: list[str]) -> None:
    header = sycl_header(patch.site)
    layout = patch.site.layout(header.path)
    if host_lines:
        if not layout.code[header.start + 1 :].lstrip().startswith("="):
            raise Refuse("the lambda lists its captures, so it would not see the sizes")
        before_launch(patch, host_lines)
    patch.splice(header.path, launch.keyword, launch.keyword + len("parallel_for"), "single_task")
    patch.splice(header.path, *launch.range, "")
    if header.parameters:
        patch.splice(header.path, header.parameters + 1, layout.closing(header.parameters), "")
