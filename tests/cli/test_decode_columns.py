"""What decode judges by a whole column: damage, form, prefix and links. Also JSON lines."""

import json
import random
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import uniflake
from support import ROOT, run

SAMPLES = Path(__file__).parent / "samples"
A, B, C = (SAMPLES / "ids.txt").read_text().split()
TIMES = ["2022-06-28T16:07:40.105Z", "2017-04-23T15:20:51.339Z", "2019-07-13T01:30:00.192Z"]
ZEROS = "1541815603606030000"
# Its epoch is a recent moment, so even the smallest numbers are IDs.
SMALL = "js53,epoch=1750000000000"
TWEET = f"https://x.com/ann/status/{A}"
MESSAGE, MESSAGE_TIME = "https://discord.com/channels/1/2/175928847299117063", "2016-04-30T11:18:25.796Z"


def random_ids(count, digits=19):
    chance = random.Random(11)
    return [chance.randrange(10 ** (digits - 1), 15 * 10 ** (digits - 2)) for _ in range(count)]


def lines(*cells):
    return "".join(f"{cell}\n" for cell in cells)


def test_an_id_from_before_snowflakes_has_no_time(cli):
    content = lines("29700859247,old", f"{A},new")
    for header in ("", "id,age\n"):
        old, new = cli("decode", "--json", stdin=header + content, code=1).json
        assert "time" not in old and "no time" in old["problem"] and new["time"] == TIMES[0]
    assert "no time" in cli("decode", "https://twitter.com/jack/status/20", code=2).err
    assert cli("decode", "--json", "--layout", "js53", 29700859247).json[0]["time"].startswith("2025")


def test_zeros_among_sound_ids_are_decoded(cli):
    for cells in ([ZEROS, A], [A, B, ZEROS], [ZEROS, *[""] * 3, "n/a", A]):
        rows = cli("decode", "--json", stdin=lines(*cells), code=int("n/a" in cells)).json
        assert [row["time"] for row in rows if row["id"] == ZEROS] == [TIMES[0]]
    assert len(cli("decode", "--json", ZEROS, A).json) == 2
    # One in ten of these ends in a zero.
    assert cli("decode", stdin=lines(*random_ids(5000, digits=16))).notes == []


def test_a_column_that_was_cut_is_flagged(cli):
    sound = [id | 1 for id in random_ids(3000)]
    cut = [id // 10_000 * 10_000 for id in sound]
    assert "3,000 of 3,000 rows" in cli("decode", stdin=lines(*cut), code=1).err
    # A part that was pasted in from a spreadsheet. At its two edges the neighbours are evenly split.
    times = cli("decode", stdin=lines(*sound, *cut, *sound), code=1).column("time")
    assert all(times[:3000] + times[6000:]) and not any(times[3001:5999])
    for cells in ([ZEROS], [ZEROS, "1.25135E+18"], [ZEROS, 10**13 + 1]):
        assert "lost" in cli("decode", "--json", stdin=lines(*cells), code=1).json[0]["problem"]
    assert "lost" in cli("decode", ZEROS, code=2).err
    assert cli("decode", "--trust-zeros", stdin=lines(*cut[:2])).notes == []


def test_a_column_that_went_through_doubles_gets_one_note(cli):
    ids = random_ids(50)
    in_full = [int(float(id)) for id in ids]
    shortest = [repr(float(id))[:-4].replace(".", "").ljust(19, "0") for id in ids]
    for cells in (in_full, shortest, in_full[:3]):
        done = cli("decode", stdin=lines("id", *cells))
        assert all(done.column("id_time")) and len(done.notes) == 1 and "rounded" in done.err
    # A sound ID, too few, one ID repeated, or IDs so short that half of all are doubles.
    for cells in ([*in_full, B], in_full[:2], in_full[:1] * 9, [10**16 + 2 * n + 12 for n in range(4)]):
        assert cli("decode", stdin=lines(*cells)).notes == []


def test_a_first_row_of_data_is_no_header(cli):
    for content in (lines("700000000001,ann", "700000000002,bob"), lines("1,ann", "2,bob")):
        done = cli("decode", "-c", 1, "--layout", SMALL, stdin=content)
        assert done.column("sequence") == ["1", "2"] and done.column("column_2") == ["ann", "bob"]
    done = cli("decode", "--csv", "-", stdin=lines(70000000000, A))
    assert done.column("id") == ["70000000000", A] and done.notes == []
    done = cli("decode", "-c", 2, "--layout", SMALL, stdin=lines("ann,1", "bob,none", "eve,3"), code=1)
    assert done.column("sequence") == ["1", "", "3"]
    assert cli("decode", stdin=lines("id,2025,2026", f"{A},1,2")).column("id_time") == TIMES[:1]


def test_json_lines_keep_their_objects(cli):
    path = SAMPLES / "posts.jsonl"
    done = cli("decode", "--csv", path)
    assert [(row["id"], row["time"]) for row in done.json] == list(zip((A, B, C), TIMES, strict=True))
    assert all(text in line for text, line in zip(path.read_text().splitlines(), done.lines, strict=True))
    assert [row["row"]["id"] for row in done.json] == [int(A), int(B), int(C)]
    assert cli("decode", stdin=path.read_text().replace("\n", "\r\n\r\n").encode("utf-16")).out == done.out
    commented = cli("decode", stdin="// Exported, today\n" + path.read_text())
    assert commented.out == done.out and "left out 1 line" in commented.err
    assert [row["id"] for row in cli("decode", "--csv", path, "-c", "user.id").json] == [B, C, A]
    assert '"user.id"' in cli("decode", "--csv", path, "-c", "owner", code=2).err


@pytest.mark.parametrize(
    "line",
    [
        {"id": float(B), "id_str": B, "reply_to_id": A},
        {"id_str": B, "user": {"id_str": A}},
        {"data": {"tweet_id": 1, "tweet_id_str": B}},
        {"n": 1, "a.b": B},
        {"url": f"https://twitter.com/ann/status/{B}"},
    ],
)
def test_the_key_with_the_exact_id_is_found(cli, line):
    assert cli("decode", stdin=json.dumps(line)).json[0]["id"] == B


def test_bad_json_is_reported_and_kept(cli):
    content = lines(f'{{"id":{A}}}', '{"id":', "[1]", '{"id":null}', "{}", '{"id":1.5e18}', f'{{"id":"{B}"}}')
    done = cli("decode", stdin=content, code=1)
    assert [row.get("line") for row in done.json] == [None, 2, 3, 4, 5, 6, None]
    assert [row["row"] for row in done.json[1:5]] == ['{"id":', "[1]", {"id": None}, {}]
    for array in ([{"id": A}] * 100_000, [int(A), int(B)], [A]):
        for indent in (None, 2):
            assert "jq -c '.[]'" in cli("decode", stdin=json.dumps(array, indent=indent), code=2).err
    assert "several lines" in cli("decode", stdin=json.dumps({"id": A}, indent=2), code=2).err
    assert cli("decode", stdin=lines("[id],[name]", f"{A},ann")).column("[id]_time") == TIMES[:1]


def test_form_and_prefix_are_those_of_the_column(cli):
    base32 = cli("decode", A).lines[1].split()[1]
    content = lines("n,order,word", f"1,ord_{base32},abcdefghjkmnp", "2,1234567890123,x", f"3,inv_{base32},x")
    first, digits, last = cli("decode", "--json", stdin=content).json
    assert first["id"] == last["id"] == A and digits["id"] == str(int("1234567890123", 32))
    done = cli("decode", "--layout", "discord", stdin=lines(A, "error-404", base32, f"ord_{B}", C), code=1)
    assert [bool(time) for time in done.column("time")] == [True, False, False, True, True]
    assert cli("decode", "--layout", SMALL, 129, 130, base32, code=1).column("sequence") == ["1", "2", ""]
    assert cli("decode", "--layout", SMALL, "ord_129", "ord_130").column("sequence") == ["1", "2"]
    done = cli("decode", "--prefix", "ORD", stdin=lines("user,order", f"{B},ORD{A}", f"{B},{C}"), code=1)
    assert done.column("order_time") == [TIMES[0], ""] and 'does not start with "ORD"' in done.err


def test_a_decimal_column_comes_before_links_and_prefixed_text(cli):
    content = lines("url,tweet,ref", f"{TWEET},{B},ord_{C}")
    assert cli("decode", stdin=content).column("tweet_time") == [TIMES[1]]
    assert cli("decode", "-c", "ref", stdin=content).column("ref_time") == [TIMES[2]]
    assert cli("decode", "--layout", SMALL, stdin=lines("url,id", f"{TWEET},129")).column("id_sequence") == ["1"]
    # Under twitter, a row's number holds no time.
    assert cli("decode", stdin=lines("id,url", f"1,{TWEET}")).column("url_time") == TIMES[:1]
    assert cli("decode", stdin=lines(f"{TWEET}?s=20,{B}")).column("time") == [TIMES[1]]


def test_a_link_gives_its_layout(cli):
    for link in (
        TWEET,
        f"x.com/i/web/status/{A}",
        f"https://mobile.twitter.com/status/status/{A}/photo/1?s=20&t=7#top",
        f"http://www.twitter.com/ann/statuses/{A}",
    ):
        [row] = cli("decode", "--json", "--layout", "wide", link).json
        assert (row["layout"], row["time"]) == ("twitter", TIMES[0])
    [row] = cli("decode", "--json", MESSAGE.replace("discord.com/channels/1", "ptb.discord.com/channels/@me")).json
    assert (row["layout"], row["time"]) == ("discord", MESSAGE_TIME) and "plausible" not in row
    done = cli("decode", stdin=lines("n,link", f"1,{TWEET}", f"2,{MESSAGE}"))
    assert done.column("link_time") == [TIMES[0], MESSAGE_TIME] and done.column("link_layout") == ["twitter", "discord"]
    assert done.column("link_datacenter") == ["11", ""] and done.column("link_process") == ["", "0"]
    for link in (f"https://box.com/ann/status/{A}", f"https://discord.com/channels/{A}/{B}", "https://x.com/ann"):
        assert "not that of a tweet or a Discord message" in cli("decode", link, code=2).err


def test_sonyflake_2_has_its_own_epoch(cli):
    assert cli("decode", "--json", "--layout", "sonyflake2", 6000 << 24).json[0]["time"] == "2025-01-01T00:01:00.000Z"


def test_the_manuals_layout_reads_godruoyis_sonyflake(cli):
    [layout] = re.findall(r"^epoch=.*machine:16.*$", (ROOT / "docs/migrating.md").read_text(), re.M)
    # That class shifts its hundredths of a second since 2019-08-08 08:08:08 by 24 bits, and the machine by 8.
    id = (1700000000120 - 1565251688000) // 10 << 24 | 300 << 8 | 189
    [row] = cli("decode", "--json", "--layout", layout, id).json
    assert (row["unix_ms"], row["fields"]) == (1700000000120, {"machine": 300, "sequence": 189})


def test_a_date_after_tomorrow_is_a_problem(cli):
    tiktok, time = 7300000000123456789, "2023-11-11T00:48:18.000Z"
    assert cli("decode", "--json", "--layout", "tiktok", tiktok).json[0]["time"] == time
    done = cli("decode", tiktok, code=2)
    assert done.out == "" and "twitter, 2065" in done.err and f"tiktok ({time})" in done.err
    done = cli("decode", stdin=lines(A, tiktok), code=1)
    assert done.column("time") == [TIMES[0], ""] and "tiktok" in done.column("problem")[1]
    bluesky = cli("decode", "3l33qc7co2227", code=2).err
    assert "Bluesky record key from 2024-09-01T12:00:00.000Z" in bluesky and "--layout" not in bluesky
    assert "under no preset" in cli("decode", "--layout", "mastodon", 2**64 - 1, code=2).err
    assert "future" in cli("decode", "fa2b3c4d0e6f7", code=2).err
    soon, later = (uniflake.max_id_at(datetime.now(UTC) + timedelta(hours=it), "twitter") for it in (23, 25))
    assert [bool(it) for it in cli("decode", soon, later, code=1).column("time")] == [True, False]


def test_one_note_names_the_layout_that_was_assumed(cli):
    ids = lines(*(175928847299117063 + n for n in range(300)))
    for words, stdin in [([], ids), (["--json"], "id\n" + ids), ([A, B], "")]:
        [note] = cli("decode", *words, stdin=stdin).err.splitlines()
        assert "layout twitter" in note and "--layout" in note
    assert cli("decode", "--layout", "twitter", stdin=ids).err == ""
    assert cli("decode", stdin=ids, UNIFLAKE_LAYOUT="discord").err == ""
    assert cli("decode", TWEET, MESSAGE).err == cli("decode", "6a2b3c4d0e6f7", "6a2b3c4d0e6f8").err == ""


@pytest.mark.parametrize("command", [["decode"], ["backfill", "--node", 931]])
def test_twitters_export_is_refused_once(cli, command):
    tweets = [{"tweet": {"id": id, "id_str": id, "full_text": "a = b"}} for id in (A, B, C)] * 1000
    for start in ("window.YTD.tweets.part0 = ", "Grailbird.data.tweets_2012_01 =\n", "// Mine\nconst archive = "):
        for indent in (None, 2):
            done = cli(*command, stdin=start + json.dumps(tweets, indent=indent), code=2)
            [refusal] = done.err.splitlines()
            assert done.out == "" and "JavaScript" in refusal


def test_the_advice_for_twitters_export_works(cli, tmp_path):
    path = tmp_path / "archive.js"
    path.write_text("window.YTD.tweets.part0 = " + json.dumps([{"tweet": {"id": id}} for id in (A, B, C)], indent=2))
    advice = cli("decode", "--csv", path, code=2).err.partition(" with ")[2]
    content = run("sh", "-c", advice.replace("FILE", path.name), cwd=tmp_path)
    assert [row["time"] for row in cli("decode", stdin=content).json] == TIMES
