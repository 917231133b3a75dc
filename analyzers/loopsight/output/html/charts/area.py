"""Each resource as a bar against the device, split by who takes it."""

from loopsight.model.estimates import DesignEstimate
from loopsight.output.html.blocks import Figure
from loopsight.output.html.charts.style import axis, bar_marker, figure, hover, label, row_axis, series_colour
from loopsight.source.figures import count, percent
from loopsight.targets.resources import RESOURCES, Area, total
from loopsight.vendor.wording import RESOURCE_NAMES

_MOST_KERNELS = 5


def area_chart(estimate: DesignEstimate) -> Figure:
    capacity, rows = estimate.target.capacity, list(range(len(RESOURCES)))
    traces = [
        {
            "type": "bar",
            "orientation": "h",
            "name": label(name),
            "y": rows,
            "x": list(area.shares(capacity).values()),
            "hovertext": [
                hover(name, f"{count(getattr(area, resource))} {RESOURCE_NAMES[resource]}, {percent(share)}")
                for resource, share in area.shares(capacity).items()
            ],
            "marker": bar_marker(colour, "predicted"),
        }
        for name, area, colour in _parts(estimate)
        if area
    ]
    low, middle, high = (
        list(a.shares(capacity).values()) for a in (estimate.low, estimate.total, estimate.high)
    )
    spread = {
        "array": [top - value for top, value in zip(high, middle, strict=True)],
        "arrayminus": [value - bottom for bottom, value in zip(low, middle, strict=True)],
        "color": "--text",
        "thickness": 1.5,
    }
    marks = {"mode": "markers", "marker": {"color": "--text", "size": 5}, "hoverinfo": "skip"}
    traces.append({"name": "range of the total", "x": middle, "y": rows, "error_x": spread, **marks})
    limit = {"type": "line", "x0": 1, "x1": 1, "yref": "paper", "y0": 0, "y1": 1}
    totals = [
        {
            "x": top,
            "y": row,
            "text": f"<b>{percent(value)}</b>"
            + f" (up to {percent(top)})" * (percent(top) != percent(value)),
            "xanchor": "left",
            "xshift": 6,
            "showarrow": False,
        }
        for row, value, top in zip(rows, middle, high, strict=True)
    ]
    return figure(
        traces,
        280,
        barmode="stack",
        bargap=0.35,
        xaxis=axis("share of the device", tickformat=",.0%", range=[0, max(1, *high) * 1.16]),
        yaxis=row_axis([RESOURCE_NAMES[resource] for resource in RESOURCES]),
        shapes=[limit | {"line": {"color": "--error", "width": 2, "dash": "dot"}}],
        annotations=totals,
    )


def _parts(estimate: DesignEstimate) -> list[tuple[str, Area, str]]:
    kernels = sorted(estimate.kernels, key=lambda kernel: -kernel.area.scarcest(estimate.target.capacity)[1])
    named = [(kernel.kernel.name, kernel.area) for kernel in kernels[:_MOST_KERNELS]]
    others = kernels[_MOST_KERNELS:]
    named.append((count(len(others), "other kernel"), total(kernel.area for kernel in others)))
    return [
        ("board", estimate.board, "--neutral"),
        ("interconnect and channels", estimate.interconnect + estimate.channels, "--faint"),
        *((name, area, series_colour(index)) for index, (name, area) in enumerate(named)),
    ]
