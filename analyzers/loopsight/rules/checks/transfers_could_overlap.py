"""A loop of the host leaves the device idle while it copies, and PCIe idle while a kernel runs.

Copies in, kernels and copies back use different hardware. With two sets of buffers, the next chunk can be
copied in and the last one copied back while the kernel works on this one, and the loop then takes only as
long as the slowest of the three (oneAPI's `double_buffering` sample). The gain that is given is that of
perfect overlap, once any [redundant copies](#redundant-transfer) are gone.

It is not said where an iteration copies in what the last one copied back. Whether the host computes the
next input from the last result cannot always be seen; if it does, nothing can overlap. In OpenCL, use one
queue for each direction and one for the kernel, joined by events, and no blocking calls.

## Example

```sycl
int main() {
  queue q;
  constexpr int n = 1 << 20, chunks = 64;
  std::vector<float> in(chunks * n), out(chunks * n);
  float *x = malloc_device<float>(n, q);
  for (int c = 0; c < chunks; c++) {
    q.memcpy(x, &in[c * n], n * sizeof(float)).wait();
    q.single_task<class Square>([=] {
      #pragma unroll 8
      for (int i = 0; i < n; i++) x[i] *= x[i];
    }).wait();
    q.memcpy(&out[c * n], x, n * sizeof(float)).wait();
  }
}
```

## Instead

```sycl
int main() {
  queue q;
  constexpr int n = 1 << 20, chunks = 64;
  std::vector<float> in(chunks * n), out(chunks * n);
  float *slots[3] = {malloc_device<float>(n, q), malloc_device<float>(n, q), malloc_device<float>(n, q)};
  event emptied[3];
  for (int c = 0; c < chunks; c++) {
    float *x = slots[c % 3];
    event filled = q.memcpy(x, &in[c * n], n * sizeof(float), emptied[c % 3]);
    event done = q.single_task<class Square>(filled, [=] {
      #pragma unroll 8
      for (int i = 0; i < n; i++) x[i] *= x[i];
    });
    emptied[c % 3] = q.memcpy(&out[c * n], x, n * sizeof(float), done);
  }
  q.wait();
}
```
"""

from collections.abc import Iterator, Sequence

from loopsight.host.run.commands import Copy, KernelLaunch, Loop, Repeat, Step, counted
from loopsight.host.run.memory import address
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem
from loopsight.rules.programs import program_problem
from loopsight.rules.thresholds import TIME_SHARE

_FEWEST_TRIPS = 3


def check_design(context: Context) -> Iterator[Problem]:
    program = context.timing.program
    loops = (
        [each for each in _loops(program.run.steps) if _may_overlap(each)]
        if program and program.has_times
        else []
    )
    if not (program and loops):
        return
    schedule = program.without(program.shares_of(program.wasted))
    loop = max(loops, key=schedule.unoverlapped_seconds)
    if (saved := schedule.unoverlapped_seconds(loop)) >= TIME_SHARE * schedule.seconds:
        yield program_problem(
            program,
            loop.span,
            "this loop's copies and kernels wait for one another, though they could run at the same time",
            "unless each input depends on the last result, use two sets of buffers, "
            "and copy one while the kernel works on the other",
            saved,
        )


def _loops(steps: Sequence[Step]) -> Iterator[Loop]:
    for step in steps:
        if isinstance(step, Repeat):
            yield from [step] if isinstance(step, Loop) else []
            yield from _loops(step.steps)


def _may_overlap(loop: Loop) -> bool:
    commands = [command for command, _ in counted(loop.steps)]
    if (loop.trips or _FEWEST_TRIPS) < _FEWEST_TRIPS or not any(
        isinstance(each, KernelLaunch) for each in commands
    ):
        return False
    copies = [each for each in commands if isinstance(each, Copy) and each.host]
    return not any(
        _feeds(result, later)
        for at, result in enumerate(copies)
        if result.direction == "to-host"
        for later in copies[at + 1 :] + copies[: at * (loop.trips is None)]
        if later.direction == "to-device"
    )


def _feeds(result: Copy, later: Copy) -> bool:
    """Chunks of one array that move with the loop's counter are different ones."""
    if not (result.host and later.host) or result.host.roots.isdisjoint(later.host.roots):
        return False
    start, other = address(result.host), address(later.host)
    if start is None or other is None:
        return None in (result.host.shift, later.host.shift)
    return start < other + (later.bytes or 0) and other < start + (result.bytes or 0)
