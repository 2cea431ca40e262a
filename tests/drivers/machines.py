"""Hosts many machines for support/fleet.py. Each line of input starts one: a fork with its own state and table.

A machine writes a JSON line for each call to the file that is named after its directory.
"""

import json
import os
import select
import signal
import sys
import time

import uniflake
from support.machine import leave_the_machine

PACE_S = 0.5


def draw(generator, log, host):
    while os.getppid() == host:
        began = time.monotonic()
        try:
            call = {"id": generator.next_id()}
            status = generator.status()
            call |= {"node": status["node"], "lease_end_ms": status["lease_end_ms"]}
        except uniflake.UniflakeError as error:
            call = {"kind": error.kind, "message": str(error)}
        # The monotonic clock is the same in every process, whatever libfaketime does to the other.
        log.write(json.dumps(call | {"began": began, "at": time.monotonic()}).encode() + b"\n")
        # All machines draw at the same times by their own clocks, so two on one node soon meet in one tick.
        # time.sleep fails under libfaketime.
        select.select([], [], [], PACE_S - time.time() % PACE_S)


# Threads would be lighter, but under libfaketime they spin or stall while they wait for the GIL.
host, machines = os.getpid(), []
for line in sys.stdin:
    settings = json.loads(line)
    if (pid := os.fork()) == 0:
        leave_the_machine()
        with open(f"{settings['state_dir']}.calls", "ab", buffering=0) as log:
            draw(uniflake.IdGenerator(**settings), log, host)
        os._exit(0)
    machines.append(pid)
for pid in machines:
    os.kill(pid, signal.SIGKILL)
# A machine that ended in any other way has crashed.
sys.exit(any([os.waitpid(pid, 0)[1] != signal.SIGKILL for pid in machines]))
