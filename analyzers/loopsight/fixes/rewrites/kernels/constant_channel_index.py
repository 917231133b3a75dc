"""Give a call on an array of channels a constant index.

A loop that runs over the channels is unrolled. Otherwise the call is made in an unrolled loop over all
channels, under a test of the index. SYCL has no such arrays.

```diff
 #pragma OPENCL EXTENSION cl_intel_channels : enable
 #define LANES 2
 channel int lane[LANES] __attribute__((depth(8)));
 __kernel void deal(__global const int *restrict in)
 {
     for (int i = 0; i < 64; i++) {
-        write_channel_intel(lane[i % LANES], in[i]);
+        const int lane_index = i % LANES;
+        const int lane_token = in[i];
+        #pragma unroll
+        for (int k = 0; k < LANES; k++)
+            if (k == lane_index) write_channel_intel(lane[k], lane_token);
     }
 }
 __kernel void gather(__global int *restrict out)
 {
     for (int i = 0; i < 32; i++)
         out[i] = read_channel_intel(lane[0]) - read_channel_intel(lane[1]);
 }
```
"""

from collections.abc import Iterator

from loopsight.fixes.draft import Draft, Refuse
from loopsight.fixes.editing import directives
from loopsight.fixes.editing.declarations import declaration_at
from loopsight.fixes.editing.patch import Patch
from loopsight.fixes.editing.type_names import declaration_like, operand
from loopsight.fixes.site import Site
from loopsight.ir import expressions as ir
from loopsight.ir.queries import bare, is_pure
from loopsight.ir.statements import Block, Declare, Evaluate, If, Loop, Statement
from loopsight.model.estimates import LoopEstimate

CODES = ("channel-dynamic-index",)
_MENDS = "every index is a constant"
Call = ir.ChannelRead | ir.ChannelWrite


def propose(site: Site) -> Iterator[Draft]:
    patch = Patch(site)
    if isinstance(site.subject, LoopEstimate):
        directives.set_unroll(patch, site.subject.source, 1, full=True)
        assumption = "the other ends take the tokens of different channels in any order"
        yield Draft(
            "Unroll the loop over the channels", patch.edits(), assumption, mends=_MENDS, basis="hardware"
        )
    elif isinstance(call := site.subject, Call):
        _spell_out(patch, call, _statement_of(site, call))
        yield Draft("Test the index for each channel", patch.edits(), mends=_MENDS, basis="structure")


def _statement_of(site: Site, call: Call) -> Statement:
    """The statement that does nothing but the call, and store what it reads."""
    statement = next(node for node in site.code.around(call) if isinstance(node, Statement))
    match statement:
        case Evaluate(expression=ir.Assign(target=target, value=value)) if is_pure(target):
            is_alone = bare(value) is call and isinstance(call, ir.ChannelRead)
        case Declare(initial=ir.Expression() as value):
            is_alone = bare(value) is call and isinstance(call, ir.ChannelRead)
        case Evaluate(expression=value):
            is_alone = bare(value) is call and isinstance(call, ir.ChannelWrite)
        case _:
            is_alone = False
    parent = site.code.parents[statement]
    is_placed = isinstance(parent, Block | If) or (isinstance(parent, Loop) and parent.body is statement)
    shares_text = sum(each.span == statement.span for each in site.code.declarations.values()) > 1
    if not (is_alone and is_placed) or shares_text:
        raise Refuse("the call is part of a larger statement")
    if isinstance(call, ir.ChannelRead) and call.success:
        raise Refuse("the read does not block")
    return statement


def _spell_out(patch: Patch, call: Call, statement: Statement) -> None:
    site, channel = patch.site, call.channel
    sizes = [each.get("size") for each in declaration_at(site, channel.span).arrays]
    varying = [at for at, index in enumerate(call.indices) if not isinstance(bare(index), ir.Constant)]
    if len(varying) != 1 or len(sizes) != len(call.indices) or not (size := sizes[varying[0]]):
        raise Refuse("more than one index varies")
    index, k = call.indices[varying[0]], patch.counter
    picked, token = (patch.names.derived(channel.name, suffix) for suffix in ("index", "token"))
    typed = declaration_like(site, channel.element, channel.span)
    lines = [f"const int {picked} = {site.text(index.span)};"]
    changes = [(index, k)]
    if isinstance(call, ir.ChannelWrite):
        lines.append(f"const {typed}{token} = {site.text(call.value.span)};")
        changes.append((call.value, token))
    else:
        lines.append(f"{typed}{token};")
    whole = site.place(call.span)
    text = site.text(call.span)
    for part, name in reversed(changes):
        place = site.place(part.span)
        text = text[: place.start - whole.start] + name + text[place.end - whole.start :]
    lines += ["#pragma unroll", f"for (int {k} = 0; {k} < {operand(site.text(size.span))}; {k}++)"]
    if isinstance(call, ir.ChannelWrite):
        patch.before(statement, lines)
        indent = site.layout(whole.path).step
        patch.replace(call.span, f"{indent}if ({k} == {picked}) {text}")
    else:
        patch.before(statement, [*lines, f"\tif ({k} == {picked}) {token} = {text};"])
        patch.replace(call.span, token)
