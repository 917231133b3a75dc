"""Time and peak memory of `loopsight profile` on the given profiles, in each format.

python benchmarks/profile_reading.py PROFILE...
"""

import os
import subprocess
import sys
import time
from pathlib import Path


def measure(profile: str, form: str) -> tuple[float, float]:
    """Seconds and megabytes, the interpreter's start included."""
    start = time.perf_counter()
    with subprocess.Popen(
        ["loopsight", "profile", profile, "--format", form], stdout=subprocess.DEVNULL
    ) as child:
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit(f"{profile} was refused")
    return time.perf_counter() - start, usage.ru_maxrss / 1000


if __name__ == "__main__":
    for profile in sys.argv[1:] or sys.exit(__doc__):
        print(f"{profile}, {Path(profile).stat().st_size / 1e6:.0f} MB")
        for form in ("text", "json", "html", "trace"):
            seconds, megabytes = measure(profile, form)
            print(f"  {form:6}{seconds:5.1f} s {megabytes:5.0f} MB")
