"""Pass a pointer as an argument of its own, not inside a struct.

A pointer that is read from memory may point anywhere, so its accesses are arbitrated with all others and wait
for every store. In OpenCL it becomes a further `restrict` argument, after the present ones. In SYCL the host
reads it just before the launch, and the kernel captures it.

```diff
 typedef struct { int rows, columns; __global int *data; } grid_t;
-__kernel void raise(__global const grid_t *restrict from, __global const grid_t *restrict to, int n)
+__kernel void raise(__global const grid_t *restrict from, __global const grid_t *restrict to, int n,
+                    __global int *restrict from_data,
+                    __global int *restrict to_data)
 {
     const grid_t source = *from;
     for (int i = 0; i < n; i++)
-        to->data[i] = source.data[i] + 3;
+        to_data[i] = from_data[i] + 3;
 }
```

```diff
 struct Signal { int rate; float *samples; };
 void amplify(sycl::queue &q, const Signal *signal, float *out, int n) {
+  float *signal_samples = signal->samples;
   q.single_task<class Amplify>([=]() [[intel::kernel_args_restrict]] {
-    for (int i = 0; i < n; i++) out[i] = 2.0f * signal->samples[i];
+    for (int i = 0; i < n; i++) out[i] = 2.0f * signal_samples[i];
   });
 }
```
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from loopsight.fixes.builds.replay import in_every_kernel
from loopsight.fixes.draft import Draft, Refuse
from loopsight.fixes.editing.headers import add_parameters, before_launch
from loopsight.fixes.editing.patch import Patch
from loopsight.fixes.editing.type_names import declaration_like
from loopsight.fixes.site import Site
from loopsight.ir import expressions as ir
from loopsight.ir.design import Parameter
from loopsight.ir.expressions import Expression
from loopsight.ir.queries import assigned, bare, holder, origin, roots
from loopsight.ir.types import Pointer, Struct
from loopsight.ir.walk import walk
from loopsight.source.figures import listing, quoted

CODES = ("pointer-in-struct",)


class _Source(NamedTuple):
    """Where a pointer is kept: `parameter` and then `access`, such as `->shape.data`."""

    parameter: Parameter
    access: str

    def __str__(self) -> str:
        return self.parameter.variable.name + self.access.replace("[0].", "->")


def propose(site: Site) -> Iterator[Draft]:
    return in_every_kernel(site, _drafts)


def _drafts(site: Site) -> Iterator[Draft]:
    reads: dict[_Source, list[ir.Member]] = {}
    for node in site.code.nodes:
        if isinstance(node, ir.Member) and isinstance(node.type, Pointer) and (source := _source(site, node)):
            reads.setdefault(source, []).append(node)
    if not reads:
        raise Refuse("the struct is not a fixed element of one of the kernel's arguments")
    _require_unchanged(site, reads)
    patch, declarations = Patch(site), {}
    for source, members in sorted(reads.items(), key=lambda read: read[0].parameter.span):
        name = patch.names.derived(
            source.parameter.variable.name, "_".join(re.findall(r"[A-Za-z_]\w*", source.access))
        )
        typed = declaration_like(site, members[0].field.type, members[0].field.span)
        declarations[source] = f"{typed}{'' if site.is_sycl else 'restrict '}{name}"
        for member in members:
            patch.replace(member.span, name)
    yield (_captured if site.is_sycl else _passed)(patch, declarations)


def _passed(patch: Patch, declarations: dict[_Source, str]) -> Draft:
    add_parameters(patch, list(declarations.values()))
    numbered = enumerate(declarations, len(patch.site.kernel.parameters))
    steps = listing(
        [f"argument {number} to the buffer that `{source}` points to" for number, source in numbered]
    )
    host = f"with `clSetKernelArg`, set {steps}"
    return Draft(_action(declarations), patch.edits(), "the buffers do not overlap", host)


def _captured(patch: Patch, declarations: dict[_Source, str]) -> Draft:
    if accessor := next((source for source in declarations if source.parameter.is_accessor), None):
        raise Refuse(f"the host cannot read `{accessor}` through an accessor at the launch")
    before_launch(patch, [f"{declaration} = {source};" for source, declaration in declarations.items()])
    structs = listing(list(dict.fromkeys(f"`{source.parameter.variable.name}`" for source in declarations)))
    host = f"allocate {structs} with `malloc_shared` or `malloc_host`, and fill it in before the launch"
    return Draft(_action(declarations), patch.edits(), "the buffers do not overlap", host)


def _action(declarations: dict[_Source, str]) -> str:
    names = quoted(declarations)
    return f"Pass {names} as {'arguments' if len(declarations) > 1 else 'an argument'}"


def _source(site: Site, place: Expression) -> _Source | None:
    match place:
        case ir.Member(base=base, field=field) if outer := _source(site, base):
            return outer._replace(access=f"{outer.access}.{field.name}")
        case ir.Dereference(pointer=pointer):
            index = (
                bare(pointer.count)
                if isinstance(pointer, ir.Offset)
                else ir.Constant(place.type, place.span, 0)
            )
            name = bare(pointer.pointer if isinstance(pointer, ir.Offset) else pointer)
            parameters = {each.variable: each for each in site.kernel.parameters}
            if isinstance(index, ir.Constant) and isinstance(name, ir.Name) and name.variable in parameters:
                return _Source(parameters[name.variable], f"[{index.value}]")
        case ir.Name(variable=variable) if isinstance(variable.type, Struct):
            declaration = site.code.declarations.get(variable)
            return _source(site, declaration.initial) if declaration and declaration.initial else None
    return None


def _require_unchanged(site: Site, reads: dict[_Source, list[ir.Member]]) -> None:
    moved = assigned(site.kernel.body)
    changed = [node.target for node in site.code.nodes if isinstance(node, ir.Assign)]
    changed += [node.place for node in site.code.nodes if isinstance(node, ir.AddressOf)]
    for source, members in reads.items():
        copies = {holder(member) for member in members}
        structs = (source.parameter.variable, *filter(None, copies))
        if source.parameter.variable in moved or any(
            not roots(site.code.nodes, origin(place)).isdisjoint({None, *structs})
            for place in changed
            if isinstance(place.type, Struct) or getattr(place, "field", None) == members[0].field
            if not _is_pointee(place, members)
        ):
            raise Refuse(f"the kernel may change `{source}`")
        if helper := next(filter(None, map(site.in_helper, members)), None):
            raise Refuse(f"`{source}` is used in `{helper}`")


def _is_pointee(place: Expression, members: list[ir.Member]) -> bool:
    """Whether it lies in what the pointer leads to, and so not in the struct that holds the pointer."""
    return any(node in members for node in walk(place) if node is not place)
