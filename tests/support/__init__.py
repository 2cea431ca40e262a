"""What all the tests and benchmarks share."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections import deque
from contextlib import suppress
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TARGET = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target"))
PACKAGES = ROOT
COMMAND = TARGET / "release/uniflake"
NOBODY = 65534

# How the variables of orchestrators and hosting platforms begin.
_PLATFORM_SIGNS = (
    *("KUBERNETES_", "ECS_CONTAINER_", "AWS_LAMBDA_", "AWS_EXECUTION_ENV", "K_SERVICE", "CLOUD_RUN_", "GAE_"),
    *("DYNO", "FLY_", "RENDER", "RAILWAY_", "VERCEL", "WEBSITE_", "CONTAINER_APP_", "NOMAD_", "CF_INSTANCE_", "VCAP_"),
    "container",
)


def scaled(quick, full):
    """The size of a run: `full` under UNIFLAKE_TEST_FULL=1."""
    return full if os.environ.get("UNIFLAKE_TEST_FULL") == "1" else quick


def changed(env, variables):
    """The environment with these variables set, and without those that are None."""
    return {name: str(value) for name, value in (env | variables).items() if value is not None}


def clean_env(**extra):
    """This environment, less every setting, the machine's settings file and every sign of a platform."""
    env = {name: value for name, value in os.environ.items() if not name.startswith(("UNIFLAKE_", *_PLATFORM_SIGNS))}
    return changed(env, {"UNIFLAKE_CONFIG": ""} | extra)


# The latest ports' reservations. The parts of the suite run at once, and must not pick the same.
_reserved = deque()


def free_port():
    while True:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        if sys.platform != "linux":
            return port
        _reserved.append(socket.socket(socket.AF_UNIX))
        if len(_reserved) > 100:
            _reserved.popleft().close()
        with suppress(OSError):
            _reserved[-1].bind(f"\0uniflake-test-port-{port}")
            return port


def wait_until(predicate, seconds=30):
    """Returns the predicate's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := predicate()):
        assert time.monotonic() < deadline, f"not true within {seconds} s: {predicate}"
        time.sleep(0.01)
    return value


def run(*command, **options):
    """The standard output of a command that must succeed."""
    options.setdefault("env", clean_env())
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command} ended with {done.returncode}:\n{done.stdout[-3000:]}{done.stderr[-3000:]}"
    return done.stdout


def snapshot_repo(directory):
    """A new git repository, on the branch main, that holds the work tree's files as they are now."""
    directory = Path(directory)
    for name in run("git", "ls-files", "-coz", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(ROOT / name, directory / name)
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false")
    for step in (("init", "-qb", "main"), ("add", "."), ("commit", "-qm", "Snapshot")):
        run(*git, *step, cwd=directory)
    return directory
