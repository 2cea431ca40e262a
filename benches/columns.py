"""uniflake.arrays beside hand-written NumPy."""

import tempfile
import time
from collections.abc import Callable
from statistics import median

import numpy as np

import uniflake
from subjects import table
from uniflake import arrays

COUNT, TURNS = 10_000_000, 15
WIDE_CAP = 65_536_000


def seconds(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def times() -> None:
    ids = np.random.default_rng(1).integers(1 << 60, 1 << 61, COUNT)
    calls: dict[str, Callable[[], object]] = {
        "((ids >> 22) + epoch).astype(...)": lambda: ((ids >> 22) + 1288834974657).astype("datetime64[ms]"),
        "((ids >> 22) + epoch).view(...)": lambda: ((ids >> 22) + 1288834974657).view("datetime64[ms]"),
        "arrays.times(ids)": lambda: arrays.times(ids, "twitter"),
    }
    turns = [[seconds(call) for call in calls.values()] for _ in range(TURNS)]
    taken = [median(column) for column in zip(*turns, strict=True)]
    rows = [
        [f"`{name}`", f"{each * 1000:.1f}", f"{taken[-1] / each:.2f}"] for name, each in zip(calls, taken, strict=True)
    ]
    table("The times of 10 million IDs", ["Call", "ms", "Ours ÷ it"], *rows)


def next_ids() -> None:
    with tempfile.TemporaryDirectory(dir="/var/tmp") as state_dir:
        # A set node starts with its lead used up, so nothing is borrowed from the future.
        generator = uniflake.IdGenerator(layout="wide", node=7, state_dir=state_dir)
        taken = seconds(lambda: [len(arrays.next_ids(COUNT, generator)) for _ in range(30)])
    rate = 30 * COUNT / taken
    table(
        "arrays.next_ids under wide",
        ["Million a second", "Of the cap"],
        [f"{rate / 1e6:.1f}", f"{rate / WIDE_CAP:.1%}"],
    )


def measure() -> None:
    times()
    next_ids()
