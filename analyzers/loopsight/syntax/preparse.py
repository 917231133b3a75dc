"""Respells what the C++ grammar would misread. Offsets are kept, and nodes show the text as it was."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from loopsight.syntax.brackets import LITERAL, closing, comma_separated

_OPENCL = re.compile(
    rf"{LITERAL}"
    r"|\b(?:(?P<nameless>kernel(?=\s*;))|(?P<qualifier>(?:__)?(?:global|local|constant|private|generic|kernel|read_only|write_only|read_write)"
    r"|channel(?=\s+\w+[\s<]))\b"
    r"|(?P<dropped>pipe(?=\s+\w+\s+\w))"
    r"|(?P<reserved>class|new|delete|this|template|operator|namespace|using|try|catch|throw|friend|public"
    r"|virtual|export|typename|mutable|explicit|concept|requires|and|or|xor|not|compl)\b"
    r"|a[pc]_u?int\s*<)"
    r"|<[<=]|(?P<less><)"
)
_CPP = re.compile(
    rf"{LITERAL}"
    r"|(?P<dropped>\bextern\s+template\b[^;{}]*|\b(?:__extension__|__cdecl|typename(?=\s+(?:::\s*)?\w+\s*(?:::|<)))\b)"
    r"|(?<!template)(?<!operator)\s(?P<less><)\s(?=[^<>;{}]{0,200}(?:&&|\|\||\?)[^<>;{}]{0,200}\s>[\s=>])"
)


# Whether `(name) - x` is a cast is left to `casts`. As a number, the name is never taken for a type.
# Before another cast, as in `(word)(uchar)x`, it can only be one.
_TYPE_WORDS = "void|char|short|int|long|unsigned|signed|float|double|bool"
_QUALIFIED = r"(?:[A-Za-z_]\w*(?:<[\w\s:,]{1,80}>)?::){0,8}[A-Za-z_]\w*"
_DOUBTFUL_CAST = re.compile(
    rf"\(\s*(?!(?:{_TYPE_WORDS}|true|false|this)\b)({_QUALIFIED})(?=\s*\)\s*(?:[*&(]|\+(?!\+)|-(?![->])))"
    r"(?!\s*\)(?:\s*\([\w\s:*<>,]{1,80}\)){1,8}\s*[\w~{]"
    rf"|\s*\)\s*\(\s*(?:(?:{_TYPE_WORDS})\b[\w\s*]{{0,80}}|[\w\s:]{{1,80}}\*\s*)\))"
)
_CASE_RANGE = re.compile(r"(\bcase\b[^:;]{1,200}?)\.\.\.")
_SWITCH = re.compile(r"\bswitch\s*(?=\()")
_HALF_LITERAL = re.compile(r"(?<![\w.])(\.?\d[\w.]*?(?:[eEpP][-+]\d+)?)[hH]\b")
_RESTRICT = re.compile(r"(&\s*)?\b__restrict(?:__)?\b")
_NUMBER_VARIABLE = re.compile(rf"\b(?:{_TYPE_WORDS}|u?int|\w+_t)\s+(\w+)\s*[=;,)]")
_MAYBE_LESS = re.compile(r"(?<![\w:.>])(\w+)\s*<(?![<=]|[\w:,\s]{0,200}>(?!>)|\s*\d\s*>)")
_UNPARSABLE = re.compile(
    rf"{LITERAL}|(?P<typeof>\b(?:__)?typeof(?:__)?\s*(?=\()|\bdecltype\s*(?=\())"
    r"|(?P<width>\b(?:(?:un)?signed\s+)?_(?:Bit|Ext)Int\s*(?=\())"
    r"|=\s*(?P<braces>(?=\{[^{};]{0,200}\}\s*[,)]))"
    r"|(?:\breturn|[-+*/%=&|^!~?:;,({}\[<])\s*(?P<sequence>(?=\())"
)
_MACRO_HEAD = re.compile(r'^([ \t]*[A-Z][A-Z_]+\s*)\(([^;{}"]{0,200}"[^;{}]{0,400})\)(?=\s*\{)', re.MULTILINE)
"""As `TEST_CASE("name") {`, whose header is missing. It is read as a function's head."""
_ASSIGNS = re.compile(r"(?<![=!<>])=(?!=)|<<=|>>=")
_OPERAND_FOLLOWS = re.compile(r"\s*[({]")


def _template_arguments(depth: int) -> str:
    nested = f"|{_template_arguments(depth - 1)}" if depth else ""
    return rf"<(?:[\w\s,:*+/-]{nested}){{0,200}}>"


_MEMBER_TEMPLATE = re.compile(
    rf"((?:\.|->)(?:[A-Za-z_]\w*(?=<)| [A-Za-z_]\w*)) ?(?!<>){_template_arguments(8)}(?=\s*\()"
)


class Placeholder(NamedTuple):
    """Code that the grammar sees as one name, and that is parsed apart."""

    kind: Literal["typeof", "width", "sequence", "braces"]
    start: int
    opening: int
    end: int


def rewrite_for_grammar(code: str, *, opencl: bool) -> str:
    code = _DOUBTFUL_CAST.sub(lambda match: match[0].removesuffix(match[1]) + "1" * len(match[1]), code)
    if "switch" in code:
        code = _SWITCH.sub(_braceless_as_while, _CASE_RANGE.sub(r"\1|| ", code))
    if "__restrict" in code:
        code = _RESTRICT.sub(lambda match: (match[1] or "restrict").ljust(len(match[0])), code)
    if opencl:
        return _OPENCL.sub(_respelt, _HALF_LITERAL.sub(r"\1f", code))
    code = _MACRO_HEAD.sub(lambda match: f"{match[1]}({' ' * len(match[2])})", code)
    numbers = set(_NUMBER_VARIABLE.findall(code))
    code = _MAYBE_LESS.sub(lambda match: match[0][:-1] + ">" if match[1] in numbers else match[0], code)
    return _CPP.sub(_respelt, code)


def _braceless_as_while(switch: re.Match[str]) -> str:
    """The grammar wants a block after `switch`. The parser gives the node its kind back."""
    end = closing(switch.string, switch.end())
    braceless = end and not switch.string[end : end + 4000].lstrip().startswith("{")
    return switch[0].replace("switch", "while ") if braceless else switch[0]


def placeholders(code: str) -> Iterator[Placeholder]:
    """Sound code that the grammar refuses: `(a = 1, b)`, `typeof(a)`, `decltype(a)(b)`, `_BitInt(9)`,
    and braces as a default argument.
    """
    position = 0
    while match := _UNPARSABLE.search(code, position):
        position = opening = match.end()
        end = closing(code, opening) if match.lastgroup else None
        if end is None:
            continue
        if match["braces"] is not None:
            yield Placeholder("braces", opening, opening, end)
        elif match["sequence"] is not None:
            items = comma_separated(code, opening + 1, end - 1)
            if len(items) < 2 or not _ASSIGNS.search(code, *items[0]) or "..." in code[slice(*items[-1])]:
                continue
            yield Placeholder("sequence", opening, opening, end)
        elif not match[0].startswith("decltype") or _OPERAND_FOLLOWS.match(code, end):
            yield Placeholder("width" if match["width"] else "typeof", match.start(), opening, end)
        else:
            continue
        position = end


def hide_member_templates(code: str) -> tuple[str, dict[int, int]]:
    """Blanks the `<4>` of `x.slc<4>(i)`, which reads as two comparisons. Gives where each starts and ends."""
    hidden = {}

    def blanked(match: re.Match[str]) -> str:
        hidden[match.end(1)] = match.end()
        return match[1].ljust(len(match[0]))

    return _MEMBER_TEMPLATE.sub(blanked, code), hidden


def _respelt(match: re.Match[str]) -> str:
    text = match[0]
    match match.lastgroup:
        case "qualifier":
            return "const".ljust(len(text))
        case "dropped":
            return " " * len(text)
        case "reserved" | "nameless":  # `T kernel;` declares nothing, and compiles.
            return "_" * len(text)
        case "less":
            # `>` binds as `<` does, and cannot be taken for the start of template arguments.
            return text.replace("<", ">")
    return text
