"""The host program's variables, and the kernel parameters that they become."""

import re
from collections.abc import Hashable
from dataclasses import replace

from loopsight.ir.declarations import Variable
from loopsight.ir.design import HostFact, Parameter
from loopsight.ir.expressions import Constant, Convert, Expression, Name, Opaque
from loopsight.ir.statements import Declare
from loopsight.ir.types import DOUBLE, FLOAT, INT, LONG, ULONG, Array, Pointer, Scalar, Struct, Type, Vector
from loopsight.lowering.core.conversions import convert, decayed, is_place
from loopsight.lowering.core.entities import (
    AUTO,
    IR_TYPES,
    Accessor,
    Entity,
    Handle,
    HostValue,
    LibraryName,
    LoweringProblem,
)
from loopsight.lowering.core.scope import Captures, Scope
from loopsight.lowering.core.type_names import describe
from loopsight.lowering.cxx import objects, records
from loopsight.lowering.cxx.variables import Declared
from loopsight.lowering.hosts import effects
from loopsight.source.positions import Span

_RESULTS = {
    "stoi|atoi|rand": INT,
    "(?:sto|ato|strto)ll?": LONG,
    "(?:sto|strto)ull?|size|length|strlen|get_info": ULONG,
    "stof|strtof": FLOAT,
    "stod|strtod|atof": DOUBLE,
}
"""What the library's functions give. What a kernel uses of `get_info` is a count."""


def host_variable(what: Declared, given: Entity | None, scope: Scope) -> Entity:
    qualified = what.qualified
    of = qualified.type
    if isinstance(given, Expression) and (of is AUTO or isinstance(of, Array | LibraryName)):
        of = decayed(given).type if of is AUTO and not qualified.reference else given.type
    if given is None or isinstance(given, Expression):
        record = records.record_of(of, scope)
        if record and (not isinstance(of, Struct) or record.scope.member("operator()")):
            return objects.unknown(record, what.span, scope)
        given = given or (None if isinstance(of, IR_TYPES) else objects.by_default(of, what.span, scope))
    if isinstance(given, Handle):
        given.declared = given.declared or (what.name, what.span)
    if isinstance(given, Accessor):
        return replace(given, name=what.name, span=what.span, declaration=what.declaration)
    if not isinstance(of, IR_TYPES) or (
        given is not None and not isinstance(given, Expression) and not isinstance(given, Handle)
    ):
        return given or Handle(LibraryName(what.name))
    value = effects.with_constants(given, scope) if isinstance(given, Expression) else None
    is_fixed = qualified.const and isinstance(of, Scalar)
    if (
        isinstance(value, Constant)
        and is_fixed
        and isinstance(of, Scalar)
        and of.kind != "float"
        and not what.is_passed
    ):
        return value
    if qualified.reference and value and is_place(value):
        return HostValue(what.name, what.span, what.declaration, value)
    outlives = "static" in qualified.words and not qualified.const
    variable = Variable(what.name, of, what.span, "global" if outlives else "private")
    effects.emit(Declare(what.declaration, variable, value), scope)
    place = named(variable, what.span)
    return HostValue(
        what.name, what.span, what.declaration, Convert(of, what.span, place) if is_fixed else place
    )


def host_value(found: HostValue, span: Span, scope: Scope) -> Expression:
    kernel, of, given = scope.unit.frame.kernel, found.place.type, found.place
    if kernel is None:
        return replace(given, span=span)
    if isinstance(of, Pointer):
        of = replace(of, space="global", restrict=of.restrict or kernel.restrict)
        given = Opaque(ULONG, found.span, "size", (given,))
    return named(
        parameter(kernel, found, Variable(found.name, of, found.span), found.declaration, given).variable,
        span,
    )


def captured_as(unknown: Handle, of: Type, span: Span, scope: Scope) -> Expression | None:
    """A kernel's use of a host variable of unknown type, as a value of this one."""
    kernel = scope.unit.frame.kernel
    if kernel is None or unknown.declared is None:
        return None
    name, declared_at = unknown.declared
    of = replace(of, space="global", restrict=kernel.restrict) if isinstance(of, Pointer) else of
    variable, key = (
        Variable(name, of, declared_at),
        (unknown, of.pointee if isinstance(of, Pointer) else None),
    )
    made = parameter(kernel, key, variable, declared_at, Opaque(ULONG, span, "input"))
    return convert(named(made.variable, span), of)


def untyped(unknown: Handle, span: Span, scope: Scope, element: Type | None = None) -> Expression | None:
    """Where the use shows no type, one is guessed and said: a number, or with `element` a pointer."""
    known = next((of for names, of in _RESULTS.items() if re.fullmatch(names, unknown.of.name)), None)
    if known and not element:
        return captured_as(unknown, known, span, scope)
    hint = next(iter(unknown.of.arguments), None)  # As in `allocate<double>(n)`.
    of = hint if isinstance(hint, Scalar | Vector | Struct) else element or INT
    of = Pointer(of) if element else of
    if (value := captured_as(unknown, of, span, scope)) and unknown.declared:
        name, declared_at = unknown.declared
        guess = f"the type of `{name}` is not known, so it is taken for `{describe(of)}`"
        scope.unit.problems.append(unknown.problem or LoweringProblem(declared_at, guess, unknown.of.name))
    return value


def parameter(
    kernel: Captures, key: Hashable, variable: Variable, declaration: Span, given: Expression
) -> Parameter:
    if key not in kernel.parameters:
        kernel.parameters[key] = Parameter(variable, declaration, fact(kernel, given))
    return kernel.parameters[key]


def fact(kernel: Captures, given: Expression) -> HostFact:
    kernel.facts.append((made := HostFact(given.span), given))
    return made


def named(variable: Variable, span: Span) -> Expression:
    return Name(variable.type, span, variable)
