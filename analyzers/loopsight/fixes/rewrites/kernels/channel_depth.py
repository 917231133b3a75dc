"""Set a channel's depth.

It becomes the least depth at which neither end stalls or hangs, whether that is more or less than before. A
shallower channel may hang with other sizes than those estimated, so that fix is not safe.

```diff
 #pragma OPENCL EXTENSION cl_intel_channels : enable
-channel int payload __attribute__((depth(4)));
+channel int payload __attribute__((depth(96)));
 __kernel void capture(__global const int *restrict raw)
 {
     for (int t = 0; t < 64 * 512; t++)
         if (t % 512 < 128)
             write_channel_intel(payload, raw[t]);
 }
 __kernel void unpack(__global int *restrict out)
 {
     int word = 0;
     for (int t = 0; t < 64 * 512; t++) {
         if (t % 4 == 0)
             word = read_channel_intel(payload);
         out[t] = word + t;
     }
 }
```

```diff
-using Words = sycl::ext::intel::pipe<class WordsId, int>;
+using Words = sycl::ext::intel::pipe<class WordsId, int, 96>;
 void relay(sycl::queue &q, const int *in, int *out) {
   q.single_task<class Send>([=]() {
     for (int t = 0; t < 64 * 512; t++)
       if (t % 512 < 128) Words::write(in[t]);
   });
   q.single_task<class Receive>([=]() {
     int word = 0;
     for (int t = 0; t < 64 * 512; t++) {
       if (t % 4 == 0) word = Words::read();
       out[t] = word + t;
     }
   });
 }
```
"""

from collections.abc import Iterator

from loopsight.fixes.draft import Draft, Refuse
from loopsight.fixes.editing import directives
from loopsight.fixes.editing.declarations import declarator_end
from loopsight.fixes.editing.patch import Patch
from loopsight.fixes.site import Site
from loopsight.ir.expressions import ChannelWrite
from loopsight.ir.walk import walk
from loopsight.source.positions import Span
from loopsight.timing.results import ChannelTiming

CODES = ("channel-depth", "channel-deadlock")


def propose(site: Site) -> Iterator[Draft]:
    timing = site.subject
    if not isinstance(timing, ChannelTiming) or timing.needed_depth is None:
        return
    channel, depth, patch = timing.channel, timing.needed_depth, Patch(site)
    declared = site.sources.locate(channel.span)
    # One declaration, or one depth in a template, may serve several channels.
    alike = [
        each
        for each in site.analysis.timing.channels
        if site.sources.locate(each.channel.span) == declared
        or (channel.depth_span and each.channel.depth_span == channel.depth_span)
    ]
    depth = max(each.needed_depth or each.channel.depth for each in alike) if len(alike) > 1 else depth
    relies_on: tuple[Span, ...] = ()
    if site.is_sycl:
        _require_spelt_once(site, channel.depth_span or channel.span)
    if channel.depth_span:
        directives.set_number(patch, channel.depth_span, depth)
        # A build that sets a macro may need the depth that it asks for, and a literal would deny it.
        relies_on = () if directives.sole_definition(site, [channel.depth_span]) else (channel.depth_span,)
    elif site.is_sycl:
        alias = site.syntax(channel.span)[:2][-1].part("type")
        named = next((each for each in alias.descendants() if each.kind == "template_type"), None)
        if named is None or not named["name"].text.endswith("pipe"):
            raise Refuse("the pipe's type is not spelt out in an alias")
        end = site.place(named["arguments"].children[-1].span).end
        patch.splice(declared.path, end, end, f", {depth}")
    else:
        at = declarator_end(site, channel.span)
        patch.splice(declared.path, at, at, f" {directives.spelt(site, 'depth', depth)}")
    mends = "the kernels no longer hang" if timing.verdict == "deadlock" else None
    # The traffic was estimated for one set of sizes, and a shallower channel may hang at another.
    assumption = None if depth > channel.depth else "the traffic is as estimated, in every run"
    if not assumption and _is_polled(site, {each.channel.name for each in alike}):
        assumption = "no result depends on when the channel is full"
    action = f"Set the depth of `{channel.name}` to {depth}"
    yield Draft(action, patch.edits(), assumption, mends=mends, basis="hardware", relies_on=relies_on)


def _is_polled(site: Site, names: set[str]) -> bool:
    nodes = (node for kernel in site.analysis.design.kernels for node in walk(kernel.body, into_calls=True))
    return any(
        isinstance(node, ChannelWrite) and not node.blocking and node.channel.name in names for node in nodes
    )


def _require_spelt_once(site: Site, within: Span) -> None:
    """The depth is part of a pipe's type, so changing one of two spellings would make two pipes."""
    pipes = [
        node
        for root in site.sources.trees.values()
        for node in (root.descendants() if "pipe" in root.chunk.text else ())
        if node.kind == "template_type" and node["name"].text.endswith("pipe") and node["arguments"].children
    ]
    line = site.line(within)
    names = [(node["arguments"].first.text.split()[-1], site.line(node.span)) for node in pipes]
    own = {name for name, at in names if at == line}
    if other := next((at for name, at in names if name in own and at != line), None):
        raise Refuse(f"line {other} spells out the same pipe")
