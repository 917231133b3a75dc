"""How many processes may work at once."""

import os

_MOST = 61  # Windows allows no more in a pool


def available_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MOST)
