"""A vendor spelling is misspelt, or is one that the chosen compiler no longer knows.

Intel renamed its attributes, channel functions and namespaces several times. A compiler that
does not know an attribute ignores it with a warning that is easily missed, and builds something
else than was meant: from 2022 on, `[[intelfpga::ivdep]]` does nothing. The estimates leave an
ignored directive out, as the compiler would.

Unless `compiler` is set, loopsight assumes the newest release that accepts the file's pragmas and calls, and
an info names the releases that would ignore them. Name your release to silence it.

## Example

```sycl compiler=2023.1
void twice(sycl::queue &q, int *x, int n) {
  q.single_task<class Twice>([=] {
    [[intelfpga::ivdep]]
    for (int i = 0; i < n; i++) x[i] *= 2;
  });
}
```

## Instead

```sycl compiler=2023.1
void twice(sycl::queue &q, int *x, int n) {
  q.single_task<class Twice>([=] {
    [[intel::ivdep]]
    for (int i = 0; i < n; i++) x[i] *= 2;
  });
}
```
"""

from collections.abc import Iterator

from loopsight.ir.design import Spelling
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem


def check_design(context: Context) -> Iterator[Problem]:
    by_name: dict[str, list[Spelling]] = {}
    for spelling in context.design.spellings:
        by_name.setdefault(spelling.written, []).append(spelling)
    for first, *rest in by_name.values():
        remedy = f"write `{first.current}`"
        notes = [(other.span, "also here") for other in rest]
        if first.ignored:
            yield Problem("warning", first.span, _ignored(context, first), remedy, notes, first)
        elif first.dropped_in and not context.settings.compiler:
            yield Problem(
                "info",
                first.span,
                f"releases from {first.dropped_in} on do not know `{first.written}`, "
                f"so {context.design.compiler} is assumed",
                f"{remedy}, or name your release in the setting `compiler`",
                notes,
                first,
            )


def _ignored(context: Context, spelling: Spelling) -> str:
    is_call = spelling.written.startswith(("read_channel", "write_channel"))
    outcome = "so the compile will fail" if is_call else "so it has no effect"
    if spelling.dropped_in is None:
        return f"the compiler does not know `{spelling.written}`, {outcome}"
    return (
        f"`{spelling.written}` was dropped in {spelling.dropped_in}, {outcome} in {context.design.compiler}"
    )
