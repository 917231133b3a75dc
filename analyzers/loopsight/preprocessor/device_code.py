"""Tells whether a file is worth analysing, at a fraction of the cost of doing so."""

from loopsight.preprocessor.cache import Cache
from loopsight.preprocessor.preprocess import preprocess
from loopsight.settings.schema import Settings
from loopsight.source.files import FileReader
from loopsight.source.kinds import is_device_code


def holds_device_code(path: str, settings: Settings, read: FileReader, cache: Cache | None = None) -> bool:
    """Headers count, as a SYCL program often has all its kernels there. Raises as `preprocess` does."""
    if is_device_code(path, read(path)):
        return True
    texts = preprocess([path], read, settings.defines, settings.include_dirs, cache, templates=True).texts
    return any(is_device_code(path, text) for text in texts.values())
