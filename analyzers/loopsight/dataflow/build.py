"""Builds a kernel's graph."""

from __future__ import annotations

from loopsight.dataflow import storage
from loopsight.dataflow.build_facts import BuildFacts, Refuted
from loopsight.dataflow.builder import Builder, BuildOptions
from loopsight.dataflow.expressions import EVALUATORS
from loopsight.dataflow.graph import Graph
from loopsight.dataflow.pruning import prune
from loopsight.dataflow.shift_registers import learn_taps
from loopsight.dataflow.statements import EXECUTORS
from loopsight.ir.design import Kernel
from loopsight.ir.types import Array

__all__ = ["BuildOptions", "build_graph"]

# Each attempt learns a finite fact, and real kernels need at most four. This bounds hostile ones.
MOST_ATTEMPTS = 8


def build_graph(kernel: Kernel, options: BuildOptions) -> Graph:
    facts = BuildFacts()
    for _ in range(MOST_ATTEMPTS):
        facts.learned = False
        builder = _attempt(kernel, options, facts)
        if not facts.learned:
            break
    graph = builder.graph
    prune(graph, builder.forwarding.overwritten)
    graph.not_unrolled = list(facts.not_unrollable)
    arrays = (
        slot.variable
        for slot in builder.arrays
        if slot.variable not in facts.in_memory and slot.variable and isinstance(slot.variable.type, Array)
    )
    graph.registers = list(dict.fromkeys(arrays))
    return graph


def _attempt(kernel: Kernel, options: BuildOptions, facts: BuildFacts) -> Builder:
    builder = Builder(kernel, options, facts, EVALUATORS, EXECUTORS)
    for parameter in kernel.parameters:
        storage.bind(builder, parameter.variable, storage.argument(builder, parameter.variable))
    builder.open("return")
    try:
        builder.execute(kernel.body)
    except Refuted:
        facts.learned, facts.restarts = False, facts.restarts - 1
        return _attempt(kernel, options, facts)
    learn_taps(builder)
    return builder
