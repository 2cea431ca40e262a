"""Where a random node is refused, and where no setting is needed."""

import re
import subprocess

import pytest

from support import COMMAND, ROOT
from support.process import Refusal, refused

PLATFORMS = [
    ("KUBERNETES_SERVICE_HOST", "pod.invalid", "Kubernetes"),
    ("ECS_CONTAINER_METADATA_URI", "present", "ECS"),
    ("ECS_CONTAINER_METADATA_URI_V4", "present", "ECS"),
    ("AWS_EXECUTION_ENV", "AWS_ECS_FARGATE", "ECS"),
    ("AWS_LAMBDA_FUNCTION_NAME", "shop", "Lambda"),
    ("K_SERVICE", "shop", "Cloud Run"),
    ("CLOUD_RUN_JOB", "import", "Cloud Run"),
    ("CLOUD_RUN_WORKER_POOL", "pool", "Cloud Run"),
    ("DYNO", "web.1", "Heroku"),
    ("DYNO", "run.9157", "Heroku"),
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


def assert_recommends_a_store(message):
    """The first advice is a store, and none is a number, which every replica would then share."""
    assert re.findall(r"set (UNIFLAKE_[\w=]+)", message) == ["UNIFLAKE_STORE", "UNIFLAKE_NODE=random"], message


def test_the_reference_lists_these_platforms():
    section = (ROOT / "docs/reference.md").read_text().split("### When no node is set")[1].split("\n## ")[0]
    assert set(re.findall("`((?!UNIFLAKE)[A-Z][A-Z_0-9]+)`", section)) == {variable for variable, *_ in PLATFORMS}


def test_every_platform_is_refused(start, language):
    for variable, value, platform in PLATFORMS:
        process = start(language, node=None, **{variable: value})
        with pytest.raises(Refusal, match=f"config: on {platform}") as refusal:
            process.next_id()
        assert_recommends_a_store(refusal.value.message)
        process.kill()


def test_every_call_is_refused_until_a_choice_is_made(start, language):
    process = start(language, node=None, DYNO="web.1")
    # A framework may yet bring its database, so the refusal waits for the first ID.
    process.configure(max_lead_ms=500)
    for call in (process.next_id, process.uniqid, process.fresh_id, lambda: process.next_ids(2)):
        with refused("config", "on Heroku"):
            call()
    with refused("config", "no node field"):
        process.IdGenerator(layout="mastodon").next_id()
    process.configure(node="random")
    assert process.next_id() and process.warnings() == []


def test_one_machine_needs_no_setting(start, language):
    harmless = {"AWS_EXECUTION_ENV": "CloudShell", "container": "podman", "NODE_ENV": "test", "key": "00" * 16}
    process = start(language, node=None, **harmless)
    assert process.next_id() < process.next_id() and process.uniqid() and process.warnings() == []


@pytest.mark.parametrize(
    ("variable", "value", "words"),
    [
        ("UNIFLAKE_NODE_ID", "7", "is UNIFLAKE_NODE meant"),
        ("UNIFLAKE_WORKER_ID", "7", "is UNIFLAKE_NODE meant"),
        ("UNIFLAKE_STORE_URL", "redis://:hunter22@db.invalid", "is UNIFLAKE_STORE meant"),
        ("UNIFLAKE_STROE", "redis://:hunter22@db.invalid", "is UNIFLAKE_STORE meant"),
        ("UNIFLAK_STORE", "redis://:hunter22@db.invalid", "is UNIFLAKE_STORE meant"),
        ("UNIFLAKE_NODE", "", "(UNIFLAKE_NODE) is empty"),
        ("UNIFLAKE_STORE", " ", "(UNIFLAKE_STORE) is empty"),
        ("UNIFLAKE_POOL", "0-999", "pool is set, but store is not"),
        ("UNIFLAKE_STRICT", "1", "strict is set"),
    ],
)
def test_settings_that_meant_another_node_are_refused(start, language, variable, value, words):
    process = start(language, **{"UNIFLAKE_NODE": None, variable: value})
    with pytest.raises(Refusal, match=f"config: .*{re.escape(words)}") as refusal:
        process.next_id()
    assert_recommends_a_store(refusal.value.message)
    assert "hunter22" not in refusal.value.message
    assert process.IdGenerator(node="random").next_id() and process.IdGenerator(node=828).next_id()


def test_the_same_in_arguments_and_in_the_file(start, language, tmp_path):
    process, config = start(language, node=None), tmp_path / "uniflake.toml"
    for name, value, words in [("store", "", "is empty"), ("node", "", "is empty"), ("strict", "true", "strict")]:
        config.write_text(f"{name} = '{value}'")
        for settings in ({name: value}, {"config": config}):
            with refused("config", words):
                process.configure(**settings)
    assert process.IdGenerator(config=config, strict="false").next_id()


# Runs the command with no variables in a root of its own, so this machine's own signs do not show.
IN_A_NEW_ROOT = """
mount -t tmpfs none "$1" && cd "$1" && mkdir root lower upper work
{mount} root && cd root
mkdir -p etc proc var/run/secrets var/tmp && mount --rbind /proc proc
for name in usr lib lib64 dev; do
    if [ -d /$name ]; then mkdir $name && mount --rbind /$name $name; fi
done
cp "$2" uniflake && echo '{cgroup}' > cgroup && mount --bind cgroup proc/$$/cgroup
printf 'search shop\\nnameserver {resolver}\\n' > etc/resolv.conf
{step}
exec env -i "$(command -v chroot)" . /uniflake next
"""
SERVER = {
    "mount": "mount -t tmpfs none",
    "cgroup": "0::/system.slice/cron.service",
    "resolver": "192.0.2.1",
    "step": "",
}
CONTAINER = {
    "mount": "mount -t overlay overlay -o lowerdir=lower,upperdir=upper,workdir=work",
    "cgroup": "0::/system.slice/docker-c40d.scope",
    "step": "touch .dockerenv",
}
SIGNS = {
    "ecs-v1": ({"cgroup": "7:cpu,cpuacct:/ecs/55091c13/432624d2"}, "on ECS"),
    "ecs-v2": ({"cgroup": "0::/ecstasks.slice/ecstasks-409b.slice/docker-c40d.scope"}, "on ECS"),
    "kubernetes": ({"step": "mkdir var/run/secrets/kubernetes.io"}, "on Kubernetes"),
    "compose": (CONTAINER | {"resolver": "127.0.0.11"}, "under Docker Compose"),
    "container": (CONTAINER, None),
    "laptop": ({"resolver": "127.0.0.53", "cgroup": "0::/user.slice/user-1000.slice/session-2.scope"}, None),
    "server": ({}, None),
}


@pytest.mark.root
@pytest.mark.parametrize(("sign", "place"), SIGNS.values(), ids=SIGNS)
def test_a_platform_is_noticed_with_a_cleared_environment(tmp_path, sign, place):
    command = ["unshare", "-m", "sh", "-ec", IN_A_NEW_ROOT.format_map(SERVER | sign), "sh", tmp_path, COMMAND]
    done = subprocess.run(command, capture_output=True, text=True)
    if place:
        assert (done.returncode, done.stdout) == (3, "") and place in done.stderr, done.stderr
        assert_recommends_a_store(done.stderr)
    else:
        assert (done.returncode, done.stderr) == (0, "") and int(done.stdout) > 0
