"""Prints the time to make and drop an empty array on Tarn and on PyTorch's and CuPy's allocators.

An allocator is chosen once in a process, so each has a process of its own.
"""

import math
import multiprocessing
import random
import timeit
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import tarn

SIZES = {"small": (256, 2**16), "large": (2**20, 2**26)}
LIVE_COUNT = 64
CYCLE_LENGTH = 10_000


def torch_maker(on_tarn: bool) -> Callable[[int], Any]:
    import torch

    if on_tarn:
        tarn.torch.install()
    return partial(torch.empty, dtype=torch.uint8, device=torch.device("cuda", 0))


def cupy_maker(on_tarn: bool) -> Callable[[int], Any]:
    import cupy

    if on_tarn:
        tarn.cupy.install()
    return partial(cupy.empty, dtype=cupy.uint8)


MAKERS = {"torch": torch_maker, "cupy": cupy_maker}


def time_churn(make: Callable[[int], Any], low: int, high: int) -> float:
    """Nanoseconds to replace one live array, in the fastest of several cycles."""
    draw = random.Random(0)
    cycle = [
        (draw.randrange(LIVE_COUNT), int(low * math.pow(high / low, draw.random())))
        for _ in range(CYCLE_LENGTH)
    ]
    live: list[Any] = [None] * LIVE_COUNT

    def churn() -> None:
        for slot, size in cycle:
            live[slot] = make(size)

    return min(timeit.repeat(churn, number=1, repeat=7)) * 1e9 / CYCLE_LENGTH


def measure(library: str, on_tarn: bool) -> list[float]:
    make = MAKERS[library](on_tarn)
    return [time_churn(make, *bounds) for bounds in SIZES.values()]


def main() -> None:
    print(f"{'library':8}{'allocator':10}" + "".join(f"{name + ' ns':>10}" for name in SIZES))
    for library in MAKERS:
        for allocator in ("default", "tarn"):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                times = process.submit(measure, library, allocator == "tarn").result()
            row = f"{library:8}{allocator:10}" + "".join(f"{time:10.0f}" for time in times)
            print(row, flush=True)


if __name__ == "__main__":
    main()
