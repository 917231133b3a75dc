"""The kernel is far above its floor, as the same bytes come from DDR many times.

The floor is the least time that the kernel's work can take on this board. While each use of an element is a
load of its own, more parallelism only waits for memory. Keep what is used again on chip: a table of weights
in registers, a stencil's last rows in line buffers, a tile of a matrix in RAM.

See "Strategies for Optimizing Memory Access Efficiency" in Intel's Best Practices Guide.

## Example

```opencl
kernel void smooth(global const float *restrict in, global float *restrict out, int n) {
    for (int i = 0; i < n; i++) {
        float sum = 0.0f;
        #pragma unroll
        for (int k = 0; k < 32; k++)
            sum += in[i + k];
        out[i] = sum;
    }
}
```

## Instead

```opencl
kernel void smooth(global const float *restrict in, global float *restrict out, int n) {
    float window[31 + 8];
    for (int first = 0; first < n + 31; first += 8) {
        #pragma unroll
        for (int k = 0; k < 31; k++)
            window[k] = window[k + 8];
        #pragma unroll
        for (int lane = 0; lane < 8; lane++) {
            const int i = first + lane - 31;
            window[31 + lane] = i < n ? in[i + 31] : 0.0f;
            float sum = 0.0f;
            #pragma unroll
            for (int k = 0; k < 32; k++)
                sum += window[lane + k];
            if (i >= 0 && i < n)
                out[i] = sum;
        }
    }
}
```
"""

from collections.abc import Iterator

from loopsight.model.estimates import KernelEstimate
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem
from loopsight.rules.headroom import headroom


def check_kernel(context: Context, kernel: KernelEstimate) -> Iterator[Problem]:
    if (found := headroom(context, kernel, "data-reuse")) and (reread := found.floor.reread):
        name = reread.unit.memory.name
        remedy = (
            f"keep a tile of `{name}` on chip, and work on several results at once"
            if reread.revisits
            else f"pass `{name}` through a shift register or line buffers, and take several elements a cycle"
        )
        yield found.problem(reread.text, remedy, [(reread.unit.span, "read again here")])
