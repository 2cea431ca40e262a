"""Many machines that draw at a light pace, forked from a few processes whose clocks differ."""

import itertools
import json
import subprocess
import time
from collections import defaultdict

from support import ROOT, clean_env, leases
from support.clock import shifted
from support.ids import node_of
from support.process import PROGRAMS

SKEWS_S = (0, -1.9, 1.9)


class Machine:
    """What one state directory has done so far. Times called `at` are by time.monotonic()."""

    def __init__(self, state_dir):
        self.state_dir = state_dir
        self.arrived_at = time.monotonic()
        self._path = state_dir.with_suffix(".calls")
        self._path.touch()
        self._read, self._draws, self._errors = 0, [], []

    def _catch_up(self):
        if self._path.stat().st_size > self._read:
            with open(self._path, "rb") as file:
                file.seek(self._read)
                for line in itertools.takewhile(lambda line: line.endswith(b"\n"), file):
                    self._read += len(line)
                    call = json.loads(line)
                    (self._draws if "id" in call else self._errors).append(call)

    @property
    def draws(self):
        """The calls that gave an `id`, each with its time `at`, and the `node` and `lease_end_ms` just after it."""
        self._catch_up()
        return self._draws

    @property
    def errors(self):
        """The calls that failed, each with its `kind`, `message`, and the times `began` and `at`."""
        self._catch_up()
        return self._errors

    @property
    def ids(self):
        return [draw["id"] for draw in self.draws]

    @property
    def lease_end_ms(self):
        return self.draws[-1]["lease_end_ms"] if self.draws else 0

    def first_draw_after(self, at):
        return next((draw for draw in self.draws if draw["at"] > at), None)

    def __repr__(self):
        return f"{self.state_dir.name} (last draw {self.draws[-1:]}, last error {self.errors[-1:]})"


class Fleet:
    """Started by `with`. Every machine gets `settings`, and draws from its arrival to the end."""

    def __init__(self, directory, **settings):
        self.directory, self.settings = directory, settings
        self.machines, self.hosts = [], []

    def __enter__(self):
        for skew_s in SKEWS_S:
            env = clean_env(PYTHONPATH=f"{ROOT}/python:{ROOT}/tests", **(shifted(skew_s) if skew_s else {}))
            command = [PROGRAMS["python"], ROOT / "tests/drivers/machines.py"]
            # As with the servers, a session of its own keeps a crowd from starving this process of the CPU.
            host = subprocess.Popen(command, stdin=subprocess.PIPE, text=True, env=env, start_new_session=True)
            self.hosts.append(host)
        return self

    def __exit__(self, *_):
        for host in self.hosts:
            host.stdin.close()
        assert [host.wait(60) for host in self.hosts] == [0] * len(self.hosts), "a machine has crashed"

    def arrive(self, count):
        """Starts that many new machines at once, and returns them."""
        for _ in range(count):
            number = len(self.machines)
            self.machines.append(Machine(self.directory / f"fleet{number}"))
            settings = self.settings | {"state_dir": str(self.machines[-1].state_dir)}
            print(json.dumps(settings), file=self.hosts[number % len(self.hosts)].stdin, flush=True)
        return self.machines[-count:]

    def roll_out(self, count):
        """Starts that many, ten at a time, and returns them once each has drawn."""
        for done in range(0, count, 10):
            self.wait_for(self.arrive(min(10, count - done)), lambda machine: machine.draws)
        return self.machines[-count:]

    def wait_for(self, machines, predicate, seconds=60):
        """Waits until the predicate has been true of each machine."""
        deadline = time.monotonic() + seconds
        while machines := [machine for machine in machines if not predicate(machine)]:
            assert all(host.poll() is None for host in self.hosts), "a host has crashed"
            assert time.monotonic() < deadline, f"still waiting for {len(machines)} machines, such as {machines[0]}"
            time.sleep(0.1)

    def shared_ticks(self):
        return leases.overlaps(machine.ids for machine in self.machines)

    def nodes_held_twice(self):
        """The nodes on which a machine drew an ID at a tick that another machine's lease covered.

        A busy machine would have used every tick of its lease, so this finds what a light pace could miss.
        """
        spans = defaultdict(list)
        for machine in self.machines:
            for draw in machine.draws:
                node, unix_ms = node_of(draw["id"]), leases.unix_ms_of(draw["id"])
                # The machine may have moved to another node between the ID and the status.
                end_ms = draw["lease_end_ms"] if draw["node"] == node else unix_ms + 1
                spans[node].append((unix_ms, end_ms, machine.state_dir.name))
        twice = set()
        for node, held in spans.items():
            ends = {}
            for start_ms, end_ms, holder in sorted(held):
                if any(start_ms < end for other, end in ends.items() if other != holder):
                    twice.add(node)
                ends[holder] = max(end_ms, ends.get(holder, 0))
        return twice
