"""Use the current spelling.

A compiler that no longer knows a spelling ignores it, with a warning at most. All uses in the file change
together, since no release takes a mixture. An ignored `ivdep` comes into force, so that fix is not safe.

```diff compiler=19.1
-#pragma OPENCL EXTENSION cl_altera_channels : enable
+#pragma OPENCL EXTENSION cl_intel_channels : enable
 channel int words;
 __kernel void send(__global const int *restrict in, int n)
 {
     for (int i = 0; i < n; i++)
-        write_channel_altera(words, in[i]);
+        write_channel_intel(words, in[i]);
 }
 __kernel void receive(__global int *restrict out, int n)
 {
     for (int i = 0; i < n; i++)
-        out[i] = read_channel_altera(words);
+        out[i] = read_channel_intel(words);
 }
```

```diff compiler=2024.2
 void negate(sycl::queue &q, const int *in, int *out, int n) {
   q.single_task<class Negate>([=]() [[intel::kernel_args_restrict]] {
-    [[intelfpga::ii(1)]]
+    [[intel::initiation_interval(1)]]
     for (int i = 0; i < n; i++) out[i] = -in[i];
   });
 }
```
"""

import re
from collections.abc import Iterator

from loopsight.fixes.draft import Draft, Refuse
from loopsight.fixes.editing import directives
from loopsight.fixes.editing.patch import Patch
from loopsight.fixes.site import Site
from loopsight.ir.design import Spelling
from loopsight.lowering.vendor_directives import release
from loopsight.syntax.brackets import trimmed

CODES = ("outdated-spelling",)
_FIRST_RELEASE = {"_intel": "17.0", "initiation_interval": "2021.3"}


def propose(site: Site) -> Iterator[Draft]:
    spelling = site.subject
    if not isinstance(spelling, Spelling):
        return
    if spelling.written in ("numreadports", "numwriteports"):
        raise Refuse(f"`{spelling.current}` limits copies, not ports, so the number does not carry over")
    is_channel = spelling.written.endswith("_altera")
    alike = [
        each
        for each in site.analysis.design.spellings
        if each.written == spelling.written or (is_channel and each.written.endswith("_altera"))
    ]
    patch = Patch(site)
    for each in alike:
        _respell(patch, each)
    for path in site.sources.texts if is_channel else ():
        for extension in re.finditer(r"\bcl_(altera)_channels\b", site.layout(path).code):
            patch.splice(path, *extension.span(1), "intel")
    old, new = ("_altera", "_intel") if is_channel else (spelling.written, spelling.current)
    mends = "the compiler obeys it" if spelling.ignored else "newer compilers obey it"
    yield Draft(f"Change `{old}` to `{new}`", patch.edits(), _assumption(site, spelling), mends=mends)


def _respell(patch: Patch, spelling: Spelling) -> None:
    place = patch.site.place(spelling.span)
    layout = patch.site.layout(place.path)
    if layout.text[place.start : place.end] != spelling.written:
        raise Refuse(f"the spelling at line {place.line} comes from a macro")
    start, end = trimmed(layout.code, layout.line_start(place.start), layout.line_end(place.start))
    if not (layout.code[start] == "#" and "::" in spelling.current):
        patch.replace(spelling.span, spelling.current)
        return
    # SYCL takes as an attribute what OpenCL takes as a pragma.
    rest = layout.text[place.end : end].strip()
    clauses = dict(re.findall(r"\b(array|safelen)\s*\(([^()]*)\)", rest))
    if spelling.written == "ivdep":
        text = directives.spelt_ivdep(patch.site, clauses.get("array"), clauses.get("safelen"))
    else:
        text = f"[[{spelling.current}({rest})]]" if rest else f"[[{spelling.current}]]"
    following, _ = trimmed(layout.code, end, len(layout.code))
    if layout.code[following] == "#" or len(clauses) < rest.count("array"):
        raise Refuse(f"the pragma at line {place.line} cannot become an attribute where it stands")
    patch.splice(place.path, layout.line_start(start), end, layout.indent(following) + text)


def _assumption(site: Site, spelling: Spelling) -> str | None:
    since = next((first for word, first in _FIRST_RELEASE.items() if spelling.current.endswith(word)), None)
    if since and release(site.analysis.design.compiler) < release(since):
        raise Refuse(f"`{spelling.current}` needs release {since} or later")
    if spelling.ignored and "ivdep" in spelling.current:
        return "the `ivdep` is true"
    if spelling.dropped_in is None and spelling.written.rpartition("::")[2] not in spelling.current:
        return f"`{spelling.current}` is what was meant"
    return f"the compiler is {since} or later" if since and not site.analysis.settings.compiler else None
