"""A store's leases, read and written behind the library's back. This spells out their stored format."""

import numpy as np

TWITTER = "e1288834974657-k1-t41n10s12n0"
HASH = "uniflake:leases"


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


def unix_ms_of(id):
    """Under the twitter layout."""
    return (int(id) >> 22) + 1288834974657


def overlaps(machines):
    """The ticks of a node that two machines both used, given their twitter IDs. Far stricter than duplicates."""
    slots = np.concatenate([np.unique(np.asarray(ids, np.uint64) >> np.uint64(12)) for ids in machines])
    return len(slots) - len(np.unique(slots))
