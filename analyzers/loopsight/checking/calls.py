"""The arguments that functions take."""

from loopsight.checking import builtins, conversions
from loopsight.checking import c_types as ct
from loopsight.checking.c_types import BYTES, UNKNOWN, CType
from loopsight.checking.parser import CallEdge, Parser, Value
from loopsight.source.figures import count, quoted


def call(p: Parser, callee: Value, arguments: list[Value]) -> Value:
    of, whole = callee.type, Value(UNKNOWN, callee.first, p.at)
    if of.identity == "built-in":
        return whole._replace(
            type=_built_in(p, of.name, arguments, whole), varies=any(a.varies for a in arguments)
        )
    if of.kind not in ("function", "unknown"):
        p.refuse(callee, f"{conversions.described(p, callee)} is not a function")
    if of.parameters is None:
        return whole
    _check_arguments(p, of.name, list(of.parameters), arguments, whole)
    if p.body:
        is_last = p.words[whole.first - 1] in ("return", "?", ":") and p.word in ";:"
        may_become_jump = is_last or p.body.result.kind in ("integer", "void", "unknown")
        p.calls.append(CallEdge(p.body.name, of.name, p.span(whole.first, whole.end), may_become_jump))
    return whole._replace(type=of.target, varies=True)


def _check_count(p: Parser, name: str, wanted: int, given: int, whole: Value) -> bool:
    if wanted != given:
        p.refuse(whole, f"`{name}` takes {count(wanted, 'argument')}, and is given {given}")
    return wanted == given


def _check_arguments(p: Parser, name: str, wanted: list[CType], given: list[Value], whole: Value) -> bool:
    known = len(p.mistakes)
    if _check_count(p, name, len(wanted), len(given), whole):
        for value, parameter in zip(given, wanted, strict=True):
            conversions.check_assignable(p, value, parameter)
    return len(p.mistakes) == known


def _built_in(p: Parser, name: str, arguments: list[Value], whole: Value) -> CType:
    if name in builtins.PLAIN:
        return _plain(p, name, arguments, whole)
    conversion = builtins.CONVERSION.fullmatch(name)
    wanted = 1 if conversion else len(builtins.OVERLOADED[name][0][1]) - 1
    types = tuple(each.type.plain for each in arguments)
    to = ct.vector(ct.scalar(conversion[2]), int(conversion[3] or 1)) if conversion else UNKNOWN
    is_known = all(of.kind != "unknown" and (not of.is_arithmetic or of.name in BYTES) for of in types)
    if not _check_count(p, name, wanted, len(arguments), whole) or not is_known:
        return to
    if conversion and conversion[1] == "as":
        fitting = [to] if types[0].size in (None, to.size) else []
    elif conversion:
        is_number = types[0].is_arithmetic or types[0].kind == "vector"
        fitting = [to] if is_number and ct.lanes_of(types[0]) == ct.lanes_of(to) else []
    elif any(of.name == "half" for of in types):
        return UNKNOWN
    else:
        fitting = builtins.best_results(name, types)
    if len(fitting) == 1:
        return fitting[0]
    given = quoted(types)
    if fitting:
        remedy = "cast the arguments to one type that it takes, or give literals that type's suffix"
        p.refuse(whole, f"`{name}` has several forms that suit {given} equally", remedy, recent=True)
    else:
        p.refuse(whole, f"`{name}` has no form for {given}", recent=any(of.is_arithmetic for of in types))
    return to


def _plain(p: Parser, name: str, arguments: list[Value], whole: Value) -> CType:
    form = builtins.PLAIN[name]
    if form[-1] == "...":
        form, arguments = form[:-1], arguments[: len(form) - 2]
    result, *parameters = map(builtins.noted, form)
    if not _check_arguments(p, name, parameters, arguments, whole):
        return result
    if "_channel_" in name:
        carried = arguments[0].type.target.plain
        if name.startswith("read"):
            return carried
        conversions.check_assignable(p, arguments[1], carried)
    elif name.startswith("vload") and (element := arguments[1].type.target).name in BYTES:
        return ct.vector(element, int(name[5:])) if element.is_arithmetic else UNKNOWN
    elif name.startswith("atom") and (through := ct.decayed(arguments[0].type)).target.kind != "unknown":
        if conversions.space_of(p, through) in ("private", "constant"):
            p.refuse(arguments[0], f"`{name}` needs a pointer to `global` or `local` memory")
        elif through.target.kind == "float" and "_xchg" not in name:
            p.refuse(arguments[0], f"`{name}` needs a pointer to an integer", recent=True)
    return result
