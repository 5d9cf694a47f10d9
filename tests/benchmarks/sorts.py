"""Time the NumPy sort variants on depth keys: python tests/benchmarks/sorts.py [KEY_COUNT ...]"""

import sys
from time import perf_counter

import numpy as np

from splatrender.render.stages.numpy_sorts import SORTS

ROUNDS = 9


def best_seconds(keys):
    """Each variant's fastest run. The variants take turns, so that a busy moment slows them all."""
    best = dict.fromkeys(SORTS, np.inf)
    for _ in range(ROUNDS):
        for name, sort in SORTS.items():
            start = perf_counter()
            sort(keys)
            best[name] = min(best[name], perf_counter() - start)
    return best


def main(counts):
    print(f"{'keys':>12}  {'variant':<10} {'ms':>9}  speed against comparison")
    for count in counts:
        seconds = best_seconds(np.random.default_rng(0).uniform(0.2, 20, count).astype("f4").view("u4"))
        for name, taken in seconds.items():
            print(f"{count:>12,}  {name:<10} {taken * 1e3:>9.2f}  {seconds['comparison'] / taken:.1f}x")


if __name__ == "__main__":
    main([int(count) for count in sys.argv[1:]] or [10_000, 100_000, 1_000_000])
