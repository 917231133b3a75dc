"""Follows a design's host program, and gives each kernel the values that it is launched with."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace

from loopsight.errors import RefusedInput
from loopsight.host.run.arguments import all_launches, with_facts
from loopsight.host.run.commands import HostRun
from loopsight.host.run.runner import run_host
from loopsight.ir.design import Design, HostCode, Kernel
from loopsight.lowering.cache import HostCache, LoweringCache
from loopsight.lowering.opencl_host import lower_host
from loopsight.settings.comments import stated_numbers
from loopsight.settings.schema import Settings
from loopsight.source.files import FileReader


def with_host(
    design: Design,
    own: HostCode | None,
    settings: Settings,
    read: FileReader,
    cache: LoweringCache,
    checkpoint: Callable[[], None],
) -> Design:
    """`own` is a SYCL design's host code. The texts of an OpenCL design's are added to the design's."""
    params = stated_values(design.sources.texts, settings)
    if own:
        run = run_host(own, params, checkpoint)
    elif design.dialect == "opencl" and settings.host_files:
        run = _opencl_run(settings, params, read, cache, checkpoint)
        for path, text in cache.host.files.items() if cache.host else ():
            if text is not None:
                design.sources.texts.setdefault(path, text)
    else:
        return design
    launches = all_launches(run, design.kernels)
    kept: dict[Hashable, Kernel] = {}
    for kernel in design.kernels:
        mine = [each for each in launches if each.kernel == (kernel.started_by or kernel.name)]
        launched = with_facts(kernel, mine, run) if mine else kernel
        key = kernel, _facts(launched)
        kept[key] = cache.launched.get(key, launched)
    cache.launched = kept
    return replace(design, kernels=tuple(kept.values()), run=run)


def stated_values(texts: Mapping[str, str], settings: Settings) -> dict[str, int]:
    """For the host's variables of these names, where it leaves them open."""
    return stated_numbers(texts.values()) | dict(settings.params)


def _facts(kernel: Kernel) -> Hashable:
    facts = (*kernel.global_range, *kernel.local_range, *(each.given for each in kernel.parameters))
    return *((each.number, each.assumptions) for each in facts), *(each.bank for each in kernel.parameters)


def _opencl_run(
    settings: Settings,
    params: dict[str, int],
    read: FileReader,
    cache: LoweringCache,
    checkpoint: Callable[[], None],
) -> HostRun:
    """It is followed again only if a file that it read, or looked for, has changed."""

    def text_of(path: str) -> str | None:
        try:
            return read(path)
        except OSError:
            return None

    key = (
        settings.host_files,
        settings.defines,
        settings.include_dirs,
        settings.skip_headers,
        tuple(params.items()),
    )
    last = cache.host
    if last and last.key == key and all(text_of(path) == text for path, text in last.files.items()):
        return last.run
    files: dict[str, str | None] = {}

    def noting(path: str) -> str:
        files[path] = None
        files[path] = text = read(path)
        return text

    own = last.lowering if last else LoweringCache()
    try:
        code = lower_host(settings.host_files, settings, noting, own, checkpoint)
    except RecursionError:
        raise RefusedInput("the host's declarations depend on one another too deeply to be read") from None
    cache.host = HostCache(key, files, own, run_host(code, params, checkpoint))
    return cache.host.run
