"""The compiler passes over this pragma or attribute, and builds the kernel as if it were not there.

It may be unknown, be written in the other language's form, stand in the wrong place, lack its
value, or have a value that switches it off, as `ivdep` has with a `safelen` of 0 or 1. The
compiler says so in a warning that is easily missed, or not at all. The estimates leave the
directive out too.

One that is plainly meant for another tool, such as `#pragma HLS`, is only an info, and so is
a `// loopsight: ignore[...]` that names no finding code. A misspelt or renamed directive is an
`outdated-spelling`.

## Example

```opencl
kernel void twice(global int *restrict x) {
    __attribute__((unroll(4)))
    for (int i = 0; i < 4096; i++) x[i] *= 2;
}
```

## Instead

```opencl
kernel void twice(global int *restrict x) {
    #pragma unroll 4
    for (int i = 0; i < 4096; i++) x[i] *= 2;
}
```
"""

from collections import defaultdict
from collections.abc import Iterator

from loopsight.ir.declarations import Notice
from loopsight.rules.context import Context
from loopsight.rules.finding import Problem
from loopsight.rules.notices import notices
from loopsight.rules.registry import all_rules
from loopsight.rules.suppression import named_codes
from loopsight.settings.layers import suggestion


def check_design(context: Context) -> Iterator[Problem]:
    alike: dict[str, list[Notice]] = defaultdict(list)
    for notice in dict.fromkeys(notices(context, "ignored")):
        alike[notice.message].append(notice)
    for first, *rest in alike.values():
        notes = [(first.other, "the other is here")] if first.other else []
        notes += [(each.span, "also here") for each in rest]
        yield Problem("warning" if first.is_sure else "info", first.span, first.message, first.remedy, notes)
    for path, text in context.design.sources.texts.items():
        for code, where in named_codes(path, text):
            if code not in all_rules():
                message = (
                    f"`{code}` is not a finding code, so this silences nothing{suggestion(code, all_rules())}"
                )
                yield Problem("info", where, message, "give the code that the finding shows in brackets")
