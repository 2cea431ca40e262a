"""The settings file, and the order of the layers."""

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
        return start(language, **{"config": config, "node": None} | variables)

    return start_with


def node_of(source):
    return source.decode(source.next_id()).node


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
