"""Use the current spelling.

A compiler that no longer knows a spelling ignores it, with a warning at most. All uses change together,
those under an `#if` too, since no release takes a mixture. An ignored directive that makes a promise, such as
`ivdep` or a work-group size, comes into force, so that fix is not safe.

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
from loopsight.source.positions import Span
from loopsight.syntax.brackets import trimmed

CODES = ("outdated-spelling",)
_FIRST_RELEASE = {"_intel": "17.0", "initiation_interval": "2021.3"}
_CHANNEL_WORDS = r"\b(?:(?:read|write)_channel(?:_nb)?_{0}|cl_{0}_channels)\b"
_PROMISES = (
    *("kernel_args_restrict", "loop_fuse_independent", "work_group_size", "max_global_work_dim"),
    *("global_work_offset", "loop_count", "loop_count_min", "loop_count_max", "autorun", "task"),
    *("aligned", "packed", "local_mem_size", "buffer_location", "num_compute_units"),
)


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
    for root in site.sources.trees.values() if is_channel else ():
        for extension in re.finditer(r"\bcl_altera_channels\b", root.chunk.text):
            _rename(patch, Span(root.chunk.id, *extension.span()), "cl_intel_channels")
    # Also in unused macros and dead code, unless the design itself chooses between the two spellings.
    codes = {path: site.layout(path).code for path in site.sources.texts if is_channel}
    if not any(re.search(_CHANNEL_WORDS.format("intel"), code) for code in codes.values()):
        for path, code in codes.items():
            for word in re.finditer(_CHANNEL_WORDS.format("altera"), code):
                patch.splice(path, *word.span(), word[0].replace("altera", "intel"))
    old, new = ("_altera", "_intel") if is_channel else (spelling.written, spelling.current)
    mends = "the compiler obeys it" if spelling.ignored else "newer compilers obey it"
    assumption = _assumption(site, spelling)
    yield Draft(f"Change `{old}` to `{new}`", patch.edits(), assumption, mends=mends, basis="text")


def _rename(patch: Patch, span: Span, name: str) -> None:
    """Where it is typed, which may be in a `#define`."""
    sources = patch.site.sources
    place, written = sources.spelling(span), sources.expanded(span)
    if not sources.texts[place.path].startswith(written, place.start):
        raise Refuse(f"the spelling at line {place.line} is put together by a macro")
    patch.splice(place.path, place.start, place.start + len(written), name)


def _respell(patch: Patch, spelling: Spelling) -> None:
    place = patch.site.sources.locate(spelling.span)
    layout = patch.site.layout(place.path)
    start, end = trimmed(layout.code, layout.line_start(place.start), layout.line_end(place.start))
    annotations = patch.site.syntax(spelling.span)[0].chunk.annotations
    is_pragma = any(
        each.form == "pragma" and each.start <= spelling.span.start < each.end for each in annotations
    )
    if not (is_pragma and "::" in spelling.current):
        _rename(patch, spelling.span, spelling.current)
        return
    if layout.text[place.start : place.end] != spelling.written:
        raise Refuse(f"the pragma at line {place.line} comes from a macro")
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
    if spelling.ignored and spelling.current.endswith(_PROMISES):
        return f"what `{spelling.current}` promises is true"
    if spelling.dropped_in is None and spelling.written.rpartition("::")[2] not in spelling.current:
        return f"`{spelling.current}` is what was meant"
    return f"the compiler is {since} or later" if since and not site.analysis.settings.compiler else None
