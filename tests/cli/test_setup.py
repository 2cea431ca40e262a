"""`uniflake setup`. No test writes the machine's own file or directory."""

import grp
import json
import os
import shutil
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support import COMMAND, NOBODY, changed, free_port, wait_until
from support.ids import is_increasing
from support.process import refused
from support.servers import PASSWORD

GROUP = grp.getgrgid(os.getgid())


@pytest.fixture
def machine():
    """A directory that every user can pass through."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        yield Path(name)


@pytest.fixture
def config(machine):
    return machine / "uniflake.toml"


@pytest.fixture
def shared(machine):
    return machine / "lib/uniflake"


@pytest.fixture
def env(env, config):
    """The settings come from the file alone."""
    return changed(env, {"UNIFLAKE_CONFIG": config, "UNIFLAKE_NODE": None, "UNIFLAKE_STATE_DIR": None})


def access(path):
    return oct(path.stat().st_mode & 0o7777), path.stat().st_gid


def test_it_can_be_run_twice(cli, start, config, shared):
    words = ("setup", "--node", 950, "--group", GROUP.gr_name, "--state-dir", shared, "--max-nodes", 960, "--strict")
    first = cli(*words)
    assert f"Wrote {config}" in first.out and f"usermod -aG {GROUP.gr_name}" in first.out and first.err == ""
    assert config.read_text().splitlines()[1:] == [
        "node = 950",
        f'state_dir = "{shared}"',
        "max_nodes = 960",
        "strict = true",
    ]
    assert access(shared) == ("0o2770", GROUP.gr_gid) and access(config)[0] == "0o644"
    assert list(shared.iterdir()) == []

    running = start()
    assert running.decode(running.next_id()).node == 950
    before = config.stat()
    assert cli(*words, "--json").json[0]["changed"] is False
    assert (config.stat().st_ino, config.stat().st_ctime_ns) == (before.st_ino, before.st_ctime_ns)
    assert sorted(path.name for path in config.parent.iterdir()) == ["lib", "uniflake.toml"]
    assert f"{config} sets node, state_dir, max_nodes, strict" in cli("doctor").out


def test_it_keeps_comments_and_other_keys(cli, config, redis):
    text = "# Ours\n\nnode = 951  # rack 4\n# Bursts\nmax_lead_ms = 5_00\nlayout = 'twitter'\n# The end\n"
    config.write_text(text)
    cli("setup", "--node", 952)
    assert config.read_text() == text.replace("951", "952")
    assert "UNIFLAKE_POOL" in cli("setup", "--store", "-", stdin=redis.url + "\n").err
    assert config.read_text() == text.replace("node = 951", f'store = "{redis.url}"')
    cli("setup", "--node", 951, "--max-lead-ms", "")
    assert config.read_text() == text.replace("max_lead_ms = 5_00\n", "")

    # A new key must go above a table, or it would become one of the node's parts.
    for parts, final in [
        ("[node]\ndatacenter = 1\nworker = 2\n", "max_lead_ms = 5\n# Ours\nnode = 953\n"),
        ("node.datacenter = 1\nnode.worker = 2\n", "# Ours\nnode = 953\nmax_lead_ms = 5\n"),
    ]:
        config.write_text("# Ours\n" + parts)
        cli("setup", "--max-lead-ms", 5)
        assert cli("next", "--state-dir", config.parent / "state").ids[0] >> 12 & 1023 == 34
        cli("setup", "--node", 953)
        assert config.read_text() == final


def test_a_server_with_a_set_node_moves_to_a_store(cli, redis, shared):
    cli("setup", "--node", 1, "--max-nodes", 8, "--state-dir", shared)
    [before] = cli("next").ids
    cli("store", "init", "--nodes", "0-999", "--store", redis.url)
    cli("setup", "--store", "-", stdin=redis.url)
    assert "all machines that use this store" in cli("doctor").out
    assert cli("next").ids[0] > before and len(cli("next", "--form", "uniqid").lines[0]) == 13
    assert len(cli("store", "nodes", "--json").json) == 1


def test_a_password_is_kept_from_other_users(cli, config, shared):
    url = f"redis://:{PASSWORD}@127.0.0.1:{free_port()}/0"
    alone = cli("setup", "--store", url)
    assert access(config)[0] == "0o600" and "only its owner may read it" in alone.err
    grouped = cli("setup", "--group", GROUP.gr_name, "--state-dir", shared, "--json")
    assert access(config) == ("0o640", GROUP.gr_gid)
    assert "no node can be leased" in json.loads(grouped.err)["warning"]["message"]
    later = cli("setup", "--lease-ms", 60000)
    assert access(config) == ("0o640", GROUP.gr_gid)
    assert not any(PASSWORD in done.out + done.err for done in (alone, grouped, later))

    cli("setup", "--node", 954)
    assert access(config)[0] == "0o644" and PASSWORD not in config.read_text()
    config.write_text(config.read_text() + f"# Formerly {url}\n")
    cli("setup", "--node", 954)
    assert access(config)[0] == "0o640"
    config.write_text(f"# Formerly postgres://127.0.0.1/app?user=app&password={PASSWORD}\n")
    cli("setup", "--node", 954)
    assert access(config)[0] == "0o640"


@pytest.mark.parametrize(
    "url",
    [
        "postgres://app@{host}/shop?password={password}",
        "postgres://{host}/shop?user=app&Password={password}",
        "redis+sentinel://:other@{host}/main?sentinelPassword={password}",
    ],
)
def test_a_password_among_a_urls_options_is_kept_too(cli, config, url):
    host = f"127.0.0.1:{free_port()}"
    for words in ([], ["--json"]):
        done = cli("setup", "--store", url.format(host=host, password=PASSWORD), "--store-timeout-ms", 200, *words)
        assert host in done.out and PASSWORD not in done.out + done.err
        assert access(config)[0] == "0o600"


def test_what_is_refused_changes_nothing(cli, config, machine, shared):
    assert "give --node or --store" in cli("setup", code=2).err
    config.write_text("node = 955\n")
    (machine / "other").mkdir(0o755)
    (machine / "other/photo.jpg").touch()
    group = ("--group", GROUP.gr_name, "--state-dir")
    for code, cause, words in [
        (3, "0 to 1023", ["--node", 1024, *group, shared]),
        (3, "not both", ["--node", 1, "--store", "redis://127.0.0.1"]),
        (3, "--store is empty", ["--store", ""]),
        (3, "malformed", ["--store", "nonsense"]),
        (2, 'no group "no-such-group"', ["--group", "no-such-group"]),
        (2, "--config", ["--node", 1, "--config", ""]),
        (5, "other programs use it", [*group, machine / "other"]),
    ]:
        assert cause in cli("setup", *words, code=code).err
    assert config.read_text() == "node = 955\n" and access(machine / "other")[0] == "0o755"
    assert sorted(path.name for path in machine.iterdir()) == ["other", "uniflake.toml"]


def test_a_link_to_the_file_stays(cli, config, machine):
    (machine / "managed.toml").touch()
    config.symlink_to("managed.toml")
    cli("setup", "--node", 957)
    assert config.is_symlink() and config.read_text() == "node = 957\n"


def test_a_running_program_never_sees_half_a_change(cli, start, machine):
    def set_up(turn):
        cli("setup", "--node", 960 + turn, "--group", GROUP.gr_name, "--state-dir", machine / f"state-{turn}")

    def change(turn):
        # Otherwise every change could be over before a slow program has read its settings once.
        wait_until(lambda: 960 + turn - 1 in nodes)
        set_up(turn)

    set_up(0)
    process, nodes = start(), set()
    with ThreadPoolExecutor(1) as pool:
        turns = pool.submit(lambda: [change(turn) for turn in range(1, 15)])
        while not turns.done():
            nodes.add(process.fresh_id() >> 12 & 1023)
        turns.result()
    assert len(nodes) > 1 and nodes <= set(range(960, 975))
    assert {access(path)[0] for path in machine.glob("state-*")} == {"0o2770"}


def test_the_doctor_says_that_users_take_turns_on_a_node_with_no_shared_directory(cli, config, shared):
    cli("setup", "--node", 958)
    assert "users take turns" in cli("doctor").out
    assert "users take turns" not in cli("doctor", "--state-dir", shared).out


@pytest.mark.root
def test_the_groups_users_share_one_stream(cli, start, config, machine, shared, redis):
    group, outside = 61500, machine / "outside"
    [first] = cli("next", "--node", 958, "--state-dir", shared, "--config", "").ids
    outside.touch(0o600)
    (shared / "link.state").symlink_to(outside)
    cli("setup", "--node", 958, "--group", group, "--state-dir", shared)
    assert access(outside) == ("0o600", 0)
    users = [start(), start()]
    for user, process in enumerate(users, 61501):
        process.become(user, [group], 0o077)
    assert is_increasing([first, *(process.next_id() for process in users * 50)])
    forgotten = start()
    forgotten.become(61504, [], 0o022)
    with refused("state", f"usermod -aG {group} USER"):
        forgotten.next_id()
    os.chown(shared, -1, grp.getgrnam("www-data").gr_gid)
    with refused("state", "usermod -aG www-data USER"):
        forgotten.next_id()
    os.chown(shared, -1, group)

    cli("store", "init", "--store", redis.url)
    cli("setup", "--store", redis.url)
    assert access(config) == ("0o640", group) and config.stat().st_uid == 0
    assert users[0].fresh_id() < users[1].fresh_id()
    stranger = start()
    stranger.become(61503, [], 0o022)
    with refused("config", config, "group"):
        stranger.next_id()


@pytest.mark.root
def test_a_user_without_permission_is_told_so(env, config, machine):
    command = [shutil.copy(COMMAND, machine), "setup", "--node", "959"]
    done = subprocess.run(command, env=env, user=NOBODY, group=NOBODY, cwd=machine, capture_output=True, text=True)
    assert done.returncode == 3 and f"no permission to write {config}; run this as root" in done.stderr


@pytest.mark.root
def test_the_default_file_reaches_a_job_with_no_variables(machine):
    # In a mount namespace with an /etc and a /var of its own, which end with the script.
    script = """
        mkdir etc && echo www-data:x:61510: > etc/group
        mount --bind etc /etc && mount -t tmpfs none /var
        job() { setpriv --reuid 61511 --regid 61511 --groups 61510 env -i ./uniflake "$@"; }
        umask 077
        for run in first second; do ./uniflake setup --node 975 --group www-data > $run; done
        stat -c '%a %g' /etc/uniflake.toml /var/lib/uniflake > modes
        { ./uniflake next; job next; ./uniflake next; } > ids
        echo 'max_node = 8' >> /etc/uniflake.toml
        job next
    """
    shutil.copy(COMMAND, machine)
    command = ["unshare", "-m", "sh", "-ec", script]
    done = subprocess.run(command, env={"PATH": os.environ["PATH"]}, cwd=machine, capture_output=True, text=True)
    assert done.returncode == 3 and '/etc/uniflake.toml, line 4: "max_node" is not a setting' in done.stderr
    first, second, modes, ids = ((machine / name).read_text() for name in ("first", "second", "modes", "ids"))
    assert "Set up the state directory /var/lib/uniflake" in first and "Wrote /etc/uniflake.toml" in first
    assert "Kept the state directory /var/lib/uniflake" in second and "Kept /etc/uniflake.toml" in second
    assert modes.splitlines() == ["644 0", "2770 61510"]
    ids = [int(id) for id in ids.split()]
    assert is_increasing(ids) and [id >> 12 & 1023 for id in ids] == [975] * 3
