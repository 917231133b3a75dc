"""Macro replacement on tokens: arguments, `#`, `##`, `__VA_OPT__` and rescanning."""

import re
from collections.abc import Callable
from typing import NamedTuple

from loopsight.errors import RefusedInput
from loopsight.limits import MAX_MACRO_NESTING, MAX_MACRO_TOKENS
from loopsight.preprocessor.macros import BUILT_IN, Macro
from loopsight.preprocessor.tokens import Token, as_pragma, split

_BODY_END = "\0"  # marks where a macro's replacement ends, and the macro may be used again
_NOTHING = ""  # stands for an empty argument until pasting is over
_CHARACTERS_PER_TOKEN = 16


class UnclosedCall(Exception):
    """The tokens ran out inside a macro's arguments."""


class Budget:
    """Counts the tokens of a whole design, so that macros that double themselves are refused early."""

    def __init__(self) -> None:
        self.spent = 0

    def spend(self, tokens: int, macro_name: str) -> None:
        self.spent += tokens
        if self.spent > MAX_MACRO_TOKENS:
            raise RefusedInput(
                f"macros expand to more than {MAX_MACRO_TOKENS:,} tokens, the limit, at `{macro_name}`"
            )

    def require(self, tokens: int, macro_name: str) -> None:
        """Refuses ahead of work that may take this much."""
        self.spend(tokens, macro_name)
        self.spent -= tokens

    def spend_on_text(self, characters: int, macro_name: str) -> None:
        self.spend(characters // _CHARACTERS_PER_TOKEN, macro_name)


class _Call(NamedTuple):
    macro: Macro
    site: Token  # the macro's name, stretched over the whole call
    arguments: dict[str, list[Token]]
    expanded: dict[str, list[Token]]


class Expander:
    """Expands one outermost macro call, or one condition."""

    def __init__(
        self,
        macros: dict[str, Macro],
        budget: Budget,
        built_in: Callable[[str], str],
        in_condition: bool = False,
    ) -> None:
        self.mistakes: list[str] = []
        self.quoted: list[tuple[Token, Token]] = []  # argument tokens under `#` or `##`, with their call
        self._macros = macros
        self._budget = budget
        self._built_in = built_in
        self._in_condition = in_condition
        self._active: set[str | None] = set()
        self._depth = 0

    def expand(self, tokens: list[Token]) -> list[Token]:
        result = []
        pending = tokens[::-1]
        while pending:
            token = pending.pop()
            macro = self._macros.get(token.text)
            if token.text == _BODY_END:
                self._active.discard(token.spelt_in)
            elif token.text == "defined" and self._in_condition:
                result.append(self._defined(token, pending))
            elif macro is None or token.final:
                result.append(token)
            elif macro.name in self._active:
                result.append(token._replace(final=True))
            elif call := self._read_call(macro, token, pending):
                replacement = self._replace(call)
                self._budget.spend(len(replacement) + 2, macro.name)
                self._active.add(macro.name)
                pending.append(Token(_BODY_END, False, 0, 0, macro.name))
                pending += reversed(replacement)
            else:
                result.append(token)
        return result

    def _peek(self, pending: list[Token]) -> str | None:
        while pending and pending[-1].text == _BODY_END:
            self._active.discard(pending.pop().spelt_in)
        return pending[-1].text if pending else None

    def _defined(self, operator: Token, pending: list[Token]) -> Token:
        parenthesised = self._peek(pending) == "(" and pending.pop()
        name = self._peek(pending) and pending.pop().text
        if parenthesised and self._peek(pending) == ")":
            pending.pop()
        return operator._replace(text=str(int(name in self._macros or name == "__has_include")))

    def _read_call(self, macro: Macro, name: Token, pending: list[Token]) -> _Call | None:
        if macro.parameters is None:
            return _Call(macro, name, {}, {})
        if self._peek(pending) != "(" or (macro.name == "_Pragma" and self._depth):
            return None
        taken, arguments = self._read_arguments(macro, pending)
        wanted = len(macro.parameters)
        if arguments == [[]] and not wanted:
            arguments = []
        elif macro.variadic and len(arguments) == wanted - 1:
            arguments.append([])
        if len(arguments) != wanted:
            self.mistakes.append(f"macro `{macro.name}` takes {wanted} arguments, not {len(arguments)}")
            pending += reversed(taken)
            return None
        site = name._replace(start=min(name.start, taken[-1].start), end=max(name.end, taken[-1].end))
        return _Call(macro, site, dict(zip(macro.parameters, arguments, strict=True)), {})

    def _read_arguments(self, macro: Macro, pending: list[Token]) -> tuple[list[Token], list[list[Token]]]:
        taken = [pending.pop()]
        arguments: list[list[Token]] = [[]]
        last = len(macro.parameters or ()) if macro.variadic else -1
        depth = 0
        while (text := self._peek(pending)) is not None:
            token = pending.pop()
            if text in self._active:
                token = token._replace(final=True)
            taken.append(token)
            if text == ")" and not depth:
                self._budget.spend(len(taken), macro.name)
                return taken, arguments
            if text == "," and not depth and len(arguments) != last:
                arguments.append([])
            else:
                depth += (text == "(") - (text == ")")
                arguments[-1].append(token)
        raise UnclosedCall

    def _replace(self, call: _Call) -> list[Token]:
        if call.macro.definition in BUILT_IN:
            return self._replace_built_in(call)
        self._budget.require(len(call.macro.definition), call.macro.name)
        tokens = [token for token in self._substitute(call, call.macro.body) if token.text]
        if tokens and tokens[0].spaced != call.site.spaced:
            tokens[0] = tokens[0]._replace(spaced=call.site.spaced)
        return tokens

    def _replace_built_in(self, call: _Call) -> list[Token]:
        site = call.site
        if call.macro.name != "_Pragma":
            return [site._replace(text=self._built_in(call.macro.name))]
        literal = "".join(token.text for token in self._expanded_argument(call, "text"))
        words = split(re.sub(r'\\(["\\])', r"\1", literal.partition('"')[2][:-1]))
        return as_pragma(site, [site._replace(text=word.text, spaced=word.spaced) for word in words])

    def _substitute(self, call: _Call, body: list[Token]) -> list[Token]:
        result: list[Token] = []
        index = 0
        while index < len(body):
            pasting = body[index].text == "##" and bool(result) and index + 1 < len(body)
            first = body[index + pasting]
            tokens, index = self._operand(call, body, index + pasting, pasting)
            if not pasting:
                result += tokens
            elif result[-1].text == "," and _is_rest(call.macro, first.text):
                result[-1:] = [result[-1], *tokens] if tokens[0].text else []
            else:
                result[-1:] = [*self._paste(call, result[-1], tokens[0]), *tokens[1:]]
        return result

    def _operand(self, call: _Call, body: list[Token], index: int, pasting: bool) -> tuple[list[Token], int]:
        """What the body's element at `index` stands for (never no token), and where the next one starts."""
        token, site = body[index], call.site
        following = body[index + 1].text if index + 1 < len(body) else None
        if token.text in call.arguments:
            raw = pasting or following == "##"
            tokens = call.arguments[token.text] if raw else self._expanded_argument(call, token.text)
            self._budget.spend(len(tokens), call.macro.name)
            if not tokens:
                return [site._replace(text=_NOTHING)], index + 1
            return [tokens[0]._replace(spaced=token.spaced), *tokens[1:]], index + 1
        if token.text == "__VA_OPT__" and following == "(" and call.macro.parameters:
            end = _closing(body, index + 1)
            present = self._expanded_argument(call, call.macro.parameters[-1])
            inner = [each for each in body[index + 2 : end] if each.text != "__VA_OPT__"]  # it may not nest
            tokens = self._substitute(call, inner) if present else []
            return tokens or [site._replace(text=_NOTHING)], end + 1
        text = token.text
        if text == "#" and following in call.arguments:
            text = self._stringify(call, call.arguments[following])
            index += 1
        return [
            Token(text, token.spaced, site.start, site.end, call.macro.definition, token.start)
        ], index + 1

    def _expanded_argument(self, call: _Call, parameter: str) -> list[Token]:
        if parameter not in call.expanded:
            if self._depth >= MAX_MACRO_NESTING:
                raise RefusedInput(
                    f"macro calls nest more than {MAX_MACRO_NESTING} deep, the limit, at `{call.macro.name}`"
                )
            self._depth += 1
            call.expanded[parameter] = self.expand(call.arguments[parameter])
            self._depth -= 1
        return call.expanded[parameter]

    def _stringify(self, call: _Call, tokens: list[Token]) -> str:
        self.quoted += [(token, call.site) for token in tokens]
        text = "".join(" " * token.spaced + _escaped(token.text) for token in tokens).replace("\n", " ")
        self._budget.spend(len(tokens), call.macro.name)
        self._budget.spend_on_text(len(text), call.macro.name)
        return f'"{text.strip()}"'

    def _paste(self, call: _Call, left: Token, right: Token) -> list[Token]:
        if not left.text or not right.text:
            return [left if left.text else right._replace(spaced=left.spaced)]
        self._budget.spend_on_text(len(left.text) + len(right.text), call.macro.name)
        if len(split(left.text + right.text)) > 1:
            return [left, right]  # `a.##b`: other compilers accept it, and the meaning is plain
        self.quoted += [(left, call.site), (right, call.site)]
        site = call.site
        return [left._replace(text=left.text + right.text, start=site.start, end=site.end, final=False)]


def _is_rest(macro: Macro, name: str) -> bool:
    return macro.variadic and macro.parameters is not None and name == macro.parameters[-1]


def _escaped(text: str) -> str:
    return text.replace("\\", "\\\\").replace('"', '\\"') if text[-1] in "\"'" else text


def _closing(tokens: list[Token], opening: int) -> int:
    depth = 0
    for index in range(opening, len(tokens)):
        depth += (tokens[index].text == "(") - (tokens[index].text == ")")
        if not depth:
            return index
    return len(tokens)
