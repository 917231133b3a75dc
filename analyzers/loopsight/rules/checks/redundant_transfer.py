"""The host copies data that is already there, or copies results back that it never reads.

A copy over PCIe moves about 6 GB/s, a third of DDR's peak on the default board, and costs some
microseconds however small it is. Data that only kernels change can stay on the device between launches.

It is said only where the host code shows it: neither the host nor a kernel can have changed the data
since the last copy of the same bytes, or a later copy overwrites them unread. In SYCL the usual cause is a
`buffer` that is made inside the loop, and so is copied in and back each time. For OpenCL, name the host's
source with `--host`.

## Example

```sycl
int main() {
  queue q;
  std::vector<float> data(1 << 22);
  for (int step = 0; step < 1000; step++) {
    buffer field(data);
    q.submit([&](handler &h) {
      accessor a(field, h);
      h.parallel_for<class Damp>(range(1 << 22), [=](id<1> i) { a[i] *= 0.99f; });
    });
  }
}
```

## Instead

```sycl
int main() {
  queue q;
  std::vector<float> data(1 << 22);
  buffer field(data);
  for (int step = 0; step < 1000; step++) {
    q.submit([&](handler &h) {
      accessor a(field, h);
      h.parallel_for<class Damp>(range(1 << 22), [=](id<1> i) { a[i] *= 0.99f; });
    });
  }
}
```
"""

from collections import Counter
from collections.abc import Iterator

from loopsight.rules.context import Context
from loopsight.rules.finding import Problem
from loopsight.rules.programs import buffer_name, program_problem
from loopsight.source.figures import count, size
from loopsight.source.positions import Span
from loopsight.timing.program.redundancy import Waste


def check_design(context: Context) -> Iterator[Problem]:
    if not (program := context.timing.program):
        return
    places: dict[tuple[Span, str], Counter[Waste]] = {}
    for waste, number in program.wasted.items():
        places.setdefault((waste.copy.span, buffer_name(waste.copy)), Counter())[waste] += number
    for (span, name), wastes in places.items():
        (copy, why, other), _ = wastes.most_common(1)[0]
        times = count(wastes.total(), "time") if program.has_counts else "again and again"
        what = (
            f"{name} ({size(copy.bytes or 0)}) is copied {str(copy.direction).replace('-', ' the ')} {times}"
        )
        if why == "never read":
            message, note = f"{what} and overwritten before the host reads it", "this copy overwrites it"
            remedy = "copy it back once, after the last launch"
        else:
            message, note = (
                f"{what} though nothing has changed it",
                "both sides have had the same since this copy",
            )
            remedy = "copy it once, and leave it on the device"
        if copy.is_implicit:
            remedy = "make its `buffer` once, outside the loop or the function, and pass that on"
        saved = (
            program.schedule.seconds - program.without(program.shares_of(wastes)).seconds
            if program.has_times
            else None
        )
        notes = [(other.span, note)] if other.span != span else []
        yield program_problem(program, span, message, remedy, saved, notes, cause=(span, name))
