"""Seeded random arguments. They follow from names alone, so a rewritten kernel gets those of its original."""

import zlib
from dataclasses import dataclass, field

import numpy as np

from loopsight.ir.types import Array, Pointer, Struct, Vector

SIZES = (0, 1, 2, 7, 13, 16, 37, 100)
ELEMENTS = 1 << 16


@dataclass
class Buffer:
    name: str
    data: np.ndarray
    pointers: dict = field(default_factory=dict)
    """The offsets of the pointers in its first element, with the buffers that they lead to."""


def dtype_of(kind):
    match kind:
        case Pointer():
            return np.dtype("u8")
        case Vector():
            return np.dtype((dtype_of(kind.element), kind.size // kind.element.size))
        case Array():
            return np.dtype((dtype_of(kind.element), kind.length))
        case Struct(fields=fields):
            layout = {each.name: (dtype_of(each.type), each.offset) for each in fields}
            formats, offsets = zip(*layout.values(), strict=True)
            return np.dtype(
                {"names": list(layout), "formats": formats, "offsets": offsets, "itemsize": kind.size}
            )
    return np.dtype(f"{ {'int': 'i', 'float': 'f'}.get(kind.kind, 'u') }{kind.size}")


def buffers_for(name, kind, size):
    """The buffer, and those that its pointers lead to."""
    buffer = Buffer(name, np.zeros(ELEMENTS, dtype_of(kind)))
    _fill(buffer.data, name, size)
    found = [buffer]
    for each in kind.fields if isinstance(kind, Struct) else ():
        if isinstance(each.type, Pointer):
            buffer.pointers[each.offset] = f"{name}_{each.name}"
            found += buffers_for(f"{name}_{each.name}", each.type.pointee, size)
    return found


def scalar_for(name, kind, size, position):
    """Each further integer argument gets another size, so that nests are not square."""
    if kind.kind == "float":
        return dtype_of(kind).type(_generator(name, size).uniform(0.5, 2))
    return dtype_of(kind).type(SIZES[(SIZES.index(size) + 3 * position) % len(SIZES)] if position else size)


def _fill(data, name, size):
    if data.dtype.names:
        for part in data.dtype.names:
            _fill(data[part], f"{name}.{part}", size)
    elif data.dtype.kind == "f":
        data[...] = _generator(name, size).uniform(0.25, 1.25, data.shape)
    else:
        # Half of the values come from a few, so that neighbouring iterations often share an index.
        random = _generator(name, size)
        wide, narrow = random.integers(0, 256, data.shape), random.integers(0, 3, data.shape)
        data[...] = np.where(random.random(data.shape) < 0.5, wide, narrow).astype(data.dtype)


def _generator(name, size):
    return np.random.default_rng([zlib.crc32(name.encode()), size])
