import itertools
import subprocess

import pytest

import uniflake
from support import COMMAND
from support.clock import Clock
from support.proxy import Proxy
from support.servers import Postgres


@pytest.fixture
def machine(start, tmp_path):
    """Starts a process with a state directory and a table of nodes of its own."""
    numbers = itertools.count()

    def machine(store, language="python", **settings):
        return start(language, is_alone=True, store=store, state_dir=tmp_path / f"machine{next(numbers)}", **settings)

    return machine


@pytest.fixture
def leasing(store):
    """Each store, set up to lease every node."""
    uniflake.init_store(store.url)
    return store


@pytest.fixture
def timed():
    """A store with a `clock` of its own, which machines can share."""
    store = Postgres()
    store.clock = Clock(store.dir / "clock")
    store.env |= {name: str(value) for name, value in store.clock.env.items()}
    with store:
        yield store


@pytest.fixture
def command(env):
    """Runs the command on a store, and expects the exit code `code`."""

    def command(url, *words, code=0):
        settings = {"UNIFLAKE_STORE": url, "UNIFLAKE_NODE": ""}
        done = subprocess.run([COMMAND, *map(str, words)], env=env | settings, capture_output=True, text=True)
        assert done.returncode == code, done.stdout + done.stderr
        return done.stdout + done.stderr

    return command


@pytest.fixture
def proxy(store):
    with Proxy(store) as proxy:
        yield proxy
