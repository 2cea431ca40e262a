"""Processes of every language share one machine's stream of IDs, and are killed."""

import json
import subprocess
import time
from contextlib import suppress
from urllib.error import URLError
from urllib.request import ProxyHandler, build_opener

import pytest
from programs import COMMAND, LANGUAGES, assert_increasing_and_distinct, draw_together_and_kill

from support import free_port, run, wait_until

TWITTER_EPOCH_MS = 1288834974657


@pytest.mark.parametrize("node", [901, "random"])
def test_processes_draw_at_once_and_their_successors_start_above_them(draw, node):
    runs = []
    for _ in range(3):
        drawn = draw_together_and_kill([draw(language, node=node) for language in LANGUAGES * 2], 20_000)
        assert min(ids[0] for ids in drawn) > max((ids[-1] for ids in runs), default=0)
        runs += drawn
    assert_increasing_and_distinct(runs)


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_state_file_outlives_a_kill(draw, language):
    # With IDs this far ahead of the clock, only the state file can keep the next process above them.
    ahead = (int(time.time() * 1000) + 600_000 - TWITTER_EPOCH_MS) << 22
    [ids] = draw_together_and_kill([draw(language, node=902, after=ahead)], 1000)
    assert ahead < ids[-1] < draw(language, node=902).read(1)[0]


@pytest.mark.parametrize("language", LANGUAGES)
def test_two_state_directories_take_turns_on_one_node(draw, language):
    drawers = [draw(language, state_dir=name, node=903) for name in "ab"]
    assert_increasing_and_distinct(draw_together_and_kill(drawers, 20_000))


def test_the_service_shares_the_stream(settings):
    env, port = settings(node=904), free_port()

    def fetch():
        with suppress(URLError), build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{port}/id") as reply:
            return json.load(reply)["id"]

    before = int(run(*COMMAND, "next", env=env))
    service = subprocess.Popen([*COMMAND, "serve", "--listen", str(port)], env=env)
    try:
        served = int(wait_until(fetch))
        assert before < served < int(run(*COMMAND, "next", env=env))
    finally:
        service.kill()
        service.wait()


def test_an_id_holds_its_node_and_the_time(settings):
    env = settings(node=905)
    drawn = run(*COMMAND, "next", env=env).strip()
    decoded = json.loads(run(*COMMAND, "decode", "--json", drawn, env=env))
    assert decoded["node"] == 905
    assert abs(decoded["unix_ms"] / 1000 - time.time()) < 60


def test_the_doctor_accepts_a_state_directory_in_use(draw, settings):
    draw("command", node=906).read(1)
    assert "906" in run(*COMMAND, "doctor", env=settings(node=906))
