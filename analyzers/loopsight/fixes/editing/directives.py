"""Adds, changes and removes pragmas and attributes, in the file's own dialect."""

import re

from loopsight.fixes.draft import Refuse
from loopsight.fixes.editing.headers import LONGEST_LINE, sycl_header
from loopsight.fixes.editing.launches import parallel_for
from loopsight.fixes.editing.patch import Patch
from loopsight.fixes.site import Site
from loopsight.ir.declarations import Directive, Variable, find_directive
from loopsight.ir.statements import Loop
from loopsight.lowering.vendor_directives import DIRECTIVES, release
from loopsight.preprocessor.tokens import NAME, NUMBER
from loopsight.source.lines import LineIndex
from loopsight.source.positions import Location, Span

_SYCL_NAMESPACE_SINCE = "2022.1"


def spelt(site: Site, name: str, *arguments: object) -> str:
    design = site.analysis.design
    legacy = any(each.written.startswith("intelfpga::") and not each.ignored for each in design.spellings)
    text = DIRECTIVES[name].spelt(design.dialect, *arguments, legacy=legacy)
    if text is None:
        raise Refuse(f"{'SYCL' if site.is_sycl else 'OpenCL'} has no `{name}`")
    return text.replace("[[sycl::", "[[cl::") if _is_early(site) else text


def spelt_group_size(site: Site, size: tuple[int, ...]) -> str:
    """`size` has the fastest dimension first. Recent SYCL runtimes refuse more numbers than dimensions."""
    if not site.is_sycl:
        return spelt(site, "reqd_work_group_size", *size)
    launch = parallel_for(site)
    named = [text for text in launch.local_size if launch.is_constant(text)]
    if len(named) == len(launch.global_size) and all(site.kernel.local_size):
        sizes = [*named, 1, 1]
    elif any(each.local_size != site.kernel.local_size for each in site.instantiations):
        raise Refuse("the kernel is instantiated with several work-group sizes")
    else:
        sizes = [*size]
    kept = 3 if _is_early(site) else len(launch.global_size)
    return spelt(site, "reqd_work_group_size", *reversed(sizes[:kept]))


def _is_early(site: Site) -> bool:
    return site.is_sycl and release(site.analysis.design.compiler) < release(_SYCL_NAMESPACE_SINCE)


def spelt_ivdep(site: Site, array: str | None = None, safelen: object = None) -> str:
    clauses = {"array": array, "safelen": safelen} if site.is_sycl else {"safelen": safelen, "array": array}
    given = {clause: value for clause, value in clauses.items() if value is not None}
    arguments = given.values() if site.is_sycl else [f"{clause}({value})" for clause, value in given.items()]
    return spelt(site, "ivdep", *arguments)


def add_to_loop(patch: Patch, loop: Loop, text: str) -> None:
    """A pragma goes above any attributes, and an attribute next to the loop."""
    place = patch.site.place(loop.span)
    layout = patch.site.layout(place.path)
    start = place.start
    if text.startswith("#") and layout.code[: layout.code_end(start)].endswith(("]]", "))")):
        start = layout.with_directives(start)
    indent = layout.indent(place.start) + ("" if layout.starts_line(start) else layout.step)
    patch.above(place.path, start, [text], indent)


def add_to_kernel(patch: Patch, texts: list[str]) -> None:
    site = patch.site
    header = sycl_header(site) if site.is_sycl else None
    if header and header.is_lambda:
        layout, at = site.layout(header.path), header.attributes
        is_long = layout.line_end(at) - layout.line_start(at) + len(" ".join(texts)) > LONGEST_LINE
        gap = layout.newline(at) + layout.indent(at) + 2 * layout.step if is_long else " "
        patch.splice(header.path, at, at, gap.join(["" if header.parameters else "()", *texts]))
        return
    place = site.place(site.kernel.span)
    path, start = (header.path, header.start) if header else (place.path, place.start)
    if site.layout(path).starts_line(start):
        patch.above(path, start, texts, site.layout(path).indent(start))
    else:
        patch.splice(path, start, start, " ".join([*texts, ""]))


def add_to_variable(patch: Patch, variable: Variable, texts: list[str]) -> None:
    """After the declarator in OpenCL, where it is that variable's alone; before the declaration in SYCL."""
    site = patch.site
    declaration = site.declarations.get(variable)
    if declaration is None:
        raise Refuse(f"`{variable.name}` is not declared in the kernel, so it cannot take attributes")
    if not site.is_sycl:
        place = site.place(variable.span)
        end = declarator_end(site, place)
        patch.splice(place.path, end, end, " ".join(["", *texts]))
    elif sum(other.span == declaration.span for other in site.declarations.values()) == 1:
        place = site.place(declaration.span)
        patch.splice(place.path, place.start, place.start, " ".join([*texts, ""]))
    else:
        raise Refuse(f"`{variable.name}` shares its declaration with other variables")


def declarator_end(site: Site, name: Location) -> int:
    layout, end = site.layout(name.path), name.end
    while layout.code[end:].lstrip().startswith("["):
        end = layout.closing(layout.code.index("[", end)) + 1
    return end


def remove(patch: Patch, *directives: Directive) -> None:
    """Takes the brackets too, once no attribute is left in them."""
    lists: dict[tuple[str, int], set[int]] = {}
    for directive in directives:
        place = patch.site.place(directive.span)
        layout = patch.site.layout(place.path)
        opening = None if layout.code[place.start] == "#" else layout.unclosed(place.start)
        if opening is not None and layout.code[opening - 1 : opening + 1] in ("[[", "(("):
            lists.setdefault((place.path, opening), set()).add(place.start)
        else:
            patch.remove(place.path, place.start, place.end)
    for (path, opening), starts in lists.items():
        layout = patch.site.layout(path)
        items = layout.arguments(opening)
        if kept := [layout.text[start:end] for start, end in items if start not in starts]:
            patch.splice(path, items[0][0], items[-1][1], ", ".join(kept))
        else:
            keyword = re.search(r"(?:__attribute__\s*)?$", layout.code[max(opening - 20, 0) : opening - 1])
            patch.remove(
                path, opening - 1 - len(keyword[0] if keyword else ""), layout.closing(opening - 1) + 1
            )


def set_number(patch: Patch, span: Span, value: int) -> None:
    place = sole_definition(patch.site, [span]) or patch.site.place(span)
    patch.splice(place.path, place.start, place.end, str(value))


def sole_definition(site: Site, uses: list[Span]) -> Location | None:
    """The number that defines the macro or constant typed at `uses`, if nothing else depends on it."""
    place, name = site.place(uses[0]), site.text(uses[0])
    if not re.fullmatch(NAME, name) or name in dict(site.analysis.settings.defines):
        return None
    count = sum(len(re.findall(rf"\b{name}\b", site.layout(path).code)) for path in site.sources.texts)
    defining = (
        rf"#\s*define\s+{name}[ \t]+\(?({NUMBER})\)?[ \t]*$|\bconst\w*\s[\w\s:]*\b{name}\s*=\s*({NUMBER})\s*;"
    )
    found = re.search(defining, site.layout(place.path).code, re.MULTILINE)
    is_default = re.search(rf"#\s*ifndef\s+{name}\s+#\s*define\s+{name}\b", site.layout(place.path).code)
    if found is None or count != len(uses) + 1 + bool(is_default):
        return None
    return LineIndex(site.sources.texts[place.path]).locate(place.path, *found.span(found.lastindex or 0))


def set_unroll(patch: Patch, loop: Loop, factor: int, *, full: bool = False) -> None:
    """With `full`, `factor` is the trip count, and is left out so that the pragma follows that count."""
    site, present = patch.site, find_directive(loop.directives, "unroll")
    text = spelt(site, "unroll") if full else spelt(site, "unroll", factor)
    if present and present.argument_spans and not full:
        set_number(patch, present.argument_spans[0], factor)
    elif present and site.text(present.span).startswith("#"):
        patch.replace(present.span, text)
    else:
        if present:
            remove(patch, present)
        add_to_loop(patch, loop, text)
