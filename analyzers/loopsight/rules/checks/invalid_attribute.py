"""An attribute or pragma has a value that the compiler refuses, or contradicts another.

What each directive needs:

- `num_simd_work_items`: 1, 2, 4, 8 or 16, and a divisor of the required work-group size in the
  fastest dimension: the first in OpenCL, the last in SYCL. No channels.
- `reqd_work_group_size`: positive, and within `max_work_group_size`.
- `max_global_work_dim`: 0 to 3. With 0: work-group sizes of (1, 1, 1), and no use of an id.
- `disable_loop_pipelining`: no directive that tunes the pipeline, such as `ii` or `ivdep`.
- `autorun`: no arguments or I/O channels, and `max_global_work_dim(0)` or required sizes that are powers of
  two.
- `numbanks`, `bankwidth`, `local_mem_size`: a power of two.
- `bank_bits`: consecutive bits, as many as `numbanks` needs.
- `register`, `singlepump`: not with a RAM attribute; not with `doublepump`.
- `ii`, `loop_coalesce`, `num_compute_units`, `max_replicates`: at least 1.
- `unroll`, `ivdep`, `max_concurrency`, `max_interleaving`, `speculated_iterations`,
  `private_copies`: not negative.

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
from loopsight.ir.declarations import Directive, find_directive
from loopsight.ir.expressions import WorkItem
from loopsight.ir.statements import Declare, Loop
from loopsight.ir.types import next_power_of_two
from loopsight.ir.walk import walk
from loopsight.model.estimates import KernelEstimate
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem, Severity
from loopsight.rules.memo import per_kernel

_SIMD_WIDTHS = (1, 2, 4, 8, 16)
_POWERS_OF_TWO = {"numbanks", "bankwidth", "local_mem_size"}
_LEAST = dict.fromkeys(
    (
        "ii",
        "loop_coalesce",
        "num_compute_units",
        "max_replicates",
        "reqd_work_group_size",
        "max_work_group_size",
    ),
    1,
) | dict.fromkeys(
    ("unroll", "ivdep", "max_concurrency", "max_interleaving", "speculated_iterations", "private_copies"), 0
)
_RAM_ONLY = ("memory", "numbanks", "bankwidth", "bank_bits", "singlepump", "doublepump", "max_replicates")
_CONFLICTS = {
    "register": (*_RAM_ONLY, "private_copies", "simple_dual_port", "merge"),
    "singlepump": ("doublepump",),
}


_PIPELINE_TUNING = ("ii", "ivdep", "max_concurrency", "speculated_iterations", "max_reinvocation_delay")
_CLANG_CHECKS_SINCE = (19, 1)
"""Most checks are known from the front end that aoc shares with oneAPI. Its first release is assumed."""
_LAST_SIZE_SINCE = (2023, 0)
"""Early oneAPI releases did not agree on which size the SIMD width must divide."""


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
        *_check_loops(context, kernel),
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
    groups = [kernel.kernel.directives, *(p.variable.directives for p in kernel.kernel.parameters)]
    asks_for_id = False
    for node in walk(kernel.kernel.body, into_calls=True):
        if isinstance(node, Loop | Declare):
            groups.append(node.directives if isinstance(node, Loop) else node.variable.directives)
        asks_for_id |= isinstance(node, WorkItem) and node.query in ("global_id", "local_id", "group_id")
    found = [problem for group in groups for directive in group for problem in _check_value(directive, group)]
    dimensions = find_directive(kernel.kernel.directives, "max_global_work_dim")
    if dimensions and dimensions.number == 0 and asks_for_id:
        message = "`max_global_work_dim(0)` promises that the kernel uses no id, but it asks for one"
        found.append(
            _problem(dimensions, message, "remove it, or loop over the work-items", severity="warning")
        )
    return found


def _check_loops(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    for loop in kernel.loops:
        directives = loop.source.directives
        tuning = [directive for directive in directives if directive.name in _PIPELINE_TUNING]
        if tuning and (disabled := find_directive(directives, "disable_loop_pipelining")):
            message = f"`{tuning[0].name}` tunes a pipeline that `disable_loop_pipelining` rules out"
            severity: Severity = "error" if context.is_sycl else "warning"
            yield _problem(tuning[0], message, "remove one of them", disabled, severity=severity)
        elif loop.status == "ndrange" and (ii := find_directive(directives, "ii")):
            message = "an NDRange kernel does not pipeline a loop's iterations, so they have no II to ask for"
            yield _problem(ii, message, "remove it, or make the kernel a single task", severity="info")


def _check_value(directive: Directive, group: Sequence[Directive]) -> Iterator[Problem]:
    name, numbers = directive.name, _numbers(directive)
    if numbers and name in _LEAST and min(numbers) < _LEAST[name]:
        yield _problem(directive, f"`{name}` cannot be {min(numbers)}", f"give at least {_LEAST[name]}")
    if numbers and name in _POWERS_OF_TWO and numbers[0] != (power := next_power_of_two(numbers[0])):
        severity: Severity = "warning" if name == "local_mem_size" else "error"
        message = f"`{name}` must be a power of two, not {numbers[0]}"
        yield _problem(directive, message, f"give {power}", severity=severity)
    if numbers and name == "max_global_work_dim" and not 0 <= numbers[0] <= 3:
        yield _problem(directive, f"a kernel cannot have {numbers[0]} dimensions", "give 0 to 3")
    if numbers and name == "bank_bits":
        yield from _check_bank_bits(directive, numbers, find_directive(group, "numbanks"))
    for other in group:
        if other.name in _CONFLICTS.get(name, ()):
            yield _problem(directive, f"`{name}` contradicts `{other.name}`", "remove one of them", other)


def _check_bank_bits(directive: Directive, bits: list[int], banks: Directive | None) -> Iterator[Problem]:
    if sorted(bits) != list(range(min(bits), min(bits) + len(bits))):
        yield _problem(directive, "`bank_bits` must be consecutive", "name neighbouring address bits")
    elif banks and banks.number and banks.number != 1 << len(bits):
        message = f"`bank_bits` selects among {1 << len(bits)} banks, but `numbanks` is {banks.number}"
        yield _problem(directive, message, f"give `numbanks({1 << len(bits)})`, or leave it out", banks)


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
