"""Time on the host: the nest as it is written, optimised and vectorised, but not reordered."""

from __future__ import annotations

import math

from loopsight.dataflow.graph import Node
from loopsight.ir.declarations import find_directive
from loopsight.offload.caches.references import Reference, repeated
from loopsight.offload.caches.traffic import misses
from loopsight.offload.machines import Cpu, MemoryLevel
from loopsight.offload.models.terms import overlapped
from loopsight.offload.operations import fused_multiply, instruction_of
from loopsight.offload.results import MachineRun, Term
from loopsight.offload.workload import LoopWork, Workload

_BYTES = {"single": 4, "double": 8, "integer": 4}


def run_on_cpu(work: Workload, cpu: Cpu) -> MachineRun:
    cores = cpu.cores if _is_threaded(work) else 1
    issued = [loop.iterations * _issue_cycles(loop, work, cpu) for loop in work.loops]
    chained = [loop.iterations * _chain_cycles(loop, cpu) for loop in work.loops]
    cycles = sum(map(max, issued, chained)) * work.executions
    terms = [Term("compute", "arithmetic", cycles / cpu.clock_hz / cores)]
    if sum(chained) > sum(issued):
        terms = [Term("dependency", "dependent operations", terms[0].seconds)]

    references = repeated(work.references, work.executions)
    used = sum(each.executions * each.size for each in references) + work.on_chip_bytes()
    traffic = [(cpu.levels[0].name, used)]
    for cache, level in zip(cpu.levels, cpu.levels[1:], strict=False):
        missed = misses(references, cache.bytes, cpu.geometry(cache))
        unforeseen = sum(
            fetched * _unforeseen_share(array, references, cpu) for array, fetched in missed.fetched.items()
        )
        terms.append(_memory_term(level, missed.total, unforeseen, cpu, cores))
        traffic.append((level.name, missed.total))
    return overlapped(terms, traffic)


def _is_threaded(work: Workload) -> bool:
    sources = [loop.region.source for loop in work.loops if loop.region.source]
    return any(find_directive(source.directives, "omp_parallel") for source in sources)


def _memory_term(level: MemoryLevel, total: float, unforeseen: float, cpu: Cpu, cores: int) -> Term:
    streaming = total / level.bytes_per_second / (1 if level.shared else cores)
    waiting = unforeseen / cpu.line_bytes * level.latency_seconds / cpu.misses_in_flight / cores
    if waiting > streaming:
        return Term(level.bound, f"{level.name} latency", waiting)
    return Term(level.bound, f"{level.name} bandwidth", streaming)


def _unforeseen_share(array: str, references: list[Reference], cpu: Cpu) -> float:
    """Of the references to an array, those that move too far for the prefetchers."""

    def leaps(reference: Reference) -> bool:
        stride = next((stride for _, stride in reversed(reference.strides) if stride != 0), 0)
        return stride is None or abs(stride) > cpu.prefetch_bytes

    own = [reference for reference in references if reference.array == array]
    return sum(each.executions for each in own if leaps(each)) / sum(each.executions for each in own)


def _issue_cycles(loop: LoopWork, work: Workload, cpu: Cpu) -> float:
    instructions = loop.operations.instructions
    lanes = _lanes(loop, work, cpu)
    floats = sum(count for each, count in instructions.items() if each.precision != "integer")
    slow = sum(count * cpu.slow_cycles.get(each.slow, 1) for each, count in instructions.items() if each.slow)
    integers = instructions.total() - floats
    ports = (
        floats / cpu.float_per_cycle,
        integers / cpu.integer_per_cycle,
        loop.accesses / cpu.accesses_per_cycle,
    )
    return (max(ports) + slow) / lanes


def _lanes(loop: LoopWork, work: Workload, cpu: Cpu) -> float:
    """Compilers vectorise an innermost loop of independent, contiguous iterations that calls no library."""
    instructions = loop.operations.instructions
    calls = any(each.slow not in (None, "divide", "root") for each in instructions)
    reorders_floats = any(reduction.phi.type.kind == "float" for reduction in loop.order.reductions)
    if loop.region.loops or not loop.order.is_parallel or reorders_floats or calls or loop.level is None:
        return 1
    own = [each for each in work.references if each.strides and each.strides[-1][0] is loop.level]
    if any(each.stride(loop.level) not in (0, each.size, -each.size) for each in own):
        return 1
    widest = max((_BYTES[each.precision] for each in instructions), default=4)
    return max(1, min(cpu.vector_bytes / widest, loop.level.trips))


def _chain_cycles(loop: LoopWork, cpu: Cpu) -> float:
    """The longest wait of one iteration for an earlier one."""
    longest = 0.0
    for first, last, distance in loop.order.chains:
        ready = {first: 0.0}
        for node in loop.region.nodes:
            operands = [(each, ready[each]) for each in node.args if each in ready]
            if operands and node is not first:
                fused = fused_multiply(node)
                start = max(at - (cpu.float_latency_cycles if each is fused else 0) for each, at in operands)
                ready[node] = start + _latency(node, cpu)
        longest = max(longest, ready.get(last, 0) / distance)
    return longest


def _latency(node: Node, cpu: Cpu) -> float:
    if node.op == "load":
        return math.ceil(cpu.levels[0].latency_seconds * cpu.clock_hz)
    if (instruction := instruction_of(node)) is None:
        return 0
    if instruction.slow:
        return cpu.slow_latency_cycles.get(instruction.slow, 1)
    return 1 if instruction.precision == "integer" else cpu.float_latency_cycles
