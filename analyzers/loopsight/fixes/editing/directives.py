"""Adds, changes and removes pragmas and attributes, in the file's own dialect."""

import re

from loopsight.fixes.draft import Refuse
from loopsight.fixes.editing.declarations import declarations_of, declarator_end
from loopsight.fixes.editing.headers import LONGEST_LINE, definition, parameter_list
from loopsight.fixes.editing.launches import constant_group
from loopsight.fixes.editing.patch import Patch
from loopsight.fixes.site import Site
from loopsight.ir.declarations import Directive, Variable, find_directive
from loopsight.ir.statements import Loop
from loopsight.lowering.cxx.declarators import words_of
from loopsight.lowering.vendor_directives import DIRECTIVES, release
from loopsight.preprocessor.tokens import NUMBER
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
    if named := [each.text for each in constant_group(site)]:
        sizes = [*named, 1, 1]
    elif any(each.local_size != site.kernel.local_size for each in site.instantiations):
        raise Refuse("the kernel is instantiated with several work-group sizes")
    else:
        sizes = [*size]
    kept = 3 if _is_early(site) else len(site.kernel.global_size)
    return spelt(site, "reqd_work_group_size", *reversed(sizes[:kept]))


def _is_early(site: Site) -> bool:
    return site.is_sycl and release(site.analysis.design.compiler) < release(_SYCL_NAMESPACE_SINCE)


def spelt_ivdep(site: Site, array: str | None = None, safelen: object = None) -> str:
    parameters = site.within.kernel.parameters if site.within else ()
    if any(each.is_accessor and each.variable.name == array for each in parameters):
        raise Refuse(f"an `ivdep` cannot name `{array}`, which is an accessor")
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


def set_on_loop(patch: Patch, loop: Loop, name: str, value: int) -> None:
    if (present := find_directive(loop.directives, name)) and present.argument_spans:
        set_number(patch, present.argument_spans[0], value)
    else:
        add_to_loop(patch, loop, spelt(patch.site, name, value))


def add_to_kernel(patch: Patch, texts: list[str]) -> None:
    site, function, parameters = patch.site, definition(patch.site), parameter_list(patch.site)
    is_lambda = function.kind == "lambda_expression"
    place = site.place((parameters or function["captures"] if is_lambda else function).span)
    layout = site.layout(place.path)
    if is_lambda:
        at = place.end
        is_long = layout.line_end(at) - layout.line_start(at) + len(" ".join(texts)) > LONGEST_LINE
        gap = layout.newline(at) + layout.indent(at) + 2 * layout.step if is_long else " "
        patch.splice(place.path, at, at, gap.join(["" if parameters else "()", *texts]))
    elif layout.starts_line(place.start):
        patch.above(place.path, place.start, texts, layout.indent(place.start))
    else:
        patch.splice(place.path, place.start, place.start, " ".join([*texts, ""]))


def add_to_variable(patch: Patch, variable: Variable, texts: list[str]) -> None:
    """After the declarator in OpenCL, where it is that variable's alone; before the declaration in SYCL."""
    site = patch.site
    declaration = site.code.declarations.get(variable)
    if declaration is None or (site.is_sycl and variable.space == "local"):
        raise Refuse(f"`{variable.name}` is not declared in the kernel, so it cannot take attributes")
    if not site.is_sycl:
        end = declarator_end(site, variable.span)
        patch.splice(site.place(variable.span).path, end, end, " ".join(["", *texts]))
    elif sum(other.span == declaration.span for other in site.code.declarations.values()) == 1:
        place = site.place(declaration.span)
        patch.splice(place.path, place.start, place.start, " ".join([*texts, ""]))
    else:
        raise Refuse(f"`{variable.name}` shares its declaration with other variables")


def remove(patch: Patch, *directives: Directive) -> None:
    """Takes the brackets too, once no attribute is left in them."""
    site, gone = patch.site, {each.span for each in directives}
    lists: dict[Span, list[Span]] = {}
    for chunk in {site.syntax(span)[0].chunk for span in gone}:
        for each in chunk.annotations:
            lists.setdefault(Span(chunk.id, *each.brackets), []).append(Span(chunk.id, each.start, each.end))
    for brackets, items in lists.items():
        if gone.issuperset(items):
            place = site.place(brackets)
            patch.remove(place.path, place.start, place.end)
        elif gone.intersection(items):
            kept = ", ".join(site.text(item) for item in items if item not in gone)
            patch.replace(items[0]._replace(end=items[-1].end), kept)


def set_number(patch: Patch, span: Span, value: int) -> None:
    place = sole_definition(patch.site, [span]) or patch.site.place(span)
    patch.splice(place.path, place.start, place.end, str(value))


def sole_definition(site: Site, uses: list[Span]) -> Location | None:
    """The number that defines the macro or constant typed at `uses`, if nothing else depends on it."""
    name, path = site.text(uses[0]), site.place(uses[0]).path
    if not name.isidentifier() or name in dict(site.analysis.settings.defines):
        return None
    mentions = sum(len(re.findall(rf"\b{name}\b", site.layout(each).code)) for each in site.sources.texts)
    lines = [line for line in site.layout(path).directives if line.argument.split()[:1] == [name]]
    if mentions != len(uses) + 1 + any(line.name == "ifndef" for line in lines):
        return None
    for line in lines:
        if line.name == "define" and re.fullmatch(NUMBER, body := line.argument[len(name) :].strip("() \t")):
            start = line.argument_start + line.argument.rindex(body)
            return LineIndex(site.sources.texts[path]).locate(path, start, start + len(body))
    for found in declarations_of(site, name):
        value = found.declarators[-1].get("value")
        if value and value.kind == "number_literal" and words_of(found.node) & {"const", "constexpr"}:
            return site.sources.editable(value.span)
    return None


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
