import pytest


@pytest.fixture
def released(start):
    """Starts a process of the last release."""
    return lambda *language, **settings: start(*language, released=True, **settings)


@pytest.fixture
def settings_for(request, released):
    """The settings for a node's number, "random" or "leased". The release sets the store up, with nodes 16 to 31."""
    pool = []

    def settings_for(choice):
        if choice != "leased":
            return {"node": choice}
        if not pool:
            pool.append(request.getfixturevalue("redis").url)
            released().init_store(pool[0], nodes=[16, 31])
        return {"store": pool[0]}

    return settings_for


@pytest.fixture(params=["released first", "new first"])
def versions(request, start, released):
    """The two ways to start a process, in each order."""
    return (released, start) if request.param == "released first" else (start, released)
