"""The settings file, the order of the layers, and when a random node is refused or warned of."""

import os
import subprocess
import tempfile
import time

import pytest

from support import COMMAND, NOBODY, wait_until
from support.php import php_site
from support.process import Refusal, refused
from support.servers import PASSWORD


@pytest.fixture
def config(tmp_path):
    return tmp_path / "uniflake.toml"


@pytest.fixture
def start_with(start, config):
    """Starts a process whose settings file holds `text`, and whose variables name no node."""

    def start_with(text, language="python", **variables):
        config.write_bytes(text.encode() if isinstance(text, str) else text)
        return start(language, **{"config": config, "node": ""} | variables)

    return start_with


def node_of(source):
    return source.decode(source.next_id()).node


def warnings_with(process, words):
    return [warning for warning in process.warnings() if words in warning]


def test_arguments_win_over_variables_and_variables_over_the_file(start_with, language):
    text = "node = 801\nmax_lead_ms = 250\n"
    plain, varied = start_with(text, language), start_with(text, language, node=802)
    assert (node_of(plain), node_of(varied), node_of(varied.IdGenerator(node=803))) == (801, 802, 803)
    assert varied.status()["max_lead_ms"] == 250
    # An empty argument hides the variable, but not the file.
    assert node_of(varied.IdGenerator(node="")) == 801


def test_node_and_store_are_one_choice(start_with, language, redis):
    leased = start_with("node = 804", language, store=redis.url)
    leased.init_store(None, nodes=[810, 819])
    assert 810 <= node_of(leased) <= 819
    assert node_of(leased.IdGenerator(node=805)) == 805
    assert node_of(start_with("node = 804", language, store="")) == 804

    # A counter has no node, so it still finds the store.
    by_hand = start_with(f'store = "{redis.url}"', language, node=806)
    by_hand.create_counter(None, "orders")
    assert (node_of(by_hand), by_hand.IdCounter(None, "orders").next_id()) == (806, 1)


def test_node_and_store_in_one_layer_are_refused(start_with, config):
    url = "redis://127.0.0.1:1"
    with refused("config", "both node and store", config):
        start_with(f'node = 1\nstore = "{url}"').next_id()
    with refused("config", "both node and store", "UNIFLAKE_STORE"):
        start_with("", node=1, store=url).next_id()
    with refused("config", "both node and store", "arguments"):
        start_with("").IdGenerator(node=1, store=url)


def test_config_names_another_file_or_none(start_with, language, tmp_path):
    process, other = start_with("node = 807", language), tmp_path / "other.toml"
    with refused("config", other, "No such file"):
        process.IdGenerator(config=other)
    other.write_text("node = 808")
    assert node_of(process.IdGenerator(config=other)) == 808
    assert process.IdGenerator(config="", node="random").status()["node_source"] == "random"
    assert start_with("nonsense", language, config="", node=809).next_id()


def test_decode_takes_the_files_layout(start_with, language):
    assert start_with('layout = "discord"', language).decode(175928847299117063).unix_ms == 1462015105796


def test_every_way_to_write_the_file(start_with, config):
    process = start_with("")
    for text in [
        "node = 820",
        'node = "820"',
        "node = 0x334",
        "node = +8_20",
        "node = { datacenter = 25, worker = 20 }",
        "node.worker = 20\nnode.datacenter = 25",
        "[node]\ndatacenter = 25\nworker = 20",
        "\ufeff# Größe\r\n\r\n\tnode=820   # this machine\r\nstore = ''\r\nstrict = true\r\n",
    ]:
        config.write_bytes(text.encode())
        assert node_of(process.IdGenerator()) == 820, text


def test_a_fault_in_the_file_is_named(start_with, config):
    process = start_with("")
    for text, *words in [
        ("# one\nnode = 1\nmax_lead = 5", "line 3", '"max_lead" is not a setting'),
        ("[uniflake]\nnode = 1", '"uniflake" is not a setting'),
        ('config = "/other"', "cannot be set in one"),
        ("node = 1\nnode = 2", "line 2", "duplicate"),
        ("node = 7.5", "node must be", "float"),
        ("node = 1024", "0 to 1023"),
        ("node = -1", "0 to 1023"),
        ("max_nodes = 0", "max_nodes must be a whole number from 1"),
        ("strict = 'maybe'", "true or false"),
        ("store = 5", "store must be a URL"),
        ("state_dir = false", "state_dir must be a path"),
        ("state_dir = 'state'", "absolute"),
        ("layout = 'nope'", "not a layout"),
    ]:
        config.write_text(text)
        with refused("config", config, *words):
            process.IdGenerator()
    config.write_bytes("node = 1".encode("utf-16"))
    with refused("config", config, "UTF-8"):
        process.IdGenerator()
    for path, words in [(config.parent, "directory"), ("/dev/zero", "larger than")]:
        with refused("config", path, words):
            process.IdGenerator(config=path)


@pytest.mark.parametrize("line", ["store = {}", 'store = "{}', "store: {}", "{}", 'stor = "{}"', 'store = ["{}", 1]'])
def test_no_error_repeats_a_password(env, config, line):
    config.write_text("# The store\n" + line.format(f"redis://:{PASSWORD}@127.0.0.1/0"))
    for words in (["next"], ["doctor"], ["setup", "--max-nodes", "8"]):
        done = subprocess.run([COMMAND, *words, "--config", config], env=env, capture_output=True, text=True)
        said = done.stdout + done.stderr
        assert done.returncode != 0 and "line 2" in said and PASSWORD not in said


@pytest.mark.parametrize("name", ["node", "layout", "after", "lease_ms", "strict"])
def test_a_stores_url_under_another_name_is_not_repeated(start_with, config, name):
    url = f"redis://:{PASSWORD}@127.0.0.1/0"
    for text, variables in [(f'{name} = "{url}"', {}), ("", {name: url})]:
        with pytest.raises(Refusal, match=f"config: .*{name} cannot be a URL") as refusal:
            start_with(text, **variables).next_id()
        assert PASSWORD not in refusal.value.message


def test_a_running_process_sees_each_change(start_with, config):
    process = start_with("")
    for node in range(821, 826):
        # Only the time of the last change tells these files apart, and they are old enough to be cached.
        config.write_text(f"node = {node}")
        os.utime(config, (1e9, 1e9))
        assert node_of(process.IdGenerator()) == node_of(process.IdGenerator()) == node
        wait_until(lambda: time.time() > config.stat().st_ctime + 0.02)
    config.unlink()
    with refused("config", "No such file"):
        process.IdGenerator()


@pytest.mark.root
def test_a_file_that_cannot_be_read_is_an_error(start):
    with tempfile.NamedTemporaryFile(suffix=".toml") as private:
        process = start(config=private.name)
        process.become(NOBODY, [], 0o022)
        with refused("config", private.name, "Permission denied", "group"):
            process.next_id()


def test_php_fpm_follows_the_file_from_request_to_request():
    with php_site() as site:
        config = site.root / "uniflake.toml"
        site.page("node.php", "echo Uniflake::decode(Uniflake::nextId())->node;")
        with site.served("preload", {"UNIFLAKE_NODE": ""}, f"fastcgi_param UNIFLAKE_CONFIG {config};"):
            for node in (826, 827):
                config.write_text(f"node = {node}")
                assert site.get("/node.php", 3) == [str(node)] * 3


def test_strict_refuses_a_random_node_that_nobody_asked_for(start_with, language):
    for text, variables in [("strict = true", {}), ("", {"strict": 1})]:
        process = start_with(text, language, **variables)
        with refused("config", "strict", "UNIFLAKE_NODE"):
            process.next_id()
        assert process.IdGenerator(node="random").next_id() and process.IdGenerator(node=828).next_id()
    with refused("config", "strict"):
        start_with("", language).IdGenerator(strict=True)
    assert start_with("strict = true", language, strict="false").next_id()


def test_an_empty_store_is_warned_of_once(start, language):
    process = start(language, store="")
    assert process.next_id() and process.IdGenerator().next_id()
    assert len(warnings_with(process, "(UNIFLAKE_STORE) is empty")) == 1
    for node in ("random", 829):
        chosen = start(language, store="", node=node)
        assert chosen.next_id() and chosen.warnings() == []


WARNED = [
    ("DYNO", "web.1", "Heroku"),
    ("DYNO", "run.9157", "Heroku"),
    ("DYNO", "release.2201", "Heroku"),
    ("DYNO", "scheduler.4410", "Heroku"),
    ("DYNO", "web-12a34b56d-e78f9", "Heroku"),
    ("CF_INSTANCE_INDEX", "0", "Cloud Foundry"),
    ("NOMAD_ALLOC_INDEX", "0", "Nomad"),
    ("FLY_MACHINE_ID", "148e21ea", "Fly"),
    ("RENDER_INSTANCE_ID", "srv-1", "Render"),
    ("RAILWAY_REPLICA_ID", "a1", "Railway"),
    ("VERCEL", "1", "Vercel"),
    ("WEBSITE_INSTANCE_ID", "a1", "Azure"),
    ("CONTAINER_APP_REPLICA_NAME", "a1", "Azure"),
    ("GAE_INSTANCE", "a1", "App Engine"),
]
REFUSED = [
    ("DYNO", "web.2", "Heroku"),
    ("DYNO", "worker.10", "Heroku"),
    ("CF_INSTANCE_INDEX", "1", "Cloud Foundry"),
    ("NOMAD_ALLOC_INDEX", "3", "Nomad"),
    ("CLOUD_RUN_WORKER_POOL", "pool", "Cloud Run"),
    ("AWS_EXECUTION_ENV", "AWS_ECS_FARGATE", "ECS"),
]


def test_a_random_node_on_a_platform_is_warned_of(start, language):
    for variable, value, platform in WARNED:
        process = start(language, node="", **{variable: value})
        assert process.next_id() < process.next_id()
        [warning] = warnings_with(process, f"on {platform}")
        assert "UNIFLAKE_STORE" in warning and "UNIFLAKE_NODE" in warning
        process.kill()
    asked = start(language, DYNO="web.1")
    assert asked.next_id() and asked.warnings() == []


def test_a_random_node_among_replicas_is_refused(start, language):
    for variable, value, platform in REFUSED:
        process = start(language, node="", **{variable: value})
        with refused("config", f"on {platform}", "UNIFLAKE_STORE"):
            process.next_id()
        assert process.IdGenerator(node="random").next_id()
        process.kill()
    assert start(language, node="", AWS_EXECUTION_ENV="CloudShell").next_id()


# Runs the command with no variables in a root of its own, so this machine's own signs do not show.
IN_A_NEW_ROOT = """
mount -t tmpfs none "$1" && cd "$1" && mkdir root lower upper work
{mount} root && cd root
mkdir -p proc run/systemd var/run/secrets var/tmp && mount --rbind /proc proc
for name in usr lib lib64 dev; do
    if [ -d /$name ]; then mkdir $name && mount --rbind /$name $name; fi
done
cp "$2" uniflake && echo '{cgroup}' > cgroup && mount --bind cgroup proc/$$/cgroup
{step}
exec env -i "$(command -v chroot)" . /uniflake next
"""
PLAIN_MACHINE = {"mount": "mount -t tmpfs none", "cgroup": "0::/system.slice/cron.service", "step": ""}
CONTAINER = "warning: in a container"


@pytest.mark.root
@pytest.mark.parametrize(
    ("sign", "code", "words"),
    [
        ({"cgroup": "7:cpu,cpuacct:/ecs/55091c13/432624d2"}, 3, "on ECS"),
        ({"cgroup": "0::/ecstasks.slice/ecstasks-409b.slice/docker-c40d.scope"}, 3, "on ECS"),
        ({"step": "mkdir var/run/secrets/kubernetes.io"}, 3, "on Kubernetes"),
        ({"cgroup": "0::/system.slice/docker-c40d.scope"}, 0, CONTAINER),
        ({"step": "touch .dockerenv"}, 0, CONTAINER),
        ({"step": "touch run/.containerenv"}, 0, CONTAINER),
        ({"step": "echo systemd-nspawn > run/systemd/container"}, 0, CONTAINER),
        ({"mount": "mount -t overlay overlay -o lowerdir=lower,upperdir=upper,workdir=work"}, 0, CONTAINER),
        ({"step": "echo wsl > run/systemd/container"}, 0, None),
        ({}, 0, None),
    ],
    ids=["ecs-v1", "ecs-v2", "kubernetes", "cgroup", "docker", "podman", "nspawn", "overlay", "wsl", "plain"],
)
def test_a_platform_is_noticed_with_a_cleared_environment(tmp_path, sign, code, words):
    script = IN_A_NEW_ROOT.format_map(PLAIN_MACHINE | sign)
    command = ["unshare", "-m", "sh", "-ec", script, "sh", tmp_path, COMMAND]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == code, done.stderr
    assert words in done.stderr if words else done.stderr == ""
    assert done.stdout.strip().isdigit() == (code == 0)
