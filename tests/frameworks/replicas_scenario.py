"""What every framework must get through on many machines, with no uniflake setting.

A machine is a process that inserts about four rows a second until it is killed. For each, it appends a line of JSON to
the file that the variable CALLS names:

    {"start": 1767225600.25, "id": "2006515713438646272", "error": null, "is_saved": true}

`start` is the time before the call, in seconds. `error` is uniflake's message, if the call for an ID failed. `id` is
null if none was drawn. The database's own errors only make `is_saved` false, and the machine then connects again.
"""

import json
import os
import signal
import subprocess
import time
from contextlib import contextmanager
from itertools import pairwise

from support import clean_env, leases, run, wait_until
from support.machine import become_a_container


def pod_env(**more):
    return clean_env(KUBERNETES_SERVICE_HOST="127.0.0.1", KUBERNETES_SERVICE_PORT=443, **more)


def run_in_a_new_pod(*command, cwd, env):
    return run(*command, cwd=cwd, env=env, preexec_fn=become_a_container)


@contextmanager
def processes(*command, cwd, env):
    """Gives a `start` for `play`, which runs the command once for each machine."""
    started = []

    def start(calls):
        options = {"cwd": cwd, "env": env | {"CALLS": str(calls)}, "stdin": subprocess.DEVNULL}
        started.append(subprocess.Popen(command, preexec_fn=become_a_container, **options))

    try:
        yield start
    finally:
        for process in started:
            process.kill()
            process.wait()


@contextmanager
def forks(*command, cwd, env):
    """The same for a command that loads once, and forks a machine for each value of CALLS on its standard input."""
    with subprocess.Popen(command, cwd=cwd, env=env, stdin=subprocess.PIPE, text=True, process_group=0) as parent:
        try:
            yield lambda calls: print(calls, file=parent.stdin, flush=True)
        finally:
            os.killpg(parent.pid, signal.SIGKILL)


def _calls(path):
    return [json.loads(line) for line in path.read_text().split("\n")[:-1]]


def _ids(path):
    return [int(call["id"]) for call in _calls(path) if call["id"]]


def _node(id):
    return id >> 12 & 1023


def play(database, directory, start, *, migrate, reset, check_schema, build, size=20):
    """The last four are callables that run the framework's commands, and fail if those do.

    `reset` must drop every table, ours too, and migrate again. `build` is called while the database is down.
    """
    machines, outage = [], []

    def arrive(count):
        for _ in range(count):
            machines.append(directory / f"calls-{len(machines)}.jsonl")
            machines[-1].touch()
            start(machines[-1])

    def all_have_saved_a_row_after(moment):
        time.sleep(0.25)
        calls = [_calls(path) for path in machines]
        failed = [it for own in calls for it in own if it["error"] and not is_excused(it)]
        assert not failed, failed[:3]
        return all(any(it["is_saved"] and it["start"] > moment for it in own) for own in calls)

    def is_excused(call):
        # A call that began just before the stop may have met it.
        return outage and outage[0] - 1 < call["start"] < outage[1]

    def carry_on(until=0):
        moment = max(time.time(), until)
        wait_until(lambda: all_have_saved_a_row_after(moment), 120 + moment - time.time())

    database.stop()
    try:
        build()
    finally:
        database.start()
    migrate()
    assert database.query("SELECT 1 FROM uniflake_leases WHERE layout = 'marker'")
    check_schema()

    arrive(size - size // 5 - size // 10 * 2)
    carry_on()

    outage.append(time.time())
    database.stop()
    database.start()
    outage.append(time.time())
    arrive(size // 5)
    carry_on()

    lost = leases.marks(database)
    database.query("INSERT INTO uniflake_leases VALUES ('witness', 0, 0, NULL)")
    arrive(size // 10)
    reset()
    assert not database.query("SELECT 1 FROM uniflake_leases WHERE layout = 'witness'"), "the reset kept our table"
    arrive(size // 10)
    check_schema()
    # Until then a machine could get by on a lease from the table that was dropped.
    carry_on(until=max(lost.values()) / 1000)

    drawn = [_ids(path) for path in machines]
    assert len(drawn) == size and leases.overlaps(drawn) == 0
    # At this pace a shared node would seldom show in a shared tick, so no two machines may even take turns on one.
    for node in {_node(id) for ids in drawn for id in ids}:
        spans = sorted((own[0], own[-1]) for ids in drawn if (own := [id for id in ids if _node(id) == node]))
        assert all(earlier[1] < later[0] for earlier, later in pairwise(spans)), f"node {node} was shared"

    def all_hold_a_lease():
        latest = [_ids(path)[-1] for path in machines]
        time.sleep(0.25)
        marks = leases.marks(database)
        return all(marks.get(_node(id), 0) >= leases.unix_ms_of(id) for id in latest)

    wait_until(all_hold_a_lease, 60)
    carry_on()
    return [call for path in machines for call in _calls(path)]
