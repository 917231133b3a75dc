"""Finds the kernels and channels of an OpenCL design, and lowers those that an edit has touched."""

from collections import defaultdict
from collections.abc import Hashable, Iterable

from loopsight.lowering.cache import LoweringCache, Parsed
from loopsight.lowering.core.entities import Lazy, Lowered, Overloads, Routine, Unreadable
from loopsight.lowering.core.scope import Scope, TranslationUnit
from loopsight.lowering.cxx import declarators, file_scope, statements
from loopsight.lowering.libraries.opencl.opencl_kernels import is_kernel, lower_kernel
from loopsight.source.positions import Span
from loopsight.syntax.tree import Unparsed


def lower_opencl(chunks: Iterable[Parsed], unit: TranslationUnit, cache: LoweringCache) -> list[Lowered]:
    scope = Scope(unit)
    kernels: list[tuple[Parsed, Routine]] = []
    channels: list[tuple[str, Lazy, Span]] = []
    declarers: dict[str, list[Parsed]] = defaultdict(list)
    for parsed in chunks:
        unit.checkpoint()
        for node in parsed.root.children:
            declared = list(file_scope.declarations(node, scope))
            if any(_redefines(name, meaning, scope) for name, meaning in declared):
                scope = scope.child()
                declared = list(file_scope.declarations(node, scope))
            is_unparsed = node.broken or (node.kind == "function_definition" and not declared)
            if is_unparsed and not any(
                isinstance(meaning, Routine) and is_kernel(meaning) for _, meaning in declared
            ):
                unit.report(statements.syntax_error(node))
            for name, meaning in declared:
                _bind(name, meaning, scope)
                declarers[name.split()[-1] if name.strip() else name].append(parsed)
                if isinstance(meaning, Routine) and is_kernel(meaning):
                    kernels.append((parsed, meaning))
                elif isinstance(meaning, Lazy) and "channel" in declarators.words_of(node):
                    channels.append((name, meaning, node.span))
    for name, lazy, span in channels:
        try:
            with unit.collecting():
                unit.force(lazy, name, span)
        except (Unreadable, Unparsed):
            continue  # The kernels that use it say so.
    lowered: dict[Hashable, Lowered] = {}
    for parsed, routine in kernels:
        unit.checkpoint()
        needed = _dependencies(parsed, declarers)
        pragmas = tuple(
            (each.name, each.span) for at in needed for each in unit.float_pragmas(Span(at, 0, 0))
        )
        key = routine.node.span, unit.compiler, unit.literal_type, needed, pragmas
        lowered[key] = cache.kernels.get(key) or _lowered(routine, unit)
    cache.kernels = lowered
    return list(lowered.values())


def _redefines(name: str, meaning: Lazy | Routine, scope: Scope) -> bool:
    """Whether a later file of the design has its own meaning for a name."""
    known = scope.find(name)
    if isinstance(known, Overloads) and isinstance(meaning, Routine):
        overloaded = "overloadable" in meaning.node.chunk.text
        return not overloaded and meaning.body is not None and any(routine.body for routine in known.routines)
    return known is not None


def _bind(name: str, meaning: Lazy | Routine, scope: Scope) -> None:
    known = scope.find(name)
    if isinstance(meaning, Lazy):
        scope.names[name] = meaning
    elif isinstance(known, Overloads) and not _redefines(name, meaning, scope):
        known.routines.append(meaning)
    else:
        scope.names[name] = Overloads(name, [meaning])


def _lowered(routine: Routine, unit: TranslationUnit) -> Lowered:
    known = set(unit.channels)
    with unit.collecting() as problems:
        kernel = lower_kernel(routine)
    pipes = tuple(unit.channels.pop(name) for name in list(unit.channels) if name not in known)
    return Lowered(kernel, tuple(problems), pipes)


def _dependencies(start: Parsed, declarers: dict[str, list[Parsed]]) -> tuple[int, ...]:
    """Every chunk that declares a word of this one, and so on."""
    reached, seen = [start], {start}
    for parsed in reached:
        for word in sorted(filter(declarers.__contains__, parsed.words)):
            fresh = [other for other in declarers[word] if other not in seen]
            seen.update(fresh)
            reached += fresh
    return tuple(parsed.id for parsed in reached)
