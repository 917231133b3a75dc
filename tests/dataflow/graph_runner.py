"""Runs an integer graph, to check that building it kept the kernel's meaning."""

from collections import defaultdict

from loopsight.dataflow.graph import Access, Exit, Phi, Region
from loopsight.ir import arithmetic


class GraphRunner:
    """Memories map byte offsets to values. `trace` lists (access, enclosing iterations, offset)."""

    def __init__(self, graph, arguments, buffers):
        self.graph, self.arguments = graph, arguments
        self.memories = defaultdict(dict, {m: buffers[m.name] for m in graph.memories if m.name in buffers})
        self.values, self.loaded, self.ran, self.trace = {}, {}, {}, []
        self.history = defaultdict(list)

    def run(self):
        self._iteration(self.graph.top, {})
        return self

    def _iteration(self, region, iterations):
        for item in region.body:
            if not isinstance(item, Region):
                self._effect(item, iterations)
                continue
            self.ran[item] = self.value(item.guard)
            carried, count = [self.value(phi.args[0]) for phi in item.phis], 0
            while self.ran[item]:
                for node in (node for inner in item.regions() for node in inner.nodes):
                    self.values.pop(node, None)
                self.values |= dict(zip(item.phis, carried, strict=True))
                self._iteration(item, iterations | {item: count})
                carried, count = [self.value(phi.next) for phi in item.phis], count + 1
                delayed = [
                    (node, self.value(node), self.value(node.args[0]))
                    for node in item.nodes
                    if node.op == "delay"
                ]
                for node, _, entering in delayed:
                    self.history[node].append(entering)
                if not self.value(item.proceed):
                    break

    def _effect(self, effect, iterations):
        if isinstance(effect, Access) and self.value(effect.guard):
            at = effect.offset + sum(self.value(node) * scale for node, scale in effect.terms)
            self.trace.append((effect, iterations, at))
            if effect.op == "load":
                self.loaded[effect] = self.memories[effect.memory].get(at, 0)
            else:
                self.memories[effect.memory][at] = self.value(effect.data[0])

    def value(self, node):
        if node not in self.values:
            self.values[node] = self._compute(node) or 0
        return self.values[node]

    def _compute(self, node):
        if isinstance(node, Exit):
            return self.value(node.args[0] if self.ran.get(node.loop) else node.args[1])
        if node.op == "part":
            return self.loaded.get(node.args[0])
        if node.op == "delay":
            past = self.history[node]
            return past[-node.value] if len(past) >= node.value else 0
        if not node.args or isinstance(node, Phi):
            return self.arguments[node.value] if node.op == "argument" else node.value
        operands = [self.value(arg) for arg in node.args]
        match node.op:
            case "select":
                return operands[1] if operands[0] else operands[2]
            case "mux":
                return operands[1 + operands[0] % (len(operands) - 1)]
            case "convert":
                return arithmetic.convert(operands[0], node.type)
            case "neg" | "not":
                return arithmetic.unary(node.op, operands[0], node.type)
        return arithmetic.binary(node.op, *operands, node.args[0].type)
