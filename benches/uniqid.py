"""How many short uniqids a caller gets from its share of the microseconds."""

import sys
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from subjects import machine, table
from support import ROOT, run
from support.php import php_site

ROUNDS = 3
# The last node of each width of share, and three seconds' worth of its calls.
NODES = {7: 96_000, 39: 22_500, 1023: 1500}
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
    count = 96_000
    with ThreadPoolExecutor(2) as pool:
        return count / max(pool.map(lambda _: seconds(language, count), range(2)))


def on_node(language: str, node: int, count: int) -> float:
    """Calls a second. A new stream has no lead to spend, so this is the steady rate."""
    return count / seconds(language, count, UNIFLAKE_NODE=node)


def under_php_fpm() -> None:
    """The seconds that the slowest request takes. The stream is new, so it has no lead to spend."""
    page = "$began = hrtime(true); for ($left = 5000; $left > 0; --$left) CALL(); echo (hrtime(true) - $began) / 1e9;"
    rows = []
    with php_site() as site, ThreadPoolExecutor(4) as pool:
        calls = {"ours": "\\Uniflake\\uniqid", "own": "uniqid"}
        for name, call in calls.items():
            site.page(f"{name}.php", page.replace("CALL", call))
        with site.served("preload", {"UNIFLAKE_NODE": 7}, workers=4):
            for requests in (1, 4):
                replies = [list(pool.map(site.get, [f"/{name}.php"] * requests)) for name in calls]
                rows.append([requests, *(f"{max(float(body) for [body] in it):.3f}" for it in replies)])
    table("5,000 calls in each php-fpm request, on node 7", ["Requests at once", "Ours, s", "PHP's own, s"], *rows)


def measure() -> None:
    rows = [
        [
            language,
            f"{median(two_users(language) for _ in range(ROUNDS)):,.0f}",
            *(f"{on_node(language, node, count):,.0f}" for node, count in NODES.items()),
        ]
        for language in PROGRAMS
    ]
    head = ["Language", "Each of two unconfigured users, calls a second", *(f"Node {node}" for node in NODES)]
    table("uniqid()", head, *rows)
    under_php_fpm()
