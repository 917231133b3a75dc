"""Fits the prices of control logic and pipeline state to vendor reports.

    python benchmarks/fit_area.py CLONES [--write]

Operators, load-store units and memories have prices that were read from the reports. What remains
of a kernel's area is explained by a few quantities of its schedule, each with a price that is not
negative. The script prints the error with each project left out in turn, and with --write puts the
prices and that error in the model's overheads.toml.
"""

import argparse
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from msgspec.structs import astuple
from vendor_designs import load_designs

from loopsight.targets.releases import in_release, read_data

OVERHEADS = Path(__file__).parent.parent / "analyzers/loopsight/targets/data/devices/arria10/overheads.toml"
RESOURCES = ("alut", "ff", "ram", "dsp", "mlab")
FLOORS = np.array([1000, 1000, 10, 2, 50])  # errors are relative to at least this much
GENERATIONS = ("16.1", "17.0", "19.1")
PULL = 0.02  # how strongly a generation's prices are drawn to those of all reports together
# The resources that each quantity can physically take.
TAKES = {
    "loop": ("alut", "ff", "ram", "mlab"),
    "work-item loop": ("alut", "ff", "ram", "mlab"),
    "memory wait": ("alut", "ff", "ram"),
    "carried bits": ("alut", "ff"),
    "shifted bits": ("alut",),
    "selected bits": ("alut", "ff"),
    "passing bits": ("alut", "ff", "mlab"),
    "passing blocks": ("ram",),
    "pipeline bits": ("alut", "ff", "mlab"),
    "queued bits": ("alut", "ff"),
    "queue blocks": ("ram",),
    "requested register bits": ("ff",),
    "result bits": ("alut", "ff"),
    "divider bits": ("alut", "ff"),
    "received bits": ("alut", "ff"),
    "sent bits": ("alut", "ff", "mlab"),
}
# Prices that cannot be lower. Old reports count a buffer in an MLAB as ALUTs, one for each bit of width.
_REGISTER = {("carried bits", "ff"): 1}
_BUFFERS = {("received bits", "alut"): 1, ("sent bits", "alut"): 1}
LEAST = {"16.1": _REGISTER | _BUFFERS, "17.0": _REGISTER | _BUFFERS, "19.1": _REGISTER}
MOST_FFS = read_data("devices/parts.toml")["parts"]["10ax115"]["capacity"][
    1
]  # a larger kernel would swamp the fit


@dataclass
class Sample:
    """One kernel, with all its compute units."""

    design: str
    project: str
    generation: str
    vendor: np.ndarray
    itemised: np.ndarray
    quantities: np.ndarray


def sample_of(design, project, release, vendor, estimate):
    itemised, quantities = np.zeros(len(RESOURCES)), Counter()
    for item in estimate.items:
        if item.quantity:
            quantities[item.what] += item.quantity
        else:
            itemised += astuple(item.area)
    amounts = np.array([quantities[name] for name in TAKES], dtype=float)
    generation = in_release({name: name for name in GENERATIONS}, release)
    copies = estimate.compute_units
    return Sample(design, project, generation, np.array(vendor), itemised * copies, amounts * copies)


def load_samples(clones):
    for design in load_designs(clones):
        analysis = design.analyse()
        release = analysis.estimate.target.compiler.back_end
        for pair in design.pairs(analysis):
            if pair.ours:
                yield sample_of(design.id, design.project, release, astuple(pair.vendor_area), pair.ours)


def by_design(samples):
    designs = {}
    for sample in samples:
        designs.setdefault(sample.design, []).append(sample)
    return designs.values()


def least_absolute(matrix, wanted, rounds=40):
    """Non-negative least absolute deviations: reweighted least squares, solved a coordinate at a time."""
    prices, weights = np.zeros(matrix.shape[1]), np.ones(len(wanted))
    for _ in range(rounds):
        gram, moments = (matrix.T * weights) @ matrix, (matrix.T * weights) @ wanted
        for _ in range(20):
            for at in np.flatnonzero(gram.diagonal()):
                prices[at] = max(0, prices[at] + (moments[at] - gram[at] @ prices) / gram[at, at])
        weights = 1 / np.maximum(abs(matrix @ prices - wanted), 1e-4)
    return prices


def fit(samples, prior=None):
    """Prices by quantity and resource. Every project weighs the same, and so does each of its designs."""
    prices = np.zeros((len(TAKES), len(RESOURCES)))
    designs = by_design(samples)
    sizes = Counter(kernels[0].project for kernels in designs)
    for column, resource in enumerate(RESOURCES):
        allowed = np.array([resource in takes for takes in TAKES.values()])
        rows, wanted = [], []
        for kernels in designs:
            scale = max(sum(k.vendor[column] for k in kernels), FLOORS[column]) * sizes[kernels[0].project]
            rows += [k.quantities * allowed / scale for k in kernels]
            wanted += [(k.vendor[column] - k.itemised[column]) / scale for k in kernels]
        if prior is not None:
            pull = np.diag(PULL * prior[1][:, column])
            rows, wanted = [*rows, *pull], [*wanted, *pull @ prior[0][:, column]]
        prices[:, column] = least_absolute(np.array(rows), np.array(wanted))
    return prices


def least_prices(generation):
    return np.array([[LEAST[generation].get((name, each), 0) for each in RESOURCES] for name in TAKES])


def fit_generations(samples):
    samples = [
        replace(s, itemised=s.itemised + s.quantities @ least_prices(s.generation))
        for s in samples
        if s.vendor[1] <= MOST_FFS
    ]
    pooled = fit(samples)
    # A price is drawn as strongly as its quantity usually matters to a kernel.
    usual = np.mean([np.outer(s.quantities, 1 / np.maximum(s.vendor, FLOORS)) for s in samples], axis=0)
    prior = pooled, usual * 4 * np.array([[name in takes for name in RESOURCES] for takes in TAKES.values()])
    return {
        name: least_prices(name) + fit([s for s in samples if s.generation == name], prior)
        for name in GENERATIONS
    }


def ratios(samples, prices):
    """For each design, the vendor's area over ours, and our error as a share of the vendor's."""
    vendor, ours = (
        np.array([sum(area(k) for k in kernels) for kernels in by_design(samples)])
        for area in (lambda k: k.vendor, lambda k: k.itemised + k.quantities @ prices[k.generation])
    )
    scale = np.maximum(vendor, FLOORS)
    return scale / np.maximum(ours, FLOORS), abs(ours - vendor) / scale


def validate(samples, prices):
    """Prints the table of errors, and gives the range that holds eight in ten left-out designs."""
    print("| Project | Designs |", *(f"{name.upper()} fitted, left out |" for name in RESOURCES[:4]))
    print("|---|---|---|---|---|---|")
    medians, left_out, weights = [], [], []
    for project in sorted({sample.project for sample in samples}):
        own = [sample for sample in samples if sample.project == project]
        ratio, error = ratios(own, fit_generations([s for s in samples if s.project != project]))
        medians.append([np.median(ratios(own, prices)[1], axis=0), np.median(error, axis=0)])
        left_out.append(ratio)
        weights += [1 / len(ratio)] * len(ratio)
        print(
            f"| {project} | {len(ratio)} |",
            *(f"{a:.0%}, {b:.0%} |" for a, b in np.transpose(medians[-1])[:4]),
        )
    print("| mean | |", *(f"{a:.1%}, {b:.1%} |" for a, b in np.mean(medians, axis=0).T[:4]))
    ends = np.quantile(np.vstack(left_out), [0.1, 0.9], axis=0, weights=weights, method="inverted_cdf")
    return np.minimum(ends[0], 1), np.maximum(ends[1], 1)


def as_toml(prices, low, high):
    lines = [
        "# Written by benchmarks/fit_area.py from the vendor reports credited in docs/accuracy.md.",
        "",
        "# The vendor's area over ours, for eight in ten designs of a project that was left out of the fit.",
        "[area_error]",
        *(f"{name} = [{low[at]:.2f}, {high[at]:.2f}]" for at, name in enumerate(RESOURCES[:4])),
        "",
        "# [ALUT, FF, M20K, DSP, MLAB] for each quantity of overheads.py, from the aoc release named.",
    ]
    for generation, rows in prices.items():
        lines.append(f'[overheads."{generation}"]')
        lines += [
            f'"{name}" = [{", ".join(f"{round(p, 4):.4g}" for p in row)}]'
            for name, row in zip(TAKES, rows, strict=True)
        ]
        lines.append("")
    return "\n".join(lines)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clones", type=Path, help="holds a clone of each repository, named owner+name")
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    samples = list(load_samples(arguments.clones))
    prices = fit_generations(samples)
    text = as_toml(prices, *validate(samples, prices))
    if arguments.write:
        OVERHEADS.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
