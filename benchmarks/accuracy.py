"""Scores the model against public vendor reports, and prints the table of docs/accuracy.md.

    python benchmarks/accuracy.py CLONES [--only TEXT] [--misses]

Marks are averaged within a design, then within a project, then over projects, so that every project weighs
the same. Area errors take the median within a project.
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import mean, median
from typing import NamedTuple

from vendor_designs import KernelPair, VendorDesign, design_ids, load_design

from loopsight.analysis import Analysis
from loopsight.targets.device import families
from loopsight.vendor import restated
from loopsight.vendor.compare import AREA_TOLERANCE, area_error, is_close_ii, same_cause, same_status
from loopsight.vendor.pairing import design_of
from loopsight.vendor.report.model import ReportedAccess, ReportedKernel, ReportedLoop, ReportedMemory

RESOURCES = ("alut", "ff", "ram", "dsp")  # older reports do not count MLABs

METRICS = {
    "read": "designs read completely, each kernel as the right kind",
    "no-false-error": "designs with no error that their report refutes",
    "quiet": "expert-tuned designs with at most two warnings",
    "loop-status": "loops with the right status",
    "slow-found": "loops of II above 1 that are predicted above 1",
    "fast-kept": "loops of II 1 that are predicted at 1",
    "ii-close": "loops of II above 1 predicted within 25% or one cycle",
    "ii-cause": "loops of II above 1 with the right cause",
    "lsu-kind": "global load-store units of the right style (F1 in each kernel)",
    "lsu-exact": "the same, with the right width and modifiers too",
    "ram-stalls": "on-chip memories rightly called stall-free or not",
    "ram-layout": "on-chip memories with the right banks and total copies",
    **{f"{name}-error": f"median error in the kernels' {name.upper()}s" for name in RESOURCES},
}
# A report does not show that a design runs or computes rightly.
_UNREFUTED = {"unsafe-ivdep", "channel-deadlock"}


class Mark(NamedTuple):
    metric: str
    value: float
    note: object


@dataclass
class Prediction:
    """For one kernel. Loops are keyed by the vendor's."""

    loops: dict[ReportedLoop, ReportedLoop | None]
    accesses: Counter[ReportedAccess]
    memories: dict[str, ReportedMemory]


def modelled(analysis: Analysis, pair: KernelPair) -> Prediction:
    if not pair.ours:
        return Prediction({}, Counter(), {})
    sources = analysis.design.sources
    return Prediction(
        {loop: restated.loop_for(sources, pair.ours, loop) for loop in pair.vendor.slowest_loops},
        restated.global_accesses(sources, pair.ours),
        restated.memories(sources, pair.ours),
    )


def trivial(kernel: ReportedKernel) -> Prediction:
    """Is told the kernels, unrolled loops and widths. Says II 1, burst-coalesced, and one stall-free bank."""
    status, ii = ("ndrange", None) if kernel.kind == "ndrange" else ("pipelined", 1)
    loops = {
        x: x if x.status == "unrolled" else ReportedLoop(x.place, status, ii, None, ()) for x in kernel.loops
    }
    units = (
        replace(access, lsu="burst-coalesced", modifiers=()) for access in kernel.global_accesses.elements()
    )
    return Prediction(
        loops, Counter(units), {m.name: ReportedMemory(m.name, m.place, 1, 1, True) for m in kernel.memories}
    )


def kernel_marks(kernel: ReportedKernel, prediction: Prediction) -> Iterator[Mark]:
    for loop in kernel.slowest_loops:
        if loop.status not in ("coalesced", "fused"):
            yield from loop_marks(loop, prediction.loops.get(loop))
    for metric, key in (("lsu-kind", lambda access: (access.op, access.lsu)), ("lsu-exact", design_of)):
        theirs, ours = (
            Counter(map(key, side.elements())) for side in (kernel.global_accesses, prediction.accesses)
        )
        if theirs or ours:
            note = f"{kernel.name} lacks {dict(theirs - ours)}, adds {dict(ours - theirs)}"
            yield Mark(metric, 2 * (theirs & ours).total() / (theirs + ours).total(), note)
    for theirs in (memory for memory in kernel.memories if memory.name.isidentifier()):
        ours = prediction.memories.get(theirs.name)
        yield Mark("ram-stalls", bool(ours) and ours.stall_free == theirs.stall_free, (theirs, ours))
        if theirs.banks:
            same = bool(ours) and (ours.banks, ours.replication) == (theirs.banks, theirs.replication)
            yield Mark("ram-layout", same, (theirs, ours))


def loop_marks(theirs: ReportedLoop, ours: ReportedLoop | None) -> Iterator[Mark]:
    note, ii = (theirs, ours), (ours and ours.ii) or 0
    yield Mark("loop-status", bool(ours) and same_status(theirs, ours), note)
    if theirs.ii == 1:
        yield Mark("fast-kept", ii == 1, note)
    elif theirs.ii:
        yield Mark("slow-found", ii > 1, note)
        yield Mark("ii-close", ii > 1 and is_close_ii(theirs.ii, ii), note)
        if theirs.cause:
            yield Mark("ii-cause", ii > 1 and same_cause(theirs, ours), note)


def design_marks(design: VendorDesign, analysis: Analysis, pairs: list[KernelPair]) -> Iterator[Mark]:
    unread = [p.vendor.name for p in pairs if not p.ours or p.vendor.kind not in (None, p.ours.kernel.kind)]
    unread += [finding.message for finding in analysis.findings if finding.code == "incomplete-analysis"]
    yield Mark("read", not unread, unread)
    excused = (
        set() if design.tuned else _UNREFUTED | (set() if design.report.fitted.clock else {"does-not-fit"})
    )
    found = defaultdict(list)
    for finding in analysis.findings:
        if finding.code not in excused:
            found[finding.severity].append(finding.code)
    yield Mark("no-false-error", not found["error"], found["error"])
    if design.tuned:
        yield Mark("quiet", len(found["warning"]) <= 2, found["warning"])
    for name in RESOURCES:
        theirs = sum(getattr(pair.vendor_area, name) for pair in pairs)
        ours = sum(getattr(kernel.area, name) for kernel in analysis.estimate.kernels)
        yield Mark(f"{name}-error", area_error(name, theirs, ours), f"vendor {theirs:.0f}, ours {ours:.0f}")


class Scores:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._by_project = defaultdict(lambda: defaultdict(list))

    def add(self, project: str, marks: list[Mark]) -> None:
        self.counts.update(mark.metric for mark in marks)
        for metric in {mark.metric for mark in marks}:
            self._by_project[metric][project].append(
                mean(float(m.value) for m in marks if m.metric == metric)
            )

    def text(self, metric: str) -> str:
        within = median if is_area(metric) else mean
        projects = self._by_project[metric].values()
        return f"{mean(map(within, projects)):.1%}" if projects else ""


def is_area(metric: str) -> bool:
    return metric.removesuffix("-error") in RESOURCES


def score(clones: Path, wanted: str) -> tuple[str, str, list[Mark], list[Mark]]:
    """The design's family and project, our marks, and the trivial predictor's."""
    design = load_design(clones, wanted)
    analysis = design.analyse()
    pairs = design.pairs(analysis)
    marks = [mark for pair in pairs for mark in kernel_marks(pair.vendor, modelled(analysis, pair))]
    marks += design_marks(design, analysis, pairs)
    plain = [mark for pair in pairs for mark in kernel_marks(pair.vendor, trivial(pair.vendor))]
    return analysis.estimate.target.device.family.key, design.project, marks, plain


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clones", type=Path, help="see vendor_designs.py")
    parser.add_argument("--only", default="", help="designs whose id contains this")
    parser.add_argument("--misses", action="store_true", help="list every disagreement")
    arguments = parser.parse_args()
    model, baseline, ids = {key: Scores() for key in families()}, Scores(), design_ids(arguments.only)
    with ProcessPoolExecutor() as pool:
        scored = pool.map(partial(score, arguments.clones), ids)
        for name, (family, project, marks, plain) in zip(ids, scored, strict=True):
            model[family].add(project, marks)
            baseline.add(project, plain if family == "arria10" else [])
            for metric, value, note in marks if arguments.misses else ():
                if value > AREA_TOLERANCE if is_area(metric) else value < 1:
                    print(name, metric, note)
    print("| Score | Meaning | Trivial |", *(f"{family.name} |" for family in families().values()))
    print("|---|---|--:|" + "--:|" * len(model))
    for metric, meaning in METRICS.items():
        cells = (
            f"{each.text(metric)} ({each.counts[metric]})" * bool(each.counts[metric])
            for each in model.values()
        )
        print("|", " | ".join([f"`{metric}`", meaning, baseline.text(metric), *cells]), "|")


if __name__ == "__main__":
    main()
