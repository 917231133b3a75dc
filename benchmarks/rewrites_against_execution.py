"""Rewrites generated programs with `fix`, `tune` and `offload --port`, and runs each beside its original.

python benchmarks/rewrites_against_execution.py FIRST_SEED COUNT [--optimize]
"""

import argparse
import signal
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from adversary.trials import TooSlow, restructured, rewritten, try_seeds

BATCH = 60
# Of CPU time. A few searches for unroll factors would take as long as a hundred other programs.
MOST_SECONDS = 1.5


def in_time(rewrite: Callable[[int], object], seed: int) -> object:
    def give_up(*_: object) -> None:
        raise TooSlow

    signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, MOST_SECONDS)
    try:
        return rewrite(seed)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("count", type=int)
    parser.add_argument("--optimize", action="store_true", help="use the recipes of `optimize` instead")
    arguments = parser.parse_args()
    rewrite = partial(in_time, restructured if arguments.optimize else rewritten)
    seeds = range(arguments.first, arguments.first + arguments.count)
    total: Counter[str] = Counter()
    for start in range(0, len(seeds), BATCH):
        with tempfile.TemporaryDirectory() as folder:
            counts, faults = try_seeds(seeds[start : start + BATCH], Path(folder), rewrite)
        total.update(counts, faults=len(faults))
        print(*(f"FAULT {each}\n" for each in faults), sep="", end="", flush=True)
        print(dict(total), file=sys.stderr, flush=True)
    print(*(f"{count:7,} {name}" for name, count in sorted(total.items())), sep="\n")
    return int(total["faults"] > 0)


if __name__ == "__main__":
    sys.exit(main())
