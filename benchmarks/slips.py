"""Makes seeded one-token slips in real OpenCL kernels, and compares `check` with Intel's emulator.

Needs the emulator that `.ci/execution` installs. Files that it refuses as they are get no slips.
"""

import argparse
import random
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from execution.harness import slips


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folders", nargs="+", type=Path, help="searched for .cl files; each gets as many slips"
    )
    parser.add_argument("--slips", type=int, default=200, help="in each folder")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--most-lines", type=int, default=1000, help="longer files get no slips")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the emulator's verdicts")
    parser.add_argument("--misses", action="store_true", help="list refused slips that are no compile-error")
    options = parser.parse_args()
    originals, programs = [], []
    for folder in options.folders:
        files = {each.text: each for each in map(slips.load, sorted(folder.resolve().rglob("*.cl")))}
        short = [each for each in files.values() if each.text.count("\n") <= options.most_lines]
        judged = zip(short, slips.verdicts(short, options.cache), strict=True)
        sound = [each for each, refusal in judged if refusal == [] and "kernel" in each.text]
        rng = random.Random(f"{options.seed} {folder.name}")
        originals += sound
        programs += [slips.slipped(rng.choice(sound), rng) for _ in range(options.slips if sound else 0)]
        print(f"{folder}: the emulator builds {len(sound)} of {len(short)} files", flush=True)
    outcomes = list(slips.judged(programs + originals, originals, options.cache))
    refused = [each for each in outcomes if each.refusal]
    accepted = [each for each in outcomes if each.refusal == []]
    wrong = [each for each in accepted if each.errors]
    for each in wrong:
        print(f"FALSE {each.program.path}:{each.program.slip}\n    {each.errors[0]}")
    for each in refused if options.misses else ():
        if not each.errors:
            print(f"{'OTHER' if each.fails else 'SILENT'} {each.program.path}:{each.program.slip}")
            print(f"    {each.refusal[0][:200]}")
    total = max(len(refused), 1)
    print(f"{len(programs)} slips in {len(originals)} files, of which the emulator refuses {len(refused)}")
    print(f"  fail check:    {sum(each.fails for each in refused) / total:.1%}")
    print(f"  compile-error: {sum(bool(each.errors) for each in refused) / total:.1%}")
    print(f"{len(wrong)} of the {len(accepted)} slips and files that it accepts are called a compile-error")
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main())
