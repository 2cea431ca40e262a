import itertools

import pytest

import uniflake
from support.proxy import Proxy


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
def proxy(store):
    with Proxy(store) as proxy:
        yield proxy
