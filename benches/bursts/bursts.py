"""Prints the nanoseconds of 1,000 IDs, as many times as the argument says, each after 1 ms and an untimed 1,000."""

import sys
from itertools import repeat
from time import perf_counter_ns

import uniflake


def burst() -> int:
    draw = uniflake.next_id
    began = perf_counter_ns()
    for _ in repeat(None, 1000):
        draw()
    return perf_counter_ns() - began


for _ in range(int(sys.argv[1])):
    idle = perf_counter_ns()
    while perf_counter_ns() < idle + 1_000_000:
        pass
    burst()
    print(burst())
