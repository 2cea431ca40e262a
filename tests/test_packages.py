"""The command in the pip and npm packages behaves as the binary does, and file tracers find the Node addon."""

import json
import shutil
import signal
import subprocess
from contextlib import contextmanager

import pytest

from support import COMMAND, ROOT, changed, free_port, run, wait_until
from support.installed import assert_is_a_new_id, assert_prints_an_id
from support.neighbour import NEIGHBOUR_WARNING
from support.node import MODULES, install_package
from support.process import PROGRAMS
from support.service import fetch

COMMANDS = {"python": (PROGRAMS["python"], "-m", "uniflake"), "node": (PROGRAMS["node"], ROOT / "node/command.js")}
ID = "1541815603606036480"


@pytest.fixture(params=COMMANDS)
def command(request):
    return COMMANDS[request.param]


@pytest.fixture
def launch(command, env):
    @contextmanager
    def launch(*arguments):
        # A shell has its background jobs ignore Ctrl-C, and the suite may be one.
        words = ["env", "--default-signal=INT", *command, *arguments]
        with subprocess.Popen(words, env=env, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            try:
                yield process
            finally:
                process.kill()

    return launch


@pytest.mark.parametrize(
    ("arguments", "text", "code"),
    [
        (["--version"], "", 0),
        (["--help"], "", 0),
        (["decode", ID, "--json"], "", 0),
        (["decode"], f"{ID}\n" * 5000, 0),
        (["decode"], f"{ID}\nnot an ID\n", 1),
        (["süß"], "", 2),
        (["next", "--node", "5000"], "", 3),
        (["next", "--state-dir", "/dev/null/state"], "", 5),
    ],
    ids=["version", "help", "arguments", "standard input", "bad row", "usage", "config", "state"],
)
def test_the_output_and_the_exit_code_are_the_binarys(command, env, arguments, text, code):
    def outcome(*program):
        done = subprocess.run([*program, *arguments], input=text, env=env, capture_output=True, text=True)
        return done.returncode, done.stdout, done.stderr

    expected = outcome(COMMAND)
    assert expected[0] == code and outcome(*command) == expected


def test_a_warning_goes_to_standard_error(command, env, warned):
    done = subprocess.run([*command, "next"], env=changed(env, warned), capture_output=True, text=True, check=True)
    assert_is_a_new_id(done.stdout)
    assert done.stderr.count(f"uniflake: warning: {NEIGHBOUR_WARNING}") == 1


def test_a_closed_pipe_is_a_quiet_success(launch):
    with launch("next", "--forever") as process:
        assert_is_a_new_id(process.stdout.readline())
        process.stdout.close()
        assert (process.wait(60), process.stderr.read()) == (0, "")


def test_ctrl_c_ends_it_without_a_traceback(launch):
    with launch("next", "--forever") as process:
        assert_is_a_new_id(process.stdout.readline())
        process.send_signal(signal.SIGINT)
        assert (process.wait(60), process.stderr.read()) == (-signal.SIGINT, "")


def test_the_service_drains_after_sigterm(launch):
    port = free_port()
    with launch("serve", "--listen", str(port), "--drain-ms", "3000") as process:
        assert process.stdout.readline() == f"listening on http://127.0.0.1:{port}\n"
        assert fetch(port, "/readyz").status == 200
        process.terminate()
        wait_until(lambda: fetch(port, "/readyz").status == 503)
        assert_is_a_new_id(fetch(port, "/id").json["id"])
        assert process.wait(60) == 0


def test_the_files_that_vercels_tracer_lists_are_enough_for_node(tmp_path, env):
    app, deployed = install_package(tmp_path / "app"), tmp_path / "deployed"
    (app / "main.mjs").write_text("import { nextString } from 'uniflake'; console.log(nextString());")
    trace = f"""require('{MODULES}/@vercel/nft').nodeFileTrace(['main.mjs'])
        .then(({{ fileList }}) => console.log(JSON.stringify([...fileList])))"""
    for name in json.loads(run("node", "-e", trace, cwd=app)):
        (deployed / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(app / name, deployed / name)
    assert_prints_an_id(PROGRAMS["node"], "main.mjs", cwd=deployed, env=env)
