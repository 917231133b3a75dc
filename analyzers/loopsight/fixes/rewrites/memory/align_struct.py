"""Align a struct, padding it to a power of two.

Elements of an odd size straddle memory words, and need larger and slower load-store units. The padding
changes the layout of every array of the struct, so the host must use the same.

```diff
-typedef struct { uchar red, green, blue; } colour_t;
+typedef struct __attribute__((aligned(4))) { uchar red, green, blue; } colour_t;
 __kernel void swap(__global const colour_t *restrict in, __global colour_t *restrict out, int n)
 {
     for (int i = 0; i < n; i++) {
         const colour_t c = in[i];
         const colour_t d = { c.blue, c.green, c.red };
         out[i] = d;
     }
 }
```

```diff
-struct Point { float x, y, z; };
+struct alignas(16) Point { float x, y, z; };
 void lift(sycl::queue &q, const Point *in, Point *out, int n) {
   q.single_task<class Lift>([=]() [[intel::kernel_args_restrict]] {
     for (int i = 0; i < n; i++) {
       Point p = in[i];
       p.z += 1.0f;
       out[i] = p;
     }
   });
 }
```
"""

from collections.abc import Iterator

from loopsight.fixes.builds.outline import words_in
from loopsight.fixes.draft import Draft, Refuse
from loopsight.fixes.editing.patch import Patch
from loopsight.fixes.site import Site
from loopsight.ir.expressions import Convert, Member, Reinterpret
from loopsight.ir.types import Array, Struct, Type, next_power_of_two
from loopsight.ir.walk import walk
from loopsight.source.positions import NO_SPAN, Span

CODES = ("struct-alignment",)


def propose(site: Site) -> Iterator[Draft]:
    struct = site.subject
    if not isinstance(struct, Struct) or struct.span == NO_SPAN:
        return
    node, *outer = site.syntax(struct.span)
    if any(each.kind == "template_declaration" for each in outer):
        raise Refuse(f"`{struct.name}` is a template")
    alignment = min(next_power_of_two(struct.size), site.analysis.estimate.target.board.port_bits // 8)
    attribute = f"alignas({alignment})" if site.is_sycl else f"__attribute__((aligned({alignment})))"
    patch = Patch(site)
    body, annotations = node["body"], node.chunk.annotations_at
    own = (
        *annotations(node.start + 1, body.start),
        *annotations(body.end, node.chunk.text.find(";", body.end)),
    )
    if present := next((each for each in own if "align" in each.name and each.arguments), None):
        patch.replace(Span(node.chunk.id, *present.arguments[0]), str(alignment))
    else:
        keyword = node.kind.partition("_")[0]
        patch.replace(node.span._replace(end=node.start + len(keyword)), f"{keyword} {attribute}")
    size = struct.size + -struct.size % alignment
    change = f"lay out arrays of `{struct.name}` with {size} bytes an element, not {struct.size}"
    shared = "if it has a definition of its own, give that the same alignment"
    action = f"Align `{struct.name}` to {alignment} bytes"
    if size != struct.size:
        _require_size_unused(site, struct)
        yield Draft(action, patch.edits(), host=f"{change}; {shared}", basis="structure")
    else:
        placed = (
            f"every `{struct.name}` already lies at a multiple of {alignment} bytes, in other structs too"
        )
        yield Draft(action, patch.edits(), placed, basis="structure")


def _require_size_unused(site: Site, struct: Struct) -> None:
    """Code that views the bytes under another type counts on the present size, and no host can mend that."""
    for node in (
        node for kernel in site.analysis.design.kernels for node in walk(kernel.body, into_calls=True)
    ):
        if isinstance(node, Convert | Reinterpret):
            sides = {getattr(each, "pointee", each) for each in (node.type, node.operand.type)}
            if len(sides) > 1 and any(_holds(side, struct) for side in sides):
                raise Refuse(f"line {site.line(node.span)} views `{struct.name}` as another type")
        elif (
            isinstance(node, Member)
            and getattr(node.base.type, "is_union", False)
            and _holds(node.base.type, struct)
        ):
            raise Refuse(f"line {site.line(node.span)} uses `{struct.name}` within a union")
    for root in site.sources.trees.values():
        for each in root.descendants() if "sizeof" in root.chunk.text else ():
            is_compared = each.kind == "binary_expression" and each["operator"].text in ("==", "!=")
            if is_compared and {"sizeof", struct.name.rpartition(":")[2]} <= words_in(each.text):
                raise Refuse(f"line {site.line(each.span)} checks the size of `{struct.name}`")


def _holds(of: Type, struct: Struct) -> bool:
    if isinstance(of, Array):
        return _holds(of.element, struct)
    return isinstance(of, Struct) and (
        of.span == struct.span or any(_holds(each.type, struct) for each in of.fields)
    )
