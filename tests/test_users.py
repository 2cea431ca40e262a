"""The default directory, and several Unix users."""

import os
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

from support import COMMAND, ids, run, wait_until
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
    processes = [start_as(user, layout=layout, max_lead_ms=20_000) for user in users]
    assert {process.decode(process.next_id()).node for process in processes} == {0, 1}


def test_two_users_take_turns_on_one_node_and_the_doctor_says_so(start_as, users, env):
    processes = [start_as(user, umask=0o077, node=7) for user in users]
    assert ids.duplicates([id for process in processes * 20 for id in process.next_ids(10_000)]) == 0
    assert "take turns" in run(COMMAND, "doctor", env=env | {"UNIFLAKE_NODE": "7"})


def test_a_job_without_the_node_that_another_user_has_is_warned(start_as, users):
    application, job = start_as(users[0], node=7, max_lead_ms=20_000), start_as(users[1], node=None)
    application.next_id()
    job.next_id()
    assert any("others on this machine" in warning for warning in job.warnings())


def as_user(user, command):
    """Runs a shell command, which may be refused some of what it tries."""
    subprocess.run(["sh", "-c", command], user=user, group=user, extra_groups=[], cwd="/", capture_output=True)


MEDDLING = {
    "empties": "for row in /dev/shm/uniflake-*/*; do true > $row; done",
    "removes the rows": "rm -f /dev/shm/uniflake-*/*",
    "removes everything": "rm -rf /dev/shm/uniflake-*",
}


@pytest.mark.parametrize("meddling", MEDDLING)
@pytest.mark.parametrize("meddler", ["root", "the owner of the directories"])
@pytest.mark.parametrize("call", ["uniqid", "next_id"])
def test_a_third_user_who_meddles_with_the_table_causes_no_duplicate(start_as, users, public, call, meddler, meddling):
    public.chmod(0o777)
    third = 0 if meddler == "root" else users[1] + 1
    settings = {"node": 7, "layout": "js53", "max_lead_ms": 300}
    getattr(start_as(third, **settings), call)()
    processes = [start_as(user, **settings) for user in users]
    paths = [public / str(turn) for turn in range(6)]
    for process, path in zip(processes * 3, paths, strict=True):
        process.record(path, {"uniqid": 64 * 100, "next_id": 128 * 200}[call], call).receive()
        as_user(third, MEDDLING[meddling])
    (ids.unique_texts if call == "uniqid" else ids.unique)(paths)


def test_a_cleaner_that_removes_one_users_rows_causes_no_duplicate(start_as, users):
    """The one who stays never sees the other's row."""
    staying, drawn = start_as(users[0], node=7, layout="js53"), []
    for _ in range(3):
        drawn.append(staying.next_id())
        passing = start_as(users[1], node=7, layout="js53")
        time.sleep(1.1)
        drawn += passing.next_ids(128 * 800)
        passing.kill()
        run("find", "/dev/shm", "-type", "f", "-user", users[1], "-delete")
        drawn += staying.next_ids(128 * 50)
    assert ids.duplicates(drawn) == 0


@pytest.mark.parametrize("trap", ["mkdir -m 700 $0", "touch $0", "ln -s /tmp $0", "mkfifo $0"])
def test_a_table_that_another_user_has_made_unusable_is_named(start_as, start, users, env, trap):
    path = "/dev/shm/uniflake-e1288834974657-k1-t41n10s12n0-node7"
    as_user(users[1], trap.replace("$0", path))
    with refused("state", path):
        start_as(users[0], node=7).next_id()
    assert not list(Path("/tmp").glob("*.node7-lead1000.*"))
    if "mkdir" not in trap:
        done = subprocess.run([COMMAND, "doctor"], env=env | {"UNIFLAKE_NODE": "7"}, capture_output=True, text=True)
        assert done.returncode == 1 and path in done.stdout


def test_a_row_that_another_user_has_made_in_ones_name_is_not_trusted(start_as, users):
    start_as(users[1], node=7).next_id()
    process = start_as(users[0], node=7)
    process.next_id()
    [row] = Path("/dev/shm").glob(f"uniflake-*/*.{users[0]}")
    as_user(users[1], f"cp {row} {row}.copy && chmod 666 {row}.copy && mv {row}.copy {row}")
    with refused("state", row.parent, "another user"):
        wait_until(lambda: not process.next_id())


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
    """It draws for long enough to extend the permit and to raise the ceiling, in a directory that is closed to it."""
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
    processes = [start_as(user, node=None) for user in users]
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
