"""One table of calls, with the same results and error kinds in every language."""

from datetime import UTC, datetime, timedelta, timezone
from typing import NamedTuple
from zoneinfo import ZoneInfo

import pytest

from support import clean_env
from support.process import LANGUAGES, Process, refused


class Error(NamedTuple):
    kind: str
    word: str = ""


def parts(value, *names):
    return tuple(getattr(value, name) for name in names)


def decoded(value):
    return int(value.id), value.unix_ms, value.node, value.sequence, value.fields


def generated(u, **settings):
    generator = u.IdGenerator(**settings)
    return generator.decode(generator.next_id())


def sharded(u):
    return u.IdGenerator(layout=SHARDED, node=5)


def backfill(u, node, layout="twitter,epoch=2026-01-01"):
    """No generator has this epoch, so the random node of the other cases is never in the way.

    Each case has a node of its own, since back-fills of one node share how far they have got.
    """
    return u.Backfill(node=node, layout=layout)


def backfilled(u, node, *batches):
    """For each ID, its time in milliseconds from the new year, and its node."""
    source = backfill(u, node)
    ids = [id for batch in batches for id in source.ids_at(batch)]
    assert len(set(ids)) == len(ids)
    return [(id >> 22, id >> 12 & 1023) for id in ids]


def after_new_year(*seconds):
    return [NEW_YEAR + timedelta(seconds=it) for it in seconds]


def from_hex(u, *args, **options):
    return getattr(u, "IdCipher.from_hex")(*args, **options)


def parse_daily(u, text):
    return getattr(u, "DailyCounter.parse")(text)


MAX = 2**64 - 1
# The worked example in Discord's API reference.
DISCORD = 175928847299117063
NEW_YEAR = datetime(2026, 1, 1, tzinfo=UTC)
NEW_YEAR_ID = (1767225600000 - 1288834974657) << 22
OWN = "epoch=1735689600000,tick=10ms,time:39,region:4,sequence:12,host:8"
KEY = bytes(range(16))
LOST = Error("invalid_input", "digits are lost")
SHARDED = "epoch=1735689600000,time:41,node:6,sequence:10,@shard:6"
# 2025 has 365 days.
SHARDED_NEW_YEAR_ID = 365 * 86_400_000 << 22
# Berlin's clocks showed 02:30 twice on 26 October 2025: at 00:30 UTC, and an hour later.
FIRST_PASS = (1761438600000 - 1288834974657) << 22 | 5
SECOND_PASS = FIRST_PASS + (3_600_000 << 22)
NEWER_KEY = bytes(range(32, 64))
# These texts, and the numbers from IdCipher.from_hex below, come from a second implementation of FF1.
PUBLIC, NEWER_PUBLIC = "ord_0e828pr7bbd9t6tq0", "ord_14wmne8nfpkkdscww"

CASES = [
    (lambda u: u.parse_id("0"), 0),
    (lambda u: u.parse_id(str(DISCORD)), DISCORD),
    (lambda u: int(u.parse_id(str(MAX))), MAX),
    *[
        (lambda u, text=text: u.parse_id(text), Error("invalid_input", "not an ID"))
        for text in ("", " 1", "1\n", "+1", "-1", "0x10", "1_000", "١٢٣", str(MAX + 1), "9" * 100_000)
    ],
    (lambda u: u.parse_id("1\0002"), Error("invalid_input")),
    (lambda u: u.parse_id("1.25135E+18"), LOST),
    (lambda u: u.parse_id("1,25135E+18"), LOST),
    (lambda u: u.decode(1.25135e18), LOST),
    (lambda u: u.decode(float(2**53 + 2)), LOST),
    (lambda u: u.to_base32(1.25135e18), LOST),
    (lambda u: u.IdCipher(KEY).encrypt(1.25135e18), LOST),
    (lambda u: u.decode(-1), Error("invalid_input")),
    (lambda u: u.decode(MAX + 1), Error("invalid_input")),
    (lambda u: u.decode(2**63), Error("invalid_input", "twitter")),
    *[
        (lambda u, key=key, layout=layout: u.decode(key, layout), Error("invalid_input", "holds no time"))
        for key, layout in [
            (0, None),
            (20000000000, None),
            (7, "discord"),
            (2**31, "js53"),
            (7, "wide,epoch=2026-06-01"),
        ]
    ],
    (lambda u: u.to_dated(20000000000), Error("invalid_input", "holds no time")),
    (lambda u: u.decode(29700859248).unix_ms, 1288834981738),
    (lambda u: u.decode(7, "twitter,epoch=2026-06-01T09:30:00Z").sequence, 7),
    *[(lambda u, key=key: generated(u, after=key).unix_ms > 1767225600000, True) for key in (0, 20000000000)],
    (lambda u: u.decode(7300000000123456789, "tiktok").time, datetime(2023, 11, 11, 0, 48, 18, tzinfo=UTC)),
    (lambda u: u.decode(1, "twiter"), Error("config", "twitter, discord")),
    (
        lambda u: decoded(u.decode(DISCORD, "discord")),
        (DISCORD, 1462015105796, 32, 7, {"worker": 1, "process": 0, "sequence": 7}),
    ),
    (lambda u: u.decode(str(DISCORD), "discord").time, datetime(2016, 4, 30, 11, 18, 25, 796000, UTC)),
    (lambda u: u.decode(DISCORD, u.Layout("discord")).unix_ms, 1462015105796),
    (lambda u: u.decode(NEW_YEAR_ID).time, NEW_YEAR),
    (
        lambda u: decoded(u.decode(str(MAX), "discord")),
        (MAX, 1420070400000 + 2**42 - 1, 1023, 4095, {"worker": 31, "process": 31, "sequence": 4095}),
    ),
    (
        lambda u: decoded(u.decode(5000 << 24 | 3 << 20 | 9 << 8 | 2, OWN))[1:],
        (1735689650000, 3 << 8 | 2, 9, {"region": 3, "sequence": 9, "host": 2}),
    ),
    (lambda u: u.to_base32(0), "0000000000000"),
    (lambda u: u.to_base32(str(MAX)), "fzzzzzzzzzzzz"),
    (lambda u: u.from_base32(u.to_base32(DISCORD).upper()), DISCORD),
    (lambda u: u.from_base32("oO000000000Il"), 33),
    (lambda u: int(u.from_base32("fzzzzzzzzzzzz")), MAX),
    *[
        (lambda u, text=text: u.from_base32(text), Error("invalid_input", "base32"))
        for text in ("", "0" * 12, "0" * 14, "000000000000u", "g000000000000", "00000000000é")
    ],
    (lambda u: u.min_id_at(NEW_YEAR), NEW_YEAR_ID),
    (lambda u: u.max_id_at(NEW_YEAR), NEW_YEAR_ID + 2**22 - 1),
    (lambda u: u.min_id_at(NEW_YEAR.astimezone(timezone(timedelta(hours=-9.5)))), NEW_YEAR_ID),
    (lambda u: u.min_id_at(NEW_YEAR + timedelta(milliseconds=7)), NEW_YEAR_ID + (7 << 22)),
    (lambda u: u.min_id_at("2026-01-01T08:00:00+08:00"), NEW_YEAR_ID),
    (lambda u: u.min_id_at("2025-01-01T00:00:00.019Z", OWN), 1 << 24),
    (lambda u: u.min_id_at("2026-01-01T00:00:00"), Error("invalid_input", "zone")),
    (lambda u: u.max_id_at("yesterday"), Error("invalid_input")),
    (lambda u: u.min_id_at(datetime(2001, 1, 1, tzinfo=UTC)), Error("invalid_input", "2010-11-04")),
    (lambda u: u.max_id_at(datetime(2090, 1, 1, tzinfo=UTC)), Error("invalid_input", "2080-07-10")),
    (
        lambda u: parts(u.Layout("sonyflake"), "name", "epoch_ms", "tick_ms", "bits", "node_count", "fields"),
        ("sonyflake", 1409529600000, 10, 63, 65536, {"time": 39, "sequence": 8, "machine": 16}),
    ),
    (lambda u: u.Layout("twitter").last_unix_ms, 1288834974657 + 2**41 - 1),
    (lambda u: u.Layout("twitter", epoch_ms=1480166465631).text(), "twitter,epoch=1480166465631"),
    (
        lambda u: u.Layout(
            epoch_ms=1735689600000, tick_ms=10, fields={"time": 39, "region": 4, "sequence": 12, "host": 8}
        ).text(),
        OWN,
    ),
    (lambda u: u.Layout(epoch_ms=0, fields={"time": 50, "sequence": 15}), Error("config", "64 bits")),
    (lambda u: u.Layout(epoch_ms=0, fields={"node": 5, "time": 41, "sequence": 9}), Error("config", "first")),
    (lambda u: u.Layout(epoch_ms=0, fields={"time": 41, "node": 9}), Error("config", "sequence")),
    (lambda u: u.Layout(epoch_ms=0, tick_ms=0, fields={"time": 41, "sequence": 9}), Error("config", "tick")),
    (lambda u: u.Layout("twitter", epoch_ms=-1), Error("config", "epoch")),
    (lambda u: u.next_ids(0), []),
    (lambda u: len(set(u.next_ids(5000))), 5000),
    (lambda u: u.next_ids(-1), Error("invalid_input", "-1")),
    (lambda u: u.next_ids(1_000_001), Error("invalid_input", "1000000")),
    (lambda u: u.next_ids(2**52), Error("invalid_input", "1000000")),
    (lambda u: u.next_id() < int(u.next_string()) < u.from_base32(u.next_base32()) < u.next_id(), True),
    (lambda u: (len(u.uniqid()), len(u.uniqid("é_")), len(u.uniqid("", True))), (13, 15, 23)),
    (lambda u: u.status()["node_source"], "random"),
    (lambda u: "one machine" in u.status()["assurance"], True),
    (lambda u: u.status()["last_date"], "2080-07-10T17:30:30.208Z"),
    (lambda u: generated(u, layout="godruoyi", node={"datacenter": 3, "worker": 4}).node, 100),
    (lambda u: generated(u, layout=u.Layout(OWN), node="region=1,host=2").fields["host"], 2),
    (lambda u: generated(u, layout="mastodon").node, 0),
    (lambda u: u.IdGenerator(layout="tsid", node=5).status()["node_source"], "set"),
    (lambda u: u.IdGenerator(node=-1), Error("config", "0 to 1023")),
    (lambda u: u.IdGenerator(node=1024), Error("config", "0 to 1023")),
    (lambda u: u.IdGenerator(node=1.5), Error("config")),
    (lambda u: u.IdGenerator(node={"datacenter": 32, "worker": 0}), Error("config", "0 to 31")),
    (lambda u: u.IdGenerator(node={"rack": 1}), Error("config", "datacenter")),
    (lambda u: u.IdGenerator(node=1, store="redis://127.0.0.1:1"), Error("config", "both")),
    (lambda u: u.IdGenerator(layout="mastodon", node=0), Error("config", "no node")),
    (lambda u: u.IdGenerator(layout="mastodon", node="", store="redis://127.0.0.1:1"), Error("config", "no node")),
    (lambda u: u.IdGenerator(layout="twitter,epoch=2079-01-01"), Error("config", "2079-01-01")),
    (
        lambda u: u.IdGenerator(layout="epoch=1463673600000,tick=1s,time:28,worker:22,sequence:13"),
        Error("exhausted", "2024-11-20"),
    ),
    (lambda u: u.decode(1 << 35, "epoch=1463673600000,tick=1s,time:28,worker:22,sequence:13").unix_ms, 1463673601000),
    (lambda u: u.IdGenerator(layout="discord", after=2**63 - 1), Error("config", "another layout")),
    (lambda u: u.IdGenerator(max_lead_ms=-1), Error("config", "max_lead_ms")),
    (lambda u: u.IdGenerator(state_dir=True), Error("config", "state_dir must be a path, not a boolean")),
    (lambda u: u.IdGenerator(state_dir=5), Error("config", "state_dir must be a path, not a number")),
    (lambda u: u.IdGenerator(state_dir=["a", "b"]), Error("config", "state_dir must be a path, not a list")),
    (lambda u: u.IdGenerator(state_dir={"a": 1}), Error("config", "state_dir must be a path, not a mapping")),
    (lambda u: u.IdGenerator(state_dir=1.5), Error("config", "state_dir must be a path, not a value of type float")),
    (lambda u: u.IdGenerator(node=True), Error("config", "not a boolean")),
    (lambda u: u.IdCounter("redis://127.0.0.1:1", "n", config=True), Error("config", "config must be a path")),
    (lambda u: u.IdGenerator(layout="wide", node=3, strict=True, config="").status()["node"], 3),
    (lambda u: u.status()["max_nodes"], None),
    (lambda u: u.IdGenerator(layout="donkeyid", node=3, max_nodes=8).status()["max_nodes"], 8),
    (lambda u: u.IdGenerator(node="", strict=True), Error("config", "strict")),
    (lambda u: u.IdGenerator(config="/nowhere/uniflake.toml"), Error("config", "/nowhere/uniflake.toml")),
    (lambda u: u.IdGenerator(nod=1), Error("config", "not a setting")),
    (lambda u: u.IdGenerator(state_dir="/dev/null/state"), Error("state", "/dev/null/state")),
    (lambda u: u.IdGenerator(node="", store="http://127.0.0.1:1"), Error("config", "redis://")),
    (lambda u: u.IdCipher(KEY).decrypt(u.IdCipher(KEY).encrypt(DISCORD)), DISCORD),
    (lambda u: u.IdCipher(KEY).encrypt(1) == u.IdCipher(KEY, tweak=b"\0").encrypt(1), False),
    (lambda u: int(u.IdCipher(KEY, bits=64).decrypt(u.IdCipher(KEY, bits=64).encrypt(str(MAX)))), MAX),
    (lambda u: u.IdCipher(KEY, bits=53).encrypt(2**53), Error("invalid_input", "53")),
    (lambda u: u.IdCipher(b"short"), Error("invalid_input", "16, 24 or 32")),
    (lambda u: u.IdCipher(KEY, bits=19), Error("invalid_input", "20")),
    (lambda u: u.IdCipher(KEY, bits=2**32 + 63), Error("invalid_input")),
    (lambda u: u.IdCipher(KEY, bits=-1), Error("invalid_input")),
    # The example in RFC 9562, appendix A.6.
    (lambda u: u.time_of("017F22E2-79B0-7CC3-98C4-DC0C0C07398F"), datetime(2022, 2, 22, 19, 22, 22, tzinfo=UTC)),
    (lambda u: u.time_of("6955b900" + "0" * 16), NEW_YEAR),
    (lambda u: u.time_of("user_6955b900003e8"), NEW_YEAR + timedelta(milliseconds=1)),
    (lambda u: u.time_of("abc6955b900000001.23456789"), NEW_YEAR),
    (lambda u: u.time_of(u.uuid4()), Error("invalid_input", "version 4")),
    (lambda u: u.time_of(str(DISCORD)), Error("invalid_input")),
    (lambda u: "leaf_alloc" in u.store_ddl("postgres"), True),
    (lambda u: u.store_ddl("redis"), Error("config", "no tables")),
    (lambda u: u.init_store("redis://127.0.0.1:1", nodes=[9, 3]), Error("invalid_input", "range")),
    (lambda u: u.IdCounter("redis://127.0.0.1:1", ""), Error("invalid_input", "name")),
    (lambda u: u.IdCounter("redis://127.0.0.1:1", "n", mode="ticket"), Error("config", "mysql")),
    (lambda u: u.IdCounter("redis://127.0.0.1:1", "n", mode="other"), Error("config", "mode")),
    (lambda u: u.create_counter("redis://127.0.0.1:1", "n", start=0), Error("invalid_input", "start")),
    (lambda u: u.create_counter("redis://127.0.0.1:1", "n", block=-1), Error("invalid_input", "block")),
    (lambda u: parts(u.Layout("sonyflake2"), "epoch_ms", "tick_ms", "node_count"), (1735689600000, 10, 65536)),
    (lambda u: decoded(u.decode(7000 << 24 | 2 << 16 | 300, "sonyflake2"))[1:4], (1735689670000, 300, 2)),
    # Composing.
    (lambda u: u.compose(NEW_YEAR, 7), NEW_YEAR_ID | 7 << 12),
    (lambda u: u.compose("2016-04-30T11:18:25.796Z", 32, 7, "discord"), DISCORD),
    (lambda u: u.compose(NEW_YEAR, {"datacenter": 1, "worker": 2}, 4095), NEW_YEAR_ID | 1 << 17 | 2 << 12 | 4095),
    (
        lambda u: u.compose("2025-01-01T00:00:00.059Z", "region=3,host=2", 9, u.Layout(OWN)),
        5 << 24 | 3 << 20 | 9 << 8 | 2,
    ),
    (lambda u: u.compose(NEW_YEAR, {"node": 5, "shard": 9}, 3, SHARDED), SHARDED_NEW_YEAR_ID | 5 << 16 | 3 << 6 | 9),
    (lambda u: u.compose(NEW_YEAR, 5, 0, SHARDED), Error("invalid_input", "shard")),
    (lambda u: u.compose(NEW_YEAR, 1024), Error("invalid_input", "0 to 1023")),
    (lambda u: u.compose(NEW_YEAR, -1), Error("invalid_input", "0 to 1023")),
    (lambda u: u.compose(NEW_YEAR, {"rack": 1}), Error("invalid_input", "datacenter")),
    (lambda u: u.compose(NEW_YEAR, 1, 4096), Error("invalid_input", "0 to 4095")),
    (lambda u: u.compose(NEW_YEAR, 1, -1), Error("invalid_input", "sequence")),
    (lambda u: u.compose("2026-01-01T00:00:00", 1), Error("invalid_input", "zone")),
    (lambda u: u.compose(datetime(1960, 1, 1, tzinfo=UTC), 1), Error("invalid_input", "2010-11-04")),
    # Dated IDs. The 22 bits below Discord's time are 32 << 12 | 7, which is 131079.
    (lambda u: u.to_dated(NEW_YEAR_ID + 5), "202601010000000000000005"),
    (lambda u: u.to_dated(DISCORD, "Asia/Shanghai", "discord"), "201604301918257960131079"),
    (lambda u: u.to_dated(str(NEW_YEAR_ID), "-09:30"), "202512311430000000000000"),
    (lambda u: u.from_dated("202601010000000000000005"), NEW_YEAR_ID + 5),
    (lambda u: u.from_dated("20160430-191825 796-0131079", "Asia/Shanghai", u.Layout("discord")), DISCORD),
    (lambda u: int(u.from_dated(u.to_dated(str(MAX), "UTC", "discord"), "UTC", "discord")), MAX),
    (lambda u: u.to_dated(FIRST_PASS, "Europe/Berlin"), "202510260230000000000005"),
    (lambda u: u.to_dated(SECOND_PASS, "Europe/Berlin"), f"20251026023000000{2**22 + 5}"),
    (lambda u: u.from_dated("202510260230000000000005", "Europe/Berlin"), FIRST_PASS),
    (lambda u: u.from_dated(f"20251026023000000{2**22 + 5}", "Europe/Berlin"), SECOND_PASS),
    # Berlin's clocks skipped this time, and those of UTC repeated none.
    (lambda u: u.from_dated("202503300230000000000005", "Europe/Berlin"), Error("invalid_input", "zone")),
    (lambda u: u.from_dated(f"20251026023000000{2**22 + 5}"), Error("invalid_input", "zone")),
    (lambda u: u.from_dated("202613010000000000000005"), Error("invalid_input", "date")),
    (lambda u: u.from_dated("20260101"), Error("invalid_input", "24 digits")),
    (lambda u: u.to_dated(1, "Mars/Olympus"), Error("invalid_input", "time zone")),
    (lambda u: u.to_dated(1.25135e18), LOST),
    # A field that each call fills.
    (lambda u: [sharded(u).next_id_for(value) % 64 for value in (0, 9, 63)], [0, 9, 63]),
    (lambda u: [id % 64 for id in sharded(u).next_ids_for(9, 3)], [9, 9, 9]),
    (lambda u: len(set(sharded(u).next_ids_for(9, 5000))), 5000),
    (lambda u: sharded(u).next_ids_for(9, 0), []),
    (lambda u: sharded(u).next_id_for(63) < sharded(u).next_id_for(0), True),
    (lambda u: u.decode(sharded(u).next_id_for(9), SHARDED).node, 5),
    (lambda u: u.decode(2**40 | 5 << 16 | 3 << 6 | 9, SHARDED).fields, {"node": 5, "sequence": 3, "shard": 9}),
    (lambda u: u.Layout(SHARDED).fields, {"time": 41, "node": 6, "sequence": 10, "@shard": 6}),
    (
        lambda u: u.Layout(epoch_ms=0, fields={"time": 41, "@a": 2, "sequence": 9, "@b": 2}),
        Error("config", "one field"),
    ),
    (lambda u: sharded(u).next_id_for(64), Error("invalid_input", "0 to 63")),
    (lambda u: sharded(u).next_id_for(2**32 + 1), Error("invalid_input", "0 to 63")),
    (lambda u: sharded(u).next_id_for(2**62), Error("invalid_input", "0 to 63")),
    (lambda u: sharded(u).next_id_for(-1), Error("invalid_input", "-1")),
    (lambda u: sharded(u).next_ids_for(64, 1), Error("invalid_input", "0 to 63")),
    (lambda u: sharded(u).next_ids_for(1, 1_000_001), Error("invalid_input", "1000000")),
    (lambda u: sharded(u).next_id(), Error("config", "@shard")),
    (lambda u: sharded(u).next_ids(2), Error("config", "@shard")),
    (lambda u: u.next_id_for(1), Error("config", "no field")),
    (lambda u: u.next_ids_for(1, 2), Error("config", "no field")),
    # Old rows.
    (lambda u: backfill(u, 901).id_at(NEW_YEAR + timedelta(seconds=3)) >> 12, 3000 << 10 | 901),
    (
        lambda u: backfilled(u, 902, after_new_year(5, 0, 5), after_new_year(5)),
        [(5000, 902), (0, 902), (5000, 902), (5000, 902)],
    ),
    (lambda u: backfilled(u, 903, [], ["2026-01-01T08:00:00.007+08:00"]), [(7, 903)]),
    (lambda u: {ms // 1000 for ms, _ in backfilled(u, 904, [NEW_YEAR] * 10_000)}, {0}),
    (lambda u: backfill(u, 905).id_at(NEW_YEAR) != backfill(u, 905).id_at(NEW_YEAR), True),
    (lambda u: backfill(u, {"datacenter": 28, "worker": 10}).id_at(NEW_YEAR) >> 12 & 1023, 906),
    (lambda u: backfilled(u, 907, after_new_year(5), after_new_year(4)), Error("invalid_input", "go back")),
    (lambda u: backfill(u, 908).id_at(datetime(1960, 1, 1, tzinfo=UTC)), Error("invalid_input", "epoch")),
    (lambda u: backfill(u, 908).id_at(datetime(2079, 1, 1, tzinfo=UTC)), Error("invalid_input", "future")),
    (lambda u: backfill(u, 908).ids_at([NEW_YEAR, "2026-01-01T00:00:00"]), Error("invalid_input", "zone")),
    (lambda u: backfill(u, 908).ids_at([None]), Error("invalid_input")),
    (lambda u: backfill(u, 908).id_at(NEW_YEAR, 1), Error("config", "no field")),
    (lambda u: u.Backfill(), Error("config", "node")),
    (lambda u: backfill(u, 1024), Error("config", "0 to 1023")),
    (lambda u: backfill(u, sharded(u).next_id_for(0) >> 16 & 63, SHARDED), Error("node_conflict", "node 5")),
    (lambda u: backfill(u, 60, SHARDED).id_at(NEW_YEAR, 0) & ~(1023 << 6), SHARDED_NEW_YEAR_ID | 60 << 16),
    (lambda u: [id % 64 for id in backfill(u, 61, SHARDED).ids_at(after_new_year(2, 0, 1), [7, 63, 0])], [7, 63, 0]),
    (lambda u: backfill(u, 62, SHARDED).id_at(NEW_YEAR), Error("config", "@shard")),
    (lambda u: backfill(u, 62, SHARDED).id_at(NEW_YEAR, 64), Error("invalid_input", "0 to 63")),
    (lambda u: backfill(u, 62, SHARDED).ids_at([NEW_YEAR], [-1]), Error("invalid_input", "-1")),
    (lambda u: backfill(u, 62, SHARDED).ids_at([NEW_YEAR], [1.5]), Error("invalid_input")),
    (lambda u: backfill(u, 62, SHARDED).ids_at([NEW_YEAR], [1, 2]), Error("invalid_input", "2 values")),
    # Daily numbers. Damm's table takes 26122600042 to 3.
    (lambda u: parse_daily(u, "261226-00042-3"), "261226-00042-3"),
    (lambda u: parse_daily(u, " 2612 2600 0423"), "261226-00042-3"),
    *[
        (lambda u, text=text: parse_daily(u, text), Error("invalid_input", "not a daily number"))
        for text in ("", "261226-00042-4", "261226-00043-3", "261226-00024-3", "261226-00042", "261226-0004x-3")
    ],
    (lambda u: u.DailyCounter("redis://127.0.0.1:1", ""), Error("invalid_input", "name")),
    (lambda u: u.DailyCounter("redis://127.0.0.1:1", "n", tz="Mars/Olympus"), Error("invalid_input", "time zone")),
    (lambda u: u.DailyCounter("redis://127.0.0.1:1", "n", nod=1), Error("config", "not a setting")),
    # Public IDs.
    (lambda u: u.PublicIds("ord", [KEY]).prefix, "ord"),
    (lambda u: u.PublicIds("ord", [KEY]).encode(DISCORD), PUBLIC),
    (lambda u: u.PublicIds("ord", [KEY.hex()]).encode(str(DISCORD)), PUBLIC),
    (lambda u: u.PublicIds("ord", [KEY, NEWER_KEY.hex()]).encode(DISCORD), NEWER_PUBLIC),
    (lambda u: [u.PublicIds("ord", [KEY, NEWER_KEY]).decode(it) for it in (PUBLIC, NEWER_PUBLIC)], [DISCORD] * 2),
    (lambda u: len(u.PublicIds("p" * 32, [KEY]).encode(2**63 - 1)), 50),
    (lambda u: u.PublicIds("ord", [KEY]).encode(str(2**63)), Error("invalid_input", "63 bits")),
    (lambda u: u.PublicIds("ord", [KEY]).encode(1.25135e18), LOST),
    (lambda u: u.PublicIds("ord", [KEY]).decode(PUBLIC[:9] + "z" + PUBLIC[10:]), Error("invalid_input", "wrong")),
    (lambda u: u.PublicIds("ord", [KEY]).decode(NEWER_PUBLIC), Error("invalid_input", "key 2")),
    (lambda u: u.PublicIds("ord", [NEWER_KEY]).decode(PUBLIC), Error("invalid_input", "this key")),
    (lambda u: u.PublicIds("usr", [KEY]).decode(PUBLIC), Error("invalid_input", "usr_")),
    (lambda u: u.PublicIds("ord_", [KEY]), Error("invalid_input", "prefix")),
    (lambda u: u.PublicIds("ord", KEY), Error("invalid_input", "list")),
    (lambda u: u.PublicIds("ord", KEY.hex()), Error("invalid_input", "list")),
    (lambda u: u.PublicIds("ord", []), Error("invalid_input", "not 0")),
    (lambda u: u.PublicIds("ord", [KEY, ""]), Error("invalid_input", "key 2")),
    (lambda u: u.PublicIds("ord", [None]), Error("invalid_input", "a key is")),
    (lambda u: from_hex(u, KEY.hex()).encrypt(DISCORD), 6624681575141814557),
    (lambda u: from_hex(u, KEY.hex().upper(), tweak=b"orders", bits=53).decrypt(8503917587366807), 42),
    (lambda u: from_hex(u, "0123456789abcdef"), Error("invalid_input", "32, 48 or 64")),
    (lambda u: from_hex(u, "g" * 32), Error("invalid_input", "hex digits")),
    (lambda u: from_hex(u, KEY.hex(), bits=2**32 + 63), Error("invalid_input")),
]


@pytest.fixture(scope="module", params=LANGUAGES)
def process(request, tmp_path_factory):
    env = clean_env(UNIFLAKE_STATE_DIR=tmp_path_factory.mktemp("state"), UNIFLAKE_NODE="random", TZ="Asia/Tokyo")
    process = Process(request.param, env)
    yield process
    process.kill()


@pytest.mark.parametrize(("call", "expected"), CASES, ids=[f"line{call.__code__.co_firstlineno}" for call, _ in CASES])
def test_case(process, call, expected):
    if isinstance(expected, Error):
        with refused(*expected):
            call(process)
    else:
        assert call(process) == expected


def test_the_default_generator_fills_a_field(start, language):
    u = start(language, layout=SHARDED, node=6)
    ids = [u.next_id_for(63), u.next_id_for(0), *u.next_ids_for(9, 2)]
    assert ids == sorted(ids)
    assert [(id >> 16 & 63, id % 64) for id in ids] == [(6, 63), (6, 0), (6, 9), (6, 9)]
    # By now the fast path is in use, which must not cut a value down to one that fits.
    for value in (64, -1, 2**32, 2**53 + 1):
        with refused("invalid_input", value):
            u.next_id_for(value)


def test_daily_numbers_carry_the_date_in_their_zone(start, language, redis):
    u = start(language)
    # Of these two zones, take one that is hours away from its midnight.
    zone = "UTC" if 10 <= datetime.now(UTC).hour < 14 else "Etc/GMT-12"
    counter = u.DailyCounter(redis.url, "orders", tz=zone)
    with refused("store", "orders"):
        counter.next_string()
    u.create_counter(redis.url, "orders")
    numbers = [counter.next_string(), counter.next_string()]
    today = f"{datetime.now(ZoneInfo(zone)):%y%m%d}"
    assert [number[:-1] for number in numbers] == [f"{today}-00001-", f"{today}-00002-"]
    assert [parse_daily(u, number) for number in numbers] == numbers


def test_the_asynchronous_forms_in_node(script, redis):
    source = f"""(async () => {{
        uniflake.configure({{ layout: '{SHARDED}', node: 7 }});
        const values = Array.from({{ length: 5000 }}, (_, at) => at % 64);
        const ids = await Promise.all(values.map((value) => uniflake.nextIdForAsync(value)));
        const batches = await Promise.all([3, 4n].map((value) => uniflake.nextIdsForAsync(value, 2)));
        console.log(new Set(ids).size, ids.every((id, at) => Number(id % 64n) === values[at]));
        console.log(batches.flat().map((id) => id % 64n).join(''));
        for (const value of [64, 1.5, NaN, undefined]) {{
          await uniflake.nextIdForAsync(value).catch((it) => console.log(it.kind));
        }}

        const counter = new uniflake.DailyCounter('{redis.url}', 'orders');
        await counter.nextStringAsync().catch((it) => console.log(it.reason));
        uniflake.createCounter('{redis.url}', 'orders');
        const numbers = await Promise.all(values.slice(0, 50).map(() => counter.nextStringAsync()));
        console.log(new Set(numbers).size, numbers.every((it) => uniflake.DailyCounter.parse(it) === it));
    }})();"""
    expected = ["5000", "true", "3344", *["invalid_input"] * 4, "missing", "50", "true"]
    assert script("node", source).split() == expected


def test_php_takes_its_own_zones(script):
    source = f"""foreach (['Europe/Berlin', '+05:30', 'CEST', 'UTC'] as $name) {{
        echo substr(Uniflake::toDated({NEW_YEAR_ID}, new DateTimeZone($name)), 8, 4), ' ';
    }}"""
    assert script("php", source).split() == ["0100", "0530", "0200", "0000"]


SHOWING = {
    "node": """const key = 'KEY';
        const show = (make) => { try { return make(); } catch (error) { return error; } };
        const { IdCipher, PublicIds } = uniflake;
        console.dir([
          () => new PublicIds('ord', [key]), () => new PublicIds('ord', key),
          () => new PublicIds('ord', [key, key + 0]), () => IdCipher.fromHex(key), () => IdCipher.fromHex(key + 0),
        ].map(show), { showHidden: true, depth: null });""",
    "php": r"""const SECRET = 'KEY';
        foreach ([
            fn () => new \Uniflake\PublicIds('ord', [SECRET]), fn () => new \Uniflake\PublicIds('ord', SECRET),
            fn () => new \Uniflake\PublicIds('ord', [SECRET, SECRET . 0]),
            fn () => \Uniflake\IdCipher::fromHex(SECRET), fn () => \Uniflake\IdCipher::fromHex(SECRET . 0),
        ] as $make) {
            try { var_dump($make()); } catch (Exception $error) { var_dump($error); }
        }""",
}


@pytest.mark.parametrize("language", SHOWING)
def test_no_key_shows_in_an_object_or_a_trace(script, language):
    key = "5ec2e7" * 8
    options = ["-dzend.exception_ignore_args=0"] if language == "php" else []
    shown = script(language, SHOWING[language].replace("KEY", key), *options)
    assert shown.count("invalid_input") >= 3 and "ord" in shown
    assert key[:12] not in shown
