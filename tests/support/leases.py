"""A store's leases, read and written behind the library's back. This spells out their stored format."""

import re

import numpy as np

TWITTER = "e1288834974657-k1-t41n10s12n0"
HASH = "uniflake:leases"
# The longest lease, and the largest skew.
LONGEST_REACH_MS = 630_000


def marks(store):
    if store.name != "redis":
        return dict(store.query("SELECT node, until_ms FROM uniflake_leases WHERE layout = %s", TWITTER))
    fields = store.query("HGETALL", HASH)
    return {int(field.split(":")[1]): int(until) for field, until in fields.items() if field.startswith(TWITTER)}


def set_mark(store, node, until_ms):
    """None deletes it."""
    if store.name == "redis":
        store.query("HDEL", HASH, f"{TWITTER}:{node}")
        until_ms and store.query("HSET", HASH, f"{TWITTER}:{node}", until_ms)
    else:
        store.query("DELETE FROM uniflake_leases WHERE layout = %s AND node = %s", TWITTER, node)
        until_ms and store.query("INSERT INTO uniflake_leases VALUES (%s, %s, %s, NULL)", TWITTER, node, until_ms)


def set_marker(store, text):
    if store.name == "redis":
        store.query("HSET", HASH, "marker", text)
    else:
        store.query("DELETE FROM uniflake_leases WHERE layout = 'marker'")
        store.query("INSERT INTO uniflake_leases VALUES ('marker', 0, 0, %s)", text)


def marker(store):
    if store.name == "redis":
        return store.query("HGET", HASH, "marker")
    return store.query("SELECT marker FROM uniflake_leases WHERE layout = 'marker'")[0][0]


def closed_ms(store):
    """Until when the ordinary nodes are closed to newcomers."""
    return int(re.search(r"closed=(\d+)", marker(store))[1])


def shorten_closing(store, reach_ms):
    """Saves waiting for ten minutes, where every machine's lease and skew add up to no more than `reach_ms`."""
    old = marker(store)
    closed, written = (int(re.search(rf"{name}=(\d+)", old)[1]) for name in ("closed", "written"))
    if closed < written + LONGEST_REACH_MS:
        return
    new = old.replace(f"closed={closed}", f"closed={closed - LONGEST_REACH_MS + reach_ms}")
    if store.name == "redis":
        swap = "if redis.call('HGET', KEYS[1], 'marker') == ARGV[1] then redis.call('HSET', KEYS[1], 'marker', ARGV[2]) end"  # noqa: E501
        store.query("EVAL", swap, 1, HASH, old, new)
    else:
        store.query("UPDATE uniflake_leases SET marker = %s WHERE marker = %s", new, old)


def unix_ms_of(id):
    """Under the twitter layout."""
    return (int(id) >> 22) + 1288834974657


def overlaps(machines):
    """The ticks of a node that two machines both used, given their twitter IDs. Far stricter than duplicates."""
    slots = np.concatenate([np.unique(np.asarray(ids, np.uint64) >> np.uint64(12)) for ids in machines])
    return len(slots) - len(np.unique(slots))
