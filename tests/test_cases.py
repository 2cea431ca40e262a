"""One table of calls, with the same results and error kinds in every language."""

from datetime import UTC, datetime, timedelta, timezone
from typing import NamedTuple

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


MAX = 2**64 - 1
# The worked example in Discord's API reference.
DISCORD = 175928847299117063
NEW_YEAR = datetime(2026, 1, 1, tzinfo=UTC)
NEW_YEAR_ID = (1767225600000 - 1288834974657) << 22
OWN = "epoch=1735689600000,tick=10ms,time:39,region:4,sequence:12,host:8"
KEY = bytes(range(16))
LOST = Error("invalid_input", "digits are lost")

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
        lambda u: decoded(u.decode(5 << 24 | 3 << 20 | 9 << 8 | 2, OWN))[1:],
        (1735689600050, 3 << 8 | 2, 9, {"region": 3, "sequence": 9, "host": 2}),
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
    (lambda u: u.IdGenerator(node=8, max_nodes=8), Error("config", "max_nodes")),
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
