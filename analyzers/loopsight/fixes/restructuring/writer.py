"""Writes the code of one step in the manner of the user's file."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import groupby

from loopsight.analyses.polynomial import Monomial, Polynomial
from loopsight.analyses.stencils import Grid
from loopsight.analyses.subscripts import Reference
from loopsight.dataflow.graph import Node as Symbol
from loopsight.fixes.draft import Refuse
from loopsight.fixes.editing import directives
from loopsight.fixes.editing.patch import Patch
from loopsight.fixes.editing.quoting import Lines, Replacements
from loopsight.fixes.editing.type_names import dimensions, plain_name, type_name
from loopsight.fixes.restructuring.kernel_view import KernelView, Level
from loopsight.fixes.restructuring.step import Factor, Step
from loopsight.ir import expressions as ir
from loopsight.ir.declarations import Variable
from loopsight.ir.expressions import Expression
from loopsight.ir.statements import Block, Declare, Statement
from loopsight.ir.types import Array, Pointer, Scalar, Type, Vector, next_power_of_two
from loopsight.ir.walk import walk
from loopsight.source.positions import Span
from loopsight.timing.bindings import LIMIT_COMMENT

Part = str | Iterable[str] | None
LANE_COUNTS = (1, 2, 4, 8, 16, 32, 64)
_USUAL_LIMIT = 4096
"""For a size that nothing states."""
_TIGHT = re.compile(r"-?[\w.:]+(?:\[[^\[\]]*\]|\([^()]*\))*|\([^()]*\)")


def flat(*parts: Part) -> Lines:
    return [
        line for part in parts if part is not None for line in ([part] if isinstance(part, str) else part)
    ]


def tight(text: str) -> str:
    """In parentheses, unless no operator can take it apart."""
    return text if _TIGHT.fullmatch(text) else f"({text})"


def plus(*terms: str) -> str:
    """A sum of sums, without zeros."""
    return " + ".join(term for term in terms if term != "0").replace("+ -", "- ") or "0"


class Writer:
    def __init__(self, view: KernelView) -> None:
        self.view, self.site, self.quote, self.layout = view, view.site, view.quote, view.quote.layout
        self.patch = Patch(view.site)
        self.assumptions: list[str] = []
        self.sizes: dict[str, int] = {}
        """Values for new arguments, with which the result describes the same problem."""
        self._constants: Lines = []
        self._factors: list[Factor] = []
        self._limits: dict[str, str] = {}
        self._used = set(re.findall(r"\w+", self._kernel_code()))
        self._file_scope = {each for text in self.site.sources.texts.values() for each in _defined(text)}

    def _kernel_code(self) -> str:
        place = self.site.sources.locate(self.view.kernel.span)
        return (
            f"{self.layout.code[place.start : place.end]} {self.site.sources.expanded(self.view.kernel.span)}"
        )

    @contextmanager
    def optional(self) -> Iterator[None]:
        """Around a part of a step that is left out if it is refused, with its constants and assumptions."""
        before = list(self._constants), dict(self._limits), list(self.assumptions)
        try:
            yield
        except Refuse:
            self._constants, self._limits, self.assumptions = before

    def name(self, *wishes: str) -> str:
        """For a variable: one that this kernel does not use, and that no macro has."""
        numbered = (f"{wishes[0]}{number}" for number in range(2, len(self._used) + 3))
        taken = self._used | self._file_scope | {each.name for each in self.view.arguments}
        name = next(each for each in (*wishes, *numbered) if each not in taken)
        self._used.add(name)
        return name

    def constant(self, wish: str, value: object, comment: str = "") -> str:
        name = self.patch.names.fresh(wish)
        line = (
            f"constexpr int {name} = {value};" if self.site.is_sycl else f"#define {name} {tight(str(value))}"
        )
        self._constants.append(f"{line}  // {comment}" if comment else line)
        return name

    def factor(
        self, wish: str, values: Sequence[int], start: int, comment: str, trips: int | None = None
    ) -> str:
        name = self.constant(wish, start, comment)
        self._factors.append(Factor(name, tuple(values), start, trips))
        return name

    def at_most(self, size: Polynomial, *, exactly: bool = False) -> tuple[str, int]:
        """A constant expression that `size` does not exceed, and its value. Limits are named and assumed.

        They leave room above the stated sizes, unless they are to be `exactly` those.
        """
        subscripts, values = self.view.subscripts, dict(self.view.bindings.values)
        free = sorted(subscripts.folded(size).symbols, key=lambda symbol: symbol.id)
        rises = all(factor > 0 for monomial, factor in subscripts.folded(size).terms.items() if monomial)
        if not rises or any(subscripts.variables.get(symbol) not in self.view.arguments for symbol in free):
            raise Refuse("the size of what would be kept on chip does not follow from the kernel's arguments")
        limits = {}
        for symbol in free:
            stated = int(values.get(subscripts.variables[symbol].name, _USUAL_LIMIT))
            limits[symbol] = stated if exactly else _with_room(stated)
        names = {symbol: self._limit(subscripts.variables[symbol].name, limits[symbol]) for symbol in free}
        return self.spell(size, names=names), int(subscripts.folded(size).evaluate(limits.get) or 0)

    def limit_of(self, argument: str, stated: int | None) -> str:
        """The same for an argument of the kernel, or of the result."""
        return self._limit(argument, _with_room(stated or _USUAL_LIMIT))

    def _limit(self, argument: str, value: int) -> str:
        if argument not in self._limits:
            comment = f"{LIMIT_COMMENT} {argument}"
            earlier = re.search(rf"(\w+) (?:= )?{value};?  // {comment}\b", self.layout.text)
            if earlier and (not self.site.is_sycl or earlier[1] in self._used):
                self._limits[argument] = earlier[1]
            else:
                self._limits[argument] = self.constant(f"MAX_{argument.upper()}", value, comment)
            self.assumptions.append(f"`{argument}` is at most `{self._limits[argument]}` ({value:,})")
        return self._limits[argument]

    def spell(self, value: Polynomial, *, names: Mapping[Symbol, str] | None = None, signed: str = "") -> str:
        """In the user's names. With `signed`, unsigned variables are cast to that type."""
        subscripts = self.view.subscripts

        def word(symbol: Symbol) -> str:
            if names and symbol in names:
                return names[symbol]
            if symbol in subscripts.constants:
                return self._constant_word(subscripts.constants[symbol][0], signed)
            variable = subscripts.variables.get(symbol)
            if variable is None or variable.name not in self._used | {
                each.name for each in self.view.arguments
            }:
                raise Refuse("a subscript or a bound cannot be spelt in the kernel's own names")
            if variable in self.view.arguments and self.site.is_sycl and variable.name not in self._used:
                raise Refuse("a subscript depends on the range of an accessor")
            is_unsigned = isinstance(variable.type, Scalar) and variable.type.kind == "uint"
            return f"({signed}){variable.name}" if signed and is_unsigned else variable.name

        def rank(term: tuple[Monomial, int]) -> tuple[bool, bool, int]:
            return term[1] < 0, not term[0], -len(term[0])

        terms = []
        for monomial, factor in sorted(value.terms.items(), key=rank):
            words = [word(symbol) for symbol in reversed(monomial)]
            product = " * ".join([str(abs(factor))] * (abs(factor) != 1 or not words) + words)
            terms.append("-" * (factor < 0) + product)
        return plus(*terms)

    def _constant_word(self, name: str, signed: str) -> str:
        """A macro may lack its parentheses, and a constant may be unsigned."""
        typed = (e for e in self.view.subscripts.values if self.site.sources.editable(e.span))
        use = next(each for each in typed if self.site.text(each.span) == name)
        word = self.site.operand(use.span)
        return f"({signed}){word}" if signed and getattr(use.type, "kind", None) == "uint" else word

    def type_of(self, variable: Variable) -> str:
        return type_name(self.site, variable.type, variable)

    def element_of(self, reference: Reference) -> str:
        assert reference.array is not None
        return type_name(self.site, reference.place.type, reference.array)

    def zero(self, of: Type) -> str:
        if isinstance(of, Vector):
            name = plain_name(self.site, of)
            return f"{name}(0)" if self.site.is_sycl else f"({name})(0)"
        if not isinstance(of, Scalar):
            raise Refuse("the elements are structs, which have no plain zero")
        return {32: "0.0f", 64: "0.0"}.get(of.bits, "0") if of.kind == "float" else "0"

    def worst(self, of: Type, *, greatest: bool) -> str | None:
        """What never wins the search for the greatest, or for the least."""
        if not isinstance(of, Scalar) or of.kind == "bool":
            return None
        if of.kind == "float":
            return "-INFINITY" if greatest else "INFINITY"
        name = {8: "SCHAR", 16: "SHRT", 32: "INT", 64: "LONG"}.get(of.bits)
        if name and of.kind == "uint":
            return "0" if greatest else f"U{name.replace('SCHAR', 'CHAR')}_MAX"
        return name and f"{name}_{'MIN' if greatest else 'MAX'}"

    def element_at(self, reference: Reference, subscript: str) -> str:
        array = reference.array
        if array is None or not isinstance(array.type, Pointer) or array.type.pointee != reference.place.type:
            raise Refuse(f"line {self.view.line(reference.place)} does not read whole elements of a buffer")
        return f"{array.name}[{subscript}]"

    def element_in(self, reference: Reference, grid: Grid, coordinates: Sequence[Polynomial]) -> str:
        rows = zip(coordinates[:-1], grid.strides, strict=False)
        terms = [f"{tight(self.spell(row))} * {tight(self.spell(stride))}" for row, stride in rows]
        return self.element_at(reference, plus(self.spell(grid.base), *terms, self.spell(coordinates[-1])))

    def declaration(self, declaration: Declare, replacements: Replacements | None = None) -> Lines:
        """By itself, though it may be typed in a list of several."""
        if sum(each.span == declaration.span for each in self.site.code.declarations.values()) == 1:
            return [self.quote.text(declaration, replacements)]
        variable, initial = declaration.variable, declaration.initial
        if isinstance(variable.type, Array) and not (initial or variable.directives):
            return ["__local " * (variable.space == "local") + self.array_like(variable)]
        if not isinstance(variable.type, Scalar | Vector):
            raise Refuse(f"`{variable.name}` shares its declaration with other variables")
        value = f" = {self.quote.text(initial, replacements)}" if initial else ""
        is_fixed = initial is not None and variable not in self.view.changed
        return [f"{'const ' * is_fixed}{self.type_of(variable)} {variable.name}{value};"]

    def array_like(self, variable: Variable, lengths: str = "") -> str:
        """Its declaration, with `lengths` before any dimensions of its own."""
        element: Type = variable.type
        while isinstance(element, Array):
            element = element.element
        own = dimensions(self.site, variable) if isinstance(variable.type, Array) else []
        lengths += "".join(f"[{each}]" for each in own)
        return f"{type_name(self.site, element, variable)} {variable.name}{lengths};"

    def declarations(
        self, declarations: Iterable[Declare], replacements: Replacements | None = None
    ) -> Lines:
        return [line for each in declarations for line in self.declaration(each, replacements)]

    def statements(
        self, statements: Sequence[Statement], replacements: Replacements, instead: dict[Declare, Lines]
    ) -> Lines:
        """Statements of one block, not all of them neighbours, with other lines for some declarations."""
        siblings = (
            getattr(self.site.code.parents.get(statements[0]), "statements", statements) if statements else ()
        )
        chosen = set(statements)
        apart = {each.span for each in siblings if each in instead or each not in chosen}
        lines: Lines = []
        for is_apart, group in groupby(siblings, lambda each: each.span in apart):
            run = [each for each in group if each in chosen]
            if not is_apart:
                lines += self.quote.lines(run, replacements)
            for each in (each for each in run if is_apart and isinstance(each, Declare)):
                lines += instead[each] if each in instead else self.declaration(each, replacements)
        return lines

    def test(self, condition: Expression, answer: bool, replacements: Replacements | None = None) -> str:
        """As an operand of `&&`."""
        text = self.quote.text(condition, replacements)
        is_comparison = isinstance(condition, ir.Binary) and condition.type.size == 1
        return f"!{tight(text)}" if not answer else text if is_comparison else tight(text)

    def renamed(self, within: Expression | Statement, variable: Variable, text: str) -> dict[Span, str]:
        return {
            each.span: text
            for each in walk(within)
            if isinstance(each, ir.Name) and each.variable is variable
        }

    def strided(self, level: Level, counter: str, step: str) -> str:
        """The loop's header, for a new counter with a larger step."""
        test = self.quote.text(level.condition, self.renamed(level.condition, level.counter, counter))
        start = f"{self.type_of(level.counter)} {counter} = {self.quote.text(level.first)}"
        return f"for ({start}; {test}; {counter} += {step})"

    def scope(self, *parts: Part) -> Lines:
        return ["{", *(self.layout.step + line if line else "" for line in _trimmed(flat(*parts))), "}"]

    def block(self, header: str, *parts: Part, braced: bool = False) -> Lines:
        inner = [self.layout.step + line if line else "" for line in _trimmed(flat(*parts))]
        if len(inner) == 1 and not braced and re.fullmatch(r"\s*[\w.]+(\[.*\])? [-+*]?= [^;]*;", inner[0]):
            return [header, *inner]
        return [*([header, "{"] if self.layout.braces_on_own_line else [f"{header} {{"]), *inner, "}"]

    def joined(self, then: Lines, otherwise: Lines) -> Lines:
        """A braced `if` and its `else`."""
        if self.layout.braces_on_own_line or not otherwise:
            return [*then, *otherwise]
        return [*then[:-1], f"{then[-1]} {otherwise[0]}", *otherwise[1:]]

    def when(self, tests: Iterable[str], *parts: Part) -> Lines:
        condition = " && ".join(tests)
        return self.block(f"if ({condition})", *parts) if condition else flat(*parts)

    def loop(self, counter: str, count: str, *parts: Part) -> Lines:
        return self.block(f"for (int {counter} = 0; {counter} < {count}; {counter}++)", *parts)

    def unrolled(self, counter: str, count: str, *parts: Part) -> Lines:
        return [self.unroll(), *self.loop(counter, count, *parts)]

    def unrolled_down(self, counter: str, first: str, last: str, *parts: Part) -> Lines:
        header = f"for (int {counter} = {first}; {counter} >= {last}; {counter}--)"
        return [self.unroll(), *self.block(header, *parts)]

    def unroll(self, *factor: object) -> str:
        return directives.spelt(self.site, "unroll", *factor)

    def with_attributes(self, declaration: str, attributes: Mapping[str, object]) -> str:
        spelt = [directives.spelt(self.site, name, value) for name, value in attributes.items()]
        return " ".join([*spelt, declaration] if self.site.is_sycl else [declaration, *spelt]) + ";"

    def ivdep(self, array: str | None, safelen: str | None = None) -> str:
        return directives.spelt_ivdep(self.site, array, safelen)

    def replace(self, statement: Statement, *parts: Part) -> None:
        """Its directives go too."""
        lines, layout, (start, end) = _trimmed(flat(*parts)), self.layout, self.quote.extent(statement)
        parent = self.site.code.parents.get(statement)
        indent = layout.indent(self.site.place(statement.span).start)
        if parent is not None and not isinstance(parent, Block):
            indent = layout.indent(self.site.place(parent.span).start)
            start = len(layout.text[: layout.with_comments(start)].rstrip())
            if layout.code_end(start) == start:
                lines = self.block("", lines)
            else:
                lines = ["", "{", *(layout.step + line for line in lines), "}"]
        elif layout.starts_line(start):
            start = layout.with_comments(start)
            start = layout.line_start(start)
            lines = [self._laid_out(lines[0], indent), *lines[1:]] if lines else [""]
        elif len(lines) > 1:
            indent += layout.step * (parent is not None)
            lines = ["", *lines, ""] if parent else lines
        rest = (self._laid_out(line, indent) for line in lines[1:])
        self.patch.splice(self.quote.path, start, end, layout.newline(start).join([*lines[:1], *rest]))

    def replace_body(self, body: Block, *parts: Part) -> None:
        start, end = self.quote.extent(body)
        indent, newline = self.layout.indent(end - 1), self.layout.newline(start)
        lines = (
            self._laid_out(line, indent + self.layout.step)
            for line in _trimmed(flat(self._own_constants(), *parts))
        )
        self.patch.splice(self.quote.path, start + 1, end - 1, newline.join(["", *lines, indent]))

    def _own_constants(self) -> Lines:
        """In SYCL they are declared in the kernel."""
        own, self._constants = (self._constants, []) if self.site.is_sycl else ([], self._constants)
        return own

    def _laid_out(self, line: str, indent: str) -> str:
        return (
            line.lstrip()
            if not line or (line.lstrip()[:1] == "#" and self.layout.pragmas_at_margin)
            else indent + line
        )

    def step(self, action: str, host: str | None = None) -> Step:
        if self._constants and self.site.is_sycl:
            self.patch.at_top(self.view.kernel.body, self._constants)
        elif self._constants:
            layout, start = self.layout, self.site.sources.locate(self.view.kernel.span).start
            above = layout.with_comments(layout.with_directives(start))
            last = layout.code_end(above)
            follows_macros = (
                layout.is_directive(max(last - 1, 0))
                and "define" in layout.code[layout.line_start(last) : last]
            )
            at = layout.next_line(last) if follows_macros else layout.line_start(above)
            text = "".join(
                line + layout.newline(at) for line in [*self._constants, *[""] * (not follows_macros)]
            )
            self.patch.splice(self.quote.path, at, at, text)
        return Step(
            action,
            self.patch.edits(),
            tuple(dict.fromkeys(self.assumptions)),
            host,
            tuple(self._factors),
            tuple(self.sizes.items()),
        )


def _with_room(size: int) -> int:
    return min(next_power_of_two(size), -(-size // 512) * 512)


def _trimmed(lines: Lines) -> Lines:
    """Without blank lines at its ends or in a row."""
    kept = [line for at, line in enumerate(lines) if line or (at and lines[at - 1])]
    return kept[:-1] if kept and not kept[-1] else kept


def _defined(text: str) -> list[str]:
    return re.findall(r"#\s*define\s+(\w+)", text)
