"""Run these checks with --confcutdir=tests/platforms, because the suite's own conftest.py needs Linux."""

import pytest

from support import clean_env


@pytest.fixture(scope="session")
def command_lines(tmp_path_factory):
    # The whole suite loads this file too, without the variables that this module reads.
    import programs

    return programs.prepare(tmp_path_factory.mktemp("programs"))


@pytest.fixture
def settings(tmp_path):
    """Gives the environment of a program. `node=7` sets UNIFLAKE_NODE, and `state_dir` is a folder's name."""

    def settings(state_dir="state", **others):
        given = {"state_dir": tmp_path / state_dir, **others}
        return clean_env(**{f"UNIFLAKE_{name.upper()}": value for name, value in given.items()})

    return settings


@pytest.fixture
def draw(command_lines, settings):
    """Starts one language's program, with settings."""
    from programs import Drawer

    started = []

    def draw(language, **given):
        started.append(Drawer(command_lines[language], settings(**given)))
        return started[-1]

    yield draw
    for drawer in started:
        drawer.kill()
