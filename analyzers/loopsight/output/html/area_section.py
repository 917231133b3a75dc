"""The section that shows who takes the device."""

from collections import defaultdict

from loopsight.analysis import Analysis
from loopsight.output.html.blocks import Chart, Section
from loopsight.output.html.charts.area import area_chart
from loopsight.output.tables import Row, Table, columns
from loopsight.source.figures import count, number
from loopsight.targets.resources import RESOURCES, Area, total
from loopsight.vendor import restated
from loopsight.vendor.wording import RESOURCE_NAMES

_MOST_LINES = 6
_OVERHEADS = {"state": "pipeline registers", "control": "control logic"}
_RESOURCE_COLUMNS = columns(*(f">{RESOURCE_NAMES[resource]}" for resource in RESOURCES))


def area(analysis: Analysis) -> Section:
    estimate = analysis.estimate
    if not estimate.kernels:
        return Section("Area", [])
    chart = Chart(f"Against the {estimate.target.device}", "predicted", area_chart(estimate))
    return Section("Area", [chart, _by_part(analysis), _by_line(analysis)])


def _amounts(amount: Area) -> list[str]:
    return [number(round(getattr(amount, resource), 1)) for resource in RESOURCES]


def _by_part(analysis: Analysis) -> Table:
    estimate = analysis.estimate
    parts = [(f"`{kernel.kernel.name}`", kernel.area) for kernel in estimate.kernels]
    parts += [("interconnect", estimate.interconnect), ("channels", estimate.channels)]
    parts += [("board", estimate.board), ("all together", estimate.total)]
    rows = [Row((name, *_amounts(amount))) for name, amount in parts if amount]
    rows.append(Row(("the device has", *(count(getattr(estimate.target.capacity, r)) for r in RESOURCES))))
    return Table("By part", "predicted", columns("part") + _RESOURCE_COLUMNS, rows)


def _by_line(analysis: Analysis) -> Table:
    def weight(amount: Area) -> float:
        return amount.scarcest(analysis.estimate.target.capacity)[1]

    lines = defaultdict(list)
    for kernel in analysis.estimate.kernels:
        for item in kernel.items:
            place = restated.place(analysis.design.sources, item.span)
            lines[place].append((_OVERHEADS.get(item.kind, item.what), item.area * kernel.compute_units))
    sums = {place: total(amount for _, amount in items) for place, items in lines.items()}
    rows = [
        Row((place, max(lines[place], key=lambda item: weight(item[1]))[0], *_amounts(sums[place])))
        for place in sorted(sums, key=lambda place: -weight(sums[place]))[:_MOST_LINES]
    ]
    return Table("The largest lines", "predicted", columns("line", "mostly") + _RESOURCE_COLUMNS, rows)
