import csv
import io
import os
import pty
import random
import subprocess
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest

from support import COMMAND, scaled
from support.service import memory_mb

SAMPLES = Path(__file__).parent / "samples"
ORDERS = (SAMPLES / "orders.csv").read_text(encoding="utf-8")
IDS = (SAMPLES / "ids.txt").read_text()
A, B, C = IDS.split()
TIMES = ["2022-06-28T16:07:40.105Z", "2017-04-23T15:20:51.339Z", "2019-07-13T01:30:00.192Z"]
DECODED = f"""\
order,id,customer,total,note,id_time,id_unix_ms,id_datacenter,id_worker,id_sequence,id_problem
1,{A},Zoë Müller,12.50,first,{TIMES[0]},1656432460105,11,26,0,
2,{B},"Lee, Ann",-1200.00,"said ""hi""; left",{TIMES[1]},1492960851339,11,11,15,
3,{C},王芳,3.10,,{TIMES[2]},1562981400192,10,16,2,
"""


def saved(rows=None, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows or csv.reader(ORDERS.splitlines()))
    return text.getvalue()


SPELLINGS = {
    "as it is": ORDERS,
    "BOM": ORDERS.encode("utf-8-sig"),
    "Excel's Unicode text": saved(delimiter="\t").encode("utf-16"),
    "CRLF": saved(),
    "CR": saved(lineterminator="\r"),
    "no last line end": ORDERS.rstrip(),
    "semicolons": saved(delimiter=";"),
    "bars": saved(delimiter="|"),
    "all quoted": saved(quoting=csv.QUOTE_ALL),
    "spaces after separators": saved(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "blank lines": "\n" + ORDERS.replace("\n", "\n\n  \n,,,,\n"),
    "a separator at the end": ORDERS.replace("\n", ",\n"),
    "a title": "Orders, May 2026\n\n" + ORDERS,
    "a padded title": "Orders by ID;;;;\r\n;;;;\r\n" + saved(delimiter=";"),
    "notes": f"Exported,2026-05-01\nAccount ID,{A}\nid,7\nRows,3\n\n" + ORDERS,
    "a padded note": f"Account ID;{A};;;\r\n" + saved(delimiter=";"),
    "a sep line": "sep=;\r\n" + saved(delimiter=";"),
    "group names": "Order,Order,Buyer,Sum,Sum\n" + ORDERS,
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_table_gives_the_same_result_in_every_spelling(cli, tmp_path, spelling):
    content, path = SPELLINGS[spelling], tmp_path / "orders (2) 订单.CSV"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    assert cli("decode", "--csv", path).out == DECODED
    assert cli("decode", stdin=content).out == DECODED
    assert cli("decode", "--csv", path, "--column", 2).out == DECODED
    assert cli("decode", "--csv", "-", "--column", "ID", stdin=content).out == DECODED


def test_a_list_gives_the_same_result_in_every_spelling(cli):
    expected = cli("decode", A, B, C)
    assert expected.column("time") == TIMES and expected.column("id") == [A, B, C]
    for content in [
        IDS,
        IDS.replace("\n", "\r\n").encode("utf-16"),
        IDS.replace("\n", "\r").encode("utf-8-sig"),
        f'\n  {A}\t\n\n"{B}"\n{C}',
    ]:
        assert cli("decode", stdin=content).out == expected.out
    assert cli("decode", stdin=f"My export\n\nTweet ID\n{IDS}").column("Tweet ID_time") == TIMES
    assert cli("decode", stdin=f'="{A}"\n\'{B}\n').column("time") == TIMES[:2]
    assert cli("decode", stdin=f"x,{A}\ny,{B}\n").column("time") == TIMES[:2]


def test_random_cells_come_back_as_they_were(cli):
    """Enough of them to cross the reader's buffer many times."""
    chance = random.Random(5)

    def text():
        return "x" + "".join(chance.choices('ab ,;"\t\r\n|é', k=chance.randrange(12))) + "x"

    for delimiter in ",;\t":
        rows = [["a", "id", "b"], *([text(), A, text()] for _ in range(20_000)), ["x", "bad", "x"]]
        content = saved(rows, delimiter=delimiter)
        done = cli("decode", stdin=content, code=1)
        assert [row[:3] for row in done.cells] == rows
        assert f"line {len(content.splitlines())}:" in done.err


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_bad_rows_are_reported_by_line_and_kept(cli, end):
    lines = ["Title", "", "n,id,note", "1,n/a,x", f'2,{A},"two', 'lines"', "", "3,,x", f"4,{B},a,b", f"5,{C}"]
    lines += [f'6,{A},"never closed', "7,-5,x", f"8,{1 << 64},x", f"9,{B},x"]
    done = cli("decode", stdin=end.join(lines), code=1)
    assert [line.split()[2] for line in done.err.splitlines() if ": line " in line] == ["4:", "8:", "9:", "12:", "13:"]
    assert "5 of 9 rows" in done.err
    assert done.column("n") == list("123456789")
    assert done.column("id_time") == ["", TIMES[0], "", "", TIMES[2], TIMES[0], "", "", TIMES[1]]
    assert [bool(problem) for problem in done.column("id_problem")] == [not it for it in done.column("id_time")]
    assert done.cells[4][-1] == "b"
    rows = cli("decode", "--json", stdin=end.join(lines), code=1).json
    assert [row.get("line") for row in rows if "time" not in row] == [4, 8, 9, 12, 13]
    assert rows[3]["row"] == {"n": "4", "id": B, "note": "a", "column_4": "b"}


def test_a_quote_that_is_only_text_swallows_nothing(cli):
    notes = ['"5" nails', '"a" and "b"', '"never closed', 'a 5" nail', '"', '"last']
    content = "id,note\n" + "".join(f'{A},{note}\n{B}, "Lee, Ann"  \n' for note in notes)
    assert cli("decode", stdin=content).column("note") == [it for note in notes for it in (note, "Lee, Ann")]


def test_spaces_around_cells_are_kept_but_not_read(cli):
    content = f"n , id , name\n 1, {A} ,  Ann \n"
    done = cli("decode", "-c", "id", stdin=content)
    assert done.lines[0].startswith("n , id , name,id_time,")
    assert done.lines[1].startswith(f" 1, {A} ,  Ann ,{TIMES[0]},")
    assert cli("decode", "--json", stdin=content).json[0]["row"] == {"n": " 1", "id": f" {A} ", "name": "  Ann "}


def test_a_bad_first_line_of_a_list_is_not_taken_for_a_header(cli):
    done = cli("decode", stdin=f"invalid\n{IDS}", code=1)
    assert done.column("id") == ["invalid", A, B, C] and "line 1" in done.err
    assert "argument 2" in cli("decode", A, "oops", code=1).err


@pytest.mark.parametrize("damaged", ["1.25135E+18", "1,25135E+18", f"{A}.0"])
def test_an_id_that_a_spreadsheet_damaged_is_flagged(cli, damaged):
    for content in (f"n;id\n1;{damaged}\n2;{A}\n", f"{damaged}\n{A}\n"):
        first, second = cli("decode", "--json", stdin=content, code=1).json
        assert first["id"] == damaged and "time" not in first and "lost" in first["problem"]
        assert second["time"] == TIMES[0]
    assert "lost" in cli("decode", stdin=f"n;tweet\n1;{damaged}\n", code=1).err
    assert "lost" in cli("decode", damaged, code=2).err


def test_zeros_can_be_vouched_for(cli):
    assert cli("decode", "--json", "--trust-zeros", 1541815603606030000).json[0]["unix_ms"] == 1656432460105
    assert len(cli("decode", "--json", 1541815603606036000, 154181560360000).json) == 2


def test_the_column_is_never_guessed_between_two(cli):
    two = f"id,tweet,reply_to\n1,{A},{B}\n"
    assert '"tweet", "reply_to" with --column' in cli("decode", stdin=two, code=2).err
    assert cli("decode", "-c", "reply_to", stdin=two).column("reply_to_time") == [TIMES[1]]
    assert cli("decode", stdin=f"id,tweet\n1,{A}\n").column("tweet_time") == [TIMES[0]]
    assert cli("decode", stdin=f",user_id,id\n0,{A},{B}\n").column("id_time") == [TIMES[1]]
    assert cli("decode", "--layout", "js53", stdin="name,id\nann,4000000001\n").column("id_sequence") == ["1"]
    short = "4000000001\n4000000002\n"
    assert cli("decode", "--layout", "js53", "--csv", "-", stdin=short).column("sequence") == ["1", "2"]
    assert '"id", "tweet", "reply_to"' in cli("decode", "-c", "user", stdin=two, code=2).err


def test_what_cannot_be_read_is_refused_by_its_cause(cli, tmp_path):
    with zipfile.ZipFile(tmp_path / "book.xlsx", "w") as book:
        book.writestr("sheet.xml", ORDERS)
    (tmp_path / "empty.csv").touch()
    for words, stdin, cause in [
        (["--csv", tmp_path / "book.xlsx"], "", "save a workbook as CSV"),
        (["--csv", tmp_path / "empty.csv"], "", "is empty"),
        (["--csv", tmp_path / "missing.csv"], "", "No such file"),
        (["--csv", tmp_path], "", "directory"),
        ([SAMPLES / "orders.csv"], "", "put --csv before it"),
        ([], IDS + "1" * 2_000_000, "line 4 of standard input is longer"),
        (["--tz", "Mars/Olympus", A], "", "not a time zone"),
        (["--layout", "js53", A], "", "53 bits"),
    ]:
        assert cause in cli("decode", *words, stdin=stdin, code=2).err


def test_text_in_another_encoding_is_not_lost(cli):
    content = f"id,name\n{A},王芳\n".encode("gbk")
    assert "王芳".encode("gbk") in cli("decode", stdin=content).bytes
    assert "--encoding" in cli("decode", "--json", stdin=content).err
    assert cli("decode", "--json", "--encoding", "gbk", stdin=content).json[0]["row"]["name"] == "王芳"


def test_text_does_not_become_a_formula(cli):
    notes = ["=1+1", "@SUM(A1)", "-2+A1", "-1\xa0200,5 €", "+49 170 1234", "-"]
    content = saved([["id", "note"], *([A, note] for note in notes), ["=A1", ""]])
    done = cli("decode", stdin=content, code=1)
    assert done.column("note") == ["'=1+1", "'@SUM(A1)", "'-2+A1", *notes[3:], ""] and done.column("id")[-1] == "'=A1"
    assert cli("decode", "--verbatim", stdin=content, code=1).column("note") == [*notes, ""]
    assert cli("decode", "--output-separator", ";", A, B).lines[1].startswith(f"{A};{TIMES[0]};")


@pytest.mark.parametrize(
    ("zone", "time"),
    [
        ("Asia/Shanghai", "2022-06-29T00:07:40.105+08:00"),
        ("america/new_york", "2022-06-28T12:07:40.105-04:00"),
        ("-03:30", "2022-06-28T12:37:40.105-03:30"),
        ("local", "2022-06-28T18:07:40.105+02:00"),
        ("utc", TIMES[0]),
    ],
)
def test_times_follow_the_zone(cli, zone, time):
    assert cli("decode", "--json", "--tz", zone, A, TZ="Europe/Berlin").json[0]["time"] == time
    assert cli("decode", "--tz", zone, stdin=ORDERS, TZ="Europe/Berlin").column("id_time")[0] == time


def test_one_id_is_shown_under_every_plausible_preset(cli):
    discord = 175928847299117063
    plausible = {it["layout"]: it for it in cli("decode", "--json", discord).json[0]["plausible"]}
    assert plausible["discord"]["time"] == "2016-04-30T11:18:25.796Z"
    # Too wide for js53, and from the 1970s or 2050s in the others.
    assert "twitter" in plausible and not {"js53", "donkeyid", "mastodon"} & set(plausible)
    assert "discord    2016-04-30T11:18:25.796Z  worker=1 process=0 sequence=7" in cli("decode", discord).lines
    assert "plausible under no preset" in cli("decode", 10**11).out
    assert "plausible" not in cli("decode", discord, UNIFLAKE_LAYOUT="discord").out
    assert "check --layout" in cli("decode", "--layout", "wide", A, B, code=1).err


def test_base32_in_hex_digits_is_not_taken_for_a_uniqid(cli):
    assert cli("decode", "--json", "1a2b3c4d0e6f7").json[0]["layout"] == "twitter"
    assert cli("decode", "--json", "6a2b3c4d0e6f7").json[0]["unix_ms"] == 0x6A2B3C4D * 1000 + 0x0E6F7 // 1000


@pytest.mark.parametrize("line", ["%s", "ord_%s", '{"id": %s}', "https://x.com/ann/status/%s"])
def test_a_slow_pipe_is_answered_line_by_line(env, line):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen([COMMAND, "decode", "--json"], env=env, **pipes) as process:
        for id, time in zip((A, B, C), TIMES, strict=True):
            process.stdin.write(f"{line % id}\r\n".encode())
            assert time.encode() in process.stdout.readline()


def test_memory_stays_flat(env):
    count, chunk = scaled(1_000_000, 10_000_000), f'7,{A},"Lee, Ann"\r\n'.encode() * 10_000
    with (
        subprocess.Popen([COMMAND, "decode"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=env) as process,
        subprocess.Popen(["grep", "-cF", TIMES[0]], stdin=process.stdout, stdout=subprocess.PIPE) as counter,
    ):
        process.stdin.write(b"n,id,name\r\n" + chunk)
        early = memory_mb(process.pid)
        for _ in range(count // 10_000 - 1):
            process.stdin.write(chunk)
        late = memory_mb(process.pid)
        process.stdin.close()
        assert int(counter.stdout.read()) == count
    print(f"peak memory: {early:.1f} MB after 10,000 rows, {late:.1f} MB after {count:,}")
    assert process.returncode == 0 and late < early + 2


def test_progress_shows_on_a_terminal_only(cli, env, tmp_path):
    path = tmp_path / "many.csv"
    path.write_text("id\n" + IDS * 20_000)
    assert cli("decode", "--csv", path).notes == []
    screen, terminal = pty.openpty()
    command, shown = [COMMAND, "decode", "--csv", path], b""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=terminal, env=env | {"TERM": "xterm"}):
        os.close(terminal)
        with suppress(OSError):
            while output := os.read(screen, 4096):
                shown += output
    os.close(screen)
    assert b"% of 1.13 MiB" in shown
