"""How many short uniqids a caller gets from its share of the microseconds."""

import sys
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from subjects import machine, table
from support import ROOT, run

ROUNDS = 5
# Each prints the seconds that COUNT calls take, the first and its opening of the state file included.
PROGRAMS = {
    "Python": [
        *(sys.executable, "-c"),
        "import time, uniflake\nbegan = time.perf_counter()\nfor _ in range(COUNT): uniflake.uniqid()\n"
        "print(time.perf_counter() - began)",
    ],
    "Node": [
        *("node", "-e"),
        f"const {{ uniqid }} = require('{ROOT}'), began = performance.now();"
        "for (let left = COUNT; left > 0; left--) uniqid(); console.log((performance.now() - began) / 1000);",
    ],
    "PHP": [
        *("php", "-r"),
        f"require '{ROOT}/php/autoload.php'; $began = hrtime(true);"
        "for ($left = COUNT; $left > 0; --$left) Uniflake\\uniqid(); echo (hrtime(true) - $began) / 1e9;",
    ],
}


def seconds(language: str, count: int, **variables: object) -> float:
    """In a new state directory, which is all that sets one user apart from another."""
    with machine(**variables) as env:
        return float(run(*(word.replace("COUNT", str(count)) for word in PROGRAMS[language]), env=env))


def two_users(language: str) -> float:
    """The slower one's calls a second."""
    count = 125_000
    with ThreadPoolExecutor(2) as pool:
        return count / max(pool.map(lambda _: seconds(language, count), range(2)))


def measure() -> None:
    rows = [
        [
            language,
            f"{median(two_users(language) for _ in range(ROUNDS)):,.0f}",
            f"{median(seconds(language, 10_000, UNIFLAKE_NODE=7, UNIFLAKE_MAX_NODES=8) for _ in range(ROUNDS)):.3f}",
        ]
        for language in PROGRAMS
    ]
    head = ["Language", "Each of two unconfigured users, calls a second", "10,000 calls with max_nodes=8, s"]
    table("uniqid()", head, *rows)
