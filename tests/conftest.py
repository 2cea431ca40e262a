import itertools
import os

import pytest

from support import ROOT, changed, clean_env, run
from support.clock import Clock
from support.machine import private_mounts
from support.neighbour import add_neighbour
from support.process import LANGUAGES, PROGRAMS, Process
from support.servers import MariaDb, Postgres, Redis

# Some tests call the library in this process, which must not read the machine's settings file either.
os.environ["UNIFLAKE_CONFIG"] = ""


@pytest.fixture
def state_dir(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def env(state_dir):
    """Asking for the random node keeps the tests working inside a Kubernetes pod."""
    return clean_env(UNIFLAKE_STATE_DIR=state_dir, UNIFLAKE_NODE="random", PYTHONPATH=ROOT / "python")


@pytest.fixture
def warned(state_dir):
    """Variables under which the first ID brings support.neighbour.NEIGHBOUR_WARNING."""
    add_neighbour(state_dir)
    return {"UNIFLAKE_NODE": None}


@pytest.fixture(params=LANGUAGES)
def language(request):
    return request.param


@pytest.fixture
def start(env):
    """Starts a process. `node=7` sets UNIFLAKE_NODE, a name in capitals sets that variable, and None unsets.

    With `is_alone`, it stands for a machine of its own.
    """
    started = []

    def start(language="python", cwd=None, is_alone=False, **variables):
        if "store" in variables:
            variables.setdefault("node", "")
        named = {name if name.isupper() else f"UNIFLAKE_{name.upper()}": it for name, it in variables.items()}
        started.append(Process(language, changed(env, named), cwd, is_alone))
        return started[-1]

    yield start
    for process in started:
        process.kill()


@pytest.fixture
def private_machine():
    """For tests marked `root`. See support.machine.private_mounts."""
    with private_mounts() as spare:
        yield spare


@pytest.fixture
def users(private_machine):
    """Two Unix users, as numbers that no account has."""
    return 61000, 61001


@pytest.fixture
def start_as(private_machine, start):
    """Starts a Python process as another user, by default with that user's default state directory."""

    def start_as(user, groups=(), umask=0o022, **settings):
        process = start(**{"state_dir": "", **settings})
        process.become(user, groups, umask)
        return process

    return start_as


@pytest.fixture
def script(env, tmp_path):
    """Runs a program that has the package loaded, and returns its output. `under` is a command to run it with."""
    heads = {
        "python": ("py", "import uniflake\n"),
        "node": ("js", f"const uniflake = require('{ROOT}');\n"),
        "php": ("php", f"<?php require '{ROOT}/php/autoload.php'; use Uniflake\\Uniflake;\n"),
    }

    numbers = itertools.count()

    def script(language, source, *options, under=(), **variables):
        suffix, head = heads[language]
        path = tmp_path / f"script{next(numbers)}.{suffix}"
        path.write_text(head + source)
        return run(*under, PROGRAMS[language], *options, path, env=changed(env, variables), cwd=tmp_path, timeout=300)

    return script


@pytest.fixture
def logs(tmp_path):
    """Gives a new file for Remote.record at each call, and keeps them in `paths`."""
    numbers = itertools.count()

    def new():
        new.paths.append(tmp_path / f"ids-{next(numbers)}")
        return new.paths[-1]

    new.paths = []
    yield new
    for path in new.paths:
        path.unlink(missing_ok=True)


@pytest.fixture
def clock(tmp_path):
    return Clock(tmp_path / "clock")


@pytest.fixture(scope="session")
def running():
    """Gives the one server of a type, started at its first use, and emptied."""
    servers = {}

    def running(kind):
        if kind not in servers:
            servers[kind] = kind().__enter__()
        elif servers[kind].process.poll() is not None:
            servers[kind].start()
        servers[kind].flush()
        return servers[kind]

    yield running
    for server in servers.values():
        server.__exit__()


@pytest.fixture
def redis(running):
    return running(Redis)


@pytest.fixture
def mysql(running):
    return running(MariaDb)


@pytest.fixture
def postgres(running):
    return running(Postgres)


@pytest.fixture(params=["redis", "mysql", "postgres"])
def store(request):
    return request.getfixturevalue(request.param)


def pytest_collection_modifyitems(config, items):
    if os.environ.get("PHP_SUITE") != "sid":
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("sid")])
        items[:] = [item for item in items if not item.get_closest_marker("sid")]
