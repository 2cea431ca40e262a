"""The default directory, and several Unix users."""

import os
import tempfile
from pathlib import Path

import pytest

from support import ids
from support.process import refused

pytestmark = pytest.mark.root


def default_dir(user):
    return Path(f"/var/tmp/uniflake-{user}")


@pytest.fixture
def public():
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        yield Path(name)


def test_the_default_directory_depends_on_the_user_alone(start_as, users, public):
    plain = start_as(users[0])
    other = start_as(users[0], cwd=public, TMPDIR=public, HOME=public, XDG_RUNTIME_DIR=public, XDG_STATE_HOME=public)
    assert ids.is_increasing([process.next_id() for process in (plain, other) * 100])
    assert plain.status()["state_file"] == other.status()["state_file"]
    assert Path(plain.status()["state_file"]).parent == default_dir(users[0])
    assert default_dir(users[0]).stat().st_mode & 0o777 == 0o700


def test_two_users_with_no_settings_get_different_nodes(start_as, users):
    layout = "epoch=2025-01-01,time:41,node:1,sequence:12"
    processes = [start_as(user, layout=layout) for user in users]
    assert {process.decode(process.next_id()).node for process in processes} == {0, 1}


def test_two_users_with_one_node_are_told_to_share_a_directory(start_as, users):
    start_as(users[0], node=7).next_id()
    with refused("node_conflict", "UNIFLAKE_STATE_DIR", "shared directory"):
        start_as(users[1], node=7).next_id()


def test_a_group_shares_a_directory_whatever_the_umask(start_as, users, public):
    group = users[1] + 1000
    os.chown(public, 0, group)
    public.chmod(0o770)
    processes = [start_as(user, [group], 0o077, node=7, state_dir=public) for user in users]
    assert ids.is_increasing([process.next_id() for process in processes * 100])


def test_a_file_made_by_root_does_not_lock_the_directorys_owner_out(start, start_as, users, public):
    os.chown(public, users[0], users[0])
    first = start(node=7, state_dir=public).next_id()
    assert start_as(users[0], node=7, state_dir=public).next_id() > first


def test_a_worker_that_drops_privileges_keeps_its_generator(start, users):
    process = start(node=7, layout="js53", max_lead_ms=5000)
    first = process.next_id()
    process.become(users[0], [], 0o022)
    # Far enough to raise the ceiling.
    assert process.next_ids(128 * 2000)[0] > first


@pytest.mark.parametrize("node", ["random", 7])
def test_a_forked_worker_that_drops_root_keeps_drawing(script, users, node):
    """It draws for long enough to check its claims and to raise the ceiling, in a directory that is closed to it."""
    source = f"""import os, time
drawn = [uniflake.next_id()]
if os.fork() == 0:
    os.setgroups([]), os.setgid({users[0]}), os.setuid({users[0]})
    for _ in range(45):
        drawn.append(uniflake.next_id())
        uniflake.uniqid()
        time.sleep(0.1)
    print(*drawn)
else:
    assert os.wait()[1] == 0"""
    drawn = [int(word) for word in script("python", source, UNIFLAKE_STATE_DIR="", UNIFLAKE_NODE=node).split()]
    assert len(drawn) == 46 and ids.is_increasing(drawn) and len(set(map(ids.node_of, drawn))) == 1


def test_naming_the_default_directory_and_then_not(start_as, users):
    first = start_as(users[0], state_dir=default_dir(users[0])).next_id()
    assert start_as(users[0]).next_id() > first
    assert default_dir(users[0]).stat().st_mode & 0o777 == 0o700


def test_two_users_with_no_settings_never_share_a_uniqid(start_as, users, public):
    public.chmod(0o777)
    processes = [start_as(user, node="") for user in users]
    paths = [public / str(user) for user in users]
    for process, path in zip(processes, paths, strict=True):
        process.record(path, 100_000, "uniqid")
    for process in processes:
        process.receive()
    assert len(ids.unique_texts(paths)) == 200_000


@pytest.mark.parametrize("ending", ["exit", "kill -9"])
@pytest.mark.parametrize("call", ["uniqid", "next_id"])
def test_two_users_take_one_node_in_turn(start_as, users, public, call, ending):
    """Each ends ahead of the clock. From the third turn on, both state files exist."""
    public.chmod(0o777)
    settings, count = {"uniqid": ({}, 400), "next_id": ({"layout": "js53"}, 128 * 400)}[call]
    processes = [start_as(user, node=7, **settings) for user in users * 2]
    paths = [public / str(turn) for turn in range(4)]
    for process, path in zip(processes, paths, strict=True):
        process.record(path, count, call).receive()
        if ending == "exit":
            process.child.stdin.close()
            assert process.child.wait() == 0
        process.kill()
    assert len(ids.unique_texts(paths) if call == "uniqid" else ids.unique(paths)) == 4 * count


def test_a_default_directory_made_by_another_user(start_as, users):
    default_dir(users[0]).mkdir(0o777)
    os.chown(default_dir(users[0]), users[1], users[1])
    with refused("state", default_dir(users[0]), "another user"):
        start_as(users[0]).next_id()


def test_a_default_directory_that_is_a_link(start_as, users, public):
    os.chown(public, users[0], users[0])
    public.chmod(0o700)
    default_dir(users[0]).symlink_to(public)
    with refused("state", default_dir(users[0]), "symbolic link"):
        start_as(users[0]).next_id()
    assert list(public.iterdir()) == []


def test_a_directory_that_cannot_be_written(start_as, users, public):
    with refused("state", public, "UNIFLAKE_STATE_DIR", "writable"):
        start_as(users[0], state_dir=public).next_id()
