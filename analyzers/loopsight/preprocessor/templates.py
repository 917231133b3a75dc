"""Reads a Jinja template as code without running it, and without moving any of the user's text.

A `for` over a range runs once, an `if` takes its `else`, and an expression gives whole-number
arithmetic on the loops' variables or else nothing.
"""

import re

from loopsight.preprocessor.conditions import evaluate
from loopsight.preprocessor.tokens import split

_SURE_TAG = re.compile(r"\{%[-+]?\s*(?:for|if|set|macro|import|from|include|extends|block)\b")
_TAG = re.compile(r"\{%[-+]?\s*+(\w++)((?:[^%]|%(?!\})){0,300}+)%\}|\{#[^#]*+#\}|\{\{-?([^{}]*+)\}\}(\w*)")
_LOOP = re.compile(r"\s*(\w+)\s+in\s+range\((?:\s*(\d{1,9})\s*,)?")


def find_tag(text: str) -> tuple[int, int] | None:
    """The first tag that cannot be C."""
    tag = _SURE_TAG.search(text)
    return tag and tag.span()


def render_once(text: str) -> str:
    variables: dict[str, str] = {}
    hidden: list[bool] = []  # for each open `if` or `macro`
    hiding = 0
    parts: list[str] = []
    done = 0
    for tag in _TAG.finditer(text):
        keyword, rest, expression, suffix = tag.groups()
        between = text[done : tag.start()]
        value = "" if expression is None else _value(expression, variables) + suffix
        rendered = between + value.ljust(len(tag[0]))[: len(tag[0])]
        parts.append(" " * len(rendered) if hiding else rendered)
        done = tag.end()
        if keyword == "for" and (loop := _LOOP.match(rest)):
            variables[loop[1]] = loop[2] or "0"
        elif keyword in ("if", "macro"):
            hidden.append(True)
            hiding += 1
        elif keyword in ("else", "endif", "endmacro") and hidden:
            hiding -= hidden.pop()
            hidden += [False] * (keyword == "else")
    return "".join(parts) + text[done:]


def _value(expression: str, variables: dict[str, str]) -> str:
    words = [variables.get(token.text, token.text) for token in split(expression[:200].rstrip("-"))]
    verdict = evaluate(words)
    return "" if verdict.mistake or verdict.undefined else str(verdict.number)
