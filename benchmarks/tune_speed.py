"""Times `tune` on a kernel of 100 lines, and checks its search against trying points at random.

python benchmarks/tune_speed.py [--sample N]
"""

import argparse
import random
import time
from pathlib import Path

from loopsight.analysis import analyse
from loopsight.fixes.tuning.knobs import loop_knobs
from loopsight.fixes.tuning.points import Choice, Evaluator
from loopsight.fixes.tuning.search import tune
from loopsight.settings.schema import Settings

KERNEL = Path(__file__).with_name("tune_speed.cl")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sample", type=int, default=1000, help="Random points to estimate one by one.")
    arguments = parser.parse_args()
    start = time.process_time()
    analysis = analyse([str(KERNEL)], Settings(params=(("frames", 1000),)))
    (estimate,) = analysis.estimate.kernels
    tuning = tune(analysis, estimate.kernel.name)
    print(f"{len(KERNEL.read_text('utf-8').splitlines())} lines")
    print(f"search: {tuning.covered:,} points, {tuning.tried} estimated, {time.process_time() - start:.1f} s")
    print(f"  best: {(tuning.best or tuning.current).speedup:.2f}x")

    start, dice = time.process_time(), random.Random(0)
    evaluator = Evaluator(analysis, estimate, lambda: None)
    knobs = [each for knob in loop_knobs(analysis, estimate) for each in knob.all() if not each.inner]
    for _ in range(arguments.sample):
        evaluator.point(Choice({knob.loop: dice.choice(knob.factors) for knob in knobs}))
    points = evaluator.points.values()
    print(f"at random: {len(points):,} estimated, {time.process_time() - start:.1f} s")
    print(f"  best: {max(each.speedup for each in points if each.has_margin):.2f}x")


if __name__ == "__main__":
    main()
