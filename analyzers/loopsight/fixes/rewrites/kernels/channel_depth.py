"""Set a channel's depth.

It becomes the least depth at which neither end stalls or hangs, whether that is more or less than before.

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
from loopsight.timing.results import ChannelTiming

CODES = ("channel-depth", "channel-deadlock")


def propose(site: Site) -> Iterator[Draft]:
    timing = site.subject
    if not isinstance(timing, ChannelTiming) or timing.needed_depth is None:
        return
    channel, depth, patch = timing.channel, timing.needed_depth, Patch(site)
    declared = site.sources.locate(channel.span)
    alike = [
        each for each in site.analysis.timing.channels if site.sources.locate(each.channel.span) == declared
    ]
    depth = max(each.needed_depth or each.channel.depth for each in alike) if len(alike) > 1 else depth
    if channel.depth_span:
        directives.set_number(patch, channel.depth_span, depth)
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
    assumption = None if timing.sure or depth > channel.depth else "the traffic is as estimated"
    yield Draft(f"Set the depth of `{channel.name}` to {depth}", patch.edits(), assumption, mends=mends)
