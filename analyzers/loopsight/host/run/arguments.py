"""What the launches of a run give each kernel, under its parameters' names."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from loopsight.host.run.commands import Buffer, Count, HostRun, KernelLaunch, added
from loopsight.host.run.memory import address, bytes_key, exact, is_float, only
from loopsight.host.values import Known, Place, Value
from loopsight.ir import arithmetic
from loopsight.ir.design import HostFact, Kernel, Parameter
from loopsight.ir.types import Pointer, Scalar

Number = int | float | None
_FLOAT_DIGITS = 6


@dataclass(frozen=True, slots=True)
class LaunchValues:
    global_size: tuple[int | None, ...] = (None,)
    local_size: tuple[int | None, ...] = (None,)
    arguments: tuple[tuple[str, Number], ...] = ()
    """The scalars."""


@dataclass(eq=False, slots=True)
class Launches:
    """Those of one kernel with the same values."""

    kernel: str
    values: LaunchValues
    count: Count = 0
    commands: list[KernelLaunch] = field(default_factory=list)


def argument(launch: KernelLaunch, position: int, parameter: Parameter) -> Value:
    of, name = parameter.variable.type, parameter.variable.name
    value = launch.arguments.get(name)
    if isinstance(raw := launch.arguments.get(position), dict):
        value = raw.get(bytes_key(0, of.size, is_float(of)))
    if parameter.is_accessor:
        return next(
            (Place(each.buffer) for each in launch.accessors if parameter.span.holds(each.span)), None
        )
    if not isinstance(of, Scalar):
        return value
    if not isinstance(value, Known) or value.sampled:
        return None
    number = arithmetic.convert(value.number, of)
    if of.kind == "float":  # The last bits of a long one may differ from those of the host's own library.
        short = float(f"{value.number:.{_FLOAT_DIGITS}g}")
        number = (
            short if math.isclose(short, value.number, rel_tol=2.0 ** -(24 if of.bits < 64 else 53)) else None
        )
    return None if number is None else replace(value, number=number)


def _values(launch: KernelLaunch, kernel: Kernel | None) -> LaunchValues:
    scalars = (
        (each.variable.name, value.number if isinstance(value := argument(launch, at, each), Known) else None)
        for at, each in enumerate(kernel.parameters if kernel else ())
        if isinstance(each.variable.type, Scalar)
    )
    return LaunchValues(
        tuple(map(exact, launch.global_size)), tuple(map(exact, launch.local_size)), tuple(scalars)
    )


def all_launches(run: HostRun, kernels: Sequence[Kernel]) -> list[Launches]:
    """In the order of the first of each. One whose kernel is not known may be of any."""
    by_name = {each.name: each for each in kernels}
    found: dict[tuple[str, LaunchValues], Launches] = {}
    launches = [(command, count) for command, count in run.commands() if isinstance(command, KernelLaunch)]
    launchable = [each.name for each in kernels if not (each.is_autorun or each.started_by)]
    for launch, count in launches:
        for name in [launch.kernel] if launch.kernel else launchable:
            is_sure = launch.kernel or (len(launchable) == 1 and launch.arguments)
            values = _values(
                launch if is_sure else KernelLaunch(span=launch.span, kernel=name, local_size=(None,)),
                by_name.get(name),
            )
            own = found.setdefault((name, values), Launches(name, values))
            own.count = added(own.count, count if is_sure else None)
            own.commands.append(launch)
    for own in found.values():
        rivals = [each.values for each in found.values() if each.kernel == own.kernel]
        if rivals[1:] and all(each.conditions or not each.kernel for each in own.commands):
            own.values = common(own.values, rivals)
    return list(found.values())


def common(values: LaunchValues, rivals: list[LaunchValues]) -> LaunchValues:
    """Of launches that may not happen, only what holds either way can be told."""
    return LaunchValues(
        values.global_size if all(each.global_size == values.global_size for each in rivals) else (None,),
        values.local_size if all(each.local_size == values.local_size for each in rivals) else (None,),
        tuple(
            (name, value if all((name, value) in each.arguments for each in rivals) else None)
            for name, value in values.arguments
        ),
    )


def typical(launches: Sequence[Launches]) -> Launches:
    """The one for which a kernel's own figures are given: that with the most work, as far as sizes tell."""

    def weight(own: Launches) -> tuple[float, ...]:
        numbers = [*own.values.global_size, *(value for _, value in own.values.arguments)]
        sizes = (each for each in numbers if isinstance(each, int) and each > 1)
        return -numbers.count(None), float(own.count or 1) * math.prod(sizes)

    return max(launches, key=weight)


def with_facts(kernel: Kernel, launches: Sequence[Launches], run: HostRun) -> Kernel:
    """With what the run adds to its facts. None of that is certain, as the kernel may have other hosts."""
    own = typical(launches)
    launch, is_blank = own.commands[0], not own.commands[0].kernel and not own.commands[0].arguments
    values = [each.values for each in launches]
    note = f"the sizes of its launch at {run.place(launch.span)}; others differ"

    def fact(old: HostFact, value: Value, number: Number, varies: bool) -> HostFact:
        if number is None or old.number is not None or is_blank:
            return old
        doubts = [each.text for each in value.assumptions] if isinstance(value, Known) else []
        return replace(old, number=number, assumptions=(*sorted(doubts), *[note] * varies))

    def sides(
        old: tuple[HostFact, ...],
        given: tuple[Known | None, ...],
        numbers: tuple[int | None, ...],
        varies: bool,
    ) -> tuple[HostFact, ...]:
        if kernel.kind != "ndrange" or not any(numbers) or len(numbers) < len(old):
            return old
        return tuple(
            fact(*each, varies)
            for each in zip(old or [HostFact() for _ in given], given, numbers, strict=True)
        )

    parameters = []
    for at, each in enumerate(kernel.parameters):
        name, of, value = each.variable.name, each.variable.type, argument(launch, at, each)
        number = dict(own.values.arguments).get(name)
        buffer = root if isinstance(root := only(value), Buffer) else None
        is_start = isinstance(value, Place) and address(value) == 0
        if buffer and buffer.bytes and is_start and isinstance(of, Pointer) and not each.is_accessor:
            number = buffer.bytes // max(of.pointee.size, 1)
        varies = isinstance(of, Scalar) and any((name, number) not in other.arguments for other in values)
        given, bank = fact(each.given, value, number, varies), buffer.bank if buffer else None
        parameters.append(each if given is each.given and not bank else replace(each, given=given, bank=bank))
    whole = sides(
        kernel.global_range,
        launch.global_size,
        own.values.global_size,
        len({each.global_size for each in values}) > 1,
    )
    group = sides(
        kernel.local_range,
        launch.local_size,
        own.values.local_size,
        len({each.local_size for each in values}) > 1,
    )
    changed = (tuple(parameters), whole, group) != (
        kernel.parameters,
        kernel.global_range,
        kernel.local_range,
    )
    return (
        replace(kernel, parameters=tuple(parameters), global_range=whole, local_range=group)
        if changed
        else kernel
    )
