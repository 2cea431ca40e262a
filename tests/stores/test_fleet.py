"""Many machines on few nodes, with everything going wrong at once."""

import itertools
import math
import random
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import uniflake
from support import ROOT, ids, leases, scaled
from support.clock import shifted
from support.process import Refusal

LEASE_S = scaled(1.5, 5)
LEASE_MS = int(LEASE_S * 1000)
SKEW_MS = LEASE_MS + 500
ROUNDS = 100


class Machine:
    """Draws its share in rounds. Its faults strike in the middle of one."""

    def __init__(self, number, start, url, tmp_path):
        self.chance = random.Random(number)
        self.language = {0: "node", 1: "php"}.get(number % 8, "python")
        self.settings = {"store": url, "lease_ms": LEASE_MS, "max_skew_ms": SKEW_MS}
        self.homes = (tmp_path / f"machine{number}-{life}" for life in itertools.count())
        self.start, self.logs, self.events = start, [], Counter()

    def boot(self, is_new):
        if is_new:
            self.home = next(self.homes)
            self.logs.append(self.home.with_suffix(".ids"))
        clock = shifted(self.chance.uniform(-LEASE_S, LEASE_S))
        self.process = self.start(self.language, is_alone=True, state_dir=self.home, **self.settings, **clock)
        self.process.status()

    def run(self, share):
        self.boot(is_new=True)
        deadline = time.monotonic() + 500
        while ids.count(self.logs) < share:
            assert time.monotonic() < deadline
            child = self.process.child
            assert child.poll() is None, f"{self.language} ended with {child.returncode}: {child.stdout.read()}"
            self.process.record(self.logs[-1], share // ROUNDS, chunk=100)
            fault = self.chance.choices(["none", "killed", "replaced", "stopped"], [97, 1, 1, 1])[0]
            self.events[fault] += 1
            if fault != "none":
                time.sleep(self.chance.random() / 200)
            if fault in ("killed", "replaced"):
                self.process.kill()
                self.boot(is_new=fault == "replaced")
                continue
            if fault == "stopped":
                self.process.pause()
                time.sleep(LEASE_S * 1.2)
                self.process.resume()
            try:
                self.process.receive()
            except Refusal as refusal:
                assert refusal.kind in ("store", "exhausted"), refusal
                self.events[refusal.kind] += 1
                time.sleep(LEASE_S / 10)
            time.sleep(LEASE_S / 50)
        self.process.kill()


def test_a_fleet_with_kills_stops_restarts_and_lost_replies(store, proxy, start, tmp_path):
    count, total = scaled((20, 1_000_000), (100, 10_000_000))
    uniflake.init_store(store.url, nodes=range(count * 3 // 2))
    proxy.loss = 0.05
    machines = [Machine(number, start, proxy.url, tmp_path) for number in range(count)]
    with ThreadPoolExecutor(count) as pool:
        runs = [pool.submit(machine.run, total // count) for machine in machines]
        for share in (0.3, 0.7, math.inf):
            while ids.count(tmp_path.glob("*.ids")) < share * total and not all(run.done() for run in runs):
                time.sleep(0.2)
                leases.shorten_closing(store, LEASE_MS + SKEW_MS)
            if share < 1:
                store.kill()
                store.start()
        for run in runs:
            run.result()
    paths = [path for machine in machines for path in machine.logs]
    drawn, events = ids.unique(paths), sum((machine.events for machine in machines), Counter())
    print(f"{len(drawn)} IDs, {proxy.dropped} replies dropped, {dict(events)}")
    assert len(drawn) >= total and leases.overlaps(map(ids.read, paths)) == 0
    assert proxy.dropped and events["killed"] and events["replaced"] and events["stopped"]


STARTS = """import os, select, shutil
from array import array
from support.machine import leave_the_machine
leave_the_machine()
for number in range(int(os.environ["STARTS"])):
    home = f"{os.getpid()}-{number}"
    generator = uniflake.IdGenerator(state_dir=home)
    while True:
        try:
            drawn = generator.next_ids(5000)
            break
        except uniflake.UniflakeError as error:
            assert error.kind == "exhausted", error
            # time.sleep fails under libfaketime.
            select.select([], [], [], 0.02)
    with open(f"{home}.ids", "wb") as file:
        file.write(array("Q", drawn))
    shutil.rmtree(home)"""


def test_more_machine_starts_than_nodes(store, script, tmp_path):
    starts = scaled(200, 5000)
    uniflake.init_store(store.url, nodes=range(16))
    settings = {"UNIFLAKE_NODE": "", "UNIFLAKE_STORE": store.url, "UNIFLAKE_LEASE_MS": 100, "STARTS": starts // 4}
    settings["PYTHONPATH"] = f"{ROOT}/python:{ROOT}/tests"
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda skew: script("python", STARTS, **settings, **shifted(skew)), [-0.03, -0.01, 0, 0.02]))
    paths = list(tmp_path.glob("*.ids"))
    drawn = ids.unique(paths)
    assert len(paths) == starts and leases.overlaps(map(ids.read, paths)) == 0
    # The two standby nodes are leased only if all the others are taken at once.
    assert set(range(14)) <= set(np.unique(drawn >> np.uint64(12) & np.uint64(1023))) <= set(range(16))
