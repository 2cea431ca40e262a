"""What Python programmers expect of errors, values and stubs."""

import ast
import copy
import pickle
import shutil
from typing import get_type_hints

import pytest

import uniflake
from support import ROOT, run
from support.clock import frozen
from support.servers import PASSWORD

ID = 1541815603606036481
KEY = b"secret-key-16-by"


def test_each_kind_has_a_class_under_the_old_one(state_dir):
    calls = {
        uniflake.InvalidInputError: lambda: uniflake.parse_id("abc"),
        uniflake.ConfigError: lambda: uniflake.Layout("twiter"),
        uniflake.StateError: lambda: uniflake.IdGenerator(node=1, state_dir="/dev/null/state"),
        uniflake.StoreError: lambda: uniflake.init_store("redis://127.0.0.1:1"),
        uniflake.ExhaustedError: lambda: uniflake.IdGenerator(layout="epoch=0,time:9,sequence:9", node="random"),
    }
    for kind, call in calls.items():
        with pytest.raises(uniflake.UniflakeError) as raised:
            call()
        again = pickle.loads(pickle.dumps(raised.value))
        assert (type(again), again.kind, again.reason) == (kind, kind.kind, raised.value.reason)
        assert isinstance(again, ValueError) == (kind is uniflake.InvalidInputError)
    assert len({kind.kind for kind in uniflake.UniflakeError.__subclasses__()}) == 8


@pytest.mark.parametrize("fields", ["text", ["time"], [("time", 41, 1)], 5])
def test_fields_that_are_no_pairs_are_invalid_input(fields):
    with pytest.raises(uniflake.InvalidInputError):
        uniflake.Layout(epoch_ms=0, fields=fields)


def copies(value):
    return [pickle.loads(pickle.dumps(value)), copy.copy(value), copy.deepcopy(value)]


def test_a_decoded_id_is_a_value():
    parts = uniflake.decode(ID, "discord")
    assert {parts, *copies(parts)} == {parts} and parts != uniflake.decode(ID, "twitter")


def test_objects_are_made_again_from_their_arguments(state_dir, redis):
    generator = uniflake.IdGenerator(layout=uniflake.Layout("tsid"), node=730, state_dir=state_dir)
    drawn = [it.next_id() for it in [generator, *copies(generator), generator]]
    assert drawn == sorted(set(drawn)) and {generator.decode(id).node for id in drawn} == {730}
    uniflake.create_counter(redis.url, "plain", mode="incr")
    counter = uniflake.IdCounter(redis.url, "plain", mode="incr", state_dir=state_dir)
    assert [it.next_id() for it in copies(counter)] == [1, 2, 3]
    uniflake.create_counter(redis.url, "daily")
    daily = uniflake.DailyCounter(redis.url, "daily", "Asia/Tokyo", state_dir=state_dir)
    assert len({it.next_string() for it in copies(daily)}) == 3
    cipher, public = uniflake.IdCipher.from_hex(KEY.hex(), b"t", 62), uniflake.PublicIds("ord", iter([KEY]))
    assert {it.encrypt(ID) for it in copies(cipher)} == {cipher.encrypt(ID)}
    assert {it.encode(ID) for it in copies(public)} == {public.encode(ID)}


def pickled(script, arguments, **variables):
    source = f"import pickle; print(pickle.dumps(uniflake.IdGenerator({arguments})).hex())"
    return script("python", source, **variables).strip()


def unpickled(script, digits, **options):
    """The node of an ID that another process draws from the pickle, or else its error."""
    source = f"""import pickle
try:
    print(uniflake.decode(pickle.loads(bytes.fromhex("{digits}")).next_id()).node)
except uniflake.ConfigError as error:
    print(error)"""
    return script("python", source, **options).strip()


@pytest.mark.parametrize("node", ["733", "'733'", "{'datacenter': 22, 'worker': 29}"])
def test_a_pickled_node_works_only_with_its_own_state_directory(script, state_dir, tmp_path, node):
    digits = pickled(script, f"node={node}")
    assert unpickled(script, digits) == "733"
    assert "was pickled on another machine" in unpickled(script, digits, UNIFLAKE_STATE_DIR=tmp_path / "other")
    # A second container from the same image has the same boot ID, and a copy of the directory at the same path.
    shutil.copytree(state_dir.rename(tmp_path / "image"), state_dir)
    assert "was pickled on another machine" in unpickled(script, digits)


@pytest.mark.root
def test_a_pickled_node_is_refused_on_a_clone_of_the_disk(script, private_machine):
    """The clone has the same devices and inodes, and only its boot ID differs."""
    digits = pickled(script, "node=734")
    (private_machine / "boot_id").write_text("00000000-0000-4000-8000-000000000000\n")
    run("mount", "--bind", private_machine / "boot_id", "/proc/sys/kernel/random/boot_id")
    assert "was pickled on another machine" in unpickled(script, digits)


def test_a_pickle_without_a_node_takes_that_of_the_machine_that_loads_it(script, tmp_path):
    digits = pickled(script, "max_lead_ms=500", UNIFLAKE_NODE=735)
    assert unpickled(script, digits, UNIFLAKE_NODE=736, UNIFLAKE_STATE_DIR=tmp_path / "other") == "736"


def test_a_backfill_cannot_be_pickled(state_dir):
    with pytest.raises(TypeError, match="cannot pickle"):
        pickle.dumps(uniflake.Backfill(node=737, state_dir=state_dir))


def test_reprs_are_useful_and_hold_no_secret(state_dir):
    url = f"redis://:{PASSWORD}@127.0.0.1:1"
    shown = {
        uniflake.IdGenerator(node=731, state_dir=state_dir): "<IdGenerator layout=twitter node=731 (set)>",
        uniflake.IdGenerator(store=url, state_dir=state_dir): (
            "<IdGenerator layout=twitter node=none yet (redis://127.0.0.1:1/0)>"
        ),
        uniflake.IdCounter(url, "orders", state_dir=state_dir): "<IdCounter 'orders'>",
        uniflake.DailyCounter(url, "orders", state_dir=state_dir): "<DailyCounter 'orders' tz='UTC'>",
        uniflake.Backfill(node=732, state_dir=state_dir): "<Backfill layout=twitter node=732>",
        uniflake.IdCipher(KEY, b"orders"): "<IdCipher tweak=b'orders' bits=63>",
        uniflake.PublicIds("ord", [KEY]): "<PublicIds 'ord'>",
    }
    assert [repr(value) for value in shown] == list(shown.values())


def test_a_first_time_under_freezegun_leaves_no_fake_class_behind(script):
    source = f"""import datetime, freezegun
with freezegun.freeze_time("2030-01-01"):
    uniflake.decode({ID}).time
print(type(uniflake.decode({ID}).time) is datetime.datetime, uniflake.min_id_at(uniflake.decode({ID}).time) >> 22)"""
    assert script("python", source) == f"True {ID >> 22}\n"


def test_the_public_types_match_what_is_taken_and_given(start):
    assert set(get_type_hints(uniflake.Status)) == set(start().status())
    with pytest.raises(uniflake.ConfigError) as raised:
        uniflake.IdGenerator(nonsense=1)
    assert set(get_type_hints(uniflake.Settings)) == set(str(raised.value).split("there are ")[1].split(", "))


def test_every_public_name_in_the_stubs_has_a_docstring():
    stubs = ast.parse((ROOT / "python/uniflake/_native.pyi").read_text())
    public = [it for it in stubs.body if not getattr(it, "name", "_").startswith("_")]
    named = [it for top in public for it in ast.walk(top) if isinstance(it, ast.ClassDef | ast.FunctionDef)]
    assert len(named) > 70 and [it.name for it in named if not ast.get_docstring(it)] == []


@pytest.mark.parametrize("call", ["uuid4", "uuid7"])
def test_forked_children_share_no_random_bytes(script, call):
    """The parent forks while it has a batch of random bytes in hand, with its clock standing still."""
    source = f"""import os
for _ in range(20):
    for _ in range(200): uniflake.{call}()
    child = os.fork()
    os.write(1, "".join(f"{{uniflake.{call}()[-17:]}} " for _ in range(20)).encode())
    os.waitpid(child, 0) if child else os._exit(0)"""
    tails = script("python", source, **frozen("2030-01-01 00:00:00")).split()
    assert len(set(tails)) == len(tails) == 800
