"""Analyses an open file within the design that it belongs to. Runs on the analysis thread alone."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Collection, Hashable, Mapping
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from pathlib import Path

from loopsight.analysis import Analysis, Cache, analyse
from loopsight.errors import Cancelled, RefusedInput
from loopsight.fixes.fix import Offers
from loopsight.preprocessor.cache import PreprocessorCache as PreprocessorCache
from loopsight.preprocessor.device_code import holds_device_code
from loopsight.settings.resolve import Resolved, settings_for
from loopsight.source.kinds import OPENCL_SUFFIXES
from loopsight_lsp.files import Files, Stamp, has_changed
from loopsight_lsp.includers import Includers, suffix_of
from loopsight_lsp.options import Options, WorkspaceOptions

_log = logging.getLogger(__name__)


@dataclass(eq=False, frozen=True)
class Outcome:
    """Of one source file with all that it includes. Host code has neither an analysis nor a refusal."""

    source: str
    options: Options
    resolved: Resolved
    stamps: Mapping[str, Stamp]
    cache: Cache
    analysis: Analysis | None = None
    refusal: str | None = None
    offers: dict[Hashable, Offers] = field(default_factory=dict)

    @cached_property
    def trial_cache(self) -> Cache:
        """For variants of the text. It starts as warm as `cache`, and evicts nothing from it."""
        return Cache(*(copy(getattr(self.cache, layer.name)) for layer in fields(Cache)))

    @property
    def profile_stamp(self) -> Stamp:
        return self.stamps.get(self.resolved.settings.profile or "")

    @property
    def texts(self) -> Mapping[str, str]:
        return self.analysis.design.sources.texts if self.analysis else {}


@dataclass(frozen=True)
class Snapshot:
    """The editor's state when an analysis began."""

    open_texts: Mapping[str, str]
    options: WorkspaceOptions
    includers: Includers


@dataclass
class Designs:
    _outcomes: dict[str, Outcome] = field(default_factory=dict)
    _caches: dict[str, Cache] = field(default_factory=dict)
    _host_cache: PreprocessorCache = field(default_factory=PreprocessorCache)

    def outcomes_for(self, path: str, snapshot: Snapshot, checkpoint: Callable[[], None]) -> list[Outcome]:
        """The designs that were tried. The last is the one that holds the file."""
        tried = []
        folder = snapshot.options.of(path).folder
        for source in snapshot.includers.candidates(path, snapshot.open_texts, folder):
            tried.append(self._outcome(source, snapshot, checkpoint))
            if path in tried[-1].texts:
                return tried
        return [*tried, self._outcome(path, snapshot, checkpoint)]

    def keep_only(self, sources: Collection[str]) -> None:
        self._outcomes = {path: each for path, each in self._outcomes.items() if path in sources}
        self._caches = {path: each for path, each in self._caches.items() if path in sources}

    def _outcome(self, source: str, snapshot: Snapshot, checkpoint: Callable[[], None]) -> Outcome:
        options, last = snapshot.options.of(source), self._outcomes.get(source)
        if last is None or last.options != options or has_changed(last.stamps, snapshot.open_texts):
            started = time.perf_counter()
            last = self._outcomes[source] = self._analyse(
                source, options, Files(snapshot.open_texts), snapshot.includers, checkpoint
            )
            _log.debug("%s took %.1f ms", source, (time.perf_counter() - started) * 1e3)
        return last

    def _analyse(
        self,
        source: str,
        options: Options,
        files: Files,
        includers: Includers,
        checkpoint: Callable[[], None],
    ) -> Outcome:
        resolved = settings_for(
            source,
            options.overrides,
            origin="the editor's settings",
            base=options.folder or Path(source).parent,
            configuration=options.configuration,
            read=files.read_settings,
        )
        settings, cache = resolved.settings, self._caches.setdefault(source, Cache())
        for path in filter(None, (settings.board, settings.report, settings.profile)):
            files.watch(path)
        analysis, refusal, is_device = None, None, suffix_of(source) in OPENCL_SUFFIXES
        run = partial(analyse, [source], read=files.read, cache=cache, checkpoint=checkpoint)
        try:
            looks = is_device and not resolved.origins("host-files")
            if looks and (host := includers.host_of(source, files.read(source), options.folder)):
                folders = *settings.include_dirs, *map(str, host.include_dirs)
                with suppress(
                    RefusedInput, OSError
                ):  # The user did not ask for it, so the kernel goes on without.
                    analysis = run(
                        replace(settings, host_files=tuple(map(str, host.files)), include_dirs=folders)
                    )
            if is_device := is_device or holds_device_code(source, settings, files.read, self._host_cache):
                analysis = analysis or run(settings)
        except Cancelled:
            raise
        except (RefusedInput, OSError) as error:
            refusal = str(error) if is_device else None
        except Exception:
            _log.exception("the analysis of %s failed", source)
            refusal = (
                "this file was not analysed, through a fault in loopsight; the server's log has the details"
            )
            del self._caches[source]
        return Outcome(source, options, resolved, files.stamps, cache, analysis, refusal)
