"""Turn an NDRange kernel into a single task.

The work-items become iterations of a loop, or of a nest over groups and their members, and the id queries
become its counters. Loops of a single task are pipelined by iteration, which gains most when there are few
work-items. A kernel with barriers or local memory is refused: its work-items cannot run one after another.

```diff
-__kernel void decode(__global const int *restrict steps, __global int *restrict levels, int length)
+__kernel void decode(__global const int *restrict steps, __global int *restrict levels, int length,
+                     const ulong global_size)
 {
-    const int track = get_global_id(0);
-    if (track > 1)
-        return;
-    int level = 0;
-    for (int i = 0; i < length; i++) {
-        level += steps[track * length + i];
-        levels[track * length + i] = level;
+    for (size_t global_id = 0; global_id < global_size; global_id++) {
+        const int track = global_id;
+        if (track > 1)
+            continue;
+        int level = 0;
+        for (int i = 0; i < length; i++) {
+            level += steps[track * length + i];
+            levels[track * length + i] = level;
+        }
     }
 }
```

```diff
 void smooth(sycl::queue &q, const int *in, int *out, int length) {
-  q.parallel_for<class Smooth>(sycl::nd_range<1>(4, 2),
-                               [=](sycl::nd_item<1> item) [[intel::kernel_args_restrict]] {
-    const size_t lane = item.get_group(0) * item.get_local_range(0) + item.get_local_id(0);
-    int level = 0;
-    for (int i = 0; i < length; i++) {
-      level += in[lane * length + i];
-      out[lane * length + i] = level;
+  q.single_task<class Smooth>([=]() [[intel::kernel_args_restrict]] {
+    for (size_t group_id = 0; group_id < 4 / 2; group_id++) {
+      for (size_t local_id = 0; local_id < 2; local_id++) {
+        const size_t lane = group_id * (size_t)2 + local_id;
+        int level = 0;
+        for (int i = 0; i < length; i++) {
+          level += in[lane * length + i];
+          out[lane * length + i] = level;
+        }
+      }
     }
   });
 }
```
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from loopsight.fixes.builds.replay import in_every_kernel, reach_of
from loopsight.fixes.builds.symbols import functions_of
from loopsight.fixes.draft import Draft, Refuse
from loopsight.fixes.editing import directives
from loopsight.fixes.editing.headers import add_parameters
from loopsight.fixes.editing.launches import Launch, make_single_task, parallel_for
from loopsight.fixes.editing.patch import Patch
from loopsight.fixes.editing.type_names import declaration_like, sycl_namespace
from loopsight.fixes.site import Site
from loopsight.fixes.sizes import pinned
from loopsight.ir import expressions as ir
from loopsight.ir.declarations import find_directive
from loopsight.ir.queries import assigned
from loopsight.ir.statements import Return
from loopsight.ir.types import Pointer
from loopsight.ir.walk import walk
from loopsight.lowering.cxx.declarators import words_of
from loopsight.settings.schema import Settings
from loopsight.source.figures import count, listing
from loopsight.source.positions import Span

CODES = ("single-task-candidate", "work-item-dependent-loop", "channel-order", "limited-concurrency")
ON = "kernel"
FOR_WORK_ITEMS = (
    *("reqd_work_group_size", "max_work_group_size", "num_simd_work_items"),
    *("num_compute_units", "max_global_work_dim"),
)
_EXTENTS = {"global_id": "global_size", "local_id": "local_size", "group_id": "num_groups"}
_QUERIES = tuple(f"get_{word}_" for word in ("global", "local", "group", "num", "work", "enqueued", "sub"))
_OF_GROUPS = ("local_id", "group_id", "local_size", "num_groups")


@dataclass
class _Space:
    """The index space. `known` holds the text for each query and dimension that has been given one."""

    patch: Patch
    dimensions: int
    has_groups: bool
    known: dict[tuple[str, int], str] = field(default_factory=dict)

    def name(self, query: str, dimension: int) -> str:
        if (query, dimension) not in self.known:
            suffix = "" if self.dimensions == 1 else "_" + "xyz"[dimension]
            self.known[query, dimension] = self.patch.names.fresh(query + suffix)
        return self.known[query, dimension]

    def text(self, query: str, dimension: int) -> str:
        if query == "num_groups":
            return f"({self.name('global_size', dimension)} / {self.name('local_size', dimension)})"
        return self.name(query, dimension)

    def headers(self) -> Iterator[str]:
        levels = (
            [("group_id", "num_groups"), ("local_id", "local_size")]
            if self.has_groups
            else [("global_id", "global_size")]
        )
        for counter, bound in levels:
            for dimension in reversed(range(self.dimensions)):
                name, end = self.name(counter, dimension), self.text(bound, dimension)
                end = end[1:-1] if bound == "num_groups" else end
                yield f"for (size_t {name} = 0; {name} < {end}; {name}++)"

    def global_ids(self) -> Iterator[str]:
        for (query, dimension), name in list(self.known.items()):
            if query == "global_id" and self.has_groups:
                group, size, local = (
                    self.name(each, dimension) for each in ("group_id", "local_size", "local_id")
                )
                yield f"const size_t {name} = {group} * {size} + {local};"


def propose(site: Site) -> Iterator[Draft]:
    return in_every_kernel(site, _drafts)


def _drafts(site: Site) -> Iterator[Draft]:
    if site.kernel.kind != "ndrange":
        return
    queries = [node for node in site.code.nodes if isinstance(node, ir.WorkItem)]
    _require_independent(site, queries)
    patch = Patch(site)
    directives.remove(patch, *(each for each in site.kernel.directives if each.name in FOR_WORK_ITEMS))
    _end_work_items(patch)
    has_groups = any(each.query in _OF_GROUPS for each in queries)
    yield (_in_sycl if site.is_sycl else _in_opencl)(patch, queries, has_groups)


def _require_independent(site: Site, queries: list[ir.WorkItem]) -> None:
    for node in site.code.nodes:
        if isinstance(node, ir.GroupCopy) or (isinstance(node, ir.Synchronise) and node.kind == "barrier"):
            raise Refuse(
                f"work-items wait for each other at line {site.line(node.span)}, so they cannot take turns"
            )
    variables = [*site.code.declarations, *(each.variable for each in site.kernel.parameters)]
    for variable in variables:
        is_argument = variable not in site.code.declarations and isinstance(variable.type, Pointer)
        if variable.space == "constant":
            raise Refuse(f"`{variable.name}` must be declared outside any loop")
        if variable.space == "local" or (is_argument and getattr(variable.type, "space", None) == "local"):
            raise Refuse(f"`{variable.name}` belongs to a whole work-group")
    for query in queries:
        if query.query == "compute_id" or (not site.is_sycl and site.in_helper(query)):
            raise Refuse(f"line {site.line(query.span)} asks for an id outside the kernel's own body")
    uses_channels = any(isinstance(node, ir.ChannelRead | ir.ChannelWrite) for node in site.code.nodes)
    if uses_channels and any(each.dimension for each in queries):
        raise Refuse("the order of its channel calls depends on the shape of the work-groups")


def _end_work_items(patch: Patch) -> None:
    for node in walk(patch.site.kernel.body):
        if isinstance(node, Return):
            if patch.site.code.loops_around(node):
                raise Refuse(f"line {patch.site.line(node.span)} returns from within a loop")
            if patch.site.syntax(node.span)[0].children:
                raise Refuse(f"line {patch.site.line(node.span)} returns the result of a call")
            patch.replace(node.span, "continue;")


def _in_opencl(patch: Patch, queries: list[ir.WorkItem], has_groups: bool) -> Draft:
    site = patch.site
    space = _Space(patch, 1 + max((each.dimension for each in queries), default=0), has_groups)
    required = find_directive(site.kernel.directives, "reqd_work_group_size")
    sizes = [("global_size", dimension) for dimension in range(space.dimensions)]
    for dimension in range(space.dimensions * has_groups):
        if required:
            span = required.argument_spans[dimension]
            is_option = reach_of(site).macros_in(span)
            space.known["local_size", dimension] = f"({site.text(span)})" if is_option else site.operand(span)
        else:
            sizes.append(("local_size", dimension))
    _loop_over(space, queries, list(_own_copies(patch)))
    _require_answered(site, queries)
    add_parameters(patch, [f"const ulong {space.name(*size)}" for size in sizes])
    numbered = enumerate(sizes, len(site.kernel.parameters))
    steps = [
        f"argument {n} (`cl_ulong`) to the {query.replace('_', ' ')} of dimension {d}"
        for n, (query, d) in numbered
    ]
    host = f"set {listing(steps)}, and launch one work-item with `clEnqueueTask`"
    return Draft(
        "Make it a single task",
        patch.edits(),
        f"the launch has {count(space.dimensions, 'dimension')} and no global offset",
        host,
        basis="structure",
        settings=_same_problem(space, sizes),
    )


def _in_sycl(patch: Patch, queries: list[ir.WorkItem], has_groups: bool) -> Draft:
    launch = parallel_for(patch.site)
    space = _Space(patch, len(launch.global_size), has_groups)
    if has_groups and not launch.local_size:
        raise Refuse("the launch does not give the size of a work-group")
    given = {"global_size": launch.global_size, "local_size": launch.local_size if has_groups else ()}
    captured = {}
    for query, texts in given.items():
        for dimension, extent in enumerate(texts):
            text, span, is_constant = extent.text, extent.span, extent.is_constant
            # `-DN=4+2` is no single term, so a size that an option can change gets a name of its own.
            is_term = is_constant and not reach_of(patch.site).macros_in(span)
            is_captured = any(each.variable.name == text for each in patch.site.kernel.parameters)
            if (is_captured or is_term) and all(each.name != text for each in patch.site.code.declarations):
                space.known[query, dimension] = text
            else:
                captured[query, dimension] = f"const size_t {space.name(query, dimension)} = {text};"
    _loop_over_items(space, queries, launch)
    make_single_task(patch, launch, list(captured.values()))
    settings = _same_problem(space, list(captured))
    return Draft("Make it a `single_task`", patch.edits(), settings=settings, basis="structure")


def _loop_over_items(space: _Space, queries: list[ir.WorkItem], launch: Launch) -> None:
    """An `id` or a number stays a variable, declared in the loop. An `item` exists only in its queries."""
    site, item = space.patch.site, launch.item_name
    if all(each.span != launch.item.span for each in queries):
        _loop_over(space, queries, [])
        if item:
            space.patch.require_replaced(item, site.kernel.body.span)
        return
    ids = ", ".join(space.name("global_id", each) for each in reversed(range(space.dimensions)))
    kind = launch.item["type"]
    declaration = f"{'const ' * ('const' in words_of(launch.item))}{site.text(kind.span)} {item}"
    is_id = any(each.text == "id" for each in kind.descendants())
    _loop_over(space, [], [f"{declaration}({ids});" if is_id else f"{declaration} = {ids};"] if item else [])


def _loop_over(space: _Space, queries: list[ir.WorkItem], copies: list[str]) -> None:
    site = space.patch.site
    by_span: dict[Span, dict[tuple[str, int], None]] = {}
    for each in queries:
        by_span.setdefault(each.span, {})[each.query, each.dimension] = None
    for span, asked in by_span.items():
        space.patch.replace(span, _answer(space, span, sorted(asked, reverse=True)))
    headers = list(space.headers())
    space.patch.enclose(site.kernel.body, headers, [*space.global_ids(), *copies])


def _answer(space: _Space, span: Span, asked: list[tuple[str, int]]) -> str:
    """One piece of text may stand for several queries: a whole `id`, or a linear id."""
    site, texts = space.patch.site, [space.text(*each) for each in asked]
    written, place = site.text(span), site.place(span)
    code = site.layout(place.path).code
    is_subscript = code[place.start - 1] + code[place.end] == "[]"
    is_whole = site.is_sycl and written.endswith("()") and "linear" not in written and not is_subscript
    if len(texts) == 1 and not is_whole:
        # A size may be spelt as an `int`, where the query gave a `size_t`.
        is_size = asked[0][0].endswith("size") and texts[0] not in space.patch.names.made
        is_count = asked[0][0] == "num_groups" and site.is_sycl
        return f"(size_t){texts[0]}" if is_size or is_count else texts[0]
    if len({query for query, _ in asked}) == 1 and "linear" not in written and "size()" not in written:
        kind = "id" if asked[0][0].endswith("id") else "range"
        return f"{sycl_namespace(site)}::{kind}<{len(texts)}>({', '.join(texts)})"
    if query := next((query for query, _ in asked if query.endswith("_id")), None):
        linear = space.text(query, space.dimensions - 1)
        for dimension in reversed(range(space.dimensions - 1)):
            linear = f"({linear} * {space.text(_EXTENTS[query], dimension)} + {space.text(query, dimension)})"
        return linear
    return f"((size_t){' * '.join(texts)})"


def _own_copies(patch: Patch) -> Iterator[str]:
    """Each work-item starts from the arguments as they were passed."""
    site, changed = patch.site, assigned(patch.site.kernel.body)
    for parameter in site.kernel.parameters:
        if parameter.variable in changed:
            passed = patch.names.derived(parameter.variable.name, "start")
            patch.replace(parameter.variable.span, passed)
            typed = declaration_like(site, parameter.variable.type, parameter.variable.span)
            yield f"{typed}{parameter.variable.name} = {passed};"


def _require_answered(site: Site, queries: list[ir.WorkItem]) -> None:
    """Some questions about the launch, such as `get_work_dim`, leave no query in the IR."""
    answered = {each.span for each in queries}
    for function in functions_of(site.kernel):
        for call in site.syntax(function.span)[0].descendants():
            is_query = call.kind == "call_expression" and call["function"].text.startswith(_QUERIES)
            if is_query and call.span not in answered:
                raise Refuse(
                    f"line {site.line(call.span)} asks about the launch in a way that is not followed"
                )


def _same_problem(space: _Space, sizes: list[tuple[str, int]]) -> Settings:
    """With the new arguments set as the launch was."""
    settings, group = pinned(space.patch.site.analysis, space.patch.site.estimate)
    launched = {"global_size": settings.global_size, "local_size": group}
    values = tuple((space.name(query, at), launched[query][at]) for query, at in sizes)
    return replace(settings, params=settings.params + values)
