"""The quick start's programs store their keys in real databases. tests/release runs its install commands."""

import json
import sqlite3
from contextlib import closing
from datetime import datetime

import pytest

from support import ROOT, run
from support.installed import TWITTER_EPOCH_MS, assert_is_a_new_id, code_blocks
from support.node import install_package
from support.process import PROGRAMS


def run_twice(heading, folder, env):
    """Returns the keys that the section's program has printed."""
    _, source, commands = code_blocks("quick-start.md", heading)
    program, name = commands.splitlines()[0].split()
    (folder / name).write_text(source)
    orders = [json.loads(run(PROGRAMS[program], name, cwd=folder, env=env)) for _ in range(2)]
    for order in orders:
        assert isinstance(order["id"], str) and order["item"] == "teapot"
        assert_is_a_new_id(order["id"])
        unix_ms = (int(order["id"]) >> 22) + TWITTER_EPOCH_MS
        assert datetime.fromisoformat(order["created"]).timestamp() == pytest.approx(unix_ms / 1000, abs=1)
    return [int(order["id"]) for order in orders]


def keys_in_sqlite(folder):
    with closing(sqlite3.connect(folder / "shop.db")) as db:
        return [id for (id,) in db.execute("SELECT id FROM orders ORDER BY id")]


def test_python(tmp_path, env):
    assert run_twice("Python", tmp_path, env) == keys_in_sqlite(tmp_path)


def test_node(tmp_path, env, postgres):
    install_package(tmp_path, "pg")
    printed = run_twice("Node", tmp_path, env | {"DATABASE_URL": postgres.url})
    assert printed == [id for (id,) in postgres.query("SELECT id FROM orders ORDER BY id")]


def test_php(tmp_path, env):
    (tmp_path / "vendor").mkdir()
    (tmp_path / "vendor/autoload.php").write_text(f"<?php require '{ROOT}/php/autoload.php';")
    assert run_twice("PHP", tmp_path, env) == keys_in_sqlite(tmp_path)
