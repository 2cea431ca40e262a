"""What configure() was given reaches later generators, later calls of it, and child processes."""

import json

import pytest

import uniflake
from support.ids import node_of
from support.process import refused
from support.servers import PASSWORD

POOL = range(100, 200)
# Each program configures itself from the file `settings`, and starts a child that prints what it drew under.
PYTHON = """import json, multiprocessing, os, subprocess, sys

def report():
    try:
        found = {"id": str(uniflake.next_id()), "layout": uniflake.status()["layout"]}
    except uniflake.ConfigError as error:
        found = {"error": str(error)}
    print(json.dumps(found | {"env": dict(os.environ)}), flush=True)

if __name__ == "__main__" and sys.argv[1:]:
    report()
elif __name__ == "__main__":
    uniflake.configure(**json.load(open("settings")))
    %s"""
MULTIPROCESSING = 'child = multiprocessing.get_context("%s").Process(target=report); child.start(); child.join()'
NODE = """const cluster = require('node:cluster');
const { fork } = require('node:child_process');
const { Worker, isMainThread } = require('node:worker_threads');
if (process.send || !isMainThread) {
  let found;
  try {
    found = { id: uniflake.nextString(), layout: uniflake.status().layout };
  } catch (error) {
    if (!(error instanceof uniflake.ConfigError)) throw error;
    found = { error: error.message };
  }
  console.log(JSON.stringify({ ...found, env: process.env }));
  if (process.send) process.disconnect();
} else {
  uniflake.configure(JSON.parse(require('node:fs').readFileSync('settings')));
  %s;
}"""
PHP = """if ($argc > 1) {
    try {
        $found = ['id' => Uniflake::nextString(), 'layout' => Uniflake::status()['layout']];
    } catch (\\Uniflake\\ConfigException $error) {
        $found = ['error' => $error->getMessage()];
    }
    echo json_encode($found + ['env' => getenv()]);
} else {
    Uniflake::configure(json_decode(file_get_contents('settings'), true));
    proc_close(proc_open([PHP_BINARY, __FILE__, 'child'], [], $pipes));
}"""
CHILDREN = {
    "spawn": ("python", PYTHON % (MULTIPROCESSING % "spawn")),
    "forkserver": ("python", PYTHON % (MULTIPROCESSING % "forkserver")),
    "subprocess": ("python", PYTHON % "subprocess.run([sys.executable, __file__, 'child'])"),
    "cluster": ("node", NODE % "cluster.fork()"),
    "fork": ("node", NODE % "fork(__filename)"),
    "worker": ("node", NODE % "new Worker(__filename)"),
    "proc_open": ("php", PHP),
}


@pytest.fixture
def url(redis):
    uniflake.init_store(redis.url, nodes=POOL)
    return redis.url


@pytest.fixture(params=CHILDREN)
def kind(request):
    return request.param


@pytest.fixture
def child(script, kind, tmp_path):
    """What the child of a process with these settings and variables reports."""

    def child(settings, **variables):
        (tmp_path / "settings").write_text(json.dumps(settings))
        return json.loads(script(*CHILDREN[kind], **{"UNIFLAKE_NODE": None} | variables))

    return child


def drawn_under(found):
    return found["layout"], uniflake.decode(found["id"], found["layout"]).node


def test_a_child_has_its_parents_node_and_layout(child):
    assert drawn_under(child({"node": 7, "layout": "discord"}, UNIFLAKE_NODE=8)) == ("discord", 7)


def test_a_child_finds_the_store_in_the_variable_that_holds_it(child, url):
    found = child({"store": url, "layout": "discord"}, DATABASE_URL=url)
    layout, node = drawn_under(found)
    assert layout == "discord" and node in POOL
    assert [name for name, value in found["env"].items() if PASSWORD in value] == ["DATABASE_URL"]


def test_a_child_is_refused_rather_than_given_a_password(child, kind, url):
    found = child({"store": url})
    assert PASSWORD not in json.dumps(found)
    if kind == "worker":
        # A thread shares the generator itself.
        assert drawn_under(found)[1] in POOL
    else:
        assert "UNIFLAKE_STORE" in found["error"] and "parent" in found["error"]


def test_a_variable_that_is_set_for_the_child_wins(script):
    source = """import os, subprocess, sys
uniflake.configure(node=7)
draw = "import uniflake; print(uniflake.decode(uniflake.next_id()).node)"
subprocess.run([sys.executable, "-c", draw], env=os.environ | {"UNIFLAKE_NODE": "8"})"""
    assert int(script("python", source)) == 8


def test_new_generators_and_a_second_configure_keep_the_store(start, language, redis):
    uniflake.init_store(redis.url, nodes=(20, 29))
    process = start(language, node=None)
    process.configure(store=redis.url)
    for _ in range(2):
        for source in (process, process.IdGenerator(layout="js53")):
            assert 20 <= source.decode(source.next_id()).node <= 29 and source.status()["node_source"] == "lease"
        process.configure(max_lead_ms=500)
    assert node_of(process.IdGenerator(node=5).next_id()) == 5


def test_new_generators_and_a_second_configure_keep_the_node(start, language):
    process = start(language, node=8)
    process.configure(node=7)
    process.configure(max_lead_ms=500)
    assert (node_of(process.next_id()), process.status()["max_lead_ms"]) == (7, 500)
    small = process.IdGenerator(layout="js53")
    assert small.decode(small.next_id()).node == 7
    process.configure(node=700)
    assert node_of(process.fresh_id()) == 700
    with refused("config", "0 to 31"):
        process.IdGenerator(layout="js53")
