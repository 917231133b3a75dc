"""Make `double` literals `float`.

One literal with no suffix turns the arithmetic around it into double precision, which Arria 10 builds from
logic. A macro is changed where it is defined if nothing else uses it; other named constants are cast.

```diff
-#define KNEE 0.7071
+#define KNEE 0.7071f
 __kernel void soften(__global const float *restrict in, __global float *restrict out, int n)
 {
     for (int i = 0; i < n; i++)
-        out[i] = in[i] - KNEE * in[i] * in[i] + 0.05;
+        out[i] = in[i] - KNEE * in[i] * in[i] + 0.05f;
 }
```

```diff
 constexpr double kOffset = 273.15;
 void kelvin(sycl::queue &q, const float *in, float *out, int n) {
   q.single_task<class Kelvin>([=]() [[intel::kernel_args_restrict]] {
-    for (int i = 0; i < n; i++) out[i] = 0.1 * in[i] + kOffset;
+    for (int i = 0; i < n; i++) out[i] = 0.1f * in[i] + (float)kOffset;
   });
 }
```
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from loopsight.fixes.draft import OTHER_ROUNDING, Draft, Refuse
from loopsight.fixes.editing.directives import sole_definition
from loopsight.fixes.editing.patch import Patch
from loopsight.fixes.site import Site
from loopsight.ir import expressions as ir
from loopsight.ir.statements import Declare, Evaluate, Return
from loopsight.ir.types import DOUBLE
from loopsight.ir.walk import walk
from loopsight.preprocessor.tokens import NUMBER
from loopsight.source.figures import listing
from loopsight.source.positions import Location, Span

CODES = ("double-promotion",)
_OPENCL_CONSTANTS = re.compile(r"M_(?:E|LOG2E|LOG10E|LN2|LN10|PI|PI_2|PI_4|1_PI|2_PI|2_SQRTPI|SQRT2|SQRT1_2)")
_FLOAT_RANGE = (2.0**-126, 3.4e38)


def propose(site: Site) -> Iterator[Draft]:
    literals = (
        [each for each in site.subject if isinstance(each, ir.Constant)]
        if isinstance(site.subject, tuple)
        else []
    )
    uses: dict[str, list[Span]] = {}
    for literal in literals:
        if literal.value and not _FLOAT_RANGE[0] <= abs(literal.value) <= _FLOAT_RANGE[1]:
            raise Refuse(f"{literal.value:g} is beyond the range of a `float`")
        span = _typed(site, literal.span)
        uses.setdefault(site.text(span), []).append(span)
    _require_float_everywhere(site, literals)
    patch = Patch(site)
    for text, spans in uses.items():
        definition = sole_definition(site, spans)
        for place in [definition] if definition and _is_macro(site, definition) else map(site.place, spans):
            patch.splice(place.path, place.start, place.end, _as_float(site, place, text))
    names = listing([f"`{text}`" for text in uses][:3]) if len(uses) <= 3 else f"{len(uses)} literals"
    yield Draft(f"Make {names} `float`", patch.edits(), OTHER_ROUNDING)


def _require_float_everywhere(site: Site, literals: list[ir.Constant]) -> None:
    """A template may also be instantiated for `double`, where the literal needs all its digits."""
    spans, has_doubles = {each.span for each in literals}, defaultdict(set)
    for kernel in site.analysis.design.kernels:
        for statement in walk(kernel.body, into_calls=True):
            nodes = list(walk(statement)) if isinstance(statement, Evaluate | Declare | Return) else []
            if any(node.span in spans for node in nodes):
                places = (node for node in nodes if isinstance(node, ir.Name | ir.Dereference | ir.Member))
                has_doubles[statement.span].add(any(place.type == DOUBLE for place in places))
    if mixed := next((span for span, answers in has_doubles.items() if len(answers) > 1), None):
        raise Refuse(f"line {site.line(mixed)} is also instantiated for `double`")


def _typed(site: Site, span: Span) -> Span:
    """With the parentheses and sign of a macro such as `(-0.5)`, whose call is what the user typed."""
    wider = [
        Span(span.chunk, span.start - left, span.end + right)
        for left, right in ((0, 0), (1, 0), (1, 1), (2, 1))
    ]
    whole = (each for each in wider if site.sources.editable(each))
    return next(
        (
            each
            for each in whole
            if each == span or re.fullmatch(rf"\(?-?{NUMBER}\)?", site.sources.expanded(each))
        ),
        span,
    )


def _is_macro(site: Site, definition: Location) -> bool:
    layout = site.layout(definition.path)
    return layout.code[layout.line_start(definition.start) :].lstrip().startswith("#")


def _as_float(site: Site, place: Location, used_as: str) -> str:
    text = site.sources.texts[place.path][place.start : place.end]
    if re.fullmatch(rf"-?{NUMBER}", text):
        return text.rstrip("lL") + "f"
    if not site.is_sycl and _OPENCL_CONSTANTS.fullmatch(text):
        return f"{text}_F"
    return f"(float){text}" if re.fullmatch(r"[\w:.]+", used_as) else f"(float)({text})"
