"""Prints the median nanoseconds of each call, as a JSON object. The calls take turns."""

import json
import time
from statistics import median
from timeit import Timer

import uuid_utils
from sqids import Sqids

import uniflake

TURNS, BURST = 200, 500
SHARDED = "epoch=2025-01-01,time:41,node:4,sequence:12,@shard:6"
NAMES = {
    "uniflake": uniflake,
    "uuid_utils": uuid_utils,
    "sqids": Sqids(),
    "public": uniflake.PublicIds("ord", [bytes(32)]),
    "plain": uniflake.IdGenerator(),
    "sharded": uniflake.IdGenerator(layout=SHARDED),
    "id": uniflake.next_id(),
}
CALLS = [
    *("uniflake.uuid7()", "str(uuid_utils.uuid7())", "uniflake.uuid4()", "str(uuid_utils.uuid4())"),
    *("public.encode(id)", "sqids.encode([id])", "plain.next_id()", "sharded.next_id_for(5)"),
]


def burst(timer: Timer) -> float:
    """The pause lets the clock catch up with the IDs that have been drawn."""
    time.sleep(0.0005)
    timer.timeit(BURST)
    return timer.timeit(BURST) * 1e9 / BURST


timers = [Timer(call, globals=NAMES) for call in CALLS]
turns = [[burst(timer) for timer in timers] for _ in range(TURNS)]
print(json.dumps({call: median(times) for call, times in zip(CALLS, zip(*turns, strict=True), strict=True)}))
