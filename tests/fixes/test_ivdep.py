"""No run can show an `ivdep` to be wrong, so the proofs are checked against the addresses themselves."""

import random
import re
from itertools import product

from fixing import drafts_by
from traps import opencl

SIZES = list(product((1, 2, 5, 12, 70), (0, 1, 3, 9)))


def subscripts(dice):
    """For a load and a store, in text that is both C and Python."""
    if dice.random() < 0.4:
        wrap, step = dice.choice(["& 15", "& 63", "% 12", "% 64"]), dice.choice([1, 1, 2, 3])
        return [f"({step} * i + {dice.randrange(40)}) {dice.choice([wrap] * 5 + ['& 31'])}" for _ in range(2)]
    rest = ["0", "1", "n", "n - 1", "2 * n", "m", "n + m", "j", "n * j"]
    moving = dice.choice([["i"], ["i"], ["i", "2 * i"], ["i", "n - i"], ["m * i + j"], ["n * j + i"]])
    return [f"{dice.choice(moving)} + {dice.choice(rest)}" for _ in range(2)]


def least_distance(load, store, is_nested):
    """Between two iterations of the outer loop that touch an element, one of them storing."""
    least, indices = float("inf"), compile(f"{load}, {store}", "subscripts", "eval")
    for n, m in SIZES:
        loaded, stored = {}, {}
        for i in range(n):
            pairs = [eval(indices, {"i": i, "j": j, "n": n, "m": m}) for j in range(m if is_nested else 1)]
            for read, written in pairs:
                earlier = stored.get(read), stored.get(written), loaded.get(written)
                least = min([least, *(i - each for each in earlier if each is not None)])
            loaded |= {read: i for read, _ in pairs}
            stored |= {written: i for _, written in pairs}
    return least


def test_a_proven_ivdep_is_true():
    dice, proven = random.Random(6), []
    for _ in range(150):
        load, store = subscripts(dice)
        is_nested = "j" in load + store
        inner = "for (int j = 0; j < m; j++)\n" * is_nested
        source = opencl(f"\nfor (int i = 0; i < n; i++)\n{inner}cells[{store}] = cells[{load}] * 3 + i;\n")
        for text in drafts_by("ivdep", source)[0]:
            if found := re.search(r"ivdep(?: safelen\((\d+)\))?\s+for \(int i", text):
                promised = float(found[1] or "inf")
                assert least_distance(load, store, is_nested) >= promised, text
                proven.append(promised)
    assert float("inf") in proven and min(proven) < 64 and len(proven) > 15
