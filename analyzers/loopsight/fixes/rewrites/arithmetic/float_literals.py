"""Make `double` literals `float`.

One literal with no suffix turns the arithmetic around it into double precision, which Arria 10 builds from
logic. A macro is changed where it is defined if nothing else uses it; other named constants are cast. It is
refused where the arithmetic needs a `double`: terms cancel, a value leaves the range of a `float`, or the
result becomes an `int`.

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

import numpy as np

from loopsight.fixes.draft import OTHER_ROUNDING, Draft, Refuse
from loopsight.fixes.editing.directives import sole_definition
from loopsight.fixes.editing.patch import Patch
from loopsight.fixes.legality.precision import STEPWISE, lane_of, require_float_suffices
from loopsight.fixes.site import Site
from loopsight.ir import expressions as ir
from loopsight.ir.arithmetic import MIRRORED
from loopsight.ir.queries import is_integer
from loopsight.ir.statements import Declare, Evaluate, Return
from loopsight.ir.types import DOUBLE, FLOAT, Scalar
from loopsight.ir.walk import children, walk
from loopsight.preprocessor.tokens import NUMBER
from loopsight.source.figures import listing
from loopsight.source.positions import Location, Span

CODES = ("double-promotion",)
_OPENCL_CONSTANTS = re.compile(r"M_(?:E|LOG2E|LOG10E|LN2|LN10|PI|PI_2|PI_4|1_PI|2_PI|2_SQRTPI|SQRT2|SQRT1_2)")
_FLOAT_RANGE = (2.0**-126, 3.4e38)
_OTHER_EDGE = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
# A pixel or a sample bears being off by one. A count or an index does not.
_WIDEST_SAMPLE = 16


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
    doubts = [
        doubt for end in dict.fromkeys(_end(site, each) for each in literals) for doubt in _check(patch, end)
    ]
    for text, spans in uses.items():
        definition = sole_definition(site, spans)
        for place in [definition] if definition and _is_macro(site, definition) else map(site.place, spans):
            patch.splice(place.path, place.start, place.end, _as_float(site, place, text))
    names = listing([f"`{text}`" for text in uses][:3]) if len(uses) <= 3 else f"{len(uses)} literals"
    yield Draft(f"Make {names} `float`", patch.edits(), " and ".join(dict.fromkeys(doubts)))


def _end(site: Site, literal: ir.Constant) -> ir.Expression:
    """The conversion or comparison in which the `double` arithmetic ends."""
    outer = (each for each in site.code.around(literal) if isinstance(each, ir.Expression))
    return next(each for each in outer if lane_of(each.type) != DOUBLE)


def _check(patch: Patch, end: ir.Expression) -> list[str]:
    """What must be granted. Raises `Refuse` if more than last digits may change."""
    operands, kind = [each for each in children(end) if isinstance(each, ir.Expression)], lane_of(end.type)
    doubts = [
        OTHER_ROUNDING,
        *(each for part in operands for each in require_float_suffices(patch.site, part)),
    ]
    if isinstance(end, ir.Binary) and _keeps_comparison(patch, end):
        return doubts
    if is_integer(kind) and isinstance(end, ir.Convert) and kind.bits > _WIDEST_SAMPLE:
        raise Refuse("the result becomes an integer, which other rounding would change")
    steps = any(isinstance(node, ir.Builtin) and node.name in STEPWISE for node in walk(end))
    if steps or not (isinstance(kind, Scalar) and kind.kind == "float"):
        return [
            *doubts,
            "a value on the edge of a comparison or a whole number may fall to either side",
        ]
    return doubts


def _keeps_comparison(patch: Patch, test: ir.Binary) -> bool:
    """`x > 0.1` holds for 0.1f, which is a little more, and so becomes `x >= 0.1f`."""
    for value, limit, op in (
        (test.left, test.right, test.operator),
        (test.right, test.left, MIRRORED[test.operator]),
    ):
        if isinstance(value, ir.Convert) and value.operand.type == FLOAT and isinstance(limit, ir.Constant):
            excess = float(np.float32(limit.value)) - limit.value
            if excess and op in ("eq", "ne"):
                raise Refuse(f"no `float` equals {limit.value:g}, so the test would change")
            if excess and (excess > 0) == (op in ("gt", "le")):
                site = patch.site
                symbol = site.syntax(test.span)[0].part("operator")
                if symbol.text not in _OTHER_EDGE or site.text(limit.span) != site.sources.expanded(
                    limit.span
                ):
                    return False
                patch.replace(symbol.span, _OTHER_EDGE[symbol.text])
            return True
    return False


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
