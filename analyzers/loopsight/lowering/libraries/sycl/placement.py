"""`fpga_datapath` and `fpga_mem`, as the memory attributes that say the same."""

from collections.abc import Iterator
from dataclasses import replace

from loopsight.ir.declarations import Directive
from loopsight.ir.types import Array, Struct
from loopsight.lowering.core.entities import Arguments, Entity, Handle, LibraryName
from loopsight.lowering.core.scope import Scope
from loopsight.lowering.libraries.library_types import integer_at
from loopsight.source.positions import Span

_PLAIN: dict[str, tuple[str, tuple[int | str, ...]]] = {
    "resource_mlab": ("memory", ("MLAB",)),
    "resource_block_ram": ("memory", ("BLOCK_RAM",)),
    "clock_2x_true": ("doublepump", ()),
    "clock_2x_false": ("singlepump", ()),
    "bi_directional_ports_false": ("simple_dual_port", ()),
    "ram_stitching_min_ram": ("force_pow2_depth", (0,)),
    "ram_stitching_max_fmax": ("force_pow2_depth", (1,)),
}
_COUNTED = {
    "num_banks": "numbanks",
    "max_private_copies": "private_copies",
    "num_replicates": "max_replicates",
}


def placed(wrapper: LibraryName, span: Span, scope: Scope) -> Entity:
    """The wrapped type, as a copy by whose identity its variables find their directives."""
    of = wrapper.arguments[0]
    if not isinstance(of, Array | Struct):
        return of
    copy = replace(of)
    in_ram = wrapper.name == "fpga_mem"
    directives = _directives(of, wrapper.arguments[1:], span) if in_ram else [Directive("register", (), span)]
    scope.unit.placements.append((copy, tuple(directives)))
    return copy


def _directives(of: Array | Struct, properties: Arguments, span: Span) -> Iterator[Directive]:
    numbers = {}
    for each in _flattened(properties):
        name = each.name
        if name in ("clock_2x", "bi_directional_ports"):
            name += "_true" if integer_at(each.arguments, 0, span) else "_false"
        if name in _PLAIN:
            yield Directive(*_PLAIN[name], span)
        elif name in (*_COUNTED, "word_size", "stride_size"):
            numbers[name] = integer_at(each.arguments, 0, span)
    yield Directive("memory", (), span)
    yield from (Directive(_COUNTED[name], (numbers[name],), span) for name in numbers if name in _COUNTED)
    element = of.element if isinstance(of, Array) else of
    while isinstance(element, Array):
        element = element.element
    # Both count elements: those of a word, and those that follow one another in a bank.
    word, stride, banks = (numbers.get(name, 0) for name in ("word_size", "stride_size", "num_banks"))
    if word > 0:
        yield Directive("bankwidth", (word * element.size,), span)
    if stride > 0 and banks > 1:
        lowest = max(stride // max(word, 1), 1).bit_length() - 1
        yield Directive("bank_bits", tuple(range(lowest, lowest + banks.bit_length() - 1)), span)


def _flattened(properties: Arguments) -> Iterator[LibraryName]:
    for each in properties:
        listed = each.of if isinstance(each, Handle) else each
        if isinstance(listed, LibraryName):
            yield listed
            yield from _flattened(listed.arguments)
