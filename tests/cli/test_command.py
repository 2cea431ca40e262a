"""What all commands share, and next, encrypt, decrypt and layout."""

import json
import re
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor

import bson
import pytest

from support import COMMAND, free_port, run
from support.clock import frozen, now_ms
from support.ids import duplicates, is_increasing
from support.neighbour import NEIGHBOUR_WARNING

KEY = "2b7e151628aed2a6abf7158809cf4f3c"


def test_next_shares_one_stream_with_the_library(cli, start):
    library = start(node=900)
    before = library.next_id()
    [drawn] = cli("next", "--node", 900).ids
    assert before < drawn < library.next_id()
    assert library.decode(drawn).node == 900
    assert cli("next", "-n", 0, "--node", 900).out == ""


def test_commands_at_once_never_repeat(cli):
    with ThreadPoolExecutor(4) as pool:
        streams = list(pool.map(lambda _: cli("next", "-n", 100_001).ids, range(4)))
    assert all(len(ids) == 100_001 and is_increasing(ids) for ids in streams)
    assert duplicates([id for ids in streams for id in ids]) == 0


@pytest.mark.parametrize(
    ("form", "is_valid"),
    [
        ("decimal", re.compile(r"\d{19}").fullmatch),
        ("base32", re.compile(r"[0-7][0-9a-hjkmnp-tv-z]{12}").fullmatch),
        ("dated", re.compile(r"20\d{22}").fullmatch),
        ("uniqid", re.compile(r"[0-9a-f]{13}").fullmatch),
        ("uniqid-long", re.compile(r"[0-9a-f]{13}\d\.\d{8}").fullmatch),
        ("uuid4", lambda text: uuid.UUID(text).version == 4),
        ("uuid7", lambda text: uuid.UUID(text).version == 7),
        ("object-id", bson.ObjectId.is_valid),
    ],
)
def test_every_form_is_drawn_and_read_back(cli, form, is_valid):
    began = now_ms()
    drawn = cli("next", "-n", 1500, "--form", form)
    assert len(set(drawn.lines)) == 1500 and all(map(is_valid, drawn.lines))
    if form == "uuid4":
        assert "version 4" in cli("decode", drawn.lines[0], code=2).err
        return
    read = cli("decode", "--json", "--form", form, "--trust-zeros", stdin=drawn.out).json
    assert len(read) == 1500 and all(began - 1000 <= row["unix_ms"] <= now_ms() + 1000 for row in read)
    assert cli("decode", "--json", stdin=drawn.out).json == read
    for options in (["--prefix", "ord_"], ["--json", "--prefix", "eu-inv-"]):
        rows = cli("decode", "--json", stdin=cli("next", "-n", 200, "--form", form, *options).out).json
        assert len(rows) == 200 and all(began - 1000 <= row["unix_ms"] <= now_ms() + 1000 for row in rows)
    # A uniqid may happen to be all digits.
    alone = next(at for at, text in enumerate(drawn.lines) if form != "uniqid" or not text.isdigit())
    assert cli("decode", "--json", "--trust-zeros", drawn.lines[alone]).json[0]["time"] == read[alone]["time"]


def test_the_dated_form_follows_the_zone(cli):
    options = ["--layout", "discord", "--tz", "Asia/Shanghai"]
    assert "dated     201604301918257960131079" in cli("decode", 175928847299117063, *options).lines
    assert cli("decode", "--json", "20160430-191825 796-0131079", *options).json[0]["id"] == "175928847299117063"
    [drawn] = cli("next", "--form", "dated", *options).lines
    [read] = cli("decode", "--json", drawn, *options).json
    assert abs(read["unix_ms"] - now_ms()) < 60_000 and re.sub(r"\D", "", read["time"])[:17] == drawn[:17]
    assert "--form dated" in cli("next", "--tz", "UTC", code=2).err


def test_compose_is_the_inverse_of_decode(cli):
    for time in (["2016-04-30T11:18:25.796Z"], ["1462015105.796"], ["2016-04-30 19:18:25.796", "--tz", "+08:00"]):
        for node in (32, "worker=1,process=0"):
            composed = cli("compose", *time, "--layout", "discord", "--node", node, "--sequence", 7)
            assert composed.ids == [175928847299117063]
    assert cli("compose", 1462015105796, "--layout", "mastodon", UNIFLAKE_NODE="").ids == [1462015105796 << 16]
    assert "--node" in cli("compose", 1462015105796, code=2, UNIFLAKE_NODE="").err
    assert "4096" in cli("compose", 1462015105796, "--node", 1, "--sequence", 4096, code=2).err


def test_a_field_is_filled_for_each_call(cli):
    layout = ["--layout", "epoch=2020-01-01,time:41,node:6,sequence:10,@shard:6", "--node", 3]
    ids = cli("next", "-n", 2500, "--for", 37, *layout).ids
    assert len(ids) == 2500 and is_increasing(ids) and {id % 64 for id in ids} == {37}
    assert cli("decode", *ids[:2], *layout).column("shard") == ["37", "37"]
    assert "give --for" in cli("next", *layout, code=2).err
    assert "64" in cli("next", "--for", 64, *layout, code=2).err
    assert "has none" in cli("next", "--for", 1, code=2).err
    assert "--for needs" in cli("next", "--for", 1, "--form", "uuid7", *layout, code=2).err
    for command in (["sql"], ["serve", "--listen", "127.0.0.1:0"]):
        assert "cannot fill the layout's field @shard" in cli(*command, *layout, code=3).err


def test_a_prefix_stays_text(cli):
    assert re.fullmatch(r'a"\\é\d{19}', cli("next", "--json", "--prefix", 'a"\\é').json[0]["id"])
    assert "line break" in cli("next", "--prefix", "a\nb", code=2).err


def test_flags_come_before_the_environment(cli):
    def node_of(*flags, **variables):
        return cli("next", *flags, **variables).ids[0] >> 12 & 1023

    assert node_of(UNIFLAKE_NODE=901) == 901
    assert node_of("--node", "datacenter=28,worker=6", UNIFLAKE_NODE=901) == 902
    assert cli("--layout", "js53", "next", UNIFLAKE_LAYOUT="discord").ids[0] < 1 << 53
    ahead = (now_ms() - 1288834974657 + 60_000) << 22
    assert cli("next", "--after", ahead).ids[0] > ahead


@pytest.mark.parametrize("flag", ["max-lead-ms", "lease-ms", "store-timeout-ms", "max-skew-ms", "after", "max-nodes"])
def test_each_flag_reaches_its_setting(cli, flag):
    assert flag.replace("-", "_") in cli("next", f"--{flag}", "soon", code=3).err


def test_every_command_sees_the_settings_file(cli, tmp_path):
    config = tmp_path / "uniflake.toml"
    config.write_text('layout = "discord"\nstore = "postgres://app@127.0.0.1/app"')
    assert cli("store", "ddl", "--config", config).out == cli("store", "ddl", "postgres").out
    id = 175928847299117063
    assert cli("decode", id, UNIFLAKE_CONFIG=config).out == cli("decode", id, "--layout", "discord").out
    # A database with the machine's node would repeat the machine's IDs.
    config.write_text("node = 904")
    assert "give --shard" in cli("sql", code=3, UNIFLAKE_CONFIG=config, UNIFLAKE_NODE="").err


def test_warnings_go_to_standard_error(cli, warned):
    plain = cli("next", "-n", 3000, **warned)
    assert len(plain.ids) == 3000 and plain.err.count(f"uniflake: warning: {NEIGHBOUR_WARNING}") == 1
    [line] = cli("next", "--json", "--max-lead-ms", 5, **warned).err.splitlines()
    assert NEIGHBOUR_WARNING in json.loads(line)["warning"]["message"]
    assert "strict is set" in cli("--strict", "next", code=3, **warned).err
    assert cli("next", "--strict=false", UNIFLAKE_STRICT=1, **warned).ids


@pytest.mark.parametrize("url", ["postgres://app:{}@db/shop", "postgres://db/shop?password={}"])
def test_a_misplaced_url_is_not_repeated(cli, url):
    refusal = cli("store", "init", url.format("hunter22"), code=2).err
    assert "unexpected argument" in refusal and "hunter22" not in refusal


def test_exit_codes_tell_the_kinds_apart(cli, start, tmp_path):
    (tmp_path / "file").touch()
    start(node=903, max_lead_ms=60_000).next_id()
    for code, kind, words, variables in [
        (2, "invalid_input", ["decode", "12x"], {}),
        (3, "config", ["next", "--node", -1], {}),
        (3, "config", ["next", "--node", ""], {"KUBERNETES_SERVICE_HOST": "here"}),
        (4, "clock", ["next", "--layout", "js53"], frozen("2020-01-01 00:00:00")),
        (5, "state", ["next", "--state-dir", tmp_path / "file"], {}),
        (6, "node_conflict", ["next", "--node", 903, "--state-dir", tmp_path / "other"], {}),
        (7, "store", ["store", "nodes", "--store", f"redis://127.0.0.1:{free_port()}"], {}),
        (8, "exhausted", ["next", "--layout", "epoch=2001-01-01,time:30,node:4,sequence:8"], {}),
    ]:
        done = cli(*words, "--json", code=code, **variables)
        assert done.out == "" and json.loads(done.err)["error"]["kind"] == kind
    assert "Usage" in cli(code=2).err


def test_a_full_disk_is_an_error(env):
    with open("/dev/full", "w") as full:
        done = subprocess.run([COMMAND, "next"], stdout=full, stderr=subprocess.PIPE, text=True, env=env)
    assert done.returncode == 10 and "No space left" in done.stderr


@pytest.mark.parametrize(
    "last",
    ["cat", "u decode --layout twitter --trust-zeros", "u decode --layout twitter --trust-zeros --json", "u encrypt"],
)
def test_a_closed_pipe_ends_it_quietly(env, last):
    line = f'u() {{ "$0" "$@"; }}; u next --forever | {last} | head -3 >/dev/null; echo "${{PIPESTATUS[@]}}"'
    done = subprocess.run(
        ["bash", "-c", line, COMMAND], capture_output=True, text=True, env=env | {"UNIFLAKE_KEY": KEY}
    )
    assert done.stderr == "" and done.stdout == ("0 141 0\n" if last == "cat" else "0 0 0\n")


def test_a_misplaced_url_does_not_show_its_password(cli):
    for words in (["store", "init"], ["next", "-n"], []):
        assert "hunter2" not in cli(*words, "redis://:hunter2@127.0.0.1/0", code=2).err


@pytest.mark.parametrize(
    ("command", "fact"),
    [
        ("decode", "14 digits"),
        ("backfill", "created_at"),
        ("encrypt", "from_hex"),
        ("setup", "2770"),
        ("doctor", "asynchronous replica"),
        ("sql", "PostgreSQL 13"),
        ("serve", "0.0.0.0:8080"),
    ],
)
def test_only_the_long_help_has_the_details(cli, command, fact):
    assert fact in cli(command, "--help").out and fact not in cli(command, "-h").out


def test_completions_complete(cli, tmp_path):
    (tmp_path / "words").write_text(cli("completions", "bash").out)
    line = '. ./words; COMP_WORDS=(uniflake store re); COMP_CWORD=2; _uniflake uniflake re store; echo "$COMPREPLY"'
    assert run("bash", "-c", line, cwd=tmp_path) == "recover\n"
    assert all("trust-zeros" in cli("completions", shell).out for shell in ("zsh", "fish", "powershell"))


def test_the_cipher_agrees_with_the_library(cli, start, tmp_path):
    ids = [0, 42, 175928847299117063]
    cipher = start().IdCipher(bytes.fromhex(KEY), b"orders")
    public = cli("encrypt", "--tweak", "orders", *ids, UNIFLAKE_KEY=KEY)
    assert public.ids == [cipher.encrypt(id) for id in ids]
    key_file = tmp_path / "key"
    for encoding in ("utf-8", "utf-8-sig", "utf-16"):
        key_file.write_bytes(f"{KEY.upper()}\r\n".encode(encoding))
        assert cli("decrypt", "--tweak", "orders", "--key-file", key_file, stdin=public.out).ids == ids
    short = cli("encrypt", "--base32", "--bits", 53, "--json", 42, UNIFLAKE_KEY_FILE=key_file).json[0]["id"]
    assert len(short) == 13 and cli("decrypt", "--base32", "--bits", 53, short, UNIFLAKE_KEY=KEY).ids == [42]


def test_public_ids_outlive_a_new_key(cli, start, tmp_path):
    id, newer, prefix = 175928847299117063, KEY[::-1] * 2, ["--prefix", "ord"]
    [old] = cli("encrypt", *prefix, id, UNIFLAKE_KEY=KEY).lines
    [new] = cli("encrypt", *prefix, id, UNIFLAKE_KEY=f"{KEY}, {newer}").lines
    assert old.startswith("ord_") and old != new == start().PublicIds("ord", [KEY, newer]).encode(id)
    (tmp_path / "keys").write_text(f"{KEY}\r\n\r\n{newer}\r\n")
    assert cli("decrypt", *prefix, "--key-file", tmp_path / "keys", stdin=f"{old}\n{new}\n").ids == [id, id]
    cli("decrypt", *prefix, old[:-1] + ("2" if old[-1] != "2" else "3"), code=2, UNIFLAKE_KEY=KEY)
    cli("decrypt", "--prefix", "usr", old, code=2, UNIFLAKE_KEY=KEY)
    # 32 characters would pass for a key of 32 bytes.
    assert KEY[:8] not in cli("encrypt", *prefix, id, code=3, UNIFLAKE_KEY=KEY[:-1] + "g").err


def test_a_bad_line_keeps_the_results_in_step(cli):
    done = cli("encrypt", stdin="1\r\n\r\n1.2E+18\r\n2\r\n", code=1, UNIFLAKE_KEY=KEY)
    first, second = cli("encrypt", 1, 2, UNIFLAKE_KEY=KEY).lines
    assert done.lines == [first, "", second] and "line 3" in done.err


def test_no_error_shows_the_key(cli):
    assert "UNIFLAKE_KEY" in cli("encrypt", 1, code=3).err
    for words, key in [([], KEY[:-2]), ([], KEY + "zz"), ([], ""), (["--key-file", KEY], KEY)]:
        assert KEY[:8] not in cli("encrypt", 1, *words, code=3, UNIFLAKE_KEY=key).err
    assert "longer than" in cli("encrypt", 1, "--key-file", "/dev/zero", code=3).err


def test_layout_draws_bits_capacity_and_last_date(cli):
    drawn = cli("layout", "sonyflake").lines
    assert drawn[2].split() == ["63", "62", "24", "23", "16", "15", "0"]
    assert drawn[4].replace("|", " ").split() == ["0", "time", "sequence", "machine"]
    assert "256 IDs a tick and 25,600 a second" in drawn[-2] and "2188-11-16" in drawn[-1]
    [twitter] = cli("layout", "--json").json
    assert (twitter["ids_per_second"], twitter["last_date"]) == (4_096_000, "2080-07-10T17:30:30.208Z")
    assert "run out" in cli("layout", UNIFLAKE_LAYOUT="epoch=2001-01-01,time:30,a:1,sequence:2").out
    presets = cli("layout", "--presets", "--json").json
    assert [line.split()[0] for line in cli("layout", "--presets").lines[1:]] == [it["name"] for it in presets]
    for preset in presets:
        assert len({len(line) for line in cli("layout", preset["name"]).lines[3:7]}) == 1
