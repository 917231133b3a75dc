"""Build a kernel for the work-group size that it is launched with.

Where the size comes from a comment, a setting or a variable, the fix assumes that every launch uses it.

```diff
 // loopsight: global_size=1024 local_size=512
+__attribute__((reqd_work_group_size(512, 1, 1)))
 __kernel void mirror(__global const int *restrict in, __global int *restrict out)
 {
     __local int line[512];
     line[get_local_id(0)] = in[get_global_id(0)];
     barrier(CLK_LOCAL_MEM_FENCE);
     out[get_global_id(0)] = line[get_local_size(0) - 1 - get_local_id(0)];
 }
```

```diff
 void rotate(sycl::queue &q, const int *in, int *out) {
   q.submit([&](sycl::handler &h) {
     sycl::local_accessor<int> line(256, h);
-    h.parallel_for<class Rotate>(sycl::nd_range<1>(1024, 256), [=](sycl::nd_item<1> item) {
+    h.parallel_for<class Rotate>(sycl::nd_range<1>(1024, 256), [=](sycl::nd_item<1> item)
+        [[sycl::reqd_work_group_size(256)]] {
       line[item.get_local_id(0)] = in[item.get_global_id(0)];
       sycl::group_barrier(item.get_group());
       out[item.get_global_id(0)] = line[(item.get_local_id(0) + 1) % 256];
     });
   });
 }
```
"""

from collections.abc import Iterator

from loopsight.fixes.draft import Draft, Refuse
from loopsight.fixes.editing import directives
from loopsight.fixes.editing.launches import constant_group
from loopsight.fixes.editing.patch import Patch
from loopsight.fixes.site import Site
from loopsight.timing.bindings import bind

CODES = ("work-group-too-large",)


def propose(site: Site) -> Iterator[Draft]:
    if any(each.name in ("reqd_work_group_size", "max_work_group_size") for each in site.kernel.directives):
        raise Refuse("either the attribute or the launch may be the one that is wrong")
    stated = site.choice or bind(site.estimate.graph, site.analysis.settings, site.sources).local_size
    assert isinstance(stated, tuple)
    patch, shape = Patch(site), " x ".join(map(str, stated))
    directives.add_to_kernel(patch, [directives.spelt_group_size(site, (*stated, 1, 1)[:3])])
    yield Draft(
        "Require the launch's work-group size",
        patch.edits(),
        None if constant_group(site) else f"every launch has groups of {shape}",
        mends="the launch succeeds",
        basis="structure",
        choice=stated,
    )
