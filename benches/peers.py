"""Speed and duplicates beside other libraries."""

import platform
import time
from dataclasses import dataclass

from subjects import PEERS, bursts, machine, table, work
from support.clock import reaching_ffi, shifted

EXTRAS = {
    "Python": ["batch", "generate_many"],
    "Node": ["batch"],
    "PHP": ["batch", "our uniqid()"],
    "Rust": ["batch", *(["cycle counter and swap"] if platform.machine() == "x86_64" else [])],
}
DUMPED = 250_000
TWITTER_CAP = 4_096_000


@dataclass
class Result:
    language: str
    name: str
    burst_ns: float
    per_second: float
    shared_repeats: float
    restart_repeats: float


def rate(language: str, name: str, processes: int = 1, layout: str = "twitter", seconds: int = 3) -> float:
    # A set node starts with its lead used up, so nothing is borrowed from the future.
    with machine(UNIFLAKE_NODE=7, UNIFLAKE_LAYOUT=layout) as env:
        begin = time.time() + 1 + processes / 4
        return sum(map(int, work(language, env, "rate", name, begin, begin + seconds, processes=processes))) / seconds


def repeats(ids: list[str]) -> float:
    return 1 - len(set(ids)) / len(ids)


def shared_node(language: str, name: str) -> float:
    with machine() as env:
        return repeats(work(language, env, "dump", name, time.time() + 1, DUMPED, processes=4))


def restart(language: str, name: str) -> float:
    """The share of a second run's IDs that the first had given, when the clock is set back to the first's start."""
    begin = time.time()
    ids = []
    with machine() as env:
        for _ in range(2):
            clock = shifted(begin - time.time())
            clock = reaching_ffi(clock) if language == "PHP" else clock
            ids += work(language, env | clock, "dump", name, begin + 0.5, DUMPED)
    first, second = ids[:DUMPED], ids[DUMPED:]
    return len(set(first) & set(second)) / DUMPED


def measure() -> list[Result]:
    results, extras = [], []
    for language, peers in PEERS.items():
        with machine() as env:
            times = bursts(language, env, ["uniflake", *peers, *EXTRAS[language]])
        for name in ("uniflake", *peers):
            measured = rate(language, name), shared_node(language, name), restart(language, name)
            results.append(Result(language, name, times[name], *measured))
        extras += [[language, name, f"{times[name]:.1f}"] for name in EXTRAS[language]]
    ours = {result.language: result.burst_ns for result in results if result.name == "uniflake"}
    head = ["Language", "Library", "Burst, ns", "Ours ÷ it", "Sustained, M/s", "4 processes", "Restart"]
    rows = [
        [
            *(it.language, it.name, f"{it.burst_ns:.1f}", f"{ours[it.language] / it.burst_ns:.2f}"),
            *(f"{it.per_second / 1e6:.2f}", f"{it.shared_repeats:.1%}", f"{it.restart_repeats:.1%}"),
        ]
        for it in results
    ]
    table("Beside the peers", head, *rows)
    table("Batches and uniqid", ["Language", "Call", "ns per ID"], *extras)
    return results


def sustained() -> None:
    runs = [("twitter", 1, "uniflake"), ("twitter", 2, "uniflake"), ("twitter", 16, "uniflake")]
    runs += [("wide", 1, "uniflake"), ("wide", 2, "uniflake"), ("wide", 2, "batch")]
    rows = [
        [layout, count, 1000 if name == "batch" else 1]
        + [f"{rate(language, name, count, layout) / TWITTER_CAP:.3f}" for language in PEERS]
        for layout, count, name in runs
    ]
    table("Sustained, in multiples of 4.096 million a second", ["Layout", "Processes", "IDs a call", *PEERS], *rows)
