"""A struct in global memory has a size that puts its accesses out of line.

In an array, a struct whose size is no power of two straddles DDR's words, so it needs
non-aligned units, which are larger and slower. Structs that stay on chip, and those whose size
is a power of two, are not reported.

Align the struct to the next power of two. Where padding alone makes it too large, reorder its
fields instead. The host's declaration must match.

See "Aligning a Struct with or without Padding" in Intel's Best Practices Guide.

## Example

```opencl
typedef struct { float x, y, z; } point_t;

kernel void lengths(global const point_t *restrict in, global float *restrict out, int n) {
    for (int i = 0; i < n; i++)
        out[i] = in[i].x * in[i].x + in[i].y * in[i].y + in[i].z * in[i].z;
}
```

## Instead

```opencl
typedef struct __attribute__((aligned(16))) { float x, y, z; } point_t;

kernel void lengths(global const point_t *restrict in, global float *restrict out, int n) {
    for (int i = 0; i < n; i++)
        out[i] = in[i].x * in[i].x + in[i].y * in[i].y + in[i].z * in[i].z;
}
```
"""

from collections.abc import Iterator

from loopsight.ir.types import Struct, next_power_of_two
from loopsight.model.estimates import KernelEstimate, Lsu
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem
from loopsight.rules.loops import repeats
from loopsight.rules.lsus import odd_struct
from loopsight.rules.messages import area_text
from loopsight.source.figures import count, percent
from loopsight.source.positions import NO_SPAN
from loopsight.targets.resources import total
from loopsight.timing.results import Change


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    by_struct: dict[Struct, list[Lsu]] = {}
    for unit in kernel.units:
        if unit.memory.space == "global" and repeats(kernel, unit.region) and (struct := odd_struct(unit)):
            by_struct.setdefault(struct, []).append(unit)
    for struct, units in by_struct.items():
        alignment = min(unit.pattern.alignment for unit in units)
        area = area_text(context, total(unit.area for unit in units))
        yield Problem(
            "warning",
            units[0].span if struct.span == NO_SPAN else struct.span,
            f"`{struct.name}` has {count(struct.size, 'byte')}, so its elements are aligned to only "
            f"{count(alignment, 'byte')} and need slower non-aligned units of {area}",
            _remedy(context, struct),
            [(unit.span, f"{unit.used_bytes}-byte {unit.op} of `{unit.memory.name}`") for unit in units],
            struct,
            what_if=Change(ideal_units=frozenset(units)),
        )


def _remedy(context: Context, struct: Struct) -> str:
    sizes = {field.offset: field.type.size for field in struct.fields}
    used = struct.size if struct.is_union else sum(sizes.values())
    word = context.target.board.port_bits // 8
    tight = next_power_of_two(used)
    alignment = min(tight, word)
    attribute = f"`alignas({alignment})`" if context.is_sycl else f"`__attribute__((aligned({alignment})))`"
    if tight < struct.size:
        return f"order its fields from large to small and add {attribute}, on the host too: {tight} bytes"
    padded = -(-struct.size // alignment) * alignment
    return f"add {attribute}, on the host too; its arrays grow by {percent(padded / struct.size - 1)}"
