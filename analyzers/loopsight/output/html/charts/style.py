"""What all charts share."""

import html
import textwrap
from typing import Any

from loopsight.output.html.blocks import Figure
from loopsight.output.tables import Basis

_SERIES_COLOURS = 6
_LONGEST_LABEL = 44
_WIDEST_HOVER = 70


def shortened(text: str) -> str:
    return text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 15]}…{text[-14:]}"


def label(text: str) -> str:
    """Plotly reads tags in its strings, and a C++ name is full of angle brackets."""
    return html.escape(shortened(text), quote=False)


def hover(*lines: str) -> str:
    """Plotly does not wrap."""
    parts = (part for line in lines for part in textwrap.wrap(line, _WIDEST_HOVER))
    return "<br>".join(html.escape(part, quote=False) for part in parts)


def series_colour(index: int) -> str:
    return f"--series-{index % _SERIES_COLOURS}"


def bar_marker(colour: str, basis: Basis) -> dict[str, Any]:
    """Predicted bars are hatched. The outline keeps the thinnest visible."""
    hatching = {"shape": "/", "fillmode": "overlay", "fgcolor": "--panel", "fgopacity": 0.4, "size": 7}
    return {
        "color": colour,
        "line": {"color": colour, "width": 1},
        "pattern": hatching if basis == "predicted" else {},
    }


def axis(title: str = "", /, **options: Any) -> dict[str, Any]:
    look = {"gridcolor": "--rule", "zeroline": False, "automargin": True, "tickfont": {"color": "--faint"}}
    return {
        **look,
        "title": {"text": title, "font": {"size": 12, "color": "--faint"}, "standoff": 8},
        **options,
    }


def row_axis(names: list[str]) -> dict[str, Any]:
    """Rows are numbered from the top, so that equal names stay apart."""
    ticks = {"tickvals": list(range(len(names))), "ticktext": [f"{label(name)} " for name in names]}
    return axis(range=[len(names) - 0.5, -0.5], showgrid=False, fixedrange=True, **ticks)


def figure(traces: list[dict[str, Any]], height: int, **layout: Any) -> Figure:
    look = {
        "height": height,
        "paper_bgcolor": "--panel",
        "plot_bgcolor": "--panel",
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": "--text"},
        "margin": {"l": 24, "r": 24, "t": 28, "b": 24},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom", "traceorder": "normal"},
        "hoverlabel": {
            "bgcolor": "--panel",
            "bordercolor": "--faint",
            "font": {"color": "--text"},
            "align": "left",
        },
        "modebar": {"bgcolor": "--panel", "color": "--neutral", "activecolor": "--text"},
        "hovermode": "closest",
    }
    return {"data": [{"hoverinfo": "text", **trace} for trace in traces], "layout": look | layout}
