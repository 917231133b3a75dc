"""Fits the prices of control logic and pipeline state to the rows of vendor reports.

    python benchmarks/fit_area.py CLONES [--write]

Operators, load-store units and memories have prices that were read from the reports. The vendor's area
view has further rows: feedback, state and cluster logic, and the operators of loop control. Each is
fitted on its own, from the quantities that can physically be part of it, so errors cannot cancel between
rows. One set of prices serves all releases and families. The script prints the error with each project
left out in turn, and with --write puts the prices and that error in the model's overheads.toml.
"""

import argparse
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from msgspec.structs import astuple
from vendor_designs import design_ids, load_design

from loopsight.targets.device import families
from loopsight.targets.overheads import price_groups
from loopsight.targets.resources import RESOURCES, Area, total

OVERHEADS = Path(__file__).parent.parent / "analyzers/loopsight/targets/data/overheads.toml"
FLOORS = np.array([1000, 1000, 10, 2, 50])  # errors are relative to at least this much
MLABS, NO_MLABS, STALLING, HYPER = "with-mlabs", "without-mlabs", "stalling-operators", "hyper-registers"
# For each row and resource, the quantities that explain it, each with the group that has that price.
# They were chosen by the left-out error.
TERMS = {
    ("operators", "alut"): {"all": ["loops"]},
    ("operators", "ff"): {"all": ["selected bits"]},
    ("feedback", "alut"): {"all": ["loops", "carried bits"]},
    ("feedback", "ff"): {"all": ["carried bits", "passing bits"], NO_MLABS: ["shifted bits"]},
    ("feedback", "mlab"): {MLABS: ["shifted bits"]},
    ("state", "alut"): {
        "all": ["logic bits", "passing bits", "received bits"],
        STALLING: ["operator bits", "work-item bits"],
    },
    ("state", "ff"): {
        "all": ["logic bits", "sent bits"],
        STALLING: ["operator bits", "memory waits"],
        HYPER: ["queued bits", "blocks"],
    },
    ("state", "ram"): {MLABS: ["queue blocks", "memory waits"], STALLING: ["queue blocks", "memory waits"]},
    ("state", "mlab"): {MLABS: ["register delay bits", "MLAB delay bits", "work-item bits", "passing bits"]},
    ("cluster", "alut"): {NO_MLABS: ["received bits"], HYPER: ["clusters", "received bits"]},
    ("cluster", "ff"): {NO_MLABS: ["received bits"], HYPER: ["clusters", "received bits"]},
    ("cluster", "ram"): {STALLING: ["clusters"], HYPER: ["clusters"]},
    ("cluster", "mlab"): {MLABS: ["clusters", "loops"]},
}
OTHER_FAMILIES = 0.5  # the weight of a project that is not for an Arria 10
LEAST_ERROR = {"alut": 0.1, "ff": 0.1, "ram": 0.1, "dsp": 0.02}
FEWEST_PROJECTS = 8  # a family with fewer has at least the error of all of those together


@dataclass
class Sample:
    """One design."""

    family: str
    project: str
    groups: tuple[str, ...]
    vendor: np.ndarray
    itemised: np.ndarray
    unexplained: dict[str, np.ndarray]
    """Each row of the vendor's, less what our own items hold of it."""
    quantities: Counter


def sample_of(clones, wanted):
    design = load_design(clones, wanted)
    analysis = design.analyse()
    target, pairs = analysis.estimate.target, [pair for pair in design.pairs(analysis) if pair.ours]
    itemised, rows, quantities = Area(), defaultdict(Area), Counter()
    for pair in pairs:
        copies = pair.ours.compute_units
        for row, area in pair.vendor.rows.items():
            rows[row] += area * copies
        for item in pair.ours.items:
            quantities[item.what] += item.quantity * copies
            itemised += item.area * copies * (not item.quantity)
            if item.kind == "operator" or (item.kind == "memory" and item.node):
                rows["operators" if item.kind == "operator" else "feedback"] -= item.area * copies
    return Sample(
        target.device.family.key,
        design.project,
        price_groups(target.compiler, target.device),
        np.array(astuple(total(pair.vendor_area for pair in pairs))),
        np.array(astuple(itemised)),
        {row: np.array(astuple(rows[row])) for row, _ in TERMS},
        quantities,
    )


def least_absolute(matrix, wanted, weights, rounds=15):
    """Non-negative least absolute deviations: reweighted least squares, solved a coordinate at a time."""
    prices, scaled = np.zeros(matrix.shape[1]), weights
    for _ in range(rounds):
        gram, moments = (matrix.T * scaled) @ matrix, (matrix.T * scaled) @ wanted
        for _ in range(30):
            for at in np.flatnonzero(gram.diagonal()):
                prices[at] = max(0, prices[at] + (moments[at] - gram[at] @ prices) / gram[at, at])
        scaled = weights / np.maximum(abs(matrix @ prices - wanted), 0.01)
    return prices


def weights_of(samples):
    """Every project of a family weighs the same, and so does each of its designs."""
    sizes = Counter((each.family, each.project) for each in samples)
    return np.array(
        [(1 if s.family == "arria10" else OTHER_FAMILIES) / sizes[s.family, s.project] for s in samples]
    )


def fit(samples, terms=TERMS):
    """The price of each group's quantities, by resource."""
    prices = defaultdict(lambda: np.zeros(len(RESOURCES)))
    for (row, resource), groups in terms.items():
        at, keys = RESOURCES.index(resource), [(g, name) for g, names in groups.items() for name in names]
        scale = np.array([max(each.vendor[at], FLOORS[at]) for each in samples])
        matrix = np.array(
            [[s.quantities[name] * (group in s.groups) for group, name in keys] for s in samples]
        )
        wanted = np.array([each.unexplained[row][at] for each in samples])
        found = least_absolute(matrix / scale[:, None], wanted / scale, weights_of(samples))
        for key, price in zip(keys, found, strict=True):
            prices[key][at] += price
    return prices


def predict(sample, prices):
    applying = (price * sample.quantities[name] for (g, name), price in prices.items() if g in sample.groups)
    return sample.itemised + sum(applying)


def left_out(samples, terms=TERMS):
    """Each design's area by prices that no design of its project, in any family, had a say in."""
    projects = {each.project for each in samples}
    prices = {name: fit([s for s in samples if s.project != name], terms) for name in projects}
    return np.array([predict(each, prices[each.project]) for each in samples])


def errors(samples, predicted):
    """By family: the mean over its projects of their median error."""
    found = defaultdict(lambda: defaultdict(list))
    for each, ours in zip(samples, predicted, strict=True):
        found[each.family][each.project].append(abs(ours - each.vendor) / np.maximum(each.vendor, FLOORS))
    return {
        family: np.mean([np.median(own, axis=0) for own in projects.values()], axis=0)
        for family, projects in found.items()
    }


def error_ranges(samples, predicted):
    """By family, the vendor's area over ours for eight in ten designs."""
    ratios = np.maximum([each.vendor for each in samples], FLOORS) / np.maximum(predicted, FLOORS)
    weights, family = weights_of(samples), np.array([each.family for each in samples])

    def ends(chosen):
        return np.quantile(ratios[chosen], [0.1, 0.9], axis=0, weights=weights[chosen], method="inverted_cdf")

    scarce = [key for key, each in families().items() if each.projects < FEWEST_PROJECTS]
    for key in families():
        spans = [ends(family == key), *([ends(np.isin(family, scarce))] if key in scarce else [])]
        low, high = np.min(spans, axis=0)[0], np.max(spans, axis=0)[1]
        yield (
            key,
            {
                name: (min(low[at], 1 - least), max(high[at], 1 + least))
                for at, (name, least) in enumerate(LEAST_ERROR.items())
            },
        )


def _figure(price):
    return np.format_float_positional(price, precision=3, fractional=False, trim="-")


def as_toml(prices, ranges):
    lines = [
        "# Written by benchmarks/fit_area.py from the vendor reports credited in docs/accuracy.md.",
        "",
        "# The vendor's area over ours, for eight in ten designs of a project that was left out of the fit.",
        "[area_error]",
    ]
    for family, ends in ranges:
        cells = (f"{name} = [{low:.2f}, {high:.2f}]" for name, (low, high) in ends.items())
        lines.append(f"{family} = {{ {', '.join(cells)} }}")
    lines += ["", "# [ALUT, FF, RAM block, DSP, MLAB] for each quantity of model/overheads.py."]
    for group in ("all", MLABS, NO_MLABS, STALLING, HYPER):
        lines.append(f"[prices.{group}]")
        for (own, name), price in prices.items():
            if own == group and price.any():
                lines.append(f'"{name}" = [{", ".join(map(_figure, price))}]')
        lines.append("")
    return "\n".join(lines)


def load_samples(clones):
    with ProcessPoolExecutor() as pool:
        return list(pool.map(partial(sample_of, clones), design_ids()))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clones", type=Path, help="see vendor_designs.py")
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    samples = load_samples(arguments.clones)
    prices, unseen = fit(samples), left_out(samples)
    fitted = errors(samples, [predict(each, prices) for each in samples])
    print("| Family |", *(f"{name.upper()} fitted, left out |" for name in RESOURCES[:4]))
    print("|---|--:|--:|--:|--:|")
    for family, error in errors(samples, unseen).items():
        cells = (f"{a:.1%}, {b:.1%} |" for a, b in zip(fitted[family][:4], error, strict=False))
        print(f"| {families()[family].name} |", *cells)
    if arguments.write:
        OVERHEADS.write_text(as_toml(prices, error_ranges(samples, unseen)), encoding="utf-8")


if __name__ == "__main__":
    main()
