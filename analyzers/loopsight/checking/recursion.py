"""Cycles in the call graph that a kernel reaches."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from loopsight.checking.parser import CallEdge


def recursive_calls(calls: Iterable[CallEdge], kernels: Iterable[str]) -> Iterator[tuple[CallEdge, bool]]:
    """One call of each cycle, and whether an optimiser may turn the cycle into a loop."""
    made: dict[str, list[CallEdge]] = defaultdict(list)
    for call in calls:
        made[call.caller].append(call)

    def reached(starts: Iterable[str]) -> dict[str, None]:
        found = dict.fromkeys(starts)
        pending = list(found)
        for name in pending:
            fresh = [each.callee for each in made[name] if each.callee not in found]
            found |= dict.fromkeys(fresh)
            pending += dict.fromkeys(fresh)
        return found

    order = {name: at for at, name in enumerate(made)}
    done: set[str] = set()
    for name in reached(kernels):
        # Every cycle has a call of a function that is not defined before its caller.
        ahead = [each for each in made[name] if order.get(each.callee, -1) >= order[name]]
        closing = next((each for each in ahead if name in reached([each.callee])), None)
        if closing and name not in done:
            cycle = {each for each in reached([name]) if name in reached([each])}
            done |= cycle
            within = [call for each in cycle for call in made[each] if call.callee in cycle]
            yield closing, len(within) == len(cycle) and all(call.may_become_jump for call in within)
