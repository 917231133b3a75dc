"""Respells what the C++ grammar would misread. Offsets are kept, and nodes show the text as it was."""

import re

from loopsight.syntax.brackets import LITERAL

_OPENCL = re.compile(
    rf"{LITERAL}"
    r"|\b(?:(?P<qualifier>(?:__)?(?:global|local|constant|private|generic|kernel|read_only|write_only|read_write)"
    r"|channel(?=\s+\w+[\s<]))\b"
    r"|(?P<dropped>pipe(?=\s+\w+\s+\w))"
    r"|(?P<reserved>class|new|delete|this|template|operator|namespace|using|try|catch|throw|friend|public"
    r"|virtual|export|typename|mutable|explicit|concept|requires|and|or|xor|not|compl)\b"
    r"|a[pc]_u?int\s*<)"
    r"|<[<=]|(?P<less><)"
)
_CPP = re.compile(
    rf"{LITERAL}"
    r"|(?P<dropped>\b(?:__extension__|__cdecl|typename(?=\s+(?:::\s*)?\w+\s*(?:::|<)))\b)"
    r"|(?<!template)(?<!operator)\s(?P<less><)\s(?=[^<>;{}]{0,200}(?:&&|\|\||\?)[^<>;{}]{0,200}\s>[\s=>])"
)


# Whether `(name) - x` is a cast is left to `casts`. As a number, the name is never taken for a type.
_DOUBTFUL_CAST = re.compile(
    r"\(\s*(?!(?:void|char|short|int|long|unsigned|signed|float|double|bool|true|false|this)\b)"
    r"([A-Za-z_]\w*)(?=\s*\)\s*(?:[*&(]|\+(?!\+)|-(?![->])))"
)


_MEMBER_TEMPLATE = re.compile(
    r"((?:\.|->)[A-Za-z_]\w*)<(?:[\w\s,:*+/-]|<[\w\s,:*+/-]{0,200}>){1,200}>(?=\s*\()"
)


def disguise(code: str, *, opencl: bool) -> str:
    code = _DOUBTFUL_CAST.sub(lambda match: match[0].removesuffix(match[1]) + "1" * len(match[1]), code)
    return (_OPENCL if opencl else _CPP).sub(_respelt, code)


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
        case "reserved":
            return "_" * len(text)
        case "less":
            # `>` binds as `<` does, and cannot be taken for the start of template arguments.
            return text.replace("<", ">")
    return text
