"""Forks the machines of replicas_scenario.py from one loaded application."""

import json
import os
import sys
import time

import uniflake
from support.machine import become_a_container


def serve(save, database_error):
    """`save` inserts a row, and calls its argument with the ID."""
    for line in sys.stdin:
        if os.fork() == 0:
            become_a_container()
            with open(line.strip(), "a") as calls:
                while True:
                    print(json.dumps(_insert(save, database_error)), file=calls, flush=True)
                    time.sleep(0.25)


def _insert(save, database_error):
    call = {"start": time.time(), "id": None, "error": None, "is_saved": False}
    try:
        save(lambda id: call.update(id=str(id)))
        call["is_saved"] = True
    except (uniflake.UniflakeError, database_error) as error:
        # SQLAlchemy wraps what a column's default raises.
        if isinstance(getattr(error, "orig", error), uniflake.UniflakeError):
            call["error"] = str(error)
    return call
