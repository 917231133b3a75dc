"""Lays each on-chip array out in RAM: banks, replicates, pumping and private copies."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from loopsight.analyses.polynomial import Polynomial
from loopsight.dataflow.graph import Graph, Memory, Region
from loopsight.ir.declarations import directive_number, find_directive
from loopsight.ir.types import Array, Type, next_power_of_two
from loopsight.model.estimates import Lsu, MemoryEstimate
from loopsight.model.memory.storage import mlab_area, ram_area
from loopsight.targets.resources import Area
from loopsight.targets.target import Target

_MOST_BANKS_LISTED = 4096
_Demand = dict[tuple[Region | None, int], list[int]]
"""The read and write ports that each loop, or all together, want of each bank."""


def lay_out(
    memory: Memory, units: Sequence[Lsu], copies: int, graph: Graph, pipelined: set[Region], target: Target
) -> MemoryEstimate:
    layout = _Layout(memory, units, copies, graph, pipelined, target)
    best = layout.best()
    for unit in units:
        _finish_unit(unit, best, target)
    return best


def _banks_at(address: Polynomial, size: int, word: int, banks: int) -> Iterable[int]:
    period = math.gcd(address.varying.period, word * banks)
    if period < word:
        return range(banks)
    first = address.offset // word
    touched = range(first, first + min(banks, math.ceil(size / word)))
    return {(start + turn) % banks for start in touched for turn in range(0, banks, period // word)}


def _row_sizes(type: Type) -> Iterator[int]:
    while isinstance(type, Array) and isinstance(type := type.element, Array):
        yield type.size


def _innermost(type: Type) -> Type:
    while isinstance(type, Array) and isinstance(type.element, Array):
        type = type.element
    return type


class _Layout:
    def __init__(
        self,
        memory: Memory,
        units: Sequence[Lsu],
        copies: int,
        graph: Graph,
        pipelined: set[Region],
        target: Target,
    ) -> None:
        self._memory, self._units, self._copies, self._target = memory, units, copies, target
        self._directives = memory.variable.directives if memory.variable else ()
        self._blocks = blocks = target.device.blocks
        self._ports = {False: blocks.ports, True: 2 * blocks.ports}
        """Of one block, by whether it is double-pumped."""
        self._pipelined = pipelined
        self._take_turns = copies == 1 and graph.kernel.kind == "single-task"

    def _rivals(self, unit: Lsu) -> Region | None:
        """The loop within which units may run at once. With one copy in a single task, loops take turns."""
        return unit.region if self._take_turns else None

    def best(self) -> MemoryEstimate:
        """The cheapest that is stall-free. Odd geometries must make it so, or save replicates or pumping."""
        usual = list(self._options(self._word_bytes(), self._lowest_bank_bit()))
        free = [option for option in usual if option.stall_free]
        first = min(free, key=self._cost, default=None)
        others = (option for geometry in self._other_geometries() for option in self._options(*geometry))
        if not first or first.replicates > 1:
            free += [option for option in others if option.stall_free]
        elif first.double_pumped:
            free += [option for option in others if option.stall_free and not option.double_pumped]
        for word in () if free else self._lane_words():
            free += [option for option in self._options(word, None) if option.stall_free]
        if free:
            return min(free, key=self._cost)
        accesses = sum(unit.count for unit in self._units if not unit.shares)
        ports = max(self._ports[option.double_pumped] for option in usual)
        wanted = next_power_of_two(math.ceil(accesses / ports))
        return min(usual, key=lambda option: (abs(option.banks - wanted), not option.double_pumped))

    def _cost(self, option: MemoryEstimate) -> tuple[float, bool, int]:
        """Fewest blocks first. A second clock is avoided, unless that leaves the blocks part empty."""
        fills_blocks = option.depth * option.copies >= self._blocks.ram[0][0]
        plain = fills_blocks and not option.double_pumped and option.replicates == 1
        return option.area.ram + option.area.mlab, not plain, option.banks * option.replicates

    def _other_geometries(self) -> Iterator[tuple[int, int | None]]:
        """Words as wide as the narrowest or the widest access, and banks on an outer dimension."""
        if self._asked_banks() or self._number("bankwidth"):
            return
        word, narrowest = self._word_bytes(), min(unit.width_bits // 8 for unit in self._units)
        widest = max(unit.width_bits // 8 for unit in self._units)
        yield from ((other, None) for other in (narrowest, widest) if other != word)
        for row in _row_sizes(self._memory.type) if self._target.compiler.banks_any_dimension else ():
            if row > word and row.bit_count() == 1:
                yield word, (row // word).bit_length() - 1

    def _lane_words(self) -> set[int]:
        """Words as wide as the step between SIMD lanes, so that each lane has a bank to itself."""
        if self._asked_banks() or self._number("bankwidth"):
            return set()
        steps = ((unit.lanes[1] - unit.lanes[0]).constant or 0 for unit in self._units if unit.lanes)
        return {step for step in steps if 0 < step < self._word_bytes() and step.bit_count() == 1}

    def _options(self, word: int, bank_bit: int | None) -> Iterator[MemoryEstimate]:
        words = max(1, math.ceil(self._memory.type.size / word))
        pumps = [double for double in self._ports if not self._has("singlepump" if double else "doublepump")]
        pumps = pumps if self._target.device.features.double_pumping else pumps[:1]
        for banks in self._bank_counts(words, word):
            built = [unit for unit in self._units if not unit.shares]
            reached = {unit: self._banks_reached(unit, word, banks, bank_bit) for unit in built}
            demand = self._demand(reached)
            for double in pumps or [False]:
                option = MemoryEstimate(
                    self._memory, tuple(self._units), self._memory.type.size, banks, 8 * word
                )
                option.depth, option.copies = self._depth(math.ceil(words / banks)), self._copies
                option.double_pumped = double
                self._replicate(option, demand)
                option.area = self._area(option) * (self._memory.weight * len(set().union(*reached.values())))
                yield option

    def _depth(self, words: int) -> int:
        return (
            words if directive_number(self._directives, "force_pow2_depth") == 0 else next_power_of_two(words)
        )

    def _has(self, name: str) -> bool:
        return find_directive(self._directives, name) is not None

    def _number(self, name: str) -> int:
        return max(0, directive_number(self._directives, name) or 0)

    def _word_bytes(self) -> int:
        if self._number("bankwidth"):
            return self._number("bankwidth")
        widest = max(unit.width_bits // 8 for unit in self._units)
        if banks := self._asked_banks():
            innermost = _innermost(self._memory.type)
            element = innermost.element.size if isinstance(innermost, Array) else innermost.size
            return min(widest, max(next_power_of_two(element), next_power_of_two(innermost.size) // banks))
        narrow = [unit for unit in self._units if unit.width_bits // 8 < widest]
        many = len(narrow) > self._ports[True]
        return min(unit.width_bits // 8 for unit in narrow) if many else widest

    def _asked_banks(self) -> int:
        bits = find_directive(self._directives, "bank_bits")
        return self._number("numbanks") or (1 << len(bits.arguments) if bits else 0)

    def _bank_counts(self, words: int, word: int) -> list[int]:
        if asked := self._asked_banks():
            return [min(asked, next_power_of_two(words), _MOST_BANKS_LISTED)]
        requests = sum(unit.count * unit.width_bits for unit in self._units) // (8 * word)
        most = min(words, self._target.compiler.most_banks, max(4, next_power_of_two(requests)))
        return [1 << power for power in range(most.bit_length())]

    def _demand(self, reached: Mapping[Lsu, Counter[int]]) -> _Demand:
        wanted: _Demand = defaultdict(lambda: [0, 0])
        for unit, banks in reached.items():
            rivals = self._rivals(unit)
            # Outside pipelined loops, the schedule can give each access a cycle of its own.
            at_once = not rivals or rivals in self._pipelined
            for side in (0,) if unit.op == "load" else (1,) if unit.op == "store" else (0, 1):
                for bank, requests in banks.items():
                    ports = wanted[rivals, bank]
                    ports[side] = ports[side] + requests if at_once else 1
        return wanted

    def _banks_reached(self, unit: Lsu, word: int, banks: int, lowest: int | None) -> Counter[int]:
        """The ports of each bank that the unit may need: several, if it is wider than all banks."""
        ports = math.ceil(unit.used_bytes / (word * (1 if lowest else banks)))
        if unit.count > 1 and not unit.lanes:
            return Counter(dict.fromkeys(range(banks), ports * unit.count))
        word <<= lowest or 0
        reached: Counter[int] = Counter()
        for address in unit.lanes or [unit.pattern.address]:
            if banks > 1 and self._asked_banks() and lowest is None:
                address = self._padded(address, word)
            address = self._without_low_part(address, word)
            reached.update(dict.fromkeys(_banks_at(address, unit.used_bytes, word, banks), ports))
        return reached

    def _without_low_part(self, address: Polynomial, row: int) -> Polynomial:
        """Indices stay within their dimensions, so what moves by less than a row cannot change the row."""
        if row not in _row_sizes(self._memory.type):
            return address
        return Polynomial({m: f for m, f in address.terms.items() if not m or f % row == 0})

    def _padded(self, address: Polynomial, word: int) -> Polynomial:
        """The address once the dimension or struct that the banks divide is padded to a power of two."""
        row = _innermost(self._memory.type)
        if isinstance(row, Array) and row.element.size > word:
            row = row.element
        if not row.size or address.varying.divisor % row.size:
            return address
        padded = next_power_of_two(row.size)
        return Polynomial({m: f // row.size * padded + f % row.size for m, f in address.terms.items()})

    def _lowest_bank_bit(self) -> int | None:
        bits = find_directive(self._directives, "bank_bits")
        return (
            min((bit for bit in bits.arguments if isinstance(bit, int) and 0 <= bit < 32), default=None)
            if bits
            else None
        )

    def _replicate(self, option: MemoryEstimate, demand: _Demand) -> None:
        """A write goes to every replicate, and a read to one."""
        option.reads, option.writes = (max(wanted[side] for wanted in demand.values()) for side in (0, 1))
        ports = self._ports[option.double_pumped]
        # With `simple_dual_port`, half the ports only read and the others only write.
        each_way = ports // 2 if self._has("simple_dual_port") else ports
        crowded = {region for (region, _), own in demand.items() if sum(own) > ports or max(own) > each_way}
        if not crowded:
            return
        spare = min(ports - option.writes, each_way) if option.writes <= each_way else 0
        needed = math.ceil(option.reads / spare) if spare > 0 else 0
        asked = self._number("max_replicates") or self._number("numreadports")
        allowed = asked or (1 if self._target.economising else needed)
        option.replicates, option.stall_free = max(1, min(needed, allowed)), 0 < needed <= allowed
        if not option.stall_free:
            option.stalling = tuple(u for u in self._units if self._rivals(u) in crowded)
            atomics = self._most_requests(unit for unit in self._units if unit.op == "atomic")
            option.stall_cycles = max(
                1, self._most_requests(self._units) / (ports * option.replicates), atomics
            )

    @staticmethod
    def _most_requests(units: Iterable[Lsu]) -> int:
        """In one iteration of any loop."""
        requests: Counter[Region] = Counter()
        for unit in units:
            requests[unit.region] += unit.count
        return max(requests.values(), default=0)

    def _area(self, option: MemoryEstimate) -> Area:
        """Of one bank. Those that no access reaches are not built."""
        depth, bits = option.depth * option.copies, option.width_bits
        asked = find_directive(self._directives, "memory")
        kind = asked.arguments[0] if asked and asked.arguments else None
        if kind == "MLAB" or (kind != "BLOCK_RAM" and depth <= self._target.compiler.mlab_depth):
            block = mlab_area(depth, bits, self._blocks)
        else:
            in_bytes = any(unit.op != "load" and unit.width_bits < bits for unit in self._units)
            block = ram_area(
                depth,
                bits,
                self._blocks,
                true_dual_port=option.double_pumped and not self._has("simple_dual_port"),
                in_bytes=in_bytes,
            )
        pump = self._target.device.lsus["double_pump"]
        control = pump.area + pump.per_bit * bits if option.double_pumped else Area()
        return block * option.replicates + control


def _finish_unit(unit: Lsu, memory: MemoryEstimate, target: Target) -> None:
    side = "load" if unit.op == "load" else "store"
    stalls, latency = unit in memory.stalling, target.device.latency
    cost = target.device.lsus[f"{'stallable' if stalls else 'local'}_{side}"]
    unit.style = "atomic" if unit.op == "atomic" else "pipelined"
    unit.area = (cost.area + cost.per_bit * unit.width_bits) * (
        0 if unit.shares else unit.count * unit.memory.weight
    )
    if not stalls:
        load = latency.double_pumped_local_load if memory.double_pumped else latency.local_load
        unit.modifiers, unit.latency = ("never-stall",), load if side == "load" else latency.local_store
        unit.reason = "it has a port of on-chip memory to itself"
    else:
        unit.latency, unit.reason = latency.stallable, "it shares a port of on-chip memory"
