"""The C and C++ libraries in one run: allocations, vectors and strings, and calls that are not known."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from loopsight.host.evaluation import allocated, allocation, moved
from loopsight.host.run import operators
from loopsight.host.run.commands import Buffer
from loopsight.host.run.memory import MOST_ELEMENTS, NULL, exact, is_float, parts_of
from loopsight.host.run.paths import ProgramEnds
from loopsight.host.values import Allocation, Assumption, Known, Place, Resource, Value
from loopsight.ir import expressions as e
from loopsight.ir.declarations import Variable
from loopsight.ir.design import ENDS_THE_PROGRAM, UNREAD
from loopsight.ir.types import Array, Container, Pointer, Scalar, Struct, Type

if TYPE_CHECKING:
    from loopsight.host.run.runner import Runner

NO_ARGUMENTS = Assumption("the program is run with no arguments")
LENGTH = -1
"""The slot of a vector's length."""
_CHAR = Scalar("int", 8)
_HARMLESS = re.compile(r"delete|free|\w+Free|_\w+_free|sizeof|input|a result|reserve|prefetch")
_ONLY_READS = re.compile(r"f?printf|f?puts|f?write|memcmp|equal|accumulate|assert|f?open|perror|strlen")
_FILLS_FIRST = re.compile(r"mem(?:cpy|set|move)|f?read|fill(?:_n)?|iota|generate(?:_n)?")
_FORMAT = re.compile(r"%(?:%|(0?\d*)(?:l{0,2}|z|h)([dius]))|%")


@dataclass(frozen=True, slots=True)
class Text(Resource):
    value: str


def text(value: str | None) -> Place | None:
    return None if value is None else Place(Text(value))


def text_of(runner: Runner, value: Value) -> str | None:
    """Of a string or an integer."""
    if not isinstance(value, Place) or value.others:
        return None if (number := exact(value)) is None else str(number)
    if isinstance(value.root, Text):
        return None if (start := exact(value.shift)) is None else value.root.value[start:]
    letters = ""
    while code := exact(runner.memory.read(moved(value, Known(len(letters)), 1), _CHAR)):
        letters += chr(code % 256)
    return None if code is None else letters


def call(runner: Runner, call: e.Opaque, operands: list[Value]) -> Value:
    name, of = call.what, call.type
    if name in ENDS_THE_PROGRAM or (
        name == UNREAD and runner.code.sources.expanded(call.span).startswith("throw")
    ):
        raise ProgramEnds
    match name, operands:
        case "new" | "malloc", [*_, Place(root=Buffer()) as held]:
            return held
    if made := allocation(call, operands):
        return _registered(runner, made)
    match name, operands:
        case "new", [count, *constructed]:
            made = _registered(runner, allocated(count, of.pointee.size if isinstance(of, Pointer) else 1))
            for value, source in zip(constructed, call.operands[1:], strict=True):
                runner.memory.write(made, value, source.type)
            return made
        case "posix_memalign", [Place() as pointer, _, size]:
            runner.memory.write(pointer, _registered(runner, allocated(size)), Pointer(_CHAR))
            return NULL
        case "vector", _ if isinstance(of, Container):
            return _vector(runner, call, operands, of)
        case "size", [whole]:
            return _length(runner, whole, call.operands[0].type)
        case "push_back" | "emplace_back" | "pop_back" | "clear", [Place() as pointer, *rest] if isinstance(
            through := call.operands[0].type, Pointer
        ) and isinstance(through.pointee, Container):
            is_whole = [each.type for each in call.operands[1:]] == [through.pointee.pointee]
            _grow(
                runner,
                name,
                runner.memory.read(pointer, through.pointee),
                rest[0] if is_whole else None,
                through.pointee,
            )
            return None
        case "getopt" | "getopt_long" | "getopt_long_only", [count, *_] if count is runner.argc and count:
            return Known(-1, frozenset([NO_ARGUMENTS]))
        case "getenv", _:
            return Known(0, frozenset([NO_ARGUMENTS]))
        case "goto", _:
            runner.runtime.lose(call.span, "a `goto` is not followed")
        case "no exception", _:
            return Known(1)
    if (result := _of_strings(runner, call, operands)) is not None:
        return result
    if not _HARMLESS.fullmatch(name):
        _unknown(runner, call, operands)
    return None


def _registered(runner: Runner, place: Place) -> Place:
    runner.memory.roots[place.root] = {}
    return place


def _empty(runner: Runner, length: Value) -> Place:
    made = _registered(runner, allocated(None))
    runner.memory.note(made.root, LENGTH, length)
    return made


def by_default(runner: Runner, of: Type) -> Value:
    """Of a variable with no initialiser."""
    if isinstance(of, Container):
        return _empty(runner, NULL)
    inner = of
    while isinstance(inner, Array):
        inner = inner.element
    if not isinstance(inner, Struct | Container):
        return None
    return {key: by_default(runner, part) for key, _, _, part in parts_of(of)}


def copied(runner: Runner, vector: Value) -> Value:
    if not isinstance(vector, Place) or vector.others:
        return None
    made = allocated(None)
    runner.touch(vector, writes=False)
    runner.memory.roots[made.root] = runner.memory.cells(vector.root)
    return made


def with_own_vectors(runner: Runner, value: Value, of: Type) -> Value:
    if isinstance(of, Container):
        return copied(runner, value)
    if not isinstance(value, dict):
        return value
    return {key: with_own_vectors(runner, value.get(key), part) for key, _, _, part in parts_of(of)}


def assigned(runner: Runner, vector: Value, given: Value, source: e.Expression) -> Value:
    """A vector changes in place, as a reference to it is only another pointer to its elements."""
    made = copied(runner, given)
    if not isinstance(vector, Place):
        return made
    cells = runner.memory.cells(made.root) if isinstance(made, Place) and not vector.others else {}
    if isinstance(source, e.Opaque):  # `resize` keeps some of the old elements.
        cells = {
            at: cell
            for at, cell in cells.items()
            if at < 0 or not exact(runner.memory.fact(vector.root, LENGTH))
        }
    runner.touch(vector, writes=True)
    runner.memory.roots |= dict.fromkeys(vector.roots, cells)
    return vector


def _vector(runner: Runner, call: e.Opaque, operands: list[Value], of: Container) -> Value:
    if not operands:
        return _empty(runner, NULL)
    count, *items = operands
    if isinstance(call.operands[0].type, Container):
        return copied(runner, count)
    if isinstance(count, Place):
        _unknown(runner, call, operands)
        return _empty(runner, None)
    made, length = _empty(runner, count if isinstance(count, Known) else None), exact(count) or 0
    is_typed = all(each.type == of.pointee for each in call.operands[1:])
    for at in range(length if length <= MOST_ELEMENTS and is_typed and not is_float(of.pointee) else 0):
        item = items[at if len(items) > 1 else 0] if items else by_default(runner, of.pointee)
        item = copied(runner, item) if isinstance(of.pointee, Container) else item
        runner.memory.write(moved(made, Known(at), of.pointee.size), item, of.pointee)
    return made


def _length(runner: Runner, whole: Value, of: Type) -> Value:
    if isinstance(of, Array):
        return Known(of.length) if of.length else None
    if not isinstance(whole, Place) or whole.others:
        return None
    # The number of elements behind a plain pointer serves only as a kernel's argument, so it stays a pointer.
    return runner.memory.fact(whole.root, LENGTH) if isinstance(of, Container) else whole


def _grow(runner: Runner, name: str, vector: Value, item: Value, of: Container) -> None:
    if not isinstance(vector, Place):
        return
    length = None if vector.others else runner.memory.fact(vector.root, LENGTH)
    runner.touch(vector, writes=True)
    if name in ("push_back", "emplace_back"):
        item = copied(runner, item) if isinstance(of.pointee, Container) else item
        runner.memory.write(moved(vector, length, of.pointee.size), item, of.pointee)
    length = (
        NULL
        if name == "clear"
        else operators.binary("sub" if name == "pop_back" else "add", length, Known(1))
    )
    for root in vector.roots:
        runner.memory.note(root, LENGTH, None if vector.others else length)


def _of_strings(runner: Runner, call: e.Opaque, operands: list[Value]) -> Value:
    """None unless it is a function of strings, and all of them are known."""
    name = call.what
    if not re.fullmatch(r"concatenated|strn?(?:cpy|cat)|strcmp|strdup|sn?printf|ato[il]|sto[il]", name):
        return None
    sized = {"snprintf": 1, "strncpy": 2, "strncat": 2}.get(name)
    sources = [each for at, each in enumerate(operands) if at != sized][name.endswith(("cpy", "printf")) :]
    texts = [each for source in sources if (each := text_of(runner, source)) is not None]
    if not texts or len(texts) < len(sources):
        return None
    if name == "strcmp":
        return Known((texts[0] > texts[-1]) - (texts[0] < texts[-1]))
    if name[-3:-1] == "to":
        return Known(int(texts[0])) if re.fullmatch(r"\d{1,9}", texts[0]) else None
    whole = _formatted(texts[0], texts[1:]) if name.endswith("printf") else "".join(texts)
    if name in ("concatenated", "strdup") or whole is None:
        return text(whole)
    if not isinstance(target := operands[0], Place) or (
        sized and len(whole) >= (exact(operands[sized]) or 0)
    ):
        return None
    for at, letter in enumerate(whole + "\0"):
        runner.memory.write(moved(target, Known(at), 1), Known(ord(letter)), _CHAR)
    return Known(len(whole)) if name.endswith("printf") else target


def _formatted(format: str, parts: list[str]) -> str | None:
    fields = [each for each in _FORMAT.finditer(format) if each[0] != "%%"]
    if len(fields) != len(parts) or not all(each[2] for each in fields):
        return None
    padded = (
        part.rjust(int(each[1] or 0), "0" if each[1][:1] == "0" else " ")
        for each, part in zip(fields, parts, strict=True)
    )
    return _FORMAT.sub(lambda each: "%" if each[0] == "%%" else next(padded), format)


def _unknown(runner: Runner, call: e.Opaque, operands: list[Value]) -> None:
    """It may change all that it can reach, through its arguments or by name."""
    runner.runtime.suspect(call, operands)
    for at, (value, source) in enumerate(zip(operands, call.operands, strict=True)):
        of = source.type
        is_read = _ONLY_READS.fullmatch(call.what) or (at and _FILLS_FIRST.fullmatch(call.what))
        for place in _pointers(value):
            if is_read or (isinstance(of, Pointer) and of.const):
                runner.touch(place, writes=False)
                continue
            is_single = isinstance(source, e.AddressOf) and not isinstance(
                source.place, e.Index | e.Dereference
            )
            forget(
                runner,
                place,
                source.place.type.size if is_single and isinstance(source, e.AddressOf) else None,
            )
            if isinstance(of, Container) and exact(runner.memory.fact(place.root, LENGTH)) == 0:
                runner.memory.note(place.root, LENGTH, None)  # An empty vector is about to be filled.
        if value is None and isinstance(of, Pointer) and of.pointee != _CHAR:
            runner.touch(None, writes=False)
            runner.touch(None, writes=not is_read)
    if call.what == UNREAD or call.what in runner.code.functions:
        _forget_globals(runner, call)


def _pointers(value: Value) -> list[Place]:
    if isinstance(value, dict):
        return [place for part in value.values() for place in _pointers(part)]
    return [value] if isinstance(value, Place) else []


def _forget_globals(runner: Runner, call: e.Opaque) -> None:
    """Those that the functions which it may call name."""
    words = runner.paths.words(call)
    named = frozenset[str]().union(*(runner.code.functions.get(each, ()) for each in words))
    runner.forgotten |= named
    for root in list(runner.memory.initial):
        if isinstance(root, Variable) and root.space == "global" and root.name in named:
            forget(runner, Place(root))


def forget(runner: Runner, place: Place, size: int | None = None) -> None:
    """What lies there, and all that it points to. A vector that is reached so may change its length."""
    pending, seen = [place], set()
    while pending:
        each = pending.pop()
        if each.root in seen or not isinstance(each.root, Variable | Allocation):
            continue
        seen.add(each.root)
        runner.touch(each, writes=False)
        runner.touch(each, writes=True)
        pending += runner.memory.forget(each, size if each is place else None)
        if each is not place and runner.memory.fact(each.root, LENGTH):
            runner.memory.note(each.root, LENGTH, None)
