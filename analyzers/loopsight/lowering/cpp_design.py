"""Finds the kernels of a SYCL program, or the functions of a plain C or C++ one."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath

from loopsight.host.interpreter import Program
from loopsight.host.launches import settle_facts
from loopsight.ir.design import HostCode
from loopsight.ir.expressions import Opaque
from loopsight.ir.statements import Block, Declare, Function, Statement
from loopsight.ir.types import ULONG, VOID
from loopsight.lowering.cache import Parsed
from loopsight.lowering.core.entities import (
    Entity,
    LibraryName,
    Lowered,
    LoweringProblem,
    Overloads,
    Pack,
    Routine,
    Template,
    Unreadable,
)
from loopsight.lowering.core.scope import Scope, TranslationUnit
from loopsight.lowering.cxx import (
    call_site,
    declarators,
    file_scope,
    functions,
    names,
    objects,
    overloads,
    records,
    statements,
    templates,
)
from loopsight.lowering.hosts import host
from loopsight.lowering.libraries.sycl.sycl_host import COMMAND_WORDS
from loopsight.lowering.libraries.sycl.sycl_kernels import LAUNCHES, launch
from loopsight.lowering.libraries.sycl.sycl_memory import size_local_accessors
from loopsight.source.kinds import CPP_SUFFIXES
from loopsight.source.positions import NO_SPAN, SourceMap, Span
from loopsight.syntax.tree import Node, Unparsed, per_node

_LAUNCH = re.compile(rf"(?:\.|->)\s*(?:template\s+)?({'|'.join(LAUNCHES)})\s*[<(]")
_UNPARSED_LAUNCH = re.compile(rf"(?<![:\w])({'|'.join(LAUNCHES)})\b(?=[^\"\n]*$)", re.MULTILINE)
_WORD = re.compile(r"\w+")
_CALL_OPERATOR = re.compile(r"\boperator\s*\(\s*\)")
_KERNEL_OPERATOR = re.compile(
    r"\bvoid\s+(?:\w+::)*operator\s*\(\s*\)\s*\(\s*((?:const\s+)?(?:\w+::)*(?:nd_item|item|id)\s*<[^(),]*)?\)\s*const\b"
)
_CALLED = re.compile(r"\b(\w+)\s*<")
"""With template arguments."""
_INTERNAL = re.compile(r"^\s*namespace\s*\{|\b(?:static|template|inline)\b[^;{}]*$")
IsOwn = Callable[[Span], bool]


def declare_all(chunks: Iterable[Parsed], unit: TranslationUnit) -> Scope:
    scope = Scope(unit)
    for parsed in chunks:
        unit.checkpoint()
        unit.declared.texts[parsed.id] = parsed.text
        for node in parsed.root.children:
            file_scope.declare(node, scope)
    return scope


def lower_sycl(
    chunks: list[Parsed], unit: TranslationUnit, sources: SourceMap, is_own: IsOwn, stated: Mapping[str, int]
) -> tuple[list[Lowered], HostCode]:
    """`is_own` tells the files asked about from their headers, whose unused templates are left alone."""
    scope = declare_all(chunks, unit)
    unit.host.launchers = _callers(chunks, LAUNCHES)
    unit.host.commanders = _callers(chunks, COMMAND_WORDS | {"wait", "wait_and_throw"})
    routines = [
        routine
        for routine in _routines(scope, launching=True)
        if routine.body and host.may_launch(routine.node, scope)
    ]
    with unit.inside(host.frame()) as entries:
        for (
            node,
            where,
        ) in unit.declared.objects:  # As `Autorun` does, a constructor may launch before `main`.
            if not declarators.function_declarator(node.get("declarator")) and host.may_launch(node, scope):
                host.run_all([node], where)
        startup = tuple(entries.prelude)
        for declarator, where in unit.declared.instantiated:
            _run_instantiated(declarator, where)
        # Callers come after what they call, and know the arguments.
        routines.reverse()
        for routine in sorted(routines, key=lambda routine: routine.is_generic):
            if routine.node not in unit.host.followed and (
                not routine.is_generic or is_own(routine.node.span)
            ):
                _run_uncalled(routine, unit)
        if not unit.host.kernels and not unit.host.lost:
            _launch_functors(scope, is_own)
    _mark_exported(unit, sources)
    everything = Function("", NO_SPAN, (), VOID, Block(NO_SPAN, tuple(entries.prelude)))
    settle_facts(Program(sources, unit.checkpoint), everything, stated)
    for each in unit.host.kernels.values():
        size_local_accessors(each.kernel)
    unit.problems += list(_lost_launches(chunks, unit, is_own)) or _lost_callers(chunks, unit, is_own)
    lowered = [_blaming_syntax(each, unit) for each in unit.host.kernels.values()]
    if any(parsed.words & {"experimental", "prototype"} for parsed in chunks):
        _mark_host_pipes(unit)
    return lowered, HostCode(
        _entry(everything, startup, unit), sources, function_words(chunks), COMMAND_WORDS
    )


def _launch_functors(scope: Scope, is_own: IsOwn) -> None:
    """A file that launches nothing may define kernels that another launches."""
    texts = scope.unit.declared.texts.values()
    if not any(map(_KERNEL_OPERATOR.search, texts)):
        return
    for routine in list(_routines(scope, launching=False)):
        owner, head = routine.owner, routine.declarator
        found = _KERNEL_OPERATOR.search(routine.node.text.partition("{")[0])
        if owner and head and found and routine.body and is_own(routine.node.span) and not routine.template:
            given: list[Entity] = [
                Opaque(ULONG, head.span, "range"),
                objects.unknown(owner, head.span, scope),
            ]
            site = call_site.CallSite(given[not found[1] :], [head.span] * 2, head.span, scope)
            with contextlib.suppress(Unreadable, Unparsed):
                launch(LibraryName("parallel_for" if found[1] else "single_task"), head, site)


def _entry(everything: Function, startup: tuple[Statement, ...], unit: TranslationUnit) -> Function:
    """An inlined function's parameters are declared before its call."""
    for main in (each for copies in unit.host.followed.values() for each in copies if each.name == "main"):
        declared = (each.variable for each in everything.body.statements if isinstance(each, Declare))
        parameters = (each for each in declared if main.span.holds(each.span) and each.span != main.span)
        body = replace(main.body, statements=(*startup, *main.body.statements))
        return replace(main, parameters=tuple(parameters), body=body)
    return everything


def function_words(chunks: Iterable[Parsed]) -> dict[str, frozenset[str]]:
    """Functions of one name count as one."""
    found: dict[str, frozenset[str]] = {}
    for name, words in (each for parsed in chunks for each in parsed.functions):
        found[name] = found[name] | words if name in found else words
    return found


def _mark_exported(unit: TranslationUnit, sources: SourceMap) -> None:
    """All but the functions with internal linkage that are named only in calls that were followed."""
    for node, copies in unit.host.followed.items():
        name = next(iter(copies)).name
        if node.kind == "lambda_expression" or name not in unit.host.launchers:
            continue
        head = node.chunk.text[: node.part("body").start]
        hidden = _INTERNAL.search(head) and PurePath(sources.locate(node.span).path).suffix in CPP_SUFFIXES
        mention = re.compile(rf"\b{re.escape(name)}\b")
        texts = unit.declared.texts.values()
        exported = (
            not hidden or sum(len(mention.findall(text)) for text in texts) > len(set(copies.values())) + 1
        )
        for function in copies:
            function.is_exported = exported


def _blaming_syntax(lowered: Lowered, unit: TranslationUnit) -> Lowered:
    missing = {problem.undefined for problem in lowered.problems}
    for node in unit.host.unparsed if missing else ():
        if not missing.isdisjoint(re.findall(r"\w+", node.text)):
            return replace(lowered, problems=(statements.syntax_error(node).problem,))
    return lowered


def _callers(chunks: list[Parsed], callees: Iterable[str]) -> set[str]:
    """These names, and those of the functions that may lead to a call of one."""
    found = set(callees)
    while reached := {
        name
        for parsed in chunks
        if not parsed.words.isdisjoint(found)
        for name, words in (*parsed.functions, *_types(parsed.root))
        if name not in found and not words.isdisjoint(found)
    }:
        found |= reached
    return found


@per_node
def _types(root: Node) -> list[tuple[str, frozenset[str]]]:
    """The types whose objects can be called, with the words that a call leads to, as it names none."""
    found, pending = [], [root]
    for node in pending:
        name, parts = node.get("name"), [node]
        if node.kind in records.KINDS and (body := node.get("body")):
            calls = (each for each in body.children if _CALL_OPERATOR.search(each.text.partition("{")[0]))
            parts = [*calls, *filter(None, [node.child("base_class_clause")])]
        if name and node.kind in (*records.KINDS, "alias_declaration"):
            words = frozenset(word for part in parts for word in _WORD.findall(part.text))
            found.append((names.split_template_id(name)[0], words))
        if node.kind != "function_definition":
            pending += node.children
    return found


def _routines(scope: Scope, *, launching: bool) -> Iterator[Routine]:
    """Every function, and the member functions of every class. `launching` spares classes with no launch."""
    unit = scope.unit
    yield from unit.declared.routines
    for owner, node, inner in list(unit.declared.classes):
        outside = (routine.node for _, routine in unit.declared.out_of_line.get(owner, ()))
        if launching and not any(host.may_launch(each, scope) for each in (node, *outside)):
            continue
        try:
            with unit.collecting():
                meaning = names.used(inner.names[owner], owner, node.span, inner)
                if isinstance(meaning, Template) and launching:
                    meaning = templates.instantiate(
                        meaning, list(_placeholder_arguments(meaning.parameters).values()), node.span
                    )
        except (Unreadable, Unparsed):
            continue
        yield from _members(meaning, scope)


def _members(of: Entity, scope: Scope) -> Iterator[Routine]:
    if record := records.record_of(of, scope):
        members = [each for each in record.scope.names.values() if isinstance(each, Overloads)]
        for routine in (*record.constructors, *(routine for each in members for routine in each.routines)):
            routine.owner = record
            yield routine


def _placeholder_arguments(listed: Node | None) -> dict[str, Entity]:
    """For a template that nothing instantiates."""
    return {
        parameter.name: Pack(()) if parameter.is_pack else LibraryName(parameter.name, spelt=parameter.name)
        for parameter in templates.parameters_of(listed)
        if parameter.default is None
    }


def _run_instantiated(declarator: Node, scope: Scope) -> None:
    with contextlib.suppress(Unreadable, Unparsed), scope.unit.collecting():
        if declarator.kind in records.KINDS:
            for member in list(_members(names.qualified(declarator["name"], scope), scope)):
                if member.body and not member.template and host.may_launch(member.body, scope):
                    _run_uncalled(member, scope.unit)
            return
        named = names.qualified(declarators.declared_name(declarator) or declarator, scope)
        if not isinstance(named, Overloads) or not named.arguments:
            return
        for routine in named.routines:
            site = call_site.CallSite([], [], declarator.span, scope)
            host.call(_uncalled(routine, named.arguments), None, site)


def _uncalled(routine: Routine, arguments: Sequence[Entity] = ()) -> overloads.ResolvedOverload:
    parameters, span = templates.parameters_of(routine.template), routine.node.span
    bound = _placeholder_arguments(routine.template) | templates.positional(parameters, arguments, span)
    scope = templates.bound_scope(parameters, bound, routine.scope, span)
    formals = [overloads.formal(node, None, scope) for node in routine.parameters]
    return overloads.ResolvedOverload(
        routine.name, routine, scope, formals, overloads.result_of(routine, scope)
    )


def _run_uncalled(routine: Routine, unit: TranslationUnit) -> None:
    known, span = set(unit.host.kernels), routine.node.span
    try:
        with unit.collecting():
            receiver = objects.unknown(routine.owner, span, routine.scope) if routine.owner else None
            host.call(_uncalled(routine), receiver, call_site.CallSite([], [], span, routine.scope))
    except (Unreadable, Unparsed):
        return
    open_names = {
        *_placeholder_arguments(routine.template),
        *_placeholder_arguments(
            routine.owner.template.parameters if routine.owner and routine.owner.template else None
        ),
    }
    mention = re.compile(rf"\b{re.escape(routine.name)}\s*[<(]")
    failed_calls = (
        p
        for at, p in unit.host.lost
        if mention.search(unit.declared.texts.get(at.chunk, ""), at.start, at.end)
    )
    why = next(failed_calls, None) or LoweringProblem(
        (routine.declarator or routine.node).span,
        f"nothing here instantiates `{routine.name}`, so its template arguments are not known",
    )
    for key in unit.host.kernels.keys() - known:
        lowered = unit.host.kernels[key]
        if any(problem.undefined in open_names for problem in lowered.problems):
            unit.host.kernels[key] = replace(
                lowered, problems=(why, *(p for p in lowered.problems if p.is_syntax))
            )


def _lost_launches(chunks: list[Parsed], unit: TranslationUnit, is_own: IsOwn) -> Iterator[LoweringProblem]:
    """Launches that host code was not followed to."""

    def covers(outer: Span, inner: Span) -> bool:
        return outer.chunk == inner.chunk and outer.start <= inner.end and inner.start <= outer.end

    for parsed in chunks:
        if parsed.words.isdisjoint(LAUNCHES):
            continue
        for match in (_UNPARSED_LAUNCH if parsed.root.broken else _LAUNCH).finditer(parsed.text):
            span = Span(parsed.id, *match.span(1))
            cause = next((problem for where, problem in unit.host.lost if covers(where, span)), None)
            if any(covers(seen, span) for seen in unit.host.launched):
                continue
            is_open = not any(covers(seen, span) for seen in unit.host.decided)
            if is_open and not cause and unit.host.lost:
                cause = _failed_call(parsed, chunks, unit)
            if cause or (is_open and (is_own(span) or not unit.host.kernels)):
                why = "could not be read" if is_own(span) else "is left out, as nothing here instantiates it"
                unread = LoweringProblem(span, f"the kernel of this `{match[1]}` {why}")
                yield statements.syntax_error(parsed.root).problem if parsed.root.broken else cause or unread


def _lost_callers(chunks: list[Parsed], unit: TranslationUnit, is_own: IsOwn) -> Iterator[LoweringProblem]:
    """A function that was never followed may launch other instantiations of a kernel that was found."""
    followed = {node.span for node in unit.host.followed}
    for parsed in (each for each in chunks if not each.words.isdisjoint(unit.host.launchers)):
        for node in _definitions(parsed.root):
            if node.span in followed or not ((body := node.get("body")) and is_own(node.span)):
                continue
            if name := next(
                (each for each in _CALLED.findall(body.text) if each in unit.host.launchers), None
            ):
                why = f"this function was not read, so its instantiations of `{name}` may be left out"
                yield LoweringProblem(node["declarator"].span, why)


@per_node
def _definitions(root: Node) -> list[Node]:
    return [node for node in root.descendants() if node.kind == "function_definition"]


def _failed_call(parsed: Parsed, chunks: list[Parsed], unit: TranslationUnit) -> LoweringProblem | None:
    """Why a call that leads to this chunk's launches could not be followed."""
    callers = _callers(chunks, (name for name, words in parsed.functions if not words.isdisjoint(LAUNCHES)))
    for at, problem in unit.host.lost:
        if not callers.isdisjoint(re.findall(r"\w+", unit.declared.text_of(at))):
            return problem
    return None


def _mark_host_pipes(unit: TranslationUnit) -> None:
    """Only the experimental pipes can have the host at one end."""
    for spelt, writes in unit.host.transfers:
        if (spelt, not writes) not in unit.host.transfers:
            unit.channels[spelt].external = True


def lower_functions(
    chunks: list[Parsed], unit: TranslationUnit, is_wanted: Callable[[Routine], bool] = lambda _: True
) -> tuple[Function, ...]:
    """Every function that is not a template, for offload estimates. What cannot be read in them is no gap."""
    scope = declare_all(chunks, unit)
    routines = [
        routine
        for routine in _routines(scope, launching=False)
        if routine.body and not routine.is_generic and is_wanted(routine)
    ]
    with unit.collecting():
        for routine in reversed(routines):
            unit.checkpoint()
            if not any(key[0] is routine for key in unit.instances):
                try:
                    functions.lower_uncalled(_uncalled(routine))
                except (Unreadable, Unparsed):
                    continue
    wanted = set(routines)
    lowered = [(key[0], instance.function) for key, instance in unit.instances.items() if key[0] in wanted]
    return tuple(function for _, function in sorted(lowered, key=lambda entry: routines.index(entry[0])))


def headless_bodies(chunks: Iterable[Parsed]) -> Iterator[LoweringProblem]:
    """In `void f(a) int a; { }` a declaration ends before the body starts."""
    why = "this function declares its parameters in the style of K&R C, and is not read"
    return (LoweringProblem(Span(parsed.id, 0, 1), why) for parsed in chunks if parsed.text.startswith("{"))
