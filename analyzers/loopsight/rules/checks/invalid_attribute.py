"""An attribute or pragma has a value that the compiler refuses, or contradicts another.

Each directive needs its own place, its number of arguments, and constants for them. Most may
be given once. Channels need `#pragma OPENCL EXTENSION cl_intel_channels : enable`. Further:

- `num_simd_work_items`: 1, 2, 4, 8 or 16, and a divisor of the required work-group size in the
  fastest dimension: the first in OpenCL, the last in SYCL. No channels.
- `reqd_work_group_size`: positive, and within `max_work_group_size`.
- `max_global_work_dim`: 0 to 3. With 0: work-group sizes of (1, 1, 1), and no use of an id.
- `disable_loop_pipelining`: no directive that tunes the pipeline, such as `ii` or `ivdep`.
- `autorun`: no arguments or I/O channels, and `max_global_work_dim(0)` or required sizes that are powers of
  two.
- `numbanks`, `bankwidth`, `local_mem_size`, `aligned`: a power of two. A bank is at least as
  wide as an element, and the array has a word for each bank.
- `bank_bits`: consecutive bits in order, as many as `numbanks` needs.
- `memory`: "MLAB" or "BLOCK_RAM". `merge`: a label, and "depth" or "width".
- `force_pow2_depth`, `max_interleaving`: 0 or 1.
- `numreadports`, `numwriteports`: up to aoc 18.1, together, and with `numbanks`, `bankwidth` and a pump.
- `register`, `singlepump`: not with a RAM attribute; not with `doublepump`.
- `ii`, `loop_coalesce`, `num_compute_units`, `max_replicates`: at least 1.
- `unroll`, `ivdep`, `max_concurrency`, `speculated_iterations`, `private_copies`: not negative.

What the chosen release is known to refuse is an error. What it ignores, or what only other
releases are known to refuse, is a warning.

## Example

```opencl
__attribute__((reqd_work_group_size(60, 1, 1), num_simd_work_items(8)))
kernel void twice(global int *restrict x) {
    x[get_global_id(0)] *= 2;
}
```

## Instead

```opencl
__attribute__((reqd_work_group_size(64, 1, 1), num_simd_work_items(8)))
kernel void twice(global int *restrict x) {
    x[get_global_id(0)] *= 2;
}
```
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from loopsight.dataflow.graph import ChannelCall
from loopsight.ir.declarations import Directive, Variable, find_directive
from loopsight.ir.expressions import WorkItem
from loopsight.ir.types import Array, Pointer, Scalar, Vector, next_power_of_two
from loopsight.model.estimates import KernelEstimate
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem, Severity
from loopsight.rules.memo import per_kernel
from loopsight.rules.notices import device_code, notices
from loopsight.source.figures import count, listing

_SIMD_WIDTHS = (1, 2, 4, 8, 16)
_CLANG_CHECKS_SINCE = (19, 1)
"""Most checks are known from the front end that aoc shares with oneAPI. Its first release is assumed."""
_PORTS_IN_FULL_UNTIL = (18, 1)
"""The guide of 18.1 asks for it; designs that 19.4 built do without."""
_LAST_SIZE_SINCE = (2023, 0)
"""Early oneAPI releases did not agree on which size the SIMD width must divide."""


def check_design(context: Context) -> Iterator[Problem]:
    is_checked = context.target.compiler.back_end >= _CLANG_CHECKS_SINCE
    for notice in notices(context, "refused"):
        notes = [(notice.other, "the other is here")] if notice.other else []
        severity: Severity = "error" if notice.is_sure and is_checked else "warning"
        yield Problem(severity, notice.span, notice.message, notice.remedy, notes)


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    directives = kernel.kernel.directives
    autorun = find_directive(directives, "autorun")
    if autorun and kernel.kernel.parameters:
        yield _problem(autorun, "an autorun kernel cannot have arguments", "send them through a channel")
    if simd := find_directive(directives, "num_simd_work_items"):
        yield from _check_simd(context, kernel, simd)
    for problem in (
        *_wrong_values(kernel),
        *(_check_autorun(kernel, autorun) if autorun else ()),
        *_check_sizes(directives),
        *_check_loops(kernel),
        *(_check_ports(kernel) if context.target.compiler.back_end <= _PORTS_IN_FULL_UNTIL else ()),
    ):
        is_unsure = problem.severity == "error" and context.target.compiler.back_end < _CLANG_CHECKS_SINCE
        yield replace(problem, severity="warning") if is_unsure else problem


def _problem(
    directive: Directive, message: str, remedy: str, *others: Directive, severity: Severity = "error"
) -> Problem:
    notes = [(other.span, f"`{other.name}` is set here") for other in others]
    return Problem(severity, directive.span, message, remedy, notes, directive)


def _numbers(directive: Directive | None) -> list[int]:
    """Its arguments, if all are known."""
    arguments = directive.arguments if directive else ()
    numbers = [argument for argument in arguments if isinstance(argument, int)]
    return numbers if len(numbers) == len(arguments) else []


@per_kernel
def _wrong_values(kernel: KernelEstimate) -> list[Problem]:
    variables = [each.variable for each in device_code(kernel).governed if each.variable]
    found = [problem for variable in variables for problem in _check_memory(variable)]
    asks_for_id = (
        isinstance(node, WorkItem) and node.query in ("global_id", "local_id", "group_id")
        for node in kernel.facts.code.nodes
    )
    dimensions = find_directive(kernel.kernel.directives, "max_global_work_dim")
    if dimensions and dimensions.number == 0 and any(asks_for_id):
        message = "`max_global_work_dim(0)` promises that the kernel uses no id, but it asks for one"
        found.append(
            _problem(dimensions, message, "remove it, or loop over the work-items", severity="warning")
        )
    return found


def _check_loops(kernel: KernelEstimate) -> Iterator[Problem]:
    for loop in kernel.loops:
        if loop.status == "ndrange" and (ii := find_directive(loop.source.directives, "ii")):
            message = "an NDRange kernel does not pipeline a loop's iterations, so they have no II to ask for"
            yield _problem(ii, message, "remove it, or make the kernel a single task", severity="info")


def _check_memory(variable: Variable) -> Iterator[Problem]:
    """The warnings follow "Restrictions on the Usage of Variable-Specific Attributes" in Intel's guide."""
    given = {each.name: each for each in variable.directives if not each.notice}
    bits, banks, width = (given.get(name) for name in ("bank_bits", "numbanks", "bankwidth"))
    if bits and banks and banks.number and banks.number != (selected := 1 << len(bits.arguments)):
        message = f"`bank_bits` selects among {selected} banks, but `numbanks` is {banks.number}"
        yield _problem(bits, message, f"give `numbanks({selected})`, or leave it out", banks)
    if variable.space == "constant" and (copies := given.get("private_copies")):
        yield _problem(copies, f"`{variable.name}` is a constant, so it has no private copies", "remove it")
    element = variable.type
    while isinstance(element, Array):
        element = element.element
    if width and width.number and isinstance(element, Scalar | Vector) and width.number < element.size:
        message = f"a bank of {count(width.number, 'byte')} is narrower than an element of `{variable.name}`"
        yield _problem(width, message, f"give at least {next_power_of_two(element.size)}", severity="warning")
    if banks and banks.number and not isinstance(element, Pointer):
        word = (width.number if width else None) or (element.size if isinstance(element, Scalar) else 1)
        if variable.type.size and banks.number > next_power_of_two(-(-variable.type.size // word)):
            message = f"`{variable.name}` is too small to fill {banks.number} banks of {count(word, 'byte')}"
            yield _problem(banks, message, "ask for fewer or narrower banks", severity="warning")


def _check_ports(kernel: KernelEstimate) -> Iterator[Problem]:
    for directives, *_ in device_code(kernel).governed:
        if ports := find_directive(directives, "numreadports") or find_directive(directives, "numwriteports"):
            needed = ["numreadports", "numwriteports", "numbanks", "bankwidth"]
            needed += [] if find_directive(directives, "doublepump") else ["singlepump"]
            if missing := [f"`{name}`" for name in needed if not find_directive(directives, name)]:
                message = f"`{ports.name}` also needs {listing(missing)}"
                yield _problem(ports, message, "add what it needs", severity="warning")


def _check_simd(context: Context, kernel: KernelEstimate, simd: Directive) -> Iterator[Problem]:
    width = simd.number
    required = find_directive(kernel.kernel.directives, "reqd_work_group_size")
    if width is None or width == 1:
        return
    if required and (size := required.number) and width > 0 and size % width:
        usable = max(each for each in _SIMD_WIDTHS if size % each == 0)
        which = "last" if context.is_sycl else "first"
        message = f"SIMD width {width} does not divide {size}, the work-group's {which} size"
        remedy = f"use SIMD {usable}, or a size of {size + -size % width}"
        divides_other = context.is_sycl and any(each % width == 0 for each in _numbers(required))
        if divides_other:
            remedy = "put the size that it divides last: SYCL's order is the reverse of OpenCL's"
        is_unsure = divides_other and context.target.compiler.release < _LAST_SIZE_SINCE
        yield _problem(simd, message, remedy, required, severity="warning" if is_unsure else "error")
    elif width not in _SIMD_WIDTHS:
        usable = max(each for each in _SIMD_WIDTHS if each <= max(width, 1))
        yield _problem(simd, f"SIMD width {width} is not 2, 4, 8 or 16", f"use {usable}", severity="warning")
    elif reason := _why_not_vectorised(kernel, required):
        yield _problem(simd, f"SIMD width {width} has no effect {reason[0]}", reason[1], severity="warning")


def _why_not_vectorised(kernel: KernelEstimate, required: Directive | None) -> tuple[str, str] | None:
    if kernel.kernel.kind == "single-task":
        return "in a single task", "unroll its loop instead"
    if not required:
        return "without `reqd_work_group_size`", "require a work-group size that the width divides"
    if any(isinstance(effect, ChannelCall) for effect in kernel.graph.top.effects()):
        return "in a kernel that uses channels", "remove it, and send a vector through the channel instead"
    return None


def _check_autorun(kernel: KernelEstimate, autorun: Directive) -> Iterator[Problem]:
    directives = kernel.kernel.directives
    calls = (effect for effect in kernel.graph.top.effects() if isinstance(effect, ChannelCall))
    if outside := next((call.channel for call in calls if call.channel.external), None):
        message = f"an autorun kernel cannot use the I/O channel `{outside.name}`"
        yield _problem(
            autorun, message, "let a kernel that the host starts pass the data on", severity="warning"
        )
    if not any(each.name in ("max_global_work_dim", "reqd_work_group_size", "task") for each in directives):
        message = "an autorun kernel must say how many work-items it has"
        yield _problem(autorun, message, "add `__attribute__((max_global_work_dim(0)))`")
    required = find_directive(directives, "reqd_work_group_size")
    if required and any(size != next_power_of_two(size) for size in _numbers(required)):
        yield _problem(required, "an autorun kernel's sizes must divide 2^32", "give powers of two", autorun)


def _check_sizes(directives: Sequence[Directive]) -> Iterator[Problem]:
    required, most, dimensions = (
        find_directive(directives, name)
        for name in ("reqd_work_group_size", "max_work_group_size", "max_global_work_dim")
    )
    sizes, limits = _numbers(required), _numbers(most)
    if required and most and any(size > limit for size, limit in zip(sizes, limits, strict=False)):
        message = "the required work-group size is over `max_work_group_size`"
        yield _problem(
            required, message, "remove `max_work_group_size`: a required size makes it needless", most
        )
    for directive in filter(None, (required, most)):
        if dimensions and dimensions.number == 0 and max(_numbers(directive), default=1) > 1:
            message = f"`max_global_work_dim(0)` allows one work-item, but `{directive.name}` gives more"
            yield _problem(directive, message, "remove one of them", dimensions)
