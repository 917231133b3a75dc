"""Scalar replacement of aggregates: each array in a private struct becomes a variable of its own.

So it can be a RAM while its neighbours stay in registers, as the vendor's compiler builds them. The struct
keeps its other fields. A function that is given its address is copied for it. If that address goes
anywhere else, the struct stays whole.
"""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace
from operator import is_
from typing import Any, NamedTuple

from loopsight.ir import expressions as ex
from loopsight.ir import statements as st
from loopsight.ir.declarations import Directive, Variable
from loopsight.ir.queries import assigned, declared, sole_result, variables_in
from loopsight.ir.types import Array, Field, Struct, Type
from loopsight.ir.walk import Node, walk, with_parts


def split_fields(body: st.Block) -> st.Block:
    own = (node.variable for node in walk(body, into_calls=True) if isinstance(node, st.Declare))
    candidates = {each: None for each in own if _is_worth_splitting(each)}
    while candidates:
        try:
            split: st.Block = _Splitter(set(candidates), body).rewritten(body)
        except _Escapes as escape:
            del candidates[escape.variable]
            # It is one memory now, so it takes what its fields ask for.
            asked = (each for field in _apart(escape.variable.type) for each in field.directives)
            escape.variable.directives += tuple({each.name: each for each in asked}.values())
        else:
            return split
    return body


def _is_worth_splitting(variable: Variable) -> bool:
    """Attributes on the variable itself ask for one memory."""
    of = variable.type
    if not isinstance(of, Struct) or variable.space != "private" or variable.directives:
        return False
    return any(each.directives or each.type.size < of.size for each in _apart(of))


def _apart(of: Type) -> Iterator[Field]:
    """The fields to take out, at any depth, with their whole names and offsets."""
    own = of.fields if isinstance(of, Struct) and not of.is_union else ()
    for field in own:
        end = field.offset + field.type.size
        if any(
            each is not field and each.offset < end and field.offset < each.offset + each.type.size
            for each in own
        ):
            continue  # It is part of an anonymous union.
        if isinstance(field.type, Array) or field.directives:
            yield field
        else:
            for inner in _apart(field.type):
                yield replace(inner, name=f"{field.name}.{inner.name}", offset=field.offset + inner.offset)


@dataclass
class _Escapes(Exception):
    variable: Variable


class _Place(NamedTuple):
    variable: Variable
    offset: int


_Parts = dict[Field, Variable]


class _Splitter:
    def __init__(self, variables: set[Variable], body: st.Block) -> None:
        self.parts: dict[Variable, _Parts] = {
            whole: {
                each: Variable(f"{whole.name}.{each.name}", each.type, each.span, "private", each.directives)
                for each in _apart(whole.type)
            }
            for whole in variables
        }
        self.changing = assigned(body)
        self.pointers: dict[Variable, _Place] = {}
        self.results: dict[Variable, _Parts] = {}
        """Variables that their functions return, and that are built in the parts of the caller's."""
        self.copies: dict[Hashable, st.Function] = {}

    def rewritten(self, node: Any) -> Any:
        """The same object, if nothing in it changes."""
        match node:
            case st.Declare() | st.Evaluate():
                first, *others = self._spliced(node)
                return st.Block(node.span, (first, *others)) if others else first
            case st.Return(value=ex.Name(variable=variable)) if variable in self.results:
                return node
            case ex.Call():
                return self._call(node, {})
            case ex.Name(variable=variable) if variable in self.pointers:
                raise _Escapes(self.pointers[variable].variable)
            case ex.AddressOf(place=inner) | ex.Assign(target=inner) if (place := self._located(inner)) and (
                self._within(place, inner.type) and not self._part(place, inner.type)
            ):
                raise _Escapes(place.variable)
            case ex.Name() | ex.Member() | ex.Dereference() if place := self._located(node):
                return self._read(node, place)
        return with_parts(node, self.rewritten, self._spliced) if isinstance(node, Node) else node

    def _spliced(self, node: Any) -> list[Any]:
        match node:
            case st.Declare(variable=variable) if variable in self.parts:
                return self._declaration(node)
            case st.Declare(variable=variable, initial=initial) if initial and self._bind(variable, initial):
                return [node]
            case st.Evaluate(expression=ex.Assign(target=target) as assign) if (
                place := self._located(target)
            ) and not self._part(place, target.type):
                parts = self._within(place, target.type)
                is_built = self._builds(assign.value, parts)
                copies = () if is_built else (self._copy(target, *each) for each in parts.items())
                rest = replace(assign, value=is_built or self.rewritten(assign.value))
                return [replace(node, expression=rest), *copies]
            case st.Declare() | st.Evaluate():
                return [with_parts(node, self.rewritten, self._spliced)]
            case Directive(array=array) if array:  # Of an `ivdep`.
                return [replace(node, array=self.rewritten(array))]
        return [self.rewritten(node)]

    def _declaration(self, node: st.Declare) -> list[st.Statement]:
        variable, span = node.variable, node.span.implied
        parts = self.results.get(variable) or self.parts[variable]
        whole = ex.Name(variable.type, span, variable)
        built = node.initial and self._builds(node.initial, parts)
        own = replace(node, initial=built or self.rewritten(node.initial))
        is_copied = node.initial and not built
        if variable in self.results:
            return [own, *(self._copy(whole, *each) for each in parts.items() if is_copied)]
        apart = [
            st.Declare(span, part, _member(whole, field) if is_copied else None)
            for field, part in parts.items()
        ]
        return [*apart, own] if built else [own, *apart]

    def _builds(self, value: ex.Expression, parts: _Parts) -> ex.Expression | None:
        """A constructor's call, which now builds its object in these parts."""
        if not (isinstance(value, ex.Call) and parts):
            return None
        returned = (node.value for node in walk(value.function.body) if isinstance(node, st.Return))
        made = {each.variable if isinstance(each, ex.Name) else None for each in returned}
        own = made.pop() if len(made) == 1 else None
        if own not in self.parts or own not in declared(value.function.body):
            return None
        named = (self.pointers.get(each, (each,))[0] for each in variables_in(value) if each is not own)
        if any(
            set(self._parts_of(each).values()) & set(parts.values()) for each in named if each in self.parts
        ):
            return None  # It reads what it replaces.
        by_offset = {field.offset: part for field, part in parts.items()}
        if by_offset.keys() != {field.offset for field in self.parts[own]}:
            return None
        return self._call(value, {own: {field: by_offset[field.offset] for field in self.parts[own]}})

    def _call(self, call: ex.Call, results: dict[Variable, _Parts]) -> ex.Call:
        function, outer = call.function, (self.pointers, self.results)
        bound = {
            parameter: place
            for parameter, given in zip(function.parameters, call.arguments, strict=False)
            if parameter not in self.changing and (place := self._pointee(given))
        }
        arguments = tuple(
            given if parameter in bound else self.rewritten(given)
            for parameter, given in zip(function.parameters, call.arguments, strict=False)
        )
        self.pointers, self.results = self.pointers | bound, self.results | results
        built = (part for each in self.results.values() for part in each.values())
        key = function, *self.pointers.items(), *self.results, *built
        if key not in self.copies:
            body = self.rewritten(function.body)
            self.copies[key] = function if body is function.body else replace(function, body=body)
        self.pointers, self.results = outer
        is_same = self.copies[key] is function and all(map(is_, arguments, call.arguments))
        return call if is_same else replace(call, function=self.copies[key], arguments=arguments)

    def _bind(self, pointer: Variable, value: ex.Expression) -> bool:
        if pointer not in self.changing and (place := self._pointee(value)):
            self.pointers = self.pointers | {pointer: place}
            return True
        return False

    def _pointee(self, pointer: ex.Expression) -> _Place | None:
        """Where it points, if that is a struct with parts."""
        if isinstance(pointer, ex.Name):
            return self.pointers.get(pointer.variable)
        if isinstance(pointer, ex.Call):
            return self._returned(pointer)
        if not (isinstance(pointer, ex.AddressOf) and (place := self._located(pointer.place))):
            return None
        of = pointer.place.type
        return place if self._within(place, of) and not self._part(place, of) else None

    def _returned(self, call: ex.Call) -> _Place | None:
        """Where the result of a getter points. It must do nothing else, as its call may be dropped."""
        if not (result := sole_result(call.function)):
            return None
        given = zip(call.function.parameters, call.arguments, strict=False)
        bound = {parameter: place for parameter, each in given if (place := self._pointee(each))}
        if not bound or len(bound) < len(call.arguments):
            return None
        outer, self.pointers = self.pointers, self.pointers | bound
        place = self._pointee(result)
        self.pointers = outer
        return place

    def _located(self, node: ex.Expression) -> _Place | None:
        match node:
            case ex.Name(variable=variable) if variable in self.parts:
                return _Place(variable, 0)
            case ex.Member() if (base := self._located(node.base)) and not self._part(base, node.base.type):
                return _Place(base.variable, base.offset + node.field.offset)
            case ex.Dereference():
                return self._pointee(node.pointer)
        return None

    def _parts_of(self, variable: Variable) -> _Parts:
        return self.results.get(variable) or self.parts[variable]

    def _within(self, place: _Place, of: Type) -> _Parts:
        """With offsets from the place."""
        return {
            replace(field, offset=field.offset - place.offset): part
            for field, part in self._parts_of(place.variable).items()
            if 0 <= field.offset - place.offset < of.size
        }

    def _part(self, place: _Place, of: Type) -> Variable | None:
        found = self._within(place, of).items()
        return next((part for field, part in found if field.offset == 0 and field.type == of), None)

    def _read(self, node: ex.Expression, place: _Place) -> ex.Expression:
        if part := self._part(place, node.type):
            return ex.Name(node.type, node.span, part)
        span = node.span.implied
        parts = [
            (field.offset, ex.Name(field.type, span, part))
            for field, part in self._within(place, node.type).items()
        ]
        return ex.Compose(node.type, node.span, ((0, node), *parts)) if parts else node

    def _copy(self, whole: ex.Expression, field: Field, part: Variable) -> st.Statement:
        span = whole.span.implied
        return st.Evaluate(
            span, ex.Assign(part.type, span, ex.Name(part.type, span, part), _member(whole, field))
        )


def _member(whole: ex.Expression, field: Field) -> ex.Expression:
    return ex.Member(field.type, whole.span.implied, whole, field)
