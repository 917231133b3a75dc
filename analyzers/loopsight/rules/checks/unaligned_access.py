"""A wide access to global memory does not start at a multiple of its width.

It then straddles DDR's words, which have 64 bytes on an Arria 10 board. The compiler builds a larger,
non-aligned LSU, and a cycle is lost for each word: a stream of 16 floats a cycle runs at half speed.

Make every offset a multiple of the access's width: pad margins and rows on the host. Where the
offset is a run-time value, the compiler cannot know that it is aligned; write it as a multiple,
or index a vector type.

See "Load-Store Unit Modifiers" in Intel's Best Practices Guide.

## Example

```opencl
kernel void skip(global const float *restrict in, global float *restrict out, int n) {
    for (int i = 0; i < n; i++) {
        #pragma unroll
        for (int k = 0; k < 8; k++)
            out[8 * i + k] = in[1 + 8 * i + k];
    }
}
```

## Instead

```opencl
kernel void skip(global const float *restrict in, global float *restrict out, int n) {
    for (int i = 0; i < n; i++) {
        #pragma unroll
        for (int k = 0; k < 8; k++)
            out[8 * i + k] = in[8 + 8 * i + k];
    }
}
```
"""

from collections.abc import Iterator

from loopsight.analyses.describe import describe
from loopsight.analyses.polynomial import Polynomial
from loopsight.ir.types import next_power_of_two
from loopsight.model.estimates import KernelEstimate, Lsu
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem, Severity
from loopsight.rules.lsus import busy_units
from loopsight.rules.messages import access_text, names
from loopsight.source.figures import count
from loopsight.timing.results import Change


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    word_bytes = context.target.board.port_bits // 8
    for group in busy_units(kernel, "contiguous"):
        if not (units := [unit for unit in group if _is_out_of_line(unit, word_bytes)]):
            continue
        first = units[0]
        severity, why, remedy = _diagnose(first, word_bytes)
        yield Problem(
            severity,
            first.span,
            f"the {first.used_bytes}-byte {first.op} of {access_text(context, first.accesses[0])} needs a "
            f"larger and slower non-aligned unit: {why}",
            remedy,
            [(unit.span, "not aligned either") for unit in units if unit.span != first.span],
            first,
            what_if=Change(ideal_units=frozenset(units)),
            topic=("ddr", first.region) if severity == "warning" else None,
        )


def _is_out_of_line(unit: Lsu, word_bytes: int) -> bool:
    """Not where only an accessor's possible offset makes the unit non-aligned: that costs no time."""
    return "non-aligned" in unit.modifiers and unit.pattern.alignment < min(unit.width_bits // 8, word_bytes)


def _diagnose(unit: Lsu, word_bytes: int) -> tuple[Severity, str, str]:
    width = min(next_power_of_two(unit.used_bytes), word_bytes)
    element = unit.memory.type.size
    multiple = f"a multiple of {count(max(width // element, 1), 'element')}"
    address = unit.pattern.address
    if unit.used_bytes % width:
        whole = max(width // element, 1)
        why = f"it advances by {count(unit.used_bytes, 'byte')}, which is no power of two"
        return (
            "warning",
            why,
            f"move {count(whole, 'element')} at a time, padding the data if need be",
        )
    loose = {term: factor for term, factor in address.varying.terms.items() if factor % width}
    unknown = [symbol for term in loose for symbol in term if symbol.op == "argument"]
    if unknown:
        why = f"its offset depends on {names(describe(Polynomial.of(symbol)) for symbol in unknown)}"
        return "info", why, f"if the offset is always {multiple}, write it as one; otherwise pad the data"
    if loose:
        return (
            "info",
            f"its rows do not all start at {multiple}",
            f"pad each row of `{unit.memory.name}` to that",
        )
    why = f"it starts {count(address.offset % width, 'byte')} past a {width}-byte boundary"
    return "warning", why, f"pad `{unit.memory.name}` so that the offset is {multiple}"
