"""`make bench`, or `make bench ONLY="peers counters"`. Prints the tables of docs/benchmarks.md."""

import sys
from collections.abc import Callable

import chart
import columns
import database
import keys
import other_calls
import peers
import service
import startup
import stores
import subjects
import uniqid
from support import ROOT

PARTS: dict[str, Callable[[], None]] = {
    "peers": lambda: chart.draw(peers.measure(), ROOT / "docs/speed.svg"),
    "sustained": peers.sustained,
    "loading": startup.loading,
    "first-id": startup.first_id,
    "uniqid": uniqid.measure,
    "arrays": columns.measure,
    "calls": other_calls.measure,
    "leases": stores.leases,
    "counters": stores.counters,
    "keys": keys.measure,
    "database": database.measure,
    "service": service.measure,
}

if __name__ == "__main__":
    if not set(sys.argv[1:]) <= set(PARTS):
        sys.exit(f"the parts are: {' '.join(PARTS)}")
    parts = sys.argv[1:] or list(PARTS)
    if set(parts) & {"peers", "sustained", "leases", "counters"}:
        subjects.build()
    for part in parts:
        PARTS[part]()
