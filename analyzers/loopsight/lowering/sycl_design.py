"""Lowers a SYCL design, and keeps all that its last lowering can still give."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import cast

from loopsight.ir.design import HostCode
from loopsight.lowering.cache import LastSycl, LoweringCache, Parsed
from loopsight.lowering.core.entities import Lowered
from loopsight.lowering.core.instance_pool import InstancePool, Instances
from loopsight.lowering.core.scope import TranslationUnit
from loopsight.lowering.core.source_map import ChunkMap
from loopsight.lowering.cpp_design import lower_sycl
from loopsight.lowering.hosts.holders import Holders
from loopsight.lowering.libraries.ac_types.ac_library import AcTypes
from loopsight.lowering.libraries.opencl.opencl_library import OpenCL
from loopsight.lowering.libraries.std.std_library import Std
from loopsight.lowering.libraries.sycl.buffer_lists import BufferLists
from loopsight.lowering.libraries.sycl.sycl_host import SyclHost
from loopsight.lowering.libraries.sycl.sycl_library import Sycl
from loopsight.source.positions import SourceMap, Span


class CppLibraries(BufferLists, Holders, SyclHost, Sycl, AcTypes, Std, OpenCL): ...


def lower_sycl_design(
    chunks: list[Parsed],
    unit: TranslationUnit,
    sources: ChunkMap,
    paths: Sequence[str],
    stated: Mapping[str, int],
    cache: LoweringCache,
) -> tuple[list[Lowered], HostCode]:
    """After an edit of comments or blank lines alone, nothing is lowered."""
    key, last = (*chunks, unit.compiler, unit.literal_type, *paths, *stated.items()), cache.sycl
    if (
        last
        and last.key == key
        and all(getattr(sources.locate(at), part) == it for (at, part), it in last.places.items())
    ):
        unit.problems, unit.channels = list(last.problems), dict(last.channels)
        return last.kernels, replace(last.host, sources=sources)
    watched = _WatchedSources(sources)
    asked = cast(SourceMap, watched)

    def lowered(earlier: Instances) -> tuple[list[Lowered], HostCode, InstancePool]:
        own = TranslationUnit(
            unit.dialect, unit.compiler, unit.library, unit.checkpoint, unit.literal_type, unit.float_pragmas
        )
        own.pool = InstancePool(own, [each.root for each in chunks], earlier)
        kernels, host = lower_sycl(chunks, own, asked, lambda span: asked.locate(span).path in paths, stated)
        unit.problems, unit.channels = own.problems, own.channels
        return kernels, host, own.pool

    kernels, host, pool = lowered(last.instances if last else Instances())
    # A body that was kept has the pipes as they were, and another kernel may have become their other end.
    if last and pool.has_spared_kernels and pool.kept.host_pipes != last.instances.host_pipes:
        kernels, host, pool = lowered(last.instances._replace(kernels=None))
    kernels = cache.reuse(sorted(kernels, key=lambda each: sources.absolute(each.kernel.span)))
    host = replace(host, sources=sources)
    cache.sycl = LastSycl(
        key, watched.places, kernels, host, tuple(unit.problems), dict(unit.channels), pool.kept
    )
    return kernels, host


@dataclass(frozen=True)
class _WatchedSources:
    """Notes which parts of which locations lowering looks at. All else that it may ask is in the chunks."""

    sources: SourceMap
    places: dict[tuple[Span, str], object] = field(default_factory=dict)

    def locate(self, span: Span) -> "_WatchedLocation":
        return _WatchedLocation(self, span)

    def expanded(self, span: Span) -> str:
        return self.sources.expanded(span)


@dataclass(frozen=True)
class _WatchedLocation:
    _owner: _WatchedSources
    _span: Span

    def __getattr__(self, part: str) -> object:
        found = self._owner.places[self._span, part] = getattr(self._owner.sources.locate(self._span), part)
        return found
