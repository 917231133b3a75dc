"""The arguments of a vendor directive: where they stand, and whether the front end takes them."""

import re
from collections.abc import Sequence
from itertools import pairwise

from loopsight.ir.declarations import Notice
from loopsight.ir.types import next_power_of_two
from loopsight.lowering.vendor_directives import DIRECTIVES, VendorDirective
from loopsight.source.figures import count, listing
from loopsight.source.positions import Span
from loopsight.syntax.brackets import closing, comma_separated, trimmed
from loopsight.syntax.tree import Annotation, Chunk

Value = int | float | str | None
"""None where it is not known."""
Ranges = list[tuple[int, int]]

_CLAUSES = {"ivdep": ("safelen", "array"), "loop_fuse": ("depth", "independent")}
_CLAUSE = re.compile(r"[\s,;]*(\w*)\s*")
_ASSIGNMENT = re.compile(r"\w*\s*=(?!=)\s*(.*)")
_NUMBER_THEN_MORE = re.compile(r"(\d+|\(\s*\d+\s*\))\s+\w")


def span_of(annotation: Annotation, chunk: Chunk) -> Span:
    return Span(chunk.id, annotation.start, annotation.end)


def argument_ranges(name: str, annotation: Annotation, chunk: Chunk) -> Ranges | Notice:
    """A notice, where the compiler cannot make out the arguments of a pragma."""
    if annotation.form == "attribute":
        return list(annotation.arguments)
    text, span, (fewest, most) = chunk.text, span_of(annotation, chunk), DIRECTIVES[name].count
    start, end = annotation.arguments[0] if annotation.arguments else (0, 0)
    end = start + len(text[start:end].partition(";")[0].rstrip())
    if name in _CLAUSES:
        return _clauses(name, text, start, end, span)
    if start == end and fewest:
        message = f"the compiler ignores `#pragma {annotation.name}` without a value"
        return Notice("ignored", span, message, f"write `{DIRECTIVES[name].spelt('opencl', 'N')}`")
    if not most or annotation.name == "nounroll":
        return []
    if assigned := _ASSIGNMENT.fullmatch(text, start, end):
        remedy = f"write `{DIRECTIVES[name].spelt('opencl', assigned[1])}`"
        return Notice("refused", span, f"`#pragma {annotation.name}` takes its value without `=`", remedy)
    # What follows the first expression is passed over.
    number = _NUMBER_THEN_MORE.match(text, start, end)
    return [number.span(1)] if number else comma_separated(text, start, end)[:1]


def _clauses(name: str, text: str, start: int, end: int, span: Span) -> Ranges | Notice:
    """What stands in the parentheses of `safelen(4) array(a)`."""
    found: Ranges = []
    unused = set(_CLAUSES[name])
    while start < end and (clause := _CLAUSE.match(text, start, end)):
        start = clause.end()
        after = closing(text[:end], start) if text[start : start + 1] == "(" else None
        if clause[1] not in unused or not (after or clause[1] == "independent"):
            forms = [f"`{each}`" if each == "independent" else f"`{each}(...)`" for each in _CLAUSES[name]]
            message = f"the compiler ignores this `{name}`, which takes {listing(forms)}, each at most once"
            return Notice("ignored", span, message, "mend its clauses")
        unused.remove(clause[1])
        if after:
            found += [part for part in [trimmed(text, start + 1, after - 1)] if part[0] < part[1]]
            start = after
    return found


def check_count(
    directive: VendorDirective, written: str, given: int, span: Span, sycl: bool
) -> Notice | None:
    fewest, most = (sycl and directive.sycl_count) or directive.count
    if written == "cl::reqd_work_group_size":
        fewest = most
    if fewest <= given <= most:
        return None
    bound = "" if fewest == most else "at least " if given < fewest else "at most "
    wanted = count(fewest if given < fewest else most, "argument") if most else "no arguments"
    remedy = f"write `{written}({directive.arguments})`" if directive.arguments else "remove them"
    return Notice(
        "refused",
        span,
        f"`{written}` takes {bound}{wanted}, not {given}",
        remedy,
        is_sure=written != "max_work_group_size" or given != 1,
    )


def check_quotes(directive: VendorDirective, written: str, texts: Sequence[str], span: Span) -> Notice | None:
    """A name where a string belongs, unless it may be a macro that the build gives."""
    for text in filter(str.isidentifier, texts if directive.strings else ()):
        if not text.isupper() or any(text in choices for choices in directive.strings):
            return Notice("refused", span, f"`{written}` takes a string", f'write `"{text}"`')
    return None


def check_values(
    directive: VendorDirective, written: str, values: Sequence[Value], span: Span
) -> Notice | None:
    def refused(message: str, remedy: str, *, is_sure: bool = True) -> Notice:
        return Notice("refused", span, f"`{written}` {message}", remedy, is_sure)

    for value, choices in zip(values, directive.strings, strict=False):
        if value is not None and (not isinstance(value, str) or (choices and value not in choices)):
            shown = f'"{value}"' if isinstance(value, str) else value
            wanted = " or ".join(f'"{each}"' for each in choices) or "a string"
            return refused(f"cannot be {shown}", f"give {wanted}")
    if directive.strings:
        return None
    if any(isinstance(value, float | str) for value in values):
        return refused("takes integers", "give an integer constant")
    numbers = [value for value in values if isinstance(value, int)]
    if not numbers:
        return None
    low, high = min(numbers), max(numbers)
    if (directive.name == "ivdep" and low in (0, 1)) or (directive.name == "depth" and low < 0):
        remedy = "give a greater one, or none to set no limit" if low >= 0 else "give at least 0"
        return Notice("ignored", span, f"the compiler ignores `{written}` with the value {low}", remedy)
    least = _least(directive, written)
    if least is not None and low < least:
        return refused(f"cannot be {low}", f"give at least {least}")
    if directive.power_of_two and low != (power := next_power_of_two(low)):
        return refused(f"must be a power of two, not {low}", f"give {power}")
    if directive.most is not None and high > directive.most:
        return refused(
            f"cannot be {high}", f"give at most {directive.most}", is_sure=not directive.most_is_recent
        )
    steps = {b - a for a, b in pairwise(numbers)}
    if directive.name == "bank_bits" and len(numbers) == len(values) and steps not in (set(), {1}, {-1}):
        return refused("must be consecutive", "name neighbouring address bits, in order")
    return None


def _least(directive: VendorDirective, written: str) -> int | None:
    """Some spellings of a directive have a range of their own."""
    if written.endswith("no_global_work_offset"):
        return None
    is_positive = written in ("opencl_unroll_hint", "clang::loop_unroll", "unroll_count", "loop_fuse")
    return 1 if is_positive else directive.least
