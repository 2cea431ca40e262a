import json
import os
import shutil
from pathlib import Path

import pytest

from support import clean_env

RUST = ("cargo", "rustc", "rustup")


@pytest.fixture(scope="session")
def path_without_rust(tmp_path_factory):
    """A directory that has Rust among other programs is replaced by links to the others."""
    directories = []
    for directory in map(Path, os.get_exec_path()):
        if any(shutil.which(name, path=directory) for name in RUST):
            others = [entry for entry in directory.iterdir() if not entry.name.startswith(("cargo", "rust"))]
            directory = tmp_path_factory.mktemp("bin")
            for entry in others:
                (directory / entry.name).symlink_to(entry)
        directories.append(str(directory))
    path = os.pathsep.join(directories)
    assert not any(shutil.which(name, path=path) for name in RUST)
    return path


@pytest.fixture
def without_registries(tmp_path_factory):
    """The variables that keep npm and Composer off the network."""
    home = tmp_path_factory.mktemp("composer")
    (home / "config.json").write_text(json.dumps({"repositories": {"packagist.org": False}}))
    composer = {"COMPOSER_HOME": str(home), "COMPOSER_ALLOW_SUPERUSER": "1", "COMPOSER_NO_INTERACTION": "1"}
    return composer | {"npm_config_offline": "true", "npm_config_audit": "false", "npm_config_update_notifier": "false"}


@pytest.fixture
def here(tmp_path, path_without_rust, without_registries):
    """The options that run a program in an empty folder."""
    env = clean_env(PATH=path_without_rust, UNIFLAKE_STATE_DIR=tmp_path / "state", UNIFLAKE_NODE="random")
    env.pop("PYTHONPATH", None)
    return {"cwd": tmp_path, "env": env | without_registries}
