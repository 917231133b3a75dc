"""Bit-fields, as shifts and masks on the integer that holds them. So a store is a read-modify-write."""

from dataclasses import replace

from loopsight.ir.expressions import Assign, Binary, Constant, Convert, Current, Expression, Member
from loopsight.ir.types import INT, Field, Scalar
from loopsight.lowering.core.conversions import convert
from loopsight.source.positions import Span

Parts = list[tuple[int, Expression]]


def read(unit: Expression, field: Field, span: Span) -> Expression:
    """The value of a field, from that of its storage unit."""
    if field.bits is None:
        return unit
    shift, width, declared = field.bits
    shifted = Binary(unit.type, span, "shr", unit, Constant(unit.type, span, shift))
    own = Convert(Scalar("int" if declared.kind == "int" else "uint", width), span, shifted, implicit=True)
    return Convert(
        INT if width < INT.bits and declared.kind != "bool" else declared, span, own, implicit=True
    )


def unit_of(value: Expression) -> Member | None:
    """The storage unit, if this is what `read` gave."""
    match value:
        case Convert(operand=Convert(operand=Binary(left=Member() as unit))) if unit.field.bits:
            return unit
    return None


def placed(value: Expression, field: Field) -> Expression:
    """A storage unit with this value in the field, and zeros around it."""
    assert field.bits is not None
    (shift, width, declared), of, span = field.bits, field.type, value.span
    bits = convert(convert(convert(value, declared), Scalar("uint", width)), of)
    return Binary(of, span, "shl", bits, Constant(of, span, shift))


def store(unit: Member, value: Expression, span: Span, *, old: bool) -> Expression:
    field, of = unit.field, unit.type
    assert field.bits is not None
    others = (1 << 8 * of.size) - 1 ^ (1 << field.bits.width) - 1 << field.bits.shift
    kept = Binary(of, span, "and", Current(of, unit.span), Constant(of, span, others))
    return read(Assign(of, span, unit, Binary(of, span, "or", kept, placed(value, field)), old), field, span)


def put(parts: Parts, offset: int, field: Field | None, value: Expression) -> None:
    """Adds a part to those of an aggregate. Bit-fields of one storage unit make one part."""
    if field and field.bits:
        value = placed(value, field)
        for at, (known, earlier) in enumerate(parts):
            if known == offset:
                parts[at] = offset, Binary(value.type, value.span, "or", earlier, value)
                return
    parts.append((offset, value))


def in_units(fields: list[Field]) -> list[Field]:
    """Gives bit-fields that share a byte one storage unit. They come with their positions in bits."""
    units: list[list[int]] = []
    for bits in sorted(field.bits for field in fields if field.bits):
        first, end = bits.shift // 8, -(-(bits.shift + bits.width) // 8)
        if units and first < units[-1][1]:
            units[-1][1] = max(units[-1][1], end)
        else:
            units.append([first, end])

    def within_unit(field: Field) -> Field:
        if field.bits is None:
            return field
        first, end = next(unit for unit in units if field.bits.shift < 8 * unit[1])
        of = Scalar("uint", 8 * Scalar("uint", 8 * (end - first)).size)
        return replace(
            field, type=of, offset=first, bits=field.bits._replace(shift=field.bits.shift - 8 * first)
        )

    return [within_unit(field) for field in fields]
